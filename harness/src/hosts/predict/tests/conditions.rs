//! Tests the conditions on one tool's definition.

use serde_json::{Map, Value, json};

use super::{build_tool, list_pointers};

/// Returns the pointers at which `condition` holds, relative to `input_schema`.
fn find_pointers(condition: &str, input_schema: &Value) -> Vec<String> {
    let rule = format!("when: {condition}, effect: altered");
    let pointers = list_pointers(&[&rule], &build_tool(input_schema.clone()));
    pointers
        .iter()
        .map(|pointer| pointer.trim_start_matches("/inputSchema").to_owned())
        .collect()
}

#[test]
fn each_key_of_a_selector_narrows_the_matches() {
    let schema = json!({
        "title": "root",
        "properties": {"a/b": {"title": "property", "items": {"title": "item"}, "enum": [{"title": "data"}]}},
        "not": {"title": "negated", "$ref": "#/$defs/Used"},
        "$defs": {"Used": {"title": "used"}, "Unused": {"title": "unused"}},
    });
    let [root, property, item, negated, used, unused] = [
        "/title",
        "/properties/a~1b/title",
        "/properties/a~1b/items/title",
        "/not/title",
        "/$defs/Used/title",
        "/$defs/Unused/title",
    ];
    let cases: [(&str, &[&str]); 10] = [
        ("scope: any", &[root, property, item, negated, used, unused]),
        ("scope: root", &[root]),
        ("scope: top-level", &[property]),
        ("scope: nested", &[property, item, negated, used, unused]),
        ("through: [properties, not]", &[root, property, negated]),
        ("under: [items, not]", &[item, negated]),
        ("min-depth: 2", &[item]),
        (
            "skip-unused-definitions: true",
            &[root, property, item, negated, used],
        ),
        ("value: used", &[used]),
        ("matches: {items: {}}", &[property]),
    ];

    for (key, expected) in cases {
        let condition = format!("{{schema: {{keywords: [title], {key}}}}}");
        assert_eq!(find_pointers(&condition, &schema), expected, "{key}");
    }
}

#[test]
fn each_condition_holds_only_for_the_faulty_schema() {
    let cases = [
        (
            "{member: {at: /inputSchema/type, matches: {$absent: true}}}",
            json!({"type": "object"}),
            json!({}),
            "/type",
        ),
        (
            "{schema: {keywords-except: [type, x-known]}}",
            json!({"type": "object", "x-known": 1}),
            json!({"type": "object", "x-other": 1}),
            "/x-other",
        ),
        (
            "{schema: {keywords: [minItems], float-value: true}}",
            json!({"minItems": 1}),
            json!({"minItems": 1.0}),
            "/minItems",
        ),
        (
            "{schema: {keywords: [title], through: [items, $defs], skip-unused-definitions: true}}",
            json!({"not": {"$ref": "#/$defs/A"}, "$defs": {"A": {"title": "a"}}}),
            json!({"items": {"$ref": "#/$defs/A"}, "$defs": {"A": {"title": "a"}}}),
            "/$defs/A/title",
        ),
        (
            "{property-name-not-matching: {scope: top-level, regex: '^[a-z]+$'}}",
            json!({"properties": {"a": {"properties": {"$top": {}}}}}),
            json!({"properties": {"$top": {}}}),
            "/properties/$top",
        ),
        (
            "{invalid-schema: {dialect: draft-07}}",
            json!({"items": [{}]}),
            json!({"required": true}),
            "/required",
        ),
        (
            "{invalid-schema: {dialect: 2020-12, skip-other-dialects: true}}",
            json!({"$schema": "http://json-schema.org/draft-07/schema#", "title": 1}),
            json!({"$schema": "https://json-schema.org/draft/2020-12/schema#", "title": 1}),
            "/title",
        ),
        (
            "{invalid-pattern: {}}",
            json!({"pattern": "(?<=a)\\p{L}"}),
            json!({"pattern": "\\_"}),
            "/pattern",
        ),
        (
            "{unresolved-reference: {}}",
            json!({"$ref": "#/$defs/a%20b", "$defs": {"a b": {}}}),
            json!({"$ref": "#/$defs/A"}),
            "/$ref",
        ),
        (
            "{undeclared-required: {}}",
            json!({"required": ["a"], "properties": {"a": {}}}),
            json!({"required": ["a"]}),
            "/required",
        ),
        (
            "unused-definition",
            json!({"$ref": "#/$defs/A/items", "$defs": {"A": {"items": {}}}}),
            json!({"$defs": {"A": {"$ref": "#/$defs/A"}}}),
            "/$defs/A",
        ),
        (
            "non-ascii-text",
            json!({"enum": ["a"]}),
            json!({"enum": [{"é": 1}]}),
            "",
        ),
        (
            "{schema-bytes-over: 12}",
            json!({"title": ""}),
            json!({"title": "a"}),
            "",
        ),
    ];

    for (condition, good_schema, faulty_schema, expected) in cases {
        assert_eq!(
            find_pointers(condition, &good_schema),
            [""; 0],
            "{condition}"
        );
        assert_eq!(
            find_pointers(condition, &faulty_schema),
            [expected],
            "{condition}"
        );
    }
}

#[test]
fn a_rule_after_edits_reports_the_declared_location_of_a_fault_that_remains() {
    let rules = [
        "when: {schema: {scope: root, keywords: [anyOf]}}, effect: altered, silent: true, \
         edit: {steps: [{edit: {merge-branches: {}}}, {edit: remove}]}",
        "when: {schema: {keywords: [format]}}, after-edits: true, effect: dropped",
    ];

    let discarded = build_tool(json!({"anyOf": [{"format": "a"}]}));
    assert_eq!(list_pointers(&rules, &discarded), [""; 0]);

    let moved = build_tool(json!({"anyOf": [{"properties": {"a": {"format": "a"}}}]}));
    let expected = "/inputSchema/anyOf/0/properties/a/format";
    assert_eq!(list_pointers(&rules, &moved), [expected]);
}

#[test]
fn a_size_limit_is_reported_only_if_its_edit_has_something_to_change() {
    let rules = [
        "when: {schema: {keywords: [title]}}, effect: altered, silent: true, edit: remove",
        "when: {schema-bytes-over: 30}, effect: altered, \
         edit: {steps: [{when: {schema: {keywords: [description]}}, edit: remove}]}",
    ];
    let text = "a".repeat(30);
    let count_findings = |schema| list_pointers(&rules, &build_tool(schema)).len();

    assert_eq!(count_findings(json!({"description": text})), 1);
    assert_eq!(
        count_findings(json!({"description": "a", "title": text})),
        0
    );
    assert_eq!(count_findings(json!({"pattern": text})), 0);
}

#[test]
fn a_long_name_is_not_copied_for_each_descendant() {
    let properties: Map<_, _> = (0..100)
        .map(|index| (index.to_string(), json!(true)))
        .collect();
    let count_matches = |name: String| {
        let schema = json!({"properties": {name: {"properties": properties}}});
        find_pointers("{schema: {matches: {$type: boolean}}}", &schema).len()
    };

    assert_eq!(count_matches("a".repeat(900)), 100);
    assert_eq!(count_matches("a".repeat(2000)), 1);
}
