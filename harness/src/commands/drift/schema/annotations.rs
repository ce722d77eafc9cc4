//! Compares annotations, such as descriptions and defaults. A change to one is risky, because
//! models read them.

use std::collections::{BTreeMap, HashSet};

use indexmap::IndexSet;
use serde_json::Value;

use super::expand::Branch;
use super::keywords::{KeywordRole, get_role};
use super::{Comparison, OldAndNew, UNDECIDABLE};
use crate::commands::drift::difference::describe_change;
use crate::schema::walk_schema;

fn iter_annotations(schema: &Value) -> impl Iterator<Item = (&String, &Value)> {
    let keywords = schema.as_object().into_iter().flatten();
    keywords.filter(|(keyword, _)| get_role(keyword) == KeywordRole::Annotation)
}

/// Returns every annotation under `root`. This includes unused definitions, because a model reads
/// the whole schema.
pub(super) fn collect_annotations(root: &Value) -> HashSet<(&String, &Value)> {
    let mut annotations = HashSet::new();
    walk_schema(root, "", &mut |_, schema| {
        annotations.extend(iter_annotations(schema))
    });
    annotations
}

pub(super) fn compare_annotations(
    comparison: &mut Comparison<'_>,
    path: &str,
    branches: &OldAndNew<Vec<Branch<'_>>>,
) {
    let mut values_by_keyword: BTreeMap<&String, OldAndNew<IndexSet<&Value>>> = BTreeMap::new();
    for (side, side_branches) in branches.iter().enumerate() {
        for part in side_branches.iter().flat_map(|branch| &branch.parts) {
            for (keyword, value) in iter_annotations(part) {
                values_by_keyword.entry(keyword).or_default()[side].insert(value);
            }
        }
    }

    for (keyword, [old, new]) in values_by_keyword {
        if old != new {
            let change = describe_change(
                keyword,
                old.difference(&new).next().copied(),
                new.difference(&old).next().copied(),
            );
            comparison.add_difference(UNDECIDABLE, path, format!("`{keyword}` {change}"));
        }
    }
}
