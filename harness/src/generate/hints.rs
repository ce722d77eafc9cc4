//! Generates a hints file. Every entry is commented out, so the file changes nothing until its user
//! edits it.

use std::cmp::Reverse;
use std::fmt::Write;

use indexmap::IndexMap;
use mcproof_wire::protocol::method::ListKind;
use mcproof_wire::support::redact::Redactor;
use mcproof_wire::support::text::truncate;
use serde_json::{Value, json};

use super::listed_items::{
    find_read_only_names, generate_prompt_arguments, replace_temp_directory,
};
use super::yaml_writer::{render_flow, render_string};
use crate::evaluate::TestCoverage;
use crate::run::server::{
    ArgumentStyle, FileGuard, MAX_EXPLORED_ITEMS, RunSettings, ValueGenerator,
};
use crate::secrets::stored::{TextKind, redact_declaration, redact_text};
use crate::secrets::tokens::mask_tokens;
use crate::text::summarize_names;

const HEADER: &str = "# Drafted by `mcproof init`. Use it with: mcproof check --hints FILE TARGET
# To turn an entry on, remove the `# ` before it, and replace its generated values with real ones.
format: 1
";
const MAX_ERROR_BYTES: usize = 200;
/// Replaces the temporary directory in a hints file, which has no variables.
const PLACEHOLDER_DIRECTORY: &str = "/path/to/directory";

/// The generated request for one tool or prompt. All fields are redacted.
struct CallAttempt {
    name: String,
    /// The generated values of the required parameters.
    arguments: Value,
    /// The server's error message, if it rejected `arguments`.
    error: Option<String>,
    /// False for a tool that is not marked read-only.
    is_safe: bool,
}

/// The tools that require each parameter, by parameter name.
type ToolsByParameter<'a> = IndexMap<&'a str, Vec<&'a CallAttempt>>;

/// Returns a hints file for the tools and prompts in `lists` that were not called, or that rejected
/// their arguments.
///
/// `find_error` takes a step key (`call` or `prompt`) and a name, and returns the server's error
/// message for that request.
pub fn generate_hints<'a>(
    lists: &TestCoverage,
    settings: &RunSettings,
    secrets: &Redactor,
    find_error: impl Fn(&str, &str) -> Option<&'a str>,
) -> String {
    let guard = FileGuard::new(&settings.endpoint);
    let create_attempt =
        |step_key: &str, name: &str, arguments: Value, is_safe: bool| CallAttempt {
            name: redact_text(name, TextKind::Name, secrets).into_owned(),
            arguments: redact_declaration(
                &replace_temp_directory(&arguments, &guard, PLACEHOLDER_DIRECTORY),
                secrets,
            ),
            error: find_error(step_key, name)
                .map(|error| redact_text(error, TextKind::Data, secrets).into_owned()),
            is_safe,
        };

    let read_only_names = find_read_only_names(lists);
    let mut tools = Vec::new();
    for (name, tool) in lists.iter_listed(ListKind::TOOLS) {
        let arguments = ValueGenerator::new(&tool["inputSchema"], ArgumentStyle::Required, &guard)
            .generate_arguments();
        tools.push(create_attempt(
            "call",
            name,
            arguments,
            read_only_names.contains(name),
        ));
    }

    let mut prompts = Vec::new();
    for (name, prompt) in lists
        .iter_listed(ListKind::PROMPTS)
        .take(MAX_EXPLORED_ITEMS)
    {
        prompts.push(create_attempt(
            "prompt",
            name,
            generate_prompt_arguments(prompt, &guard),
            true,
        ));
    }

    let shared_parameters = find_shared_parameters(&tools);
    let mut output = HEADER.to_owned();
    write_parameters(&mut output, &shared_parameters);
    write_failed_tools(&mut output, &tools, &shared_parameters);
    write_unsafe_tools(&mut output, &tools);
    write_failed_prompts(&mut output, &prompts);
    output
}

fn write_parameters(output: &mut String, shared_parameters: &ToolsByParameter<'_>) {
    *output +=
        "\n# Values by parameter name, for every tool that has the parameter.\nparameters:\n";
    for (name, tools) in shared_parameters.iter().take(MAX_EXPLORED_ITEMS) {
        let tool_names: Vec<_> = tools.iter().map(|tool| render_string(&tool.name)).collect();
        let tool_names = summarize_names(&Vec::from_iter(tool_names.iter().map(String::as_str)));
        write_entry(
            output,
            &format!("Required by {tool_names}."),
            name,
            &tools[0].arguments[*name],
        );
    }
}

fn write_failed_tools(
    output: &mut String,
    tools: &[CallAttempt],
    shared_parameters: &ToolsByParameter<'_>,
) {
    *output += "\n# Arguments for one tool. They replace the generated ones, and add to \
                `parameters`.\ntools:\n";
    for tool in tools.iter().take(MAX_EXPLORED_ITEMS) {
        let Some(error) = &tool.error else { continue };
        let mut arguments = tool.arguments.as_object().cloned().unwrap_or_default();
        arguments.retain(|name, _| !shared_parameters.contains_key(name.as_str()));
        write_entry(
            output,
            &describe_error(error),
            &tool.name,
            &json!({"arguments": arguments}),
        );
    }
}

fn write_unsafe_tools(output: &mut String, tools: &[CallAttempt]) {
    if tools.iter().any(|tool| !tool.is_safe) {
        *output += "\n  ## These tools are not marked read-only, so they are never called.\n";
        *output += "  ## Turn one on only if many calls of it, with valid and invalid arguments, \
                    can do no harm.\n";
    }
    for tool in tools
        .iter()
        .filter(|tool| !tool.is_safe)
        .take(MAX_EXPLORED_ITEMS)
    {
        let _ = writeln!(output, "  # {}: {{safe: true}}", render_string(&tool.name));
    }
}

fn write_failed_prompts(output: &mut String, prompts: &[CallAttempt]) {
    if prompts.iter().any(|prompt| prompt.error.is_some()) {
        *output += "\nprompts:\n";
    }
    for prompt in prompts {
        if let Some(error) = &prompt.error {
            write_entry(
                output,
                &describe_error(error),
                &prompt.name,
                &json!({"arguments": prompt.arguments}),
            );
        }
    }
}

/// Returns the parameters that more than one tool requires, the most widely used first.
fn find_shared_parameters(tools: &[CallAttempt]) -> ToolsByParameter<'_> {
    let mut parameters = ToolsByParameter::new();
    for tool in tools {
        for (name, _) in tool.arguments.as_object().into_iter().flatten() {
            parameters.entry(name).or_default().push(tool);
        }
    }
    parameters.retain(|_, tools| tools.len() > 1);
    parameters.sort_by_cached_key(|_, tools| Reverse(tools.len()));
    parameters
}

/// Returns a comment about `error`. The error is quoted, so that a line break in it cannot end the
/// comment.
fn describe_error(error: &str) -> String {
    format!(
        "The server answered: {}",
        render_string(&truncate(&mask_tokens(error), MAX_ERROR_BYTES))
    )
}

/// Writes a commented-out entry. `explanation` gets `##`, so that it stays a comment if a whole
/// block is uncommented.
fn write_entry(output: &mut String, explanation: &str, name: &str, value: &Value) {
    let _ = writeln!(
        output,
        "  ## {explanation}\n  # {}: {}",
        render_string(name),
        render_flow(value)
    );
}
