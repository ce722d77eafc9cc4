//! Finds the errors in a user's test before any server starts, and collects the external inputs
//! that the test uses.

use std::collections::HashSet;

use indexmap::IndexMap;
use mcproof_wire::support::pattern::join_path;
use serde_json::{Value, json};

use super::error::TestError;
use super::{MAX_EXPANDED_BYTES, UserTest};
use crate::load::source_map::NODE_BYTES;
use crate::load::steps::{InputResponses, Step, StepKind};
use crate::load::{LoadError, expectation, suggest_name};
use crate::template::{VariableReference, find_references};

/// A built-in variable that a test may redefine.
pub const TEMP_DIRECTORY_VARIABLE: &str = "temp_directory";
const BUILT_IN_VARIABLES: [&str; 7] = [
    "env",
    "row",
    "folder",
    "revision",
    "probe",
    "params",
    "initialize",
];

/// What a test needs from outside its file.
#[derive(Debug, Default)]
pub struct TestInputs {
    /// The test uses the built-in `${temp_directory}`.
    pub uses_temp_directory: bool,
    /// The test uses a variable that depends on the connection.
    pub uses_session: bool,
    /// The YAML path of the first use of each environment variable, by name.
    pub env: IndexMap<String, String>,
    /// Every table column that the test uses, with the uses that can determine its type.
    pub columns: IndexMap<String, Vec<ColumnUse>>,
}

/// A string in a step that consists of one `${row.COLUMN}` reference.
#[derive(Debug)]
pub struct ColumnUse {
    pub step_index: usize,
    pub reference: VariableReference,
}

/// Validates `test`, and returns the inputs that it uses.
pub fn lint_test(test: &UserTest) -> Result<TestInputs, LoadError> {
    let mut linter = Linter {
        test,
        variable_sizes: BUILT_IN_VARIABLES.map(|name| (name, 0)).into(),
        expanded_bytes: 0,
        inputs: TestInputs {
            uses_session: !test.applies.variables.is_empty(),
            ..TestInputs::default()
        },
    };

    for variable in &test.variables {
        let previous_bytes = linter.expanded_bytes;
        linter.check_variable_uses(&variable.yaml_path, &variable.name, &variable.value, None)?;
        let referenced_bytes = linter.expanded_bytes - previous_bytes;
        linter.define_variable(
            &variable.yaml_path,
            &variable.name,
            estimate_bytes(&variable.value) + referenced_bytes,
        )?;
    }
    for (yaml_path, responses) in &test.answers {
        linter.check_input_responses(yaml_path, responses)?;
    }

    let mut snapshot_names = HashSet::new();
    for step in &test.steps {
        linter.check_step(step)?;
        let Some(snapshot) = &step.snapshot else {
            continue;
        };
        let is_unique = snapshot_names.insert(&snapshot.name);
        if !is_unique {
            return Err(linter.create_error(
                &step.source_path,
                "snapshot",
                TestError::DuplicateSnapshotName,
            ));
        }
    }

    if test.table_source.is_some() && linter.inputs.columns.is_empty() {
        return Err(linter.create_error(&test.yaml_path, "table", TestError::UnusedTable));
    }
    Ok(linter.inputs)
}

/// In each method, `parent_path` is the YAML path of the map that contains `key`.
struct Linter<'a> {
    test: &'a UserTest,
    /// The variables defined so far, each with its size in bytes after substitution.
    variable_sizes: IndexMap<&'a str, usize>,
    /// The bytes that substituting the references so far adds to the test.
    expanded_bytes: usize,
    inputs: TestInputs,
}

impl<'a> Linter<'a> {
    fn create_error(&self, parent_path: &str, key: &str, error: TestError) -> LoadError {
        self.test
            .file
            .source
            .create_error(&join_path(parent_path, key), error)
    }

    fn define_variable(
        &mut self,
        parent_path: &str,
        name: &'a str,
        bytes: usize,
    ) -> Result<(), LoadError> {
        if BUILT_IN_VARIABLES.contains(&name) || name.contains(['.', '}']) {
            let error = TestError::InvalidVariableName {
                reserved_names: &BUILT_IN_VARIABLES,
            };
            return Err(self.create_error(parent_path, name, error));
        }
        self.variable_sizes.insert(name, bytes);
        Ok(())
    }

