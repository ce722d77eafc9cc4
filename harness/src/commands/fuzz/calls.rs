//! Sequences of tool calls, and the learned values that pass from one call's result to the
//! arguments of a later call.

use std::collections::HashMap;
use std::rc::Rc;

use mcproof_wire::jsonrpc::raw_json::parse_value;
use serde_json::Value;

use crate::run::server::{CallableTool, Case, Extraction, LearnedArgument, ValueOrigin};

/// The maximum length of a chain of calls in which each supplies an argument of the next.
const MAX_SOURCE_DEPTH: usize = 4;

#[derive(Clone)]
pub struct ToolCall<'a> {
    /// The index of `tool` among the run's tools.
    pub tool_index: usize,
    pub tool: &'a CallableTool,
    pub case: Rc<Case>,
    pub requests_progress: bool,
}

/// Returns a case with `arguments` that did not come from a generator.
pub fn create_plain_case(arguments: Value) -> Case {
    Case {
        arguments,
        ..Case::default()
    }
}

/// An argument whose value comes from the result of an earlier call in the same sequence.
pub struct Binding<'a> {
    pub source_index: usize,
    pub argument: &'a LearnedArgument,
}

impl Binding<'_> {
    /// Returns the argument's value in `response`, which is the source call's.
    pub fn extract_value(&self, response: &Value) -> Option<Value> {
        let origin = &self.argument.origin;
        let value = response.pointer(&origin.pointer)?;
        match &origin.extraction {
            Extraction::JsonText { pointer } => {
                parse_value(value.as_str()?).ok()?.pointer(pointer).cloned()
            }
            _ => Some(value.clone()),
        }
    }

    /// Returns the pointer with which a test captures the value.
    pub fn get_capture_pointer(&self) -> String {
        let origin = &self.argument.origin;
        match &origin.extraction {
            Extraction::JsonText { pointer } => format!("/json{pointer}"),
            _ => origin.pointer.clone(),
        }
    }
}

/// Returns the tool name and the arguments of the call that returned the value, if a test can
/// capture the value from its result.
fn find_source_key(origin: &ValueOrigin) -> Option<(&str, &Value)> {
    let request = &origin.request;
    if request.method != "tools/call" || matches!(origin.extraction, Extraction::Substring) {
        return None;
    }
    Some((
        request.params["name"].as_str()?,
        &request.params["arguments"],
    ))
}

/// Returns the bindings of each of `calls`.
pub fn find_bindings<'a>(calls: &'a [ToolCall<'_>]) -> Vec<Vec<Binding<'a>>> {
    let mut indexes_by_key: HashMap<(&str, &Value), usize> = HashMap::new();
    let mut bindings = Vec::new();
    for (index, call) in calls.iter().enumerate() {
        let call_bindings = call.case.learned.iter().filter_map(|argument| {
            let source_index = *indexes_by_key.get(&find_source_key(&argument.origin)?)?;
            Some(Binding {
                source_index,
                argument,
            })
        });
        bindings.push(call_bindings.collect());
        indexes_by_key.insert((&call.tool.name, &call.case.arguments), index);
    }
    bindings
}

/// Returns the calls that supply the learned arguments of `call`, directly or indirectly, followed
/// by `call`. It omits a call of a tool that may have side effects.
pub fn prepend_source_calls<'a>(
    call: &ToolCall<'a>,
    history: &[ToolCall<'a>],
    tools: &[&'a CallableTool],
) -> Vec<ToolCall<'a>> {
    let mut sequence = Vec::new();
    append_with_sources(&mut sequence, call.clone(), history, tools, 0);
    sequence
}

fn append_with_sources<'a>(
    sequence: &mut Vec<ToolCall<'a>>,
    call: ToolCall<'a>,
    history: &[ToolCall<'a>],
    tools: &[&'a CallableTool],
    depth: usize,
) {
    let origins = call.case.learned.iter().map(|argument| &argument.origin);
    for (name, arguments) in origins.filter_map(find_source_key) {
        let is_source =
            |other: &ToolCall<'_>| other.tool.name == name && other.case.arguments == *arguments;
        if depth == MAX_SOURCE_DEPTH || sequence.iter().any(is_source) {
            continue;
        }
        let Some(tool_index) = tools
            .iter()
            .position(|tool| tool.name == name && tool.is_repeatable)
        else {
            continue;
        };

        // Only the recorded call has the origins of its own arguments.
        let recorded_call = history.iter().find(|other| is_source(other)).cloned();
        let source = recorded_call.unwrap_or_else(|| ToolCall {
            tool_index,
            tool: tools[tool_index],
            case: Rc::new(create_plain_case(arguments.clone())),
            requests_progress: false,
        });
        append_with_sources(sequence, source, history, tools, depth + 1);
    }
    sequence.push(call);
}
