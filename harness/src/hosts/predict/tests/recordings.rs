//! Compares the profiles of Claude Code, Codex and Copilot CLI with recordings of the real hosts.

use std::sync::Arc;

use mcproof_wire::Revision;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{SERVER_NAME, build_tool};
use crate::hosts::predict::{Delivery, HostPrediction, build_shown_definition};
use crate::hosts::{ObservedResult, Profile, ProfileSet, ServerSnapshot, predict};
use crate::load::parse_yaml;

const HOST_IDS: [&str; 3] = ["claude-code", "codex", "copilot-cli"];

/// One outcome for each of [`HOST_IDS`].
type Outcomes<T> = Vec<T>;

/// `recordings.yaml` describes each field.
#[derive(Deserialize)]
struct Recordings {
    definitions: Vec<DefinitionRecording>,
    lists: Vec<ListRecording>,
    names: Vec<NameRecording>,
    results: Vec<ResultRecording>,
}

#[derive(Deserialize)]
struct DefinitionRecording {
    schema: Value,
    shown: Outcomes<Value>,
}

#[derive(Deserialize)]
struct ListRecording {
    #[serde(default)]
    modern: bool,
    tool: Value,
    kept: Outcomes<usize>,
}

#[derive(Deserialize)]
struct NameRecording {
    server: String,
    declared: Vec<String>,
    shown: Outcomes<Vec<Option<String>>>,
}

#[derive(Deserialize)]
struct ResultRecording {
    #[serde(default)]
    modern: bool,
    output_schema: Option<Value>,
    result: Value,
    delivered: Outcomes<Vec<usize>>,
}

fn load_recordings() -> Recordings {
    parse_yaml("recordings.yaml", include_str!("recordings.yaml")).unwrap()
}

fn predict_outcomes<T>(
    server: &ServerSnapshot<'_>,
    get_outcome: impl Fn(&HostPrediction<'_>) -> T,
) -> Outcomes<T> {
    let embedded = ProfileSet::get_embedded();
    let profiles: [Arc<Profile>; 3] = HOST_IDS.map(|id| Arc::clone(embedded.get(id).unwrap()));
    predict(&profiles, server).iter().map(get_outcome).collect()
}

fn list_accepted_revisions(is_modern: bool) -> Option<Vec<Revision>> {
    let revisions = Revision::ALL.into_iter();
    Some(
        revisions
            .filter(|revision| revision.is_modern() == is_modern)
            .collect(),
    )
}

#[test]
fn shown_definitions_equal_the_recorded_ones() {
    for recording in load_recordings().definitions {
        let tool = build_tool(recording.schema);
        let server = ServerSnapshot::from_definitions(SERVER_NAME, [&tool]);

        let predicted = predict_outcomes(&server, |prediction| {
            if prediction.tools[0].effect.is_loss() {
                return Value::Null;
            }
            let shown = build_shown_definition(prediction.profile, SERVER_NAME, &tool);
            json!({"description": shown["description"], "inputSchema": shown["inputSchema"]})
        });
        assert_eq!(predicted, recording.shown, "{tool}");
    }
}

#[test]
fn kept_tools_equal_the_recorded_ones() {
    let valid_tool = json!({"name": "a", "inputSchema": {"type": "object"}});
    for recording in load_recordings().lists {
        let mut server =
            ServerSnapshot::from_definitions(SERVER_NAME, [&valid_tool, &recording.tool]);
        server.accepted_revisions = list_accepted_revisions(recording.modern);

        let predicted = predict_outcomes(&server, |prediction| {
            let tools = prediction.tools.iter();
            tools.filter(|tool| !tool.effect.is_loss()).count()
        });
        assert_eq!(predicted, recording.kept, "{}", recording.tool);
    }
}

#[test]
fn shown_names_equal_the_recorded_ones() {
    for recording in load_recordings().names {
        let build_definition = |name| json!({"name": name, "inputSchema": {"type": "object"}});
        let tools: Vec<_> = recording.declared.iter().map(build_definition).collect();
        let server = ServerSnapshot::from_definitions(&recording.server, &tools);

        let predicted: Outcomes<Vec<_>> = predict_outcomes(&server, |prediction| {
            let tools = prediction.tools.iter();
            tools
                .map(|tool| (!tool.effect.is_loss()).then(|| tool.shown_name.clone()))
                .collect()
        });
        assert_eq!(predicted, recording.shown);
    }
}

#[test]
fn delivered_parts_equal_the_recorded_ones() {
    for recording in load_recordings().results {
        let mut tool = build_tool(json!({"type": "object"}));
        if let Some(output_schema) = recording.output_schema {
            tool["outputSchema"] = output_schema;
        }
        let mut server = ServerSnapshot::from_definitions(SERVER_NAME, [&tool]);
        server.accepted_revisions = list_accepted_revisions(recording.modern);
        server.results.push(ObservedResult {
            tool_index: 0,
            result: &recording.result,
            duration: None,
        });

        let predicted: Outcomes<Vec<_>> = predict_outcomes(&server, |prediction| {
            let parts = &prediction.results[0].parts;
            (0..parts.len())
                .filter(|index| parts[*index].delivery == Delivery::Whole)
                .collect()
        });
        assert_eq!(predicted, recording.delivered, "{}", recording.result);
    }
}
