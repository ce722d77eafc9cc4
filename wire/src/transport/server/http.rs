//! The server side of Streamable HTTP, for legacy and stateless revisions, and of HTTP+SSE.

use std::mem::DropGuard;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use http::header::ALLOW;
use http::{HeaderMap, HeaderValue, Method, Request, Response, StatusCode};

use super::dispatch::{Dispatcher, build_unsupported_version_error};
use super::event_stream::{build_response_stream, build_standalone_stream};
use super::http_error::HttpError;
pub use super::http_options::HttpServerOptions;
use super::http_sessions::SessionTable;
use super::outbound_queue::OutboundSender;
use super::peer::{Peer, Principal};
use super::service::Service;
use crate::http::response::ResponseBody;
pub use crate::http::response::{build_empty_response, build_json_response};
use crate::http::sse;
use crate::protocol::headers::{PROTOCOL_VERSION, SESSION_ID};
use crate::protocol::meta;
use crate::{Frame, Message, Revision, code};

type HttpResult = Result<Response<ResponseBody>, HttpError>;

pub struct HttpServer<S> {
    service: Arc<S>,
    options: HttpServerOptions,
    sessions: SessionTable,
}

impl<S: Service> HttpServer<S> {
    pub fn new(service: Arc<S>, options: HttpServerOptions) -> Self {
        Self {
            service,
            options,
            sessions: SessionTable::default(),
        }
    }

    /// Handles a request to the single endpoint of Streamable HTTP.
    pub async fn handle_streamable_request(
        &self,
        request: Request<Bytes>,
    ) -> Response<ResponseBody> {
        let (mut head, body) = request.into_parts();
        if let Some(rejection) = self.reject_foreign_origin(&head.headers) {
            return rejection;
        }

        let principal = head.extensions.remove::<Principal>().unwrap_or_default();
        let is_in_session =
            self.supports_legacy_revision() && head.headers.contains_key(SESSION_ID);
        let result = match head.method {
            Method::POST => self.handle_post(head.headers, &body, principal).await,
            Method::GET if is_in_session => self.handle_get(&head.headers, &principal),
            Method::DELETE if is_in_session => self.handle_delete(&head.headers, &principal),
            _ => {
                let mut response = build_empty_response(StatusCode::METHOD_NOT_ALLOWED);
                response
                    .headers_mut()
                    .insert(ALLOW, HeaderValue::from_static("POST"));
                Ok(response)
            }
        };
        result.unwrap_or_else(HttpError::into_response)
    }

    /// Handles both endpoints of HTTP+SSE on one path. A GET opens a session, and a POST names it
    /// in its query.
    pub fn handle_sse_request(&self, request: &Request<Bytes>) -> Response<ResponseBody> {
        if let Some(rejection) = self.reject_foreign_origin(request.headers()) {
            return rejection;
        }

        let principal = request
            .extensions()
            .get::<Principal>()
            .cloned()
            .unwrap_or_default();
        let result = match *request.method() {
            Method::GET => self.open_sse_session(request.uri().path(), principal),
            Method::POST => self.handle_sse_post(request, &principal),
            _ => Ok(build_empty_response(StatusCode::METHOD_NOT_ALLOWED)),
        };
        result.unwrap_or_else(HttpError::into_response)
    }

    /// Closes the sessions that have been idle for `idle_timeout`. Most clients never delete their
    /// session.
    pub fn expire_sessions(&self, idle_timeout: Duration) {
        self.sessions.expire_sessions(idle_timeout);
    }

    /// Returns an HTTP 403 response if the `Origin` or the `Host` in `headers` is not allowed.
    pub fn reject_foreign_origin(&self, headers: &HeaderMap) -> Option<Response<ResponseBody>> {
        self.options
            .check_origin_and_host(headers)
            .err()
            .map(HttpError::into_response)
    }

    async fn handle_post(
        &self,
        headers: HeaderMap,
        body: &Bytes,
        principal: Principal,
    ) -> HttpResult {
        let frame = Frame::parse(body)?;
        let is_initialize = matches!(&frame, Frame::Single(Message::Request { method, .. }) if method == "initialize");
        let is_request = matches!(&frame, Frame::Single(Message::Request { .. }));
        let is_stateless = self.is_stateless(&headers, &frame, is_initialize);
        let peer = if is_stateless || is_initialize {
            Peer::with_principal(principal)
        } else {
            self.resolve_session(&headers, &principal)?
        };

        let (outbound, mut queue) = OutboundSender::new();
        let headers = Arc::new(headers);
        Dispatcher {
            service: &self.service,
            peer: &peer,
            outbound: &outbound,
            headers: Some(&headers),
            frame_length: body.len(),
        }
        .dispatch_frame(Ok(frame));
        drop(outbound);

        // A client cancels a stateless request by disconnecting.
        let cancel_guard = is_stateless.then(|| DropGuard::new(peer.clone(), |peer| peer.close()));
        let mut response = match queue.recv().await {
            // The request was cancelled. A request must get JSON or an event stream, so it gets an
            // empty stream.
            None if is_request => build_standalone_stream(sse::Event::default(), queue, ()),
            None => build_empty_response(StatusCode::ACCEPTED),
            Some(first_message) => {
                let status = if is_stateless {
                    select_stateless_status(first_message.error_code)
                } else {
                    StatusCode::OK
                };
                let needs_stream = !first_message.is_response || self.options.always_stream;
                if status == StatusCode::OK && needs_stream {
                    build_response_stream(first_message, queue, cancel_guard)
                } else {
                    build_json_response(status, first_message.bytes)
                }
            }
        };

        if is_initialize && peer.handshake().is_some() {
            let session_id = HeaderValue::try_from(self.sessions.open_session(&peer)?)
                .expect("hexadecimal digits are valid");
            response.headers_mut().insert(SESSION_ID, session_id);
        }
        Ok(response)
    }

