//! A heuristic for a failure that a tool returns as a successful result, without `isError`.
//!
//! It examines only the top level of a result. A failure that is nested, or that has one of the
//! [`RECORD_KEYS`], is treated as data that the tool returned successfully, such as a failed CI
//! job, a log line or a health report.

use std::sync::LazyLock;

use heck::ToSnakeCase;
use mcproof_wire::jsonrpc::raw_json::parse_value;
use regex::Regex;
use serde_json::{Map, Value};

use super::RuleTable;
use crate::evaluate::finding_collector::FindingCollector;
use crate::evaluate::traffic_index::TrafficIndex;
use crate::transcript::get_array_items;

pub const RULES: RuleTable = &[("failure-sets-is-error", check_failures_set_is_error)];

/// The maximum length of a text that is treated as an error message. A longer text is treated as a
/// document.
const MAX_ERROR_MESSAGE_BYTES: usize = 2000;
const MAX_JSON_BYTES: usize = 64 * 1024;

/// A tool with one of these words in its name reports on failures when it succeeds.
const DIAGNOSTIC_WORDS: [&str; 22] = [
    "health",
    "healthcheck",
    "status",
    "ping",
    "doctor",
    "diagnose",
    "diagnostics",
    "check",
    "validate",
    "verify",
    "lint",
    "test",
    "log",
    "logs",
    "console",
    "error",
    "errors",
    "exception",
    "stacktrace",
    "explain",
    "docs",
    "documentation",
];
/// Argument values that ask a tool for data about failures, as in `level: error`.
const FAILURE_SELECTORS: [&str; 5] = ["error", "errors", "failed", "failure", "fatal"];
/// Members that mark an object as a data record, such as a job or a health report, and not as the
/// error of the call.
const RECORD_KEYS: [&str; 14] = [
    "id",
    "checks",
    "healthy",
    "uptime",
    "valid",
    "level",
    "conclusion",
    "duration",
    "exit_code",
    "stdout",
    "headers",
    "job_id",
    "run_id",
    "task_id",
];
const MESSAGE_KEYS: [&str; 7] = [
    "error",
    "errors",
    "message",
    "error_message",
    "error_messages",
    "detail",
    "reason",
];
/// The members that an object may have besides its message, and still be only an error.
const ERROR_DETAIL_KEYS: [&str; 9] = [
    "code",
    "type",
    "details",
    "hint",
    "suggestion",
    "error_code",
    "error_type",
    "error_description",
    "request_id",
];
const STATUS_KEYS: [&str; 4] = ["status", "status_code", "http_status", "code"];

/// The start of an error message. "Standard error: 0.3" and "Error rate: 2%" do not match.
static ERROR_PREFIX: LazyLock<Regex> = LazyLock::new(|| {
    let source = "database|sql|query|api|http|network|connection|request|authentication|authorization|validation\
                  |input validation|internal|unexpected|server|tool";
    let prefixes = [
        format!(r"((?i:{source}) )?(?i:error)( \(?[45][0-9][0-9]\)?)?: "),
        r"Error (while |when )?(?<verb>[a-z]+ing)\b[^:\n]{0,80}: ".into(),
        r"[A-Z][A-Za-z]+(Error|Exception): ".into(),
        r"(Failed|Unable) to [^:\n]{1,80}: ".into(),
        r"An (unexpected )?error occurred\b".into(),
        r"Traceback \(most recent call last\)".into(),
    ];
    Regex::new(&format!(r"(?m)^(❌ )?({})", prefixes.join("|"))).expect("the pattern is valid")
});

fn check_failures_set_is_error(traffic: &TrafficIndex<'_>, collector: &mut FindingCollector) {
    for exchange in traffic
        .iter_exchanges()
        .filter(|exchange| exchange.method() == "tools/call" && exchange.is_from_exploration())
    {
        let result = exchange.get_result();
        if !result["content"].is_array() || result["isError"] == true {
            continue;
        }
        let tool_name = exchange.get_params()["name"].as_str().unwrap_or_default();
        let failure = find_failure(tool_name, &exchange.get_params()["arguments"], result);
        collector.require(
            exchange.get_location(),
            failure.is_none(),
            "`isError: true` on a result that reports a failure",
            || format!("a successful result with {}", failure.unwrap_or_default()),
        );
    }
}

