//! Rules about the input that a server requests from its client.

use std::collections::HashSet;

use mcproof_wire::code;
use mcproof_wire::support::pattern::format_value;
use serde_json::Value;

use super::RuleTable;
use crate::evaluate::finding_collector::FindingCollector;
use crate::evaluate::traffic_index::TrafficIndex;
use crate::transcript::{Label, get_array_items};

pub const RULES: RuleTable = &[
    ("form-asks-no-secret", check_form_has_no_credential),
    ("tool-uses-are-answered", check_tool_uses_have_results),
    ("missing-capability-code", |traffic, collector| {
        check_missing_capability_error(traffic, collector, |response| response["error"].is_object())
    }),
    ("missing-capability-is-no-result", |traffic, collector| {
        check_missing_capability_error(traffic, collector, |response| {
            response["result"]["isError"] == true
        })
    }),
];

/// Returns whether `name` unambiguously denotes a credential. The suffix list is short, since a
/// false positive would fail a conforming server.
pub fn is_credential_name(name: &str) -> bool {
    let name = name.to_ascii_lowercase().replace(['_', '-', ' '], "");
    let suffixes = [
        "password",
        "passphrase",
        "apikey",
        "accesstoken",
        "authtoken",
        "apitoken",
        "clientsecret",
        "privatekey",
        "cardnumber",
        "cvv",
    ];
    suffixes.iter().any(|suffix| name.ends_with(suffix))
}

fn check_form_has_no_credential(traffic: &TrafficIndex<'_>, collector: &mut FindingCollector) {
    for (location, input) in traffic.get_input_requests() {
        for (name, field) in input["params"]["requestedSchema"]["properties"]
            .as_object()
            .into_iter()
            .flatten()
        {
            let is_secret = field["type"] == "string" && is_credential_name(name);
            collector.require(*location, !is_secret, "no credential in a form", || {
                format!("the field `{name}`")
            });
        }
    }
}

fn get_content_blocks(message: &Value) -> &[Value] {
    message["content"]
        .as_array()
        .map_or(std::slice::from_ref(&message["content"]), Vec::as_slice)
}

fn check_tool_uses_have_results(traffic: &TrafficIndex<'_>, collector: &mut FindingCollector) {
    for (location, input) in traffic.get_input_requests() {
        if input["method"] == "sampling/createMessage" {
            let messages = &input["params"]["messages"];
            let expected =
                "each tool use followed by a message that contains its result, and only results";
            collector.require(
                *location,
                are_tool_uses_answered(get_array_items(messages)),
                expected,
                || format_value(Some(messages)),
            );
        }
    }
}

fn are_tool_uses_answered(messages: &[Value]) -> bool {
    let mut pending_ids = Vec::new();
    for message in messages {
        let blocks = get_content_blocks(message);
        let result_ids = collect_block_ids(blocks, "tool_result", "toolUseId");
        let answers_pending = result_ids.len() == pending_ids.len()
            && pending_ids.iter().all(|id| result_ids.contains(id));
        let is_mixed = !result_ids.is_empty() && result_ids.len() != blocks.len();
        if !answers_pending || is_mixed {
            return false;
        }
        pending_ids = collect_block_ids(blocks, "tool_use", "id");
    }
    pending_ids.is_empty()
}

fn collect_block_ids<'a>(blocks: &'a [Value], block_type: &str, id_key: &str) -> Vec<&'a Value> {
    blocks
        .iter()
        .filter(|block| block["type"] == block_type)
        .map(|block| &block[id_key])
        .collect()
}

/// Requires the error -32021 from a tool that fails because a capability is missing. That is
/// inferred if the tool requests input from a client with capabilities and then succeeds, but fails
/// for a client without them. `is_failure` selects the kind of failed response that this rule
/// reports.
fn check_missing_capability_error(
    traffic: &TrafficIndex<'_>,
    collector: &mut FindingCollector,
    is_failure: fn(&Value) -> bool,
) {
    let mut tools_requesting_input = HashSet::new();
    let mut succeeding_tools = HashSet::new();
    for call in traffic.iter_labeled(Label::CallWithClientCapabilities) {
        let result = call.get_result();
        if result["inputRequests"].is_object() {
            tools_requesting_input.insert(call.get_location().subject);
        }
        if result["content"].is_array() && result["isError"] != true {
            succeeding_tools.insert(call.get_location().subject);
        }
    }

    for call in traffic.iter_labeled(Label::Call) {
        let location = call.get_location();
        if !tools_requesting_input.contains(&location.subject) {
            continue;
        }
        let response = call.get_response();
        let has_expected_code = response["error"]["code"] == code::MISSING_CAPABILITY;
        if has_expected_code || is_failure(response) && succeeding_tools.contains(&location.subject)
        {
            collector.require(location, has_expected_code, "the error -32021", || {
                format_value(Some(response))
            });
        }
    }
}
