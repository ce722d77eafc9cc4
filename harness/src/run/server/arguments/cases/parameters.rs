//! Expands a tool's input schema into a tree of parameters, with one node for each variant and type
//! of each member or item.

use std::collections::VecDeque;

use serde_json::Value;

use super::constraints::Constraints;
use super::topics::{Topic, may_be_host, must_keep_value};
use crate::run::server::arguments::argument_generator::ArgumentGenerator;
use crate::run::server::arguments::input_schema::InputSchema;
use crate::run::server::arguments::learned::Name;
use crate::run::server::arguments::path_parameters::{PathKind, classify_parameter, qualify_name};
use crate::run::server::arguments::schema_values::{ArgumentStyle, ValueGenerator};
use crate::run::server::arguments::schema_view::SchemaView;
use crate::transcript::get_array_items;

/// The limits on the tree. The parameters nearest to the root are kept.
const MAX_PARAMETERS: usize = 512;
const MAX_DEPTH: usize = 6;
const MAX_VARIANTS: usize = 16;
const MAX_TUPLE_ITEMS: usize = 16;
/// The limit on the values in all templates together.
const MAX_TEMPLATE_NODES: usize = 20_000;
const MAX_DESCRIPTION_BYTES: usize = 1024;
const MAX_EXAMPLES: usize = 8;
const TYPES: [&str; 7] = [
    "string", "number", "boolean", "object", "array", "null", "integer",
];

/// How a parameter's value is reached from that of its parent.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Step {
    Root,
    Member(String),
    /// Any member of a map. A new one gets this key.
    Entry(String),
    TupleItem(usize),
    /// Any item of an array, from this index on.
    Item(usize),
}

pub struct Parameter {
    /// The path that reports show, such as `filter.tags[]`.
    pub label: String,
    /// The name of the member. An item or a map entry has that of its container.
    pub name: Name,
    pub description: String,
    pub step: Step,
    pub parent: Option<usize>,
    pub children: Vec<usize>,
    pub constraints: Constraints,
    pub topic: Topic,
    /// The simplest value. It is `null` for a pinned path.
    pub template: Value,
    /// The schema's default and examples.
    pub examples: Vec<Value>,
    /// The members that the parent must have if it has this one.
    pub dependent_names: Vec<String>,
    pub is_required: bool,
    /// The value is never varied: it is hinted, an output path, a file name, a port or the like.
    pub is_pinned: bool,
    /// The value has a pinned member, directly or indirectly, that may be an output path.
    pub contains_pinned: bool,
    /// The schema has other variants for the same value.
    pub is_alternative: bool,
    pub may_be_host: bool,
}

impl Parameter {
    pub fn get_member_name(&self) -> Option<&str> {
        match &self.step {
            Step::Member(name) => Some(name),
            _ => None,
        }
    }

    /// Returns whether the parameter takes only the values of its topic, and no other text.
    pub fn has_closed_topic(&self) -> bool {
        self.topic.is_address() || Topic::from_format(&self.constraints.format).is_some()
    }

    /// Returns whether the parameter takes any text of a suitable length.
    pub fn is_free_text(&self) -> bool {
        self.constraints.type_name == "string"
            && self.constraints.choices.is_empty()
            && !self.has_closed_topic()
    }
}

/// A member or item whose variants have not been added to the tree yet.
#[derive(Clone)]
struct PendingProperty<'a> {
    schema: SchemaView<'a>,
    parent: Option<usize>,
    step: Step,
    label: String,
    /// The name by which paths are recognised.
    qualified_name: String,
    /// The description of the array or map that holds the value.
    container_description: &'a str,
    dependent_names: Vec<String>,
    is_required: bool,
    is_hinted: bool,
    depth: usize,
}

/// Returns the parameters of a tool. Each comes after its parent, and the roots come first.
pub fn build_parameters(
    generator: &ArgumentGenerator<'_>,
    tool_name: &str,
    root: &Value,
) -> Vec<Parameter> {
    let mut builder = TreeBuilder {
        generator,
        tool_name,
        root,
        parameters: Vec::new(),
        pending: VecDeque::new(),
        template_node_count: 0,
    };
    builder.pending.push_back(PendingProperty {
        schema: SchemaView::new(root),
        parent: None,
        step: Step::Root,
        label: String::new(),
        qualified_name: String::new(),
        container_description: "",
        dependent_names: Vec::new(),
        is_required: true,
        is_hinted: false,
        depth: 0,
    });

    while !builder.is_full()
        && let Some(property) = builder.pending.pop_front()
    {
        builder.add_property(&property);
    }
    builder.parameters
}

