//! Admission, the decision whether a server may be used: checks one server's attestation for each
//! new connection, and writes its audit events.

use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::{Duration, SystemTime};

use mcproof_wire::support::text::truncate;
use mcproof_wire::transport::client::Endpoint;
use mcproof_wire::transport::server::Principal;
use mcproof_wire::{RpcError, lock};
use serde_json::{Value, json};

use super::attestation::{Clearance, DenialReason, VerificationContext, verify_attestation};
use super::attestation_source::{AttestationSource, SourceError};
use super::trust_root::TrustRoot;
use crate::access_rules::{Action, Subject};
use crate::audit::event::{ANONYMOUS_PRINCIPAL, AuditEvent, GATEWAY_PRINCIPAL, MAX_NAME_BYTES};
use crate::audit::writer::AuditWriter;
use crate::config::mode::{CompatibilityMode, FeatureDisabledError};
use crate::config::omcp::Posture;

const MAX_READ_ERROR_BYTES: usize = 500;

/// Why a server's attestation was rejected.
#[derive(Clone, Debug, thiserror::Error)]
#[error("it is not admitted ({}): {}{}", .reason.as_str(), .reason.get_explanation(), format_read_error(.read_error.as_deref()))]
pub struct AdmissionDenial {
    pub reason: DenialReason,
    /// Why the attestation document could not be read, if that caused the denial.
    read_error: Option<Arc<SourceError>>,
}

fn format_read_error(error: Option<&SourceError>) -> String {
    error
        .map_or_default(|error| format!("; {}", truncate(&error.to_string(), MAX_READ_ERROR_BYTES)))
}

/// Why the gateway must not connect to a server.
#[derive(Clone, Debug, thiserror::Error)]
pub enum AdmissionError {
    #[error(transparent)]
    Denied(AdmissionDenial),
    #[error("its attestation was not checked")]
    NotChecked,
}

/// The result of an admission check. It has no `is_ok` method, so that callers must handle
/// `NotApplied` explicitly.
#[derive(Clone, Debug)]
enum AdmissionDecision {
    Admitted(Clearance),
    Denied(AdmissionDenial),
    /// No check was made. This does not count as admitted.
    NotApplied,
}

/// The requirements that one server's attestation must meet.
#[derive(Debug)]
pub(crate) struct AdmissionPolicy {
    pub trust_root: Arc<TrustRoot>,
    pub posture: Posture,
    pub required_clearance: String,
    /// The attestation document, if the server's entry names a file.
    pub attestation_file: Option<PathBuf>,
    pub recheck_interval: Duration,
    /// The allowed tool names, separated by spaces, for audit records.
    pub allowlist_scope: String,
}

/// Checks one server's attestation, and writes the audit events for that server.
///
/// It does nothing if `policy` and `audit_writer` are both `None`, as they are by default and in
/// compatibility mode.
#[derive(Debug)]
pub struct AdmissionController {
    server_name: String,
    mode: CompatibilityMode,
    policy: Option<AdmissionPolicy>,
    audit_writer: Option<AuditWriter>,
    last_decision: Mutex<Option<AdmissionDecision>>,
}

impl AdmissionController {
    pub(crate) fn new(
        server_name: &str,
        mode: CompatibilityMode,
        policy: Option<AdmissionPolicy>,
        audit_writer: Option<AuditWriter>,
    ) -> Self {
        Self {
            server_name: server_name.into(),
            mode,
            policy,
            audit_writer,
            last_decision: Mutex::default(),
        }
    }

    /// Returns whether the server's attestation is checked, with either posture.
    pub fn checks_attestation(&self) -> bool {
        self.policy.is_some()
    }

    /// Returns whether the server may be used only if it is admitted.
    pub fn is_enforced(&self) -> bool {
        self.policy
            .as_ref()
            .is_some_and(|policy| policy.posture == Posture::DenyByDefault)
    }

    /// Returns how often a connected server is checked again, or `None` if admission is not
    /// enforced.
    pub fn get_recheck_interval(&self) -> Option<Duration> {
        let policy = self.policy.as_ref()?;
        self.is_enforced().then_some(policy.recheck_interval)
    }

