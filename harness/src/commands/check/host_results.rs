//! Judges the hosts after the last cell of a server's run, and adds the results to its report.
//!
//! A loss fails the host check of its cause. If a check of the specification already reports the
//! same defect, the host is added to that finding instead.

use std::collections::{HashMap, HashSet};

use mcproof_wire::Revision;

use super::server::ServerConformanceRun;
use super::token_redaction::redact_quoted_tokens;
use crate::evaluate::hosts::{
    HostGroup, Loss, ServerObservation, build_failed_verdict, collect_losses,
};
use crate::evaluate::{Finding, Outcome, Verdict};
use crate::hosts::predict;
use crate::hosts::profile::{Condition, Effect};
use crate::load::catalogue::CatalogueEntry;
use crate::load::check_definition::HostCheckInput;
use crate::report::{CheckResult, HostReport, Report};
use crate::transcript::Cause;

/// A check in one cell.
type ResultKey<'a> = (&'a str, Revision);

/// The position of a finding in a report.
#[derive(Clone, Copy)]
struct FindingIndex {
    result_index: usize,
    finding_index: usize,
}

/// The findings of the other checks, by check id and subject.
type FindingIndexes = HashMap<(String, Option<String>), Vec<FindingIndex>>;

impl ServerConformanceRun {
    /// Replaces the placeholder of each host check in `report` with its result, and fills
    /// `report.hosts`.
    pub(super) fn add_host_results(&self, report: &mut Report, observation: &ServerObservation) {
        let settings = &self.settings.hosts;
        let groups = observation.group_hosts(settings);
        let mut sorter = LossSorter::new(self, report);
        let reports_hosts = self.plan.reports_host_check();

        for group in &groups {
            let revision = group.cell.revision;
            for prediction in predict(&group.profiles, &group.snapshot) {
                let profile = prediction.profile;
                let is_named = settings.is_named(profile);
                for loss in collect_losses(&prediction, &group.snapshot, is_named) {
                    sorter.add_loss(report, revision, loss);
                }

                let host_cell = observation.find_host_cell(profile, settings);
                let is_host_cell = host_cell.is_some_and(|cell| cell.revision == revision);
                // A grid of part of the list would show a host as unaffected by the rest.
                if reports_hosts && is_host_cell && group.cell.list_error.is_none() {
                    report.hosts.push(HostReport::from_prediction(
                        &prediction,
                        &group.snapshot,
                        &self.target,
                        revision,
                        &self.catalogue,
                    ));
                }
            }
        }

        report.hosts.sort_by_cached_key(|host| {
            let mut profiles = settings.profiles.iter();
            profiles.position(|profile| profile.id == host.host)
        });
        self.replace_placeholders(report, &groups, &sorter);
        self.mark_unjudged_hosts(report, observation);
        report.update_behavior_fingerprints();
    }

    fn replace_placeholders(
        &self,
        report: &mut Report,
        groups: &[HostGroup<'_>],
        sorter: &LossSorter<'_>,
    ) {
        for result in &mut report.results {
            let Some(entry) = self.catalogue.entries.get(&result.check) else {
                continue;
            };
            let is_placeholder = entry.check.is_host_check() && result.is_pending();
            let cell = report
                .cells
                .iter()
                .find(|cell| cell.revision == result.revision);
            if is_placeholder && let Some(cell) = cell {
                let verdict = sorter.compute_verdict(entry, cell.revision, groups);
                *result = self.build_result(cell, entry, verdict);
                self.finish_host_failure(result);
            }
        }
    }

    fn finish_host_failure(&self, result: &mut CheckResult) {
        redact_quoted_tokens(result);
        let Some(failure) = &mut result.failure else {
            return;
        };

        let mut flags = vec![format!("--only {}", result.check)];
        // A loss of the whole server can depend on the handshakes of other revisions.
        let is_about_tools = failure.findings.iter().all(|found| found.subject.is_some());
        if is_about_tools {
            flags.push(format!("--revision {}", result.revision));
        } else if self.plan.has_explicit_revisions {
            let revisions = self.plan.revisions.iter();
            flags.extend(revisions.map(|revision| format!("--revision {revision}")));
        }
        if !failure.findings.iter().any(Finding::fails_named_host) {
            flags.push("--strict".into());
        }
        failure.rerun = (self.build_rerun_command)(&flags.join(" "));
    }

    /// Makes the run inconclusive if it does not show all the tools of a host that `--host` names.
    fn mark_unjudged_hosts(&self, report: &mut Report, observation: &ServerObservation) {
        let settings = &self.settings.hosts;
        for profile in &settings.profiles {
            let is_required = settings.is_named(profile) || self.plan.has_only_host_checks();
            if !is_required {
                continue;
            }
            let Some(explanation) = observation.explain_unknown_tools(profile, settings) else {
                continue;
            };

            if settings.is_named(profile) {
                report.incomplete = true;
                let id = &profile.id;
                let note = format!("{id} could not be judged, since {explanation}.");
                report.notes.push(note);
            } else {
                // Such a host has no cell if `--revision` excludes it.
                report.incomplete |= observation.find_host_cell(profile, settings).is_some();
            }
        }
    }
}

/// Assigns each loss to its host check, or to the finding that already reports it.
struct LossSorter<'a> {
    run: &'a ServerConformanceRun,
    finding_indexes: FindingIndexes,
    losses: HashMap<ResultKey<'a>, Vec<Loss<'a>>>,
    /// For a host check, the id of a check that reports one of its losses.
    overlapping_ids: HashMap<ResultKey<'a>, &'a str>,
}

