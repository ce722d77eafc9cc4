//! The built-in actions of `do` steps, which YAML cannot express.
//!
//! Each function returns the index of the exchange that the step's patterns are matched against.

use std::time::Duration;

use http::Method;
use http::header::{AUTHORIZATION, WWW_AUTHENTICATE};
use serde_json::{Value, json};
use url::Url;

use super::concurrent_calls::call_concurrently;
use super::end_of_input::close_input;
use super::session_actions;
use crate::load::steps::{BuiltinAction, WaitMode};
use crate::mcp_client::build_retry_params;
use crate::run::server::session::{
    CANCELLATION_REASON, LATE_MESSAGE_DELAY, OutgoingMessage, Session, split_into_chunks,
    wait_for_exchange,
};
use crate::run::server::variables::Variables;
use crate::transcript::{
    CANCELLED_CALL_PROGRESS_TOKEN, Cause, Exchange, ExchangeStatus, Label, MessageKind, SkipReason,
};

/// The padding of a large request. It exceeds the 64 KiB limit of common line readers and the 100
/// KB body limit of Express.
const LARGE_REQUEST_BYTES: usize = 256 * 1024;
const PADDING_KEY: &str = "com.example/padding";
/// The delay before a call is cancelled: long enough for the call to start, and much shorter than
/// its duration.
const CANCELLATION_DELAY: Duration = Duration::from_millis(30);
const METADATA_PATH: &str = "/.well-known/oauth-protected-resource";

/// `previous_exchange` is the exchange of the previous step on this session, if there is one.
pub async fn execute_action(
    action: BuiltinAction,
    session: &mut Session,
    label: Label,
    variables: &Variables,
    previous_exchange: Option<usize>,
) -> Result<usize, SkipReason> {
    let previous_exchange =
        previous_exchange.ok_or(SkipReason::blocked("this action needs a previous step"));
    match action {
        BuiltinAction::Reconnect => {
            Err(SkipReason::blocked("only a fresh connection can reconnect"))
        }
        BuiltinAction::SendInChunks => Ok(send_in_chunks(session, label).await),
        BuiltinAction::SendTwoAtOnce => Ok(send_two_at_once(session, label).await),
        BuiltinAction::SendLargeRequest => Ok(send_large_request(session, label).await),
        BuiltinAction::SendInvalidUtf8 => Ok(send_invalid_utf8(session, label).await),
        BuiltinAction::Pause => {
            session.receive_for(LATE_MESSAGE_DELAY * 2).await;
            Ok(session
                .send_request(label, session.probe_method, Value::Null)
                .await)
        }
        BuiltinAction::Cancel => Ok(cancel_and_probe(session, previous_exchange?).await),
        BuiltinAction::CancelLongCall => {
            cancel_long_call(session, label, variables, Some(CANCELLATION_REASON)).await
        }
        BuiltinAction::CancelLongCallWithoutReason => {
            cancel_long_call(session, label, variables, None).await
        }
        BuiltinAction::CallConcurrently => call_concurrently(session, label, variables).await,
        BuiltinAction::CloseInput => close_input(session, previous_exchange?, variables).await,
        BuiltinAction::FetchResourceMetadata => {
            fetch_metadata(session, label, previous_exchange?).await
        }
        BuiltinAction::ResumeStream => resume_stream(session, label, previous_exchange?).await,
        BuiltinAction::OpenStream => session_actions::open_stream(session).await,
        BuiltinAction::ReopenStream => {
            Ok(session_actions::reopen_stream(session, label, previous_exchange?).await)
        }
        BuiltinAction::WaitForCallStart => {
            session_actions::wait_for_call_start(session, variables).await;
            previous_exchange
        }
        BuiltinAction::WaitForCallEnd => {
            session_actions::wait_for_call_end(session, variables).await
        }
        BuiltinAction::EndSession => session_actions::end_session(session, label).await,
        BuiltinAction::Disconnect => Ok(session_actions::disconnect_session(
            session,
            previous_exchange?,
        )),
        BuiltinAction::FindAllowedOrigin => {
            unreachable!("the executor runs this action, because it sets a variable")
        }
        BuiltinAction::Retry
        | BuiltinAction::RetryWithoutResponses
        | BuiltinAction::RetryWithExtraResponse
        | BuiltinAction::RetryWithMalformedResponses
        | BuiltinAction::RetryWithAlteredState => {
            retry_request(action, session, label, previous_exchange?).await
        }
    }
}

