//! Process trees on Windows: a Job Object, which terminates all its members when its handle closes.

use std::io;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use process_wrap::tokio::{ChildWrapper, CommandWrap, JobObject};
use tokio::signal::windows::{ctrl_break, ctrl_c, ctrl_close};

use super::command::{CommandSpec, Signal};
use crate::lock;

/// Whether the platform can ask a process to exit before killing it.
pub const HAS_TERM: bool = false;

/// Whether a descendant that leaves its process group is still found. It cannot leave the job.
pub const FINDS_DAEMONS: bool = true;

/// Returns the full path of the program. The standard library searches only for `.exe` files, but
/// `npx` and similar tools are `.cmd` files. Given the full name, it runs such a file and escapes
/// the arguments for `cmd.exe`.
pub fn resolve_program(spec: &CommandSpec) -> PathBuf {
    let path_override = spec
        .env
        .iter()
        .rfind(|(name, _)| name.eq_ignore_ascii_case("PATH"));
    let path = path_override
        .map(|(_, path)| path.into())
        .or_else(|| std::env::var_os("PATH"));
    let directory = std::env::current_dir()
        .unwrap_or_default()
        .join(spec.cwd.clone().unwrap_or_default());
    which::which_in(&spec.program, path, directory).unwrap_or_else(|_| spec.program.clone().into())
}

#[derive(Default)]
pub struct ProcessTree {
    /// The leader's wrapper owns the job handle, so it is kept here from the leader's exit until
    /// [`Self::release`].
    exited_leader: Arc<Mutex<Option<Box<dyn ChildWrapper>>>>,
}

impl ProcessTree {
    pub fn spawn(command: &mut CommandWrap) -> io::Result<(Box<dyn ChildWrapper>, Self)> {
        Ok((command.wrap(JobObject).spawn()?, Self::default()))
    }

    /// Returns the function that receives the leader after its exit.
    pub fn create_exit_handler(&self) -> impl FnOnce(Box<dyn ChildWrapper>) + Send + use<> {
        let exited_leader = self.exited_leader.clone();
        move |leader| *lock(&exited_leader) = Some(leader)
    }

    /// Returns one placeholder name if the job still has members. Call it only after the leader has
    /// exited.
    pub fn list_descendant_names(&self) -> Vec<String> {
        // The wrapper has no exit status until the job is empty.
        let has_members = lock(&self.exited_leader)
            .as_mut()
            .is_some_and(|job| matches!(job.try_wait(), Ok(None)));
        if has_members {
            vec!["a member of its job".into()]
        } else {
            Vec::new()
        }
    }

    pub fn signal_leader(&self, _: Signal) {}

    pub fn terminate(&self) {
        self.kill();
    }

    /// Kills the job if its leader has exited. Otherwise the task that waits for the leader kills
    /// the job.
    pub fn kill(&self) {
        if let Some(job) = lock(&self.exited_leader).as_mut() {
            let _ = job.start_kill();
        }
    }

    pub fn release(&self) {
        lock(&self.exited_leader).take();
    }
}

/// Does nothing, because the system closes every job's handle when this process exits.
pub fn kill_all() {}

/// Installs handlers for Ctrl-C, Ctrl-Break and the console's close event immediately, and returns
/// a future that resolves at the first event.
pub fn wait_for_interrupt() -> impl Future<Output = ()> {
    let mut interrupt = ctrl_c().expect("Ctrl-C can be handled");
    let mut break_event = ctrl_break().expect("Ctrl-Break can be handled");
    let mut close = ctrl_close().expect("the close event can be handled");
    async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = break_event.recv() => {}
            _ = close.recv() => {}
        }
    }
}
