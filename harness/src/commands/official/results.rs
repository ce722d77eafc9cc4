//! Converts the official runner's verdicts into check results.

use indexmap::IndexMap;
use serde::Deserialize;

use super::error::VerdictFileError;
use crate::load::official::OFFICIAL_ID_PREFIX;
use crate::load::requirements::Level;
use crate::report::{BuiltinCheck, CellSummary, CheckResult, Failure, Finding, Outcome};
use crate::text::format_error_chain;

/// The id prefix of the checks that the runner adds to every scenario that had traffic. They do not
/// show that the scenario ran.
const AUTOMATIC_CHECK_PREFIX: &str = "wire-schema-";

const SCENARIOS_FINISH: BuiltinCheck = BuiltinCheck {
    id: "certify/official-scenarios-finish",
    title: "Each official scenario finishes, and completes at least one check",
    fix: "Fix the error that the runner reports, or leave the scenario out with `skip`.",
};

/// Ordered by increasing severity.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "UPPERCASE")]
enum VerdictStatus {
    /// A line of the runner's log.
    Info,
    Skipped,
    Success,
    /// A SHOULD is violated.
    Warning,
    Failure,
}

/// One entry of a `checks.json`.
#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct RunnerVerdict {
    id: String,
    status: VerdictStatus,
    #[serde(default)]
    name: String,
    #[serde(default)]
    description: String,
    error_message: Option<String>,
    #[serde(default)]
    spec_references: Vec<SpecReference>,
    #[serde(default)]
    details: serde_json::Value,
}

#[derive(Debug, Deserialize)]
struct SpecReference {
    url: Option<String>,
}

/// What the runner produced for one scenario.
pub struct ScenarioRecord {
    pub scenario: String,
    pub verdicts: Result<Vec<RunnerVerdict>, VerdictFileError>,
    pub is_normal_exit: bool,
    /// How the runner's process ended.
    pub exit_description: String,
}

impl ScenarioRecord {
    /// Returns why the scenario does not count as finished, if it does not.
    fn get_incomplete_reason(&self) -> Option<String> {
        let verdicts = match &self.verdicts {
            Ok(verdicts) => verdicts,
            Err(error) => {
                return Some(format!(
                    "{}; {}",
                    format_error_chain(error),
                    self.exit_description
                ));
            }
        };

        // A failed check explains an abnormal exit.
        let has_failed_check = verdicts
            .iter()
            .any(|verdict| verdict.status >= VerdictStatus::Warning);
        if !self.is_normal_exit && !has_failed_check {
            return Some(self.exit_description.clone());
        }

        let has_completed_check = verdicts.iter().any(|verdict| {
            verdict.status >= VerdictStatus::Success
                && !verdict.id.starts_with(AUTOMATIC_CHECK_PREFIX)
        });
        (!has_completed_check).then(|| "the scenario completed no check".into())
    }

    /// Returns one result for each check id among the verdicts.
    fn to_results(&self, cell: &CellSummary) -> Vec<CheckResult> {
        let mut verdicts_by_id: IndexMap<&str, Vec<&RunnerVerdict>> = IndexMap::new();
        for verdict in self
            .verdicts
            .iter()
            .flatten()
            .filter(|verdict| verdict.status != VerdictStatus::Info)
        {
            verdicts_by_id.entry(&verdict.id).or_default().push(verdict);
        }

        verdicts_by_id
            .iter()
            .filter_map(|(id, verdicts)| {
                merge_verdicts(
                    cell,
                    &format!("{OFFICIAL_ID_PREFIX}{}/{id}", self.scenario),
                    verdicts,
                )
            })
            .collect()
    }
}

/// Returns the results of `cell`. `skipped_scenarios` are the scored scenarios that the matrix
/// skips.
pub fn convert_records(
    cell: &CellSummary,
    records: &[ScenarioRecord],
    skipped_scenarios: &[String],
) -> Vec<CheckResult> {
    let build_scenario_result = |scenario: &str, outcome, reason| {
        cell.build_result(
            &format!("{OFFICIAL_ID_PREFIX}{scenario}"),
            Level::Must,
            outcome,
            reason,
        )
    };

    let mut results = Vec::new();
    let mut incomplete_scenarios = Vec::new();
    for record in records {
        results.extend(record.to_results(cell));
        if let Some(reason) = record.get_incomplete_reason() {
            incomplete_scenarios.push(format!("{}: {reason}", record.scenario));
            results.push(build_scenario_result(
                &record.scenario,
                Outcome::Blocked,
                reason,
            ));
        }
    }

    for scenario in skipped_scenarios {
        results.push(build_scenario_result(
            scenario,
            Outcome::NotApplicable,
            "the matrix skips it".into(),
        ));
    }

    let mismatch = incomplete_scenarios.first().map(|first| {
        let expected = format!("{} scenarios to finish", records.len());
        (
            expected,
            format!("{} that did not, first {first}", incomplete_scenarios.len()),
        )
    });
    results.push(SCENARIOS_FINISH.build_result(cell, mismatch));
    results
}

