//! A validated step of a check or a user's test. `docs/scenarios.md` describes its keys.

use indexmap::IndexMap;
use serde::Deserialize;
use serde_json::Value;

use super::http_step::{ClientName, HttpDelivery};
use super::proxy::{ClientSideAction, ProxyStep, ServerSideAction};
use crate::load::snapshots::Snapshot;
use crate::load::timeout::Timeout;

/// One step. It is created from a [`super::RawStep`], and its strings may contain `${variables}`.
#[derive(Clone, Debug)]
pub struct Step {
    pub kind: StepKind,
    /// The parameters of the message. In an `await` step, a pattern that the notification's
    /// parameters must match.
    pub params: Option<Value>,
    /// Replaces the generated request id.
    pub id: Option<Value>,
    /// HTTP headers to set. The value `$absent` removes a header.
    pub headers: IndexMap<String, String>,
    /// In a check with several clients: the client that sends this step.
    pub client: Option<ClientName>,
    pub delivery: Option<HttpDelivery>,
    pub wait: Option<WaitMode>,
    /// If a variable has no value, skip only this step instead of the whole check.
    pub optional: bool,
    /// Request progress notifications.
    pub progress: bool,
    /// The client's responses to input requests, from this step on.
    pub input_responses: InputResponses,
    /// Replaces the run's timeout for this step.
    pub timeout: Option<Timeout>,

    /// If the outcome does not match this pattern, the check does not apply.
    pub given: Option<Value>,
    /// If the outcome does not match this pattern, the check fails. A step with neither pattern is
    /// a setup step.
    pub expect: Option<Value>,
    /// In a check: the fix to show if this step fails, instead of the check's fix.
    pub fix: Option<String>,
    /// The maximum response time.
    pub max_response_time: Option<Timeout>,
    pub snapshot: Option<Snapshot>,
    /// Variables for later steps: each name with a JSON pointer into the outcome.
    pub capture: IndexMap<String, String>,

    /// In a user's test: the step's path in the YAML file.
    pub source_path: String,
    /// The step's index in its check or test.
    pub index: usize,
}

/// What a step does. Each variant's comment names its YAML key.
#[derive(Clone, Debug)]
pub enum StepKind {
    /// `call`
    CallTool {
        name: String,
        arguments: Option<Value>,
    },
    /// `prompt`
    GetPrompt {
        name: String,
        arguments: Option<Value>,
    },
    /// `read`
    ReadResource { uri: String },
    /// `subscribe`: `subject` is a resource URI, or `tools`, `prompts` or `resources` for changes
    /// to that list.
    Subscribe { subject: String },
    /// `await`: waits for a notification.
    Await { method: String },
    /// `request`: the executor adds the id, and the `_meta` and headers that the revision requires.
    Request { method: String },
    /// `notify`
    Notify { method: String },
    /// `send`: sends the JSON unchanged.
    SendJson(Value),
    /// `raw`: sends the text unchanged. On stdio, a line feed follows it.
    SendText(String),
    /// `http`: sends an HTTP request with no body.
    Http { method: String },
    /// `do`
    Action(BuiltinAction),
    /// `front`: in a proxy check, a step of the test client.
    ProxyClient(Box<ProxyStep<ClientSideAction>>),
    /// `back`: in a proxy check, a step of the mock server.
    ProxyServer(Box<ProxyStep<ServerSideAction>>),
}

impl StepKind {
    /// Returns the YAML key that selects this kind and its value, if the value is a string.
    pub fn get_string_operand(&self) -> Option<(&'static str, &str)> {
        match self {
            Self::CallTool { name, .. } => Some(("call", name)),
            Self::GetPrompt { name, .. } => Some(("prompt", name)),
            Self::ReadResource { uri } => Some(("read", uri)),
            Self::Subscribe { subject } => Some(("subscribe", subject)),
            Self::Await { method } => Some(("await", method)),
            Self::Request { method } => Some(("request", method)),
            Self::Notify { method } => Some(("notify", method)),
            Self::SendText(text) => Some(("raw", text)),
            Self::Http { method } => Some(("http", method)),
            Self::SendJson(_) | Self::Action(_) | Self::ProxyClient(_) | Self::ProxyServer(_) => {
                None
            }
        }
    }

    pub fn get_arguments(&self) -> Option<&Value> {
        match self {
            Self::CallTool { arguments, .. } | Self::GetPrompt { arguments, .. } => {
                arguments.as_ref()
            }
            _ => None,
        }
    }

    pub fn get_tool_name(&self) -> Option<&str> {
        match self {
            Self::CallTool { name, .. } => Some(name),
            _ => None,
        }
    }

