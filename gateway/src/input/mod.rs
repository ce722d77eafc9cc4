//! Gets input from a client for a forwarded call, a script or a task.
//!
//! A legacy client is sent a request (`legacy_client`). A stateless client gets an `input_required`
//! result and sends a retry (`retry`). Until then the work waits in [`SuspendedCalls`], identified
//! by a signed [`request_state`].

mod legacy_client;
pub mod pending_input;
pub mod request_state;
mod retry;
mod suspended_calls;

pub use self::legacy_client::{
    build_undeclared_error, build_undeliverable_error, is_capability_undeclared,
    request_all_inputs, request_input,
};
pub use self::retry::{
    build_input_request, build_input_required_result, is_input_required, is_retry, merge_responses,
    parse_input_requests, parse_input_responses, remove_retry_params, set_retry_params,
    wait_before_retry,
};
pub use self::suspended_calls::{AwaitsInput, SuspendedCalls};
