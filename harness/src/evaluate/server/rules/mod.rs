//! The checks that need an algorithm and not only a pattern. A check selects one by name with its
//! `rule` key.

mod apps;
mod cancellation;
mod file_writes;
mod framing;
mod hidden_errors;
mod hidden_text;
mod http;
mod inputs;
mod jsonrpc;
mod lifecycle;
mod lists;
mod logging;
mod order;
mod outages;
mod progress;
mod result_text;
mod results;
mod schemas;
mod skill_files;
mod skills;
mod structured_content;
mod subscriptions;
mod tasks;

pub use self::file_writes::describe_output_files;
pub(crate) use self::hidden_errors::find_failure as find_hidden_failure;
pub(crate) use self::result_text::{find_non_finite_literal, find_non_finite_number};
use crate::evaluate::finding_collector::FindingCollector;
use crate::evaluate::traffic_index::TrafficIndex;

/// Examines the traffic of a cell, and records its findings.
pub(crate) type Rule = fn(&TrafficIndex<'_>, &mut FindingCollector);
/// Pairs of a name and a rule.
type RuleTable = &'static [(&'static str, Rule)];

const RULE_TABLES: &[RuleTable] = &[
    apps::RULES,
    file_writes::RULES,
    framing::RULES,
    hidden_errors::RULES,
    hidden_text::RULES,
    http::RULES,
    inputs::RULES,
    jsonrpc::RULES,
    lifecycle::RULES,
    lists::RULES,
    cancellation::RULES,
    logging::RULES,
    progress::RULES,
    result_text::RULES,
    order::RULES,
    outages::RULES,
    results::RULES,
    structured_content::RULES,
    schemas::RULES,
    skill_files::RULES,
    skills::RULES,
    subscriptions::RULES,
    tasks::RULES,
];

pub fn iter_rule_names() -> impl Iterator<Item = &'static str> {
    RULE_TABLES.iter().copied().flatten().map(|(name, _)| *name)
}

pub(crate) fn find_rule(name: &str) -> Option<Rule> {
    RULE_TABLES
        .iter()
        .copied()
        .flatten()
        .find(|(rule_name, _)| *rule_name == name)
        .map(|(_, rule)| *rule)
}
