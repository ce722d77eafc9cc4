//! Computes the verdict of each client check from the record of a cell. Everything here is a pure
//! function.

use mcproof_wire::protocol::method::Method;
use mcproof_wire::protocol::shape;
use mcproof_wire::support::pattern;
use mcproof_wire::support::pattern::Mismatch;
use mcproof_wire::{Revision, Transport};
use serde_json::{Value, json};

use super::evaluator::{EarlierResults, Evaluator, evaluate_plan};
use super::finding_collector::FindingCollector;
use super::traffic_assertions::apply_assertion;
use super::traffic_refs::TrafficLocation;
use super::{Outcome, Verdict};
use crate::load::catalogue::CatalogueEntry;
use crate::load::check_definition::{CheckDefinition, Pattern, TrafficAssertion};
use crate::plan::Plan;
use crate::template::substitute_whole_strings;
use crate::transcript::client::{
    CheckRecord, ClientCellRecord, ClientHandshakeOutcome, InvocationRecord, MissingEvent,
    WaitRecord,
};
use crate::transcript::{AssertionScope, SkipReason};

const NOTHING_SENT: &str = "the client sent nothing that the rule applies to";

/// Returns a verdict for each reported check of `plan`, in the order of the catalogue.
pub fn evaluate_cell<'plan>(
    cell: &ClientCellRecord,
    plan: &'plan Plan,
) -> Vec<(&'plan CatalogueEntry, Verdict)> {
    let evaluator = ClientEvaluator {
        cell,
        plan,
        handshake: cell.get_handshake_outcome(),
        shape_reports: check_shapes(cell),
    };
    evaluate_plan(&evaluator, plan)
}

struct ClientEvaluator<'a> {
    cell: &'a ClientCellRecord,
    plan: &'a Plan,
    handshake: ClientHandshakeOutcome,
    shape_reports: Vec<(TrafficLocation<'a>, shape::ShapeReport)>,
}

impl Evaluator for ClientEvaluator<'_> {
    fn get_revision(&self) -> Revision {
        self.cell.revision
    }

    fn get_transport(&self) -> Transport {
        self.cell.transport
    }

    fn reports_declined_revision(&self, check: &CheckDefinition) -> bool {
        check.even_if_declined && matches!(self.handshake, ClientHandshakeOutcome::Declined(_))
    }

    fn evaluate_handshake(&self, entry: &CatalogueEntry) -> Option<Verdict> {
        let is_forced =
            self.plan.has_explicit_revisions && self.reports_declined_revision(&entry.check);
        match &self.handshake {
            ClientHandshakeOutcome::NeverConnected(error) => {
                Some(Verdict::new(Outcome::Blocked, error.to_string()))
            }
            ClientHandshakeOutcome::Declined(reason) if !is_forced => {
                Some(SkipReason::declined(reason).into())
            }
            _ => None,
        }
    }

    /// A check is evaluated only if all its direct dependencies ran and passed.
    fn evaluate_dependencies(
        &self,
        check: &CheckDefinition,
        earlier_results: &EarlierResults<'_>,
    ) -> Option<Verdict> {
        for id in check
            .dependency_ids
            .iter()
            .chain(check.iter_traffic_source_check_ids())
        {
            let Some(result) = earlier_results.get(id) else {
                return Some(Verdict::new(
                    Outcome::Blocked,
                    format!("it depends on {id}, which did not run"),
                ));
            };
            match result.outcome {
                Outcome::Passed => {}
                Outcome::Failed => {
                    return Some(Verdict::new(
                        Outcome::Blocked,
                        format!("it depends on {id}, which failed"),
                    ));
                }
                outcome => return Some(Verdict::new(outcome, &result.message)),
            }
        }
        None
    }

    fn evaluate_check(&self, entry: &CatalogueEntry) -> Verdict {
        let check = &entry.check;
        let mut collector = FindingCollector::from_title(&check.title);
        if check.mock_server_script.is_some() {
            return evaluate_script(check, self.cell, collector);
        }

        match &check.traffic_assertion {
            Some(assertion) => {
                evaluate_traffic_assertion(assertion, self.cell, &self.handshake, &mut collector)
            }
            None => evaluate_shapes(check, self.plan, &self.shape_reports, &mut collector),
        }
        collector.into_verdict(
            check
                .not_applicable_reason
                .as_deref()
                .or(Some(NOTHING_SENT)),
        )
    }
}

fn locate_line(invocation: &InvocationRecord, line: usize) -> TrafficLocation<'_> {
    TrafficLocation {
        transcript: &invocation.transcript,
        line_index: line,
        subject: None,
    }
}

