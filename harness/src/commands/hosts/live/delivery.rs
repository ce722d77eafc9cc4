//! Measures how much of each part of a server's result is in what the model received.
//!
//! Hosts quote, escape, indent and join the parts, so only letters and digits are compared. A part
//! is recognized by its *distinctive* fragments, which are those that no other part contains.

use serde_json::Value;

use crate::hosts::predict::{Delivery, ResultPart};

const FRAGMENT_LENGTH: usize = 48;
/// A longer part is sampled evenly, so that the time of a search is linear in the result's size.
const MAX_FRAGMENTS: usize = 64;
/// A result with more parts is not measured, because each part is compared with every other.
const MAX_PARTS: usize = 128;
/// The members of a model API's result that hold no content.
const ENVELOPE_KEYS: [&str; 8] = [
    "type",
    "role",
    "id",
    "name",
    "call_id",
    "tool_call_id",
    "tool_use_id",
    "cache_control",
];

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct PartObservation {
    /// How much of this part arrived. `None` if another part has the same data, or it has no data.
    pub delivery: Option<Delivery>,
    /// How much of its data arrived, in this part or in any other. `None` if it has no data.
    pub data_delivery: Option<Delivery>,
    /// Whether some of its data arrived, but less than half.
    pub is_mostly_missing: bool,
}

/// Returns one observation for each of the `parts` of `result`.
pub fn observe_parts(
    result: &Value,
    parts: &[ResultPart],
    model_result: &Value,
) -> Vec<PartObservation> {
    if parts.len() > MAX_PARTS {
        return vec![PartObservation::default(); parts.len()];
    }

    let received = normalize_text(&extract_text(model_result));
    let contents: Vec<_> = parts
        .iter()
        .map(|part| PartContent::new(result, *part))
        .collect();

    let mut observations = Vec::new();
    for (index, content) in contents.iter().enumerate() {
        let is_in_other_part = |fragment: &str| {
            let mut others = contents
                .iter()
                .enumerate()
                .filter(|(other_index, _)| *other_index != index);
            others.any(|(_, other)| other.text.contains(fragment))
        };
        observations.push(content.observe(&received, is_in_other_part));
    }
    observe_converted_images(&contents, &mut observations, model_result);
    observations
}

/// Replaces the observation of each image whose data did not arrive. A host can scale or convert
/// an image, so such an image is recognized only by the number of images that the model received.
fn observe_converted_images(
    contents: &[PartContent],
    observations: &mut [PartObservation],
    model_result: &Value,
) {
    let images = contents
        .iter()
        .zip(observations)
        .filter(|(content, _)| content.is_image);
    let (unchanged, missing): (Vec<_>, Vec<_>) =
        images.partition(|(_, observation)| observation.data_delivery == Some(Delivery::Whole));

    // An image that arrived inside a text is not one of the received images.
    let attached_count = unchanged
        .iter()
        .filter(|(content, _)| has_attachment(model_result, &content.text))
        .count();
    let converted_count = count_images(model_result).saturating_sub(attached_count);
    let delivery = if converted_count == 0 {
        Some(Delivery::Dropped)
    } else if converted_count >= missing.len() {
        Some(Delivery::Whole)
    } else {
        None
    };
    for (_, observation) in missing {
        *observation = PartObservation {
            delivery,
            data_delivery: delivery,
            is_mostly_missing: false,
        };
    }
}

/// The data of one part, normalized.
struct PartContent {
    text: String,
    /// The scalars of structured data, each with its key. A host can reorder them.
    leaves: Option<Vec<String>>,
    is_image: bool,
}

impl PartContent {
    fn new(result: &Value, part: ResultPart) -> Self {
        let ResultPart::Block(index) = part else {
            return Self::from_structured(&result["structuredContent"]);
        };
        let block = &result["content"][index];
        let resource = &block["resource"];
        let candidates = [
            &block["text"],
            &block["data"],
            &resource["text"],
            &resource["blob"],
            &block["uri"],
        ];
        // A malformed block has its data in any member, and a host can quote it in any notation.
        let text = candidates.into_iter().find_map(Value::as_str);
        let Some(text) = text.or_else(|| find_longest_string(block)) else {
            return Self::from_structured(block);
        };
        let media_type = resource["mimeType"].as_str().unwrap_or_default();
        let is_image_blob = resource["blob"].is_string() && media_type.starts_with("image/");
        Self {
            text: normalize_text(text),
            leaves: None,
            is_image: block["type"] == "image" || is_image_blob,
        }
    }

