//! The systematic pass: for each parameter, the list of changes to the base call.

use serde_json::{Value, json};

use super::number_values::{list_boundaries, list_number_pairs, list_numbers};
use super::parameters::{Parameter, Step};
use super::text_values::{COMMON_TEXTS, MAX_PADDED_LENGTH, fit_length};
use super::topic_values::{list_malformed, list_well_formed};
use crate::run::server::arguments::learned::list_choices;

const COLLECTION_LENGTHS: [usize; 7] = [0, 1, 2, 3, 11, 101, 1001];
const MAX_COLLECTION_LENGTH: usize = 2000;
const PATTERN_SAMPLE_COUNT: usize = 12;
/// The limit on the numeric parameters whose pairs are varied together.
const MAX_PAIRED_PARAMETERS: usize = 6;

/// A change to one parameter.
#[derive(Clone, Debug)]
pub enum Variation {
    /// A value that is used only if it is valid.
    Valid(Value),
    /// A value that is used if it breaks at most one keyword.
    NearlyValid(Value),
    /// A string that breaks `format`.
    Malformed(&'static str),
    /// A string that is first fitted to the length limits.
    Text(&'static str),
    /// A string of `length` copies of `unit`, which may break a length limit.
    Repeated {
        unit: &'static str,
        length: usize,
    },
    /// An array or map with distinct items.
    Collection {
        length: usize,
    },
    DuplicateItems,
    AllMembers,
    UnknownMember,
    Omitted,
    Random,
}

/// Returns the variations of `parameter`, with the most productive ones first.
pub fn list_variations(parameter: &Parameter) -> Vec<Variation> {
    let constraints = &parameter.constraints;
    if parameter.is_pinned {
        return Vec::new();
    }

    let mut variations = Vec::new();
    if parameter.step != Step::Root {
        variations.push(Variation::Valid(parameter.template.clone()));
    }
    variations.extend(parameter.examples.iter().cloned().map(Variation::Valid));

    let mut own_variations = match constraints.type_name {
        _ if !constraints.choices.is_empty() => list_choice_variations(parameter),
        "string" => list_string_variations(parameter),
        "integer" | "number" => list_number_variations(parameter),
        "boolean" => vec![
            Variation::Valid(json!(true)),
            Variation::Valid(json!(false)),
        ],
        "array" | "object" => list_collection_variations(parameter),
        _ => Vec::new(),
    };

    // The structural errors follow the first few values, so that a short run has some of each.
    let later_variations = own_variations.split_off(own_variations.len().min(8));
    variations.extend(own_variations);
    if parameter.step != Step::Root && !parameter.contains_pinned {
        variations.push(Variation::Omitted);
        variations.extend(
            list_wrong_types(parameter)
                .into_iter()
                .map(Variation::NearlyValid),
        );
    }
    variations.extend(later_variations);
    variations
}

fn list_choice_variations(parameter: &Parameter) -> Vec<Variation> {
    let choices = &parameter.constraints.choices;
    let mut variations: Vec<_> = choices.iter().cloned().map(Variation::Valid).collect();

    let other_values = match &choices[0] {
        Value::String(text) => vec![
            json!("mcproof-not-a-choice"),
            json!(text.to_uppercase()),
            json!(""),
        ],
        Value::Bool(flag) => vec![json!(!flag)],
        _ => vec![json!(-1), json!(0), json!(7)],
    };
    variations.extend(other_values.into_iter().map(Variation::NearlyValid));
    variations
}

fn list_string_variations(parameter: &Parameter) -> Vec<Variation> {
    let constraints = &parameter.constraints;
    let to_valid = |text: &str| Variation::Valid(text.into());
    let mut variations: Vec<_> = list_well_formed(parameter.topic)
        .iter()
        .copied()
        .map(to_valid)
        .collect();

    // A word in a description, such as a placeholder, need not have the parameter's `format`.
    if parameter.is_free_text() {
        variations.extend(
            list_choices(&parameter.description)
                .into_iter()
                .map(to_valid),
        );
    }
    for text in list_malformed(parameter.topic) {
        if constraints.format.is_empty() {
            variations.push(to_valid(text));
        } else {
            variations.push(Variation::Malformed(text));
        }
    }

    if constraints.pattern.is_some() {
        variations.extend(vec![Variation::Random; PATTERN_SAMPLE_COUNT]);
        let template = parameter.template.as_str().unwrap_or_default();
        let near_misses = [
            format!("{template}é"),
            format!("{template}\n"),
            fit_length("", constraints),
            fit_length("two words", constraints),
        ];
        if parameter.is_free_text() {
            variations.extend(near_misses.map(|text| Variation::NearlyValid(text.into())));
        }
    }

    if parameter.is_free_text() {
        for length in list_boundary_lengths(parameter, MAX_PADDED_LENGTH) {
            variations.extend(["a", "世", "😀"].map(|unit| Variation::Repeated { unit, length }));
        }
        variations.extend(COMMON_TEXTS.iter().map(|text| Variation::Text(text)));
    }
    variations
}

fn list_number_variations(parameter: &Parameter) -> Vec<Variation> {
    let constraints = &parameter.constraints;
    let mut near_values = list_boundaries(constraints);
    near_values.extend([json!(0), json!(-1), json!(0.5)]);

    let numbers = list_numbers(constraints, parameter.topic, &parameter.description);
    let to_variation = |number: Value| {
        if near_values.contains(&number) {
            Some(Variation::NearlyValid(number))
        } else {
            constraints
                .allows(&number)
                .then_some(Variation::Valid(number))
        }
    };
    numbers.into_iter().filter_map(to_variation).collect()
}

fn list_collection_variations(parameter: &Parameter) -> Vec<Variation> {
    let mut variations = if parameter.constraints.type_name == "object" {
        vec![Variation::AllMembers, Variation::UnknownMember]
    } else {
        vec![Variation::DuplicateItems]
    };
    if parameter.step == Step::Root {
        return variations;
    }

    let mut lengths = Vec::from(COLLECTION_LENGTHS);
    lengths.retain(|length| *length <= parameter.constraints.get_max_length());
    lengths.extend(list_boundary_lengths(parameter, MAX_COLLECTION_LENGTH));
    lengths.sort_unstable();
    lengths.dedup();
    variations.extend(
        lengths
            .into_iter()
            .map(|length| Variation::Collection { length }),
    );
    variations.extend(vec![Variation::Random; 4]);
    variations
}

/// Returns each length limit of the schema and the first length beyond it, up to `max_length`.
fn list_boundary_lengths(parameter: &Parameter, max_length: usize) -> Vec<usize> {
    let min = parameter.constraints.get_min_length();
    let max = parameter.constraints.get_max_length();
    let mut lengths = vec![max, max.saturating_add(1)];
    if min > 0 {
        lengths.extend([min, min - 1]);
    }
    lengths.retain(|length| *length <= max_length);
    lengths
}

/// Returns values of other types, as a model sends them by mistake.
fn list_wrong_types(parameter: &Parameter) -> Vec<Value> {
    let template = &parameter.template;
    let mut values = match parameter.constraints.type_name {
        "" | "null" => return Vec::new(),
        "string" => vec![json!(1), json!([template]), json!({})],
        "array" => vec![json!(template.to_string()), template[0].clone(), json!({})],
        "object" => vec![json!(template.to_string()), json!([])],
        _ => vec![json!(template.to_string()), json!(""), json!({})],
    };
    values.insert(0, Value::Null);
    values
}

/// Values for two numeric parameters at once.
#[derive(Clone)]
pub struct NumberPair {
    pub indexes: [usize; 2],
    pub values: [Value; 2],
}

pub fn list_pair_variations(parameters: &[Parameter]) -> Vec<NumberPair> {
    let is_paired = |index: &usize| {
        let parameter = &parameters[*index];
        parameter.constraints.is_numeric() && !parameter.is_pinned
    };
    let indexes: Vec<_> = (0..parameters.len())
        .filter(is_paired)
        .take(MAX_PAIRED_PARAMETERS)
        .collect();

    let mut pairs = Vec::new();
    for values in list_number_pairs() {
        for (position, &first) in indexes.iter().enumerate() {
            pairs.extend(indexes[position + 1..].iter().map(|&second| NumberPair {
                indexes: [first, second],
                values: values.clone(),
            }));
        }
    }
    pairs
}
