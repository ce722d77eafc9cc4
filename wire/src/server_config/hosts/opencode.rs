//! opencode: `opencode.json`, in the format of version 1 (`mcp.NAME`) or version 2
//! (`mcp.servers.NAME`).

use serde_json::{Map, Value, json};

use super::context::HostContext;
use super::entry_builder::{EntryBuilder, Inheritance};
use super::error::{EntryError, FileError};
use super::fields;
use super::host::Host;
use super::tool_filter::{ToolFilter, convert_pattern, normalize_name, strip_prefix};
use super::variables::Syntax;

const DEFAULT_AGENT: &str = "build";

pub static HOST: Host = Host {
    id: "opencode",
    title: "opencode",
    project_directories: &[".opencode"],
    project_files: &["opencode.json", "opencode.jsonc"],
    inheritance: Inheritance::Broad,
    unread_settings: Some(
        "opencode's other configuration files and the rules of agents other than the default one",
    ),
    find_entries,
    translate_entry,
};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Effect {
    Allow,
    Ask,
    Deny,
}

/// A permission rule. The last rule whose `pattern` matches `SERVER_TOOL` applies to that tool.
struct Rule {
    pattern: String,
    effect: Effect,
}

fn get_entries(document: &Value) -> &Value {
    let servers = &document["mcp"]["servers"];
    let is_version_2 = servers.is_object() && !servers["type"].is_string();
    if is_version_2 {
        servers
    } else {
        &document["mcp"]
    }
}

pub fn has_entries(document: &Value) -> bool {
    let mut entries = get_entries(document)
        .as_object()
        .into_iter()
        .flat_map(Map::values);
    entries.any(|entry| entry["type"] == "local" || entry["type"] == "remote")
}

fn find_entries(context: &mut HostContext) -> Result<Map<String, Value>, FileError> {
    Ok(get_entries(context.document)
        .as_object()
        .cloned()
        .unwrap_or_default())
}

fn translate_entry(context: &HostContext, builder: &mut EntryBuilder) -> Result<(), EntryError> {
    if let Some(command_line) = builder.take_key::<Vec<String>>("command")?
        && let Some((program, arguments)) = command_line.split_first()
    {
        builder
            .untranslated_keys
            .insert("command".into(), json!(program));
        builder
            .untranslated_keys
            .insert("args".into(), json!(arguments));
    }
    builder.rename_key("environment", "env");
    builder.remove_type("local");
    builder.remove_type("remote");

    read_timeouts(context, builder)?;
    builder.read_connection(context, Syntax::Opencode)?;

    let document = context.document;
    let agent = document["default_agent"].as_str().unwrap_or(DEFAULT_AGENT);
    let mut rules = Vec::new();
    for settings in [
        document,
        &document["agent"][agent],
        &document["agents"][agent],
    ] {
        rules.extend(read_rules(settings)?);
    }

    apply_rules(&rules, builder);
    Ok(())
}

fn read_timeouts(context: &HostContext, builder: &mut EntryBuilder) -> Result<(), EntryError> {
    let default = fields::get::<f64>(context.document, "/experimental/mcp_timeout")?;
    builder.server.timeouts.idle_call = default;

    let timeout = builder
        .untranslated_keys
        .shift_remove("timeout")
        .unwrap_or_default();
    let timeouts = &mut builder.server.timeouts;
    for phases in [&context.document["mcp"]["timeout"], &timeout] {
        timeouts.start = fields::get(phases, "/startup")?.or(timeouts.start);
        timeouts.idle_call = fields::get(phases, "/execution")?.or(timeouts.idle_call);
    }

    if !timeout.is_object()
        && let Some(milliseconds) = fields::convert::<f64>("timeout", Some(&timeout))?
    {
        timeouts.start = Some(milliseconds);
        timeouts.idle_call = Some(milliseconds);
    }

    Ok(())
}

fn parse_effect(key: &str, value: &Value) -> Result<Effect, EntryError> {
    match (value.as_str(), value.as_bool()) {
        (Some("allow"), _) | (_, Some(true)) => Ok(Effect::Allow),
        (Some("ask"), _) => Ok(Effect::Ask),
        (Some("deny"), _) | (_, Some(false)) => Ok(Effect::Deny),
        _ => Err(EntryError::WrongType {
            key: key.into(),
            expected: "allow, ask or deny",
        }),
    }
}

/// Reads `tools` and `permission` of version 1, and `permissions` of version 2.
fn read_rules(settings: &Value) -> Result<Vec<Rule>, EntryError> {
    let mut effects = fields::get::<Map<String, Value>>(settings, "/tools")?.unwrap_or_default();
    match &settings["permission"] {
        effect @ Value::String(_) => {
            effects.insert("*".into(), effect.clone());
        }
        _ => effects.extend(
            fields::get::<Map<String, Value>>(settings, "/permission")?.unwrap_or_default(),
        ),
    }

    // The resource of an MCP call is always `*`, so a rule for another resource does not apply.
    let mut rules = Vec::new();
    for (pattern, value) in effects {
        let effect = if value.is_object() {
            value.get("*")
        } else {
            Some(&value)
        };
        if let Some(effect) = effect {
            rules.push(Rule {
                effect: parse_effect(&pattern, effect)?,
                pattern,
            });
        }
    }
    for rule in fields::get::<Vec<Value>>(settings, "/permissions")?.unwrap_or_default() {
        if rule["resource"]
            .as_str()
            .is_none_or(|resource| resource == "*")
        {
            let pattern = fields::get::<String>(&rule, "/action")?.unwrap_or_default();
            rules.push(Rule {
                pattern,
                effect: parse_effect("effect", &rule["effect"])?,
            });
        }
    }

    Ok(rules)
}

/// Converts the ordered `rules` to `allow` and `deny` lists, and adds a note if those cannot
/// express them exactly.
fn apply_rules(rules: &[Rule], builder: &mut EntryBuilder) {
    let prefix = format!("{}_", normalize_name(&builder.name, &['-']));
    let mut filter = ToolFilter::default();
    let mut overrides_denial = false;

    for Rule { pattern, effect } in rules {
        // opencode documents a server's bare name as a way to turn off its tools.
        let denies_server = *effect == Effect::Deny && *pattern == builder.name;
        let patterns = if denies_server {
            vec!["*"]
        } else {
            strip_prefix(pattern, &prefix)
        };

        for glob in patterns.into_iter().map(convert_pattern) {
            if *effect == Effect::Ask {
                builder.add_approval_note("permission");
            }

            match effect {
                Effect::Deny if glob == "*" => {
                    filter = ToolFilter {
                        allow: Some(Vec::new()),
                        deny: Vec::new(),
                    }
                }
                Effect::Deny => filter.deny.push(glob),
                _ if glob == "*" => filter = ToolFilter::default(),
                _ => {
                    filter.deny.retain(|denied| *denied != glob);
                    overrides_denial |= !filter.deny.is_empty();
                    if let Some(allowed) = &mut filter.allow {
                        allowed.push(glob);
                    }
                }
            }
        }
    }

    if overrides_denial {
        builder.add_note(
            "in opencode a later rule overrides a denial, but here `deny` always wins; narrow its \
             `deny`",
        );
    }
    if let Some(allowed) = filter.allow {
        builder.server.tools.restrict_to(allowed);
    }
    for glob in filter.deny {
        builder.deny_normalized_tool_names(&glob);
    }
}
