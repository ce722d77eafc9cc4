//! Finds a result that hosts lose because of its size, by the limits in their profiles.

use serde_json::{Value, json};

use super::checks::RESULT_TOO_LARGE;
use super::model::{AnsweredCall, Defect};
use crate::hosts::profile::{Condition, Rule};
use crate::hosts::{HostSettings, ObservedResult, ServerSnapshot, predict};
use crate::load::requirements::Level;
use crate::text::summarize_names;

/// No host loses a result with less text than this, so no prediction is needed.
const MIN_LARGE_BYTES: usize = 32 * 1024;
/// A result of up to this many times the size of the arguments is as large as the caller made it.
const MAX_ECHO_FACTOR: usize = 20;

pub fn find_oversized_result(
    tool: &Value,
    hosts: &HostSettings,
    call: &AnsweredCall<'_>,
) -> Option<Defect> {
    let text_bytes: usize = call.iter_texts().map(str::len).sum();
    if text_bytes < MIN_LARGE_BYTES && call.raw.len() < MIN_LARGE_BYTES {
        return None;
    }
    let structured = call.result.get("structuredContent");
    let structured_bytes = structured.map_or(0, |value| value.to_string().len());
    let byte_count = text_bytes.max(structured_bytes);

    let input = &call.input;
    let is_echo = byte_count <= input.get_text().len() * MAX_ECHO_FACTOR
        || call
            .iter_texts()
            .any(|text| input.is_stored_long_text(text));
    if is_echo || input.has_large_count() {
        return None;
    }

    let mut snapshot = ServerSnapshot::from_definitions(&hosts.server_name, [tool]);
    snapshot.results.push(ObservedResult {
        tool_index: 0,
        result: call.result,
        duration: None,
    });
    let mut host_ids = Vec::new();
    let mut level = Level::Should;
    for prediction in predict(&hosts.profiles, &snapshot) {
        let mut findings = prediction
            .results
            .iter()
            .flat_map(|result| &result.findings);
        if findings.any(|finding| finding.is_loss && is_size_limit(finding.rule)) {
            host_ids.push(prediction.profile.id.as_str());
            if hosts.is_named(prediction.profile) {
                level = Level::Must;
            }
        }
    }
    if host_ids.is_empty() {
        return None;
    }

    let host_names = summarize_names(&host_ids);
    let observed = format!("{byte_count} bytes, which is too much for {host_names}");
    let expected = "a result within the hosts' limits";
    let defect = Defect::new(&RESULT_TOO_LARGE, "size", expected, &observed).with_level(level);

    // Each host loses a result only at twice its limit, or more.
    let character_count: usize = call.iter_texts().map(|text| text.chars().count()).sum();
    Some(if text_bytes >= MIN_LARGE_BYTES {
        defect.forbid("text", json!({"$min-length": character_count / 2}))
    } else {
        defect.forbid("raw", json!({"$min-length": MIN_LARGE_BYTES / 2}))
    })
}

fn is_size_limit(rule: &Rule) -> bool {
    matches!(rule.when, Condition::ResultOver(_))
}
