//! Reads and writes the lock file.
//!
//! Each item is stored in layers, so that no member is written twice. A layer is named after some
//! revisions, or `all`, and contains the members that the item has in exactly those revisions.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::Path;
use std::rc::Rc;

use indexmap::IndexMap;
use mcproof_wire::Revision;
use mcproof_wire::protocol::method::ListKind;
use mcproof_wire::protocol::revision::UnknownRevisionError;
use mcproof_wire::support::text::{
    MAX_STORED_BYTES, escape_json_control_characters, read_text_with_limit,
};
use mcproof_wire::support::unique_keys;
use serde::{Deserialize, Serialize, Serializer};
use serde_json::value::RawValue;
use serde_json::{Map, Value};

use super::contract::{Contract, get_item_noun, parse_canonical};
use crate::evaluate::to_canonical_json;
use crate::load::{Format, LoadError, SourceLocation};
use crate::transcript::ImplementationInfo;

/// The name of the layer that applies to every locked revision.
const ALL_REVISIONS: &str = "all";

/// The members of one item, by layer name.
type Layers = IndexMap<String, Map<String, Value>>;

#[derive(Debug, thiserror::Error)]
pub enum LockError {
    #[error("{cause}; `mcproof lock` writes it")]
    Missing { cause: io::Error },
    #[error(transparent)]
    Unreadable(io::Error),
    #[error("invalid lock file: {0}")]
    Invalid(LoadError),
    #[error("the lock would be over the limit of {} MiB", MAX_STORED_BYTES >> 20)]
    TooLarge,
}

/// Why the content of a lock file is invalid.
#[derive(Debug, thiserror::Error)]
enum ContentError {
    #[error("`revisions` is empty")]
    NoRevisions,
    #[error("`declares`: {0}")]
    InvalidDeclarations(LayerError),
    #[error("the {noun} `{name}`: {cause}")]
    InvalidItem {
        noun: &'static str,
        name: String,
        cause: LayerError,
    },
}

#[derive(Debug, thiserror::Error)]
enum LayerError {
    #[error("it is not an object of layers: {0}")]
    NotLayers(serde_json::Error),
    #[error(transparent)]
    UnknownRevision(UnknownRevisionError),
    #[error("the layer `{layer}` names a revision that is not in `revisions`")]
    UnlockedRevision { layer: String },
    #[error("`{key}` is given twice for {revision}")]
    DuplicateMember { key: String, revision: Revision },
}

#[derive(Deserialize, Serialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct LockFile<Items> {
    format: Format,
    server: ImplementationInfo,
    /// The contract fingerprint of each revision.
    revisions: BTreeMap<Revision, String>,
    declares: Layers,
    tools: Items,
    prompts: Items,
    resources: Items,
    resource_templates: Items,
}

/// One list of a lock. It builds the layers of each item during serialization, so only one item is
/// parsed at a time.
struct ListSection<'a> {
    lock: &'a Lock,
    list_index: usize,
}

impl Serialize for ListSection<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Self { lock, list_index } = *self;
        let names: BTreeSet<_> = lock
            .contracts
            .values()
            .flat_map(|contract| contract.lists[list_index].keys())
            .collect();
        let items = names.into_iter().map(|name| {
            (
                name,
                lock.build_layers(|contract| contract.lists[list_index].get(name)),
            )
        });
        serializer.collect_map(items)
    }
}

/// A server's contract in each revision that it accepted.
#[derive(Debug)]
pub struct Lock {
    /// The server's name and version. They are informational, and are not compared.
    pub(super) server: ImplementationInfo,
    pub(super) contracts: BTreeMap<Revision, Contract>,
}

impl Lock {
    pub fn read(path: &Path) -> Result<Self, LockError> {
        let text =
            read_text_with_limit(path, MAX_STORED_BYTES).map_err(|cause| match cause.kind() {
                io::ErrorKind::NotFound => LockError::Missing { cause },
                _ => LockError::Unreadable(cause),
            })?;
        Self::parse(&path.display().to_string(), &text).map_err(LockError::Invalid)
    }

    /// Returns the revisions that the lock does not have.
    pub fn list_missing_revisions(&self) -> Vec<Revision> {
        Revision::ALL
            .into_iter()
            .filter(|revision| !self.contracts.contains_key(revision))
            .collect()
    }

