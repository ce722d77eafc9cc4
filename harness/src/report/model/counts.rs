//! The number of results with each status.

use std::fmt;

use super::check_result::CheckResult;
use super::status::ResultStatus;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Counts {
    pub passed: usize,
    /// Failures that fail the run.
    pub failed: usize,
    /// Failures at a level that does not fail the run.
    pub warned: usize,
    /// Failures that the baseline lists.
    pub known_failures: usize,
    /// Failures that come from the server's SDK and do not fail the run.
    pub inherited: usize,
    pub blocked: usize,
    pub not_applicable: usize,
    pub errors: usize,
}

impl Counts {
    pub fn from_results<'a>(results: impl IntoIterator<Item = &'a CheckResult>) -> Self {
        let mut counts = Self::default();
        for result in results {
            counts.increment(ResultStatus::from_result(result));
        }
        counts
    }

    pub(crate) fn increment(&mut self, status: ResultStatus) {
        *self.get_count_mut(status) += 1;
    }

    /// Returns the counts that are above zero, the most severe status first.
    pub(crate) fn list_nonzero(self) -> Vec<StatusCount> {
        let status_counts = ResultStatus::ALL
            .into_iter()
            .map(|status| self.get_status_count(status));
        status_counts
            .filter(|status_count| status_count.count > 0)
            .collect()
    }

    /// Like [`Self::list_nonzero`], but omits the checks that do not apply.
    pub(crate) fn list_applicable(self) -> Vec<StatusCount> {
        Self {
            not_applicable: 0,
            ..self
        }
        .list_nonzero()
    }

    fn get_status_count(mut self, status: ResultStatus) -> StatusCount {
        StatusCount {
            status,
            count: *self.get_count_mut(status),
        }
    }

    fn get_count_mut(&mut self, status: ResultStatus) -> &mut usize {
        match status {
            ResultStatus::Failed => &mut self.failed,
            ResultStatus::Error => &mut self.errors,
            ResultStatus::Warned => &mut self.warned,
            ResultStatus::Inherited => &mut self.inherited,
            ResultStatus::Blocked => &mut self.blocked,
            ResultStatus::KnownFailure => &mut self.known_failures,
            ResultStatus::Passed => &mut self.passed,
            ResultStatus::NotApplicable => &mut self.not_applicable,
        }
    }
}

/// Formats as `9 passed, 1 failed`. Only the alternate form, `{:#}`, includes the checks that do
/// not apply.
impl fmt::Display for Counts {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        use ResultStatus::{
            Blocked, Error, Failed, Inherited, KnownFailure, NotApplicable, Passed, Warned,
        };

        write!(f, "{}", self.get_status_count(Passed))?;
        for status in [
            Failed,
            Warned,
            Inherited,
            KnownFailure,
            Blocked,
            Error,
            NotApplicable,
        ] {
            let status_count = self.get_status_count(status);
            let is_shown = status != NotApplicable || f.alternate();
            if is_shown && status_count.count > 0 {
                write!(f, ", {status_count}")?;
            }
        }
        Ok(())
    }
}

/// The number of results with one status.
#[derive(Clone, Copy, Debug)]
pub struct StatusCount {
    pub status: ResultStatus,
    pub count: usize,
}

impl fmt::Display for StatusCount {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.count, self.status.get_label(self.count))
    }
}

/// Formats `status_counts` as `1 failed, 9 passed`.
pub fn format_counts(status_counts: &[StatusCount]) -> String {
    status_counts
        .iter()
        .map(ToString::to_string)
        .collect::<Vec<_>>()
        .join(", ")
}
