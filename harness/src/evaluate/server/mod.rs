//! Evaluates the checks of a server. A check has steps, a traffic assertion, a named rule or a list
//! of shapes.

mod conditional_levels;
mod message_order;
pub mod rules;
mod shapes;
mod steps;

use std::cell::OnceCell;

use mcproof_wire::support::redact::Redactor;
use mcproof_wire::{Revision, Transport};

pub use self::conditional_levels::lower_conditional_levels;
use self::shapes::ShapeViolations;
use super::evaluator::{EarlierResults, Evaluator, evaluate_plan};
use super::finding_collector::FindingCollector;
use super::traffic_index::TrafficIndex;
use super::verdict::{Outcome, Verdict};
use super::{traffic_assertions, user_tests};
use crate::load::catalogue::CatalogueEntry;
use crate::load::check_definition::CheckDefinition;
use crate::load::requirements::Level;
use crate::plan::Plan;
use crate::transcript::{Cause, CoverageGap, HandshakeOutcome, ServerCellRecord, SkipReason};

/// The check that the server accepts each revision that the user requested.
const REQUESTED_REVISION_CHECK: &str = "lifecycle/requested-revision";

/// Returns a verdict for each reported check of `plan`, in the order of the catalogue.
///
/// `credentials` holds the secrets that the server was given, which its logs and results must not
/// contain.
pub fn evaluate_cell<'plan>(
    cell: &ServerCellRecord,
    plan: &'plan Plan,
    credentials: &Redactor,
) -> Vec<(&'plan CatalogueEntry, Verdict)> {
    let evaluator = ServerEvaluator {
        traffic: TrafficIndex::new(cell, plan, credentials),
        shape_violations: OnceCell::new(),
    };
    evaluate_plan(&evaluator, plan)
}

struct ServerEvaluator<'a> {
    traffic: TrafficIndex<'a>,
    /// Computed when the first check needs it.
    shape_violations: OnceCell<ShapeViolations<'a>>,
}

impl Evaluator for ServerEvaluator<'_> {
    fn get_revision(&self) -> Revision {
        self.traffic.cell.revision
    }

    fn get_transport(&self) -> Transport {
        self.traffic.cell.transport
    }

    fn reports_declined_revision(&self, check: &CheckDefinition) -> bool {
        check.id == REQUESTED_REVISION_CHECK
            && matches!(self.traffic.cell.handshake, HandshakeOutcome::Declined(_))
    }

    fn evaluate_handshake(&self, entry: &CatalogueEntry) -> Option<Verdict> {
        let cell = self.traffic.cell;
        let check = &entry.check;
        let (skip_reason, can_fail) = match &cell.handshake {
            HandshakeOutcome::Accepted(handshake_result) => {
                let capability = check.applies.find_missing_capability(handshake_result)?;
                return Some(Verdict::new(
                    Outcome::NotApplicable,
                    format!("the server does not offer `{capability}`"),
                ));
            }
            HandshakeOutcome::Declined(reason) => {
                (SkipReason::declined(reason), check.even_if_declined)
            }
            HandshakeOutcome::Malformed => (
                SkipReason::blocked(describe_unreadable_handshake(cell.transport)),
                check.rule.is_some(),
            ),
            HandshakeOutcome::Failed(startup_error) => {
                // A gap can be more specific than the startup error, for example if a control
                // request failed too.
                let reason = cell
                    .coverage_gaps
                    .first()
                    .map_or_else(|| startup_error.to_reason(), |gap| gap.reason.clone());
                (SkipReason::blocked(reason), check.even_if_declined)
            }
        };

        // No check can pass without a handshake, but the recorded traffic can still fail one.
        if can_fail && check.steps.is_empty() && !check.is_host_check() {
            let verdict = self.evaluate_traffic(entry);
            if verdict.outcome == Outcome::Failed {
                return Some(verdict);
            }
        }
        Some(skip_reason.into())
    }

    /// A check is blocked if any dependency failed, even an indirect one. A check that examines the
    /// traffic of other checks, its sources, also requires that at least one source passed.
    fn evaluate_dependencies(
        &self,
        check: &CheckDefinition,
        earlier_results: &EarlierResults<'_>,
    ) -> Option<Verdict> {
        if check.case.is_some() {
            return None;
        }
        if let Some(failed_id) = earlier_results.find_root_failure(check) {
            return Some(Verdict::from_failed_dependency(failed_id));
        }

        let get_outcome =
            |check_id: &str| earlier_results.get(check_id).map(|result| result.outcome);
        if check
            .iter_traffic_source_check_ids()
            .any(|source_id| get_outcome(source_id) == Some(Outcome::Passed))
        {
            return None;
        }

        let source_id = check.iter_traffic_source_check_ids().next()?;
        let source_record = self.traffic.cell.check_records.get(source_id);
        let verdict = if let Some(skip_reason) =
            source_record.and_then(|record| record.skip_reason.clone())
        {
            skip_reason.into()
        } else if get_outcome(source_id) == Some(Outcome::NotApplicable) {
            Verdict::new(
                Outcome::NotApplicable,
                format!("{source_id} does not apply"),
            )
        } else {
            Verdict::new(
                Outcome::Blocked,
                format!("it depends on {source_id}, which did not run"),
            )
        };
        Some(verdict)
    }

    fn evaluate_check(&self, entry: &CatalogueEntry) -> Verdict {
        let check = &entry.check;
        if let Some(case) = &check.case {
            user_tests::evaluate_user_test(&check.id, case, &self.traffic)
        } else if check.is_host_check() {
            Verdict::pending()
        } else if check.steps.is_empty() {
            self.evaluate_traffic(entry)
        } else {
            steps::evaluate_steps(check, &self.traffic)
        }
    }
}