impl<'a> LossSorter<'a> {
    fn new(run: &'a ServerConformanceRun, report: &Report) -> Self {
        let mut finding_indexes = FindingIndexes::new();
        for (result_index, result) in report.results.iter().enumerate() {
            for (finding_index, finding) in result.get_findings().iter().enumerate() {
                let key = (result.check.clone(), finding.subject.clone());
                finding_indexes.entry(key).or_default().push(FindingIndex {
                    result_index,
                    finding_index,
                });
            }
        }

        Self {
            run,
            finding_indexes,
            losses: HashMap::new(),
            overlapping_ids: HashMap::new(),
        }
    }

    fn add_loss(&mut self, report: &mut Report, revision: Revision, loss: Loss<'a>) {
        let key = (loss.get_check_id(), revision);
        let entry = self.run.catalogue.entries.get(loss.get_check_id());
        let host_check = entry.and_then(|entry| entry.check.host_check.as_ref());

        for check_id in host_check.iter().flat_map(|check| &check.overlapping_ids) {
            if let Some(index) = self.find_same_defect(report, check_id, revision, &loss)
                && let Some(failure) = &mut report.results[index.result_index].failure
            {
                failure.findings[index.finding_index].add_host(&loss.host);
                self.overlapping_ids.insert(key, check_id);
                return;
            }
        }
        self.losses.entry(key).or_default().push(loss);
    }

    /// Returns the finding of the check `check_id` that is about the same defect as `loss`: the one
    /// in `revision`, or else the one in the newest revision.
    fn find_same_defect(
        &self,
        report: &Report,
        check_id: &str,
        revision: Revision,
        loss: &Loss<'_>,
    ) -> Option<FindingIndex> {
        // A finding about a tool without a name has the subject of its page, or none.
        let subjects = match loss.tool_name {
            Some("") => vec![Some(""), Some("tools/list"), None],
            tool_name => vec![tool_name],
        };
        let indexes = subjects.into_iter().filter_map(|subject| {
            let key = (check_id.to_owned(), subject.map(String::from));
            self.finding_indexes.get(&key)
        });

        // A defect can violate the specification only in a revision that the host does not use.
        let get_result = |index: &FindingIndex| &report.results[index.result_index];
        let same_defects = indexes.flatten().copied().filter(|index| {
            let finding = &get_result(index).get_findings()[index.finding_index];
            is_same_member(&finding.path, &loss.pointer)
        });
        same_defects.max_by_key(|index| get_result(index).revision == revision)
    }

    fn compute_verdict(
        &self,
        entry: &CatalogueEntry,
        revision: Revision,
        groups: &[HostGroup<'_>],
    ) -> Verdict {
        let check_id = entry.check.id.as_str();
        if let Some(losses) = self.losses.get(&(check_id, revision)) {
            return build_failed_verdict(&entry.check, losses);
        }
        if let Some(other_id) = self.overlapping_ids.get(&(check_id, revision)) {
            return skip_as_covered(format!("{other_id} reports the defect"));
        }

        let mut verdicts = groups
            .iter()
            .filter(|group| group.cell.revision == revision)
            .filter(|group| collect_check_ids(group).contains(check_id))
            .map(|group| judge_group_without_loss(entry, group));
        verdicts
            .next()
            .unwrap_or_else(|| skip_as_covered("no host with such a rule uses this revision"))
    }
}

/// Returns whether the dotted `path` of a finding and the JSON `pointer` of a loss can be about the
/// same member of a definition or a result. An empty one is about every member.
fn is_same_member(path: &str, pointer: &str) -> bool {
    let Some(member) = pointer.split('/').nth(1) else {
        return true;
    };
    path.is_empty() || path.split(['.', '[']).any(|segment| segment == member)
}

/// A baseline entry is not stale because of such a verdict.
fn skip_as_covered(message: impl Into<String>) -> Verdict {
    let reason = Cause::CoveredElsewhere.with_message(message);
    Verdict::from_reason(Outcome::NotApplicable, reason)
}

/// Returns the ids of the checks that the rules of `group` can fail.
fn collect_check_ids<'a>(group: &'a HostGroup<'_>) -> HashSet<&'a str> {
    let rules = group.profiles.iter().flat_map(|profile| &profile.rules);
    rules
        .filter(|rule| {
            rule.effect != Effect::Altered || matches!(rule.when, Condition::ResultOver(_))
        })
        .filter_map(|rule| rule.cause.check.as_deref())
        .collect()
}

/// Returns the verdict of a host check that found no loss. It passes only if the run observed what
/// the check is about.
fn judge_group_without_loss(entry: &CatalogueEntry, group: &HostGroup<'_>) -> Verdict {
    let snapshot = &group.snapshot;
    let host_check = entry.check.host_check.as_ref();
    let input = host_check.map_or_default(|check| check.input);
    let needs_list = matches!(input, HostCheckInput::Tools | HostCheckInput::Results);
    if needs_list && let Some(cause) = &group.cell.list_error {
        let message = format!("tools/list could not be read completely: {cause}");
        return Verdict::new(Outcome::Blocked, message);
    }

    let missing_input = match input {
        HostCheckInput::Tools if snapshot.tools.is_empty() => "the server lists no tool",
        HostCheckInput::Results if snapshot.results.is_empty() => "no tool returned a result",
        HostCheckInput::Startup if snapshot.startup_duration.is_none() => {
            "the run did not start the server"
        }
        HostCheckInput::Discovery if snapshot.exits_on_discover.is_none() => {
            "the run did not send server/discover to a process"
        }
        _ => return Verdict::new(Outcome::Passed, ""),
    };
    Verdict::new(Outcome::NotApplicable, missing_input)
}
