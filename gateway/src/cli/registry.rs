//! `gateway registry`: updates, searches and clears the local snapshot of the MCP registry.

use serde_json::{Value, json};

use super::output::{print_json, print_line};
use super::profile::ProfileArguments;
use super::registry_server::{open_snapshot, parse_entry};
use super::runtime::create_runtime;
use crate::log;
use crate::registry::row::{FullRow, Input, Row};
use crate::registry::{sanitize_line, search, snapshot, sync};

#[derive(Debug, clap::Subcommand)]
pub enum RegistryCommand {
    /// Fetch what has changed in the registry since the last sync
    #[command(after_help = "Examples:
  mcproof gateway registry sync
  mcproof gateway registry sync --url https://registry.example --full")]
    Sync {
        /// The registry's base URL [default: that of the last sync, or else the official registry]
        #[arg(long, env = "MCPROOF_REGISTRY_URL", hide_env_values = true)]
        url: Option<String>,
        /// Fetch everything again
        #[arg(long)]
        full: bool,
    },
    /// Search the snapshot. Without words, list it
    #[command(after_help = "Examples:
  mcproof gateway registry search weather forecast")]
    Search {
        /// What the server should do, or part of its name
        words: Vec<String>,
        /// How many servers to show
        #[arg(long, default_value_t = 10, value_parser = clap::value_parser!(u32).range(1..=1_000_000))]
        limit: u32,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Show a server's versions, its URLs and packages, and the values that they accept with --set
    #[command(after_help = "Examples:
  mcproof gateway registry show com.example/weather@1.2.0")]
    Show {
        /// The server's name in the registry, as `search` shows it
        #[arg(value_name = "NAME[@VERSION]")]
        name: String,
        /// Print the registry's own entry
        #[arg(long)]
        json: bool,
    },
    /// Remove the snapshot and its checkpoint
    #[command(after_help = "Examples:
  mcproof gateway registry clear")]
    Clear,
}

pub fn run_command(
    profile_arguments: &ProfileArguments,
    command: RegistryCommand,
) -> anyhow::Result<()> {
    let (state, _) = profile_arguments.locate_profile()?;
    let directory = state.get_registry_directory();

    match command {
        RegistryCommand::Sync { url, full } => {
            let url = url.as_deref().filter(|url| !url.is_empty());
            let summary = create_runtime()?.block_on(sync::sync_snapshot(&directory, url, full))?;
            print_line(summary);
        }
        RegistryCommand::Search { words, limit, json } => {
            let snapshot = open_snapshot(profile_arguments)?;
            let (rows, total) =
                search::search_snapshot(&snapshot, &words.join(" "), 1, limit as usize)?;
            print_search_results(&rows, total, json);
        }
        RegistryCommand::Show { name, json } => {
            let (entry_text, versions) = open_snapshot(profile_arguments)?.find_entry(&name)?;
            if json {
                print_json(&entry_text);
            } else {
                print_line(format_entry(&parse_entry(&entry_text)?, &versions));
            }
        }
        RegistryCommand::Clear => {
            snapshot::clear_snapshot(&directory)?;
            print_line("Cleared the registry's snapshot and checkpoint");
        }
    }
    Ok(())
}

fn print_search_results(rows: &[Row], total: usize, as_json: bool) {
    if as_json {
        let servers: Value = rows.iter().map(Row::to_summary).collect();
        print_json(&json!({"format": 1, "servers": servers, "total": total}).to_string());
        return;
    }

    for row in rows {
        print_line(row.format_line());
    }
    log::print_message(format!("{} of {total} servers found", rows.len()));
}

fn format_entry(row: &FullRow, versions: &[String]) -> String {
    let mut lines = vec![
        row.format_line(),
        format!("Versions: {}", versions.join(", ")),
    ];

    for remote in &row.server.remotes {
        lines.push(sanitize_line(&format!(
            "Remote {}: {}",
            remote.kind, remote.url
        )));
        for (key, input) in &remote.variables {
            append_set_options(&mut lines, key, input);
        }
        for input in &remote.headers {
            append_set_options(&mut lines, input.get_key(), input);
        }
    }

    for package in &row.server.packages {
        let version = package.version.as_deref().unwrap_or_default();
        lines.push(sanitize_line(&format!(
            "Package {}, on {}: {} {version}",
            package.registry_type, package.transport.kind, package.identifier
        )));
        let inputs = [
            &package.environment_variables,
            &package.runtime_arguments,
            &package.package_arguments,
        ];
        for input in inputs.into_iter().flatten() {
            append_set_options(&mut lines, input.get_key(), input);
        }
    }
    lines.join("\n")
}

/// Appends a `--set` line for `input`. If the publisher has fixed its value, appends one for each
/// variable in it.
fn append_set_options(lines: &mut Vec<String>, key: &str, input: &Input) {
    if input.value.is_none() {
        lines.push(format!("  --set {}", input.describe(key)));
        return;
    }
    for (key, variable) in &input.variables {
        append_set_options(lines, key, variable);
    }
}
