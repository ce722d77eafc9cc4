//! The state that all sessions with one target share: the call budget, and whether the server as a
//! whole has failed.

use std::cell::{Cell, RefCell};

use crate::transcript::{Cause, Outage, Reason};

#[derive(Debug, Default)]
pub struct TargetState {
    /// The limit on `tools/call` requests. `None` for no limit.
    max_calls: Option<u32>,
    call_count: Cell<u32>,
    /// Why no further connection is opened.
    failure: RefCell<Option<Reason>>,
    /// The details of the failed control request (a known-good request) behind `failure`. It is
    /// `None` if a check already reports the failure, or if the server may not have caused it.
    outage: RefCell<Option<Outage>>,
    /// The traffic of each request that was in flight when an HTTP connection broke.
    pub interrupted_request_traffic: RefCell<Vec<Vec<String>>>,
    /// The traffic of the latest session that was deleted while one of its calls was unanswered.
    pub delete_during_call_traffic: RefCell<Vec<String>>,
    /// The local origin that the server allows with CORS, once a check has searched for one.
    pub cors_origin: tokio::sync::OnceCell<Option<&'static str>>,
}

impl TargetState {
    pub fn new(max_calls: Option<u32>) -> Self {
        Self {
            max_calls,
            ..Self::default()
        }
    }

    /// Returns why no further tool call may be sent.
    pub fn get_call_limit_reason(&self) -> Option<Reason> {
        let max_calls = self
            .max_calls
            .filter(|max_calls| self.call_count.get() >= *max_calls)?;
        Some(Cause::CallBudget.with_message(format!(
            "the limit of {max_calls} tool calls (--max-calls) was reached"
        )))
    }

    /// Counts one tool call against the budget.
    pub fn reserve_call(&self) -> Result<(), Reason> {
        if let Some(reason) = self.get_call_limit_reason() {
            return Err(reason);
        }
        self.call_count.update(|count| count.saturating_add(1));
        Ok(())
    }

    /// Records the failure of the whole server. Only the first is kept, because later ones are its
    /// consequences.
    pub fn record_failure(&self, reason: Reason, outage: Option<Outage>) {
        if self.failure.borrow().is_none() {
            self.failure.replace(Some(reason));
            self.outage.replace(outage);
        }
    }

    pub fn get_failure(&self) -> Option<Reason> {
        self.failure.borrow().clone()
    }

    pub fn get_outage(&self) -> Option<Outage> {
        self.outage.borrow().clone()
    }
}
