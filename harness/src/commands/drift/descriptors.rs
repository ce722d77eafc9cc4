//! Compares two contracts of one revision: the capabilities, the instructions and each listed item.
//! A change to a member that has no specific rule here is risky.

use std::collections::HashMap;
use std::rc::Rc;

use mcproof_wire::protocol::method::ListKind;
use serde_json::Value;

use super::contract::{Contract, UNKNOWN_METHODS_KEY, get_item_noun, parse_canonical};
use super::difference::{
    Difference, describe_change, describe_value_change, iter_all_keys, join_path,
};
use super::schema::{Direction, compare_schemas};
use super::titles::remove_generated_titles;
use crate::report::Severity::{self, Breaking, Risky, Safe};
use crate::transcript::get_array_items;

/// The capabilities that only contain other capabilities, so that an empty one equals an absent
/// one.
const CAPABILITY_CONTAINERS: [&str; 5] = [
    "capabilities",
    "capabilities.experimental",
    "capabilities.extensions",
    "capabilities.tasks.requests",
    "capabilities.tasks.requests.tools",
];

/// A difference, and the item that it is in, such as `tool search` or `server`.
pub struct SubjectDifference {
    pub subject: String,
    pub difference: Difference,
}

/// The old and new canonical JSON of one item.
#[derive(PartialEq, Eq, Hash)]
struct ItemPair {
    list: ListKind,
    old: Rc<str>,
    new: Rc<str>,
}

/// How two versions of one item differ.
struct ItemChanges {
    differences: Vec<Difference>,
    has_generated_title_changes: bool,
}

#[derive(Default)]
pub struct ContractComparer {
    /// Most items are the same in every revision, so each pair is compared only once.
    cache: HashMap<ItemPair, ItemChanges>,
}

impl ContractComparer {
    pub fn compare_contracts(&mut self, old: &Contract, new: &Contract) -> Vec<SubjectDifference> {
        let new_server = parse_canonical(&new.server);
        let mut differences = Vec::new();
        for difference in compare_server_declarations(&parse_canonical(&old.server), &new_server) {
            differences.push(SubjectDifference {
                subject: "server".into(),
                difference,
            });
        }

        let mut retitled_tool_count = 0;
        for (index, list) in ListKind::ALL.into_iter().enumerate() {
            if new.list_errors[index].is_some() {
                continue;
            }
            let old_items = &old.lists[index];
            let new_items = &new.lists[index];
            let mut add_difference = |name: &str, difference| {
                differences.push(SubjectDifference {
                    subject: format!("{} {name}", get_item_noun(list)),
                    difference,
                });
            };

            for (name, old_text) in old_items {
                match new_items.get(name) {
                    None => add_difference(name, describe_removal(list, &new_server)),
                    Some(new_text) if new_text == old_text => {}
                    Some(new_text) => {
                        let pair = ItemPair {
                            list,
                            old: old_text.clone(),
                            new: new_text.clone(),
                        };
                        let changes = self.cache.entry(pair).or_insert_with_key(compare_items);
                        for difference in &changes.differences {
                            add_difference(name, difference.clone());
                        }
                        retitled_tool_count += usize::from(changes.has_generated_title_changes);
                    }
                }
            }

            for (name, text) in new_items
                .iter()
                .filter(|(name, _)| !old_items.contains_key(*name))
            {
                // The key of a duplicate is `NAME (2)`, which differs from the name in its JSON.
                let is_duplicate =
                    !new.duplicate_names.is_empty() && parse_canonical(text)[list.key] != **name;
                if is_duplicate {
                    add_difference(
                        name,
                        Difference::new(Risky, "", "it was added under a name that is in use"),
                    );
                } else {
                    add_difference(name, Difference::new(Safe, "", "it was added"));
                }
            }
        }

        if retitled_tool_count > 0 {
            let tools = if retitled_tool_count == 1 {
                "1 tool".into()
            } else {
                format!("{retitled_tool_count} tools")
            };
            let reason =
                format!("generated schema titles, which only repeat a name, changed in {tools}");
            differences.push(SubjectDifference {
                subject: "tools".into(),
                difference: Difference::new(Safe, "title", reason),
            });
        }
        differences
    }
}

/// Returns the difference for an item of `list` that the server, which now declares `new_server`,
/// no longer has.
fn describe_removal(list: ListKind, new_server: &Value) -> Difference {
    let is_method_unknown = get_array_items(&new_server[UNKNOWN_METHODS_KEY])
        .iter()
        .any(|method| method == list.method);
    if is_method_unknown {
        Difference::new(
            Breaking,
            "",
            format!(
                "it was removed: the server no longer implements {}",
                list.method
            ),
        )
    } else {
        Difference::new(Breaking, "", "it was removed")
    }
}

