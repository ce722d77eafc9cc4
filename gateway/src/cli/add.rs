//! `gateway add`: adds a server to a profile, without starting it.

use std::io;
use std::path::PathBuf;

use anyhow::{Context, bail, ensure};
use mcproof_wire::Transport;
use mcproof_wire::server_config::hosts::infer_transport;
use mcproof_wire::server_config::{AuthConfig, ScalarString, ServerEntry, resolve_header};
use mcproof_wire::support::text::escape_control_characters;

use super::output::{get_transport, print_line};
use super::profile::{ProfileArguments, open_editor};
use super::registry_server::{ProposedServer, is_registry_reference};
use crate::config::edit::serialize_entry;
use crate::config::import::is_url;
use crate::registry::import::ImportOptions;

#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:
  mcproof gateway add files -- npx -y @modelcontextprotocol/server-filesystem ~/notes
  mcproof gateway add tracker https://tracker.example/mcp --bearer '${TRACKER_TOKEN}'
  mcproof gateway add com.example/weather@1.2.0 --set units=metric")]
pub struct AddArguments {
    /// The name for the server. As the only argument: the server's NAME[@VERSION] in the registry
    name: String,
    /// The server's URL, or its NAME[@VERSION] in the registry
    url: Option<String>,
    /// The command that starts the server, after `--`
    #[arg(last = true, conflicts_with_all = ["url", "transport", "headers", "bearer"])]
    command: Vec<String>,
    /// `streamable-http` or `sse` [default: `sse` for a path that ends in /sse, and otherwise
    /// `streamable-http`]
    #[arg(long)]
    transport: Option<Transport>,
    /// An environment variable for the command. NAME alone passes on the gateway's value
    /// (repeatable)
    #[arg(long, value_name = "NAME[=VALUE]")]
    env: Vec<String>,
    /// The working directory of the command
    #[arg(long, value_name = "DIR")]
    cwd: Option<PathBuf>,
    /// A header for the URL. Write '${VAR}' to keep a secret out of the file (repeatable)
    #[arg(long = "header", value_name = "NAME: VALUE")]
    headers: Vec<String>,
    /// A bearer token for the URL, best written as '${VAR}'
    #[arg(long, value_name = "TOKEN")]
    bearer: Option<String>,
    /// Expose only the tools that match (repeatable)
    #[arg(long, value_name = "GLOB")]
    allow: Vec<String>,
    /// Never expose the tools that match (repeatable)
    #[arg(long, value_name = "GLOB")]
    deny: Vec<String>,
    /// Replace a server of the same name
    #[arg(long)]
    replace: bool,
    /// Save a server from the registry without asking
    #[arg(long, short)]
    yes: bool,
    #[command(flatten)]
    registry_options: ImportOptions,
}

pub fn add_server(
    profile_arguments: &ProfileArguments,
    arguments: AddArguments,
) -> anyhow::Result<()> {
    let registry_server = find_registry_server(profile_arguments, &arguments)?;
    let (name, mut entry) = match &registry_server {
        Some(server) => (&server.name, server.entry.clone()),
        None => (&arguments.name, build_entry(&arguments)),
    };
    apply_options(&mut entry, &arguments)?;

    let transport = get_transport(&entry);
    let mut entry_json = serialize_entry(&entry);
    if let Some(server) = &registry_server {
        entry_json["registry"] = server.source.clone().into();
        if transport == Transport::Stdio {
            entry_json["transport"] = "stdio".into();
        }
        server.confirm_saving(arguments.yes)?;
    }
    if !arguments.allow.is_empty() {
        entry_json["allow"] = arguments.allow.clone().into();
    }
    if !arguments.deny.is_empty() {
        entry_json["deny"] = arguments.deny.clone().into();
    }

    let (_, profile) = profile_arguments.locate_profile()?;
    let file = profile.file.display();
    let editor = open_editor(&profile)?;
    if editor.has_server(name) && !arguments.replace {
        bail!(
            "{file} already has a server `{}`; pass --replace to replace it",
            escape_control_characters(name)
        );
    }
    editor.set_server(name, &entry_json);
    editor.save()?;

    print_line(format!("Added `{name}` ({transport}) to {file}"));
    Ok(())
}

