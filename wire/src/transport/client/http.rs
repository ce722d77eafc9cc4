//! The client side of Streamable HTTP and of HTTP+SSE. Each request runs in its own task, as one
//! stream of events.

use std::collections::HashMap;
use std::io;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use bytes::{Bytes, BytesMut};
use http::header::{ACCEPT, CONNECTION, CONTENT_ENCODING, CONTENT_TYPE};
use http::{HeaderMap, HeaderName, HeaderValue, Method};
use tokio::sync::watch;
use tokio::task::AbortHandle;
use url::Url;

use super::events::{EventSender, ResumePoint, StreamEvent, StreamId};
use super::remote::RemoteServer;
use crate::http::guarded_client::{OutboundRequest, Response, to_io_error};
use crate::http::sse;
use crate::lock;
use crate::protocol::headers::{self, EVENT_STREAM, JSON};

/// The reader of an event stream yields after this many bytes, so that a fast stream cannot starve
/// other sockets.
const YIELD_INTERVAL_BYTES: usize = 16 << 10;
/// The delay before a stream is resumed, if the server sent no `retry` field.
const DEFAULT_RESUME_DELAY: Duration = Duration::from_millis(100);

/// A request that the caller can still modify in any way before it is sent.
#[derive(Clone, Debug)]
pub struct HttpRequest {
    pub method: Method,
    /// `None` stands for the URL to which messages are posted.
    pub url: Option<Url>,
    pub headers: HeaderMap,
    pub body: Bytes,
}

/// Why an HTTP+SSE connection has no URL to post messages to.
#[derive(Clone, Debug, thiserror::Error)]
enum PostUrlError {
    #[error("the event stream has ended")]
    StreamEnded,
    #[error(
        "the `endpoint` event names `{endpoint}`, which is not a URL on the server's own origin"
    )]
    ForeignEndpoint { endpoint: String },
}

pub struct HttpClientTransport {
    remote: RemoteServer,
    event_sender: EventSender,
    /// The headers of every request: the user's headers, and later those of the session.
    headers: Mutex<HeaderMap>,
    /// The URL to which messages are posted. For HTTP+SSE it is `None` until the `endpoint` event
    /// arrives.
    post_url: watch::Sender<Option<Result<Url, PostUrlError>>>,
    next_stream_id: AtomicU64,
    stream_tasks: Mutex<HashMap<StreamId, AbortHandle>>,
}

impl HttpClientTransport {
    fn new(remote: &RemoteServer, event_sender: EventSender, post_url: Option<Url>) -> Arc<Self> {
        Arc::new(Self {
            remote: remote.clone(),
            event_sender,
            headers: Mutex::new(remote.headers.clone()),
            post_url: watch::Sender::new(post_url.map(Ok)),
            next_stream_id: AtomicU64::new(1),
            stream_tasks: Mutex::default(),
        })
    }

    pub(super) fn new_streamable(remote: &RemoteServer, event_sender: EventSender) -> Arc<Self> {
        Self::new(remote, event_sender, Some(remote.url.clone()))
    }

    pub(super) fn new_sse(remote: &RemoteServer, event_sender: EventSender) -> Arc<Self> {
        let transport = Self::new(remote, event_sender, None);
        let mut request = transport.build_get();
        // A server may close the TCP connection when it ends this stream, so the connection must
        // not be reused.
        request
            .headers
            .insert(CONNECTION, HeaderValue::from_static("close"));
        transport.spawn_stream(StreamId::MAIN, request, Duration::ZERO);
        transport
    }

    pub fn url(&self) -> &Url {
        &self.remote.url
    }

    /// Adds a header to all later requests, such as the session id or the protocol version.
    pub fn set_header(&self, name: HeaderName, value: HeaderValue) {
        lock(&self.headers).insert(name, value);
    }

    /// Builds a request with the common headers and no body.
    pub fn build_request(&self, method: Method) -> HttpRequest {
        HttpRequest {
            method,
            url: None,
            headers: lock(&self.headers).clone(),
            body: Bytes::new(),
        }
    }

    pub fn build_post(&self, body: Bytes, headers: HeaderMap) -> HttpRequest {
        let mut request = HttpRequest {
            body,
            ..self.build_request(Method::POST)
        };
        request
            .headers
            .insert(CONTENT_TYPE, HeaderValue::from_static(JSON));
        request.headers.insert(
            ACCEPT,
            HeaderValue::from_static("application/json, text/event-stream"),
        );
        request.headers.extend(headers);
        request
    }

