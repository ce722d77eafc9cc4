//! Suspends a call that needs input from a stateless client, and resumes it at the client's retry.
//!
//! The call stays open at its legacy server, so it is never started twice. A stateless server's
//! task is suspended in the same way.

use std::sync::Arc;
use std::time::Duration;

use mcproof_wire::jsonrpc::frame;
use mcproof_wire::transport::server::{Peer, ServiceCall};
use mcproof_wire::{RawJson, RawObject, Revision, RpcError, code};
use serde_json::{Value, json};

use super::in_flight_call::InFlightCall;
use crate::downstream::{ExchangeEvent, RequestFailure, ServerTask, TaskUpdate};
use crate::input::request_state::RequestStateSigner;
use crate::input::{self, AwaitsInput, SuspendedCalls};
use crate::request_context::RequestContext;
use crate::translate;
use crate::translate::result::{Payload, VersionedResponse};

/// How many calls one principal may have suspended at a time.
const MAX_SUSPENDED_CALLS: usize = 1024;
/// The prefix of the `inputRequests` keys for the URLs in a legacy server's error -32042.
const URL_KEY_PREFIX: &str = "page-";
const MISSING_CAPABILITY_MESSAGE: &str = "The server needs input that the client cannot give";

/// Work that waits for a client's retry.
enum SuspendedCall {
    Call(Box<InFlightCall>),
    Task {
        task: ServerTask,
        input_requests: RawObject,
    },
}

impl AwaitsInput for SuspendedCall {
    const NOT_FOUND_MESSAGE: &str =
        "The call that this requestState names has ended, or is being answered";

    fn get_input_requests(&self) -> RawObject {
        match self {
            Self::Call(in_flight) => {
                let mut requests = RawObject::default();
                for request in &in_flight.input_requests {
                    let method = &request.server_request.method;
                    requests.set(
                        &request.key,
                        input::build_input_request(method, request.client_params.clone()),
                    );
                }
                requests
            }
            Self::Task { input_requests, .. } => input_requests.clone(),
        }
    }
}

impl SuspendedCall {
    /// Passes `responses` to the server. Requests without a response stay open.
    fn apply_responses(&mut self, responses: RawObject) {
        match self {
            Self::Call(in_flight) => {
                for request in std::mem::take(&mut in_flight.input_requests) {
                    match responses.get(&request.key) {
                        Some(response) => request.server_request.respond(&Ok(response.clone())),
                        None => in_flight.input_requests.push(request),
                    }
                }
            }
            Self::Task { task, .. } => task.queue_responses(responses),
        }
    }
}

pub(super) struct CallSuspender {
    /// How long a client has to provide input.
    pub input_timeout: Duration,
    calls: Arc<SuspendedCalls<SuspendedCall>>,
}

impl CallSuspender {
    pub fn new(input_timeout: Duration, signer: Arc<RequestStateSigner>) -> Self {
        Self {
            input_timeout,
            calls: SuspendedCalls::new(signer, input_timeout),
        }
    }

    pub fn get_signer(&self) -> &RequestStateSigner {
        &self.calls.signer
    }

    /// Waits for the response to `in_flight`. If the server needs input from a stateless caller
    /// first, suspends the call and returns `input_required`.
    pub async fn wait_or_suspend(
        &self,
        mut in_flight: InFlightCall,
        call: &ServiceCall,
        caller: &RequestContext,
    ) -> Result<VersionedResponse, RequestFailure> {
        loop {
            in_flight
                .input_requests
                .retain(|request| request.server_request.is_open());
            let has_input_requests = !in_flight.input_requests.is_empty();

            let event = if let Some(response) = in_flight.early_response.take() {
                response
            } else if has_input_requests {
                // Input requests that have arrived together are returned in one result.
                let Some(event) = in_flight.exchange.try_next_event() else {
                    return Ok(self.suspend_call(in_flight, call, caller));
                };
                event
            } else if let Some(scope) = &caller.cancellation_scope {
                let next_event = in_flight
                    .exchange
                    .next_event_with_timeout(in_flight.timeout);
                let Some(event) = scope.run_until_cancelled(next_event).await else {
                    return Ok(VersionedResponse::from_cancellation());
                };
                event
            } else {
                in_flight
                    .exchange
                    .next_event_with_timeout(in_flight.timeout)
                    .await
            };

            match event {
                ExchangeEvent::InputRequested(request) => {
                    in_flight.add_input_request(request, call, caller)
                }
                ExchangeEvent::Acknowledged(_) => {}
                ExchangeEvent::Failed(failure) if in_flight.is_task() => {
                    return Err(failure.into_may_have_run());
                }
                ExchangeEvent::Failed(failure) => {
                    if let RequestFailure::NotRun(_) = failure {
                        in_flight.in_flight_guard.mark_finished();
                    }
                    return Err(failure);
                }
                // The server responded without waiting for its input request, as when it requests
                // roots at startup. That request still needs the client's response.
                response @ ExchangeEvent::Response(_) if has_input_requests => {
                    in_flight.early_response = Some(response);
                    return Ok(self.suspend_call(in_flight, call, caller));
                }
                ExchangeEvent::Response(reply) => {
                    if let Some(outcome) = in_flight.process_response(reply, caller) {
                        return Ok(build_final_response(&mut in_flight, outcome, caller));
                    }
                }
            }
        }
    }

