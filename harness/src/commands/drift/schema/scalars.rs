//! Compares the constraints on a value as a whole: enumerations, bounds, patterns and formats.

use std::cmp::Ordering;

use indexmap::IndexSet;
use mcproof_wire::Revision;
use serde_json::{Number, Value, json};

use super::expand::Branch;
use super::keywords::{OPAQUE_KEYWORD_GROUPS, SCALAR_KEYWORDS};
use super::undecidable::UndecidableReason;
use super::{Comparison, MAYBE_NARROWER, NARROWER, OLD, OldAndNew, UNDECIDABLE, WIDER};
use crate::commands::drift::difference::describe_value_change;
use crate::schema::CompiledSchema;
use crate::text::summarize_names;

/// A keyword that limits one end of a range, such as `minimum` or `maxLength`, with its value.
#[derive(Clone, Copy)]
struct Bound<'a> {
    keyword: &'static str,
    limit: &'a Value,
}

/// A position on the number line. The order of the fields is the order of comparison.
#[derive(PartialEq, PartialOrd)]
struct Position {
    /// The integer part is compared first, because floats would round large integers.
    floor: i128,
    value: f64,
    /// 1 for just above `value`, -1 for just below it, and 0 for `value` itself.
    offset: i8,
}

impl Bound<'_> {
    fn is_lower(self) -> bool {
        self.keyword.starts_with("min") || self.keyword == "exclusiveMinimum"
    }

    /// Returns whether this is a minimum size of 0, which every value satisfies.
    fn is_redundant(self) -> bool {
        matches!(self.keyword, "minLength" | "minItems" | "minProperties") && self.limit == 0
    }

    /// Returns the position of the outermost value that the bound allows. `is_integer` means that
    /// values are integers.
    fn get_position(self, is_integer: bool) -> Position {
        let value = self.limit.as_f64().unwrap_or_default();
        let floor = self
            .limit
            .as_number()
            .and_then(Number::as_i128)
            .unwrap_or(value.floor() as i128);
        let offset = match self.keyword {
            "exclusiveMinimum" => 1,
            "exclusiveMaximum" => -1,
            _ => 0,
        };
        if !is_integer || value.abs() >= i128::MAX as f64 {
            return Position {
                floor,
                value,
                offset,
            };
        }

        let integer = if value.fract() == 0.0 {
            floor + i128::from(offset)
        } else {
            floor + i128::from(self.is_lower())
        };
        Position {
            floor: integer,
            value: 0.0,
            offset: 0,
        }
    }

    /// Returns `Greater` if this bound allows fewer values than `other`, which limits the same end
    /// of the range.
    fn compare_tightness(self, other: Self, is_integer: bool) -> Ordering {
        let order = self
            .get_position(is_integer)
            .partial_cmp(&other.get_position(is_integer))
            .unwrap_or(Ordering::Equal);
        if self.is_lower() {
            order
        } else {
            order.reverse()
        }
    }
}

fn format_values<'a>(values: impl IntoIterator<Item = &'a &'a Value>) -> String {
    let texts: Vec<_> = values.into_iter().map(|value| value.to_string()).collect();
    summarize_names(&texts.iter().map(String::as_str).collect::<Vec<_>>())
}

/// Compiles the constraints of `branch` on a scalar, except for `enum` and `const`.
fn compile_scalar_constraints(branch: &Branch<'_>) -> Result<CompiledSchema, UndecidableReason> {
    let mut constraints = Vec::new();
    for keyword in SCALAR_KEYWORDS {
        constraints.extend(
            branch
                .iter_values(keyword)
                .map(|value| json!({keyword: value})),
        );
    }
    // `allOf` must not be empty.
    constraints.push(json!({}));
    CompiledSchema::new(&json!({"allOf": constraints}), Revision::NEWEST)
        .ok_or(UndecidableReason::InvalidConstraint)
}

/// Returns the `values` that at least one of `schemas` accepts.
fn filter_accepted<'a>(
    schemas: &[CompiledSchema],
    values: impl IntoIterator<Item = &'a Value>,
) -> Result<Vec<&'a Value>, UndecidableReason> {
    let mut accepted_values = Vec::new();
    for value in values {
        for schema in schemas {
            if schema.accepts(value)? {
                accepted_values.push(value);
                break;
            }
        }
    }
    Ok(accepted_values)
}

