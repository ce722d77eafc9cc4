//! Compares the profiles of Gemini CLI, opencode and the two agent SDKs with what the real hosts
//! did, which `sdk_host_facts.yaml` records.

use mcproof_wire::Revision;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::{HostPrediction, build_shown_definition, predict};
use crate::hosts::{ObservedResult, ProfileSet, ServerSnapshot};
use crate::load::parse_yaml;

const HOST_IDS: [&str; 4] = ["gemini-cli", "opencode", "openai-agents", "ai-sdk"];

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct Fact {
    tools: Option<Vec<Map<String, Value>>>,
    #[serde(default)]
    index: usize,
    revision: Option<Revision>,
    result: Option<Value>,
    repeat: Option<usize>,
    outcomes: [String; HOST_IDS.len()],
}

impl Fact {
    fn build_definitions(&self) -> Vec<Value> {
        let overrides = self.tools.clone().unwrap_or_else(|| vec![Map::new()]);
        let definitions = overrides.into_iter().enumerate().map(|(index, members)| {
            let mut definition =
                json!({"name": format!("tool{index}"), "inputSchema": {"type": "object"}});
            definition.as_object_mut().unwrap().extend(members);
            definition
        });
        definitions.collect()
    }

    fn build_result(&self) -> Option<Value> {
        let mut result = self.result.clone()?;
        if let Some(count) = self.repeat {
            let text = &mut result["content"][0]["text"];
            *text = text.as_str().unwrap().repeat(count).into();
        }
        Some(result)
    }
}

fn describe_outcome(prediction: &HostPrediction<'_>, tool_index: usize) -> String {
    if prediction.find_list_loss().is_some() {
        return "no-tools".into();
    }
    if prediction.tools[tool_index].effect.is_loss() {
        return "no-tool".into();
    }
    let Some(result) = prediction.results.first() else {
        return "kept".into();
    };
    let deliveries = result
        .parts
        .iter()
        .map(|part| format!("{:?}", part.delivery));
    deliveries.collect::<Vec<_>>().join(" ").to_lowercase()
}

#[test]
fn the_profiles_predict_each_recorded_fact() {
    let profile_set = ProfileSet::get_embedded();
    let profiles = HOST_IDS.map(|id| profile_set.get(id).unwrap().clone());
    let facts: Vec<Fact> =
        parse_yaml("sdk_host_facts.yaml", include_str!("sdk_host_facts.yaml")).unwrap();

    for fact in facts {
        let definitions = fact.build_definitions();
        let result = fact.build_result();
        let mut snapshot = ServerSnapshot::from_definitions("probe", &definitions);
        snapshot.accepted_revisions = fact.revision.map(|revision| vec![revision]);
        snapshot
            .results
            .extend(result.iter().map(|result| ObservedResult {
                tool_index: fact.index,
                result,
                duration: None,
            }));

        let predictions = predict(&profiles, &snapshot);
        let outcomes = predictions
            .iter()
            .map(|prediction| describe_outcome(prediction, fact.index));
        assert_eq!(outcomes.collect::<Vec<_>>(), fact.outcomes, "{fact:?}");
    }
}

#[test]
fn the_shown_definition_is_the_recorded_one() {
    let properties = json!({"a": {"type": ["null", "string"]}});
    let open_schema = json!({"type": "object", "properties": properties});
    let closed_schema =
        json!({"type": "object", "properties": properties, "additionalProperties": false});
    let definition = json!({"name": "a😀", "title": "Title", "inputSchema": open_schema});
    let profile_set = ProfileSet::get_embedded();
    let [gemini, opencode, agents, ai_sdk] = HOST_IDS
        .map(|id| build_shown_definition(profile_set.get(id).unwrap(), "probe", &definition));

    assert_eq!(gemini["name"], "mcp_probe_a__");
    let gemini_properties = &gemini["inputSchema"]["properties"];
    assert_eq!(
        gemini_properties["a"],
        json!({"type": "string", "nullable": true})
    );
    assert_eq!(gemini_properties["wait_for_previous"]["type"], "boolean");
    assert_eq!(
        opencode,
        json!({"name": "probe_a__", "description": "", "inputSchema": closed_schema})
    );
    assert_eq!(
        agents,
        json!({"name": "a😀", "description": "Title", "inputSchema": open_schema})
    );
    assert_eq!(ai_sdk, json!({"name": "a😀", "inputSchema": closed_schema}));
}

#[test]
fn a_text_of_600_kilobytes_is_lost_in_both_command_line_hosts() {
    let definition = json!({"name": "tool", "inputSchema": {"type": "object"}});
    let result = json!({"content": [{"type": "text", "text": "word ".repeat(120_000)}]});
    let mut snapshot = ServerSnapshot::from_definitions("probe", [&definition]);
    snapshot.results.push(ObservedResult {
        tool_index: 0,
        result: &result,
        duration: None,
    });

    let ids = ["gemini-cli".into(), "opencode".into()];
    let profiles = ProfileSet::get_embedded().select(&ids).unwrap();
    for prediction in predict(&profiles, &snapshot) {
        let finding = &prediction.results[0].findings[0];
        assert_eq!(finding.rule.cause.id, "large-result");
        assert!(finding.is_loss, "{}", prediction.profile.id);
    }
}

#[test]
fn gemini_cli_drops_a_tool_whose_shown_name_lacks_the_server_prefix() {
    let tool = json!({"name": "read", "inputSchema": {"type": "object"}});
    let ids = ["gemini-cli".into()];
    let profiles = ProfileSet::get_embedded().select(&ids).unwrap();
    let cases = [
        ("app", "mcp_app_read", false),
        ("mcp-db", "mcp_mcp-db_read", false),
        ("mcp", "mcp_read", true),
        ("mcp_db", "mcp_db_read", true),
    ];

    for (server_name, shown_name, is_dropped) in cases {
        let snapshot = ServerSnapshot::from_definitions(server_name, [&tool]);
        let prediction = &predict(&profiles, &snapshot)[0].tools[0];
        assert_eq!(prediction.shown_name, shown_name);
        assert_eq!(prediction.effect.is_loss(), is_dropped, "{server_name}");
    }
}
