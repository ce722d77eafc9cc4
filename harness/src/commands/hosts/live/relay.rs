//! Relays between the forwarders that a host starts and the real server, and records the traffic.
//!
//! Each forwarder gets its own connection, which for a stdio server is its own process. Messages
//! pass unchanged, except a `tools/call` request that the model did not ask for.

use std::collections::HashMap;
use std::time::Instant;

use bytes::Bytes;
use mcproof_wire::protocol::headers::HeaderAnnotations;
use mcproof_wire::transport::client::Endpoint;
use mcproof_wire::{code, lock};
use serde_json::Value;
use tokio::sync::{mpsc, watch};
use tokio::task::JoinSet;

use super::server_log::SharedLog;
use super::upstream::{ServerMessage, Upstream, build_error_response, get_stateless_revision};
use crate::hosts::mock_model::parse_lossy_json;
use crate::mock_server::{ChannelId, MockTransport, TransportEvent};

/// How often a host may start one server.
const MAX_CONNECTIONS: usize = 8;
/// The limit on the traffic of one connection, in both directions together.
const MAX_TRAFFIC_MIB: usize = 64;

enum HostOutput {
    Line(Bytes),
    Exit(u8),
}

/// Serves the forwarders of one server until `stop` changes, and then stops its processes.
pub async fn run_relay(
    mut transport: MockTransport,
    endpoint: Endpoint,
    log: SharedLog,
    mut stop: watch::Receiver<()>,
) {
    let (output, mut output_receiver) = mpsc::unbounded_channel();
    let mut inputs = HashMap::new();
    let mut connections = JoinSet::new();
    loop {
        tokio::select! {
            event = transport.next_event() => match event {
                TransportEvent::Started(channel) => {
                    let Some(upstream) = open_upstream(&endpoint, &log) else {
                        transport.close_with_exit_code(channel, 1);
                        continue;
                    };
                    let (input, input_receiver) = mpsc::unbounded_channel();
                    inputs.insert(channel, input);
                    let connection = Connection::new(channel, upstream, log.clone(), output.clone());
                    connections.spawn(connection.relay_messages(input_receiver));
                }
                TransportEvent::Line { channel, text, .. } => {
                    if let Some(input) = inputs.get(&channel) {
                        let _ = input.send(text);
                    }
                }
                TransportEvent::InputClosed(channel)
                | TransportEvent::Signalled(channel)
                | TransportEvent::Closed(channel) => drop(inputs.remove(&channel)),
                TransportEvent::Request(..) => {}
            },
            Some((channel, output)) = output_receiver.recv() => match output {
                HostOutput::Line(text) => transport.write(channel, transport.encode_frame(text)),
                HostOutput::Exit(exit_code) => transport.close_with_exit_code(channel, exit_code),
            },
            _ = stop.changed() => break,
        }
    }

    drop(inputs);
    connections.join_all().await;
}

fn open_upstream(endpoint: &Endpoint, log: &SharedLog) -> Option<Upstream> {
    let mut log = lock(log);
    log.connection_count += 1;
    if log.connection_count > MAX_CONNECTIONS {
        return None;
    }

    match Upstream::open(endpoint) {
        Ok(upstream) => Some(upstream),
        Err(error) => {
            log.recording.blocked_cause = Some(format!("cannot start the server: {error}"));
            None
        }
    }
}

/// A request of the host whose response is recorded.
enum PendingRequest {
    Discover,
    Initialize,
    List { cursor: Option<String> },
    Call { index: usize, start_time: Instant },
}

struct Connection {
    channel: ChannelId,
    upstream: Upstream,
    log: SharedLog,
    output: mpsc::UnboundedSender<(ChannelId, HostOutput)>,
    start_time: Instant,
    /// The key is the JSON text of the request's id.
    pending_requests: HashMap<String, PendingRequest>,
    traffic_bytes: usize,
}

impl Connection {
    fn new(
        channel: ChannelId,
        upstream: Upstream,
        log: SharedLog,
        output: mpsc::UnboundedSender<(ChannelId, HostOutput)>,
    ) -> Self {
        Self {
            channel,
            upstream,
            log,
            output,
            start_time: Instant::now(),
            pending_requests: HashMap::new(),
            traffic_bytes: 0,
        }
    }

