//! Decides what the mock model replies: which planned calls it asks for, and when it stops.

use std::collections::{HashMap, VecDeque};
use std::sync::{Arc, MutexGuard};

use mcproof_wire::lock;
use serde_json::Value;

use super::name_matching::{DeclaredTool, match_tools};
use super::recording::PlannedCall;
use super::server_log::{ServerLog, SharedLog};
use crate::hosts::mock_model::{ModelCall, ModelRequest, ShownTool};
use crate::hosts::predict::ToolEffect;
use crate::hosts::{Profile, predict};
use crate::transcript::get_array_items;

/// One turn has one call for each of at most this many servers. Hosts also limit the total size of
/// the results of a turn, which would otherwise affect each result.
const MAX_CALLS_PER_TURN: usize = 8;

pub struct ScriptedServer {
    pub log: SharedLog,
    /// The namespace in which the host shows the server's tools.
    pub namespace: Option<String>,
    /// The planned calls that the model has not asked for yet.
    pub remaining_calls: VecDeque<PlannedCall>,
}

/// A call whose result the model is waiting for.
struct OpenCall {
    id: String,
    server_index: usize,
    call_index: usize,
}

pub struct Conversation {
    profile: Arc<Profile>,
    own_tools: Vec<String>,
    servers: Vec<ScriptedServer>,
    /// For each server, the index of each tool that the model can call now, by its declared name.
    callable_tools: Vec<HashMap<String, usize>>,
    open_calls: Vec<OpenCall>,
    pub has_request: bool,
    pub has_request_with_tools: bool,
}

impl Conversation {
    pub fn new(
        profile: Arc<Profile>,
        own_tools: Vec<String>,
        servers: Vec<ScriptedServer>,
    ) -> Self {
        Self {
            profile,
            own_tools,
            callable_tools: vec![HashMap::new(); servers.len()],
            servers,
            open_calls: Vec::new(),
            has_request: false,
            has_request_with_tools: false,
        }
    }

    /// Records `request`, and returns the calls of the reply.
    pub fn choose_calls(&mut self, request: &ModelRequest<'_>) -> Vec<ModelCall> {
        self.has_request = true;
        let has_awaited_result = self.record_results(request);
        // A host also asks its model for titles and summaries, and those replies need no call.
        let is_first_turn = request.results.is_empty();
        if request.tools.is_empty() || !(is_first_turn || has_awaited_result) {
            return Vec::new();
        }

        self.has_request_with_tools = true;
        for call in self.open_calls.drain(..) {
            lock(&self.servers[call.server_index].log).revoke_permission();
        }
        if is_first_turn {
            self.record_tools(&request.tools);
        }
        (0..self.servers.len())
            .filter_map(|server_index| self.open_next_call(server_index))
            .take(MAX_CALLS_PER_TURN)
            .collect()
    }

    /// Returns whether `request` has the result of an open call.
    fn record_results(&self, request: &ModelRequest<'_>) -> bool {
        let mut has_awaited_result = false;
        for call in &self.open_calls {
            // A host can add its own text to an id.
            let mut results = request.results.iter().rev();
            let Some(result) = results.find(|result| result.call_id.contains(&call.id)) else {
                continue;
            };
            has_awaited_result = true;

            let mut log = lock(&self.servers[call.server_index].log);
            let recorded = &mut log.recording.calls[call.call_index];
            let mut parts = vec![result.content];
            parts.extend(request.attachments.iter().filter(|attachment| {
                self.open_calls.len() == 1 || is_attachment_of(attachment, recorded.result.as_ref())
            }));
            recorded.model_result = Some(match parts.as_slice() {
                [content] => (*content).clone(),
                _ => parts.into_iter().cloned().collect(),
            });
        }
        has_awaited_result
    }

    /// Matches `tools` with the servers' lists, and records the matches.
    fn record_tools(&mut self, tools: &[ShownTool]) {
        let shown: Vec<_> = tools
            .iter()
            .filter(|tool| !self.own_tools.contains(&tool.get_qualified_name()))
            .collect();
        let mut logs: Vec<_> = self
            .servers
            .iter()
            .map(|server| lock(&server.log))
            .collect();
        let locations = locate_tools(&self.profile, &shown, &self.servers, &logs);

        self.callable_tools.fill(HashMap::new());
        for (tool, location) in shown.into_iter().zip(locations) {
            let Some(ToolLocation {
                server_index,
                tool_index,
                is_callable,
            }) = location
            else {
                continue;
            };
            let recorded = &mut logs[server_index].recording.tools[tool_index];
            recorded.shown = Some(tool.clone());
            if is_callable {
                self.callable_tools[server_index].insert(recorded.get_name().into(), tool_index);
            }
        }
        for log in &mut logs {
            log.is_list_frozen = log.list_time.is_some();
        }
    }

