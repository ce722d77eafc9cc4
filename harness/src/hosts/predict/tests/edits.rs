//! Tests each kind of edit.

use serde_json::{Value, json};

use super::{SERVER_NAME, build_profile, build_tool};
use crate::hosts::predict::build_shown_definition;

const ROOT: &str = "{schema: {scope: root}}";
const BRANCHES: &str = "{schema: {scope: root, keywords: [allOf, anyOf]}}";

fn edit_tool(condition: &str, edit: &str, input_schema: Value) -> Value {
    let rule = format!("when: {condition}, effect: altered, edit: {edit}");
    let profile = build_profile("{}", &[&rule]);
    build_shown_definition(&profile, SERVER_NAME, &build_tool(input_schema))
}

fn edit_schema(condition: &str, edit: &str, input_schema: Value) -> Value {
    edit_tool(condition, edit, input_schema)["inputSchema"].take()
}

#[test]
fn each_edit_of_a_keyword_gives_the_expected_schema() {
    let cases = [
        ("remove", json!(1), json!({})),
        ("{replace: [2]}", json!(1), json!({"x": [2]})),
        ("{merge: {x: null, z: 2}}", json!(1), json!({"z": 2})),
        (
            "{rewrite: {enum: ['${value}']}}",
            json!(1),
            json!({"enum": [1]}),
        ),
        ("{rewrite: {x: '${first}'}}", json!([1, 2]), json!({"x": 1})),
        ("{rewrite: {z: '${first}'}}", json!([]), json!({"x": []})),
        ("{copy-from: /name}", json!(1), json!({"x": "tool"})),
        ("{truncate: 2}", json!("éèa"), json!({"x": "éè"})),
        ("{truncate: 2}", json!(123), json!({"x": 123})),
        ("{append: b}", json!("a"), json!({"x": "ab"})),
        (
            "{retain-items: {$type: string}}",
            json!([1, "a"]),
            json!({"x": ["a"]}),
        ),
        (
            r"{normalize-text: '\p{Cf}'}",
            json!({"a\u{200b}": ["ﬁ"]}),
            json!({"x": {"a": ["fi"]}}),
        ),
        (
            "{steps: [{edit: {truncate: 1}}, {edit: {append: c}}]}",
            json!("ab"),
            json!({"x": "ac"}),
        ),
    ];

    for (edit, value, expected) in cases {
        let edited = edit_schema("{schema: {keywords: [x]}}", edit, json!({"x": value}));
        assert_eq!(edited, expected, "{edit}");
    }
}

#[test]
fn removing_an_item_does_not_move_the_other_matches() {
    let schema = json!({"anyOf": [true, {"anyOf": [{}, true]}, true, {"items": true}]});
    let edited = edit_schema("{schema: {matches: {$type: boolean}}}", "remove", schema);
    assert_eq!(edited, json!({"anyOf": [{"anyOf": [{}]}, {}]}));
}

#[test]
fn a_type_list_becomes_nullable() {
    let schema = json!({"type": ["null", "string"]});
    let edited = edit_schema("{schema: {keywords: [type]}}", "nullable-type", schema);
    assert_eq!(edited, json!({"type": "string", "nullable": true}));
}

#[test]
fn only_undeclared_names_leave_required() {
    let schema = json!({"properties": {"a": {}}, "required": ["b", "a"]});
    let edited = edit_schema(ROOT, "remove-undeclared", schema);
    assert_eq!(edited["required"], json!(["a"]));
}

#[test]
fn keywords_move_into_the_description_in_the_order_of_the_edit() {
    let schema = json!({"description": "Text.", "not": {"b": 1, "a": 2}, "minimum": 1, "x": 3});
    let edited = edit_schema(
        ROOT,
        "{move-to-description: [minimum, maximum, not]}",
        schema,
    );
    let description = "Text.\n\n{minimum: 1, not: {\"a\":2,\"b\":1}}";
    assert_eq!(edited, json!({"description": description, "x": 3}));
}

#[test]
fn each_option_changes_how_alternatives_merge() {
    let schema = json!({
        "anyOf": [
            {"properties": {"kind": {"const": 1}, "a": {"type": "string"}}, "required": ["kind", "a"]},
            {"properties": {"kind": {"enum": [1, 2]}}, "required": ["kind"]},
        ],
    });
    let merge = |options: &str| {
        edit_schema(
            BRANCHES,
            &format!("{{merge-branches: {{{options}}}}}"),
            schema.clone(),
        )
    };

    let union = json!({"anyOf": [{"const": 1}, {"enum": [1, 2]}]});
    assert_eq!(
        merge("")["properties"],
        json!({"kind": union, "a": {"type": "string"}})
    );
    assert_eq!(merge("").get("required"), None);
    assert_eq!(merge("require-common: true")["required"], json!(["kind"]));
    assert_eq!(
        merge("join-enums: true")["properties"]["kind"],
        json!({"enum": [1, 2]})
    );
    assert_eq!(
        merge("widen-omitted: true")["properties"],
        json!({"kind": union, "a": {}})
    );
}

#[test]
fn each_option_changes_how_all_of_merges() {
    let schema = json!({
        "properties": {"a": {"title": "own"}},
        "allOf": [{"properties": {"a": {"title": "branch"}}}, {"$ref": "#/$defs/B"}, {"$ref": "#"}],
        "$defs": {"B": {"required": ["b"]}},
    });
    let merge = |options: &str| {
        edit_schema(
            BRANCHES,
            &format!("{{merge-branches: {{{options}}}}}"),
            schema.clone(),
        )
    };

    assert_eq!(merge("")["properties"]["a"]["title"], "own");
    assert_eq!(merge("").get("required"), None);
    assert_eq!(
        merge("overwrite: true")["properties"]["a"]["title"],
        "branch"
    );
    assert_eq!(merge("follow-references: true")["required"], json!(["b"]));
}

#[test]
fn a_prefix_lists_the_parameters_of_each_branch() {
    let edit =
        "{prefix-description: {text: '{server} {tool} {groups}: ', without-groups: 'None: '}}";
    let describe =
        |branches| edit_tool(BRANCHES, edit, json!({"anyOf": branches}))["description"].take();

    let branches =
        json!([{"required": ["a", "{tool}"]}, {"properties": {"c": {}}}, {"required": ["c"]}]);
    assert_eq!(describe(branches), "server tool (a, {tool}) or (c): Text.");
    assert_eq!(describe(json!([{}])), "None: Text.");
}