/// Returns the possible values of the type `type_name` in `branch`, or `None` if there are
/// infinitely many.
fn list_possible_values<'a>(branch: &Branch<'a>, type_name: &str) -> Option<Vec<&'a Value>> {
    static BOOLEANS: [Value; 2] = [Value::Bool(false), Value::Bool(true)];
    match branch.get_enum_values(type_name) {
        None if type_name == "boolean" => Some(BOOLEANS.iter().collect()),
        values => values,
    }
}

/// Returns whether [`compile_scalar_constraints`] covers every constraint of `branch` on a scalar.
fn has_only_simple_constraints(branch: &Branch<'_>) -> bool {
    let mut other_keywords = OPAQUE_KEYWORD_GROUPS
        .iter()
        .copied()
        .flatten()
        .chain(&["format"]);
    branch.overlapping_one_ofs.is_empty()
        && other_keywords.all(|keyword| branch.iter_values(keyword).next().is_none())
}

/// Compares a scalar type value by value, if the source side enumerates all its values. Returns
/// whether it did so.
pub(super) fn compare_enumerated_values<'a>(
    comparison: &mut Comparison<'a>,
    path: &str,
    type_name: &str,
    branches: &OldAndNew<Vec<&Branch<'a>>>,
) -> Result<bool, UndecidableReason> {
    let (source, target) = comparison.get_source_and_target();
    let is_applicable = matches!(type_name, "string" | "number" | "boolean")
        && branches[source]
            .iter()
            .all(|branch| list_possible_values(branch, type_name).is_some())
        && branches
            .iter()
            .flatten()
            .all(|branch| has_only_simple_constraints(branch));
    if !is_applicable {
        return Ok(false);
    }

    let mut values: OldAndNew<IndexSet<&Value>> = Default::default();
    // The target branches that do not enumerate their values.
    let mut unbounded_schemas = Vec::new();
    for (side, side_branches) in branches.iter().enumerate() {
        for branch in side_branches {
            let schema = compile_scalar_constraints(branch)?;
            match list_possible_values(branch, type_name) {
                Some(possible_values) => {
                    values[side].extend(filter_accepted(&[schema], possible_values)?)
                }
                None => unbounded_schemas.push(schema),
            }
        }
    }

    comparison.count_steps(values[source].len() * unbounded_schemas.len())?;
    if !unbounded_schemas.is_empty() {
        let (effect, change) = if source == OLD {
            (WIDER, "is no longer")
        } else {
            (NARROWER, "is now")
        };
        comparison.add_difference(
            effect,
            path,
            format!("it {change} limited to {}", format_values(&values[source])),
        );

        let accepted_values = filter_accepted(&unbounded_schemas, values[source].iter().copied())?;
        values[target].extend(accepted_values);
    }
    compare_value_sets(comparison, path, &values);
    Ok(true)
}

fn compare_value_sets(
    comparison: &mut Comparison<'_>,
    path: &str,
    [old, new]: &OldAndNew<IndexSet<&Value>>,
) {
    if !old.is_subset(new) {
        comparison.add_difference(
            NARROWER,
            path,
            format!("it can no longer be {}", format_values(old.difference(new))),
        );
    }
    if !new.is_subset(old) {
        comparison.add_difference(
            WIDER,
            path,
            format!("it can now be {}", format_values(new.difference(old))),
        );
    }
}

pub(super) fn compare_value_constraints(
    comparison: &mut Comparison<'_>,
    path: &str,
    type_name: &str,
    pair: OldAndNew<&Branch<'_>>,
) {
    // The type `null` has only one value, so no constraint can narrow it further.
    if type_name == "null" {
        return;
    }

    match pair.map(|branch| branch.get_enum_values(type_name).map(IndexSet::from_iter)) {
        [Some(old), Some(new)] => compare_value_sets(comparison, path, &[old, new]),
        [None, Some(new)] => comparison.add_difference(
            NARROWER,
            path,
            format!("it is now limited to {}", format_values(&new)),
        ),
        [Some(old), None] => comparison.add_difference(
            WIDER,
            path,
            format!("it is no longer limited to {}", format_values(&old)),
        ),
        [None, None] => {}
    }

    match type_name {
        "number" => compare_number_constraints(comparison, path, pair),
        "string" => {
            compare_size_bounds(comparison, path, pair, ["minLength", "maxLength"]);
            compare_conditions(comparison, path, pair, "pattern");
            compare_conditions(comparison, path, pair, "format");
        }
        "array" => compare_size_bounds(comparison, path, pair, ["minItems", "maxItems"]),
        "object" => compare_size_bounds(comparison, path, pair, ["minProperties", "maxProperties"]),
        _ => {}
    }
}

