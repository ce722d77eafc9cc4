//! Copilot CLI: `~/.copilot/mcp-config.json`, and a project's `.mcp.json` or `.github/mcp.json`.

use serde_json::{Map, Value};

use super::context::HostContext;
use super::entry_builder::{EntryBuilder, Inheritance};
use super::error::{EntryError, FileError};
use super::host::Host;
use super::oauth;
use super::variables::Syntax;

pub static HOST: Host = Host {
    id: "copilot-cli",
    title: "Copilot CLI",
    project_directories: &[".github"],
    project_files: &[".mcp.json"],
    inheritance: Inheritance::Broad,
    unread_settings: Some("Copilot CLI's `--deny-tool` options and an organization's allowlist"),
    find_entries,
    translate_entry,
};

fn find_entries(context: &mut HostContext) -> Result<Map<String, Value>, FileError> {
    let user_directory = context.find_user_directory(".copilot");
    if let Some(directory) = user_directory {
        context.load_settings(directory.join("settings.json"));
        context.load_settings(directory.join("config.json"));
    }
    if let Some(project) = context.project.clone() {
        context.load_settings(project.join(".github/copilot/settings.json"));
        context.load_settings(project.join(".github/copilot/settings.local.json"));
    }

    // A project's file may have its servers at the top level.
    let has_top_level_servers = context.document.get("mcpServers").is_none();
    context.collect_entries(&[if has_top_level_servers {
        ""
    } else {
        "/mcpServers"
    }])
}

fn translate_entry(context: &HostContext, builder: &mut EntryBuilder) -> Result<(), EntryError> {
    if builder.take_key::<bool>("oidc")? == Some(true) {
        builder.mark_unsupported(
            "Copilot CLI issues its token (`oidc`); give it a credential of its own",
        );
    }
    if builder.take_key::<bool>("oauthPublicClient")? == Some(false) {
        builder.mark_unsupported(
            "its OAuth client secret is in the system keychain; add `clientSecret` to its `auth`",
        );
    }
    if builder
        .take_key::<String>("oauthGrantType")?
        .is_some_and(|grant| grant == "client_credentials")
    {
        builder.mark_unsupported(
            r#"add "grant": "clientCredentials" and `clientSecret` to its `auth`"#,
        );
    }
    oauth::move_setting(&mut builder.untranslated_keys, "oauthClientId", "clientId");

    let timeout = builder.take_key::<f64>("timeout")?;
    builder.server.timeouts.idle_call = timeout;

    builder.remove_type("local");
    builder.read_connection(context, Syntax::Shell)?;

    // If a value in `env` is the name of a variable that is set, Copilot CLI replaces it with that
    // variable's value.
    for value in builder
        .server
        .entry
        .env
        .values_mut()
        .filter(|value| is_variable_name(value))
    {
        *value = format!("${{{value}:-{value}}}");
    }

    builder.apply_settings_files(context, |settings, builder| {
        builder.disable_if_listed(settings, "/disabledMcpServers")
    });
    Ok(())
}

fn is_variable_name(text: &str) -> bool {
    text.starts_with(|character: char| character.is_ascii_uppercase())
        && text
            .chars()
            .all(|character| matches!(character, 'A'..='Z' | '0'..='9' | '_'))
}
