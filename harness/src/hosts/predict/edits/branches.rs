//! Merges the branches of `allOf`, `anyOf` and `oneOf` into one object schema, as hosts do for a
//! model API that rejects these keywords at the root.

use std::collections::HashMap;

use indexmap::{IndexMap, IndexSet};
use serde_json::{Map, Value, json};

use crate::hosts::profile::BranchMerge;
use crate::schema::resolve_reference;
use crate::transcript::get_array_items;

/// Copies the properties and required names of the branches of `keyword` into the schema at
/// `schema_pointer`. Returns `None` if that schema is not an object.
pub fn merge_branches(
    definition: &mut Value,
    schema_pointer: &str,
    keyword: &str,
    options: BranchMerge,
) -> Option<()> {
    let schema = definition.pointer(schema_pointer)?;
    let branches = list_branches(schema, &schema[keyword], options.follow_references);
    let mut properties = schema["properties"]
        .as_object()
        .cloned()
        .unwrap_or_default();
    let mut required: IndexSet<_> = iter_required(schema).collect();

    if keyword == "allOf" {
        for (name, property) in branches.iter().copied().flat_map(iter_properties) {
            if options.overwrite || !properties.contains_key(name) {
                properties.insert(name.clone(), property.clone());
            }
        }
        required.extend(branches.iter().copied().flat_map(iter_required));
    } else {
        for (name, property) in merge_alternatives(&branches, options) {
            properties.entry(name).or_insert(property);
        }
        if options.require_common {
            required.extend(find_common_required(&branches));
        }
    }

    let required: Vec<_> = required.into_iter().map(Value::from).collect();
    let schema = definition.pointer_mut(schema_pointer)?.as_object_mut()?;
    schema.insert("properties".into(), properties.into());
    if !required.is_empty() {
        schema.insert("required".into(), required.into());
    }
    Some(())
}

/// Describes the parameters of each branch of the keyword at `pointer`, as in `(a, b) or (c)`. They
/// are the names that the branch requires, or else those that it declares.
pub fn describe_parameter_groups(definition: &Value, pointer: &str) -> String {
    let branches = definition.pointer(pointer).unwrap_or(&Value::Null);
    let mut groups = IndexSet::new();
    for branch in list_branches(&definition["inputSchema"], branches, true) {
        let mut names: Vec<_> = iter_required(branch).collect();
        if names.is_empty() {
            names.extend(iter_properties(branch).map(|(name, _)| name.as_str()));
        }
        if !names.is_empty() {
            groups.insert(format!("({})", names.join(", ")));
        }
    }
    Vec::from_iter(groups).join(" or ")
}

/// Returns the items of `branches`. A target of several references is returned once, so that the
/// time to merge them is linear in the size of `root`.
fn list_branches<'a>(
    root: &'a Value,
    branches: &'a Value,
    follows_references: bool,
) -> Vec<&'a Value> {
    let mut branches_by_address = IndexMap::new();
    for branch in get_array_items(branches) {
        let target = match branch["$ref"].as_str() {
            Some(reference) if follows_references => resolve_reference(root, reference),
            _ => None,
        };
        let branch = target.unwrap_or(branch);
        branches_by_address.insert(std::ptr::from_ref(branch), branch);
    }
    branches_by_address.into_values().collect()
}

fn iter_properties(schema: &Value) -> impl Iterator<Item = (&String, &Value)> {
    schema["properties"].as_object().into_iter().flatten()
}

fn iter_required(schema: &Value) -> impl Iterator<Item = &str> {
    let names = get_array_items(&schema["required"]);
    names.iter().filter_map(Value::as_str)
}

fn find_common_required<'a>(branches: &[&'a Value]) -> Vec<&'a str> {
    let mut branch_counts = IndexMap::<&str, usize>::new();
    for branch in branches {
        for name in iter_required(branch).collect::<IndexSet<_>>() {
            *branch_counts.entry(name).or_default() += 1;
        }
    }
    branch_counts.retain(|_, count| *count == branches.len());
    branch_counts.into_keys().collect()
}

/// Returns the schema of each property that one of `branches` declares.
fn merge_alternatives(branches: &[&Value], options: BranchMerge) -> Map<String, Value> {
    let mut variants_by_name = IndexMap::<&str, IndexSet<&Value>>::new();
    let mut open_counts_by_name = HashMap::<&str, usize>::new();
    let mut open_branch_count = 0;
    for branch in branches {
        let is_open = branch["additionalProperties"] != false;
        open_branch_count += usize::from(is_open);
        for (name, property) in iter_properties(branch) {
            variants_by_name.entry(name).or_default().insert(property);
            *open_counts_by_name.entry(name).or_default() += usize::from(is_open);
        }
    }

    let mut properties = Map::new();
    for (name, variants) in variants_by_name {
        let is_omitted_by_open_branch = open_counts_by_name[name] < open_branch_count;
        let property = if options.widen_omitted && is_omitted_by_open_branch {
            json!({})
        } else {
            merge_variants(&Vec::from_iter(variants), options)
        };
        properties.insert(name.into(), property);
    }
    properties
}

/// Returns a schema that accepts what any of `variants` accepts.
fn merge_variants(variants: &[&Value], options: BranchMerge) -> Value {
    if let [variant] = variants {
        return (*variant).clone();
    }
    if options.join_enums
        && let Some(schema) = join_enums(variants)
    {
        return schema;
    }
    json!({"anyOf": variants})
}

/// Returns `None` unless each of `variants` has a `const` or an `enum`, the same `type`, and no
/// other keyword.
fn join_enums(variants: &[&Value]) -> Option<Value> {
    let common_type = variants.first()?.get("type");
    let mut values = IndexSet::new();
    for variant in variants {
        let keyword_count = 1 + usize::from(common_type.is_some());
        if variant.get("type") != common_type || variant.as_object()?.len() != keyword_count {
            return None;
        }
        match variant.get("const") {
            Some(value) => values.extend([value]),
            None => values.extend(variant["enum"].as_array()?),
        }
    }

    let mut schema = Map::new();
    if let Some(common_type) = common_type {
        schema.insert("type".into(), common_type.clone());
    }
    schema.insert("enum".into(), values.into_iter().cloned().collect());
    Some(schema.into())
}