    /// Reads and verifies the attestation again. Call it before starting a process or sending a
    /// message to `endpoint`.
    pub async fn check_admission(&self, endpoint: &Endpoint) -> Result<(), AdmissionError> {
        match self.decide_and_record(endpoint).await {
            AdmissionDecision::Denied(denial) if self.is_enforced() => {
                Err(AdmissionError::Denied(denial))
            }
            AdmissionDecision::NotApplied if self.is_enforced() => Err(AdmissionError::NotChecked),
            AdmissionDecision::Denied(denial) => {
                tracing::warn!(
                    "server `{}`: {denial}. It is used, as `posture` is permissive",
                    self.server_name
                );
                Ok(())
            }
            AdmissionDecision::Admitted(_) | AdmissionDecision::NotApplied => Ok(()),
        }
    }

    async fn decide_and_record(&self, endpoint: &Endpoint) -> AdmissionDecision {
        let Some(policy) = &self.policy else {
            return AdmissionDecision::NotApplied;
        };
        let remote = match endpoint {
            Endpoint::Stdio(_) => None,
            Endpoint::StreamableHttp(remote) | Endpoint::Sse(remote) => Some(remote),
        };

        let source = AttestationSource::new(policy.attestation_file.as_deref(), remote);
        let origin = remote.map(|remote| remote.url.as_str());
        let decision = self.read_and_verify(policy, &source, origin).await;
        let previous_decision = lock(&self.last_decision).replace(decision.clone());

        if let Some(audit_writer) = &self.audit_writer {
            let event_type = if previous_decision.is_none() {
                "server_discovery"
            } else {
                "admission_recheck"
            };
            let mut event =
                self.create_admission_event(event_type, GATEWAY_PRINCIPAL, None, &decision);
            if let Some(control) = event.extensions.get_mut("admission-control")
                && let Some(location) = source.get_location()
            {
                control["assertion_uri"] = location.into();
                control["tool_allowlist_scope"] = policy.allowlist_scope.as_str().into();
            }
            audit_writer.record(event);
        }
        decision
    }

    async fn read_and_verify(
        &self,
        policy: &AdmissionPolicy,
        source: &AttestationSource<'_>,
        origin: Option<&str>,
    ) -> AdmissionDecision {
        let (document, read_error) = match source.read_document().await {
            Ok(document) => (document, None),
            Err(error) => (Value::Null, Some(Arc::new(error))),
        };

        let context = VerificationContext {
            origin,
            required_clearance: &policy.required_clearance,
            now: SystemTime::now(),
        };
        match verify_attestation(&policy.trust_root, self.mode, &document, &context) {
            Ok(Ok(clearance)) => AdmissionDecision::Admitted(clearance),
            Ok(Err(reason)) => AdmissionDecision::Denied(AdmissionDenial { reason, read_error }),
            Err(FeatureDisabledError(_)) => AdmissionDecision::NotApplied,
        }
    }

    /// Returns the last denial, if admission is enforced. While there is one, none of the server's
    /// data may be served.
    pub fn get_denial(&self) -> Option<AdmissionDenial> {
        if !self.is_enforced() {
            return None;
        }
        match lock(&self.last_decision).as_ref()? {
            AdmissionDecision::Denied(denial) => Some(denial.clone()),
            AdmissionDecision::Admitted(_) | AdmissionDecision::NotApplied => None,
        }
    }

    /// Sets `data.reason` in `error`, if admission is configured.
    pub fn add_denial_reason(&self, error: RpcError, reason: DenialReason) -> RpcError {
        if self.checks_attestation()
            && let Some(members) = error.0.to_object()
        {
            return RpcError(
                members
                    .with("data", json!({"reason": reason.as_str()}))
                    .into(),
            );
        }
        error
    }

    /// Records a request that could not be sent, but only if admission has denied the server.
    pub fn record_if_not_admitted(
        &self,
        principal: &Principal,
        action: Action,
        subject: Subject<'_>,
    ) {
        if self.get_denial().is_some() {
            self.record_access(principal, action, subject);
        }
    }

