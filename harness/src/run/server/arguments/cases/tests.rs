//! Seeded property tests of the case generator, the learned values and the shrinker.

use std::collections::HashSet;
use std::rc::Rc;

use mcproof_wire::Revision;
use regex::Regex;
use serde_json::{Value, json};

use super::{Case, CaseGenerator};
use crate::load::hints::Hints;
use crate::run::server::arguments::argument_generator::ArgumentGenerator;
use crate::run::server::arguments::file_guard::{FileGuard, contains_string};
use crate::run::server::arguments::learned::{Extraction, LearnedValues};
use crate::run::server::arguments::schema_values::ArgumentStyle;
use crate::schema::CompiledSchema;

const REVISION: Revision = Revision::ALL[0];

/// The guard sees the package's directory, in which tests run.
#[derive(Default)]
struct Setup {
    hints: Hints,
    guard: FileGuard,
    learned: LearnedValues,
}

impl Setup {
    fn create_argument_generator(&self) -> ArgumentGenerator<'_> {
        ArgumentGenerator {
            hints: &self.hints,
            guard: &self.guard,
            revision: REVISION,
        }
    }

    fn create_generator(&self, schema: &Value, seed: u64) -> Option<CaseGenerator<'_>> {
        CaseGenerator::new(&self.create_argument_generator(), "tool", schema, seed)
    }

    /// Returns up to `count` cases for a tool that succeeds if `is_success` returns true.
    fn run_cases(
        &self,
        schema: &Value,
        seed: u64,
        count: usize,
        is_success: impl Fn(&Value) -> bool,
    ) -> Vec<Case> {
        let mut generator = self.create_generator(schema, seed).unwrap();
        let run_case = || {
            let case = generator.generate_case(&self.learned)?;
            generator.record_outcome(&case, case.is_valid() && is_success(&case.arguments));
            Some(case)
        };
        std::iter::from_fn(run_case).take(count).collect()
    }

    fn learn_result(&mut self, tool_name: &str, arguments: &Value, result: &Value) {
        let params = json!({"name": tool_name, "arguments": arguments});
        self.learned
            .learn("tools/call", &params, &json!({"result": result}));
    }
}

fn generate_cases(schema: &Value, count: usize) -> Vec<Case> {
    Setup::default().run_cases(schema, 1, count, |_| true)
}

fn build_schema(properties: &Value, required: &[&str]) -> Value {
    json!({"type": "object", "properties": properties, "required": required})
}

fn build_text_result(text: &str) -> Value {
    json!({"content": [{"type": "text", "text": text}]})
}

/// Returns a schema with every keyword that the generator follows.
fn build_rich_schema() -> Value {
    json!({
        "type": "object",
        "properties": {
            "query": {"type": "string", "minLength": 2, "maxLength": 80},
            "code": {"type": "string", "pattern": r"^[A-Z]{2,5}-\d{3}$"},
            "limit": {"allOf": [{"type": "integer", "minimum": 1}, {"maximum": 50}]},
            "ratio": {"type": ["number", "null"], "exclusiveMinimum": 0, "multipleOf": 0.25},
            "mode": {"enum": ["plain", "paged"]},
            "page": {"type": "integer", "format": "int32"},
            "since": {"type": "string", "format": "date"},
            "url": {"type": "string"},
            "tags": {"type": "array", "items": {"type": "string"}, "uniqueItems": true, "minItems": 2, "maxItems": 5},
            "point": {"type": "array", "prefixItems": [{"type": "number"}, {"type": "boolean"}], "items": false},
            "labels": {"type": "object", "additionalProperties": {"type": "integer"}},
            "filter": {"$ref": "#/$defs/filter"},
        },
        "required": ["query", "code", "tags"],
        "additionalProperties": false,
        "if": {"properties": {"mode": {"const": "paged"}}, "required": ["mode"]},
        "then": {"required": ["page"]},
        "$defs": {"filter": {"oneOf": [
            build_schema(&json!({"kind": {"const": "not"}, "inner": {"$ref": "#/$defs/filter"}}), &["kind", "inner"]),
            build_schema(&json!({"kind": {"const": "is"}, "value": {"type": "boolean"}}), &["kind", "value"]),
        ]}},
    })
}

