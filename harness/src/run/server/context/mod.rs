//! The state that the connections of a run share: [`RunContext`] for the target, and
//! [`CellContext`] for one revision.
//!
//! All connections run on one thread, so this state uses `Cell` and `RefCell`.

mod call_policy;
mod cell_context;
mod connection_limiter;
mod retry_state;
mod run_context;

pub use self::call_policy::is_access_error;
pub use self::cell_context::CellContext;
pub use self::connection_limiter::ConnectionPermit;
pub use self::run_context::RunContext;
