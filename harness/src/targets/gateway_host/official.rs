//! The hidden command `official-host`, which is the client in the official runner's client
//! scenarios.
//!
//! It starts the gateway in front of the runner's server, and uses every item that the gateway
//! lists. Every message that the runner evaluates therefore comes from the gateway. When the
//! gateway asks for a login, this command runs `gateway login` and acts as the browser.

use std::path::Path;
use std::process::Stdio;

use mcproof_wire::http::guarded_client::{GuardedHttpClient, is_loopback};
use mcproof_wire::protocol::method::ListKind;
use mcproof_wire::{MAX_MESSAGE_BYTES, Revision};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, BufReader};
use url::Url;

use super::error::GatewayHostError;
use super::host::{
    GatewayHost, READABLE_LISTS, REQUEST_TIMEOUT, prepare_gateway, read_scenario_context,
};
use crate::run::server::{ArgumentStyle, FileGuard, ValueGenerator};
use crate::transcript::get_array_items;

/// The client ID that the runner expects from a client with a metadata document. Nothing fetches
/// this URL.
const CLIENT_METADATA_URL: &str = "https://conformance-test.local/client-metadata.json";
/// The maximum number of logins in one scenario. It is more than the runner allows, so that the
/// runner tests the gateway's limit on logins and not this one.
const MAX_LOGINS: usize = 5;
/// The text in the gateway's log that asks for a login to the server `runner`.
const LOGIN_REQUEST: &str = "run `mcproof gateway login runner";

#[derive(Debug, clap::Args)]
pub struct Arguments {
    /// The revision that the host uses. The gateway negotiates the server's revision itself
    #[arg(long)]
    revision: Revision,
    /// The gateway's exposure mode
    #[arg(long, value_parser = ["direct", "meta"])]
    expose: String,
    /// The URL of the runner's server, which the runner appends
    url: String,
}

/// The contents of `MCP_CONFORMANCE_CONTEXT`.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ScenarioContext {
    /// The `params` of the calls to make. Without them, each tool is called with generated
    /// arguments.
    tool_calls: Option<Vec<Value>>,
    #[serde(flatten)]
    client: RegisteredClient,
}

/// An OAuth client that the scenario has registered in advance.
#[derive(Default, Deserialize)]
#[serde(default)]
struct RegisteredClient {
    #[serde(rename = "name")]
    scenario_name: String,
    client_id: Option<String>,
    client_secret: Option<String>,
    private_key_pem: Option<String>,
    issuer: Option<String>,
}

impl ScenarioContext {
    /// Returns the gateway's configuration entry for the server at `url`, with the scenario's
    /// credentials.
    fn build_server_entry(&self, url: &str) -> Value {
        let RegisteredClient {
            scenario_name,
            client_id,
            client_secret,
            private_key_pem,
            issuer,
        } = &self.client;

        // A user would configure the grant and the metadata URL. The runner signals them only in
        // the scenario's name.
        let uses_client_credentials = scenario_name.contains("client-credentials");
        let has_metadata_url =
            std::env::var("MCP_CONFORMANCE_SCENARIO").is_ok_and(|name| name.contains("cimd"));

        let auth = json!({
            "type": "oauth",
            "grant": if uses_client_credentials { "clientCredentials" } else { "authorizationCode" },
            "clientId": client_id,
            "clientSecret": client_secret,
            "privateKey": private_key_pem,
            "issuer": issuer,
            "clientMetadataUrl": has_metadata_url.then_some(CLIENT_METADATA_URL),
        });
        json!({"url": url, "transport": "streamableHttp", "auth": auth})
    }

    /// Returns the `params` of each tool call to make.
    fn build_tool_calls(&self, tools: &[Value]) -> Vec<Value> {
        if let Some(calls) = &self.tool_calls {
            return calls.clone();
        }

        let guard = FileGuard::default();
        let mut calls = Vec::new();
        for tool in tools {
            let arguments =
                ValueGenerator::new(&tool["inputSchema"], ArgumentStyle::Required, &guard)
                    .generate_arguments();
            calls.push(json!({"name": tool["name"], "arguments": arguments}));
        }
        calls
    }
}