#[test]
fn cases_are_valid_unless_they_name_a_violation() {
    let schema = build_rich_schema();
    let compiled = CompiledSchema::new(&schema, REVISION).unwrap();
    let cases = generate_cases(&schema, 3000);
    assert_eq!(cases.len(), 3000);

    let mut broken_keywords = HashSet::new();
    for case in &cases {
        let keyword = case
            .violation
            .as_ref()
            .map(|violation| violation.keyword.as_str());
        let should_be_accepted = matches!(keyword, None | Some("format"));
        assert_eq!(
            compiled.accepts(&case.arguments),
            Ok(should_be_accepted),
            "{case:?}"
        );
        broken_keywords.extend(keyword);
    }

    let expected_keywords = "type required enum minimum maximum exclusiveMinimum multipleOf \
        minLength maxLength pattern format minItems maxItems uniqueItems additionalProperties";
    for keyword in expected_keywords.split(' ') {
        assert!(broken_keywords.contains(keyword), "{keyword}");
    }
    for pointer in [
        "/filter/inner/value",
        "/filter/value",
        "/point/1",
        "/labels/example",
    ] {
        let has_pointer =
            |case: &Case| case.is_valid() && case.arguments.pointer(pointer).is_some();
        assert!(cases.iter().any(has_pointer), "{pointer}");
    }
    assert!(
        cases
            .iter()
            .any(|case| case.is_valid() && case.arguments["mode"] == "paged")
    );
}

#[test]
fn the_seed_determines_the_cases() {
    let schema = build_schema(
        &json!({"text": {"type": "string"}, "value": {"type": "number"}}),
        &["text"],
    );
    let run = |seed| Setup::default().run_cases(&schema, seed, 400, |_| true);
    assert!(run(7) == run(7));
    assert!(run(7) != run(8));
}

#[test]
fn no_case_names_a_foreign_host_an_existing_file_or_an_output_path() {
    let text = json!({"type": "string"});
    let properties = json!({
        "url": {},
        "host": {"type": "string", "examples": ["acme.com"]},
        "path": {"type": "string", "description": "Such as 'Cargo.toml', '../a' or '/a'"},
        "site_name": {"type": "string", "pattern": r"^[a-z]+(\.com)?$"},
        "name": text,
        "output_path": text,
        "port": {"type": "integer"},
        "force": {"type": "boolean"},
    });
    let mut setup = Setup::default();
    let record = json!({"url": "https://acme.com/", "host": "intranet", "name": "Cargo.toml", "path": "/a", "output_path": "notes"});
    setup.learn_result("list", &json!({}), &json!({"structuredContent": record}));

    let host = Regex::new(r"(?i)([a-z]+)\.(com|org|net)\b").unwrap();
    let is_unsafe = |text: &str| {
        host.captures_iter(text)
            .any(|captures| !captures[1].eq_ignore_ascii_case("example"))
            || std::path::Path::new(text).is_file()
            || text.starts_with(['/', '~'])
            || text.starts_with("../")
    };
    for case in setup.run_cases(&build_schema(&properties, &["name"]), 1, 1500, |_| true) {
        let arguments = &case.arguments;
        assert!(!contains_string(arguments, &is_unsafe), "{arguments}");
        assert!(
            arguments["host"] != "intranet" && !arguments["url"].is_number(),
            "{arguments}"
        );
        for name in ["output_path", "port", "force"] {
            assert!(arguments.get(name).is_none(), "{arguments}");
        }
    }
}

#[test]
fn hinted_arguments_are_in_every_case() {
    let mut setup = Setup::default();
    setup.hints.parameters.insert("preview".into(), json!(true));
    let schema = build_schema(
        &json!({"preview": {"type": "boolean"}, "text": {"type": "string"}}),
        &[],
    );
    for case in setup.run_cases(&schema, 1, 400, |_| true) {
        assert_eq!(case.arguments["preview"], true);
    }
}

#[test]
fn integer_limits_are_combined_and_marked_as_expensive() {
    let integer = json!({"type": "integer"});
    let cases = generate_cases(
        &build_schema(&json!({"a": integer, "b": integer}), &["a", "b"]),
        200,
    );
    let find_case = |arguments: Value| {
        cases
            .iter()
            .find(|case| case.arguments == arguments)
            .unwrap()
    };

    assert!(find_case(json!({"a": i64::MIN, "b": -1})).has_expensive_value);
    assert!(find_case(json!({"a": 9_007_199_254_740_993_u64, "b": 1})).has_expensive_value);
    assert!(!find_case(json!({"a": 0, "b": 0})).has_expensive_value);
}

