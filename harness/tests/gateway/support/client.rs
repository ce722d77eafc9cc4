//! An MCP client that sends only what a test tells it to, and queues incoming messages until the
//! test takes them.

use std::collections::HashMap;

use http::{HeaderMap, HeaderValue};
use mcproof_wire::jsonrpc::frame;
use mcproof_wire::protocol::{headers, meta};
use mcproof_wire::transport::client::{
    ClientTransport, Endpoint, EventReceiver, StreamEvent, StreamId,
};
use mcproof_wire::{RawJson, RawObject, Revision};
use serde_json::{Value, json};

use super::with_timeout;

pub struct TestClient {
    pub transport: ClientTransport,
    /// The result of `initialize` or `server/discover`.
    pub handshake_result: Value,
    /// The messages that have arrived and not been taken.
    pub inbox: Vec<RawJson>,
    events: EventReceiver,
    revision: Revision,
    capabilities: Value,
    last_id: u64,
    streams: HashMap<u64, StreamId>,
}

impl TestClient {
    pub async fn connect(endpoint: &Endpoint, revision: Revision, capabilities: Value) -> Self {
        let (transport, events) = ClientTransport::open(endpoint).unwrap();
        let mut client = Self {
            transport,
            handshake_result: Value::Null,
            inbox: Vec::new(),
            events,
            revision,
            capabilities,
            last_id: 0,
            streams: HashMap::new(),
        };
        if revision.is_modern() {
            client.handshake_result =
                client.send_request("server/discover", json!({})).await["result"].take();
            return client;
        }

        let client_info = json!({"name": "test", "version": "1"});
        let params = json!({
            "protocolVersion": revision,
            "capabilities": client.capabilities,
            "clientInfo": client_info,
        });
        client.handshake_result = client.send_request("initialize", params).await["result"].take();
        let initialized = client.send_notification("notifications/initialized", json!({}));

        if let Some(http) = client.transport.as_http().cloned() {
            // Wait for both HTTP responses, so that the gateway can send notifications from now on.
            while client.read_event().await != initialized {}
            let standalone = http.start_request(http.build_get());
            while client.read_event().await != standalone {}
        }
        client
    }

    /// Reads one event, and returns the id of its stream.
    async fn read_event(&mut self) -> StreamId {
        let (stream, event) = with_timeout("the gateway", self.events.recv())
            .await
            .unwrap();
        match (event, &self.transport) {
            (StreamEvent::Body(bytes), _) => self.inbox.push(RawJson::parse(&bytes).unwrap()),
            (StreamEvent::Sse(event), _) => self.inbox.extend(
                event
                    .get_message()
                    .map(|bytes| RawJson::parse(bytes).unwrap()),
            ),
            (StreamEvent::Head { headers, .. }, ClientTransport::Http(http)) => {
                if let Some(session_id) = headers.get(headers::SESSION_ID) {
                    http.set_header(headers::SESSION_ID, session_id.clone());
                }
            }
            (StreamEvent::End { .. }, ClientTransport::Stdio(stdio)) => {
                panic!("the gateway has ended: {}", stdio.child().get_stderr_tail())
            }
            _ => {}
        }
        stream
    }

    /// Removes and returns the first message that matches `predicate`. Waits for one if necessary.
    async fn take_message(&mut self, predicate: impl Fn(&RawObject) -> bool) -> RawJson {
        loop {
            if let Some(index) = self
                .inbox
                .iter()
                .position(|message| predicate(&message.to_object().unwrap()))
            {
                return self.inbox.remove(index);
            }
            self.read_event().await;
        }
    }

    pub async fn next_message(&mut self) -> Value {
        self.take_message(|_| true).await.parse_as().unwrap()
    }

