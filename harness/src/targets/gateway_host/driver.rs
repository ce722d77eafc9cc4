//! The hidden command `gateway-driver`, which lets `check-client` test the gateway.
//!
//! It starts the gateway in front of the mock server, and as the gateway's host it follows the
//! client routine of `docs/check-client.md`. Every message that the checks evaluate therefore comes
//! from the gateway.

use mcproof_wire::Revision;
use mcproof_wire::protocol::meta;
use mcproof_wire::protocol::method::ListKind;
use serde_json::{Value, json};

use super::error::GatewayHostError;
use super::host::{GatewayHost, READABLE_LISTS, prepare_gateway, read_scenario_context};
use crate::transcript::get_array_items;

/// The tool through which the client tells the mock server what each call returned.
const REPORT_TOOL: &str = "report";
/// The tool whose call the client must cancel.
const SLOW_TOOL: &str = "slow";

#[derive(Debug, clap::Args)]
pub struct Arguments {
    /// The revision that the host uses. The gateway negotiates the server's revision itself
    #[arg(long)]
    revision: Revision,
    /// The server's URL, or the command that starts it
    #[arg(trailing_var_arg = true, required = true)]
    server: Vec<String>,
}

pub async fn run(arguments: Arguments) -> Result<(), GatewayHostError> {
    let context: Value = read_scenario_context()?;
    let servers = json!({"mcproof": build_server_entry(&arguments.server)});
    let (endpoint, _directory) = prepare_gateway(&std::env::current_exe()?, "direct", servers)?;

    let mut host = GatewayHost::connect(&endpoint, arguments.revision).await?;
    let outcome = run_client_routine(&mut host, get_array_items(&context["toolCalls"])).await;
    eprint!("{}", host.close().await);
    outcome
}

fn build_server_entry(server: &[String]) -> Value {
    let (first, args) = server.split_first().expect("the parser requires a server");
    if !first.contains("://") {
        return json!({"command": first, "args": args});
    }

    let transport = if first.ends_with("/sse") {
        "sse"
    } else {
        "streamableHttp"
    };
    json!({"url": first, "transport": transport})
}

/// Calls every tool, reads every resource and gets every prompt. `scenario_calls` has the `params`
/// for some tools.
async fn run_client_routine(
    host: &mut GatewayHost,
    scenario_calls: &[Value],
) -> Result<(), GatewayHostError> {
    let tools = host.list_items(ListKind::TOOLS).await?;
    let has_report_tool = tools.iter().any(|tool| tool["name"] == REPORT_TOOL);

    for name in tools
        .iter()
        .map(|tool| &tool["name"])
        .filter(|name| *name != REPORT_TOOL)
    {
        let scenario_call = scenario_calls.iter().find(|call| call["name"] == *name);
        let mut params = scenario_call
            .cloned()
            .unwrap_or(json!({"name": name, "arguments": {}}));
        params["_meta"] = json!({meta::PROGRESS_TOKEN: name});

        let response = if name == SLOW_TOOL {
            host.call_and_cancel(params).await;
            "cancelled".into()
        } else {
            host.complete_request("tools/call", params).await
        };

        if has_report_tool {
            let arguments = build_report_arguments(name, &response);
            host.complete_request(
                "tools/call",
                json!({"name": REPORT_TOOL, "arguments": arguments}),
            )
            .await;
        }
    }

    for (list, method) in READABLE_LISTS {
        for item in host.list_items(list).await? {
            host.complete_request(method, json!({list.key: item[list.key]}))
                .await;
        }
    }
    Ok(())
}

/// Returns the arguments that report `response`: its first text if the call succeeded, and
/// otherwise all of it.
fn build_report_arguments(tool_name: &Value, response: &Value) -> Value {
    let result = &response["result"];
    let is_complete = result.is_object()
        && result
            .get("resultType")
            .is_none_or(|kind| kind == "complete");
    if !is_complete || result["isError"] == true {
        return json!({"tool": tool_name, "error": response.to_string()});
    }

    let text = get_array_items(&result["content"])
        .iter()
        .find_map(|block| block["text"].as_str());
    json!({"tool": tool_name, "text": text.unwrap_or_default()})
}
