//! Process trees on Unix: a process group, and on Linux the orphans that this process adopts as a
//! subreaper.

use std::io;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Mutex, Once};
use std::time::{Duration, Instant};

use process_wrap::tokio::{ChildWrapper, CommandWrap};
use rustix::process::{
    Pid, Resource, Rlimit, Signal, WaitId, WaitIdOptions, WaitOptions, getrlimit, kill_process,
    kill_process_group, setrlimit, waitid, waitpid,
};
use tokio::signal::unix::{SignalKind, signal};

use super::command::{self, CommandSpec};
use crate::lock;

/// Whether the platform can ask a process to exit before killing it.
pub const HAS_TERM: bool = true;

/// Whether a descendant that leaves its process group is still found.
pub const FINDS_DAEMONS: bool = cfg!(target_os = "linux");

/// The highest limit on open files that macOS allows.
const MAX_OPEN_FILES: u64 = 10_240;

/// Descendants inherit this variable. It identifies the tree of an orphan that has left the process
/// group.
const TREE_MARKER_VARIABLE: &str = "MCPROOF_TREE";

/// The children that this process started, each of which leads a process group. Tokio reaps them.
static LEADERS: Mutex<Vec<Pid>> = Mutex::new(Vec::new());

/// Passes the parent's process id to a child that runs the same executable.
#[cfg(target_os = "linux")]
const LAUNCHER_VARIABLE: &str = "MCPROOF_LAUNCHER";

/// The path of this executable. Only [`exit_with_launcher`] sets it, so if it is set, a child that
/// runs the same executable will also call that function.
#[cfg(target_os = "linux")]
static CURRENT_EXECUTABLE: std::sync::OnceLock<std::ffi::OsString> = std::sync::OnceLock::new();

/// Requests SIGKILL for this process when `parent` exits. Fails if `parent` has already exited,
/// since no signal would come.
#[cfg(target_os = "linux")]
fn set_parent_death_signal(parent: u32) -> io::Result<()> {
    rustix::process::set_parent_process_death_signal(Some(Signal::KILL))?;
    (std::os::unix::process::parent_id() == parent).ok_or_else(|| rustix::io::Errno::SRCH.into())
}

/// If the same executable started this process, makes this process exit when that parent exits or
/// is killed.
///
/// # Safety
///
/// It changes the environment, so call it at the start of `main`, before there is a second thread.
#[cfg(target_os = "linux")]
pub unsafe fn exit_with_launcher() {
    if let Some(launcher) = std::env::var(LAUNCHER_VARIABLE)
        .ok()
        .and_then(|id| id.parse().ok())
    {
        // SAFETY: the caller has no other thread. The variable is removed so that descendants do
        // not inherit it.
        unsafe { std::env::remove_var(LAUNCHER_VARIABLE) };

        let has_failed = set_parent_death_signal(launcher).is_err();
        if has_failed && std::os::unix::process::parent_id() != launcher {
            std::process::exit(1);
        }
    }

    if let Ok(executable) = std::env::current_exe() {
        let _ = CURRENT_EXECUTABLE.set(executable.into());
    }
}

/// Returns the program unchanged, because the system searches PATH.
pub fn resolve_program(spec: &CommandSpec) -> &str {
    &spec.program
}

/// Raises the limit on open files. Each child needs three pipes, and a shell on macOS has a limit
/// of only 256.
fn raise_open_file_limit() {
    let Rlimit { current, maximum } = getrlimit(Resource::Nofile);
    let requested = maximum.map_or(MAX_OPEN_FILES, |maximum| maximum.min(MAX_OPEN_FILES));
    if current.is_some_and(|current| current < requested) {
        let _ = setrlimit(
            Resource::Nofile,
            Rlimit {
                current: Some(requested),
                maximum,
            },
        );
    }
}

/// Limits the memory of the current process. On Linux, exceeding `bytes` aborts the process without
/// a core dump.
pub fn set_memory_limit(bytes: u64) {
    for (resource, limit) in [(Resource::Core, 0), (Resource::Data, bytes)] {
        let _ = setrlimit(
            resource,
            Rlimit {
                current: Some(limit),
                maximum: Some(limit),
            },
        );
    }
}

pub struct ProcessTree {
    leader: Pid,
    marker: String,
}

impl ProcessTree {
    pub fn spawn(command: &mut CommandWrap) -> io::Result<(Box<dyn ChildWrapper>, Self)> {
        static TREE_COUNT: AtomicU64 = AtomicU64::new(0);
        static RAISE_LIMIT: Once = Once::new();
        RAISE_LIMIT.call_once(raise_open_file_limit);

        // The marker is appended to any inherited one, so that the harness can also find the
        // children of a gateway.
        let marker = format!(
            "<{}.{}>",
            std::process::id(),
            TREE_COUNT.fetch_add(1, Ordering::Relaxed)
        );
        command
            .command_mut()
            .env(
                TREE_MARKER_VARIABLE,
                std::env::var(TREE_MARKER_VARIABLE).unwrap_or_default() + &marker,
            )
            .process_group(0);

        #[cfg(target_os = "linux")]
        {
            rustix::process::set_child_subreaper(Some(rustix::process::getpid()))?;
            let command = command.command_mut();
            let parent = std::process::id();
            // `pre_exec` forces a `fork`, whose cost grows with this process's memory. A child that
            // runs the same executable sets its own death signal instead.
            if CURRENT_EXECUTABLE
                .get()
                .is_some_and(|executable| executable == command.as_std().get_program())
            {
                command.env(LAUNCHER_VARIABLE, parent.to_string());
            } else {
                // SAFETY: the function makes two system calls, and neither allocates nor takes a
                // lock.
                unsafe { command.pre_exec(move || set_parent_death_signal(parent)) };
            }
        }

        // The lock is held across the spawn, so that no other thread mistakes the new child for an
        // orphan.
        let mut leaders = lock(&LEADERS);
        let process = command.spawn()?;
        let leader = process
            .id()
            .and_then(|id| Pid::from_raw(id as i32))
            .expect("a new child has an id");
        leaders.push(leader);
        Ok((process, Self { leader, marker }))
    }

