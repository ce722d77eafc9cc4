//! A message or HTTP request that has been built, and not yet sent.

use bytes::Bytes;
use http::Method;
use mcproof_wire::protocol::extension;
use mcproof_wire::protocol::method::{ListKind, get_subject_parameter};
use serde_json::Value;
use url::Url;

use crate::load::steps::HttpDelivery;
use crate::mcp_client;
use crate::transcript::{Label, MessageKind};

/// Part of every generated name that should not exist on the server.
pub const NONEXISTENT_NAME_PREFIX: &str = "mcproof-no-such";

pub struct OutgoingMessage {
    pub label: Label,
    pub kind: MessageKind,
    pub request: Value,
    /// The exact bytes to send instead of the serialized `request`. On stdio, each chunk is a
    /// separate write.
    pub chunks: Vec<Bytes>,
    /// HTTP headers to override. The value `None` removes a header.
    pub headers: Vec<(String, Option<String>)>,
    /// Set for an HTTP request that carries no message.
    pub http: Option<HttpTarget>,
    /// Set if `send_direct_request` sends the HTTP request, instead of the transport.
    pub delivery: Option<HttpDelivery>,
}

pub struct HttpTarget {
    pub method: Method,
    /// `None` means the MCP endpoint.
    pub url: Option<Url>,
}

impl OutgoingMessage {
    pub fn new(label: Label, kind: MessageKind, request: Value) -> Self {
        Self {
            label,
            kind,
            request,
            chunks: Vec::new(),
            headers: Vec::new(),
            http: None,
            delivery: None,
        }
    }

    pub fn notification(label: Label, method: &str, params: Value) -> Self {
        Self::new(
            label,
            MessageKind::Notification,
            mcp_client::build_notification(method, params),
        )
    }

    pub fn http(label: Label, method: Method, url: Option<Url>) -> Self {
        Self {
            http: Some(HttpTarget { method, url }),
            ..Self::new(label, MessageKind::Http, Value::Null)
        }
    }

    pub(super) fn encode_body(&self) -> Bytes {
        if self.chunks.is_empty() && self.http.is_none() {
            self.request.to_string().into()
        } else {
            self.chunks.concat().into()
        }
    }

    /// Returns the tool, prompt, resource or list that the request refers to, unless its name is a
    /// nonexistent one.
    pub(super) fn get_subject(&self) -> Option<String> {
        let method = self.request["method"].as_str()?;
        let params = &self.request["params"];
        let is_list = ListKind::from_method(method).is_some() || method == ListKind::SKILLS.method;

        let subject = match get_subject_parameter(method) {
            Some(key) => &params[key],
            None if is_list => &self.request["method"],
            None if extension::find_method(method).is_some() => &params["uri"],
            None => params["ref"].get("name").unwrap_or(&params["ref"]["uri"]),
        };
        subject
            .as_str()
            .filter(|name| !name.contains(NONEXISTENT_NAME_PREFIX))
            .map(String::from)
    }
}
