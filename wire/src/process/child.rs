//! A running child process, and its shutdown.

use std::collections::VecDeque;
use std::io;
use std::process::{ExitStatus, Stdio};
use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;

use futures_util::future::{BoxFuture, join_all};
use process_wrap::tokio::{ChildWrapper, CommandWrap, KillOnDrop};
use tokio::process::{ChildStdin, ChildStdout};
use tokio::sync::{Notify, OnceCell, watch};
use tokio::time::{Instant, sleep, timeout};

use super::command::{
    CommandSpec, DEFAULT_INHERITED_VARIABLES, ExitReport, ShutdownStep, Signal, relayed,
};
use super::diagnostics::explain_spawn_error;
use super::stderr::{LineListener, read_stderr};
use super::system::{self, HAS_TERM, ProcessTree};
use crate::lock;
use crate::support::background;

/// Replaces [`SIGTERM_GRACE_PERIOD`] for a [relay](CommandSpec::is_relay). The relay itself waits
/// that long for its server, and its container engine may respond slowly.
pub const SIGTERM_GRACE_PERIOD: Duration = Duration::from_secs(1);
/// A relay applies [`SIGTERM_GRACE_PERIOD`] to its server itself. It gets longer, because its
/// container engine may be busy.
const RELAY_TERM_GRACE: Duration = Duration::from_secs(15);

/// Every [`ChildProcess`] that has not been dropped, for [`shutdown_all`] and [`kill_children`].
static CHILDREN: Mutex<Vec<Weak<ChildProcess>>> = Mutex::new(Vec::new());

/// A running process and its descendants. Dropping it kills all of them.
pub struct ChildProcess {
    id: u32,
    tree: ProcessTree,
    is_relay: bool,
    /// Set once the process has exited; the inner value is `None` if its status was lost.
    exit_status: watch::Receiver<Option<Option<ExitStatus>>>,
    kill_request: Arc<Notify>,
    stderr_tail: watch::Receiver<VecDeque<u8>>,
    stderr_listener: LineListener,
    /// Closes stdin, which the caller of [`Self::spawn`] owns.
    close_stdin: Mutex<Option<Box<dyn FnOnce() + Send>>>,
    exit_report: OnceCell<ExitReport>,
}

impl ChildProcess {
    pub fn spawn(spec: &CommandSpec) -> io::Result<(Arc<Self>, ChildStdin, ChildStdout)> {
        let mut command = build_command(spec);
        let (mut process, tree) = ProcessTree::spawn(command.wrap(KillOnDrop))
            .map_err(|error| explain_spawn_error(spec, error))?;
        let id = process.id().unwrap_or_default();
        let stdin = process.stdin().take().expect("stdin is piped");
        let stdout = process.stdout().take().expect("stdout is piped");
        let stderr = process.stderr().take().expect("stderr is piped");

        let (exit_sender, exit_status) = watch::channel(None);
        let kill_request = Arc::new(Notify::new());
        background::spawn(monitor_exit(
            process,
            kill_request.clone(),
            exit_sender,
            tree.create_exit_handler(),
        ));

        let (tail_sender, stderr_tail) = watch::channel(VecDeque::new());
        let stderr_listener = LineListener::default();
        background::spawn(read_stderr(stderr, tail_sender, stderr_listener.clone()));

        let child = Arc::new(Self {
            id,
            tree,
            is_relay: spec.is_relay,
            exit_status,
            kill_request,
            stderr_tail,
            stderr_listener,
            close_stdin: Mutex::new(None),
            exit_report: OnceCell::new(),
        });
        let mut children = lock(&CHILDREN);
        children.retain(|child| child.strong_count() > 0);
        children.push(Arc::downgrade(&child));
        Ok((child, stdin, stdout))
    }

    pub fn id(&self) -> u32 {
        self.id
    }

    /// Sends `signal` to the process but not its descendants, unless it has exited. It does nothing
    /// on Windows.
    pub fn send_signal(&self, signal: Signal) {
        if self.exit_status.borrow().is_none() {
            self.tree.signal_leader(signal);
        }
    }

    /// Sets the function with which a shutdown closes the stdin that [`Self::spawn`] returned.
    pub fn on_shutdown(&self, close_stdin: impl FnOnce() + Send + 'static) {
        *lock(&self.close_stdin) = Some(Box::new(close_stdin));
    }

    /// Passes each further line of stderr to `listener`. Lines over 8 KiB are skipped.
    pub fn on_stderr_line(&self, listener: impl Fn(&str) + Send + Sync + 'static) {
        let _ = self.stderr_listener.set(Box::new(listener));
    }

    /// Resolves when the process exits. The future does not keep this `ChildProcess` alive.
    pub fn wait_for_exit(&self) -> impl Future<Output = Option<ExitStatus>> + Send + use<> {
        let mut exit_receiver = self.exit_status.clone();
        async move {
            exit_receiver
                .wait_for(Option::is_some)
                .await
                .ok()
                .and_then(|status| status.flatten())
        }
    }

    /// Returns the last 8 KiB of the process's stderr.
    pub fn get_stderr_tail(&self) -> String {
        let tail = self.stderr_tail.borrow();
        String::from_utf8_lossy_owned(tail.iter().copied().collect())
    }

