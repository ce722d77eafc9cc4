//! Formats a tool as a TypeScript signature: the expression that calls it, and its schemas as
//! types.

use mcproof_wire::RawJson;
use serde_json::Value;

// Once any of these limits is reached, the rest of a schema becomes `unknown`. They also end cyclic
// references.
const MAX_DEPTH: usize = 8;
const MAX_NODES: usize = 2000;
/// The maximum number of bytes read from a schema. References can cause the same text to be read
/// many times.
const MAX_BYTES: usize = 128 << 10;

/// The lower-case keywords and globals of a script.
const RESERVED_WORDS: &str = "arguments atob await break btoa case catch class console const constructor continue debugger \
     default delete do else enum escape eval export extends false finally find for function if \
     import in instanceof let new null performance return run servers static super switch this \
     throw true try typeof undefined unescape var void while with yield __proto__";

/// Replaces each character that is invalid in an identifier with `_`, and prepends `_` to a leading
/// digit.
pub fn to_identifier(name: &str) -> String {
    let prefix = if name.starts_with(|c: char| !c.is_ascii_digit()) {
        ""
    } else {
        "_"
    };
    prefix
        .chars()
        .chain(name.chars().map(|c| {
            if c.is_ascii_alphanumeric() || c == '$' {
                c
            } else {
                '_'
            }
        }))
        .collect()
}

fn is_identifier(name: &str) -> bool {
    to_identifier(name) == name
}

/// Formats an expression that always refers to the tool, even if the server's name is a keyword or
/// a global.
fn format_tool_expression(server: &str, tool: &str) -> String {
    let can_be_global = !server.contains(char::is_uppercase)
        && !RESERVED_WORDS.split(' ').any(|word| word == server);
    let object = if is_identifier(server) && can_be_global {
        server.into()
    } else {
        format!("servers[{}]", RawJson::from_value(server))
    };
    if is_identifier(tool) {
        format!("{object}.{tool}")
    } else {
        format!("{object}[{}]", RawJson::from_value(tool))
    }
}

/// Formats a signature such as `math.add(args: { a: number; b?: number }): Promise<ToolResult<{
/// sum: number }>>`.
pub fn format_signature(server: &str, tool: &str, descriptor: &RawJson) -> String {
    let get_schema = |key| {
        descriptor
            .get(key)
            .and_then(|schema| schema.parse_as::<Value>().ok())
    };

    let input_schema = get_schema("inputSchema").unwrap_or_default();
    let is_composite = ["$ref", "anyOf", "oneOf", "allOf"]
        .iter()
        .any(|key| input_schema.get(key).is_some());
    let has_required_properties = input_schema["required"]
        .as_array()
        .is_some_and(|names| !names.is_empty());
    let optional_mark = if is_composite || has_required_properties {
        ""
    } else {
        "?"
    };

    let expression = format_tool_expression(server, tool);
    let input_type = format_type(&input_schema);
    let type_argument =
        get_schema("outputSchema").map_or_default(|schema| format!("<{}>", format_type(&schema)));
    format!("{expression}(args{optional_mark}: {input_type}): Promise<ToolResult{type_argument}>")
}

fn format_type(schema: &Value) -> String {
    TypeFormatter {
        root: schema,
        node_count: 0,
        byte_count: 0,
    }
    .format_alternatives(schema, 0)
    .join(" | ")
}

struct TypeFormatter<'a> {
    /// The schema that `$ref` pointers start from.
    root: &'a Value,
    node_count: usize,
    byte_count: usize,
}

/// Estimates the length of `value` as text. Each value more than `levels` deep counts as one byte.
fn estimate_bytes(value: &Value, levels: usize) -> usize {
    let estimate_child = |value| {
        levels
            .checked_sub(1)
            .map_or(1, |levels| estimate_bytes(value, levels))
    };
    match value {
        Value::String(text) => text.len() + 1,
        Value::Array(items) => items.iter().map(estimate_child).sum::<usize>() + 1,
        Value::Object(members) => {
            members
                .iter()
                .map(|(key, value)| key.len() + estimate_child(value))
                .sum::<usize>()
                + 1
        }
        _ => 1,
    }
}

