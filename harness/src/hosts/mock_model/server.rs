//! The HTTP server of the mock model.

use std::io;
use std::net::{Ipv4Addr, SocketAddr};
use std::sync::{Arc, Mutex};

use bytes::Bytes;
use futures_util::stream;
use http::header::CONTENT_TYPE;
use http::{HeaderValue, Method, Request, Response, StatusCode};
use mcproof_wire::http::listener::serve_connections;
use mcproof_wire::http::response::{ResponseBody, build_empty_response, build_json_response};
use mcproof_wire::jsonrpc::raw_json::parse_value;
use mcproof_wire::lock;
use mcproof_wire::protocol::headers::EVENT_STREAM;
use regex::bytes::{Captures, Regex};
use serde_json::{Value, json};
use tokio::net::TcpListener;
use tokio::task::JoinSet;

use super::api::ModelApi;
use super::messages::{ModelCall, ModelRequest};

const MAX_RECORDED_ADDRESSES: usize = 100;

type CallChooser = Box<dyn FnMut(&ModelRequest<'_>) -> Vec<ModelCall> + Send>;

/// The requests that the mock model did not answer.
#[derive(Clone, Debug, Default)]
pub struct RefusedRequests {
    /// The distinct addresses that the host tried to reach through the proxy.
    pub proxy_addresses: Vec<String>,
    /// Why the last unreadable request to the model could not be parsed.
    pub parse_error: Option<String>,
}

/// Listens on loopback until it is dropped.
pub struct MockModel {
    address: SocketAddr,
    handler: Arc<Mutex<RequestHandler>>,
    _accept_task: JoinSet<()>,
}

impl MockModel {
    /// Starts to serve `api`. `choose_calls` returns the calls of the reply to each request, or
    /// none to end the conversation.
    pub async fn start(
        api: ModelApi,
        choose_calls: impl FnMut(&ModelRequest<'_>) -> Vec<ModelCall> + Send + 'static,
    ) -> io::Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
        let address = listener.local_addr()?;
        let handler = Arc::new(Mutex::new(RequestHandler {
            api,
            address,
            choose_calls: Box::new(choose_calls),
            reply_count: 0,
            refused: RefusedRequests::default(),
        }));

        let task_handler = handler.clone();
        let mut accept_task = JoinSet::new();
        accept_task.spawn(serve_connections(listener, move |request| {
            std::future::ready(lock(&task_handler).handle_request(&request))
        }));
        Ok(Self {
            address,
            handler,
            _accept_task: accept_task,
        })
    }

    pub fn get_url(&self) -> String {
        format!("http://{}", self.address)
    }

    pub fn get_refused_requests(&self) -> RefusedRequests {
        lock(&self.handler).refused.clone()
    }
}

struct RequestHandler {
    api: ModelApi,
    address: SocketAddr,
    choose_calls: CallChooser,
    reply_count: usize,
    refused: RefusedRequests,
}

impl RequestHandler {
    fn handle_request(&mut self, request: &Request<Bytes>) -> Response<ResponseBody> {
        // Only a request to a proxy has an authority in its target.
        if let Some(authority) = request.uri().authority() {
            let is_for_model =
                request.method() != Method::CONNECT && *authority == self.address.to_string();
            if !is_for_model {
                self.record_proxy_address(authority.host());
                return build_empty_response(StatusCode::FORBIDDEN);
            }
        }

        let path = request.uri().path();
        if path.ends_with("/count_tokens") || path.ends_with(":countTokens") {
            // A host that gets an error here estimates the count, and one that gets a fixed count
            // would never truncate a result. So the count is the usual estimate.
            let token_count = request.body().len().div_ceil(4);
            let counts = json!({"input_tokens": token_count, "totalTokens": token_count});
            return build_json_response(StatusCode::OK, counts.to_string().into());
        }
        if request.method() != Method::POST || !self.api.is_generation_path(path) {
            return build_empty_response(StatusCode::NOT_FOUND);
        }

        match parse_lossy_json(request.body()) {
            Ok(body) => self.build_response(path, &body),
            Err(error) => {
                self.refused.parse_error = Some(error.to_string());
                build_empty_response(StatusCode::BAD_REQUEST)
            }
        }
    }

    fn record_proxy_address(&mut self, address: &str) {
        let addresses = &mut self.refused.proxy_addresses;
        let is_new = !addresses.iter().any(|known| known == address);
        if is_new && addresses.len() < MAX_RECORDED_ADDRESSES {
            addresses.push(address.into());
        }
    }

    fn build_response(&mut self, path: &str, body: &Value) -> Response<ResponseBody> {
        let calls = (self.choose_calls)(&self.api.parse_request(body));
        self.reply_count += 1;
        let reply_id = format!("reply_{}", self.reply_count);
        let reply = self.api.build_reply(&reply_id, &calls);
        if !self.api.is_streaming(path, body) {
            return build_json_response(StatusCode::OK, reply.body.to_string().into());
        }

        let mut response =
            Response::new(ResponseBody::Events(Box::pin(stream::iter(reply.events))));
        let media_type = HeaderValue::from_static(EVENT_STREAM);
        response.headers_mut().insert(CONTENT_TYPE, media_type);
        response
    }
}

/// Parses `text`, with U+FFFD in place of each unpaired surrogate. A host in JavaScript writes one
/// when it truncates a string in the middle of a character.
pub fn parse_lossy_json(text: &[u8]) -> serde_json::Result<Value> {
    parse_value(text).or_else(|_| {
        let escapes = Regex::new(
            r"(?i-u)\\\\|\\ud[89ab][0-9a-f]{2}\\ud[c-f][0-9a-f]{2}|(\\ud[89a-f][0-9a-f]{2})",
        )
        .expect("the pattern is valid");
        let replace_unpaired = |captures: &Captures<'_>| match captures.get(1) {
            Some(_) => br"\ufffd".to_vec(),
            None => captures[0].to_vec(),
        };
        parse_value(escapes.replace_all(text, replace_unpaired))
    })
}
