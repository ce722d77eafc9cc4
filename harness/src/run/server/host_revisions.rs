//! Selects the cells of a run that has only host checks. Each cell starts the server, so such a run
//! tries only the revisions that its hosts would.

use std::collections::BTreeSet;

use mcproof_wire::Revision;

use super::context::RunContext;

/// Returns the revisions that the run needs. With only host checks, they are the primary revision,
/// and the newest one that each host can use, apart from `refused_revisions`.
pub fn select_needed_revisions(
    run: &RunContext<'_>,
    refused_revisions: &BTreeSet<Revision>,
) -> BTreeSet<Revision> {
    let planned_revisions = &run.plan.revisions;
    if !run.plan.has_only_host_checks() || run.is_exhaustive() {
        return planned_revisions.iter().copied().collect();
    }

    let find_revision = |newest_revision: Revision| {
        let mut candidates = planned_revisions.iter().copied();
        candidates
            .rfind(|revision| *revision <= newest_revision && !refused_revisions.contains(revision))
    };
    let host_revisions = run.settings.hosts.iter_newest_revisions();
    host_revisions
        .filter_map(find_revision)
        .chain(run.primary_revision.get())
        .collect()
}

/// Returns the newest revision that is worth trying first.
pub fn find_newest_useful_revision(run: &RunContext<'_>) -> Revision {
    if !run.plan.has_only_host_checks() {
        return Revision::NEWEST;
    }
    let host_revisions = run.settings.hosts.iter_newest_revisions();
    host_revisions.max().unwrap_or(Revision::NEWEST)
}