    fn from_structured(value: &Value) -> Self {
        let mut leaves = Vec::new();
        collect_leaves("", value, &mut leaves);
        Self {
            text: normalize_text(&value.to_string()),
            leaves: Some(leaves),
            is_image: false,
        }
    }

    fn sample_fragments(&self) -> Vec<&str> {
        let texts = self
            .leaves
            .as_deref()
            .unwrap_or(std::slice::from_ref(&self.text));
        let fragments: Vec<_> = texts
            .iter()
            .flat_map(|text| split_fragments(text))
            .collect();
        if fragments.len() <= MAX_FRAGMENTS {
            return fragments;
        }
        let last_index = fragments.len() - 1;
        (0..MAX_FRAGMENTS)
            .map(|step| fragments[step * last_index / (MAX_FRAGMENTS - 1)])
            .collect()
    }

    fn observe(&self, received: &str, is_in_other_part: impl Fn(&str) -> bool) -> PartObservation {
        let fragments = self.sample_fragments();
        if fragments.is_empty() {
            return PartObservation::default();
        }

        let found: Vec<_> = fragments
            .iter()
            .filter(|fragment| received.contains(**fragment))
            .collect();
        let has_all_leaves = self.leaves.as_ref().is_some_and(|leaves| {
            let length: usize = leaves.iter().map(String::len).sum();
            found.len() == fragments.len() && received.len() >= length
        });
        let data_delivery = if has_all_leaves || received.contains(&self.text) {
            Delivery::Whole
        } else if found.is_empty() {
            Delivery::Dropped
        } else {
            Delivery::Truncated
        };

        let has_distinctive_fragment = fragments.iter().any(|fragment| !is_in_other_part(fragment));
        let delivery = if data_delivery == Delivery::Dropped {
            Some(Delivery::Dropped)
        } else if !has_distinctive_fragment {
            None
        } else if found.iter().any(|fragment| !is_in_other_part(fragment)) {
            Some(data_delivery)
        } else {
            Some(Delivery::Dropped)
        };

        let is_under_half =
            found.len() * 2 < fragments.len() || received.len() * 2 < self.text.len();
        PartObservation {
            delivery,
            data_delivery: Some(data_delivery),
            is_mostly_missing: data_delivery == Delivery::Truncated && is_under_half,
        }
    }
}

/// Returns the longest string in `value`, apart from those of the members that hold no content.
fn find_longest_string(value: &Value) -> Option<&str> {
    let children: Vec<_> = match value {
        Value::Array(items) => items.iter().collect(),
        Value::Object(members) => members
            .iter()
            .filter(|(key, _)| !ENVELOPE_KEYS.contains(&key.as_str()))
            .map(|(_, member)| member)
            .collect(),
        _ => return value.as_str(),
    };
    let strings = children.into_iter().filter_map(find_longest_string);
    strings.max_by_key(|text| text.len())
}

/// Splits `text` into pieces of [`FRAGMENT_LENGTH`] bytes. The last one takes the remainder too,
/// because a very short piece would be found anywhere.
fn split_fragments(mut text: &str) -> Vec<&str> {
    let mut fragments = Vec::new();
    while text.len() >= 2 * FRAGMENT_LENGTH {
        let (fragment, rest) = text.split_at(text.floor_char_boundary(FRAGMENT_LENGTH));
        fragments.push(fragment);
        text = rest;
    }
    if !text.is_empty() {
        fragments.push(text);
    }
    fragments
}