async fn send_in_chunks(session: &mut Session, label: Label) -> usize {
    let mut message = session.build_request(label, session.probe_method, Value::Null);
    message.request["id"] = "split-世界".into();
    message.chunks = split_into_chunks(&message.request.to_string().into()).into();
    session.send_and_wait(message, WaitMode::Reply).await
}

async fn send_two_at_once(session: &mut Session, label: Label) -> usize {
    // The transport writes nothing before the next await, so both requests are in one write.
    let first_request = session.build_request(label.clone(), session.probe_method, Value::Null);
    let first = session.send(first_request);
    let second_request = session.build_request(label, session.probe_method, Value::Null);
    let second = session.send(second_request);

    wait_for_exchange(session, first, WaitMode::Reply).await;
    wait_for_exchange(session, second, WaitMode::Reply).await;
    if session.transcript.exchanges[first].status == ExchangeStatus::Completed {
        second
    } else {
        first
    }
}

async fn send_large_request(session: &mut Session, label: Label) -> usize {
    let params = json!({"_meta": {PADDING_KEY: "x".repeat(LARGE_REQUEST_BYTES)}});
    let exchange = session
        .send_request(label, session.probe_method, params)
        .await;
    let sent = &mut session.transcript.exchanges[exchange];
    sent.request["params"]["_meta"][PADDING_KEY] = "…".into();

    // A server may close the connection for a body over its limit, before its error response can be
    // read.
    if sent.status.has_cause(Cause::Disconnect) {
        let failure = session.probe_liveness(session.timeout).await;
        if failure.is_none() {
            session.transcript.exchanges[exchange].status = ExchangeStatus::Completed;
        }
    }
    exchange
}

async fn send_invalid_utf8(session: &mut Session, label: Label) -> usize {
    let mut message = session.build_request(
        label,
        session.probe_method,
        json!({"_meta": {"com.example/note": "~"}}),
    );
    let bytes = message
        .request
        .to_string()
        .bytes()
        .map(|byte| if byte == b'~' { 0xff } else { byte })
        .collect();
    message.kind = MessageKind::Irregular;
    message.chunks = vec![bytes];
    session
        .send_and_wait(message, WaitMode::LivenessProbe)
        .await
}

async fn cancel_and_probe(session: &mut Session, exchange: usize) -> usize {
    session.cancel_request(exchange);
    probe_after(session, exchange).await;
    exchange
}

/// Sends a liveness probe. If it fails, `exchange` gets that failure as its status.
async fn probe_after(session: &mut Session, exchange: usize) {
    if let Some(reason) = session.probe_liveness(session.timeout).await {
        session.transcript.exchanges[exchange].status =
            ExchangeStatus::from_connection_failure(reason);
    }
}

async fn cancel_long_call(
    session: &mut Session,
    label: Label,
    variables: &Variables,
    reason: Option<&str>,
) -> Result<usize, SkipReason> {
    let tool = variables.get("long-tool")?;
    let mut params = json!({"name": tool["name"], "arguments": tool["arguments"]});
    // The rules on cancelled calls select the call by this token, so only one call may have it.
    if reason.is_some() {
        params["_meta"] = json!({"progressToken": CANCELLED_CALL_PROGRESS_TOKEN});
    }
    let request = session.build_request(label, "tools/call", params);
    let call = session.send(request);

    session.receive_for(CANCELLATION_DELAY).await;
    session.cancel_request_with_reason(call, reason);
    probe_after(session, call).await;

    let call_duration = Duration::from_millis(tool["ms"].as_u64().unwrap_or_default());
    session
        .receive_for(call_duration + LATE_MESSAGE_DELAY / 2)
        .await;
    probe_after(session, call).await;
    Ok(call)
}

async fn resume_stream(
    session: &mut Session,
    label: Label,
    previous_exchange: usize,
) -> Result<usize, SkipReason> {
    let response = session.transcript.exchanges[previous_exchange]
        .http
        .as_ref();
    let first_event_id =
        response.and_then(|response| response.events.iter().find_map(|event| event.id.clone()));
    let first_event_id = first_event_id.ok_or(SkipReason::not_applicable(
        "the server does not number its events",
    ))?;

    // The response to this probe is on another stream, so the replay must not contain it.
    session.probe_liveness(session.timeout).await;

    let mut request = OutgoingMessage::http(label, Method::GET, None);
    request
        .headers
        .push(("last-event-id".into(), Some(first_event_id)));
    let resumed = session.send(request);
    session
        .wait_for_headers(resumed, LATE_MESSAGE_DELAY * 2)
        .await;
    session.probe_liveness(session.timeout).await;
    Ok(resumed)
}

