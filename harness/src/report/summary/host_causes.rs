//! Groups the findings of all hosts by cause, so that each rewrite is shown once.

use std::cmp::Reverse;
use std::collections::HashSet;

use indexmap::{IndexMap, IndexSet};

use super::host_grid::{HOST_ADDITION_CAUSE, HostGrid};
use crate::hosts::profile::{Effect, Evidence, Subject};
use crate::report::model::{HostReport, MatchedRule, RuleFinding};
use crate::text::format_count;

/// The losses, or the alterations, that have one cause.
pub struct CauseGroup<'a> {
    pub cause: &'a str,
    pub is_loss: bool,
    /// Never empty. The strongest evidence comes first.
    pub matches: Vec<SharedMatch<'a>>,
}

/// The rules that hold at exactly the same paths of the same tools.
pub struct SharedMatch<'a> {
    /// Never empty.
    pub rules: Vec<AppliedRule<'a>>,
}

/// One rule of one host, with its findings.
pub struct AppliedRule<'a> {
    pub host: &'a HostReport,
    pub rule: &'a MatchedRule,
    pub subject: Subject,
    pub is_loss: bool,
    /// Never empty.
    pub sites: Vec<Site<'a>>,
}

/// A rule's finding in one tool, or in the server.
pub struct Site<'a> {
    /// `None` for the server.
    pub tool_name: Option<&'a str>,
    pub finding: &'a RuleFinding,
}

/// Returns the groups of `grid`: losses before alterations, then by evidence and by the number of
/// hosts. The host's own additions come last.
pub fn group_by_cause<'a>(grid: &HostGrid<'a>) -> Vec<CauseGroup<'a>> {
    let mut rules_by_cause: IndexMap<_, IndexMap<_, Vec<_>>> = IndexMap::new();
    for applied in grid
        .columns
        .iter()
        .flat_map(|column| list_applied_rules(column.host))
    {
        let cause = applied.rule.cause.as_str();
        let rules_by_paths = rules_by_cause.entry((cause, applied.is_loss)).or_default();
        rules_by_paths
            .entry(applied.list_paths())
            .or_default()
            .push(applied);
    }

    let mut groups = Vec::new();
    for ((cause, is_loss), rules_by_paths) in rules_by_cause {
        let matches = rules_by_paths
            .into_values()
            .map(|rules| SharedMatch { rules });
        let mut matches: Vec<_> = matches.collect();
        matches.sort_by_key(SharedMatch::get_evidence);
        groups.push(CauseGroup {
            cause,
            is_loss,
            matches,
        });
    }
    groups.sort_by_cached_key(|group| {
        (
            !group.is_loss,
            group.is_host_addition(),
            group.matches[0].get_evidence(),
            Reverse(group.list_host_ids().len()),
        )
    });
    groups
}

fn list_applied_rules(host: &HostReport) -> Vec<AppliedRule<'_>> {
    let mut applied_rules = IndexMap::new();
    let mut add_findings = |subject, tool_name, findings| {
        for finding in findings {
            let finding: &RuleFinding = finding;
            let entry = applied_rules.entry((finding.rule_index, finding.is_loss));
            let applied = entry.or_insert_with(|| AppliedRule {
                host,
                rule: host.get_rule(finding),
                subject,
                is_loss: finding.is_loss,
                sites: Vec::new(),
            });
            applied.sites.push(Site { tool_name, finding });
        }
    };

    add_findings(Subject::Server, None, host.server.as_slice());
    for tool in &host.tools {
        let name = Some(tool.name.as_str());
        add_findings(Subject::Tool, name, &tool.findings);
        add_findings(Subject::Result, name, tool.get_result_findings());
    }
    applied_rules.into_values().collect()
}

/// Returns what the host does under `rule`, such as `drops the tool`.
pub fn describe_effect(rule: &MatchedRule, subject: Subject, is_loss: bool) -> &'static str {
    match (subject, rule.effect) {
        (Subject::Result, _) if is_loss => "loses the result",
        (Subject::Result, Effect::Dropped) => "drops part of the result",
        (Subject::Result, _) => "alters the result",
        (_, Effect::RejectsRequest) => "rejects the request",
        (Subject::Server, Effect::Altered) => "alters what the server sends",
        (Subject::Server, _) | (_, Effect::DropsList) => "drops every tool",
        (_, Effect::Dropped) => "drops the tool",
        (_, Effect::Altered) => "alters the tool",
    }
}

