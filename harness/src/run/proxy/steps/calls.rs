//! The steps of a call: the client's request, the server's response, and cancellation.

use std::time::Duration;

use bytes::Bytes;
use mcproof_wire::protocol::meta;
use mcproof_wire::protocol::method::ListKind;
use mcproof_wire::transport::client::ClientTransport;
use mcproof_wire::{RawJson, RawObject, Reply};
use serde_json::{Value, json};

use crate::load::check_definition::ConnectionKind;
use crate::load::steps::proxy::{ItemRequest, ItemRequestKind};
use crate::run::proxy::check_state::{CheckState, ForwardedCall, StepResult};
use crate::run::proxy::handshake::connect_client;
use crate::run::proxy::mock_servers::ReceivedMessage;
use crate::run::proxy::payload::{render_object, render_payload};
use crate::run::proxy::proxy_instance::ProxyInstance;
use crate::run::proxy::test_clients::RequestHandle;
use crate::transcript::proxy::{
    DeliveryError, ForwardedMessage, ProxyStopReason, ProxyTrafficLine,
};
use crate::transcript::{HandshakeOutcome, SkipReason};

/// The delay between the chunks of a split message, which lets the proxy read each chunk
/// separately.
const CHUNK_DELAY: Duration = Duration::from_millis(25);
/// The lowest value of the first byte of a multibyte UTF-8 character.
const UTF8_LEADING_BYTE: u8 = 0xC0;

/// Sends the request of `step`, and waits until it reaches a server. The server holds it for a
/// later step.
pub async fn send_request(state: &mut CheckState<'_>, step: &ItemRequest) -> StepResult {
    let proxy = &mut *state.proxy;
    if step.client_index >= proxy.clients.connections.len() {
        connect_second_client(proxy).await?;
    }
    let is_second_server = step.server_index > 0;
    if is_second_server
        && !proxy
            .servers
            .received
            .iter()
            .any(|received| received.server_index == step.server_index)
    {
        return Err(SkipReason::not_applicable("the proxy has only one server"));
    }

    let method = get_method(step.kind);
    let mut params = match build_params(proxy, step, &state.marker) {
        Err(_) if is_second_server => {
            return Ok(ForwardedMessage::not_delivered(
                DeliveryError::SecondServerNotListed,
            ));
        }
        params => params?,
    };
    if let Some(level) = &step.log_level {
        set_log_level(proxy, step.client_index, level, &mut params).await?;
    }

    proxy.servers.held_methods.push(method);
    let first_received_index = proxy.servers.received.len();
    let id = step.id.as_ref().map(RawJson::from_value);
    let request = if step.is_split {
        send_request_in_chunks(proxy, id, method, params.clone()).await
    } else {
        proxy
            .clients
            .send_request(step.client_index, id, method, params.clone())
    };

    let received_index =
        match wait_for_held_request(proxy, &request, method, first_received_index).await {
            Ok(index) => index,
            Err(error) => return Ok(ForwardedMessage::new(&request.text, Err(error))),
        };
    let received = &proxy.servers.received[received_index];
    if received.server_index != step.server_index {
        return Ok(ForwardedMessage::new(
            &request.text,
            Err(DeliveryError::WrongServer),
        ));
    }
    let is_cross_era_check = state.check.connection == ConnectionKind::Dedicated;
    if received.revision < state.check.applies.revisions.since && !is_cross_era_check {
        return Err(SkipReason::not_applicable(format!(
            "the proxy uses {} with its server",
            received.revision
        )));
    }

    let message = ForwardedMessage::new(&request.text, Ok(received.message.json.clone()));
    state.calls.push(ForwardedCall {
        label: step.label.clone(),
        method,
        params,
        request,
        received_index,
        is_open: true,
        input_request: None,
    });
    Ok(message)
}

async fn connect_second_client(proxy: &mut ProxyInstance) -> Result<(), SkipReason> {
    let HandshakeOutcome::Accepted(_) = connect_client(proxy).await else {
        proxy.stop_reason = Some(ProxyStopReason::SecondClientFailed);
        return Err(SkipReason::not_applicable(
            "the proxy accepts no second client",
        ));
    };
    // Some proxies build a session's routing table when the session lists the tools.
    proxy.fetch_list(1, ListKind::TOOLS, proxy.timeout).await;
    Ok(())
}

fn get_method(kind: ItemRequestKind) -> &'static str {
    match kind {
        ItemRequestKind::CallTool => "tools/call",
        ItemRequestKind::GetPrompt => "prompts/get",
        ItemRequestKind::ReadResource => "resources/read",
        ItemRequestKind::CompletePrompt => "completion/complete",
    }
}

