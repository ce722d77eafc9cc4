//! Decides which tool calls a run still makes, from the outcomes of earlier calls.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::rc::Rc;
use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use crate::run::server::session::TargetState;
use crate::transcript::{Cause, Reason, get_array_items};

/// Valid calls stop after this many authentication or quota errors with no success between them.
const MAX_CONSECUTIVE_ACCESS_ERRORS: u32 = 10;
/// Calls with invalid arguments stop after this many authentication or quota errors, which show
/// that they reach an upstream API.
const MAX_PROBE_ACCESS_ERRORS: u32 = 10;
/// The maximum length of a text that can count as an error in a result without `isError`. A longer
/// text is treated as data.
const MAX_ERROR_TEXT_BYTES: usize = 2048;

static ACCESS_ERROR: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"(?i-u)\b(40[123]|429)\b|unauthori[sz]ed|unauthenticated|forbidden|authentication|credential|quota|rate[ _-]?limit|too many requests|payment required|insufficient (credit|fund|balance)|(invalid|incorrect|expired|missing|bad) (api[ _-]?key|access[ _-]?token|token)";
    Regex::new(pattern).expect("the pattern is valid")
});
/// Matches the error body of an upstream API, which some servers return without `isError`.
static ERROR_BODY: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r#"(?i-u)\A\s*error\b|"(status|code|status_?code)"\s*:\s*"?(40[123]|429)\b|"(success|ok)"\s*:\s*false"#;
    Regex::new(pattern).expect("the pattern is valid")
});

/// Returns whether the `error` or `result` of a tool call looks like an authentication or quota
/// error. This only limits further calls, and does not affect a verdict.
pub fn is_access_error(error: &Value, result: &Value) -> bool {
    if let Some(message) = error["message"].as_str() {
        return ACCESS_ERROR.is_match(message);
    }

    let mut texts = get_array_items(&result["content"])
        .iter()
        .filter_map(|block| block["text"].as_str());
    texts.any(|text| {
        let is_error = result["isError"] == true
            || (text.len() <= MAX_ERROR_TEXT_BYTES && ERROR_BODY.is_match(text));
        is_error && ACCESS_ERROR.is_match(text)
    })
}

pub struct CallPolicy {
    /// Counts the calls against `--max-calls`.
    target: Rc<TargetState>,
    consecutive_access_errors: Cell<u32>,
    probe_access_errors: Cell<u32>,
    /// The tools that are not called again, each with the reason.
    disabled_tools: RefCell<HashMap<String, Reason>>,
    all_tools_disabled_reason: RefCell<Option<Reason>>,
    /// The server rejects a call with a progress token or log level in `_meta`, and accepts the
    /// same call without them.
    pub omits_meta: Cell<bool>,
}

impl CallPolicy {
    pub fn new(target: Rc<TargetState>) -> Self {
        Self {
            target,
            consecutive_access_errors: Cell::new(0),
            probe_access_errors: Cell::new(0),
            disabled_tools: RefCell::default(),
            all_tools_disabled_reason: RefCell::default(),
            omits_meta: Cell::new(false),
        }
    }

    fn has_stopped_valid_calls(&self) -> bool {
        self.consecutive_access_errors.get() >= MAX_CONSECUTIVE_ACCESS_ERRORS
    }

    pub fn record_valid_call(&self, tool_name: &str, is_access_error: bool, has_succeeded: bool) {
        if is_access_error {
            self.consecutive_access_errors.update(|count| count + 1);
            let message = "it returned an authentication or quota error, so it is called only once";
            self.disable_tool(tool_name, Cause::CoveredElsewhere.with_message(message));
        } else if has_succeeded && !self.has_stopped_valid_calls() {
            self.consecutive_access_errors.set(0);
        }
    }

    pub fn record_probe_access_error(&self) {
        self.probe_access_errors.update(|count| count + 1);
    }

    pub fn disable_all_tools(&self, reason: Reason) {
        self.all_tools_disabled_reason.replace(Some(reason));
    }

    pub fn disable_tool(&self, tool_name: &str, reason: Reason) {
        self.disabled_tools
            .borrow_mut()
            .insert(tool_name.into(), reason.add_context(tool_name));
    }

    /// Returns why the tool must not be called with valid arguments again.
    pub fn find_valid_call_limit(&self, tool_name: &str) -> Option<Reason> {
        if self.has_stopped_valid_calls() {
            return Some(Cause::CallBudget.with_message(format!(
                "valid calls stopped after {MAX_CONSECUTIVE_ACCESS_ERRORS} authentication or \
                 quota errors in a row"
            )));
        }

        let all_tools_reason = self.all_tools_disabled_reason.borrow().clone();
        let tool_reason = self.disabled_tools.borrow().get(tool_name).cloned();
        self.target
            .get_call_limit_reason()
            .or(all_tools_reason)
            .or(tool_reason)
    }

    /// Returns why no tool must be called with invalid arguments again.
    pub fn find_invalid_call_limit(&self) -> Option<Reason> {
        if self.probe_access_errors.get() >= MAX_PROBE_ACCESS_ERRORS {
            return Some(Cause::CallBudget.with_message(format!(
                "calls with invalid arguments stopped after {MAX_PROBE_ACCESS_ERRORS} \
                 authentication or quota errors"
            )));
        }
        self.target.get_call_limit_reason()
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn is_access_error_text(text: &str, is_error: bool) -> bool {
        is_access_error(
            &Value::Null,
            &json!({"content": [{"type": "text", "text": text}], "isError": is_error}),
        )
    }

    #[test]
    fn access_errors_are_recognised_with_or_without_is_error() {
        assert!(is_access_error(
            &json!({"code": -32603, "message": "list teams: status 401"}),
            &Value::Null
        ));
        assert!(is_access_error_text("Your monthly quota is exceeded", true));
        assert!(is_access_error_text(
            r#"{"status":401,"code":"unauthorized"}"#,
            false
        ));
    }

    #[test]
    fn data_and_other_errors_are_not_access_errors() {
        assert!(!is_access_error_text("HTTP 401 means Unauthorized", false));
        assert!(!is_access_error_text("No record has the id 14015", true));
        assert!(!is_access_error_text(
            r#"{"success": false, "error": "no such table"}"#,
            false
        ));
    }
}
