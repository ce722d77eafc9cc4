//! A seeded property test: a validator confirms each change that the comparison classifies as safe.
//! An input schema must still accept every generated value that it accepted, and an output schema
//! must not accept a new one.

use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;
use serde_json::{Map, Value, json};

use super::{Direction, compare_schemas};
use crate::report::Severity;

const CHANGE_COUNT: usize = 4000;
const VALUE_COUNT: usize = 250;
const NAMES: [&str; 3] = ["a", "b", "ab"];
const TYPES: [&str; 7] = [
    "object", "array", "string", "number", "integer", "boolean", "null",
];

/// Generates values and schemas from small alphabets, so that values often lie on the boundaries of
/// schemas.
struct RandomSource(TestRunner);

impl RandomSource {
    fn pick_index(&mut self, count: usize) -> usize {
        (0..count).new_tree(&mut self.0).unwrap().current()
    }

    fn pick_one<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.pick_index(choices.len())].clone()
    }

    fn generate_list(&mut self, mut generate_item: impl FnMut(&mut Self) -> Value) -> Value {
        let mut items: Vec<_> = (0..=self.pick_index(3))
            .map(|_| generate_item(self))
            .collect();
        items.sort_by_key(Value::to_string);
        items.dedup();
        items.into()
    }

    fn generate_value(&mut self, depth: u32) -> Value {
        match self.pick_index(if depth == 0 { 3 } else { 7 }) {
            0 => self.pick_one(&[json!(null), json!(true), json!(false)]),
            1 => self.pick_one(&[
                json!(-1),
                json!(0),
                json!(1),
                json!(1.5),
                json!(2),
                json!(3),
                json!(4),
            ]),
            2 => self.pick_one(&["", "a", "b", "ab", "abc"]).into(),
            3 | 4 => (0..self.pick_index(4))
                .map(|_| self.generate_value(depth - 1))
                .collect(),
            _ => (0..self.pick_index(4))
                .map(|_| (self.pick_one(&NAMES), self.generate_value(depth - 1)))
                .collect(),
        }
    }

    /// `may_refer` is false where a `$ref` could form a cycle that does not descend into the value.
    fn generate_schema(&mut self, depth: u32, may_refer: bool) -> Value {
        match self.pick_index(12) {
            0 => self.pick_one(&[true, false]).into(),
            _ => (0..=self.pick_index(3))
                .map(|_| self.generate_constraint(depth, may_refer))
                .collect(),
        }
    }

    fn generate_constraint(&mut self, depth: u32, may_refer: bool) -> (&'static str, Value) {
        let inner_depth = depth.saturating_sub(1);
        match self.pick_index(if depth == 0 { 10 } else { 22 }) {
            0 => ("type", self.pick_one(&TYPES).into()),
            1 => (
                "type",
                self.generate_list(|random| random.pick_one(&TYPES).into()),
            ),
            2 => (
                "enum",
                self.generate_list(|random| random.generate_value(1)),
            ),
            3 => ("const", self.generate_value(0)),
            4 => (
                self.pick_one(&[
                    "minimum",
                    "maximum",
                    "exclusiveMinimum",
                    "exclusiveMaximum",
                    "multipleOf",
                ]),
                self.pick_one(&[json!(1), json!(1.5), json!(2), json!(4)]),
            ),
            5 => (
                self.pick_one(&[
                    "minLength",
                    "maxLength",
                    "minItems",
                    "maxItems",
                    "minProperties",
                    "maxProperties",
                ]),
                self.pick_index(3).into(),
            ),
            6 => ("pattern", self.pick_one(&["^a", "b$"]).into()),
            7 => (
                "required",
                self.generate_list(|random| random.pick_one(&NAMES).into()),
            ),
            8 if may_refer => ("$ref", "#/$defs/shared".into()),
            8 | 9 => (
                self.pick_one(&["uniqueItems", "additionalProperties"]),
                self.pick_one(&[true, false]).into(),
            ),
            10..=12 => (
                "properties",
                (0..=self.pick_index(2))
                    .map(|_| {
                        (
                            self.pick_one(&NAMES),
                            self.generate_schema(inner_depth, true),
                        )
                    })
                    .collect(),
            ),
            13 => (
                "patternProperties",
                json!({self.pick_one(&["^a", "b$"]): self.generate_schema(inner_depth, true)}),
            ),
            14 | 15 => (
                self.pick_one(&["items", "additionalProperties"]),
                self.generate_schema(inner_depth, true),
            ),
            16 => (
                "prefixItems",
                self.generate_list(|random| random.generate_schema(inner_depth, true)),
            ),
            17 => (
                self.pick_one(&["contains", "propertyNames", "unevaluatedProperties"]),
                self.generate_schema(inner_depth, true),
            ),
            18 => (
                self.pick_one(&["not", "if", "then", "else"]),
                self.generate_schema(inner_depth, may_refer),
            ),
            _ => (
                self.pick_one(&["anyOf", "oneOf", "allOf"]),
                self.generate_list(|random| random.generate_schema(inner_depth, may_refer)),
            ),
        }
    }

    /// Removes, replaces or adds one constraint in a random subschema of `schema`.
    fn mutate_schema(&mut self, schema: &mut Value) {
        let mut pointers = Vec::new();
        crate::schema::walk_schema(schema, "", &mut |pointer, _| {
            pointers.push(pointer.to_owned())
        });
        if pointers.is_empty() {
            return;
        }

        let pointer = self.pick_one(&pointers);
        let constraints: &mut Map<_, _> = schema
            .pointer_mut(&pointer)
            .and_then(Value::as_object_mut)
            .unwrap();
        let keywords: Vec<_> = constraints.keys().cloned().collect();
        let is_replacement = self.pick_index(3) > 0 && !keywords.is_empty();
        let replaced_keyword = is_replacement.then(|| self.pick_one(&keywords));
        if let Some(keyword) = &replaced_keyword {
            constraints.shift_remove(keyword);
        }

        // If no attempt generates the replaced keyword again, the mutation is a removal.
        for _ in 0..20 {
            let (keyword, value) = self.generate_constraint(1, false);
            if replaced_keyword
                .as_ref()
                .is_none_or(|replaced| replaced == keyword)
            {
                constraints.insert(keyword.to_owned(), value);
                break;
            }
        }
    }
}

