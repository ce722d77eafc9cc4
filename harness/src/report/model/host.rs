//! What one host does with one server: the `hosts` member of the JSON report.
//!
//! A finding refers to its rule by index, so the texts of a rule are stored once for each host.

use mcproof_wire::Revision;
use serde::{Deserialize, Serialize};

use super::host_live::LiveRun;
use crate::hosts::cost::ContextCost;
use crate::hosts::predict::ToolEffect;
use crate::hosts::profile::{Effect, Evidence, ProfileKind};

#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct HostReport {
    /// The id of the host's profile.
    pub host: String,
    pub version: String,
    /// The strongest evidence of any rule of the profile.
    pub evidence: Evidence,
    /// The display name of the host.
    pub name: String,
    pub kind: ProfileKind,
    pub target: String,
    /// The revision of the cell whose tools and results the prediction is about.
    pub revision: Revision,
    /// What the host puts before the name of each tool.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub prefix: String,
    /// The rules of the profile that have a finding.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub rules: Vec<MatchedRule>,
    /// The findings about the server as a whole.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub server: Vec<RuleFinding>,
    /// Present if `--live` selected the host.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub live: Option<LiveRun>,
    /// In the order of the server's list.
    pub tools: Vec<HostTool>,
}

#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct MatchedRule {
    pub cause: String,
    /// The check that reports a loss with this cause.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub check: Option<String>,
    pub effect: Effect,
    pub reason: String,
    /// The rewrite of the server that avoids the rule.
    pub fix: String,
    pub evidence: Evidence,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub source: Option<String>,
}

#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct HostTool {
    pub name: String,
    pub effect: ToolEffect,
    /// One sentence for each rule that contributes to `effect`.
    pub reasons: Vec<String>,
    /// The name that the model sees, unless it is the host's `prefix` followed by `name`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub shown_name: Option<String>,
    /// The findings about the definition. Empty if the tool is unchanged, or is dropped only
    /// because the whole list is.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub findings: Vec<RuleFinding>,
    /// What the host does with the tool's results. `None` if the run received no result.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub result: Option<HostResult>,
    /// The lines of the declared and the shown definition, each after `-`, `+` or a space. Present
    /// if `--diff` selected the tool.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub diff: Option<Vec<String>>,
    /// Whether `diff` shows what the real host sent, and not a prediction.
    #[serde(
        rename = "diff_recorded",
        default,
        skip_serializing_if = "std::ops::Not::not"
    )]
    pub is_diff_recorded: bool,
}

/// The findings about all results of one tool.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
pub struct HostResult {
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub findings: Vec<RuleFinding>,
}

/// The locations at which one rule holds in one definition, in one tool's results, or in the server.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct RuleFinding {
    /// An index into [`HostReport::rules`].
    #[serde(rename = "rule")]
    pub rule_index: usize,
    /// Whether the model loses a tool or a result. Any other finding is an alteration.
    #[serde(rename = "loss", default, skip_serializing_if = "std::ops::Not::not")]
    pub is_loss: bool,
    pub locations: Vec<Location>,
    /// How many further locations the report omits.
    #[serde(rename = "omitted", default, skip_serializing_if = "is_zero")]
    pub omitted_count: usize,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Deserialize, Serialize)]
pub struct Location {
    /// A JSON pointer into the definition or the result. Empty for the whole of either.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub path: String,
    /// The observed value, such as `131 characters`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub detail: Option<String>,
}

/// How many tokens one server adds to a model's context.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct TargetCost {
    pub target: String,
    #[serde(flatten)]
    pub cost: ContextCost,
}

fn is_zero(count: &usize) -> bool {
    *count == 0
}

impl HostReport {
    pub fn get_rule(&self, finding: &RuleFinding) -> &MatchedRule {
        &self.rules[finding.rule_index]
    }

    /// Returns whether each finding refers to one of `rules`. An edited file can violate this.
    pub(in crate::report) fn has_valid_rule_indexes(&self) -> bool {
        let tool_findings = self
            .tools
            .iter()
            .flat_map(|tool| tool.findings.iter().chain(tool.get_result_findings()));
        let mut findings = self.server.iter().chain(tool_findings);
        findings.all(|finding| finding.rule_index < self.rules.len())
    }
}

impl HostTool {
    pub fn get_result_findings(&self) -> &[RuleFinding] {
        self.result.as_ref().map_or(&[], |result| &result.findings)
    }
}

impl std::fmt::Display for Location {
    /// Writes `PATH (DETAIL)`, or whichever of the two is present.
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match &self.detail {
            None => f.write_str(&self.path),
            Some(detail) if self.path.is_empty() => f.write_str(detail),
            Some(detail) => write!(f, "{} ({detail})", self.path),
        }
    }
}
