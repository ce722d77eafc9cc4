//! Rules that compare a result with its request, or with what the server declared.

use std::collections::HashMap;

use mcproof_wire::protocol::method::ListKind;
use percent_encoding::percent_decode_str;

use super::RuleTable;
use crate::evaluate::finding_collector::FindingCollector;
use crate::evaluate::tool_coverage::measure_tool_coverage;
use crate::evaluate::traffic_index::TrafficIndex;
use crate::evaluate::traffic_refs::ExchangeRef;
use crate::transcript::{Cause, Label, VALID_CALL_LABELS, get_array_items, has_capability};

pub const RULES: RuleTable = &[
    ("some-call-succeeds", check_some_call_succeeds),
    ("size-is-of-contents", check_resource_size),
    ("no-reserved-prefix", check_no_reserved_prefix),
    ("embedding-needs-resources", check_embedding_needs_resources),
    ("contents-are-of-uri", check_contents_uri),
    ("completion-adds-up", check_completion_total),
    ("task-status-moves-forward", check_terminal_status_is_final),
];

/// Iterates over the exploration's tool calls that returned a final result without `isError`.
pub fn iter_successful_calls<'a>(
    traffic: &TrafficIndex<'a>,
) -> impl Iterator<Item = ExchangeRef<'a>> {
    traffic.iter_exchanges().filter(|exchange| {
        let result = exchange.get_result();
        exchange.method() == "tools/call"
            && exchange.is_from_exploration()
            && result["content"].is_array()
            && result["isError"] != true
    })
}

fn check_some_call_succeeds(traffic: &TrafficIndex<'_>, collector: &mut FindingCollector) {
    let Some(coverage) = measure_tool_coverage(traffic.cell) else {
        return;
    };

    // If this cell omitted some tools, those that would succeed may be among them.
    let has_omitted_tools =
        traffic.cell.coverage_gaps.iter().any(|gap| {
            gap.labels == VALID_CALL_LABELS && gap.reason.cause == Cause::CoveredElsewhere
        });
    if has_omitted_tools {
        return;
    }

    // Another check reports a call without a response.
    let mut calls = VALID_CALL_LABELS
        .iter()
        .flat_map(|label| traffic.iter_labeled(label.clone()));
    if let Some(call) = calls.find(|call| !call.response_indexes.is_empty()) {
        collector.require(
            call.get_location().with_subject(None),
            coverage.succeeded > 0,
            "a tool that succeeds",
            || format!("0 of {} called tools succeeded", coverage.called),
        );
    }
}

fn check_resource_size(traffic: &TrafficIndex<'_>, collector: &mut FindingCollector) {
    let resources = traffic.iter_list_items(ListKind::RESOURCES);
    let listed_sizes: HashMap<_, _> = resources
        .filter_map(|(location, resource)| Some((location.subject?, resource["size"].as_u64()?)))
        .collect();

    for read in traffic.iter_labeled(Label::Read) {
        let Some(&listed_size) = read
            .subject
            .as_deref()
            .and_then(|uri| listed_sizes.get(uri))
        else {
            continue;
        };
        let [item] = get_array_items(&read.get_result()["contents"]) else {
            continue;
        };
        let decoded_blob_size = item["blob"]
            .as_str()
            .map(|blob| blob.trim_end_matches('=').len() * 3 / 4);
        let Some(actual_size) = item["text"].as_str().map(str::len).or(decoded_blob_size) else {
            continue;
        };

        let expected = format!("{listed_size} bytes, as the list says");
        collector.require(
            read.get_location(),
            listed_size == actual_size as u64,
            &expected,
            || actual_size.to_string(),
        );
    }
}

