//! Helpers for the tools and prompts that a server lists, shared by the generators of tests and
//! hints.

use std::collections::HashSet;

use mcproof_wire::protocol::method::ListKind;
use serde_json::Value;

use crate::evaluate::TestCoverage;
use crate::run::server::{FileGuard, collect_read_only_names, generate_prompt_argument};
use crate::transcript::get_array_items;

pub fn find_read_only_names(lists: &TestCoverage) -> HashSet<String> {
    let tools: Vec<_> = lists
        .iter_listed(ListKind::TOOLS)
        .map(|(_, tool)| tool.clone().into())
        .collect();
    collect_read_only_names(&tools)
}

pub fn generate_prompt_arguments(prompt: &Value, guard: &FileGuard) -> Value {
    get_array_items(&prompt["arguments"])
        .iter()
        .filter_map(|argument| generate_prompt_argument(argument, guard))
        .collect()
}

/// Replaces the temporary directory of `guard` in `value`. Its name is random, so no generated file
/// may contain it.
pub fn replace_temp_directory(value: &Value, guard: &FileGuard, replacement: &str) -> Value {
    match guard.get_temp_directory() {
        Some(directory) => replace_directory(value, &directory.to_string_lossy(), replacement),
        None => value.clone(),
    }
}

/// Returns `value` with `directory` replaced at the start of each string.
fn replace_directory(value: &Value, directory: &str, replacement: &str) -> Value {
    let replace = |inner| replace_directory(inner, directory, replacement);
    match value {
        Value::String(text) => match text.strip_prefix(directory) {
            Some(rest) => format!("{replacement}{}", rest.replace('\\', "/")).into(),
            None => value.clone(),
        },
        Value::Array(items) => items.iter().map(replace).collect(),
        Value::Object(members) => members
            .iter()
            .map(|(key, member)| (key.clone(), replace(member)))
            .collect(),
        other => other.clone(),
    }
}
