//! Generates tests from the tools, resources and prompts that a server lists.

use std::collections::HashSet;

use mcproof_wire::Revision;
use mcproof_wire::protocol::method::ListKind;
use mcproof_wire::protocol::shape;
use mcproof_wire::support::pattern;
use mcproof_wire::support::redact::Redactor;
use serde_json::{Value, json};

use super::listed_items::{
    find_read_only_names, generate_prompt_arguments, replace_temp_directory,
};
use super::yaml_writer::{escape_templates, render_document};
use crate::evaluate::TestCoverage;
use crate::load::matrix::SMOKE_ID_PREFIX;
use crate::load::user_tests::TEMP_DIRECTORY_VARIABLE;
use crate::run::server::{
    ArgumentGenerator, ArgumentStyle, FileGuard, MAX_EXPLORED_ITEMS, RunSettings, ValueGenerator,
};
use crate::secrets::stored::{TextKind, redact_declaration, redact_text};
use crate::template::escape_template;
use crate::transcript::get_array_items;

const HEADER_COMMENT: &str = "Drafted by `mcproof init`. Run it with: mcproof test FILE TARGET
To turn a test on, check its arguments and remove its `skip`.";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum SuitePurpose {
    /// Tests that the user keeps. A tool with `safe: true` in the hints counts as read-only.
    Starter,
    /// Tests that `certify` runs once and discards.
    Smoke,
}

/// Returns the content of a test file with `tests`.
pub fn render_tests(tests: &[Value]) -> String {
    render_document(HEADER_COMMENT, &json!({"format": 1, "tests": tests}))
}

/// Sets the `skip` key of `test` to `reason`.
pub fn disable_test(test: &mut Value, reason: &str) {
    insert_after_id(test, "skip", reason.into());
}

/// Returns tests for everything in `lists`, in the form that a test file holds.
pub fn generate_tests(
    lists: &TestCoverage,
    settings: &RunSettings,
    purpose: SuitePurpose,
    secrets: &Redactor,
) -> Vec<Value> {
    let guard = FileGuard::new(&settings.endpoint);
    let generator = ArgumentGenerator {
        hints: &settings.hints,
        guard: &guard,
        revision: Revision::NEWEST_LEGACY,
    };

    let mut tests = generate_list_tests(lists);
    tests.extend(generate_tool_tests(lists, &generator, purpose));
    tests.extend(generate_resource_tests(lists, secrets));
    tests.extend(generate_prompt_tests(lists, &generator));
    if tests.is_empty() {
        tests.push(build_test(
            "probe",
            "answered",
            json!({"request": "${probe}"}),
        ));
    }
    make_ids_unique(&mut tests);

    for test in &mut tests {
        match purpose {
            SuitePurpose::Starter => *test = redact_declaration(test, secrets),
            SuitePurpose::Smoke => test["id"] = format!("{SMOKE_ID_PREFIX}{}", get_id(test)).into(),
        }
    }
    tests
}

fn generate_list_tests(lists: &TestCoverage) -> Vec<Value> {
    let mut tests = Vec::new();
    for list in ListKind::ALL
        .into_iter()
        .filter(|list| lists.iter_listed(*list).next().is_some())
    {
        let step =
            json!({"request": list.method, "expect": {"result": {list.field: {"$min-length": 1}}}});
        tests.push(build_test("list", list.field, step));
    }
    tests
}

fn generate_tool_tests(
    lists: &TestCoverage,
    generator: &ArgumentGenerator<'_>,
    purpose: SuitePurpose,
) -> Vec<Value> {
    let read_only_names = find_read_only_names(lists);
    let mut tests = Vec::new();
    for (index, (name, tool)) in lists.iter_listed(ListKind::TOOLS).enumerate() {
        let is_safe = match generator.hints.tools.get(name).and_then(|hint| hint.safe) {
            Some(false) => false,
            Some(true) if purpose == SuitePurpose::Starter => true,
            _ => read_only_names.contains(name),
        };

        let mut tool_tests = generate_call_tests(name, tool, generator);
        let skip_reason = if !is_safe {
            tool_tests.truncate(1);
            Some("the tool is not marked read-only, so it may write".to_owned())
        } else if tool["execution"]["taskSupport"] == "required" {
            Some("the tool runs only as a task".to_owned())
        } else if index >= MAX_EXPLORED_ITEMS {
            Some(format!(
                "only the first {MAX_EXPLORED_ITEMS} tools were tried"
            ))
        } else {
            None
        };

        if let Some(reason) = skip_reason {
            for test in &mut tool_tests {
                disable_test(test, &reason);
            }
        }
        tests.extend(tool_tests);
    }
    tests
}

