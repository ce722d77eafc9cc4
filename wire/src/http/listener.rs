//! Accepts HTTP connections, reads each request's body within limits, and passes the request to a
//! handler.

use std::sync::Arc;
use std::time::Duration;

use bytes::{Bytes, BytesMut};
use futures_util::future::BoxFuture;
use http::{HeaderMap, Request, Response, StatusCode};
use http_body_util::BodyExt;
use hyper::body::{Body, Incoming};
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::net::TcpListener;

use super::body_limits::{ConnectionQuota, DEFAULT_LIMITS, StallTimeoutStream};
use super::response::{ResponseBody, build_empty_response};
use crate::MAX_MESSAGE_BYTES;
use crate::support::background;

/// How long a connection may take to send its next request's headers.
const HEADER_TIMEOUT: Duration = Duration::from_secs(75);
/// How long a connection may take to send a request's body, after the headers.
const BODY_TIMEOUT: Duration = Duration::from_secs(120);
/// The size of a connection's buffer, which is also the limit on a request's headers.
const BUFFER_BYTES: usize = 64 << 10;
const ACCEPT_RETRY_DELAY: Duration = Duration::from_millis(50);

/// Serves requests until the returned future is dropped. When a client disconnects, the future or
/// the body that `handler` returned for it is dropped.
pub fn serve_connections<F>(
    listener: TcpListener,
    handler: impl Fn(Request<Bytes>) -> F + Send + Sync + 'static,
) -> BoxFuture<'static, ()>
where
    F: Future<Output = Response<ResponseBody>> + Send + 'static,
{
    serve_boxed(
        listener,
        |_| true,
        Arc::new(move |request| Box::pin(handler(request))),
    )
}

type Handler =
    Arc<dyn Fn(Request<Bytes>) -> BoxFuture<'static, Response<ResponseBody>> + Send + Sync>;

/// Serves with a boxed `handler`. That costs one allocation for each request, but the server is
/// compiled only once.
pub(crate) fn serve_boxed(
    listener: TcpListener,
    should_read_body: fn(&HeaderMap) -> bool,
    handler: Handler,
) -> BoxFuture<'static, ()> {
    Box::pin(serve_with_body_filter(
        listener,
        should_read_body,
        move |request| handler(request),
    ))
}

/// Like [`serve_connections`], but a request whose headers fail `should_read_body` reaches
/// `handler` with an empty body.
pub async fn serve_with_body_filter<W, H, F>(listener: TcpListener, should_read_body: W, handler: H)
where
    W: Fn(&HeaderMap) -> bool + Clone + Send + Sync + 'static,
    H: Fn(Request<Bytes>) -> F + Clone + Send + Sync + 'static,
    F: Future<Output = Response<ResponseBody>> + Send,
{
    let tracker = Arc::default();
    loop {
        let Ok((socket, _)) = listener.accept().await else {
            // The process is probably out of file descriptors, so wait for some to be closed.
            tokio::time::sleep(ACCEPT_RETRY_DELAY).await;
            continue;
        };
        let _ = socket.set_nodelay(true);

        let quota = ConnectionQuota::new(&tracker, DEFAULT_LIMITS);
        let socket = StallTimeoutStream::new(socket, quota.clone());
        let task_quota = quota.clone();
        let should_read_body = should_read_body.clone();
        let handler = handler.clone();
        let task = background::spawn(async move {
            let service = hyper::service::service_fn(|request: Request<Incoming>| async {
                let (head, body) = request.into_parts();
                let body = if should_read_body(&head.headers) {
                    read_body(body, &task_quota).await
                } else {
                    Ok(Bytes::new())
                };
                Ok::<_, !>(match body {
                    Ok(body) => handler(Request::from_parts(head, body)).await,
                    Err(status) => build_empty_response(status),
                })
            });

            let mut builder = hyper::server::conn::http1::Builder::new();
            builder
                .timer(TokioTimer::new())
                .header_read_timeout(HEADER_TIMEOUT)
                .max_buf_size(BUFFER_BYTES);
            let _ = builder
                .serve_connection(TokioIo::new(socket), service)
                .await;
        });
        let _ = quota.task.set(task);
    }
}

/// Reads a whole request body. The error is the HTTP status to respond with.
async fn read_body(mut body: Incoming, quota: &Arc<ConnectionQuota>) -> Result<Bytes, StatusCode> {
    let read_chunks = async {
        let mut buffer = BytesMut::new();
        let mut transfer = None;
        while let Some(frame) = body.frame().await {
            let chunk = frame
                .map_err(|_| StatusCode::BAD_REQUEST)?
                .into_data()
                .unwrap_or_default();
            if buffer.is_empty() && body.is_end_stream() {
                return Ok(chunk);
            }
            if buffer.len() + chunk.len() > MAX_MESSAGE_BYTES {
                return Err(StatusCode::PAYLOAD_TOO_LARGE);
            }

            buffer.extend_from_slice(&chunk);
            transfer
                .get_or_insert_with(|| quota.start_transfer())
                .record_size(buffer.len());
        }
        Ok(buffer.freeze())
    };
    tokio::time::timeout(BODY_TIMEOUT, read_chunks)
        .await
        .unwrap_or(Err(StatusCode::REQUEST_TIMEOUT))
}
