//! Builds the message that a step sends, with its variables substituted.

use http::Method;
use mcproof_wire::protocol::meta;
use mcproof_wire::protocol::method::ListKind;
use serde_json::{Value, json};

use crate::load::steps::{Step, StepError, StepKind, WaitMode};
use crate::load::user_tests::table::remove_blanks;
use crate::run::server::session::{OutgoingMessage, Session};
use crate::run::server::variables::Variables;
use crate::transcript::{Label, MessageKind, SkipReason};

/// Returns the message for `step`, or `None` if the step sends nothing in this revision.
pub fn build_message(
    session: &mut Session,
    step: &Step,
    label: Label,
    variables: &Variables,
) -> Result<Option<OutgoingMessage>, SkipReason> {
    let mut params = build_params(session, step, variables)?;
    let mut message = match &step.kind {
        StepKind::CallTool { name, arguments } | StepKind::GetPrompt { name, arguments } => {
            params["name"] = variables.substitute_text(name)?.into();
            let arguments = substitute_or_null(arguments.as_ref(), variables)?;
            params["arguments"] = if arguments.is_null() {
                json!({})
            } else {
                arguments
            };
            let method = if matches!(step.kind, StepKind::CallTool { .. }) {
                "tools/call"
            } else {
                "prompts/get"
            };
            session.build_request(label, method, params)
        }
        StepKind::ReadResource { uri } => {
            params["uri"] = variables.substitute_text(uri)?.into();
            session.build_request(label, "resources/read", params)
        }
        StepKind::Subscribe { subject } => {
            let subject = variables.substitute_text(subject)?;
            let Some(request) = build_subscription(session, label, &subject) else {
                return Ok(None);
            };
            request
        }
        StepKind::Request { method } => {
            session.build_request(label, &variables.substitute_text(method)?, params)
        }
        StepKind::Notify { method } => {
            OutgoingMessage::notification(label, &variables.substitute_text(method)?, params)
        }
        StepKind::Http { method } => {
            let Ok(http_method) = Method::try_from(method.as_str()) else {
                return Err(SkipReason::blocked(format!(
                    "`{method}` is not an HTTP method"
                )));
            };
            OutgoingMessage::http(label, http_method, None)
        }
        StepKind::SendJson(value) => {
            build_verbatim_message(step, label, variables.substitute_json(value)?)
        }
        StepKind::SendText(text) => {
            let text = variables.substitute_text(text)?;
            let request = serde_json::from_str(&text).unwrap_or_default();
            OutgoingMessage {
                chunks: vec![text.into()],
                ..build_verbatim_message(step, label, request)
            }
        }
        // These steps define no message for a server.
        StepKind::ProxyClient(_) | StepKind::ProxyServer(_) => {
            build_verbatim_message(step, label, Value::Null)
        }
        StepKind::Await { .. } | StepKind::Action(_) => return Ok(None),
    };

    if let Some(id) = &step.id {
        if !matches!(message.request, Value::Null | Value::Object(_)) {
            return Err(SkipReason::blocked(StepError::IdNeedsObject.to_string()));
        }
        message.request["id"] = variables.substitute_json(id)?;
    }
    for (name, value) in &step.headers {
        let name = variables.substitute_text(name)?;
        let value = variables.substitute_text(value)?;
        message
            .headers
            .push((name, (value != "$absent").then_some(value)));
    }
    Ok(Some(message))
}

/// Returns the `params` of `step`, with a progress token if the step requests progress.
fn build_params(
    session: &Session,
    step: &Step,
    variables: &Variables,
) -> Result<Value, SkipReason> {
    let mut params = substitute_or_null(step.params.as_ref(), variables)?;

    let adds_members = step.progress
        || matches!(
            step.kind,
            StepKind::CallTool { .. } | StepKind::GetPrompt { .. } | StepKind::ReadResource { .. }
        );
    let accepts_members = params.is_null()
        || params
            .get("_meta")
            .map_or(params.is_object(), Value::is_object);
    if adds_members && !accepts_members {
        return Err(SkipReason::blocked(
            "the `params` of this step, and their `_meta`, must be objects",
        ));
    }

    if step.progress {
        params["_meta"][meta::PROGRESS_TOKEN] =
            format!("progress-{}", session.transcript.exchanges.len()).into();
    }
    Ok(params)
}

/// Substitutes the variables in `template`, and removes the members that come from blank table
/// cells.
fn substitute_or_null(
    template: Option<&Value>,
    variables: &Variables,
) -> Result<Value, SkipReason> {
    let Some(template) = template else {
        return Ok(Value::Null);
    };
    Ok(remove_blanks(variables.substitute_json(template)?))
}

/// `subject` is the name of a list or the URI of a resource. Returns `None` for a list in a legacy
/// revision, where the server announces list changes without a subscription.
fn build_subscription(
    session: &mut Session,
    label: Label,
    subject: &str,
) -> Option<OutgoingMessage> {
    let is_list = ListKind::ALL.iter().any(|list| list.capability == subject);
    if !session.revision.is_modern() {
        return (!is_list)
            .then(|| session.build_request(label, "resources/subscribe", json!({"uri": subject})));
    }

    let filter = if is_list {
        json!({format!("{subject}ListChanged"): true})
    } else {
        json!({"resourceSubscriptions": [subject]})
    };
    Some(session.build_request(
        label,
        "subscriptions/listen",
        json!({"notifications": filter}),
    ))
}

/// Builds a message that is sent unchanged. It counts as a request only if `step` waits for its
/// response.
fn build_verbatim_message(step: &Step, label: Label, request: Value) -> OutgoingMessage {
    let expects_response = matches!(step.wait, Some(WaitMode::Reply | WaitMode::Deferred));
    let kind = if expects_response {
        MessageKind::Request
    } else {
        MessageKind::Irregular
    };
    OutgoingMessage::new(label, kind, request)
}
