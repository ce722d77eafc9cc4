//! Removes secrets from text that is stored and compared later: contracts, baselines, snapshots and
//! tests.
//!
//! In a log, every occurrence of a secret can be removed. Here that would change the results of
//! later runs, because a password such as `postgres` is also a part of ordinary names. So the
//! [`TextKind`] decides what is removed.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::LazyLock;

use mcproof_wire::support::redact::{REDACTION_MARKER, Redactor};
use regex::Regex;
use serde_json::{Map, Value};

use super::MIN_CREDENTIAL_BYTES;
use super::credentials::{is_credential_name, is_random};

/// The minimum length of a random secret that is removed from every kind of text, including names.
const MIN_TOKEN_BYTES: usize = 16;
/// How many bytes before a secret are searched for a label.
const MAX_LABEL_BYTES: usize = 256;
/// The members of a declaration or of a generated test whose strings are names.
const NAME_MEMBERS: [&str; 13] = [
    "$ref",
    "call",
    "format",
    "id",
    "mimeType",
    "name",
    "prompt",
    "read",
    "request",
    "required",
    "type",
    "uri",
    "uriTemplate",
];

/// In each kind, a secret is removed if it is a long random token, or has a label as in
/// `password=...` or `user:...@`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TextKind {
    /// A name, a key or a URI. No other secret is removed.
    Name,
    /// Text that the server's author wrote. Other secrets are removed too, unless they are a short
    /// word or number.
    Declaration,
    /// Text that may repeat an input. A short word or number is removed too, unless it is a part of
    /// a longer one.
    Data,
}

impl TextKind {
    /// Returns the kind of a string under the member `name` of a request or a result.
    pub fn from_data_member(name: &str) -> Self {
        if NAME_MEMBERS.contains(&name) {
            Self::Declaration
        } else {
            Self::Data
        }
    }
}

/// Returns the byte ranges of `text` that [`redact_text`] replaces, in order.
pub fn find_secrets(text: &str, kind: TextKind, secrets: &Redactor) -> Vec<Range<usize>> {
    let mut ranges = secrets.find_ranges(text);
    ranges.retain(|range| {
        is_removed(
            &text[..range.start],
            &text[range.clone()],
            &text[range.end..],
            kind,
        )
    });
    ranges
}

pub fn redact_text<'a>(text: &'a str, kind: TextKind, secrets: &Redactor) -> Cow<'a, str> {
    let ranges = find_secrets(text, kind, secrets);
    if ranges.is_empty() {
        return text.into();
    }

    let mut redacted = String::new();
    let mut position = 0;
    for range in ranges {
        redacted.extend([&text[position..range.start], REDACTION_MARKER]);
        position = range.end;
    }
    (redacted + &text[position..]).into()
}

/// Returns whether `secret` is removed where it occurs between `before` and `after`.
fn is_removed(before: &str, secret: &str, after: &str, kind: TextKind) -> bool {
    let is_token = secret.len() >= MIN_TOKEN_BYTES && is_random(secret);
    if is_token || has_label(before, after, kind) {
        return true;
    }

    let is_number = secret.bytes().all(|byte| byte.is_ascii_digit());
    let is_words = secret
        .chars()
        .all(|character| character.is_ascii_alphabetic() || "-_. ".contains(character));
    let is_ordinary = is_number || is_words;
    let is_short = secret.len() < MIN_CREDENTIAL_BYTES;
    let is_embedded = continues_word(before.chars().rev()) || continues_word(after.chars());
    match kind {
        TextKind::Name => false,
        TextKind::Declaration => !(is_ordinary && is_short),
        TextKind::Data => !(is_ordinary && is_short && is_embedded),
    }
}

/// Returns whether a match is part of a longer identifier or number. `neighbors` starts at the
/// adjacent character.
fn continues_word(mut neighbors: impl Iterator<Item = char>) -> bool {
    match neighbors.next() {
        Some('-' | '_') => neighbors.next().is_some_and(char::is_alphabetic),
        Some(character) => character.is_alphanumeric(),
        None => false,
    }
}

/// Returns whether the text `before` and `after` a match identifies it as a credential.
fn has_label(before: &str, after: &str, kind: TextKind) -> bool {
    static LABEL: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"([A-Za-z0-9_-]+)(["']?\s*[:=]\s*| is | )["']?$"#)
            .expect("the pattern is valid")
    });

    if before.ends_with(':') && after.starts_with('@') {
        return true;
    }

    let nearby = &before[before.ceil_char_boundary(before.len().saturating_sub(MAX_LABEL_BYTES))..];
    let Some(captures) = LABEL.captures(nearby) else {
        return false;
    };
    let (_, [label, separator]) = captures.extract();
    let is_assignment = separator.contains('=');
    let is_credential_label =
        is_credential_name(label) || is_assignment && ["key", "sig"].contains(&label);
    is_credential_label && (is_assignment || kind != TextKind::Name)
}

/// Redacts a part of a contract, or a generated test. Numbers never change.
pub fn redact_declaration(value: &Value, secrets: &Redactor) -> Value {
    redact_declared_member("", value, TextKind::Declaration, secrets)
}

/// `inherited_kind` is [`TextKind::Data`] inside a member such as `password`, whose `default` may
/// be the secret.
fn redact_declared_member(
    name: &str,
    value: &Value,
    inherited_kind: TextKind,
    secrets: &Redactor,
) -> Value {
    match value {
        Value::String(text) => {
            let kind = match name {
                _ if NAME_MEMBERS.contains(&name) => TextKind::Name,
                "description" | "title" => TextKind::Declaration,
                _ => inherited_kind,
            };
            redact_text(text, kind, secrets).into()
        }
        Value::Array(items) => items
            .iter()
            .map(|item| redact_declared_member(name, item, inherited_kind, secrets))
            .collect(),
        Value::Object(members) => redact_members(members, secrets, |name, member| {
            let kind = if is_credential_name(name) {
                TextKind::Data
            } else {
                inherited_kind
            };
            redact_declared_member(name, member, kind, secrets)
        }),
        other => other.clone(),
    }
}

/// Applies `redact_member` to each member. A key changes only if it is itself a credential, and no
/// member is lost.
pub(super) fn redact_members(
    members: &Map<String, Value>,
    secrets: &Redactor,
    redact_member: impl Fn(&str, &Value) -> Value,
) -> Value {
    let mut redacted = Map::new();
    for (index, (name, member)) in members.iter().enumerate() {
        let mut key = redact_text(name, TextKind::Name, secrets).into_owned();
        if redacted.contains_key(&key) {
            key = format!("{key} ({index})");
        }
        redacted.insert(key, redact_member(name, member));
    }
    redacted.into()
}

#[cfg(test)]
mod tests;