    /// Relays until either side ends. The forwarder then exits with the server's exit code.
    async fn relay_messages(mut self, mut input: mpsc::UnboundedReceiver<Bytes>) {
        loop {
            tokio::select! {
                line = input.recv() => match line {
                    Some(line) => self.forward_host_line(line),
                    None => break,
                },
                message = self.upstream.receive_message() => match message {
                    Some(message) => self.forward_server_message(message),
                    None => {
                        self.record_server_exit();
                        break;
                    }
                },
            }

            if self.traffic_bytes > MAX_TRAFFIC_MIB << 20 {
                let cause = format!("the server and the host exchanged over {MAX_TRAFFIC_MIB} MiB");
                lock(&self.log).recording.blocked_cause = Some(cause);
                break;
            }
        }

        let exit_code = self.upstream.close().await;
        let exit_code = exit_code.and_then(|code| u8::try_from(code).ok());
        let _ = self
            .output
            .send((self.channel, HostOutput::Exit(exit_code.unwrap_or(1))));
    }

    fn forward_host_line(&mut self, line: Bytes) {
        self.traffic_bytes += line.len();
        // A batch, or a line that cannot be parsed, could contain a call that is not permitted.
        let Ok(message @ Value::Object(_)) = parse_lossy_json(&line) else {
            return;
        };

        let params = &message["params"];
        let mut param_headers = Vec::new();
        let mut log = lock(&self.log);
        let pending_request = match message["method"].as_str() {
            Some("server/discover") => Some(PendingRequest::Discover),
            Some("initialize") => Some(PendingRequest::Initialize),
            Some("tools/list") => {
                let revision = get_stateless_revision(&message);
                log.recording.revision = revision.or(log.recording.revision);
                let cursor = params["cursor"].as_str().map(String::from);
                Some(PendingRequest::List { cursor })
            }
            Some("tools/call") => {
                let Some(index) = log.authorize_call(params) else {
                    self.refuse_call(&message["id"]);
                    return;
                };
                let tool = &log.recording.tools[log.recording.calls[index].tool_index];
                param_headers =
                    HeaderAnnotations::from_schema(&tool.definition["inputSchema"]).headers;
                let start_time = Instant::now();
                Some(PendingRequest::Call { index, start_time })
            }
            _ => None,
        };

        if let Some(request) = pending_request {
            self.pending_requests
                .insert(message["id"].to_string(), request);
        }
        self.upstream.send_message(line, &message, &param_headers);
    }

    fn refuse_call(&self, id: &Value) {
        let reason = "mcproof refused this call, because the mock model did not ask for it";
        let response = build_error_response(id, code::INVALID_REQUEST, reason);
        self.write_line(response.to_string().into());
    }

    fn forward_server_message(&mut self, message: ServerMessage) {
        self.traffic_bytes += message.bytes.len() + 1;
        let is_response = message.value["method"].is_null();
        if is_response
            && let Some(request) = self
                .pending_requests
                .remove(&message.value["id"].to_string())
        {
            self.record_response(request, &message.value);
        }
        self.write_line(message.bytes);
    }

    fn record_response(&self, request: PendingRequest, response: &Value) {
        let mut log = lock(&self.log);
        log.recording
            .startup_duration
            .get_or_insert(self.start_time.elapsed());

        match (request, response.get("result")) {
            (PendingRequest::Call { index, start_time }, _) => {
                log.record_call_response(index, response, start_time.elapsed());
            }
            (PendingRequest::List { cursor }, Some(page)) => {
                log.record_page(cursor.as_deref(), page)
            }
            (PendingRequest::Discover | PendingRequest::Initialize, Some(result)) => {
                log.record_handshake(result);
            }
            (_, None) => {}
        }
    }

    fn record_server_exit(&self) {
        let mut requests = self.pending_requests.values();
        if requests.any(|request| matches!(request, PendingRequest::Discover)) {
            lock(&self.log).recording.exits_on_discover = true;
        }
    }

    fn write_line(&self, line: Bytes) {
        let _ = self.output.send((self.channel, HostOutput::Line(line)));
    }
}
