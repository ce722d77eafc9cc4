//! Reads a server's messages, and dispatches each to its request or its session.

use std::collections::HashMap;
use std::sync::{Arc, Weak};

use bytes::Bytes;
use futures_util::FutureExt;
use http::{HeaderMap, StatusCode};
use mcproof_wire::jsonrpc::frame;
use mcproof_wire::protocol::{headers, meta};
use mcproof_wire::support::text::truncate;
use mcproof_wire::transport::client::{EventReceiver, StreamEvent, StreamId};
use mcproof_wire::{Frame, Message, RawJson, RawObject, Reply, Transport};

use super::connection::Connection;
use super::connection_state::{ExchangeEvent, StreamRole};
use super::stream_close::{self, HttpErrorResponse, StreamEnd};
use super::{input_routing, log_messages};
use crate::server_error::{RequestFailure, ServerError};
use crate::{log, translate};

/// How many stdout lines that are not JSON-RPC are logged for one connection.
const MAX_LOGGED_INVALID_LINES: usize = 5;
/// The number of recorded HTTP error responses at which those of aborted streams are removed.
const MAX_ERROR_RESPONSES: usize = 4096;

/// Handles `events` until the main stream ends or the connection is dropped.
pub(super) async fn read_events(connection: Weak<Connection>, mut events: EventReceiver) {
    let mut reader = InboundReader::default();
    while let Some((stream, event)) = events.recv().await
        && let Some(connection) = connection.upgrade()
    {
        match event {
            StreamEvent::Body(bytes) | StreamEvent::Unfinished(bytes) => {
                reader.handle_frame(&connection, stream, &bytes)
            }
            StreamEvent::Sse(event) => {
                if let Some(bytes) = event.get_message() {
                    reader.handle_frame(&connection, stream, bytes);
                }
            }
            StreamEvent::Head { status, headers } => {
                reader.handle_http_head(&connection, stream, status, &headers)
            }
            StreamEvent::End { error, resume } => {
                let end = StreamEnd {
                    error_response: reader.error_responses.remove(&stream),
                    io_error: error,
                    resume,
                };
                if stream == StreamId::MAIN {
                    return stream_close::handle_main_stream_end(&connection, end)
                        .boxed()
                        .await;
                }
                stream_close::handle_stream_end(&connection, stream, end);
            }
        }
    }
}

#[derive(Default)]
struct InboundReader {
    /// The open streams whose HTTP status is not 2xx.
    error_responses: HashMap<StreamId, HttpErrorResponse>,
    invalid_line_count: usize,
}

impl InboundReader {
    fn handle_http_head(
        &mut self,
        connection: &Connection,
        stream: StreamId,
        status: StatusCode,
        headers: &HeaderMap,
    ) {
        if !status.is_success() {
            let login_advice = connection.server.get_login_advice(status, headers);
            self.remove_aborted_streams(connection);
            self.error_responses
                .insert(stream, HttpErrorResponse::new(status, login_advice));
        } else if connection.handshake.get().is_none()
            && let Some(http) = connection.io.as_http()
            && let Some(session_id) = headers.get(headers::SESSION_ID)
        {
            http.set_header(headers::SESSION_ID, session_id.clone());
        }

        let mut state = connection.lock_state();
        match state.streams.get_mut(&stream) {
            Some(StreamRole::Delivery(_)) => drop(state.streams.remove(&stream)),
            Some(StreamRole::Standalone { opened_sender, .. }) => *opened_sender = None,
            _ => {}
        }
    }

    /// Removes the entries of aborted streams from a full `error_responses`. An aborted stream has
    /// no `End` event.
    fn remove_aborted_streams(&mut self, connection: &Connection) {
        if self.error_responses.len() >= MAX_ERROR_RESPONSES {
            let state = connection.lock_state();
            self.error_responses.retain(|stream, _| {
                *stream == StreamId::MAIN || state.streams.contains_key(stream)
            });
        }
    }

    fn handle_frame(&mut self, connection: &Arc<Connection>, stream: StreamId, bytes: &Bytes) {
        let parsed = Frame::parse(bytes);
        if let Some(error_response) = self.error_responses.get_mut(&stream) {
            let Ok(Frame::Single(Message::Response { id, reply })) = &parsed else {
                return;
            };
            let should_dispatch =
                inspect_error_body(connection, stream, error_response, id.as_ref(), reply);
            if !should_dispatch {
                return;
            }
        }

        match parsed {
            Ok(Frame::Single(message)) => handle_message(connection, stream, message),
            Ok(Frame::Batch(messages)) => {
                for message in messages.into_iter().flatten() {
                    handle_message(connection, stream, message);
                }
            }
            // Servers often print banners and debug output to stdout. These must never reach the
            // client.
            Err(_) if connection.transport == Transport::Stdio => {
                self.log_invalid_line(connection, bytes)
            }
            Err(_) => {}
        }
    }

    fn log_invalid_line(&mut self, connection: &Connection, line: &[u8]) {
        if self.invalid_line_count < MAX_LOGGED_INVALID_LINES {
            self.invalid_line_count += 1;
            let line = log::sanitize_text(&String::from_utf8_lossy(line));
            tracing::warn!(
                server = connection.server.name,
                "skipped a line that is not JSON-RPC: {}",
                truncate(&line, 200)
            );
        }
    }
}

