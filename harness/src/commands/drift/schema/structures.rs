//! Compares the constraints on the members of an object and on the items of an array.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::expand::Branch;
use super::undecidable::UndecidableReason;
use super::{Comparison, Effect, MAYBE_NARROWER, NARROWER, OldAndNew, UNDECIDABLE, WIDER};
use crate::commands::drift::difference::join_path;
use crate::report::Severity::{Breaking, Risky, Safe};
use crate::transcript::get_array_items;

/// The constraints that the old or the new schema puts on one member of an object.
struct Property<'a> {
    schemas: Vec<&'a Value>,
    /// Whether `properties` lists the member.
    is_declared: bool,
    is_required: bool,
}

fn collect_keys<'a>(branch: &Branch<'a>, keyword: &str) -> BTreeSet<&'a str> {
    branch
        .iter_values(keyword)
        .filter_map(Value::as_object)
        .flat_map(|members| members.keys())
        .map(String::as_str)
        .collect()
}

/// Returns the schemas that apply to the member `name`. For `None`, returns those for any
/// undeclared member.
fn get_member_schemas<'a>(branch: &Branch<'a>, name: Option<&str>) -> Vec<&'a Value> {
    let get_schema = |part: &&'a Value| {
        name.and_then(|name| part["properties"].get(name))
            .or(part.get("additionalProperties"))
    };
    branch.parts.iter().filter_map(get_schema).collect()
}

/// Returns the schemas of an array's leading items, and the schema of its other items, in the
/// syntax of any dialect.
fn split_tuple_items(part: &Value) -> (&[Value], Option<&Value>) {
    match part.get("items") {
        Some(Value::Array(leading_items)) => (leading_items, part.get("additionalItems")),
        other_items => (get_array_items(&part["prefixItems"]), other_items),
    }
}

/// Returns the schemas that apply to the array item at `index`.
fn get_item_schemas<'a>(branch: &Branch<'a>, index: usize) -> Vec<&'a Value> {
    let tuples = branch.parts.iter().map(|part| split_tuple_items(part));
    tuples
        .filter_map(|(leading_items, other_items)| leading_items.get(index).or(other_items))
        .collect()
}

fn forbids_all(schemas: &[&Value]) -> bool {
    schemas.iter().any(|schema| **schema == false)
}

fn allows_all(schemas: &[&Value]) -> bool {
    schemas.iter().all(|schema| {
        **schema == true || schema.as_object().is_some_and(|members| members.is_empty())
    })
}

pub(super) fn compare_objects<'a>(
    comparison: &mut Comparison<'a>,
    path: &str,
    pair: OldAndNew<&Branch<'a>>,
) -> Result<(), UndecidableReason> {
    let declared_names = pair.map(|branch| collect_keys(branch, "properties"));
    let required_names = pair.map(|branch| branch.iter_required().collect::<BTreeSet<_>>());
    compare_pattern_properties(comparison, path, pair, &declared_names)?;

    let all_names: BTreeSet<_> = declared_names
        .iter()
        .chain(&required_names)
        .flatten()
        .collect();
    for name in all_names {
        comparison.count_steps(1)?;
        let properties = std::array::from_fn(|side| Property {
            schemas: get_member_schemas(pair[side], Some(name)),
            is_declared: declared_names[side].contains(name),
            is_required: required_names[side].contains(name),
        });
        compare_property(comparison, &join_path(path, name), &properties);
    }

    let undeclared_schemas = pair.map(|branch| get_member_schemas(branch, None));
    compare_additional(
        comparison,
        path,
        "undeclared members",
        &join_path(path, "*"),
        undeclared_schemas,
    );

    // A member name is always a string, so this schema is no constraint.
    let any_string = json!({"type": "string"});
    let name_schemas = pair.map(|branch| {
        branch
            .iter_values("propertyNames")
            .filter(|schema| **schema != any_string)
            .collect()
    });
    comparison.compare_opaque_keyword(path, "propertyNames", name_schemas);
    Ok(())
}

fn compare_property<'a>(
    comparison: &mut Comparison<'a>,
    path: &str,
    [old, new]: &OldAndNew<Property<'a>>,
) {
    if let Some((effect, reason)) =
        classify_addition(old, new).or_else(|| classify_removal(old, new))
    {
        comparison.add_difference(effect, path, reason);
        return;
    }

    if new.is_required && !old.is_required {
        comparison.add_difference(NARROWER, path, "it is now required");
    } else if old.is_required && !new.is_required {
        comparison.add_difference(
            Effect {
                input: Safe,
                output: Breaking,
            },
            path,
            "it is no longer required",
        );
    }
    comparison.compare_subschemas(path, [&old.schemas, &new.schemas]);
}

