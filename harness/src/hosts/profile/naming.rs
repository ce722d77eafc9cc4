//! How a host derives the names that the model sees from the names of a server's tools.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};

use regex::Captures;
use serde::{Deserialize, Deserializer};

use super::regular_expression::RegularExpression;
use crate::hash::compute_sha1;

/// A longer part of a name is not converted to Punycode, which takes quadratic time.
const MAX_PUNYCODE_BYTES: usize = 1024;

/// The host applies the keys in the order of these fields.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Naming {
    /// The text before the tool's name. `{server}` stands for the server's name.
    #[serde(deserialize_with = "deserialize_prefix")]
    prefix: String,
    /// Omits the text before `{server}` if the rest of the prefix starts with that text.
    prefix_once: bool,
    /// Converts the name to Unicode's NFKC form, and removes the matches of this expression.
    normalize: Option<RegularExpression>,
    /// Converts each part between dots that is not ASCII to Punycode, as in a domain name.
    punycode: bool,
    replace: Option<Replacement>,
    shorten: Option<Shortening>,
    hash: Option<Hashing>,
}

/// Rejects a mistyped placeholder, which would otherwise count toward the length of each name.
fn deserialize_prefix<'de, D: Deserializer<'de>>(deserializer: D) -> Result<String, D::Error> {
    let prefix = String::deserialize(deserializer)?;
    let literal_text = prefix.replace("{server}", "");
    if literal_text.contains(['{', '}']) || prefix.contains("${") {
        let message = "the only placeholder in `prefix` is `{server}`";
        return Err(serde::de::Error::custom(message));
    }
    Ok(prefix)
}

/// Replaces each match of `regex` in the prefixed name.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
struct Replacement {
    regex: RegularExpression,
    with: String,
    /// Repeats `with` for each UTF-16 code unit of a match, as JavaScript does without the `u` flag.
    #[serde(default, rename = "utf-16")]
    utf_16: bool,
}

/// Replaces the middle or the end of a prefixed name that has over `max_length` characters.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
struct Shortening {
    max_length: usize,
    keep_start: usize,
    #[serde(default)]
    insert: String,
    #[serde(default)]
    keep_end: usize,
    /// A shortened name that is already in use ends with the first unused number from 2. Tools get
    /// their names in the byte order of the names that they declare.
    #[serde(default)]
    number_duplicates: bool,
}

/// Appends `_` and a SHA-1 digest to each name that is too long, or that different names share.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
struct Hashing {
    /// The text to hash. `{server}` and `{tool}` stand for their declared names.
    of: String,
    /// The number of hexadecimal digits to keep.
    digits: usize,
    max_length: usize,
    /// Text that counts toward `max_length`, but is not part of the name. It may have `{server}`.
    #[serde(default)]
    namespace: String,
}

/// Why a shown name differs from the tool's name by more than the prefix.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum NameChange {
    Characters,
    Length,
    Collision,
}

/// The name that the model sees.
#[derive(Clone, Debug)]
pub struct ShownName {
    pub text: String,
    pub changes: Vec<NameChange>,
}

impl Naming {
    pub fn get_prefix(&self, server_name: &str) -> String {
        let full_prefix = self.expand_prefix(server_name);
        let start_length = self.prefix.find("{server}").unwrap_or_default();
        let (start, rest) = full_prefix.split_at(start_length);
        let omits_start = self.prefix_once && rest.starts_with(start);
        let prefix = if omits_start { rest } else { &full_prefix };
        self.replace_characters(prefix).into_owned()
    }

    /// Returns `prefix` with `server_name` in it, and with no other change.
    pub fn expand_prefix(&self, server_name: &str) -> String {
        self.prefix.replace("{server}", server_name)
    }

    /// Returns one name for each of `tool_names`, which are all the names in the server's list.
    pub fn build_shown_names(&self, server_name: &str, tool_names: &[&str]) -> Vec<ShownName> {
        let prefix = self.get_prefix(server_name);
        let build_name = |tool_name: &&str| {
            let converted = self.convert_characters(tool_name);
            ShownName {
                text: [&*prefix, &converted].concat(),
                changes: Vec::from_iter(
                    (converted != *tool_name).then_some(NameChange::Characters),
                ),
            }
        };
        let mut names: Vec<_> = tool_names.iter().map(build_name).collect();

        if let Some(shortening) = &self.shorten {
            shortening.apply(tool_names, &mut names);
        }
        if let Some(hashing) = &self.hash {
            hashing.apply(server_name, tool_names, &mut names);
        }
        names
    }

    fn convert_characters(&self, tool_name: &str) -> String {
        let mut name = match &self.normalize {
            Some(removed) => removed.normalize_text(tool_name),
            None => tool_name.into(),
        };
        if self.punycode && !name.is_ascii() {
            let labels: Vec<_> = name.split('.').map(encode_punycode).collect();
            name = labels.join(".").into();
        }
        self.replace_characters(&name).into_owned()
    }

