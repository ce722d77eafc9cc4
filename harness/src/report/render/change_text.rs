//! Formats the changes between a server and its lock as plain text.

use std::collections::BTreeSet;
use std::fmt::Write;

use mcproof_wire::Revision;

use crate::report::model::Report;
use crate::report::summary::overview::join_revisions;

/// The maximum number of changes that are formatted. The JSON report has all changes.
const MAX_CHANGES_SHOWN: usize = 200;

/// Formats a line for each change in `revision`, or in any revision if that is `None`.
/// Returns `None` if there is no change.
pub fn format_changes(report: &Report, revision: Option<Revision>) -> Option<String> {
    let mut changes: Vec<_> = report.changes.iter().collect();
    if let Some(revision) = revision {
        changes.retain(|change| change.revisions.contains(&revision));
    }
    if changes.is_empty() {
        return None;
    }

    let accepted_revisions: BTreeSet<_> = report
        .cells
        .iter()
        .filter(|cell| cell.server.is_some())
        .map(|cell| cell.revision)
        .collect();
    let mut text = String::new();
    for change in changes.iter().take(MAX_CHANGES_SHOWN) {
        let _ = write!(text, "{:<9} {change}", change.severity);
        let is_in_every_revision = change.revisions.iter().eq(&accepted_revisions);
        if revision.is_none() && !is_in_every_revision {
            let _ = write!(
                text,
                " [{}]",
                join_revisions(change.revisions.iter().copied())
            );
        }
        text.push('\n');
    }

    let omitted_count = changes.len().saturating_sub(MAX_CHANGES_SHOWN);
    if omitted_count > 0 {
        let _ = writeln!(
            text,
            "{omitted_count} more, none more severe, are in the --json report."
        );
    }
    Some(text)
}
