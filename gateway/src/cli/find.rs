//! `gateway find`: searches the servers' tools.

use std::process::ExitCode;
use std::time::Duration;

use anyhow::bail;
use mcproof_wire::RawJson;
use mcproof_wire::support::text::escape_for_log;
use serde_json::json;

use super::client::{
    UNAVAILABLE_EXIT_CODE, build_query_options, get_exit_code, print_result, run_query,
};
use super::profile::{ModelArguments, ProfileArguments};

// This command searches only once, so unlike `serve` it waits for the model and for slow servers.
const MODEL_LOAD_TIMEOUT: Duration = Duration::from_secs(60);
const MIN_DISCOVERY_TIMEOUT: Duration = Duration::from_secs(15);

#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:
  mcproof gateway find list a directory
  mcproof gateway find --server files --depth 0")]
pub struct FindArguments {
    /// What the tool should do. Without it, every tool is listed
    description: Vec<String>,
    /// The number of tools per page [default: 5, or 50 when listing]
    #[arg(long, value_parser = clap::value_parser!(u16).range(1..=1000))]
    limit: Option<u16>,
    /// Which page to show
    #[arg(long, default_value_t = 1, value_parser = clap::value_parser!(u32).range(1..=1_000_000))]
    page: u32,
    /// Search only this server
    #[arg(long, value_name = "NAME")]
    server: Option<String>,
    /// 0 shows names, 1 adds descriptions, 2 shows complete tool definitions
    /// [default: 1 with signatures, or 2 with --json]
    #[arg(long, value_parser = clap::value_parser!(u8).range(0..=2))]
    depth: Option<u8>,
    /// Show each tool's TypeScript signature
    #[arg(long)]
    signatures: bool,
    /// Print the structured result
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    model: ModelArguments,
}

pub fn find_tools(
    profile_arguments: &ProfileArguments,
    arguments: FindArguments,
) -> anyhow::Result<ExitCode> {
    let FindArguments {
        description,
        limit,
        page,
        server,
        depth,
        signatures,
        json,
        model,
    } = arguments;
    let mut options = build_query_options(profile_arguments, model)?;

    let servers = &mut options.config.servers;
    servers.retain(|config| !config.options.disabled);
    if let Some(name) = server {
        servers.retain(|config| config.name == name);
        if servers.is_empty() {
            bail!(
                "no server `{}` is enabled; `mcproof gateway list` shows the servers",
                escape_for_log(&name)
            );
        }
    }
    let discovery_timeout = &mut options.config.settings.discovery_timeout.0;
    *discovery_timeout = MIN_DISCOVERY_TIMEOUT.max(*discovery_timeout);

    // Text output shows signatures by default, because they are easier to read than schemas.
    let tool_arguments = json!({
        "description": description.join(" "),
        "limit": limit,
        "page": page,
        "depth": depth.unwrap_or(if json { 2 } else { 1 }),
        "signatures": signatures || (depth.is_none() && !json),
    });

    run_query(options, async |client| {
        client
            .gateway
            .meta_tools
            .finder
            .set_model_timeout(MODEL_LOAD_TIMEOUT);
        let result = client
            .send_call(client.build_tool_call("find", tool_arguments.into()))
            .await?;
        print_result(&result, json);

        let are_all_down = count_unavailable_servers(&result) == Some(client.gateway.servers.len());
        Ok(if are_all_down {
            UNAVAILABLE_EXIT_CODE.into()
        } else {
            get_exit_code(&result)
        })
    })
}

/// Returns `None` if `result` reports no unavailable server.
fn count_unavailable_servers(result: &RawJson) -> Option<usize> {
    let unavailable = result
        .get("structuredContent")?
        .get("unavailable")?
        .to_object()?;
    Some(unavailable.iter().count())
}
