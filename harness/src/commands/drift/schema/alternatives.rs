//! Compares the JSON types that two schemas allow, and pairs their alternatives within each type.

use std::collections::BTreeSet;

use serde_json::Value;

use super::annotations::compare_annotations;
use super::expand::{Branch, BranchRef, are_disjoint};
use super::keywords::{OPAQUE_KEYWORD_GROUPS, TYPES};
use super::scalars::{compare_enumerated_values, compare_value_constraints};
use super::structures::{compare_arrays, compare_objects};
use super::undecidable::UndecidableReason;
use super::{Comparison, Effect, NARROWER, NEW, OLD, OldAndNew, WIDER};
use crate::commands::drift::difference::Difference;
use crate::report::Severity::{Breaking, Risky, Safe};

/// A target branch that may accept the values of a source branch.
struct Candidate {
    target_index: usize,
    differences: Vec<Difference>,
}

impl Candidate {
    /// Returns the number of differences of each severity, most severe first. The smallest is the
    /// best match.
    fn count_differences(&self) -> [usize; 3] {
        [Breaking, Risky, Safe].map(|severity| {
            self.differences
                .iter()
                .filter(|difference| difference.severity == severity)
                .count()
        })
    }
}

/// Compares the `branches` of the two sides, separately for each of `type_names`.
pub(super) fn compare_by_type<'a>(
    comparison: &mut Comparison<'a>,
    path: &str,
    type_names: &[&'static str],
    branches: &OldAndNew<Vec<Branch<'a>>>,
) -> Result<(), UndecidableReason> {
    compare_annotations(comparison, path, branches);

    let mut removed_types = Vec::new();
    let mut added_types = Vec::new();
    let mut has_common_type = false;
    for &type_name in type_names {
        let [old, new]: OldAndNew<Vec<_>> = branches.each_ref().map(|side| {
            side.iter()
                .filter(|branch| branch.allows_type(type_name))
                .collect()
        });
        match (old.is_empty(), new.is_empty()) {
            (true, true) => {}
            (false, true) => removed_types.push(refine_type_name(type_name, &old)),
            (true, false) => added_types.push(refine_type_name(type_name, &new)),
            (false, false) => {
                has_common_type = true;
                compare_alternatives(comparison, path, type_name, &[old, new])?;
            }
        }
    }

    let removed = format_types(&removed_types);
    let added = format_types(&added_types);
    if !has_common_type && !removed_types.is_empty() && !added_types.is_empty() {
        let effect = Effect {
            input: Breaking,
            output: Breaking,
        };
        comparison.add_difference(
            effect,
            path,
            format!("the type changed from {removed} to {added}"),
        );
        return Ok(());
    }
    if !removed_types.is_empty() {
        comparison.add_difference(NARROWER, path, format!("it can no longer be {removed}"));
    }
    if !added_types.is_empty() {
        comparison.add_difference(WIDER, path, format!("it can now be {added}"));
    }
    Ok(())
}

/// Returns `integer` instead of `number` if all `branches` allow only integers.
fn refine_type_name(type_name: &'static str, branches: &[&Branch<'_>]) -> &'static str {
    if type_name == "number" && branches.iter().all(|branch| branch.is_integer()) {
        "integer"
    } else {
        type_name
    }
}

fn format_types(type_names: &[&str]) -> String {
    if type_names.len() == TYPES.len() {
        "any value".into()
    } else {
        type_names.join(" or ")
    }
}

