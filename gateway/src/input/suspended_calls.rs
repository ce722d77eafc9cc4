//! The table of calls and scripts that wait for a stateless client's retry, each with a timeout.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use mcproof_wire::support::background;
use mcproof_wire::transport::server::{Principal, ServiceCall};
use mcproof_wire::{RawJson, RawObject, RpcError, lock};
use tokio::task::AbortHandle;

use super::request_state::RequestStateSigner;
use super::retry::{build_input_required_result, parse_input_responses};
use crate::translate;

/// Work that has unanswered input requests. Dropping it must cancel it.
pub trait AwaitsInput: Send + 'static {
    /// The error message for a retry whose work is no longer suspended.
    const NOT_FOUND_MESSAGE: &str;

    /// Returns the value for `inputRequests`.
    fn get_input_requests(&self) -> RawObject;
}

struct SuspendedEntry<T> {
    work: T,
    timer: AbortHandle,
    principal: Principal,
}

pub struct SuspendedCalls<T> {
    pub signer: Arc<RequestStateSigner>,
    timeout: Duration,
    by_call_id: Mutex<HashMap<u64, SuspendedEntry<T>>>,
}

impl<T: AwaitsInput> SuspendedCalls<T> {
    pub fn new(signer: Arc<RequestStateSigner>, timeout: Duration) -> Arc<Self> {
        Arc::new(Self {
            signer,
            timeout,
            by_call_id: Mutex::default(),
        })
    }

    pub fn count_by_principal(&self, principal: &Principal) -> usize {
        lock(&self.by_call_id)
            .values()
            .filter(|entry| entry.principal == *principal)
            .count()
    }

    pub fn cancel_matching(&self, predicate: impl Fn(&T) -> bool) {
        // Collect first, so that the work is dropped after the lock is released.
        let entries: Vec<_> = lock(&self.by_call_id)
            .extract_if(|_, entry| predicate(&entry.work))
            .collect();
        for (_, entry) in entries {
            entry.timer.abort();
        }
    }

    /// Keeps `work` until a retry takes it, the timeout elapses, or `cancelled` resolves.
    /// Returns the `input_required` result for `call`.
    pub fn suspend_call(
        self: &Arc<Self>,
        call_id: u64,
        work: T,
        cancelled: impl Future<Output = ()> + Send + 'static,
        call: &ServiceCall,
    ) -> RawObject {
        let result = build_input_required_result(work.get_input_requests());
        let state = self.signer.sign(call_id, self.timeout, &call.into());

        let calls = self.clone();
        let timer = background::spawn(async move {
            let _ = tokio::time::timeout(calls.timeout, cancelled).await;
            // The binding makes the work drop after the lock is released.
            let _entry = lock(&calls.by_call_id).remove(&call_id);
        });
        lock(&self.by_call_id).insert(
            call_id,
            SuspendedEntry {
                work,
                timer,
                principal: call.peer.principal().clone(),
            },
        );

        result.with("requestState", RawJson::from_value(&state))
    }

    /// Removes the work that `retry` names, and returns it with the validated input responses.
    /// If `retry` is invalid, the work stays suspended.
    pub fn take_for_retry(&self, retry: &ServiceCall) -> Result<(T, RawObject), RpcError> {
        let responses = parse_input_responses(retry)?;
        let state = retry.params.get_str("requestState").unwrap_or_default();
        let call_id = self
            .signer
            .verify(&state, &retry.into())
            .map_err(|error| RpcError::invalid_params(error.to_string()))?;

        let build_not_found_error = || RpcError::invalid_params(T::NOT_FOUND_MESSAGE);
        let mut by_call_id = lock(&self.by_call_id);
        let requests = by_call_id
            .get(&call_id)
            .ok_or_else(build_not_found_error)?
            .work
            .get_input_requests();
        let responses =
            translate::input::validate_responses(&requests, &responses, retry.revision)?;

        let entry = by_call_id
            .remove(&call_id)
            .ok_or_else(build_not_found_error)?;
        entry.timer.abort();
        Ok((entry.work, responses))
    }
}
