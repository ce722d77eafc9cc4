//! The communication of `mcproof fuzz` with a server. `commands::fuzz` chooses the calls and
//! evaluates their records.
//!
//! `target` finds the revision and the tools that may be called, and `connection` calls them.

mod connection;
mod target;

pub use self::connection::{CallRequest, FuzzConnection};
pub use self::target::{FuzzTarget, with_fuzz_target};
