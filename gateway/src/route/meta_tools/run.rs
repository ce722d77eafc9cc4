//! The `run` tool: calls a server's tool by its qualified name, `server:tool`.

use std::sync::Arc;

use futures_util::FutureExt;
use mcproof_wire::protocol::method::ListKind;
use mcproof_wire::transport::server::ServiceCall;
use mcproof_wire::{RawJson, RawObject, RpcError};
use serde_json::json;

use super::error::{MetaToolError, UsageError};
use super::find::ToolFinder;
use super::values::{build_structured_result, get_argument, get_flag, reject_unknown_arguments};
use crate::cache::ListItem;
use crate::downstream::Server;
use crate::policy::{Action, Subject, authorize, is_visible};
use crate::request_context::RequestContext;
use crate::route::lookup::{LookupError, LookupResult, Target, ignore_list_failure, look_up_item};
use crate::route::sender::RequestSender;
use crate::route::server_set::ServerSet;
use crate::translate::result::VersionedResponse;
use crate::validation::SchemaValidator;

pub struct ToolRunner {
    servers: Arc<ServerSet>,
    sender: Arc<RequestSender>,
    /// Suggests names for an unknown tool.
    finder: Arc<ToolFinder>,
    validator: SchemaValidator,
}

impl ToolRunner {
    pub(super) fn new(
        servers: Arc<ServerSet>,
        sender: Arc<RequestSender>,
        finder: Arc<ToolFinder>,
    ) -> Self {
        Self {
            servers,
            sender,
            finder,
            validator: SchemaValidator::new(),
        }
    }

    pub(super) async fn run_tool(
        &self,
        arguments: &RawObject,
        call: &ServiceCall,
        caller: &RequestContext,
    ) -> Result<VersionedResponse, MetaToolError> {
        reject_unknown_arguments(arguments, &["tool", "parameters", "dry_run"])?;
        let Some(qualified_name) = arguments.get_str("tool") else {
            return Err(UsageError::WrongType {
                key: "tool",
                expected: "a string such as `server:tool`",
            }
            .into());
        };
        let is_dry_run = get_flag(arguments, "dry_run")?;
        let parameters = get_argument(arguments, "parameters")
            .cloned()
            .unwrap_or(RawJson::EMPTY_OBJECT);
        if !parameters.is_object() {
            return Err(UsageError::ParametersNotAnObject.into());
        }

        let Some((server, tool_name)) = self.servers.split_qualified_name(&qualified_name) else {
            return Err(self
                .finder
                .explain_unknown_tool(&qualified_name, caller)
                .boxed()
                .await
                .into());
        };
        // Authorize before the lookup, so that a denied call starts no server.
        if let Err(denial) = authorize(server, &caller.peer, Action::Use, Subject::Tool(tool_name))
        {
            return Err(UsageError::Denied {
                message: denial.format_message(),
            }
            .into());
        }
        let Some(tool) = look_up_tool(server, tool_name, caller)
            .await
            .map_err(RpcError::from)?
        else {
            return Err(self
                .finder
                .explain_unknown_tool(&qualified_name, caller)
                .boxed()
                .await
                .into());
        };

        if is_dry_run {
            return Ok(self.execute_dry_run(server, tool, parameters).boxed().await);
        }
        let params = call.params.clone().with("arguments", parameters);
        Ok(self
            .sender
            .send_to_target(Target::from_item(server, tool), params, call, caller)
            .await?)
    }

    /// Returns the input schema of the tool `qualified_name`, or `None` if `caller` cannot see such
    /// a tool.
    pub async fn get_input_schema(
        &self,
        qualified_name: &str,
        caller: &RequestContext,
    ) -> Result<Option<RawJson>, RpcError> {
        let Some((server, tool_name)) = self.servers.split_qualified_name(qualified_name) else {
            return Ok(None);
        };
        if !is_visible(server, &caller.peer, Subject::Tool(tool_name)) {
            return Ok(None);
        }

        let tool = ignore_list_failure(look_up_tool(server, tool_name, caller).await)?;
        Ok(tool.and_then(|tool| tool.descriptor.get("inputSchema")))
    }

    /// Validates `parameters` against the input schema of `tool`, without calling it.
    async fn execute_dry_run(
        &self,
        server: &Server,
        tool: Arc<ListItem>,
        parameters: RawJson,
    ) -> VersionedResponse {
        let name = format!("{}:{}", server.name, tool.key);
        let schema = tool
            .descriptor
            .get("inputSchema")
            .unwrap_or(RawJson::EMPTY_OBJECT);
        let violations = self.validator.validate(&schema, &parameters).await;
        let is_valid = violations.is_empty();

        let text = if is_valid {
            format!("Dry run: `{name}` would be called with {parameters}. Nothing was called.")
        } else {
            let violations = violations.join("\n- ");
            format!(
                "Dry run: the parameters are not valid for `{name}`. Nothing was called.\n- \
                 {violations}"
            )
        };
        let report =
            RawJson::from(json!({"tool": name, "valid": is_valid, "problems": violations}));
        let report = report
            .to_object()
            .unwrap_or_default()
            .with("parameters", parameters);

        let result =
            build_structured_result(&text, report).with("isError", RawJson::from_value(&!is_valid));
        VersionedResponse::from_gateway(result)
    }
}

/// Looks up a tool. If the connection fails because the server's attestation was rejected, writes
/// an audit record of the attempted call.
async fn look_up_tool(
    server: &Arc<Server>,
    tool_name: &str,
    caller: &RequestContext,
) -> LookupResult {
    let result = look_up_item(server, ListKind::TOOLS, caller, |list| list.get(tool_name)).await;
    if let Err(LookupError::ConnectFailed(_)) = &result {
        server.admission.record_if_not_admitted(
            caller.peer.principal(),
            Action::Use,
            Subject::Tool(tool_name),
        );
    }
    result
}
