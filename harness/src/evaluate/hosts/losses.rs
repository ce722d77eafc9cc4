//! Extracts the losses from a host's prediction, and converts losses to findings.

use indexmap::IndexMap;
use mcproof_wire::support::pattern::format_value;
use serde_json::Value;

use crate::evaluate::affected_host::{AffectedHost, LossKind};
use crate::evaluate::finding_collector::FindingCollector;
use crate::evaluate::verdict::{Finding, Verdict};
use crate::hosts::predict::HostFinding;
use crate::hosts::profile::{Condition, Evidence, Rule};
use crate::hosts::{HostPrediction, ServerSnapshot};
use crate::load::check_definition::CheckDefinition;

/// One location at which one host loses a tool, a result or the whole server.
#[derive(Clone, Debug)]
pub struct Loss<'a> {
    pub host: AffectedHost,
    pub rule: &'a Rule,
    /// The name of the tool, or `None` if the loss is about the whole server.
    pub tool_name: Option<&'a str>,
    /// A JSON pointer into the tool's definition or its result.
    pub pointer: String,
    detail: Option<String>,
    /// The definition or the result that `pointer` refers to.
    document: &'a Value,
}

impl Loss<'_> {
    /// Returns the id of the check that reports this loss.
    pub fn get_check_id(&self) -> &'static str {
        self.rule.cause.check.as_deref().unwrap_or_default()
    }

    pub fn describe_observed(&self) -> String {
        match &self.detail {
            Some(detail) => detail.clone(),
            None if self.pointer.is_empty() => self.rule.reason.clone(),
            None => format_value(self.document.pointer(&self.pointer)),
        }
    }
}

/// Returns the losses in `prediction`, which was made from `snapshot`. `is_named` is whether
/// `--host` names the host.
pub fn collect_losses<'a>(
    prediction: &HostPrediction<'a>,
    snapshot: &ServerSnapshot<'a>,
    is_named: bool,
) -> Vec<Loss<'a>> {
    let mut collector = LossCollector {
        host_id: &prediction.profile.id,
        is_named,
        losses: Vec::new(),
    };

    collector.add_losses(&prediction.server_findings, None, &Value::Null);
    let cannot_connect = collector.losses.iter().any(|loss| {
        matches!(
            loss.rule.when,
            Condition::RevisionNotIn(_) | Condition::TransportNotIn(_)
        )
    });
    if cannot_connect {
        return collector.losses;
    }

    for (tool, predicted) in snapshot.tools.iter().zip(&prediction.tools) {
        collector.add_losses(&predicted.findings, Some(tool.get_name()), tool.definition);
    }

    for (observed, predicted) in snapshot.results.iter().zip(&prediction.results) {
        // A host never calls a tool that it has lost.
        let mut tool_findings = prediction.tools[observed.tool_index].findings.iter();
        let is_tool_lost = tool_findings
            .any(|finding| finding.is_loss && finding.rule.evidence != Evidence::Reports);
        if !is_tool_lost {
            let tool_name = snapshot.tools[observed.tool_index].get_name();
            collector.add_losses(&predicted.findings, Some(tool_name), observed.result);
        }
    }
    collector.losses
}

struct LossCollector<'a> {
    host_id: &'a str,
    is_named: bool,
    losses: Vec<Loss<'a>>,
}

impl<'a> LossCollector<'a> {
    fn add_losses(
        &mut self,
        findings: &[HostFinding<'a>],
        tool_name: Option<&'a str>,
        document: &'a Value,
    ) {
        for finding in findings.iter().filter(|finding| finding.is_loss) {
            self.losses.push(Loss {
                host: AffectedHost {
                    host: self.host_id.into(),
                    effect: LossKind::from_rule(finding.rule),
                    evidence: finding.rule.evidence,
                    is_named: self.is_named,
                },
                rule: finding.rule,
                tool_name,
                pointer: finding.pointer.clone(),
                detail: finding.detail.clone(),
                document,
            });
        }
    }
}

/// Returns the failed verdict of `check`, with one finding for each tool in `losses`, which must
/// not be empty.
pub fn build_failed_verdict(check: &CheckDefinition, losses: &[Loss<'_>]) -> Verdict {
    let mut losses_by_tool: IndexMap<_, Vec<_>> = IndexMap::new();
    for loss in losses {
        losses_by_tool.entry(loss.tool_name).or_default().push(loss);
    }
    for tool_losses in losses_by_tool.values_mut() {
        tool_losses.sort_by_key(|loss| rank_loss(loss));
    }
    losses_by_tool.sort_by_cached_key(|_, tool_losses| rank_loss(tool_losses[0]));

    let mut collector = FindingCollector::from_title(&check.title);
    for tool_losses in losses_by_tool.values() {
        let first_loss = tool_losses[0];
        let mut finding = Finding {
            subject: first_loss.tool_name.map(String::from),
            path: first_loss.pointer.clone(),
            expected: collector.default_expectation.clone(),
            observed: first_loss.describe_observed(),
            is_host_loss: true,
            is_unconfirmed: tool_losses.iter().all(|loss| !loss.host.is_confirmed()),
            is_timing_dependent: tool_losses.iter().all(|loss| is_timing_rule(loss.rule)),
            ..Finding::default()
        };
        for loss in tool_losses {
            finding.add_host(&loss.host);
        }
        collector.add_finding(finding);
    }

    // A check's fix suits all hosts, so a rule's own fix replaces it only if all losses share it.
    let fix = losses.first().and_then(|loss| loss.rule.fix.clone());
    let is_common_fix = losses.iter().all(|loss| loss.rule.fix == fix);
    Verdict {
        fix: if is_common_fix { fix } else { None },
        ..collector.into_verdict(None)
    }
}

/// Sorts a loss that fails the run first, and then by the strength of the evidence.
fn rank_loss(loss: &Loss<'_>) -> (bool, Evidence) {
    (!loss.host.fails_run(), loss.host.evidence)
}

fn is_timing_rule(rule: &Rule) -> bool {
    matches!(
        rule.when,
        Condition::StartupOver(_) | Condition::CallOver(_)
    )
}
