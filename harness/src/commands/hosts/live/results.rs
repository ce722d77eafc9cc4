//! Builds the check results of one live run.
//!
//! `host/live/ID` reports what the real host lost. `host/live/ID/prediction` reports the losses
//! that its profile got wrong, which are no fault of the server and never fail a run.

use super::observations::{LiveOutcome, Observation};
use crate::evaluate::{AffectedHost, Finding, LossKind, Outcome};
use crate::hosts::Profile;
use crate::hosts::profile::Evidence;
use crate::load::baseline::LIVE_ID_PREFIX;
use crate::load::requirements::Level;
use crate::report::{CellSummary, CheckResult, Failure, LiveSubject};

/// A result has at most this many findings. The report's `hosts` member lists every tool.
const MAX_FINDINGS: usize = 1000;

pub struct LiveResultBuilder<'a> {
    pub cell: &'a CellSummary,
    pub profile: &'a Profile,
    /// Whether `--host` names the host, so that its losses fail the run.
    pub is_named: bool,
    pub is_strict: bool,
    pub rerun: String,
}

impl LiveResultBuilder<'_> {
    fn get_check_id(&self) -> String {
        format!("{LIVE_ID_PREFIX}{}", self.profile.id)
    }

    pub fn build_blocked_result(&self, cause: &str) -> CheckResult {
        let id = self.get_check_id();
        self.cell
            .build_result(&id, Level::Advice, Outcome::Blocked, cause.into())
    }

    /// `host_failure` is why the host did not finish, if it did not.
    pub fn build_results(
        &self,
        observations: &[Observation],
        host_failure: Option<&str>,
    ) -> Vec<CheckResult> {
        let name = &self.profile.name;
        let losses = observations
            .iter()
            .filter(|observation| observation.outcome == LiveOutcome::Lost);
        let loss_failure = Failure {
            title: format!("The real {name} gives the model each tool and each result"),
            fix: "Apply the fix of the host check that predicts the loss. If none does, compare the tool with one that the host keeps.".into(),
            strict: self.is_strict,
            findings: losses.take(MAX_FINDINGS).map(|loss| self.build_loss_finding(loss)).collect(),
            ..Failure::default()
        };
        let loss_result = match host_failure {
            Some(cause) if loss_failure.findings.is_empty() => self.build_blocked_result(cause),
            _ => self.build_result(&self.get_check_id(), loss_failure),
        };

        let errors = observations
            .iter()
            .filter(|observation| observation.contradicts_prediction());
        let prediction_failure = Failure {
            title: format!("The profile of {name} predicts the losses of the real host"),
            fix: "Rely on the real host. To correct the prediction, pass a profile with --host-profile.".into(),
            advisory: true,
            findings: errors.take(MAX_FINDINGS).map(build_prediction_finding).collect(),
            ..Failure::default()
        };
        let prediction_id = format!("{}/prediction", self.get_check_id());
        let prediction_result = match host_failure {
            Some(cause) => CheckResult {
                check: prediction_id,
                ..self.build_blocked_result(cause)
            },
            None => self.build_result(&prediction_id, prediction_failure),
        };
        vec![loss_result, prediction_result]
    }

    /// Returns a result that passes if `failure` has no finding.
    fn build_result(&self, id: &str, failure: Failure) -> CheckResult {
        let Some(first_finding) = failure.findings.first() else {
            return self
                .cell
                .build_result(id, Level::Advice, Outcome::Passed, String::new());
        };

        let message = first_finding.to_string();
        let mut result = self
            .cell
            .build_result(id, Level::Advice, Outcome::Failed, message);
        result.failure = Some(Box::new(Failure {
            rerun: self.rerun.clone(),
            ..failure
        }));
        result
    }

    fn build_loss_finding(&self, loss: &Observation) -> Finding {
        let comparison = &loss.comparison;
        let (effect, expected) = match comparison.subject {
            LiveSubject::Definition => (LossKind::DropsTool, "the tool in the model's list"),
            LiveSubject::Result => (LossKind::LosesResult, "the result in the model's context"),
        };
        let remark = if loss.is_loss_predicted {
            "as predicted"
        } else {
            "not predicted"
        };
        let mut observed = format!("{}, {remark}", comparison.observed);
        if let Some(received) = &comparison.received {
            observed += &format!("; the model received {received:?}");
        }

        Finding {
            subject: Some(comparison.tool.clone()),
            expected: expected.into(),
            observed,
            is_host_loss: true,
            hosts: vec![AffectedHost {
                host: self.profile.id.clone(),
                effect,
                evidence: Evidence::Run,
                is_named: self.is_named,
            }],
            ..Finding::default()
        }
    }
}

fn build_prediction_finding(observation: &Observation) -> Finding {
    let comparison = &observation.comparison;
    let subject = match comparison.subject {
        LiveSubject::Definition => "the tool",
        LiveSubject::Result => "the result",
    };
    Finding {
        subject: Some(comparison.tool.clone()),
        expected: format!("{subject} {}", comparison.predicted),
        observed: comparison.observed.clone(),
        ..Finding::default()
    }
}