    fn replace_characters<'a>(&self, text: &'a str) -> Cow<'a, str> {
        let Some(replacement) = &self.replace else {
            return text.into();
        };
        let build_replacement = |captures: &Captures<'_>| {
            if replacement.utf_16 {
                replacement.with.repeat(captures[0].encode_utf16().count())
            } else {
                replacement.with.clone()
            }
        };

        // A search with captures allocates, and most names have no match.
        if !replacement.regex.0.is_match(text) {
            return text.into();
        }
        replacement.regex.0.replace_all(text, build_replacement)
    }
}

fn encode_punycode(label: &str) -> String {
    if label.is_ascii() || label.len() > MAX_PUNYCODE_BYTES {
        return label.into();
    }
    idna::punycode::encode_str(label).map_or_else(|| label.into(), |code| format!("xn--{code}"))
}

fn take_characters(text: &str, count: usize) -> String {
    text.chars().take(count).collect()
}

impl Shortening {
    fn apply(&self, tool_names: &[&str], names: &mut [ShownName]) {
        let mut is_any_shortened = false;
        for name in names.iter_mut() {
            let length = name.text.chars().count();
            if length > self.max_length {
                let start = name.text.chars().take(self.keep_start);
                let end = name.text.chars().skip(length.saturating_sub(self.keep_end));
                name.text = start.chain(self.insert.chars()).chain(end).collect();
                name.changes.push(NameChange::Length);
                is_any_shortened = true;
            }
        }

        if self.number_duplicates && is_any_shortened {
            number_duplicates(tool_names, names);
        }
    }
}

fn number_duplicates(tool_names: &[&str], names: &mut [ShownName]) {
    let mut indexes: Vec<_> = (0..names.len()).collect();
    indexes.sort_by_key(|index| tool_names[*index]);

    let mut used_names = UsedNames::default();
    for index in indexes {
        let name = &mut names[index];
        let is_duplicate = !used_names.names.insert(name.text.clone());
        if is_duplicate && name.changes.contains(&NameChange::Length) {
            name.text = used_names.insert_numbered(&name.text);
            name.changes.push(NameChange::Collision);
        }
    }
}

#[derive(Default)]
struct UsedNames {
    names: HashSet<String>,
    /// The next number to try after each stem, so that no number is tried twice.
    next_numbers: HashMap<(String, u32), u64>,
}

impl UsedNames {
    /// Overwrites the end of `name` with the first number that makes it unused, and returns it.
    fn insert_numbered(&mut self, name: &str) -> String {
        let length = name.chars().count();
        let mut digit_count = 1;
        loop {
            let stem = take_characters(name, length.saturating_sub(digit_count as usize));
            let first_number = 10_u64.pow(digit_count - 1).max(2);
            let entry = self.next_numbers.entry((stem.clone(), digit_count));
            let number = entry.or_insert(first_number);

            while *number < 10_u64.pow(digit_count) {
                let candidate = format!("{stem}{number}");
                *number += 1;
                if self.names.insert(candidate.clone()) {
                    return candidate;
                }
            }
            digit_count += 1;
        }
    }
}

impl Hashing {
    fn apply(&self, server_name: &str, tool_names: &[&str], names: &mut [ShownName]) {
        let namespace = self.namespace.replace("{server}", server_name);
        let max_length = self.max_length.saturating_sub(namespace.chars().count());
        let template = self.of.replace("{server}", server_name);
        let shared_names = find_shared_names(tool_names, names);

        for (name, tool_name) in names.iter_mut().zip(tool_names) {
            let is_shared = shared_names.contains(&name.text);
            let is_too_long = name.text.chars().count() > max_length;
            if !is_shared && !is_too_long {
                continue;
            }

            let digest = compute_sha1(&template.replace("{tool}", tool_name));
            let suffix = format!("_{}", take_characters(&digest, self.digits));
            let stem = take_characters(&name.text, max_length.saturating_sub(suffix.len()));
            name.text = stem + &suffix;
            if is_too_long {
                name.changes.push(NameChange::Length);
            }
            if is_shared {
                name.changes.push(NameChange::Collision);
            }
        }
    }
}

/// Returns each of `names` that results from two different `tool_names`.
fn find_shared_names(tool_names: &[&str], names: &[ShownName]) -> HashSet<String> {
    let mut first_tool_names = HashMap::with_capacity(names.len());
    let mut shared_names = HashSet::new();
    for (name, tool_name) in names.iter().zip(tool_names) {
        if *first_tool_names.entry(&name.text).or_insert(tool_name) != tool_name {
            shared_names.insert(name.text.clone());
        }
    }
    shared_names
}
