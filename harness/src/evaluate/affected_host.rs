//! A host that loses a tool or a result because of a finding, and the line that lists such hosts.

use std::collections::BTreeMap;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use crate::hosts::profile::{Effect, Evidence, Rule, Subject};

#[derive(Clone, Debug, PartialEq, Eq, Deserialize, Serialize)]
pub struct AffectedHost {
    /// The id of the host's profile.
    pub host: String,
    pub effect: LossKind,
    pub evidence: Evidence,
    /// Whether `--host` names the host.
    #[serde(rename = "named", default, skip_serializing_if = "std::ops::Not::not")]
    pub is_named: bool,
}

/// What a host loses, from the most severe to the least.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum LossKind {
    RejectsRequest,
    DropsList,
    DropsTool,
    LosesResult,
}

impl LossKind {
    /// Returns the kind of the losses that `rule` causes.
    pub fn from_rule(rule: &Rule) -> Self {
        match (rule.when.get_subject(), rule.effect) {
            (Subject::Result, _) => Self::LosesResult,
            (_, Effect::RejectsRequest) => Self::RejectsRequest,
            (Subject::Server, _) | (_, Effect::DropsList) => Self::DropsList,
            (Subject::Tool, _) => Self::DropsTool,
        }
    }

    const fn get_label(self) -> &'static str {
        match self {
            Self::RejectsRequest => "request rejected by",
            Self::DropsList => "all tools dropped by",
            Self::DropsTool => "dropped by",
            Self::LosesResult => "result lost in",
        }
    }
}

impl AffectedHost {
    /// Returns whether the loss rests on more than users' reports.
    pub fn is_confirmed(&self) -> bool {
        self.evidence != Evidence::Reports
    }

    pub fn fails_run(&self) -> bool {
        self.is_named && self.is_confirmed()
    }
}

/// Lists `hosts` by effect, as in `all tools dropped by opencode; dropped by cursor (reported)`.
pub fn describe_affected_hosts<'a>(hosts: impl IntoIterator<Item = &'a AffectedHost>) -> String {
    let mut confirmations_by_effect: BTreeMap<_, IndexMap<&str, bool>> = BTreeMap::new();
    for host in hosts {
        let confirmations = confirmations_by_effect.entry(host.effect).or_default();
        *confirmations.entry(&host.host).or_default() |= host.is_confirmed();
    }

    let mut clauses = Vec::new();
    for (effect, mut confirmations) in confirmations_by_effect {
        confirmations.sort_by_cached_key(|id, is_confirmed| (!is_confirmed, *id));
        let names: Vec<_> = confirmations
            .into_iter()
            .map(|(id, is_confirmed)| {
                let suffix = if is_confirmed { "" } else { " (reported)" };
                format!("{id}{suffix}")
            })
            .collect();
        clauses.push(format!("{} {}", effect.get_label(), names.join(", ")));
    }
    clauses.join("; ")
}
