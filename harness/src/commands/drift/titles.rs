//! Schema titles that a generator such as Pydantic derives from a name: `Repo Path` for the
//! property `repo_path`, or `GitStatus` for the tool `git_status`. They tell a model nothing new,
//! so adding or removing one is safe.

use std::collections::BTreeMap;

use serde_json::Value;

use super::difference::join_path;

/// The normalized suffixes that generators append to a tool's name in the title of its root schema.
const ROOT_SUFFIXES: [&str; 10] = [
    "",
    "arguments",
    "args",
    "input",
    "params",
    "parameters",
    "request",
    "output",
    "dictoutput",
    "result",
];
const NAMED_SUBSCHEMAS: [&str; 3] = ["properties", "$defs", "definitions"];
const UNNAMED_SUBSCHEMAS: [&str; 6] = [
    "items",
    "prefixItems",
    "additionalProperties",
    "anyOf",
    "oneOf",
    "allOf",
];

/// The generated title of each subschema, if it has one, by the subschema's path.
type Titles = BTreeMap<String, Option<Value>>;

/// Removes the generated titles from the schemas of two versions of a tool. Returns whether such a
/// title was added, removed or changed in a subschema that exists in both versions.
pub fn remove_generated_titles(old_tool: &mut Value, new_tool: &mut Value) -> bool {
    let old_titles = take_tool_titles(old_tool);
    let new_titles = take_tool_titles(new_tool);

    old_titles.iter().any(|(path, old_title)| {
        new_titles
            .get(path)
            .is_some_and(|new_title| new_title != old_title)
    })
}

fn take_tool_titles(tool: &mut Value) -> Titles {
    let tool_name = normalize_name(tool["name"].as_str().unwrap_or_default());
    let root_names = ROOT_SUFFIXES.map(|suffix| format!("{tool_name}{suffix}"));

    let mut titles = Titles::new();
    for key in ["inputSchema", "outputSchema"] {
        if let Some(schema) = tool.get_mut(key) {
            take_schema_titles(schema, key, &root_names, &mut titles);
        }
    }
    titles
}

/// A title is generated if its normalized form is one of `names`. The JSON parser's depth limit
/// bounds the recursion.
fn take_schema_titles(schema: &mut Value, path: &str, names: &[String], titles: &mut Titles) {
    let Value::Object(keywords) = schema else {
        return;
    };

    let title = keywords.get("title").and_then(Value::as_str);
    let is_generated = title.is_some_and(|title| names.contains(&normalize_name(title)));
    let removed_title = if is_generated {
        keywords.shift_remove("title")
    } else {
        None
    };
    titles.insert(path.into(), removed_title);

    for (keyword, value) in keywords {
        let path = join_path(path, keyword);
        let has_named_subschemas = NAMED_SUBSCHEMAS.contains(&keyword.as_str());
        let has_unnamed_subschemas = UNNAMED_SUBSCHEMAS.contains(&keyword.as_str());

        match value {
            Value::Object(subschemas) if has_named_subschemas => {
                for (name, subschema) in subschemas {
                    take_schema_titles(
                        subschema,
                        &join_path(&path, name),
                        &[normalize_name(name)],
                        titles,
                    );
                }
            }
            Value::Array(subschemas) if has_unnamed_subschemas => {
                for (index, subschema) in subschemas.iter_mut().enumerate() {
                    take_schema_titles(subschema, &format!("{path}[{index}]"), names, titles);
                }
            }
            subschema if has_unnamed_subschemas => {
                take_schema_titles(subschema, &path, names, titles)
            }
            _ => {}
        }
    }
}

/// Removes letter case and word separators. Every other character counts, invisible ones included.
fn normalize_name(name: &str) -> String {
    name.replace([' ', '_', '-'], "").to_lowercase()
}
