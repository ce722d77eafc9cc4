//! The gateway's own tools in meta exposure: `find`, `run` and `code`.
//!
//! An invalid argument gives a tool result with `isError`, not a JSON-RPC error, so that the model
//! can read it.

mod code;
mod error;
mod find;
mod find_query;
mod find_result;
mod run;
mod values;

use std::sync::{Arc, LazyLock};

use futures_util::FutureExt;
use mcproof_wire::transport::server::ServiceCall;
use mcproof_wire::{RawJson, RawObject, Reply, RpcError};
use serde_json::{Value, json};

use self::code::CodeTool;
use self::error::MetaToolError;
pub use self::find::ToolFinder;
use self::run::ToolRunner;
use self::values::{build_error_result, get_argument};
use super::params::get_string_param;
use super::sender::RequestSender;
use super::server_set::ServerSet;
use crate::code::ScriptRunner;
use crate::request_context::RequestContext;

pub const META_TOOL_NAMES: [&str; 3] = ["find", "run", "code"];

pub struct MetaTools {
    pub finder: Arc<ToolFinder>,
    pub runner: Arc<ToolRunner>,
    code_tool: CodeTool,
}

impl MetaTools {
    pub(super) fn new(
        servers: Arc<ServerSet>,
        sender: Arc<RequestSender>,
        finder: ToolFinder,
        scripts: ScriptRunner,
    ) -> Self {
        let finder = Arc::new(finder);
        let runner = Arc::new(ToolRunner::new(servers.clone(), sender, finder.clone()));
        let code_tool = CodeTool::new(scripts, servers, finder.clone(), runner.clone());
        Self {
            finder,
            runner,
            code_tool,
        }
    }

    pub(super) async fn call_tool(&self, call: &ServiceCall, caller: &RequestContext) -> Reply {
        let arguments = match get_argument(&call.params, "arguments") {
            Some(value) => value
                .to_object()
                .ok_or_else(|| RpcError::invalid_params("`arguments` must be an object"))?,
            None => RawObject::default(),
        };

        // `run` is the hot path. Boxing the others keeps this future small.
        let outcome = match &*get_string_param(call, "name")? {
            "run" => self.runner.run_tool(&arguments, call, caller).await,
            "find" => self.finder.find_tools(&arguments, caller).boxed().await,
            "code" => {
                self.code_tool
                    .run_script(&arguments, call, caller)
                    .boxed()
                    .await
            }
            name => {
                let message =
                    format!("Unknown tool: {name}. The tools are `find`, `run` and `code`");
                return Err(RpcError::invalid_params(message));
            }
        };

        match outcome {
            Ok(response) => response.into_reply(call, false),
            Err(MetaToolError::Usage(error)) => {
                build_error_result(&error.to_string()).into_reply(call, false)
            }
            Err(MetaToolError::Rpc(error)) => Err(error),
        }
    }
}

pub fn is_meta_tool_call(call: &ServiceCall) -> bool {
    call.params.get("name").is_some_and(|name| {
        META_TOOL_NAMES
            .iter()
            .any(|meta_name| name.is_string(meta_name))
    })
}

/// Returns the descriptors of the three tools. With `hide_from_apps` they are visible only to the
/// model, because a host lets an App's UI call every tool that is not model-only, and through these
/// three it could reach every server.
pub fn list_meta_tools(hide_from_apps: bool) -> Vec<RawJson> {
    static DEFINITIONS: LazyLock<RawJson> = LazyLock::new(|| {
        serde_json::from_str::<Value>(include_str!("definitions.json"))
            .expect("the file is valid JSON")
            .into()
    });

    let mut tools = DEFINITIONS.to_array().unwrap_or_default();
    if hide_from_apps {
        for tool in &mut tools {
            *tool = tool
                .to_object()
                .unwrap_or_default()
                .with("_meta", json!({"ui": {"visibility": ["model"]}}))
                .into();
        }
    }
    tools
}