    /// Sends a request, and returns its id.
    pub fn start_request(&mut self, method: &str, params: impl Into<RawJson>) -> u64 {
        let mut params = params.into().to_object().unwrap();
        let mut http_headers = HeaderMap::new();
        if self.revision.is_modern() {
            let metadata = params
                .get_object("_meta")
                .unwrap_or_default()
                .with(meta::PROTOCOL_VERSION, RawJson::from_value(&self.revision));
            params.set(
                "_meta",
                metadata.with(meta::CLIENT_CAPABILITIES, self.capabilities.clone()),
            );
            http_headers = headers::build_request_headers(method, &params, &[]);
            http_headers.insert(
                headers::PROTOCOL_VERSION,
                HeaderValue::from_static(self.revision.as_str()),
            );
        }

        self.last_id += 1;
        let stream = self.transport.send(
            frame::encode_request(
                &RawJson::from_value(&self.last_id),
                method,
                Some(&params.into()),
            ),
            http_headers,
        );
        self.streams.insert(self.last_id, stream);
        self.last_id
    }

    pub fn send_notification(&self, method: &str, params: Value) -> StreamId {
        self.transport.send(
            frame::encode_notification(method, Some(&params.into())),
            HeaderMap::new(),
        )
    }

    /// A stateless HTTP request is cancelled by closing its stream, and any other by a
    /// notification.
    pub fn cancel_request(&self, id: u64) {
        if let Some(http) = self.transport.as_http()
            && self.revision.is_modern()
        {
            http.abort_stream(self.streams[&id]);
        } else {
            self.send_notification("notifications/cancelled", json!({"requestId": id}));
        }
    }

    /// Returns the response to request `id`, with the bytes that the gateway sent.
    pub async fn wait_for_raw_response(&mut self, id: u64) -> RawJson {
        self.take_message(|message| {
            message.get("method").is_none() && message.get("id") == Some(&RawJson::from_value(&id))
        })
        .await
    }

    pub async fn wait_for_response(&mut self, id: u64) -> Value {
        self.wait_for_raw_response(id).await.parse_as().unwrap()
    }

    /// Returns the next request or notification with this `method`.
    pub async fn wait_for_message(&mut self, method: &str) -> Value {
        self.take_message(|message| message.get_str("method").as_deref() == Some(method))
            .await
            .parse_as()
            .unwrap()
    }

    pub fn send_response(&self, request: &Value, result: Value) {
        self.transport.send(
            frame::encode_response(Some(&request["id"].clone().into()), &Ok(result.into())),
            HeaderMap::new(),
        );
    }

    pub async fn send_request(&mut self, method: &str, params: Value) -> Value {
        let id = self.start_request(method, params);
        self.wait_for_response(id).await
    }

    pub fn start_call(&mut self, tool: &str, arguments: Value) -> u64 {
        self.start_request("tools/call", json!({"name": tool, "arguments": arguments}))
    }

    pub async fn call_tool(&mut self, tool: &str, arguments: Value) -> Value {
        let id = self.start_call(tool, arguments);
        self.wait_for_response(id).await
    }

    pub async fn list_tools(&mut self) -> Value {
        self.send_request("tools/list", json!({})).await["result"]["tools"].take()
    }

    pub async fn find_tools(&mut self, arguments: Value) -> Value {
        self.call_tool("find", arguments).await["result"]["structuredContent"].take()
    }

    /// Subscribes to the resource `uri`. A stateless client also subscribes to list changes.
    pub async fn subscribe(&mut self, uri: &str) {
        if self.revision.is_modern() {
            let filter = json!({
                "toolsListChanged": true,
                "promptsListChanged": true,
                "resourceSubscriptions": [uri],
            });
            self.start_request("subscriptions/listen", json!({"notifications": filter}));
            let granted = self
                .wait_for_message("notifications/subscriptions/acknowledged")
                .await;
            assert_eq!(
                granted["params"]["notifications"]["resourceSubscriptions"],
                json!([uri])
            );
        } else {
            assert_eq!(
                self.send_request("resources/subscribe", json!({"uri": uri}))
                    .await["result"],
                json!({})
            );
        }
    }

    /// Closes the stdin of a stdio gateway, asserts that it exits cleanly, and returns its stderr.
    pub async fn close(self) -> String {
        let exit_report = self
            .transport
            .close(std::time::Duration::from_secs(30))
            .await
            .unwrap();
        assert!(
            exit_report.status.unwrap().success() && exit_report.leaked_processes.is_empty(),
            "{exit_report:?}"
        );
        if let ClientTransport::Stdio(stdio) = &self.transport {
            stdio.child().get_stderr_tail()
        } else {
            String::new()
        }
    }
}
