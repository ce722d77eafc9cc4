//! One audit record (`audit-record-contract/1`): its canonical form, its hash, and the rules for
//! its strings.

use mcproof_wire::support::text::{encode_hex, truncate};
use serde_json::{Map, Value};
use sha2::{Digest, Sha256};
use unicode_normalization::UnicodeNormalization;

pub(crate) const CANONICAL_FORM_VERSION: &str = "audit-record-contract/1";
const HASHED_FIELDS: [&str; 8] = [
    "event_id",
    "event_type",
    "extensions",
    "occurred_at",
    "outcome",
    "previous_hash",
    "principal_id",
    "tool_name",
];
/// The maximum length of a string, in UTF-16 code units.
const MAX_STRING_UNITS: usize = 8192;
const MAX_DEPTH: usize = 64;

/// Why a record has no canonical form.
#[derive(Debug, thiserror::Error)]
pub enum RecordError {
    #[error("the record has no `{0}`")]
    MissingField(&'static str),
    #[error("the record is nested more than {MAX_DEPTH} levels deep")]
    TooDeep,
    #[error("the record contains a number")]
    Number,
    #[error("the record contains a control character")]
    ControlCharacter,
    #[error("the record contains a string of more than {MAX_STRING_UNITS} UTF-16 code units")]
    StringTooLong,
}

/// Builds the text from which the record's hash is computed.
pub fn build_canonical_form(record: &Value) -> Result<String, RecordError> {
    let mut hashed_fields = Map::new();
    for field in HASHED_FIELDS {
        let value = record.get(field).ok_or(RecordError::MissingField(field))?;
        hashed_fields.insert(field.into(), value.clone());
    }
    Ok(normalize_value(hashed_fields.into(), 0)?.to_string())
}

pub fn compute_event_hash(record: &Value) -> Result<String, RecordError> {
    Ok(encode_hex(&Sha256::digest(build_canonical_form(record)?)))
}

/// Sorts the keys and normalizes the strings in `value`, recursively.
fn normalize_value(value: Value, depth: usize) -> Result<Value, RecordError> {
    if depth > MAX_DEPTH {
        return Err(RecordError::TooDeep);
    }

    match value {
        Value::Null | Value::Bool(_) => Ok(value),
        Value::Number(_) => Err(RecordError::Number),
        Value::String(text) => normalize_string(text),
        Value::Array(items) => items
            .into_iter()
            .map(|item| normalize_value(item, depth + 1))
            .collect(),
        Value::Object(mut members) => {
            members.sort_keys();
            for member in members.values_mut() {
                *member = normalize_value(member.take(), depth + 1)?;
            }
            Ok(members.into())
        }
    }
}

fn normalize_string(text: String) -> Result<Value, RecordError> {
    if text.contains(char::is_control) {
        return Err(RecordError::ControlCharacter);
    }

    let text = to_nfc(text);
    let trimmed = text.trim_matches(' ');
    if trimmed.encode_utf16().count() > MAX_STRING_UNITS {
        return Err(RecordError::StringTooLong);
    }
    Ok(trimmed.into())
}

fn to_nfc(text: String) -> String {
    if text.is_ascii() {
        text
    } else {
        text.nfc().collect()
    }
}

/// Redacts, escapes and truncates each string in `value`, so that no text from a peer can make a
/// record invalid.
pub(super) fn sanitize_strings(value: &mut Value) {
    match value {
        Value::String(text) => {
            let escaped = to_nfc(
                crate::log::sanitize_text(text)
                    .replace('\n', "\\n")
                    .replace('\t', "\\t"),
            );
            // A string never has more UTF-16 code units than bytes. The truncation marker takes one
            // more unit.
            *text = truncate(&escaped, MAX_STRING_UNITS - 1).into_owned();
        }
        Value::Object(members) => members.values_mut().for_each(sanitize_strings),
        _ => {}
    }
}

/// Builds the value of `sources_touched`: a string that contains a JSON array, or null if `source`
/// is blank.
pub(super) fn encode_sources(source: String) -> Value {
    // Sanitize before encoding, because escaping control characters afterwards would make the JSON
    // invalid.
    let mut source = Value::String(source);
    sanitize_strings(&mut source);
    match source.as_str().unwrap_or_default().trim_matches(' ') {
        "" => Value::Null,
        name => Value::from([name]).to_string().into(),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use serde_json::json;

    use super::*;

    #[test]
    fn strings_are_normalized_and_invalid_values_are_rejected() {
        assert_eq!(
            normalize_value(json!({"b": " e\u{301}\u{a0} ", "a": null}), 0)
                .unwrap()
                .to_string(),
            "{\"a\":null,\"b\":\"é\u{a0}\"}"
        );
        for invalid in [json!(1), json!("\u{85}"), json!("😀".repeat(4097))] {
            assert!(normalize_value(invalid, 0).is_err());
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 48, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn sanitized_text_is_always_valid(chunk in prop::collection::vec(any::<char>(), 1..8), repeat_count in 1..4000usize) {
            let mut value = json!({"text": String::from_iter(chunk).repeat(repeat_count)});
            sanitize_strings(&mut value);
            prop_assert!(normalize_value(value, 0).is_ok());
        }
    }
}