struct TreeBuilder<'a> {
    generator: &'a ArgumentGenerator<'a>,
    tool_name: &'a str,
    root: &'a Value,
    parameters: Vec<Parameter>,
    pending: VecDeque<PendingProperty<'a>>,
    template_node_count: usize,
}

impl<'a> TreeBuilder<'a> {
    fn is_full(&self) -> bool {
        self.parameters.len() >= MAX_PARAMETERS || self.template_node_count >= MAX_TEMPLATE_NODES
    }

    fn create_value_generator(&self) -> ValueGenerator<'a> {
        ValueGenerator::new(self.root, ArgumentStyle::Required, self.generator.guard)
            .with_hints(&self.generator.hints.parameters, self.generator.revision)
    }

    fn add_property(&mut self, property: &PendingProperty<'a>) {
        let variants = property.schema.list_variants(self.root, MAX_VARIANTS);
        let is_path = variants
            .iter()
            .any(|variant| self.is_pinned_path(property, variant));

        for variant in &variants {
            for type_name in list_types(variant, &property.step) {
                if self.is_full() {
                    return;
                }
                let Some(mut parameter) =
                    self.create_parameter(property, variant, type_name, is_path)
                else {
                    continue;
                };
                parameter.is_alternative = variants.len() > 1;
                self.insert_parameter(parameter, property, variant);
            }
        }
    }

    fn is_pinned_path(&self, property: &PendingProperty<'a>, variant: &SchemaView<'a>) -> bool {
        let name = &property.qualified_name;
        let schema = InputSchema { root: self.root };
        // An output location with a `format` such as `uri` is pinned too.
        let is_output_location = variant.get_type() == "string"
            && !variant.has_choices()
            && classify_parameter(name, "", get_description(property, variant))
                .is_some_and(|kind| kind != PathKind::File);
        is_output_location || schema.classify_path(variant, name).is_some()
    }

    fn create_parameter(
        &mut self,
        property: &PendingProperty<'a>,
        variant: &SchemaView<'a>,
        type_name: &'static str,
        is_path: bool,
    ) -> Option<Parameter> {
        let name = match &property.step {
            Step::Member(name) => Name::new(name),
            _ => Name::new(&property.qualified_name),
        };
        let description = get_description(property, variant);
        let constraints = Constraints::new(variant, type_name);
        let topic = if constraints.is_numeric() {
            Topic::infer_for_number(&name, description)
        } else {
            Topic::from_format(&constraints.format)
                .unwrap_or_else(|| Topic::infer_for_string(&name, description))
        };

        // A number or a boolean can be used as an IP address or as a file descriptor.
        let is_untyped_location = variant.list_types().is_empty()
            && !variant.has_choices()
            && Topic::infer_for_string(&name, description).is_location();
        if is_untyped_location && type_name != "string" {
            return None;
        }

        let mut template = Value::Null;
        if !is_path && type_name != "null" {
            let mut generator = self.create_value_generator();
            let value = generator.generate_variant(
                variant,
                type_name,
                &property.qualified_name,
                property.depth,
            );
            self.template_node_count += generator.get_node_count();
            template = value?;
        }

        let examples = get_array_items(variant.get("examples"))
            .iter()
            .take(MAX_EXAMPLES);
        let scalar_examples = examples.chain([variant.get("default")]).filter(|example| {
            example.is_number()
                || example
                    .as_str()
                    .is_some_and(|text| text.len() <= MAX_DESCRIPTION_BYTES)
        });
        let keeps_value = constraints.choices.is_empty() && must_keep_value(&name, type_name);

        Some(Parameter {
            label: property.label.clone(),
            description: description.into(),
            step: property.step.clone(),
            parent: property.parent,
            children: Vec::new(),
            topic,
            template,
            examples: scalar_examples.cloned().collect(),
            dependent_names: property.dependent_names.clone(),
            is_required: property.is_required,
            is_pinned: is_path || property.is_hinted || keeps_value,
            contains_pinned: false,
            is_alternative: false,
            may_be_host: may_be_host(&name, description),
            name,
            constraints,
        })
    }

    fn insert_parameter(
        &mut self,
        parameter: Parameter,
        property: &PendingProperty<'a>,
        variant: &SchemaView<'a>,
    ) {
        let index = self.parameters.len();
        if let Some(parent) = parameter.parent {
            self.parameters[parent].children.push(index);
        }

        let mut ancestor = parameter.parent.filter(|_| parameter.is_pinned);
        while let Some(ancestor_index) = ancestor {
            self.parameters[ancestor_index].contains_pinned = true;
            ancestor = self.parameters[ancestor_index].parent;
        }

        let has_children = !parameter.is_pinned
            && parameter.constraints.choices.is_empty()
            && property.depth < MAX_DEPTH
            && self.pending.len() < MAX_PARAMETERS;
        let child = PendingProperty {
            schema: SchemaView::default(),
            parent: Some(index),
            container_description: get_description(property, variant),
            dependent_names: Vec::new(),
            is_required: false,
            depth: property.depth + 1,
            ..property.clone()
        };
        // A value without a schema is expanded only at the top, because it could nest without end.
        let is_declared = !variant.list_types().is_empty() || property.step == Step::Root;
        match parameter.constraints.type_name {
            "object" if has_children && is_declared => self.queue_members(variant, &child),
            "array" if has_children && is_declared => self.queue_items(variant, &child),
            _ => {}
        }
        self.parameters.push(parameter);
    }

    fn queue_members(&mut self, object: &SchemaView<'a>, child: &PendingProperty<'a>) {
        let names = object.collect_property_names();
        let required_names = object.collect_required_names();
        let is_top_level = child.depth == 1;
        let tool_hint = self.generator.hints.tools.get(self.tool_name);
        let hinted_arguments = tool_hint.and_then(|hint| hint.arguments.as_ref());
        let prefix = if is_top_level {
            String::new()
        } else {
            format!("{}.", child.label)
        };

        for name in names.iter().copied().take(MAX_PARAMETERS) {
            let schema = object.get_property(name);
            let is_tool_hint = is_top_level
                && hinted_arguments.is_some_and(|arguments| arguments.contains_key(name));
            let dependent_names = object.list_dependent_names(name);
            self.pending.push_back(PendingProperty {
                step: Step::Member(name.into()),
                label: format!("{prefix}{name}"),
                qualified_name: qualify_name(&child.qualified_name, name),
                container_description: "",
                dependent_names: dependent_names.into_iter().map(String::from).collect(),
                is_required: required_names.contains(name),
                is_hinted: is_tool_hint
                    || self
                        .create_value_generator()
                        .find_hint(name, &schema)
                        .is_some(),
                schema,
                ..child.clone()
            });
        }

        let value_schema = object.get_map_value();
        let has_value_schema = value_schema.get_parts().iter().any(|part| {
            part.as_object()
                .is_some_and(|keywords| !keywords.is_empty())
        });
        let is_map = has_value_schema || (names.is_empty() && !is_top_level);
        if is_map && let Some(key) = self.create_value_generator().generate_map_key(object, 0) {
            self.pending.push_back(PendingProperty {
                schema: value_schema,
                step: Step::Entry(key),
                label: format!("{prefix}*"),
                ..child.clone()
            });
        }
    }

    fn queue_items(&mut self, array: &SchemaView<'a>, child: &PendingProperty<'a>) {
        let tuple_length = array.count_tuple_items();
        for index in 0..tuple_length.min(MAX_TUPLE_ITEMS) {
            self.pending.push_back(PendingProperty {
                schema: array.get_item(index),
                step: Step::TupleItem(index),
                label: format!("{}[{index}]", child.label),
                ..child.clone()
            });
        }

        let schema = array.get_item(tuple_length);
        if tuple_length == 0 || !schema.get_parts().is_empty() {
            self.pending.push_back(PendingProperty {
                schema,
                step: Step::Item(tuple_length),
                label: format!("{}[]", child.label),
                ..child.clone()
            });
        }
    }
}

/// Returns the types to generate for `variant`. An empty name stands for its `enum` values.
fn list_types(variant: &SchemaView<'_>, step: &Step) -> Vec<&'static str> {
    let declared = variant.list_types();
    if *step == Step::Root {
        return vec!["object"];
    }
    if variant.has_choices() && declared.len() != 1 {
        return vec![""];
    }
    if declared.is_empty() {
        return TYPES
            .into_iter()
            .filter(|name| *name != "integer")
            .collect();
    }

    let find_type = |name: &&str| TYPES.into_iter().find(|known| known == name);
    declared.iter().filter_map(find_type).collect()
}

fn get_description<'a>(property: &PendingProperty<'a>, variant: &SchemaView<'a>) -> &'a str {
    let description = variant.get("description").as_str();
    let description = description.unwrap_or(property.container_description);
    &description[..description.floor_char_boundary(MAX_DESCRIPTION_BYTES)]
}
