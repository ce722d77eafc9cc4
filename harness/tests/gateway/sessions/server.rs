//! A legacy server on loopback with state for each session, and with roots that it applies late, as
//! real servers do.
//!
//! | Tool    | Behaviour                                                                                     |
//! |---------|-----------------------------------------------------------------------------------------------|
//! | `add`   | Adds `name` to the session's state, and returns the state                                     |
//! | `hold`  | Waits for [`StatefulServer::release_call`], adds `name`, and with `asks` elicits before it returns |
//! | `roots` | Returns the roots that it has applied, and the client's capabilities                          |
//! | `typed` | As `add`, with an `outputSchema`                                                              |

use std::collections::{BTreeSet, HashMap};
use std::mem::DropGuard;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use bytes::Bytes;
use http::Request;
use mcproof_wire::transport::server::http::{HttpServer, HttpServerOptions};
use mcproof_wire::transport::server::{
    Peer, ServerDescription, Service, ServiceCall, serve_connections,
};
use mcproof_wire::{RawJson, Reply, Revision, RpcError, lock};
use serde_json::{Value, json};
use tokio::sync::watch;

use crate::support::{LEGACY, with_timeout};

/// Simulates a server's startup work before it requests roots, and the I/O with which it validates
/// them.
const ROOTS_DELAY: Duration = Duration::from_millis(20);

/// The notifications at which the server asks for roots.
pub const ROOTS_AT_START: &[&str] = &["notifications/initialized"];
pub const ROOTS_AT_EACH_CHANGE: &[&str] = &[
    "notifications/initialized",
    "notifications/roots/list_changed",
];

struct StatefulService {
    identity: RawJson,
    roots_triggers: &'static [&'static str],
    /// The state of each session: the names that have been added, by the id of the session's peer.
    names: Mutex<HashMap<u64, BTreeSet<String>>>,
    roots: Arc<Mutex<HashMap<u64, Value>>>,
    events: watch::Sender<BTreeSet<String>>,
}

pub struct StatefulServer {
    origin: String,
    state: Arc<StatefulService>,
    http_server: Arc<Mutex<Arc<HttpServer<StatefulService>>>>,
}

impl StatefulServer {
    pub async fn start(roots_triggers: &'static [&'static str]) -> Self {
        let state = Arc::new(StatefulService {
            identity: json!({"name": "stateful", "version": "1"}).into(),
            roots_triggers,
            names: Mutex::default(),
            roots: Arc::default(),
            events: watch::Sender::default(),
        });
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let origin = format!("http://{}", listener.local_addr().unwrap());
        let http_server = Arc::new(Mutex::new(Arc::new(HttpServer::new(
            state.clone(),
            HttpServerOptions::default(),
        ))));

        let current = http_server.clone();
        tokio::spawn(serve_connections(
            listener,
            move |request: Request<Bytes>| {
                let server = lock(&current).clone();
                async move {
                    if request.uri().path() == "/sse" {
                        server.handle_sse_request(&request)
                    } else {
                        server.handle_streamable_request(request).await
                    }
                }
            },
        ));
        Self {
            origin,
            state,
            http_server,
        }
    }

    /// Returns an HTTP+SSE entry. As on stdio, a server's request there does not identify its call.
    pub fn build_sse_entry(&self) -> Value {
        json!({"url": format!("{}/sse", self.origin)})
    }

    pub fn build_streamable_entry(&self) -> Value {
        json!({"url": format!("{}/mcp", self.origin), "transport": "streamableHttp"})
    }

    pub fn discard_sessions(&self) {
        *lock(&self.http_server) = Arc::new(HttpServer::new(
            self.state.clone(),
            HttpServerOptions::default(),
        ));
    }

    pub fn release_call(&self, name: &str) {
        self.state.record_event("released", name);
    }

    /// `kind` is `held`, `added` or `cancelled`.
    pub async fn wait_for_event(&self, kind: &str, name: &str) {
        with_timeout(
            &format!("{kind} {name}"),
            self.state.wait_for_event(kind, name),
        )
        .await;
    }
}

