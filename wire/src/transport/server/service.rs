//! The interface between the server transports and an MCP server's own logic.

use std::sync::Arc;

use http::HeaderMap;

use super::outbound_queue::OutboundSender;
use super::peer::Peer;
use crate::jsonrpc::frame;
use crate::protocol::headers::{self, ParamHeader};
use crate::protocol::{extension, meta, method};
use crate::{RawJson, RawObject, Reply, Revision, RpcError};

/// The part of an `initialize` or `server/discover` result that a [`Service`] supplies.
pub struct ServerDescription {
    pub capabilities: RawJson,
    pub instructions: Option<String>,
}

pub trait Service: Send + Sync + 'static {
    /// Returns the supported revisions, oldest first.
    fn get_revisions(&self) -> &[Revision];

    /// Returns the server's name and version, as an `Implementation` object.
    fn get_server_info(&self) -> &RawJson;

    fn describe_server(&self, call: &ServiceCall)
    -> impl Future<Output = ServerDescription> + Send;

    /// Handles a request. Cancellation drops the future.
    ///
    /// The result is sent unchanged, so pass it through [`ServiceCall::complete_result`] unless it
    /// already has the fields that a stateless revision requires.
    fn handle_call(self: Arc<Self>, call: ServiceCall) -> impl Future<Output = Reply> + Send;

    /// Handles every notification, except one that cancels a request in flight.
    fn handle_notification(&self, _peer: &Arc<Peer>, _method: &str, _params: Option<RawJson>) {}
}

/// One request, with the client's revision and capabilities from either the handshake or the
/// request's `_meta`.
#[derive(Clone)]
pub struct ServiceCall {
    pub id: RawJson,
    pub method: String,
    pub params: RawObject,
    /// The members of `params._meta`.
    pub meta: RawObject,
    pub revision: Revision,
    pub client_capabilities: RawJson,
    pub peer: Arc<Peer>,
    /// The queue for messages that relate to this request.
    pub outbound: OutboundSender,
    /// The request's headers, on Streamable HTTP.
    pub headers: Option<Arc<HeaderMap>>,
}

impl ServiceCall {
    pub fn send_notification(&self, method: &str, params: &RawJson) {
        self.outbound
            .send(frame::encode_notification(method, Some(params)));
    }

    /// Returns whether the client declares `extension_id`, in this request or in its handshake.
    pub fn declares_extension(&self, extension_id: &str) -> bool {
        extension::is_declared(&self.client_capabilities, extension_id)
    }

    pub fn get_progress_token(&self) -> Option<&RawJson> {
        self.meta.get(meta::PROGRESS_TOKEN)
    }

    /// Returns the lowest log level that the client requested, as an index into
    /// [`method::LOG_LEVELS`].
    pub fn get_log_threshold(&self) -> Option<usize> {
        if self.revision.is_modern() {
            method::get_log_severity(&self.meta.get_str(meta::LOG_LEVEL)?)
        } else {
            self.peer.log_threshold()
        }
    }

    /// Sends a server-to-client request, and waits for its response. Only legacy revisions have
    /// such requests.
    pub async fn send_request(&self, method: &str, params: Option<&RawJson>) -> Reply {
        self.peer.send_request(&self.outbound, method, params).await
    }

    /// Compares a tool call's `Mcp-Param-*` headers with its arguments. Only stateless HTTP
    /// requests have these headers.
    pub fn verify_param_headers(&self, param_headers: &[ParamHeader]) -> Result<(), RpcError> {
        match &self.headers {
            Some(request_headers) if self.revision.is_modern() => {
                headers::verify_param_headers(request_headers, &self.params, param_headers)
            }
            _ => Ok(()),
        }
    }

    /// Adds the missing fields that a stateless revision requires to `result`. The default cache
    /// hints disable caching.
    pub fn complete_result(&self, mut result: RawObject, server_info: &RawJson) -> RawJson {
        if !self.revision.is_modern() {
            return result.into();
        }

        let is_interim = result
            .get_str("resultType")
            .is_some_and(|result_type| result_type != "complete");
        let mut set_default = |key, value: RawJson| {
            if result.get(key).is_none() {
                result.set(key, value);
            }
        };
        set_default("resultType", RawJson::from_value("complete"));
        if method::is_cacheable(&self.method) && !is_interim {
            set_default("ttlMs", RawJson::from_value(&0));
            set_default("cacheScope", RawJson::from_value("private"));
        }

        let result_meta = result
            .get_object("_meta")
            .unwrap_or_default()
            .with(meta::SERVER_INFO, server_info.clone());
        result.with("_meta", result_meta).into()
    }
}
