//! The configuration of one client invocation: its checks, and the tools and capabilities of its
//! mock server.

use mcproof_wire::Revision;
use serde_json::{Map, Value, json};

use super::json_patch::merge_patch;
use crate::load::check_definition::CheckDefinition;
use crate::load::client_scenarios::ClientScenario;
use crate::load::steps::client::{DisabledFeature, MockServerScript, Trigger};
use crate::mcp_client::build_client_info;
use crate::mock_server::DefaultResponses;
use crate::template::substitute_whole_strings;
use crate::transcript::client::{CheckRecord, InvocationRecord};
use crate::transcript::{SkipReason, StartupError};

const CACHE_TTL_MS: u64 = 60_000;

pub struct InvocationPlan<'a> {
    pub scenario_name: &'a str,
    pub scenario: &'a ClientScenario,
    pub default_results: &'a Map<String, Value>,
    /// The revision that the client receives in `MCP_CONFORMANCE_PROTOCOL_VERSION`.
    pub revision: Revision,
    /// The checks whose scripts run in this invocation.
    pub checks: Vec<&'a CheckDefinition>,
    /// The script of the only check, if that check has `connection: own`.
    pub exclusive_script: Option<&'a MockServerScript>,
}

/// Returns the name of the tool whose call starts the script of `check`, or `None` if it has
/// another trigger.
pub fn get_trigger_tool_name(check: &CheckDefinition) -> Option<String> {
    let script = check
        .mock_server_script
        .as_ref()
        .filter(|script| script.trigger == Trigger::ToolCall)?;
    match script.tool.get("name").and_then(Value::as_str) {
        Some(name) => Some(name.into()),
        None => Some(
            check
                .id
                .trim_start_matches("client-")
                .replace(['/', '-'], "_"),
        ),
    }
}

fn build_tool_definition(name: Value, overrides: &Map<String, Value>) -> Value {
    let mut tool =
        json!({"name": name, "description": "Part of a test", "inputSchema": {"type": "object"}});
    merge_patch(&mut tool, &overrides.clone().into());
    tool
}

impl InvocationPlan<'_> {
    pub fn tests_handshake(&self) -> bool {
        self.scenario.tests_handshake && self.exclusive_script.is_none()
    }

    pub fn get_server_revision(&self) -> Revision {
        self.exclusive_script
            .and_then(|script| script.revision)
            .unwrap_or(self.revision)
    }

    pub fn get_handshake_patch(&self) -> Option<&Value> {
        self.exclusive_script?.handshake_patch.as_ref()
    }

    pub fn is_disabled(&self, feature: DisabledFeature) -> bool {
        self.exclusive_script
            .is_some_and(|script| script.disabled_feature == Some(feature))
    }

    pub fn create_record(&self) -> InvocationRecord {
        InvocationRecord {
            scenario: self.scenario_name.into(),
            is_exclusive: self.exclusive_script.is_some(),
            ..InvocationRecord::default()
        }
    }

    /// Returns the record of an invocation that did not run, in which `startup_error` blocks every
    /// check.
    pub fn build_skipped_record(&self, startup_error: &StartupError) -> InvocationRecord {
        let mut record = self.create_record();
        for check in &self.checks {
            let skip_reason = Some(SkipReason::blocked(startup_error.detail.clone()));
            record.checks.insert(
                check.id.clone(),
                CheckRecord {
                    waits: Vec::new(),
                    skip_reason,
                },
            );
        }
        record
    }

    /// Returns the name and script of each trigger tool that the scenario does not already define.
    fn iter_added_tools(&self) -> impl Iterator<Item = (String, &MockServerScript)> {
        let trigger_tools = self.checks.iter().filter_map(|check| {
            get_trigger_tool_name(check).zip(check.mock_server_script.as_ref())
        });
        trigger_tools
            .filter(|(name, _)| !self.scenario.tools.iter().any(|tool| tool["name"] == *name))
    }

    /// Returns the value of `MCP_CONFORMANCE_CONTEXT`.
    pub fn build_context(&self) -> Value {
        let mut tool_calls = self.scenario.calls.clone();
        for (name, script) in self.iter_added_tools() {
            if let Some(arguments) = &script.arguments {
                tool_calls.push(json!({"name": name, "arguments": arguments}));
            }
        }
        json!({"name": self.scenario_name, "toolCalls": tool_calls})
    }

    pub fn build_capabilities(&self) -> Value {
        self.scenario
            .capabilities
            .iter()
            .map(String::as_str)
            .chain(["tools"])
            .map(|name| (name, json!({})))
            .collect()
    }

    pub fn build_default_responses(&self, server_url: &str) -> DefaultResponses {
        let mut results = self.default_results.clone();
        results.insert(
            "tools/list".into(),
            json!({"tools": self.build_tool_list(server_url)}),
        );
        DefaultResponses {
            server_info: build_client_info(),
            capabilities: self.build_capabilities(),
            results,
            cache_ttl_ms: CACHE_TTL_MS,
        }
    }

    fn build_tool_list(&self, server_url: &str) -> Value {
        let scenario_tools = self
            .scenario
            .tools
            .iter()
            .map(|tool| build_tool_definition(Value::Null, tool));
        let added_tools = self
            .iter_added_tools()
            .map(|(name, script)| build_tool_definition(name.into(), &script.tool));
        let tools: Value = scenario_tools.chain(added_tools).collect();

        let variables = json!({"schema-url": format!("{server_url}/schema.json")});
        substitute_whole_strings(&tools, &variables).unwrap_or(tools)
    }
}
