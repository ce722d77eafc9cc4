//! Examples of schema changes, each with its expected severity as an input and as an output.

use serde_json::{Value, json};

use super::{Direction, compare_schemas};
use crate::report::Severity::{self, Breaking, Risky, Safe};

fn wrap_in_object(schema: &str) -> Value {
    let schema: Value = crate::load::parse_yaml("schema", schema).unwrap();
    json!({"type": "object", "properties": {"v": schema}})
}

fn format_differences(old: &Value, new: &Value, direction: Direction) -> Vec<String> {
    compare_schemas("", old, new, direction)
        .iter()
        .map(|difference| {
            format!(
                "{} {}: {}",
                difference.severity, difference.path, difference.reason
            )
        })
        .collect()
}

#[rustfmt::skip]
const CASES: &[(&str, &str, Severity, Severity)] = &[
    ("{type: string}", "{type: [string, 'null']}", Safe, Risky),
    ("{type: [string, 'null']}", "{anyOf: [{type: 'null'}, {type: string}]}", Safe, Safe),
    ("{type: string}", "{type: number}", Breaking, Breaking),
    ("{type: number}", "{type: integer}", Breaking, Safe),
    ("{enum: [a, b]}", "{enum: [a]}", Breaking, Safe),
    ("{enum: [a, b]}", "{oneOf: [{const: a}, {const: b}, {const: c}]}", Safe, Risky),
    ("{enum: [ab, cd]}", "{type: string, maxLength: 2}", Safe, Risky),
    ("{enum: [ab, cde]}", "{type: string, maxLength: 2}", Breaking, Risky),
    ("{type: integer, exclusiveMinimum: 0}", "{type: integer, minimum: 1}", Safe, Safe),
    ("{minimum: 0}", "{exclusiveMinimum: 0}", Breaking, Safe),
    ("{maximum: 9007199254740993}", "{maximum: 9007199254740992}", Breaking, Safe),
    ("{multipleOf: 4}", "{multipleOf: 2}", Safe, Risky),
    ("{pattern: a}", "{pattern: b}", Risky, Risky),
    ("{type: string}", "{type: string, format: uri}", Risky, Safe),
    ("{description: a}", "{description: b}", Risky, Risky),
    ("{default: 1}", "{}", Risky, Risky),
    ("{items: {maxLength: 3}}", "{items: {maxLength: 2}}", Breaking, Safe),
    ("{prefixItems: [{type: string}], items: false}", "{prefixItems: [{type: string}, {}], items: false}", Safe, Risky),
    ("{}", "{uniqueItems: true}", Breaking, Safe),
    ("{properties: {a: {}}}", "{properties: {a: {}}, required: [a]}", Breaking, Safe),
    ("{properties: {a: {}}, required: [a]}", "{properties: {a: {}}}", Safe, Breaking),
    ("{properties: {a: {}}, required: [a]}", "{}", Risky, Breaking),
    ("{additionalProperties: false}", "{properties: {a: {type: string}}, additionalProperties: false}", Safe, Risky),
    ("{}", "{properties: {a: {type: string}}}", Risky, Safe),
    ("{properties: {a: {}}, additionalProperties: false}", "{additionalProperties: false}", Breaking, Risky),
    ("{}", "{additionalProperties: false}", Breaking, Safe),
    ("{patternProperties: {^x: {type: string}}}", "{patternProperties: {^x: {}}}", Safe, Risky),
    ("{allOf: [{minimum: 1}, {maximum: 5}]}", "{minimum: 1, maximum: 6}", Safe, Risky),
    ("{oneOf: [{minimum: 5}]}", "{oneOf: [{minimum: 5}, {minimum: 3}]}", Risky, Risky),
    ("{not: {const: 1}}", "{not: {const: 2}}", Risky, Risky),
    ("{unevaluatedProperties: false, properties: {a: {}}}", "{unevaluatedProperties: false}", Risky, Risky),
    ("{$ref: other.json}", "{$ref: other.json, minimum: 1}", Risky, Risky),
    ("{type: string}", "{type: text}", Risky, Risky),
];

