//! Finds JSON that JavaScript or a strict parser would damage or refuse, in a response and in the
//! JSON text of its content.

use serde::de::IgnoredAny;
use serde_json::{Value, json};

use super::checks::{DUPLICATE_KEY, INVALID_UNICODE, NON_FINITE_NUMBER, UNSAFE_INTEGER};
use super::input::{is_id_name, visit_leaves};
use super::json_scanner::{LargeInteger, find_unpaired_surrogate, scan_json};
use super::model::{AnsweredCall, Defect, TextLocation};
use crate::evaluate::server::rules::find_non_finite_number;
use crate::load::requirements::Level;

const MAX_SAFE_INTEGER: f64 = 9_007_199_254_740_991.0;
const UNIQUE_KEYS: &str = "unique keys";

/// Finds invalid UTF-8 or an unpaired surrogate in `raw`, which is a frame or a prefix of one.
pub fn find_invalid_unicode(raw: &[u8]) -> Option<Defect> {
    let text = String::from_utf8_lossy(raw);
    if let Err(error) = str::from_utf8(raw)
        && error.error_len().is_some()
    {
        let observed = format!("invalid UTF-8 at byte {} of {text}", error.valid_up_to());
        let defect = Defect::new(&INVALID_UNICODE, "UTF-8", "valid UTF-8", &observed);
        return Some(defect.forbid_text(&TextLocation::Frame, "\u{fffd}"));
    }

    let escape = find_unpaired_surrogate(&text)?;
    Some(report_surrogate(escape, &text, &TextLocation::Frame))
}

fn report_surrogate(escape: &str, text: &str, location: &TextLocation) -> Defect {
    let observed = format!("the unpaired surrogate {escape} in {text}");
    let defect = Defect::new(&INVALID_UNICODE, "surrogate", "whole characters", &observed);
    // A low surrogate may follow once the defect is fixed.
    let member = if *location == TextLocation::Frame {
        "raw"
    } else {
        "text"
    };
    let pattern = r"(?i)\\ud[89ab]..([^\\]|\\[^u]|\\u[^d])|[^0-9a-f]\\ud[c-f]";
    defect.forbid(member, json!({"$regex": pattern}))
}

pub fn find_frame_defects(call: &AnsweredCall<'_>) -> Vec<Defect> {
    let mut defects = Vec::from_iter(find_structured_integer(call));

    let frame = String::from_utf8_lossy(call.raw);
    if let Some(key) = scan_json(&frame).duplicate_key {
        defects.push(report_duplicate_key(key, "raw"));
    }
    defects
}

/// Hosts pass text to the model unparsed, so these defects affect only clients that parse it.
pub fn find_json_text_defects(call: &AnsweredCall<'_>, text: &str) -> Vec<Defect> {
    if !text.trim_start().starts_with(['{', '[']) || call.input.get_text().contains(text) {
        return Vec::new();
    }

    let mut defects = Vec::new();
    if let Some(number) = find_non_finite_number(text) {
        let observed = format!("{number} in place of a number, in {text}");
        let defect = Defect::new(&NON_FINITE_NUMBER, "text", "valid JSON text", &observed);
        let pattern = json!({"$regex": r"[:,\[]\s*-?(NaN|Infinity)"});
        defects.push(defect.forbid("text", pattern));
    } else if serde_json::from_str::<IgnoredAny>(text).is_err() {
        return defects;
    }

    let scan = scan_json(text);
    defects.extend(
        scan.duplicate_key
            .map(|key| report_duplicate_key(key, "text")),
    );
    if let Some(escape) = find_unpaired_surrogate(text) {
        defects.push(report_surrogate(escape, text, &TextLocation::Content));
    }

    let repeats_structured_content = !call.result["structuredContent"].is_null();
    let mut integers = scan.large_integers.iter();
    if !repeats_structured_content
        && let Some(integer) = integers.find(|integer| is_unsafe(call, integer))
    {
        let pattern = json!({"$regex": r"[:,\[]\s*-?[0-9]{16,}\s*[,}\]]"});
        defects.push(report_integer(integer, "text").forbid("text", pattern));
    }

    let warnings = defects.into_iter();
    warnings
        .map(|defect| defect.with_level(Level::Should))
        .collect()
}

/// `member` is the member of a test step's outcome that holds the JSON.
fn report_duplicate_key(key: &str, member: &str) -> Defect {
    let observed = format!("the key \"{key}\" twice in one object");
    let quoted_key = format!(r#""{}"\s*:"#, regex::escape(key));
    // The members between the two keys may hold strings, and objects of one level.
    let between = r#"("([^"\\]|\\.)*"|[^{}"]|\{[^{}]*\})*"#;
    let pattern = json!({"$regex": format!("{quoted_key}{between}{quoted_key}")});
    Defect::new(&DUPLICATE_KEY, "key", UNIQUE_KEYS, &observed).forbid(member, pattern)
}

fn find_structured_integer(call: &AnsweredCall<'_>) -> Option<Defect> {
    let mut defect = None;
    visit_leaves("", &call.result["structuredContent"], &mut |key, value| {
        let is_integer = matches!(value, Value::Number(number) if !number.is_f64());
        let magnitude = value.as_f64().unwrap_or_default().abs();
        if defect.is_some() || !is_integer || magnitude <= MAX_SAFE_INTEGER {
            return;
        }

        let literal = &value.to_string();
        let integer = LargeInteger { key, literal };
        if is_unsafe(call, &integer) {
            // A computed number may be meant as an approximation.
            let is_computed = call.input.has_number() && !is_id_name(key);
            let level = if is_computed {
                Level::Should
            } else {
                Level::Must
            };
            let found = report_integer(&integer, "structuredContent").with_level(level);
            let pattern = json!({"$regex": r#"("\s*:|[,\[])\s*-?[0-9]{16,}\s*[,}\]]"#});
            defect = Some(found.forbid("raw", pattern));
        }
    });
    Some(defect?.with_path("result.structuredContent"))
}

/// Returns whether JavaScript changes `integer`, and it is not the caller's own number.
fn is_unsafe(call: &AnsweredCall<'_>, integer: &LargeInteger<'_>) -> bool {
    let number: f64 = integer.literal.parse().unwrap_or_default();
    // An id that survives has usually been rounded by the server already.
    let is_changed = number.to_string() != integer.literal || is_id_name(integer.key);

    number.abs() > MAX_SAFE_INTEGER
        && is_changed
        && !call.input.has_extreme_number()
        && !call.input.has_sent(integer.literal.trim_start_matches('-'))
}

fn report_integer(integer: &LargeInteger<'_>, key: &str) -> Defect {
    let LargeInteger { literal, .. } = integer;
    let mut observed = format!("the number {literal}");
    if !integer.key.is_empty() {
        observed = format!("{observed} in `{}`", integer.key);
    }

    let rounded = literal.parse::<f64>().unwrap_or_default().to_string();
    if rounded != *literal {
        observed = format!("{observed}, which JavaScript reads as {rounded}");
    }
    let expected = "an integer within ±(2^53 - 1), or a string";
    Defect::new(&UNSAFE_INTEGER, key, expected, &observed)
}