/// Returns the text of the part of `result` that reports a failure.
pub fn find_failure(tool_name: &str, arguments: &Value, result: &Value) -> Option<String> {
    let argument_values = || arguments.as_object().into_iter().flat_map(Map::values);
    let has_diagnostic_name = tool_name
        .to_snake_case()
        .split('_')
        .any(|word| DIAGNOSTIC_WORDS.contains(&word));
    let is_diagnostic = has_diagnostic_name || argument_values().any(is_failure_selector);
    if argument_values().any(|value| is_failure(value, false)) {
        // The result may be an echo.
        return None;
    }

    // Several blocks are a list, of which any item may describe a failure.
    let text = match get_array_items(&result["content"]) {
        [] => &Value::Null,
        [block] => &block["text"],
        _ => return None,
    };
    let failure = [text, &result["structuredContent"]]
        .into_iter()
        .find(|value| is_failure(value, is_diagnostic))?;
    Some(failure.as_str().map_or_else(
        || failure.to_string(),
        |text| Vec::from_iter(text.split_whitespace()).join(" "),
    ))
}

/// Returns whether an argument's `value` requests failures, as in `level: error`.
fn is_failure_selector(value: &Value) -> bool {
    value.as_str().is_some_and(|text| {
        FAILURE_SELECTORS
            .iter()
            .any(|word| text.eq_ignore_ascii_case(word))
    })
}

fn is_failure(value: &Value, is_diagnostic: bool) -> bool {
    match value {
        Value::Object(members) => is_error_object(members, is_diagnostic),
        Value::String(text) if text.len() <= MAX_JSON_BYTES => match parse_value(text) {
            Ok(Value::Object(members)) => is_error_object(&members, is_diagnostic),
            _ => !is_diagnostic && is_error_message(text.trim_start()),
        },
        _ => false,
    }
}

fn is_error_message(text: &str) -> bool {
    if text.len() > MAX_ERROR_MESSAGE_BYTES {
        return false;
    }
    let mut matches = ERROR_PREFIX.captures_iter(text);
    let Some(first) = matches.next() else {
        return false;
    };

    let is_at_start = first.get_match().start() == 0;
    let is_heading = first.name("verb").is_some_and(|verb| {
        ["handling", "reporting", "logging", "tracking", "monitoring"].contains(&verb.as_str())
    });
    let is_list = matches.next().is_some() && !text.starts_with("Traceback");
    let remainder = text[first.get_match().end()..].trim().to_lowercase();
    let is_number = remainder.trim_end_matches('%').parse::<f64>().is_ok();
    let is_http_status = parse_error_status(&remainder.as_str().into()).is_some();
    let is_measurement = is_number && !is_http_status || remainder == "none";
    is_at_start && !is_heading && !is_list && !is_measurement
}

fn is_error_object(members: &Map<String, Value>, is_diagnostic: bool) -> bool {
    let members: Map<String, Value> = members
        .iter()
        .map(|(key, value)| (key.to_snake_case(), value.clone()))
        .collect();
    let is_record = members
        .keys()
        .any(|key| RECORD_KEYS.contains(&key.as_str()) || key.ends_with("_at"));
    if is_record {
        return false;
    }

    let get_member = |key: &str| members.get(key).unwrap_or(&Value::Null);
    let has_message = MESSAGE_KEYS.iter().any(|key| has_content(get_member(key)));
    let http_status = STATUS_KEYS
        .iter()
        .find_map(|key| parse_error_status(get_member(key)));
    if is_diagnostic {
        // Even for a diagnostic tool, a rejection of the server's own credentials is a failure of
        // the call.
        return has_message && matches!(http_status, Some(401 | 403 | 429));
    }

    let has_failure_flag = ["success", "ok"]
        .iter()
        .any(|key| *get_member(key) == false);
    let has_error_tag = ["status", "object"]
        .iter()
        .any(|key| get_member(key) == "error");
    let is_error_key = |key: &String| {
        MESSAGE_KEYS.contains(&key.as_str()) || ERROR_DETAIL_KEYS.contains(&key.as_str())
    };
    let is_only_error = has_content(get_member("error")) && members.keys().all(is_error_key);
    let is_only_flag = *get_member("success") == false && members.len() == 1;
    is_only_error
        || is_only_flag
        || has_message && (has_failure_flag || has_error_tag || http_status.is_some())
}

