//! The worker's end of the connection to the gateway.

use std::io::{BufRead, Write};

use super::error::EngineError;
use crate::code::message::{WorkerEvent, WorkerRequest, encode_message};

/// Writes `event` to stdout. Exits the process if the gateway has closed the pipe.
pub fn send_event(event: WorkerEvent) {
    let mut line = Vec::new();
    encode_message(&mut line, event);
    if std::io::stdout().write_all(&line).is_err() {
        std::process::exit(1);
    }
}

/// Reads the next request. Returns `None` at the end of `input`.
pub fn receive_request(input: &mut impl BufRead) -> Result<Option<WorkerRequest>, EngineError> {
    let mut line = Vec::new();
    input.read_until(b'\n', &mut line)?;
    if !line.ends_with(b"\n") {
        return Ok(None);
    }
    serde_json::from_slice(&line)
        .map(Some)
        .map_err(EngineError::InvalidRequest)
}