fn compare_items(pair: &ItemPair) -> ItemChanges {
    let mut old = parse_canonical(&pair.old);
    let mut new = parse_canonical(&pair.new);

    let mut has_generated_title_changes = false;
    if pair.list == ListKind::TOOLS {
        has_generated_title_changes = remove_generated_titles(&mut old, &mut new);
    }
    ItemChanges {
        differences: compare_descriptors(pair.list, &old, &new),
        has_generated_title_changes,
    }
}

/// Returns the keys whose values differ. An absent member equals an empty one, because SDKs vary in
/// which they write.
fn list_changed_keys<'a>(old: &'a Value, new: &'a Value) -> impl Iterator<Item = &'a str> {
    iter_all_keys(old, new).filter(|key| {
        let is_unset_in_both = is_unset(key, &old[key]) && is_unset(key, &new[key]);
        old.get(key) != new.get(key) && !is_unset_in_both
    })
}

/// Returns whether the member `key` of a descriptor has the same meaning with `value` as when it is
/// absent.
fn is_unset(key: &str, value: &Value) -> bool {
    match value {
        Value::Null => true,
        Value::String(text) => text.is_empty(),
        Value::Array(items) => items.is_empty(),
        // An empty schema is still a schema.
        Value::Object(members) => !key.ends_with("Schema") && members.values().all(Value::is_null),
        Value::Bool(_) | Value::Number(_) => false,
    }
}

fn compare_server_declarations(old: &Value, new: &Value) -> Vec<Difference> {
    let mut differences = Vec::new();
    for key in list_changed_keys(old, new) {
        match key {
            "capabilities" => compare_capability(key, &old[key], &new[key], &mut differences),
            // The items that disappeared with the method are reported separately.
            UNKNOWN_METHODS_KEY => differences.push(Difference::new(
                Safe,
                key,
                describe_value_change(old.get(key), new.get(key)),
            )),
            _ => report_risky_changes(key, old.get(key), new.get(key), &mut differences),
        }
    }
    differences
}

fn compare_capability(path: &str, old: &Value, new: &Value, differences: &mut Vec<Difference>) {
    let is_offered = |value: &Value| !matches!(value, Value::Null | Value::Bool(false));
    let is_container = CAPABILITY_CONTAINERS.contains(&path);
    let has_members = |value: &Value| value.is_object() || is_container && value.is_null();
    if has_members(old) && has_members(new) {
        for key in iter_all_keys(old, new) {
            compare_capability(&join_path(path, key), &old[key], &new[key], differences);
        }
        return;
    }

    match (is_offered(old), is_offered(new)) {
        (true, false) => {
            differences.push(Difference::new(Breaking, path, "it is no longer offered"))
        }
        (false, true) => differences.push(Difference::new(Safe, path, "it is now offered")),
        (true, true) => report_risky_changes(path, Some(old), Some(new), differences),
        (false, false) => {}
    }
}

/// Reports each member that differs as risky.
fn report_risky_changes(
    path: &str,
    old: Option<&Value>,
    new: Option<&Value>,
    differences: &mut Vec<Difference>,
) {
    match (old, new) {
        _ if old == new => {}
        (None, Some(Value::Null)) | (Some(Value::Null), None) => {}
        (Some(old), Some(new)) if old.is_object() && new.is_object() => {
            for key in iter_all_keys(old, new) {
                report_risky_changes(
                    &join_path(path, key),
                    old.get(key),
                    new.get(key),
                    differences,
                );
            }
        }
        _ => {
            let key = path.rsplit('.').next().unwrap_or(path);
            differences.push(Difference::new(
                Risky,
                path,
                format!("it {}", describe_change(key, old, new)),
            ));
        }
    }
}

