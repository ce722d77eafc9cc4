//! Tests shown names, and the conditions that depend on a tool's name or on the other tools.

use serde_json::json;

use super::{SERVER_NAME, build_profile};
use crate::hosts::predict::ToolEffect;
use crate::hosts::{ProfileSet, ServerSnapshot, predict};

const REPLACES_DOTS: &str = "{replace: {regex: '[.]', with: _}}";

fn build_shown_names(naming: &str, tool_names: &[&str]) -> Vec<String> {
    let profile = build_profile(naming, &[]);
    let names = profile.names.build_shown_names(SERVER_NAME, tool_names);
    names.into_iter().map(|name| name.text).collect()
}

/// Returns the indexes of the tools that `rules` affect. Each page of the list has two tools.
fn list_affected_indexes(naming: &str, rules: &[&str], tool_names: &[&str]) -> Vec<usize> {
    let definitions: Vec<_> = tool_names
        .iter()
        .map(|name| json!({"name": name}))
        .collect();
    let mut server = ServerSnapshot::from_definitions(SERVER_NAME, &definitions);
    for (index, tool) in server.tools.iter_mut().enumerate() {
        tool.page_index = index / 2;
    }

    let profiles = [build_profile(naming, rules)];
    let tools = predict(&profiles, &server).remove(0).tools;
    let indexes = 0..tools.len();
    indexes
        .filter(|index| tools[*index].effect != ToolEffect::Unchanged)
        .collect()
}

#[test]
fn each_key_of_a_naming_changes_the_shown_name() {
    let cases = [
        (
            "{prefix: '{server}.', replace: {regex: '[.]', with: $1}}",
            "a.b",
            "server$1a$1b",
        ),
        ("{replace: {regex: '[^a-z]', with: _}}", "a😀", "a_"),
        (
            "{replace: {regex: '[^a-z]', with: _, utf-16: true}}",
            "a😀",
            "a__",
        ),
        (r"{normalize: '\p{Cf}'}", "ﬁ\u{200b}x", "fix"),
        ("{punycode: true}", "é.a", "xn--9ca.a"),
        (
            "{shorten: {max-length: 4, keep-start: 1, insert: .., keep-end: 1}}",
            "éèàù",
            "éèàù",
        ),
        (
            "{shorten: {max-length: 4, keep-start: 1, insert: .., keep-end: 1}}",
            "éèàùî",
            "é..î",
        ),
        // The SHA-1 digest of "abc" starts with a9993e.
        (
            "{hash: {of: '{tool}', digits: 2, max-length: 3}}",
            "abc",
            "abc",
        ),
        (
            "{hash: {of: '{tool}', digits: 1, max-length: 8, namespace: '{server}'}}",
            "abc",
            "_a",
        ),
    ];

    for (naming, tool_name, expected) in cases {
        assert_eq!(
            build_shown_names(naming, &[tool_name]),
            [expected],
            "{naming}"
        );
    }
}

#[test]
fn shortened_duplicates_get_unused_numbers() {
    let naming = "{shorten: {max-length: 3, keep-start: 3, number-duplicates: true}}";
    let shown_names = build_shown_names(naming, &["abcy", "abcx", "ab2", "abc"]);
    assert_eq!(shown_names, ["ab4", "ab3", "ab2", "abc"]);

    let shown_names = build_shown_names(naming, &["abcx"; 11]);
    assert_eq!(shown_names[8..], ["ab9", "a10", "a11"]);
}

#[test]
fn each_condition_on_the_list_selects_the_expected_tools() {
    let tool_names = ["a.b", "a_b", "a.b", "longer", "c"];
    let cases: [(&str, &[usize]); 8] = [
        ("{pages-over: 1}", &[2, 3, 4]),
        ("{tools-over: 4}", &[4]),
        ("{name-collision: {keeps: first}}", &[1, 2]),
        ("{name-collision: {keeps: last}}", &[0, 1]),
        ("{name-collision: {keeps: last-by-name}}", &[0, 2]),
        ("renamed", &[0, 2]),
        ("{name-over: 3}", &[3]),
        ("{name-not-matching: _}", &[3, 4]),
    ];

    for (condition, expected) in cases {
        let rule = format!("when: {condition}, effect: dropped");
        let indexes = list_affected_indexes(REPLACES_DOTS, &[&rule], &tool_names);
        assert_eq!(indexes, expected, "{condition}");
    }
}

#[test]
fn a_rename_is_attributed_to_each_of_its_reasons() {
    let naming =
        "{replace: {regex: '[.]', with: _}, hash: {of: '{tool}', digits: 2, max-length: 8}}";
    let tool_names = ["a.b", "a_b", "too_long_name", "same", "same"];
    let cases: [(&str, &[usize]); 3] = [
        ("characters", &[0]),
        ("collision", &[0, 1]),
        ("length", &[2]),
    ];

    for (change, expected) in cases {
        let rule = format!("when: {{renamed-by: {change}}}, effect: altered");
        assert_eq!(
            list_affected_indexes(naming, &[&rule], &tool_names),
            expected,
            "{change}"
        );
    }
}

#[test]
fn a_dropped_tool_does_not_affect_the_others() {
    let rules = [
        "when: renamed, effect: dropped",
        "when: {name-collision: {keeps: first}}, effect: dropped",
        "when: {tools-over: 1}, effect: drops-list",
    ];
    assert_eq!(
        list_affected_indexes(REPLACES_DOTS, &rules, &["a.b", "a_b"]),
        [0]
    );
    assert_eq!(
        list_affected_indexes(REPLACES_DOTS, &rules, &["a", "b"]),
        [0, 1]
    );
}

#[test]
fn an_intended_drop_is_not_a_loss_and_hides_later_faults() {
    let rules = [
        "when: {name-over: 1}, effect: dropped, intended: true",
        "when: {name-over: 2}, effect: dropped",
    ];
    let profiles = [build_profile("{}", &rules)];
    let definition = json!({"name": "tool"});
    let server = ServerSnapshot::from_definitions(SERVER_NAME, [&definition]);

    let tool = predict(&profiles, &server).remove(0).tools.remove(0);
    assert_eq!(tool.effect, ToolEffect::Dropped);
    assert_eq!(tool.findings.len(), 1);
    assert!(!tool.findings[0].is_loss);
}

#[test]
fn copilot_cli_orders_equal_names_by_json_with_sorted_keys() {
    let kept = json!({"name": "a", "description": "a", "annotations": {"readOnlyHint": true}});
    let dropped = json!({"name": "a", "description": "z", "annotations": {"readOnlyHint": false}});
    let ids = ["copilot-cli".into()];
    let profiles = ProfileSet::get_embedded().select(&ids).unwrap();

    for (definitions, dropped_index) in [([&kept, &dropped], 1), ([&dropped, &kept], 0)] {
        let snapshot = ServerSnapshot::from_definitions("server", definitions);
        let tools = &predict(&profiles, &snapshot)[0].tools;
        assert!(tools[dropped_index].effect.is_loss());
        assert!(!tools[1 - dropped_index].effect.is_loss());
    }
}
