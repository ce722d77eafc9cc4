//! `gateway run`: calls one tool.

use std::process::ExitCode;
use std::slice;

use anyhow::{Context, bail, ensure};
use mcproof_wire::{RawJson, RawObject};
use serde_json::Value;

use super::client::{build_query_options, get_exit_code, print_content, run_query};
use super::output::print_json;
use super::profile::{ModelArguments, ProfileArguments};

#[derive(Debug, clap::Args)]
#[command(after_help = r#"Examples:
  mcproof gateway run files:list_directory path=/tmp
  mcproof gateway run files:read_text_file '{"path": "/tmp/todo.txt", "head": 3}' --json"#)]
pub struct RunArguments {
    /// The tool, as `server:tool`
    tool: String,
    /// Its arguments: a JSON object, or NAME=VALUE pairs. A value is parsed as JSON if possible,
    /// unless the tool needs a string
    parameters: Vec<String>,
    /// Validate the arguments against the tool's schema, without calling the tool
    #[arg(long)]
    dry_run: bool,
    /// Print the whole result as the server returned it
    #[arg(long)]
    json: bool,
}

pub fn run_tool(
    profile_arguments: &ProfileArguments,
    arguments: RunArguments,
) -> anyhow::Result<ExitCode> {
    let RunArguments {
        tool,
        parameters,
        dry_run,
        json,
    } = arguments;
    let mut parameters = Parameters::parse(&tool, &parameters)?;
    let options = build_query_options(profile_arguments, ModelArguments::default())?;

    run_query(options, async |client| {
        if !parameters.ambiguous_values.is_empty()
            && let Some(schema) = client
                .gateway
                .meta_tools
                .runner
                .get_input_schema(&tool, &client.build_context())
                .await?
        {
            parameters.apply_schema(&schema);
        }

        let tool_arguments = RawObject::default()
            .with("tool", RawJson::from_value(&tool))
            .with("parameters", parameters.values)
            .with("dry_run", RawJson::from_value(&dry_run));
        let result = client
            .send_call(client.build_tool_call("run", tool_arguments.into()))
            .await?;

        if json {
            print_json(result.as_text());
        } else {
            print_content(&result);
        }
        Ok(get_exit_code(&result))
    })
}

/// The tool's parameters from the command line.
#[derive(Default)]
struct Parameters<'a> {
    values: RawObject,
    /// The name and text of each `NAME=VALUE` whose value was parsed as JSON, but may have been
    /// meant as a string.
    ambiguous_values: Vec<(&'a str, &'a str)>,
}

impl<'a> Parameters<'a> {
    /// Parses `arguments`, which are one JSON object or any number of `NAME=VALUE` pairs.
    fn parse(tool: &str, arguments: &'a [String]) -> anyhow::Result<Self> {
        if let [object] = arguments
            && object.trim_start().starts_with('{')
        {
            let values = RawObject::parse(&object.clone().into())
                .context("the parameters are not a valid JSON object")?;
            return Ok(Self {
                values,
                ambiguous_values: Vec::new(),
            });
        }

        let mut parameters = Self::default();
        for (argument, number) in arguments.iter().zip(1..) {
            let Some((name, text)) = argument.split_once('=') else {
                ensure!(
                    tool.contains(':'),
                    "write the server and the tool as one word: `server:tool`"
                );
                bail!(
                    "parameter {number} is not NAME=VALUE, and the parameters are not one JSON \
                     object"
                );
            };
            let value = RawJson::parse(&text.to_owned().into())
                .unwrap_or_else(|_| RawJson::from_value(text));

            parameters
                .ambiguous_values
                .retain(|(earlier_name, _)| *earlier_name != name);
            if value.as_str().is_none() {
                parameters.ambiguous_values.push((name, text));
            }
            parameters.values.set(name, value);
        }
        Ok(parameters)
    }

    /// Converts each ambiguous value to a string if `input_schema` requires that.
    fn apply_schema(&mut self, input_schema: &RawJson) {
        let Some(properties) = input_schema.get("properties") else {
            return;
        };
        for (name, text) in &self.ambiguous_values {
            let schema = properties
                .get(name)
                .and_then(|schema| schema.parse_as().ok());
            if schema.is_some_and(|schema| requires_string(&schema, text)) {
                self.values.set(name, RawJson::from_value(text));
            }
        }
    }
}

/// Returns whether `schema` accepts a string, and does not accept the type of the JSON value
/// `text`.
fn requires_string(schema: &Value, text: &str) -> bool {
    let value_types: &[&str] = match text.trim_start().chars().next() {
        Some('{') => &["object"],
        Some('[') => &["array"],
        Some('t' | 'f') => &["boolean"],
        Some('n') => &["null"],
        _ if text.contains('.') => &["number"],
        _ => &["number", "integer"],
    };

    let branches: Vec<_> = ["anyOf", "oneOf"]
        .into_iter()
        .filter_map(|key| schema[key].as_array())
        .flatten()
        .collect();
    // A branch without `type` might accept the value.
    if branches.iter().any(|branch| branch.get("type").is_none()) {
        return false;
    }

    let mut accepted_types = Vec::new();
    for subschema in branches.into_iter().chain([schema]) {
        let type_value = &subschema["type"];
        let type_names = type_value
            .as_array()
            .map_or(slice::from_ref(type_value), Vec::as_slice);
        accepted_types.extend(type_names.iter().filter_map(Value::as_str));
    }
    accepted_types.contains(&"string")
        && !value_types.iter().any(|name| accepted_types.contains(name))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn value_is_a_string_if_the_schema_rejects_its_json_type() {
        let optional = json!({"anyOf": [{"type": "string"}, {"type": "null"}]});
        assert!(requires_string(&optional, "12345") && !requires_string(&optional, "null"));
        assert!(requires_string(
            &json!({"type": ["string", "integer"]}),
            "1.5"
        ));
        assert!(!requires_string(
            &json!({"anyOf": [{"type": "string"}, {"$ref": "#/$defs/a"}]}),
            "{}"
        ));
        assert!(
            !requires_string(&json!({"type": ["string", "integer"]}), "1")
                && !requires_string(&json!({}), "1")
        );
    }
}
