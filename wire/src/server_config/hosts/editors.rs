//! VS Code, Cursor, and the `mcpServers` file of any other host.

use std::path::PathBuf;
use std::sync::LazyLock;

use regex::Regex;
use serde_json::{Map, Value};

use super::context::HostContext;
use super::entry_builder::{EntryBuilder, Inheritance};
use super::error::{EntryError, FileError};
use super::fields;
use super::host::Host;
use super::paths::has_file_name;
use super::variables::{Syntax, escape_path};

/// The JSON pointers to the servers in `mcp.json`, in `settings.json` (nested or dotted) and in a
/// `.code-workspace` file.
pub const VS_CODE_SERVER_POINTERS: [&str; 4] = [
    "/servers",
    "/mcp/servers",
    "/mcp.servers",
    "/settings/mcp/servers",
];
const PATH_DELIMITER: char = if cfg!(windows) { ';' } else { ':' };

/// Captures the `~` in a value that starts with `~/path`, or with `${NAME:-~/path}`.
static LEADING_TILDE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"^(?:\$\{\w+:-)?(~)(?:$|[/\\}])").expect("a valid pattern"));

pub static GENERIC: Host = Host {
    id: "generic",
    title: "a generic host",
    project_directories: &[],
    project_files: &[],
    inheritance: Inheritance::Unknown,
    unread_settings: None,
    find_entries: |context| context.collect_entries(&["/mcpServers", "/servers"]),
    translate_entry: translate_generic_entry,
};

pub static CURSOR: Host = Host {
    id: "cursor",
    title: "Cursor",
    project_directories: &[".cursor"],
    project_files: &[],
    inheritance: Inheritance::Unknown,
    unread_settings: Some("the switches for servers and tools in Cursor's settings window"),
    find_entries: |context| context.collect_entries(&["/mcpServers"]),
    translate_entry: |context, builder| builder.read_connection(context, Syntax::Braces),
};

pub static VS_CODE: Host = Host {
    id: "vscode",
    title: "VS Code",
    project_directories: &[".vscode"],
    project_files: &[".mcp.json"],
    inheritance: Inheritance::Broad,
    unread_settings: Some("the switches for servers and tools in VS Code's window"),
    find_entries: find_vs_code_entries,
    translate_entry: translate_vs_code_entry,
};

fn translate_generic_entry(
    context: &HostContext,
    builder: &mut EntryBuilder,
) -> Result<(), EntryError> {
    builder.read_connection(context, Syntax::Braces)?;

    let entry = &builder.server.entry;
    let has_shell_variable = entry
        .env
        .values()
        .chain(entry.headers.values())
        .any(|value| {
            let after_dollar = value.trim_prefix("Bearer ").strip_prefix('$');
            after_dollar.is_some_and(|name| {
                name.starts_with(|character: char| character.is_ascii_uppercase())
            })
        });
    if has_shell_variable {
        builder.add_note(
            "a value of the form $NAME stays literal; write ${NAME} for a variable, or pass --host",
        );
    }

    Ok(())
}

fn find_vs_code_entries(context: &mut HostContext) -> Result<Map<String, Value>, FileError> {
    // A `.code-workspace` file names its directories, relative to itself.
    if context.project.is_none()
        && let Some(first_directory) = context.document["folders"][0]["path"].as_str()
        && let Some(parent) = context.path.parent()
    {
        context.project = Some(parent.join(first_directory).components().collect());
        context.workspace.clone_from(&context.project);
    }

    let mut entries = context.collect_entries(&["/mcpServers"])?;
    entries.extend(context.collect_entries(&VS_CODE_SERVER_POINTERS)?);
    Ok(entries)
}

fn translate_vs_code_entry(
    context: &HostContext,
    builder: &mut EntryBuilder,
) -> Result<(), EntryError> {
    if builder.take_key::<bool>("sandboxEnabled")? == Some(true) {
        builder.mark_unsupported(
            "VS Code runs it in a sandbox (`sandboxEnabled`), and mcproof has none",
        );
    }
    for pointer in ["/chat.mcp.access", "/settings/chat.mcp.access"] {
        if fields::get::<String>(context.document, pointer)?.is_some_and(|access| access != "all") {
            builder.disable("the host's `chat.mcp.access` is not `all`");
        }
    }

    // VS Code falls back to HTTP+SSE even with the type `http`, so that type does not determine the
    // transport.
    builder.remove_type("http");
    builder.read_connection(context, Syntax::VsCode)?;

    let is_user_file = context
        .path
        .ancestors()
        .skip(1)
        .take(3)
        .any(|directory| has_file_name(directory, &["User"]));
    if is_user_file && builder.base_directory.is_none() {
        builder.base_directory = std::env::home_dir();
    }

    let entry = &mut builder.server.entry;
    for argument in entry.command.iter_mut().chain(&mut entry.args) {
        expand_tilde(argument);
    }
    if let Some(cwd) = &mut entry.cwd {
        let mut text = cwd.to_string_lossy().into_owned();
        expand_tilde(&mut text);
        *cwd = PathBuf::from(text);
    }

    // VS Code appends the value of PATH in `env` to the inherited PATH, instead of replacing it.
    for (_, value) in entry
        .env
        .iter_mut()
        .filter(|(name, _)| name.eq_ignore_ascii_case("PATH"))
    {
        if !value.is_empty() {
            *value = format!("${{PATH}}{PATH_DELIMITER}{value}");
        }
    }

    Ok(())
}

fn expand_tilde(argument: &mut String) {
    let tilde = LEADING_TILDE
        .captures(argument)
        .and_then(|captures| Some(captures.get(1)?.range()));
    if let Some((range, home)) = tilde.zip(std::env::home_dir()) {
        argument.replace_range(range, &escape_path(&home));
    }
}
