//! `${variable}` templates: their syntax, and substitution in text and in JSON. `$${` is a literal
//! `${`.
//!
//! | Function | Replaces | Used for |
//! |---|---|---|
//! | [`substitute_json`], [`substitute_text`] | Every variable | Steps of server checks and user tests |
//! | [`substitute_whole_strings`] | Only strings that are exactly one variable | Client checks |
//! | [`replace_variable`], [`replace_variable_in_json`] | One named variable | Proxy checks and traffic assertions |

use std::convert::Infallible;

use mcproof_wire::support::pattern::join_path;
use serde_json::Value;

#[derive(Debug, thiserror::Error)]
#[error("`${{{path}}}` has no value")]
pub struct UndefinedVariable {
    pub path: String,
}

/// Splits `text` into pairs of literal text and the path of the variable that follows it, if one
/// does.
pub fn split_template(text: &str) -> impl Iterator<Item = (&str, Option<&str>)> {
    let mut remaining = Some(text);
    std::iter::from_fn(move || {
        let text = remaining.take()?;
        let Some((before, after)) = text.split_once("${") else {
            return Some((text, None));
        };

        let is_escaped = before.ends_with('$');
        if is_escaped {
            // `before` keeps one `$`, and the next literal starts at `{`.
            remaining = Some(&text[before.len() + 1..]);
            return Some((before, None));
        }

        let Some((path, after_variable)) = after.split_once('}') else {
            return Some((text, None));
        };
        remaining = Some(after_variable);
        Some((before, Some(path)))
    })
}

/// Returns the variable's path if `text` is exactly one variable.
pub fn get_sole_variable(text: &str) -> Option<&str> {
    text.strip_circumfix("${", '}')
        .filter(|path| !path.contains('}'))
}

/// Returns a template that expands to exactly `text`.
pub fn escape_template(text: &str) -> String {
    text.replace("${", "$${")
}

/// Returns whether `value` is `{"$absent": true}`, which is the value of a blank table cell.
pub fn is_blank(value: &Value) -> bool {
    value
        .as_object()
        .is_some_and(|members| members.len() == 1 && value["$absent"] == true)
}

/// Replaces each variable in `template` with the value that `get_variable` returns for its path.
///
/// A value that is not a string is written as JSON, and a blank cell as nothing.
pub fn substitute_text<'a, E>(
    template: &str,
    get_variable: &impl Fn(&str) -> Result<&'a Value, E>,
) -> Result<String, E> {
    let mut text = String::new();
    for (literal, path) in split_template(template) {
        text += literal;
        let Some(path) = path else { continue };

        match get_variable(path)? {
            Value::String(value) => text += value,
            value if is_blank(value) => {}
            value => text += &value.to_string(),
        }
    }
    Ok(text)
}

/// Applies [`substitute_text`] to each string in `template`. A string that is exactly one variable
/// is replaced by that variable's value, which keeps its type.
pub fn substitute_json<'a, E>(
    template: &Value,
    get_variable: &impl Fn(&str) -> Result<&'a Value, E>,
) -> Result<Value, E> {
    try_map_strings(template, &|text| match get_sole_variable(text) {
        Some(path) => get_variable(path).cloned(),
        None => substitute_text(text, get_variable).map(Value::from),
    })
}

/// Replaces each string of the form `${a.b}` with that member of `variables`. All other strings
/// stay unchanged.
pub fn substitute_whole_strings(
    template: &Value,
    variables: &Value,
) -> Result<Value, UndefinedVariable> {
    try_map_strings(template, &|text| {
        let Some(path) = text.strip_circumfix("${", '}') else {
            return Ok(text.into());
        };
        let value = path
            .split('.')
            .try_fold(variables, |parent, key| parent.get(key));
        value
            .cloned()
            .ok_or_else(|| UndefinedVariable { path: path.into() })
    })
}

/// Replaces each `${name}` in `text` with `value`. Other variables and escapes stay unchanged.
pub fn replace_variable(text: &str, name: &str, value: &str) -> String {
    text.replace(&format!("${{{name}}}"), value)
}

/// Applies [`replace_variable`] to each string in `template`.
pub fn replace_variable_in_json(template: &Value, name: &str, value: &str) -> Value {
    map_strings(template, &|text| replace_variable(text, name, value))
}

