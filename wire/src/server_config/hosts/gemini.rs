//! Gemini CLI: `settings.json` in a `.gemini` directory.

use serde_json::{Map, Value};

use super::context::HostContext;
use super::entry_builder::{EntryBuilder, Inheritance};
use super::error::{EntryError, FileError};
use super::fields;
use super::host::Host;
use super::tool_filter::{escape_name, normalize_name};
use super::variables::Syntax;
use crate::server_config::inherited;

/// Gemini CLI withholds an inherited variable whose name contains one of these.
const WITHHELD_NAME_PARTS: &[&str] = &[
    "AUTH",
    "CERT",
    "CREDENTIAL",
    "AWS_DEFAULT_REGION",
    "GOOGLE_CLOUD_PROJECT",
];
/// Gemini CLI ignores these in `env`, since they make a runtime load other code.
const BLOCKED_VARIABLES: &str = "\
    NODE_OPTIONS NODE_CLI_FLAGS _FORCE_NODE_OPTIONS NODE_PATH ELECTRON_RUN_AS_NODE PYTHONPATH \
     PYTHONSTARTUP RUBYOPT RUBYLIB PERL5OPT PERL5LIB PERL5DB LD_PRELOAD LD_AUDIT LD_DEBUG \
     LD_PROFILE LD_LIBRARY_PATH DYLD_INSERT_LIBRARIES DYLD_FORCE_FLAT_NAMESPACE DYLD_LIBRARY_PATH \
     DYLD_FRAMEWORK_PATH DYLD_FALLBACK_LIBRARY_PATH DYLD_FALLBACK_FRAMEWORK_PATH BASH_ENV ENV \
     JAVA_TOOL_OPTIONS _JAVA_OPTIONS CLASSPATH DOTNET_STARTUP_HOOKS CORECLR_PROFILER_PATH \
     CORECLR_ENABLE_PROFILING";

pub static HOST: Host = Host {
    id: "gemini-cli",
    title: "Gemini CLI",
    project_directories: &[".gemini"],
    project_files: &[],
    inheritance: Inheritance::Broad,
    unread_settings: Some("Gemini CLI's policy files and its system settings"),
    find_entries,
    translate_entry,
};

fn find_entries(context: &mut HostContext) -> Result<Map<String, Value>, FileError> {
    let user_directory = context.find_user_directory(".gemini");
    if let Some(directory) = user_directory {
        context.load_settings(directory.join("mcp-server-enablement.json"));
        if context.project.is_some() {
            context.load_settings(directory.join("settings.json"));
        }
    }

    context.collect_entries(&["/mcpServers"])
}

fn translate_entry(context: &HostContext, builder: &mut EntryBuilder) -> Result<(), EntryError> {
    if builder
        .take_key::<String>("authProviderType")?
        .is_some_and(|provider| provider != "dynamic_discovery")
    {
        builder.mark_unsupported(
            "its `authProviderType` uses Google's credentials; put a token in its `headers`",
        );
    }
    if builder.untranslated_keys.contains_key("httpUrl") {
        builder.rename_key("httpUrl", "url");
        builder
            .untranslated_keys
            .insert("type".into(), "http".into());
    }

    let timeout = builder.take_key::<f64>("timeout")?;
    builder.server.timeouts.start = timeout;
    builder.set_call_timeout(timeout);

    builder.read_connection(context, Syntax::Shell)?;
    remove_withheld_variables(builder);
    read_tool_lists(builder)?;

    apply_settings(context.document, builder)?;
    builder.apply_settings_files(context, apply_settings);
    Ok(())
}

fn remove_withheld_variables(builder: &mut EntryBuilder) {
    let entry = &mut builder.server.entry;
    inherited::remove_variables(&mut entry.inherit_env, |name| {
        WITHHELD_NAME_PARTS.iter().any(|part| name.contains(part))
    });

    let is_blocked = |name: &str| {
        BLOCKED_VARIABLES
            .split(' ')
            .any(|blocked| blocked.eq_ignore_ascii_case(name))
    };
    let blocked: Vec<_> = entry
        .env
        .extract_if(.., |name, _| is_blocked(name))
        .collect();
    for (name, _) in blocked {
        builder.add_note(format!(
            "Gemini CLI ignores {name} in `env`, so it was not copied"
        ));
    }
}