    /// Waits for the end of a stateless server's `task`. If it needs input first, suspends it and
    /// returns `input_required`.
    pub async fn wait_for_task_or_suspend(
        &self,
        mut task: ServerTask,
        call: &ServiceCall,
        caller: &RequestContext,
    ) -> Result<VersionedResponse, RequestFailure> {
        let input_requests = match task.next_update().await? {
            TaskUpdate::Finished(reply) => {
                return Ok(VersionedResponse::new(
                    Revision::NEWEST,
                    reply.map(Payload::Raw),
                ));
            }
            TaskUpdate::InputRequired(input_requests) => input_requests,
        };
        if let Some(capabilities) = find_missing_capabilities(&input_requests, caller) {
            return Ok(build_missing_capability_response(
                MISSING_CAPABILITY_MESSAGE,
                capabilities,
            ));
        }

        let call_id = self.get_signer().allocate_call_id();
        let cancelled = task.get_in_flight_guard().cancelled();
        Ok(self.store_suspended_call(
            call_id,
            SuspendedCall::Task {
                task,
                input_requests,
            },
            cancelled,
            call,
        ))
    }

    fn suspend_call(
        &self,
        mut in_flight: InFlightCall,
        call: &ServiceCall,
        caller: &RequestContext,
    ) -> VersionedResponse {
        let call_id = *in_flight
            .call_id
            .get_or_insert_with(|| self.get_signer().allocate_call_id());
        in_flight.exchange.suspend();

        let is_client_request = caller.cancellation_scope.is_none();
        in_flight.last_request =
            is_client_request.then(|| (call.peer.id(), frame::normalize_id(&call.id)));
        let cancelled = in_flight.get_in_flight_guard().cancelled();
        self.store_suspended_call(
            call_id,
            SuspendedCall::Call(Box::new(in_flight)),
            cancelled,
            call,
        )
    }

    /// Keeps `suspended_call` until a retry, the input timeout, or `cancelled` resolves. Returns
    /// the client's response.
    fn store_suspended_call(
        &self,
        call_id: u64,
        suspended_call: SuspendedCall,
        cancelled: impl Future<Output = ()> + Send + 'static,
        call: &ServiceCall,
    ) -> VersionedResponse {
        if self.calls.count_by_principal(call.peer.principal()) >= MAX_SUSPENDED_CALLS {
            let message = format!(
                "{MAX_SUSPENDED_CALLS} calls are already waiting for input, so this one was \
                 cancelled"
            );
            return VersionedResponse::from_gateway_error(RpcError::internal(message));
        }
        VersionedResponse::from_gateway(self.calls.suspend_call(
            call_id,
            suspended_call,
            cancelled,
            call,
        ))
    }

    /// Cancels the suspended call that last returned `input_required` for `request_id`.
    pub fn cancel_call(&self, peer: &Peer, request_id: &RawJson) {
        let request = Some((peer.id(), frame::normalize_id(request_id)));
        self.calls.cancel_matching(
            |call| matches!(call, SuspendedCall::Call(in_flight) if in_flight.last_request == request),
        );
    }

