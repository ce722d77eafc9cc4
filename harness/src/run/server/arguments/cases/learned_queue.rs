//! Assigns learned values to the parameters of one tool, so that each suitable value is tried once.

use std::collections::{HashSet, VecDeque};

use serde_json::Value;

use super::case::{Case, LearnedArgument};
use super::parameters::Parameter;
use super::tool_model::ToolModel;
use super::topics::Topic;
use crate::run::server::arguments::learned::{
    Affinity, Extraction, LearnedValue, LearnedValues, ValueKind, compute_hash,
};
use crate::run::server::arguments::random::Random;

/// The limit on the parameters of one tool that receive learned values.
const MAX_RECEIVERS: usize = 32;
/// The limit on the values of one parameter, for each affinity in ascending order.
const MAX_ASSIGNMENTS: [usize; 3] = [150, 1000, 2000];

/// A learned value for a parameter.
#[derive(Clone, Copy)]
pub struct Assignment {
    pub parameter_index: usize,
    pub value_index: usize,
    pub affinity: Affinity,
}

/// A parameter that takes learned values.
struct Receiver {
    parameter_index: usize,
    /// The indexes of its values, for each affinity.
    value_indexes: [Vec<usize>; 3],
}

pub struct LearnedQueue {
    receivers: Vec<Receiver>,
    /// How many of the learned values have been assigned.
    read_count: usize,
    /// The assignments that have not been tried, for each affinity.
    untried: [VecDeque<Assignment>; 3],
    assigned_hashes: HashSet<u64>,
}

impl LearnedQueue {
    pub fn new(parameters: &[Parameter]) -> Self {
        let indexes =
            (0..parameters.len()).filter(|index| takes_learned_values(&parameters[*index]));
        let receivers = indexes.take(MAX_RECEIVERS).map(|parameter_index| Receiver {
            parameter_index,
            value_indexes: Default::default(),
        });
        Self {
            receivers: receivers.collect(),
            read_count: 0,
            untried: Default::default(),
            assigned_hashes: HashSet::new(),
        }
    }

    /// Assigns the values that were learned since the last call.
    pub fn assign_new_values(&mut self, model: &ToolModel<'_>, learned: &LearnedValues) {
        for value_index in self.read_count..learned.count_values() {
            let value = learned.get_value(value_index);
            for receiver in &mut self.receivers {
                let parameter_index = receiver.parameter_index;
                let parameter = &model.parameters[parameter_index];
                let affinity = value.measure_affinity(&model.tool_name, &parameter.name);
                let value_indexes = &mut receiver.value_indexes[affinity as usize];
                let is_full = value_indexes.len() >= MAX_ASSIGNMENTS[affinity as usize];
                if is_full || !is_worth_trying(model, parameter, value, affinity) {
                    continue;
                }

                let hash = compute_hash((parameter_index, affinity as usize, &value.value));
                if self.assigned_hashes.contains(&hash)
                    || convert_value(model, parameter_index, value).is_none()
                {
                    continue;
                }

                self.assigned_hashes.insert(hash);
                value_indexes.push(value_index);
                self.untried[affinity as usize].push_back(Assignment {
                    parameter_index,
                    value_index,
                    affinity,
                });
            }
        }
        self.read_count = learned.count_values();
    }

    /// Removes and returns the untried assignment with the highest affinity.
    pub fn pop_untried(&mut self) -> Option<Assignment> {
        self.untried.iter_mut().rev().find_map(VecDeque::pop_front)
    }

    /// Returns a random value of the parameter at `index`, usually one with the highest affinity.
    pub fn pick_value_index(&self, index: usize, random: &mut Random) -> Option<usize> {
        let receiver = self
            .receivers
            .iter()
            .find(|receiver| receiver.parameter_index == index)?;
        let lists: Vec<_> = receiver
            .value_indexes
            .iter()
            .filter(|list| !list.is_empty())
            .collect();
        let list = if random.is_one_in(4) {
            random.pick_item(&lists)
        } else {
            lists.last()
        };
        random.pick_item(list?).copied()
    }

