//! An MCP server inside the test process, on loopback, that answers every request with one
//! function.

use std::sync::{Arc, Mutex};

use mcproof_wire::transport::server::http::{HttpServer, HttpServerOptions};
use mcproof_wire::transport::server::{ServerDescription, Service, ServiceCall, serve_connections};
use mcproof_wire::{RawJson, Reply, Revision, RpcError, lock};
use serde_json::{Value, json};

/// Returns the result, or `None` for error -32602.
type Handler = Box<dyn Fn(&ServiceCall) -> Option<Value> + Send + Sync>;

pub struct StubServer {
    /// The server's entry for a gateway's configuration.
    pub entry: Value,
    pub instructions: Mutex<Option<String>>,
    revision: [Revision; 1],
    identity: RawJson,
    capabilities: RawJson,
    handler: Handler,
    methods: Mutex<Vec<String>>,
}

impl StubServer {
    pub async fn start(
        revision: Revision,
        capabilities: Value,
        handler: impl Fn(&ServiceCall) -> Option<Value> + Send + Sync + 'static,
    ) -> Arc<Self> {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}/mcp", listener.local_addr().unwrap());
        let stub = Arc::new(Self {
            entry: json!({"url": url, "transport": "streamableHttp"}),
            instructions: Mutex::default(),
            revision: [revision],
            identity: json!({"name": "stub", "version": "1"}).into(),
            capabilities: capabilities.into(),
            handler: Box::new(handler),
            methods: Mutex::default(),
        });
        let server = Arc::new(HttpServer::new(stub.clone(), HttpServerOptions::default()));
        tokio::spawn(serve_connections(listener, move |request| {
            let server = server.clone();
            async move { server.handle_streamable_request(request).await }
        }));
        stub
    }

    pub fn count_requests(&self, method: &str) -> usize {
        lock(&self.methods)
            .iter()
            .filter(|received_method| *received_method == method)
            .count()
    }
}

impl Service for StubServer {
    fn get_revisions(&self) -> &[Revision] {
        &self.revision
    }

    fn get_server_info(&self) -> &RawJson {
        &self.identity
    }

    async fn describe_server(&self, call: &ServiceCall) -> ServerDescription {
        lock(&self.methods).push(call.method.clone());
        ServerDescription {
            capabilities: self.capabilities.clone(),
            instructions: lock(&self.instructions).clone(),
        }
    }

    async fn handle_call(self: Arc<Self>, call: ServiceCall) -> Reply {
        lock(&self.methods).push(call.method.clone());
        let result = (self.handler)(&call)
            .ok_or_else(|| RpcError::invalid_params("The stub has no such thing"))?;
        Ok(call.complete_result(RawJson::from(result).to_object().unwrap(), &self.identity))
    }
}
