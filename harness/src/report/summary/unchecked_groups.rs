//! Groups the checks that could not run by their reason.

use std::cmp::Reverse;
use std::collections::HashSet;

use indexmap::{IndexMap, IndexSet};

use crate::evaluate::Outcome;
use crate::report::model::Report;
use crate::transcript::Cause;

/// The checks that could not run for one reason.
pub struct UncheckedGroup<'a> {
    /// `Blocked` or `Error`.
    pub outcome: Outcome,
    pub reason: &'a str,
    pub check_ids: Vec<&'a str>,
    /// The reason is an error in mcproof, or has a cause that can make a run inconclusive.
    pub is_inconclusive: bool,
    /// The checks depend on a failure that the report shows, or were omitted intentionally.
    is_secondary: bool,
}

/// Returns all groups: the inconclusive ones first, and then those with the most checks.
pub fn group_unchecked(report: &Report) -> Vec<UncheckedGroup<'_>> {
    let mut failed_ids = HashSet::new();
    let mut ids_by_reason: IndexMap<_, IndexSet<&str>> = IndexMap::new();
    for result in &report.results {
        if result.outcome == Outcome::Failed {
            failed_ids.insert(result.check.as_str());
        } else if matches!(result.outcome, Outcome::Blocked | Outcome::Error) {
            let key = (result.outcome, result.message.as_str(), result.cause);
            ids_by_reason.entry(key).or_default().insert(&result.check);
        }
    }

    let mut groups = Vec::new();
    for ((outcome, reason, cause), check_ids) in ids_by_reason {
        let depends_on_shown_failure =
            parse_failed_dependency(reason).is_some_and(|id| failed_ids.contains(id));
        groups.push(UncheckedGroup {
            outcome,
            reason,
            check_ids: Vec::from_iter(check_ids),
            is_inconclusive: outcome == Outcome::Error
                || cause.and_then(Cause::explain_inconclusive_run).is_some(),
            is_secondary: depends_on_shown_failure || cause.is_some_and(Cause::is_intentional),
        });
    }
    groups.sort_by_key(|group| (!group.is_inconclusive, Reverse(group.check_ids.len())));
    groups
}

/// Like [`group_unchecked`], but omits the groups that a shown failure explains and those that were
/// intentional.
pub fn group_unchecked_by_root_cause(report: &Report) -> Vec<UncheckedGroup<'_>> {
    let mut groups = group_unchecked(report);
    groups.retain(|group| !group.is_secondary);
    groups
}

/// Extracts the id of the failed dependency from the `message` of a blocked result. A saved report
/// has that id only in the message. It affects only which groups are displayed.
fn parse_failed_dependency(message: &str) -> Option<&str> {
    message
        .strip_prefix("it depends on ")?
        .strip_suffix(", which failed")
}
