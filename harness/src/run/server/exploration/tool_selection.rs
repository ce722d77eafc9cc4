//! Decides which tools may be called. [`select_tools`] is the only function that makes this
//! decision.

use std::collections::HashSet;
use std::rc::Rc;

use serde_json::Value;

use super::limits::MAX_EXPLORED_ITEMS;
use crate::run::server::arguments::{ArgumentProbe, ArgumentStyle};
use crate::run::server::context::CellContext;

/// A tool that may be called.
#[derive(Clone, Debug)]
pub struct CallableTool {
    pub name: String,
    /// The tool's entry in the list.
    pub descriptor: Value,
    /// Valid arguments, if any could be generated.
    pub arguments: Option<Value>,
    /// The tool is read-only or hinted as safe. Otherwise `--call-tool` named it, and it gets one
    /// call.
    pub is_repeatable: bool,
}

impl CallableTool {
    pub fn get_task_support(&self) -> &str {
        self.descriptor["execution"]["taskSupport"]
            .as_str()
            .unwrap_or("forbidden")
    }

    pub fn requires_task(&self) -> bool {
        self.get_task_support() == "required"
    }

    pub fn generate_probes(
        &self,
        cell: &CellContext<'_>,
        valid_arguments: &Value,
    ) -> Vec<ArgumentProbe> {
        cell.create_argument_generator().generate_probes(
            &self.name,
            &self.descriptor["inputSchema"],
            valid_arguments,
        )
    }
}

/// Returns the names of the tools that have `readOnlyHint`. A name that is listed twice needs it in
/// both entries.
pub fn collect_read_only_names(listed_tools: &[Rc<Value>]) -> HashSet<String> {
    let mut read_only_names = HashSet::new();
    let mut other_names = HashSet::new();
    for tool in listed_tools {
        let Some(name) = tool["name"].as_str() else {
            continue;
        };
        if tool["annotations"]["readOnlyHint"] == true {
            read_only_names.insert(name);
        } else {
            other_names.insert(name);
        }
    }
    read_only_names
        .difference(&other_names)
        .map(|name| name.to_string())
        .collect()
}

/// Returns the tools that may be called. `known_read_only` has the tools that were marked read-only
/// in another list response. It applies only to tools that have no annotations in `listed_tools`.
pub fn select_tools(
    cell: &CellContext<'_>,
    listed_tools: &[Rc<Value>],
    known_read_only: &HashSet<String>,
) -> Vec<CallableTool> {
    let settings = cell.run.settings;
    let read_only_names = collect_read_only_names(listed_tools);
    let mut seen_names = HashSet::new();
    let mut tools = Vec::new();

    for descriptor in listed_tools {
        let Some(name) = descriptor["name"].as_str() else {
            continue;
        };
        let is_duplicate = !seen_names.insert(name);
        if is_duplicate {
            continue;
        }

        let has_annotations = descriptor.get("annotations").is_some();
        let is_read_only =
            read_only_names.contains(name) || (!has_annotations && known_read_only.contains(name));
        let is_repeatable = settings
            .hints
            .tools
            .get(name)
            .and_then(|hint| hint.safe)
            .unwrap_or(is_read_only);
        let is_named_by_user = settings
            .call_tools
            .iter()
            .any(|tool_name| tool_name == name);
        if is_named_by_user || (is_repeatable && tools.len() < MAX_EXPLORED_ITEMS) {
            let arguments = cell.create_argument_generator().generate(
                name,
                &descriptor["inputSchema"],
                ArgumentStyle::Required,
            );
            tools.push(CallableTool {
                name: name.into(),
                descriptor: Value::clone(descriptor),
                arguments,
                is_repeatable,
            });
        }
    }
    tools
}
