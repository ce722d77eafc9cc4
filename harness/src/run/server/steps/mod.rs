//! Executes the steps of checks and users' tests.
//!
//! `executor` runs one list of steps on a session, with `message_builder` and `actions`.
//! `check_execution` adds the control requests and the retry that attribute a failure to the right
//! check. `multi_client` does that for a check with several clients.

mod actions;
mod check_execution;
mod concurrent_calls;
mod cors;
mod end_of_input;
mod executor;
mod message_builder;
mod multi_client;
mod session_actions;

pub use self::check_execution::{run_in_order, run_without_handshake};
pub use self::executor::StepExecutor;
pub use self::multi_client::MultiClientResults;
