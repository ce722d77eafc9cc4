//! The loop that computes a verdict for each check of a plan. It is the same for a server, a client
//! and a proxy, and the [`Evaluator`] trait holds what differs between them.

use std::collections::HashMap;
use std::panic::{AssertUnwindSafe, catch_unwind};

use mcproof_wire::{Revision, Transport};

use super::verdict::{Outcome, Verdict};
use crate::load::catalogue::CatalogueEntry;
use crate::load::check_definition::CheckDefinition;
use crate::plan::Plan;

/// Evaluates checks against the record of one cell.
///
/// For each check, [`evaluate_plan`] calls the `evaluate_*` methods in the order of their
/// declaration, and stops at the first one that returns a verdict.
pub(super) trait Evaluator {
    fn get_revision(&self) -> Revision;

    fn get_transport(&self) -> Transport;

    /// Returns whether `check` reports that the target declined the cell's revision. If the user
    /// requested that revision, such a check is evaluated and reported even if it was not selected.
    fn reports_declined_revision(&self, check: &CheckDefinition) -> bool;

    /// Returns a verdict if the handshake alone decides it, for example because the handshake
    /// failed or the target lacks a capability that the check requires.
    fn evaluate_handshake(&self, entry: &CatalogueEntry) -> Option<Verdict>;

    /// Returns a verdict if the results of the checks that `check` depends on prevent its
    /// evaluation.
    fn evaluate_dependencies(
        &self,
        check: &CheckDefinition,
        earlier_results: &EarlierResults<'_>,
    ) -> Option<Verdict>;

    /// Evaluates the check's steps, traffic assertion or rule.
    fn evaluate_check(&self, entry: &CatalogueEntry) -> Verdict;
}

/// The result of a check, as the checks that depend on it see it.
pub(super) struct EarlierResult<'plan> {
    pub outcome: Outcome,
    pub message: String,
    /// The id of this check if it failed, or else of the failed check that it directly or
    /// indirectly depends on.
    root_failure: Option<&'plan str>,
}

/// The results of the checks that have been evaluated so far, by check id.
#[derive(Default)]
pub(super) struct EarlierResults<'plan>(HashMap<&'plan str, EarlierResult<'plan>>);

impl<'plan> EarlierResults<'plan> {
    /// Returns `None` if the check `check_id` was not evaluated.
    pub fn get(&self, check_id: &str) -> Option<&EarlierResult<'plan>> {
        self.0.get(check_id)
    }

    /// Returns the id of a failed check that `check` directly or indirectly depends on.
    pub fn find_root_failure(&self, check: &CheckDefinition) -> Option<&'plan str> {
        check
            .dependency_ids
            .iter()
            .chain(check.iter_traffic_source_check_ids())
            .find_map(|id| self.get(id)?.root_failure)
    }

    fn insert(&mut self, check: &'plan CheckDefinition, verdict: &Verdict) {
        let root_failure = match verdict.outcome {
            Outcome::Failed => Some(check.id.as_str()),
            Outcome::NotApplicable => None,
            Outcome::Passed | Outcome::Blocked | Outcome::Error => self.find_root_failure(check),
        };
        let result = EarlierResult {
            outcome: verdict.outcome,
            message: verdict.message.clone(),
            root_failure,
        };
        self.0.insert(&check.id, result);
    }
}

/// Returns a verdict for each reported check of `plan`, in the order of the catalogue.
pub(super) fn evaluate_plan<'plan>(
    evaluator: &impl Evaluator,
    plan: &'plan Plan,
) -> Vec<(&'plan CatalogueEntry, Verdict)> {
    let mut earlier_results = EarlierResults::default();
    let mut verdicts = Vec::new();

    for planned in &plan.checks {
        let entry = &*planned.entry;
        let is_forced =
            plan.has_explicit_revisions && evaluator.reports_declined_revision(&entry.check);
        if !planned.should_run && !is_forced {
            continue;
        }

        // A panic in one check must not discard the results of the others.
        let verdict = catch_unwind(AssertUnwindSafe(|| {
            evaluate_entry(evaluator, entry, &earlier_results)
        }))
        .unwrap_or_else(|_| {
            Verdict::new(
                Outcome::Error,
                "mcproof failed while evaluating this check; please report it",
            )
        });

        earlier_results.insert(&entry.check, &verdict);
        if planned.is_reported || is_forced {
            verdicts.push((entry, verdict));
        }
    }
    verdicts
}

