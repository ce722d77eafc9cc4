//! Builds servers, connections and callers for unit tests that run with paused time.
//!
//! No test waits for I/O. The gateway's requests go to a socket that never responds, and the test
//! injects the server's messages with [`receive_message`].

use std::net::TcpListener;
use std::sync::Arc;
use std::time::Duration;

use mcproof_wire::transport::client::StreamId;
use mcproof_wire::transport::server::{OutboundSender, Peer, Principal, ServiceCall};
use mcproof_wire::{Frame, RawJson, RawObject, Revision};
use serde_json::{Value, json};

use super::connection::Connection;
use super::context::SharedState;
use super::handshake::HandshakeResult;
use super::inbound;
use super::login::LoginSettings;
use super::server::Server;
use super::session::DownstreamSession;
use crate::access_rules::{Patterns, Policy};
use crate::cache::{ListDiskCache, NamePrefix, ResourceCache};
use crate::config::ServerConfig;
use crate::omcp::AdmissionController;
use crate::request_context::RequestContext;

pub const INPUT_TIMEOUT: Duration = Duration::from_secs(600);

/// Creates a `tools/call` from a stateless HTTP client that supports elicitation.
pub fn create_call(principal: &str, params: Value) -> ServiceCall {
    ServiceCall {
        id: RawJson::from_value(&1),
        method: "tools/call".into(),
        params: RawJson::from(params).to_object().unwrap(),
        meta: RawObject::default(),
        revision: Revision::NEWEST,
        client_capabilities: json!({"elicitation": {}}).into(),
        peer: Peer::with_principal(Principal(Some(principal.into()))),
        outbound: OutboundSender::new().0,
        headers: None,
    }
}

pub fn create_caller(principal: &str) -> RequestContext {
    RequestContext::new(&create_call(principal, json!({"name": "t"})), false)
}

/// Creates the server `test` of an HTTP gateway from its configuration `entry`.
pub fn create_server(entry: Value) -> Arc<Server> {
    let config = ServerConfig {
        name: "test".into(),
        entry: serde_json::from_value(entry.clone()).unwrap(),
        options: serde_json::from_value(entry).unwrap(),
        policy: Policy::new(Patterns {
            allow: None,
            deny: &[],
            allow_prompts: None,
            allow_resources: None,
        })
        .unwrap(),
    };
    let shared = SharedState {
        subscribers: Arc::default(),
        resource_cache: ResourceCache::default(),
        login_settings: LoginSettings {
            state_directory: "no-such-directory".into(),
            flags: Vec::new(),
        },
        input_timeout: INPUT_TIMEOUT,
        logs_server_stderr: false,
        is_single_client: false,
    };
    let admission = AdmissionController::new("test", Default::default(), None, None);
    Server::new(
        config,
        admission,
        NamePrefix::default(),
        ListDiskCache::default(),
        Arc::new(shared),
    )
}

/// A Streamable HTTP server that never responds.
pub struct UnresponsiveServer {
    pub server: Arc<Server>,
    _listener: TcpListener,
}

impl UnresponsiveServer {
    /// `options` has the other keys of the server's entry.
    pub fn new(mut options: Value) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        options["url"] = format!("http://{}/mcp", listener.local_addr().unwrap()).into();
        options["transport"] = "streamableHttp".into();
        Self {
            server: create_server(options),
            _listener: listener,
        }
    }

    /// Gives the session of `principal` a new connection, as if the server had completed a
    /// handshake in `revision`.
    pub fn connect(&self, principal: &str, revision: Revision) -> Arc<Connection> {
        let caller = create_caller(principal);
        let session = self.server.get_session(&caller).unwrap();
        let owner = Arc::<DownstreamSession>::downgrade(&session);
        let endpoint = self.server.get_endpoint().unwrap();
        let (connection, _events) =
            Connection::open(&session.server, endpoint, Some(owner)).unwrap();

        let handshake =
            HandshakeResult::new(revision, &json!({"capabilities": {"tools": {}}}).into());
        connection.handshake.set(handshake.clone()).unwrap();
        self.server.set_last_handshake(Some(handshake));
        session.store_connection(&connection, caller.capabilities);
        connection
    }
}

/// Handles `message` as if the server had sent it on a stream that identifies no call.
pub fn receive_message(connection: &Arc<Connection>, mut message: Value) {
    message["jsonrpc"] = "2.0".into();
    let Ok(Frame::Single(message)) = Frame::parse(&message.to_string().into()) else {
        panic!("not a JSON-RPC message: {message}");
    };
    inbound::handle_message(connection, StreamId::MAIN, message);
}

pub fn build_elicitation_request() -> Value {
    let params =
        json!({"message": "Name?", "requestedSchema": {"type": "object", "properties": {}}});
    json!({"id": "elicitation", "method": "elicitation/create", "params": params})
}

/// Returns how many of the gateway's requests are in flight.
pub fn count_pending_requests(connection: &Connection) -> usize {
    connection.lock_state().pending_requests.len()
}

/// Returns how many of the server's requests are unanswered.
pub fn count_server_requests(connection: &Connection) -> usize {
    connection.lock_state().server_requests.len()
}