    fn parse(file_name: &str, text: &str) -> Result<Self, LoadError> {
        let file: LockFile<BTreeMap<String, &RawValue>> = unique_keys::parse(text.as_bytes())
            .map_err(|error| LoadError::from_json_error(file_name, text, error))?;
        if file.revisions.is_empty() {
            return Err(LoadError::in_file(file_name, ContentError::NoRevisions));
        }

        let locked_revisions: Vec<_> = file.revisions.keys().copied().collect();
        let mut contracts = BTreeMap::new();
        for (revision, fingerprint) in file.revisions {
            contracts.insert(
                revision,
                Contract {
                    fingerprint,
                    server: "{}".into(),
                    ..Contract::default()
                },
            );
        }

        let declarations =
            flatten_layers(None, &file.declares, &locked_revisions).map_err(|cause| {
                LoadError::in_file(file_name, ContentError::InvalidDeclarations(cause))
            })?;
        for (revision, declaration) in declarations {
            contracts.entry(revision).or_default().server = declaration;
        }

        let lists = [
            file.tools,
            file.prompts,
            file.resources,
            file.resource_templates,
        ];
        for (list_index, (list, items)) in ListKind::ALL.into_iter().zip(lists).enumerate() {
            for (name, raw_layers) in items {
                let create_error = |cause| {
                    // `raw_layers` borrows from `text`.
                    let offset = raw_layers.get().as_ptr().addr() - text.as_ptr().addr();
                    let error = ContentError::InvalidItem {
                        noun: get_item_noun(list),
                        name: name.clone(),
                        cause,
                    };
                    LoadError::at(SourceLocation::from_offset(file_name, text, offset), error)
                };

                let layers = serde_json::from_str(raw_layers.get())
                    .map_err(LayerError::NotLayers)
                    .map_err(create_error)?;
                for (revision, item) in
                    flatten_layers(Some(list), &layers, &locked_revisions).map_err(create_error)?
                {
                    contracts.entry(revision).or_default().lists[list_index]
                        .insert(name.clone(), item);
                }
            }
        }
        Ok(Self {
            server: file.server,
            contracts,
        })
    }

    /// Returns the file's text. Fails if the text would be too large to read back.
    pub fn render(&self) -> Result<String, LockError> {
        let [tools, prompts, resources, resource_templates] =
            std::array::from_fn(|list_index| ListSection {
                lock: self,
                list_index,
            });
        let file = LockFile {
            format: Format,
            server: self.server.clone(),
            revisions: self
                .contracts
                .iter()
                .map(|(revision, contract)| (*revision, contract.fingerprint.clone()))
                .collect(),
            declares: self.build_layers(|contract| Some(&contract.server)),
            tools,
            prompts,
            resources,
            resource_templates,
        };

        let json = serde_json::to_string_pretty(&file).expect("every key of a lock is a string");
        let text = escape_json_control_characters(&json) + "\n";
        if text.len() as u64 > MAX_STORED_BYTES {
            return Err(LockError::TooLarge);
        }
        Ok(text)
    }

    /// Returns the layers of one item. `get_item` returns that item's canonical JSON in a contract.
    fn build_layers<'a>(
        &'a self,
        get_item: impl Fn(&'a Contract) -> Option<&'a Rc<str>>,
    ) -> Layers {
        let mut versions = Vec::new();
        for (revision, contract) in &self.contracts {
            if let Some(text) = get_item(contract) {
                add_revisions(&mut versions, text, &[*revision]);
            }
        }

        let mut members = Vec::new();
        for RevisionGroup {
            value: text,
            revisions,
        } in versions
        {
            let Value::Object(item) = parse_canonical(text) else {
                continue;
            };
            for member in item {
                add_revisions(&mut members, member, &revisions);
            }
        }
        for member in &mut members {
            member.revisions.sort();
        }
        // The layer with the most revisions comes first.
        members.sort_by_cached_key(
            |RevisionGroup {
                 value: (key, _),
                 revisions,
             }| { (Reverse(revisions.len()), revisions.clone(), key.clone()) },
        );

        let mut layers = Layers::new();
        for RevisionGroup {
            value: (key, value),
            revisions,
        } in members
        {
            let dates: Vec<_> = revisions.iter().map(|revision| revision.as_str()).collect();
            let layer_name = if dates.len() == self.contracts.len() {
                ALL_REVISIONS.into()
            } else {
                dates.join(" ")
            };
            layers.entry(layer_name).or_default().insert(key, value);
        }
        layers
    }
}

/// A value, and the revisions that have it.
struct RevisionGroup<T> {
    value: T,
    revisions: Vec<Revision>,
}

