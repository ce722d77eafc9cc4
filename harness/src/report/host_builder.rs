//! Converts a host's prediction into its part of the report.

use indexmap::IndexMap;
use mcproof_wire::Revision;

use super::model::{HostReport, HostResult, HostTool, Location, MatchedRule, RuleFinding};
use crate::hosts::predict::HostFinding;
use crate::hosts::profile::Rule;
use crate::hosts::{HostPrediction, ServerSnapshot};
use crate::load::catalogue::Catalogue;
use crate::secrets::tokens::mask_tokens;

/// The most locations that the report keeps for one rule and one tool.
const MAX_LOCATIONS: usize = 20;

impl HostReport {
    /// Creates the report of `prediction`, which was made from `snapshot`. The snapshot is that of
    /// `target` in `revision`. `catalogue` supplies the rewrites.
    pub fn from_prediction(
        prediction: &HostPrediction<'_>,
        snapshot: &ServerSnapshot<'_>,
        target: &str,
        revision: Revision,
        catalogue: &Catalogue,
    ) -> Self {
        let profile = prediction.profile;
        let prefix = profile.names.get_prefix(snapshot.name);
        let list_loss_reason = describe_list_loss(prediction, snapshot);

        let mut rules = RuleTable {
            catalogue,
            rules: IndexMap::new(),
        };
        let mut server = Vec::new();
        rules.add_findings(&prediction.server_findings, &mut server);

        let mut tools = Vec::with_capacity(snapshot.tools.len());
        for (listed, predicted) in snapshot.tools.iter().zip(&prediction.tools) {
            let mut findings = Vec::new();
            rules.add_findings(&predicted.findings, &mut findings);

            // The model never sees a tool of a lost list, so its alterations do not matter.
            if list_loss_reason.is_some() {
                findings.retain(|finding| finding.is_loss);
            }
            let mut reasons: Vec<_> = findings
                .iter()
                .map(|finding| rules.describe_finding(finding))
                .collect();
            if reasons.is_empty() {
                reasons.extend(list_loss_reason.clone());
            }

            let name = listed.get_name();
            let is_renamed = predicted.shown_name.strip_prefix(&prefix) != Some(name);
            tools.push(HostTool {
                name: name.into(),
                effect: predicted.effect,
                reasons,
                shown_name: is_renamed.then(|| predicted.shown_name.clone()),
                findings,
                result: None,
                diff: None,
                is_diff_recorded: false,
            });
        }

        for (observed, predicted) in snapshot.results.iter().zip(&prediction.results) {
            let tool = &mut tools[observed.tool_index];
            if !tool.effect.is_loss() {
                let result = tool.result.get_or_insert_with(HostResult::default);
                rules.add_findings(&predicted.findings, &mut result.findings);
            }
        }

        Self {
            host: profile.id.clone(),
            version: profile.version.clone(),
            evidence: profile.get_evidence(),
            name: profile.name.clone(),
            kind: profile.kind,
            target: target.into(),
            revision,
            prefix,
            rules: rules.rules.into_values().collect(),
            server,
            live: None,
            tools,
        }
    }
}

/// Returns the reason of a tool that is dropped only because the host drops the whole list.
fn describe_list_loss(
    prediction: &HostPrediction<'_>,
    snapshot: &ServerSnapshot<'_>,
) -> Option<String> {
    let (tool_index, finding) = prediction.find_list_loss()?;
    let cause = &finding.rule.cause.id;
    Some(match tool_index {
        Some(index) => {
            let name = snapshot.tools[index].get_name();
            format!("The whole list is dropped because of the tool `{name}` ({cause}).")
        }
        None => format!("The whole list is dropped because of the server ({cause})."),
    })
}

/// The rules of one profile that have a finding, by their address in the profile.
struct RuleTable<'a> {
    catalogue: &'a Catalogue,
    rules: IndexMap<*const Rule, MatchedRule>,
}

impl RuleTable<'_> {
    /// Returns the index of `rule`, and adds the rule if it is new.
    fn insert_rule(&mut self, rule: &Rule) -> usize {
        let entry = self.rules.entry(std::ptr::from_ref(rule));
        let index = entry.index();
        entry.or_insert_with(|| {
            let fix = rule.fix.as_deref().or(rule.cause.get_fix(self.catalogue));
            MatchedRule {
                cause: rule.cause.id.clone(),
                check: rule.cause.check.clone(),
                effect: rule.effect,
                reason: rule.reason.clone(),
                fix: fix.unwrap_or_default().into(),
                evidence: rule.evidence,
                source: rule.source.clone(),
            }
        });
        index
    }

    /// Adds the location of each of `findings` to the entry of its rule in `groups`.
    fn add_findings(&mut self, findings: &[HostFinding<'_>], groups: &mut Vec<RuleFinding>) {
        for finding in findings {
            let rule_index = self.insert_rule(finding.rule);
            let group_index = groups
                .iter()
                .rposition(|group| group.rule_index == rule_index)
                .unwrap_or(groups.len());
            if group_index == groups.len() {
                groups.push(RuleFinding {
                    rule_index,
                    is_loss: false,
                    locations: Vec::new(),
                    omitted_count: 0,
                });
            }

            let group = &mut groups[group_index];
            group.is_loss |= finding.is_loss;
            let location = Location {
                path: finding.pointer.clone(),
                detail: finding.detail.as_deref().map(mask_tokens),
            };
            if group.locations.contains(&location) {
                continue;
            }
            if group.locations.len() < MAX_LOCATIONS {
                group.locations.push(location);
            } else {
                group.omitted_count += 1;
            }
        }
    }

    /// Returns the reason of the finding's rule, after the finding's first location.
    fn describe_finding(&self, finding: &RuleFinding) -> String {
        let reason = &self.rules[finding.rule_index].reason;
        let location = finding.locations[0].to_string();
        match finding.locations.len() - 1 + finding.omitted_count {
            _ if location.is_empty() => reason.clone(),
            0 => format!("{location}: {reason}"),
            further_count => format!("{location} and {further_count} more: {reason}"),
        }
    }
}