    /// Builds a request that opens an event stream.
    pub fn build_get(&self) -> HttpRequest {
        let mut request = HttpRequest {
            url: Some(self.url().clone()),
            ..self.build_request(Method::GET)
        };
        request
            .headers
            .insert(ACCEPT, HeaderValue::from_static(EVENT_STREAM));
        request
    }

    pub fn start_request(self: &Arc<Self>, request: HttpRequest) -> StreamId {
        let stream = StreamId(self.next_stream_id.fetch_add(1, Ordering::Relaxed));
        self.spawn_stream(stream, request, Duration::ZERO);
        stream
    }

    /// Resumes a stream that the server closed early. Its further events have the same `stream` id.
    pub fn resume_stream(self: &Arc<Self>, stream: StreamId, resume_point: &ResumePoint) {
        let mut request = self.build_get();
        if let Ok(last_event_id) = HeaderValue::try_from(&resume_point.last_event_id) {
            request
                .headers
                .append(headers::LAST_EVENT_ID, last_event_id);
        }
        self.spawn_stream(
            stream,
            request,
            resume_point.retry.unwrap_or(DEFAULT_RESUME_DELAY),
        );
    }

    /// Disconnects `stream`. In a stateless revision, that cancels its request.
    pub fn abort_stream(&self, stream: StreamId) {
        if let Some(task) = lock(&self.stream_tasks).remove(&stream) {
            task.abort();
        }
    }

    pub fn count_open_streams(&self) -> usize {
        lock(&self.stream_tasks).len()
    }

    pub(super) fn abort_all(&self) {
        for (_, task) in lock(&self.stream_tasks).drain() {
            task.abort();
        }
    }

    fn spawn_stream(self: &Arc<Self>, stream: StreamId, request: HttpRequest, delay: Duration) {
        let transport = self.clone();

        // The lock is held across the spawn, so that the task cannot remove its entry before that
        // is inserted.
        let mut stream_tasks = lock(&self.stream_tasks);
        let task = tokio::spawn(async move {
            if !delay.is_zero() {
                tokio::time::sleep(delay).await;
            }

            let mut resume = None;
            let error = transport
                .perform_request(stream, request, &mut resume)
                .await
                .err();

            lock(&transport.stream_tasks).remove(&stream);
            transport
                .emit_event(stream, StreamEvent::End { error, resume })
                .await;
            if stream == StreamId::MAIN {
                transport
                    .post_url
                    .send_replace(Some(Err(PostUrlError::StreamEnded)));
            }
        });
        stream_tasks.insert(stream, task.abort_handle());
    }

    async fn emit_event(&self, stream: StreamId, event: StreamEvent) {
        // The send fails only after the receiver has been dropped, when no caller needs the event.
        self.event_sender.send(stream, event).await;
    }

    /// Sends `request`, and emits the events of its response. `resume` receives the point at which
    /// an event stream ended.
    async fn perform_request(
        &self,
        stream: StreamId,
        request: HttpRequest,
        resume: &mut Option<ResumePoint>,
    ) -> io::Result<()> {
        let url = match request.url {
            Some(url) => url,
            None => self.wait_for_post_url().await?,
        };

        let request = OutboundRequest {
            method: request.method,
            url,
            headers: request.headers,
            body: request.body,
        };
        let mut response = match &self.remote.backoff {
            Some(backoff) => Box::pin(self.remote.send_with_backoff(request, backoff)).await?,
            None => self.remote.send(request).await?,
        };

        let headers = std::mem::take(response.headers_mut());
        let is_event_stream = headers::get_media_type(&headers).as_deref() == Some(EVENT_STREAM);
        let undecoded_encoding = get_undecoded_encoding(&headers);
        self.emit_event(
            stream,
            StreamEvent::Head {
                status: response.status(),
                headers,
            },
        )
        .await;

        if let Some(encoding) = undecoded_encoding
            && response.chunk().await.map_err(to_io_error)?.is_some()
        {
            let message = format!(
                "the body has `Content-Encoding: {encoding}`; only gzip and deflate can be decoded"
            );
            return Err(io::Error::new(io::ErrorKind::Unsupported, message));
        }

        if is_event_stream {
            self.read_events(stream, response, resume).await
        } else {
            self.read_body(stream, response).await
        }
    }