impl<'a> CauseGroup<'a> {
    pub fn iter_rules(&self) -> impl Iterator<Item = &AppliedRule<'a>> {
        self.matches.iter().flat_map(|shared| &shared.rules)
    }

    /// Returns the id of the check that reports this cause's losses.
    pub fn get_check_id(&self) -> Option<&'a str> {
        self.matches[0].rules[0].rule.check.as_deref()
    }

    pub fn is_host_addition(&self) -> bool {
        self.cause == HOST_ADDITION_CAUSE
    }

    pub fn list_host_ids(&self) -> Vec<&'a str> {
        let ids = self.iter_rules().map(|applied| applied.host.host.as_str());
        Vec::from_iter(ids.collect::<IndexSet<_>>())
    }

    /// Returns the cause's rewrite, and any other that a rule has in its place.
    pub fn list_fixes(&self) -> IndexSet<&'a str> {
        let fixes = self.iter_rules().map(|applied| applied.rule.fix.as_str());
        fixes.filter(|fix| !fix.is_empty()).collect()
    }

    /// Returns what has the cause, such as `3 tools` or `the server`.
    pub fn describe_extent(&self) -> String {
        let sites = self.iter_rules().flat_map(|applied| &applied.sites);
        let tool_names: HashSet<_> = sites.filter_map(|site| site.tool_name).collect();
        if tool_names.is_empty() {
            "the server".into()
        } else {
            format_count(tool_names.len(), "tool")
        }
    }
}

impl SharedMatch<'_> {
    fn get_evidence(&self) -> Evidence {
        let evidence = self.rules.iter().map(|applied| applied.rule.evidence);
        evidence.min().unwrap_or(Evidence::Reports)
    }

    /// Returns whether all rules observed the same values. They differ if, for example, each host
    /// measures a name with its own prefix.
    fn has_common_details(&self) -> bool {
        let first_sites = &self.rules[0].sites;
        self.rules[1..].iter().all(|applied| {
            let mut pairs = applied.sites.iter().zip(first_sites);
            pairs.all(|(site, first)| site.finding.locations == first.finding.locations)
        })
    }

    /// Returns up to `max_count` lines such as `search: /inputSchema/properties/$top`, and then one
    /// that counts the rest.
    pub fn describe_locations(&self, max_count: usize) -> Vec<String> {
        let sites = &self.rules[0].sites;
        let has_common_details = self.has_common_details();

        let mut lines = Vec::new();
        let mut omitted_count = 0;
        for site in sites {
            let locations = &site.finding.locations;
            let shown_count = locations.len().min(max_count - lines.len());
            omitted_count += locations.len() - shown_count + site.finding.omitted_count;

            let name = site.tool_name.unwrap_or("the server");
            for location in &locations[..shown_count] {
                let text = if has_common_details {
                    location.to_string()
                } else {
                    location.path.clone()
                };
                let separator = if text.is_empty() { "" } else { ": " };
                lines.push(format!("{name}{separator}{text}"));
            }
        }

        if omitted_count > 0 {
            let tools = format_count(sites.len(), "tool");
            lines.push(format!("and {omitted_count} more, in {tools} altogether"));
        }
        lines
    }

    /// Returns the reason of `applied`, with what it observed if that differs between the rules.
    pub fn describe_reason(&self, applied: &AppliedRule<'_>) -> String {
        let first_location = applied.sites[0].finding.locations.first();
        match first_location.and_then(|location| location.detail.as_ref()) {
            Some(detail) if !self.has_common_details() => {
                format!("{} Here: {detail}.", applied.rule.reason)
            }
            _ => applied.rule.reason.clone(),
        }
    }
}

impl<'a> AppliedRule<'a> {
    pub fn describe_effect(&self) -> &'static str {
        describe_effect(self.rule, self.subject, self.is_loss)
    }

    fn list_paths(&self) -> Vec<(Option<&'a str>, &'a str)> {
        let mut paths = Vec::new();
        for site in &self.sites {
            let locations = site.finding.locations.iter();
            paths.extend(locations.map(|location| (site.tool_name, location.path.as_str())));
        }
        paths
    }
}
