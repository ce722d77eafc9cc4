//! An MCP server inside the test process, on loopback. It records what it receives, and the test
//! controls its responses.
//!
//! | Tool     | Behaviour                                                                                        |
//! |----------|--------------------------------------------------------------------------------------------------|
//! | `reply`  | Responds with the JSON text in the argument `result` or `error`, byte for byte                   |
//! | `mirror` | Returns its `params` as text                                                                     |
//! | `ask`    | Sends an elicitation with the argument `tag` as its message, and returns the tag and the response |
//! | `hold`   | Reports progress, waits for [`MockServer::release_calls`], and then acts like `ask` if it has a `tag` |

use std::mem::DropGuard;
use std::sync::{Arc, Mutex};

use bytes::Bytes;
use http::{HeaderMap, Request, StatusCode};
use mcproof_wire::protocol::method::is_cacheable;
use mcproof_wire::transport::server::http::{
    HttpServer, HttpServerOptions, build_empty_response, build_json_response,
};
use mcproof_wire::transport::server::{
    ChangeEvent, Peer, ServerDescription, Service, ServiceCall, SubscriberRegistry,
    SubscriptionFilter, serve_connections,
};
use mcproof_wire::{RawJson, RawObject, Reply, Revision, RpcError, lock};
use serde_json::{Value, json};
use tokio::sync::{Semaphore, watch};

use super::with_timeout;

const PAGE_SIZE: usize = 3;

pub struct MockService {
    revision: [Revision; 1],
    identity: RawJson,
    pub capabilities: Mutex<Value>,
    pub tools: Mutex<Vec<RawJson>>,
    pub resources: Mutex<Vec<Value>>,
    /// The `ttlMs` and `cacheScope` of its lists and reads.
    pub cache_hints: Mutex<(u64, &'static str)>,
    /// The next POST gets this status with no body, and is not processed.
    pub next_error_status: Mutex<Option<StatusCode>>,
    /// The HTTP status and the JSON-RPC members of the responses to the next POSTs. Each POST pops
    /// the last entry.
    pub queued_responses: Mutex<Vec<(StatusCode, Value)>>,
    pub last_headers: Mutex<HeaderMap>,
    last_session: Mutex<Option<Arc<Peer>>>,
    subscribers: SubscriberRegistry,
    release_permits: Semaphore,
    /// The method of each message received, `held` when a call starts to wait, and `dropped` when
    /// it is cancelled.
    events: watch::Sender<Vec<String>>,
}

pub struct MockServer {
    pub service: Arc<MockService>,
    pub origin: String,
    server: Arc<Mutex<Arc<HttpServer<MockService>>>>,
}

impl MockServer {
    pub fn build_tool(name: &str, description: &str) -> RawJson {
        json!({"name": name, "description": description, "inputSchema": {"type": "object"}}).into()
    }

    pub async fn start(revision: Revision) -> Self {
        let lists = json!({"listChanged": true});
        let resources = json!({"listChanged": true, "subscribe": true});
        let service = Arc::new(MockService {
            revision: [revision],
            identity: json!({"name": "mock", "version": "1"}).into(),
            capabilities:
                json!({"tools": lists, "prompts": lists, "resources": resources, "logging": {}})
                    .into(),
            tools: Mutex::new(
                ["reply", "mirror", "ask", "hold"]
                    .map(|name| Self::build_tool(name, "For tests."))
                    .into(),
            ),
            resources: Mutex::default(),
            cache_hints: Mutex::new((0, "private")),
            next_error_status: Mutex::default(),
            queued_responses: Mutex::default(),
            last_headers: Mutex::default(),
            last_session: Mutex::default(),
            subscribers: SubscriberRegistry::default(),
            release_permits: Semaphore::new(0),
            events: watch::Sender::default(),
        });
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let origin = format!("http://{}", listener.local_addr().unwrap());
        let server = Arc::new(Mutex::new(Arc::new(HttpServer::new(
            service.clone(),
            HttpServerOptions::default(),
        ))));
        let mock = Self {
            service: service.clone(),
            origin,
            server: server.clone(),
        };

        tokio::spawn(serve_connections(
            listener,
            move |request: Request<Bytes>| {
                let server = lock(&server).clone();
                *lock(&service.last_headers) = request.headers().clone();
                let is_post = request.method() == "POST";
                let error_status = if is_post {
                    lock(&service.next_error_status).take()
                } else {
                    None
                };
                let queued_response = if is_post {
                    lock(&service.queued_responses).pop()
                } else {
                    None
                };

                async move {
                    if let Some((status, mut response)) = queued_response {
                        response["jsonrpc"] = "2.0".into();
                        response["id"] =
                            serde_json::from_slice::<Value>(request.body()).unwrap()["id"].clone();
                        return build_json_response(status, response.to_string().into());
                    }
                    match error_status {
                        Some(status) => build_empty_response(status),
                        None if request.uri().path() == "/sse" => {
                            server.handle_sse_request(&request)
                        }
                        None => server.handle_streamable_request(request).await,
                    }
                }
            },
        ));
        mock
    }

