//! Performs one kind of edit at given locations of a tool's definition.

use std::borrow::Cow;
use std::collections::HashSet;
use std::mem;

use indexmap::IndexMap;
use mcproof_wire::support::pattern;
use serde_json::{Map, Value};

use super::branches::{describe_parameter_groups, merge_branches};
use crate::hosts::predict::tool_conditions::Match;
use crate::hosts::profile::{Edit, RegularExpression};
use crate::template::substitute_json;

/// Applies `edit` at each of `locations`, which are in depth-first order. A location that does not
/// exist, or whose value has a type that `edit` does not apply to, is skipped.
pub fn apply_operation(
    edit: &Edit,
    locations: &[Match],
    server_name: &str,
    definition: &mut Value,
) {
    match edit {
        Edit::Remove => remove_locations(locations, definition),
        Edit::PrefixDescription {
            text,
            without_groups,
        } => {
            let Some(location) = locations.first() else {
                return;
            };
            let groups = describe_parameter_groups(definition, &location.pointer);
            let template = match without_groups {
                Some(template) if groups.is_empty() => template,
                _ => text,
            };
            let tool_name = definition["name"].as_str().unwrap_or_default();
            let values = [
                ("{server}", server_name),
                ("{tool}", tool_name),
                ("{groups}", &groups),
            ];
            let prefix = fill_placeholders(template, &values);
            prefix_description(&prefix, definition);
        }
        // In reverse order, an edit cannot move a location that is still to be edited.
        _ => {
            for location in locations.iter().rev() {
                edit_location(edit, location, definition);
            }
        }
    }
}

fn edit_location(edit: &Edit, location: &Match, definition: &mut Value) -> Option<()> {
    let pointer = location.pointer.as_str();
    match edit {
        Edit::Replace(replacement) => set_value(definition, pointer, replacement.clone())?,
        Edit::Merge(members) => merge_members(get_schema(definition, location)?, members),
        Edit::Rewrite(template) => {
            let (schema_pointer, keyword) = split_pointer(pointer)?;
            let schema = definition.pointer_mut(schema_pointer)?.as_object_mut()?;
            rewrite_keyword(schema, &keyword, template)?;
        }
        Edit::CopyFrom(source_pointer) => {
            let replacement = definition.pointer(source_pointer)?.clone();
            set_value(definition, pointer, replacement)?;
        }
        Edit::NullableType => {
            let schema = get_schema(definition, location)?;
            let types = schema.get("type")?.as_array()?;
            let other_type = types.iter().find(|name| *name != "null")?.clone();
            schema.insert("type".into(), other_type);
            schema.insert("nullable".into(), true.into());
        }
        Edit::Truncate(length) => {
            let text = get_string(definition, pointer)?;
            *text = text.chars().take(*length).collect();
        }
        Edit::Append(suffix) => get_string(definition, pointer)?.push_str(suffix),
        Edit::NormalizeText(removed) => normalize_text(definition.pointer_mut(pointer)?, removed),
        Edit::RetainItems(expected) => {
            let items = definition.pointer_mut(pointer)?.as_array_mut()?;
            items.retain(|item| pattern::matches(&expected.0, item));
        }
        Edit::RemoveUndeclared => remove_undeclared(get_schema(definition, location)?)?,
        Edit::MoveToDescription(keywords) => {
            move_to_description(get_schema(definition, location)?, keywords);
        }
        Edit::MergeBranches(options) => {
            let (schema_pointer, keyword) = split_pointer(pointer)?;
            merge_branches(definition, schema_pointer, &keyword, *options)?;
        }
        // The callers apply these, since they do not act on each location separately.
        Edit::Remove | Edit::PrefixDescription { .. } | Edit::Steps(_) => {}
    }
    Some(())
}

/// Splits a JSON pointer into that of the parent and the unescaped last key.
fn split_pointer(pointer: &str) -> Option<(&str, String)> {
    let (parent_pointer, key) = pointer.rsplit_once('/')?;
    Some((parent_pointer, key.replace("~1", "/").replace("~0", "~")))
}

/// Returns the subschema at `location`, or the one that has the keyword at `location`.
fn get_schema<'a>(
    definition: &'a mut Value,
    location: &Match,
) -> Option<&'a mut Map<String, Value>> {
    let pointer = if location.is_keyword {
        location.pointer.rsplit_once('/')?.0
    } else {
        &location.pointer
    };
    definition.pointer_mut(pointer)?.as_object_mut()
}

fn get_string<'a>(definition: &'a mut Value, pointer: &str) -> Option<&'a mut String> {
    match definition.pointer_mut(pointer)? {
        Value::String(text) => Some(text),
        _ => None,
    }
}

