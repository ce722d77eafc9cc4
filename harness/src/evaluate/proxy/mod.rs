//! Computes the verdict of each proxy check from the record of a cell. Everything here is a pure
//! function.

mod compare;
mod diff_rows;
pub(super) mod rules;
mod steps;

use mcproof_wire::support::text::truncate;
use mcproof_wire::{Revision, Transport};

use self::compare::MAX_SHOWN_BYTES;
use super::evaluator::{EarlierResults, Evaluator, evaluate_plan};
use super::{Finding, Outcome, Verdict};
use crate::load::catalogue::CatalogueEntry;
use crate::load::check_definition::CheckDefinition;
use crate::plan::Plan;
use crate::transcript::proxy::ProxyCellRecord;
use crate::transcript::{HandshakeOutcome, SkipReason};

fn build_failed_verdict(finding: Finding) -> Verdict {
    let verdict = Verdict::new(Outcome::Failed, finding.to_string());
    Verdict {
        findings: vec![finding],
        ..verdict
    }
}

/// Returns a verdict for each reported check of `plan`, in the order of the catalogue.
pub fn evaluate_cell<'plan>(
    cell: &ProxyCellRecord,
    plan: &'plan Plan,
) -> Vec<(&'plan CatalogueEntry, Verdict)> {
    evaluate_plan(&ProxyEvaluator { cell, plan }, plan)
}

struct ProxyEvaluator<'a> {
    cell: &'a ProxyCellRecord,
    plan: &'a Plan,
}

impl Evaluator for ProxyEvaluator<'_> {
    fn get_revision(&self) -> Revision {
        self.cell.revision
    }

    fn get_transport(&self) -> Transport {
        self.cell.transport
    }

    fn reports_declined_revision(&self, check: &CheckDefinition) -> bool {
        check.rule.as_deref() == Some(rules::REQUESTED_REVISION)
            && matches!(self.cell.handshake, HandshakeOutcome::Declined(_))
    }

    fn evaluate_handshake(&self, entry: &CatalogueEntry) -> Option<Verdict> {
        let check = &entry.check;
        let is_forced = self.plan.has_explicit_revisions && self.reports_declined_revision(check);
        let handshake_result = match &self.cell.handshake {
            HandshakeOutcome::Accepted(handshake_result) => handshake_result,
            HandshakeOutcome::Declined(reason) if is_forced => {
                let expected = format!("the proxy to accept {}", self.cell.revision);
                return Some(build_failed_verdict(Finding {
                    expected,
                    observed: reason.clone(),
                    ..Finding::default()
                }));
            }
            HandshakeOutcome::Declined(reason) => return Some(SkipReason::declined(reason).into()),
            HandshakeOutcome::Malformed => {
                // No check can pass without a handshake, but the recorded traffic can still fail a
                // rule.
                let fails_rule = self
                    .evaluate_rule(check)
                    .is_some_and(|verdict| verdict.outcome == Outcome::Failed);
                if !fails_rule {
                    return Some(Verdict::new(
                        Outcome::Blocked,
                        "the proxy's first response could not be read",
                    ));
                }
                &serde_json::Value::Null
            }
            HandshakeOutcome::Failed(error) => {
                return Some(SkipReason::blocked(error.to_reason()).into());
            }
        };

        let capability = check.applies.find_missing_capability(handshake_result)?;
        Some(Verdict::new(
            Outcome::NotApplicable,
            format!("the proxy does not offer `{capability}`"),
        ))
    }

    /// A check is evaluated only if each check in its `needs` passed or did not run.
    fn evaluate_dependencies(
        &self,
        check: &CheckDefinition,
        earlier_results: &EarlierResults<'_>,
    ) -> Option<Verdict> {
        check.dependency_ids.iter().find_map(|id| {
            let result = earlier_results.get(id)?;
            match result.outcome {
                Outcome::Passed => None,
                Outcome::Failed => Some(Verdict::from_failed_dependency(id)),
                Outcome::NotApplicable => {
                    Some(Verdict::new(Outcome::NotApplicable, &result.message))
                }
                Outcome::Blocked | Outcome::Error => {
                    Some(Verdict::new(Outcome::Blocked, &result.message))
                }
            }
        })
    }

    fn evaluate_check(&self, entry: &CatalogueEntry) -> Verdict {
        let check = &entry.check;
        if let Some(verdict) = self.evaluate_rule(check) {
            return verdict;
        }
        let Some(record) = self.cell.checks.get(&check.id) else {
            return Verdict::never_run();
        };
        match steps::find_failed_step(&check.steps, record) {
            Ok(Some(finding)) => build_failed_verdict(finding),
            Ok(None) => Verdict::new(Outcome::Passed, ""),
            Err(skip_reason) => skip_reason.into(),
        }
    }
}

impl ProxyEvaluator<'_> {
    /// Returns `None` if `check` has no rule.
    fn evaluate_rule(&self, check: &CheckDefinition) -> Option<Verdict> {
        let rule = rules::find_rule(check.rule.as_deref()?)?;
        let result = rule.apply_to_cell(self.cell);
        let verdict = if let Some(violation) = result.first_violation {
            let observed = truncate(&violation, MAX_SHOWN_BYTES).into_owned();
            build_failed_verdict(Finding {
                expected: rule.expected.into(),
                observed,
                ..Finding::default()
            })
        } else if result.examined_count == 0 {
            Verdict::new(
                Outcome::NotApplicable,
                "the proxy sent nothing that the rule applies to",
            )
        } else {
            Verdict::new(Outcome::Passed, "")
        };
        Some(verdict)
    }
}
