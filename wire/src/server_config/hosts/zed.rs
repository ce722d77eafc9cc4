//! Zed: `context_servers` in its `settings.json`.

use serde_json::{Map, Value};

use super::context::HostContext;
use super::entry_builder::{EntryBuilder, Inheritance};
use super::error::{EntryError, FileError};
use super::fields;
use super::host::Host;
use super::tool_filter::escape_name;
use super::variables::Syntax;

/// The only built-in profile that enables the tools of every server.
const DEFAULT_PROFILE: &str = "write";
const MAX_TIMEOUT_SECONDS: f64 = 600.0;
/// Keys under which Zed overrides settings on this platform and in its stable release.
const OVERRIDE_KEYS: [&str; 2] = [std::env::consts::OS, "stable"];

pub static HOST: Host = Host {
    id: "zed",
    title: "Zed",
    project_directories: &[".zed"],
    project_files: &[],
    inheritance: Inheritance::Broad,
    unread_settings: Some(
        "Zed's other settings files and the tool switches of profiles other than the default one",
    ),
    find_entries,
    translate_entry,
};

fn find_entries(context: &mut HostContext) -> Result<Map<String, Value>, FileError> {
    context.collect_entries(&["/context_servers"])
}

fn translate_entry(context: &HostContext, builder: &mut EntryBuilder) -> Result<(), EntryError> {
    let settings = context.document;

    // Older versions nest the command, and mark each entry with its `source`.
    builder.untranslated_keys.shift_remove("source");
    if let Some(Value::Object(command)) = builder.untranslated_keys.get("command").cloned() {
        builder.untranslated_keys.extend(command);
        builder.rename_key("path", "command");
    }
    if ["command", "url"].iter().all(|key| {
        builder
            .untranslated_keys
            .get(*key)
            .is_none_or(Value::is_null)
    }) {
        return Err(EntryError::ProvidedByExtension);
    }

    let seconds = builder
        .take_key::<f64>("timeout")?
        .or(fields::get(settings, "/context_server_timeout")?);
    builder.set_call_timeout(seconds.map(|seconds| seconds.min(MAX_TIMEOUT_SECONDS) * 1000.0));

    if builder.untranslated_keys.contains_key("url") {
        builder
            .untranslated_keys
            .insert("type".into(), "http".into());
    }
    builder.read_connection(context, Syntax::Literal)?;

    if fields::get::<bool>(settings, "/disable_ai")? == Some(true) {
        builder.disable("the host's `disable_ai` is true");
    }
    for key in OVERRIDE_KEYS {
        let overrides = &settings[key];
        let values = [
            &overrides["context_servers"][&builder.name],
            &overrides["agent"],
            &overrides["disable_ai"],
        ];
        if values.iter().any(|value| !value.is_null()) {
            builder.disable(format!(
                "the host's `{key}` settings may restrict it, and are not translated"
            ));
        }
    }

    apply_profile(&settings["agent"], builder)?;
    apply_permissions(&settings["agent"]["tool_permissions"], builder)
}

/// Applies the tool settings of the agent's default profile.
fn apply_profile(agent: &Value, builder: &mut EntryBuilder) -> Result<(), EntryError> {
    let id = agent["default_profile"].as_str().unwrap_or(DEFAULT_PROFILE);
    let profile = &agent["profiles"][id];
    let enables_all =
        fields::get(profile, "/enable_all_context_servers")?.unwrap_or(id == DEFAULT_PROFILE);
    let tool_settings =
        fields::get::<Map<String, Value>>(&profile["context_servers"][&builder.name], "/tools")?;

    let mut enabled = Vec::new();
    for (tool, is_enabled) in tool_settings.unwrap_or_default() {
        match fields::convert::<bool>(&tool, Some(&is_enabled))? {
            Some(true) => enabled.push(escape_name(&tool)),
            Some(false) => builder.server.tools.deny.push(escape_name(&tool)),
            None => {}
        }
    }

    if !enables_all {
        builder.server.tools.restrict_to(enabled);
        builder.add_note(format!(
            "Zed's default profile `{id}` enables only the tools that it lists"
        ));
    }
    Ok(())
}

/// Applies the rules whose keys have the form `mcp:SERVER:TOOL`.
fn apply_permissions(permissions: &Value, builder: &mut EntryBuilder) -> Result<(), EntryError> {
    let prefix = format!("mcp:{}:", builder.name);
    let mut permitted = Vec::new();

    for (key, rule) in fields::get::<Map<String, Value>>(permissions, "/tools")?.unwrap_or_default()
    {
        let Some(glob) = key.strip_prefix(&prefix).map(escape_name) else {
            continue;
        };
        let has_deny_pattern = rule["always_deny"]
            .as_array()
            .is_some_and(|patterns| !patterns.is_empty());
        let mode = fields::get::<String>(&rule, "/default")?;

        if has_deny_pattern {
            builder.add_note(format!(
                "`{key}` has `always_deny` patterns, so the whole tool is denied"
            ));
        }
        if mode.as_deref() == Some("confirm") {
            builder.add_approval_note("agent.tool_permissions");
        }

        if has_deny_pattern || mode.as_deref() == Some("deny") {
            builder.server.tools.deny.push(glob);
        } else if mode.is_some() {
            permitted.push(glob);
        }
    }

    if permissions["default"] == "deny" {
        builder.server.tools.restrict_to(permitted);
    }
    Ok(())
}
