//! Connects a test client to the proxy, with the handshake of its era, and disconnects it.

use std::io;
use std::time::Duration;

use http::{HeaderValue, Method, StatusCode};
use mcproof_wire::process::CommandSpec;
use mcproof_wire::protocol::era::{self, Era};
use mcproof_wire::protocol::headers;
use mcproof_wire::transport::client::{ClientTransport, Endpoint, StreamId};
use mcproof_wire::{RawJson, RawObject, Revision, RpcError, Transport, code};
use serde_json::Value;

use super::proxy_instance::ProxyInstance;
use crate::mcp_client::{INITIALIZED_NOTIFICATION, build_initialize_params, get_handshake_method};
use crate::transcript::proxy::{DeliveryError, ProxyMessage, ProxyStopReason};
use crate::transcript::{HandshakeOutcome, StartupError, StartupErrorKind};

pub fn build_spawn_error(command: &CommandSpec, error: &io::Error) -> StartupError {
    StartupError::new(
        StartupErrorKind::MissingExecutable,
        format!("{}: {error}", command.program),
    )
}

fn build_failure(kind: StartupErrorKind, detail: impl ToString) -> HandshakeOutcome {
    HandshakeOutcome::Failed(StartupError::new(kind, detail.to_string()))
}

/// Appends a client to `proxy.clients.connections`, and performs its handshake.
pub async fn connect_client(proxy: &mut ProxyInstance) -> HandshakeOutcome {
    let client = match proxy.clients.open_connection() {
        Ok(client) => client,
        Err(error) => {
            return match &proxy.clients.endpoint {
                Endpoint::Stdio(command) => {
                    HandshakeOutcome::Failed(build_spawn_error(command, &error))
                }
                _ => build_failure(StartupErrorKind::ClosedPort, error),
            };
        }
    };
    if let ClientTransport::Stdio(transport) = &proxy.clients.connections[client].transport {
        proxy.child = Some(transport.child().clone());
    }
    perform_handshake(proxy, client).await
}

async fn perform_handshake(proxy: &mut ProxyInstance, client: usize) -> HandshakeOutcome {
    let revision = proxy.clients.revision;
    let mut params = RawObject::default();
    if !revision.is_modern() {
        let initialize_params = build_initialize_params(revision, &proxy.clients.capabilities);
        params = RawJson::from(initialize_params)
            .to_object()
            .unwrap_or_default();
    }
    let request = proxy
        .clients
        .send_request(client, None, get_handshake_method(revision), params);
    let response = proxy
        .wait_for_response(&request, proxy.get_startup_timeout())
        .await;

    let exchange = proxy
        .clients
        .get_exchange(client, request.stream)
        .or(proxy.clients.get_exchange(client, StreamId::MAIN));
    let status = exchange.and_then(|exchange| exchange.status);
    let session_id = exchange.and_then(|exchange| exchange.session_id.clone());
    if let Some(status @ (StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN)) = status {
        return build_failure(StartupErrorKind::Unauthorized, format!("HTTP {status}"));
    }

    let outcome = match response {
        Ok(response) => classify_response(revision, &response),
        Err(error) => classify_missing_response(proxy, &error, status),
    };
    if !revision.is_modern() && matches!(outcome, HandshakeOutcome::Accepted(_)) {
        complete_legacy_handshake(proxy, client, session_id).await;
    }
    outcome
}

fn classify_missing_response(
    proxy: &ProxyInstance,
    error: &DeliveryError,
    status: Option<StatusCode>,
) -> HandshakeOutcome {
    let is_stdio = proxy.clients.get_transport() == Transport::Stdio;
    let is_modern_request_rejected =
        proxy.clients.revision.is_modern() && status == Some(StatusCode::BAD_REQUEST);
    let kind = match error {
        DeliveryError::StreamEnded(_) if is_modern_request_rejected => {
            return HandshakeOutcome::Declined(error.to_string());
        }
        DeliveryError::ProxyStopped(ProxyStopReason::TrafficLimit) => {
            StartupErrorKind::LimitExceeded
        }
        DeliveryError::ProxyStopped(_) if is_stdio => StartupErrorKind::ExitBeforeInitialization,
        DeliveryError::Timeout(_) if !proxy.clients.transcript.invalid_client_frames.is_empty() => {
            return HandshakeOutcome::Malformed;
        }
        DeliveryError::Timeout(_) => StartupErrorKind::InitializationTimeout,
        _ => StartupErrorKind::NotAnEndpoint,
    };
    build_failure(kind, error)
}

