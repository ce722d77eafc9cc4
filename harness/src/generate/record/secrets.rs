//! Finds the secrets in recorded messages, and removes them from the values that a recorded test
//! sends and expects.

use std::collections::HashSet;

use mcproof_wire::jsonrpc::raw_json::parse_value;
use mcproof_wire::support::redact::Redactor;
use serde_json::{Number, Value, json};

use crate::generate::variables::SecretVariables;
use crate::generate::yaml_writer::escape_templates;
use crate::secrets::credentials::{is_credential, is_credential_name};
use crate::secrets::stored::{TextKind, find_secrets, redact_text};
use crate::template::escape_template;

/// The smallest number that is treated as a credential. A smaller one, under a name such as
/// `tokens`, is a count.
const MIN_SECRET_NUMBER: u64 = 100_000;

/// In each method, `name` is the key of the object member that holds the value.
pub struct RecordedSecrets {
    pub redactor: Redactor,
    /// The numbers that a message held under the name of a credential. No other number is replaced.
    numbers: HashSet<Number>,
}

impl RecordedSecrets {
    pub fn new(redactor: Redactor) -> Self {
        Self {
            redactor,
            numbers: HashSet::new(),
        }
    }

    /// Registers the credentials in `value`, so that they are also removed wherever else they
    /// appear.
    pub fn collect_from_value(&mut self, name: &str, value: &Value) {
        match value {
            Value::String(text) => self.collect_from_text(name, text),
            Value::Number(number) if is_secret_number(name, number) => {
                self.redactor.add_secret(&number.to_string());
                self.numbers.insert(number.clone());
            }
            Value::Array(items) => {
                for item in items {
                    self.collect_from_value(name, item);
                }
            }
            Value::Object(members) => {
                for (name, member) in members {
                    self.collect_from_value(name, member);
                }
            }
            _ => {}
        }
    }

    fn collect_from_text(&mut self, name: &str, text: &str) {
        if let Ok(embedded_json @ (Value::Object(_) | Value::Array(_))) = parse_value(text) {
            self.collect_from_value(name, &embedded_json);
            return;
        }
        if is_credential(name, text) {
            self.redactor.add_header(text);
        }
        if let Ok(url) = url::Url::parse(text) {
            self.redactor.add_url(&url);
        }
    }

    /// Returns a value to send, in which an environment variable replaces each secret.
    pub fn build_template(
        &self,
        name: &str,
        value: &Value,
        variables: &mut SecretVariables,
    ) -> Value {
        match value {
            Value::String(text) if is_credential(name, text) => {
                variables.get_reference(name, text).into()
            }
            Value::String(text) => self.replace_embedded_secrets(name, text, variables).into(),
            Value::Number(number) if self.numbers.contains(number) => {
                variables.get_reference(name, &number.to_string()).into()
            }
            Value::Array(items) => items
                .iter()
                .map(|item| self.build_template(name, item, variables))
                .collect(),
            Value::Object(members) => members
                .iter()
                .map(|(name, member)| (name, self.build_template(name, member, variables)))
                .collect(),
            other => escape_templates(other),
        }
    }

    /// Returns a template of `text`, in which a variable replaces each secret that it contains.
    fn replace_embedded_secrets(
        &self,
        name: &str,
        text: &str,
        variables: &mut SecretVariables,
    ) -> String {
        let mut template = String::new();
        let mut position = 0;
        for range in find_secrets(text, TextKind::from_data_member(name), &self.redactor) {
            template += &escape_template(&text[position..range.start]);
            position = range.end;
            template += &variables.get_reference(&format!("{name}_SECRET"), &text[range]);
        }
        template + &escape_template(&text[position..])
    }

    /// Returns a pattern that matches `value`. For a secret, it checks only the type.
    pub fn build_pattern(&self, name: &str, value: &Value) -> Value {
        let has_secret = |text: &str| {
            redact_text(text, TextKind::from_data_member(name), &self.redactor) != text
        };
        match value {
            Value::String(text) if is_credential(name, text) || has_secret(text) => {
                json!({"$type": "string"})
            }
            Value::Number(number) if self.numbers.contains(number) => json!({"$type": "number"}),
            Value::Array(items) => items
                .iter()
                .map(|item| self.build_pattern(name, item))
                .collect(),
            Value::Object(members) => members
                .iter()
                .map(|(name, member)| (name, self.build_pattern(name, member)))
                .collect(),
            other => escape_templates(other),
        }
    }
}

fn is_secret_number(name: &str, number: &Number) -> bool {
    number
        .as_u64()
        .is_some_and(|number| number >= MIN_SECRET_NUMBER)
        && is_credential_name(name)
}
