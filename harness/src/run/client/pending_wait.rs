//! The patterns for the client events that a script waits for.

use mcproof_wire::support::pattern;
use serde_json::{Value, json};

use crate::load::steps::client::AwaitedEvent;

/// An event that a step is waiting for.
pub struct PendingWait {
    /// Matches the view of the event.
    pub pattern: Value,
    /// Describes the event in a finding.
    pub description: String,
    /// See [`MissingEvent::precedent`](crate::transcript::client::MissingEvent::precedent).
    pub evidence_pattern: Value,
}

impl PendingWait {
    /// Creates a wait whose precedent matches any event.
    fn new(pattern: Value, description: impl Into<String>) -> Self {
        Self {
            pattern,
            description: description.into(),
            evidence_pattern: json!({}),
        }
    }

    /// Creates the wait for an `await` step. `trigger` is the view of the script's trigger.
    pub fn for_event(event: &AwaitedEvent, trigger: &Value, is_stateless_http: bool) -> Self {
        match event {
            AwaitedEvent::Report => {
                let pattern = json!({
                    "subject": "report",
                    "params": {"arguments": {"tool": trigger["subject"]}},
                });
                Self {
                    evidence_pattern: json!({"subject": "report"}),
                    ..Self::new(pattern, "a call of `report`")
                }
            }
            AwaitedEvent::Retry => Self::for_retry(trigger),
            AwaitedEvent::Cancellation if is_stateless_http => Self::new(
                json!({"kind": "hang-up", "id": trigger["id"]}),
                "the closing of the response's stream",
            ),
            AwaitedEvent::Cancellation => {
                let pattern = json!({
                    "method": "notifications/cancelled",
                    "params": {"requestId": trigger["id"]},
                });
                Self::new(pattern, "`notifications/cancelled` with the request's id")
            }
            AwaitedEvent::Resumption => {
                let pattern = json!({
                    "kind": "http",
                    "method": "GET",
                    "headers": {"last-event-id": {"$absent": false}},
                });
                Self::new(pattern, "a GET with Last-Event-ID")
            }
            AwaitedEvent::Termination => Self::new(
                json!({"kind": {"$any": ["signalled", "killed"]}, "is-used": true}),
                "a signal to the server",
            ),
            AwaitedEvent::AnyRequest => Self::new(
                json!({"kind": {"$any": ["request", "probe"]}, "method": {"$not": "ping"}}),
                "another request",
            ),
            AwaitedEvent::AnyResponse => Self::new(json!({"kind": "response"}), "a response"),
            AwaitedEvent::Method(method) => Self {
                evidence_pattern: json!({"method": method}),
                ..Self::new(json!({"method": method}), method)
            },
        }
    }

    fn for_retry(trigger: &Value) -> Self {
        Self::new(
            json!({"kind": "request", "method": trigger["method"], "subject": trigger["subject"]}),
            "a retry",
        )
    }

    /// Creates the wait for the retry that carries a stateless client's input response.
    pub fn for_input_response(trigger: &Value) -> Self {
        // Retrying is optional, so the precedent matches no event and a missing retry never fails
        // the check.
        Self {
            evidence_pattern: json!({"$absent": true}),
            ..Self::for_retry(trigger)
        }
    }

    /// Creates the wait for the response to the server's request `id`.
    pub fn for_response(method: &str, id: &Value) -> Self {
        // A response with an unknown id also matches, so that a wrong id fails only the check of
        // ids.
        let pattern =
            json!({"kind": "response", "$any": [{"id": id}, {"asked": {"$absent": true}}]});
        Self::new(pattern, format!("a response to {method}"))
    }

    /// Restricts the wait to messages whose parameters match `params_pattern`.
    pub fn require_params(&mut self, params_pattern: Value) {
        self.description += &format!(" with {}", pattern::describe_pattern(&params_pattern));
        self.pattern["params"] = params_pattern;
    }
}
