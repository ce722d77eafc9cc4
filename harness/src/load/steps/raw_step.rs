//! The YAML form of a step, and its conversion into a validated [`Step`].

use indexmap::IndexMap;
use mcproof_wire::support::pattern;
use serde::Deserialize;
use serde_json::Value;

use super::http_step::{ClientName, HttpDelivery};
use super::proxy::{ClientSideAction, ProxyStep, ServerSideAction};
use super::step::{BuiltinAction, InputResponses, Step, StepKind, WaitMode};
use crate::load::snapshots::Snapshot;
use crate::load::suggest_name;
use crate::load::timeout::Timeout;
use crate::template;

/// A step as written in YAML. [`StepKind`] documents the keys from `call` to `arguments`, and
/// [`Step`] the others.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct RawStep {
    call: Option<String>,
    read: Option<String>,
    prompt: Option<String>,
    subscribe: Option<String>,
    r#await: Option<String>,
    request: Option<String>,
    notify: Option<String>,
    send: Option<Value>,
    raw: Option<String>,
    http: Option<String>,
    r#do: Option<BuiltinAction>,
    front: Option<Box<ProxyStep<ClientSideAction>>>,
    back: Option<Box<ProxyStep<ServerSideAction>>>,
    arguments: Option<Value>,

    params: Option<Value>,
    id: Option<Value>,
    headers: IndexMap<String, String>,
    client: Option<ClientName>,
    via: Option<HttpDelivery>,
    wait: Option<WaitMode>,
    optional: bool,
    progress: bool,
    answers: InputResponses,
    timeout: Option<Timeout>,
    given: Option<Value>,
    expect: Option<Value>,
    fix: Option<String>,
    within: Option<Timeout>,
    snapshot: Option<Snapshot>,
    capture: IndexMap<String, String>,
}

#[derive(Debug, thiserror::Error)]
pub enum StepError {
    #[error(
        "a step needs exactly one of `call`, `read`, `prompt`, `subscribe`, `await`, `request`, \
         `notify`, `send`, `raw`, `http` and `do`"
    )]
    NotExactlyOneKind,
    #[error("`arguments` goes with `call` or `prompt`; others take `params`")]
    UnexpectedArguments,
    #[error(
        "`id` needs the message to be a JSON object; remove it, and in a batch give each request \
         its own `id`"
    )]
    IdNeedsObject,
    #[error("{message}{suggestion}")]
    InvalidPattern {
        path: String,
        message: String,
        suggestion: String,
    },
}

impl StepError {
    /// Returns the path of the invalid value inside the step. It is empty if the step as a whole is
    /// invalid.
    pub fn get_path(&self) -> &str {
        match self {
            Self::NotExactlyOneKind => "",
            Self::UnexpectedArguments => "arguments",
            Self::IdNeedsObject => "id",
            Self::InvalidPattern { path, .. } => path,
        }
    }
}

impl RawStep {
    /// Removes the keys that select the kind of step, and returns that kind.
    fn take_kind(&mut self) -> Result<StepKind, StepError> {
        let candidates = [
            self.call.take().map(|name| StepKind::CallTool {
                name,
                arguments: self.arguments.take(),
            }),
            self.prompt.take().map(|name| StepKind::GetPrompt {
                name,
                arguments: self.arguments.take(),
            }),
            self.read.take().map(|uri| StepKind::ReadResource { uri }),
            self.subscribe
                .take()
                .map(|subject| StepKind::Subscribe { subject }),
            self.r#await.take().map(|method| StepKind::Await { method }),
            self.request
                .take()
                .map(|method| StepKind::Request { method }),
            self.notify.take().map(|method| StepKind::Notify { method }),
            self.send.take().map(StepKind::SendJson),
            self.raw.take().map(StepKind::SendText),
            self.http.take().map(|method| StepKind::Http { method }),
            self.r#do.take().map(StepKind::Action),
            self.front.take().map(StepKind::ProxyClient),
            self.back.take().map(StepKind::ProxyServer),
        ];

        let mut kinds = candidates.into_iter().flatten();
        let (Some(kind), None) = (kinds.next(), kinds.next()) else {
            return Err(StepError::NotExactlyOneKind);
        };
        if self.arguments.is_some() {
            return Err(StepError::UnexpectedArguments);
        }
        Ok(kind)
    }
}

impl TryFrom<RawStep> for Step {
    type Error = StepError;

    /// The caller sets `source_path` and `index`.
    fn try_from(mut raw: RawStep) -> Result<Self, StepError> {
        let kind = raw.take_kind()?;
        if raw.id.is_some() && sends_non_object(&kind) {
            return Err(StepError::IdNeedsObject);
        }

        validate_pattern("given", raw.given.as_ref())?;
        validate_pattern("expect", raw.expect.as_ref())?;
        if kind.is_await() {
            validate_pattern("params", raw.params.as_ref())?;
        }

        Ok(Self {
            kind,
            params: raw.params,
            id: raw.id,
            headers: raw.headers,
            client: raw.client,
            delivery: raw.via,
            wait: raw.wait,
            optional: raw.optional,
            progress: raw.progress,
            input_responses: raw.answers,
            timeout: raw.timeout,
            given: raw.given,
            expect: raw.expect,
            fix: raw.fix,
            max_response_time: raw.within,
            snapshot: raw.snapshot,
            capture: raw.capture,
            source_path: String::new(),
            index: 0,
        })
    }
}

/// Returns whether the step sends JSON that is neither an object nor `null`.
fn sends_non_object(kind: &StepKind) -> bool {
    let is_non_object = |value: &Value| !value.is_null() && !value.is_object();
    match kind {
        // The type of a variable is known only at run time.
        StepKind::SendJson(Value::String(text)) => template::get_sole_variable(text).is_none(),
        StepKind::SendJson(value) => is_non_object(value),
        StepKind::SendText(text) => {
            serde_json::from_str(text).is_ok_and(|value| is_non_object(&value))
        }
        _ => false,
    }
}

fn validate_pattern(key: &str, value: Option<&Value>) -> Result<(), StepError> {
    let Some(error) = value.and_then(pattern::find_error) else {
        return Ok(());
    };
    Err(StepError::InvalidPattern {
        path: pattern::join_path(key, &error.path),
        message: error.message,
        suggestion: error
            .unknown_operator
            .map_or_default(|operator| suggest_name(&operator, pattern::OPERATORS)),
    })
}