    /// Checks each `${}` reference in `value`. `step_index` is set if the position of a reference
    /// can imply its type.
    fn check_variable_uses(
        &mut self,
        parent_path: &str,
        key: &str,
        value: &Value,
        step_index: Option<usize>,
    ) -> Result<(), LoadError> {
        for reference in find_references(key, value) {
            let yaml_path = join_path(parent_path, &reference.get_path());
            self.check_reference(reference, &yaml_path, step_index)
                .map_err(|error| self.test.file.source.create_error(&yaml_path, error))?;
        }
        Ok(())
    }

    fn check_reference(
        &mut self,
        reference: VariableReference,
        yaml_path: &str,
        step_index: Option<usize>,
    ) -> Result<(), TestError> {
        let variable = reference.variable.clone();
        let mut segments = variable.split('.');
        let name = segments.next().unwrap_or_default();
        let member = segments.next();
        let has_nested_member = segments.next().is_some();

        match (name, member) {
            ("row", _) if self.test.table_source.is_none() => {
                return Err(TestError::MissingTable { variable });
            }
            ("env" | "row", None) => return Err(TestError::MissingMemberName { variable }),
            ("env", Some(env_name)) => {
                self.inputs
                    .env
                    .entry(env_name.into())
                    .or_insert(yaml_path.into());
            }
            ("row", Some(column)) => {
                let uses = self.inputs.columns.entry(column.into()).or_default();
                if reference.is_whole_string
                    && !has_nested_member
                    && let Some(step_index) = step_index
                {
                    uses.push(ColumnUse {
                        step_index,
                        reference,
                    });
                }
            }
            ("probe" | "params" | "initialize", _) => self.inputs.uses_session = true,
            _ if self.variable_sizes.contains_key(name) => {
                self.expanded_bytes += self.variable_sizes[name];
                if self.expanded_bytes > MAX_EXPANDED_BYTES {
                    return Err(TestError::VariablesTooLarge {
                        limit_bytes: MAX_EXPANDED_BYTES,
                    });
                }
            }
            (TEMP_DIRECTORY_VARIABLE, None) => self.inputs.uses_temp_directory = true,
            _ => {
                let mut advice = suggest_name(name, self.variable_sizes.keys().copied());
                if advice.is_empty() {
                    advice = "; for a literal `${`, write `$${`".into();
                }
                return Err(TestError::UnknownVariable {
                    name: name.into(),
                    advice,
                });
            }
        }
        Ok(())
    }

    fn check_input_responses(
        &mut self,
        parent_path: &str,
        responses: &InputResponses,
    ) -> Result<(), LoadError> {
        let yaml_path = join_path(parent_path, "answers");
        for (capability, value) in responses.iter() {
            self.check_variable_uses(&yaml_path, capability, value, None)?;

            let items = value
                .as_array()
                .map_or(std::slice::from_ref(value), Vec::as_slice);
            if capability == "elicitation" && !items.iter().all(may_have_elicitation_action) {
                return Err(self.create_error(
                    &yaml_path,
                    capability,
                    TestError::MissingElicitationAction,
                ));
            }
        }
        Ok(())
    }

    fn check_step(&mut self, step: &'a Step) -> Result<(), LoadError> {
        let step_path = &step.source_path;
        if step.kind.is_proxy_step() {
            return Err(self.create_error(step_path, "", TestError::ProxyStep));
        }
        if step.fix.is_some() {
            return Err(self.create_error(step_path, "fix", TestError::FixInStep));
        }
        if step.client.is_some() {
            return Err(self.create_error(step_path, "client", TestError::ClientInStep));
        }

        self.check_step_variables(step)?;
        for (key, pattern) in [("given", &step.given), ("expect", &step.expect)] {
            if let Some(pattern) = pattern {
                self.check_outcome_pattern(step, key, pattern)?;
            }
        }
        for (name, pointer) in &step.capture {
            self.check_outcome_pointer(step, &join_path("capture", name), pointer)?;
            self.define_variable(&join_path(step_path, "capture"), name, 0)?;
        }
        self.check_snapshot_pointers(step)?;

        if step.max_response_time.is_some() && !expectation::is_request(step) {
            return Err(self.create_error(step_path, "within", TestError::WithinWithoutRequest));
        }
        Ok(())
    }

