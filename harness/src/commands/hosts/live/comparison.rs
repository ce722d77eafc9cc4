//! Compares a recording with the prediction for the same tools and results.

use std::sync::Arc;

use serde_json::Value;

use super::delivery::{PartObservation, extract_text, observe_parts};
use super::recording::{RecordedTool, ServerRecording};
use crate::hosts::predict::{
    Delivery, HostFinding, Omission, PartPrediction, ResultPart, ResultPrediction, ToolEffect,
    ToolPrediction, append_to_pointer, build_shown_definition, classify_omissions,
};
use crate::hosts::{ObservedResult, Profile, predict};

const MAX_DEFINITION_DIFFERENCES: usize = 20;

#[derive(Clone, Debug)]
pub struct ServerComparison {
    /// One for each tool of the recording, in the same order.
    pub tools: Vec<ToolComparison>,
    /// One for each call whose result both the host and the model received.
    pub results: Vec<ResultComparison>,
}

#[derive(Clone, Debug)]
pub struct ToolComparison {
    pub name: String,
    /// A tool that the model API would reject counts as kept, because the mock model rejects none.
    pub is_predicted_kept: bool,
    pub is_kept: bool,
    pub predicted_effect: ToolEffect,
    pub predicted_name: String,
    pub shown_name: Option<String>,
    /// The JSON pointers at which the shown description or schema differs from the predicted one.
    pub definition_differences: Vec<String>,
    /// The reason of each rule that predicts a loss.
    pub reasons: Vec<String>,
}

#[derive(Clone, Debug)]
pub struct ResultComparison {
    pub call_index: usize,
    pub tool_index: usize,
    pub parts: Vec<PartComparison>,
    pub is_predicted_lost: bool,
    /// If the result has no data to look for, this repeats the prediction.
    pub is_lost: bool,
    /// Whether the result has any data to look for.
    pub is_conclusive: bool,
    /// The reason of each rule that predicts a loss.
    pub reasons: Vec<String>,
}

#[derive(Clone, Copy, Debug)]
pub struct PartComparison {
    pub part: ResultPart,
    pub predicted: Delivery,
    /// `None` if the recording cannot tell, as when a text repeats the structured content.
    pub observed: Option<Delivery>,
    /// Whether the observation is one that the prediction allows. In a result that is truncated,
    /// a single part can be whole or missing.
    pub is_consistent: bool,
}

/// Predicts what the host of `profile` does with the tools and results that it was really sent,
/// and compares that with what the model received.
pub fn compare_recording(profile: &Arc<Profile>, recording: &ServerRecording) -> ServerComparison {
    let mut snapshot = recording.build_list_snapshot();
    let mut call_indexes = Vec::new();
    for (call_index, call) in recording.calls.iter().enumerate() {
        if let Some(result) = &call.result
            && call.model_result.is_some()
        {
            call_indexes.push(call_index);
            snapshot.results.push(ObservedResult {
                tool_index: call.tool_index,
                result,
                duration: call.duration,
            });
        }
    }

    let prediction = predict(std::slice::from_ref(profile), &snapshot).remove(0);
    let list_loss = prediction.find_list_loss().map(|(_, finding)| finding);
    let tools = recording
        .tools
        .iter()
        .zip(&prediction.tools)
        .map(|(tool, predicted)| {
            compare_tool(profile, &recording.name, tool, predicted, list_loss)
        });
    let results = call_indexes
        .into_iter()
        .zip(&prediction.results)
        .filter_map(|(call_index, predicted)| compare_result(recording, call_index, predicted));
    ServerComparison {
        tools: tools.collect(),
        results: results.collect(),
    }
}

fn list_loss_reasons<'a>(findings: impl IntoIterator<Item = &'a HostFinding<'a>>) -> Vec<String> {
    let losses = findings.into_iter().filter(|finding| finding.is_loss);
    let mut reasons: Vec<_> = losses.map(|finding| finding.rule.reason.clone()).collect();
    reasons.dedup();
    reasons
}

fn compare_tool(
    profile: &Profile,
    server_name: &str,
    tool: &RecordedTool,
    prediction: &ToolPrediction<'_>,
    list_loss: Option<&HostFinding<'_>>,
) -> ToolComparison {
    let mut definition_differences = Vec::new();
    if let Some(shown) = &tool.shown {
        let predicted = build_shown_definition(profile, server_name, &tool.definition);
        let observed = shown.to_definition();
        // A missing description and an empty one tell the model the same.
        let [predicted_description, observed_description] = [&predicted, &observed]
            .map(|definition| definition["description"].as_str().unwrap_or_default());
        if predicted_description != observed_description {
            definition_differences.push("/description".into());
        }
        collect_differences(
            "/inputSchema",
            &predicted["inputSchema"],
            &observed["inputSchema"],
            &mut definition_differences,
        );
    }

    ToolComparison {
        name: tool.get_name().into(),
        is_predicted_kept: prediction.effect != ToolEffect::Dropped,
        is_kept: tool.shown.is_some(),
        predicted_effect: prediction.effect,
        predicted_name: prediction.shown_name.clone(),
        shown_name: tool.shown.as_ref().map(|shown| shown.name.clone()),
        definition_differences,
        reasons: list_loss_reasons(prediction.findings.iter().chain(list_loss)),
    }
}

