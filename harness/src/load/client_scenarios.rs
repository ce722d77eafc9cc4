//! The schema of `scenarios/client/server.yaml`: the mock server's scenarios and default results in
//! client runs.

use indexmap::IndexMap;
use serde::Deserialize;
use serde_json::{Map, Value};

use super::LoadError;
use super::applicability::Applicability;

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct MockServerDefaults {
    /// The default result of each method.
    pub results: Map<String, Value>,
    /// Keyed by the name that the client receives in `MCP_CONFORMANCE_SCENARIO`.
    pub scenarios: IndexMap<String, ClientScenario>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct ClientScenario {
    /// Whether the scenario runs first for each revision and transport, to find out if the client
    /// supports the revision.
    pub tests_handshake: bool,
    /// The revisions and transports in which the scenario runs only to produce traffic for traffic
    /// assertions.
    pub traffic_assertion_scope: Option<Applicability>,
    /// The capabilities that the server declares in addition to `tools`.
    pub capabilities: Vec<String>,
    pub tools: Vec<Map<String, Value>>,
    /// The `toolCalls` in `MCP_CONFORMANCE_CONTEXT`.
    pub calls: Vec<Value>,
}

impl MockServerDefaults {
    pub fn load_embedded() -> Result<Self, LoadError> {
        super::parse_yaml(
            "scenarios/client/server.yaml",
            include_str!("../../../scenarios/client/server.yaml"),
        )
    }
}
