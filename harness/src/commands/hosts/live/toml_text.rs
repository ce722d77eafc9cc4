//! Writes a JSON object as TOML, with each nested object as an inline table.

use serde_json::{Map, Value};

pub fn render_toml(table: &Map<String, Value>) -> String {
    render_members(table).join("\n") + "\n"
}

/// TOML has no null, so a member with that value is omitted.
fn render_members(table: &Map<String, Value>) -> Vec<String> {
    let members = table.iter().filter(|(_, value)| !value.is_null());
    members
        .map(|(key, value)| format!("{} = {}", quote_string(key), render_value(value)))
        .collect()
}

fn render_value(value: &Value) -> String {
    match value {
        Value::Object(table) => format!("{{{}}}", render_members(table).join(", ")),
        Value::Array(items) => {
            let items: Vec<_> = items.iter().map(render_value).collect();
            format!("[{}]", items.join(", "))
        }
        Value::String(text) => quote_string(text),
        scalar => scalar.to_string(),
    }
}

/// TOML accepts each escape that serde_json writes, and also requires one for U+007F.
fn quote_string(text: &str) -> String {
    Value::from(text).to_string().replace('\u{7f}', "\\u007f")
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::render_toml;

    #[test]
    fn keys_and_strings_cannot_end_their_quotes() {
        let table = json!({"a.b": {"c": ["C:\\x\"\n[y]\u{7f}", 1, true], "d": null}, "e": {}});
        let expected = r#""a.b" = {"c" = ["C:\\x\"\n[y]\u007f", 1, true]}
"e" = {}
"#;
        assert_eq!(render_toml(table.as_object().unwrap()), expected);
    }
}
