//! Collects the findings of one check, and turns them into a verdict.

use std::collections::HashSet;

use mcproof_wire::process::extract_error_summary;
use mcproof_wire::support::pattern::{Mismatch, format_value};

use super::traffic_excerpt::select_traffic;
use super::traffic_refs::{ExchangeRef, TrafficLocation};
use super::verdict::{Finding, FindingLocation, Outcome, Verdict};
use crate::load::requirements::Level;
use crate::transcript::{Cause, ExchangeStatus, Label, MessageKind, Reason};

/// The maximum number of findings that include traffic. Later findings are still recorded, since
/// baselines need them.
const MAX_FINDINGS_WITH_TRAFFIC: usize = 3;

/// A check fails if it has a finding. Otherwise it is blocked if part of its traffic is missing,
/// does not apply if it examined nothing, and passes if it examined anything.
#[derive(Default)]
pub struct FindingCollector {
    /// The expected value of a finding that has no more specific one. It is derived from the
    /// check's title.
    pub default_expectation: String,
    examined_count: usize,
    findings: Vec<Finding>,
    /// The subjects of `findings`.
    subjects: HashSet<Option<String>>,
    blocking_reason: Option<Reason>,
    /// The failure breaks a MUST, regardless of the level of the check.
    pub is_must_failure: bool,
    has_finding_on_valid_input: bool,
}

impl FindingCollector {
    pub fn from_title(title: &str) -> Self {
        let (initial, rest) = title.split_at(title.ceil_char_boundary(1));
        Self {
            default_expectation: format!("that {}{rest}", initial.to_lowercase()),
            ..Self::default()
        }
    }

    /// Records that `count` items were examined without a finding.
    pub fn add_examined_count(&mut self, count: usize) {
        self.examined_count += count;
    }

    /// Returns whether the server failed only after input that a client must not write to its
    /// stdin.
    pub fn failed_only_on_invalid_input(&self) -> bool {
        self.has_failed() && !self.has_finding_on_valid_input && !self.is_must_failure
    }

    pub fn has_failed(&self) -> bool {
        !self.findings.is_empty()
    }

    /// Records one examined item, and a finding if `result` is a mismatch. Only the first finding
    /// for each subject is kept.
    pub fn record_result(&mut self, location: TrafficLocation<'_>, result: Result<(), Mismatch>) {
        self.examined_count += 1;
        let Err(Mismatch {
            path,
            expected,
            observed,
        }) = result
        else {
            return;
        };
        self.has_finding_on_valid_input |= !follows_invalid_stdin(location);

        let subject = location.subject.map(String::from);
        let is_new_subject = self.subjects.insert(subject.clone());
        if !is_new_subject {
            return;
        }

        let traffic = if self.findings.len() < MAX_FINDINGS_WITH_TRAFFIC {
            select_traffic(location)
        } else {
            Vec::new()
        };
        let location = Some(FindingLocation {
            transcript_id: location.transcript.id,
            line_index: location.line_index,
        });
        self.findings.push(Finding {
            subject,
            path,
            expected,
            observed,
            traffic,
            location,
            ..Finding::default()
        });
    }

    /// Adds a `finding` whose traffic the caller has selected.
    pub fn add_finding(&mut self, finding: Finding) {
        self.has_finding_on_valid_input = true;
        let is_new_subject = self.subjects.insert(finding.subject.clone());
        if is_new_subject {
            self.findings.push(finding);
        }
    }

    /// Records one examined item, and a finding at `location` unless `condition` is true.
    pub fn require(
        &mut self,
        location: TrafficLocation<'_>,
        condition: bool,
        expected: &str,
        describe_observed: impl FnOnce() -> String,
    ) {
        let build_mismatch = || Mismatch {
            path: String::new(),
            expected: expected.into(),
            observed: describe_observed(),
        };
        self.record_result(location, condition.ok_or_else(build_mismatch));
    }

    /// Records that `exchange` got no response. That is a finding, except that a timeout only
    /// blocks the check.
    pub fn record_missing_response(&mut self, exchange: ExchangeRef<'_>, reason: &Reason) {
        if reason.cause == Cause::Timeout {
            self.mark_blocked(exchange.subject.as_deref(), reason.clone());
            return;
        }

        // A server exit violates a MUST, unless it follows invalid input on stdin, which a client
        // must not send. HTTP has no such exception: anyone can send invalid input, and the exit
        // affects every client.
        let is_invalid_stdin =
            exchange.kind == MessageKind::Irregular && exchange.transcript.exit_report.is_some();
        self.is_must_failure |= reason.cause == Cause::Exit && !is_invalid_stdin;
        // JSON-RPC requires a response to each valid request, whatever its method.
        self.is_must_failure |=
            reason.cause == Cause::Unresponsive && exchange.is_from_exploration();

        let expected = if exchange.kind == MessageKind::Request {
            "a response"
        } else {
            "the server to keep responding"
        };
        self.require(exchange.get_location(), false, expected, || {
            describe_exchange_failure(exchange, reason)
        });
    }

