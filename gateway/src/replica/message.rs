//! The messages that replicas send each other through the store. Their serialized form is part of
//! the stored format.

use std::sync::Arc;

use http::{HeaderMap, HeaderName, HeaderValue};
use mcproof_wire::transport::server::{OutboundSender, Peer, Principal, ServiceCall};
use mcproof_wire::{RawJson, Revision};
use serde::{Deserialize, Serialize};

use crate::task_command::{TaskCommand, TaskId};

#[derive(Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum ReplicaMessage {
    #[serde(rename = "wish")]
    TaskCommand(TaskId, TaskCommand),
    /// A message about the relayed retry with this id.
    Relay(String, RelayMessage),
}

/// `Retry` and `Withdrawn` go from the replica that received the retry (the origin) to the one
/// where its call is suspended (the owner). The other variants go back to the origin.
#[derive(Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum RelayMessage {
    Retry(Box<RelayedRetry>),
    /// The origin has stopped waiting.
    Withdrawn,
    /// The owner is still working on the retry.
    #[serde(rename = "pulse")]
    Heartbeat,
    Notification(RawJson),
    Result(RawJson),
    Error(RawJson),
}

/// A client's request. It has the name of the client's bearer token, and never the token itself.
#[derive(Deserialize, Serialize)]
pub struct RelayedRetry {
    /// The name of the replica that received the request.
    pub(super) origin: String,
    principal: Option<String>,
    id: RawJson,
    method: String,
    params: RawJson,
    revision: Revision,
    capabilities: RawJson,
    /// Only the `Mcp-Param-*` headers, which the owner checks against the tool's schema.
    headers: Option<Vec<(String, Vec<u8>)>>,
}

impl RelayedRetry {
    pub(super) fn new(call: &ServiceCall, origin: &str) -> Self {
        Self {
            origin: origin.into(),
            principal: call.peer.principal().0.as_deref().map(String::from),
            id: call.id.clone(),
            method: call.method.clone(),
            params: call.params.to_json(),
            revision: call.revision,
            capabilities: call.client_capabilities.clone(),
            headers: call.headers.as_deref().map(encode_param_headers),
        }
    }

    pub(super) fn into_call(self, outbound: OutboundSender) -> ServiceCall {
        let params = self.params.to_object().unwrap_or_default();
        ServiceCall {
            id: self.id,
            method: self.method,
            meta: params.get_object("_meta").unwrap_or_default(),
            params,
            revision: self.revision,
            client_capabilities: self.capabilities,
            peer: Peer::with_principal(Principal(self.principal.map(Arc::from))),
            outbound,
            headers: self.headers.map(decode_headers).map(Arc::new),
        }
    }
}

fn encode_param_headers(headers: &HeaderMap) -> Vec<(String, Vec<u8>)> {
    let param_headers = headers
        .iter()
        .filter(|(name, _)| name.as_str().starts_with("mcp-param-"));
    param_headers
        .map(|(name, value)| (name.to_string(), value.as_bytes().into()))
        .collect()
}

fn decode_headers(pairs: Vec<(String, Vec<u8>)>) -> HeaderMap {
    let mut headers = HeaderMap::new();
    for (name, value) in pairs {
        if let (Ok(name), Ok(value)) = (HeaderName::try_from(name), HeaderValue::try_from(value)) {
            headers.append(name, value);
        }
    }
    headers
}