#[test]
fn each_change_has_the_expected_severity_in_each_direction() {
    for (old, new, input, output) in CASES {
        for (direction, expected) in [(Direction::Input, input), (Direction::Output, output)] {
            let differences =
                compare_schemas("", &wrap_in_object(old), &wrap_in_object(new), direction);
            assert_eq!(
                differences[0].severity, *expected,
                "{direction:?}: {old} to {new}: {differences:?}"
            );
        }
    }
}

#[test]
fn a_change_is_found_through_a_cycle_of_renamed_definitions() {
    let build_tree = |name: &str, limit: u32| {
        let reference = json!({"$ref": format!("#/$defs/{name}")});
        let node =
            json!({"properties": {"kids": {"items": reference}, "label": {"maxLength": limit}}});
        json!({"properties": {"trees": {"items": reference}}, "$defs": {name: node}})
    };
    let narrowed = format_differences(
        &build_tree("node", 9),
        &build_tree("tree", 8),
        Direction::Input,
    );
    assert_eq!(
        narrowed,
        ["breaking trees[].label: `maxLength` changed from 9 to 8"]
    );
    let renamed = format_differences(
        &build_tree("node", 9),
        &build_tree("tree", 9),
        Direction::Input,
    );
    assert_eq!(
        renamed,
        ["safe : it is written differently, and allows the same values"]
    );
}

#[test]
fn the_alternatives_of_a_tagged_union_are_paired_by_their_tags() {
    let variant_a = "{type: object, properties: {t: {const: a}}, required: [t]}";
    let build_variant_b = |required: &str| {
        format!("{{type: object, properties: {{t: {{const: b}}}}, required: {required}}}")
    };
    let old = wrap_in_object(&format!(
        "{{oneOf: [{variant_a}, {}]}}",
        build_variant_b("[t]")
    ));
    let new = wrap_in_object(&format!(
        "{{oneOf: [{}, {variant_a}]}}",
        build_variant_b("[t, size]")
    ));

    assert_eq!(
        format_differences(&old, &new, Direction::Input),
        ["breaking v.size: it is now required"]
    );
    assert_eq!(
        format_differences(&old, &wrap_in_object(variant_a), Direction::Input),
        [r#"breaking v: the alternative whose `t` is "b" was removed"#]
    );
}

#[test]
fn an_annotation_in_an_unused_definition_is_risky() {
    let build_schema =
        |text: &str| json!({"type": "object", "$defs": {"unused": {"description": text}}});
    assert_eq!(
        compare_schemas("", &build_schema("a"), &build_schema("b"), Direction::Input)[0].severity,
        Risky
    );
}

#[test]
fn infinitely_recursive_and_exponential_schemas_are_risky() {
    let build_recursive_schema =
        |limit: u32| json!({"allOf": [{"$ref": "#"}], "maxProperties": limit});
    assert!(
        format_differences(
            &build_recursive_schema(1),
            &build_recursive_schema(2),
            Direction::Input
        )[0]
        .contains("over 64 levels")
    );

    let build_exponential_schema = |limit: u32| {
        let build_level = |depth: u32| {
            let next = json!({"$ref": format!("#/$defs/{}", depth + 1)});
            (
                depth.to_string(),
                if depth < 25 {
                    json!({"allOf": [next, next]})
                } else {
                    json!({"maxProperties": limit})
                },
            )
        };
        json!({"$ref": "#/$defs/0", "$defs": (0..=25).map(build_level).collect::<Value>()})
    };
    let differences = format_differences(
        &build_exponential_schema(1),
        &build_exponential_schema(2),
        Direction::Input,
    );
    assert_eq!(
        differences,
        ["risky : it cannot be proven safe: comparing it takes over 500000 steps"]
    );
}