/// Classifies a newly declared member. Returns `None` if its old and new schemas must be compared
/// instead.
fn classify_addition(old: &Property<'_>, new: &Property<'_>) -> Option<(Effect, &'static str)> {
    if old.is_declared || !new.is_declared {
        return None;
    }

    if new.is_required && !old.is_required {
        let effect = if allows_all(&old.schemas) {
            NARROWER
        } else {
            Effect {
                input: Breaking,
                output: Risky,
            }
        };
        Some((effect, "it was added, and is required"))
    } else if !new.is_required && forbids_all(&old.schemas) {
        Some((WIDER, "it was added, and is optional"))
    } else if !new.is_required
        && !old.is_required
        && allows_all(&old.schemas)
        && !allows_all(&new.schemas)
    {
        Some((
            MAYBE_NARROWER,
            "it was added as optional, where any value of that name was allowed before",
        ))
    } else {
        None
    }
}

/// Classifies a member that is no longer declared or required. Returns `None` for any other member.
fn classify_removal(old: &Property<'_>, new: &Property<'_>) -> Option<(Effect, &'static str)> {
    if !old.is_declared || new.is_declared || new.is_required {
        return None;
    }

    let output = if old.is_required { Breaking } else { Risky };
    if forbids_all(&new.schemas) {
        Some((
            Effect {
                input: Breaking,
                output,
            },
            "it was removed, and is no longer allowed",
        ))
    } else {
        Some((
            Effect {
                input: Risky,
                output,
            },
            "it was removed",
        ))
    }
}

/// Compares `patternProperties`. A pattern exempts its names from `additionalProperties`, so the
/// comparison is possible only if both sides have the same patterns and the same declared names.
fn compare_pattern_properties<'a>(
    comparison: &mut Comparison<'a>,
    path: &str,
    pair: OldAndNew<&Branch<'a>>,
    [old_names, new_names]: &OldAndNew<BTreeSet<&str>>,
) -> Result<(), UndecidableReason> {
    let [old_patterns, new_patterns] = pair.map(|branch| collect_keys(branch, "patternProperties"));
    if old_patterns.is_empty() && new_patterns.is_empty() {
        return Ok(());
    }

    let constrains_members = |part: &Value| {
        ["properties", "patternProperties", "additionalProperties"]
            .iter()
            .any(|keyword| part.get(keyword).is_some())
    };
    let is_in_one_part = pair.iter().all(|branch| {
        branch
            .parts
            .iter()
            .filter(|part| constrains_members(part))
            .count()
            == 1
    });
    if old_patterns != new_patterns || old_names != new_names || !is_in_one_part {
        return Err(UndecidableReason::PatternPropertiesChanged);
    }

    for pattern in old_patterns {
        let [old, new]: OldAndNew<Vec<_>> = pair.map(|branch| {
            branch
                .iter_values("patternProperties")
                .map(|schemas| &schemas[pattern])
                .collect()
        });
        comparison.compare_subschemas(&join_path(path, &format!("/{pattern}/")), [&old, &new]);
    }
    Ok(())
}

/// Compares the schemas for undeclared members, or for the items after a tuple. `noun` names them
/// in a reason.
fn compare_additional<'a>(
    comparison: &mut Comparison<'a>,
    path: &str,
    noun: &str,
    subschema_path: &str,
    [old, new]: OldAndNew<Vec<&'a Value>>,
) {
    match (forbids_all(&old), forbids_all(&new)) {
        (true, true) => {}
        (true, false) => comparison.add_difference(WIDER, path, format!("{noun} are now allowed")),
        (false, true) => {
            comparison.add_difference(NARROWER, path, format!("{noun} are no longer allowed"))
        }
        (false, false) => comparison.compare_subschemas(subschema_path, [&old, &new]),
    }
}

pub(super) fn compare_arrays<'a>(
    comparison: &mut Comparison<'a>,
    path: &str,
    pair: OldAndNew<&Branch<'a>>,
) -> Result<(), UndecidableReason> {
    let iter_parts = || pair.iter().flat_map(|branch| &branch.parts);
    let has_old_tuple_syntax = iter_parts().any(|part| part["items"].is_array());
    let has_new_tuple_syntax = iter_parts().any(|part| part.get("prefixItems").is_some());
    if has_old_tuple_syntax && has_new_tuple_syntax {
        comparison.add_difference(
            UNDECIDABLE,
            path,
            "it mixes the tuple syntax of two dialects",
        );
    }

    let [was_unique, is_unique] =
        pair.map(|branch| branch.iter_values("uniqueItems").any(|value| value == true));
    if is_unique && !was_unique {
        comparison.add_difference(NARROWER, path, "its items must now be unique");
    } else if was_unique && !is_unique {
        comparison.add_difference(WIDER, path, "its items need no longer be unique");
    }

    let tuple_length = iter_parts()
        .map(|part| split_tuple_items(part).0.len())
        .max()
        .unwrap_or(0);
    comparison.count_steps(tuple_length)?;
    for index in 0..tuple_length {
        let [old, new] = pair.map(|branch| get_item_schemas(branch, index));
        comparison.compare_subschemas(&format!("{path}[{index}]"), [&old, &new]);
    }

    let other_item_schemas = pair.map(|branch| get_item_schemas(branch, tuple_length));
    compare_additional(
        comparison,
        path,
        "further items",
        &format!("{path}[]"),
        other_item_schemas,
    );
    Ok(())
}
