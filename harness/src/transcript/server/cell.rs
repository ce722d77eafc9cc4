//! The record of one cell (one revision on one transport), and of the checks that ran in it.

use std::collections::HashMap;

use mcproof_wire::{Revision, Transport};
use serde_json::Value;

use super::connection::Transcript;
use crate::transcript::cause::Reason;
use crate::transcript::common::{HandshakeOutcome, SkipReason};
use crate::transcript::label::Label;
use crate::transcript::startup::{StartupError, StartupErrorKind};

/// The record of one *cell*: one server, in one revision, on one transport.
#[derive(Debug)]
pub struct ServerCellRecord {
    pub revision: Revision,
    pub transport: Transport,
    pub handshake: HandshakeOutcome,
    /// One for each connection.
    pub transcripts: Vec<Transcript>,
    /// Keyed by check id.
    pub check_records: HashMap<String, CheckRecord>,
    /// Messages for the user about the tools, prompts and resources that the run did not use, and
    /// how to enable them.
    pub notes: Vec<String>,
    pub coverage_gaps: Vec<CoverageGap>,
    pub outages: Vec<Outage>,
}

impl ServerCellRecord {
    /// Creates the empty record of a target that did not start.
    pub fn from_startup_error(
        revision: Revision,
        transport: Transport,
        error: &StartupError,
    ) -> Self {
        Self {
            revision,
            transport,
            handshake: HandshakeOutcome::Failed(error.clone()),
            transcripts: Vec::new(),
            check_records: HashMap::new(),
            notes: Vec::new(),
            coverage_gaps: Vec::new(),
            outages: Vec::new(),
        }
    }

    pub fn find_transcript(&self, id: usize) -> Option<&Transcript> {
        self.transcripts
            .iter()
            .find(|transcript| transcript.id == id)
    }

    /// Detects a server that accepts any handshake, and requires a token only from the first list
    /// request on.
    pub fn find_unauthorized_list(&self) -> Option<StartupError> {
        let mut exchanges = self
            .transcripts
            .iter()
            .flat_map(|transcript| &transcript.exchanges);
        let refused = exchanges.find(|exchange| {
            exchange.label == Label::List && exchange.get_http_status() == Some(401)
        })?;
        Some(StartupError::new(
            StartupErrorKind::Unauthorized,
            format!("HTTP 401 for {}", refused.method()),
        ))
    }
}

/// Requests that the exploration would have sent, but skipped.
#[derive(Clone, Debug)]
pub struct CoverageGap {
    /// The labels of the skipped requests. If this is empty, the gap affects the whole cell.
    pub labels: &'static [Label],
    pub reason: Reason,
}

/// A failure of control requests: known-good requests that test whether the server still works. It
/// cannot be attributed to the request of any one check.
#[derive(Clone, Debug)]
pub struct Outage {
    pub kind: OutageKind,
    pub observed: String,
    /// The rendered lines around the failure. They may come from several connections.
    pub traffic: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OutageKind {
    /// An HTTP server accepted one handshake, and rejects the same handshake from then on.
    SecondSessionRefused,
    /// An HTTP server has exited, or fails the requests of every connection.
    ServerDown,
    /// A stdio server exited after valid input, and not because of the pending request.
    DelayedExit,
    /// One connection stopped working, and a new one works.
    ConnectionBroken,
}

/// The steps of one check that ran, and why the remaining steps did not.
#[derive(Debug, Default)]
pub struct CheckRecord {
    pub steps: Vec<StepRecord>,
    pub skip_reason: Option<SkipReason>,
}

impl From<SkipReason> for CheckRecord {
    fn from(reason: SkipReason) -> Self {
        Self {
            steps: Vec::new(),
            skip_reason: Some(reason),
        }
    }
}

/// One step that ran. Variables have been substituted in its patterns.
#[derive(Debug)]
pub struct StepRecord {
    pub transcript_id: usize,
    /// The index of the step's last exchange in the transcript.
    pub exchange: usize,
    pub given: Option<Value>,
    pub expect: Option<Value>,
    /// The index of the step in its check or test.
    pub index: usize,
    /// The index of the step's first exchange. It differs from `exchange` if the server requested
    /// input.
    pub first_exchange: usize,
    /// For an `await` step: the index of the matching message, or why none arrived.
    pub awaited_message: Option<Result<usize, Reason>>,
}
