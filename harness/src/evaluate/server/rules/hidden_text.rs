//! Searches tools, prompts and `instructions` for text that is hidden from the user.

use mcproof_wire::protocol::method::ListKind;
use mcproof_wire::support::pattern::Mismatch;

use super::RuleTable;
use crate::evaluate::finding_collector::FindingCollector;
use crate::evaluate::traffic_index::TrafficIndex;
use crate::hosts::hidden_text::{
    Detector, describe_hidden_instruction, describe_invisible_characters, find_hidden_text,
};

pub const RULES: RuleTable = &[
    ("no-invisible-characters", |traffic, collector| {
        let expected = "only visible characters";
        check_texts(traffic, collector, describe_invisible_characters, expected)
    }),
    ("no-hidden-instructions", |traffic, collector| {
        let expected = "no hidden instruction";
        check_texts(traffic, collector, describe_hidden_instruction, expected)
    }),
];

fn check_texts(
    traffic: &TrafficIndex<'_>,
    collector: &mut FindingCollector,
    detect: Detector,
    expected: &str,
) {
    let handshakes = traffic
        .iter_exchanges()
        .filter(|exchange| matches!(exchange.method(), "initialize" | "server/discover"));
    let instructions = handshakes.filter_map(|exchange| {
        let location = exchange.get_location().with_subject(Some("instructions"));
        Some((location, exchange.get_result().get("instructions")?))
    });
    let tools = traffic.iter_list_items(ListKind::TOOLS);
    let prompts = traffic.iter_list_items(ListKind::PROMPTS);

    for (location, value) in instructions.chain(tools).chain(prompts) {
        let mismatch = find_hidden_text(value, detect).map(|hidden_text| Mismatch {
            path: hidden_text.pointer.trim_start_matches('/').into(),
            expected: expected.into(),
            observed: hidden_text.description,
        });
        collector.record_result(location, mismatch.map_or(Ok(()), Err));
    }
}