fn classify_response(revision: Revision, response: &ProxyMessage) -> HandshakeOutcome {
    let reply = response
        .get_result()
        .ok_or_else(|| RpcError(response.json.get("error").unwrap_or(RawJson::NULL)));
    let result: Value = response
        .get_result()
        .and_then(|result| result.parse_as().ok())
        .unwrap_or_default();

    if revision.is_modern() {
        if reply.is_ok() && era::detect_era(revision, Some(&reply)) == Era::Modern {
            return HandshakeOutcome::Accepted(result);
        }
        return HandshakeOutcome::Declined(
            "the proxy does not support the stateless revisions".into(),
        );
    }

    match reply {
        Err(error) if error.code() == Some(code::INTERNAL_ERROR) => {
            build_failure(StartupErrorKind::InitializationError, error.0)
        }
        Err(error) => {
            HandshakeOutcome::Declined(format!("initialize returned the error {}", error.0))
        }
        Ok(_) if result["protocolVersion"] != revision.as_str() => HandshakeOutcome::Declined(
            format!("the proxy offered {} instead", result["protocolVersion"]),
        ),
        Ok(_) => HandshakeOutcome::Accepted(result),
    }
}

/// Sends `notifications/initialized`. On HTTP, it also sets the session headers and opens the
/// standalone stream.
async fn complete_legacy_handshake(
    proxy: &mut ProxyInstance,
    client: usize,
    session_id: Option<HeaderValue>,
) {
    let Some(http) = proxy.clients.connections[client]
        .transport
        .as_http()
        .cloned()
    else {
        proxy
            .clients
            .send_notification(client, INITIALIZED_NOTIFICATION, None);
        return;
    };
    if let Some(session_id) = session_id {
        http.set_header(headers::SESSION_ID, session_id);
    }
    http.set_header(
        headers::PROTOCOL_VERSION,
        HeaderValue::from_static(proxy.clients.revision.as_str()),
    );

    // Wait for the HTTP response, so that a later POST cannot arrive before the notification.
    let stream = proxy
        .clients
        .send_notification(client, INITIALIZED_NOTIFICATION, None);
    wait_for_http_response(proxy, client, stream, proxy.timeout).await;

    if proxy.clients.get_transport() == Transport::StreamableHttp {
        // The timeout is short, because some servers send the response headers only with their
        // first event.
        let stream = http.start_request(http.build_get());
        wait_for_http_response(proxy, client, stream, proxy.timeout / 10).await;
    }
}

/// Ends the session of an HTTP client, as a host does when it quits.
pub async fn disconnect_client(proxy: &mut ProxyInstance, client: usize) {
    let Some(http) = proxy.clients.connections[client]
        .transport
        .as_http()
        .cloned()
    else {
        return;
    };
    if proxy.clients.get_transport() == Transport::StreamableHttp {
        let stream = http.start_request(http.build_request(Method::DELETE));
        wait_for_http_response(proxy, client, stream, proxy.timeout).await;
    }
    proxy.clients.connections[client]
        .transport
        .close(Duration::ZERO)
        .await;
}

async fn wait_for_http_response(
    proxy: &mut ProxyInstance,
    client: usize,
    stream: StreamId,
    timeout: Duration,
) {
    proxy
        .wait_until(timeout, |proxy| {
            proxy.clients.get_exchange(client, stream).is_some()
        })
        .await;
}
