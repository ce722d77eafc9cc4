//! Evaluates a server check that has steps, by comparing each recorded step with its expectation.

use std::collections::HashSet;

use mcproof_wire::support::pattern::LazyObject;

use crate::evaluate::finding_collector::FindingCollector;
use crate::evaluate::traffic_index::TrafficIndex;
use crate::evaluate::traffic_refs::ExchangeRef;
use crate::evaluate::verdict::Verdict;
use crate::load::check_definition::CheckDefinition;
use crate::transcript::{Cause, ExchangeStatus, ExchangeView, SkipReason, StepRecord};

/// The number of steps whose traffic a finding with several clients shows.
const MAX_RENDERED_STEPS: usize = 6;
/// The number of lines that such a finding shows of each exchange.
const MAX_LINES_PER_STEP: usize = 3;

/// Evaluates the steps of `check` in order, and stops at the first one that fails or cannot be
/// evaluated.
pub fn evaluate_steps(check: &CheckDefinition, traffic: &TrafficIndex<'_>) -> Verdict {
    let Some(record) = traffic.cell.check_records.get(&check.id) else {
        return Verdict::never_run();
    };

    let mut collector = FindingCollector::default();
    for step in &record.steps {
        let Some(exchange) = traffic.find_exchange(step.transcript_id, step.exchange) else {
            continue;
        };
        if let Some(skip_reason) = find_skip_reason(check, step, exchange) {
            return skip_reason.into();
        }

        record_step_findings(step, exchange, &mut collector);
        if collector.has_failed() {
            let fix = check
                .steps
                .get(step.index)
                .and_then(|step| step.fix.clone());
            let mut verdict = collector.into_verdict(None);
            if check.connection.has_several_clients() {
                for finding in &mut verdict.findings {
                    finding.traffic = render_client_traffic(check, &record.steps, traffic);
                }
            }
            return Verdict { fix, ..verdict };
        }
    }

    match &record.skip_reason {
        Some(skip_reason) => skip_reason.clone().into(),
        None => collector.into_verdict(Some("none of its steps applied to this server")),
    }
}

/// Renders the traffic of the last `steps` of a check with several clients. A line with the name of
/// the client precedes each exchange.
fn render_client_traffic(
    check: &CheckDefinition,
    steps: &[StepRecord],
    traffic: &TrafficIndex<'_>,
) -> Vec<String> {
    let mut rendered_exchanges = HashSet::new();
    let mut lines = Vec::new();
    for step in &steps[steps.len().saturating_sub(MAX_RENDERED_STEPS)..] {
        let is_new = rendered_exchanges.insert((step.transcript_id, step.exchange));
        if is_new && let Some(transcript) = traffic.cell.find_transcript(step.transcript_id) {
            let client = check.steps[step.index].client.unwrap_or_default();
            lines.push(format!("-> (the {} client)", client.as_str()));
            lines.extend(
                transcript
                    .render_exchange(step.exchange)
                    .into_iter()
                    .take(MAX_LINES_PER_STEP),
            );
        }
    }
    lines
}

/// Returns why `step` cannot be evaluated: its response is missing for a reason that is not a
/// failure of this check, or the response does not match the step's `given` pattern.
fn find_skip_reason(
    check: &CheckDefinition,
    step: &StepRecord,
    exchange: ExchangeRef<'_>,
) -> Option<SkipReason> {
    match &exchange.status {
        ExchangeStatus::Inconclusive(reason) => Some(SkipReason::blocked(reason.clone())),
        ExchangeStatus::Malformed => Some(SkipReason::blocked("the response could not be read")),
        ExchangeStatus::Failed(reason) if step.expect.is_none() => Some(SkipReason::blocked(
            reason.add_context("a setup step failed"),
        )),
        ExchangeStatus::Failed(reason) if reason.cause == Cause::Timeout => {
            Some(SkipReason::blocked(reason.clone()))
        }
        ExchangeStatus::Failed(_) => None,
        ExchangeStatus::Pending | ExchangeStatus::Completed => {
            let given = step.given.as_ref()?;
            let mismatch = ExchangeView::new(exchange.transcript, exchange.index)
                .check_pattern(given)
                .err()?;
            Some(SkipReason::not_applicable(
                check
                    .not_applicable_reason
                    .clone()
                    .unwrap_or_else(|| mismatch.to_string()),
            ))
        }
    }
}

fn record_step_findings(
    step: &StepRecord,
    exchange: ExchangeRef<'_>,
    collector: &mut FindingCollector,
) {
    if let ExchangeStatus::Failed(reason) = &exchange.status {
        collector.record_missing_response(exchange, reason);
    } else if let Some(expected) = &step.expect {
        let result = ExchangeView::new(exchange.transcript, exchange.index).check_pattern(expected);
        collector.record_result(
            exchange.get_location(),
            result.map_err(|mismatch| exchange.explain_mismatch(mismatch)),
        );
    }
}
