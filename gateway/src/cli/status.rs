//! `gateway status`: starts each server, and shows whether it works.

use std::process::ExitCode;

use mcproof_wire::support::text::escape_for_log;

use super::client::{UNAVAILABLE_EXIT_CODE, build_query_options, run_query};
use super::output::print_line;
use super::profile::{ModelArguments, ProfileArguments};
use crate::log;
use crate::route::count_tools;

pub fn show_status(profile_arguments: &ProfileArguments) -> anyhow::Result<ExitCode> {
    let options = build_query_options(profile_arguments, ModelArguments::default())?;
    run_query(options, async |client| {
        let servers = &client.gateway.servers;
        if servers.is_empty() {
            log::print_message("No server is enabled. `mcproof gateway add` adds one.");
        }

        let tool_counts = count_tools(servers, &client.build_context()).await;
        let name_width = servers
            .iter()
            .map(|server| server.name.chars().count())
            .max()
            .unwrap_or_default();
        for (server, tool_count) in servers.iter().zip(&tool_counts) {
            let status = match (tool_count, server.get_last_handshake()) {
                (Ok(count), Some(handshake)) => {
                    format!("up    {count} tools, {}", handshake.revision)
                }
                (Ok(count), None) => format!("up    {count} tools"),
                (Err(error), _) => format!(
                    "down  {}",
                    log::sanitize_text(&error.to_string()).replace('\n', "\\n")
                ),
            };
            print_line(escape_for_log(&format!(
                "{:name_width$}  {status}",
                server.name
            )));
        }

        let are_all_up = tool_counts.iter().all(Result::is_ok);
        Ok(if are_all_up {
            ExitCode::SUCCESS
        } else {
            UNAVAILABLE_EXIT_CODE.into()
        })
    })
}
