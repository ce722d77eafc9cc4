//! Links a gateway task to the requests that it has in flight at servers, so that a cancellation
//! can be confirmed.
//!
//! Each such request holds an [`InFlightGuard`]. The task has certainly stopped when no guard is
//! left, and none was dropped without a response from its server.

use std::sync::Arc;

use futures_util::future::BoxFuture;
use mcproof_wire::RpcError;
use tokio::sync::watch;

#[derive(Clone, Copy, Default)]
pub struct ScopeState {
    /// A server runs part of the work as its own task.
    pub has_server_task: bool,
    pub is_cancel_requested: bool,
    /// A request was cancelled at its server, or was prevented from starting.
    pub has_cancelled_work: bool,
    /// A request was abandoned, and its server may still be running it.
    pub has_unconfirmed_work: bool,
    pub in_flight_count: usize,
}

/// The cancellation state of one task, which all of its requests share.
#[derive(Clone, Default)]
pub struct CancellationScope(Arc<watch::Sender<ScopeState>>);

impl CancellationScope {
    pub fn get_state(&self) -> ScopeState {
        *self.0.borrow()
    }

    pub async fn wait_until(&self, condition: impl FnMut(&ScopeState) -> bool) {
        let _ = self.0.subscribe().wait_for(condition).await;
    }

    /// Runs `work`, or returns `None` if the scope is cancelled first. Boxed, to keep the futures
    /// of ordinary calls small.
    pub fn run_until_cancelled<'a, T>(
        &'a self,
        work: impl Future<Output = T> + Send + 'a,
    ) -> BoxFuture<'a, Option<T>> {
        Box::pin(async move {
            tokio::select! {
                biased;
                outcome = work => Some(outcome),
                () = self.wait_until(|state| state.is_cancel_requested) => None,
            }
        })
    }

    pub fn cancel(&self) {
        self.0.send_modify(|state| state.is_cancel_requested = true);
    }
}

/// One request in flight at a server. Dropping it marks the work as unconfirmed. Outside a task, it
/// does nothing.
#[derive(Default)]
pub struct InFlightGuard(Option<CancellationScope>);

impl InFlightGuard {
    /// Returns `None` if `scope` is cancelled, in which case the request must not be sent.
    pub fn acquire(scope: Option<&CancellationScope>) -> Option<Self> {
        let Some(scope) = scope else {
            return Some(Self(None));
        };
        scope.0.send_modify(|state| state.in_flight_count += 1);
        let mut guard = Self(Some(scope.clone()));

        if scope.get_state().is_cancel_requested {
            guard.mark_cancelled();
            return None;
        }
        Some(guard)
    }

    /// Resolves when the scope is cancelled. Never resolves outside a task.
    pub fn cancelled(&self) -> impl Future<Output = ()> + Send + use<> {
        wait_for_cancellation(self.0.clone())
    }

    /// Records that the server responded with a task.
    pub fn mark_server_task(&self) {
        if let Some(scope) = &self.0 {
            scope.0.send_modify(|state| state.has_server_task = true);
        }
    }

    /// Releases the guard, because the request has finished or never ran.
    pub fn mark_finished(&mut self) {
        self.release(|_| {});
    }

    /// Releases the guard, because the server has confirmed the cancellation.
    pub fn mark_cancelled(&mut self) {
        self.release(|state| state.has_cancelled_work = true);
    }

    fn release(&mut self, update_state: fn(&mut ScopeState)) {
        if let Some(scope) = self.0.take() {
            scope.0.send_modify(|state| {
                state.in_flight_count -= 1;
                update_state(state);
            });
        }
    }
}

impl Drop for InFlightGuard {
    fn drop(&mut self) {
        self.release(|state| state.has_unconfirmed_work = true);
    }
}

/// Resolves when `scope` is cancelled. Never resolves if it is `None`.
pub async fn wait_for_cancellation(scope: Option<CancellationScope>) {
    match scope {
        Some(scope) => Box::pin(scope.wait_until(|state| state.is_cancel_requested)).await,
        None => std::future::pending().await,
    }
}

/// Builds the error for a request whose task was cancelled.
pub fn build_cancelled_error() -> RpcError {
    RpcError::internal("The task was cancelled")
}
