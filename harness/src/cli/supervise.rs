//! Runs a command that starts processes, handles interrupts, and makes sure that no process
//! outlives the command.

use std::mem::DropGuard;
use std::time::Duration;

use mcproof_wire::process;

use crate::report::Exit;

/// How long children have to exit after an interrupt, before they are terminated.
const INTERRUPT_GRACE: Duration = Duration::from_millis(200);
/// The size limit of tokio's blocking thread pool. On Windows each pipe that is being read blocks a
/// thread, and the default of 512 is too low for a matrix.
const MAX_BLOCKING_THREADS: usize = 16_384;

/// Runs `command`, and then removes its containers and kills its remaining processes. The command
/// must handle signals itself, with [`run_until_interrupted`].
pub fn run_with_cleanup(
    command: impl Future<Output = anyhow::Result<Exit>>,
) -> anyhow::Result<Exit> {
    // The guard is dropped after the runtime, and also when a panic unwinds.
    let mut is_clean_exit = DropGuard::new(false, |is_clean_exit| {
        crate::targets::container::reaper::wait_for_cleanup(is_clean_exit);
        process::kill_all();
    });

    let runtime = tokio::runtime::Builder::new_current_thread()
        .max_blocking_threads(MAX_BLOCKING_THREADS)
        .enable_all()
        .build()?;
    let outcome = runtime.block_on(async {
        // Install the signal handlers now, so that a signal is queued even while the command is
        // still reading files.
        drop(process::wait_for_interrupt());
        command.await
    });
    runtime.shutdown_background();

    *is_clean_exit = !matches!(outcome, Ok(Exit::Interrupted));
    outcome
}

/// Runs a `command` that has nothing to save, and so can be dropped at the first signal.
pub fn run_interruptible(
    command: impl Future<Output = anyhow::Result<Exit>>,
) -> anyhow::Result<Exit> {
    run_with_cleanup(async {
        run_until_interrupted(command, || false)
            .await
            .unwrap_or(Ok(Exit::Interrupted))
    })
}

/// Runs a `command` that shuts down gracefully at the first signal. The second signal drops it.
pub fn run_with_graceful_shutdown(
    command: impl Future<Output = anyhow::Result<Exit>>,
) -> anyhow::Result<Exit> {
    run_with_cleanup(async {
        run_until_interrupted(command, || true)
            .await
            .unwrap_or(Ok(Exit::Interrupted))
    })
}

/// Runs `work`, and returns `None` if a signal ends it. `request_stop` is called at the first
/// signal. If it returns `true`, `work` is shutting down gracefully, and runs until it finishes or
/// until a second signal.
pub async fn run_until_interrupted<T>(
    work: impl Future<Output = T>,
    request_stop: impl FnOnce() -> bool,
) -> Option<T> {
    let mut work = Box::pin(work);
    let mut run_until_signal = async || {
        tokio::select! {
            biased;
            () = process::wait_for_interrupt() => None,
            outcome = &mut work => Some(outcome),
        }
    };

    if let Some(outcome) = run_until_signal().await {
        return Some(outcome);
    }
    let stops_gracefully = request_stop();
    if stops_gracefully && let Some(outcome) = run_until_signal().await {
        return Some(outcome);
    }

    // `work` is no longer polled, so it cannot report these exits as failures of the servers. It is
    // dropped only afterwards, so its temporary directories outlive the processes that use them.
    super::output::print_stderr_line("interrupted");
    tokio::select! {
        () = process::shutdown_all(INTERRUPT_GRACE) => {}
        () = process::wait_for_interrupt() => process::kill_children().await,
    }
    None
}
