//! Handles the end of a stream: fails or resumes its request, detects an expired session, or closes
//! the connection.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use http::StatusCode;
use mcproof_wire::process::{ChildProcess, extract_error_summary};
use mcproof_wire::protocol::headers;
use mcproof_wire::support::background;
use mcproof_wire::transport::client::{ClientTransport, ResumePoint, StreamId};
use mcproof_wire::{RawObject, RpcError, Transport, code};
use tokio::sync::oneshot;
use tokio::time::{sleep, timeout};

use super::backoff::compute_backoff;
use super::connection::Connection;
use super::connection_state::{ExchangeEvent, StreamRole};
use super::exchange::send_request;
use crate::log;
use crate::server_error::{HttpStatusError, ProcessEnd, RequestFailure, ServerError};

const MIN_REOPEN_DELAY: Duration = Duration::from_millis(50);
/// The timeout for the response headers when the standalone stream is reopened. The wait keeps the
/// connection alive.
const REOPEN_TIMEOUT: Duration = Duration::from_secs(1);
/// After a process closes its stdout, how long the gateway waits for its exit status and its last
/// stderr output.
const EXIT_STATUS_TIMEOUT: Duration = Duration::from_millis(250);
const EXIT_GRACE_PERIOD: Duration = Duration::from_secs(1);

/// An HTTP response whose status is not 2xx.
pub(super) struct HttpErrorResponse {
    pub status_error: Box<HttpStatusError>,
    /// The JSON-RPC error in the body, if it has the request's id and the status may mean that the
    /// session has expired.
    pub request_error: Option<RpcError>,
}

impl HttpErrorResponse {
    pub fn new(status: StatusCode, login_advice: Option<String>) -> Self {
        Self {
            status_error: Box::new(HttpStatusError {
                status,
                detail: None,
                login_advice,
            }),
            request_error: None,
        }
    }
}

/// How a stream ended.
pub(super) struct StreamEnd {
    pub error_response: Option<HttpErrorResponse>,
    pub io_error: Option<io::Error>,
    /// Present if the server numbered its events, so that the stream can be resumed.
    pub resume: Option<ResumePoint>,
}

impl StreamEnd {
    fn get_error_status(&self) -> Option<StatusCode> {
        self.error_response
            .as_ref()
            .map(|response| response.status_error.status)
    }
}

/// Returns whether `status` can mean that the server no longer has the session of `connection`.
///
/// The specification uses 404 for an expired session, and many servers use 400. From a stateless
/// server, either status without a JSON-RPC response suggests that a legacy server has replaced it.
pub(super) fn may_mean_session_expired(connection: &Connection, status: StatusCode) -> bool {
    matches!(status, StatusCode::NOT_FOUND | StatusCode::BAD_REQUEST)
        && (connection.has_http_session()
            || connection.transport == Transport::Sse
            || connection.is_modern())
}

/// Handles the end of an HTTP response other than the main event stream of HTTP+SSE.
pub(super) fn handle_stream_end(connection: &Arc<Connection>, stream: StreamId, end: StreamEnd) {
    let role = connection.lock_state().streams.remove(&stream);
    match role {
        Some(StreamRole::Request(id)) => handle_request_stream_end(connection, stream, id, end),
        Some(StreamRole::Standalone { close_count, .. }) => {
            handle_standalone_stream_end(connection, close_count, end)
        }
        Some(StreamRole::Delivery(_)) | None => {}
    }
}

fn handle_request_stream_end(
    connection: &Arc<Connection>,
    stream: StreamId,
    id: u64,
    end: StreamEnd,
) {
    let Some(http) = connection.io.as_http() else {
        return;
    };
    let mut state = connection.lock_state();
    let Some(pending) = state
        .pending_requests
        .get_mut(&id)
        .filter(|pending| !pending.is_finished)
    else {
        return;
    };
    let was_resumed = std::mem::take(&mut pending.was_resumed);

    if end.error_response.is_none()
        && !connection.is_modern()
        && let Some(resume_point) = &end.resume
    {
        pending.was_resumed = true;
        state.streams.insert(stream, StreamRole::Request(id));
        return http.resume_stream(stream, resume_point);
    }

    let status = end.get_error_status();
    let is_unreachable = end
        .io_error
        .as_ref()
        .is_some_and(|error| error.kind() == io::ErrorKind::NotConnected);
    let cause = match (end.error_response, end.io_error) {
        // On HTTP+SSE, the response arrives on the main stream.
        (None, None) if connection.transport == Transport::Sse => return,
        (None, None) => ServerError::ResponseMissing,
        (None, Some(error)) => ServerError::Io(Arc::new(error)),
        (
            Some(HttpErrorResponse {
                request_error: Some(error),
                ..
            }),
            _,
        ) if pending.is_ping => {
            return pending.push_event(ExchangeEvent::Response(Err(error)));
        }
        (
            Some(HttpErrorResponse {
                request_error: Some(error),
                status_error,
            }),
            _,
        ) if !was_resumed => {
            background::spawn(finish_rejected_request(
                connection.clone(),
                id,
                status_error.status,
                error,
            ));
            return;
        }
        (Some(response), _) => ServerError::HttpStatus(response.status_error),
    };

    let was_rejected = is_unreachable || status.is_some_and(|status| status.is_client_error());
    let failure = if was_rejected && !was_resumed {
        RequestFailure::NotRun(cause.clone())
    } else {
        RequestFailure::MayHaveRun(cause.clone())
    };
    pending.push_event(ExchangeEvent::Failed(failure));
    drop(state);

    if is_unreachable || status.is_some_and(|status| may_mean_session_expired(connection, status)) {
        connection.mark_ended(&cause);
    }
}

