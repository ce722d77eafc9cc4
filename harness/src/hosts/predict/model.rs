//! The result of a prediction.

use serde::{Deserialize, Serialize};

use crate::hosts::profile::{Effect, Profile, Rule};

/// What one host does with one server.
#[derive(Debug)]
pub struct HostPrediction<'p> {
    pub profile: &'p Profile,
    /// The findings about the server as a whole, such as its startup time.
    pub server_findings: Vec<HostFinding<'p>>,
    /// One for each tool of the snapshot, in the same order.
    pub tools: Vec<ToolPrediction<'p>>,
    /// One for each result of the snapshot, in the same order.
    pub results: Vec<ResultPrediction<'p>>,
}

impl<'p> HostPrediction<'p> {
    /// Returns the first finding for which the host drops every tool. It comes with the index of
    /// the tool that causes it, unless it is about the whole server.
    pub fn find_list_loss(&self) -> Option<(Option<usize>, &HostFinding<'p>)> {
        if let Some(finding) = self.server_findings.iter().find(|finding| finding.is_loss) {
            return Some((None, finding));
        }
        self.tools.iter().enumerate().find_map(|(index, tool)| {
            let mut findings = tool.findings.iter();
            let finding = findings.find(|finding| finding.rule.effect == Effect::DropsList)?;
            Some((Some(index), finding))
        })
    }
}

/// One location at which a rule's condition holds.
#[derive(Clone, Debug)]
pub struct HostFinding<'p> {
    pub rule: &'p Rule,
    /// A JSON pointer into the tool's definition or into the result. It is empty if the finding is
    /// about the whole of either, or about the server.
    pub pointer: String,
    /// The observed value, if the pointer does not show it, such as `131 characters`.
    pub detail: Option<String>,
    /// Whether the model loses a tool or a result. Any other finding is an alteration.
    pub is_loss: bool,
}

#[derive(Debug)]
pub struct ToolPrediction<'p> {
    /// The name that the model sees.
    pub shown_name: String,
    pub effect: ToolEffect,
    /// Empty if the tool is unchanged, or is dropped only because the whole list is.
    pub findings: Vec<HostFinding<'p>>,
}

/// What a host does with a tool, from the least severe to the most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum ToolEffect {
    Unchanged,
    Altered,
    Dropped,
    RejectsRequest,
}

impl From<Effect> for ToolEffect {
    fn from(effect: Effect) -> Self {
        match effect {
            Effect::Altered => Self::Altered,
            Effect::Dropped | Effect::DropsList => Self::Dropped,
            Effect::RejectsRequest => Self::RejectsRequest,
        }
    }
}

impl ToolEffect {
    pub const fn as_str(self) -> &'static str {
        match self {
            Self::Unchanged => "unchanged",
            Self::Altered => "altered",
            Self::Dropped => "dropped",
            Self::RejectsRequest => "rejects-request",
        }
    }

    pub fn is_loss(self) -> bool {
        self >= Self::Dropped
    }
}

/// What a host does with a result, provided that it keeps the tool.
#[derive(Debug)]
pub struct ResultPrediction<'p> {
    /// Each content block, and then the structured content.
    pub parts: Vec<PartPrediction>,
    /// Empty if the host loses the tool. A dropped part that repeats another one has no finding.
    pub findings: Vec<HostFinding<'p>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PartPrediction {
    pub part: ResultPart,
    pub delivery: Delivery,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ResultPart {
    /// The block at this index of `content`.
    Block(usize),
    StructuredContent,
}

impl ResultPart {
    pub fn to_pointer(self) -> String {
        match self {
            Self::Block(index) => format!("/content/{index}"),
            Self::StructuredContent => "/structuredContent".into(),
        }
    }
}

/// How much of one part of a result reaches the model.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Delivery {
    /// All of it, although its form may differ.
    Whole,
    /// The result exceeds a size limit, so the model may get some of this part, or none of it.
    Truncated,
    Dropped,
}
