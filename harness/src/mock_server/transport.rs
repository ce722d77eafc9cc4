//! The byte-level endpoint of a mock server: accepts connections, reports what arrives, and writes
//! what it is given.

use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::time::Duration;

use bytes::Bytes;
use http::header::CONTENT_LENGTH;
use http::{HeaderMap, StatusCode};
use mcproof_wire::Transport;
use mcproof_wire::http::sse;
use mcproof_wire::transport::lines;
use serde_json::{Value, json};
use tokio::net::TcpListener;
use tokio::sync::mpsc;
use tokio::task::JoinSet;

use super::channel::{ChannelId, OutputCommand, QueuedEvent, TransportEvent, TransportHandle};
use super::error::MockServerError;
use super::stdio_forwarder;

/// Connections beyond this number wait to be accepted.
const MAX_CONNECTIONS: usize = 512;
const ACCEPT_RETRY_DELAY: Duration = Duration::from_millis(50);

/// Listens on loopback. Dropping it closes every connection, which ends every `{server}` process.
pub struct MockTransport {
    pub kind: Transport,
    address: SocketAddr,
    /// The path of the `mcproof` executable, which provides the stdio forwarder.
    program: PathBuf,
    handle: TransportHandle,
    events: mpsc::UnboundedReceiver<QueuedEvent>,
    _accept_task: JoinSet<()>,
}

impl MockTransport {
    pub async fn open(kind: Transport, program: &Path) -> Result<Self, MockServerError> {
        let listener = TcpListener::bind("127.0.0.1:0")
            .await
            .map_err(MockServerError::Listen)?;
        let address = listener.local_addr().map_err(MockServerError::Listen)?;
        let (event_sender, events) = mpsc::unbounded_channel();
        let handle = TransportHandle::new(event_sender);

        let mut accept_task = JoinSet::new();
        accept_task.spawn(accept_connections(listener, kind, handle.clone()));
        Ok(Self {
            kind,
            address,
            program: program.into(),
            handle,
            events,
            _accept_task: accept_task,
        })
    }

    /// Returns the program and arguments that start this server on stdio.
    pub fn build_command(&self) -> Vec<String> {
        vec![
            self.program.to_string_lossy().into(),
            stdio_forwarder::COMMAND.into(),
            self.address.to_string(),
        ]
    }

    pub fn get_url(&self) -> String {
        let path = if self.kind == Transport::Sse {
            "sse"
        } else {
            "mcp"
        };
        format!("http://{}/{path}", self.address)
    }

    /// Returns this server's entry for an `mcpServers` file.
    pub fn build_config_entry(&self) -> Value {
        let command = self.build_command();
        match self.kind {
            Transport::Stdio => json!({"command": command[0], "args": command[1..]}),
            Transport::StreamableHttp => json!({"type": "http", "url": self.get_url()}),
            Transport::Sse => json!({"type": "sse", "url": self.get_url()}),
        }
    }

    /// Replaces `{server}`, `{config}` and `{url}` in `arguments`. An argument that is exactly
    /// `{server}` becomes several arguments. Inside a longer argument, `{server}` becomes one
    /// shell-quoted command line.
    pub fn expand_placeholders(&self, arguments: &[String], config_path: &Path) -> Vec<String> {
        let mut expanded = Vec::new();
        for argument in arguments {
            if argument == "{server}" {
                expanded.extend(self.build_command());
            } else {
                expanded.push(self.expand_in_text(argument, config_path));
            }
        }
        expanded
    }

    /// Replaces `{server}` (with a shell-quoted command line), `{config}` and `{url}` in `text`.
    pub fn expand_in_text(&self, text: &str, config_path: &Path) -> String {
        let command_line =
            shlex::try_join(self.build_command().iter().map(String::as_str)).unwrap_or_default();
        text.replace("{server}", &command_line)
            .replace("{config}", &config_path.to_string_lossy())
            .replace("{url}", &self.get_url())
    }

    /// Waits for the next event. This method is cancel safe.
    pub async fn next_event(&mut self) -> TransportEvent {
        self.events
            .recv()
            .await
            .expect("`self.handle` keeps the sender alive")
            .event
    }

    pub fn is_open(&self, channel: ChannelId) -> bool {
        self.handle.is_open(channel)
    }

    /// Frames the message `text` as a line on stdio, or as a server-sent event on HTTP.
    pub fn encode_frame(&self, text: Bytes) -> Bytes {
        if self.kind != Transport::Stdio {
            return sse::Event::with_name("message", text).encode();
        }
        let mut line = Vec::with_capacity(text.len() + 1);
        lines::push_line(&mut line, &text);
        line.into()
    }

    /// Starts an HTTP response. [`write`](Self::write) adds to its body, and
    /// [`close_channel`](Self::close_channel) ends it.
    pub fn write_head(&self, channel: ChannelId, status: StatusCode, headers: HeaderMap) {
        self.handle
            .send_command(channel, OutputCommand::Head(status, headers));
    }

    /// Writes a complete HTTP response.
    pub fn write_response(
        &self,
        channel: ChannelId,
        status: StatusCode,
        mut headers: HeaderMap,
        body: Bytes,
    ) {
        headers.insert(CONTENT_LENGTH, body.len().into());
        self.write_head(channel, status, headers);
        self.write(channel, body);
        self.close_channel(channel);
    }

    pub fn write_empty_response(&self, channel: ChannelId, status: StatusCode) {
        self.write_response(channel, status, HeaderMap::new(), Bytes::new());
    }

    /// Writes `bytes` unchanged, in a separate write, to the process's stdout or the response's
    /// body.
    pub fn write(&self, channel: ChannelId, bytes: impl Into<Bytes>) {
        self.handle
            .send_command(channel, OutputCommand::Write(bytes.into()));
    }

    pub fn write_stderr(&self, channel: ChannelId, bytes: impl Into<Bytes>) {
        self.handle
            .send_command(channel, OutputCommand::Stderr(bytes.into()));
    }

    /// Ends the HTTP response, or exits the process with code 0.
    pub fn close_channel(&self, channel: ChannelId) {
        self.close_with_exit_code(channel, 0);
    }

    pub fn close_with_exit_code(&self, channel: ChannelId, exit_code: u8) {
        self.handle
            .send_command(channel, OutputCommand::End(exit_code));
        self.handle.close_channel(channel);
    }
}

async fn accept_connections(listener: TcpListener, kind: Transport, handle: TransportHandle) {
    let mut connections = JoinSet::new();
    loop {
        // Remove the tasks of closed connections.
        while connections.try_join_next().is_some() {}
        if connections.len() >= MAX_CONNECTIONS {
            connections.join_next().await;
        }

        let Ok((socket, _)) = listener.accept().await else {
            // `accept` fails when no file descriptor is free, so wait for some to be closed.
            tokio::time::sleep(ACCEPT_RETRY_DELAY).await;
            continue;
        };
        let _ = socket.set_nodelay(true);
        match kind {
            Transport::Stdio => {
                connections.spawn(stdio_forwarder::serve_connection(socket, handle.clone()))
            }
            _ => connections.spawn(super::http::serve_connection(socket, handle.clone())),
        };
    }
}
