//! Checks that are implemented in Rust and not in the catalogue, such as those of `certify`.

use super::model::{CellSummary, CheckResult, Failure};
use crate::evaluate::{Finding, Outcome};
use crate::load::requirements::Level;

/// A check at the level MUST, whose results are reported together with those of the catalogue.
pub struct BuiltinCheck {
    pub id: &'static str,
    pub title: &'static str,
    pub fix: &'static str,
}

impl BuiltinCheck {
    /// Returns a failed result if `mismatch` holds an expected and an observed value, and otherwise
    /// a passed one.
    pub fn build_result(
        &self,
        cell: &CellSummary,
        mismatch: Option<(String, String)>,
    ) -> CheckResult {
        let Some((expected, observed)) = mismatch else {
            return cell.build_result(self.id, Level::Must, Outcome::Passed, String::new());
        };

        let finding = Finding {
            expected,
            observed,
            ..Finding::default()
        };
        let result = cell.build_result(self.id, Level::Must, Outcome::Failed, finding.to_string());
        let failure = Failure {
            title: self.title.into(),
            fix: self.fix.into(),
            findings: vec![finding],
            ..Failure::default()
        };
        CheckResult {
            failure: Some(Box::new(failure)),
            ..result
        }
    }
}