/// Retries `previous_exchange`, which returned `input_required`, with the alteration that `action`
/// names.
async fn retry_request(
    action: BuiltinAction,
    session: &mut Session,
    label: Label,
    previous_exchange: usize,
) -> Result<usize, SkipReason> {
    let sent = &session.transcript.exchanges[previous_exchange];
    let interim_result = session.transcript.get_result(previous_exchange);
    let answer_request =
        |method: &str, params: &Value| session.responder.get_default_result(method, params).ok();
    let mut params = build_retry_params(sent.get_params(), interim_result, answer_request).ok_or(
        SkipReason::blocked("the request for input could not be answered"),
    )?;

    alter_retry_params(action, &mut params)?;
    if let Some(members) = params.as_object_mut() {
        members.retain(|_, value| !value.is_null());
    }

    let method = sent.method().to_owned();
    Ok(session.send_request(label, &method, params).await)
}

fn alter_retry_params(action: BuiltinAction, params: &mut Value) -> Result<(), SkipReason> {
    let describe_missing = |member: &str| {
        SkipReason::not_applicable(format!("the tool's interim result has no {member}"))
    };
    if action == BuiltinAction::Retry {
        return Ok(());
    }

    if action == BuiltinAction::RetryWithAlteredState {
        let mut state: Vec<char> = params["requestState"]
            .as_str()
            .unwrap_or_default()
            .chars()
            .collect();
        let middle = state.len() / 2;
        let character = state
            .get_mut(middle)
            .ok_or_else(|| describe_missing("requestState"))?;
        *character = if *character == 'A' { 'B' } else { 'A' };
        params["requestState"] = String::from_iter(state).into();
        return Ok(());
    }

    let responses = params["inputResponses"]
        .as_object_mut()
        .filter(|responses| !responses.is_empty());
    let responses = responses.ok_or_else(|| describe_missing("inputRequests"))?;
    if action == BuiltinAction::RetryWithoutResponses {
        responses.clear();
    } else if action == BuiltinAction::RetryWithExtraResponse {
        responses.insert("mcproof-unasked".into(), json!({"action": "decline"}));
    } else {
        // A response must be an object, so a number is malformed.
        for response in responses.values_mut() {
            *response = json!(7);
        }
    }
    Ok(())
}

/// Requests the protected resource metadata from each candidate URL, until one returns it.
async fn fetch_metadata(
    session: &mut Session,
    label: Label,
    challenged_exchange: usize,
) -> Result<usize, SkipReason> {
    let endpoint = session
        .sender
        .get_url()
        .ok_or(SkipReason::not_applicable("the transport is not HTTP"))?;
    let urls = list_metadata_urls(endpoint, &session.transcript.exchanges[challenged_exchange])?;

    let mut last_exchange = challenged_exchange;
    for url in urls {
        let mut request = OutgoingMessage::http(label.clone(), Method::GET, Some(url));
        request.headers.push((AUTHORIZATION.to_string(), None));
        last_exchange = session.send_and_wait(request, WaitMode::Reply).await;
        if session.transcript.exchanges[last_exchange].get_http_status() == Some(200) {
            break;
        }
    }
    Ok(last_exchange)
}

/// Returns the URLs that the specification defines, in its order. A URL outside the server's origin
/// is never fetched.
fn list_metadata_urls(endpoint: &Url, challenged: &Exchange) -> Result<Vec<Url>, SkipReason> {
    let Some(url) = find_metadata_parameter(challenged).and_then(|url| endpoint.join(url).ok())
    else {
        let paths = [endpoint.path().trim_end_matches('/'), ""];
        return Ok(paths
            .iter()
            .filter_map(|path| endpoint.join(&format!("{METADATA_PATH}{path}")).ok())
            .collect());
    };

    if url.origin() != endpoint.origin() {
        let origin = url.origin().ascii_serialization();
        return Err(SkipReason::blocked(format!(
            "the metadata is on another origin, {origin}"
        )));
    }
    Ok(vec![url])
}

/// Returns the `resource_metadata` parameter of the response's `WWW-Authenticate` header.
fn find_metadata_parameter(exchange: &Exchange) -> Option<&str> {
    let challenge = exchange
        .http
        .as_ref()?
        .headers
        .get(WWW_AUTHENTICATE)?
        .to_str()
        .ok()?;
    let (_, value) = challenge.split_once("resource_metadata=")?;
    value.trim_start_matches('"').split(['"', ',', ' ']).next()
}