fn collect_leaves(key: &str, value: &Value, leaves: &mut Vec<String>) {
    let text = match value {
        Value::Object(members) if !members.is_empty() => {
            for (member_key, member) in members {
                collect_leaves(member_key, member, leaves);
            }
            return;
        }
        Value::Array(items) if !items.is_empty() => {
            for (index, item) in items.iter().enumerate() {
                // In JSON text, only the first scalar of an array follows the array's key.
                collect_leaves(if index == 0 { key } else { "" }, item, leaves);
            }
            return;
        }
        Value::String(text) => text.clone(),
        // JavaScript writes `1.0` as `1`, and rounds an integer of over 15 digits.
        Value::Number(number) => {
            let digits = number.to_string();
            let digits = digits
                .trim_end_matches(".0")
                .split('e')
                .next()
                .unwrap_or_default();
            digits.chars().take(15).collect()
        }
        other => other.to_string(),
    };
    leaves.push(normalize_text(key) + &normalize_text(&text));
}

/// Returns the content of a model API's result: each of its strings, on a line of its own.
pub fn extract_text(model_result: &Value) -> String {
    let texts: Vec<_> = match model_result {
        Value::String(text) => return text.clone(),
        Value::Array(items) => items.iter().map(extract_text).collect(),
        Value::Object(members) => members
            .iter()
            .filter(|(key, _)| !ENVELOPE_KEYS.contains(&key.as_str()))
            .map(|(_, member)| extract_text(member))
            .collect(),
        _ => Vec::new(),
    };
    let lines: Vec<_> = texts.into_iter().filter(|text| !text.is_empty()).collect();
    lines.join("\n")
}

/// Returns whether a string in `value` is `normalized_data`, alone or as a data URL.
fn has_attachment(value: &Value, normalized_data: &str) -> bool {
    let is_in_child = |child| has_attachment(child, normalized_data);
    match value {
        Value::String(text) => {
            let url_parts = text
                .strip_prefix("data:")
                .and_then(|url| url.split_once(','));
            let mut candidates = url_parts.map(|(_, data)| data).into_iter().chain([&**text]);
            candidates.any(|data| normalize_text(data) == normalized_data)
        }
        Value::Array(items) => items.iter().any(is_in_child),
        Value::Object(members) => members.values().any(is_in_child),
        _ => false,
    }
}

/// Counts the media types and data URLs of images in `value`.
fn count_images(value: &Value) -> usize {
    match value {
        Value::String(text) => {
            usize::from(text.starts_with("image/") || text.starts_with("data:image/"))
        }
        Value::Array(items) => items.iter().map(count_images).sum(),
        Value::Object(members) => members.values().map(count_images).sum(),
        _ => 0,
    }
}

