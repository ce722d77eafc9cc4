//! The HTTP listener: `/mcp`, `/health` and `/metrics`, and draining at shutdown.

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use bytes::Bytes;
use http::header::{AUTHORIZATION, CONNECTION, CONTENT_TYPE, RETRY_AFTER, WWW_AUTHENTICATE};
use http::{HeaderMap, HeaderValue, Method, Request, Response, StatusCode};
use mcproof_wire::jsonrpc::frame;
use mcproof_wire::support::background;
use mcproof_wire::transport::server::http::{
    HttpServer, build_empty_response, build_json_response,
};
use mcproof_wire::transport::server::{Principal, ResponseBody, serve_with_body_filter};
use mcproof_wire::{Frame, Message, RpcError, code, process};
use serde_json::{Value, json};
use tokio::net::TcpListener;
use tokio::time::{sleep, timeout};

use super::cleanup::run_periodic_cleanup;
pub use super::config::ListenerConfig;
use crate::metrics::MetricsSnapshot;
use crate::route::Gateway;

/// How long requests in flight may take to finish after a termination signal.
const DRAIN_TIMEOUT: Duration = Duration::from_secs(10);
const DRAIN_POLL_INTERVAL: Duration = Duration::from_millis(20);
/// How long a client's session lasts with no request and no open stream.
const SESSION_IDLE_TIMEOUT: Duration = Duration::from_secs(60 * 60);

#[derive(Debug, thiserror::Error)]
#[error("cannot listen on {address}")]
pub struct BindError {
    address: SocketAddr,
    source: io::Error,
}

/// Serves until `interrupted` resolves, and then until the requests in flight have been answered.
pub async fn serve(
    gateway: &Arc<Gateway>,
    config: ListenerConfig,
    interrupted: impl Future<Output = ()>,
) -> Result<(), BindError> {
    let address = config.address;
    let listener = TcpListener::bind(address)
        .await
        .map_err(|source| BindError { address, source })?;
    let local_address = listener
        .local_addr()
        .map_err(|source| BindError { address, source })?;
    tracing::info!("listening on http://{local_address}/mcp");

    let server = HttpServer::new(gateway.clone(), config.options.clone());
    let handler = Arc::new(HttpHandler {
        gateway: gateway.clone(),
        server,
        config,
        is_draining: AtomicBool::new(false),
    });
    handler.spawn_background_tasks(listener);
    interrupted.await;

    handler.is_draining.store(true, Ordering::Relaxed);
    gateway.subscribers.close_subscriptions();
    let request_count = gateway.count_in_flight();
    if request_count > 0 {
        tracing::info!(
            "draining {request_count} requests, for up to {} s",
            DRAIN_TIMEOUT.as_secs()
        );
    }

    // A second signal ends the wait.
    tokio::select! {
        _ = timeout(DRAIN_TIMEOUT, wait_until_drained(gateway)) => {}
        () = process::wait_for_interrupt() => {}
    }
    Ok(())
}

async fn wait_until_drained(gateway: &Gateway) {
    while gateway.count_in_flight() > 0 {
        sleep(DRAIN_POLL_INTERVAL).await;
    }
    // Give the last responses time to be written.
    sleep(DRAIN_POLL_INTERVAL).await;
}

struct HttpHandler {
    gateway: Arc<Gateway>,
    server: HttpServer<Gateway>,
    config: ListenerConfig,
    is_draining: AtomicBool,
}

impl HttpHandler {
    fn spawn_background_tasks(self: &Arc<Self>, listener: TcpListener) {
        // Check the bearer token before buffering the request body.
        let handler = self.clone();
        let is_authenticated =
            move |headers: &HeaderMap| handler.config.authenticate(headers).is_some();
        let handler = self.clone();
        let handle_request = move |request| handler.clone().handle_request(request);
        background::spawn(serve_with_body_filter(
            listener,
            is_authenticated,
            handle_request,
        ));

        let handler = self.clone();
        let expire_sessions = move || handler.server.expire_sessions(SESSION_IDLE_TIMEOUT);
        background::spawn(run_periodic_cleanup(self.gateway.clone(), expire_sessions));
    }

