//! Compares a sent JSON value with the received one. Numbers are compared as exact decimals, never
//! as floats.

use mcproof_wire::RawJson;
use mcproof_wire::support::pattern::{Mismatch, join_path};
use mcproof_wire::support::text::truncate;

use crate::load::steps::proxy::ComparisonMode;

/// The maximum length of a value in a finding. Reports shorten it further, after they have redacted
/// secrets.
pub const MAX_SHOWN_BYTES: usize = 16 * 1024;
/// The string length from which a finding gives the lengths and the offset of the first difference,
/// not the strings.
const LONG_TEXT_BYTES: usize = 1024;

/// A number in a canonical form, so that equal numbers have equal fields.
#[derive(Default, PartialEq, Eq)]
struct Decimal {
    is_negative: bool,
    /// The digits without leading and trailing zeros.
    digits: String,
    /// The power of ten by which `digits` is multiplied.
    exponent: i64,
}

/// Returns the value at a path such as `result.content.0`. A key may itself contain dots.
pub fn get_at_path(value: &RawJson, path: &str) -> Option<RawJson> {
    if path.is_empty() {
        return Some(value.clone());
    }
    list_children(value)?
        .into_iter()
        .find_map(|(key, child)| match path.strip_prefix(&key)? {
            "" => Some(child),
            rest => get_at_path(&child, rest.strip_prefix('.')?),
        })
}

/// Returns the members of an object, or the items of an array with their indexes as keys.
pub fn list_children(value: &RawJson) -> Option<Vec<(String, RawJson)>> {
    if let Some(object) = value.to_object() {
        let members = object.iter().map(|(key, member)| {
            (
                key.as_str().unwrap_or_default().into_owned(),
                member.clone(),
            )
        });
        return Some(members.collect());
    }
    let items = value.to_array()?.into_iter().enumerate();
    Some(
        items
            .map(|(index, item)| (index.to_string(), item))
            .collect(),
    )
}

