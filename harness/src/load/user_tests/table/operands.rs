//! Finds the operands of pattern operators that come from a table, and that are meaningless if
//! their cells are blank.
//!
//! `{$contains: ""}` matches every text and a blank bound matches none, so the result would not
//! depend on the server.

use std::collections::{BTreeSet, HashMap};

use mcproof_wire::support::pattern::{self, join_path};
use serde_json::{Value, json};

use crate::load::user_tests::UserTest;
use crate::template;

/// The operators whose operand is a value. Those that take a pattern, such as `$not`, accept a
/// blank one.
const VALUE_OPERATORS: [&str; 10] = [
    "$absent",
    "$contains",
    "$length",
    "$max",
    "$max-length",
    "$min",
    "$min-length",
    "$regex",
    "$schema",
    "$type",
];

/// A template whose only variables are table columns.
#[derive(Default)]
struct RowTemplate {
    columns: BTreeSet<String>,
    /// What the template expands to when all of `columns` are blank.
    literal_text: String,
}

/// An operand that is meaningless in a row where all of `columns` are blank.
pub struct Operand {
    pub operator: String,
    pub yaml_path: String,
    pub columns: BTreeSet<String>,
}

#[derive(Default)]
struct OperandCollector<'a> {
    /// The test's variables that depend on the row alone.
    variables: HashMap<&'a str, RowTemplate>,
    operands: Vec<Operand>,
}

impl OperandCollector<'_> {
    /// Returns `None` if `value` is not a string, or uses a variable that does not come from the
    /// row.
    fn parse_template(&self, value: &Value) -> Option<RowTemplate> {
        let mut parsed = RowTemplate::default();
        for (literal, variable) in template::split_template(value.as_str()?) {
            parsed.literal_text += literal;
            let Some(variable) = variable else { continue };

            if let Some(column) = variable.strip_prefix("row.") {
                parsed.columns.insert(column.into());
            } else {
                let nested = self.variables.get(variable)?;
                parsed.columns.extend(nested.columns.iter().cloned());
                parsed.literal_text += &nested.literal_text;
            }
        }
        Some(parsed)
    }

    fn visit_pattern(&mut self, path: &str, pattern: &Value) {
        match pattern {
            Value::Array(items) => {
                for (index, item) in items.iter().enumerate() {
                    self.visit_pattern(&format!("{path}[{index}]"), item);
                }
            }
            Value::Object(members) => {
                for (key, member) in members {
                    self.visit_member(&join_path(path, key), key, member);
                }
            }
            _ => {}
        }
    }

    fn visit_member(&mut self, path: &str, key: &str, member: &Value) {
        let contains_patterns = !matches!(key, "$exact" | "$schema");
        if contains_patterns {
            self.visit_pattern(path, member);
        }
        if !VALUE_OPERATORS.contains(&key) {
            return;
        }

        let Some(RowTemplate {
            columns,
            literal_text,
        }) = self.parse_template(member)
        else {
            return;
        };
        let is_meaningless =
            literal_text.is_empty() || key == "$regex" && matches_every_text(&literal_text);
        if is_meaningless && !columns.is_empty() {
            self.operands.push(Operand {
                operator: key.into(),
                yaml_path: path.into(),
                columns,
            });
        }
    }
}

/// Returns true for the literal parts of `^${row.prefix}` or `(?i)${row.word}`, and false for
/// `^${row.text}$`.
fn matches_every_text(expression: &str) -> bool {
    let regex_pattern = json!({"$regex": expression});
    ["", "a", "1 \u{1}"]
        .into_iter()
        .all(|sample| pattern::matches(&regex_pattern, &sample.into()))
}

pub fn collect_operands(test: &UserTest) -> Vec<Operand> {
    let mut collector = OperandCollector::default();
    for variable in &test.variables {
        match collector.parse_template(&variable.value) {
            Some(parsed) => collector.variables.insert(&variable.name, parsed),
            None => collector.variables.remove(variable.name.as_str()),
        };
    }

    for step in &test.steps {
        let awaited_params = if step.kind.is_await() {
            &step.params
        } else {
            &None
        };
        for (key, pattern) in [
            ("given", &step.given),
            ("expect", &step.expect),
            ("params", awaited_params),
        ] {
            if let Some(pattern) = pattern {
                collector.visit_pattern(&join_path(&step.source_path, key), pattern);
            }
        }
        for name in step.capture.keys() {
            collector.variables.remove(name.as_str());
        }
    }
    collector.operands
}
