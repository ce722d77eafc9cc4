//! The searchable text of one tool, extracted from its descriptor and truncated to a bounded size.

use serde_json::Value;

use super::analyzer::truncate_chars;

const MAX_TITLE_CHARS: usize = 200;
const MAX_DESCRIPTION_CHARS: usize = 4_000;
const MAX_PARAMETER_CHARS: usize = 2_000;
const MAX_SCHEMA_DEPTH: usize = 4;

/// The fields of a tool that are indexed.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Tool {
    pub(super) name: String,
    pub(super) title: String,
    pub(super) description: String,
    /// The names, descriptions and allowed values in the input schema.
    pub(super) parameters: String,
}

impl Tool {
    pub fn new(
        name: &str,
        title: Option<&str>,
        description: Option<&str>,
        input_schema: Option<&Value>,
    ) -> Self {
        let mut parameters = Vec::new();
        if let Some(schema) = input_schema {
            collect_parameters(schema, 0, &mut parameters);
        }
        Self {
            name: name.to_owned(),
            title: truncate_chars(title.unwrap_or_default().trim(), MAX_TITLE_CHARS).to_owned(),
            description: truncate_chars(
                description.unwrap_or_default().trim(),
                MAX_DESCRIPTION_CHARS,
            )
            .to_owned(),
            parameters: truncate_chars(&parameters.join(" "), MAX_PARAMETER_CHARS).to_owned(),
        }
    }

    /// Reads an entry of `tools/list`. Returns `None` if it has no name. Other malformed fields are
    /// ignored.
    pub fn from_descriptor(descriptor: &Value) -> Option<Self> {
        let title = descriptor["title"]
            .as_str()
            .or(descriptor["annotations"]["title"].as_str());
        let description = descriptor["description"].as_str();
        Some(Self::new(
            descriptor["name"].as_str()?,
            title,
            description,
            descriptor.get("inputSchema"),
        ))
    }
}

fn collect_parameters<'a>(schema: &'a Value, depth: usize, texts: &mut Vec<&'a str>) {
    let iter_items = |keyword: &str| schema[keyword].as_array().into_iter().flatten();
    texts.extend(schema["description"].as_str());
    texts.extend(iter_items("enum").filter_map(Value::as_str));

    if depth == MAX_SCHEMA_DEPTH {
        return;
    }

    for (name, property) in schema["properties"].as_object().into_iter().flatten() {
        texts.push(name);
        collect_parameters(property, depth + 1, texts);
    }
    for nested in iter_items("anyOf")
        .chain(iter_items("oneOf"))
        .chain(iter_items("allOf"))
        .chain(schema.get("items"))
    {
        collect_parameters(nested, depth + 1, texts);
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn reads_nested_parameters_and_the_title_in_annotations() {
        let tool = Tool::from_descriptor(&json!({
            "name": "paint",
            "annotations": {"title": "Painter"},
            "inputSchema": {"properties": {"layers": {
                "description": "From the back",
                "items": {"properties": {"colour": {"anyOf": [{"enum": ["red", 7]}]}}},
            }}},
        }))
        .unwrap();
        assert_eq!(tool.title, "Painter");
        assert_eq!(tool.parameters, "layers From the back colour red");
    }

    #[test]
    fn needs_only_a_name() {
        let malformed =
            json!({"name": "a", "title": 1, "description": [], "inputSchema": "object"});
        assert_eq!(
            Tool::from_descriptor(&malformed),
            Some(Tool::new("a", None, None, None))
        );
        assert_eq!(
            Tool::from_descriptor(&json!({"description": "nameless"})),
            None
        );
        assert_eq!(Tool::from_descriptor(&json!([])), None);
    }

    #[test]
    fn truncates_a_huge_description() {
        let tool = Tool::new("a", None, Some(&"é".repeat(100_000)), None);
        assert_eq!(tool.description.chars().count(), MAX_DESCRIPTION_CHARS);
    }
}
