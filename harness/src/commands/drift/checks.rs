//! The five checks that `lock` and `drift` report for each revision.

use crate::load::requirements::Level;
use crate::report::{CellSummary, Change, CheckResult, Failure, Outcome, Severity};

/// The number of changes that a result's message quotes.
const MAX_QUOTED_CHANGES: usize = 5;

pub struct ContractCheck {
    id: &'static str,
    level: Level,
    title: &'static str,
    fix: &'static str,
    /// Whether a failure's title repeats the message. It is false for `drift/*`, because the report
    /// lists the changes.
    quotes_message: bool,
}

pub const READABLE: ContractCheck = ContractCheck {
    id: "contract/readable",
    level: Level::Must,
    title: "The server's declarations can be read completely",
    fix: "`mcproof check` shows what is wrong with the server's responses.",
    quotes_message: true,
};
pub const DISTINCT_NAMES: ContractCheck = ContractCheck {
    id: "contract/distinct-names",
    level: Level::Should,
    title: "No two items of a list share a name",
    fix: "Give each item a unique name, because a client cannot choose between items with the \
          same name.",
    quotes_message: true,
};
const BREAKING: ContractCheck = ContractCheck {
    id: "drift/breaking",
    level: Level::Must,
    title: "No change breaks a client that relies on the lock",
    fix: "Undo the breaking changes, or accept them with `mcproof lock`.",
    quotes_message: false,
};
const RISKY: ContractCheck = ContractCheck {
    id: "drift/risky",
    level: Level::Should,
    title: "Every change is provably safe",
    fix: "Review the risky changes, then accept them with `mcproof lock`. --fail-on breaking lets \
          them pass.",
    quotes_message: false,
};
const SAFE: ContractCheck = ContractCheck {
    id: "drift/safe",
    level: Level::Advice,
    title: "The lock is up to date",
    fix: "Record the safe changes with `mcproof lock`.",
    quotes_message: false,
};

impl ContractCheck {
    /// `strict` is whether a failure below MUST fails the run.
    pub fn build_result(
        &self,
        cell: &CellSummary,
        outcome: Outcome,
        message: String,
        strict: bool,
    ) -> CheckResult {
        let failure = (outcome == Outcome::Failed).then(|| {
            let title = if self.quotes_message {
                format!("{}; {message}", self.title)
            } else {
                self.title.into()
            };
            Box::new(Failure {
                title,
                fix: self.fix.into(),
                strict,
                ..Failure::default()
            })
        });
        CheckResult {
            failure,
            ..cell.build_result(self.id, self.level, outcome, message)
        }
    }
}

/// Returns one result for each severity, from the `changes` that occur in the revision of `cell`.
///
/// `fail_on` is the least severe class of change that fails the run.
pub fn evaluate_changes(
    changes: &[Change],
    cell: &CellSummary,
    fail_on: Severity,
) -> [CheckResult; 3] {
    [
        (Severity::Breaking, BREAKING),
        (Severity::Risky, RISKY),
        (Severity::Safe, SAFE),
    ]
    .map(|(severity, check)| {
        let fails_run = severity <= fail_on;
        let is_relevant = |change: &&Change| {
            change.severity == severity && change.revisions.contains(&cell.revision)
        };
        let relevant_changes: Vec<_> = changes.iter().filter(is_relevant).collect();

        let (outcome, message) = match relevant_changes.len() {
            0 if cell.decline_reason.is_some() => {
                (Outcome::NotApplicable, "the revision was declined".into())
            }
            0 if cell.contract_fingerprint.is_none() => (
                Outcome::Blocked,
                "the contract could not be read completely".into(),
            ),
            0 => (Outcome::Passed, format!("no {severity} change")),
            change_count => {
                let outcome = if severity == Severity::Safe && !fails_run {
                    Outcome::Passed
                } else {
                    Outcome::Failed
                };
                let quoted: Vec<_> = relevant_changes
                    .iter()
                    .take(MAX_QUOTED_CHANGES)
                    .map(ToString::to_string)
                    .collect();
                (
                    outcome,
                    format!("{change_count} {severity}: {}", quoted.join("; ")),
                )
            }
        };
        check.build_result(cell, outcome, message, fails_run)
    })
}
