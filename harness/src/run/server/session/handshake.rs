//! Performs the handshake of one revision on a session, and classifies its outcome.

use std::time::Duration;

use http::{HeaderValue, Method};
use mcproof_wire::protocol::era::{Era, detect_era};
use mcproof_wire::protocol::{headers, meta};
use mcproof_wire::{RawJson, Revision, RpcError, Transport, code};
use serde_json::{Value, json};

use super::outgoing::OutgoingMessage;
use super::{LATE_MESSAGE_DELAY, Session};
use crate::mcp_client;
use crate::transcript::{
    Cause, Exchange, ExchangeStatus, HandshakeOutcome, HttpResponseRecord, Label, MessageKind,
    StartupError, StartupErrorKind, Transcript, get_array_items,
};

pub(super) async fn perform_handshake(
    session: &mut Session,
    startup_timeout: Duration,
) -> HandshakeOutcome {
    let is_modern = session.revision.is_modern();
    let params = if is_modern {
        Value::Null
    } else {
        session.build_initialize_params()
    };
    let request = session.build_request(
        Label::Handshake,
        mcp_client::get_handshake_method(session.revision),
        params,
    );
    let handshake = session.send(request);

    let can_fall_back = session.may_fall_back && is_modern && startup_timeout > session.timeout;
    let first_timeout = if can_fall_back {
        session.timeout
    } else {
        startup_timeout
    };
    let mut is_in_time = session
        .wait_until(handshake, first_timeout, has_wrong_stream_type)
        .await;
    if !is_in_time && can_fall_back {
        if is_discovery_ignored(session, handshake, startup_timeout - first_timeout).await {
            return HandshakeOutcome::Declined(
                "the server ignores server/discover, and answers initialize".into(),
            );
        }
        is_in_time = session.transcript.exchanges[handshake].status != ExchangeStatus::Pending;
    }

    if !is_in_time {
        let detail = format!(
            "no answer came within {}",
            humantime::format_duration(startup_timeout)
        );
        session.transcript.finish_exchange(
            handshake,
            ExchangeStatus::Failed(Cause::Timeout.with_message(&detail)),
        );
        return build_failure(StartupErrorKind::InitializationTimeout, detail);
    }

    match find_transport_failure(session, handshake) {
        Some(outcome) => outcome,
        None if is_modern => complete_discovery(session, handshake).await,
        None => complete_initialization(session, handshake).await,
    }
}

fn build_failure(kind: StartupErrorKind, detail: impl Into<String>) -> HandshakeOutcome {
    HandshakeOutcome::Failed(StartupError::new(kind, detail))
}

/// Returns whether the HTTP+SSE stream has another media type, so that no event can arrive on it.
fn has_wrong_stream_type(transcript: &Transcript) -> bool {
    transcript
        .event_stream
        .as_ref()
        .is_some_and(|stream| stream.status < 300 && !stream.is_event_stream())
}

/// Distinguishes a legacy server that ignores `server/discover` from a slow server. As MCP hosts
/// do, it sends `initialize` on the same connection. Returns true if the server responds to
/// `initialize`, and still not to `discovery`.
async fn is_discovery_ignored(session: &mut Session, discovery: usize, timeout: Duration) -> bool {
    let params = mcp_client::build_initialize_params(Revision::NEWEST_LEGACY, &json!({}));
    let request = mcp_client::build_request(1, "initialize", params);
    let mut message = OutgoingMessage::new(Label::FallbackHandshake, MessageKind::Request, request);
    message.headers = vec![
        (headers::PROTOCOL_VERSION.to_string(), None),
        (headers::METHOD.to_string(), None),
    ];
    let fallback = session.send(message);

    let is_initialized = |transcript: &Transcript| transcript.get_result(fallback).is_object();
    session.wait_until(discovery, timeout, is_initialized).await;
    if !is_initialized(&session.transcript) {
        return false;
    }
    let is_answered = session
        .wait_until(discovery, session.timeout, |_| false)
        .await;
    !is_answered
}

/// Returns whether the handshake sent `initialize` after an unanswered `server/discover`.
pub fn has_fallen_back(transcript: &Transcript) -> bool {
    transcript
        .exchanges
        .iter()
        .any(|exchange| exchange.label == Label::FallbackHandshake)
}