fn evaluate_entry(
    evaluator: &impl Evaluator,
    entry: &CatalogueEntry,
    earlier_results: &EarlierResults<'_>,
) -> Verdict {
    if let Some(reason) =
        entry.get_exclusion_reason(evaluator.get_revision(), evaluator.get_transport())
    {
        return Verdict::new(Outcome::NotApplicable, reason);
    }
    if let Some(verdict) = evaluator.evaluate_handshake(entry) {
        return verdict;
    }
    if let Some(verdict) = evaluator.evaluate_dependencies(&entry.check, earlier_results) {
        return verdict;
    }
    evaluator.evaluate_check(entry)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::load::catalogue::Catalogue;
    use crate::plan::Selection;

    // Three checks of the embedded catalogue, each of which depends on the one before.
    const FIRST: &str = "jsonrpc/survives-invalid-json";
    const SECOND: &str = "jsonrpc/survives-invalid-request";
    const THIRD: &str = "jsonrpc/survives-missing-method";

    /// Passes every check, except those that its fields name.
    #[derive(Default)]
    struct StubEvaluator {
        failing_id: &'static str,
        panicking_id: &'static str,
        inapplicable_id: &'static str,
        revision_check_id: &'static str,
    }

    impl Evaluator for StubEvaluator {
        fn get_revision(&self) -> Revision {
            Revision::NEWEST_LEGACY
        }

        fn get_transport(&self) -> Transport {
            Transport::Stdio
        }

        fn reports_declined_revision(&self, check: &CheckDefinition) -> bool {
            check.id == self.revision_check_id
        }

        fn evaluate_handshake(&self, entry: &CatalogueEntry) -> Option<Verdict> {
            (entry.check.id == self.inapplicable_id)
                .then(|| Verdict::new(Outcome::NotApplicable, "no capability"))
        }

        fn evaluate_dependencies(
            &self,
            check: &CheckDefinition,
            results: &EarlierResults<'_>,
        ) -> Option<Verdict> {
            results
                .find_root_failure(check)
                .map(|id| Verdict::new(Outcome::Blocked, id))
        }

        fn evaluate_check(&self, entry: &CatalogueEntry) -> Verdict {
            assert_ne!(entry.check.id, self.panicking_id);
            let outcome = if entry.check.id == self.failing_id {
                Outcome::Failed
            } else {
                Outcome::Passed
            };
            Verdict::new(outcome, "")
        }
    }

    fn select(check_ids: &[&str]) -> Selection {
        Selection {
            only: check_ids.iter().map(ToString::to_string).collect(),
            ..Selection::default()
        }
    }

    /// Returns the verdict of each reported check, in order.
    fn evaluate_selection(evaluator: &StubEvaluator, selection: &Selection) -> Vec<Verdict> {
        let catalogue = Catalogue::load_for_servers().unwrap();
        let plan = Plan::new(&catalogue, selection, Transport::Stdio).unwrap();
        evaluate_plan(evaluator, &plan)
            .into_iter()
            .map(|(_, verdict)| verdict)
            .collect()
    }

    fn list_outcomes(verdicts: &[Verdict]) -> Vec<Outcome> {
        verdicts.iter().map(|verdict| verdict.outcome).collect()
    }

    #[test]
    fn indirect_dependent_names_the_check_that_failed() {
        let evaluator = StubEvaluator {
            failing_id: FIRST,
            ..StubEvaluator::default()
        };
        let verdicts = evaluate_selection(&evaluator, &select(&[FIRST, SECOND, THIRD]));
        assert_eq!(
            list_outcomes(&verdicts),
            [Outcome::Failed, Outcome::Blocked, Outcome::Blocked]
        );
        assert_eq!(verdicts[2].message, FIRST);
    }

    #[test]
    fn unselected_dependency_is_evaluated_but_not_reported() {
        let evaluator = StubEvaluator {
            failing_id: SECOND,
            ..StubEvaluator::default()
        };
        let verdicts = evaluate_selection(&evaluator, &select(&[THIRD]));
        assert_eq!(list_outcomes(&verdicts), [Outcome::Blocked]);
        assert_eq!(verdicts[0].message, SECOND);
    }

    #[test]
    fn skipped_dependency_is_not_evaluated() {
        let evaluator = StubEvaluator {
            failing_id: FIRST,
            ..StubEvaluator::default()
        };
        let selection = Selection {
            skip: vec![FIRST.into()],
            ..select(&[SECOND])
        };
        assert_eq!(
            list_outcomes(&evaluate_selection(&evaluator, &selection)),
            [Outcome::Passed]
        );
    }

    #[test]
    fn handshake_verdict_precedes_dependencies_and_does_not_propagate_a_failure() {
        let evaluator = StubEvaluator {
            failing_id: FIRST,
            inapplicable_id: SECOND,
            ..StubEvaluator::default()
        };
        let verdicts = evaluate_selection(&evaluator, &select(&[FIRST, SECOND, THIRD]));
        assert_eq!(
            list_outcomes(&verdicts),
            [Outcome::Failed, Outcome::NotApplicable, Outcome::Passed]
        );
    }

    #[test]
    fn check_of_another_transport_is_not_evaluated() {
        let check_id = "sse/post-is-accepted";
        let evaluator = StubEvaluator {
            failing_id: check_id,
            ..StubEvaluator::default()
        };
        assert_eq!(
            list_outcomes(&evaluate_selection(&evaluator, &select(&[check_id]))),
            [Outcome::NotApplicable]
        );
    }

    #[test]
    fn panic_affects_only_its_check() {
        let evaluator = StubEvaluator {
            panicking_id: FIRST,
            ..StubEvaluator::default()
        };
        let verdicts = evaluate_selection(&evaluator, &select(&[FIRST, SECOND]));
        assert_eq!(list_outcomes(&verdicts), [Outcome::Error, Outcome::Passed]);
    }

    #[test]
    fn unselected_revision_check_is_reported_only_if_a_revision_was_requested() {
        let evaluator = StubEvaluator {
            failing_id: THIRD,
            revision_check_id: THIRD,
            ..StubEvaluator::default()
        };
        assert_eq!(
            list_outcomes(&evaluate_selection(&evaluator, &select(&[FIRST]))),
            [Outcome::Passed]
        );

        let selection = Selection {
            revisions: vec![Revision::NEWEST_LEGACY],
            ..select(&[FIRST])
        };
        assert_eq!(
            list_outcomes(&evaluate_selection(&evaluator, &selection)),
            [Outcome::Passed, Outcome::Failed]
        );
    }
}