/// Estimates how much text one visit to `schema` reads, excluding its subschemas.
fn estimate_visit_bytes(schema: &Value) -> usize {
    let value_bytes = ["$ref", "const", "enum", "required", "type"]
        .map(|key| estimate_bytes(&schema[key], usize::MAX));
    let container_bytes = ["anyOf", "oneOf", "allOf", "prefixItems", "items"]
        .map(|key| estimate_bytes(&schema[key], 0));
    value_bytes.iter().chain(&container_bytes).sum()
}

impl TypeFormatter<'_> {
    /// Adds `cost` to the byte count, and returns whether the count is still within [`MAX_BYTES`].
    fn try_consume_bytes(&mut self, cost: impl FnOnce() -> usize) -> bool {
        if self.byte_count <= MAX_BYTES {
            self.byte_count += cost();
        }
        self.byte_count <= MAX_BYTES
    }

    /// Formats each member of the union type for `schema`.
    fn format_alternatives(&mut self, schema: &Value, depth: usize) -> Vec<String> {
        self.node_count += 1;
        if depth > MAX_DEPTH || self.node_count > MAX_NODES {
            return vec!["unknown".into()];
        }
        let is_within_byte_limit = self.try_consume_bytes(|| estimate_visit_bytes(schema));
        if !is_within_byte_limit {
            return vec!["unknown".into()];
        }

        let get_list = |key: &str| schema[key].as_array().filter(|items| !items.is_empty());
        let target = schema["$ref"]
            .as_str()
            .and_then(|reference| self.root.pointer(reference.strip_prefix('#')?));
        let has_properties = schema.get("properties").is_some();

        if *schema == false {
            vec!["never".into()]
        } else if let Some(target) = target {
            self.format_alternatives(target, depth + 1)
        } else if let Some(value) = schema.get("const") {
            vec![value.to_string()]
        } else if let Some(values) = get_list("enum") {
            self.node_count += values.len();
            values.iter().map(Value::to_string).collect()
        } else if !has_properties && let Some(branches) = get_list("anyOf").or(get_list("oneOf")) {
            // Next to `properties`, these keywords usually only constrain which properties appear
            // together.
            branches
                .iter()
                .flat_map(|branch| self.format_alternatives(branch, depth + 1))
                .collect()
        } else if let Some(parts) = get_list("allOf") {
            let mut operands = Vec::new();
            if has_properties {
                operands.push(self.format_object(schema, depth));
            }
            operands.extend(
                parts
                    .iter()
                    .map(|part| self.format_operand(part, depth + 1)),
            );
            vec![operands.join(" & ")]
        } else if let Some(type_names) = get_list("type") {
            type_names
                .iter()
                .map(|type_name| self.format_single_type(type_name, schema, depth))
                .collect()
        } else {
            vec![self.format_single_type(&schema["type"], schema, depth)]
        }
    }

    /// Formats a type that can appear before `[]` or next to `&`, with parentheses if it needs
    /// them.
    fn format_operand(&mut self, schema: &Value, depth: usize) -> String {
        match &self.format_alternatives(schema, depth)[..] {
            [only] if !only.contains(" & ") => only.clone(),
            alternatives => format!("({})", alternatives.join(" | ")),
        }
    }

    fn format_single_type(&mut self, type_name: &Value, schema: &Value, depth: usize) -> String {
        match type_name.as_str() {
            Some("array") => self.format_array(schema, depth),
            Some(primitive @ ("string" | "number" | "boolean" | "null")) => primitive.into(),
            Some("integer") => "number".into(),
            _ if type_name == "object" || schema.get("properties").is_some() => {
                self.format_object(schema, depth)
            }
            _ => "unknown".into(),
        }
    }

    fn format_array(&mut self, schema: &Value, depth: usize) -> String {
        let is_within_byte_limit = self.try_consume_bytes(|| estimate_visit_bytes(schema));
        if !is_within_byte_limit {
            return "unknown[]".into();
        }

        if let Some(tuple_items) = schema["prefixItems"]
            .as_array()
            .or(schema["items"].as_array())
        {
            let item_types: Vec<_> = tuple_items
                .iter()
                .map(|item| self.format_operand(item, depth + 1))
                .collect();
            return format!("[{}]", item_types.join(", "));
        }
        format!("{}[]", self.format_operand(&schema["items"], depth + 1))
    }

    fn format_object(&mut self, schema: &Value, depth: usize) -> String {
        let Some(properties) = schema["properties"]
            .as_object()
            .filter(|properties| !properties.is_empty())
        else {
            let value_type = self
                .format_alternatives(&schema["additionalProperties"], depth + 1)
                .join(" | ");
            return format!("Record<string, {value_type}>");
        };

        let text_bytes = properties
            .iter()
            .map(|(name, member)| name.len() + estimate_bytes(&member["description"], 0));
        let is_within_byte_limit =
            self.try_consume_bytes(|| estimate_visit_bytes(schema) + text_bytes.sum::<usize>());
        if !is_within_byte_limit {
            return "Record<string, unknown>".into();
        }

        let required_names = schema["required"].as_array().map_or(&[][..], Vec::as_slice);
        let remaining_nodes = MAX_NODES.saturating_sub(self.node_count);
        let mut members = Vec::new();
        for (name, property) in properties.iter().take(remaining_nodes) {
            let comment = property["description"]
                .as_str()
                .map_or_default(format_comment);
            let key = if is_identifier(name) {
                name.clone()
            } else {
                RawJson::from_value(name).to_string()
            };
            let optional_mark = if required_names.iter().any(|required| required == name) {
                ""
            } else {
                "?"
            };
            let property_type = self.format_alternatives(property, depth + 1).join(" | ");
            members.push(format!("{comment}{key}{optional_mark}: {property_type}"));
        }
        format!("{{ {} }}", members.join("; "))
    }
}