/// Returns one result for all `verdicts` of the check `id`. The runner may report a check many
/// times, such as once for each header, and the most severe status decides.
fn merge_verdicts(
    cell: &CellSummary,
    id: &str,
    verdicts: &[&RunnerVerdict],
) -> Option<CheckResult> {
    let most_severe = verdicts.iter().max_by_key(|verdict| verdict.status)?;
    let level = match most_severe.status {
        VerdictStatus::Success => {
            return Some(cell.build_result(id, Level::Must, Outcome::Passed, String::new()));
        }
        VerdictStatus::Info | VerdictStatus::Skipped => {
            let reason = most_severe
                .error_message
                .as_ref()
                .unwrap_or(&most_severe.description);
            let message = format!("the runner skipped it: {reason}");
            return Some(cell.build_result(id, Level::Must, Outcome::NotApplicable, message));
        }
        VerdictStatus::Warning => Level::Should,
        VerdictStatus::Failure => Level::Must,
    };

    let mut findings = IndexMap::new();
    for verdict in verdicts
        .iter()
        .filter(|verdict| verdict.status >= VerdictStatus::Warning)
    {
        let subject = (verdicts.len() > 1).then(|| verdict.name.clone());
        findings.entry(&verdict.name).or_insert(Finding {
            subject,
            ..build_finding(verdict)
        });
    }

    let mut links = most_severe
        .spec_references
        .iter()
        .filter_map(|reference| reference.url.clone());
    let failure = Failure {
        title: most_severe.name.clone(),
        rule: most_severe.description.clone(),
        link: links.find(|url| is_plain_link(url)).unwrap_or_default(),
        fix: "Read the specification. If the runner is wrong, say why in the target's baseline."
            .into(),
        findings: findings.into_values().collect(),
        ..Failure::default()
    };
    let message = failure.findings.first()?.to_string();
    Some(CheckResult {
        failure: Some(Box::new(failure)),
        ..cell.build_result(id, level, Outcome::Failed, message)
    })
}

fn build_finding(verdict: &RunnerVerdict) -> Finding {
    let has_details = verdict
        .details
        .as_object()
        .is_some_and(|details| !details.is_empty());
    let details = has_details.then(|| verdict.details.to_string());

    // Without an error message, the details take its place and are not repeated as traffic.
    let (observed, traffic) = match &verdict.error_message {
        Some(message) => (message.clone(), Vec::from_iter(details)),
        None => (details.unwrap_or("a failure".into()), Vec::new()),
    };
    Finding {
        expected: "a pass from the official runner".into(),
        observed,
        traffic,
        ..Finding::default()
    }
}

/// Whether `url` needs no escaping. Reports include links verbatim, and this one comes from the
/// runner.
fn is_plain_link(url: &str) -> bool {
    let is_plain =
        |character: char| character.is_ascii_alphanumeric() || ":/#.-_".contains(character);
    url.starts_with("https://") && url.chars().all(is_plain)
}

#[cfg(test)]
mod tests {
    use mcproof_wire::{Revision, Transport};
    use serde_json::json;

    use super::*;

    /// Converts one scenario, whose `verdicts` are ids and statuses. Returns the id and outcome of
    /// each of its results, and whether the run fails.
    fn summarize_results(
        verdicts: Option<&[(&str, &str)]>,
        abnormal_exit: Option<&str>,
    ) -> (String, bool) {
        let parse_verdict = |(id, status): &(&str, &str)| {
            serde_json::from_value(json!({"id": id, "status": status})).unwrap()
        };
        let record = ScenarioRecord {
            scenario: "s".into(),
            verdicts: verdicts
                .map(|all| all.iter().map(parse_verdict).collect())
                .ok_or(VerdictFileError::Missing),
            is_normal_exit: abnormal_exit.is_none(),
            exit_description: abnormal_exit.unwrap_or_default().into(),
        };
        let cell = CellSummary::empty("t".into(), Revision::NEWEST, Transport::StreamableHttp);
        let results = convert_records(&cell, &[record], &[]);

        let summarize_result = |result: &CheckResult| {
            Some(format!(
                "{} {}",
                result.check.strip_prefix(OFFICIAL_ID_PREFIX)?,
                result.outcome.as_str()
            ))
        };
        let summaries: Vec<_> = results.iter().filter_map(summarize_result).collect();
        (
            summaries.join(", "),
            results.iter().any(CheckResult::fails_run),
        )
    }

    #[test]
    fn the_most_severe_verdict_of_a_check_decides() {
        let mixed = [
            ("a", "SKIPPED"),
            ("a", "SUCCESS"),
            ("log", "INFO"),
            ("b", "SKIPPED"),
            ("c", "WARNING"),
        ];
        assert_eq!(
            summarize_results(Some(&mixed), None),
            ("s/a passed, s/b not-applicable, s/c failed".into(), false)
        );
        let failed = [("a", "SUCCESS"), ("a", "FAILURE"), ("a", "SUCCESS")];
        assert_eq!(
            summarize_results(Some(&failed), Some("exit 1")),
            ("s/a failed".into(), true)
        );
    }

    #[test]
    fn a_scenario_that_did_not_run_fails_the_run() {
        assert_eq!(summarize_results(None, None), ("s blocked".into(), true));
        assert_eq!(
            summarize_results(Some(&[]), None),
            ("s blocked".into(), true)
        );
        let no_completed_check = [("a", "SKIPPED"), ("wire-schema-valid", "SUCCESS")];
        assert!(summarize_results(Some(&no_completed_check), None).1);
        assert_eq!(
            summarize_results(Some(&[("a", "SUCCESS")]), Some("its client failed")),
            ("s/a passed, s blocked".into(), true)
        );
    }
}
