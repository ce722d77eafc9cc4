//! Resolves each input of an entry to the publisher's value, the user's value, or a reference to a
//! secret.

use std::collections::HashSet;

use indexmap::IndexMap;
use mcproof_wire::server_config::find_references;

use super::error::ImportError;
use super::row::Input;
use super::sanitize::sanitize_line;

const MAX_VALUE_BYTES: usize = 64 * 1024;

/// One `--set KEY[=VALUE]` option.
struct UserValue<'a> {
    key: &'a str,
    /// `None` means that the value comes from the gateway's environment.
    value: Option<&'a str>,
}

pub struct InputResolver<'a> {
    /// The server's name in the profile.
    server: &'a str,
    user_values: Vec<UserValue<'a>>,
    /// The keys of the inputs that have been resolved and that the user can set.
    requested_keys: HashSet<String>,
    /// The `${...}` references that the user wrote or the resolver created. Any other one comes
    /// from the publisher.
    trusted_references: Vec<String>,
    /// A description of each required input that has no value.
    missing_inputs: Vec<String>,
    pub notes: Vec<String>,
}

impl<'a> InputResolver<'a> {
    /// `assignments` are the values of `--set`.
    pub fn new(server: &'a str, assignments: &'a [String]) -> Self {
        let parse_assignment = |text: &'a String| match text.split_once('=') {
            Some((key, value)) => UserValue {
                key,
                value: Some(value),
            },
            None => UserValue {
                key: text,
                value: None,
            },
        };
        Self {
            server,
            user_values: assignments.iter().map(parse_assignment).collect(),
            requested_keys: HashSet::new(),
            trusted_references: Vec::new(),
            missing_inputs: Vec::new(),
            notes: Vec::new(),
        }
    }

    /// Returns the values of `input`. An omitted input has none, and only a repeatable input has
    /// several.
    pub fn resolve_input(&mut self, input: &Input) -> Result<Vec<String>, ImportError> {
        match &input.value {
            Some(template) => Ok(Vec::from_iter(self.expand_template(
                template,
                &input.variables,
                input.is_required,
            )?)),
            None => self.resolve_user_values(input.get_key(), input, input.is_required),
        }
    }

    /// Replaces each `{variable}` in `template`, in one pass. Returns `None` if a variable has no
    /// value.
    pub fn expand_template(
        &mut self,
        template: &str,
        variables: &IndexMap<String, Input>,
        is_required: bool,
    ) -> Result<Option<String>, ImportError> {
        let mut parts = template.split('{');
        let mut text = parts.next().unwrap_or_default().to_owned();
        let mut has_every_value = true;

        for part in parts {
            let Some((key, suffix)) = part
                .split_once('}')
                .filter(|(key, _)| variables.contains_key(*key))
            else {
                text.extend(["{", part]);
                continue;
            };

            let variable = &variables[key];
            let value = match &variable.value {
                Some(fixed_value) => Some(fixed_value.clone()),
                None => self
                    .resolve_user_values(key, variable, is_required || variable.is_required)?
                    .pop(),
            };
            has_every_value &= value.is_some();
            text.extend([value.as_deref().unwrap_or_default(), suffix]);
            if text.len() > MAX_VALUE_BYTES {
                return Err(ImportError::ValueTooLong {
                    limit_bytes: MAX_VALUE_BYTES,
                });
            }
        }
        Ok(has_every_value.then_some(text))
    }

    /// Returns the values that the user set for `key`, or else the input's default.
    fn resolve_user_values(
        &mut self,
        key: &str,
        input: &Input,
        is_required: bool,
    ) -> Result<Vec<String>, ImportError> {
        self.requested_keys.insert(key.into());
        let assignments = self
            .user_values
            .iter()
            .filter(|assignment| assignment.key == key);
        let mut given_values: Vec<_> = assignments.map(|assignment| assignment.value).collect();
        if given_values.len() > 1 && !input.is_repeated {
            return Err(ImportError::RepeatedInput { key: key.into() });
        }

        // A required secret is read from the environment by default, as if the user had passed
        // `--set KEY`.
        if given_values.is_empty() && input.is_secret && is_required {
            given_values.push(None);
        }
        if given_values.is_empty() {
            if input.default.is_none() && is_required {
                self.missing_inputs.push(input.describe(key));
            }
            return Ok(Vec::from_iter(input.default.clone()));
        }

        let mut values = Vec::new();
        for given_value in given_values {
            let value = given_value.map_or_else(|| self.create_env_reference(key), String::from);
            let references: Vec<_> = find_references(&value)
                .map(|name| format!("${{{name}}}"))
                .collect();
            if references.is_empty() {
                validate_literal(key, input, &value)?;
            }
            self.trusted_references.extend(references);
            values.push(value);
        }
        Ok(values)
    }

    /// Returns `${MCP_SERVER_KEY}`. The prefix prevents a publisher from naming a variable with an
    /// unrelated secret.
    fn create_env_reference(&mut self, key: &str) -> String {
        let normalize = |character: char| {
            if character.is_ascii_alphanumeric() {
                character.to_ascii_uppercase()
            } else {
                '_'
            }
        };
        let variable: String = format!("MCP_{}_{key}", self.server)
            .chars()
            .map(normalize)
            .collect();

        self.notes.push(format!(
            "set {variable} in the gateway's environment; it is read for `{}`",
            sanitize_line(key)
        ));
        format!("${{{variable}}}")
    }

    /// Validates the `--set` options and all `values` of the finished entry. Returns the notes for
    /// the user.
    pub fn finish<'t>(
        self,
        values: impl Iterator<Item = &'t String>,
    ) -> Result<Vec<String>, ImportError> {
        if let Some(unused) = self
            .user_values
            .iter()
            .find(|assignment| !self.requested_keys.contains(assignment.key))
        {
            return Err(ImportError::UnknownInput {
                key: unused.key.into(),
            });
        }
        if !self.missing_inputs.is_empty() {
            return Err(ImportError::MissingInputs {
                descriptions: self.missing_inputs,
            });
        }

        for value in values {
            let mut untrusted_text = value.clone();
            for reference in &self.trusted_references {
                untrusted_text = untrusted_text.replace(reference, "_");
            }
            if untrusted_text.contains("${") {
                return Err(ImportError::PublisherReference);
            }
            if value.contains(char::is_control) {
                return Err(ImportError::ControlCharacter);
            }
        }
        Ok(self.notes)
    }
}

/// Validates a `value` that contains no reference to an environment variable.
fn validate_literal(key: &str, input: &Input, value: &String) -> Result<(), ImportError> {
    if input.is_secret {
        return Err(ImportError::LiteralSecret { key: key.into() });
    }
    if !input.choices.is_empty() && !input.choices.contains(value) {
        return Err(ImportError::InvalidChoice {
            key: key.into(),
            choices: input.choices.clone(),
        });
    }
    Ok(())
}