    fn check_step_variables(&mut self, step: &Step) -> Result<(), LoadError> {
        let step_path = &step.source_path;
        if let Some((key, text)) = step.kind.get_string_operand() {
            self.check_variable_uses(step_path, key, &text.into(), None)?;
        }
        self.check_variable_uses(step_path, "headers", &json!(step.headers), None)?;
        self.check_input_responses(step_path, &step.input_responses)?;

        let sent_message = if let StepKind::SendJson(message) = &step.kind {
            Some(message)
        } else {
            None
        };
        let json_values = [
            ("arguments", step.kind.get_arguments()),
            ("params", step.params.as_ref()),
            ("send", sent_message),
            ("id", step.id.as_ref()),
            ("given", step.given.as_ref()),
            ("expect", step.expect.as_ref()),
        ];
        for (key, value) in json_values {
            if let Some(value) = value {
                self.check_variable_uses(step_path, key, value, Some(step.index))?;
            }
        }
        Ok(())
    }

    fn check_snapshot_pointers(&self, step: &Step) -> Result<(), LoadError> {
        for (index, pointer) in step
            .snapshot
            .iter()
            .flat_map(|snapshot| &snapshot.ignore)
            .enumerate()
        {
            let path = format!("snapshot.ignore[{index}]");
            self.check_outcome_pointer(step, &path, pointer)?;
            if !matches!(
                pointer.split('/').nth(1),
                Some("result" | "error" | "params")
            ) {
                return Err(self.create_error(
                    &step.source_path,
                    &path,
                    TestError::PointerOutsideSnapshot,
                ));
            }
        }
        Ok(())
    }

    /// Rejects a member that the step's outcome never has. It would always be absent, which some
    /// patterns accept.
    fn check_outcome_pattern(
        &self,
        step: &Step,
        path: &str,
        pattern: &Value,
    ) -> Result<(), LoadError> {
        let Value::Object(members) = pattern else {
            return Err(self.create_error(&step.source_path, path, TestError::PatternNotAMap));
        };
        for (key, operand) in members {
            match (key.as_str(), operand) {
                ("$any" | "$all", Value::Array(patterns)) => {
                    for (index, pattern) in patterns.iter().enumerate() {
                        self.check_outcome_pattern(
                            step,
                            &format!("{path}.{key}[{index}]"),
                            pattern,
                        )?;
                    }
                }
                ("$not", _) => self.check_outcome_pattern(step, &join_path(path, key), operand)?,
                _ if key.starts_with('$') => {}
                _ => self.check_outcome_member(step, &join_path(path, key), key)?,
            }
        }
        Ok(())
    }

    fn check_outcome_member(&self, step: &Step, path: &str, name: &str) -> Result<(), LoadError> {
        let known_names = expectation::list_outcome_members(step);
        if known_names.contains(&name) {
            return Ok(());
        }

        let advice = match name {
            "content" | "contents" | "structuredContent" | "isError" | "messages" => {
                "; it goes under `result`".into()
            }
            _ => suggest_name(name, known_names.iter().copied()),
        };
        let error = TestError::UnknownOutcomeMember {
            name: name.into(),
            known_names: known_names.to_vec(),
            advice,
        };
        Err(self.create_error(&step.source_path, path, error))
    }

    fn check_outcome_pointer(
        &self,
        step: &Step,
        path: &str,
        pointer: &str,
    ) -> Result<(), LoadError> {
        match pointer
            .strip_prefix('/')
            .and_then(|segments| segments.split('/').next())
        {
            Some(member) => self.check_outcome_member(step, path, member),
            None => Err(self.create_error(&step.source_path, path, TestError::InvalidPointer)),
        }
    }
}

/// Returns whether `response` has a valid `action`, or could have one after substitution.
fn may_have_elicitation_action(response: &Value) -> bool {
    let is_template = |value: &Value| value.as_str().is_some_and(|text| text.contains("${"));
    let action = &response["action"];
    matches!(action.as_str(), Some("accept" | "decline" | "cancel"))
        || is_template(action)
        || is_template(response)
}

/// Returns the approximate size of `value` in memory.
fn estimate_bytes(value: &Value) -> usize {
    match value {
        Value::String(text) => text.len(),
        Value::Array(items) => items
            .iter()
            .map(|item| NODE_BYTES + estimate_bytes(item))
            .sum(),
        Value::Object(members) => members
            .iter()
            .map(|(key, member)| NODE_BYTES + key.len() + estimate_bytes(member))
            .sum(),
        _ => 1,
    }
}
