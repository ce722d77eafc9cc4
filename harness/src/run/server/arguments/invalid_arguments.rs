//! Derives invalid arguments from valid ones. Each result has exactly one error.

use serde_json::{Value, json};

use super::file_guard::FileGuard;
use super::input_schema::{InputSchema, get_schema_type, is_required, iter_properties};
use super::path_parameters::qualify_name;
use super::schema_values::{ArgumentStyle, ValueGenerator};
use crate::transcript::get_array_items;

/// The maximum number of arguments of one tool or prompt that are omitted or made invalid, one in
/// each request.
pub const MAX_INVALID_VARIANTS: usize = 4;
/// The maximum nesting depth of the error inside an argument.
const MAX_INVALID_DEPTH: usize = 3;
/// The number of properties of each object that are considered for a nested error.
const MAX_SEARCHED_PROPERTIES: usize = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum InvalidArgumentKind {
    Missing,
    WrongType,
    /// A string that is not in the schema's `enum`.
    NotInEnum,
    OutOfRange,
}

pub struct InvalidArgumentGenerator<'a> {
    schema: InputSchema<'a>,
    kind: InvalidArgumentKind,
    guard: &'a FileGuard,
}

impl<'a> InvalidArgumentGenerator<'a> {
    pub fn new(root: &'a Value, kind: InvalidArgumentKind, guard: &'a FileGuard) -> Self {
        Self {
            schema: InputSchema { root },
            kind,
            guard,
        }
    }

    /// Returns variants of `valid_arguments`: first those with an invalid top-level argument, and
    /// then those with an error inside an array or object.
    pub fn generate(&self, valid_arguments: &Value) -> Vec<Value> {
        let root = self.schema.resolve(self.schema.root);
        let has_required = !get_array_items(&root["required"]).is_empty();

        let mut candidates = Vec::new();
        for (name, property) in iter_properties(root) {
            // A server may ignore an optional argument that it does not use.
            let may_be_ignored = self.kind == InvalidArgumentKind::WrongType
                && has_required
                && !is_required(root, name);
            // A server that does not validate an output path could write to a default path, or to
            // `[object Object]`.
            if !may_be_ignored && !self.schema.is_output_path(property, name) {
                candidates.push((name, property));
            }
        }

        let top_level_variants = candidates.iter().filter_map(|(name, property)| {
            self.invalidate_member(root, valid_arguments, name, property)
        });
        let nested_variants =
            candidates
                .iter()
                .take(MAX_SEARCHED_PROPERTIES)
                .filter_map(|(name, property)| {
                    self.invalidate_inside_argument(valid_arguments, name, property)
                });

        let max_variants = if has_required {
            MAX_INVALID_VARIANTS
        } else {
            1
        };
        top_level_variants
            .take(max_variants)
            .chain(nested_variants.take(max_variants))
            .collect()
    }

    /// Returns `valid_arguments` with an error inside the argument `name`, which is generated first
    /// if it is absent.
    fn invalidate_inside_argument(
        &self,
        valid_arguments: &Value,
        name: &str,
        property: &'a Value,
    ) -> Option<Value> {
        let valid_value = match valid_arguments.get(name) {
            Some(value) => value.clone(),
            None => ValueGenerator::new(self.schema.root, ArgumentStyle::Required, self.guard)
                .generate_value(property, name, 1)?,
        };
        let invalid_value = self.invalidate_nested_value(property, name, &valid_value, 1)?;
        with_member(valid_arguments, name, invalid_value)
    }

    /// Returns `object` with its member `name` removed or replaced by an invalid value.
    fn invalidate_member(
        &self,
        object_schema: &Value,
        object: &Value,
        name: &str,
        property: &'a Value,
    ) -> Option<Value> {
        let is_mandatory = is_required(object_schema, name) && property.get("default").is_none();
        if self.kind == InvalidArgumentKind::Missing && is_mandatory {
            return without_member(object, name);
        }
        with_member(object, name, self.generate_invalid_value(property)?)
    }