    async fn handle_request(
        self: Arc<Self>,
        mut request: Request<Bytes>,
    ) -> Response<ResponseBody> {
        let principal = self.config.authenticate(request.headers());
        let is_authenticated = principal.is_some();
        let is_draining = self.is_draining.load(Ordering::Relaxed);

        if let Some(principal) = principal
            && request.uri().path() == "/mcp"
            && !(is_draining && starts_new_work(request.body()))
        {
            if principal != Principal::default() {
                request.extensions_mut().insert(principal);
            }
            return self.server.handle_streamable_request(request).await;
        }

        match self.server.reject_foreign_origin(request.headers()) {
            Some(rejection) => rejection,
            None => self.handle_non_mcp_request(&request, is_authenticated, is_draining),
        }
    }

    /// Handles a request for another path, or one for `/mcp` that is rejected.
    fn handle_non_mcp_request(
        &self,
        request: &Request<Bytes>,
        is_authenticated: bool,
        is_draining: bool,
    ) -> Response<ResponseBody> {
        let is_read = matches!(*request.method(), Method::GET | Method::HEAD);
        match request.uri().path() {
            "/health" | "/healthz" if is_read => {
                self.build_health_response(is_authenticated, is_draining)
            }
            "/mcp" | "/metrics" if !is_authenticated => {
                build_unauthorized_response(request.headers())
            }
            "/metrics" if is_read => self.build_metrics_response(),
            "/mcp" => build_draining_response(),
            _ => build_empty_response(StatusCode::NOT_FOUND),
        }
    }

    /// Builds the `/health` response. `status` needs no token, so that a load balancer can read it.
    /// `servers` and `store` are included only if `is_authenticated` is true.
    fn build_health_response(
        &self,
        is_authenticated: bool,
        is_draining: bool,
    ) -> Response<ResponseBody> {
        let mut report = json!({"status": if is_draining { "draining" } else { "ok" }});
        if is_authenticated {
            let servers = self
                .gateway
                .servers
                .iter()
                .map(|server| (server.name.clone(), server.get_health().into()));
            report["servers"] = Value::Object(servers.collect());
            if let Some(replica) = &self.gateway.replica {
                report["store"] = if replica.is_connected() { "up" } else { "down" }.into();
            }
        }

        let status = if is_draining {
            StatusCode::SERVICE_UNAVAILABLE
        } else {
            StatusCode::OK
        };
        build_json_response(status, report.to_string().into())
    }

    fn build_metrics_response(&self) -> Response<ResponseBody> {
        let servers = self
            .gateway
            .servers
            .iter()
            .map(|server| (server.name.clone(), server.metrics.clone()))
            .collect();
        let text = MetricsSnapshot {
            in_flight_count: self.gateway.count_in_flight(),
            servers,
        }
        .render();

        let mut response = Response::new(ResponseBody::Complete(text.into()));
        let content_type =
            HeaderValue::from_static("application/openmetrics-text; version=1.0.0; charset=utf-8");
        response.headers_mut().insert(CONTENT_TYPE, content_type);
        response
    }
}

/// Returns whether `body` must be rejected while draining. It is false for the messages that calls
/// in flight need in order to finish: responses, notifications, retries and `tasks/*`.
fn starts_new_work(body: &Bytes) -> bool {
    match Frame::parse(body) {
        Ok(Frame::Single(Message::Request { method, params, .. })) => {
            !method.starts_with("tasks/")
                && params
                    .and_then(|params| params.get("requestState"))
                    .is_none()
        }
        Ok(Frame::Batch(messages)) => messages
            .iter()
            .any(|message| matches!(message, Ok(Message::Request { .. }))),
        _ => false,
    }
}

fn build_unauthorized_response(request_headers: &HeaderMap) -> Response<ResponseBody> {
    let challenge = if request_headers.contains_key(AUTHORIZATION) {
        r#"Bearer realm="mcproof", error="invalid_token""#
    } else {
        r#"Bearer realm="mcproof""#
    };
    let mut response =
        build_error_response(StatusCode::UNAUTHORIZED, "A valid bearer token is required");
    response
        .headers_mut()
        .insert(WWW_AUTHENTICATE, HeaderValue::from_static(challenge));
    response
}

fn build_draining_response() -> Response<ResponseBody> {
    let mut response = build_error_response(
        StatusCode::SERVICE_UNAVAILABLE,
        "The gateway is shutting down",
    );
    response
        .headers_mut()
        .insert(RETRY_AFTER, HeaderValue::from(1));
    response
        .headers_mut()
        .insert(CONNECTION, HeaderValue::from_static("close"));
    response
}

fn build_error_response(status: StatusCode, message: &str) -> Response<ResponseBody> {
    build_json_response(
        status,
        frame::encode_response(None, &Err(RpcError::new(code::INVALID_REQUEST, message))),
    )
}
