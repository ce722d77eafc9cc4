//! Waits for the signal that stops `gateway serve`, and logs it.

use mcproof_wire::process;

/// Installs the signal handlers immediately. The future resolves after the first termination signal
/// has been logged.
pub fn wait_for_signal() -> impl Future<Output = ()> {
    let interrupted = process::wait_for_interrupt();
    let has_received_hangup = listen_for_hangup();
    async move {
        interrupted.await;
        if has_received_hangup() {
            tracing::info!(
                "stopping on SIGHUP. The gateway does not reload its configuration; start it again"
            );
        } else {
            tracing::info!("stopping on a termination signal");
        }
    }
}

/// Returns a function that tells whether SIGHUP has arrived. Many daemons reload on SIGHUP, so an
/// operator may not expect the gateway to stop.
#[cfg(unix)]
fn listen_for_hangup() -> impl FnOnce() -> bool {
    use futures_util::FutureExt;
    use tokio::signal::unix::{SignalKind, signal};

    let mut hangup = signal(SignalKind::hangup()).expect("SIGHUP can be handled");
    move || hangup.recv().now_or_never().is_some()
}

#[cfg(not(unix))]
fn listen_for_hangup() -> impl FnOnce() -> bool {
    || false
}
