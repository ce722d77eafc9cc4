//! The input of a live session, and its recording.

use std::time::Duration;

use mcproof_wire::transport::client::Endpoint;
use mcproof_wire::{Revision, Transport};
use serde_json::Value;

use crate::hosts::mock_model::ShownTool;
use crate::hosts::{ListedTool, ServerSnapshot};

/// A server to put in the host's configuration.
#[derive(Clone, Debug)]
pub struct LiveServer {
    pub name: String,
    pub endpoint: Endpoint,
    /// The only tool calls that reach the server. They are made in order, one at a time.
    pub calls: Vec<PlannedCall>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct PlannedCall {
    /// The tool's name in the server's list.
    pub tool: String,
    pub arguments: Value,
}

#[derive(Clone, Debug, Default)]
pub struct SessionRecording {
    /// One for each [`LiveServer`], in the same order.
    pub servers: Vec<ServerRecording>,
    /// The addresses that the host tried to reach through its proxy.
    pub refused_requests: Vec<String>,
    /// The end of the host's stdout and of its stderr.
    pub host_output: String,
    /// Why the host did not finish, if it failed after the model had received its tools.
    pub host_failure: Option<String>,
}

/// What one server sent to the host, and what the model received of it.
#[derive(Clone, Debug, Default)]
pub struct ServerRecording {
    pub name: String,
    /// Why the recording says nothing about the host, such as a server that could not be started.
    pub blocked_cause: Option<String>,
    /// The whole list, including the pages that the host did not request.
    pub tools: Vec<RecordedTool>,
    /// The calls that the model asked for. It cannot ask for a tool that it was not shown.
    pub calls: Vec<RecordedCall>,
    /// The tool of each call that the relay refused because it was not planned.
    pub refused_calls: Vec<String>,
    pub instructions: Option<String>,
    /// The revision in which the host listed the tools.
    pub revision: Option<Revision>,
    /// The time from the server's start to its first response.
    pub startup_duration: Option<Duration>,
    /// Whether the server exited with a `server/discover` request pending.
    pub exits_on_discover: bool,
    /// The name of the session's temporary directory. A result that contains it names a file that
    /// the host saved.
    pub directory_name: String,
}

impl ServerRecording {
    /// Returns what the host was sent, apart from the results.
    pub(super) fn build_list_snapshot(&self) -> ServerSnapshot<'_> {
        let tools = self.tools.iter().map(|tool| ListedTool {
            definition: &tool.definition,
            page_index: tool.page_index,
        });
        ServerSnapshot {
            tools: tools.collect(),
            instructions: self.instructions.as_deref(),
            transport: Some(Transport::Stdio),
            accepted_revisions: self.revision.map(|revision| vec![revision]),
            startup_duration: self.startup_duration,
            exits_on_discover: Some(self.exits_on_discover),
            ..ServerSnapshot::from_definitions(&self.name, [])
        }
    }
}

#[derive(Clone, Debug)]
pub struct RecordedTool {
    pub definition: Value,
    pub page_index: usize,
    /// `None` if the host dropped the tool.
    pub shown: Option<ShownTool>,
}

impl RecordedTool {
    pub fn get_name(&self) -> &str {
        self.definition["name"].as_str().unwrap_or_default()
    }
}

#[derive(Clone, Debug, Default)]
pub struct RecordedCall {
    /// The index of the tool in [`ServerRecording::tools`].
    pub tool_index: usize,
    pub arguments: Value,
    /// Whether the host sent the call to the server.
    pub is_forwarded: bool,
    /// The server's result. `None` if it sent an error, a request for input, or nothing.
    pub result: Option<Value>,
    /// The time until the server's response.
    pub duration: Option<Duration>,
    /// The result as the host sent it to the model. If the host sent images apart from it, this is
    /// an array of the result and those images.
    pub model_result: Option<Value>,
}
