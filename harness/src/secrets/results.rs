//! Finds the credentials that a server returns, such as the `access_token` of a login, and redacts
//! them from results.

use std::sync::LazyLock;

use mcproof_wire::jsonrpc::raw_json::parse_value;
use mcproof_wire::support::redact::{REDACTION_MARKER, Redactor};
use regex::{Captures, Regex};
use serde_json::Value;

use super::credentials::{is_returned_credential, looks_like_credential};
use super::stored::{TextKind, redact_members, redact_text};
use super::tokens::find_tokens;

/// How many levels of JSON inside a string are parsed. Deeper levels are treated as plain text.
const MAX_JSON_LEVELS: usize = 4;
/// The maximum number of credentials that one result adds to the redactor. A further one is removed
/// only from a snapshot, and only from a member whose name denotes a credential.
const MAX_CREDENTIALS_PER_RESULT: usize = 256;

/// A name and its value in text that is not JSON, such as a form, a header, YAML or a Python
/// dictionary.
static ASSIGNMENT: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(
        r#"([A-Za-z][A-Za-z0-9_-]*)["']?(?:=|: | = |":)["']?(?:Bearer )?([A-Za-z0-9_.~+/-]{8,}=*)"#,
    )
    .expect("the pattern is valid")
});

/// A string in JSON text. If it is a key, the second group is the colon, and the third is its value
/// if that is a string.
static JSON_STRING: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"("(?:[^"\\]|\\.)*")(?:(\s*:\s*)("(?:[^"\\]|\\.)*")?)?"#)
        .expect("the pattern is valid")
});

/// Returns the JSON object or array in `text`, unless `level` has reached [`MAX_JSON_LEVELS`].
fn parse_embedded_json(text: &str, level: usize) -> Option<Value> {
    if level >= MAX_JSON_LEVELS || !text.trim_start().starts_with(['{', '[']) {
        return None;
    }
    parse_value(text).ok()
}

/// Adds the credentials in `result` to `secrets`, so that they are also removed where they appear
/// under other names.
pub fn add_returned_credentials(result: &Value, secrets: &mut Redactor) {
    CredentialCollector {
        secrets,
        credential_count: 0,
    }
    .visit_member("", result, 0);
}

struct CredentialCollector<'a> {
    secrets: &'a mut Redactor,
    credential_count: usize,
}

impl CredentialCollector<'_> {
    fn visit_member(&mut self, name: &str, value: &Value, level: usize) {
        match value {
            Value::String(text) => match parse_embedded_json(text, level) {
                Some(embedded) => self.visit_member(name, &embedded, level + 1),
                None => self.visit_text(name, text),
            },
            Value::Array(items) => {
                for item in items {
                    self.visit_member(name, item, level);
                }
            }
            Value::Object(members) => {
                for (name, member) in members {
                    self.visit_member(name, member, level);
                }
            }
            _ => {}
        }
    }

    fn visit_text(&mut self, name: &str, text: &str) {
        if text != REDACTION_MARKER && is_returned_credential(name, text) {
            self.add_within_limit(|secrets| secrets.add_header(text));
        }
        for token in find_tokens(text) {
            self.add_within_limit(|secrets| secrets.add_secret(token.text));
        }
        for captures in ASSIGNMENT.captures_iter(text) {
            let (_, [name, value]) = captures.extract();
            if is_returned_credential(name, value) && looks_like_credential(value) {
                self.add_within_limit(|secrets| secrets.add_secret(value));
            }
        }
        if let Ok(url) = url::Url::parse(text)
            && let Some(password) = url.password()
            && !text.contains(REDACTION_MARKER)
        {
            self.add_within_limit(|secrets| secrets.add_password(url.username(), ":", password));
        }
    }

    fn add_within_limit(&mut self, add: impl FnOnce(&mut Redactor)) {
        if self.credential_count < MAX_CREDENTIALS_PER_RESULT {
            self.credential_count += 1;
            add(self.secrets);
        }
    }
}

/// Redacts a result for a snapshot. Numbers never change, and JSON in a string keeps its layout.
pub fn redact_result(result: &Value, secrets: &Redactor) -> Value {
    redact_member("", result, secrets)
}

fn redact_member(name: &str, value: &Value, secrets: &Redactor) -> Value {
    match value {
        Value::String(text) => redact_string(name, text, 0, secrets).into(),
        Value::Array(items) => items
            .iter()
            .map(|item| redact_member(name, item, secrets))
            .collect(),
        Value::Object(members) => redact_members(members, secrets, |name, member| {
            redact_member(name, member, secrets)
        }),
        other => other.clone(),
    }
}

fn redact_string(name: &str, text: &str, level: usize, secrets: &Redactor) -> String {
    if is_returned_credential(name, text) {
        return REDACTION_MARKER.into();
    }
    if parse_embedded_json(text, level).is_none() {
        return redact_text(text, TextKind::from_data_member(name), secrets).into_owned();
    }

    let redact_match = |captures: &Captures<'_>| {
        let Some(colon) = captures.get(2) else {
            return rewrite_literal(&captures[1], |item| {
                redact_string("", item, level + 1, secrets)
            });
        };

        let name = captures[1].trim_matches('"');
        let key = rewrite_literal(&captures[1], |key| {
            redact_text(key, TextKind::Name, secrets).into_owned()
        });
        let value = captures.get(3).map_or_default(|literal| {
            rewrite_literal(literal.as_str(), |value| {
                redact_string(name, value, level + 1, secrets)
            })
        });
        key + colon.as_str() + &value
    };
    JSON_STRING.replace_all(text, redact_match).into_owned()
}

/// Applies `rewrite` to the string that a JSON `literal` encodes. An unchanged literal keeps its
/// escapes.
fn rewrite_literal(literal: &str, rewrite: impl Fn(&str) -> String) -> String {
    let text: String = serde_json::from_str(literal).unwrap_or_else(|_| literal.into());
    let rewritten = rewrite(&text);
    if rewritten == text {
        literal.into()
    } else {
        Value::from(rewritten).to_string()
    }
}