/// Keeps the letters and digits of `text`. The result is the same however often `text` has been
/// escaped as a JSON string.
fn normalize_text(text: &str) -> String {
    // Beyond U+FFFF an escape is a surrogate pair, so those characters are left out in either form.
    let is_kept = |character: &char| character.is_alphanumeric() && character.len_utf16() == 1;

    let mut pieces = text.split('\\');
    let mut normalized: String = pieces
        .next()
        .unwrap_or_default()
        .chars()
        .filter(is_kept)
        .collect();
    for piece in pieces {
        let digits = piece.strip_prefix('u').and_then(|rest| rest.get(..4));
        let code_point = digits.and_then(|digits| u32::from_str_radix(digits, 16).ok());
        let rest = match code_point {
            Some(code_point) => {
                normalized.extend(char::from_u32(code_point).filter(is_kept));
                &piece["u0000".len()..]
            }
            None => piece
                .strip_prefix(['b', 'f', 'n', 'r', 't'])
                .unwrap_or(piece),
        };
        normalized.extend(rest.chars().filter(is_kept));
    }
    normalized
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use serde_json::json;

    use super::Delivery::{Dropped, Truncated, Whole};
    use super::*;

    const TEXT_AND_DATA: [ResultPart; 2] = [ResultPart::Block(0), ResultPart::StructuredContent];

    fn observe_deliveries(
        result: &Value,
        parts: &[ResultPart],
        content: impl Into<Value>,
    ) -> Vec<Option<Delivery>> {
        let model_result =
            json!({"role": "tool", "tool_call_id": "call_1", "content": content.into()});
        let observations = observe_parts(result, parts, &model_result);
        observations.iter().map(|part| part.delivery).collect()
    }

    fn create_result(text: &str, structured: &Value) -> Value {
        json!({"content": [{"type": "text", "text": text}], "structuredContent": structured})
    }

    #[test]
    fn text_is_told_from_structured_content_with_the_same_values() {
        let text = "It is sunny, at 22 degrees";
        let result = create_result(text, &json!({"degrees": 22.0, "sky": "sunny"}));
        let observe = |content| observe_deliveries(&result, &TEXT_AND_DATA, content);

        assert_eq!(observe(text), [Some(Whole), Some(Dropped)]);
        assert_eq!(
            observe(r#"{"sky": "sunny", "degrees": 22}"#),
            [Some(Dropped), Some(Whole)]
        );
        assert_eq!(observe("Validation failed"), [Some(Dropped), Some(Dropped)]);
    }

    #[test]
    fn a_part_that_repeats_another_cannot_be_told_from_it() {
        let structured = json!({"rows": [{"label": "a\nb"}, {"label": "c"}]});
        let result = create_result(&format!("{structured:#}"), &structured);
        assert_eq!(
            observe_deliveries(&result, &TEXT_AND_DATA, structured.to_string()),
            [None, None]
        );
    }

    #[test]
    fn a_repetitive_text_is_truncated_if_any_of_it_is_missing() {
        let result = create_result(&"row ".repeat(10_000), &Value::Null);
        for (row_count, is_mostly_missing) in [(9_999, false), (1_000, true)] {
            let model_result = json!("row ".repeat(row_count));
            let observation = observe_parts(&result, &TEXT_AND_DATA[..1], &model_result)[0];
            assert_eq!(observation.delivery, Some(Truncated));
            assert_eq!(observation.is_mostly_missing, is_mostly_missing);
        }
    }

    #[test]
    fn a_malformed_block_is_found_in_a_notation_other_than_json() {
        let result = json!({"content": [{"type": "json", "json": {"city": "Lisbon"}}]});
        let observe = |content| observe_deliveries(&result, &TEXT_AND_DATA[..1], content);

        assert_eq!(observe(r#"{"city": String("Lisbon")}"#), [Some(Whole)]);
        assert_eq!(observe("Unknown type json"), [Some(Dropped)]);
    }

    #[test]
    fn a_converted_image_counts_as_delivered() {
        let result = json!({"content": [{"type": "image", "data": "iVBORw0KGgo=", "mimeType": "image/png"}]});
        let observe = |content: Value| observe_deliveries(&result, &TEXT_AND_DATA[..1], content);

        assert_eq!(
            observe(json!([{"image_url": "data:image/jpeg;base64,/9j/4AAQ"}])),
            [Some(Whole)]
        );
        assert_eq!(observe(json!("An image was omitted")), [Some(Dropped)]);
    }

    #[test]
    fn a_converted_image_is_distinguished_from_another_image_that_is_unchanged() {
        let result = json!({"content": [
            {"type": "image", "data": "R0lGODlh", "mimeType": "image/gif"},
            {"type": "image", "data": "iVBORw0KGgo=", "mimeType": "image/png"},
        ]});
        let parts = [ResultPart::Block(0), ResultPart::Block(1)];
        let observe = |content: Value| observe_deliveries(&result, &parts, content);

        let quoted_png = result["content"][1].to_string();
        assert_eq!(
            observe(json!(["data:image/jpeg;base64,/9j/4AAQ", quoted_png])),
            [Some(Whole), Some(Whole)]
        );
        assert_eq!(
            observe(json!(["data:image/png;base64,iVBORw0KGgo="])),
            [Some(Dropped), Some(Whole)]
        );
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(1),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        #[test]
        fn escaping_does_not_change_the_normalized_text(text in r#"[a-v0-9\\"\n\t\x01 é😀]{0,40}"#) {
            let escaped = json!(text).to_string();
            prop_assert_eq!(normalize_text(&escaped), normalize_text(&text));
            prop_assert_eq!(normalize_text(&json!(escaped).to_string()), normalize_text(&text));
        }
    }
}
