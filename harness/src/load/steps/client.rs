//! The `serve` script of a client check: what the mock server sends, and what it expects from the
//! client. `docs/client-scenarios.md` documents the YAML keys.

use mcproof_wire::Revision;
use serde::Deserialize;
use serde_json::{Map, Value};

use crate::load::pattern::Pattern;
use crate::load::timeout::Timeout;

/// The scenario in which the client runs the fixed sequence of requests that `docs/check-client.md`
/// describes.
const DEFAULT_SCENARIO: &str = "mcproof";

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct MockServerScript {
    scenario: Option<String>,
    #[serde(rename = "on")]
    pub trigger: Trigger,
    /// Members to merge into the definition of the check's tool.
    pub tool: Map<String, Value>,
    /// The arguments with which the client under test is told to call the check's tool.
    pub arguments: Option<Value>,
    /// The revision that the server supports, if it differs from the cell's revision.
    #[serde(rename = "speaks")]
    pub revision: Option<Revision>,
    /// Merged into each result of `initialize` or `server/discover`.
    #[serde(rename = "hello")]
    pub handshake_patch: Option<Value>,
    #[serde(rename = "lacks")]
    pub disabled_feature: Option<DisabledFeature>,
    pub steps: Vec<ClientStep>,
}

/// The event that starts a script's steps.
#[derive(Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(from = "String")]
pub enum Trigger {
    /// A call of the check's tool.
    #[default]
    ToolCall,
    /// `opening`: the first request of any method.
    FirstRequest,
    /// `shutdown`: the client starts to stop a server process that it has used.
    Shutdown,
    /// The first request with this method.
    Method(String),
}

/// An optional feature of Streamable HTTP.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum DisabledFeature {
    Sessions,
    Stream,
}

#[derive(Debug, Deserialize)]
#[serde(try_from = "RawClientStep")]
pub struct ClientStep {
    pub kind: ClientStepKind,
    /// Whether an undefined variable skips only this step. Otherwise it makes the check not
    /// applicable.
    pub is_optional: bool,
}

#[derive(Debug)]
pub enum ClientStepKind {
    /// Sends a request, and waits for the response. In the stateless era, it is sent in an
    /// `input_required` result.
    Request {
        method: String,
        params: Option<Value>,
        id: Option<Value>,
        wait: WaitOptions,
    },
    Notify {
        method: String,
        params: Option<Value>,
    },
    /// Sends any JSON.
    Send(Value),
    /// Responds to the script's oldest pending request. `patch` is merged into the default
    /// response.
    Reply {
        patch: Value,
        encoding: ResponseEncoding,
    },
    /// Waits for an event. `params` is a pattern for its parameters.
    Await {
        event: AwaitedEvent,
        params: Option<Value>,
        wait: WaitOptions,
    },
    /// `await: cue`: asserts on the trigger event, without waiting.
    InspectTrigger(WaitOptions),
    Action(ClientAction),
}

/// The timeout and assertions of a step that waits for the client.
#[derive(Debug)]
pub struct WaitOptions {
    pub timeout: Option<Timeout>,
    /// The check is not applicable if the outcome does not match this.
    pub given: Option<Pattern>,
    /// The check fails if the outcome does not match this.
    pub expect: Option<Pattern>,
}

#[derive(Debug, PartialEq, Eq, Deserialize)]
#[serde(from = "String")]
pub enum AwaitedEvent {
    /// A call of the `report` tool about the trigger's tool.
    Report,
    /// A retry of the trigger request.
    Retry,
    /// The cancellation of the trigger request.
    Cancellation,
    /// A GET with `Last-Event-ID`.
    Resumption,
    /// A signal to the server process.
    Termination,
    /// Any request except `ping`.
    AnyRequest,
    AnyResponse,
    Method(String),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum ClientAction {
    /// Writes more to stderr than a pipe's buffer holds.
    Log,
    /// Exits the server process, or expires the session.
    Restart,
    /// Ends the response stream after an event with an id and a `retry`.
    BreakStream,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum ResponseEncoding {
    /// A line, a JSON body, or an event if the response stream has started.
    #[default]
    Plain,
    /// A JSON body whose content type has a `charset` parameter.
    Charset,
    /// A server-sent event.
    Event,
    /// Several writes, one of which ends inside a multibyte character.
    Split,
    /// One write that has a progress notification and then the response.
    Joined,
    /// An event with CRLF line endings.
    Crlf,
    /// An event with several `data` lines.
    Folded,
    /// An event after a comment.
    Commented,
    /// An event after one that has an id and empty data.
    Primed,
}

#[derive(Debug, thiserror::Error)]
pub enum ClientScriptError {
    #[error("a step needs exactly one of `request`, `notify`, `send`, `reply`, `await` and `do`")]
    AmbiguousStep,
    #[error("only `request` and `await` steps can have `given` or `expect`")]
    AssertionWithoutWait,
    #[error("no step has an `expect`, so the check could never fail")]
    MissingExpectation,
    #[error("`speaks`, `hello` and `lacks` change the whole server, and need `connection: own`")]
    NeedsDedicatedConnection,
}

/// A step as written in YAML, before validation.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct RawClientStep {
    request: Option<String>,
    notify: Option<String>,
    send: Option<Value>,
    reply: Option<Value>,
    #[serde(rename = "await")]
    awaited_event: Option<AwaitedEvent>,
    #[serde(rename = "do")]
    action: Option<ClientAction>,

    params: Option<Value>,
    id: Option<Value>,
    #[serde(rename = "written")]
    encoding: ResponseEncoding,
    optional: bool,
    timeout: Option<Timeout>,
    given: Option<Pattern>,
    expect: Option<Pattern>,
}

impl From<String> for Trigger {
    fn from(name: String) -> Self {
        match name.as_str() {
            "opening" => Self::FirstRequest,
            "shutdown" => Self::Shutdown,
            _ => Self::Method(name),
        }
    }
}

impl From<String> for AwaitedEvent {
    fn from(name: String) -> Self {
        match name.as_str() {
            "report" => Self::Report,
            "retry" => Self::Retry,
            "cancellation" => Self::Cancellation,
            "resumption" => Self::Resumption,
            "termination" => Self::Termination,
            "request" => Self::AnyRequest,
            "response" => Self::AnyResponse,
            _ => Self::Method(name),
        }
    }
}

impl TryFrom<RawClientStep> for ClientStep {
    type Error = ClientScriptError;

