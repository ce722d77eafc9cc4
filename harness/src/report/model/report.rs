//! The results of a whole run, and the exit code that follows from them.

use std::collections::HashSet;

use indexmap::{IndexMap, IndexSet};
use mcproof_wire::{Revision, Transport};
use serde::{Deserialize, Serialize};

use super::cell::CellSummary;
use super::change::Change;
use super::check_result::CheckResult;
use super::counts::Counts;
use super::exit_code::Exit;
use super::fuzz::FuzzSummary;
use super::host::{HostReport, TargetCost};
use super::shard::Shard;
use crate::evaluate::{Outcome, ToolCoverage};
use crate::hash::compute_sha256;
use crate::load::Format;
use crate::load::requirements::Level;
use crate::transcript::{StartupError, StartupErrorKind};

/// The text of the [`PartialSelection`] of an interrupted run.
pub const EVALUATED_BEFORE_INTERRUPT: &str = "what was evaluated before it was interrupted";

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
pub struct Report {
    pub format: Format,
    pub cells: Vec<CellSummary>,
    /// Why the target never became usable.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub startup: Option<StartupError>,
    /// A message for each baseline entry that no longer matches a failure.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub stale: Vec<String>,
    /// Remarks for the user, such as which tools were not called and how to enable them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
    /// How the server differs from its lock, the most severe change first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub changes: Vec<Change>,
    /// Part of the contract could not be read, so the run cannot pass.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub incomplete: bool,
    /// One of the runs that were merged into this report was inconclusive.
    #[serde(
        rename = "unproven",
        default,
        skip_serializing_if = "std::ops::Not::not"
    )]
    pub is_inconclusive: bool,
    /// A signal ended the run early, so it cannot pass.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub interrupted: bool,
    /// The ways in which the run covered only some of the checks, revisions, tests or targets.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[serde(rename = "partial")]
    pub partial_selections: Vec<PartialSelection>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub shard: Option<Shard>,
    /// The run is one of `mcproof hosts`, whose reports start with the grid of tools by hosts.
    #[serde(
        rename = "hosts_run",
        default,
        skip_serializing_if = "std::ops::Not::not"
    )]
    pub is_hosts_run: bool,
    /// The context cost of each server. Only `hosts` measures it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub costs: Vec<TargetCost>,
    /// The seed and the coverage of a run of `mcproof fuzz`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fuzz: Option<FuzzSummary>,
    /// What each host does with each server.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub hosts: Vec<HostReport>,
    pub results: Vec<CheckResult>,
}

/// One restriction of what a run covered.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct PartialSelection {
    /// `None` if the restriction applies to the whole run.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub target: Option<String>,
    /// What was covered, such as `4 of 131 checks`.
    #[serde(rename = "only")]
    pub covered_subset: String,
}

/// A cell and its results.
pub struct CellResults<'a> {
    pub cell: &'a CellSummary,
    pub results: Vec<&'a CheckResult>,
}

/// For each revision, the text that summarizes its cell, and the cell's counts.
pub type RevisionCounts = IndexMap<Revision, (String, Counts)>;

impl Report {
    /// Creates the report of one cell, and computes the cell's behaviour fingerprint from
    /// `results`.
    pub(crate) fn from_cell(mut cell: CellSummary, results: Vec<CheckResult>) -> Self {
        cell.behaviour_fingerprint = compute_behavior_fingerprint(&results);
        Self {
            cells: vec![cell],
            results,
            ..Self::default()
        }
    }

    /// Recomputes the behaviour fingerprint of each cell. The report must have one target and one
    /// transport.
    pub(crate) fn update_behavior_fingerprints(&mut self) {
        for cell in &mut self.cells {
            let results = self
                .results
                .iter()
                .filter(|result| result.revision == cell.revision);
            cell.behaviour_fingerprint = compute_behavior_fingerprint(results);
        }
    }

    pub fn get_targets(&self) -> IndexSet<&str> {
        self.cells.iter().map(|cell| cell.target.as_str()).collect()
    }

    /// Returns the coverage of the cell in which the most tools succeeded, or `None` if there are
    /// several targets.
    pub fn get_tool_coverage(&self) -> Option<ToolCoverage> {
        if self.get_targets().len() > 1 {
            return None;
        }
        self.cells
            .iter()
            .filter_map(|cell| cell.tool_coverage)
            .max_by_key(|tools| (tools.succeeded, tools.called))
    }

    /// Returns the notes without duplicates. The jobs of one target often add the same note.
    pub fn get_distinct_notes(&self) -> IndexSet<&str> {
        self.notes.iter().map(String::as_str).collect()
    }

    /// Returns whether this is a shard without jobs, which happens if a matrix has fewer jobs than
    /// shards. Such a shard passes, and the merged report decides the outcome.
    pub fn is_empty_shard(&self) -> bool {
        self.shard
            .as_ref()
            .is_some_and(|shard| shard.jobs.is_empty())
    }

    /// Returns whether no cell completed a handshake, and no failed check explains why.
    pub(crate) fn has_no_handshake_or_failure(&self) -> bool {
        self.cells.iter().all(|cell| cell.server.is_none())
            && self
                .results
                .iter()
                .all(|result| result.outcome != Outcome::Failed)
    }

