//! Serves `completion/complete`: finds and authorizes the prompt or template that the request
//! refers to.

use std::sync::Arc;

use mcproof_wire::protocol::method::ListKind;
use mcproof_wire::transport::server::ServiceCall;
use mcproof_wire::{RawJson, RawObject, Reply, RpcError, code};
use serde_json::json;

use super::lookup::require_permit;
use super::sender::RequestSender;
use super::server_set::ServerSet;
use super::tools_and_prompts::resolve_name;
use super::uri_router::UriRouter;
use crate::policy::{Action, Permit, Subject};
use crate::request_context::RequestContext;
use crate::translate::result::VersionedResponse;

pub struct CompletionHandler {
    servers: Arc<ServerSet>,
    uri_router: Arc<UriRouter>,
    sender: Arc<RequestSender>,
}

impl CompletionHandler {
    pub fn new(
        servers: Arc<ServerSet>,
        uri_router: Arc<UriRouter>,
        sender: Arc<RequestSender>,
    ) -> Self {
        Self {
            servers,
            uri_router,
            sender,
        }
    }

    pub async fn complete_argument(&self, call: &ServiceCall, caller: &RequestContext) -> Reply {
        let reference = call.params.get_object("ref").unwrap_or_default();
        let completion = match (
            reference.get_str("type").as_deref(),
            reference.get_str("name"),
            reference.get_str("uri"),
        ) {
            (Some("ref/prompt"), Some(name), _) => {
                self.complete_prompt(&name, &reference, call, caller)
                    .await?
            }
            (Some("ref/resource"), _, Some(uri)) => {
                self.complete_template(&uri, &reference, call, caller)
                    .await?
            }
            _ => {
                return Err(RpcError::invalid_params(
                    "`ref` must name a prompt or a resource template",
                ));
            }
        };

        // The gateway declares completion if any server has it, so a server without it yields an
        // empty result.
        let create_empty = || {
            VersionedResponse::from_gateway(
                RawObject::default().with("completion", json!({"values": []})),
            )
        };
        completion
            .unwrap_or_else(create_empty)
            .into_reply(call, false)
    }

    async fn complete_prompt(
        &self,
        alias: &str,
        reference: &RawObject,
        call: &ServiceCall,
        caller: &RequestContext,
    ) -> Result<Option<VersionedResponse>, RpcError> {
        let target = resolve_name(
            &self.servers,
            ListKind::PROMPTS,
            Action::Complete,
            alias,
            caller,
        )
        .await?;
        let name = target.name.as_str().unwrap_or_default();
        let permit = require_permit(
            target.server,
            caller,
            Action::Complete,
            Subject::Prompt(&name),
        )?;

        let reference = reference.clone().with("name", target.name.clone());
        let completion = self
            .request_completion(permit, reference, "name", call, caller)
            .await?;
        if completion.is_none() && target.item.is_none() {
            return Err(RpcError::invalid_params(format!("Unknown prompt: {alias}")));
        }
        Ok(completion)
    }

    async fn complete_template(
        &self,
        template: &str,
        reference: &RawObject,
        call: &ServiceCall,
        caller: &RequestContext,
    ) -> Result<Option<VersionedResponse>, RpcError> {
        let servers = self.uri_router.find_servers(template, caller).await?;
        let Some(server) = servers.first() else {
            return Err(RpcError::invalid_params(format!(
                "Unknown resource template: {template}"
            )));
        };

        let values = get_argument_values(call);
        let permit = require_permit(
            server,
            caller,
            Action::Complete,
            Subject::Template {
                template,
                values: &values,
            },
        )?;
        self.request_completion(permit, reference.clone(), "uri", call, caller)
            .await
    }

    /// Returns `None` if the server does not support completion. `subject_key` is the authorized
    /// member of `reference`.
    async fn request_completion(
        &self,
        permit: Permit<'_>,
        mut reference: RawObject,
        subject_key: &str,
        call: &ServiceCall,
        caller: &RequestContext,
    ) -> Result<Option<VersionedResponse>, RpcError> {
        let server = permit.server;
        let (_, connection) = server
            .connect(caller)
            .await
            .map_err(|failure| server.build_error(failure))?;
        if !connection.handshake().has_capability("completions") {
            return Ok(None);
        }

        if server.policy.is_restrictive() {
            // Any other member could refer to a second prompt or template.
            let members = ["type", subject_key]
                .map(|key| (key, reference.get(key).cloned().unwrap_or(RawJson::NULL)));
            reference = RawObject::from_iter(members);
        }
        let params = call.params.clone().with("ref", reference);
        let response = self
            .sender
            .send_request(permit, params, None, call, caller)
            .await?;

        let is_unsupported = response
            .outcome
            .as_ref()
            .is_err_and(|error| error.code() == Some(code::METHOD_NOT_FOUND));
        Ok((!is_unsupported).then_some(response))
    }
}

/// Returns the value that is being completed, and the values of the template's other variables.
fn get_argument_values(call: &ServiceCall) -> Vec<String> {
    let current_value = call
        .params
        .get("argument")
        .and_then(|argument| argument.get("value"));
    let other_arguments = call
        .params
        .get_object("context")
        .and_then(|context| context.get_object("arguments"))
        .unwrap_or_default();
    let values = current_value
        .iter()
        .chain(other_arguments.iter().map(|(_, value)| value));
    values
        .filter_map(|value| value.as_str().map(String::from))
        .collect()
}