/// Returns the parameters of the request of `step`, with the proxy's name for the item. Fails if
/// the item is not listed.
fn build_params(
    proxy: &ProxyInstance,
    step: &ItemRequest,
    marker: &str,
) -> Result<RawObject, SkipReason> {
    let list = match step.kind {
        ItemRequestKind::CallTool => ListKind::TOOLS,
        ItemRequestKind::GetPrompt | ItemRequestKind::CompletePrompt => ListKind::PROMPTS,
        ItemRequestKind::ReadResource if step.arguments.is_some() => ListKind::TEMPLATES,
        ItemRequestKind::ReadResource => ListKind::RESOURCES,
    };
    let exposed_name = proxy.get_exposed_name(step.server_index, list, &step.item_name);
    let exposed_name =
        exposed_name.ok_or_else(|| proxy.explain_unlisted_item(list, &step.item_name))?;

    let mut params = render_object(step.params.as_ref(), marker);
    match (step.kind, &step.arguments) {
        (ItemRequestKind::CallTool | ItemRequestKind::GetPrompt, arguments) => {
            params.set("name", exposed_name);
            params.set(
                "arguments",
                arguments
                    .as_ref()
                    .map_or(RawJson::EMPTY_OBJECT, |template| {
                        render_payload(template, marker)
                    }),
            );
        }
        (ItemRequestKind::ReadResource, Some(arguments)) => {
            params.set("uri", expand_uri_template(&exposed_name, arguments))
        }
        (ItemRequestKind::ReadResource, None) => params.set("uri", exposed_name),
        (ItemRequestKind::CompletePrompt, _) => {
            params.set(
                "ref",
                RawObject::default()
                    .with("type", RawJson::from_value("ref/prompt"))
                    .with("name", exposed_name),
            );
        }
    }
    if let Some(token) = &step.progress_token {
        params.set_meta(meta::PROGRESS_TOKEN, token.clone());
    }
    Ok(params)
}

fn expand_uri_template(template: &RawJson, arguments: &Value) -> RawJson {
    let mut uri: String = template.parse_as().unwrap_or_default();
    for (name, value) in arguments.as_object().into_iter().flatten() {
        uri = uri.replace(&format!("{{{name}}}"), value.as_str().unwrap_or_default());
    }
    RawJson::from_value(&uri)
}

/// Requests logs at `level`: in `params` in the stateless era, and with `logging/setLevel`
/// otherwise.
async fn set_log_level(
    proxy: &mut ProxyInstance,
    client: usize,
    level: &str,
    params: &mut RawObject,
) -> Result<(), SkipReason> {
    let level = RawJson::from_value(level);
    if proxy.clients.revision.is_modern() {
        params.set_meta(meta::LOG_LEVEL, level);
        return Ok(());
    }

    let request = proxy.clients.send_request(
        client,
        None,
        "logging/setLevel",
        RawObject::default().with("level", level),
    );
    proxy
        .wait_for_response(&request, proxy.timeout)
        .await
        .map_err(|error| SkipReason::blocked(error.to_string()))?;
    Ok(())
}

/// Writes a request to a stdio proxy in chunks that end inside multibyte characters.
async fn send_request_in_chunks(
    proxy: &mut ProxyInstance,
    id: Option<RawJson>,
    method: &str,
    params: RawObject,
) -> RequestHandle {
    let (request, _) = proxy.clients.build_request(0, id, method, params);
    proxy
        .clients
        .log
        .push(ProxyTrafficLine::new("client ->", &request.text));

    let line = [&request.text[..], b"\n"].concat().into();
    for chunk in split_inside_characters(&line) {
        proxy.serve_for(CHUNK_DELAY).await;
        if let ClientTransport::Stdio(transport) = &proxy.clients.connections[0].transport {
            transport.write_raw(chunk);
        }
    }
    request
}

/// Waits until a server holds a request with `method`, and returns its index in
/// `MockServers::received`.
async fn wait_for_held_request(
    proxy: &mut ProxyInstance,
    request: &RequestHandle,
    method: &str,
    first_index: usize,
) -> Result<usize, DeliveryError> {
    let find_outcome = |proxy: &ProxyInstance| {
        let mut new_messages = proxy.servers.received[first_index..].iter();
        match new_messages
            .position(|received| received.is_held && received.message.has_method(method))
        {
            Some(offset) => Some(Ok(first_index + offset)),
            None => proxy
                .clients
                .find_early_end(request, DeliveryError::AnsweredByProxy)
                .map(Err),
        }
    };
    proxy.wait_for_delivery(find_outcome).await
}

