//! Writes the failures of `mcproof fuzz` as a file of tests.

use std::collections::HashMap;
use std::path::Path;

use mcproof_wire::Revision;
use mcproof_wire::support::redact::Redactor;
use serde_json::{Map, Value, json};

use super::variables::SecretVariables;
use super::yaml_writer::{escape_templates, render_document};
use crate::load::user_tests::TEMP_DIRECTORY_VARIABLE;
use crate::secrets::stored::redact_declaration;
use crate::template::escape_template;

const HEADER: &str = "Written by `mcproof fuzz`. Each test fails until its defect is fixed.\n\
                      Run them with: mcproof test THIS_FILE TARGET";

pub struct Reproducer {
    pub id: String,
    pub title: String,
    pub fix: String,
    pub steps: Vec<ReproducerStep>,
    /// The `expect` of the last step.
    pub assertion: Value,
    /// The failure may follow the last response, so the test ends with another request.
    pub needs_control_request: bool,
}

pub struct ReproducerStep {
    pub tool_name: String,
    pub arguments: Value,
    pub requests_progress: bool,
    pub captured_arguments: Vec<CapturedArgument>,
}

/// An argument whose value the test captures from an earlier step.
pub struct CapturedArgument {
    pub argument_pointer: String,
    pub source_index: usize,
    /// The JSON pointer of the value in the outcome of the source step.
    pub outcome_pointer: String,
}

/// Returns the YAML of `reproducers`. A secret in an argument becomes an environment variable, and
/// `temp_directory` becomes the temporary directory of the test run.
pub fn render_file(
    reproducers: &[Reproducer],
    revision: Revision,
    temp_directory: Option<&Path>,
    secrets: &Redactor,
) -> String {
    let mut writer = TestWriter {
        secrets,
        variables: SecretVariables::default(),
        temp_directory: temp_directory.map(|path| escape_template(&path.to_string_lossy())),
    };
    let tests: Vec<_> = reproducers
        .iter()
        .map(|reproducer| writer.build_test(reproducer))
        .collect();
    let document = json!({
        "format": 1,
        "applies": {"revisions": revision.as_str()},
        "connection": "own",
        "tests": tests,
    });

    let mut comment = HEADER.to_owned();
    let variable_names = writer.variables.list_names();
    if !variable_names.is_empty() {
        comment += &format!("\nSet these variables: {}", variable_names.join(", "));
    }
    render_document(&comment, &document)
}

struct TestWriter<'a> {
    secrets: &'a Redactor,
    variables: SecretVariables,
    temp_directory: Option<String>,
}

impl TestWriter<'_> {
    fn build_test(&mut self, reproducer: &Reproducer) -> Value {
        let mut steps: Vec<Value> = Vec::new();
        let mut variable_names = HashMap::new();

        for step in &reproducer.steps {
            let mut arguments = self.build_template("arguments", &step.arguments);
            for captured in &step.captured_arguments {
                let Some(argument) = arguments.pointer_mut(&captured.argument_pointer) else {
                    continue;
                };
                let next_name = format!("value{}", variable_names.len() + 1);
                let key = (captured.source_index, &captured.outcome_pointer);
                let name = variable_names.entry(key).or_insert(next_name);
                *argument = format!("${{{name}}}").into();
                steps[captured.source_index]["capture"][name.as_str()] =
                    captured.outcome_pointer.as_str().into();
            }

            let mut yaml_step = json!({
                "call": escape_template(&step.tool_name),
                "arguments": arguments,
                "expect": {"answered": true},
            });
            if step.requests_progress {
                yaml_step["progress"] = true.into();
            }
            steps.push(yaml_step);
        }

        let redactor = self.secrets;
        if let Some(last_step) = steps.last_mut() {
            let assertion = redact_declaration(&reproducer.assertion, redactor);
            last_step["expect"] = escape_templates(&assertion);
        }
        if reproducer.needs_control_request {
            steps.push(json!({"request": "tools/list"}));
        }
        json!({
            "id": reproducer.id,
            "title": redact_declaration(&reproducer.title.as_str().into(), redactor),
            "fix": reproducer.fix,
            "steps": steps,
        })
    }

    /// Returns the template of `value`, which is the member `name` of the arguments.
    fn build_template(&mut self, name: &str, value: &Value) -> Value {
        match value {
            Value::String(text) => self.build_text_template(name, text).into(),
            Value::Array(items) => items
                .iter()
                .map(|item| self.build_template(name, item))
                .collect(),
            Value::Object(members) => {
                let mut templates = Map::new();
                for (name, member) in members {
                    templates.insert(name.clone(), self.build_template(name, member));
                }
                templates.into()
            }
            other => other.clone(),
        }
    }

    /// A generated value is no secret even under a name such as `token`, so only known secrets are
    /// replaced.
    fn build_text_template(&mut self, name: &str, text: &str) -> String {
        let template = if self.secrets.redact(text) == text {
            escape_template(text)
        } else {
            self.variables.get_reference(name, text)
        };
        match &self.temp_directory {
            Some(path) => template.replace(path, &format!("${{{TEMP_DIRECTORY_VARIABLE}}}")),
            None => template,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn create_step(tool_name: &str, arguments: Value) -> ReproducerStep {
        ReproducerStep {
            tool_name: tool_name.into(),
            arguments,
            requests_progress: false,
            captured_arguments: Vec::new(),
        }
    }

    #[test]
    fn arguments_use_captures_and_variables_in_place_of_run_specific_values() {
        let secret = "k7Qm2Xw9Lp4Rt8Zb";
        let mut secrets = Redactor::default();
        secrets.add_secret(secret);
        let arguments = json!({"id": "n-1", "key": secret, "out": "/tmp/run/a", "text": "${a}"});
        let mut last_step = create_step("get", arguments);
        last_step.captured_arguments.push(CapturedArgument {
            argument_pointer: "/id".into(),
            source_index: 0,
            outcome_pointer: "/json/0/id".into(),
        });
        let reproducer = Reproducer {
            id: "fuzz/crash/1".into(),
            title: "get: no crash".into(),
            fix: "Fix it.".into(),
            steps: vec![create_step("list", json!({})), last_step],
            assertion: json!({"answered": true}),
            needs_control_request: false,
        };

        let temp_directory = Some(Path::new("/tmp/run"));
        let text = render_file(
            &[reproducer],
            Revision::NEWEST_LEGACY,
            temp_directory,
            &secrets,
        );
        let document: Value = crate::load::parse_yaml("tests.yaml", &text).unwrap();
        let steps = &document["tests"][0]["steps"];
        assert_eq!(steps[0]["capture"], json!({"value1": "/json/0/id"}));
        assert_eq!(
            steps[1]["arguments"],
            json!({"id": "${value1}", "key": "${env.KEY}", "out": "${temp_directory}/a", "text": "$${a}"})
        );
        assert!(!text.contains(secret));
    }
}
