//! Removes from the host checks' results each predicted loss that the real host did not have.

use std::collections::HashMap;

use mcproof_wire::Transport;

use super::observations::{LiveOutcome, Observation};
use crate::evaluate::{AffectedHost, Finding, LossKind, Outcome};
use crate::report::{CheckResult, LiveSubject};

/// The check that reports a transport which the host lacks.
const TRANSPORT_CHECK_ID: &str = "host/unsupported-protocol";

pub fn remove_refuted_losses(
    results: &mut [CheckResult],
    host_id: &str,
    observations: &[Observation],
) {
    let deliveries = Deliveries::new(observations);
    for result in results {
        // The host reaches every server on stdio, so a run says nothing about another transport.
        let is_untested =
            result.check == TRANSPORT_CHECK_ID && result.transport != Transport::Stdio;
        let Some(failure) = result.failure.as_mut().filter(|_| !is_untested) else {
            continue;
        };

        let mut has_changed = false;
        failure.findings.retain_mut(|finding| {
            let is_refuted = deliveries.remove_refuted_host(finding, host_id);
            has_changed |= is_refuted;
            !(is_refuted && finding.is_host_loss && finding.hosts.is_empty())
        });
        if !has_changed {
            continue;
        }

        if let Some(finding) = failure.findings.first() {
            result.message = finding.to_string();
        } else {
            result.outcome = Outcome::Passed;
            result.message = format!("the real {host_id} did not have the predicted loss");
            result.origin = None;
            result.failure = None;
        }
    }
}

struct Deliveries<'a> {
    /// Whether every tool with this name, or each of its results, reached the model.
    by_subject: HashMap<(LiveSubject, &'a str), bool>,
    has_delivered_tool: bool,
}

impl<'a> Deliveries<'a> {
    fn new(observations: &'a [Observation]) -> Self {
        let mut by_subject = HashMap::new();
        for Observation {
            comparison,
            outcome,
            ..
        } in observations
        {
            let key = (comparison.subject, comparison.tool.as_str());
            *by_subject.entry(key).or_insert(true) &= *outcome == LiveOutcome::Delivered;
        }
        Self {
            by_subject,
            has_delivered_tool: observations
                .iter()
                .any(|observation| observation.outcome == LiveOutcome::Delivered),
        }
    }

    /// Removes the host `host_id` from `finding` if the loss did not happen. Returns whether it did so.
    fn remove_refuted_host(&self, finding: &mut Finding, host_id: &str) -> bool {
        let tool_name = finding.subject.as_deref().unwrap_or_default();
        let is_delivered = |subject| self.by_subject.get(&(subject, tool_name)) == Some(&true);
        let is_refuted = |effect| match effect {
            LossKind::RejectsRequest => false,
            LossKind::DropsList => self.has_delivered_tool,
            LossKind::DropsTool => is_delivered(LiveSubject::Definition),
            LossKind::LosesResult => is_delivered(LiveSubject::Result),
        };

        let host_count = finding.hosts.len();
        finding
            .hosts
            .retain(|host| host.host != host_id || !is_refuted(host.effect));
        let is_removed = finding.hosts.len() < host_count;
        if is_removed && finding.is_host_loss {
            finding.is_unconfirmed = !finding.hosts.iter().any(AffectedHost::is_confirmed);
        }
        is_removed
    }
}