    /// Sets the learned value at `value_index` in `case`, and the other required parameters that
    /// identify the same record. With `fills_required`, the remaining ones get their best value.
    pub fn apply_record(
        &self,
        model: &ToolModel<'_>,
        learned: &LearnedValues,
        assignment: Assignment,
        fills_required: bool,
        case: &mut Case,
    ) -> Option<()> {
        let value = learned.get_value(assignment.value_index);
        let assigned = &model.parameters[assignment.parameter_index];

        for receiver in &self.receivers {
            let index = receiver.parameter_index;
            let parameter = &model.parameters[index];
            let is_companion = parameter.is_required
                && parameter.label != assigned.label
                && (parameter.parent == assigned.parent || parameter.parent == Some(0));
            if !is_companion {
                continue;
            }

            let is_same_name = |other: &&LearnedValue| {
                other.value != value.value
                    && other.measure_affinity(&model.tool_name, &parameter.name)
                        == Affinity::SameName
            };
            let context = parameter
                .get_member_name()
                .and_then(|name| value.origin.request.params["arguments"].get(name));
            let best_index = receiver.value_indexes[1..]
                .iter()
                .rev()
                .find_map(|list| list.first());

            if let Some(sibling) = value.record.iter().find(is_same_name) {
                apply_value(model, index, sibling, case);
            } else if let Some(context) = context.filter(|context| {
                parameter.constraints.allows(context) && model.is_safe(index, context)
            }) {
                model.set_value(&mut case.arguments, index, Some(context.clone()));
            } else if fills_required && let Some(best_index) = best_index {
                apply_value(model, index, learned.get_value(*best_index), case);
            }
        }
        apply_value(model, assignment.parameter_index, value, case)
    }
}

/// Sets the parameter at `index` in `case` to `learned`, and records its origin.
pub fn apply_value(
    model: &ToolModel<'_>,
    index: usize,
    learned: &LearnedValue,
    case: &mut Case,
) -> Option<()> {
    let value = convert_value(model, index, learned)?;
    let mut origin = learned.origin.clone();
    if value != learned.value {
        origin.extraction = Extraction::Substring;
    }

    let mut arguments = case.arguments.clone();
    let pointer = model.set_value(&mut arguments, index, Some(value))?;
    case.learned = case.list_retained_learned(&arguments);
    case.learned.retain(|argument| argument.pointer != pointer);
    case.learned.push(LearnedArgument { pointer, origin });
    case.arguments = arguments;
    Some(())
}

fn takes_learned_values(parameter: &Parameter) -> bool {
    let constraints = &parameter.constraints;
    let is_scalar = constraints.type_name == "string" || constraints.is_numeric();
    is_scalar
        && constraints.choices.is_empty()
        && !parameter.is_pinned
        && !parameter.name.is_secret()
}

fn is_worth_trying(
    model: &ToolModel<'_>,
    parameter: &Parameter,
    value: &LearnedValue,
    affinity: Affinity,
) -> bool {
    let is_formatted = parameter.has_closed_topic() && !parameter.topic.is_address();
    if is_formatted && affinity != Affinity::SameName {
        // A `format` is not validated, so only the form of a UUID is evidence.
        let is_uuid = |text: &str| text.len() == 36 && text.matches('-').count() == 4;
        return parameter.topic == Topic::Uuid && value.value.as_str().is_some_and(is_uuid);
    }
    if affinity != Affinity::Weak {
        return true;
    }

    // A tool's own output, such as its input in upper case, would displace other tools' values.
    let is_own_output = value.origin.request.params["name"] == model.tool_name.as_str();
    let takes_any_text = parameter.constraints.type_name == "string" && value.value.is_string();
    takes_any_text && (!is_own_output || value.kind == ValueKind::Member)
}

/// Returns `learned` in the type of the parameter at `index`, if it is then allowed and safe.
fn convert_value(model: &ToolModel<'_>, index: usize, learned: &LearnedValue) -> Option<Value> {
    let parameter = &model.parameters[index];
    let value = match (&learned.value, parameter.constraints.is_numeric()) {
        (Value::String(text), true) => Value::Number(text.parse().ok()?),
        (Value::Number(number), false) => number.to_string().into(),
        (value, _) => value.clone(),
    };

    // The guard cannot see the files of a remote server, and hidden files often have credentials.
    let is_hidden_file = value
        .as_str()
        .is_some_and(|text| text.starts_with('.') || text.contains("/."));
    let is_usable =
        !is_hidden_file && parameter.constraints.allows(&value) && model.is_safe(index, &value);
    is_usable.then_some(value)
}
