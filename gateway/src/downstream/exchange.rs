//! One request on a connection: sending it, waiting for its events, and cancelling it.
//!
//! The gateway assigns each request a new id, which is also its progress token. So two clients can
//! use the same ids.

use std::sync::Arc;
use std::time::Duration;

use http::{HeaderMap, HeaderValue};
use mcproof_wire::jsonrpc::frame;
use mcproof_wire::protocol::headers::{self, ParamHeader};
use mcproof_wire::transport::client::StreamId;
use mcproof_wire::{RawJson, RawObject, Reply, Revision, Transport};

use super::connection::Connection;
use super::connection_state::{ExchangeEvent, PendingRequest, StreamRole};
use crate::request_context::RequestContext;
use crate::server_error::{RequestFailure, ServerError};
use crate::translate;

/// A request to send to a server.
#[derive(Clone, Copy)]
pub struct OutgoingRequest<'a> {
    pub method: &'a str,
    pub params: &'a RawObject,
    pub caller: Option<&'a RequestContext>,
    /// The tool's arguments that must also be sent as `Mcp-Param-*` headers.
    pub param_headers: &'a [ParamHeader],
    /// Declare the Tasks extension, even if the caller did not.
    pub declares_tasks: bool,
}

impl<'a> OutgoingRequest<'a> {
    /// Creates a request that has no caller.
    pub fn new(method: &'a str, params: &'a RawObject) -> Self {
        Self {
            method,
            params,
            caller: None,
            param_headers: &[],
            declares_tasks: false,
        }
    }

    /// Translates the request to `revision`, and sends it with `id`. Returns its stream.
    fn send(self, connection: &Connection, revision: Revision, id: u64) -> StreamId {
        let id = RawJson::from_value(&id);
        let roots_override = connection.server.roots.get_capability_override();
        let params = translate::request::translate_params(
            self.params,
            self.caller,
            self.declares_tasks,
            roots_override,
            revision,
            &id,
        );

        let mut http_headers = HeaderMap::new();
        if revision.is_modern() && connection.io.as_http().is_some() {
            http_headers =
                headers::build_request_headers(self.method, self.params, self.param_headers);
            http_headers.insert(
                headers::PROTOCOL_VERSION,
                HeaderValue::from_static(revision.as_str()),
            );
        }
        connection.io.send(
            frame::encode_request(&id, self.method, Some(&params)),
            http_headers,
        )
    }
}

/// Sends a request that has no caller, and waits up to the server's start timeout for the response.
pub async fn send_request(
    connection: &Arc<Connection>,
    method: &str,
    params: &RawObject,
) -> Result<Reply, RequestFailure> {
    let mut exchange = Exchange::start(connection, OutgoingRequest::new(method, params));
    exchange
        .wait_for_response(connection.server.options.start_timeout.0)
        .await
}

/// A request in flight. Dropping it cancels the request.
pub struct Exchange {
    connection: Arc<Connection>,
    id: u64,
    revision: Revision,
    is_cancellable: bool,
}

impl Exchange {
    /// Sends `request`. If it cannot be sent, the first event is a failure.
    pub fn start(connection: &Arc<Connection>, request: OutgoingRequest<'_>) -> Self {
        Self::start_in_revision(connection, connection.get_revision(), request)
    }

    /// Like [`Self::start`], for the handshake, when the connection has no revision yet.
    pub(super) fn start_in_revision(
        connection: &Arc<Connection>,
        revision: Revision,
        request: OutgoingRequest<'_>,
    ) -> Self {
        let mut state = connection.lock_state();
        state.last_request_id += 1;
        let id = state.last_request_id;

        let mut pending = PendingRequest::new(request.method, request.caller);
        if let Some(end) = &state.ended {
            pending.push_event(ExchangeEvent::Failed(RequestFailure::NotRun(
                end.cause.clone(),
            )));
        } else if let Err(cause) = connection.check_backpressure() {
            pending.push_event(ExchangeEvent::Failed(RequestFailure::NotRun(cause)));
        } else {
            pending.stream = request.send(connection, revision, id);
            if pending.stream != StreamId::MAIN {
                state
                    .streams
                    .insert(pending.stream, StreamRole::Request(id));
            }
        }

        if let Some(caller) = request.caller {
            state.record_caller(caller.to_caller_id());
        }
        state.pending_requests.insert(id, pending);
        Self {
            connection: connection.clone(),
            id,
            revision,
            is_cancellable: request.method != "initialize",
        }
    }

    /// Disables `notifications/cancelled`. For `server/discover`, it would reach a legacy server
    /// before `initialize`.
    pub(super) fn without_cancellation(mut self) -> Self {
        self.is_cancellable = false;
        self
    }

    fn with_pending<T>(&self, action: impl FnOnce(&mut PendingRequest) -> T) -> T {
        let mut state = self.connection.lock_state();
        action(
            state
                .pending_requests
                .get_mut(&self.id)
                .expect("only the exchange removes its entry"),
        )
    }

