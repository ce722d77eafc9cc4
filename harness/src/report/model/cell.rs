//! What a report records about one cell, which is one target in one revision on one transport.

use mcproof_wire::{Revision, Transport};
use serde::{Deserialize, Serialize};

use super::check_result::{CheckResult, Origin};
use crate::evaluate::{Outcome, ToolCoverage};
use crate::load::requirements::Level;
use crate::transcript::{Cause, HandshakeOutcome, ImplementationInfo};

/// The summary of one *cell*: one target, in one revision, on one transport.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct CellSummary {
    pub target: String,
    pub revision: Revision,
    pub transport: Transport,
    /// The target's name and version. Present if it accepted the revision.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub server: Option<ImplementationInfo>,
    /// How the target declined the revision, if it did.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[serde(rename = "declined")]
    pub decline_reason: Option<String>,
    /// The name of the SDK that the server's responses identify.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sdk: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[serde(rename = "tools")]
    pub tool_coverage: Option<ToolCoverage>,
    /// Why some requests of the exploration (the listing and use of the server's items) were not
    /// sent, or returned nothing to check.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[serde(rename = "gaps")]
    pub gap_causes: Vec<Cause>,
    /// The contract fingerprint: the SHA-256 of the server's capabilities, instructions and lists.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[serde(rename = "contract")]
    pub contract_fingerprint: Option<String>,
    /// The behaviour fingerprint: the SHA-256 of the outcomes of the checks.
    #[serde(rename = "behaviour")]
    pub behaviour_fingerprint: String,
    /// The number of processes or sessions that the cell used.
    #[serde(rename = "connections")]
    pub connection_count: usize,
    /// The descendant processes that were still running after the server exited.
    #[serde(rename = "survivors", default, skip_serializing_if = "Vec::is_empty")]
    pub leaked_processes: Vec<String>,
    /// The package, SDK and runtime of a pinned server.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pin: Option<Provenance>,
    /// The cell's failures are reported, but never fail the run.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub advisory: bool,
}

impl CellSummary {
    /// Creates the summary of a cell without a handshake.
    pub fn empty(target: String, revision: Revision, transport: Transport) -> Self {
        Self {
            target,
            revision,
            transport,
            server: None,
            decline_reason: None,
            sdk: None,
            tool_coverage: None,
            gap_causes: Vec::new(),
            contract_fingerprint: None,
            behaviour_fingerprint: String::new(),
            connection_count: 0,
            leaked_processes: Vec::new(),
            pin: None,
            advisory: false,
        }
    }

    /// Records the outcome of the handshake and the number of connections. The caller adds the
    /// fingerprints.
    pub(crate) fn with_handshake(
        mut self,
        handshake: &HandshakeOutcome,
        connection_count: usize,
    ) -> Self {
        match handshake {
            HandshakeOutcome::Accepted(result) => {
                self.server = Some(ImplementationInfo::from_handshake_result(result))
            }
            HandshakeOutcome::Declined(reason) => self.decline_reason = Some(reason.clone()),
            HandshakeOutcome::Malformed | HandshakeOutcome::Failed(_) => {}
        }
        Self {
            connection_count,
            ..self
        }
    }

    /// Creates a result in this cell. If `outcome` is `Failed`, the caller sets `failure`.
    pub fn build_result(
        &self,
        check_id: &str,
        level: Level,
        outcome: Outcome,
        message: String,
    ) -> CheckResult {
        CheckResult {
            target: self.target.clone(),
            check: check_id.into(),
            revision: self.revision,
            transport: self.transport,
            level,
            outcome,
            origin: (outcome == Outcome::Failed).then_some(Origin::Server),
            cause: None,
            message,
            failure: None,
            is_timing_dependent: false,
        }
    }

    /// Returns the key that identifies this cell in a report.
    pub(in crate::report) fn get_key(&self) -> (&str, Revision, Transport) {
        (&self.target, self.revision, self.transport)
    }
}

/// The components of a pinned server, which is a server that a matrix installs from a package.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Provenance {
    pub package: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sdk: Option<String>,
    /// The runtime that the matrix requests, such as `node` or `node 26`.
    pub runtime: String,
    /// The installed version of the runtime. It differs between machines, so no fingerprint
    /// includes it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub runtime_version: Option<String>,
    /// The SHA-256 of every version and hash in the package's dependency tree.
    #[serde(rename = "tree")]
    pub dependency_tree_hash: String,
}
