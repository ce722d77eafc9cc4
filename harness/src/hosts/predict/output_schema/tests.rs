//! Compares the models of Ajv and of Python's `jsonschema` with what those libraries did, which
//! `validator_facts.yaml` records.

use serde::Deserialize;
use serde_json::{Value, json};

use super::OutputSchema;
use crate::hosts::profile::OutputValidator;
use crate::load::parse_yaml;

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct Fact {
    schema: Value,
    #[serde(default)]
    value: Value,
    ajv: Outcome,
    python: Outcome,
}

#[derive(Debug, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Outcome {
    Uncompilable,
    Invalid,
    Valid,
}

fn build_definition(property_schema: &Value) -> Value {
    json!({"outputSchema": {"type": "object", "properties": {"v": property_schema}}})
}

#[test]
fn each_validator_has_the_recorded_outcome() {
    let text = include_str!("validator_facts.yaml");
    for fact in parse_yaml::<Vec<Fact>>("validator_facts.yaml", text).unwrap() {
        let definition = build_definition(&fact.schema);
        let schema = OutputSchema::new(&definition);
        let result = json!({"structuredContent": {"v": fact.value}});
        let predict_outcome = |validator| {
            if schema.find_compilation_error(validator).is_some() {
                Outcome::Uncompilable
            } else if schema.find_violation(validator, &result).is_some() {
                Outcome::Invalid
            } else {
                Outcome::Valid
            }
        };

        assert_eq!(predict_outcome(OutputValidator::Ajv), fact.ajv, "{fact:?}");
        assert_eq!(
            predict_outcome(OutputValidator::PythonJsonschema),
            fact.python,
            "{fact:?}"
        );
    }
}

#[test]
fn an_error_behind_a_reference_has_the_pointer_of_the_definition() {
    let definition = build_definition(&json!({
        "$ref": "#/properties/v/$defs/a~1b",
        "$defs": {"a/b": {"pattern": "("}},
    }));
    let schema = OutputSchema::new(&definition);
    for validator in [OutputValidator::Ajv, OutputValidator::PythonJsonschema] {
        let error = schema.find_compilation_error(validator).unwrap();
        assert_eq!(
            error.violation.pointer,
            "/outputSchema/properties/v/$defs/a~1b/pattern"
        );
    }
}

#[test]
fn ajv_for_2020_12_applies_the_newer_keywords_and_formats() {
    let validator = OutputValidator::Ajv2020;
    let tuple = build_definition(&json!({"prefixItems": [{"format": "date"}], "items": false}));
    let schema = OutputSchema::new(&tuple);
    let is_valid = |value| {
        let result = json!({"structuredContent": {"v": value}});
        schema.find_violation(validator, &result).is_none()
    };
    assert!(is_valid(["2026-03-04"]));
    assert!(!is_valid(["March"]));

    let draft_07_tuple = build_definition(&json!({"items": [{}]}));
    let schema = OutputSchema::new(&draft_07_tuple);
    assert!(schema.find_compilation_error(validator).is_some());
}