fn set_value(definition: &mut Value, pointer: &str, value: Value) -> Option<()> {
    let (parent_pointer, key) = split_pointer(pointer)?;
    match definition.pointer_mut(parent_pointer)? {
        Value::Object(members) => {
            members.insert(key, value);
        }
        parent => *parent.get_mut(key.parse::<usize>().ok()?)? = value,
    }
    Some(())
}

/// Removes all locations that have the same parent in one pass, so that the time is linear.
fn remove_locations(locations: &[Match], definition: &mut Value) {
    let mut keys_by_parent = IndexMap::<&str, HashSet<String>>::new();
    for location in locations {
        if let Some((parent_pointer, key)) = split_pointer(&location.pointer) {
            keys_by_parent
                .entry(parent_pointer)
                .or_default()
                .insert(key);
        }
    }

    for (parent_pointer, keys) in keys_by_parent.iter().rev() {
        match definition.pointer_mut(parent_pointer) {
            Some(Value::Object(members)) => members.retain(|key, _| !keys.contains(key)),
            Some(Value::Array(items)) => {
                let indexed_items = mem::take(items).into_iter().enumerate();
                let kept = indexed_items.filter(|(index, _)| !keys.contains(&index.to_string()));
                items.extend(kept.map(|(_, item)| item));
            }
            _ => {}
        }
    }
}

fn merge_members(schema: &mut Map<String, Value>, members: &Map<String, Value>) {
    for (key, value) in members {
        if value.is_null() {
            schema.shift_remove(key);
        } else {
            schema.insert(key.clone(), value.clone());
        }
    }
}

/// Returns `None`, and changes nothing, if `template` has a variable with no value.
fn rewrite_keyword(
    schema: &mut Map<String, Value>,
    keyword: &str,
    template: &Map<String, Value>,
) -> Option<()> {
    let value = schema.get(keyword)?;
    let get_variable = |name: &str| match name {
        "value" => Ok(value),
        "first" => value.get(0).ok_or(()),
        _ => Err(()),
    };
    let mut members = Map::new();
    for (key, member) in template {
        members.insert(key.clone(), substitute_json(member, &get_variable).ok()?);
    }

    if !members.contains_key(keyword) {
        schema.shift_remove(keyword);
    }
    schema.extend(members);
    Some(())
}

fn normalize_text(value: &mut Value, removed: &RegularExpression) {
    match value {
        Value::String(text) => {
            if let Cow::Owned(normalized) = removed.normalize_text(text) {
                *text = normalized;
            }
        }
        Value::Array(items) => {
            for item in items {
                normalize_text(item, removed);
            }
        }
        Value::Object(members) => {
            for (key, mut member) in mem::take(members) {
                normalize_text(&mut member, removed);
                members.insert(removed.normalize_text(&key).into_owned(), member);
            }
        }
        _ => {}
    }
}

fn remove_undeclared(schema: &mut Map<String, Value>) -> Option<()> {
    let properties = schema.get("properties").unwrap_or(&Value::Null);
    let is_declared = |name: &&Value| {
        name.as_str()
            .is_some_and(|name| properties.get(name).is_some())
    };
    let names = schema.get("required")?.as_array()?.iter();
    let declared_names = names.filter(is_declared).cloned().collect();
    schema.insert("required".into(), declared_names);
    Some(())
}

fn move_to_description(schema: &mut Map<String, Value>, keywords: &[String]) {
    let mut entries = Vec::new();
    for keyword in keywords {
        if let Some(mut value) = schema.shift_remove(keyword) {
            value.sort_all_objects();
            entries.push(format!("{keyword}: {value}"));
        }
    }
    if entries.is_empty() {
        return;
    }

    let summary = format!("{{{}}}", entries.join(", "));
    let description = match schema.get("description").and_then(Value::as_str) {
        None | Some("") => summary,
        Some(description) => format!("{description}\n\n{summary}"),
    };
    schema.insert("description".into(), description.into());
}

/// Replaces each placeholder in `template`. A placeholder in one of the `values` stays as it is.
fn fill_placeholders(template: &str, values: &[(&str, &str)]) -> String {
    let Some(((placeholder, value), other_values)) = values.split_first() else {
        return template.into();
    };
    let parts = template.split(placeholder);
    let parts: Vec<_> = parts
        .map(|part| fill_placeholders(part, other_values))
        .collect();
    parts.join(value)
}

fn prefix_description(prefix: &str, definition: &mut Value) {
    let description = match definition["description"].as_str() {
        None | Some("") => prefix.trim_end().to_owned(),
        Some(description) => [prefix, description].concat(),
    };
    set_value(definition, "/description", description.into());
}