/// Requires that no `_meta` key has a reserved prefix. `io.modelcontextprotocol` is allowed, since
/// the specification's extensions keep adding keys under it.
fn check_no_reserved_prefix(traffic: &TrafficIndex<'_>, collector: &mut FindingCollector) {
    let list_items = ListKind::ALL
        .into_iter()
        .flat_map(|list| traffic.iter_list_items(list));
    let results = traffic
        .iter_exchanges()
        .map(|exchange| (exchange.get_location(), exchange.get_result()));

    for (location, object) in list_items
        .chain(traffic.iter_content_blocks())
        .chain(results)
    {
        let Some(metadata) = object["_meta"].as_object() else {
            continue;
        };
        for key in metadata.keys() {
            let prefix = key.split_once('/').map_or("", |(prefix, _)| prefix);
            let is_reserved = matches!(
                prefix.split('.').nth(1),
                Some("mcp" | "modelcontextprotocol")
            );
            let is_allowed = !is_reserved || prefix == "io.modelcontextprotocol";
            collector.require(
                location,
                is_allowed,
                "a prefix that is not reserved",
                || format!("{key:?}"),
            );
        }
    }
}

fn check_embedding_needs_resources(traffic: &TrafficIndex<'_>, collector: &mut FindingCollector) {
    let has_resources = has_capability(traffic.handshake_result, "resources");
    for call in iter_successful_calls(traffic) {
        if get_array_items(&call.get_result()["content"])
            .iter()
            .any(|block| block["type"] == "resource")
        {
            collector.require(
                call.get_location(),
                has_resources,
                "the resources capability",
                || "an embedded resource without it".into(),
            );
        }
    }
}

fn normalize_uri(uri: &str) -> String {
    percent_decode_str(uri)
        .decode_utf8_lossy()
        .trim_end_matches('/')
        .to_lowercase()
}

fn check_contents_uri(traffic: &TrafficIndex<'_>, collector: &mut FindingCollector) {
    for read in traffic.iter_labeled(Label::Read) {
        let Some(requested_uri) = read.subject.as_deref() else {
            continue;
        };
        let items = get_array_items(&read.get_result()["contents"]);
        let uris: Vec<_> = items
            .iter()
            .filter_map(|item| item["uri"].as_str())
            .collect();
        // A resource may also contain several others, as a directory does.
        let [returned_uri] = uris[..] else { continue };

        let is_valid = normalize_uri(returned_uri).starts_with(&normalize_uri(requested_uri));
        let expected = format!("contents with the uri {requested_uri:?}");
        collector.require(read.get_location(), is_valid, &expected, || {
            format!("{returned_uri:?}")
        });
    }
}

fn check_completion_total(traffic: &TrafficIndex<'_>, collector: &mut FindingCollector) {
    for exchange in traffic.iter_labeled(Label::Complete) {
        let completion = &exchange.get_result()["completion"];
        if let (Some(total), Some(values)) = (
            completion["total"].as_u64(),
            completion["values"].as_array(),
        ) {
            let value_count = values.len() as u64;
            let is_valid = total >= value_count
                && completion["hasMore"]
                    .as_bool()
                    .is_none_or(|has_more| has_more == (total > value_count));
            collector.require(
                exchange.get_location(),
                is_valid,
                "a total and hasMore that agree with the values",
                || {
                    format!(
                        "{value_count} values, total {total}, hasMore {}",
                        completion["hasMore"]
                    )
                },
            );
        }
    }
}

/// Requires that a task's status does not change after a terminal one. Only responses are examined,
/// since a notification on another stream may arrive out of order.
fn check_terminal_status_is_final(traffic: &TrafficIndex<'_>, collector: &mut FindingCollector) {
    let mut final_statuses: HashMap<(usize, &str), &str> = HashMap::new();
    for exchange in traffic
        .iter_exchanges()
        .filter(|exchange| matches!(exchange.method(), "tasks/get" | "tasks/cancel"))
    {
        let Some(id) = exchange.get_result()["taskId"].as_str() else {
            continue;
        };
        let Some(status) = exchange.get_result()["status"].as_str() else {
            continue;
        };

        let final_status = final_statuses.get(&(exchange.transcript.id, id)).copied();
        collector.require(
            exchange.get_location(),
            final_status.is_none_or(|final_status| final_status == status),
            &format!("the task to stay {}", final_status.unwrap_or_default()),
            || status.into(),
        );
        if matches!(status, "completed" | "failed" | "cancelled") {
            final_statuses
                .entry((exchange.transcript.id, id))
                .or_insert(status);
        }
    }
}
