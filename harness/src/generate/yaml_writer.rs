//! Writes a JSON value as YAML in the style of a handwritten test file.

use std::fmt::Write;

use mcproof_wire::support::text::escape_json_control_characters;
use serde_json::Value;

use crate::template;
use crate::transcript::get_array_items;

/// The longest list or map that is written on one line.
const FLOW_WIDTH: usize = 90;
/// The indentation of the steps of a test in a `tests` list.
const STEP_INDENT: usize = 6;

/// Escapes `${` in every string of `value`, so that a test sends the string literally.
pub fn escape_templates(value: &Value) -> Value {
    match value {
        Value::String(text) => template::escape_template(text).into(),
        Value::Array(items) => items.iter().map(escape_templates).collect(),
        Value::Object(members) => members
            .iter()
            .map(|(key, member)| (key.clone(), escape_templates(member)))
            .collect(),
        other => other.clone(),
    }
}

/// Returns `document` as YAML, after the lines of `comment`.
pub fn render_document(comment: &str, document: &Value) -> String {
    let mut output: String = comment
        .lines()
        .flat_map(|line| ["# ", line, "\n"])
        .collect();
    write_block(&mut output, document, 0, false);
    output
}

/// Writes a list or map in block style. `follows_dash` is true if `output` ends with the `- ` of a
/// list item.
fn write_block(output: &mut String, value: &Value, indent: usize, follows_dash: bool) {
    let entries: Vec<_> = match value {
        Value::Object(members) => members
            .iter()
            .map(|(key, member)| (format!("{}:", render_string(key)), member))
            .collect(),
        list => get_array_items(list)
            .iter()
            .map(|item| ("-".into(), item))
            .collect(),
    };

    for (index, (prefix, child)) in entries.into_iter().enumerate() {
        let margin = if follows_dash && index == 0 {
            0
        } else {
            indent
        };
        let _ = write!(output, "{:margin$}{prefix}", "");

        let is_list_item = prefix == "-";
        let is_test_or_step = is_list_item && indent <= STEP_INDENT && child.is_object();
        let prefers_block = is_test_or_step || matches!(prefix.as_str(), "tests:" | "steps:");
        let flow_text = render_flow(child);
        let has_entries = flow_text.starts_with(['[', '{']) && flow_text.len() > 2;
        if has_entries && (prefers_block || flow_text.len() > FLOW_WIDTH) {
            output.push(if is_list_item { ' ' } else { '\n' });
            write_block(output, child, indent + 2, is_list_item);
        } else {
            let _ = writeln!(output, " {flow_text}");
        }
    }
}

/// Returns `value` on one line.
pub fn render_flow(value: &Value) -> String {
    match value {
        Value::String(string) => render_string(string),
        Value::Array(items) => format!(
            "[{}]",
            items.iter().map(render_flow).collect::<Vec<_>>().join(", ")
        ),
        Value::Object(members) => {
            let members: Vec<_> = members
                .iter()
                .map(|(key, member)| format!("{}: {}", render_string(key), render_flow(member)))
                .collect();
            format!("{{{}}}", members.join(", "))
        }
        other => other.to_string(),
    }
}

/// Returns `text` as a YAML scalar. It is quoted unless it is a simple word that YAML reads as a
/// string.
pub fn render_string(text: &str) -> String {
    let is_simple_word = text
        .starts_with(|character: char| character.is_ascii_alphabetic() || "$_".contains(character))
        && text
            .chars()
            .all(|character| character.is_ascii_alphanumeric() || "$_-./".contains(character))
        && !["null", "true", "false", "nan", "inf", "infinity"]
            .contains(&text.to_lowercase().as_str());
    if is_simple_word {
        return text.into();
    }
    escape_json_control_characters(&Value::from(text).to_string())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;

    proptest! {
        #[test]
        fn a_rendered_document_parses_to_the_same_value(texts in prop::collection::vec("(?s).{0,60}|no|007|1e3|~|null|<<|a: b|- x", 4)) {
            let arguments = json!({&texts[1]: [[texts[2]], {}, 1.5, {"a": texts[3]}]});
            let document = json!({"steps": [{"call": texts[0], "arguments": arguments}]});
            let yaml = render_document("A comment", &document);
            prop_assert_eq!(crate::load::parse_yaml::<Value>("tests.yaml", &yaml).unwrap(), document);
        }
    }
}
