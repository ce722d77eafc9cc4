//! Edits a profile's file, and keeps its comments, key order and unknown keys.

use std::cell::Cell;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use jsonc_parser::cst::{CstArray, CstInputValue, CstNode, CstObject, CstRootNode};
use mcproof_wire::Transport;
use mcproof_wire::server_config::ServerEntry;
use mcproof_wire::support::file::{Access, UpdateLock, is_existing, is_same_file, write_file};
use mcproof_wire::support::redact::Redactor;
use mcproof_wire::support::text::escape_control_characters;
use serde_json::{Map, Value, json};

use super::file::{Config, ConfigError, FORMAT};
use super::state::Profile;

/// A file with one of these keys is a list of servers, regardless of its other keys.
const SERVER_LIST_KEYS: [&str; 2] = ["mcpServers", "servers"];
/// The keys that a profile may have before its first server is added.
const SETTINGS_KEYS: [&str; 3] = ["format", "gateway", "$schema"];

#[derive(Debug, thiserror::Error)]
pub enum EditError {
    #[error(transparent)]
    Open(#[from] io::Error),
    #[error("{}: {}", .file.display(), escape_control_characters(&.error.to_string()))]
    InvalidJson {
        file: PathBuf,
        error: jsonc_parser::errors::ParseError,
    },
    #[error("{}: it is not a JSON object", .file.display())]
    NotAnObject { file: PathBuf },
    #[error(r#"{}: it is not a list of servers; name another file, or add "mcpServers": {{}} to it"#, .file.display())]
    NotAProfile { file: PathBuf },
    #[error("{}: `mcpServers` is not an object", .file.display())]
    InvalidServerList { file: PathBuf },
    #[error(
        "the profile would overwrite {}, which is an input of this command; choose another --config or --profile",
        .input.display()
    )]
    OverwritesInput { input: PathBuf },
    #[error("{}; nothing was changed", escape_control_characters(&.0.format_summary()))]
    InvalidResult(ConfigError),
    /// The I/O error is the `source`, so that `main` can detect a full disk and exit with 3.
    #[error("cannot write {}", .file.display())]
    Write { file: PathBuf, source: io::Error },
}

pub struct ProfileEditor {
    path: PathBuf,
    root: CstRootNode,
    servers: CstObject,
    /// The permissions to save the file with. They are owner-only, except that an existing
    /// `--config` file keeps its permissions until a secret is written into it.
    access: Cell<Access>,
    /// Held from reading to saving, so that two commands cannot overwrite each other's change.
    _lock: UpdateLock,
}

/// Serializes `entry` for a profile. An entry with a URL always gets an explicit `transport`.
pub fn serialize_entry(entry: &ServerEntry) -> Value {
    let mut entry_json = json!(ServerEntry {
        transport: None,
        kind: None,
        ..entry.clone()
    });
    match entry.get_explicit_transport() {
        Some(Transport::StreamableHttp) => entry_json["transport"] = "streamableHttp".into(),
        _ if entry.url.is_some() => entry_json["transport"] = "sse".into(),
        _ => {}
    }
    entry_json
}

fn to_cst_value(value: &Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(flag) => CstInputValue::Bool(*flag),
        Value::Number(number) => CstInputValue::Number(number.to_string()),
        Value::String(text) => CstInputValue::String(text.clone()),
        Value::Array(items) => CstInputValue::Array(items.iter().map(to_cst_value).collect()),
        Value::Object(members) => CstInputValue::Object(
            members
                .iter()
                .map(|(key, value)| (key.clone(), to_cst_value(value)))
                .collect(),
        ),
    }
}

/// Updates `node` to equal `value`, and keeps the comments of the members that both have. Returns
/// `false`, with `node` unchanged, if it must be replaced as a whole.
fn merge_value(node: &CstNode, value: &Value) -> bool {
    match (value, node.as_object(), node.as_array()) {
        (Value::Object(members), Some(object), _) => merge_object(&object, members),
        (Value::Array(items), _, Some(array)) => merge_array(&array, items),
        _ => return false,
    }
    true
}

fn merge_object(object: &CstObject, members: &Map<String, Value>) {
    for property in object.properties() {
        if !property
            .decoded_name()
            .is_some_and(|name| members.contains_key(&name))
        {
            property.remove();
        }
    }
    for (name, value) in members {
        set_member(object, name, value);
    }
}

fn contains_comment(node: &CstNode) -> bool {
    node.is_comment() || node.children().iter().any(contains_comment)
}

