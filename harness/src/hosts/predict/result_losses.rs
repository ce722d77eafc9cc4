//! Decides whether the parts that a host drops from a result are a loss, an alteration, or neither.
//!
//! Most servers send the same data as text and as `structuredContent`, in different layouts. So
//! parts are compared by their words, which are runs of letters and digits.

use std::collections::HashSet;

use mcproof_wire::jsonrpc::raw_json::parse_value;
use serde_json::Value;

use super::model::{Delivery, PartPrediction, ResultPart};
use super::result_parts::get_part_text;

/// Fewer bytes of missing words than this can be a sentence that only summarizes the other parts.
const MIN_LOST_BYTES: usize = 200;
/// The missing words are the main content if they are this many times the delivered ones.
const MIN_LOST_TO_DELIVERED_RATIO: usize = 3;

/// The limit on JSON text inside a string of JSON text. It bounds the depth of the recursion.
const MAX_ENCODING_DEPTH: usize = 2;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Omission {
    /// The part is empty, or the delivered parts have all of its words.
    Redundant,
    /// The model misses something, but receives the main content.
    Minor,
    /// The model receives nothing, or misses the main content.
    Loss,
}

/// Classifies each of `parts`. A part that is not dropped is [`Omission::Redundant`].
pub fn classify_omissions(
    definition: &Value,
    result: &Value,
    parts: &[PartPrediction],
) -> Vec<Omission> {
    let is_dropped = |part: &PartPrediction| part.delivery == Delivery::Dropped;
    let mut delivered = Words::default();
    for part in parts.iter().filter(|part| !is_dropped(part)) {
        delivered.add_part(result, part.part);
    }

    // `None` stands for a dropped part that is not text.
    let count_missing_bytes = |part: &PartPrediction| {
        if !is_dropped(part) {
            return Some(0);
        }
        let mut words = Words::default();
        words.add_part(result, part.part)?;
        let missing_words = words.values.iter().filter(|word| !delivered.contains(word));
        Some(missing_words.map(String::len).sum::<usize>())
    };
    let missing_byte_counts: Vec<_> = parts.iter().map(count_missing_bytes).collect();

    // An App gets its data from `structuredContent`, so a short text for the model is intended.
    let is_for_app = |part: &PartPrediction| {
        part.part == ResultPart::StructuredContent && has_user_interface(definition)
    };
    let mut missing_bytes = 0;
    for (part, byte_count) in parts.iter().zip(&missing_byte_counts) {
        if !is_for_app(part) {
            missing_bytes += byte_count.unwrap_or_default();
        }
    }
    let delivered_bytes: usize = delivered.values.iter().map(String::len).sum();
    let is_main_text_missing = missing_bytes >= MIN_LOST_BYTES
        && missing_bytes >= MIN_LOST_TO_DELIVERED_RATIO * delivered_bytes;
    let is_blank = |part: &PartPrediction| {
        get_part_text(result, part.part).is_some_and(|text| text.trim().is_empty())
    };
    let is_nothing_delivered = parts.iter().all(|part| is_dropped(part) || is_blank(part));

    let classify = |(part, byte_count): (&PartPrediction, Option<usize>)| match byte_count {
        Some(0) => Omission::Redundant,
        _ if is_nothing_delivered => Omission::Loss,
        Some(_) if is_main_text_missing && !is_for_app(part) => Omission::Loss,
        _ => Omission::Minor,
    };
    parts
        .iter()
        .zip(missing_byte_counts)
        .map(classify)
        .collect()
}

fn has_user_interface(definition: &Value) -> bool {
    let meta = &definition["_meta"];
    let resource_uris = [
        &meta["ui"]["resourceUri"],
        &meta["ui/resourceUri"],
        &meta["openai/outputTemplate"],
    ];
    resource_uris.iter().any(|uri| uri.is_string())
}

/// The distinct words of some parts, in lower case.
#[derive(Default)]
struct Words {
    values: HashSet<String>,
    /// The words in the keys of JSON objects. They are labels, so a missing one is not counted.
    keys: HashSet<String>,
}

impl Words {
    fn contains(&self, word: &str) -> bool {
        self.values.contains(word) || self.keys.contains(word)
    }

    /// Returns `None` if `part` has no text.
    fn add_part(&mut self, result: &Value, part: ResultPart) -> Option<()> {
        if part == ResultPart::StructuredContent {
            self.add_json(&result["structuredContent"], 0);
        } else {
            self.add_text(&get_part_text(result, part)?, 0);
        }
        Some(())
    }

    /// Parses JSON in `text`, so that escape sequences do not change its words.
    fn add_text(&mut self, text: &str, encoding_depth: usize) {
        if encoding_depth < MAX_ENCODING_DEPTH
            && text.starts_with(['{', '['])
            && let Ok(value) = parse_value(text)
        {
            self.add_json(&value, encoding_depth + 1);
        } else {
            self.values.extend(split_words(text));
        }
    }

    fn add_json(&mut self, value: &Value, encoding_depth: usize) {
        match value {
            Value::Null => {}
            Value::String(text) => self.add_text(text, encoding_depth),
            Value::Bool(_) | Value::Number(_) => {
                self.values.extend(split_words(&value.to_string()))
            }
            Value::Array(items) => {
                for item in items {
                    self.add_json(item, encoding_depth);
                }
            }
            Value::Object(members) => {
                for (key, member) in members {
                    self.keys.extend(split_words(key));
                    self.add_json(member, encoding_depth);
                }
            }
        }
    }
}

fn split_words(text: &str) -> impl Iterator<Item = String> {
    let words = text.split(|character: char| !character.is_alphanumeric());
    words.filter(|word| !word.is_empty()).map(str::to_lowercase)
}
