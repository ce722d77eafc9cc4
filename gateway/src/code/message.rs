//! The messages between the gateway and a worker process, with one JSON value on each line.
//!
//! A script runs only in response to a [`WorkerRequest`], and the worker ends each response with
//! `Idle` or `Ended`. So the gateway always knows whether a script is computing or waiting, and
//! suspends it by sending nothing.

use mcproof_wire::RawJson;
use mcproof_wire::transport::lines;
use serde::{Deserialize, Serialize};

/// The exit code of a worker whose script exceeded its memory limit.
pub const OUT_OF_MEMORY_EXIT_CODE: i32 = 86;

#[derive(Serialize, Deserialize)]
pub enum WorkerRequest {
    Start(ScriptSpec),
    /// Delivers the result or the JSON-RPC error of the call `id`.
    Settle {
        id: u32,
        reply: Result<RawJson, RawJson>,
    },
    /// The earliest timer is due.
    Wake,
}

#[derive(Serialize, Deserialize)]
pub struct ScriptSpec {
    pub code: String,
    /// Pairs of a server's name and that name as an identifier.
    pub servers: Vec<(String, String)>,
    #[serde(rename = "memory_bytes")]
    pub max_memory_bytes: usize,
    #[serde(rename = "output_bytes")]
    pub max_output_bytes: usize,
    pub keeps_media_inline: bool,
}

/// What a script returned.
#[derive(Serialize, Deserialize)]
pub struct ScriptOutput {
    pub value: RawJson,
    /// The image and audio blocks that were moved out of `value`.
    pub media: Vec<RawJson>,
}

#[derive(Serialize, Deserialize)]
pub enum WorkerEvent {
    Call {
        id: u32,
        function: ScriptFunction,
        arguments: RawJson,
    },
    /// One line of console output.
    Log(String),
    /// The new number of calls in the script's queue.
    Queued(usize),
    /// The script is waiting. `wake_in_ms` is the delay until its earliest timer.
    Idle { wake_in_ms: Option<u32> },
    Ended {
        outcome: Result<ScriptOutput, ScriptError>,
        /// The worker process may run another script.
        is_reusable: bool,
    },
}

/// The function that a script called.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ScriptFunction {
    Find,
    Run,
    /// `server.tool()`. This is `run`, except that the tool name may be written as an identifier.
    Method,
}

/// Why a script returned no value. It is serialized as the `error` member of the tool's result.
#[derive(Debug, Serialize, Deserialize)]
pub struct ScriptError {
    pub message: String,
    /// The line number in the original code, starting at 1.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub line: Option<usize>,
}

impl ScriptError {
    pub fn new(message: String) -> Self {
        Self {
            message,
            line: None,
        }
    }
}

pub fn encode_message(output: &mut Vec<u8>, message: impl Serialize) {
    lines::push_line(output, RawJson::from_value(&message).as_bytes());
}