    /// Waits for the next event, with no timeout. Cancel-safe.
    pub async fn next_event(&mut self) -> ExchangeEvent {
        std::future::poll_fn(|context| self.with_pending(|pending| pending.poll_event(context)))
            .await
    }

    /// Returns an event that is already queued.
    pub fn try_next_event(&mut self) -> Option<ExchangeEvent> {
        self.with_pending(PendingRequest::pop_event)
    }

    /// Waits for the next event. Fails if `idle_timeout` passes with no progress and no open server
    /// request, or if the total wait reaches the server's `maxCallMs`.
    pub async fn next_event_with_timeout(&mut self, idle_timeout: Duration) -> ExchangeEvent {
        let max_duration = self.connection.server.options.max_call_duration.0;
        let mut remaining = max_duration;
        let cause = loop {
            if let Ok(event) =
                tokio::time::timeout(idle_timeout.min(remaining), self.next_event()).await
            {
                return event;
            }

            remaining = remaining.saturating_sub(idle_timeout);
            let is_active = self.take_activity();
            if remaining.is_zero() {
                break ServerError::MaxCallDurationExceeded(max_duration);
            }
            if !is_active {
                break ServerError::ResponseTimeout(idle_timeout);
            }
        };
        ExchangeEvent::Failed(RequestFailure::MayHaveRun(cause))
    }

    /// Returns whether the server waits for input, or has reported progress since the last call of
    /// this function.
    fn take_activity(&self) -> bool {
        let has_server_requests = !self.connection.lock_state().server_requests.is_empty();
        let has_progress = self.with_pending(|pending| {
            let has_recent_activity = std::mem::take(&mut pending.has_recent_activity);
            // The gateway does not request progress for a request without a caller.
            has_recent_activity && pending.caller.is_some()
        });
        has_server_requests || has_progress
    }

    /// Waits for the response to a request that cannot deliver input requests. Any that arrive are
    /// dropped.
    pub async fn wait_for_response(
        &mut self,
        idle_timeout: Duration,
    ) -> Result<Reply, RequestFailure> {
        loop {
            match self.next_event_with_timeout(idle_timeout).await {
                ExchangeEvent::Response(reply) => return Ok(reply),
                ExchangeEvent::Failed(failure) => return Err(failure),
                ExchangeEvent::InputRequested(_) | ExchangeEvent::Acknowledged(_) => {}
            }
        }
    }

    /// Stops sending notifications to the caller, whose request has ended with `input_required`.
    pub fn suspend(&mut self) {
        self.with_pending(|pending| {
            pending.is_suspended = true;
            pending.caller = pending
                .caller
                .as_ref()
                .map(RequestContext::without_notifications);
        });
    }

    /// Sends further notifications to `retry_caller`, whose request continues the suspended one.
    pub fn resume(&mut self, retry_caller: &RequestContext) {
        self.with_pending(|pending| {
            pending.is_suspended = false;
            if let Some(caller) = &mut pending.caller {
                // A retry does not repeat the roots that selected this session.
                *caller = RequestContext {
                    roots: caller.roots.take(),
                    ..retry_caller.clone()
                };
            }
        });
    }

    /// Links this request to the previous round, so that the caller's progress values keep
    /// increasing.
    pub fn continue_from(&mut self, previous: &Self) {
        let last_progress = previous.with_pending(|pending| pending.last_progress);
        self.with_pending(|pending| {
            pending.last_progress = last_progress;
            pending.previous_request_id = Some(previous.id);
        });
    }
}

impl Drop for Exchange {
    fn drop(&mut self) {
        let connection = &self.connection;
        let mut state = connection.lock_state();
        let Some(pending) = state.pending_requests.remove(&self.id) else {
            return;
        };
        let is_cancelled = !pending.is_finished && state.ended.is_none();
        if is_cancelled
            && !self.revision.is_modern()
            && let Some(caller) = &pending.caller
        {
            state.record_cancellation(caller.to_caller_id());
        }
        // `pending` may hold a `ServerRequest`, whose destructor takes this lock.
        drop(state);

        // A modern HTTP request is cancelled by closing its stream.
        let http = connection.io.as_http();
        if is_cancelled && self.is_cancellable && (http.is_none() || !self.revision.is_modern()) {
            let params = RawObject::default().with("requestId", RawJson::from_value(&self.id));
            connection.send_notification("notifications/cancelled", Some(&params.into()));
        }

        let Some(http) = http else { return };
        if is_cancelled && connection.transport == Transport::StreamableHttp {
            http.abort_stream(pending.stream);
            connection.lock_state().streams.remove(&pending.stream);
        } else if pending.stream != StreamId::MAIN {
            connection.detach_stream(pending.stream);
        }
    }
}
