//! Edits the arguments of one tool, and decides whether the result is valid, safe and expensive.

use serde_json::{Map, Value};

use super::case::{Case, Violation};
use super::number_values::is_expensive_number;
use super::parameters::{Parameter, Step};
use super::topic_values::is_expensive_text;
use super::topics::{Topic, is_blocking_flag};
use crate::run::server::arguments::addresses::{
    contains_foreign_address, is_example_address, is_numeric_host, is_outside_path,
};
use crate::run::server::arguments::file_guard::{FileGuard, contains_string};
use crate::run::server::arguments::pointers::{
    is_within, join_pointer, list_differences, unescape_segment,
};
use crate::schema::CompiledSchema;

/// A longer string or collection makes a case expensive.
const MAX_CHEAP_TEXT_BYTES: usize = 32 << 10;
const MAX_CHEAP_ITEMS: usize = 200;
/// No file system has longer paths.
const MAX_PATH_BYTES: usize = 4096;

pub struct ToolModel<'a> {
    pub tool_name: String,
    pub parameters: Vec<Parameter>,
    pub schema: CompiledSchema,
    pub guard: &'a FileGuard,
}

impl ToolModel<'_> {
    pub fn is_valid(&self, arguments: &Value) -> bool {
        self.schema.accepts(arguments) == Ok(true)
    }

    /// Returns whether `value` obeys the rules on hosts and files, as a value of the parameter at
    /// `index`. The items and members of `value` are checked as plain text.
    pub fn is_safe(&self, index: usize, value: &Value) -> bool {
        let parameter = &self.parameters[index];
        let is_choice = parameter.constraints.choices.contains(value);
        let is_location = parameter.topic.is_location() || parameter.may_be_host;

        match value {
            _ if parameter.is_pinned => false,
            Value::String(text) if is_choice => {
                !contains_foreign_address(text) && !self.guard.is_existing_file(text)
            }
            Value::String(text) => {
                let is_allowed_host = if parameter.topic.is_address() {
                    text.is_empty() || is_example_address(text)
                } else {
                    !parameter.may_be_host || !is_numeric_host(text)
                };
                is_allowed_host && self.is_safe_text(text)
            }
            _ if is_choice => !contains_string(value, &|text| !self.is_safe_text(text)),
            // A number can be used as an IP address or as a file descriptor.
            Value::Number(_) | Value::Bool(_) => {
                !is_location || parameter.constraints.has_type(value)
            }
            _ => true,
        }
    }

    pub fn is_safe_text(&self, text: &str) -> bool {
        let may_name_file = text.len() <= MAX_PATH_BYTES && self.guard.may_name_file(text);
        !may_name_file && !is_outside_path(text) && !contains_foreign_address(text)
    }

    /// Sets the parameter at `index` in `arguments`, or removes it if `value` is `None`. Creates
    /// the containers that it needs, and returns its JSON pointer.
    pub fn set_value(
        &self,
        arguments: &mut Value,
        index: usize,
        value: Option<Value>,
    ) -> Option<String> {
        let parameter = &self.parameters[index];
        let Some(parent) = parameter.parent else {
            *arguments = value?;
            return Some(String::new());
        };

        let (container, container_pointer) = self.prepare_value(arguments, parent)?;
        let pointer = join_step(&container_pointer, &parameter.step);
        match value {
            Some(value) => self.set_child(container, index, value)?,
            None => {
                container
                    .as_object_mut()?
                    .shift_remove(parameter.get_member_name()?);
            }
        }
        Some(pointer)
    }

    /// Sets the parameter at `index` in `container`, which is a value of its parent.
    pub fn set_child(&self, container: &mut Value, index: usize, value: Value) -> Option<()> {
        let parameter = &self.parameters[index];
        *enter_step(container, &parameter.step)? = value;

        for name in &parameter.dependent_names {
            if container.get(name).is_none() {
                let dependent = self
                    .iter_members(parameter.parent?, name)
                    .find(|member| !member.is_pinned)?;
                container[name] = dependent.template.clone();
            }
        }
        Some(())
    }

    /// Returns the value of the parameter at `index` and its pointer, after giving it and its
    /// containers the parameter's variant.
    pub fn prepare_value<'v>(
        &self,
        arguments: &'v mut Value,
        index: usize,
    ) -> Option<(&'v mut Value, String)> {
        let parameter = &self.parameters[index];
        let (value, pointer) = match parameter.parent {
            None => (arguments, String::new()),
            Some(parent) => {
                let (container, pointer) = self.prepare_value(arguments, parent)?;
                (
                    enter_step(container, &parameter.step)?,
                    join_step(&pointer, &parameter.step),
                )
            }
        };

        if !parameter.constraints.has_type(value) {
            *value = parameter.template.clone();
        } else if let Value::Object(members) = value
            && !self.has_variant(index, members)
        {
            *value = self.convert_to_variant(index, members);
        }
        Some((value, pointer))
    }

    /// Returns whether `members` has the required members and the discriminator of the object
    /// parameter at `index`.
    fn has_variant(&self, index: usize, members: &Map<String, Value>) -> bool {
        let parameter = &self.parameters[index];
        let is_satisfied = |child: &usize| {
            let child = &self.parameters[*child];
            let Some(name) = child.get_member_name() else {
                return true;
            };
            members.get(name).map_or(!child.is_required, |member| {
                self.allows_member(index, name, member)
            })
        };
        !parameter.is_alternative || parameter.children.iter().all(is_satisfied)
    }

    /// Returns the template of the parameter at `index`, with the values of `members` that suit it.
    fn convert_to_variant(&self, index: usize, members: &Map<String, Value>) -> Value {
        let mut converted = self.parameters[index].template.clone();
        let Value::Object(converted_members) = &mut converted else {
            return converted;
        };

        for (name, member) in members {
            let is_pinned = self.iter_members(index, name).any(|child| child.is_pinned);
            let is_reusable =
                converted_members.contains_key(name) && self.allows_member(index, name, member);
            if is_pinned || is_reusable {
                converted_members.insert(name.clone(), member.clone());
            }
        }
        converted
    }

    fn allows_member(&self, index: usize, name: &str, member: &Value) -> bool {
        self.iter_members(index, name)
            .any(|child| child.constraints.allows(member))
    }

    /// Returns the variants of the member `name` of the parameter at `index`.
    fn iter_members(&self, index: usize, name: &str) -> impl Iterator<Item = &Parameter> {
        let children = self.parameters[index].children.iter();
        children
            .map(|child| &self.parameters[*child])
            .filter(move |child| child.get_member_name() == Some(name))
    }

    /// Returns the indexes of the parameters that a value at `pointer` may belong to.
    pub fn find_parameters(&self, pointer: &str) -> Vec<usize> {
        let mut indexes: Vec<usize> = self.iter_roots().collect();
        for segment in pointer.split('/').skip(1).map(unescape_segment) {
            let item_index = segment.parse::<usize>().ok();
            let is_match = |child: &usize| match &self.parameters[*child].step {
                Step::Member(name) => *name == segment,
                Step::Entry(_) => self.is_entry_key(*child, &segment),
                Step::TupleItem(index) => item_index == Some(*index),
                Step::Item(first_index) => item_index >= Some(*first_index),
                Step::Root => false,
            };
            let children = indexes
                .iter()
                .flat_map(|index| &self.parameters[*index].children);
            indexes = children.copied().filter(is_match).collect();
        }
        indexes
    }

    fn iter_roots(&self) -> impl Iterator<Item = usize> {
        (0..self.parameters.len()).take_while(|index| self.parameters[*index].parent.is_none())
    }

    fn is_entry_key(&self, entry_index: usize, key: &str) -> bool {
        let parent = self.parameters[entry_index].parent;
        parent.is_some_and(|parent| self.iter_members(parent, key).next().is_none())
    }

    /// Calls `visit` with each value in `arguments` and each parameter that has its type.
    pub fn visit_arguments(&self, arguments: &Value, visit: &mut dyn FnMut(usize, &Value)) {
        for root in self.iter_roots() {
            self.visit_value(root, arguments, visit);
        }
    }

    /// Returns whether `arguments` has a value for the parameter at `index`.
    pub fn is_in_arguments(&self, index: usize, arguments: &Value) -> bool {
        let mut is_present = false;
        self.visit_arguments(arguments, &mut |visited, _| is_present |= visited == index);
        is_present
    }

    fn visit_value(&self, index: usize, value: &Value, visit: &mut dyn FnMut(usize, &Value)) {
        let parameter = &self.parameters[index];
        if !parameter.constraints.has_type(value) {
            return;
        }
        visit(index, value);

        for &child in &parameter.children {
            let values: Vec<&Value> = match (&self.parameters[child].step, value) {
                (Step::Member(name), _) => Vec::from_iter(value.get(name)),
                (Step::TupleItem(index), _) => Vec::from_iter(value.get(index)),
                (Step::Item(index), Value::Array(items)) => items.iter().skip(*index).collect(),
                (Step::Entry(_), Value::Object(members)) => members
                    .iter()
                    .filter(|(key, _)| self.is_entry_key(child, key))
                    .map(|(_, member)| member)
                    .collect(),
                _ => Vec::new(),
            };
            for value in values {
                self.visit_value(child, value, visit);
            }
        }
    }

    /// Returns the parameters that have an expensive value at one of `pointers` in `arguments`.
    pub fn list_expensive_parameters(&self, arguments: &Value, pointers: &[String]) -> Vec<usize> {
        let mut indexes = Vec::new();
        let mut add_if_expensive = |index: usize, value: &Value| {
            if self.is_expensive(index, value) && !indexes.contains(&index) {
                indexes.push(index);
            }
        };

        for pointer in pointers {
            let Some(value) = arguments.pointer(pointer) else {
                continue;
            };
            for index in self.find_parameters(pointer) {
                // A server may convert a value of the wrong type, such as a number in a string.
                add_if_expensive(index, value);
                self.visit_value(index, value, &mut add_if_expensive);
            }
        }
        indexes
    }

    pub fn is_expensive(&self, index: usize, value: &Value) -> bool {
        let parameter = &self.parameters[index];
        let topic = parameter.topic;
        let is_expensive_quantity = |number: f64| is_expensive_number(topic, number);

        match value {
            Value::Number(number) => number.as_f64().is_some_and(is_expensive_quantity),
            Value::String(text) => {
                let is_quantity = parameter.constraints.is_numeric()
                    || Topic::infer_for_number(&parameter.name, "") == Topic::Workload
                    || topic == Topic::Duration;
                text.len() > MAX_CHEAP_TEXT_BYTES
                    || is_expensive_text(topic, text)
                    || (is_quantity && text.trim().parse().is_ok_and(is_expensive_quantity))
            }
            Value::Array(items) => items.len() > MAX_CHEAP_ITEMS,
            Value::Object(members) => members.len() > MAX_CHEAP_ITEMS,
            Value::Bool(is_set) => *is_set && is_blocking_flag(&parameter.name),
            Value::Null => topic == Topic::Timeout,
        }
    }

    /// Returns the case for `arguments`, which were derived from those of `source`. Returns `None`
    /// if the compiled schema disagrees with `violation`.
    pub fn create_case(
        &self,
        arguments: Value,
        violation: Option<Violation>,
        source: &Case,
        base: &Case,
    ) -> Option<Case> {
        let should_be_accepted = violation
            .as_ref()
            .is_none_or(|violation| violation.keyword == "format");
        if !arguments.is_object() || self.schema.accepts(&arguments) != Ok(should_be_accepted) {
            return None;
        }

        let varied = list_differences(&base.arguments, &arguments, "");
        let mut learned = source.list_retained_learned(&arguments);
        for argument in base.list_retained_learned(&arguments) {
            if !learned
                .iter()
                .any(|other| is_within(&argument.pointer, &other.pointer))
            {
                learned.push(argument);
            }
        }

        Some(Case {
            has_expensive_value: !self
                .list_expensive_parameters(&arguments, &varied)
                .is_empty(),
            arguments,
            violation,
            varied,
            learned,
        })
    }
}

fn join_step(pointer: &str, step: &Step) -> String {
    match step {
        Step::Root => String::new(),
        Step::Member(name) | Step::Entry(name) => join_pointer(pointer, name),
        Step::TupleItem(index) | Step::Item(index) => join_pointer(pointer, &index.to_string()),
    }
}

/// Returns the member or item of `container` that `step` leads to. A new one is `null`.
fn enter_step<'v>(container: &'v mut Value, step: &Step) -> Option<&'v mut Value> {
    match (step, container) {
        (Step::Member(name) | Step::Entry(name), Value::Object(members)) => {
            Some(members.entry(name).or_insert(Value::Null))
        }
        (Step::TupleItem(index) | Step::Item(index), Value::Array(items)) => {
            if *index == items.len() {
                items.push(Value::Null);
            }
            items.get_mut(*index)
        }
        _ => None,
    }
}
