//! Compares two JSON Schemas. An input schema may safely accept more values, and an output schema
//! fewer.
//!
//! Both schemas are expanded into alternatives ([`expand`]). For each JSON type, the alternatives
//! of the two sides are paired ([`alternatives`]), and each pair is compared constraint by
//! constraint ([`scalars`], [`structures`]).
//!
//! A value must satisfy all constraints of an alternative, so if every difference is safe, the
//! whole change is safe. A difference that cannot be proven safe is risky. The comparison does no
//! I/O.

mod alternatives;
mod annotations;
mod expand;
mod keywords;
mod scalars;
#[cfg(test)]
mod soundness;
mod structures;
#[cfg(test)]
mod tests;
mod undecidable;

use std::collections::HashSet;

use indexmap::IndexSet;
use serde_json::Value;

use self::alternatives::compare_by_type;
use self::annotations::collect_annotations;
use self::expand::{Branch, Document};
use self::keywords::{TYPES, validate_document};
use self::undecidable::{MAX_DEPTH, UndecidableReason};
use super::difference::{Difference, describe_value_change};
use crate::report::Severity::{self, Breaking, Risky, Safe};
use crate::schema::resolve_reference;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    /// A tool's arguments, which are always an object.
    Input,
    Output,
}

/// The severity of a difference in each direction.
#[derive(Clone, Copy)]
struct Effect {
    input: Severity,
    output: Severity,
}

const NARROWER: Effect = Effect {
    input: Breaking,
    output: Safe,
};
const MAYBE_NARROWER: Effect = Effect {
    input: Risky,
    output: Safe,
};
const WIDER: Effect = Effect {
    input: Safe,
    output: Risky,
};
const UNDECIDABLE: Effect = Effect {
    input: Risky,
    output: Risky,
};

/// A part of the old schema, and the corresponding part of the new one. The indexes are [`OLD`] and
/// [`NEW`].
type OldAndNew<T> = [T; 2];
const OLD: usize = 0;
const NEW: usize = 1;

/// Returns the differences between two canonical schemas. Their paths start with `path`.
pub fn compare_schemas(
    path: &str,
    old: &Value,
    new: &Value,
    direction: Direction,
) -> Vec<Difference> {
    if old == new {
        return Vec::new();
    }

    let documents = [old, new].map(Document::new);
    let mut comparison = Comparison {
        direction,
        documents,
        visited: IndexSet::new(),
        in_progress: Vec::new(),
        differences: Vec::new(),
    };
    if old.get("$schema") != new.get("$schema") {
        let change = describe_value_change(old.get("$schema"), new.get("$schema"));
        comparison.add_difference(
            UNDECIDABLE,
            path,
            format!("`$schema` {change}; a client may not know the dialect"),
        );
    }
    if let Err(reason) = comparison.compare_roots(path) {
        comparison.report_undecidable(path, &reason);
    }

    let mut differences = comparison.differences;
    if differences.is_empty() {
        differences.push(if collect_annotations(old) == collect_annotations(new) {
            Difference::new(
                Safe,
                path,
                "it is written differently, and allows the same values",
            )
        } else {
            Difference::new(
                Risky,
                path,
                "an annotation changed in a subschema that applies to no value",
            )
        });
    }
    differences.sort();
    differences.dedup();
    differences
}

/// Identifies the subschemas of each side at one position, by their addresses.
type SchemaAddresses = OldAndNew<Vec<*const Value>>;

/// The state of one comparison. The functions of the submodules add to it.
struct Comparison<'a> {
    direction: Direction,
    documents: OldAndNew<Document<'a>>,
    /// The subschemas that have been compared. Their differences are reported only at the first
    /// path that reached them.
    visited: IndexSet<SchemaAddresses>,
    /// The stack of subschemas that are being compared, with references resolved. It detects
    /// reference cycles.
    in_progress: Vec<SchemaAddresses>,
    differences: Vec<Difference>,
}

impl<'a> Comparison<'a> {
    fn add_difference(&mut self, effect: Effect, path: &str, reason: impl Into<String>) {
        let severity = match self.direction {
            Direction::Input => effect.input,
            Direction::Output => effect.output,
        };
        self.differences
            .push(Difference::new(severity, path, reason));
    }

    fn report_undecidable(&mut self, path: &str, reason: &UndecidableReason) {
        self.add_difference(
            UNDECIDABLE,
            path,
            format!("it cannot be proven safe: {reason}"),
        );
    }

    /// Returns the *source* side, whose values must all be valid on the other side, and then that
    /// *target* side.
    fn get_source_and_target(&self) -> (usize, usize) {
        match self.direction {
            Direction::Input => (OLD, NEW),
            Direction::Output => (NEW, OLD),
        }
    }

    /// Counts steps that concern both sides against the limit of the old document.
    fn count_steps(&self, count: usize) -> Result<(), UndecidableReason> {
        self.documents[OLD].count_steps(count)
    }

