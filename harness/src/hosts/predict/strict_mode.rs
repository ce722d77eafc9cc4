//! Evaluates the conditions that the strict modes of model APIs need.

use std::collections::HashSet;

use serde_json::Value;

use super::schema_index::{SchemaIndex, append_to_pointer};
use crate::hosts::profile::Scope;
use crate::transcript::get_array_items;

/// Returns the JSON pointer of each property that is not in the `required` of its object.
pub fn find_optional_properties(schema: &SchemaIndex<'_>) -> Vec<String> {
    let mut pointers = Vec::new();
    for node in schema.iter_nodes(Scope::Any) {
        let Some(properties) = node.value["properties"].as_object() else {
            continue;
        };
        let required_names: HashSet<_> = get_array_items(&node.value["required"])
            .iter()
            .filter_map(Value::as_str)
            .collect();

        for name in properties.keys() {
            if !required_names.contains(name.as_str()) {
                let mut pointer = schema.build_pointer(node) + "/properties";
                append_to_pointer(&mut pointer, name);
                pointers.push(pointer);
            }
        }
    }
    pointers
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum VisitState {
    Unvisited,
    /// The node is on the path of the depth-first search.
    InProgress,
    Finished,
}

/// Returns the JSON pointer of the first subschema that contains itself through `$ref`.
pub fn find_recursive_schema(schema: &SchemaIndex<'_>) -> Option<String> {
    let nodes = schema.get_nodes();
    let successors = list_successors(schema);
    let mut states = vec![VisitState::Unvisited; nodes.len()];

    // A chain of references can be as long as the schema, so the search has an explicit stack.
    let mut path = vec![(0, successors.first()?.iter())];
    states[0] = VisitState::InProgress;
    while let Some((index, remaining_successors)) = path.last_mut() {
        let Some(&successor) = remaining_successors.next() else {
            states[*index] = VisitState::Finished;
            path.pop();
            continue;
        };
        match states[successor] {
            VisitState::InProgress => return Some(schema.build_pointer(&nodes[successor])),
            VisitState::Finished => {}
            VisitState::Unvisited => {
                states[successor] = VisitState::InProgress;
                path.push((successor, successors[successor].iter()));
            }
        }
    }
    None
}

/// Returns, for each node, the indexes of the target of its `$ref` and of its children that are not
/// definitions.
fn list_successors(schema: &SchemaIndex<'_>) -> Vec<Vec<usize>> {
    let nodes = schema.get_nodes();
    let targets = schema.find_reference_targets().into_iter();
    let mut successors: Vec<_> = targets.map(Vec::from_iter).collect();

    for (index, node) in nodes.iter().enumerate() {
        let end_index = index + schema.get_subtree(node).len();
        let mut child_index = index + 1;
        while child_index < end_index {
            let child = &nodes[child_index];
            if !child.is_definition() {
                successors[index].push(child_index);
            }
            child_index += schema.get_subtree(child).len();
        }
    }
    successors
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::hosts::profile::SchemaMember;

    #[test]
    fn optional_properties_are_found_at_any_depth() {
        let inner = json!({"properties": {"c/d": {}}});
        let tool = json!({"inputSchema": {"properties": {"a": inner, "b": {}}, "required": ["a"]}});
        assert_eq!(
            find_optional_properties(&SchemaIndex::new(&tool, SchemaMember::InputSchema)),
            [
                "/inputSchema/properties/b",
                "/inputSchema/properties/a/properties/c~1d"
            ]
        );
    }

    #[test]
    fn only_a_used_cycle_is_recursive() {
        let a = json!({"$ref": "#/$defs/a"});
        let b = json!({"$ref": "#/$defs/b"});
        for (schema, expected) in [
            (json!({"items": {"$ref": "#"}}), Some("/inputSchema")),
            (
                json!({"items": a, "$defs": {"a": {"items": b}, "b": {"anyOf": [a]}}}),
                Some("/inputSchema/$defs/a"),
            ),
            (
                json!({"anyOf": [a, a, b], "$defs": {"a": b, "b": {}}}),
                None,
            ),
            (json!({"$defs": {"a": {"items": a}}}), None),
        ] {
            let tool = json!({"inputSchema": schema});
            let index = SchemaIndex::new(&tool, SchemaMember::InputSchema);
            assert_eq!(find_recursive_schema(&index).as_deref(), expected, "{tool}");
        }
    }
}
