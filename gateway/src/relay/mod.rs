//! The fourth stage: sends one request to its server, and passes the server's input requests to the
//! client.
//!
//! | Client | Server | An input request reaches the client                                                   |
//! |--------|--------|---------------------------------------------------------------------------------------|
//! | modern | modern | in the server's `input_required` result. The retry is forwarded too: `stateless_call` |
//! | legacy | modern | as a request from the gateway, which then retries the call: `stateless_call`          |
//! | modern | legacy | in an `input_required` result, while the call waits in the gateway: `suspend`         |
//! | legacy | legacy | as a request, which [`crate::downstream`] forwards directly                           |
//!
//! If a server answers with a task, the gateway waits for the task to end, and passes its input
//! requests in the same ways. Start reading at [`Forwarder::forward_request`].

mod forwarder;
mod in_flight_call;
mod legacy_call;
mod roots;
mod routed_request;
mod state_loss;
mod stateless_call;
mod suspend;
#[cfg(test)]
mod tests;

pub use self::forwarder::Forwarder;
pub use self::routed_request::RoutedRequest;