fn build_document([property, shared]: &[Value; 2]) -> Value {
    json!({"type": "object", "properties": {"v": property}, "$defs": {"shared": shared}})
}

/// If the change from `old` to `new` is classified as safe, asserts that no element of `values`
/// contradicts that.
///
/// Returns whether the change is safe and really changes the set of accepted values.
fn verify_change(old: &Value, new: &Value, direction: Direction, values: &[Value]) -> bool {
    let differences = compare_schemas("", old, new, direction);
    if old == new
        || differences
            .iter()
            .any(|difference| difference.severity != Severity::Safe)
    {
        return false;
    }

    let schemas = if direction == Direction::Input {
        [old, new]
    } else {
        [new, old]
    };
    let [subset, superset] = schemas.map(|schema| jsonschema::draft202012::new(schema).unwrap());
    let mut has_common_value = false;
    let mut has_extra_value = false;
    for value in values {
        if subset.is_valid(value) {
            assert!(
                superset.is_valid(value),
                "{direction:?}: {value} shows that this is not safe\nold: {old}\nnew: {new}"
            );
            has_common_value = true;
        } else {
            has_extra_value |= superset.is_valid(value);
        }
    }
    has_common_value && has_extra_value
}

#[test]
fn a_safe_change_rejects_no_old_input_and_allows_no_new_output() {
    let mut random = RandomSource(TestRunner::deterministic());
    let values: Vec<_> = (0..VALUE_COUNT)
        .map(|_| json!({"v": random.generate_value(2)}))
        .collect();

    let mut effective_input_changes = 0;
    let mut effective_output_changes = 0;
    for _ in 0..CHANGE_COUNT {
        let old_parts = [
            random.generate_schema(2, true),
            random.generate_schema(1, false),
        ];
        let mut new_parts = old_parts.clone();
        for _ in 0..=random.pick_index(2) {
            let part_index = usize::from(random.pick_index(5) == 0);
            random.mutate_schema(&mut new_parts[part_index]);
        }

        let old = build_document(&old_parts);
        let new = build_document(&new_parts);
        effective_input_changes +=
            usize::from(verify_change(&old, &new, Direction::Input, &values));
        effective_output_changes +=
            usize::from(verify_change(&old, &new, Direction::Output, &values));
    }

    for count in [effective_input_changes, effective_output_changes] {
        assert!(
            count >= CHANGE_COUNT / 20,
            "only {count} safe changes altered the set of accepted values"
        );
    }
}