    /// Returns a startup error if the target accepted no revision. The error quotes the first cell
    /// that declined its revision and satisfies `is_candidate`.
    pub(crate) fn find_declined_startup_error(
        &self,
        is_candidate: impl Fn(&CellSummary) -> bool,
    ) -> Option<StartupError> {
        if !self.has_no_handshake_or_failure() {
            return None;
        }
        let reason = self
            .cells
            .iter()
            .filter(|cell| is_candidate(cell))
            .find_map(|cell| cell.decline_reason.as_deref())?;
        Some(StartupError::new(
            StartupErrorKind::InitializationError,
            format!("it accepted no revision; {reason}"),
        ))
    }

    pub fn count_results(&self) -> Counts {
        Counts::from_results(&self.results)
    }

    pub(in crate::report) fn group_by_cell(&self) -> Vec<CellResults<'_>> {
        let mut groups = IndexMap::new();
        for cell in &self.cells {
            groups.insert(
                cell.get_key(),
                CellResults {
                    cell,
                    results: Vec::new(),
                },
            );
        }
        for result in &self.results {
            if let Some(group) = groups.get_mut(&result.get_cell_key()) {
                group.results.push(result);
            }
        }
        groups.into_values().collect()
    }

    /// Counts the results of each cell, grouped by target and transport.
    pub fn count_by_revision(&self) -> IndexMap<(&str, Transport), RevisionCounts> {
        let mut rows: IndexMap<_, RevisionCounts> = IndexMap::new();
        for CellResults { cell, results } in self.group_by_cell() {
            let counts = Counts::from_results(results);
            let has_failures = counts.failed + counts.warned + counts.inherited > 0;
            let text = if cell.decline_reason.is_some() && !has_failures {
                "declined".into()
            } else {
                counts.to_string()
            };
            rows.entry((cell.target.as_str(), cell.transport))
                .or_default()
                .insert(cell.revision, (text, counts));
        }
        rows
    }

    pub fn get_exit_code(&self) -> Exit {
        if self.interrupted {
            Exit::Interrupted
        } else if self.startup.is_some() {
            Exit::Inconclusive
        } else if self.results.iter().any(CheckResult::fails_run) || !self.stale.is_empty() {
            Exit::Failed
        } else if self.explain_inconclusive().is_some() {
            Exit::Inconclusive
        } else {
            Exit::Passed
        }
    }

    /// Returns why the run is inconclusive even if no check fails it, or `None` if it is
    /// conclusive.
    pub fn explain_inconclusive(&self) -> Option<&'static str> {
        if self.interrupted {
            Some("the run was interrupted, so its results are partial")
        } else if self.count_results().errors > 0 {
            Some("mcproof itself failed on some checks")
        } else if self.incomplete {
            Some("part of the contract could not be read")
        } else if self.results.iter().any(CheckResult::is_blocked_live_run) {
            Some("a real host could not be run")
        } else if self.is_inconclusive {
            Some("one of the merged runs was inconclusive")
        } else if let Some(explanation) = self
            .fuzz
            .as_ref()
            .and_then(FuzzSummary::explain_inconclusive)
        {
            Some(explanation)
        } else if let Some(explanation) = self.explain_unchecked_musts() {
            Some(explanation)
        } else if !self.results.iter().any(CheckResult::has_passed_or_failed)
            && !self.is_empty_shard()
        {
            Some("no check passed")
        } else {
            None
        }
    }

    fn explain_unchecked_musts(&self) -> Option<&'static str> {
        let advisory_targets: HashSet<_> = self
            .cells
            .iter()
            .filter(|cell| cell.advisory)
            .map(|cell| &cell.target)
            .collect();
        let is_required_must = |result: &&CheckResult| {
            let was_skipped_intentionally =
                result.cause.is_some_and(|cause| cause.is_intentional());
            result.level == Level::Must
                && !advisory_targets.contains(&result.target)
                && !was_skipped_intentionally
        };
        let musts: Vec<_> = self.results.iter().filter(is_required_must).collect();
        let blocked_musts: Vec<_> = musts
            .iter()
            .filter(|result| result.outcome == Outcome::Blocked)
            .collect();

        let result_causes = blocked_musts.iter().filter_map(|result| result.cause);
        let gap_causes = self
            .cells
            .iter()
            .filter(|cell| !cell.advisory)
            .flat_map(|cell| cell.gap_causes.iter().copied());
        if let Some(explanation) = result_causes
            .chain(gap_causes)
            .find_map(|cause| cause.explain_inconclusive_run())
        {
            return Some(explanation);
        }

        let checked_count = musts
            .iter()
            .filter(|result| result.has_passed_or_failed())
            .count();
        (blocked_musts.len() > checked_count).then_some("most MUSTs could not be checked")
    }
}

/// Hashes the outcomes in `results`. It omits checks that do not apply and timing-dependent checks
/// that passed, since the speed of the machine can decide which of these two outcomes a check has.
/// It omits a failure that is only a measured duration for the same reason.
fn compute_behavior_fingerprint<'a>(results: impl IntoIterator<Item = &'a CheckResult>) -> String {
    let mut lines = Vec::new();
    for result in results {
        let is_included = match result.outcome {
            Outcome::NotApplicable => false,
            Outcome::Passed => !result.is_timing_dependent,
            Outcome::Failed => !result.has_only_timing_findings(),
            Outcome::Blocked | Outcome::Error => true,
        };
        if is_included {
            let origin = if result.is_inherited() { " sdk" } else { "" };
            lines.push(format!(
                "{} {}{origin}\n",
                result.check,
                result.outcome.as_str()
            ));
        }
    }

    lines.sort();
    compute_sha256(&lines.concat())
}
