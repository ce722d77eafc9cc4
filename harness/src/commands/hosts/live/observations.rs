//! Describes each tool and each call of a live run, in the words of the report.

use std::collections::HashMap;

use mcproof_wire::support::redact::Redactor;
use mcproof_wire::support::text::truncate;

use super::comparison::{PartComparison, ResultComparison, ServerComparison, ToolComparison};
use super::delivery::extract_text;
use super::recording::{RecordedCall, ServerRecording};
use crate::hosts::predict::{Delivery, ToolEffect};
use crate::report::{HostReport, HostTool, LiveComparison, LiveSubject};
use crate::secrets::tokens::mask_tokens;
use crate::text::summarize_names;

const MAX_EXCERPT_CHARACTERS: usize = 300;

/// What became of a tool or a result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LiveOutcome {
    Delivered,
    Lost,
    /// The server asked hosts to hide the tool from the model.
    Hidden,
    /// The run cannot tell whether the prediction holds.
    Unknown,
}

/// What the real host did with one tool, or with one call of it.
pub struct Observation {
    pub comparison: LiveComparison,
    pub outcome: LiveOutcome,
    pub is_loss_predicted: bool,
}

impl Observation {
    pub fn into_comparison(self) -> Option<LiveComparison> {
        (self.outcome != LiveOutcome::Unknown).then_some(self.comparison)
    }

    /// Returns whether the prediction is wrong about a loss, and not only about a detail.
    pub fn contradicts_prediction(&self) -> bool {
        match self.outcome {
            LiveOutcome::Delivered => self.is_loss_predicted,
            LiveOutcome::Lost => !self.is_loss_predicted,
            LiveOutcome::Hidden | LiveOutcome::Unknown => false,
        }
    }
}

/// Returns an observation for each tool, and then one for each call. `host` is the prediction that
/// the report shows, which was made from the host checks' own requests.
pub fn list_observations(
    host: &HostReport,
    recording: &ServerRecording,
    comparison: &ServerComparison,
    secrets: &Redactor,
) -> Vec<Observation> {
    let reported_tools: HashMap<_, _> = host
        .tools
        .iter()
        .map(|tool| (tool.name.as_str(), tool))
        .collect();
    let results: HashMap<_, _> = comparison
        .results
        .iter()
        .map(|result| (result.call_index, result))
        .collect();
    let find_reported = |name: &str| reported_tools.get(name).copied();
    let has_repeated_names = reported_tools.len() < host.tools.len();

    let mut observations = Vec::new();
    for tool in &comparison.tools {
        let reported = find_reported(&tool.name).filter(|_| !has_repeated_names);
        observations.push(observe_tool(tool, reported));
    }
    for (call_index, call) in recording.calls.iter().enumerate() {
        let name = recording.tools[call.tool_index].get_name();
        let result = results.get(&call_index).copied();
        let mut observation = observe_call(name, call, result, find_reported(name));

        // Secrets are redacted first, because the truncation could split one.
        observation.comparison.received = call.model_result.as_ref().map(|model_result| {
            let text = mask_tokens(&secrets.redact(&extract_text(model_result)));
            truncate(&text, MAX_EXCERPT_CHARACTERS).into_owned()
        });
        observations.push(observation);
    }
    observations
}

fn observe_tool(tool: &ToolComparison, reported: Option<&HostTool>) -> Observation {
    let is_drop_predicted = !tool.is_predicted_kept
        || reported.is_some_and(|reported| reported.effect == ToolEffect::Dropped);
    let is_drop_intended = !tool.is_predicted_kept && tool.reasons.is_empty();
    let outcome = match tool.is_kept {
        // The mock model rejects no request, so it cannot confirm that a real one would.
        true if tool.predicted_effect == ToolEffect::RejectsRequest => LiveOutcome::Unknown,
        true => LiveOutcome::Delivered,
        false if is_drop_intended => LiveOutcome::Hidden,
        false => LiveOutcome::Lost,
    };

    let predicted = if is_drop_predicted {
        "dropped".into()
    } else {
        format!("shown as `{}`", tool.predicted_name)
    };
    let mut observed = match &tool.shown_name {
        Some(name) => format!("shown as `{name}`"),
        None => "dropped".into(),
    };
    if !is_drop_predicted && !tool.definition_differences.is_empty() {
        let pointers: Vec<_> = tool
            .definition_differences
            .iter()
            .map(String::as_str)
            .collect();
        observed += &format!(" with another value at {}", summarize_names(&pointers));
    }

    Observation {
        outcome,
        is_loss_predicted: is_drop_predicted && !is_drop_intended,
        comparison: LiveComparison {
            tool: tool.name.clone(),
            subject: LiveSubject::Definition,
            agrees: predicted == observed,
            predicted,
            observed,
            received: None,
        },
    }
}

fn observe_call(
    tool_name: &str,
    call: &RecordedCall,
    result: Option<&ResultComparison>,
    reported: Option<&HostTool>,
) -> Observation {
    let reported_findings = reported.map_or(&[][..], HostTool::get_result_findings);
    let is_loss_predicted = reported_findings.iter().any(|finding| finding.is_loss)
        || result.is_some_and(|result| result.is_predicted_lost);

    // With an error from the server there is no result to lose, and without a reply from the host
    // the session has ended early.
    let is_server_error = call.result.is_none() && call.duration.is_some();
    let outcome = match result {
        Some(result) if !result.is_conclusive => LiveOutcome::Unknown,
        Some(result) if result.is_lost => LiveOutcome::Lost,
        Some(_) => LiveOutcome::Delivered,
        None if is_server_error || call.model_result.is_none() => LiveOutcome::Unknown,
        None => LiveOutcome::Lost,
    };

    let describe_outcome = |is_lost: bool| String::from(if is_lost { "lost" } else { "delivered" });
    let mut predicted = describe_outcome(is_loss_predicted);
    let mut observed = describe_outcome(outcome == LiveOutcome::Lost);
    let parts = result.map_or(&[][..], |result| &result.parts);
    let is_confirmed_loss = is_loss_predicted && outcome == LiveOutcome::Lost;
    let inconsistent_part = parts.iter().find(|part| !part.is_consistent);
    if let Some(part) = inconsistent_part.filter(|_| !is_confirmed_loss) {
        predicted += &describe_part(part, Some(part.predicted));
        observed += &describe_part(part, part.observed);
    }
    let agrees = predicted == observed;

    if result.is_none() && call.is_forwarded {
        observed += " (the host did not wait for it)";
    } else if result.is_none() {
        observed += " (the host did not make the call)";
    }
    Observation {
        outcome,
        is_loss_predicted,
        comparison: LiveComparison {
            tool: tool_name.into(),
            subject: LiveSubject::Result,
            predicted,
            observed,
            agrees,
            received: None,
        },
    }
}

fn describe_part(part: &PartComparison, delivery: Option<Delivery>) -> String {
    let state = match delivery {
        Some(Delivery::Whole) => "whole",
        Some(Delivery::Truncated) => "truncated",
        Some(Delivery::Dropped) => "dropped",
        None => "or the same data in another part",
    };
    format!(" ({} {state})", part.part.to_pointer())
}