    async fn wait_for_post_url(&self) -> io::Result<Url> {
        let mut receiver = self.post_url.subscribe();
        let post_url = receiver
            .wait_for(Option::is_some)
            .await
            .map_err(io::Error::other)?
            .clone();
        post_url
            .expect("`wait_for` returns only a `Some`")
            .map_err(io::Error::other)
    }

    async fn read_body(&self, stream: StreamId, mut response: Response) -> io::Result<()> {
        let mut body = BytesMut::new();
        let mut reservation = self.event_sender.budget.create_reservation();
        while let Some(chunk) = response.chunk().await.map_err(to_io_error)? {
            reservation.track_message(body.len() + chunk.len())?;
            body.extend_from_slice(&chunk);
        }

        if !body.is_empty() {
            self.emit_event(stream, StreamEvent::Body(body.freeze()))
                .await;
        }
        Ok(())
    }

    async fn read_events(
        &self,
        stream: StreamId,
        mut response: Response,
        resume: &mut Option<ResumePoint>,
    ) -> io::Result<()> {
        let mut parser = sse::Parser::with_budget(&self.event_sender.budget);
        let mut retry = None;
        let mut unread = Bytes::new();
        while let Some(chunk) = read_next_chunk(&mut response, &mut unread).await? {
            parser.feed(&chunk)?;
            while let Some(event) = parser.next_event() {
                retry = event.retry.map(Duration::from_millis).or(retry);
                let last_event_id = event
                    .id
                    .clone()
                    .or(resume.take().map(|resume| resume.last_event_id));
                *resume = last_event_id.map(|last_event_id| ResumePoint {
                    last_event_id,
                    retry,
                });

                if stream == StreamId::MAIN && event.name.as_deref() == Some("endpoint") {
                    self.post_url
                        .send_replace(Some(self.resolve_endpoint(&event)));
                }
                self.emit_event(stream, StreamEvent::Sse(event)).await;
            }
        }

        if let Some(data) = parser.into_unfinished_data() {
            self.emit_event(stream, StreamEvent::Unfinished(data)).await;
        }
        Ok(())
    }

    /// Returns the URL in an `endpoint` event. It must have the server's origin, because it
    /// receives the credentials.
    fn resolve_endpoint(&self, event: &sse::Event) -> Result<Url, PostUrlError> {
        let text = String::from_utf8_lossy(event.data.as_deref().unwrap_or_default());
        match self.url().join(text.trim()) {
            Ok(url) if url.origin() == self.url().origin() => Ok(url),
            _ => Err(PostUrlError::ForeignEndpoint {
                endpoint: text.into_owned(),
            }),
        }
    }
}

/// Returns the compression that the body still has. reqwest removes `Content-Encoding` from a
/// response that it decodes. Clients ignore a value that names no compression, such as `identity`
/// or `utf-8`, so that is not reported.
fn get_undecoded_encoding(headers: &HeaderMap) -> Option<String> {
    const COMPRESSIONS: [&str; 7] = [
        "br",
        "compress",
        "deflate",
        "gzip",
        "x-compress",
        "x-gzip",
        "zstd",
    ];

    let encoding = headers.get(CONTENT_ENCODING)?.to_str().ok()?;
    let is_compression = |coding: &str| {
        COMPRESSIONS
            .iter()
            .any(|name| coding.trim().eq_ignore_ascii_case(name))
    };
    encoding
        .split(',')
        .any(is_compression)
        .then(|| encoding.to_owned())
}

/// Returns up to [`YIELD_INTERVAL_BYTES`] of the body, and keeps the rest of a larger chunk in
/// `unread`.
///
/// It yields within a large chunk, because the runtime polls other sockets only after a yield or a
/// number of task polls.
async fn read_next_chunk(response: &mut Response, unread: &mut Bytes) -> io::Result<Option<Bytes>> {
    if unread.is_empty() {
        let Some(chunk) = response.chunk().await.map_err(to_io_error)? else {
            return Ok(None);
        };
        *unread = chunk;
    }
    if unread.len() >= YIELD_INTERVAL_BYTES {
        tokio::task::yield_now().await;
    }
    Ok(Some(
        unread.split_to(unread.len().min(YIELD_INTERVAL_BYTES)),
    ))
}
