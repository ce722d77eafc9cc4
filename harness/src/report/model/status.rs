//! The status with which a result is displayed and counted.

use super::check_result::CheckResult;
use crate::evaluate::Outcome;

/// An [`Outcome`], with failures divided by their effect on the run. Ordered from the most severe
/// to the least.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum ResultStatus {
    /// The check failed, and that fails the run.
    Failed,
    Error,
    /// The check failed, but at a level that does not fail the run.
    Warned,
    /// The check failed because of the server's SDK, and that does not fail the run.
    Inherited,
    Blocked,
    /// The check failed, and the baseline lists every finding.
    KnownFailure,
    Passed,
    NotApplicable,
}

impl ResultStatus {
    pub const ALL: [Self; 8] = [
        Self::Failed,
        Self::Error,
        Self::Warned,
        Self::Inherited,
        Self::Blocked,
        Self::KnownFailure,
        Self::Passed,
        Self::NotApplicable,
    ];

    pub fn from_result(result: &CheckResult) -> Self {
        match result.outcome {
            Outcome::Passed => Self::Passed,
            Outcome::Failed if result.is_known_failure() => Self::KnownFailure,
            Outcome::Failed if result.fails_run() => Self::Failed,
            Outcome::Failed if result.is_inherited() => Self::Inherited,
            Outcome::Failed => Self::Warned,
            Outcome::Blocked => Self::Blocked,
            Outcome::NotApplicable => Self::NotApplicable,
            Outcome::Error => Self::Error,
        }
    }

    /// Returns the name of this status in the CSS classes and URL filters of the HTML report.
    pub const fn as_slug(self) -> &'static str {
        match self {
            Self::Failed => "failed",
            Self::Error => "error",
            Self::Warned => "warned",
            Self::Inherited => "inherited",
            Self::Blocked => "blocked",
            Self::KnownFailure => "known",
            Self::Passed => "passed",
            Self::NotApplicable => "not-applicable",
        }
    }

    /// Returns the text that follows `count` in a phrase such as `2 known failures`.
    pub const fn get_label(self, count: usize) -> &'static str {
        match self {
            Self::Error => "in error",
            Self::KnownFailure if count == 1 => "known failure",
            Self::KnownFailure => "known failures",
            Self::NotApplicable => "not applicable",
            _ => self.as_slug(),
        }
    }
}