/// Sends the server's `reply` to a call, and waits until the client receives the response.
pub async fn send_response(
    state: &mut CheckState<'_>,
    call_index: usize,
    reply: Reply,
    is_split: bool,
) -> StepResult {
    state.calls[call_index].is_open = false;
    let call = &state.calls[call_index];
    let proxy = &mut *state.proxy;
    if proxy.servers.is_cancelled(call.received_index) {
        return Ok(ForwardedMessage::not_delivered(
            DeliveryError::CancelledAtServer,
        ));
    }

    let text = if is_split {
        send_response_in_chunks(proxy, call.received_index, reply).await
    } else {
        proxy.servers.send_response(call.received_index, reply)
    };

    // If another open call gets a response from now on, the proxy has misrouted this one.
    let first_message_index = proxy.clients.count_received();
    let open_calls = state.calls.iter().filter(|other_call| other_call.is_open);
    let other_requests: Vec<_> = open_calls
        .map(|other_call| RequestHandle {
            first_message_index,
            ..other_call.request.clone()
        })
        .collect();
    let find_outcome = |proxy: &ProxyInstance| {
        if let Some(outcome) = proxy.clients.find_response(&call.request) {
            return Some(outcome);
        }
        let misrouted = other_requests
            .iter()
            .find_map(|request| proxy.clients.find_response(request)?.ok())?;
        Some(Err(DeliveryError::OtherCallAnswered(misrouted.json)))
    };
    let outcome = proxy.wait_for_delivery(find_outcome).await;
    Ok(ForwardedMessage::new(
        &text,
        outcome.map(|response| response.json),
    ))
}

async fn send_response_in_chunks(
    proxy: &mut ProxyInstance,
    received_index: usize,
    reply: Reply,
) -> Bytes {
    let text = proxy.servers.build_response(received_index, reply);
    let ReceivedMessage {
        server_index: server,
        reply_to,
        ..
    } = proxy.servers.received[received_index];

    let frame = proxy.servers.instances[server]
        .router
        .transport
        .encode_frame(text.clone());
    for chunk in split_inside_characters(&frame) {
        proxy.serve_for(CHUNK_DELAY).await;
        let router = &mut proxy.servers.instances[server].router;
        if let Some(stream) = router.open_stream(reply_to) {
            router.transport.write(stream, chunk);
        }
    }
    proxy.servers.instances[server].router.end_post(reply_to);
    text
}

/// Splits `frame` after the first byte of each multibyte character.
fn split_inside_characters(frame: &Bytes) -> Vec<Bytes> {
    frame
        .split_inclusive(|byte| *byte >= UTF8_LEADING_BYTE)
        .map(|chunk| frame.slice_ref(chunk))
        .collect()
}

/// Cancels a call. The outcome says whether its server received the cancellation, and lists
/// cancellations at other servers.
pub async fn cancel_call(state: &mut CheckState<'_>, call_index: usize) -> StepResult {
    let proxy = &mut *state.proxy;
    let call = &mut state.calls[call_index];
    let first_received_index = proxy.servers.received.len();
    call.is_open = false;
    proxy.clients.cancel_request(&call.request);

    let find_cancellation = |proxy: &ProxyInstance| {
        proxy
            .servers
            .is_cancelled(call.received_index)
            .then_some(())
    };
    let is_stopped = proxy.wait_with_probes(find_cancellation).await.is_some();
    // The probe also gives a misrouted cancellation time to arrive.
    let is_healthy = if is_stopped {
        proxy.probe_liveness(0).await
    } else {
        false
    };
    state.needs_health_check |= !is_healthy;

    let all_received = &proxy.servers.received;
    let call_server = all_received[call.received_index].server_index;
    let mut misrouted = Vec::new();
    for received in &all_received[first_received_index..] {
        let is_cancellation_elsewhere = received.server_index != call_server
            && received.message.has_method("notifications/cancelled");
        if is_cancellation_elsewhere && !cancels_subscription(received, all_received) {
            misrouted.push(&received.message.json);
        }
    }
    Ok(ForwardedMessage::from_observation(
        json!({"stopped": is_stopped, "elsewhere": misrouted}),
    ))
}

/// Returns whether `cancellation` ends a `subscriptions/listen` request, which a proxy may do at
/// any time.
fn cancels_subscription(cancellation: &ReceivedMessage, all_received: &[ReceivedMessage]) -> bool {
    all_received.iter().any(|request| {
        request.message.has_method("subscriptions/listen")
            && cancellation.is_cancellation_of(request)
    })
}

/// Counts the copies of a call that reached the servers. A copy is identified by the check's
/// marker.
pub async fn count_arrivals(state: &mut CheckState<'_>, call_index: usize) -> StepResult {
    // The probe gives a duplicate time to arrive.
    state.proxy.probe_liveness(0).await;

    let call = &state.calls[call_index];
    let messages = state.proxy.servers.received[call.received_index..]
        .iter()
        .map(|received| &received.message);
    let copies = messages.filter(|message| {
        message.has_method(call.method) && message.json.as_text().contains(&state.marker)
    });
    Ok(ForwardedMessage::from_observation(
        json!({"arrivals": copies.count()}),
    ))
}