impl StatefulService {
    fn record_event(&self, kind: &str, name: &str) {
        self.events
            .send_modify(|events| _ = events.insert(format!("{kind} {name}")));
    }

    async fn wait_for_event(&self, kind: &str, name: &str) {
        let event = format!("{kind} {name}");
        self.events
            .subscribe()
            .wait_for(|events| events.contains(&event))
            .await
            .unwrap();
    }

    fn add_name(&self, call: &ServiceCall, name: &str) -> String {
        let mut names = lock(&self.names);
        let session_names = names.entry(call.peer.id()).or_default();
        session_names.insert(name.into());
        self.record_event("added", name);
        Vec::from_iter(session_names.iter().cloned()).join(" ")
    }

    async fn wait_for_release(&self, call: &ServiceCall, name: &str, asks: bool) -> String {
        let cancellation = DropGuard::new((), |()| self.record_event("cancelled", name));
        self.record_event("held", name);
        self.wait_for_event("released", name).await;

        let mut text = self.add_name(call, name);
        if asks {
            let params =
                json!({"message": name, "requestedSchema": {"type": "object", "properties": {}}});
            let reply = call
                .send_request("elicitation/create", Some(&params.into()))
                .await;
            text += &reply.map_or_else(|error| error.message(), |reply| format!(", {reply}"));
        }

        DropGuard::dismiss(cancellation);
        text
    }

    async fn call_tool(&self, call: &ServiceCall) -> String {
        let arguments: Value = call.params.get("arguments").unwrap().parse_as().unwrap();
        let name = arguments["name"].as_str().unwrap_or_default();
        match &*call.params.get_str("name").unwrap() {
            "hold" => {
                self.wait_for_release(call, name, arguments["asks"] == true)
                    .await
            }
            "roots" => {
                let capabilities: Value = call.client_capabilities.parse_as().unwrap();
                json!({
                    "roots": lock(&self.roots).get(&call.peer.id()),
                    "capabilities": capabilities,
                })
                .to_string()
            }
            _ => self.add_name(call, name),
        }
    }
}

impl Service for StatefulService {
    fn get_revisions(&self) -> &[Revision] {
        &[LEGACY]
    }

    fn get_server_info(&self) -> &RawJson {
        &self.identity
    }

    async fn describe_server(&self, _call: &ServiceCall) -> ServerDescription {
        ServerDescription {
            capabilities: json!({"tools": {}}).into(),
            instructions: None,
        }
    }

    async fn handle_call(self: Arc<Self>, call: ServiceCall) -> Reply {
        match call.method.as_str() {
            "tools/list" => {
                let schema = json!({"type": "object"});
                let mut tools = ["typed", "add", "hold", "roots"]
                    .map(|name| json!({"name": name, "inputSchema": schema}));
                tools[0]["outputSchema"] = schema;
                Ok(json!({"tools": tools}).into())
            }
            "tools/call" => Ok(
                json!({"content": [{"type": "text", "text": self.call_tool(&call).await}]}).into(),
            ),
            method => Err(RpcError::method_not_found(method)),
        }
    }

    /// Requests roots even from a client that does not declare them.
    fn handle_notification(&self, peer: &Arc<Peer>, method: &str, _params: Option<RawJson>) {
        if !self.roots_triggers.contains(&method) {
            return;
        }
        let peer = peer.clone();
        let roots = self.roots.clone();
        tokio::spawn(async move {
            tokio::time::sleep(ROOTS_DELAY).await;
            if let Ok(result) = peer
                .send_request(&peer.wait_for_standalone_stream().await, "roots/list", None)
                .await
            {
                tokio::time::sleep(ROOTS_DELAY).await;
                lock(&roots).insert(peer.id(), result.get("roots").unwrap().parse_as().unwrap());
            }
        });
    }
}
