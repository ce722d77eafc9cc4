//! The protocol state of one client connection, from which the context of each message is derived.

use std::collections::HashMap;

use mcproof_wire::Revision;
use mcproof_wire::protocol::meta;
use serde_json::{Value, json};

#[derive(Clone, Copy, PartialEq, Eq)]
enum MessageKind {
    Request,
    Notification,
    Response,
    /// A request of the era that the server does not support, or the cancellation of such a
    /// request.
    Probe,
}

impl MessageKind {
    fn as_str(self) -> &'static str {
        match self {
            Self::Request => "request",
            Self::Notification => "notification",
            Self::Response => "response",
            Self::Probe => "probe",
        }
    }
}

#[derive(Clone)]
struct ClientRequest {
    method: String,
    kind: MessageKind,
}

/// The state of a server process or an HTTP session. All stateless HTTP requests share one. Map
/// keys are ids as JSON text.
#[derive(Default)]
pub struct ConnectionState {
    /// Whether the client has sent a message other than `server/discover` and those of kind
    /// [`MessageKind::Probe`].
    pub is_used: bool,
    /// The capabilities in `initialize`, once the client has sent it.
    client_capabilities: Option<Value>,
    is_initialized: bool,
    client_requests: HashMap<String, ClientRequest>,
    /// The progress token, or `null`, of each client request that is neither answered nor
    /// cancelled.
    active_requests: HashMap<String, Value>,
    pending_server_requests: HashMap<String, Value>,
}

impl ConnectionState {
    pub fn track_server_message(&mut self, message: &Value) {
        let Some(id) = message.get("id") else { return };
        if message.get("method").is_some() {
            self.pending_server_requests
                .insert(id.to_string(), message.clone());
        } else {
            self.finish_request(id);
        }
    }

    pub fn finish_request(&mut self, id: &Value) {
        self.active_requests.remove(&id.to_string());
    }

    /// Updates the state for a client's `message`, and adds the view members that depend on the
    /// state to `context`.
    pub fn track_client_message(
        &mut self,
        message: &Value,
        revision: Revision,
        context: &mut Value,
    ) {
        let method = message["method"].as_str().unwrap_or_default();
        let params = &message["params"];
        let id = message["id"].to_string();
        let is_cancellation = method == "notifications/cancelled";
        let cancelled_request = if is_cancellation {
            self.client_requests
                .get(&params["requestId"].to_string())
                .cloned()
        } else {
            None
        };
        let kind = self.classify_message(message, revision, cancelled_request.as_ref());

        if kind == MessageKind::Request {
            let progress_token = &params["_meta"][meta::PROGRESS_TOKEN];
            context["is-id-reused"] = self.is_id_reused(&id, revision).into();
            context["is-token-reused"] = self.is_token_reused(progress_token).into();
            self.active_requests
                .insert(id.clone(), progress_token.clone());
        }
        if kind == MessageKind::Response {
            context["asked"] = self.pending_server_requests.remove(&id).into();
        } else if message.get("id").is_some() {
            self.client_requests.insert(
                id,
                ClientRequest {
                    method: method.into(),
                    kind,
                },
            );
        }
        if is_cancellation {
            self.finish_request(&params["requestId"]);
        }

        context["is-greeted"] = self.client_capabilities.is_some().into();
        if method == "initialize" && kind == MessageKind::Request {
            self.client_capabilities = Some(params["capabilities"].clone());
        }
        self.is_initialized |= method == "notifications/initialized";
        self.is_used |= kind != MessageKind::Probe && method != "server/discover";

        let capabilities = params["_meta"]
            .get(meta::CLIENT_CAPABILITIES)
            .or(self.client_capabilities.as_ref());
        context["client"] = capabilities.cloned().into();
        context["kind"] = kind.as_str().into();
        context["cancels"] = cancelled_request
            .map(|request| json!({"method": request.method, "kind": request.kind.as_str()}))
            .into();
        context["is-initialized"] = self.is_initialized.into();
    }

    fn classify_message(
        &self,
        message: &Value,
        revision: Revision,
        cancelled_request: Option<&ClientRequest>,
    ) -> MessageKind {
        let method = &message["method"];
        let has_stateless_meta = message["params"]["_meta"]
            .get(meta::PROTOCOL_VERSION)
            .is_some();
        let is_stateless = has_stateless_meta && self.client_capabilities.is_none();
        let is_other_era = if revision.is_modern() {
            method == "initialize"
        } else {
            method == "server/discover" || (is_stateless && method != "initialize")
        };
        if is_other_era
            || cancelled_request.is_some_and(|request| request.kind == MessageKind::Probe)
        {
            return MessageKind::Probe;
        }

        match (message.get("method"), message.get("id")) {
            (Some(_), Some(_)) => MessageKind::Request,
            (Some(_), None) => MessageKind::Notification,
            (None, _) => MessageKind::Response,
        }
    }

    /// A legacy request id must be unique in the session. A stateless one must be unique among the
    /// requests in flight.
    fn is_id_reused(&self, id: &str, revision: Revision) -> bool {
        let was_used_in_session = self
            .client_requests
            .get(id)
            .is_some_and(|request| request.kind != MessageKind::Probe);
        self.active_requests.contains_key(id) || (was_used_in_session && !revision.is_modern())
    }

    /// Returns `None` if the request has no progress token.
    fn is_token_reused(&self, progress_token: &Value) -> Option<bool> {
        if progress_token.is_null() {
            return None;
        }
        Some(
            self.active_requests
                .values()
                .any(|active_token| active_token == progress_token),
        )
    }
}
