//! A call that a legacy server is running: its open input requests, and its 2025-11-25 task if it
//! has one.

use std::sync::Arc;
use std::time::Duration;

use mcproof_wire::protocol::meta;
use mcproof_wire::protocol::method::get_subject_parameter;
use mcproof_wire::support::background;
use mcproof_wire::transport::server::ServiceCall;
use mcproof_wire::{RawJson, RawObject, Reply, RpcError};

use super::routed_request::RoutedRequest;
use crate::downstream::{
    self, Connection, DownstreamSession, Exchange, ExchangeEvent, OutgoingRequest, ServerRequest,
    TASK_TIMEOUT,
};
use crate::input::{build_undeclared_error, build_undeliverable_error};
use crate::request_context::RequestContext;
use crate::request_context::cancellation::InFlightGuard;
use crate::translate::result::Payload;
use crate::translate::{self, remove_meta};

/// A server's request that a stateless client has yet to answer.
pub struct OpenInputRequest {
    /// Its key in `inputRequests`.
    pub key: String,
    /// Its `params`, translated to the client's revision.
    pub client_params: RawJson,
    pub server_request: ServerRequest,
}

/// The progress of a call to a tool that runs only as a 2025-11-25 task.
enum LegacyTaskState {
    NotATask,
    /// Waiting for `tools/call` to return the task's id.
    Creating,
    /// Waiting for `tasks/result`.
    Awaited(TaskCancelGuard),
}

struct LegacyTask {
    connection: Arc<Connection>,
    /// `{"taskId": ...}`
    params: RawObject,
    in_flight_guard: InFlightGuard,
}

/// Sends `tasks/cancel` if it is dropped while it still holds the task.
struct TaskCancelGuard(Option<LegacyTask>);

impl Drop for TaskCancelGuard {
    fn drop(&mut self) {
        let Some(LegacyTask {
            connection,
            params,
            mut in_flight_guard,
        }) = self.0.take()
        else {
            return;
        };
        background::spawn_if_running(async move {
            if let Ok(Ok(task)) =
                downstream::send_request(&connection, "tasks/cancel", &params).await
                && task
                    .get("status")
                    .is_some_and(|status| status.is_string("cancelled"))
            {
                in_flight_guard.mark_cancelled();
            }
        });
    }
}

/// Dropping this cancels the call. The fields are dropped in declaration order, which must be kept.
pub struct InFlightCall {
    pub input_requests: Vec<OpenInputRequest>,
    input_request_count: u32,
    /// The capabilities that the client lacked for an input request that was therefore rejected.
    pub missing_capabilities: Option<serde_json::Value>,
    /// A response that arrived while input requests were still open.
    pub early_response: Option<ExchangeEvent>,
    pub exchange: Exchange,
    task: LegacyTaskState,
    /// Moves into the field `task` when the server has created a task.
    pub in_flight_guard: InFlightGuard,
    pub timeout: Duration,
    /// Assigned at the first suspension.
    pub call_id: Option<u64>,
    /// The peer id and the request id that last got `input_required`. `None` inside a task or a
    /// script.
    pub last_request: Option<(u64, RawJson)>,
    pub connection: Arc<Connection>,
    /// Prevents the session from being closed as idle.
    _session: Arc<DownstreamSession>,
}

impl InFlightCall {
    pub fn start(
        session: &Arc<DownstreamSession>,
        connection: &Arc<Connection>,
        in_flight_guard: InFlightGuard,
        request: &RoutedRequest<'_>,
    ) -> Self {
        let is_task_only = request.tool.as_ref().is_some_and(|tool| tool.is_task_only);
        let (exchange, task) = if is_task_only && connection.handshake().has_capability("tasks") {
            let params = request.params.clone().with("task", RawJson::EMPTY_OBJECT);
            let task_request = OutgoingRequest {
                params: &params,
                ..request.to_outgoing_request()
            };
            (
                Exchange::start(connection, task_request),
                LegacyTaskState::Creating,
            )
        } else {
            (
                Exchange::start(connection, request.to_outgoing_request()),
                LegacyTaskState::NotATask,
            )
        };

        Self {
            input_requests: Vec::new(),
            input_request_count: 0,
            missing_capabilities: None,
            early_response: None,
            exchange,
            task,
            in_flight_guard,
            timeout: request.server.options.call_timeout.0,
            call_id: None,
            last_request: None,
            connection: connection.clone(),
            _session: session.clone(),
        }
    }

