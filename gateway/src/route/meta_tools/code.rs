//! The `code` tool: validates its arguments, and connects a script's calls to `run` and `find`.

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::BoxFuture;
use mcproof_wire::protocol::method::ListKind;
use mcproof_wire::transport::server::ServiceCall;
use mcproof_wire::{RawJson, RawObject, RpcError};

use super::error::{MetaToolError, UsageError};
use super::find::ToolFinder;
use super::run::ToolRunner;
use super::values::{get_argument, reject_unknown_arguments};
use crate::cache::{ItemList, ListItem};
use crate::code::signature::to_identifier;
use crate::code::{ScriptContext, ScriptFunction, ScriptHost, ScriptRunner};
use crate::config::Milliseconds;
use crate::request_context::RequestContext;
use crate::route::lookup::{ignore_list_failure, look_up_item};
use crate::route::server_set::ServerSet;
use crate::translate::result::VersionedResponse;

pub struct CodeTool {
    scripts: ScriptRunner,
    host: Arc<dyn ScriptHost>,
}

impl CodeTool {
    pub fn new(
        scripts: ScriptRunner,
        servers: Arc<ServerSet>,
        finder: Arc<ToolFinder>,
        runner: Arc<ToolRunner>,
    ) -> Self {
        Self {
            scripts,
            host: Arc::new(GatewayScriptHost {
                servers,
                finder,
                runner,
            }),
        }
    }

    pub async fn run_script(
        &self,
        arguments: &RawObject,
        call: &ServiceCall,
        caller: &RequestContext,
    ) -> Result<VersionedResponse, MetaToolError> {
        reject_unknown_arguments(arguments, &["code", "timeout"])?;
        let code = arguments.get_str("code").ok_or(UsageError::WrongType {
            key: "code",
            expected: "a string",
        })?;
        let max_bytes = self.scripts.limits.max_script_bytes.get() as usize;
        if code.len() > max_bytes {
            return Err(UsageError::ScriptTooLarge {
                byte_count: code.len(),
                max_bytes,
            }
            .into());
        }
        let timeout = self.parse_timeout(arguments)?;

        let context = ScriptContext {
            host: &self.host,
            call,
            caller,
        };
        let result = self.scripts.run_script(&code, timeout, context).await?;
        Ok(VersionedResponse::from_gateway(result))
    }

    fn parse_timeout(&self, arguments: &RawObject) -> Result<Duration, UsageError> {
        let limits = &self.scripts.limits;
        let Some(value) = get_argument(arguments, "timeout") else {
            return Ok(limits.timeout.0);
        };

        let max_timeout = limits.get_max_timeout();
        match value.parse_as() {
            Ok(Milliseconds(timeout)) if timeout <= max_timeout => Ok(timeout),
            _ => Err(UsageError::InvalidTimeout {
                max_milliseconds: max_timeout.as_millis(),
            }),
        }
    }
}

/// Executes the calls that scripts make.
struct GatewayScriptHost {
    servers: Arc<ServerSet>,
    finder: Arc<ToolFinder>,
    runner: Arc<ToolRunner>,
}

impl ScriptHost for GatewayScriptHost {
    fn list_server_names(&self) -> Vec<String> {
        self.servers
            .iter()
            .map(|server| server.name.clone())
            .collect()
    }

    fn call_function<'a>(
        self: Arc<Self>,
        function: ScriptFunction,
        call: &'a ServiceCall,
        caller: &'a RequestContext,
    ) -> BoxFuture<'a, Result<RawObject, RpcError>> {
        Box::pin(async move { self.execute_call(function, call, caller).await })
    }
}

impl GatewayScriptHost {
    async fn execute_call(
        &self,
        function: ScriptFunction,
        call: &ServiceCall,
        caller: &RequestContext,
    ) -> Result<RawObject, RpcError> {
        let mut arguments = call
            .params
            .get_object("arguments")
            .ok_or_else(|| RpcError::invalid_params("Expected a string or an object"))?;
        if function == ScriptFunction::Method
            && let Some(name) = self
                .resolve_identifier(&arguments.get_str("tool").unwrap_or_default(), caller)
                .await?
        {
            arguments.set("tool", RawJson::from_value(&name));
        }

        let outcome = match function {
            ScriptFunction::Find => self.finder.find_tools(&arguments, caller).await,
            ScriptFunction::Run | ScriptFunction::Method => {
                self.runner.run_tool(&arguments, call, caller).await
            }
        };
        match outcome {
            Ok(response) => response.outcome?.into_members(),
            Err(MetaToolError::Rpc(error)) => Err(error),
            // An error makes the call throw, so that the script does not continue as if the tool
            // had run.
            Err(MetaToolError::Usage(error)) => Err(RpcError::invalid_params(error.to_string())),
        }
    }

    /// Resolves a tool name that is written as an identifier, such as `notes:save_note` for
    /// `notes:save-note`.
    async fn resolve_identifier(
        &self,
        qualified_name: &str,
        caller: &RequestContext,
    ) -> Result<Option<String>, RpcError> {
        let Some((server, identifier)) = self.servers.split_qualified_name(qualified_name) else {
            return Ok(None);
        };
        if !identifier.contains('_') {
            return Ok(None);
        }

        let result = look_up_item(server, ListKind::TOOLS, caller, |list| {
            find_by_identifier(list, identifier)
        })
        .await;
        Ok(ignore_list_failure(result)?.map(|tool| format!("{}:{}", server.name, tool.key)))
    }
}

/// Returns the tool named `identifier`, or else the only tool whose name converts to `identifier`.
fn find_by_identifier<'a>(list: &'a ItemList, identifier: &str) -> Option<&'a Arc<ListItem>> {
    if let Some(tool) = list.get(identifier) {
        return Some(tool);
    }

    // Include denied tools. Otherwise a call to a denied tool would go to an allowed tool with a
    // similar name.
    let matching_names: Vec<String> = list
        .descriptors()
        .iter()
        .filter_map(|descriptor| descriptor.get("name")?.parse_as::<String>().ok())
        .filter(|name| name == identifier || to_identifier(name) == identifier)
        .collect();
    match &matching_names[..] {
        [name] => list.get(name).or_else(|| list.get_withheld(name)),
        _ => None,
    }
}