    /// Returns the function that receives the leader after its exit. Unix needs only its id, so the
    /// function drops it.
    pub fn create_exit_handler(&self) -> impl FnOnce(Box<dyn ChildWrapper>) + Send + use<> {
        drop
    }

    fn contains_process(&self, pid: Pid) -> bool {
        if read_process_group(&pid.to_string()) == Some(self.leader.as_raw_pid()) {
            return true;
        }

        let environment = std::fs::read(format!("/proc/{pid}/environ")).unwrap_or_default();
        memchr::memmem::find(&environment, self.marker.as_bytes()).is_some()
    }

    fn list_orphans(&self) -> Vec<Pid> {
        list_adopted_processes()
            .into_iter()
            .filter(|pid| self.contains_process(*pid))
            .collect()
    }

    /// Returns the names of the descendants that still run. Call it only after the leader has
    /// exited.
    pub fn list_descendant_names(&self) -> Vec<String> {
        let read_name = |pid: Pid| {
            std::fs::read_to_string(format!("/proc/{pid}/comm"))
                .unwrap_or_default()
                .trim()
                .into()
        };
        let mut names: Vec<String> = self.list_orphans().into_iter().map(read_name).collect();
        if names.is_empty() && rustix::process::test_kill_process_group(self.leader).is_ok() {
            names.push("a member of its process group".into());
        }
        names
    }

    pub fn signal_leader(&self, signal: command::Signal) {
        let signal = match signal {
            command::Signal::Int => Signal::INT,
            command::Signal::Term => Signal::TERM,
            command::Signal::Hup => Signal::HUP,
            command::Signal::Kill => Signal::KILL,
        };
        let _ = kill_process(self.leader, signal);
    }

    pub fn terminate(&self) {
        let _ = kill_process_group(self.leader, Signal::TERM);
        for pid in self.list_orphans() {
            let _ = kill_process(pid, Signal::TERM);
        }
    }

    pub fn kill(&self) {
        let _ = kill_process_group(self.leader, Signal::KILL);
        kill_repeatedly(|| self.list_orphans());
    }

    /// Unregisters the leader, whose id the system may now reuse.
    pub fn release(&self) {
        lock(&LEADERS).retain(|leader| *leader != self.leader);
    }
}

/// Kills the processes that `find_processes` returns until there are none, for at most two seconds.
/// It repeats because this process adopts the children of each orphan that it kills.
fn kill_repeatedly(find_processes: impl Fn() -> Vec<Pid>) {
    let deadline = Instant::now() + Duration::from_secs(2);
    loop {
        let pids = find_processes();
        if pids.is_empty() || Instant::now() >= deadline {
            return;
        }

        for pid in pids {
            let _ = kill_process(pid, Signal::KILL);
        }
        std::thread::sleep(Duration::from_millis(1));
    }
}

/// Reads the process group of `process` from `/proc`. The result is 0 if the group's leader is
/// outside this PID namespace. `getpgid` is not used because its `Pid` cannot be 0.
fn read_process_group(process: &str) -> Option<i32> {
    let stat = std::fs::read_to_string(format!("/proc/{process}/stat")).ok()?;
    // The name in parentheses may contain any character. It is followed by the state, the parent
    // and the group.
    stat.rsplit_once(')')?
        .1
        .split_whitespace()
        .nth(2)?
        .parse()
        .ok()
}

/// Returns the running children that this process adopted. It also reaps the adopted children that
/// have exited.
fn list_adopted_processes() -> Vec<Pid> {
    let leaders = lock(&LEADERS);
    let current_group = read_process_group("self");
    let entries = std::fs::read_dir("/proc").into_iter().flatten().flatten();
    let pids = entries.filter_map(|entry| Pid::from_raw(entry.file_name().to_str()?.parse().ok()?));
    // `waitid` fails for a process that is not a child. With NOWAIT, it does not reap a child.
    let peek_options = WaitIdOptions::EXITED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT;

    let mut adopted = Vec::new();
    for pid in pids {
        if leaders.contains(&pid) || waitid(WaitId::Pid(pid), peek_options).is_err() {
            continue;
        }

        // A child in this process's own group was started by the program that uses this library.
        let group = read_process_group(&pid.to_string());
        if group.is_none() || group == current_group {
            continue;
        }

        let is_running = matches!(waitpid(Some(pid), WaitOptions::NOHANG), Ok(None));
        if is_running {
            adopted.push(pid);
        }
    }
    adopted
}

/// Kills every child and every orphan, even one that belongs to no known tree. Call it at the end
/// of `main`.
pub fn kill_all() {
    let leaders = std::mem::take(&mut *lock(&LEADERS));
    for leader in leaders {
        let _ = kill_process_group(leader, Signal::KILL);
    }
    kill_repeatedly(list_adopted_processes);
}

/// Installs handlers for SIGINT, SIGTERM and SIGHUP immediately, and returns a future that resolves
/// at the first signal.
pub fn wait_for_interrupt() -> impl Future<Output = ()> {
    let listen = |kind| signal(kind).expect("these signals can be handled");
    let [mut interrupt, mut terminate, mut hangup] = [
        SignalKind::interrupt(),
        SignalKind::terminate(),
        SignalKind::hangup(),
    ]
    .map(listen);
    async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
            _ = hangup.recv() => {}
        }
    }
}
