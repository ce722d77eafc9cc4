//! Evaluates the conditions that describe how a host's MCP client validates a tool's definition.

use mcproof_wire::protocol::headers::HeaderAnnotations;

use super::indexed_tool::IndexedTool;
use super::output_schema::Violation;
use crate::hosts::profile::Condition;

/// Returns the first error that `condition` finds in the definition of `tool`.
pub fn find_client_error(condition: &Condition, tool: &IndexedTool<'_>) -> Option<Violation> {
    match condition {
        Condition::DefinitionViolates(schema) => {
            schema.find_violation(tool.definition).map(Violation::from)
        }
        Condition::UncompilableOutputSchema(failure) => {
            let error = tool.output.find_compilation_error(failure.validator)?;
            let is_selected = failure.error.is_none_or(|kind| kind == error.kind);
            is_selected.then(|| error.violation.clone())
        }
        Condition::InvalidHeaderAnnotation => {
            let annotations = HeaderAnnotations::from_schema(&tool.definition["inputSchema"]);
            let (_, header) = annotations.errors.first()?;
            Some(Violation {
                pointer: "/inputSchema".into(),
                detail: format!("x-mcp-header: {header}"),
            })
        }
        _ => None,
    }
}
