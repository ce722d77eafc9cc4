//! Claude Code (`~/.claude.json` and a project's `.mcp.json`) and Claude Desktop.

use std::path::Path;

use serde_json::{Map, Value, json};

use super::context::HostContext;
use super::entry_builder::{EntryBuilder, Inheritance};
use super::error::{EntryError, FileError};
use super::fields;
use super::host::Host;
use super::paths::{has_file_name, is_same_directory};
use super::tool_filter::{convert_pattern, is_match, normalize_name, strip_prefix};
use super::variables::{Syntax, escape_path};
use crate::server_config::variables::find_references;

const PROJECT_FILE: &str = ".mcp.json";
const PROJECT_VARIABLE: &str = "CLAUDE_PROJECT_DIR";
/// Claude Code ignores a smaller `timeout`.
const MIN_TIMEOUT_MILLISECONDS: f64 = 1000.0;
/// Claude Code expands these variables to an empty string in a URL or a header, according to its
/// documentation.
const WITHHELD_CREDENTIALS: &[&str] = &[
    "ANTHROPIC_API_KEY",
    "ANTHROPIC_AUTH_TOKEN",
    "AWS_BEARER_TOKEN_BEDROCK",
    "HTTPS_PROXY",
    "NPM_TOKEN",
];

pub static DESKTOP: Host = Host {
    id: "claude-desktop",
    title: "Claude Desktop",
    project_directories: &[],
    project_files: &[],
    inheritance: Inheritance::Unknown,
    unread_settings: Some("the switches for servers and tools in Claude Desktop's window"),
    find_entries: |context| context.collect_entries(&["/mcpServers"]),
    translate_entry: |context, builder| builder.read_connection(context, Syntax::Literal),
};

pub static CODE: Host = Host {
    id: "claude-code",
    title: "Claude Code",
    project_directories: &[],
    project_files: &[PROJECT_FILE],
    inheritance: Inheritance::Broad,
    unread_settings: Some("an organization's managed settings and hooks"),
    find_entries,
    translate_entry,
};

fn list_projects(document: &Value) -> impl Iterator<Item = (&Path, &Value)> {
    let projects = document["projects"].as_object().into_iter().flatten();
    projects.map(|(directory, settings)| (Path::new(directory), settings))
}

fn find_project_settings<'a>(document: &'a Value, project: Option<&Path>) -> Option<&'a Value> {
    let project = project?;
    list_projects(document)
        .find(|(directory, _)| is_same_directory(directory, project))
        .map(|(_, settings)| settings)
}

/// Returns whether the file is the user's `~/.claude.json`, as opposed to a project's `.mcp.json`.
fn is_user_file(context: &HostContext) -> bool {
    has_file_name(&context.path, &[".claude.json"]) || context.document.get("projects").is_some()
}

/// Returns the top-level servers. In the user's file, it adds those of the selected project.
fn find_entries(context: &mut HostContext) -> Result<Map<String, Value>, FileError> {
    let mut entries = context.collect_entries(&["/mcpServers"])?;
    load_settings_files(context);
    if !is_user_file(context) {
        return Ok(entries);
    }

    let selected = find_project_settings(context.document, context.project.as_deref());
    if let (Some(project), None) = (&context.project, selected) {
        return Err(FileError::UnknownProject {
            path: context.path.clone(),
            project: project.clone(),
        });
    }

    for (directory, settings) in list_projects(context.document) {
        let project_entries = settings["mcpServers"]
            .as_object()
            .cloned()
            .unwrap_or_default();
        if selected.is_some_and(|selected| std::ptr::eq(selected, settings)) {
            entries.extend(project_entries);
        } else if !project_entries.is_empty() {
            let directory = directory.display();
            context.notes.push(format!(
                "the project {directory} has servers of its own, which `--project` imports"
            ));
        }
    }

    Ok(entries)
}

fn load_settings_files(context: &mut HostContext) {
    let home = if is_user_file(context) {
        context.path.parent().map(Into::into)
    } else {
        std::env::home_dir()
    };
    if let Some(home) = home {
        context.load_settings(home.join(".claude/settings.json"));
        if !is_user_file(context) {
            context.load_settings(home.join(".claude.json"));
        }
    }

    if let Some(project) = context.project.clone() {
        context.load_settings(project.join(".claude/settings.json"));
        context.load_settings(project.join(".claude/settings.local.json"));
    }
}

fn translate_entry(context: &HostContext, builder: &mut EntryBuilder) -> Result<(), EntryError> {
    if builder
        .untranslated_keys
        .shift_remove("headersHelper")
        .is_some()
    {
        builder.mark_unsupported(
            "mcproof does not run its `headersHelper`; put the headers that it prints in `headers`",
        );
    }
    let timeout = builder.take_key::<f64>("timeout")?;
    builder.set_call_timeout(timeout.filter(|timeout| *timeout >= MIN_TIMEOUT_MILLISECONDS));

    // A user-scope server starts in whichever project is open, so it has no fixed working
    // directory.
    let project_settings = find_project_settings(context.document, context.project.as_deref());
    let is_project_server = project_settings
        .is_some_and(|settings| settings["mcpServers"].get(&builder.name).is_some());
    if is_user_file(context) && !is_project_server {
        builder.base_directory = None;
    }

    builder.read_connection(context, Syntax::Braces)?;
    note_ignored_settings(builder);
    pass_project_variable(builder);
    check_withheld_credentials(builder);

    apply_settings(context, context.document, builder)?;
    builder.apply_settings_files(context, |settings, builder| {
        apply_settings(context, settings, builder)
    });
    Ok(())
}

