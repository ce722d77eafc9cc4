//! Expands a schema into alternatives, by resolving `$ref`, `allOf`, `anyOf` and each `oneOf` whose
//! alternatives are disjoint. Each alternative, or *branch*, is a list of plain schemas that a
//! value must all match.

use std::cell::Cell;
use std::collections::HashSet;

use mcproof_wire::support::pattern::has_type;
use serde_json::{Map, Value};

use super::keywords::{KeywordRole, TYPES, get_role, validate_keyword};
use super::undecidable::{MAX_ALTERNATIVES, MAX_DEPTH, MAX_STEPS, UndecidableReason};
use crate::schema::resolve_reference;
use crate::transcript::get_array_items;

/// One alternative of a schema.
#[derive(Clone, Default)]
pub struct Branch<'a> {
    /// The schemas that a value must all match.
    pub parts: Vec<&'a Value>,
    /// The value of each `oneOf` that was not expanded, because its alternatives may overlap.
    pub overlapping_one_ofs: Vec<&'a Value>,
}

impl<'a> Branch<'a> {
    /// Returns the value of `keyword` in each part that has it.
    pub fn iter_values(&self, keyword: &str) -> impl Iterator<Item = &'a Value> {
        self.parts.iter().filter_map(move |part| part.get(keyword))
    }

    /// Returns whether every `type` keyword includes at least one of `type_names`.
    fn declares_any_type(&self, type_names: &[&str]) -> bool {
        let is_listed = |name: &Value| type_names.iter().any(|type_name| name == type_name);
        self.iter_values("type")
            .all(|types| is_listed(types) || get_array_items(types).iter().any(is_listed))
    }

    /// Returns whether a number must be an integer.
    pub fn is_integer(&self) -> bool {
        !self.declares_any_type(&["number"])
    }

    pub fn allows_type(&self, type_name: &str) -> bool {
        let subtype_name = if type_name == "number" {
            "integer"
        } else {
            type_name
        };
        self.declares_any_type(&[type_name, subtype_name])
            && self
                .get_enum_values(type_name)
                .is_none_or(|values| !values.is_empty())
    }

    /// Returns the values of the type `type_name` that every `enum` and `const` allows, or `None`
    /// if there are no such keywords.
    pub fn get_enum_values(&self, type_name: &str) -> Option<Vec<&'a Value>> {
        let mut lists = self
            .iter_values("enum")
            .map(get_array_items)
            .chain(self.iter_values("const").map(std::slice::from_ref));
        let mut values: Vec<_> = lists
            .next()?
            .iter()
            .filter(|value| has_type(value, type_name))
            .collect();
        for list in lists {
            let allowed_values: HashSet<_> = list.iter().collect();
            values.retain(|value| allowed_values.contains(value));
        }
        Some(values)
    }

    pub fn iter_required(&self) -> impl Iterator<Item = &'a str> {
        self.iter_values("required")
            .flat_map(get_array_items)
            .filter_map(Value::as_str)
    }

    /// Returns a phrase that identifies this alternative: by a required member with a `const`, or
    /// else by `type_name`.
    pub fn describe_alternative(&self, type_name: &str) -> String {
        for name in self.iter_required() {
            if let Some(tag) = self
                .get_property_schemas(name)
                .into_iter()
                .find_map(|schema| schema.get("const"))
            {
                return format!("the alternative whose `{name}` is {tag}");
            }
        }
        format!("an alternative of type {type_name}")
    }

    /// Returns the schemas that `properties` declares for the member `name`.
    pub fn get_property_schemas(&self, name: &str) -> Vec<&'a Value> {
        self.iter_values("properties")
            .filter_map(|properties| properties.get(name))
            .collect()
    }

    /// Returns the branch that a value matches if it matches both `self` and `other`.
    fn intersect(&self, other: &Self) -> Self {
        let mut parts = self.parts.clone();
        for &part in &other.parts {
            if !self
                .parts
                .iter()
                .any(|&existing| std::ptr::eq(existing, part))
            {
                parts.push(part);
            }
        }
        Self {
            parts,
            overlapping_one_ofs: [&self.overlapping_one_ofs[..], &other.overlapping_one_ofs]
                .concat(),
        }
    }
}

/// A root schema, against which references are resolved.
pub struct Document<'a> {
    pub root: &'a Value,
    /// Whether `$schema` names draft 7 or an earlier draft.
    is_old_dialect: bool,
    step_count: Cell<usize>,
}

impl<'a> Document<'a> {
    pub fn new(root: &'a Value) -> Self {
        let is_old_dialect = root["$schema"]
            .as_str()
            .is_some_and(|uri| uri.contains("draft-0"));
        Self {
            root,
            is_old_dialect,
            step_count: Cell::new(0),
        }
    }

    /// Adds `count` to the steps taken so far, and fails if the total exceeds the limit.
    pub fn count_steps(&self, count: usize) -> Result<(), UndecidableReason> {
        self.step_count
            .set(self.step_count.get().saturating_add(count));
        if self.step_count.get() > MAX_STEPS {
            Err(UndecidableReason::TooManySteps)
        } else {
            Ok(())
        }
    }

    /// Returns the alternatives for a value that must match all of `schemas`.
    pub fn expand_schemas(
        &self,
        schemas: &[&'a Value],
        depth: usize,
    ) -> Result<Vec<Branch<'a>>, UndecidableReason> {
        let mut branches = vec![Branch::default()];
        for schema in schemas {
            branches = self.combine_branches(&branches, &self.expand_schema(schema, depth)?)?;
        }
        Ok(branches)
    }

