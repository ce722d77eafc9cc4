//! Work that runs outside a request's own task: a result that many requests wait for, and blocking
//! work.

use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::{BoxFuture, Shared};
use tokio::time::{Instant, timeout_at};

use crate::server_error::ServerError;

/// A spawned task whose result every clone receives. The task keeps running when nothing waits for
/// it.
#[derive(Clone)]
pub struct SharedTask<T> {
    started_at: Instant,
    result: Shared<BoxFuture<'static, Result<T, ServerError>>>,
}

impl<T: Clone + Send + Sync + 'static> SharedTask<T> {
    pub fn spawn(future: impl Future<Output = Result<T, ServerError>> + Send + 'static) -> Self {
        let result = tokio::spawn(future.boxed()).map(|joined| match joined {
            Ok(result) => result,
            Err(error) => Err(ServerError::BackgroundTask(Arc::new(error))),
        });
        Self {
            started_at: Instant::now(),
            result: result.boxed().shared(),
        }
    }

    pub async fn wait(self) -> Result<T, ServerError> {
        self.result.await
    }

    /// Returns `None` if `timeout` elapses first. It is measured from the start of the task, so a
    /// server that hangs delays requests only once.
    pub async fn wait_with_timeout(
        self,
        timeout: Option<Duration>,
    ) -> Option<Result<T, ServerError>> {
        match timeout {
            Some(timeout) => timeout_at(self.started_at + timeout, self.result)
                .await
                .ok(),
            None => Some(self.result.await),
        }
    }
}

/// Runs CPU-bound or disk work on another thread, so that it does not block calls. Propagates a
/// panic.
pub async fn run_blocking<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    tokio::task::spawn_blocking(work)
        .await
        .unwrap_or_else(|error| std::panic::resume_unwind(error.into_panic()))
}
