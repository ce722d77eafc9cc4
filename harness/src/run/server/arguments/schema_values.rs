//! Generates the simplest valid value for a JSON Schema. The fuzzer's cases are variations of it.

use heck::ToSnakeCase;
use mcproof_wire::Revision;
use serde_json::{Map, Value, json};

use super::addresses::{contains_foreign_address, is_example_address, is_outside_path};
use super::example_values::{
    generate_value_from_name, get_format_example, get_name_example, is_host_parameter,
};
use super::file_guard::{FileGuard, contains_string, list_alternatives};
use super::input_schema::{InputSchema, fits_property, is_required, iter_properties};
use super::path_parameters::{PathKind, classify_parameter, qualify_name};
use super::random::Random;
use super::schema_view::SchemaView;
use super::string_patterns::StringPattern;
use crate::transcript::NON_ASCII_TEXT;

/// The limits on the nesting depth and on the number of values in one set of arguments.
const MAX_DEPTH: usize = 8;
const MAX_NODES: usize = 2000;
/// From this depth on, arrays are as short as possible, which ends a recursive schema.
const MIN_SHORTEST_ARRAY_DEPTH: usize = MAX_DEPTH - 2;
/// Reading this many property names or `enum` values counts as one node.
const LISTED_ITEMS_PER_NODE: usize = 64;
/// The number of random matches that are tried if the simplest match of a `pattern` is unusable.
const MAX_PATTERN_ATTEMPTS: usize = 16;
/// Optional properties are generated only in objects whose nesting depth is less than this.
const MAX_OPTIONAL_DEPTH: usize = 2;
/// The limit on the length of a generated string or array.
const MAX_LENGTH: u64 = 256;
/// The limit on the part of a temporary file's name that comes from the parameter's name.
const MAX_STEM_LENGTH: usize = 32;
/// The extensions that are tried in order until an output path matches its `pattern`.
const FILE_EXTENSIONS: [&str; 10] = [
    "", ".txt", ".json", ".csv", ".md", ".html", ".png", ".jpg", ".pdf", ".zip",
];
/// The values that are tried in order for a string that has a `pattern` and is not a path, before
/// one is generated from the pattern.
const PATTERN_CANDIDATES: [&str; 10] = [
    "example",
    "EXAMPLE",
    "Example",
    "1",
    "12345",
    "a",
    "AB",
    "ABC",
    "2025-01-15",
    "1.0.0",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ArgumentStyle {
    /// Only the required properties.
    Required,
    /// Every property.
    Full,
    /// Every property, with the lowest number, the last `enum` choice, and non-ASCII text.
    Boundary,
}

pub struct ValueGenerator<'a> {
    schema: InputSchema<'a>,
    style: ArgumentStyle,
    node_count: usize,
    /// Which branch of each `anyOf`, `oneOf` and `if` to follow.
    variant_index: usize,
    /// The index of the current item in an array with `uniqueItems`. Each gives different values.
    unique_index: usize,
    guard: &'a FileGuard,
    /// The user's values by parameter name, and the revision that determines the schema's dialect.
    hinted_parameters: Option<(&'a Map<String, Value>, Revision)>,
}

impl<'a> ValueGenerator<'a> {
    pub fn new(root: &'a Value, style: ArgumentStyle, guard: &'a FileGuard) -> Self {
        Self {
            schema: InputSchema { root },
            style,
            node_count: 0,
            variant_index: 0,
            unique_index: 0,
            guard,
            hinted_parameters: None,
        }
    }

    pub fn with_hints(self, parameters: &'a Map<String, Value>, revision: Revision) -> Self {
        Self {
            hinted_parameters: Some((parameters, revision)),
            ..self
        }
    }

    pub(super) fn with_variant(self, variant_index: usize) -> Self {
        Self {
            variant_index,
            ..self
        }
    }

    /// Returns a measure of the work done so far.
    pub(super) fn get_node_count(&self) -> usize {
        self.node_count
    }

    /// Returns the hinted values that match a top-level parameter.
    pub fn collect_hinted_arguments(&self) -> Map<String, Value> {
        let properties = iter_properties(self.schema.resolve(self.schema.root));
        properties
            .filter_map(|(name, property)| {
                let value = self.find_hint(name, &SchemaView::new(property))?;
                Some((name.clone(), value))
            })
            .collect()
    }

    pub fn requires_output_path(&self) -> bool {
        let root = self.schema.resolve(self.schema.root);
        iter_properties(root).any(|(name, property)| {
            is_required(root, name) && self.schema.is_output_path(property, name)
        })
    }

    /// Returns an object of arguments. Not every keyword is supported, so the caller must validate
    /// it.
    pub fn generate_arguments(&mut self) -> Value {
        self.generate_value(self.schema.root, "", 0)
            .filter(Value::is_object)
            .unwrap_or(json!({}))
    }

    pub(super) fn find_hint(&self, name: &str, property: &SchemaView<'_>) -> Option<Value> {
        let (parameters, revision) = self.hinted_parameters?;
        let value = parameters.get(name)?;
        let fits_part = |part: &&Value| fits_property(self.schema.root, part, value, revision);
        property
            .get_parts()
            .iter()
            .all(fits_part)
            .then(|| value.clone())
    }

    /// Returns a value for the parameter `name`, or `None` if every value that `property` allows
    /// could name an existing file.
    pub(super) fn generate_value(
        &mut self,
        property: &'a Value,
        name: &str,
        depth: usize,
    ) -> Option<Value> {
        let variant = self.select_variant(&SchemaView::new(property))?;
        self.generate_variant(&variant, variant.get_type(), name, depth)
    }

    fn select_variant(&self, property: &SchemaView<'a>) -> Option<SchemaView<'a>> {
        property.get_variant(self.schema.root, self.variant_index)
    }

    /// Like [`Self::generate_value`], for one variant of a property and one of its types.
    pub(super) fn generate_variant(
        &mut self,
        schema: &SchemaView<'a>,
        type_name: &str,
        name: &str,
        depth: usize,
    ) -> Option<Value> {
        self.node_count += 1;
        if depth > MAX_DEPTH || self.node_count > MAX_NODES {
            return Some(Value::Null);
        }

        if let Some(kind) = self.schema.classify_path(schema, name) {
            let path = self.generate_temp_path(schema, name, kind);
            if path.is_some() || kind != PathKind::File {
                return path;
            }
        }

        if let Some(value) = self.choose_declared_value(schema, name) {
            self.count_copied_value(value);
            return Some(value.clone());
        }
        if schema.has_choices() {
            return None;
        }

        Some(match type_name {
            "object" => self.generate_object(schema, name, depth),
            "array" => self.generate_array(schema, name, depth),
            "integer" => self.generate_number(schema, true),
            "number" => self.generate_number(schema, false),
            "boolean" => false.into(),
            "null" => Value::Null,
            _ => self.generate_string(schema, name)?.into(),
        })
    }

    /// Counts a long value as several nodes, because references can repeat it any number of times.
    fn count_copied_value(&mut self, value: &Value) {
        self.node_count += value.to_string().len() / MAX_LENGTH as usize;
    }

    /// Returns the schema's `const`, default, example or `enum` choice. The author's values are the
    /// most likely to work.
    fn choose_declared_value(&mut self, schema: &SchemaView<'a>, name: &str) -> Option<&'a Value> {
        let prefers_suggestion = self.style != ArgumentStyle::Boundary
            && self.unique_index == 0
            && schema.get_constant().is_none()
            && !is_host_parameter(name);
        if prefers_suggestion {
            let suggestions = [schema.get("default"), &schema.get("examples")[0]];
            if let Some(suggestion) = suggestions
                .into_iter()
                .find(|value| self.is_safe_suggestion(value, name))
            {
                return Some(suggestion);
            }
        }

        let mut choices = schema.list_choices();
        self.node_count += choices.len() / LISTED_ITEMS_PER_NODE;
        if self.style == ArgumentStyle::Boundary {
            choices.reverse();
        }
        let first_index = self.unique_index.checked_rem(choices.len())?;
        choices.rotate_left(first_index);
        choices
            .into_iter()
            .find(|choice| !contains_string(choice, &|text| self.guard.is_existing_file(text)))
    }

    /// Returns false for a default or example that is `null` or `true`, or that may name a host or
    /// a file.
    fn is_safe_suggestion(&self, value: &Value, name: &str) -> bool {
        let names_host = value.to_string().contains("://");
        let names_file = || contains_string(value, &|text| self.guard.may_name_file(text));
        !value.is_null()
            && *value != true
            && !names_host
            && !has_path_member(value, name)
            && !names_file()
    }

    /// Returns a path in the temporary directory, or an array of one such path. Returns `None` if
    /// `property` allows none.
    fn generate_temp_path(
        &self,
        property: &SchemaView<'a>,
        name: &str,
        kind: PathKind,
    ) -> Option<Value> {
        let directory = self.guard.create_temp_directory()?;
        let (base, extensions) = if kind == PathKind::OutputDirectory {
            (directory.to_path_buf(), &[""][..])
        } else {
            // The conversion removes path separators and dots, so the path cannot leave the
            // directory.
            let stem: String = name.to_snake_case().chars().take(MAX_STEM_LENGTH).collect();
            (
                directory.join(format!("mcproof-{stem}")),
                &FILE_EXTENSIONS[..],
            )
        };

        let string_schema = self.schema.get_element(property);
        let pattern = StringPattern::compile(string_schema.get_text("pattern"));
        let max_length = string_schema.get("maxLength").as_u64().unwrap_or(u64::MAX);
        let is_allowed = |path: &String| {
            path.chars().count() as u64 <= max_length
                && pattern
                    .as_ref()
                    .is_none_or(|pattern| pattern.is_match(path))
        };
        let path = extensions
            .iter()
            .map(|extension| format!("{}{extension}", base.display()))
            .find(is_allowed)?;

        let is_array = property.get_type() == "array";
        Some(if is_array { json!([path]) } else { json!(path) })
    }

    fn generate_object(
        &mut self,
        schema: &SchemaView<'a>,
        object_name: &str,
        depth: usize,
    ) -> Value {
        let names = schema.collect_property_names();
        self.node_count += names.len() / LISTED_ITEMS_PER_NODE;
        let mut required_names = schema.collect_required_names();
        for name in required_names.clone() {
            required_names.extend(schema.list_dependent_names(name));
        }
        let min_members = schema.get("minProperties").as_u64().unwrap_or(0);
        let mut missing_count = (min_members as usize).saturating_sub(required_names.len());
        let includes_optional = self.style != ArgumentStyle::Required && depth < MAX_OPTIONAL_DEPTH;

        let mut object = Map::new();
        for name in names {
            if self.node_count > MAX_NODES {
                break;
            }
            let property = schema.get_property(name);
            if let Some(value) = self.find_hint(name, &property) {
                self.node_count += 1;
                self.count_copied_value(&value);
                object.insert(name.into(), value);
                continue;
            }

            let is_required = required_names.contains(name);
            if !is_required && !includes_optional && missing_count == 0 {
                continue;
            }
            let Some(variant) = self.select_variant(&property) else {
                continue;
            };
            let qualified_name = qualify_name(object_name, name);
            if !is_required
                && self
                    .schema
                    .classify_path(&variant, &qualified_name)
                    .is_some()
            {
                continue;
            }

            let type_name = variant.get_type();
            if let Some(value) =
                self.generate_variant(&variant, type_name, &qualified_name, depth + 1)
            {
                object.insert(name.into(), value);
                missing_count = missing_count.saturating_sub(usize::from(!is_required));
            }
        }

        for index in 0..missing_count.min(MAX_LENGTH as usize) {
            object.extend(self.generate_map_entry(schema, object_name, index, depth));
        }
        object.into()
    }

    fn generate_map_entry(
        &mut self,
        schema: &SchemaView<'a>,
        object_name: &str,
        index: usize,
        depth: usize,
    ) -> Option<(String, Value)> {
        if self.node_count > MAX_NODES {
            return None;
        }
        let key = self.generate_map_key(schema, index)?;
        let variant = self.select_variant(&schema.get_map_value())?;
        let value = self.generate_variant(&variant, variant.get_type(), object_name, depth + 1)?;
        Some((key, value))
    }

    /// Returns a name for a member that `properties` does not list. Each `index` gives another.
    pub(super) fn generate_map_key(
        &mut self,
        schema: &SchemaView<'a>,
        index: usize,
    ) -> Option<String> {
        let pattern_schema = json!({"pattern": schema.get_map_key_pattern()});
        let key_schema = match schema.get("propertyNames") {
            Value::Null => &pattern_schema,
            names_schema => names_schema,
        };

        let mut generator =
            ValueGenerator::new(self.schema.root, ArgumentStyle::Required, self.guard);
        generator.unique_index = index;
        generator.node_count = self.node_count;
        let key_variant = generator.select_variant(&SchemaView::new(key_schema))?;
        let key = generator.generate_variant(&key_variant, "string", "", MAX_DEPTH);
        self.node_count = generator.node_count;
        key?.as_str().map(String::from)
    }

    fn generate_array(&mut self, schema: &SchemaView<'a>, name: &str, depth: usize) -> Value {
        let min_items = schema.get("minItems").as_u64().unwrap_or(0).min(MAX_LENGTH) as usize;
        let may_be_empty = self.style == ArgumentStyle::Boundary
            || *schema.get("maxItems") == 0
            || depth >= MIN_SHORTEST_ARRAY_DEPTH;
        let min_length = if may_be_empty {
            min_items
        } else {
            min_items.max(1)
        };
        let length = schema
            .count_tuple_items()
            .max(min_length)
            .min(MAX_NODES.saturating_sub(self.node_count));

        let outer_index = self.unique_index;
        let mut items = Vec::new();
        for index in 0..length {
            if *schema.get("uniqueItems") == true {
                self.unique_index = outer_index + index;
            }
            if let Some(variant) = self.select_variant(&schema.get_item(index)) {
                items.extend(self.generate_variant(&variant, variant.get_type(), name, depth + 1));
            }
        }
        self.unique_index = outer_index;
        items.into()
    }

    fn generate_number(&self, schema: &SchemaView<'_>, is_integer: bool) -> Value {
        let step = schema
            .get("multipleOf")
            .as_f64()
            .filter(|step| *step > 0.0)
            .unwrap_or(1.0);
        let minimum = schema.get("minimum").as_f64().or(schema
            .get("exclusiveMinimum")
            .as_f64()
            .map(|limit| limit + step));
        let maximum = schema.get("maximum").as_f64().or(schema
            .get("exclusiveMaximum")
            .as_f64()
            .map(|limit| limit - step));

        // The maximum is not used as a boundary value, because it is often a count or duration that
        // makes a call expensive.
        let preferred = if self.style == ArgumentStyle::Boundary {
            minimum.filter(|minimum| minimum.abs() < 1e9).unwrap_or(0.0)
        } else {
            step
        };
        let number = match (minimum, maximum) {
            (Some(minimum), Some(maximum)) if minimum > maximum => f64::midpoint(minimum, maximum),
            _ => preferred
                .max(minimum.unwrap_or(f64::MIN))
                .min(maximum.unwrap_or(f64::MAX)),
        };
        let number = number + step * self.unique_index as f64;
        let number = if schema.get("multipleOf").is_null() {
            number
        } else {
            (number / step).ceil() * step
        };

        if is_integer || number.fract() == 0.0 {
            json!(number.ceil() as i64)
        } else {
            json!(number)
        }
    }

    fn generate_string(&mut self, schema: &SchemaView<'_>, name: &str) -> Option<String> {
        let example =
            get_format_example(schema.get_text("format")).or_else(|| get_name_example(name));
        if let Some(pattern) = StringPattern::compile(schema.get_text("pattern")) {
            return self.generate_match(schema, &pattern, example, name);
        }
        if let Some(example) = example {
            let alternatives = list_alternatives(example).into_iter();
            return alternatives
                .filter(|text| !self.guard.may_name_file(text))
                .nth(self.unique_index);
        }

        let text = if self.style == ArgumentStyle::Boundary {
            format!("{NON_ASCII_TEXT} \"quoted\"\nsecond line")
        } else {
            "example".into()
        };
        let min_length = schema
            .get("minLength")
            .as_u64()
            .unwrap_or(0)
            .min(MAX_LENGTH) as usize;
        let max_length = schema.get("maxLength").as_u64().unwrap_or(MAX_LENGTH) as usize;
        let resize = |text: String| -> String {
            let length = text.chars().count().max(min_length).min(max_length);
            text.chars()
                .chain(std::iter::repeat('x'))
                .take(length)
                .collect()
        };
        list_alternatives(&text)
            .into_iter()
            .map(resize)
            .filter(|text| !self.guard.may_name_file(text))
            .nth(self.unique_index)
    }

    /// Returns a string that matches `pattern`. If there is none that is safe, returns `example` or
    /// an empty string, which the schema will reject.
    fn generate_match(
        &mut self,
        schema: &SchemaView<'_>,
        pattern: &StringPattern,
        example: Option<&str>,
        name: &str,
    ) -> Option<String> {
        let min_length = schema.get("minLength").as_u64().unwrap_or(0);
        let max_length = schema.get("maxLength").as_u64().unwrap_or(u64::MAX);
        let is_address = is_host_parameter(name) || example.is_some_and(is_example_address);
        let is_usable = |text: &String| {
            (min_length..=max_length).contains(&(text.chars().count() as u64))
                && pattern.is_match(text)
                && (!is_address || is_example_address(text))
                && !contains_foreign_address(text)
                && !is_outside_path(text)
                && !self.guard.may_name_file(text)
        };

        let min_repeats = min_length.min(MAX_LENGTH) as usize;
        let shortest_length = pattern
            .generate_simplest(0)
            .map_or(0, |text| text.chars().count());
        let simplest =
            pattern.generate_simplest(min_repeats.max(1).saturating_sub(shortest_length));
        let mut random = Random::new(0, "pattern");
        let mut attempt_count = 0;
        let random_matches = (0..MAX_PATTERN_ATTEMPTS).filter_map(|_| {
            attempt_count += 1;
            pattern.generate_random(&mut random, min_repeats + 4)
        });

        let text = example
            .map(list_alternatives)
            .unwrap_or_default()
            .into_iter()
            .chain(PATTERN_CANDIDATES.map(String::from))
            .chain(simplest)
            .chain(random_matches)
            .filter(is_usable)
            .nth(self.unique_index);
        self.node_count += attempt_count;
        text.or_else(|| self.guard.choose_text(example.unwrap_or_default()))
    }
}

/// Returns whether an object inside `value` has a member whose name indicates a file or an output
/// path.
fn has_path_member(value: &Value, value_name: &str) -> bool {
    match value {
        Value::Array(items) => items.iter().any(|item| has_path_member(item, value_name)),
        Value::Object(members) => members.iter().any(|(name, member)| {
            classify_parameter(&qualify_name(value_name, name), "", "").is_some()
                || has_path_member(member, name)
        }),
        _ => false,
    }
}

/// Returns the name and a value for the prompt argument `descriptor`, or `None` if the argument
/// must be omitted.
pub fn generate_prompt_argument(descriptor: &Value, guard: &FileGuard) -> Option<(String, Value)> {
    let name = descriptor["name"].as_str()?;
    let description = descriptor["description"].as_str().unwrap_or_default();
    let is_output_path =
        classify_parameter(name, "", description).is_some_and(|kind| kind != PathKind::File);
    if !is_output_path {
        return Some((name.into(), generate_value_from_name(name, guard).into()));
    }
    if descriptor["required"] != true {
        return None;
    }

    let schema = json!({"type": "string", "description": description});
    let path = ValueGenerator::new(&schema, ArgumentStyle::Required, guard)
        .generate_value(&schema, name, 1)?;
    Some((name.into(), path))
}