/// Returns true if the JSON-RPC response in the body of `error_response` should be dispatched like
/// any other. Otherwise records its error in `error_response`, to be handled when the stream ends.
fn inspect_error_body(
    connection: &Connection,
    stream: StreamId,
    error_response: &mut HttpErrorResponse,
    id: Option<&RawJson>,
    reply: &Reply,
) -> bool {
    let request_id = connection.lock_state().get_request_id(stream);
    let has_request_id = request_id.is_some() && id.and_then(parse_request_id) == request_id;
    // A result with the request's id proves that the request ran, whatever the status.
    let Err(error) = reply else {
        return has_request_id;
    };

    let status_error = &mut error_response.status_error;
    let may_be_about_session =
        stream_close::may_mean_session_expired(connection, status_error.status)
            && !connection.is_modern();
    if id.is_some() && !may_be_about_session && status_error.login_advice.is_none() {
        return true;
    }

    status_error.detail = Some(truncate(&log::sanitize_text(&error.message()), 200).to_string());
    error_response.request_error = (may_be_about_session && has_request_id).then(|| error.clone());
    false
}

/// Parses an id that the gateway assigned. Its ids are numbers, but some servers return them as
/// strings.
fn parse_request_id(id: &RawJson) -> Option<u64> {
    id.as_text().trim_matches('"').parse().ok()
}

pub(super) fn handle_message(connection: &Arc<Connection>, stream: StreamId, message: Message) {
    match message {
        Message::Response { id, reply } => handle_response(connection, stream, id, reply),
        Message::Request { id, method, params } => {
            input_routing::handle_server_request(connection, stream, id, method, params);
        }
        Message::Notification { method, params } => {
            let params = params
                .and_then(|params| params.to_object())
                .unwrap_or_default();
            handle_notification(connection, stream, &method, params);
        }
    }
}

fn handle_response(connection: &Connection, stream: StreamId, id: Option<RawJson>, reply: Reply) {
    let mut state = connection.lock_state();
    let id = id
        .as_ref()
        .and_then(parse_request_id)
        .or_else(|| state.get_request_id(stream));
    if let Some(pending) = id.and_then(|id| state.pending_requests.get_mut(&id)) {
        let has_caller = pending.caller.is_some();
        pending.push_event(ExchangeEvent::Response(reply));
        state.was_healthy |= has_caller;
    }
}

fn handle_notification(
    connection: &Connection,
    stream: StreamId,
    method: &str,
    mut params: RawObject,
) {
    match method {
        "notifications/progress" => handle_progress(connection, params),
        "notifications/message" => log_messages::handle_log_message(connection, stream, params),
        "notifications/cancelled" => handle_cancellation(connection, &params),
        "notifications/subscriptions/acknowledged" => handle_acknowledgement(connection, params),
        _ => {
            translate::remove_meta(&mut params, &[meta::SUBSCRIPTION_ID]);
            if let Some(session) = connection.get_owner() {
                session.handle_notification(method, params);
            }
        }
    }
}

fn handle_acknowledgement(connection: &Connection, params: RawObject) {
    let id = params
        .get_object("_meta")
        .and_then(|metadata| parse_request_id(metadata.get(meta::SUBSCRIPTION_ID)?));
    let mut state = connection.lock_state();
    // Only the first acknowledgement is queued.
    if let Some(pending) = id.and_then(|id| state.pending_requests.get_mut(&id))
        && !pending.has_recent_activity
    {
        pending.has_recent_activity = true;
        pending.push_event(ExchangeEvent::Acknowledged(params));
    }
}

/// Forwards progress with the caller's own token, if its value has increased.
fn handle_progress(connection: &Connection, params: RawObject) {
    let Some(request_id) = params.get(meta::PROGRESS_TOKEN).and_then(parse_request_id) else {
        return;
    };
    let mut state = connection.lock_state();
    let pending = if state.pending_requests.contains_key(&request_id) {
        state.pending_requests.get_mut(&request_id)
    } else {
        state
            .pending_requests
            .values_mut()
            .find(|pending| pending.previous_request_id == Some(request_id))
    };
    let Some(pending) = pending.filter(|pending| !pending.is_finished) else {
        return;
    };
    pending.has_recent_activity = true;

    let progress = params
        .get("progress")
        .and_then(|progress| progress.parse_as::<f64>().ok());
    if let Some(caller) = &pending.caller
        && let Some(caller_token) = &caller.progress_token
        && progress > pending.last_progress
    {
        pending.last_progress = progress;
        let params = params
            .with(meta::PROGRESS_TOKEN, caller_token.clone())
            .into();
        caller.outbound.send(frame::encode_notification(
            "notifications/progress",
            Some(&params),
        ));
    }
}

/// Handles `notifications/cancelled`. With it, a legacy server cancels one of its own requests, and
/// a stateless server ends one of the gateway's subscriptions.
fn handle_cancellation(connection: &Connection, params: &RawObject) {
    let Some(id) = params.get("requestId") else {
        return;
    };
    let mut state = connection.lock_state();
    if !connection.is_modern() {
        let forwarding_task = state
            .server_requests
            .remove(&frame::normalize_id(id))
            .flatten();
        if let Some(task) = forwarding_task {
            task.abort();
        }
    } else if let Some(pending) =
        parse_request_id(id).and_then(|id| state.pending_requests.get_mut(&id))
    {
        pending.push_event(ExchangeEvent::Failed(RequestFailure::MayHaveRun(
            ServerError::CancelledByServer,
        )));
    }
}
