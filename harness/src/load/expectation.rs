//! The outcome members that a step of a user's test can assert on, and the assertions that every
//! step implies.

use serde_json::{Value, json};

use super::steps::{Step, StepKind, WaitMode};
use crate::transcript::get_array_items;

const NOTIFICATION_MEMBERS: &[&str] = &["method", "params"];
const EXCHANGE_MEMBERS: &[&str] = &[
    "result",
    "error",
    "text",
    "json",
    "raw",
    "succeeded",
    "refused",
    "answered",
    "progress",
    "asked",
    "notifications",
    "first-notification",
    "id",
    "echoes-id",
    "replies",
    "http",
    "request",
];

/// Returns the names of the members that the outcome of `step` can have.
pub fn list_outcome_members(step: &Step) -> &'static [&'static str] {
    if step.kind.is_await() {
        NOTIFICATION_MEMBERS
    } else {
        EXCHANGE_MEMBERS
    }
}

/// Returns whether `step` sends a well-formed request and waits for its response.
pub fn is_request(step: &Step) -> bool {
    let sends_request = matches!(
        step.kind,
        StepKind::CallTool { .. }
            | StepKind::GetPrompt { .. }
            | StepKind::ReadResource { .. }
            | StepKind::Request { .. }
    );
    sends_request && matches!(step.wait, None | Some(WaitMode::Reply))
}

/// Returns whether `pattern` asserts anything about the success or failure of a request.
fn mentions_failure(pattern: &Value) -> bool {
    let Some(members) = pattern.as_object() else {
        return false;
    };
    members.iter().any(|(key, operand)| match key.as_str() {
        "error" | "succeeded" | "refused" | "answered" | "http" => true,
        "result" => {
            operand.get("isError").is_some()
                || operand["$exact"].get("isError").is_some()
                || operand["$absent"] == true
        }
        "$any" | "$all" | "$not" => {
            mentions_failure(operand) || get_array_items(operand).iter().any(mentions_failure)
        }
        _ => false,
    })
}

/// Returns the pattern that the outcome of `step` must match: `expect` with the implied assertions.
///
/// A request must succeed unless `expect` mentions failure. Otherwise the text of an error could
/// match the expected text.
pub fn build_expected_pattern(step: &Step, expect: Option<Value>) -> Value {
    let mut pattern = expect.unwrap_or(json!({}));
    if let Some(is_error) = pattern.pointer_mut("/result/isError")
        && *is_error == false
    {
        // The protocol defines a missing `isError` as false.
        *is_error = json!({"$any": [false, {"$absent": true}]});
    }

    if mentions_failure(&pattern) {
        return pattern;
    }
    if is_request(step) {
        pattern["succeeded"] = true.into();
    } else if step.kind.is_subscription() {
        pattern["refused"] = false.into();
    }
    pattern
}