/// Returns `None` if `text` is not a JSON number.
fn parse_decimal(text: &str) -> Option<Decimal> {
    let unsigned = text.trim_start_matches('-');
    let (mantissa, exponent) = unsigned.split_once(['e', 'E']).unwrap_or((unsigned, "0"));
    let (integer_part, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let all_digits = [integer_part, fraction].concat();
    if !all_digits.bytes().all(|byte| byte.is_ascii_digit()) {
        return None;
    }

    let digits = all_digits.trim_matches('0');
    if digits.is_empty() {
        return Some(Decimal::default());
    }
    let trailing_zero_count = all_digits.len() - all_digits.trim_end_matches('0').len();
    let exponent = exponent
        .parse::<i64>()
        .ok()?
        .checked_add(trailing_zero_count as i64 - fraction.len() as i64)?;
    Some(Decimal {
        is_negative: text.starts_with('-'),
        digits: digits.into(),
        exponent,
    })
}

/// Returns the text of `value` without whitespace between tokens.
pub fn strip_whitespace(value: &RawJson) -> String {
    let mut stripped = String::new();
    let mut is_in_string = false;
    let mut is_escaped = false;
    for character in value.as_text().chars() {
        if character == '"' && !is_escaped {
            is_in_string = !is_in_string;
        }
        is_escaped = character == '\\' && !is_escaped;
        if is_in_string || !character.is_ascii_whitespace() {
            stripped.push(character);
        }
    }
    stripped
}

fn format_value(value: Option<&RawJson>) -> String {
    value.map_or("nothing".into(), |value| {
        truncate(&strip_whitespace(value), MAX_SHOWN_BYTES).into_owned()
    })
}

fn build_mismatch(path: &str, sent: Option<&RawJson>, received: Option<&RawJson>) -> Mismatch {
    Mismatch {
        path: path.into(),
        expected: format_value(sent),
        observed: format_value(received),
    }
}

/// Returns the first difference between the values at `path` that `mode` does not allow. `None` is
/// a missing value.
///
/// The recursion is no deeper than `sent`, which comes from a check, so a deeply nested response
/// cannot overflow the stack.
pub fn find_difference(
    mode: ComparisonMode,
    path: &str,
    sent: Option<&RawJson>,
    received: Option<&RawJson>,
) -> Option<Mismatch> {
    if sent == received {
        return None;
    }
    let (Some(sent), Some(received)) = (sent, received) else {
        return Some(build_mismatch(path, sent, received));
    };

    let is_match = if mode == ComparisonMode::Identical {
        strip_whitespace(sent) == strip_whitespace(received)
    } else if let (Some(sent_text), Some(received_text)) = (sent.as_str(), received.as_str()) {
        if sent_text != received_text && sent_text.len() >= LONG_TEXT_BYTES {
            return Some(describe_long_text_mismatch(
                path,
                &sent_text,
                &received_text,
            ));
        }
        sent_text == received_text
    } else if sent.is_object() == received.is_object()
        && let (Some(sent_children), Some(received_children)) =
            (list_children(sent), list_children(received))
    {
        return find_child_difference(
            mode,
            path,
            sent.is_object(),
            &sent_children,
            &received_children,
        );
    } else {
        parse_decimal(sent.as_text())
            .is_some_and(|number| Some(number) == parse_decimal(received.as_text()))
    };
    if is_match {
        None
    } else {
        Some(build_mismatch(path, Some(sent), Some(received)))
    }
}

fn describe_long_text_mismatch(path: &str, sent: &str, received: &str) -> Mismatch {
    let common_prefix_length = sent
        .bytes()
        .zip(received.bytes())
        .take_while(|(left, right)| left == right)
        .count();
    Mismatch {
        path: path.into(),
        expected: format!("a text of {} bytes", sent.len()),
        observed: format!(
            "one of {} bytes, which differs after {common_prefix_length}",
            received.len()
        ),
    }
}

fn find_child_difference(
    mode: ComparisonMode,
    path: &str,
    is_object: bool,
    sent: &[(String, RawJson)],
    received: &[(String, RawJson)],
) -> Option<Mismatch> {
    let allows_additions = is_object && mode == ComparisonMode::Superset;
    let possible_additions = if allows_additions { &[] } else { received };
    sent.iter().chain(possible_additions).find_map(|(key, _)| {
        let segment = if is_object {
            key.clone()
        } else {
            format!("[{key}]")
        };
        find_difference(
            mode,
            &join_path(path, &segment),
            find_child(sent, key),
            find_child(received, key),
        )
    })
}

/// Returns the child with `key`. If the key is repeated, the last one counts.
fn find_child<'a>(children: &'a [(String, RawJson)], key: &str) -> Option<&'a RawJson> {
    children
        .iter()
        .rfind(|(child_key, _)| child_key == key)
        .map(|(_, child)| child)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn find_difference_path(
        mode: ComparisonMode,
        sent: &'static str,
        received: &'static str,
    ) -> Option<String> {
        let [sent, received] = [sent, received].map(|text| RawJson::parse(&text.into()).unwrap());
        find_difference(mode, "", Some(&sent), Some(&received)).map(|mismatch| mismatch.path)
    }

    #[test]
    fn equal_values_need_not_be_identical() {
        for (sent, received) in [
            ("1.10", "1.1"),
            ("1e3", "1000.0"),
            ("-0.0", "0"),
            ("0.050", "5E-2"),
            (r#""\u00e9""#, "\"é\""),
        ] {
            assert_eq!(
                find_difference_path(ComparisonMode::Equal, sent, received),
                None,
                "{sent}"
            );
            assert!(
                find_difference_path(ComparisonMode::Identical, sent, received).is_some(),
                "{sent}"
            );
        }
        assert_eq!(
            find_difference_path(
                ComparisonMode::Equal,
                r#"{"a":1,"b":2}"#,
                r#"{"b":2,"a":1}"#
            ),
            None
        );
        assert_eq!(
            find_difference_path(
                ComparisonMode::Identical,
                r#"{"a":[1,"\" "]}"#,
                r#"{ "a": [1, "\" "] }"#
            ),
            None
        );
        assert!(find_difference_path(ComparisonMode::Identical, r#""a b""#, r#""ab""#).is_some());
    }

    #[test]
    fn changed_value_is_reported_with_its_path() {
        let pairs = [
            ("9007199254740993", "9007199254740992"),
            ("1", "\"1\""),
            ("-1", "1"),
            ("10", "1"),
            ("[]", "{}"),
        ];
        for (sent, received) in
            pairs
                .into_iter()
                .chain([("null", "0"), ("false", "true"), ("[1]", "[1,1]")])
        {
            assert!(
                find_difference_path(ComparisonMode::Superset, sent, received).is_some(),
                "{sent}"
            );
        }
        assert_eq!(
            find_difference_path(
                ComparisonMode::Superset,
                r#"{"a":[{"b":null}]}"#,
                r#"{"a":[{}]}"#
            )
            .unwrap(),
            "a[0].b"
        );
        assert_eq!(
            find_difference_path(ComparisonMode::Superset, r#"{"a":1}"#, r#"{"a":1,"b":2}"#),
            None
        );
        assert_eq!(
            find_difference_path(ComparisonMode::Equal, r#"{"a":1}"#, r#"{"a":1,"b":2}"#).unwrap(),
            "b"
        );
    }

    #[test]
    fn path_matches_keys_that_contain_dots() {
        let value = RawJson::parse(&r#"{"a":{"example":1,"example.com/b":[5,6]}}"#.into()).unwrap();
        assert_eq!(
            get_at_path(&value, "a.example.com/b.1").unwrap().as_text(),
            "6"
        );
    }
}