    fn compare_roots(&mut self, path: &str) -> Result<(), UndecidableReason> {
        let [old, new] = self.documents.each_ref().map(|document| document.root);
        validate_document(old)?;
        validate_document(new)?;

        let type_names: &[_] = if self.direction == Direction::Input {
            &["object"]
        } else {
            &TYPES
        };
        let branches = self.expand_schemas([&[old], &[new]])?;
        compare_by_type(self, path, type_names, &branches)
    }

    /// Compares the schemas for the value at `path`. On each side, the value must match all of the
    /// given schemas.
    fn compare_subschemas(&mut self, path: &str, schemas: OldAndNew<&[&'a Value]>) {
        let resolved_addresses = [OLD, NEW].map(|side| {
            let root = self.documents[side].root;
            schemas[side]
                .iter()
                .map(|schema| std::ptr::from_ref(resolve_bare_reference(root, schema)))
                .collect()
        });
        if self.in_progress.contains(&resolved_addresses) {
            return;
        }

        let addresses = schemas.map(|side| {
            side.iter()
                .map(|schema| std::ptr::from_ref(*schema))
                .collect()
        });
        let is_first_visit = self.visited.insert(addresses);
        if !is_first_visit || self.are_same(schemas) {
            return;
        }

        self.in_progress.push(resolved_addresses);
        let outcome = self
            .expand_schemas(schemas)
            .and_then(|branches| compare_by_type(self, path, &TYPES, &branches));
        if let Err(reason) = outcome {
            self.report_undecidable(path, &reason);
        }
        self.in_progress.pop();
    }

    fn expand_schemas(
        &self,
        [old, new]: OldAndNew<&[&'a Value]>,
    ) -> Result<OldAndNew<Vec<Branch<'a>>>, UndecidableReason> {
        if self.in_progress.len() > MAX_DEPTH {
            return Err(UndecidableReason::TooDeep);
        }
        Ok([
            self.documents[OLD].expand_schemas(old, 0)?,
            self.documents[NEW].expand_schemas(new, 0)?,
        ])
    }

    /// Compares the values of a `keyword` that the comparison cannot analyze, so that only equality
    /// is safe.
    fn compare_opaque_keyword(
        &mut self,
        path: &str,
        keyword: &str,
        [old, new]: OldAndNew<Vec<&'a Value>>,
    ) {
        if self.are_same([&old, &new]) {
            return;
        }

        let (effect, change) = if old.is_empty() {
            (MAYBE_NARROWER, "was added, which may rule out values")
        } else if new.is_empty() {
            (WIDER, "was removed, which may allow more values")
        } else {
            (UNDECIDABLE, "changed in a way that cannot be proven safe")
        };
        self.add_difference(effect, path, format!("`{keyword}` {change}"));
    }

    /// Returns whether `old` and `new` are equal, and everything that they refer to is equal too.
    fn are_same(&self, [old, new]: OldAndNew<&[&'a Value]>) -> bool {
        if old != new {
            return false;
        }

        let mut pending = old.to_vec();
        let mut followed_references = HashSet::new();
        while let Some(value) = pending.pop() {
            if self.count_steps(1).is_err() {
                return false;
            }
            match value {
                Value::Array(items) => pending.extend(
                    items
                        .iter()
                        .filter(|item| item.is_object() || item.is_array()),
                ),
                Value::Object(members) => pending.extend(members.values()),
                _ => {}
            }

            let Some(reference) = value["$ref"].as_str() else {
                continue;
            };
            let is_new_reference = followed_references.insert(reference);
            if is_new_reference {
                match self
                    .documents
                    .each_ref()
                    .map(|document| resolve_reference(document.root, reference))
                {
                    [Some(old_target), Some(new_target)] if old_target == new_target => {
                        pending.push(old_target)
                    }
                    _ => return false,
                }
            }
        }
        true
    }

    /// Runs `compare`, and returns its differences without keeping them or marking any subschema as
    /// visited.
    fn run_tentatively(
        &mut self,
        compare: impl FnOnce(&mut Self) -> Result<(), UndecidableReason>,
    ) -> Result<Vec<Difference>, UndecidableReason> {
        let visited_count = self.visited.len();
        let difference_count = self.differences.len();
        let outcome = compare(self);

        self.visited.truncate(visited_count);
        let differences = self.differences.split_off(difference_count);
        outcome.map(|()| differences)
    }
}

/// Returns the target of `schema` if `$ref` is its only keyword, and otherwise `schema`.
fn resolve_bare_reference<'a>(root: &'a Value, schema: &'a Value) -> &'a Value {
    let has_one_keyword = schema.as_object().is_some_and(|members| members.len() == 1);
    match schema["$ref"].as_str() {
        Some(reference) if has_one_keyword => resolve_reference(root, reference).unwrap_or(schema),
        _ => schema,
    }
}
