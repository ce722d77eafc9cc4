//! Builds the value of a variation, and random values of a parameter.

use std::collections::HashSet;

use serde_json::Value;

use super::number_values::{generate_random_number, to_number};
use super::parameters::{Parameter, Step};
use super::text_values::{build_sweep_text, fit_length, generate_random_text};
use super::tool_model::ToolModel;
use super::topic_values::list_well_formed;
use super::variations::Variation;
use crate::run::server::arguments::random::Random;

/// The limit on the random items and members in one value.
const MAX_RANDOM_VALUES: usize = 48;
/// The limit on the JSON text of one collection.
const MAX_COLLECTION_BYTES: usize = 256 << 10;
/// A tool may contact each address in a list.
const MAX_ADDRESS_ITEMS: usize = 3;
const MAX_ATTEMPTS: usize = 4;
const MAP_KEYS: [&str; 8] = [
    "name",
    "two words",
    "clé",
    "a.b",
    "0",
    "",
    "constructor",
    "a/b",
];

pub struct ValueBuilder<'m> {
    pub model: &'m ToolModel<'m>,
    /// The variations of each parameter.
    pub variations: &'m [Vec<Variation>],
    pub random: &'m mut Random,
    /// The position of each parameter in the sequence of all text lengths.
    pub sweep_indexes: &'m mut [usize],
    pub value_count: usize,
}

