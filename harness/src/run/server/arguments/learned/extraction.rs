//! Finds the values in one response that could be arguments, each with its location.

use std::rc::Rc;

use serde_json::Value;

use super::names::Name;
use super::text_scan::{Fragment, list_choices, scan_line};
use crate::run::server::arguments::addresses::{contains_foreign_address, has_word};
use crate::run::server::arguments::pointers::join_pointer;
use crate::transcript::get_array_items;

/// The limits on what is read of one response.
const MAX_VISITED_VALUES: usize = 10_000;
const MAX_DEPTH: usize = 12;
const MAX_JSON_TEXT_BYTES: usize = 1 << 20;
const MAX_PLAIN_TEXT_BYTES: usize = 32 << 10;
const MAX_WORDS: usize = 128;
/// A longer string is not learned, although its words are.
const MAX_VALUE_BYTES: usize = 256;
const MIN_RANDOM_TOKEN_BYTES: usize = 28;
const MIN_PREFIXED_TOKEN_BYTES: usize = 16;
const TOKEN_PREFIXES: [&str; 12] = [
    "sk-",
    "sk_",
    "rk_",
    "ghp_",
    "gho_",
    "ghs_",
    "github_pat_",
    "glpat-",
    "xox",
    "AKIA",
    "AIza",
    "eyJ",
];
/// The members of a response that describe the protocol's envelope, and not the server's data.
const ENVELOPE_MEMBERS: &str = "_meta mimeType annotations icons blob resultType ttlMs cacheScope";

/// How an argument is obtained from the value at a pointer into a response.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Extraction {
    /// The value is the argument.
    Whole,
    /// The value is JSON text, and the argument is at `pointer` in it.
    JsonText { pointer: String },
    /// The argument is a part or a conversion of the value.
    Substring,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ValueKind {
    /// A member of a JSON object, or a labelled value in text.
    Member,
    /// A list item, a table cell, a map key, or a token that has a digit.
    Identifier,
    /// A choice that an error message offers.
    Choice,
    Word,
}

/// Where a value is in a response, and the names around it.
#[derive(Clone)]
pub struct Location {
    pub pointer: String,
    pub extraction: Extraction,
    /// The name of the value's member, or of the array that holds it.
    pub key: Rc<Name>,
    /// The name of the object that has that member.
    pub parent_key: Rc<Name>,
    /// Equal for the members of one object, and for the values on one line.
    pub record_index: usize,
}

impl Location {
    fn new(pointer: String) -> Self {
        Self {
            pointer,
            extraction: Extraction::Whole,
            key: Rc::default(),
            parent_key: Rc::default(),
            record_index: 0,
        }
    }

    fn enter(&self, segment: &str) -> Self {
        let mut location = self.clone();
        match &mut location.extraction {
            Extraction::Whole => location.pointer = join_pointer(&self.pointer, segment),
            Extraction::JsonText { pointer } => *pointer = join_pointer(pointer, segment),
            Extraction::Substring => {}
        }
        location
    }

    fn to_substring(&self) -> Self {
        Self {
            extraction: Extraction::Substring,
            ..self.clone()
        }
    }
}

pub struct ExtractedValue {
    pub value: Value,
    pub kind: ValueKind,
    pub location: Location,
}

/// Returns the values in a JSON-RPC `response`, except secrets and foreign addresses. An error
/// gives only the choices that its message offers.
pub fn extract_values(response: &Value) -> Vec<ExtractedValue> {
    let mut extractor = Extractor::default();
    if let Some(message) = response["error"]["message"].as_str() {
        extractor.read_error(message, &Location::new("/error/message".into()));
    }

    let result = &response["result"];
    let is_error = result["isError"] == true;
    if !is_error {
        for member in ["structuredContent", "resources"] {
            let location = Location::new(format!("/result/{member}"));
            extractor.read_json(&result[member], &location, 0);
        }
    }

    for member in ["content", "contents"] {
        let blocks = get_array_items(&result[member]).iter();
        for (index, block) in blocks.take(MAX_VISITED_VALUES).enumerate() {
            let location = Location::new(format!("/result/{member}/{index}"));
            extractor.read_block(block, &location, is_error);
        }
    }
    extractor.values
}

#[derive(Default)]
struct Extractor {
    values: Vec<ExtractedValue>,
    visited_count: usize,
    record_count: usize,
    word_count: usize,
    json_text_bytes: usize,
    plain_text_bytes: usize,
}

impl Extractor {
    fn read_block(&mut self, block: &Value, location: &Location, is_error: bool) {
        if let Some(text) = block["text"].as_str() {
            if is_error {
                self.read_error(text, &location.enter("text"));
            } else {
                self.read_text(text, &location.enter("text"));
            }
        } else if block["type"] == "resource_link" {
            self.read_json(block, location, 0);
        } else if let Some(resource) = block.get("resource") {
            self.read_block(resource, &location.enter("resource"), is_error);
        }
    }

    fn read_error(&mut self, message: &str, location: &Location) {
        let message = self.take_plain_text(message);
        for choice in list_choices(message) {
            self.add_value(choice.into(), ValueKind::Choice, location.to_substring());
        }
    }

    fn read_text(&mut self, text: &str, location: &Location) {
        // JSON often follows a sentence such as "Found 3 notes:".
        let json_offset = text.find(['{', '[']).unwrap_or(text.len());
        let json_text = &text[json_offset..];
        self.json_text_bytes += json_text.len();
        let parsed = (self.json_text_bytes <= MAX_JSON_TEXT_BYTES)
            .then(|| serde_json::from_str(json_text.trim_end().trim_end_matches('`')));
        let Some(Ok(json)) = parsed else {
            return self.read_plain_text(text, location);
        };

        let mut location = location.to_substring();
        if text[..json_offset].trim().is_empty() {
            location.extraction = Extraction::JsonText {
                pointer: String::new(),
            };
        }
        self.read_json(&json, &location, 0);
    }