    pub fn build_streamable_entry(&self) -> Value {
        json!({"url": format!("{}/mcp", self.origin), "transport": "streamableHttp"})
    }

    /// Returns an HTTP+SSE entry. As on stdio, a server's message there does not identify its call.
    pub fn build_sse_entry(&self) -> Value {
        json!({"url": format!("{}/sse", self.origin)})
    }

    /// Returns an HTTP+SSE entry for a legacy server, so that its messages do not identify their
    /// call. For a stateless server, returns a Streamable HTTP entry, because it supports no other.
    pub fn build_sse_or_streamable_entry(&self) -> Value {
        if self.service.revision[0].is_modern() {
            self.build_streamable_entry()
        } else {
            self.build_sse_entry()
        }
    }

    /// Discards all sessions.
    pub fn restart(&self) {
        *lock(&self.server) = Arc::new(HttpServer::new(
            self.service.clone(),
            HttpServerOptions::default(),
        ));
    }

    pub fn release_calls(&self, count: usize) {
        self.service.release_permits.add_permits(count);
    }

    pub fn announce_change(&self, change: ChangeEvent) {
        self.service
            .subscribers
            .notify_all(&change, RawObject::default());
    }

    /// Notifies the subscribers of `subscribed_uri` that `updated_uri`, a part of it, has changed.
    pub fn announce_update(&self, subscribed_uri: &str, updated_uri: &str) {
        let params = RawObject::default().with("uri", RawJson::from_value(updated_uri));
        self.service
            .subscribers
            .notify_all(&ChangeEvent::Resource(subscribed_uri.into()), params);
    }

    /// Sends a request that belongs to no call on the most recent session.
    pub async fn send_request_outside_call(&self, method: &str) -> Reply {
        let session = lock(&self.service.last_session).clone().unwrap();
        with_timeout("a response", async {
            session
                .send_request(&session.wait_for_standalone_stream().await, method, None)
                .await
        })
        .await
    }

    pub fn count_events(&self, event: &str) -> usize {
        self.service
            .events
            .borrow()
            .iter()
            .filter(|recorded_event| *recorded_event == event)
            .count()
    }

    pub async fn wait_for_events(&self, event: &str, count: usize) {
        let mut events = self.service.events.subscribe();
        with_timeout(
            event,
            events.wait_for(|events| {
                events
                    .iter()
                    .filter(|recorded_event| *recorded_event == event)
                    .count()
                    >= count
            }),
        )
        .await
        .unwrap();
    }
}

fn build_text_result(text: String) -> RawJson {
    json!({"content": [{"type": "text", "text": text}]}).into()
}

impl MockService {
    fn record_event(&self, event: &str) {
        self.events.send_modify(|events| events.push(event.into()));
    }

    async fn wait_for_release(&self, call: &ServiceCall) {
        if let Some(token) = call.get_progress_token() {
            call.send_notification(
                "notifications/progress",
                &json!({"progressToken": token, "progress": 1}).into(),
            );
        }
        let cancellation_guard = DropGuard::new(self, |service| service.record_event("dropped"));
        self.record_event("held");
        self.release_permits.acquire().await.unwrap().forget();
        DropGuard::dismiss(cancellation_guard);
    }

    async fn request_input(&self, call: &ServiceCall, arguments: &Value) -> RawJson {
        let tag = arguments["tag"].as_str().unwrap();
        let method = arguments["method"].as_str().unwrap_or("elicitation/create");
        let default_params =
            json!({"message": tag, "requestedSchema": {"type": "object", "properties": {}}});
        let params = arguments.get("params").unwrap_or(&default_params);

        let reply = if !call.revision.is_modern() {
            call.send_request(method, Some(&params.clone().into()))
                .await
        } else if let Some(responses) = call.params.get("inputResponses")
            && call.params.get_str("requestState").as_deref() == Some("own state")
        {
            Ok(responses.get("q").unwrap())
        } else {
            let requests = json!({"q": {"method": method, "params": params}});
            return json!({
                "resultType": "input_required",
                "inputRequests": requests,
                "requestState": "own state",
            })
            .into();
        };

        match reply {
            Ok(response) => {
                let response: Value = response.parse_as().unwrap();
                build_text_result(format!(
                    "{tag}: {}",
                    response["content"]["word"].as_str().unwrap_or("-")
                ))
            }
            Err(error) => {
                json!({"content": [{"type": "text", "text": error.message()}], "isError": true})
                    .into()
            }
        }
    }

