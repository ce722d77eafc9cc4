//! Tests the prediction of definitions, lists and names.

mod conditions;
mod edits;
mod lists;
mod properties;
mod recordings;

use std::sync::Arc;

use serde_json::{Value, json};

use super::predict;
use crate::hosts::{Profile, ServerSnapshot};
use crate::load::parse_yaml;

const SERVER_NAME: &str = "server";

/// Builds a profile from YAML in flow style. Each of `rules` lacks its `reason` and `evidence`.
fn build_profile(names: &str, rules: &[&str]) -> Arc<Profile> {
    let rules: Vec<_> = rules
        .iter()
        .map(|rule| format!("{{{rule}, reason: Reason., evidence: run}}"))
        .collect();
    let rules = rules.join(", ");
    let text = format!(
        "{{format: 1, id: host, name: Host, version: a, names: {names}, rules: [{rules}]}}"
    );
    Arc::new(parse_yaml("profile.yaml", &text).unwrap())
}

fn build_tool(input_schema: Value) -> Value {
    json!({"name": "tool", "description": "Text.", "inputSchema": input_schema})
}

/// Returns the pointer of each finding of `rules` about `tool`.
fn list_pointers(rules: &[&str], tool: &Value) -> Vec<String> {
    let profiles = [build_profile("{}", rules)];
    let server = ServerSnapshot::from_definitions(SERVER_NAME, [tool]);
    let predictions = predict(&profiles, &server);
    let findings = predictions[0].tools[0].findings.iter();
    findings.map(|finding| finding.pointer.clone()).collect()
}