fn read_tool_lists(builder: &mut EntryBuilder) -> Result<(), EntryError> {
    if let Some(names) = builder.take_key::<Vec<String>>("includeTools")? {
        // `name(arguments)` includes the tool `name`.
        let globs = names
            .iter()
            .map(|name| escape_name(name.split_once('(').map_or(name, |(name, _)| name)));
        builder.server.tools.restrict_to(globs);
    }

    let denied = builder
        .take_key::<Vec<String>>("excludeTools")?
        .unwrap_or_default();
    builder
        .server
        .tools
        .deny
        .extend(denied.iter().map(|name| escape_name(name)));
    Ok(())
}

/// Applies the restrictions in `settings`, which is the content of a `settings.json` or
/// `mcp-server-enablement.json`.
fn apply_settings(settings: &Value, builder: &mut EntryBuilder) -> Result<(), EntryError> {
    let id = builder.name.trim().to_lowercase();
    if settings[&id]["enabled"] == false {
        builder.disable("`gemini mcp disable` turned it off");
    }
    if fields::get::<bool>(settings, "/admin/mcp/enabled")? == Some(false) {
        builder.disable("the host's `admin.mcp.enabled` is false");
    }

    for pointer in ["/mcp/excluded", "/excludeMCPServers"] {
        let names = fields::get_strings(settings, pointer)?;
        if names
            .iter()
            .any(|name| name == "*" || name.trim().to_lowercase() == id)
        {
            builder.disable(format!(
                "the host's `{}` lists it",
                fields::format_key(pointer)
            ));
        }
    }
    for pointer in ["/mcp/allowed", "/allowMCPServers"] {
        if fields::get::<Vec<String>>(settings, pointer)?
            .is_some_and(|names| !names.contains(&builder.name))
        {
            builder.disable(format!(
                "the host's `{}` does not list it",
                fields::format_key(pointer)
            ));
        }
    }

    let blocked = fields::get_strings(settings, "/security/environmentVariableRedaction/blocked")?;
    inherited::remove_variables(&mut builder.server.entry.inherit_env, |name| {
        blocked
            .iter()
            .any(|blocked| blocked.eq_ignore_ascii_case(name))
    });

    apply_tool_settings(settings, builder)
}

/// Applies the global tool lists, in which a server's tool is named `mcp_SERVER_TOOL` or
/// `SERVER__TOOL`.
fn apply_tool_settings(settings: &Value, builder: &mut EntryBuilder) -> Result<(), EntryError> {
    let prefix = format!(
        "mcp_{}_",
        normalize_name(builder.name.trim_prefix("mcp_"), &['-', '.', ':'])
    );
    let legacy_prefix = format!("{}__", builder.name);
    // Returns the glob for a rule that applies to this server's tools.
    let convert_rule = |rule: &String| {
        let tool_name = rule
            .strip_prefix(&prefix)
            .or(rule.strip_prefix(&legacy_prefix));
        let matches_all_tools = rule == "*" || rule == "mcp_*" || tool_name == Some("*");
        if matches_all_tools {
            Some("*".to_owned())
        } else {
            tool_name.map(escape_name)
        }
    };

    for pointer in ["/tools/exclude", "/excludeTools"] {
        for rule in fields::get_strings(settings, pointer)? {
            match convert_rule(&rule) {
                Some(glob) => builder.deny_normalized_tool_names(&glob),
                None if rule.starts_with("mcp_") || rule.contains('(') => {}
                // A name without a prefix excludes that tool of every server.
                None => builder.server.tools.deny.push(escape_name(&rule)),
            }
        }
    }

    // With `tools.core`, every tool that is in neither list is denied.
    if let Some(mut rules) = fields::get::<Vec<String>>(settings, "/tools/core")? {
        rules.extend(fields::get_strings(settings, "/tools/allowed")?);
        builder
            .server
            .tools
            .restrict_to(rules.iter().filter_map(convert_rule));
        builder.add_note("the host's `tools.core` denies each tool that it does not list");
    }

    let confirmation_rules = fields::get_strings(settings, "/tools/confirmationRequired")?;
    if confirmation_rules
        .iter()
        .any(|rule| convert_rule(rule).is_some())
    {
        builder.add_approval_note("tools.confirmationRequired");
    }

    Ok(())
}