    fn try_from(raw: RawClientStep) -> Result<Self, Self::Error> {
        let has_assertion = raw.given.is_some() || raw.expect.is_some();
        let wait = WaitOptions {
            timeout: raw.timeout,
            given: raw.given,
            expect: raw.expect,
        };
        let params = raw.params;

        let kind = match (
            raw.request,
            raw.notify,
            raw.send,
            raw.reply,
            raw.awaited_event,
            raw.action,
        ) {
            (Some(method), None, None, None, None, None) => ClientStepKind::Request {
                method,
                params,
                id: raw.id,
                wait,
            },
            (None, Some(method), None, None, None, None) => {
                ClientStepKind::Notify { method, params }
            }
            (None, None, Some(message), None, None, None) => ClientStepKind::Send(message),
            (None, None, None, Some(patch), None, None) => ClientStepKind::Reply {
                patch,
                encoding: raw.encoding,
            },
            (None, None, None, None, Some(event), None) => match event {
                AwaitedEvent::Method(name) if name == "cue" => ClientStepKind::InspectTrigger(wait),
                event => ClientStepKind::Await {
                    event,
                    params,
                    wait,
                },
            },
            (None, None, None, None, None, Some(action)) => ClientStepKind::Action(action),
            _ => return Err(ClientScriptError::AmbiguousStep),
        };

        let step = Self {
            kind,
            is_optional: raw.optional,
        };
        if has_assertion && step.get_wait_options().is_none() {
            return Err(ClientScriptError::AssertionWithoutWait);
        }
        Ok(step)
    }
}

impl ClientStep {
    pub fn get_wait_options(&self) -> Option<&WaitOptions> {
        match &self.kind {
            ClientStepKind::Request { wait, .. }
            | ClientStepKind::Await { wait, .. }
            | ClientStepKind::InspectTrigger(wait) => Some(wait),
            _ => None,
        }
    }
}

impl MockServerScript {
    pub fn get_scenario_name(&self) -> &str {
        self.scenario.as_deref().unwrap_or(DEFAULT_SCENARIO)
    }

    /// Validates the rules that span several keys. `has_dedicated_connection` is whether the check
    /// has `connection: own`.
    pub fn validate(&self, has_dedicated_connection: bool) -> Result<(), ClientScriptError> {
        let has_expectation = self
            .steps
            .iter()
            .filter_map(ClientStep::get_wait_options)
            .any(|wait| wait.expect.is_some());
        if !has_expectation {
            return Err(ClientScriptError::MissingExpectation);
        }

        let changes_server = self.revision.is_some()
            || self.handshake_patch.is_some()
            || self.disabled_feature.is_some();
        if changes_server && !has_dedicated_connection {
            return Err(ClientScriptError::NeedsDedicatedConnection);
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn parse_step(step: Value) -> Result<ClientStepKind, serde_json::Error> {
        serde_json::from_value::<ClientStep>(step).map(|step| step.kind)
    }

    #[test]
    fn await_distinguishes_the_trigger_named_events_and_methods() {
        assert!(matches!(
            parse_step(json!({"await": "cue"})),
            Ok(ClientStepKind::InspectTrigger(_))
        ));
        assert!(matches!(
            parse_step(json!({"await": "retry"})),
            Ok(ClientStepKind::Await {
                event: AwaitedEvent::Retry,
                ..
            })
        ));
        assert!(matches!(
            parse_step(json!({"await": "ping"})),
            Ok(ClientStepKind::Await {
                event: AwaitedEvent::Method(_),
                ..
            })
        ));
    }

    #[test]
    fn invalid_steps_are_rejected() {
        for step in [
            json!({}),
            json!({"request": "ping", "reply": {}}),
            json!({"reply": {}, "expect": {}}),
        ] {
            assert!(parse_step(step.clone()).is_err(), "{step}");
        }
    }
}
