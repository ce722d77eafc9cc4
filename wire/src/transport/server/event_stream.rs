//! HTTP responses that send the messages of an outbound queue as server-sent events.
//!
//! Each function takes a `guard`, which is dropped when the stream ends or the client disconnects.

use std::time::Duration;

use futures_util::{StreamExt, stream};
use http::header::{CACHE_CONTROL, CONTENT_TYPE};
use http::{HeaderValue, Response};
use tokio::sync::mpsc::UnboundedReceiver;

use super::outbound_queue::OutboundMessage;
use crate::http::response::ResponseBody;
use crate::http::sse;
use crate::protocol::headers::EVENT_STREAM;

const KEEP_ALIVE_INTERVAL: Duration = Duration::from_secs(15);

/// Builds an event stream that ends when every sender of `queue` has been dropped.
pub fn build_standalone_stream(
    first_event: sse::Event,
    queue: UnboundedReceiver<OutboundMessage>,
    guard: impl Send + 'static,
) -> Response<ResponseBody> {
    build_event_stream(first_event, Some(queue), guard, |_| false)
}

/// Builds the event stream of one POST, which ends after the response to its request.
pub fn build_response_stream(
    first_message: OutboundMessage,
    queue: UnboundedReceiver<OutboundMessage>,
    guard: impl Send + 'static,
) -> Response<ResponseBody> {
    let queue = (!first_message.is_response).then_some(queue);
    let first_event = sse::Event::with_name("message", first_message.bytes);
    build_event_stream(first_event, queue, guard, |message| message.is_response)
}

fn build_event_stream(
    first_event: sse::Event,
    queue: Option<UnboundedReceiver<OutboundMessage>>,
    guard: impl Send + 'static,
    is_last: fn(&OutboundMessage) -> bool,
) -> Response<ResponseBody> {
    // The queue becomes `None` after the last message.
    let later_events = stream::unfold((queue, guard), move |(queue, guard)| async move {
        let mut queue = queue?;
        let Ok(message) = tokio::time::timeout(KEEP_ALIVE_INTERVAL, queue.recv()).await else {
            let keep_alive = sse::Event::default();
            return Some((keep_alive, (Some(queue), guard)));
        };

        let message = message?;
        let queue = (!is_last(&message)).then_some(queue);
        Some((
            sse::Event::with_name("message", message.bytes),
            (queue, guard),
        ))
    });

    let mut response = Response::new(ResponseBody::Events(
        stream::iter([first_event]).chain(later_events).boxed(),
    ));
    let headers = response.headers_mut();
    headers.insert(CONTENT_TYPE, HeaderValue::from_static(EVENT_STREAM));
    headers.insert(CACHE_CONTROL, HeaderValue::from_static("no-cache"));
    headers.insert("x-accel-buffering", HeaderValue::from_static("no"));
    response
}