impl ServerEvaluator<'_> {
    /// Evaluates a check without steps against the traffic that the exploration and the other
    /// checks produced.
    fn evaluate_traffic(&self, entry: &CatalogueEntry) -> Verdict {
        let check = &entry.check;
        let mut collector = FindingCollector::from_title(&check.title);
        if let Some(assertion) = &check.traffic_assertion {
            traffic_assertions::evaluate_assertion(assertion, &self.traffic, &mut collector);
        } else if let Some(rule) = check.rule.as_deref().and_then(rules::find_rule) {
            rule(&self.traffic, &mut collector);
        } else {
            let shapes = self
                .shape_violations
                .get_or_init(|| ShapeViolations::from_traffic(&self.traffic));
            shapes.record_findings(check, &mut collector);
        }

        let (intentional_gaps, unintentional_gaps): (Vec<_>, Vec<_>) = self
            .iter_relevant_gaps(check)
            .partition(|gap| gap.reason.cause.is_intentional());
        for gap in unintentional_gaps {
            collector.mark_blocked(None, gap.reason.clone());
        }

        // A client must not send invalid input, so a failure that only such input causes is lowered
        // to SHOULD.
        let is_specified_must = entry.get_level(self.traffic.revision) == Level::Must
            && !entry.requirement.section.is_empty();
        let should_lower_level = is_specified_must && collector.failed_only_on_invalid_input();
        let mut verdict = collector.into_verdict(check.not_applicable_reason.as_deref());
        if should_lower_level {
            verdict.level = Some(Level::Should);
        }

        // If the check examined nothing because its requests were intentionally not sent, report
        // that reason.
        match intentional_gaps.first() {
            Some(gap) if verdict.outcome == Outcome::NotApplicable => {
                let outcome = if gap.reason.cause == Cause::CallBudget {
                    Outcome::Blocked
                } else {
                    Outcome::NotApplicable
                };
                Verdict::from_reason(outcome, gap.reason.clone())
            }
            _ => verdict,
        }
    }

    /// Returns the gaps, which are requests that were not sent, that the traffic assertion of
    /// `check` would examine.
    fn iter_relevant_gaps(&self, check: &CheckDefinition) -> impl Iterator<Item = &CoverageGap> {
        let labels = check
            .traffic_assertion
            .as_ref()
            .map_or(&[][..], |assertion| &assertion.labels);
        self.traffic
            .cell
            .coverage_gaps
            .iter()
            .filter(|gap| labels.iter().any(|label| gap.labels.contains(label)))
    }
}

fn describe_unreadable_handshake(transport: Transport) -> String {
    let mut message = "the server's first response could not be read".to_owned();
    if transport == Transport::Stdio {
        message.push_str(
            ". A command must use stdio; if it listens on HTTP, start it yourself and give its URL",
        );
    }
    message
}
