//! Converts the servers in a host's file to the gateway's entries, for `gateway import` and for
//! `--config`.
//!
//! [`mcproof_wire::server_config::hosts`] reads the file. This module adds the keys that only the
//! gateway has.

use std::path::Path;

use indexmap::{IndexMap, IndexSet};
use mcproof_wire::Transport;
use mcproof_wire::server_config::ServerEntry;
use mcproof_wire::server_config::hosts::{
    EntryError, FileError, Host, HostFile, ProjectSelection, TranslatedServer, infer_transport,
};
use mcproof_wire::support::text::truncate;
use serde_json::{Value, json};

use super::duration::MAX_MILLISECONDS;
use super::edit::serialize_entry;
use super::file::{Config, ConfigError};
use super::keys::{MAX_NAME_BYTES, SERVER_KEYS, suggest_server_key};
use super::placement::{self, PlacementError};

/// Why a server is not imported.
#[derive(Debug, thiserror::Error)]
pub enum ImportError {
    #[error(transparent)]
    Translation(#[from] EntryError),
    #[error("a name cannot contain `:`, and another server is already named `{new_name}`")]
    DuplicateName { new_name: String },
    #[error("it is this gateway")]
    IsGateway,
    #[error(transparent)]
    MisplacedKey(#[from] PlacementError),
    #[error("unknown key `{key}`; write `{suggestion}`")]
    MisspelledKey {
        key: String,
        suggestion: &'static str,
    },
    #[error("`{key}` must be a list of strings")]
    InvalidGlobs { key: String },
    #[error("{}", .0.format_summary())]
    InvalidResult(ConfigError),
}

pub struct ImportedServer {
    /// The name in the profile, which may differ from the name in the host's file.
    pub name: String,
    pub entry: ServerEntry,
    /// The entry as the profile stores it.
    pub entry_json: Value,
    pub is_disabled: bool,
    /// Messages for the user about this server.
    pub notes: Vec<String>,
}

pub struct ImportedFile {
    pub host: &'static Host,
    /// By the name in the host's file.
    pub servers: IndexMap<String, Result<ImportedServer, ImportError>>,
    /// Messages for the user about the whole file.
    pub notes: Vec<String>,
}

/// Returns whether `text` is an HTTP URL, or may be one after its variables are expanded.
pub fn is_url(text: &str) -> bool {
    ["http://", "https://", "${"]
        .iter()
        .any(|prefix| text.starts_with(prefix))
}

/// Converts every server of `file`. A URL with no transport gets `default_transport`, or else the
/// inferred one.
pub fn convert_file(
    file: &HostFile,
    project: ProjectSelection,
    default_transport: Option<Transport>,
) -> Result<ImportedFile, FileError> {
    let translation = file.translate(project)?;
    let mut used_names: IndexSet<_> = translation.servers.keys().cloned().collect();

    let mut servers = IndexMap::new();
    for (original_name, server) in translation.servers {
        let name = original_name.replace(':', "-");
        let is_duplicate = name != original_name && !used_names.insert(name.clone());
        let mut imported = match server {
            Err(error) => Err(error.into()),
            Ok(_) if is_duplicate => Err(ImportError::DuplicateName { new_name: name }),
            Ok(server) => convert_server(name, server, default_transport),
        };

        if let Ok(imported) = &mut imported
            && imported.name != original_name
        {
            imported.notes.push(format!(
                "it was `{original_name}`, but a name cannot contain `:`"
            ));
        }
        servers.insert(original_name, imported);
    }

    Ok(ImportedFile {
        host: translation.host,
        servers,
        notes: translation.notes,
    })
}

fn is_this_gateway(entry: &ServerEntry) -> bool {
    let runs_mcproof = entry
        .command
        .iter()
        .chain(&entry.args)
        .any(|argument| argument.contains("mcproof"));
    let mut from_subcommand = entry
        .args
        .iter()
        .skip_while(|argument| *argument != "gateway");

    runs_mcproof && from_subcommand.any(|argument| argument == "serve")
}

fn convert_server(
    name: String,
    mut server: TranslatedServer,
    default_transport: Option<Transport>,
) -> Result<ImportedServer, ImportError> {
    if is_this_gateway(&server.entry) {
        return Err(ImportError::IsGateway);
    }

    let entry = &mut server.entry;
    if let Some(url) = &entry.url {
        entry.transport = entry
            .get_explicit_transport()
            .or(default_transport)
            .or(Some(infer_transport(url)));
    }

    let mut entry_json = serialize_entry(entry);
    write_timeouts(&mut server, &mut entry_json);
    write_tool_filter(&mut server, &mut entry_json)?;

    let reasons = server
        .unsupported_reasons
        .iter()
        .chain(&server.disabled_reasons);
    let mut notes: Vec<_> = reasons
        .map(|reason| format!("disabled: {reason}"))
        .collect();
    let is_disabled = !notes.is_empty();
    if is_disabled {
        entry_json["disabled"] = true.into();
    }
    notes.extend(server.notes);

    validate_entry(&name, &entry_json).map_err(ImportError::InvalidResult)?;
    Ok(ImportedServer {
        name,
        entry: server.entry,
        entry_json,
        is_disabled,
        notes,
    })
}

fn write_timeouts(server: &mut TranslatedServer, entry_json: &mut Value) {
    let timeouts = &server.timeouts;
    let keys = [
        ("startTimeoutMs", timeouts.start),
        ("callTimeoutMs", timeouts.idle_call),
        ("maxCallMs", timeouts.total_call),
    ];

    for (key, milliseconds) in keys {
        let Some(milliseconds) = milliseconds else {
            continue;
        };
        if milliseconds <= 0.0 {
            server.notes.insert(format!(
                "its timeout is not positive, so `{key}` keeps its default"
            ));
            continue;
        }
        if milliseconds > MAX_MILLISECONDS {
            server.notes.insert(format!(
                "`{key}` is lowered to the limit of {MAX_MILLISECONDS}"
            ));
        }

        entry_json[key] = json!(milliseconds.min(MAX_MILLISECONDS).ceil() as u64);
    }
}

/// Writes the host's tool lists, combined with any of the gateway's keys that the entry already
/// has.
fn write_tool_filter(
    server: &mut TranslatedServer,
    entry_json: &mut Value,
) -> Result<(), ImportError> {
    // The gateway's `allow` key also hides resources and prompts, but a host's tool list does not.
    let is_host_list = server.tools.allow.is_some() && !server.other_keys.contains_key("allow");
    if is_host_list {
        entry_json["allowResources"] = json!(["*"]);
        entry_json["allowPrompts"] = json!(["*"]);
    }
    copy_gateway_keys(server, entry_json)?;

    if let Some(allow) = &server.tools.allow {
        entry_json["allow"] = json!(allow);
    }
    if !server.tools.deny.is_empty() {
        entry_json["deny"] = json!(server.tools.deny.iter().collect::<IndexSet<_>>());
    }

    if is_host_list {
        let note = "the host's tool list hides no resource or prompt, so `allowResources` and \
                    `allowPrompts` allow all";
        server.notes.insert(note.into());
    }
    Ok(())
}

/// Copies the keys that the host does not use, but the gateway does.
fn copy_gateway_keys(
    server: &mut TranslatedServer,
    entry_json: &mut Value,
) -> Result<(), ImportError> {
    for (key, value) in std::mem::take(&mut server.other_keys) {
        let exact_key = SERVER_KEYS
            .iter()
            .copied()
            .find(|known_key| *known_key == key);
        let Some(known_key) = exact_key.or_else(|| suggest_server_key(&key)) else {
            if let Err(error) = placement::check_entry_key(&key)
                && error.is_security_relevant()
            {
                return Err(error.into());
            }

            server.notes.insert(format!(
                "its `{}` was not copied",
                truncate(&key, MAX_NAME_BYTES)
            ));
            continue;
        };

        let parse_globs = |value| {
            serde_json::from_value::<Vec<String>>(value)
                .map_err(|_| ImportError::InvalidGlobs { key: key.clone() })
        };
        match known_key {
            _ if value.is_null() => continue,
            "allow" if server.tools.allow.is_none() => {
                server.tools.allow = Some(parse_globs(value)?)
            }
            "allow" => server.tools.restrict_to(parse_globs(value)?),
            "deny" => server.tools.deny.extend(parse_globs(value)?),
            _ if exact_key.is_some() => entry_json[known_key] = value,
            _ => {
                return Err(ImportError::MisspelledKey {
                    key,
                    suggestion: known_key,
                });
            }
        }

        if exact_key.is_none() {
            server
                .notes
                .insert(format!("its `{key}` was read as `{known_key}`"));
        }
    }

    Ok(())
}

/// Checks that the gateway accepts the entry, so that one bad entry cannot make the whole profile
/// unreadable.
fn validate_entry(name: &str, entry_json: &Value) -> Result<(), ConfigError> {
    let profile = json!({"mcpServers": {name: entry_json}});
    Config::parse(Path::new("its translation"), &profile.to_string()).map(drop)
}