    /// Closes stdin, waits up to `grace_period`, and then sends SIGTERM and finally SIGKILL. Later
    /// calls return the same report.
    pub async fn shutdown(&self, grace_period: Duration) -> &ExitReport {
        self.exit_report
            .get_or_init(|| self.run_shutdown_boxed(grace_period))
            .await
    }

    fn run_shutdown_boxed(&self, grace_period: Duration) -> BoxFuture<'_, ExitReport> {
        Box::pin(self.run_shutdown(grace_period))
    }

    async fn run_shutdown(&self, grace_period: Duration) -> ExitReport {
        if let Some(close_stdin) = lock(&self.close_stdin).take() {
            close_stdin();
        }

        let has_exited = timeout(grace_period, self.wait_for_exit()).await.is_ok();
        let shutdown_step = if has_exited {
            ShutdownStep::StdinClosed
        } else {
            self.terminate_or_kill().await
        };
        let status = self.wait_for_exit().await;

        let leaked_processes = self.wait_for_descendants(SIGTERM_GRACE_PERIOD).await;
        if !leaked_processes.is_empty() {
            self.tree.terminate();
            self.wait_for_descendants(SIGTERM_GRACE_PERIOD).await;
            self.tree.kill();
        }
        self.tree.release();

        // Wait for the end of stderr, which often has the reason for the exit.
        let mut stderr = self.stderr_tail.clone();
        let _ = timeout(SIGTERM_GRACE_PERIOD, async {
            while stderr.changed().await.is_ok() {}
        })
        .await;
        ExitReport {
            shutdown_step,
            status,
            leaked_processes,
        }
    }

    /// Sends SIGTERM, and then SIGKILL if the process does not exit in time.
    async fn terminate_or_kill(&self) -> ShutdownStep {
        self.tree.terminate();

        let term_grace = if self.is_relay {
            RELAY_TERM_GRACE
        } else {
            SIGTERM_GRACE_PERIOD
        };
        let max_wait = if HAS_TERM { term_grace } else { Duration::ZERO };
        let Ok(status) = timeout(max_wait, self.wait_for_exit()).await else {
            self.kill_tree();
            return ShutdownStep::Killed;
        };

        let exit_code = status.and_then(|status| u8::try_from(status.code()?).ok());
        match exit_code {
            Some(relayed::KILLED) if self.is_relay => ShutdownStep::Killed,
            Some(relayed::KILLED_WITHOUT_TERM) if self.is_relay => ShutdownStep::KilledWithoutTerm,
            _ => ShutdownStep::Terminated,
        }
    }

    fn kill_tree(&self) {
        self.kill_request.notify_one();
        self.tree.kill();
    }

    /// Waits up to `max_wait` for the descendants to exit, and returns the names of those that
    /// still run.
    async fn wait_for_descendants(&self, max_wait: Duration) -> Vec<String> {
        let deadline = Instant::now() + max_wait;
        loop {
            let descendants = self.tree.list_descendant_names();
            if descendants.is_empty() || Instant::now() >= deadline {
                return descendants;
            }
            sleep(Duration::from_millis(10)).await;
        }
    }
}

impl Drop for ChildProcess {
    fn drop(&mut self) {
        if !self.exit_report.initialized() {
            self.kill_tree();
            self.tree.release();
        }
    }
}

fn build_command(spec: &CommandSpec) -> CommandWrap {
    CommandWrap::with_new(system::resolve_program(spec), |command| {
        command
            .args(&spec.args)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        if !spec.inherit_env {
            let inherited = DEFAULT_INHERITED_VARIABLES
                .iter()
                .filter_map(|name| Some((name, std::env::var_os(name)?)));
            command.env_clear().envs(inherited);
        }
        command.envs(spec.env.iter().map(|(name, value)| (name, value)));
        if let Some(cwd) = &spec.cwd {
            command.current_dir(cwd);
        }
    })
}

fn list_children() -> Vec<Arc<ChildProcess>> {
    lock(&CHILDREN).iter().filter_map(Weak::upgrade).collect()
}

/// Shuts down all children concurrently, for example after an interrupt.
pub async fn shutdown_all(grace_period: Duration) {
    join_all(
        list_children()
            .iter()
            .map(|child| child.run_shutdown_boxed(grace_period)),
    )
    .await;
}

/// Kills every child with its descendants, and waits up to [`SIGTERM_GRACE_PERIOD`] for the
/// children to exit.
pub async fn kill_children() {
    let children = list_children();
    for child in children
        .iter()
        .filter(|child| child.exit_status.borrow().is_none())
    {
        child.kill_tree();
    }
    let _ = timeout(
        SIGTERM_GRACE_PERIOD,
        join_all(children.iter().map(|child| child.wait_for_exit())),
    )
    .await;
}

/// Waits for `process` to exit, and kills it on request. It then passes `process` to `on_exit`, and
/// publishes its status.
async fn monitor_exit(
    mut process: Box<dyn ChildWrapper>,
    kill_request: Arc<Notify>,
    exit_sender: watch::Sender<Option<Option<ExitStatus>>>,
    on_exit: impl FnOnce(Box<dyn ChildWrapper>),
) {
    let status = loop {
        tokio::select! {
            status = process.inner_mut().wait() => break status.ok(),
            () = kill_request.notified() => drop(process.start_kill()),
        }
    };
    on_exit(process);
    exit_sender.send_replace(Some(status));
}