fn find_check_record<'a>(
    cell: &'a ClientCellRecord,
    check_id: &str,
) -> Option<(&'a InvocationRecord, &'a CheckRecord)> {
    cell.invocations
        .iter()
        .find_map(|invocation| Some((invocation, invocation.checks.get(check_id)?)))
}

fn evaluate_script(
    check: &CheckDefinition,
    cell: &ClientCellRecord,
    mut collector: FindingCollector,
) -> Verdict {
    let Some((invocation, record)) = find_check_record(cell, &check.id) else {
        return Verdict::never_run();
    };

    for wait in &record.waits {
        if let Some(reason) = explain_unmet_precondition(wait) {
            return Verdict::new(
                Outcome::NotApplicable,
                check.not_applicable_reason.clone().unwrap_or(reason),
            );
        }
        if let Some(missing_event) = &wait.missing_event
            && let Some(reason) = explain_blocked_wait(wait, missing_event, cell)
        {
            return Verdict::new(Outcome::Blocked, reason);
        }

        evaluate_expectation(wait, invocation, &mut collector);
        if collector.has_failed() {
            return collector.into_verdict(None);
        }
    }

    match &record.skip_reason {
        Some(skip_reason) => skip_reason.clone().into(),
        None => collector.into_verdict(Some(NOTHING_SENT)),
    }
}

/// Returns whether the step has `expect: {came: false}`.
fn forbids_event(wait: &WaitRecord) -> bool {
    wait.expect
        .as_ref()
        .is_some_and(|expect| expect["came"] == false)
}

/// Returns why the check is not applicable, if the outcome of `wait` does not match its `given`.
fn explain_unmet_precondition(wait: &WaitRecord) -> Option<String> {
    let mismatch = pattern::check_value(wait.given.as_ref()?, Some(&wait.view)).err()?;
    Some(match &wait.missing_event {
        Some(missing_event) => format!("{} never arrived", missing_event.description),
        None => mismatch.to_string(),
    })
}

/// Returns why `missing_event` blocks the check, or `None` if the step's `expect` decides the
/// outcome.
fn explain_blocked_wait(
    wait: &WaitRecord,
    missing_event: &MissingEvent,
    cell: &ClientCellRecord,
) -> Option<String> {
    let MissingEvent {
        description,
        reason,
        evidence_pattern: precedent,
    } = missing_event;
    let mut events = cell
        .invocations
        .iter()
        .flat_map(|invocation| &invocation.events);
    let has_precedent = events.any(|event| pattern::matches(precedent, &event.view));

    if !has_precedent && !forbids_event(wait) {
        Some(format!(
            "it needs {description}, which the client never sent"
        ))
    } else if wait.expect.is_none() {
        Some(format!("it needs {description}, but there was {reason}"))
    } else {
        None
    }
}

fn evaluate_expectation(
    wait: &WaitRecord,
    invocation: &InvocationRecord,
    collector: &mut FindingCollector,
) {
    let Some(expect) = &wait.expect else { return };
    let location = locate_line(invocation, wait.line_index);

    if let Some(missing_event) = &wait.missing_event {
        collector.require(
            location,
            forbids_event(wait),
            &missing_event.description,
            || missing_event.reason.clone(),
        );
    } else if forbids_event(wait) {
        let expected = collector.default_expectation.clone();
        let forbidden_line = &invocation.transcript.lines[wait.line_index].text;
        collector.require(location, false, &expected, || {
            String::from_utf8_lossy(forbidden_line).into()
        });
    } else {
        let result = pattern::check_value(expect, Some(&wait.view));
        collector.record_result(
            location,
            result.map_err(|mismatch| mention_client_error(mismatch, &wait.view)),
        );
    }
}

/// If the expected value is missing because the client sent an error, reports that error as the
/// observed value.
fn mention_client_error(mut mismatch: Mismatch, view: &Value) -> Mismatch {
    let is_result_missing = mismatch.is_value_missing() && !mismatch.path.starts_with("error");
    if is_result_missing && let Some(error) = view.get("error") {
        mismatch.observed = format!("the error {}", pattern::format_value(Some(error)));
    }
    mismatch
}

