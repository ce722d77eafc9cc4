//! Starts this executable as a worker process, for work that may have to be killed: a script, or
//! schema validation.

use std::io;
use std::path::PathBuf;
use std::sync::Arc;

use mcproof_wire::process::{ChildProcess, CommandSpec};
use tokio::process::{ChildStdin, ChildStdout};

pub struct CurrentExecutable(io::Result<PathBuf>);

impl CurrentExecutable {
    /// Call this at startup. The operating system no longer reports the path after an upgrade has
    /// replaced the file.
    pub fn locate() -> Self {
        Self(std::env::current_exe())
    }

    /// Starts `mcproof gateway SUBCOMMAND`.
    pub fn spawn_worker(
        &self,
        subcommand: &str,
    ) -> io::Result<(Arc<ChildProcess>, ChildStdin, ChildStdout)> {
        let program = self
            .0
            .as_ref()
            .map_err(|error| io::Error::other(error.to_string()))?;
        let program = program.to_string_lossy().into();
        let args = vec!["gateway".into(), subcommand.into()];
        ChildProcess::spawn(&CommandSpec {
            program,
            args,
            ..CommandSpec::default()
        })
    }
}

/// Makes this process exit when its parent does. A busy worker would not notice the end of its
/// input, and macOS has no signal for the death of a parent, so a thread polls the parent's id.
#[cfg(unix)]
pub fn exit_with_parent() {
    use std::os::unix::process::parent_id;
    const POLL_INTERVAL: std::time::Duration = std::time::Duration::from_millis(500);

    let original_parent_id = parent_id();
    std::thread::spawn(move || {
        while parent_id() == original_parent_id {
            std::thread::sleep(POLL_INTERVAL);
        }
        std::process::exit(1);
    });
}