fn has_content(value: &Value) -> bool {
    match value {
        Value::String(text) => !text.is_empty(),
        Value::Array(items) => !items.is_empty(),
        Value::Object(members) => !members.is_empty(),
        _ => false,
    }
}

fn parse_error_status(value: &Value) -> Option<u64> {
    let status = value.as_u64().or_else(|| value.as_str()?.parse().ok())?;
    (400..600).contains(&status).then_some(status)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn is_reported(tool_name: &str, text: &str) -> bool {
        find_failure(
            tool_name,
            &json!({}),
            &json!({"content": [{"type": "text", "text": text}]}),
        )
        .is_some()
    }

    #[test]
    fn failures_without_is_error_are_reported() {
        for (tool_name, text) in [
            (
                "query",
                r#"{"success": false, "error": "no such table", "errorType": "CatalogException"}"#,
            ),
            ("query", r#"{"success": false}"#),
            ("post", r#"{"ok": false, "error": "invalid_auth"}"#),
            (
                "get_page",
                r#"{"status": 401, "object": "error", "code": "unauthorized", "message": "Bad token"}"#,
            ),
            (
                "get_logs",
                r#"{"message": "Bad credentials", "status": "401"}"#,
            ),
            (
                "search",
                r#"{"error": {"code": 403, "message": "Quota exceeded"}}"#,
            ),
            ("read_query", "Database error: no such table: example"),
            (
                "search",
                "Error: connect ECONNREFUSED\n    at connect (net.js:1)",
            ),
            ("search", "Error fetching the page: timeout"),
            ("search", "Failed to list projects: 401"),
            (
                "search",
                "Traceback (most recent call last):\n  File \"a.py\"\nKeyError: 'a'",
            ),
        ] {
            assert!(is_reported(tool_name, text), "{tool_name}: {text}");
        }
    }

    #[test]
    fn data_about_failures_is_not_reported() {
        for (tool_name, text) in [
            (
                "list_jobs",
                r#"[{"success": false, "error": "compilation failed"}]"#,
            ),
            (
                "list_jobs",
                r#"{"jobs": [{"success": false, "error": "compilation failed"}]}"#,
            ),
            (
                "get_job",
                r#"{"id": 7, "success": false, "error": "compilation failed"}"#,
            ),
            (
                "get_job",
                r#"{"finishedAt": "2025-01-15", "status": "error", "message": "out of memory"}"#,
            ),
            (
                "get_health",
                r#"{"ok": false, "status": 503, "message": "the database is down"}"#,
            ),
            (
                "overview",
                r#"{"ok": false, "message": "degraded", "checks": {"database": "down"}}"#,
            ),
            (
                "validateSchema",
                r#"{"success": false, "errors": ["name is required"]}"#,
            ),
            (
                "fetch",
                r#"{"status": 404, "message": "Not Found", "headers": {}}"#,
            ),
            ("query", r#"{"success": true, "error": null, "rows": []}"#),
            ("fit", r#"{"error": 0.02}"#),
            ("fit", "Standard error: 0.3"),
            ("fit", "Error: 0.3%"),
            ("metrics", "Error rate: 2%"),
            ("search", "Error handling: catch each exception"),
            (
                "search",
                "# Errors\nError: the text of a failure starts like this.",
            ),
            ("tail", "ERROR: disk full\nINFO: retrying\nERROR: disk full"),
            ("get_last_error", "TypeError: x is undefined"),
        ] {
            assert!(!is_reported(tool_name, text), "{tool_name}: {text}");
        }
    }

    #[test]
    fn an_echoed_or_requested_error_is_not_reported() {
        let result = json!({"content": [{"type": "text", "text": "Error: my own text"}]});
        assert_eq!(
            find_failure("echo", &json!({"text": "Error: my own text"}), &result),
            None
        );
        assert_eq!(
            find_failure("get_message", &json!({"type": "error"}), &result),
            None
        );
        assert!(find_failure("get_message", &json!({"type": "info"}), &result).is_some());
    }
}