    /// Opens the server's next planned call whose tool the model can call.
    fn open_next_call(&mut self, server_index: usize) -> Option<ModelCall> {
        let callable_tools = &self.callable_tools[server_index];
        let server = &mut self.servers[server_index];
        let position = server
            .remaining_calls
            .iter()
            .position(|call| callable_tools.contains_key(&call.tool))?;
        let PlannedCall { tool, arguments } = server.remaining_calls.remove(position)?;
        let tool_index = callable_tools[&tool];

        let mut log = lock(&server.log);
        let ShownTool {
            name, namespace, ..
        } = log.recording.tools[tool_index].shown.clone()?;
        let call_index = log.permit_call(tool_index, arguments.clone());
        // The last letter keeps one id from being the start of another.
        let id = format!("call_s{server_index}c{call_index}x");
        self.open_calls.push(OpenCall {
            id: id.clone(),
            server_index,
            call_index,
        });
        Some(ModelCall {
            id,
            name,
            namespace,
            arguments,
        })
    }
}

#[derive(Clone, Copy)]
struct ToolLocation {
    server_index: usize,
    tool_index: usize,
    /// Whether the shown name has the server's prefix. A server can copy the name and the
    /// description of one of the host's own tools, but cannot give that tool the prefix.
    is_callable: bool,
}

/// Returns the location in `logs` of the tool behind each of `shown`.
fn locate_tools(
    profile: &Arc<Profile>,
    shown: &[&ShownTool],
    servers: &[ScriptedServer],
    logs: &[MutexGuard<'_, ServerLog>],
) -> Vec<Option<ToolLocation>> {
    let prefixes: Vec<_> = logs
        .iter()
        .map(|log| profile.names.get_prefix(&log.recording.name))
        .collect();

    let mut declared = Vec::new();
    let mut locations = Vec::new();
    for (server_index, (log, prefix)) in logs.iter().zip(&prefixes).enumerate() {
        // A host without prefixes gets one server at a time, so the latest list is the current one.
        let recency = logs
            .iter()
            .filter(|other| other.list_time < log.list_time)
            .count();
        let snapshot = log.recording.build_list_snapshot();
        let predicted_tools = predict(std::slice::from_ref(profile), &snapshot)
            .remove(0)
            .tools;
        for (tool_index, predicted) in predicted_tools.into_iter().enumerate() {
            // Of two tools that the model cannot tell apart, it got the one that the rules keep.
            let is_kept = predicted.effect != ToolEffect::Dropped;
            declared.push(DeclaredTool {
                definition: &log.recording.tools[tool_index].definition,
                prefix,
                namespace: servers[server_index].namespace.as_deref(),
                predicted_name: predicted.shown_name,
                priority: 2 * recency + usize::from(is_kept),
            });
            locations.push(ToolLocation {
                server_index,
                tool_index,
                is_callable: false,
            });
        }
    }

    let locate_tool = |(tool, index): (&&ShownTool, Option<usize>)| {
        let index = index?;
        let DeclaredTool {
            prefix,
            predicted_name,
            ..
        } = &declared[index];
        Some(ToolLocation {
            is_callable: tool.name.starts_with(prefix) || tool.name == *predicted_name,
            ..locations[index]
        })
    };
    shown
        .iter()
        .zip(match_tools(shown, &declared))
        .map(locate_tool)
        .collect()
}

/// Returns whether `attachment` contains the binary data of a block of `result`.
fn is_attachment_of(attachment: &Value, result: Option<&Value>) -> bool {
    let Some(result) = result else { return false };
    let attachment_text = attachment.to_string();
    get_array_items(&result["content"])
        .iter()
        .filter_map(|block| {
            block["data"]
                .as_str()
                .or(block["resource"]["blob"].as_str())
        })
        .any(|data| !data.is_empty() && attachment_text.contains(data))
}