fn compare_descriptors(list: ListKind, old: &Value, new: &Value) -> Vec<Difference> {
    let mut differences = Vec::new();
    for key in list_changed_keys(old, new) {
        match (list, key, old.get(key), new.get(key)) {
            (ListKind::TOOLS, "inputSchema", Some(old), _)
                if old["type"] == "object" && new[key]["type"] != "object" =>
            {
                differences.push(Difference::new(
                    Breaking,
                    key,
                    "its type is no longer `object`, so clients reject the tool",
                ));
            }
            (ListKind::TOOLS, "inputSchema", Some(old), Some(new)) => {
                differences.extend(compare_schemas(key, old, new, Direction::Input));
            }
            (ListKind::TOOLS, "outputSchema", Some(Value::Object(_)), None | Some(Value::Null)) => {
                differences.push(Difference::new(
                    Breaking,
                    key,
                    "structured output is no longer declared",
                ));
            }
            (ListKind::TOOLS, "outputSchema", None | Some(Value::Null), Some(Value::Object(_))) => {
                differences.push(Difference::new(
                    Safe,
                    key,
                    "structured output is now declared",
                ));
            }
            (ListKind::TOOLS, "outputSchema", Some(old), Some(new)) => {
                differences.extend(compare_schemas(key, old, new, Direction::Output));
            }
            (ListKind::TOOLS, "execution", ..) => {
                compare_execution(&old[key], &new[key], &mut differences)
            }
            (ListKind::PROMPTS, "arguments", ..) => {
                compare_prompt_arguments(&old[key], &new[key], &mut differences)
            }
            (_, _, old, new) => report_risky_changes(key, old, new, &mut differences),
        }
    }
    differences
}

fn compare_execution(old: &Value, new: &Value, differences: &mut Vec<Difference>) {
    for key in iter_all_keys(old, new).filter(|key| old.get(key) != new.get(key)) {
        let path = join_path("execution", key);
        let [old_value, new_value] =
            [old, new].map(|execution| execution.get(key).map_or(Some("forbidden"), Value::as_str));
        let (severity, reason) = match (key, old_value, new_value) {
            ("taskSupport", Some("forbidden"), Some("forbidden")) => {
                (Safe, "it is still `forbidden`, explicitly or by default")
            }
            ("taskSupport", _, Some("optional")) => (
                Safe,
                "the tool now runs both as a task and as an ordinary call",
            ),
            ("taskSupport", _, Some("required")) => (Breaking, "the tool now runs only as a task"),
            ("taskSupport", _, Some("forbidden")) => {
                (Breaking, "the tool no longer runs as a task")
            }
            _ => {
                report_risky_changes(&path, old.get(key), new.get(key), differences);
                continue;
            }
        };
        differences.push(Difference::new(severity, &path, reason));
    }
}

fn compare_prompt_arguments(old: &Value, new: &Value, differences: &mut Vec<Difference>) {
    let (Some(old_arguments), Some(new_arguments)) = (index_arguments(old), index_arguments(new))
    else {
        report_risky_changes("arguments", Some(old), Some(new), differences);
        return;
    };

    for name in iter_all_keys(&old_arguments, &new_arguments) {
        let path = join_path("arguments", name);
        let old_argument = &old_arguments[name];
        let new_argument = &new_arguments[name];
        if let Some((severity, reason)) = classify_argument_change(old_argument, new_argument) {
            differences.push(Difference::new(severity, &path, reason));
        }

        let exists_in_both = !old_argument.is_null() && !new_argument.is_null();
        if exists_in_both {
            for key in
                list_changed_keys(old_argument, new_argument).filter(|key| *key != "required")
            {
                report_risky_changes(
                    &join_path(&path, key),
                    old_argument.get(key),
                    new_argument.get(key),
                    differences,
                );
            }
        }
    }
}

/// Returns a prompt's `arguments` as an object by name. Returns `None` unless each argument has a
/// unique name.
fn index_arguments(arguments: &Value) -> Option<Value> {
    if !arguments.is_array() && !arguments.is_null() {
        return None;
    }

    let mut arguments_by_name = serde_json::Map::new();
    for argument in get_array_items(arguments) {
        let duplicate =
            arguments_by_name.insert(argument["name"].as_str()?.to_owned(), argument.clone());
        if duplicate.is_some() {
            return None;
        }
    }
    Some(arguments_by_name.into())
}

/// Classifies an added or removed prompt argument, or a change to `required`. An absent argument is
/// null.
fn classify_argument_change(old: &Value, new: &Value) -> Option<(Severity, &'static str)> {
    let was_required = old["required"] == true;
    let is_required = new["required"] == true;

    if old.is_null() && is_required {
        Some((Breaking, "it was added, and is required"))
    } else if old.is_null() {
        Some((Safe, "it was added, and is optional"))
    } else if new.is_null() {
        Some((
            Risky,
            "it was removed, so the server may ignore or reject it",
        ))
    } else if is_required && !was_required {
        Some((Breaking, "it is now required"))
    } else if was_required && !is_required {
        Some((Safe, "it is no longer required"))
    } else {
        None
    }
}
