//! The body of an HTTP response, and constructors for simple responses.

use std::pin::Pin;
use std::task::{Context, Poll, ready};

use bytes::Bytes;
use futures_util::stream::BoxStream;
use http::header::CONTENT_TYPE;
use http::{HeaderValue, Response, StatusCode};
use hyper::body::{Frame, SizeHint};

use super::sse;
use crate::protocol::headers::JSON;

pub enum ResponseBody {
    Complete(Bytes),
    Events(BoxStream<'static, sse::Event>),
    /// Each chunk is sent as soon as it is available, without event framing.
    Chunks(BoxStream<'static, Bytes>),
}

impl Default for ResponseBody {
    fn default() -> Self {
        Self::Complete(Bytes::new())
    }
}

impl hyper::body::Body for ResponseBody {
    type Data = Bytes;
    type Error = !;

    fn poll_frame(
        self: Pin<&mut Self>,
        context: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, !>>> {
        let chunk = match self.get_mut() {
            Self::Complete(bytes) if bytes.is_empty() => None,
            Self::Complete(bytes) => Some(std::mem::take(bytes)),
            Self::Events(events) => {
                ready!(events.as_mut().poll_next(context)).map(|event| event.encode())
            }
            Self::Chunks(chunks) => ready!(chunks.as_mut().poll_next(context)),
        };
        Poll::Ready(chunk.map(|chunk| Ok(Frame::data(chunk))))
    }

    fn size_hint(&self) -> SizeHint {
        match self {
            Self::Complete(bytes) => SizeHint::with_exact(bytes.len() as u64),
            Self::Events(_) | Self::Chunks(_) => SizeHint::default(),
        }
    }
}

pub fn build_empty_response(status: StatusCode) -> Response<ResponseBody> {
    let mut response = Response::default();
    *response.status_mut() = status;
    response
}

pub fn build_json_response(status: StatusCode, body: Bytes) -> Response<ResponseBody> {
    let mut response = build_empty_response(status).map(|_| ResponseBody::Complete(body));
    response
        .headers_mut()
        .insert(CONTENT_TYPE, HeaderValue::from_static(JSON));
    response
}
