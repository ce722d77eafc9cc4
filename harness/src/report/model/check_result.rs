//! The result of one check in one cell (one revision on one transport).

use mcproof_wire::{Revision, Transport};
use serde::{Deserialize, Serialize};

use crate::evaluate::{Finding, Outcome};
use crate::load::baseline::LIVE_ID_PREFIX;
use crate::load::requirements::Level;
use crate::transcript::Cause;

#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct CheckResult {
    pub target: String,
    /// The id of the check.
    pub check: String,
    pub revision: Revision,
    pub transport: Transport,
    pub level: Level,
    pub outcome: Outcome,
    /// Present if the check failed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub origin: Option<Origin>,
    /// Why the check was blocked or did not apply, if the reason has a [`Cause`].
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cause: Option<Cause>,
    pub message: String,
    /// Present if the check failed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub failure: Option<Box<Failure>>,
    /// Whether timing can decide if the check has any traffic to examine, and so whether it passes
    /// or does not apply.
    #[serde(skip)]
    pub is_timing_dependent: bool,
}

impl CheckResult {
    pub fn get_findings(&self) -> &[Finding] {
        self.failure
            .as_ref()
            .map_or(&[], |failure| &failure.findings)
    }

    /// Returns whether the check failed and the baseline lists every finding.
    pub fn is_known_failure(&self) -> bool {
        !self.get_findings().is_empty()
            && self
                .get_findings()
                .iter()
                .all(|finding| finding.is_known_failure)
    }

    /// Returns whether the check failed because of the server's SDK.
    pub fn is_inherited(&self) -> bool {
        self.outcome == Outcome::Failed && self.origin == Some(Origin::Sdk)
    }

    /// Returns whether this result causes exit code 1.
    pub fn fails_run(&self) -> bool {
        let Some(failure) = &self.failure else {
            return false;
        };
        if failure.advisory {
            return false;
        }

        let is_server_must = self.level == Level::Must && !self.is_inherited();
        let fails_at_level = failure.strict || is_server_must;
        if failure.findings.is_empty() {
            return fails_at_level;
        }

        let mut new_findings = failure
            .findings
            .iter()
            .filter(|finding| !finding.is_known_failure);
        new_findings.any(|finding| {
            finding.fails_named_host() || (fails_at_level && !finding.is_unconfirmed)
        })
    }

    /// Returns whether the result is a placeholder for a check that has not been evaluated yet.
    pub fn is_pending(&self) -> bool {
        self.outcome == Outcome::Blocked && self.cause == Some(Cause::Interrupted)
    }

    /// Returns whether the check failed only because of measured durations.
    pub(in crate::report) fn has_only_timing_findings(&self) -> bool {
        let findings = self.get_findings();
        !findings.is_empty() && findings.iter().all(|finding| finding.is_timing_dependent)
    }

    /// Returns whether `hosts --live` could not run a host to its end.
    pub(super) fn is_blocked_live_run(&self) -> bool {
        self.outcome == Outcome::Blocked && self.check.starts_with(LIVE_ID_PREFIX)
    }

    /// Returns whether the check passed or failed.
    pub(crate) fn has_passed_or_failed(&self) -> bool {
        matches!(self.outcome, Outcome::Passed | Outcome::Failed)
    }

    /// Returns the key that identifies the cell of this result.
    pub(in crate::report) fn get_cell_key(&self) -> (&str, Revision, Transport) {
        (&self.target, self.revision, self.transport)
    }
}

/// The component that causes a failure.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Deserialize, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Origin {
    /// The author of the target can fix the failure.
    Server,
    /// The failure is inherited from the server's SDK, which has no option that fixes it.
    Sdk,
}

/// The details of a failed check.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
pub struct Failure {
    pub title: String,
    /// The text of the requirement. Empty for a user's test or a built-in check.
    pub rule: String,
    /// The URL of the requirement in the specification.
    pub link: String,
    pub fix: String,
    /// The command that runs only this check.
    pub rerun: String,
    /// The failure fails the run at any level.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub strict: bool,
    /// The failure never fails the run, because its target is advisory.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub advisory: bool,
    /// One finding for each subject.
    pub findings: Vec<Finding>,
}
