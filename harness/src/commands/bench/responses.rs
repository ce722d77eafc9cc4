//! Reads the events of the benchmark's connection, and delivers each response to the request that
//! waits for it.

use std::collections::HashMap;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Instant;

use bytes::Bytes;
use http::HeaderMap;
use mcproof_wire::jsonrpc::frame;
use mcproof_wire::protocol::headers::SESSION_ID;
use mcproof_wire::transport::client::{ClientTransport, EventReceiver, StreamEvent, StreamId};
use mcproof_wire::{Frame, Message, RawJson, Reply, RpcError, Transport, lock};
use tokio::sync::oneshot;

use super::error::{RequestError, StreamEnd};

/// The limit on the bytes that the client sends in response to server requests, counted since the
/// server's last response. It bounds memory use if the server never reads its input.
const MAX_UNREAD_RESPONSE_BYTES: usize = 32 * 1024;

pub struct TimedResponse {
    /// When the whole response had arrived.
    pub received_at: Instant,
    pub reply: Reply,
}

pub type Outcome = Result<TimedResponse, RequestError>;

pub struct PendingRequest {
    pub stream: StreamId,
    pub outcome_sender: oneshot::Sender<Outcome>,
}

#[derive(Default)]
pub struct PendingRequests {
    pub by_id: HashMap<u64, PendingRequest>,
    /// For each HTTP request that has no JSON-RPC response: a sender that is dropped when its
    /// stream ends.
    pub stream_end_senders: HashMap<StreamId, oneshot::Sender<()>>,
    /// Set once the main stream has ended, after which no request can be sent.
    pub main_stream_end: Option<StreamEnd>,
}

impl PendingRequests {
    /// Fails the requests on `stream`, or all requests if it is the main stream.
    fn fail_requests(&mut self, stream: StreamId, end: StreamEnd) {
        for (_, request) in self
            .by_id
            .extract_if(|_, request| request.stream == stream || stream == StreamId::MAIN)
        {
            let _ = request
                .outcome_sender
                .send(Err(RequestError::StreamEnded(end.clone())));
        }
        if stream == StreamId::MAIN {
            self.main_stream_end.get_or_insert(end);
        }
    }
}

/// Parses frames, and answers the server's own requests.
#[derive(Default)]
pub struct FrameReader {
    /// The bytes of responses sent to the server since its last response.
    unread_response_bytes: AtomicUsize,
}

impl FrameReader {
    /// Returns the id and reply of the response in `bytes`. If `bytes` is a request, passes its
    /// response to `send_response`.
    pub fn read_response(
        &self,
        bytes: &Bytes,
        send_response: impl FnOnce(Bytes),
    ) -> Option<(u64, Reply)> {
        match Frame::parse(bytes).ok()? {
            Frame::Single(Message::Response { id, reply }) => {
                let id = id?.as_text().parse().ok()?;
                self.unread_response_bytes.store(0, Ordering::Relaxed);
                Some((id, reply))
            }
            Frame::Single(Message::Request { id, method, .. }) => {
                let reply = if method == "ping" {
                    Ok(RawJson::EMPTY_OBJECT)
                } else {
                    Err(RpcError::method_not_found(&method))
                };
                let response = frame::encode_response(Some(&id), &reply);
                let previous_bytes = self
                    .unread_response_bytes
                    .fetch_add(response.len(), Ordering::Relaxed);
                if previous_bytes + response.len() <= MAX_UNREAD_RESPONSE_BYTES {
                    send_response(response);
                }
                None
            }
            _ => None,
        }
    }
}

/// Handles `events` until the connection closes.
pub async fn read_events(
    connection: Arc<ClientTransport>,
    transport: Transport,
    mut events: EventReceiver,
    pending: Arc<Mutex<PendingRequests>>,
    reader: Arc<FrameReader>,
) {
    let mut error_statuses = HashMap::new();
    while let Some((stream, event)) = events.recv().await {
        let received_at = Instant::now();
        let mut pending = lock(&pending);

        let frame = match event {
            StreamEvent::Body(bytes) => Some(bytes),
            StreamEvent::Sse(event) => event.get_message().cloned(),
            StreamEvent::Unfinished(_) => None,
            StreamEvent::Head { status, headers } => {
                if !status.is_success() {
                    error_statuses.insert(stream, status);
                }
                if let (Some(http), Some(session_id)) =
                    (connection.as_http(), headers.get(SESSION_ID))
                {
                    http.set_header(SESSION_ID, session_id.clone());
                }
                None
            }
            StreamEvent::End { error, .. } => {
                pending.stream_end_senders.remove(&stream);
                let http_error = error_statuses.remove(&stream).map(StreamEnd::HttpError);
                let failure = http_error.or(error.map(|error| StreamEnd::Io(Arc::new(error))));

                // On HTTP+SSE, the response to a successful POST arrives later on the main stream.
                let is_acknowledgement =
                    failure.is_none() && transport == Transport::Sse && stream != StreamId::MAIN;
                if !is_acknowledgement {
                    pending.fail_requests(stream, failure.unwrap_or(StreamEnd::Closed));
                }
                None
            }
        };

        let Some(frame) = frame else { continue };
        let send_response = |response| _ = connection.send(response, HeaderMap::new());
        let Some((id, reply)) = reader.read_response(&frame, send_response) else {
            continue;
        };
        if let Some(request) = pending.by_id.remove(&id) {
            let _ = request
                .outcome_sender
                .send(Ok(TimedResponse { received_at, reply }));
        }
    }
}