/// Returns a copy of `value` with `transform` applied to each string. Object keys stay unchanged.
pub fn map_strings(value: &Value, transform: &impl Fn(&str) -> String) -> Value {
    let Ok(mapped) = try_map_strings::<Infallible>(value, &|text| Ok(transform(text).into()));
    mapped
}

fn try_map_strings<E>(
    value: &Value,
    transform: &impl Fn(&str) -> Result<Value, E>,
) -> Result<Value, E> {
    match value {
        Value::String(text) => transform(text),
        Value::Array(items) => items
            .iter()
            .map(|item| try_map_strings(item, transform))
            .collect(),
        Value::Object(members) => members
            .iter()
            .map(|(key, member)| Ok((key.clone(), try_map_strings(member, transform)?)))
            .collect(),
        other => Ok(other.clone()),
    }
}

/// One use of a variable in a JSON value.
#[derive(Debug)]
pub struct VariableReference {
    /// The variable's path, such as `row.price`.
    pub variable: String,
    /// The keys that lead to the string that contains the variable. An array index is written as
    /// `[0]`.
    pub keys: Vec<String>,
    /// Whether the string is exactly this variable, so that the variable's value keeps its type.
    pub is_whole_string: bool,
}

impl VariableReference {
    /// Returns `keys` as a YAML path, such as `arguments.items[0]`.
    pub fn get_path(&self) -> String {
        self.keys
            .iter()
            .fold(String::new(), |path, key| join_path(&path, key))
    }
}

/// Returns every use of a variable in `value`, which is the value of `key`.
pub fn find_references(key: &str, value: &Value) -> Vec<VariableReference> {
    let mut references = Vec::new();
    collect_references(value, &mut vec![key.into()], &mut references);
    references
}

fn collect_references(
    value: &Value,
    keys: &mut Vec<String>,
    references: &mut Vec<VariableReference>,
) {
    match value {
        Value::String(text) => {
            let is_whole_string = get_sole_variable(text).is_some();
            for variable in split_template(text).filter_map(|(_, variable)| variable) {
                references.push(VariableReference {
                    variable: variable.into(),
                    keys: keys.clone(),
                    is_whole_string,
                });
            }
        }
        Value::Array(items) => {
            for (index, item) in items.iter().enumerate() {
                keys.push(format!("[{index}]"));
                collect_references(item, keys, references);
                keys.pop();
            }
        }
        Value::Object(members) => {
            for (key, member) in members {
                keys.push(key.clone());
                collect_references(member, keys, references);
                keys.pop();
            }
        }
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn escaped_text_contains_no_variable() {
        for original in ["${a}", "$${a}", "a ${ b", "$", "${a}${b}"] {
            let escaped = escape_template(original);
            assert!(
                split_template(&escaped).all(|(_, variable)| variable.is_none()),
                "{escaped}"
            );
            assert_eq!(
                split_template(&escaped)
                    .map(|(literal, _)| literal)
                    .collect::<String>(),
                original
            );
        }
    }

    #[test]
    fn a_sole_variable_keeps_its_type_and_an_embedded_one_becomes_text() {
        let variables = json!({"count": 2, "name": "Ada", "blank": {"$absent": true}});
        let get_variable = |path: &str| variables.get(path).ok_or(path.to_owned());

        let template = json!({"${name}": ["${count}", "${name} has ${count}${blank}", "$${name}"]});
        assert_eq!(
            substitute_json(&template, &get_variable),
            Ok(json!({"${name}": [2, "Ada has 2", "${name}"]}))
        );
        assert_eq!(
            substitute_json(&json!(["a ${other}"]), &get_variable),
            Err("other".into())
        );
    }

    #[test]
    fn whole_string_substitution_leaves_embedded_variables_unchanged() {
        let variables = json!({"request": {"id": 7}});

        let substituted =
            substitute_whole_strings(&json!(["${request.id}", "id ${request.id}"]), &variables);
        assert_eq!(substituted.unwrap(), json!([7, "id ${request.id}"]));
        assert_eq!(
            substitute_whole_strings(&json!("${request.x}"), &variables)
                .unwrap_err()
                .path,
            "request.x"
        );
    }

    #[test]
    fn replacing_one_variable_leaves_the_others_unchanged() {
        assert_eq!(
            replace_variable_in_json(&json!({"a": ["${x}-${y}"]}), "x", "1"),
            json!({"a": ["1-${y}"]})
        );
    }
}
