//! Child processes: starting a server as a host would, and terminating it together with all its
//! descendants.
//!
//! Each child leads a process group on Unix, and is put in a Job Object on Windows. On Linux,
//! mcproof is also a subreaper, so it finds a descendant that leaves the group. macOS has no
//! subreapers, so there a descendant that calls `setsid` is not found.

mod child;
mod command;
mod diagnostics;
mod stderr;
#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod system;

pub use self::child::{ChildProcess, SIGTERM_GRACE_PERIOD, kill_children, shutdown_all};
pub use self::command::{
    CommandSpec, DEFAULT_INHERITED_VARIABLES, ExitReport, ShutdownStep, Signal, relayed,
};
pub use self::diagnostics::extract_error_summary;
#[cfg(target_os = "linux")]
pub use self::system::exit_with_launcher;
#[cfg(unix)]
pub use self::system::set_memory_limit;
pub use self::system::{FINDS_DAEMONS, HAS_TERM, kill_all, wait_for_interrupt};
