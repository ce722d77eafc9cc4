//! The `code` tool: runs scripts that call tools, each in a child process that can be killed.
//!
//! In the gateway's process, [`ScriptRunner`] starts, suspends and resumes scripts. `script` drives
//! one script, `calls` makes its tool calls, and `pool` owns the child processes. [`worker`] is the
//! code that runs in a child process, and `message` is the protocol between the two.

mod call_report;
mod calls;
mod host;
mod message;
mod pool;
mod result;
mod runner;
mod script;
pub mod signature;
pub mod worker;

pub use self::host::{INLINE_MEDIA_KEY, ScriptContext, ScriptHost};
pub use self::message::ScriptFunction;
pub use self::runner::ScriptRunner;
