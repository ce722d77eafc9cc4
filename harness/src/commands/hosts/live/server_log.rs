//! The state of one server during a session: what it has sent, and which call may reach it.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use mcproof_wire::Revision;
use serde::Deserialize;
use serde_json::Value;

use super::recording::{RecordedCall, RecordedTool, ServerRecording};
use crate::mcp_client::get_next_cursor;
use crate::transcript::get_array_items;

const MAX_RECORDED_REFUSALS: usize = 100;

pub type SharedLog = Arc<Mutex<ServerLog>>;

#[derive(Default)]
pub struct ServerLog {
    pub recording: ServerRecording,
    pub connection_count: usize,
    /// When the server last sent a page of its list.
    pub list_time: Option<Instant>,
    /// The model has received the list, so later pages are not recorded.
    pub is_list_frozen: bool,
    /// The last recorded page has no cursor.
    pub is_list_complete: bool,
    /// The index of the first tool of each recorded page.
    page_starts: Vec<usize>,
    page_indexes_by_cursor: HashMap<String, usize>,
    /// The index of the call that the model is waiting for, until the server has responded.
    permitted_call: Option<usize>,
}

impl ServerLog {
    pub fn count_pages(&self) -> usize {
        self.page_starts.len()
    }

    /// Records the result of `initialize` or `server/discover`.
    pub fn record_handshake(&mut self, result: &Value) {
        self.recording.instructions = result["instructions"].as_str().map(String::from);
        if let Ok(revision) = Revision::deserialize(&result["protocolVersion"]) {
            self.recording.revision = Some(revision);
        }
    }

    /// Records the `page` that the server sent for `cursor`. If it differs from the recorded page
    /// at its index, it replaces that page and the later ones.
    pub fn record_page(&mut self, cursor: Option<&str>, page: &Value) {
        let page_index = match cursor {
            Some(cursor) => self.page_indexes_by_cursor.get(cursor).copied(),
            None => Some(0),
        };
        let Some(page_index) = page_index.filter(|index| *index <= self.count_pages()) else {
            return;
        };
        if self.is_list_frozen {
            return;
        }

        self.list_time = Some(Instant::now());
        if let Some(next_cursor) = get_next_cursor(page) {
            self.page_indexes_by_cursor
                .insert(next_cursor.into(), page_index + 1);
        }

        if let Some(&start) = self.page_starts.get(page_index) {
            let recorded = self.recording.tools[start..]
                .iter()
                .take_while(|tool| tool.page_index == page_index);
            if recorded
                .map(|tool| &tool.definition)
                .eq(get_array_items(&page["tools"]))
            {
                return;
            }
            self.recording.tools.truncate(start);
            self.page_starts.truncate(page_index);
        }
        self.append_page(page);
    }

    pub fn append_page(&mut self, page: &Value) {
        let page_index = self.count_pages();
        self.page_starts.push(self.recording.tools.len());
        self.is_list_complete = get_next_cursor(page).is_none();

        let tools = get_array_items(&page["tools"])
            .iter()
            .map(|definition| RecordedTool {
                definition: definition.clone(),
                page_index,
                shown: None,
            });
        self.recording.tools.extend(tools);
    }

    /// Records that the model asks for a call, and lets it reach the server. Returns its index.
    pub fn permit_call(&mut self, tool_index: usize, arguments: Value) -> usize {
        let call_index = self.recording.calls.len();
        self.recording.calls.push(RecordedCall {
            tool_index,
            arguments,
            ..RecordedCall::default()
        });
        self.permitted_call = Some(call_index);
        call_index
    }

    pub fn revoke_permission(&mut self) {
        self.permitted_call = None;
    }

    /// Returns the index of the permitted call, if the host's `params` are for its tool. Otherwise,
    /// records the refusal.
    pub fn authorize_call(&mut self, params: &Value) -> Option<usize> {
        let recording = &mut self.recording;
        if let Some(call_index) = self.permitted_call {
            let call = &mut recording.calls[call_index];
            if params["name"] == recording.tools[call.tool_index].get_name() {
                call.is_forwarded = true;
                self.permitted_call = None;
                return Some(call_index);
            }
        }

        if recording.refused_calls.len() < MAX_RECORDED_REFUSALS {
            let name = params["name"].as_str().unwrap_or_default();
            recording.refused_calls.push(name.into());
        }
        None
    }

    pub fn record_call_response(
        &mut self,
        call_index: usize,
        response: &Value,
        duration: Duration,
    ) {
        self.recording.calls[call_index].duration = Some(duration);
        let is_latest_call = call_index + 1 == self.recording.calls.len();
        if response["result"]["resultType"] == "input_required" {
            // The host continues the same call with another request.
            if is_latest_call {
                self.permitted_call = Some(call_index);
            }
            return;
        }

        self.recording.calls[call_index].result = response.get("result").cloned();
    }
}
