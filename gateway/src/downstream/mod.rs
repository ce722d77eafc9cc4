//! The last stage: the connections to the servers behind the gateway.
//!
//! | Type                  | Description                                                                         |
//! |-----------------------|-------------------------------------------------------------------------------------|
//! | [`Server`]            | One entry of the configuration. It gives each caller a session                      |
//! | [`DownstreamSession`] | One caller's connection, reopened after a failure, with its lists and subscriptions |
//! | [`Connection`]        | One process or HTTP session, after admission and the handshake                      |
//! | [`Exchange`]          | One request in flight on a connection                                               |
//!
//! All of a caller's requests use its session, so a legacy server behaves as if that caller had
//! connected directly. Messages from a server arrive in `inbound`, which passes them to their
//! exchange, to `input_routing` or to the session.
//!
//! Each type imports only those below it in the table. It calls a type above it through a trait:
//! `SessionOwner`, `ConnectionOwner` and `RequestOrigin`. Locks are always taken in this order:
//! pool, session, connection.

mod backoff;
mod connection;
mod connection_state;
mod connector;
mod context;
mod exchange;
mod handshake;
mod inbound;
mod input_routing;
mod lists;
mod log_messages;
mod login;
mod pool;
mod resource_subscriptions;
mod roots;
mod roots_state;
mod server;
mod server_request;
mod server_task;
mod session;
mod session_state;
mod state_loss;
mod stream_close;
mod subscriptions;
#[cfg(test)]
pub mod test_support;
#[cfg(test)]
mod tests;

pub use self::connection::{CLOSE_GRACE_PERIOD, Connection};
pub use self::connection_state::ExchangeEvent;
pub use self::context::SharedState;
pub use self::exchange::{Exchange, OutgoingRequest, send_request};
pub use self::handshake::HandshakeResult;
pub use self::log_messages::lower_log_threshold;
pub use self::login::LoginSettings;
pub use self::resource_subscriptions::SubscriptionGuard;
pub use self::roots::{wait_for_roots, wait_for_roots_request};
pub use self::server::Server;
pub use self::server_request::ServerRequest;
pub use self::server_task::{ServerTask, TASK_TIMEOUT, TaskUpdate};
pub use self::session::DownstreamSession;
pub use self::state_loss::{CallHistory, StateLoss};
pub use crate::server_error::{RequestFailure, ServerError};