/// Formats `description` as a doc comment on one line.
fn format_comment(description: &str) -> String {
    let one_line = description.split_whitespace().collect::<Vec<_>>().join(" ");
    format!("/** {} */ ", one_line.replace("*/", "* /"))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn schemas_become_types_and_non_identifiers_are_quoted() {
        let input = json!({
            "type": "object",
            "required": ["to"],
            "$defs": {"level": {"enum": ["low", 2]}},
            "properties": {
                "to": {
                    "type": "array",
                    "items": {"type": ["string", "null"]},
                    "description": "Who */\n gets it",
                },
                "x-level": {"$ref": "#/$defs/level"},
            },
        });
        assert_eq!(
            format_signature(
                "my-mail",
                "send",
                &json!({"inputSchema": input, "outputSchema": {"type": "integer"}}).into()
            ),
            r#"servers["my-mail"].send(args: { /** Who * / gets it */ to: (string | null)[]; "x-level"?: "low" | 2 }): Promise<ToolResult<number>>"#
        );
        assert_eq!(
            [
                format_tool_expression("mail", "2-up"),
                format_tool_expression("console", "log")
            ],
            [r#"mail["2-up"]"#, r#"servers["console"].log"#]
        );
    }

    #[test]
    fn references_do_not_multiply_a_long_text() {
        let text = "x".repeat(50_000);
        let type_names = vec!["object"; 5000];
        let properties = Value::from_iter(
            (0..500).map(|index| (format!("p{index}"), json!({"$ref": "#/long"}))),
        );
        for long_schema in [
            json!({"const": text}),
            json!({"enum": [text]}),
            json!({"type": type_names, "properties": {"a": {"description": text}}}),
            json!({"anyOf": vec![true; 50_000]}),
        ] {
            let signature = format_signature(
                "s",
                "t",
                &json!({"inputSchema": {"properties": properties, "long": long_schema}}).into(),
            );
            assert!(
                signature.contains("unknown") && signature.len() < 16 * MAX_BYTES,
                "{}",
                signature.len()
            );
        }
    }

    #[test]
    fn recursive_schema_has_a_bounded_signature() {
        let properties =
            Value::from_iter((0..50).map(|index| (format!("p{index}"), json!({"$ref": "#"}))));
        let signature = format_signature(
            "s",
            "t",
            &json!({"inputSchema": {"properties": properties}}).into(),
        );
        assert!(
            signature.contains("unknown") && signature.len() < 100_000,
            "{}",
            signature.len()
        );
    }
}