#[test]
fn a_timeout_stops_the_expensive_values_of_a_parameter() {
    let setup = Setup::default();
    let schema = build_schema(&json!({"delay": {"type": "number"}}), &["delay"]);
    let mut generator = setup.create_generator(&schema, 1).unwrap();

    let mut long_delays = Vec::new();
    for _ in 0..200 {
        if let Some(case) = generator.generate_case(&setup.learned)
            && case.arguments["delay"].as_f64() > Some(1.0)
        {
            assert!(case.has_expensive_value);
            generator.record_timeout(&case);
            long_delays.push(case.arguments);
        }
    }
    assert_eq!(long_delays, [json!({"delay": 1.005})]);
}

#[test]
fn each_learned_record_is_tried_and_has_its_origin() {
    let records: Vec<_> = (0..60)
        .map(|index| json!({"id": format!("n-{index}"), "owner": format!("user{}", index % 7)}))
        .collect();
    let mut setup = Setup::default();
    setup.learn_result(
        "list_notes",
        &json!({}),
        &build_text_result(&json!({"notes": records}).to_string()),
    );

    let text = json!({"type": "string"});
    let properties = json!({"note_id": text, "owner": text, "style": {"enum": ["short", "long"]}});
    let is_record = |arguments: &Value| {
        records.contains(&json!({"id": arguments["note_id"], "owner": arguments["owner"]}))
    };
    let cases = setup.run_cases(
        &build_schema(&properties, &["note_id", "owner"]),
        1,
        200,
        is_record,
    );

    for (index, record) in records.iter().enumerate() {
        let mut found_cases = cases.iter().filter(|case| is_record(&case.arguments));
        let case = found_cases
            .find(|case| case.arguments["note_id"] == record["id"])
            .unwrap();
        let argument = case
            .learned
            .iter()
            .find(|argument| argument.pointer == "/note_id")
            .unwrap();
        assert_eq!(argument.origin.request.params["name"], "list_notes");
        assert_eq!(argument.origin.pointer, "/result/content/0/text");
        let pointer = format!("/notes/{index}/id");
        assert_eq!(argument.origin.extraction, Extraction::JsonText { pointer });
    }
    assert!(
        cases
            .iter()
            .any(|case| is_record(&case.arguments) && case.arguments["style"] == "long")
    );
}

#[test]
fn values_are_learned_from_plain_text_and_errors_but_secrets_are_not() {
    let mut setup = Setup::default();
    setup
        .learned
        .exclude_secrets(Rc::new(|text: &str| text.contains("hunter")));
    let listing = "- Quarterly plan (id: 4711)\npassword: swordfish\nowner: hunter22";
    setup.learn_result("list", &json!({}), &build_text_result(listing));
    let settings = json!({"apiKey": "swordfish", "env": [{"name": "TOKEN", "value": "swordfish"}]});
    setup.learn_result(
        "settings",
        &json!({}),
        &json!({"structuredContent": settings}),
    );
    let mut error = build_text_result("Unknown name. Valid names: red, green");
    error["isError"] = true.into();
    setup.learn_result("tool", &json!({"name": "example"}), &error);

    let schema = build_schema(
        &json!({"id": {"type": "integer"}, "name": {"type": "string"}}),
        &["name"],
    );
    let cases = setup.run_cases(&schema, 1, 300, |_| false);
    for (name, value) in [
        ("id", json!(4711)),
        ("name", json!("Quarterly plan")),
        ("name", json!("green")),
    ] {
        assert!(
            cases.iter().any(|case| case.arguments[name] == value),
            "{value}"
        );
    }
    let is_secret = |text: &str| text.contains("swordfish") || text.contains("hunter");
    assert!(
        !cases
            .iter()
            .any(|case| contains_string(&case.arguments, &is_secret))
    );
}

#[test]
fn the_number_of_learned_values_is_limited() {
    let mut setup = Setup::default();
    for page in 0..3 {
        let ids: Vec<_> = (0..600).map(|index| page * 600 + index).collect();
        setup.learn_result(
            "list",
            &json!({}),
            &json!({"structuredContent": {"ids": ids}}),
        );
    }
    assert_eq!(setup.learned.count_values(), 1000);
}

fn shrink_case(schema: &Value, case: &Case, is_failure: impl Fn(&Value) -> bool) -> Value {
    let setup = Setup::default();
    let compiled = CompiledSchema::new(schema, REVISION).unwrap();
    let mut shrinker = setup
        .create_generator(schema, 1)
        .unwrap()
        .create_shrinker(case);
    while let Some(candidate) = shrinker.next_candidate() {
        assert_eq!(compiled.accepts(&candidate.arguments), Ok(case.is_valid()));
        shrinker.record_result(is_failure(&candidate.arguments));
    }
    shrinker.into_smallest().arguments
}