    pub fn get_awaited_method(&self) -> Option<&str> {
        match self {
            Self::Await { method } => Some(method),
            _ => None,
        }
    }

    pub fn is_await(&self) -> bool {
        matches!(self, Self::Await { .. })
    }

    pub fn is_subscription(&self) -> bool {
        matches!(self, Self::Subscribe { .. })
    }

    pub fn is_proxy_step(&self) -> bool {
        matches!(self, Self::ProxyClient(_) | Self::ProxyServer(_))
    }
}

impl Step {
    /// Returns whether the step can fail its check.
    pub fn has_assertion(&self) -> bool {
        let has_comparison = match &self.kind {
            StepKind::ProxyClient(step) => step.has_comparison(),
            StepKind::ProxyServer(step) => step.has_comparison(),
            _ => false,
        };
        has_comparison || self.expect.is_some()
    }
}

/// The client's responses to the server's input requests. The client declares only the capabilities
/// that have one.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct InputResponses {
    /// A result, or a list of results to return in order.
    pub elicitation: Option<Value>,
    /// A result or a list of results. A string is shorthand for a result with that text.
    pub sampling: Option<Value>,
    /// A list of URIs or root objects.
    pub roots: Option<Value>,
}

impl InputResponses {
    /// Returns each response that is set, with the name of its capability.
    pub fn iter(&self) -> impl Iterator<Item = (&'static str, &Value)> {
        [
            ("elicitation", &self.elicitation),
            ("sampling", &self.sampling),
            ("roots", &self.roots),
        ]
        .into_iter()
        .filter_map(|(capability, response)| Some((capability, response.as_ref()?)))
    }
}

/// A step that is implemented in Rust, in `run::server::steps::actions`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum BuiltinAction {
    /// Closes a `fresh` connection and opens another.
    Reconnect,
    /// Writes a request in three chunks, one of which ends inside a multi-byte character of its id.
    #[serde(rename = "send-in-pieces")]
    SendInChunks,
    /// Sends two requests in one write.
    SendTwoAtOnce,
    SendLargeRequest,
    /// Waits briefly, so that the server's background work can run.
    Pause,
    SendInvalidUtf8,
    /// Cancels the previous step's request.
    Cancel,
    /// Calls `${long-tool}`, cancels the call, and records messages until the call would have
    /// ended.
    CancelLongCall,
    /// Like `CancelLongCall`, but the cancellation has no `reason`.
    CancelLongCallWithoutReason,
    /// Sends `${concurrent-calls}` one at a time, and then all at once.
    CallConcurrently,
    /// Closes the server's stdin, and waits for the response to the previous step's request.
    CloseInput,
    /// Retries the previous step, which returned `input_required`. Each of the next four variants
    /// alters that retry.
    Retry,
    #[serde(rename = "retry-without-answers")]
    RetryWithoutResponses,
    #[serde(rename = "retry-with-extra-answer")]
    RetryWithExtraResponse,
    #[serde(rename = "retry-with-malformed-answers")]
    RetryWithMalformedResponses,
    RetryWithAlteredState,
    /// Fetches the protected resource metadata, starting from the previous step's
    /// `WWW-Authenticate` header.
    FetchResourceMetadata,
    /// Requests the previous step's event stream again, with `Last-Event-ID`.
    ResumeStream,
    /// Opens the GET stream, if the transport and the revision have one.
    OpenStream,
    /// Drops the previous step's GET stream, and opens another.
    ReopenStream,
    /// Waits until the previous step's call of `${slow-tool}` is running.
    WaitForCallStart,
    /// Waits until a running call of `${slow-tool}` would have ended.
    WaitForCallEnd,
    /// Sends a DELETE, or on HTTP+SSE closes the event stream. Requests may be in flight.
    EndSession,
    /// Closes the client's HTTP connections, and sends no message.
    Disconnect,
    /// Sets `${origin}` to a local origin that the server allows with CORS.
    FindAllowedOrigin,
}

/// What a step waits for after it has sent its message.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum WaitMode {
    /// The response. This is the default for `call` and `request`.
    Reply,
    /// The response to a follow-up request, which shows that the server has read the message and is
    /// still running.
    #[serde(rename = "sync")]
    LivenessProbe,
    /// The first related message, such as the acknowledgement of a subscription.
    Message,
    /// The HTTP response headers.
    #[serde(rename = "head")]
    HttpHeaders,
    /// Nothing, so that the step overlaps the next one. The response is awaited after the last
    /// step.
    #[serde(rename = "later")]
    Deferred,
}
