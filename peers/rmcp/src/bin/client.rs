//! A driver for `mcproof check-client`, on rmcp, which has no HTTP+SSE.
//!
//! Usage: `client (URL | COMMAND...)`

#![expect(
    deprecated,
    reason = "sampling and roots are deprecated, and servers still ask for them"
)]

use std::time::Duration;

use rmcp::model::{
    CallToolRequest, CallToolRequestParams, ClientConfig, CreateMessageRequestParams,
    CreateMessageResult, ElicitRequestParams, ElicitResult, ElicitationAction,
    GetPromptRequestParams, Implementation, ListRootsResult, ProtocolVersion,
    ReadResourceRequestParams, Root, SamplingMessage,
};
use rmcp::serde_json::{Value, from_str, from_value, json, to_value};
use rmcp::service::{
    ClientLifecycleMode, ClientServiceExt, PeerRequestOptions, RequestContext, RunningService,
};
use rmcp::transport::{StreamableHttpClientTransport, TokioChildProcess};
use rmcp::{ClientHandler, ErrorData, RoleClient};

const CANCEL_AFTER: Duration = Duration::from_millis(300);

type AnyResult<T> = Result<T, Box<dyn std::error::Error>>;
type Client = RunningService<RoleClient, Handler>;

struct Handler(ClientConfig);

impl ClientHandler for Handler {
    fn get_info(&self) -> ClientConfig {
        self.0.clone()
    }

    async fn create_elicitation(
        &self,
        request: ElicitRequestParams,
        _context: RequestContext<RoleClient>,
    ) -> Result<ElicitResult, ErrorData> {
        let request = to_value(request).unwrap_or_default();
        let fields = request["requestedSchema"]["properties"]
            .as_object()
            .into_iter()
            .flatten();
        let content = fields.filter_map(|(name, field)| {
            Some((
                name,
                field
                    .get("default")
                    .cloned()
                    .or((field["type"] == "boolean").then_some(json!(true)))?,
            ))
        });
        Ok(ElicitResult::new(ElicitationAction::Accept).with_content(content.collect()))
    }

    async fn create_message(
        &self,
        _request: CreateMessageRequestParams,
        _context: RequestContext<RoleClient>,
    ) -> Result<CreateMessageResult, ErrorData> {
        Ok(CreateMessageResult::new(
            SamplingMessage::assistant_text("Hello"),
            "none".into(),
        ))
    }

    async fn list_roots(
        &self,
        _context: RequestContext<RoleClient>,
    ) -> Result<ListRootsResult, ErrorData> {
        Ok(ListRootsResult::new(vec![Root::new("file:///tmp/project")]))
    }
}

/// Calls a tool, and returns the first text of its result.
async fn call_tool(client: &Client, name: &str, arguments: Value) -> AnyResult<String> {
    let params = CallToolRequestParams::new(name.to_owned()).with_arguments(from_value(arguments)?);
    if name == "slow" {
        let request = CallToolRequest::new(params).into();
        let handle = client
            .send_cancellable_request(request, PeerRequestOptions::no_options())
            .await?;
        tokio::time::sleep(CANCEL_AFTER).await;
        handle.cancel(None).await?;
        return Err("cancelled".into());
    }
    let result = client.call_tool(params).await?;
    let text = result
        .content
        .iter()
        .find_map(|block| block.as_text())
        .map_or_default(|block| block.text.clone());
    if result.is_error == Some(true) {
        Err(text.into())
    } else {
        Ok(text)
    }
}

/// Prints an error, so that the routine continues after it.
fn log_error<T>(result: Result<T, impl std::fmt::Display>) -> Option<T> {
    result.inspect_err(|error| eprintln!("{error}")).ok()
}

async fn run_routine(client: &Client) -> AnyResult<()> {
    let capabilities = client
        .peer_info()
        .ok_or("the server has not declared its capabilities")?
        .capabilities
        .clone();
    let context: Value =
        from_str(&std::env::var("MCP_CONFORMANCE_CONTEXT").unwrap_or("{}".into()))?;
    if capabilities.tools.is_some() {
        let tools = log_error(client.list_all_tools().await).unwrap_or_default();
        for name in tools
            .iter()
            .map(|tool| &*tool.name)
            .filter(|name| *name != "report")
        {
            let requested_call = context["toolCalls"]
                .as_array()
                .into_iter()
                .flatten()
                .find(|call| call["name"] == name);
            let outcome = match call_tool(
                client,
                name,
                requested_call.map_or(json!({}), |call| call["arguments"].clone()),
            )
            .await
            {
                Ok(text) => json!({"tool": name, "text": text}),
                Err(error) => json!({"tool": name, "error": error.to_string()}),
            };
            if tools.iter().any(|tool| tool.name == "report") {
                log_error(call_tool(client, "report", outcome).await);
            }
        }
    }
    if capabilities.resources.is_some() {
        for resource in log_error(client.list_all_resources().await).unwrap_or_default() {
            log_error(
                client
                    .read_resource(ReadResourceRequestParams::new(&resource.uri))
                    .await,
            );
        }
    }
    if capabilities.prompts.is_some() {
        for prompt in log_error(client.list_all_prompts().await).unwrap_or_default() {
            log_error(
                client
                    .get_prompt(GetPromptRequestParams::new(&prompt.name))
                    .await,
            );
        }
    }
    Ok(())
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> AnyResult<()> {
    let command_line: Vec<_> = std::env::args().skip(1).collect();
    let [target, arguments @ ..] = &command_line[..] else {
        return Err("give a URL or a command".into());
    };
    let revision = std::env::var("MCP_CONFORMANCE_PROTOCOL_VERSION").unwrap_or("2025-11-25".into());
    let version: ProtocolVersion = from_value(json!(revision))?;
    let capabilities =
        from_value(json!({"elicitation": {"form": {}}, "sampling": {}, "roots": {}}))?;
    let mut config = ClientConfig::new(capabilities, Implementation::new("rmcp", "1.0.0"));
    let lifecycle = if revision.as_str() >= "2026-07-28" {
        ClientLifecycleMode::Auto {
            preferred_versions: vec![version],
            legacy_version: Some(ProtocolVersion::V_2025_11_25),
        }
    } else {
        config.protocol_version = version;
        ClientLifecycleMode::Initialize
    };
    let client = if target.starts_with("http://") {
        Handler(config)
            .serve_with_lifecycle(
                StreamableHttpClientTransport::from_uri(target.as_str()),
                lifecycle,
            )
            .await?
    } else {
        let mut command = tokio::process::Command::new(target);
        command.args(arguments);
        Handler(config)
            .serve_with_lifecycle(TokioChildProcess::new(command)?, lifecycle)
            .await?
    };
    run_routine(&client).await?;
    client.cancel().await?;
    Ok(())
}
