//! The third stage of a request: decides whether a caller may use a tool, prompt or resource, and
//! audits the decision.
//!
//! The rules themselves are in [`crate::access_rules`].

use std::sync::Arc;

use mcproof_wire::support::text::truncate;
use mcproof_wire::transport::server::Peer;
use mcproof_wire::{Revision, RpcError};
use serde_json::json;

pub use crate::access_rules::{Action, Subject};
use crate::downstream::Server;
use crate::omcp::DenialReason;

/// The maximum length of a name or URI that an error message quotes.
const MAX_SUBJECT_BYTES: usize = 300;

/// Proof that [`authorize`] allowed an access. Routing needs one to forward a request.
#[derive(Clone, Copy)]
pub struct Permit<'a> {
    pub server: &'a Arc<Server>,
    pub action: Action,
    pub subject: Subject<'a>,
    caller: &'a Peer,
}

impl Permit<'_> {
    /// Writes the audit record. Call it when the request is sent or is answered from a cache.
    pub fn record_access(&self) {
        self.server
            .admission
            .record_access(self.caller.principal(), self.action, self.subject);
    }

    /// Writes the audit record of a request that could not be sent, if its server failed attested
    /// admission.
    pub fn record_if_not_admitted(&self) {
        self.server.admission.record_if_not_admitted(
            self.caller.principal(),
            self.action,
            self.subject,
        );
    }
}

/// An access that policy does not allow.
#[derive(Clone, Copy)]
pub struct Denial<'a> {
    server: &'a Server,
    subject: Subject<'a>,
}

impl Denial<'_> {
    pub fn format_message(&self) -> String {
        let (noun, advice) = match self.subject {
            Subject::Tool(_) => ("tool", ""),
            Subject::Prompt(_) => ("prompt", "; see `allowPrompts` in its entry"),
            _ => ("resource", "; see `allowResources` in its entry"),
        };
        let subject = truncate(self.subject.as_str(), MAX_SUBJECT_BYTES);
        let server = &self.server.name;
        format!(
            "The gateway's configuration does not allow the {noun} `{subject}` of the server \
             `{server}`{advice}"
        )
    }

    /// Returns the error for a client of `revision`.
    pub fn into_error(self, revision: Revision) -> RpcError {
        let message = self.format_message();
        match self.subject {
            Subject::Tool(_) => self.server.admission.add_denial_reason(
                RpcError::invalid_params(message),
                DenialReason::ToolNotAdmitted,
            ),
            Subject::Prompt(_) | Subject::Template { .. } => RpcError::invalid_params(message),
            Subject::Resource(uri) | Subject::AppUiResource { uri, .. } => RpcError::with_data(
                revision.get_features().resource_not_found,
                message,
                json!({"uri": uri}),
            ),
        }
    }
}

/// Decides whether `caller` may apply `action` to `subject`, and audits a denial. Every route to a
/// server's tools, prompts and resources calls it. It starts no server.
pub fn authorize<'a>(
    server: &'a Arc<Server>,
    caller: &'a Peer,
    action: Action,
    subject: Subject<'a>,
) -> Result<Permit<'a>, Denial<'a>> {
    if !server.policy.permits(subject) {
        return Err(deny(server, caller, action, subject));
    }
    Ok(Permit {
        server,
        action,
        subject,
        caller,
    })
}

/// Returns whether `subject` may appear in a list or a notification for `caller`.
pub fn is_visible(server: &Arc<Server>, caller: &Peer, subject: Subject<'_>) -> bool {
    authorize(server, caller, Action::View, subject).is_ok()
}

/// Audits a denial. Routing also calls it for an ambiguous request, such as one with both `name`
/// and `Name`.
pub fn deny<'a>(
    server: &'a Server,
    caller: &Peer,
    action: Action,
    subject: Subject<'a>,
) -> Denial<'a> {
    server
        .admission
        .record_denial(caller.principal(), action, subject);
    Denial { server, subject }
}