    /// Like [`Self::require`] for the response of `exchange`, but also handles a missing response.
    pub fn require_response(&mut self, exchange: ExchangeRef<'_>, condition: bool, expected: &str) {
        match &exchange.status {
            ExchangeStatus::Pending | ExchangeStatus::Completed => {
                self.require(exchange.get_location(), condition, expected, || {
                    format_value(Some(exchange.get_response()))
                })
            }
            _ => self.record_unanswered(exchange),
        }
    }

    /// Records a finding if `exchange` failed, and blocks the check if `exchange` was inconclusive
    /// or malformed.
    pub fn record_unanswered(&mut self, exchange: ExchangeRef<'_>) {
        match &exchange.status {
            ExchangeStatus::Failed(reason) => self.record_missing_response(exchange, reason),
            ExchangeStatus::Inconclusive(reason) => {
                self.mark_blocked(exchange.subject.as_deref(), reason.clone())
            }
            ExchangeStatus::Malformed => self.mark_blocked(
                exchange.subject.as_deref(),
                "the response could not be read",
            ),
            ExchangeStatus::Pending | ExchangeStatus::Completed => {}
        }
    }

    /// Records that part of the traffic is missing, so that the check cannot pass.
    pub fn mark_blocked(&mut self, subject: Option<&str>, reason: impl Into<Reason>) {
        let mut reason = reason.into();
        if let Some(subject) = subject {
            reason = reason.add_context(subject);
        }

        // Keep the first reason, unless only a later one makes the run inconclusive.
        let is_inconclusive = |reason: &Reason| reason.cause.explain_inconclusive_run().is_some();
        if self
            .blocking_reason
            .as_ref()
            .is_none_or(|earlier| is_inconclusive(&reason) && !is_inconclusive(earlier))
        {
            self.blocking_reason = Some(reason);
        }
    }

    /// Computes the verdict. `not_applicable_message` is its message if nothing was examined.
    pub fn into_verdict(self, not_applicable_message: Option<&str>) -> Verdict {
        if let Some((first, others)) = self.findings.split_first() {
            let message = if others.is_empty() {
                first.to_string()
            } else {
                format!("{first} (and {} more)", others.len())
            };
            let level = self.is_must_failure.then_some(Level::Must);
            Verdict {
                findings: self.findings,
                level,
                ..Verdict::new(Outcome::Failed, message)
            }
        } else if let Some(reason) = self.blocking_reason {
            Verdict::from_reason(Outcome::Blocked, reason)
        } else if self.examined_count == 0 {
            let message =
                not_applicable_message.unwrap_or("the server sent nothing that the rule is about");
            Verdict::new(Outcome::NotApplicable, message)
        } else {
            Verdict::new(Outcome::Passed, "")
        }
    }
}

/// Describes why `exchange` failed. If the server exited, adds the error that it wrote to stderr.
/// The one-line summary in `report` removes that error again, by splitting at `, after writing`.
pub fn describe_exchange_failure(exchange: ExchangeRef<'_>, reason: &Reason) -> String {
    if reason.cause == Cause::Exit
        && let Some(stderr_summary) = extract_error_summary(&exchange.transcript.stderr)
    {
        return format!("{reason}, after writing to stderr: {stderr_summary}");
    }
    reason.to_string()
}

/// Returns whether the last message that was sent before `location`, apart from liveness probes and
/// responses, was an invalid one on stdio.
fn follows_invalid_stdin(location: TrafficLocation<'_>) -> bool {
    let transcript = location.transcript;
    if transcript.exit_report.is_none() || location.line_index >= transcript.lines.len() {
        return false;
    }

    let mut earlier = transcript
        .exchanges
        .iter()
        .rev()
        .filter(|exchange| exchange.line_index <= location.line_index);
    let latest = earlier.find(|exchange| {
        exchange.label != Label::LivenessProbe && exchange.kind != MessageKind::Response
    });
    latest.is_some_and(|exchange| {
        exchange.kind == MessageKind::Irregular && !exchange.request.is_array()
    })
}