fn evaluate_traffic_assertion(
    assertion: &TrafficAssertion,
    cell: &ClientCellRecord,
    handshake: &ClientHandshakeOutcome,
    collector: &mut FindingCollector,
) {
    for (location, view) in select_views(assertion, cell) {
        let mut variables = view.clone();
        variables["revision"] = cell.revision.as_str().into();
        if let ClientHandshakeOutcome::Declined(reason) = handshake {
            variables["declined"] = reason.as_str().into();
        }

        let mut expanded_assertion = assertion.clone();
        if let Some(Pattern(expect)) = &mut expanded_assertion.expect {
            // The assertion does not apply to a view that lacks one of its variables.
            let Ok(expanded) = substitute_whole_strings(expect, &variables) else {
                continue;
            };
            *expect = expanded;
        }
        apply_assertion(
            &expanded_assertion,
            location,
            &variables,
            collector,
            |mismatch| mention_client_error(mismatch, view),
        );
    }
}

/// Returns the views that `assertion` applies to: the step outcomes of the checks in `of`, or else
/// the events in its scope. A view is the JSON object that patterns are matched against.
fn select_views<'a>(
    assertion: &TrafficAssertion,
    cell: &'a ClientCellRecord,
) -> Vec<(TrafficLocation<'a>, &'a Value)> {
    let mut views = Vec::new();
    if assertion.scope == AssertionScope::Exchange {
        for (invocation, record) in assertion
            .labels
            .iter()
            .filter_map(|label| find_check_record(cell, label.as_str()))
        {
            let completed_waits = record
                .waits
                .iter()
                .filter(|wait| wait.missing_event.is_none());
            views.extend(
                completed_waits.map(|wait| (locate_line(invocation, wait.line_index), &wait.view)),
            );
        }
        return views;
    }

    for invocation in cell.iter_shared_invocations() {
        let is_selected = assertion.labels.is_empty()
            || assertion
                .labels
                .iter()
                .any(|label| label.as_str() == invocation.scenario);
        if is_selected {
            let events = invocation.events.iter().filter(|event| {
                event.scope == Some(assertion.scope) && event.view["kind"] != "probe"
            });
            views.extend(
                events.map(|event| (locate_line(invocation, event.line_index), &event.view)),
            );
        }
    }
    views
}

/// Validates each message that traffic assertions apply to against its shape, which is the
/// protocol's schema for it.
fn check_shapes(cell: &ClientCellRecord) -> Vec<(TrafficLocation<'_>, shape::ShapeReport)> {
    let mut reports = Vec::new();
    for invocation in cell.iter_shared_invocations() {
        for event in invocation
            .events
            .iter()
            .filter(|event| event.scope == Some(AssertionScope::Message))
        {
            if let Some(report) = check_message_shape(&event.view, cell.revision) {
                reports.push((locate_line(invocation, event.line_index), report));
            }
        }
    }
    reports
}

fn check_message_shape(view: &Value, revision: Revision) -> Option<shape::ShapeReport> {
    let find_method = |message: &Value| Method::find_by_name(message["method"].as_str()?);
    match view["kind"].as_str()? {
        "response" => {
            let result_shape = find_method(&view["asked"])?.result?;
            Some(shape::check_shape(
                result_shape,
                revision,
                "result",
                view.get("result")?,
            ))
        }
        "request" | "notification" if view["is-of-revision"] == true => {
            let params_shape = find_method(view)?.params;
            Some(shape::check_shape(
                params_shape,
                revision,
                "params",
                view.get("params").unwrap_or(&json!({})),
            ))
        }
        _ => None,
    }
}

fn evaluate_shapes(
    check: &CheckDefinition,
    plan: &Plan,
    shapes: &[(TrafficLocation<'_>, shape::ShapeReport)],
    collector: &mut FindingCollector,
) {
    for (location, report) in shapes {
        if report
            .checked_keys
            .iter()
            .any(|key| owns_shape_key(check, plan, key))
        {
            collector.add_examined_count(1);
        }
        for violation in report
            .violations
            .iter()
            .filter(|violation| owns_shape_key(check, plan, violation.key))
        {
            collector.record_result(*location, Err(violation.mismatch.clone()));
        }
    }
}

/// Returns whether violations of `key` belong to `check`. They go to the check with the most
/// specific `shape` entry: the key itself, then `Shape.*`, then `*`.
fn owns_shape_key(check: &CheckDefinition, plan: &Plan, key: &str) -> bool {
    let shape_name = key.split('.').next().unwrap_or(key);
    let entries = [key.to_owned(), format!("{shape_name}.*"), "*".into()];
    let most_specific_entry = entries.iter().find(|entry| {
        plan.checks
            .iter()
            .any(|planned| planned.entry.check.shape_violation_keys.contains(entry))
    });
    most_specific_entry.is_some_and(|entry| check.shape_violation_keys.contains(entry))
}