    fn read_json(&mut self, value: &Value, location: &Location, depth: usize) {
        self.visited_count += 1;
        if depth > MAX_DEPTH {
            return;
        }

        match value {
            Value::Array(items) => {
                for (index, item) in items.iter().enumerate() {
                    if self.visited_count > MAX_VISITED_VALUES {
                        return;
                    }
                    self.read_json(item, &location.enter(&index.to_string()), depth + 1);
                }
            }
            Value::Object(members) => self.read_object(members, location, depth),
            Value::String(text) => {
                let kind = if location.key.is_empty() {
                    ValueKind::Identifier
                } else {
                    ValueKind::Member
                };
                if text.len() <= MAX_VALUE_BYTES {
                    self.add_value(value.clone(), kind, location.clone());
                }
                if text.contains(' ') && self.word_count < MAX_WORDS {
                    self.read_plain_text(text, location);
                }
            }
            Value::Number(_) => self.add_value(value.clone(), ValueKind::Member, location.clone()),
            Value::Bool(_) | Value::Null => {}
        }
    }

    fn read_object(
        &mut self,
        members: &serde_json::Map<String, Value>,
        location: &Location,
        depth: usize,
    ) {
        self.record_count += 1;
        let record_index = self.record_count;
        let is_map = members.values().all(Value::is_object);
        // A setting can be listed as `{"name": "API_TOKEN", "value": "..."}`.
        let is_secret_setting = ["name", "key"]
            .iter()
            .filter_map(|member| members.get(*member)?.as_str())
            .any(|name| members.contains_key("value") && Name::new(name).is_secret());
        if is_secret_setting {
            return;
        }

        for (name, member) in members {
            self.visited_count += 1;
            if self.visited_count > MAX_VISITED_VALUES {
                return;
            }
            let key = Name::new(name);
            if key.is_secret() || has_word(ENVELOPE_MEMBERS, name) {
                continue;
            }
            if is_map {
                self.add_value(
                    name.as_str().into(),
                    ValueKind::Identifier,
                    location.to_substring(),
                );
            }

            let member_location = Location {
                key: Rc::new(key),
                parent_key: location.key.clone(),
                record_index,
                ..location.enter(name)
            };
            self.read_json(member, &member_location, depth + 1);
        }
    }

    fn read_plain_text(&mut self, text: &str, location: &Location) {
        for line in self.take_plain_text(text).lines() {
            let fragments = scan_line(line);
            let has_secret = fragments.iter().any(|fragment| match fragment {
                Fragment::Labelled { label, .. } => Name::new(label).is_secret(),
                Fragment::Identifier(_) | Fragment::Word(_) => false,
            });
            if has_secret {
                continue;
            }

            self.record_count += 1;
            let location = Location {
                key: Rc::default(),
                parent_key: location.key.clone(),
                record_index: self.record_count,
                ..location.to_substring()
            };
            for fragment in fragments {
                self.add_fragment(&fragment, &location);
            }
        }
    }

    fn add_fragment(&mut self, fragment: &Fragment<'_>, location: &Location) {
        match *fragment {
            Fragment::Labelled { label, value } => {
                let location = Location {
                    key: Rc::new(Name::new(label)),
                    ..location.clone()
                };
                self.add_value(value.into(), ValueKind::Member, location);
            }
            Fragment::Identifier(text) => {
                self.add_value(text.into(), ValueKind::Identifier, location.clone());
            }
            Fragment::Word(text) if self.word_count < MAX_WORDS => {
                self.word_count += 1;
                self.add_value(text.into(), ValueKind::Word, location.clone());
            }
            Fragment::Word(_) => {}
        }
    }

    /// Returns as much of `text` as the limit on plain text still allows.
    fn take_plain_text<'a>(&mut self, text: &'a str) -> &'a str {
        let end = text.floor_char_boundary(MAX_PLAIN_TEXT_BYTES - self.plain_text_bytes);
        self.plain_text_bytes += end;
        // A truncated last token could be a part of a secret or of an address.
        if end < text.len() {
            return text[..end].trim_end_matches(|character: char| !character.is_whitespace());
        }
        text
    }

    fn add_value(&mut self, value: Value, kind: ValueKind, location: Location) {
        if let Some(text) = value.as_str() {
            let is_credential = !location.key.is_page_token() && text.split(' ').any(is_token);
            let has_usable_length = (1..=MAX_VALUE_BYTES).contains(&text.len());
            if !has_usable_length || is_credential || contains_foreign_address(text) {
                return;
            }
        }
        self.values.push(ExtractedValue {
            value,
            kind,
            location,
        });
    }
}

/// Returns whether `text` looks like an access token. A UUID and a hexadecimal hash do not.
fn is_token(text: &str) -> bool {
    let has_prefix = text.len() >= MIN_PREFIXED_TOKEN_BYTES
        && TOKEN_PREFIXES.iter().any(|prefix| text.starts_with(prefix));
    let is_random = || {
        text.bytes().any(|byte| byte.is_ascii_uppercase())
            && text.bytes().any(|byte| byte.is_ascii_lowercase())
            && text.bytes().any(|byte| byte.is_ascii_digit())
            && !text.contains("://")
    };
    has_prefix || (text.len() >= MIN_RANDOM_TOKEN_BYTES && is_random())
}
