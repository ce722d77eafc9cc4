//! An event that is to be audited, and its conversion to a record.

use std::time::SystemTime;

use mcproof_wire::support::text::truncate;
use mcproof_wire::transport::server::Principal;
use serde_json::{Value, json};

use super::record::{encode_sources, sanitize_strings};

/// The principal of events that no client caused.
pub const GATEWAY_PRINCIPAL: &str = "mcproof-gateway";
/// The principal of a client that has no token.
pub const ANONYMOUS_PRINCIPAL: &str = "anonymous";
/// The length to which a name or URI in a record is truncated.
pub const MAX_NAME_BYTES: usize = 1024;

pub struct AuditEvent {
    pub occurred_at: SystemTime,
    pub principal: String,
    pub event_type: &'static str,
    pub tool: Option<String>,
    /// The name of a prompt, or a URI.
    pub source: Option<String>,
    pub outcome: &'static str,
    pub extensions: Value,
}

impl AuditEvent {
    /// Creates the event for lost or damaged records.
    pub fn for_gap(description: &str) -> Self {
        let governance = json!({
            "purpose_declared": "keep audit records",
            "flagged": true,
            "output_disposition": description,
        });
        Self {
            occurred_at: SystemTime::now(),
            principal: GATEWAY_PRINCIPAL.into(),
            event_type: "audit_gap",
            tool: None,
            source: None,
            outcome: "error",
            extensions: json!({"caller-governance": governance}),
        }
    }

    /// Creates the event for an allowed access to the prompt or resource `source`.
    pub fn for_access(
        event_type: &'static str,
        principal: &Principal,
        source: &str,
        purpose: &str,
    ) -> Self {
        Self {
            occurred_at: SystemTime::now(),
            principal: principal.0.as_deref().unwrap_or(ANONYMOUS_PRINCIPAL).into(),
            event_type,
            tool: None,
            source: Some(truncate(source, MAX_NAME_BYTES).into_owned()),
            outcome: "allowed",
            extensions: json!({"caller-governance": {"purpose_declared": purpose}}),
        }
    }

    /// Sets `outcome`, and stores `reason` in `output_disposition`. The format has no field for a
    /// reason, and an additional top-level field would not be hashed.
    pub fn set_flagged_outcome(&mut self, outcome: &'static str, reason: &str) {
        self.outcome = outcome;
        let governance = &mut self.extensions["caller-governance"];
        governance["flagged"] = true.into();
        governance["output_disposition"] = reason.into();
    }

    /// Builds the record, without `previous_hash` and `event_hash`.
    pub fn into_record(mut self) -> Value {
        if let Some(source) = self.source {
            self.extensions["caller-governance"]["sources_touched"] = encode_sources(source);
        }

        // These fields can contain text from a client, a server or the configuration.
        let mut untrusted = json!({
            "principal_id": self.principal,
            "tool_name": self.tool,
            "extensions": self.extensions,
        });
        sanitize_strings(&mut untrusted);

        json!({
            "event_id": uuid::Uuid::new_v4().to_string(),
            "occurred_at": humantime::format_rfc3339_millis(self.occurred_at).to_string(),
            "principal_id": untrusted["principal_id"].take(),
            "event_type": self.event_type,
            "tool_name": untrusted["tool_name"].take(),
            "outcome": self.outcome,
            "extensions": untrusted["extensions"].take(),
        })
    }
}