/// Returns the outcome of a handshake that got no JSON-RPC response, or that was rejected with HTTP
/// 401, 403 or 429.
fn find_transport_failure(session: &Session, handshake: usize) -> Option<HandshakeOutcome> {
    let exchange = &session.transcript.exchanges[handshake];
    let event_stream = session.transcript.event_stream.as_ref();
    let invalid_stream =
        event_stream.filter(|stream| stream.status >= 300 || !stream.is_event_stream());
    let response = invalid_stream.or(exchange.http.as_ref());
    let has_reply = !exchange.response_indexes.is_empty();

    if let Some(response) = response {
        let is_html = response.get_media_type().as_deref() == Some("text/html");
        let kind = match response.status {
            401 | 403 => Some(StartupErrorKind::Unauthorized),
            429 => Some(StartupErrorKind::RateLimited),
            _ if has_reply => return None,
            // This is how a legacy server may reject a stateless request.
            400 if session.revision.is_modern() => return None,
            500.. => Some(StartupErrorKind::InitializationError),
            300.. => Some(StartupErrorKind::NotAnEndpoint),
            _ if is_html || invalid_stream.is_some() => Some(StartupErrorKind::NotAnEndpoint),
            _ => None,
        };
        if let Some(kind) = kind {
            return Some(build_failure(kind, describe_http_response(response)));
        }
    }

    if has_reply {
        return None;
    }
    let has_http_response = response.or(event_stream).is_some();
    Some(classify_missing_response(
        exchange,
        session.transport,
        has_http_response,
    ))
}

fn classify_missing_response(
    exchange: &Exchange,
    transport: Transport,
    has_http_response: bool,
) -> HandshakeOutcome {
    match &exchange.status {
        ExchangeStatus::Malformed => HandshakeOutcome::Malformed,
        ExchangeStatus::Inconclusive(reason) if reason.cause == Cause::LimitExceeded => {
            build_failure(StartupErrorKind::LimitExceeded, &reason.message)
        }
        ExchangeStatus::Failed(reason) | ExchangeStatus::Inconclusive(reason) => {
            if transport == Transport::Stdio {
                // The summary of this kind of error already starts with "the server".
                let detail = reason.message.replacen("the server ", "it ", 1);
                build_failure(StartupErrorKind::ExitBeforeInitialization, detail)
            } else if has_http_response {
                build_failure(StartupErrorKind::InitializationError, &reason.message)
            } else {
                build_failure(StartupErrorKind::ClosedPort, &reason.message)
            }
        }
        ExchangeStatus::Pending | ExchangeStatus::Completed => {
            build_failure(StartupErrorKind::InitializationError, "no response came")
        }
    }
}

fn describe_http_response(response: &HttpResponseRecord) -> String {
    let media_type = response.get_media_type().unwrap_or_default();
    let body = String::from_utf8_lossy(&response.body);
    format!("HTTP {} {media_type} {}", response.status, body.trim())
        .trim_end()
        .to_owned()
}

/// Classifies the response to `initialize`, and sends `notifications/initialized` if the server
/// accepted the revision.
async fn complete_initialization(session: &mut Session, handshake: usize) -> HandshakeOutcome {
    let response = session.transcript.clone_full_response(handshake);
    let result = &response["result"];
    if result.is_null()
        && let Some(error) = response.get("error")
    {
        if mcp_client::is_version_rejection(error) {
            return HandshakeOutcome::Declined(format!("initialize returned the error {error}"));
        }
        return build_failure(StartupErrorKind::InitializationError, error.to_string());
    }

    apply_session_headers(session, handshake);
    if let Some(offered_revision) = result["protocolVersion"].as_str()
        && offered_revision != session.revision.as_str()
    {
        return HandshakeOutcome::Declined(format!(
            "the server offered {offered_revision} instead"
        ));
    }

    if session.withholds_initialized {
        return HandshakeOutcome::Accepted(result.clone());
    }

    let notification = OutgoingMessage::notification(
        Label::Initialized,
        mcp_client::INITIALIZED_NOTIFICATION,
        Value::Null,
    );
    let initialized = session.send(notification);
    if session.transport != Transport::Stdio {
        // A later POST could otherwise reach the server first.
        session.wait_for_headers(initialized, session.timeout).await;
    }
    if session.transcript.exchanges[initialized].get_http_status() == Some(404) {
        let message = "the server does not know the session that it has just opened";
        session.failure = Some(Cause::Disconnect.with_message(message));
    }
    HandshakeOutcome::Accepted(result.clone())
}