/// Finishes request `id`, whose `error` arrived with a `status` that may mean that the session has
/// expired.
///
/// The session has expired only if `ping` gets the same error code. Even then, only 404 proves that
/// the request did not run.
async fn finish_rejected_request(
    connection: Arc<Connection>,
    id: u64,
    status: StatusCode,
    error: RpcError,
) {
    let has_session_expired = match send_request(&connection, "ping", &RawObject::default()).await {
        Ok(Err(ping_error)) => {
            ping_error.code() == error.code() && error.code() != Some(code::METHOD_NOT_FOUND)
        }
        Ok(Ok(_)) => false,
        Err(_) => !connection.is_open(),
    };
    if has_session_expired {
        connection.mark_ended(&ServerError::SessionExpired);
    }

    let event = if has_session_expired && status == StatusCode::NOT_FOUND {
        ExchangeEvent::Failed(RequestFailure::NotRun(ServerError::SessionExpired))
    } else {
        ExchangeEvent::Response(Err(error))
    };
    if let Some(pending) = connection.lock_state().pending_requests.get_mut(&id) {
        pending.push_event(event);
    }
}

/// Opens the GET stream on which a legacy server sends messages outside any request. Waits for the
/// response headers.
pub(super) async fn open_standalone_stream(
    connection: &Connection,
    close_count: u32,
    resume: Option<ResumePoint>,
) {
    let Some(http) = connection.io.as_http() else {
        return;
    };
    if !connection.is_open() {
        return;
    }

    let mut request = http.build_get();
    if let Some(last_event_id) = resume.and_then(|resume| resume.last_event_id.try_into().ok()) {
        request
            .headers
            .insert(headers::LAST_EVENT_ID, last_event_id);
    }
    let (opened_sender, opened_receiver) = oneshot::channel();
    let role = StreamRole::Standalone {
        close_count,
        opened_sender: Some(opened_sender),
    };
    connection
        .lock_state()
        .streams
        .insert(http.start_request(request), role);
    let _ = opened_receiver.await;
}

/// Reopens the standalone stream after a backoff, unless the server has none or the session has
/// expired.
fn handle_standalone_stream_end(connection: &Arc<Connection>, close_count: u32, end: StreamEnd) {
    let status = end.get_error_status();
    // A server without a standalone stream rejects the first attempt. Servers differ in the status
    // that they use.
    if close_count == 0 && status.is_some() {
        return;
    }
    if status.is_some_and(|status| may_mean_session_expired(connection, status)) {
        connection.mark_ended(&ServerError::SessionExpired);
        return;
    }

    let has_ended_normally = status.is_none() && end.io_error.is_none();
    let close_count = if has_ended_normally {
        1
    } else {
        close_count + 1
    };
    let requested_delay = end.resume.as_ref().and_then(|resume| resume.retry);
    let delay = requested_delay
        .unwrap_or(compute_backoff(close_count + 1))
        .max(MIN_REOPEN_DELAY);

    let connection = Arc::downgrade(connection);
    background::spawn(async move {
        sleep(delay).await;
        if let Some(connection) = connection.upgrade() {
            let _ = timeout(
                REOPEN_TIMEOUT,
                open_standalone_stream(&connection, close_count, end.resume),
            )
            .await;
        }
    });
}

/// Closes the connection after the process's stdout, or the event stream of HTTP+SSE, has ended.
pub(super) async fn handle_main_stream_end(connection: &Connection, end: StreamEnd) {
    // Finding the precise cause takes time, and no request may start in the meantime.
    let was_open = connection.mark_ended(&ServerError::ConnectionEnded);
    let cause = match (end.io_error, end.error_response, &connection.io) {
        (Some(error), _, _) => ServerError::Io(Arc::new(error)),
        (None, Some(response), _) => ServerError::HttpStatus(response.status_error),
        (None, None, ClientTransport::Http(_)) => ServerError::EventStreamEnded,
        (None, None, ClientTransport::Stdio(stdio)) => {
            ServerError::ProcessEnded(inspect_process(stdio.child()).await)
        }
    };

    if was_open {
        if let Some(connection_end) = &mut connection.lock_state().ended {
            connection_end.cause = cause.clone();
        }
        // The session logs a failure that happens during the handshake.
        if connection.handshake.get().is_some() {
            tracing::error!(server = connection.server.name, "{cause}");
        }
    }
    connection.close(cause).await;
}

/// Starts to shut down `child`, and collects its exit status and the error that it last wrote to
/// stderr.
async fn inspect_process(child: &Arc<ChildProcess>) -> ProcessEnd {
    let _ = timeout(EXIT_STATUS_TIMEOUT, child.shutdown(EXIT_GRACE_PERIOD)).await;
    ProcessEnd {
        status: child.wait_for_exit().now_or_never().flatten(),
        stderr_summary: extract_error_summary(&log::sanitize_text(&child.get_stderr_tail())),
    }
}