impl ValueBuilder<'_> {
    /// Returns the value for `variation`. `current` is the parameter's value in the base call, or
    /// its template.
    pub fn build_value(
        &mut self,
        index: usize,
        variation: &Variation,
        current: &Value,
    ) -> Option<Value> {
        let constraints = &self.model.parameters[index].constraints;
        match variation {
            Variation::Valid(value) | Variation::NearlyValid(value) => Some(value.clone()),
            Variation::Malformed(text) => Some((*text).into()),
            Variation::Text(text) => Some(fit_length(text, constraints).into()),
            Variation::Repeated { unit, length } => Some(unit.repeat(*length).into()),
            Variation::Collection { length } => self.build_collection(index, *length, current),
            Variation::DuplicateItems => {
                let mut items = current.as_array()?.clone();
                let item = items
                    .last()
                    .cloned()
                    .or_else(|| self.build_distinct(self.find_element(index)?, 0))?;
                items.resize((items.len() + 1).max(2), item);
                Some(items.into())
            }
            Variation::AllMembers => self.add_all_members(index, current),
            Variation::Random => self.generate_value(index),
            Variation::UnknownMember | Variation::Omitted => None,
        }
    }

    /// Returns a safe random value that the parameter's own keywords allow.
    pub fn generate_value(&mut self, index: usize) -> Option<Value> {
        let model = self.model;
        let is_usable = |value: &Value| {
            model.parameters[index].constraints.allows(value) && model.is_safe(index, value)
        };
        (0..MAX_ATTEMPTS).find_map(|_| self.generate_candidate(index).filter(is_usable))
    }

    fn generate_candidate(&mut self, index: usize) -> Option<Value> {
        let parameter = &self.model.parameters[index];
        let constraints = &parameter.constraints;
        self.value_count += 1;
        if parameter.is_pinned || self.value_count > MAX_RANDOM_VALUES {
            return None;
        }

        match constraints.type_name {
            _ if !constraints.choices.is_empty() => {
                self.random.pick_item(&constraints.choices).cloned()
            }
            "object" => self.generate_object(index),
            "array" => self.generate_array(index),
            "boolean" => Some(self.random.is_one_in(2).into()),
            "null" => Some(Value::Null),
            "string" => self.generate_string(index),
            _ if self.random.is_one_in(2) => self.pick_listed_value(index),
            _ => Some(generate_random_number(constraints, self.random)),
        }
    }

    /// Returns one of the valid values of the systematic pass.
    fn pick_listed_value(&mut self, index: usize) -> Option<Value> {
        let variations = &self.variations[index];
        // The first variations are the most productive, so they are picked more often.
        let count = self.random.pick_index(2 * variations.len()) + 1;
        let variation = self
            .random
            .pick_item(&variations[..count.min(variations.len())])?;
        match variation {
            Variation::Valid(_) | Variation::NearlyValid(_) | Variation::Text(_) => {
                self.build_value(index, variation, &Value::Null)
            }
            _ => None,
        }
    }

    fn generate_string(&mut self, index: usize) -> Option<Value> {
        let parameter = &self.model.parameters[index];
        if parameter.has_closed_topic() || self.random.is_one_in(3) {
            return self.pick_listed_value(index);
        }
        if let Some(pattern) = &parameter.constraints.pattern {
            let extra_repeats = [1, 4, 12, 40, 300][self.random.pick_index(5)];
            return pattern
                .generate_random(self.random, extra_repeats)
                .map(Value::from);
        }

        let text = if self.random.is_one_in(2) {
            self.sweep_indexes[index] += 1;
            build_sweep_text(self.sweep_indexes[index] - 1)
        } else {
            generate_random_text(self.random)
        };
        Some(fit_length(&text, &parameter.constraints).into())
    }

    fn generate_object(&mut self, index: usize) -> Option<Value> {
        let parameter = &self.model.parameters[index];
        let mut object = parameter.template.clone();

        for &child in &parameter.children {
            if !self.random.is_one_in(2) {
                continue;
            }
            let Some(value) = self.generate_value(child) else {
                continue;
            };
            let key = MAP_KEYS[self.random.pick_index(MAP_KEYS.len())];
            let is_entry = matches!(self.model.parameters[child].step, Step::Entry(_));
            if is_entry && self.random.is_one_in(2) && self.is_free_key(index, key) {
                object.as_object_mut()?.insert(key.into(), value);
            } else {
                self.model.set_child(&mut object, child, value)?;
            }
        }
        Some(object)
    }

    /// Returns whether `key` is safe, and is not a declared member of the map at `index`.
    fn is_free_key(&self, index: usize, key: &str) -> bool {
        let parameters = &self.model.parameters;
        let mut children = parameters[index].children.iter();
        self.model.is_safe_text(key)
            && children.all(|child| parameters[*child].get_member_name() != Some(key))
    }

    fn generate_array(&mut self, index: usize) -> Option<Value> {
        let parameters = &self.model.parameters;
        let parameter = &parameters[index];
        let mut array = parameter.template.clone();
        let mut item_variants = Vec::new();
        let mut tuple_length = 0;

        for &child in &parameter.children {
            if let Step::Item(first_index) = parameters[child].step {
                item_variants.push(child);
                tuple_length = first_index;
            } else if let Some(value) = self.generate_value(child) {
                self.model.set_child(&mut array, child, value)?;
            }
        }
        if item_variants.is_empty() {
            return Some(array);
        }

        let extra_count = self.random.pick_index(MAX_ADDRESS_ITEMS + 1);
        let min_length = parameter.constraints.get_min_length().max(tuple_length);
        let length = min_length
            .saturating_add(extra_count)
            .min(parameter.constraints.get_max_length());
        let items = array.as_array_mut()?;
        items.truncate(tuple_length);
        while items.len() < length {
            let variant = *self.random.pick_item(&item_variants)?;
            items.push(self.generate_value(variant)?);
        }
        Some(array)
    }

    fn add_all_members(&self, index: usize, current: &Value) -> Option<Value> {
        let mut object = current.clone();
        for &child in &self.model.parameters[index].children {
            let parameter = &self.model.parameters[child];
            let is_absent = parameter
                .get_member_name()
                .is_some_and(|name| object.get(name).is_none());
            if is_absent && !parameter.is_pinned {
                self.model
                    .set_child(&mut object, child, parameter.template.clone())?;
            }
        }
        Some(object)
    }

    /// Returns the parameter for the items of an array, or for the entries of a map.
    fn find_element(&self, index: usize) -> Option<usize> {
        let parameters = &self.model.parameters;
        let mut children = parameters[index].children.iter().copied();
        children.find(|child| {
            matches!(parameters[*child].step, Step::Item(_) | Step::Entry(_))
                && !parameters[*child].is_pinned
        })
    }

    fn build_collection(&mut self, index: usize, length: usize, current: &Value) -> Option<Value> {
        let parameter = &self.model.parameters[index];
        if length == 0 && current.is_array() {
            return Some(Value::Array(Vec::new()));
        }

        let element_index = self.find_element(index)?;
        let element = &self.model.parameters[element_index];
        let is_too_large = length * element.template.to_string().len() > MAX_COLLECTION_BYTES;
        if is_too_large || (self.has_address(element) && length > MAX_ADDRESS_ITEMS) {
            return None;
        }

        if let Step::Entry(key) = &element.step {
            let mut members = parameter.template.as_object()?.clone();
            for ordinal in members.len()..length {
                let key =
                    Some(format!("{key}{ordinal}")).filter(|key| self.is_free_key(index, key))?;
                members.insert(key, self.build_distinct(element_index, ordinal)?);
            }
            return Some(members.into());
        }

        let mut items = current.as_array()?.clone();
        items.truncate(length);
        for ordinal in items.len()..length {
            items.push(self.build_distinct(element_index, ordinal)?);
        }
        let has_duplicates = items.iter().collect::<HashSet<_>>().len() < length;
        (!has_duplicates || !parameter.constraints.has_unique_items).then(|| items.into())
    }

    fn has_address(&self, parameter: &Parameter) -> bool {
        let mut children = parameter.children.iter();
        parameter.topic.is_address()
            || children.any(|child| self.has_address(&self.model.parameters[*child]))
    }

    /// Returns a plain value of the parameter that differs for each `ordinal`, if that is possible.
    fn build_distinct(&mut self, index: usize, ordinal: usize) -> Option<Value> {
        let parameter = &self.model.parameters[index];
        let constraints = &parameter.constraints;
        let template = &parameter.template;
        let well_formed = list_well_formed(parameter.topic);

        let candidate = match template {
            _ if !constraints.choices.is_empty() => {
                constraints.choices[ordinal % constraints.choices.len()].clone()
            }
            Value::Number(number) => {
                let step = constraints.get_limit("multipleOf").unwrap_or(1.0);
                to_number(number.as_f64()? + step * ordinal as f64)
            }
            Value::String(_) if parameter.has_closed_topic() => {
                well_formed[ordinal.checked_rem(well_formed.len())?].into()
            }
            Value::String(text) => match &constraints.pattern {
                Some(pattern) => pattern.generate_random(self.random, 4)?.into(),
                None => format!("{text}{ordinal}").into(),
            },
            Value::Object(_) => {
                let mut object = template.clone();
                for &child in &parameter.children {
                    let member = &self.model.parameters[child];
                    if member.is_required && !member.is_pinned && !member.is_alternative {
                        self.model.set_child(
                            &mut object,
                            child,
                            self.build_distinct(child, ordinal)?,
                        )?;
                    }
                }
                object
            }
            _ => template.clone(),
        };

        let is_usable = constraints.allows(&candidate) && self.model.is_safe(index, &candidate);
        Some(if is_usable {
            candidate
        } else {
            template.clone()
        })
    }
}