/// Sends the session id and protocol version from the `initialize` exchange `handshake` with all
/// later HTTP requests.
pub fn apply_session_headers(session: &Session, handshake: usize) {
    if let Some(response) = &session.transcript.exchanges[handshake].http
        && let Some(session_id) = response.headers.get(headers::SESSION_ID)
    {
        session
            .sender
            .set_header(headers::SESSION_ID, session_id.clone());
    }

    let offered_version = session.transcript.get_result(handshake)["protocolVersion"].as_str();
    let version = offered_version.and_then(|text| HeaderValue::try_from(text).ok());
    let default_version = HeaderValue::from_static(session.revision.as_str());
    session.sender.set_header(
        headers::PROTOCOL_VERSION,
        version.unwrap_or(default_version),
    );
}

/// Opens the GET stream of a legacy Streamable HTTP server, unless the server has already rejected
/// one.
pub async fn open_get_stream(session: &mut Session, label: Label) {
    let is_refused_stream = |exchange: &Exchange| {
        exchange.label == Label::GetStream && exchange.get_http_status() != Some(200)
    };
    let has_get_stream =
        session.transport == Transport::StreamableHttp && !session.revision.is_modern();
    if !has_get_stream || session.transcript.exchanges.iter().any(is_refused_stream) {
        return;
    }

    let stream = session.send(OutgoingMessage::http(label, Method::GET, None));
    // The wait is short because some servers send the headers only with their first event.
    session
        .wait_for_headers(stream, LATE_MESSAGE_DELAY * 2)
        .await;
}

/// Classifies the response to `server/discover`.
async fn complete_discovery(session: &mut Session, handshake: usize) -> HandshakeOutcome {
    let response = session.transcript.clone_full_response(handshake);
    let reply = match response.get("result") {
        Some(result) => Some(Ok(RawJson::from_value(result))),
        None => response
            .get("error")
            .map(|error| Err(RpcError(RawJson::from_value(error)))),
    };
    match detect_era(session.revision, reply.as_ref()) {
        Era::Modern => return HandshakeOutcome::Accepted(response["result"].clone()),
        Era::OtherVersions(versions) => {
            return HandshakeOutcome::Declined(format!(
                "the server supports only {}",
                versions.join(", ")
            ));
        }
        Era::Legacy => {}
    }

    if is_modern_without_discovery(session).await {
        return HandshakeOutcome::Accepted(Value::Null);
    }
    match &session.failure {
        Some(reason) if reason.cause == Cause::Exit => {
            build_failure(StartupErrorKind::ExitBeforeInitialization, &reason.message)
        }
        _ => {
            HandshakeOutcome::Declined("the server does not support the stateless revisions".into())
        }
    }
}

/// Detects a stateless server that has no `server/discover`, by its error for an unsupported
/// version.
async fn is_modern_without_discovery(session: &mut Session) -> bool {
    const UNSUPPORTED_VERSION: &str = "1900-01-01";
    let params = json!({"_meta": {meta::PROTOCOL_VERSION: UNSUPPORTED_VERSION}});
    let mut request = session.build_request(Label::EraProbe, "tools/list", params);
    request.headers.push((
        headers::PROTOCOL_VERSION.to_string(),
        Some(UNSUPPORTED_VERSION.into()),
    ));
    let probe = session.send(request);
    session
        .wait_until(probe, session.timeout / 4, |_| false)
        .await;

    let error = &session.transcript.get_response(probe)["error"];
    let supported_versions = get_array_items(&error["data"]["supported"]);
    error["code"] == code::UNSUPPORTED_VERSION
        && supported_versions
            .iter()
            .any(|version| version == session.revision.as_str())
}