    /// Records a request that policy allows, with the last admission decision. Arguments are never
    /// recorded.
    pub fn record_access(&self, principal: &Principal, action: Action, subject: Subject<'_>) {
        let Some(audit_writer) = &self.audit_writer else {
            return;
        };
        // A host requests a completion for each keystroke, so only denied completions are recorded.
        if action == Action::Complete {
            return;
        }

        let decision = lock(&self.last_decision)
            .clone()
            .unwrap_or(AdmissionDecision::NotApplied);
        if let Subject::Tool(tool) = subject {
            return audit_writer.record(self.create_call_event(principal, tool, &decision));
        }

        let mut event = self.create_access_event(principal, action, subject);
        if let AdmissionDecision::Denied(denial) = decision {
            let outcome = if self.is_enforced() {
                "denied"
            } else {
                "deferred"
            };
            event.set_flagged_outcome(outcome, denial.reason.as_str());
        }
        audit_writer.record(event);
    }

    /// Records a request that policy denies. Omitting an item from a list is not recorded.
    pub fn record_denial(&self, principal: &Principal, action: Action, subject: Subject<'_>) {
        let Some(audit_writer) = &self.audit_writer else {
            return;
        };
        if action == Action::View {
            return;
        }

        if let Subject::Tool(tool) = subject {
            let denial = AdmissionDenial {
                reason: DenialReason::ToolNotAdmitted,
                read_error: None,
            };
            return audit_writer.record(self.create_call_event(
                principal,
                tool,
                &AdmissionDecision::Denied(denial),
            ));
        }

        let mut event = self.create_access_event(principal, action, subject);
        event.set_flagged_outcome("denied", "not_allowed");
        audit_writer.record(event);
    }

    fn create_call_event(
        &self,
        principal: &Principal,
        tool: &str,
        decision: &AdmissionDecision,
    ) -> AuditEvent {
        let principal = principal.0.as_deref().unwrap_or(ANONYMOUS_PRINCIPAL);
        let tool = truncate(tool, MAX_NAME_BYTES).into_owned();
        self.create_admission_event("tool_call", principal, Some(tool), decision)
    }

    /// Creates the event for a prompt or resource request. It has no `admission-control` extension,
    /// because the record format reserves that extension for connections and tool calls.
    fn create_access_event(
        &self,
        principal: &Principal,
        action: Action,
        subject: Subject<'_>,
    ) -> AuditEvent {
        let (event_type, purpose) = match (action, subject) {
            (Action::Complete, _) => ("completion", "complete an argument at"),
            (Action::Subscribe, _) => ("resource_subscribe", "subscribe to a resource of"),
            (_, Subject::Prompt(_)) => ("prompt_get", "get a prompt of"),
            _ => ("resource_read", "read a resource of"),
        };
        let purpose = format!("{purpose} the server {}", self.server_name);
        AuditEvent::for_access(event_type, principal, subject.as_str(), &purpose)
    }

    /// Creates the event for a call of `tool`, or for a connection if `tool` is `None`.
    fn create_admission_event(
        &self,
        event_type: &'static str,
        principal: &str,
        tool: Option<String>,
        decision: &AdmissionDecision,
    ) -> AuditEvent {
        let purpose = if tool.is_some() {
            "call a tool of"
        } else {
            "connect to"
        };
        let governance =
            json!({"purpose_declared": format!("{purpose} the server {}", self.server_name)});
        let mut event = AuditEvent {
            occurred_at: SystemTime::now(),
            principal: principal.into(),
            event_type,
            tool,
            source: None,
            outcome: "allowed",
            extensions: json!({"caller-governance": governance}),
        };

        let clearance_decision = match decision {
            AdmissionDecision::NotApplied => return event,
            AdmissionDecision::Admitted(_) => "admitted",
            AdmissionDecision::Denied(AdmissionDenial { reason, .. }) => {
                let is_blocked = self.is_enforced() || *reason == DenialReason::ToolNotAdmitted;
                let outcome = if is_blocked { "denied" } else { "deferred" };
                event.set_flagged_outcome(outcome, reason.as_str());
                outcome
            }
        };
        let Some(policy) = &self.policy else {
            return event;
        };

        let scheme_name = policy.trust_root.get_scheme_name();
        let mut control = json!({
            "server_id": self.server_name,
            "clearance_decision": clearance_decision,
            "trust_root_id": scheme_name,
        });
        if let Some(tool) = &event.tool {
            control["requested_tool"] = tool.as_str().into();
        }
        if let AdmissionDecision::Admitted(clearance) = decision {
            control["clearance_level"] = clearance.level().into();
            control["trust_root_id"] = format!("{scheme_name}#{}", clearance.signer()).into();
        }
        event.extensions["admission-control"] = control;
        event
    }
}