fn set_member(object: &CstObject, name: &str, value: &Value) {
    let Some(property) = object.get(name) else {
        object.append(name, to_cst_value(value));
        return;
    };

    let is_merged = property
        .value()
        .is_some_and(|node| contains_comment(&node) && merge_value(&node, value));
    if !is_merged {
        property.set_value(to_cst_value(value));
    }
}

/// Updates `array` to equal `items`. A string that is in both keeps its comments, even if its
/// position changes.
fn merge_array(array: &CstArray, items: &[Value]) {
    let mut item_index = 0;
    for element in array.elements() {
        let text = element
            .as_string_lit()
            .and_then(|literal| literal.decoded_value().ok());
        let is_same = |item: &Value| text.as_deref().is_some_and(|text| item == text);
        let Some(new_item_count) = items[item_index..].iter().position(is_same) else {
            element.remove();
            continue;
        };

        for item in &items[item_index..][..new_item_count] {
            array.insert(item_index, to_cst_value(item));
            item_index += 1;
        }
        item_index += 1;
    }

    for item in &items[item_index..] {
        array.append(to_cst_value(item));
    }
}

fn is_profile(top_level: &CstObject) -> bool {
    let keys: Vec<_> = top_level
        .properties()
        .iter()
        .filter_map(|property| property.decoded_name())
        .collect();
    let has_servers = keys
        .iter()
        .any(|key| SERVER_LIST_KEYS.contains(&key.as_str()));
    has_servers || keys.iter().all(|key| SETTINGS_KEYS.contains(&key.as_str()))
}

/// Returns whether `entry` contains a literal secret, as opposed to a reference to a variable.
fn contains_secret(entry: &Value) -> bool {
    let Ok(parsed) = serde_json::from_value::<ServerEntry>(entry.clone()) else {
        return true;
    };
    let mut secrets = Redactor::default();
    parsed.register_secrets(&mut secrets);
    secrets.contains_secret(&entry.to_string())
}

impl ProfileEditor {
    /// Locks and reads the file of `profile`. A missing or blank file is treated as an empty
    /// profile.
    pub fn open(profile: &Profile) -> Result<Self, EditError> {
        let path = profile.file.clone();
        let lock = UpdateLock::acquire(&path, Access::Private)?;
        let access = if path.exists() && !profile.is_named {
            Access::Preserved
        } else {
            Access::Private
        };

        let mut text = match mcproof_wire::support::text::read_text(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound && !is_existing(&path) => {
                String::new()
            }
            text => text?,
        };
        if text.trim().is_empty() {
            text = format!("{{\n  \"format\": {FORMAT}\n}}\n");
        }

        let root = CstRootNode::parse(&text, &Default::default()).map_err(|error| {
            EditError::InvalidJson {
                file: path.clone(),
                error,
            }
        })?;
        let Some(top_level) = root.object_value_or_create() else {
            return Err(EditError::NotAnObject { file: path });
        };
        if !is_profile(&top_level) {
            return Err(EditError::NotAProfile { file: path });
        }

        let servers = top_level
            .object_value("servers")
            .or_else(|| top_level.object_value_or_create("mcpServers"));
        let Some(servers) = servers else {
            return Err(EditError::InvalidServerList { file: path });
        };
        Ok(Self {
            path,
            root,
            servers,
            access: Cell::new(access),
            _lock: lock,
        })
    }

    /// Fails if saving would overwrite `input`.
    pub fn require_distinct_from(&self, input: &Path) -> Result<(), EditError> {
        if is_same_file(&self.path, input) {
            return Err(EditError::OverwritesInput {
                input: input.into(),
            });
        }
        Ok(())
    }

    pub fn has_server(&self, name: &str) -> bool {
        self.servers.get(name).is_some()
    }

    pub fn set_server(&self, name: &str, entry: &Value) {
        if contains_secret(entry) {
            self.access.set(Access::Private);
        }
        set_member(&self.servers, name, entry);
    }

    /// Removes the server `name`, and returns whether it existed.
    pub fn remove_server(&self, name: &str) -> bool {
        let Some(server) = self.servers.get(name) else {
            return false;
        };
        server.remove();
        true
    }

    /// Validates the edited configuration, and writes it only if it is valid.
    pub fn save(self) -> Result<(), EditError> {
        let text = self.root.to_string();
        Config::parse(&self.path, &text).map_err(EditError::InvalidResult)?;
        write_file(&self.path, text.as_bytes(), self.access.get()).map_err(|source| {
            EditError::Write {
                file: self.path.clone(),
                source,
            }
        })
    }
}
