//! Compares the locked contracts with the current ones, revision by revision, and merges the
//! differences into changes.

use std::collections::BTreeMap;

use mcproof_wire::Revision;

use super::added_revision::get_predecessor;
use super::contract::Contract;
use super::descriptors::{ContractComparer, SubjectDifference};
use super::difference::Difference;
use crate::report::{CellSummary, Change, Severity};

/// Identifies a change across revisions. The order of the fields is the order of the report.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct ChangeKey {
    severity: Severity,
    subject: String,
    path: String,
    reason: String,
}

/// Returns the changes from `locked` to `current` in the revisions of `cells`, most severe first.
///
/// Each cell summarizes the connection in one revision. A difference that occurs in several
/// revisions is one change.
pub fn find_changes(
    locked: &BTreeMap<Revision, Contract>,
    current: &BTreeMap<Revision, Contract>,
    cells: &[CellSummary],
) -> Vec<Change> {
    let mut comparer = ContractComparer::default();
    let mut revisions_by_change: BTreeMap<ChangeKey, Vec<Revision>> = BTreeMap::new();

    for cell in cells {
        for SubjectDifference {
            subject,
            difference,
        } in compare_revision(&mut comparer, locked, current.get(&cell.revision), cell)
        {
            let Difference {
                severity,
                path,
                reason,
            } = difference;
            let revisions = revisions_by_change
                .entry(ChangeKey {
                    severity,
                    subject,
                    path,
                    reason,
                })
                .or_default();
            if !revisions.contains(&cell.revision) {
                revisions.push(cell.revision);
            }
        }
    }

    let to_change = |(
        ChangeKey {
            severity,
            subject,
            path,
            reason,
        },
        revisions,
    )| Change {
        severity,
        subject,
        path,
        reason,
        revisions,
    };
    revisions_by_change.into_iter().map(to_change).collect()
}

/// Returns the differences in the revision of `cell`. `current` is the server's contract in it, if
/// one was read.
fn compare_revision(
    comparer: &mut ContractComparer,
    locked: &BTreeMap<Revision, Contract>,
    current: Option<&Contract>,
    cell: &CellSummary,
) -> Vec<SubjectDifference> {
    let describe_revision = |severity, reason: String| {
        vec![SubjectDifference {
            subject: "server".into(),
            difference: Difference::new(severity, "", reason),
        }]
    };

    match (locked.get(&cell.revision), current) {
        (Some(old), Some(new)) => comparer.compare_contracts(old, new),
        (Some(_), None) => match &cell.decline_reason {
            Some(reason) => describe_revision(
                Severity::Breaking,
                format!("a revision was removed: {reason}"),
            ),
            None => Vec::new(),
        },
        (None, Some(new)) => {
            let Some((previous_revision, old)) = get_predecessor(locked, cell.revision, new) else {
                return describe_revision(Severity::Safe, "a revision was added".into());
            };
            let reason = format!("a revision was added, and is compared with {previous_revision}");
            let mut differences = describe_revision(Severity::Safe, reason);
            differences.extend(comparer.compare_contracts(&old, new));
            differences
        }
        (None, None) => Vec::new(),
    }
}