fn compare_number_constraints(
    comparison: &mut Comparison<'_>,
    path: &str,
    pair: OldAndNew<&Branch<'_>>,
) {
    let [was_integer, is_integer] = pair.map(Branch::is_integer);
    if is_integer && !was_integer {
        comparison.add_difference(NARROWER, path, "it must now be an integer");
    } else if was_integer && !is_integer {
        comparison.add_difference(WIDER, path, "it need no longer be an integer");
    }

    let are_both_integers = was_integer && is_integer;
    compare_bound(
        comparison,
        path,
        pair,
        &["minimum", "exclusiveMinimum"],
        are_both_integers,
    );
    compare_bound(
        comparison,
        path,
        pair,
        &["maximum", "exclusiveMaximum"],
        are_both_integers,
    );
    compare_conditions(comparison, path, pair, "multipleOf");
    compare_conditions(comparison, path, pair, "format");
}

fn compare_size_bounds(
    comparison: &mut Comparison<'_>,
    path: &str,
    pair: OldAndNew<&Branch<'_>>,
    keywords: [&'static str; 2],
) {
    for keyword in keywords {
        compare_bound(comparison, path, pair, &[keyword], true);
    }
}

/// Compares the tightest bound of each side. All `keywords` limit the same end of a range.
fn compare_bound(
    comparison: &mut Comparison<'_>,
    path: &str,
    pair: OldAndNew<&Branch<'_>>,
    keywords: &[&'static str],
    is_integer: bool,
) {
    let [old, new] = pair.map(|branch| {
        let bounds = keywords.iter().flat_map(|keyword| {
            branch
                .iter_values(keyword)
                .map(|limit| Bound { keyword, limit })
        });
        bounds
            .filter(|bound| !bound.is_redundant())
            .max_by(|left, right| left.compare_tightness(*right, is_integer))
    });

    let (effect, keyword) = match (old, new) {
        (None, None) => return,
        (None, Some(new)) => (NARROWER, new.keyword),
        (Some(old), None) => (WIDER, old.keyword),
        (Some(old), Some(new)) => match new.compare_tightness(old, is_integer) {
            Ordering::Equal => return,
            Ordering::Greater => (NARROWER, old.keyword),
            Ordering::Less => (WIDER, old.keyword),
        },
    };
    let change = match (old, new) {
        (Some(old), Some(new)) if old.keyword != new.keyword => {
            format!("{} became `{}` {}", old.limit, new.keyword, new.limit)
        }
        _ => describe_value_change(old.map(|bound| bound.limit), new.map(|bound| bound.limit)),
    };
    comparison.add_difference(effect, path, format!("`{keyword}` {change}"));
}

/// Compares a `keyword` for which each occurrence adds a condition, such as `pattern` or
/// `multipleOf`.
fn compare_conditions(
    comparison: &mut Comparison<'_>,
    path: &str,
    pair: OldAndNew<&Branch<'_>>,
    keyword: &str,
) {
    let [old, new] = pair.map(|branch| branch.iter_values(keyword).collect::<IndexSet<_>>());
    let effect = match (
        implies_conditions(&old, &new),
        implies_conditions(&new, &old),
    ) {
        (true, true) => return,
        (true, false) => WIDER,
        // Some validators enforce a format, and some do not.
        (false, true) if keyword == "format" => MAYBE_NARROWER,
        (false, true) => NARROWER,
        (false, false) => UNDECIDABLE,
    };

    let change = describe_value_change(
        old.difference(&new).next().copied(),
        new.difference(&old).next().copied(),
    );
    comparison.add_difference(effect, path, format!("`{keyword}` {change}"));
}

/// Returns whether a value that satisfies all `premises` satisfies all `conclusions`.
/// `multipleOf: 4` implies `multipleOf: 2`.
fn implies_conditions(premises: &IndexSet<&Value>, conclusions: &IndexSet<&Value>) -> bool {
    let is_multiple = |number: &Value, divisor: &Value| match (number.as_u64(), divisor.as_u64()) {
        (Some(number), Some(divisor)) => number.checked_rem(divisor) == Some(0),
        _ => false,
    };
    conclusions.iter().all(|conclusion| {
        premises.contains(conclusion)
            || premises
                .iter()
                .any(|premise| is_multiple(premise, conclusion))
    })
}