    /// Resumes the call that `retry` names. Returns `None` if `retry` must be sent as a new call.
    pub async fn resume_call(
        &self,
        retry: &ServiceCall,
        caller: &RequestContext,
    ) -> Option<Result<VersionedResponse, RequestFailure>> {
        if retry.params.get("requestState").is_none() {
            let error = check_urls_accepted(retry).err()?;
            return Some(Ok(VersionedResponse::from_gateway_error(error)));
        }
        let (mut suspended_call, responses) = match self.calls.take_for_retry(retry) {
            Ok(taken) => taken,
            Err(error) => return Some(Ok(VersionedResponse::from_gateway_error(error))),
        };
        suspended_call.apply_responses(responses);

        let result = match suspended_call {
            SuspendedCall::Task { task, .. } => {
                self.wait_for_task_or_suspend(task, retry, caller).await
            }
            SuspendedCall::Call(mut in_flight) => {
                in_flight.exchange.resume(caller);
                // The server has started the call, so it must not be sent again after any failure.
                self.wait_or_suspend(*in_flight, retry, caller)
                    .await
                    .map_err(RequestFailure::into_may_have_run)
            }
        };
        Some(result)
    }
}

/// Converts the `outcome` of a legacy server's call to the response for `caller`.
fn build_final_response(
    in_flight: &mut InFlightCall,
    outcome: Result<Payload, RpcError>,
    caller: &RequestContext,
) -> VersionedResponse {
    let revision = in_flight.connection.get_revision();
    match outcome {
        Err(error)
            if caller.is_modern() && error.code() == Some(code::URL_ELICITATION_REQUIRED) =>
        {
            convert_url_elicitation_error(error, caller, revision)
        }
        // A server may succeed without the input that was rejected. Its result is then kept.
        outcome => match in_flight.missing_capabilities.take() {
            Some(capabilities) if is_failure(&outcome) => {
                build_missing_capability_response(MISSING_CAPABILITY_MESSAGE, capabilities)
            }
            _ => VersionedResponse::new(revision, outcome),
        },
    }
}

fn is_failure(outcome: &Result<Payload, RpcError>) -> bool {
    let is_error = match outcome {
        Ok(Payload::Raw(result)) => result.get("isError"),
        Ok(Payload::Members(result)) => result.get("isError").cloned(),
        Err(_) => return true,
    };
    is_error == Some(RawJson::from_value(&true))
}

/// Returns the capabilities that `caller` lacks for the first of `input_requests` that it cannot
/// answer.
fn find_missing_capabilities(input_requests: &RawObject, caller: &RequestContext) -> Option<Value> {
    input_requests.iter().find_map(|(_, request)| {
        let request = request.to_object()?;
        let params = request.get_object("params").unwrap_or_default();
        caller
            .capabilities
            .find_missing(&request.get_str("method")?, &params)
    })
}

fn build_missing_capability_response(message: &str, capabilities: Value) -> VersionedResponse {
    let data = json!({"requiredCapabilities": capabilities});
    VersionedResponse::from_gateway_error(RpcError::with_data(
        code::MISSING_CAPABILITY,
        message,
        data,
    ))
}

/// Converts a legacy server's error -32042, which the stateless era lacks, to `input_required` with
/// the same URLs. The server's request has ended, so the retry is a new call and needs no
/// `requestState`.
fn convert_url_elicitation_error(
    error: RpcError,
    caller: &RequestContext,
    server_revision: Revision,
) -> VersionedResponse {
    const METHOD: &str = "elicitation/create";
    if !caller.capabilities.supports_url_elicitation() {
        return build_missing_capability_response(
            &error.message(),
            json!({"elicitation": {"url": {}}}),
        );
    }

    let elicitations = error
        .0
        .get("data")
        .and_then(|data| data.get("elicitations")?.to_array())
        .unwrap_or_default();
    let translated_params = elicitations.iter().filter_map(|params| {
        translate::input::translate_params(
            METHOD,
            params.to_object()?,
            server_revision,
            caller.revision,
        )
        .ok()
    });
    let requests: RawObject = (1..)
        .zip(translated_params)
        .map(|(number, params)| {
            (
                format!("{URL_KEY_PREFIX}{number}"),
                input::build_input_request(METHOD, params),
            )
        })
        .collect();

    if requests.is_empty() {
        return VersionedResponse::new(server_revision, Err(error));
    }
    VersionedResponse::from_gateway(input::build_input_required_result(requests))
}

/// Fails if `retry` declines a URL from [`convert_url_elicitation_error`].
fn check_urls_accepted(retry: &ServiceCall) -> Result<(), RpcError> {
    for (key, response) in input::parse_input_responses(retry)?.iter() {
        let is_for_url = key
            .as_str()
            .is_some_and(|key| key.starts_with(URL_KEY_PREFIX));
        if is_for_url && response.get("action") != Some(RawJson::from_value("accept")) {
            return Err(RpcError::internal(
                "The user declined to open a URL that the server requires",
            ));
        }
    }
    Ok(())
}
