//! The input of the relay stage.

use std::sync::Arc;

use mcproof_wire::RawObject;
use mcproof_wire::transport::server::ServiceCall;

use crate::cache::ListItem;
use crate::downstream::{OutgoingRequest, Server};
use crate::request_context::RequestContext;

/// A client's request whose server has been chosen, and which policy has authorized.
pub struct RoutedRequest<'a> {
    pub call: &'a ServiceCall,
    pub caller: &'a RequestContext,
    pub server: &'a Arc<Server>,
    /// The `params` for the server, before its era's `_meta` keys are added or removed.
    pub params: RawObject,
    pub tool: Option<Arc<ListItem>>,
}

impl RoutedRequest<'_> {
    pub(super) fn is_tool_call(&self) -> bool {
        self.call.method == "tools/call"
    }

    pub(super) fn to_outgoing_request(&self) -> OutgoingRequest<'_> {
        let param_headers = self
            .tool
            .as_ref()
            .map_or(&[][..], |tool| &tool.param_headers);
        OutgoingRequest {
            caller: Some(self.caller),
            param_headers,
            ..OutgoingRequest::new(&self.call.method, &self.params)
        }
    }
}