/// Adds `revisions` to the group of `value`, and creates that group if necessary.
fn add_revisions<T: PartialEq>(
    groups: &mut Vec<RevisionGroup<T>>,
    value: T,
    revisions: &[Revision],
) {
    match groups.iter_mut().find(|group| group.value == value) {
        Some(group) => group.revisions.extend(revisions),
        None => groups.push(RevisionGroup {
            value,
            revisions: revisions.to_vec(),
        }),
    }
}

/// Returns the revisions that the layer `name` applies to.
fn parse_layer_name(
    name: &str,
    locked_revisions: &[Revision],
) -> Result<Vec<Revision>, LayerError> {
    if name == ALL_REVISIONS {
        return Ok(locked_revisions.to_vec());
    }

    let revisions: Vec<_> = name
        .split(' ')
        .map(str::parse)
        .collect::<Result<_, _>>()
        .map_err(LayerError::UnknownRevision)?;
    if !revisions
        .iter()
        .all(|revision| locked_revisions.contains(revision))
    {
        return Err(LayerError::UnlockedRevision { layer: name.into() });
    }
    Ok(revisions)
}

/// Merges the `layers` of one item. Returns the item's canonical JSON for each revision that has
/// the item.
fn flatten_layers(
    list: Option<ListKind>,
    layers: &Layers,
    locked_revisions: &[Revision],
) -> Result<BTreeMap<Revision, Rc<str>>, LayerError> {
    let layer_revisions: Vec<_> = layers
        .keys()
        .map(|name| parse_layer_name(name, locked_revisions))
        .collect::<Result<_, _>>()?;

    // Revisions that have the same layers share one string.
    let mut groups = Vec::new();
    for revision in locked_revisions {
        let layer_indexes: Vec<_> = (0..layers.len())
            .filter(|index| layer_revisions[*index].contains(revision))
            .collect();
        if !layer_indexes.is_empty() {
            add_revisions(&mut groups, layer_indexes, &[*revision]);
        }
    }

    let mut texts = BTreeMap::new();
    for RevisionGroup {
        value: layer_indexes,
        revisions,
    } in groups
    {
        let mut item = Map::new();
        for (key, value) in layer_indexes.into_iter().flat_map(|index| &layers[index]) {
            let duplicate = item.insert(key.clone(), value.clone());
            if duplicate.is_some() {
                return Err(LayerError::DuplicateMember {
                    key: key.clone(),
                    revision: revisions[0],
                });
            }
        }

        let text: Rc<str> = to_canonical_json(list, &item.into()).into();
        texts.extend(
            revisions
                .into_iter()
                .map(|revision| (revision, text.clone())),
        );
    }
    Ok(texts)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn build_lock_text(tools: Value) -> String {
        let revisions = json!({"2025-03-26": "a", "2025-06-18": "b", "2025-11-25": "c"});
        let file = json!({
            "format": 1,
            "server": {"name": "n", "version": "1"},
            "revisions": revisions,
            "declares": {},
            "tools": tools,
            "prompts": {},
            "resources": {},
            "resourceTemplates": {},
        });
        format!("{file:#}\n")
    }

    #[test]
    fn a_lock_round_trips() {
        let layers = json!({
            "all": {"name": "a"},
            "2025-06-18 2025-11-25": {"title": "\u{202e}é"},
            "2025-03-26": {"title": "A"},
        });
        let text = build_lock_text(json!({"a": layers, "b": {"2025-11-25": {"name": "b"}}}))
            .replace('\u{202e}', "\\u202e");
        let lock = Lock::parse("lock.json", &text).unwrap();
        let tools = &lock.contracts[&Revision::V2025_03_26].lists[0];
        assert_eq!(
            tools.values().map(|text| &**text).collect::<Vec<_>>(),
            [r#"{"name":"a","title":"A"}"#]
        );
        assert_eq!(lock.render().unwrap(), text);
    }

    #[test]
    fn an_invalid_layer_is_named_in_the_error() {
        for (layers, expected_message) in [
            (
                json!({"all": {"name": "a"}, "2025-06-18": {"name": "b"}}),
                "`name` is given twice for 2025-06-18",
            ),
            (
                json!({"2024-11-05": {}}),
                "the layer `2024-11-05` names a revision that is not in `revisions`",
            ),
            (json!({"most": {}}), "unknown revision `most`"),
        ] {
            let error = Lock::parse("lock.json", &build_lock_text(json!({"a": layers})))
                .unwrap_err()
                .to_string();
            assert!(
                error.starts_with("lock.json:14:10: the tool `a`")
                    && error.contains(expected_message),
                "{error}"
            );
        }
    }
}