/// Returns the registry server that `arguments` name, or `None` if they have a valid URL or a
/// command.
fn find_registry_server(
    profile_arguments: &ProfileArguments,
    arguments: &AddArguments,
) -> anyhow::Result<Option<ProposedServer>> {
    let AddArguments {
        name,
        url,
        command,
        registry_options,
        ..
    } = arguments;
    match url {
        Some(reference) if is_registry_reference(reference) => ProposedServer::from_snapshot(
            profile_arguments,
            reference,
            Some(name),
            registry_options,
        )
        .map(Some),
        Some(url) if !is_url(url) => {
            bail!("a URL starts with http:// or https://; a command goes after `--`")
        }
        None if command.is_empty() && is_registry_reference(name) => {
            ProposedServer::from_snapshot(profile_arguments, name, None, registry_options).map(Some)
        }
        None if command.is_empty() => {
            bail!("give a URL, a command after `--`, or a name from the registry")
        }
        _ if *registry_options != ImportOptions::default() => {
            bail!(
                "the registry options apply only to a server that is added by its name in the \
                 registry"
            )
        }
        _ => Ok(None),
    }
}

fn build_entry(AddArguments { url, command, .. }: &AddArguments) -> ServerEntry {
    ServerEntry {
        command: command.first().cloned(),
        args: command.iter().skip(1).cloned().collect(),
        transport: url.as_deref().map(infer_transport),
        url: url.clone(),
        ..ServerEntry::default()
    }
}

/// Applies `--transport`, `--cwd`, `--env`, `--header` and `--bearer` to `entry`.
fn apply_options(entry: &mut ServerEntry, arguments: &AddArguments) -> anyhow::Result<()> {
    let has_command_options = !arguments.env.is_empty() || arguments.cwd.is_some();
    let has_url_options = arguments.transport.is_some() || !arguments.headers.is_empty();
    let has_wrong_options = if entry.url.is_some() {
        has_command_options
    } else {
        has_url_options
    };
    ensure!(
        !has_wrong_options,
        "--env and --cwd go with a command, and --header and --transport with a URL"
    );

    entry.transport = arguments.transport.or(entry.transport);
    entry.cwd = arguments
        .cwd
        .clone()
        .map(resolve_working_directory)
        .transpose()?;
    entry
        .env
        .extend(arguments.env.iter().map(|text| parse_variable(text)));
    for text in &arguments.headers {
        let (name, value) = parse_header(text)?;
        entry
            .headers
            .retain(|existing_name, _| !existing_name.eq_ignore_ascii_case(&name));
        entry.headers.insert(name, value);
    }
    entry.auth = arguments.bearer.clone().map(|token| AuthConfig::Bearer {
        token: ScalarString(token),
    });
    Ok(())
}

/// Makes `path` absolute, unless it starts with a variable, which is expanded later and may itself
/// be absolute.
fn resolve_working_directory(path: PathBuf) -> io::Result<PathBuf> {
    if path.to_string_lossy().starts_with("${") {
        Ok(path)
    } else {
        std::path::absolute(path)
    }
}

/// Parses `NAME=VALUE`. `NAME` alone gets the value `${NAME}`.
fn parse_variable(text: &str) -> (String, String) {
    match text.split_once('=') {
        Some((name, value)) => (name.to_owned(), value.to_owned()),
        None => (text.to_owned(), format!("${{{text}}}")),
    }
}

fn parse_header(text: &str) -> anyhow::Result<(String, String)> {
    let (name, value) = text
        .split_once(':')
        .context("a --header is written as 'NAME: VALUE'")?;
    // Validate only the name, because the value may refer to a variable that is not set yet.
    resolve_header(name, "")?;
    Ok((name.trim().to_owned(), value.trim().to_owned()))
}