/// Adds a note for each setting of the entry that Claude Code ignores but mcproof applies.
fn note_ignored_settings(builder: &mut EntryBuilder) {
    if builder.server.entry.cwd.is_some() {
        builder.add_note("Claude Code ignores its `cwd`, but the gateway applies it");
    }
    if json!(builder.server.entry).to_string().contains("${env:") {
        builder.add_note("Claude Code does not expand ${env:NAME}, but the gateway does");
    }
}

/// Passes [`PROJECT_VARIABLE`] to a stdio server, as Claude Code does. It is inherited if the
/// project is unknown.
fn pass_project_variable(builder: &mut EntryBuilder) {
    let entry = &mut builder.server.entry;
    if entry.command.is_none() {
        return;
    }

    match &builder.base_directory {
        Some(project) => {
            entry
                .env
                .entry(PROJECT_VARIABLE.into())
                .or_insert_with(|| escape_path(project));
        }
        None => entry.inherit_env.push(PROJECT_VARIABLE.into()),
    }
}

/// Marks the server as unsupported if its URL or a header refers to one of
/// [`WITHHELD_CREDENTIALS`].
fn check_withheld_credentials(builder: &mut EntryBuilder) {
    let entry = &builder.server.entry;
    let credential = (entry.url.iter().chain(entry.headers.values()))
        .flat_map(|text| find_references(text))
        .filter_map(|reference| reference.trim_prefix("env:").split(':').next())
        .find_map(|name| {
            WITHHELD_CREDENTIALS
                .iter()
                .find(|credential| **credential == name)
        });

    if let Some(credential) = credential {
        builder.mark_unsupported(format!(
            "Claude Code never sends ${{{credential}}} to a URL, and mcproof would"
        ));
    }
}

/// Applies the restrictions in `settings`, which is the content of `.claude.json` or of a
/// `settings.json`.
fn apply_settings(
    context: &HostContext,
    settings: &Value,
    builder: &mut EntryBuilder,
) -> Result<(), EntryError> {
    let project_settings = find_project_settings(settings, context.project.as_deref());
    for settings in [settings].into_iter().chain(project_settings) {
        builder.disable_if_listed(settings, "/disabledMcpServers")?;
        if !is_user_file(context) {
            builder.disable_if_listed(settings, "/disabledMcpjsonServers")?;
        }
    }

    // The imported gateway profile applies to every project, so disable a server that any project
    // disables.
    if context.project.is_none() {
        for (directory, settings) in list_projects(settings) {
            if fields::get_strings(settings, "/disabledMcpServers")?.contains(&builder.name) {
                let directory = directory.display();
                builder.disable(format!(
                    "`disabledMcpServers` of the project {directory} lists it; see --project"
                ));
            }
        }
    }

    apply_server_rules(settings, builder)?;
    apply_permissions(settings, builder)
}

/// Applies `deniedMcpServers` and `allowedMcpServers`, whose rules match a name, a command or a
/// URL.
fn apply_server_rules(settings: &Value, builder: &mut EntryBuilder) -> Result<(), EntryError> {
    let entry = &builder.server.entry;
    let command = json!(entry.command.iter().chain(&entry.args).collect::<Vec<_>>());
    let target_key = if entry.url.is_some() {
        "serverUrl"
    } else {
        "serverCommand"
    };
    let matches_name = |rule: &Value| rule["serverName"] == builder.name;
    let matches_target = |rule: &Value| match &entry.url {
        Some(url) => rule[target_key]
            .as_str()
            .is_some_and(|pattern| is_match(pattern, url)),
        None => rule[target_key] == command,
    };

    let denied = fields::get::<Vec<Value>>(settings, "/deniedMcpServers")?.unwrap_or_default();
    let is_denied = denied
        .iter()
        .any(|rule| matches_name(rule) || matches_target(rule));
    let is_allowed = match fields::get::<Vec<Value>>(settings, "/allowedMcpServers")? {
        None => true,
        Some(rules) if rules.iter().any(|rule| rule.get(target_key).is_some()) => {
            rules.iter().any(matches_target)
        }
        Some(rules) => rules.iter().any(matches_name),
    };

    if is_denied {
        builder.disable("the host's `deniedMcpServers` matches it");
    }
    if !is_allowed {
        builder.disable("the host's `allowedMcpServers` does not match it");
    }
    Ok(())
}

/// Applies the rules of the forms `mcp__SERVER` and `mcp__SERVER__TOOL`, which may have wildcards.
fn apply_permissions(settings: &Value, builder: &mut EntryBuilder) -> Result<(), EntryError> {
    let server_rule = format!("mcp__{}", normalize_name(&builder.name, &['-']));
    let prefix = format!("{server_rule}__");
    let convert_rule = |rule: &String| -> Vec<String> {
        let patterns = if *rule == server_rule {
            vec!["*"]
        } else {
            strip_prefix(rule, &prefix)
        };
        patterns.into_iter().map(convert_pattern).collect()
    };

    for glob in fields::get_strings(settings, "/permissions/deny")?
        .iter()
        .flat_map(convert_rule)
    {
        builder.deny_normalized_tool_names(&glob);
    }
    if fields::get_strings(settings, "/permissions/ask")?
        .iter()
        .any(|rule| !convert_rule(rule).is_empty())
    {
        builder.add_approval_note("permissions.ask");
    }

    Ok(())
}