    /// Opens a session's stream for the messages that belong to no request.
    fn handle_get(&self, headers: &HeaderMap, principal: &Principal) -> HttpResult {
        let peer = self.resolve_session(headers, principal)?;
        let (outbound, queue) = OutboundSender::new();
        peer.set_standalone_stream(outbound);

        // The empty event is sent as a comment, which makes any proxy flush the response headers.
        Ok(build_standalone_stream(sse::Event::default(), queue, ()))
    }

    fn handle_delete(&self, headers: &HeaderMap, principal: &Principal) -> HttpResult {
        let peer = self.resolve_session(headers, principal)?;
        self.sessions
            .close_session(get_session_id(headers).unwrap_or_default(), &peer);
        Ok(build_empty_response(StatusCode::OK))
    }

    fn open_sse_session(&self, path: &str, principal: Principal) -> HttpResult {
        let peer = Peer::with_principal(principal);
        let (outbound, queue) = OutboundSender::new();
        peer.set_standalone_stream(outbound);

        let session_id = self.sessions.open_session(&peer)?;
        let endpoint_event =
            sse::Event::with_name("endpoint", format!("{path}?session={session_id}"));
        let close_guard = DropGuard::new(self.sessions.clone(), move |sessions| {
            sessions.close_session(&session_id, &peer)
        });
        Ok(build_standalone_stream(endpoint_event, queue, close_guard))
    }

    fn handle_sse_post(&self, request: &Request<Bytes>, principal: &Principal) -> HttpResult {
        let session_id = request
            .uri()
            .query()
            .and_then(|query| query.strip_prefix("session="));
        let peer = self.sessions.find_session(session_id, principal)?;
        let frame = Frame::parse(request.body())?;

        if let Some(outbound) = &peer.get_standalone_stream() {
            Dispatcher {
                service: &self.service,
                peer: &peer,
                outbound,
                headers: None,
                frame_length: request.body().len(),
            }
            .dispatch_frame(Ok(frame));
        }
        Ok(build_empty_response(StatusCode::ACCEPTED))
    }

    /// Checks the protocol version in `headers`, and returns the peer of the session that they
    /// name.
    fn resolve_session(
        &self,
        headers: &HeaderMap,
        principal: &Principal,
    ) -> Result<Arc<Peer>, HttpError> {
        if let Some(version) = headers.get(PROTOCOL_VERSION)
            && !self
                .service
                .get_revisions()
                .iter()
                .any(|revision| version == revision.as_str())
        {
            // The dedicated error code exists only in stateless revisions, so a legacy-only server
            // must not use it.
            if !self.supports_modern_revision() {
                return Err(HttpError::new(
                    StatusCode::BAD_REQUEST,
                    "Unsupported MCP-Protocol-Version",
                ));
            }
            let error = build_unsupported_version_error(
                &*self.service,
                version.to_str().unwrap_or_default(),
            );
            return Err(HttpError::bad_request(error));
        }

        self.sessions
            .find_session(get_session_id(headers), principal)
    }

    fn supports_legacy_revision(&self) -> bool {
        self.service
            .get_revisions()
            .iter()
            .any(|revision| !revision.is_modern())
    }

    fn supports_modern_revision(&self) -> bool {
        self.service
            .get_revisions()
            .iter()
            .any(|revision| revision.is_modern())
    }

    /// Returns whether `frame` is handled without a session. For `initialize`, only its body can
    /// make it stateless.
    fn is_stateless(&self, headers: &HeaderMap, frame: &Frame, is_initialize: bool) -> bool {
        if !self.supports_legacy_revision() {
            return true;
        }
        if !self.supports_modern_revision() {
            return false;
        }

        let header_revision = headers
            .get(PROTOCOL_VERSION)
            .and_then(|version| version.to_str().ok()?.parse::<Revision>().ok());
        if !is_initialize && header_revision.is_some_and(Revision::is_modern) {
            return true;
        }
        !headers.contains_key(SESSION_ID) && has_version_in_meta(frame)
    }
}

fn get_session_id(headers: &HeaderMap) -> Option<&str> {
    headers
        .get(SESSION_ID)
        .map(|id| id.to_str().unwrap_or_default())
}

fn has_version_in_meta(frame: &Frame) -> bool {
    let Frame::Single(Message::Request {
        params: Some(params),
        ..
    }) = frame
    else {
        return false;
    };
    params
        .get("_meta")
        .is_some_and(|request_meta| request_meta.get(meta::PROTOCOL_VERSION).is_some())
}

/// Returns the HTTP status for a stateless response with the JSON-RPC `error_code`.
fn select_stateless_status(error_code: Option<i64>) -> StatusCode {
    match error_code {
        Some(code::METHOD_NOT_FOUND) => StatusCode::NOT_FOUND,
        Some(code::INVALID_REQUEST | code::INVALID_PARAMS) => StatusCode::BAD_REQUEST,
        Some(code::HEADER_MISMATCH | code::MISSING_CAPABILITY | code::UNSUPPORTED_VERSION) => {
            StatusCode::BAD_REQUEST
        }
        _ => StatusCode::OK,
    }
}