    fn expand_schema(
        &self,
        schema: &'a Value,
        depth: usize,
    ) -> Result<Vec<Branch<'a>>, UndecidableReason> {
        if depth > MAX_DEPTH {
            return Err(UndecidableReason::TooDeep);
        }
        let members = match schema {
            Value::Bool(true) => return Ok(vec![Branch::default()]),
            Value::Bool(false) => return Ok(Vec::new()),
            Value::Object(members) => members,
            _ => return Err(UndecidableReason::InvalidSchema),
        };
        self.count_steps(1)?;
        for (keyword, value) in members {
            validate_keyword(keyword, value, self.root["$schema"].as_str())?;
        }

        let mut required_schemas: Vec<_> = get_array_items(&schema["allOf"]).iter().collect();
        if let Some(reference) = schema["$ref"].as_str() {
            required_schemas.push(self.resolve_reference(reference, members)?);
        }
        let base_branch = Branch {
            parts: vec![schema],
            overlapping_one_ofs: Vec::new(),
        };
        let mut branches = self.combine_branches(
            &[base_branch],
            &self.expand_schemas(&required_schemas, depth + 1)?,
        )?;

        for keyword in ["anyOf", "oneOf"] {
            let Some(alternatives) = members.get(keyword) else {
                continue;
            };
            let mut choices = Vec::new();
            for alternative in get_array_items(alternatives) {
                choices.push(
                    self.combine_branches(&branches, &self.expand_schema(alternative, depth + 1)?)?,
                );
            }

            // A `oneOf` is equivalent to an `anyOf` only if no value can match two alternatives.
            if keyword == "anyOf" || self.are_mutually_exclusive(&choices, depth)? {
                branches = choices.concat();
            } else {
                for branch in &mut branches {
                    branch.overlapping_one_ofs.push(alternatives);
                }
            }
        }
        Ok(branches)
    }

    /// Returns the target of `reference`, which is the `$ref` of the schema with `members`.
    fn resolve_reference(
        &self,
        reference: &str,
        members: &Map<String, Value>,
    ) -> Result<&'a Value, UndecidableReason> {
        let is_other_constraint =
            |keyword: &String| keyword != "$ref" && get_role(keyword) == KeywordRole::Constraint;
        if self.is_old_dialect && members.keys().any(is_other_constraint) {
            return Err(UndecidableReason::KeywordsBesideReference);
        }
        resolve_reference(self.root, reference).ok_or_else(|| {
            UndecidableReason::UnresolvedReference {
                reference: reference.into(),
            }
        })
    }

    /// Returns the intersection of each of `left_branches` with each of `right_branches`.
    fn combine_branches(
        &self,
        left_branches: &[Branch<'a>],
        right_branches: &[Branch<'a>],
    ) -> Result<Vec<Branch<'a>>, UndecidableReason> {
        if left_branches.len() * right_branches.len() > MAX_ALTERNATIVES {
            return Err(UndecidableReason::TooManyAlternatives);
        }

        let mut branches = Vec::new();
        for left in left_branches {
            for right in right_branches {
                self.count_steps(left.parts.len() + right.parts.len())?;
                branches.push(left.intersect(right));
            }
        }
        Ok(branches)
    }

    /// Returns whether no value can match branches of two different `choices`.
    fn are_mutually_exclusive(
        &self,
        choices: &[Vec<Branch<'a>>],
        depth: usize,
    ) -> Result<bool, UndecidableReason> {
        for (index, choice) in choices.iter().enumerate() {
            for branch in choice {
                for earlier_branch in choices[..index].iter().flatten() {
                    self.count_steps(1)?;
                    let left = BranchRef {
                        document: self,
                        branch,
                    };
                    let right = BranchRef {
                        document: self,
                        branch: earlier_branch,
                    };
                    if !TYPES
                        .iter()
                        .all(|type_name| are_disjoint(type_name, left, right, depth))
                    {
                        return Ok(false);
                    }
                }
            }
        }
        Ok(true)
    }
}

/// A branch, with the document that its references are resolved against.
#[derive(Clone, Copy)]
pub struct BranchRef<'r, 'a> {
    pub document: &'r Document<'a>,
    pub branch: &'r Branch<'a>,
}

/// Returns whether no value of the type `type_name` can match both branches. It recognizes disjoint
/// `enum` values, and objects that have a required tag member with disjoint values.
pub fn are_disjoint<'a>(
    type_name: &str,
    left: BranchRef<'_, 'a>,
    right: BranchRef<'_, 'a>,
    depth: usize,
) -> bool {
    if have_disjoint_values(type_name, left.branch, right.branch) {
        return true;
    }

    let is_distinguishing_tag = |name: &str| {
        let expanded = [left, right].map(|side| {
            side.document
                .expand_schemas(&side.branch.get_property_schemas(name), depth + 1)
        });
        let [Ok(left_tags), Ok(right_tags)] = expanded else {
            return false;
        };
        left_tags.iter().all(|left_tag| {
            right_tags.iter().all(|right_tag| {
                TYPES
                    .iter()
                    .all(|tag_type| have_disjoint_values(tag_type, left_tag, right_tag))
            })
        })
    };
    type_name == "object"
        && left
            .branch
            .iter_required()
            .chain(right.branch.iter_required())
            .any(is_distinguishing_tag)
}

fn have_disjoint_values(type_name: &str, left: &Branch<'_>, right: &Branch<'_>) -> bool {
    if !left.allows_type(type_name) || !right.allows_type(type_name) {
        return true;
    }

    let (Some(left_values), Some(right_values)) = (
        left.get_enum_values(type_name),
        right.get_enum_values(type_name),
    ) else {
        return false;
    };
    let left_values: HashSet<_> = left_values.into_iter().collect();
    !right_values.iter().any(|value| left_values.contains(value))
}