    /// Returns true if the server has created a task for the call, and so has certainly started it.
    pub fn is_task(&self) -> bool {
        matches!(self.task, LegacyTaskState::Awaited(_))
    }

    pub fn get_in_flight_guard(&self) -> &InFlightGuard {
        match &self.task {
            LegacyTaskState::Awaited(TaskCancelGuard(Some(task))) => &task.in_flight_guard,
            _ => &self.in_flight_guard,
        }
    }

    /// Keeps `server_request` for the next `input_required` result, or rejects it if the client
    /// cannot answer it.
    pub fn add_input_request(
        &mut self,
        server_request: ServerRequest,
        call: &ServiceCall,
        caller: &RequestContext,
    ) {
        match self.translate_input_request(&server_request, call, caller) {
            Ok(client_params) => {
                self.input_request_count += 1;
                let key = format!("input-{}", self.input_request_count);
                self.input_requests.push(OpenInputRequest {
                    key,
                    client_params,
                    server_request,
                });
            }
            Err(error) => server_request.respond(&Err(error)),
        }
    }

    /// Returns the `params` for the client, or the error for the server.
    fn translate_input_request(
        &mut self,
        server_request: &ServerRequest,
        call: &ServiceCall,
        caller: &RequestContext,
    ) -> Result<RawJson, RpcError> {
        let ServerRequest {
            method,
            params,
            revision,
            ..
        } = server_request;
        if get_subject_parameter(&call.method).is_none() {
            let reason = format!("a stateless client cannot be asked during {}", call.method);
            return Err(build_undeliverable_error(method, reason));
        }
        if let Some(capabilities) = caller.capabilities.find_missing(method, params) {
            self.missing_capabilities = Some(capabilities);
            return Err(build_undeclared_error(method));
        }
        translate::input::translate_params(method, params.clone(), *revision, caller.revision)
            .map_err(|error| build_undeliverable_error(method, error))
    }

    /// Returns the call's outcome, or `None` if `reply` only created a task, whose result is now
    /// awaited.
    pub fn process_response(
        &mut self,
        reply: Reply,
        caller: &RequestContext,
    ) -> Option<Result<Payload, RpcError>> {
        match (
            std::mem::replace(&mut self.task, LegacyTaskState::NotATask),
            reply,
        ) {
            (LegacyTaskState::Creating, Ok(result))
                if let Some(task_id) = result.get("task").and_then(|task| task.get("taskId")) =>
            {
                self.request_task_result(task_id, caller);
                None
            }
            (LegacyTaskState::Awaited(mut cancel_guard), reply) => {
                if let Some(mut task) = cancel_guard.0.take() {
                    task.in_flight_guard.mark_finished();
                }
                Some(reply.and_then(remove_related_task))
            }
            (_, reply) => {
                self.in_flight_guard.mark_finished();
                Some(reply.map(Payload::Raw))
            }
        }
    }

    /// Replaces the finished `tools/call` exchange with one for `tasks/result`.
    fn request_task_result(&mut self, task_id: RawJson, caller: &RequestContext) {
        let params = RawObject::default().with("taskId", task_id);
        let request = OutgoingRequest {
            caller: Some(caller),
            ..OutgoingRequest::new("tasks/result", &params)
        };
        let mut exchange = Exchange::start(&self.connection, request);
        exchange.continue_from(&self.exchange);
        self.exchange = exchange;
        self.timeout = TASK_TIMEOUT;

        self.in_flight_guard.mark_server_task();
        let in_flight_guard = std::mem::take(&mut self.in_flight_guard);
        let task = LegacyTask {
            connection: self.connection.clone(),
            params,
            in_flight_guard,
        };
        self.task = LegacyTaskState::Awaited(TaskCancelGuard(Some(task)));
    }
}

/// Removes the reference to the server's task, which the client does not know about.
fn remove_related_task(result: RawJson) -> Result<Payload, RpcError> {
    let mut result = Payload::Raw(result).into_members()?;
    remove_meta(&mut result, &[meta::RELATED_TASK]);
    Ok(Payload::Members(result))
}
