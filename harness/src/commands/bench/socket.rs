//! A worker's dedicated HTTP/1.1 connection to a server on this machine.
//!
//! The general HTTP client uses more CPU time per request than a fast server does, and both run on
//! the same cores. Over a network or TLS that cost is negligible, so the general client is used
//! there.

use std::sync::Arc;
use std::time::Instant;

use bytes::{Bytes, BytesMut};
use http::header::HOST;
use http::{HeaderMap, Uri};
use http_body_util::{BodyExt, Full};
use hyper::client::conn::http1::{self, SendRequest};
use hyper_util::rt::TokioIo;
use mcproof_wire::http::guarded_client::is_loopback;
use mcproof_wire::http::sse;
use mcproof_wire::protocol::headers::{EVENT_STREAM, get_media_type};
use mcproof_wire::transport::client::HttpClientTransport;
use tokio::net::TcpStream;
use url::Position;

use super::client::{BenchClient, PreparedRequest};
use super::error::RequestError;
use super::responses::{Outcome, TimedResponse};

/// The parts of a POST that are the same for every request.
#[derive(Clone)]
struct RequestHead {
    uri: Uri,
    headers: HeaderMap,
}

pub struct DirectConnection {
    http: Arc<HttpClientTransport>,
    cached_head: Option<RequestHead>,
    /// The connection of the previous request, if it can be reused.
    idle_sender: Option<SendRequest<Full<Bytes>>>,
}

impl DirectConnection {
    /// Returns `None` unless the target is Streamable HTTP on loopback, without TLS or credentials
    /// in its URL.
    pub fn for_target(client: &BenchClient) -> Option<Self> {
        let http = client.get_streamable_transport()?;
        let is_plain = http.url().scheme() == "http" && http.url().username().is_empty();
        (is_plain && is_loopback(http.url())).then(|| Self {
            http: http.clone(),
            cached_head: None,
            idle_sender: None,
        })
    }

    pub async fn send_request(
        &mut self,
        client: &BenchClient,
        request: &PreparedRequest,
    ) -> Outcome {
        let mut sender = self.connect().await?;
        let RequestHead { uri, headers } = self.get_request_head(request)?;
        let (request_id, bytes) = client.encode_request(request);
        let mut post = http::Request::post(uri).body(Full::new(bytes))?;
        *post.headers_mut() = headers;

        let (head, mut body) = sender.send_request(post).await?.into_parts();
        if head.status.is_redirection() {
            return Err(RequestError::Redirect(head.status));
        }

        let mut response = None;
        let mut read_frame = |frame: &Bytes| {
            let received_at = Instant::now();
            let send_response = |bytes| {
                _ = self
                    .http
                    .start_request(self.http.build_post(bytes, HeaderMap::new()))
            };
            if let Some((id, reply)) = client.reader.read_response(frame, send_response)
                && id == request_id
            {
                response.get_or_insert(TimedResponse { received_at, reply });
            }
        };

        if get_media_type(&head.headers).as_deref() == Some(EVENT_STREAM) {
            let mut parser = sse::Parser::with_budget(&client.inbound_budget);
            while let Some(chunk) = body.frame().await {
                parser.feed(&chunk?.into_data().unwrap_or_default())?;
                while let Some(event) = parser.next_event() {
                    if let Some(frame) = event.get_message() {
                        read_frame(frame);
                    }
                }
            }
        } else {
            let mut buffer = BytesMut::new();
            let mut reservation = client.inbound_budget.create_reservation();
            while let Some(chunk) = body.frame().await {
                let chunk = chunk?.into_data().unwrap_or_default();
                reservation.track_message(buffer.len() + chunk.len())?;
                buffer.extend_from_slice(&chunk);
            }
            if !buffer.is_empty() {
                read_frame(&buffer.freeze());
            }
        }

        self.idle_sender = Some(sender);
        response.ok_or(RequestError::NoResponseInBody(head.status))
    }

    /// Returns the idle connection if it is still usable, and otherwise a new one.
    async fn connect(&mut self) -> Result<SendRequest<Full<Bytes>>, RequestError> {
        if let Some(mut sender) = self.idle_sender.take()
            && sender.ready().await.is_ok()
        {
            return Ok(sender);
        }

        let stream = TcpStream::connect(&*self.http.url().socket_addrs(|| None)?).await?;
        stream.set_nodelay(true)?;
        let (sender, connection) = http1::handshake(TokioIo::new(stream)).await?;
        tokio::spawn(connection);
        Ok(sender)
    }

    fn get_request_head(&mut self, request: &PreparedRequest) -> Result<RequestHead, http::Error> {
        if let Some(head) = &self.cached_head {
            return Ok(head.clone());
        }

        let url = self.http.url();
        let mut headers = self
            .http
            .build_post(Bytes::new(), request.headers.clone())
            .headers;
        headers
            .entry(HOST)
            .or_insert(url[Position::BeforeHost..Position::AfterPort].parse()?);
        let uri = url[Position::BeforePath..Position::AfterQuery].parse()?;
        Ok(self
            .cached_head
            .insert(RequestHead { uri, headers })
            .clone())
    }
}
