//! The only path from routing to the relay. It requires a [`Permit`], so no unauthorized request
//! reaches a server.

use std::sync::Arc;

use futures_util::FutureExt;
use mcproof_wire::protocol::method::ListKind;
use mcproof_wire::transport::server::{Peer, ServiceCall};
use mcproof_wire::{RawJson, RawObject, Reply, RpcError};

use super::links::ResourceLinks;
use super::lookup::{Target, require_permit, to_named_subject};
use crate::cache::ListItem;
use crate::policy::{Action, Permit, Subject, deny};
use crate::relay::{Forwarder, RoutedRequest};
use crate::request_context::RequestContext;
use crate::translate::result::VersionedResponse;

pub struct RequestSender {
    forwarder: Forwarder,
    /// Records the URIs in each result. It is `None` with a single server, which receives every URI
    /// anyway.
    links: Option<Arc<ResourceLinks>>,
}

impl RequestSender {
    pub fn new(forwarder: Forwarder, links: Option<Arc<ResourceLinks>>) -> Self {
        Self { forwarder, links }
    }

    /// Forwards `call` to `target` unchanged, except that it uses the server's name for the tool or
    /// prompt.
    pub async fn forward_call(
        &self,
        target: Target<'_>,
        call: &ServiceCall,
        caller: &RequestContext,
    ) -> Reply {
        let is_schema_wrapped = target
            .item
            .as_ref()
            .is_some_and(|item| item.has_non_object_output);
        if let Some(item) = &target.item {
            call.verify_param_headers(&item.param_headers)?;
        }

        let response = self
            .send_to_target(target, call.params.clone(), call, caller)
            .await?;
        response.into_reply(call, is_schema_wrapped)
    }

    /// Authorizes and sends a request with `params` to `target`. All tool calls and prompt requests
    /// pass through here.
    pub async fn send_to_target(
        &self,
        target: Target<'_>,
        params: RawObject,
        call: &ServiceCall,
        caller: &RequestContext,
    ) -> Result<VersionedResponse, RpcError> {
        let Target { server, name, item } = target;
        let kind = if call.method == "tools/call" {
            ListKind::TOOLS
        } else {
            ListKind::PROMPTS
        };
        let original_name = name.as_str().unwrap_or_default();
        let permit = require_permit(
            server,
            caller,
            Action::Use,
            to_named_subject(kind, &original_name),
        )?;

        self.send_request(
            permit,
            params.with("name", name.clone()),
            item,
            call,
            caller,
        )
        .await
    }

    /// Audits and sends a request. `params` must contain the subject of `permit`, under the name
    /// that the server uses.
    pub async fn send_request(
        &self,
        permit: Permit<'_>,
        mut params: RawObject,
        tool: Option<Arc<ListItem>>,
        call: &ServiceCall,
        caller: &RequestContext,
    ) -> Result<VersionedResponse, RpcError> {
        let server = permit.server;
        if server.policy.is_restrictive() {
            disambiguate_subject(&mut params, permit, caller)?;
        }

        // The audit record states the outcome of admission, which is decided when the connection is
        // opened.
        if server.admission.checks_attestation()
            && let Err(failure) = server.connect(caller).boxed().await
        {
            permit.record_if_not_admitted();
            return Err(server.build_error(failure));
        }
        permit.record_access();

        let response = self
            .forwarder
            .forward_request(RoutedRequest {
                call,
                caller,
                server,
                params,
                tool,
            })
            .await?;
        if let Some(links) = &self.links {
            links.record_links(&response, server, caller);
        }
        Ok(response)
    }

    pub fn cancel_suspended_call(&self, peer: &Arc<Peer>, request_id: &RawJson) {
        self.forwarder.cancel_suspended_call(peer, request_id);
    }
}

/// Ensures that only one member of `params` names the subject. Some JSON parsers use the first of
/// two equal keys, and some ignore letter case, so a server could otherwise read a different value
/// than the one that was authorized.
fn disambiguate_subject(
    params: &mut RawObject,
    permit: Permit<'_>,
    caller: &RequestContext,
) -> Result<(), RpcError> {
    let key = match (permit.action, permit.subject) {
        (Action::Complete, _) => "ref",
        (_, Subject::Tool(_) | Subject::Prompt(_)) => "name",
        _ => "uri",
    };

    let is_case_variant = |other: &RawJson| {
        other
            .as_str()
            .is_some_and(|other| other != key && other.eq_ignore_ascii_case(key))
    };
    if params.iter().any(|(other, _)| is_case_variant(other)) {
        deny(permit.server, &caller.peer, permit.action, permit.subject);
        return Err(RpcError::invalid_params(format!(
            "The request has `{key}` twice, in different letter case"
        )));
    }

    // Setting a member removes its duplicates.
    params.update_member(key, |value| Some(value.clone()));
    Ok(())
}
