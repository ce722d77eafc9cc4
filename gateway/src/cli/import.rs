//! `gateway import`: copies the servers from a host's configuration file into a profile.

use std::path::PathBuf;

use anyhow::{bail, ensure};
use mcproof_wire::Transport;
use mcproof_wire::server_config::hosts::{FileError, Host, HostFile, ProjectSelection};
use mcproof_wire::support::text::escape_control_characters;

use super::output::{format_target, get_transport, print_line, to_escaped_error};
use super::profile::{ProfileArguments, open_editor};
use crate::config::import::{ImportedFile, ImportedServer, convert_file};
use crate::log;

#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:
  mcproof gateway import ~/.cursor/mcp.json
  mcproof gateway import .vscode/mcp.json --only files --dry-run
  mcproof gateway import ~/.claude.json --project .

Where hosts keep their servers:
  claude-code     ~/.claude.json, or a project's .mcp.json
  claude-desktop  claude_desktop_config.json, in ~/Library/Application Support/Claude or %APPDATA%\\Claude
  codex           ~/.codex/config.toml, or a project's .codex/config.toml
  copilot-cli     ~/.copilot/mcp-config.json, or a project's .github/mcp.json
  cursor          ~/.cursor/mcp.json, or a project's .cursor/mcp.json
  gemini-cli      ~/.gemini/settings.json, or a project's .gemini/settings.json
  opencode        ~/.config/opencode/opencode.json, or a project's opencode.json
  vscode          A project's .vscode/mcp.json
  zed             ~/.config/zed/settings.json, or a project's .zed/settings.json")]
pub struct ImportArguments {
    /// The host's configuration file
    file: PathBuf,
    /// The host whose rules apply to the file, as named below, or `generic`
    /// [default: detected from its path and keys]
    #[arg(long, value_name = "ID")]
    host: Option<&'static Host>,
    /// Import only this server (repeatable)
    #[arg(long, value_name = "NAME")]
    only: Vec<String>,
    /// The project in which the servers run; with ~/.claude.json, also import that project's
    /// servers
    #[arg(long, value_name = "DIR")]
    project: Option<PathBuf>,
    /// Replace servers of the same name, which are otherwise kept
    #[arg(long)]
    replace: bool,
    /// Show what would be imported, and write nothing
    #[arg(long)]
    dry_run: bool,
}

pub fn import_servers(
    profile_arguments: &ProfileArguments,
    arguments: ImportArguments,
) -> anyhow::Result<()> {
    let file = arguments.file.display();
    ensure!(
        arguments.file.exists(),
        "there is no file {file}; `mcproof gateway import --help` lists each host's configuration \
         file"
    );

    let imported_file = read_host_file(&arguments).map_err(to_escaped_error)?;
    let host_title = imported_file.host.title;
    log::print_message(format!(
        "note: {file} is read with the rules of {host_title}; --host overrides that"
    ));
    let servers = select_servers(&arguments, imported_file)?;

    let (_, profile) = profile_arguments.locate_profile()?;
    let editor = open_editor(&profile)?;
    let mut lines = Vec::new();
    let mut is_changed = false;
    for server in &servers {
        if editor.has_server(&server.name) && !arguments.replace {
            lines.push(format!(
                "Kept `{}`, which the profile already has; pass --replace to overwrite it",
                escape_control_characters(&server.name)
            ));
            continue;
        }

        editor.set_server(&server.name, &server.entry_json);
        is_changed = true;
        lines.extend(describe_server(
            server,
            if arguments.dry_run {
                "Would import"
            } else {
                "Imported"
            },
        ));
    }

    if is_changed && !arguments.dry_run {
        editor.require_distinct_from(&arguments.file)?;
        editor.save()?;
        lines.push(format!("Wrote {}", profile.file.display()));
        lines.push(
            "Try them with `mcproof gateway status`. Then have the host run `mcproof gateway \
             serve` in their place."
                .into(),
        );
    }
    print_line(lines.join("\n"));
    Ok(())
}

fn read_host_file(arguments: &ImportArguments) -> Result<ImportedFile, FileError> {
    let host_file = HostFile::load(&arguments.file, arguments.host)?;
    let project = arguments
        .project
        .as_deref()
        .map_or(ProjectSelection::Containing, ProjectSelection::Explicit);
    let default_transport = host_file.is_gateway_profile().then_some(Transport::Sse);
    convert_file(&host_file, project, default_transport)
}

/// Returns the servers that `--only` selects, and prints why any of them is omitted.
fn select_servers(
    arguments: &ImportArguments,
    import: ImportedFile,
) -> anyhow::Result<Vec<ImportedServer>> {
    let file = arguments.file.display();
    let is_named = |original_name: &str, name: &str| {
        name == original_name || name == original_name.replace(':', "-")
    };

    for name in &arguments.only {
        match import
            .servers
            .iter()
            .find(|(original_name, _)| is_named(original_name, name))
        {
            Some((_, Ok(_))) => {}
            Some((_, Err(reason))) => bail!(
                "{file}: server `{}` cannot be imported: {}",
                escape_control_characters(name),
                escape_control_characters(&reason.to_string())
            ),
            None => {
                let names: Vec<_> = import.servers.keys().map(String::as_str).collect();
                bail!(
                    "{file} has no server `{}`; it has: {}",
                    escape_control_characters(name),
                    escape_control_characters(&names.join(", "))
                );
            }
        }
    }

    let mut selected = Vec::new();
    for (original_name, server) in import.servers {
        let is_selected = arguments.only.is_empty()
            || arguments
                .only
                .iter()
                .any(|name| is_named(&original_name, name));
        match server {
            _ if !is_selected => {}
            Ok(server) => selected.push(server),
            Err(reason) => log::print_message(format!(
                "note: {file}: server `{original_name}` is left out: {reason}"
            )),
        }
    }
    for note in import.notes {
        log::print_message(format!("note: {note}"));
    }

    ensure!(
        !selected.is_empty(),
        "{file} has no server that can be imported in the format of {}",
        import.host.title
    );
    Ok(selected)
}

fn describe_server(server: &ImportedServer, verb: &str) -> Vec<String> {
    let state = if server.is_disabled { ", disabled" } else { "" };
    let entry = &server.entry;
    let mut lines = vec![format!(
        "{verb} `{}` ({}{state}): {}",
        escape_control_characters(&server.name),
        get_transport(entry),
        format_target(entry)
    )];
    lines.extend(
        server
            .notes
            .iter()
            .map(|note| format!("  note: {}", escape_control_characters(note))),
    );

    // Report each unset variable once. Skip a variable that the import introduced for a host's
    // `${input:...}` or file reference, because `server.notes` already mentions it.
    for (reference, value) in entry.resolve_references() {
        let Err(error) = value else { continue };
        let has_note = server
            .notes
            .iter()
            .any(|note| note.contains(&format!("variable {reference}")));
        let line = format!("  note: {}", escape_control_characters(&error.to_string()));
        if !has_note && !server.is_disabled && !lines.contains(&line) {
            lines.push(line);
        }
    }

    lines
}