    async fn call_tool(&self, call: &ServiceCall) -> Reply {
        let arguments: Value = call
            .params
            .get("arguments")
            .map_or(Value::Null, |arguments| arguments.parse_as().unwrap());
        let parse_argument = |key: &str| {
            arguments[key]
                .as_str()
                .map(|text| RawJson::parse(&text.to_owned().into()).unwrap())
        };
        if let Some(data) = arguments.get("log") {
            call.send_notification(
                "notifications/message",
                &json!({"level": "error", "data": data}).into(),
            );
        }
        match &*call.params.get_str("name").unwrap() {
            "reply" => {
                parse_argument("result").ok_or_else(|| RpcError(parse_argument("error").unwrap()))
            }
            "ask" => Ok(self.request_input(call, &arguments).await),
            "hold" => {
                self.wait_for_release(call).await;
                Ok(if arguments.get("tag").is_some() {
                    self.request_input(call, &arguments).await
                } else {
                    build_text_result("released".into())
                })
            }
            "mirror" => Ok(build_text_result(call.params.to_json().to_string())),
            other => Ok(build_text_result(format!("{other} was called"))),
        }
    }

    fn list_tools(&self, call: &ServiceCall) -> Reply {
        let cursor = call
            .params
            .get_str("cursor")
            .map_or(Ok(0), |cursor| cursor.parse::<usize>());
        let start = cursor.map_err(|_| RpcError::new(-32602, "Unknown cursor"))?;
        let tools = lock(&self.tools);
        let page_size = PAGE_SIZE.max(tools.len() / 10);
        let end = start + page_size;

        let items = tools.iter().skip(start).take(page_size).cloned();
        let mut page = RawObject::default().with("tools", RawJson::from_items(items));
        if end < tools.len() {
            page.set("nextCursor", RawJson::from_value(&end.to_string()));
        }
        Ok(page.into())
    }
}

impl Service for MockService {
    fn get_revisions(&self) -> &[Revision] {
        &self.revision
    }

    fn get_server_info(&self) -> &RawJson {
        &self.identity
    }

    async fn describe_server(&self, call: &ServiceCall) -> ServerDescription {
        self.record_event(&call.method);
        *lock(&self.last_session) = Some(call.peer.clone());
        self.subscribers
            .update_session_filter(&call.peer, |filter| {
                filter.tools_list_changed = true;
                filter.prompts_list_changed = true;
            });
        ServerDescription {
            capabilities: lock(&self.capabilities).clone().into(),
            instructions: None,
        }
    }

    async fn handle_call(self: Arc<Self>, call: ServiceCall) -> Reply {
        let uri = call.params.get_str("uri").unwrap_or_default().into_owned();
        if call.method == "resources/subscribe" {
            self.subscribers
                .update_session_filter(&call.peer, |filter| {
                    filter.resource_subscriptions.push(uri.clone())
                });
        }

        self.record_event(&call.method);
        if uri == "mock:hold" || call.method == "prompts/get" {
            self.wait_for_release(&call).await;
        }

        let result: RawJson = match call.method.as_str() {
            "tools/call" => self.call_tool(&call).await?,
            "tools/list" => self.list_tools(&call)?,
            "prompts/list" => json!({"prompts": [{"name": "hold"}]}).into(),
            "resources/list" => json!({"resources": *lock(&self.resources)}).into(),
            "resources/read" if uri.starts_with("mock:") => {
                let read_count = self
                    .events
                    .borrow()
                    .iter()
                    .filter(|recorded_event| *recorded_event == "resources/read")
                    .count();
                json!({"contents": [{"uri": uri, "text": format!("read {read_count}")}]}).into()
            }
            "resources/read" => {
                return Err(RpcError::new(
                    call.revision.get_features().resource_not_found,
                    "Not found",
                ));
            }
            "subscriptions/listen" => self
                .subscribers
                .serve_subscription(&call, SubscriptionFilter::from_call(&call)?)
                .await
                .into(),
            "resources/subscribe" | "resources/unsubscribe" | "logging/setLevel" => {
                RawJson::EMPTY_OBJECT
            }
            method => return Err(RpcError::method_not_found(method)),
        };
        if !call.revision.is_modern() {
            return Ok(result);
        }

        let mut members = result.to_object().unwrap();
        if is_cacheable(&call.method) {
            let (lifetime, scope) = *lock(&self.cache_hints);
            members = members
                .with("ttlMs", RawJson::from_value(&lifetime))
                .with("cacheScope", RawJson::from_value(scope));
        }
        Ok(call.complete_result(members, &self.identity))
    }

    fn handle_notification(&self, _peer: &Arc<Peer>, method: &str, _params: Option<RawJson>) {
        self.record_event(method);
    }
}
