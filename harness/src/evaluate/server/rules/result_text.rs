//! Heuristics that search the text of results for credentials, and for numbers that JSON does not
//! allow.

use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde::de::IgnoredAny;
use serde_json::Value;

use super::RuleTable;
use crate::evaluate::finding_collector::FindingCollector;
use crate::evaluate::traffic_index::TrafficIndex;
use crate::evaluate::traffic_refs::ExchangeRef;
use crate::secrets::tokens::find_tokens;
use crate::transcript::get_array_items;

pub const RULES: RuleTable = &[
    ("json-numbers-are-finite", check_json_numbers),
    ("result-holds-no-credential", check_credentials),
];

/// A JSON string, which is matched so that its content is skipped, or a non-finite number.
static STRING_OR_NON_FINITE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#""(?:[^"\\]|\\.)*"|(?<number>-?(?:NaN|Infinity))"#).expect("the pattern is valid")
});

fn list_content_requests<'a>(traffic: &TrafficIndex<'a>) -> impl Iterator<Item = ExchangeRef<'a>> {
    traffic.iter_exchanges().filter(|exchange| {
        matches!(
            exchange.method(),
            "tools/call" | "resources/read" | "prompts/get"
        )
    })
}

fn check_json_numbers(traffic: &TrafficIndex<'_>, collector: &mut FindingCollector) {
    for exchange in list_content_requests(traffic) {
        let is_json_resource = |part: &&Value| {
            part["mimeType"]
                .as_str()
                .is_some_and(|name| name.ends_with("json"))
        };
        let resource_parts = get_array_items(&exchange.get_result()["contents"])
            .iter()
            .filter(is_json_resource);
        let parts = get_array_items(&exchange.get_result()["content"])
            .iter()
            .chain(resource_parts);

        for text in parts.filter_map(|part| part["text"].as_str()) {
            if !text.trim_start().starts_with(['{', '[']) {
                continue;
            }
            let mut arguments = exchange.get_params()["arguments"]
                .as_object()
                .into_iter()
                .flatten();
            let is_echo = arguments.any(|(_, value)| value == text);
            let number = if is_echo {
                None
            } else {
                find_non_finite_number(text)
            };
            collector.require(
                exchange.get_location(),
                number.is_none(),
                "JSON text that a standard parser accepts",
                || format!("{} in place of a number", number.unwrap_or_default()),
            );
        }
    }
}

/// Returns the first non-finite number in `text` that is outside a JSON string.
pub fn find_non_finite_literal(text: &str) -> Option<&str> {
    if !text.contains("NaN") && !text.contains("Infinity") {
        return None;
    }
    let mut matches = STRING_OR_NON_FINITE.captures_iter(text);
    matches.find_map(|captures| Some(captures.name("number")?.as_str()))
}

/// Returns the first non-finite number in `text`, if `text` is valid JSON apart from such numbers.
pub fn find_non_finite_number(text: &str) -> Option<&str> {
    let number = find_non_finite_literal(text)?;
    let repaired = STRING_OR_NON_FINITE.replace_all(text, |captures: &Captures<'_>| {
        if captures.name("number").is_some() {
            "null".to_owned()
        } else {
            captures[0].to_owned()
        }
    });
    serde_json::from_str::<IgnoredAny>(&repaired)
        .is_ok()
        .then_some(number)
}

/// A finding names the kind of credential, and never its value.
fn check_credentials(traffic: &TrafficIndex<'_>, collector: &mut FindingCollector) {
    for exchange in
        list_content_requests(traffic).filter(|exchange| exchange.get_first_reply().is_some())
    {
        let response = format!(
            "{} {}",
            exchange.get_result(),
            exchange.get_response()["error"]
        );
        let request = exchange.get_params().to_string();

        let token = find_tokens(&response).find(|token| !request.contains(token.text));
        let has_given_credential = || {
            traffic.credentials.contains_whole_secret(&response)
                && !traffic.credentials.contains_whole_secret(&request)
        };
        let description = match token {
            Some(token) => Some(token.description),
            None => has_given_credential().then_some("a credential that the server was given"),
        };
        collector.require(
            exchange.get_location(),
            description.is_none(),
            "no credential in a result",
            || description.unwrap_or_default().into(),
        );
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_bare_non_finite_numbers_in_json_are_found() {
        for (text, expected) in [
            (r#"{"mean": NaN}"#, Some("NaN")),
            (r#"[["a \" NaN", -Infinity]]"#, Some("-Infinity")),
            (
                r#"{"mean": "NaN", "note": "Infinity is no JSON number"}"#,
                None,
            ),
            ("[NaN](https://example.com/) is not equal to itself", None),
            ("{ mean: NaN }", None),
            (r#"{"mean": NaNa}"#, None),
        ] {
            assert_eq!(find_non_finite_number(text), expected, "{text}");
        }
    }
}
