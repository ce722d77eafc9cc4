//! Converts the payload templates of proxy checks into the JSON text to send.

use mcproof_wire::{RawJson, RawObject};
use serde_json::Value;

use crate::template::replace_variable;

/// Renders `template`. `{$raw: TEXT}` becomes exactly that JSON text, `{$repeat: [TEXT, N]}`
/// becomes a repeated string, and `${mark}` in a string becomes `marker`.
pub fn render_payload(template: &Value, marker: &str) -> RawJson {
    if let Some(raw) = template["$raw"]
        .as_str()
        .and_then(|text| RawJson::parse(&text.to_owned().into()).ok())
    {
        return raw;
    }
    if let Some((text, count)) = template["$repeat"][0]
        .as_str()
        .zip(template["$repeat"][1].as_u64())
    {
        return RawJson::from_value(&text.repeat(count as usize));
    }

    match template {
        Value::String(text) => RawJson::from_value(&replace_variable(text, "mark", marker)),
        Value::Array(items) => {
            RawJson::from_items(items.iter().map(|item| render_payload(item, marker)))
        }
        Value::Object(members) => {
            let mut object = RawObject::default();
            for (key, value) in members {
                object.set(key, render_payload(value, marker));
            }
            object.into()
        }
        scalar => RawJson::from_value(scalar),
    }
}

/// Renders `template` as an object. The object is empty if `template` is missing or is not an
/// object.
pub fn render_object(template: Option<&Value>, marker: &str) -> RawObject {
    template
        .and_then(|template| render_payload(template, marker).to_object())
        .unwrap_or_default()
}
