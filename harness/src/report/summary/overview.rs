//! The sentences that say which server a run checked, and how much of it.

use std::collections::{BTreeSet, HashMap};

use indexmap::IndexSet;
use mcproof_wire::Revision;
use mcproof_wire::support::text::truncate;

use super::failure_groups::SdkNames;
use crate::evaluate::ToolCoverage;
use crate::report::model::{CellSummary, EVALUATED_BEFORE_INTERRUPT, Report};

/// The length limit of a server's name and version.
const MAX_SERVER_NAME_BYTES: usize = 60;

pub fn join_revisions(revisions: impl IntoIterator<Item = Revision>) -> String {
    revisions
        .into_iter()
        .map(Revision::as_str)
        .collect::<Vec<_>>()
        .join(", ")
}

/// Describes the server's name, version and SDK. Returns `None` if the report has several targets.
pub fn describe_server(report: &Report) -> Option<String> {
    let [target] = Vec::from_iter(report.get_targets())[..] else {
        return None;
    };
    let server = report
        .cells
        .iter()
        .rev()
        .find_map(|cell| cell.server.as_ref())?;

    let identity = format!("{} {}", server.name, server.version);
    let identity = match identity.trim() {
        "" => "unnamed".into(),
        identity => truncate(identity, MAX_SERVER_NAME_BYTES),
    };
    Some(match SdkNames::new(report).get_name(target) {
        Some(sdk) => format!("{identity}, built on {sdk}"),
        None => identity.into_owned(),
    })
}

/// Lists the revisions that the target accepted and declined, and those whose handshake had neither
/// outcome. Returns `None` if the report has several targets.
pub fn describe_revisions(report: &Report) -> Option<String> {
    let collect_revisions = |is_included: fn(&CellSummary) -> bool| -> BTreeSet<Revision> {
        report
            .cells
            .iter()
            .filter(|cell| is_included(cell))
            .map(|cell| cell.revision)
            .collect()
    };
    let accepted = collect_revisions(|cell| cell.server.is_some());
    let declined = &collect_revisions(|cell| cell.decline_reason.is_some()) - &accepted;
    let undetermined = &(&collect_revisions(|_| true) - &accepted) - &declined;
    if report.get_targets().len() != 1 || accepted.is_empty() && declined.is_empty() {
        return None;
    }

    let mut parts = Vec::new();
    for (label, revisions) in [
        ("accepted", accepted),
        ("declined", declined),
        ("undetermined", undetermined),
    ] {
        if !revisions.is_empty() {
            parts.push(format!("{label} {}", join_revisions(revisions)));
        }
    }
    Some(parts.join("; "))
}

/// Describes how many tools were listed, were called and succeeded. Returns `None` if the report
/// has several targets.
pub fn describe_tools(report: &Report) -> Option<String> {
    Some(match report.get_tool_coverage()? {
        ToolCoverage { listed: 0, .. } => "none listed".into(),
        ToolCoverage {
            listed, called: 0, ..
        } => format!("0 of {listed} succeeded, since none was called"),
        ToolCoverage {
            listed,
            called,
            succeeded,
        } => {
            format!("{succeeded} of {called} succeeded ({called} called, of {listed} listed)")
        }
    })
}

/// Returns a phrase such as `0 of 12 tools succeeded` if a target lists tools and none of them
/// succeeded.
pub fn describe_missing_tool_success(report: &Report) -> Option<String> {
    let affected_count = count_targets_without_tool_success(report);
    if affected_count == 0 {
        return None;
    }

    Some(match report.get_tool_coverage() {
        Some(ToolCoverage {
            listed, called: 0, ..
        }) => format!("0 of {listed} tools called"),
        Some(ToolCoverage { called, .. }) => format!("0 of {called} tools succeeded"),
        None => format!(
            "no tool succeeded on {affected_count} of {} targets",
            report.get_targets().len()
        ),
    })
}

fn count_targets_without_tool_success(report: &Report) -> usize {
    let mut has_success_by_target: HashMap<&str, bool> = HashMap::new();
    for cell in &report.cells {
        if let Some(tools) = cell.tool_coverage.filter(|tools| tools.listed > 0) {
            *has_success_by_target.entry(&cell.target).or_default() |= tools.succeeded > 0;
        }
    }
    has_success_by_target
        .into_values()
        .filter(|has_success| !has_success)
        .count()
}

/// Returns a sentence with the restrictions that apply to the whole run, if there are any.
pub fn describe_partial_run(report: &Report) -> Option<String> {
    let mut restrictions = IndexSet::new();
    if let Some(shard) = report.shard.as_ref().filter(|shard| shard.count > 1) {
        restrictions.insert(format!("shard {} of {}", shard.index, shard.count));
    }

    let has_one_target = report.get_targets().len() == 1;
    for selection in &report.partial_selections {
        if has_one_target || selection.target.is_none() {
            restrictions.insert(selection.covered_subset.clone());
        }
    }
    if report.interrupted {
        restrictions.insert(EVALUATED_BEFORE_INTERRUPT.into());
    }

    (!restrictions.is_empty()).then(|| {
        format!(
            "Partial run: only {}.",
            Vec::from_iter(restrictions).join("; ")
        )
    })
}

/// Returns the sentence of [`describe_partial_run`] if the run was interrupted.
pub fn describe_interruption(report: &Report) -> Option<String> {
    if report.interrupted {
        describe_partial_run(report)
    } else {
        None
    }
}
