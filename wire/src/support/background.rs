//! Spawns tasks whose result is not awaited.
//!
//! Tokio's task code is compiled again for each type of future. These functions box the future, to
//! limit build time.

use futures_util::future::BoxFuture;
use tokio::task::AbortHandle;

#[inline]
pub fn spawn(future: impl Future<Output = ()> + Send + 'static) -> AbortHandle {
    spawn_boxed(Box::pin(future))
}

/// Spawns `future` if there is a runtime, and drops it otherwise. Use it in `Drop`, which may run
/// after the runtime ends.
pub fn spawn_if_running(future: impl Future<Output = ()> + Send + 'static) {
    if tokio::runtime::Handle::try_current().is_ok() {
        spawn(future);
    }
}

fn spawn_boxed(future: BoxFuture<'static, ()>) -> AbortHandle {
    tokio::spawn(future).abort_handle()
}