/// Appends the pointer of each location under `pointer` at which the two values differ.
fn collect_differences(
    pointer: &str,
    predicted: &Value,
    observed: &Value,
    differences: &mut Vec<String>,
) {
    if predicted == observed || differences.len() >= MAX_DEFINITION_DIFFERENCES {
        return;
    }

    match (predicted, observed) {
        (Value::Object(predicted_members), Value::Object(observed_members)) => {
            let added_keys = observed_members
                .keys()
                .filter(|key| !predicted_members.contains_key(*key));
            for key in predicted_members.keys().chain(added_keys) {
                let mut member_pointer = pointer.to_owned();
                append_to_pointer(&mut member_pointer, key);
                collect_differences(
                    &member_pointer,
                    &predicted[key],
                    &observed[key],
                    differences,
                );
            }
        }
        (Value::Array(predicted_items), Value::Array(observed_items))
            if predicted_items.len() == observed_items.len() =>
        {
            for (index, item) in predicted_items.iter().enumerate() {
                collect_differences(
                    &format!("{pointer}/{index}"),
                    item,
                    &observed_items[index],
                    differences,
                );
            }
        }
        // JavaScript writes `1.0` as `1`.
        (Value::Number(_), Value::Number(_)) if predicted.as_f64() == observed.as_f64() => {}
        _ => differences.push(pointer.into()),
    }
}

fn compare_result(
    recording: &ServerRecording,
    call_index: usize,
    prediction: &ResultPrediction<'_>,
) -> Option<ResultComparison> {
    let call = &recording.calls[call_index];
    let result = call.result.as_ref()?;
    let model_result = call.model_result.as_ref()?;
    let parts: Vec<_> = prediction
        .parts
        .iter()
        .map(|predicted| predicted.part)
        .collect();
    let observations = observe_parts(result, &parts, model_result);
    let summary = ResultSummary::new(prediction, &observations);

    let mut parts = Vec::new();
    for (predicted, observation) in prediction.parts.iter().zip(&observations) {
        let is_consistent = match (predicted.delivery, observation.delivery) {
            (Delivery::Truncated, _) => summary.is_truncated_as_predicted,
            (delivery, Some(observed)) => observed == delivery,
            (_, None) => !summary.has_unexpected_data,
        };
        parts.push(PartComparison {
            part: predicted.part,
            predicted: predicted.delivery,
            observed: observation.delivery,
            is_consistent,
        });
    }

    let is_predicted_lost = prediction.findings.iter().any(|finding| finding.is_loss);
    let is_as_predicted = parts.iter().all(|part| part.is_consistent);
    let is_lost = if is_as_predicted || !summary.is_conclusive {
        is_predicted_lost
    } else {
        // The model can read a file that the host saved the result to.
        let is_saved_to_file = !recording.directory_name.is_empty()
            && extract_text(model_result).contains(&recording.directory_name);
        let definition = &recording.tools[call.tool_index].definition;
        !is_saved_to_file
            && (summary.is_mostly_missing || omits_main_content(definition, result, &parts))
    };

    Some(ResultComparison {
        call_index,
        tool_index: call.tool_index,
        parts,
        is_predicted_lost,
        is_lost,
        is_conclusive: summary.is_conclusive,
        reasons: list_loss_reasons(&prediction.findings),
    })
}

/// Applies the prediction's own test for a loss to the observed deliveries.
fn omits_main_content(definition: &Value, result: &Value, parts: &[PartComparison]) -> bool {
    let to_delivery = |part: &PartComparison| PartPrediction {
        part: part.part,
        delivery: part.observed.unwrap_or(Delivery::Whole),
    };
    let deliveries: Vec<_> = parts.iter().map(to_delivery).collect();
    classify_omissions(definition, result, &deliveries).contains(&Omission::Loss)
}

/// What the observations of all parts say about a result.
struct ResultSummary {
    is_conclusive: bool,
    /// The prediction drops every part, but the data of one arrived whole.
    has_unexpected_data: bool,
    /// No part arrived whole, and one lost more than half of its data.
    is_mostly_missing: bool,
    is_truncated_as_predicted: bool,
}

impl ResultSummary {
    fn new(prediction: &ResultPrediction<'_>, observations: &[PartObservation]) -> Self {
        let data_deliveries: Vec<_> = observations
            .iter()
            .filter_map(|part| part.data_delivery)
            .collect();
        let is_truncated_as_predicted =
            prediction
                .parts
                .iter()
                .zip(observations)
                .any(|(predicted, observed)| {
                    predicted.delivery == Delivery::Truncated
                        && observed
                            .data_delivery
                            .is_some_and(|delivery| delivery != Delivery::Whole)
                });
        let is_mostly_missing = !data_deliveries.contains(&Delivery::Whole)
            && observations.iter().any(|part| part.is_mostly_missing);

        let drops_each_part = prediction
            .parts
            .iter()
            .all(|part| part.delivery == Delivery::Dropped);
        Self {
            is_conclusive: !data_deliveries.is_empty(),
            has_unexpected_data: drops_each_part && data_deliveries.contains(&Delivery::Whole),
            is_mostly_missing,
            is_truncated_as_predicted,
        }
    }
}
