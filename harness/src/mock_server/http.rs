//! Serves one HTTP connection of a mock transport: reports each request as an event, and responds
//! as commanded.

use std::io;

use bytes::Bytes;
use futures_util::stream;
use http::{Request, Response};
use http_body_util::{BodyExt, StreamBody};
use hyper::body::{Frame, Incoming};
use hyper_util::rt::TokioIo;
use tokio::net::TcpStream;
use tokio::sync::mpsc;

use super::channel::{ChannelId, INBOUND_MEMORY, OutputCommand, TransportEvent, TransportHandle};

/// A response that has not ended. hyper drops it when the client disconnects.
struct OpenResponse {
    channel: ChannelId,
    commands: mpsc::UnboundedReceiver<OutputCommand>,
    handle: TransportHandle,
}

impl Drop for OpenResponse {
    fn drop(&mut self) {
        // The transport closes the channel when it ends a response. If the channel is open, the
        // client disconnected.
        if !self.commands.is_closed() {
            self.handle.report_closed(self.channel);
        }
    }
}

impl OpenResponse {
    async fn next_chunk(mut self) -> Option<(io::Result<Frame<Bytes>>, Self)> {
        loop {
            match self.commands.recv().await? {
                OutputCommand::Write(bytes) if !bytes.is_empty() => {
                    return Some((Ok(Frame::data(bytes)), self));
                }
                OutputCommand::End(_) => return None,
                _ => {}
            }
        }
    }
}

pub(super) async fn serve_connection(socket: TcpStream, handle: TransportHandle) {
    let service = hyper::service::service_fn(|request| async {
        let mut open_response = report_request(request, &handle).await?;
        let Some(OutputCommand::Head(status, headers)) = open_response.commands.recv().await else {
            return Err(io::Error::from(io::ErrorKind::ConnectionAborted));
        };

        let chunks = Box::pin(stream::unfold(open_response, OpenResponse::next_chunk));
        let mut response = Response::new(StreamBody::new(chunks));
        *response.status_mut() = status;
        *response.headers_mut() = headers;
        Ok(response)
    });
    let _ = hyper::server::conn::http1::Builder::new()
        .serve_connection(TokioIo::new(socket), service)
        .await;
}

/// Reads the body of `request`, opens a channel for its response, and queues the `Request` event.
async fn report_request(
    request: Request<Incoming>,
    handle: &TransportHandle,
) -> io::Result<OpenResponse> {
    let (head, mut incoming_body) = request.into_parts();
    let mut body = Vec::new();
    let mut reservation = INBOUND_MEMORY.create_reservation();
    while let Some(frame) = incoming_body.frame().await {
        body.extend_from_slice(
            &frame
                .map_err(io::Error::other)?
                .into_data()
                .unwrap_or_default(),
        );
        reservation.track_message(body.len())?;
    }

    let backlog_permit = handle.reserve_backlog(body.len()).await;
    let (channel, commands) = handle.open_channel();
    let request = Box::new(Request::from_parts(head, body.into()));
    handle.send_event(TransportEvent::Request(channel, request), backlog_permit);
    Ok(OpenResponse {
        channel,
        commands,
        handle: handle.clone(),
    })
}