pub async fn run(arguments: Arguments) -> Result<(), GatewayHostError> {
    let context: ScenarioContext = read_scenario_context()?;
    let servers = json!({"runner": context.build_server_entry(&arguments.url)});
    let executable = std::env::current_exe()?;
    let (endpoint, directory) = prepare_gateway(&executable, &arguments.expose, servers)?;

    for _ in 0..=MAX_LOGINS {
        let mut host = GatewayHost::connect(&endpoint, arguments.revision).await?;
        let outcome = use_all_items(&mut host, &context, arguments.expose == "meta").await;
        let gateway_log = host.close().await;
        eprint!("{gateway_log}");

        if !gateway_log.contains(LOGIN_REQUEST) {
            return outcome;
        }
        log_in(&executable, directory.path()).await?;
    }
    Err(GatewayHostError::TooManyLogins {
        login_count: MAX_LOGINS,
    })
}

/// Runs `gateway login` in `directory`, and loads the URL that it prints. The runner grants consent
/// by redirecting.
async fn log_in(executable: &Path, directory: &Path) -> Result<(), GatewayHostError> {
    let mut login = tokio::process::Command::new(executable)
        .args([
            "gateway",
            "login",
            "runner",
            "--config=servers.json",
            "--state-dir=state",
            "--timeout=20s",
        ])
        .current_dir(directory)
        .stdout(Stdio::piped())
        .kill_on_drop(true)
        .spawn()?;

    let mut lines = BufReader::new(login.stdout.take().expect("stdout is piped")).lines();
    while let Some(line) = lines.next_line().await? {
        if let Ok(url) = Url::parse(&line)
            && is_loopback(&url)
        {
            let client = GuardedHttpClient::with_trusted_url(&url);
            client
                .fetch_body(url, MAX_MESSAGE_BYTES, REQUEST_TIMEOUT)
                .await
                .map_err(GatewayHostError::LoginPage)?;
        }
    }

    let status = login.wait().await?;
    if status.success() {
        Ok(())
    } else {
        Err(GatewayHostError::LoginFailed)
    }
}

/// Calls every tool, reads every resource and gets every prompt.
async fn use_all_items(
    host: &mut GatewayHost,
    context: &ScenarioContext,
    uses_meta_tools: bool,
) -> Result<(), GatewayHostError> {
    let calls = if uses_meta_tools {
        wrap_in_run_calls(&context.build_tool_calls(&find_tools(host).await?))
    } else {
        context.build_tool_calls(&host.list_items(ListKind::TOOLS).await?)
    };
    host.complete_requests("tools/call", calls).await?;

    for (list, method) in READABLE_LISTS {
        let items = host.list_items(list).await?;
        let all_params = items
            .iter()
            .map(|item| json!({list.key: item[list.key]}))
            .collect();
        host.complete_requests(method, all_params).await?;
    }
    Ok(())
}

/// Returns the tools that the gateway's `find` tool lists.
async fn find_tools(host: &mut GatewayHost) -> Result<Vec<Value>, GatewayHostError> {
    let result = host
        .fetch_result("tools/call", json!({"name": "find", "arguments": {}}))
        .await?;
    let content = &result["structuredContent"];
    if content["unavailable"]
        .as_object()
        .is_some_and(|servers| !servers.is_empty())
    {
        return Err(GatewayHostError::ServerUnavailable {
            reasons: content["unavailable"].clone(),
        });
    }
    Ok(get_array_items(&content["tools"]).to_vec())
}

/// Returns two calls of the gateway's `run` tool for each of `calls`: a dry run, which makes the
/// gateway read the tool's schema, and then the real call.
fn wrap_in_run_calls(calls: &[Value]) -> Vec<Value> {
    let mut run_calls = Vec::new();
    for call in calls {
        let name = call["name"].as_str().unwrap_or_default();
        let tool = format!("runner:{}", name.trim_prefix("runner:"));
        for is_dry_run in [true, false] {
            let arguments =
                json!({"tool": tool, "parameters": call["arguments"], "dry_run": is_dry_run});
            run_calls.push(json!({"name": "run", "arguments": arguments}));
        }
    }
    run_calls
}