/// Pairs each source branch with the most similar target branch, and reports the branches that have
/// no partner.
fn compare_alternatives<'a>(
    comparison: &mut Comparison<'a>,
    path: &str,
    type_name: &str,
    branches: &OldAndNew<Vec<&Branch<'a>>>,
) -> Result<(), UndecidableReason> {
    let is_decided = compare_enumerated_values(comparison, path, type_name, branches)?;
    if is_decided {
        return Ok(());
    }
    if let ([old], [new]) = (&branches[OLD][..], &branches[NEW][..]) {
        return compare_pair(comparison, path, type_name, [old, new]);
    }

    let (source, target) = comparison.get_source_and_target();
    let mut unpaired_targets: BTreeSet<_> = (0..branches[target].len()).collect();
    for source_branch in &branches[source] {
        let candidates = find_candidates(
            comparison,
            path,
            type_name,
            source_branch,
            &branches[target],
        )?;
        let has_several_candidates = candidates.len() > 1;
        let Some(best) = candidates
            .into_iter()
            .min_by_key(Candidate::count_differences)
        else {
            report_unpaired_branch(comparison, path, type_name, source, source_branch);
            continue;
        };

        unpaired_targets.remove(&best.target_index);
        for mut difference in best.differences {
            // Another candidate may accept the inputs that this one rejects.
            if difference.severity == Breaking && has_several_candidates && source == OLD {
                difference.severity = Risky;
                difference.reason += ", unless another alternative accepts those values";
            }
            comparison.differences.push(difference);
        }
    }

    for index in unpaired_targets {
        report_unpaired_branch(comparison, path, type_name, target, branches[target][index]);
    }
    Ok(())
}

/// Compares `source_branch` with each of `target_branches` that may share a value with it.
fn find_candidates<'a>(
    comparison: &mut Comparison<'a>,
    path: &str,
    type_name: &str,
    source_branch: &Branch<'a>,
    target_branches: &[&Branch<'a>],
) -> Result<Vec<Candidate>, UndecidableReason> {
    let (source, target) = comparison.get_source_and_target();
    let mut candidates = Vec::new();

    for (target_index, &target_branch) in target_branches.iter().enumerate() {
        comparison.count_steps(1)?;
        let source_ref = BranchRef {
            document: &comparison.documents[source],
            branch: source_branch,
        };
        let target_ref = BranchRef {
            document: &comparison.documents[target],
            branch: target_branch,
        };
        if are_disjoint(type_name, source_ref, target_ref, 0) {
            continue;
        }

        let pair = if source == OLD {
            [source_branch, target_branch]
        } else {
            [target_branch, source_branch]
        };
        let differences = comparison
            .run_tentatively(|comparison| compare_pair(comparison, path, type_name, pair))?;
        candidates.push(Candidate {
            target_index,
            differences,
        });
    }
    Ok(candidates)
}

/// Reports a `branch` that exists only on `side`.
fn report_unpaired_branch(
    comparison: &mut Comparison<'_>,
    path: &str,
    type_name: &str,
    side: usize,
    branch: &Branch<'_>,
) {
    let (effect, change) = if side == OLD {
        (NARROWER, "removed")
    } else {
        (WIDER, "added")
    };
    comparison.add_difference(
        effect,
        path,
        format!("{} was {change}", branch.describe_alternative(type_name)),
    );
}

/// Compares the constraints that one old and one new branch put on values of the type `type_name`.
fn compare_pair<'a>(
    comparison: &mut Comparison<'a>,
    path: &str,
    type_name: &str,
    pair: OldAndNew<&Branch<'a>>,
) -> Result<(), UndecidableReason> {
    for group in OPAQUE_KEYWORD_GROUPS {
        comparison.compare_opaque_keyword(
            path,
            group[0],
            pair.map(|branch| collect_group_values(branch, group)),
        );
    }
    comparison.compare_opaque_keyword(
        path,
        "oneOf",
        pair.map(|branch| branch.overlapping_one_ofs.clone()),
    );
    compare_value_constraints(comparison, path, type_name, pair);

    match type_name {
        "object" => compare_objects(comparison, path, pair),
        "array" => compare_arrays(comparison, path, pair),
        _ => Ok(()),
    }
}

/// Returns the values of all keywords of `group`, from each part that has any of them. An absent
/// keyword is null.
///
/// The meaning of such a keyword depends on the other keywords of its group in the same schema.
fn collect_group_values<'a>(branch: &Branch<'a>, group: &[&str]) -> Vec<&'a Value> {
    let mut values = Vec::new();
    for &part in &branch.parts {
        if group.iter().any(|keyword| part.get(keyword).is_some()) {
            values.extend(group.iter().map(|keyword| &part[keyword]));
        }
    }
    values
}
