//! The client side of each transport. A [`ClientTransport`] sends bytes and reports
//! [`StreamEvent`]s. It parses no JSON and keeps no protocol state, so it can also carry invalid
//! messages.

mod backoff;
mod events;
mod http;
mod remote;
mod stdio;

use std::io;
use std::sync::Arc;
use std::time::Duration;

use ::http::HeaderMap;
use bytes::Bytes;

pub use self::backoff::Backoff;
use self::events::EventSender;
pub use self::events::{EventReceiver, ResumePoint, StreamEvent, StreamId};
pub use self::http::{HttpClientTransport, HttpRequest};
pub use self::remote::{InvalidUrlError, RemoteServer};
pub use self::stdio::StdioClientTransport;
use crate::Transport;
use crate::process::{CommandSpec, ExitReport};
use crate::support::memory_budget::MemoryBudget;

/// How to reach a server: a command to start, or a URL with its transport.
#[derive(Clone, Debug)]
pub enum Endpoint {
    Stdio(CommandSpec),
    StreamableHttp(RemoteServer),
    Sse(RemoteServer),
}

impl Endpoint {
    pub fn from_remote(transport: Transport, remote: RemoteServer) -> Self {
        if transport == Transport::Sse {
            Self::Sse(remote)
        } else {
            Self::StreamableHttp(remote)
        }
    }

    pub fn get_remote(&self) -> Option<&RemoteServer> {
        match self {
            Self::Stdio(_) => None,
            Self::StreamableHttp(remote) | Self::Sse(remote) => Some(remote),
        }
    }

    pub fn get_transport(&self) -> Transport {
        match self {
            Self::Stdio(_) => Transport::Stdio,
            Self::StreamableHttp(_) => Transport::StreamableHttp,
            Self::Sse(_) => Transport::Sse,
        }
    }
}

/// A connection to one server. Dropping it aborts its HTTP requests, or kills its process.
pub enum ClientTransport {
    Stdio(StdioClientTransport),
    Http(Arc<HttpClientTransport>),
}

impl ClientTransport {
    /// Starts the process, or opens the event stream of HTTP+SSE. Streamable HTTP has nothing to
    /// open. Only a failure to start the process is returned as an error. Other failures arrive as
    /// events.
    pub fn open(endpoint: &Endpoint) -> io::Result<(Self, EventReceiver)> {
        Self::open_with_budget(endpoint, &MemoryBudget::default())
    }

    /// Like [`Self::open`], but partly received messages count against `budget`. A stream that
    /// exceeds it ends with an error.
    pub fn open_with_budget(
        endpoint: &Endpoint,
        budget: &MemoryBudget,
    ) -> io::Result<(Self, EventReceiver)> {
        let (event_sender, events) = EventSender::new(budget.clone());
        let transport = match endpoint {
            Endpoint::Stdio(command) => {
                Self::Stdio(StdioClientTransport::open(command, event_sender)?)
            }
            Endpoint::StreamableHttp(remote) => {
                Self::Http(HttpClientTransport::new_streamable(remote, event_sender))
            }
            Endpoint::Sse(remote) => Self::Http(HttpClientTransport::new_sse(remote, event_sender)),
        };
        Ok((transport, events))
    }

    /// Sends `message`, and returns the stream on which its response arrives. Only HTTP uses
    /// `headers`.
    pub fn send(&self, message: Bytes, headers: HeaderMap) -> StreamId {
        match self {
            Self::Stdio(transport) => {
                transport.send(message);
                StreamId::MAIN
            }
            Self::Http(transport) => {
                transport.start_request(transport.build_post(message, headers))
            }
        }
    }

    pub fn as_http(&self) -> Option<&Arc<HttpClientTransport>> {
        if let Self::Http(transport) = self {
            Some(transport)
        } else {
            None
        }
    }

    /// Aborts the HTTP streams, or shuts down the process, which has `grace_period` to exit after
    /// its stdin closes.
    pub async fn close(&self, grace_period: Duration) -> Option<ExitReport> {
        match self {
            Self::Stdio(transport) => Some(transport.child().shutdown(grace_period).await.clone()),
            Self::Http(transport) => {
                transport.abort_all();
                None
            }
        }
    }
}

impl Drop for ClientTransport {
    fn drop(&mut self) {
        if let Self::Http(transport) = self {
            transport.abort_all();
        }
    }
}