    /// Returns the array or object `value` with one error inside it. `value_name` is the parameter
    /// that holds it.
    fn invalidate_nested_value(
        &self,
        property: &'a Value,
        value_name: &str,
        value: &Value,
        depth: usize,
    ) -> Option<Value> {
        if depth > MAX_INVALID_DEPTH {
            return None;
        }
        let schema = self.schema.resolve(property);

        if let Some(first_item) = get_array_items(value).first() {
            let item_schema = &schema["items"];
            let mut array = value.clone();
            array[0] = self.generate_invalid_value(item_schema).or_else(|| {
                self.invalidate_nested_value(item_schema, value_name, first_item, depth + 1)
            })?;
            return Some(array);
        }

        for (name, property) in iter_properties(schema).take(MAX_SEARCHED_PROPERTIES) {
            let may_be_ignored =
                self.kind == InvalidArgumentKind::WrongType && !is_required(schema, name);
            if may_be_ignored
                || self
                    .schema
                    .is_output_path(property, &qualify_name(value_name, name))
            {
                continue;
            }
            if let Some(object) = self.invalidate_member(schema, value, name, property) {
                return Some(object);
            }
            if let Some(member) = value.get(name)
                && let Some(invalid_member) =
                    self.invalidate_nested_value(property, name, member, depth + 1)
            {
                return with_member(value, name, invalid_member);
            }
        }
        None
    }

    /// Returns a value with this generator's kind of error, if `property` has a constraint of that
    /// kind.
    fn generate_invalid_value(&self, property: &'a Value) -> Option<Value> {
        let schema = self.schema.resolve(property);
        match (self.kind, get_schema_type(schema)) {
            // The values in both `WrongType` arms stay invalid even if the server coerces types.
            (InvalidArgumentKind::WrongType, "object" | "array") => Some(json!(7)),
            (InvalidArgumentKind::WrongType, "string" | "number" | "integer" | "boolean") => {
                Some(json!({"mcproof": true}))
            }
            (InvalidArgumentKind::NotInEnum, _) if schema["enum"][0].is_string() => self
                .guard
                .choose_text("mcproof-not-a-choice")
                .map(Value::from),
            (InvalidArgumentKind::OutOfRange, _) => {
                let minimum = schema["minimum"]
                    .as_i64()
                    .filter(|minimum| minimum.unsigned_abs() < 1_000_000)?;
                Some(json!(minimum - 1))
            }
            _ => None,
        }
    }
}

fn with_member(object: &Value, name: &str, value: Value) -> Option<Value> {
    let mut members = object.as_object()?.clone();
    members.insert(name.into(), value);
    Some(members.into())
}

fn without_member(object: &Value, name: &str) -> Option<Value> {
    let mut members = object.as_object()?.clone();
    members.shift_remove(name);
    Some(members.into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nested_values_are_also_made_invalid() {
        let schema = json!({
            "properties": {
                "edits": {"type": "array", "items": {"$ref": "#/$defs/edit"}},
                "undo": {"$ref": "#/$defs/edit"},
            },
            "required": ["edits"],
            "$defs": {
                "edit": {
                    "properties": {"kind": {"type": "string", "enum": ["add"]}},
                    "required": ["kind"],
                },
            },
        });
        let guard = FileGuard::default();
        let valid =
            ValueGenerator::new(&schema, ArgumentStyle::Required, &guard).generate_arguments();
        let generate = |kind| InvalidArgumentGenerator::new(&schema, kind, &guard).generate(&valid);

        let missing = [
            json!({}),
            json!({"edits": [{}]}),
            json!({"edits": [{"kind": "add"}], "undo": {}}),
        ];
        assert_eq!(generate(InvalidArgumentKind::Missing), missing);
        assert_eq!(
            generate(InvalidArgumentKind::WrongType),
            [json!({"edits": 7}), json!({"edits": [7]})]
        );
        assert_eq!(
            generate(InvalidArgumentKind::NotInEnum)[0],
            json!({"edits": [{"kind": "mcproof-not-a-choice"}]})
        );
    }
}
