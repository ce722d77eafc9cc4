//! One rule of a profile: a condition, what the host does if it holds, and how that is known.

use serde::{Deserialize, Serialize};

use super::causes::{self, Cause};
use super::client::ServerSelector;
use super::condition::Condition;
use super::edit::Edit;
use crate::load::check_definition::Pattern;

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Rule {
    /// What the server would have to change. Rules of different hosts share it.
    #[serde(
        default = "causes::get_default_cause",
        deserialize_with = "causes::deserialize_cause"
    )]
    pub cause: &'static Cause,
    pub when: Condition,
    /// The rule applies only to a server that this selects.
    pub given_server: Option<ServerSelector>,
    /// The rule applies only to a tool whose definition matches this pattern.
    pub given_tool: Option<Pattern>,
    /// The rule applies only to a result that matches this pattern.
    pub given_result: Option<Pattern>,
    /// The condition examines the definition as the edits of the earlier rules leave it.
    #[serde(default)]
    pub after_edits: bool,
    pub effect: Effect,
    /// The server asks for the effect, so it is not a loss.
    #[serde(default)]
    pub intended: bool,
    /// The rule has no finding, since `edit` keeps the meaning or other rules report it.
    #[serde(default)]
    pub silent: bool,
    /// If the condition holds for a result as a whole, no later rule examines that result.
    #[serde(default, rename = "final")]
    pub is_final: bool,
    /// How the host changes the definition, if `effect` is `altered`.
    pub edit: Option<Edit>,
    /// One sentence that states what the host does, with the host as its implied subject.
    pub reason: String,
    /// Replaces the rewrite of `cause`.
    pub fix: Option<String>,
    pub evidence: Evidence,
    /// The URL or the source file that supports the rule. A run needs none.
    pub source: Option<String>,
    /// The index in `rules` of the entry that holds or includes the rule.
    #[serde(skip)]
    pub entry_index: usize,
}

impl Rule {
    /// Returns whether a finding of this rule about a server or a tool is a loss.
    pub fn is_loss(&self) -> bool {
        self.effect != Effect::Altered && !self.intended
    }
}

/// What a host does if a rule's condition holds, from the least severe to the most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Effect {
    /// The model receives the subject of the condition in a changed form.
    Altered,
    /// The model does not receive the subject of the condition: a tool, a result or a part of one.
    Dropped,
    /// The model receives none of the server's tools.
    DropsList,
    /// The model API rejects every request that contains the tool.
    RejectsRequest,
}

/// How a rule is known, from the strongest evidence to the weakest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Evidence {
    /// It was observed with the real host.
    Run,
    /// It was read in the host's source code.
    Source,
    /// The vendor documents it.
    Docs,
    /// Users report it. Such a rule never fails a run.
    Reports,
}

impl Evidence {
    pub const fn as_str(self) -> &'static str {
        match self {
            Self::Run => "run",
            Self::Source => "source",
            Self::Docs => "docs",
            Self::Reports => "reports",
        }
    }
}
