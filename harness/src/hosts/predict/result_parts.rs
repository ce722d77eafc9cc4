//! Lists the parts of a result, and extracts their text.

use std::borrow::Cow;

use serde_json::Value;

use super::model::ResultPart;
use crate::transcript::get_array_items;

/// Returns each content block of `result`, and then its structured content.
pub fn list_parts(result: &Value) -> Vec<ResultPart> {
    let block_count = get_array_items(&result["content"]).len();
    let mut parts: Vec<_> = (0..block_count).map(ResultPart::Block).collect();
    if !result["structuredContent"].is_null() {
        parts.push(ResultPart::StructuredContent);
    }
    parts
}

/// Returns the text that `part` adds to the model's context. Binary data and links have none.
pub fn get_part_text(result: &Value, part: ResultPart) -> Option<Cow<'_, str>> {
    let ResultPart::Block(index) = part else {
        return Some(result["structuredContent"].to_string().into());
    };
    let block = &result["content"][index];
    let text = block["text"]
        .as_str()
        .or(block["resource"]["text"].as_str());
    text.map(Cow::from)
}