#[test]
fn shrinking_finds_the_smallest_valid_arguments() {
    let text = json!({"type": "string"});
    let properties = json!({"query": text, "title": text, "note": text, "values": {"type": "array", "items": {"type": "integer"}}});
    let schema = build_schema(&properties, &["query", "title"]);
    let case = Case {
        arguments: json!({"query": "世".repeat(200), "title": "O'Brien", "note": "a", "values": [1, 900, 3]}),
        ..Case::default()
    };
    let is_failure = |arguments: &Value| {
        let query = arguments["query"].as_str().unwrap();
        let mut values = arguments["values"].as_array().into_iter().flatten();
        query.len() > 50
            && !query.is_char_boundary(50)
            && values.any(|value| value.as_i64() > Some(255))
    };
    assert_eq!(
        shrink_case(&schema, &case, is_failure),
        json!({"query": "世".repeat(17), "title": "example", "values": [256]})
    );
}

#[test]
fn shrinking_keeps_the_violation() {
    let schema = build_schema(
        &json!({"text": {"type": "string"}, "value": {"type": "integer", "minimum": 5}}),
        &["text"],
    );
    let is_too_small = |case: &Case| case.arguments["value"] == 4;
    let mut case = generate_cases(&schema, 200)
        .into_iter()
        .find(is_too_small)
        .unwrap();
    case.arguments["text"] = "two words".into();
    assert_eq!(
        shrink_case(&schema, &case, |_| true),
        json!({"text": "example", "value": 4})
    );
}

#[test]
fn coverage_counts_each_parameter_and_keyword() {
    let setup = Setup::default();
    let schema = build_schema(
        &json!({"tags": {"type": "array", "items": {"enum": ["a", "b"]}, "maxItems": 2}}),
        &["tags"],
    );
    let mut generator = setup.create_generator(&schema, 1).unwrap();
    while !generator.is_systematic_pass_done() {
        if let Some(case) = generator.generate_case(&setup.learned) {
            generator.record_outcome(&case, case.is_valid());
        }
    }

    let parameters = generator.get_coverage().parameters;
    let names: Vec<_> = parameters
        .iter()
        .map(|parameter| parameter.name.as_str())
        .collect();
    assert_eq!(names, ["tags", "tags[]"]);
    for parameter in &parameters {
        assert!(parameter.successful_cases > 0 && parameter.invalid_cases > 0);
        assert!(
            parameter
                .keywords
                .iter()
                .all(|keyword| keyword.is_satisfied && keyword.is_violated),
            "{parameter:?}"
        );
    }
}

#[test]
fn the_simplest_arguments_satisfy_patterns_and_combinators() {
    let setup = Setup::default();
    let generator = setup.create_argument_generator();
    let arguments = generator.generate("tool", &build_rich_schema(), ArgumentStyle::Required);
    assert_eq!(
        arguments,
        Some(json!({"query": "example", "code": "AA-111", "tags": ["example", "mcproof-example"]}))
    );
}

#[test]
fn generation_ends_on_schemas_that_expand_without_limit() {
    let reference = json!({"$ref": "#/$defs/node"});
    let wide: Value = (0..40)
        .map(|index| (format!("p{index}"), reference.clone()))
        .collect();
    for node in [
        json!({"type": "object", "properties": wide}),
        json!({"type": "array", "items": reference, "minItems": 1_000_000_000}),
        json!({"type": "object", "additionalProperties": reference, "minProperties": 1_000_000_000}),
        json!({"type": "string", "pattern": "^((a{50}){50})+$", "minLength": u64::MAX}),
        json!({"type": "number", "minimum": 1e308, "maximum": -1e308, "multipleOf": 5e-324}),
        json!({"allOf": vec![json!({"anyOf": vec![json!({"type": "string"}); 30]}); 30]}),
    ] {
        let schema =
            json!({"type": "object", "properties": {"value": reference}, "$defs": {"node": node}});
        let cases = generate_cases(&schema, 20);
        assert_eq!(cases[0].arguments, json!({}));
        assert!(
            cases
                .iter()
                .all(|case| case.arguments.to_string().len() < 1 << 20)
        );
    }
}