/// Returns a test of a valid call and, if the tool has required parameters, a test of a call
/// without them.
fn generate_call_tests(name: &str, tool: &Value, generator: &ArgumentGenerator<'_>) -> Vec<Value> {
    let schema = &tool["inputSchema"];
    let mut value_generator = ValueGenerator::new(schema, ArgumentStyle::Required, generator.guard);
    let arguments = generator
        .generate(name, schema, ArgumentStyle::Required)
        .unwrap_or_else(|| value_generator.generate_arguments());
    let mut tests = vec![build_valid_call_test(
        name,
        tool,
        &to_template(&arguments, generator.guard),
    )];

    // If the output path is omitted, a server that does not validate arguments could write to a
    // default path.
    let has_required_parameters = !get_array_items(&schema["required"]).is_empty();
    if has_required_parameters && !value_generator.requires_output_path() {
        let step =
            json!({"call": escape_template(name), "arguments": {}, "expect": {"succeeded": false}});
        tests.push(build_test("needs-arguments", name, step));
    }
    tests
}

/// Returns a test that expects a result that conforms to the tool's current output schema, if it
/// has a valid one.
fn build_valid_call_test(name: &str, tool: &Value, arguments: &Value) -> Value {
    let structured_result =
        json!({"structuredContent": {"$schema": escape_templates(&tool["outputSchema"])}});
    let has_output_schema =
        tool["outputSchema"].is_object() && pattern::find_error(&structured_result).is_none();
    let result = if has_output_schema {
        structured_result
    } else {
        json!({"content": {"$type": "array"}})
    };

    let step = json!({
        "call": escape_template(name),
        "arguments": arguments,
        "expect": {"result": result},
    });
    let mut test = build_test("call", name, step);
    if has_output_schema {
        let first_revision = Revision::ALL
            .into_iter()
            .find(|revision| shape::has_field("Tool", "outputSchema", *revision));
        let revisions = first_revision.map(|revision| format!("{revision}.."));
        insert_after_id(&mut test, "applies", json!({"revisions": revisions}));
    }
    test
}

fn generate_resource_tests(lists: &TestCoverage, secrets: &Redactor) -> Vec<Value> {
    let mut tests = Vec::new();
    for (uri, _) in lists
        .iter_listed(ListKind::RESOURCES)
        .take(MAX_EXPLORED_ITEMS)
    {
        let step = json!({
            "read": escape_template(uri),
            "expect": {"result": {"contents": {"$min-length": 1}}},
        });
        tests.push(build_test(
            "read",
            &redact_text(uri, TextKind::Name, secrets),
            step,
        ));
    }
    tests
}

fn generate_prompt_tests(lists: &TestCoverage, generator: &ArgumentGenerator<'_>) -> Vec<Value> {
    let mut tests = Vec::new();
    for (name, prompt) in lists
        .iter_listed(ListKind::PROMPTS)
        .take(MAX_EXPLORED_ITEMS)
    {
        let arguments = match generator.hints.prompts.get(name) {
            Some(hint) => json!(hint.arguments),
            None => generate_prompt_arguments(prompt, generator.guard),
        };
        let arguments = to_template(&arguments, generator.guard);
        let expect = json!({"result": {"messages": {"$min-length": 1}}});
        let step =
            json!({"prompt": escape_template(name), "arguments": arguments, "expect": expect});
        tests.push(build_test("prompt", name, step));
    }
    tests
}

/// Returns a test with the id `kind/name`. Characters that need quoting in a shell or a glob are
/// removed from `name`.
fn build_test(kind: &str, name: &str, step: Value) -> Value {
    let is_separator = |character: char| !character.is_alphanumeric() && !"_-.".contains(character);
    let name_parts: Vec<_> = name
        .split(is_separator)
        .filter(|part| !part.is_empty())
        .collect();
    json!({"id": format!("{kind}/{}", name_parts.join("-")), "steps": [step]})
}

fn get_id(test: &Value) -> &str {
    test["id"].as_str().unwrap_or_default()
}

fn insert_after_id(test: &mut Value, key: &str, value: Value) {
    if let Some(members) = test.as_object_mut() {
        members.shift_insert(1, key.into(), value);
    }
}

/// Appends its index to the id of each test that repeats an earlier id.
fn make_ids_unique(tests: &mut [Value]) {
    let mut ids = HashSet::new();
    for (index, test) in tests.iter_mut().enumerate() {
        let is_unique = ids.insert(get_id(test).to_owned());
        if !is_unique {
            test["id"] = format!("{}-{index}", get_id(test)).into();
        }
    }
}

/// Returns `arguments` as a test file holds them: escaped, and with a variable for the temporary
/// directory.
fn to_template(arguments: &Value, guard: &FileGuard) -> Value {
    replace_temp_directory(
        &escape_templates(arguments),
        guard,
        &format!("${{{TEMP_DIRECTORY_VARIABLE}}}"),
    )
}
