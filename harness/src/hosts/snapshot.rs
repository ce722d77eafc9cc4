//! What a run observed of a server. This is the only input of a prediction.

use std::time::Duration;

use mcproof_wire::{Revision, Transport};
use serde_json::Value;

/// The server's name in a host's configuration, if the user gives none. It is short, so that a
/// finding about the length of a name holds for nearly any name that a user would choose.
///
/// It is not `mcp`, because Gemini CLI takes that for its own prefix, and then hides every tool.
pub const DEFAULT_SERVER_NAME: &str = "app";

/// The tools and results of one server. A rule that needs a field which is `None` finds nothing.
#[derive(Clone, Debug)]
pub struct ServerSnapshot<'a> {
    /// The server's name in the host's configuration. Most hosts prefix each tool's name with it.
    pub name: &'a str,
    /// In the order of the list.
    pub tools: Vec<ListedTool<'a>>,
    pub results: Vec<ObservedResult<'a>>,
    pub instructions: Option<&'a str>,
    pub transport: Option<Transport>,
    /// Every revision that the server accepts.
    pub accepted_revisions: Option<Vec<Revision>>,
    /// The time from the start of the process to its handshake response.
    pub startup_duration: Option<Duration>,
    /// Whether the process exits if its first request is `server/discover`.
    pub exits_on_discover: Option<bool>,
}

#[derive(Clone, Copy, Debug)]
pub struct ListedTool<'a> {
    pub definition: &'a Value,
    /// The index of the page of `tools/list` that contains the tool.
    pub page_index: usize,
}

/// The result of one `tools/call` request.
#[derive(Clone, Copy, Debug)]
pub struct ObservedResult<'a> {
    /// The index of the called tool in [`ServerSnapshot::tools`].
    pub tool_index: usize,
    pub result: &'a Value,
    pub duration: Option<Duration>,
}

impl<'a> ServerSnapshot<'a> {
    /// Creates the snapshot of a server that lists `definitions` on one page.
    pub fn from_definitions(
        name: &'a str,
        definitions: impl IntoIterator<Item = &'a Value>,
    ) -> Self {
        let tools = definitions.into_iter().map(|definition| ListedTool {
            definition,
            page_index: 0,
        });
        Self {
            name,
            tools: tools.collect(),
            results: Vec::new(),
            instructions: None,
            transport: None,
            accepted_revisions: None,
            startup_duration: None,
            exits_on_discover: None,
        }
    }
}

impl<'a> ListedTool<'a> {
    /// Returns the tool's name, or an empty string if the name is not a string.
    pub fn get_name(&self) -> &'a str {
        self.definition["name"].as_str().unwrap_or_default()
    }
}
