//! A contract: what a server declares in one revision, in the form that is locked and compared.
//! Each item is stored under its name as canonical JSON, with known secrets redacted.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::rc::Rc;

use mcproof_wire::protocol::method::ListKind;
use mcproof_wire::support::redact::{REDACTION_MARKER, Redactor};
use serde_json::{Value, json};

use crate::evaluate::{ListCompleteness, ServerContract, to_canonical_json};
use crate::secrets::stored::{TextKind, redact_declaration, redact_text};

/// The member of [`Contract::server`] that names each `*/list` method that the server does not
/// implement.
pub const UNKNOWN_METHODS_KEY: &str = "unknownMethods";

/// Canonical JSON by name or URI. A second item with the same name has the key `NAME (2)`.
pub type ItemsByName = BTreeMap<String, Rc<str>>;

#[derive(Debug, Default)]
pub struct Contract {
    pub fingerprint: String,
    /// The server's capabilities and instructions, as canonical JSON.
    pub server: Rc<str>,
    /// The items of each list, in the order of [`ListKind::ALL`].
    pub lists: [ItemsByName; 4],
    /// For each list, why it could not be read completely. An incomplete list is neither recorded
    /// nor compared.
    pub list_errors: [Option<String>; 4],
    /// The names that several items share, such as `tool search`.
    pub duplicate_names: Vec<String>,
    /// The index of the page at each position of the tool list. A lock does not store them.
    pub tool_page_indexes: Vec<usize>,
}

impl Contract {
    pub fn new(declared: ServerContract<'_>, secrets: &Redactor) -> Self {
        let mut contract = Self {
            fingerprint: declared.compute_fingerprint(),
            tool_page_indexes: declared.tool_page_indexes,
            ..Self::default()
        };
        let mut unknown_methods = Vec::new();

        for (index, (list, listed)) in ListKind::ALL.into_iter().zip(declared.lists).enumerate() {
            let noun = get_item_noun(list);
            let has_unnamed_item = listed
                .items
                .iter()
                .any(|(_, item)| !item[list.key].is_string());
            let list_error = match listed.completeness {
                ListCompleteness::Partial(cause) => Some(cause),
                ListCompleteness::Complete => {
                    has_unnamed_item.then(|| format!("a {noun} has no `{}`", list.key))
                }
                ListCompleteness::NotImplemented => {
                    unknown_methods.push(list.method);
                    None
                }
            };
            contract.list_errors[index] = list_error
                .map(|cause| format!("{} could not be read completely: {cause}", list.method));

            let named_items = listed.items.into_iter().filter_map(|(text, item)| {
                Some((item[list.key].as_str()?.to_owned(), text.into()))
            });
            let (items, duplicate_names) = index_by_name(named_items);
            contract.lists[index] = items;
            contract
                .duplicate_names
                .extend(duplicate_names.iter().map(|name| format!("{noun} {name}")));
        }

        let mut server = declared.server;
        if !unknown_methods.is_empty() {
            server[UNKNOWN_METHODS_KEY] = json!(unknown_methods);
        }
        if let Some(members) = server.as_object_mut() {
            members.retain(|_, value| !value.is_null());
        }
        contract.server = to_canonical_json(None, &server).into();

        contract.redact(secrets);
        contract
    }

    /// Returns a summary such as `14 tools, 1 prompt`.
    pub fn describe_item_counts(&self) -> String {
        let mut counts = Vec::new();
        for (index, list) in ListKind::ALL.into_iter().enumerate() {
            let noun = get_item_noun(list);
            match self.lists[index].len() {
                _ if self.list_errors[index].is_some() => counts.push(format!("{noun}s unread")),
                0 => {}
                1 => counts.push(format!("1 {noun}")),
                item_count => counts.push(format!("{item_count} {noun}s")),
            }
        }
        if counts.is_empty() {
            "nothing listed".into()
        } else {
            counts.join(", ")
        }
    }

    pub fn redact(&mut self, secrets: &Redactor) {
        let redact_json = |list, text: &Rc<str>| {
            if !secrets.contains_secret(text) {
                return text.clone();
            }
            to_canonical_json(list, &redact_declaration(&parse_canonical(text), secrets)).into()
        };

        self.server = redact_json(None, &self.server);
        for (list, items) in ListKind::ALL.into_iter().zip(&mut self.lists) {
            if items.values().any(|text| secrets.contains_secret(text)) {
                let redact_name = |name| redact_text(name, TextKind::Name, secrets).into_owned();
                let redacted_items = items
                    .iter()
                    .map(|(name, text)| (redact_name(name), redact_json(Some(list), text)));
                (*items, _) = index_by_name(redacted_items);
            }
        }
    }

    /// Replaces the redacted parts of this locked contract with those of `current`, if the two
    /// fingerprints are equal. A fingerprint is taken before redaction, so the parts can then
    /// differ only in which secrets were known.
    pub fn restore_redacted_parts(&mut self, current: &Self) {
        if self.fingerprint != current.fingerprint {
            return;
        }

        if self.server.contains(REDACTION_MARKER) {
            self.server = current.server.clone();
        }
        for (locked_items, current_items) in self.lists.iter_mut().zip(&current.lists) {
            let redacted_count = locked_items
                .extract_if(.., |_, text| text.contains(REDACTION_MARKER))
                .count();
            if redacted_count == 0 {
                continue;
            }
            for (name, text) in current_items {
                locked_items
                    .entry(name.clone())
                    .or_insert_with(|| text.clone());
            }
        }
    }
}

pub fn parse_canonical(text: &str) -> Value {
    serde_json::from_str(text).expect("canonical text is JSON")
}

/// Returns the word for one item of `list` in reports.
pub fn get_item_noun(list: ListKind) -> &'static str {
    match list {
        ListKind::TOOLS => "tool",
        ListKind::PROMPTS => "prompt",
        ListKind::RESOURCES => "resource",
        _ => "template",
    }
}

/// Returns `named_items` by name, and the names that occur more than once.
fn index_by_name(
    named_items: impl Iterator<Item = (String, Rc<str>)>,
) -> (ItemsByName, Vec<String>) {
    let mut items = ItemsByName::new();
    let mut duplicates = Vec::new();
    for (name, text) in named_items {
        match items.entry(name) {
            Entry::Occupied(entry) => duplicates.push((entry.key().clone(), text)),
            Entry::Vacant(entry) => _ = entry.insert(text),
        }
    }

    // Duplicates are numbered last, because an item's real name may itself be `NAME (2)`.
    let mut last_suffixes = BTreeMap::new();
    for (name, text) in duplicates {
        let suffix = last_suffixes.entry(name.clone()).or_insert(1);
        let key = loop {
            *suffix += 1;
            let key = format!("{name} ({suffix})");
            if !items.contains_key(&key) {
                break key;
            }
        };
        items.insert(key, text);
    }
    (items, last_suffixes.into_keys().collect())
}
