//! The steps for a server's input requests and the client's responses. Each side uses the form of
//! its own era.

use mcproof_wire::jsonrpc::frame;
use mcproof_wire::protocol::method::get_input_capability;
use mcproof_wire::{RawJson, RawObject, Reply, RpcError, code};

use crate::run::proxy::check_state::{
    CheckState, InputRequestForm, ReceivedInputRequest, SentInputRequest, StepResult,
};
use crate::run::proxy::proxy_instance::ProxyInstance;
use crate::run::proxy::test_clients::{RequestHandle, build_roots_result};
use crate::transcript::SkipReason;
use crate::transcript::proxy::{DeliveryError, ForwardedMessage, ProxyMessage};

/// The key in `inputRequests`, and the `requestState`, of a stateless server's `input_required`
/// result.
const INPUT_KEY: &str = "question";
const REQUEST_STATE: &str = "opaque+state/é==";

/// An input request that has reached the client.
struct DeliveredInputRequest {
    form: InputRequestForm,
    json: RawJson,
}

/// Sends an input request from the server of a call, and waits until it reaches that call's client.
pub async fn request_input(
    state: &mut CheckState<'_>,
    call_index: usize,
    method: &str,
    params: RawObject,
) -> StepResult {
    let proxy = &mut *state.proxy;
    let call = &state.calls[call_index];
    let first_message_index = proxy.clients.count_received();
    let sent = send_input_request(proxy, call.received_index, method, params.clone())?;
    let outcome = proxy
        .wait_for_delivery(|proxy| {
            find_delivered_request(proxy, &call.request, &sent, method, first_message_index)
        })
        .await;

    let has_other_caller = state
        .calls
        .iter()
        .any(|other| other.is_open && other.request.client_index != call.request.client_index);
    let response_index = find_response_index(proxy, &sent);
    let is_rejected = response_index.is_some_and(|index| {
        proxy.servers.received[index]
            .message
            .json
            .get("error")
            .is_some()
    });
    if outcome.is_err() && has_other_caller && is_rejected {
        return Err(SkipReason::not_applicable(
            "the proxy rejects a request that it cannot assign to one client",
        ));
    }

    let received = match outcome {
        Ok(DeliveredInputRequest { form, json }) => {
            state.calls[call_index].input_request = Some(ReceivedInputRequest { sent, form });
            Ok(json)
        }
        Err(error) => Err(error),
    };
    Ok(ForwardedMessage {
        sent: Some(build_input_request(method, params)),
        received,
    })
}

fn build_input_request(method: &str, params: RawObject) -> RawJson {
    RawObject::default()
        .with("method", RawJson::from_value(method))
        .with("params", params)
        .into()
}

/// Sends an input request for the call at `received_index` in `MockServers::received`.
fn send_input_request(
    proxy: &mut ProxyInstance,
    received_index: usize,
    method: &str,
    params: RawObject,
) -> Result<SentInputRequest, SkipReason> {
    let call = proxy.servers.received[received_index].clone();
    let capability = get_input_capability(method).unwrap_or(method);
    if call.capabilities.get(capability).is_none() {
        return Err(SkipReason::not_applicable(format!(
            "the proxy does not declare `{capability}` to its server"
        )));
    }

    let first_message_index = proxy.servers.received.len();
    let id = RawJson::from_value(&format!("ask-{first_message_index}-{received_index}"));
    if call.revision.is_modern() {
        let result = RawObject::default()
            .with("resultType", RawJson::from_value("input_required"))
            .with(
                "inputRequests",
                RawObject::default().with(INPUT_KEY, build_input_request(method, params)),
            )
            .with("requestState", RawJson::from_value(REQUEST_STATE));
        proxy
            .servers
            .send_response(received_index, Ok(result.into()));
    } else {
        proxy.servers.send_message(
            call.server_index,
            call.reply_to,
            frame::encode_request(&id, method, Some(&params.into())),
        );
    }
    Ok(SentInputRequest {
        call_received_index: received_index,
        first_message_index,
        id,
    })
}

/// Returns the input request that `call_request`'s client received, an error if delivery failed, or
/// `None` if it is in transit.
fn find_delivered_request(
    proxy: &ProxyInstance,
    call_request: &RequestHandle,
    sent: &SentInputRequest,
    method: &str,
    first_message_index: usize,
) -> Option<Result<DeliveredInputRequest, DeliveryError>> {
    let is_modern_client = proxy.clients.revision.is_modern();
    let mut new_messages = proxy.clients.iter_received_since(first_message_index);
    if let Some((client, request)) =
        new_messages.find(|(_, message)| message.has_method(method) && message.is_request())
    {
        if *client != call_request.client_index {
            return Some(Err(DeliveryError::WrongClient));
        }
        if is_modern_client {
            return Some(Err(DeliveryError::RequestInStatelessEra));
        }
        let form = InputRequestForm::Request(request.id.clone()?);
        return Some(Ok(DeliveredInputRequest {
            form,
            json: request.json.clone(),
        }));
    }

    match proxy.clients.find_response(call_request) {
        Some(Ok(response)) => match parse_input_required(&response) {
            Some(delivered) if is_modern_client => Some(Ok(delivered)),
            _ => Some(Err(DeliveryError::CallEnded(response.json))),
        },
        Some(Err(error)) => Some(Err(error)),
        None => {
            let response = &proxy.servers.received[find_response_index(proxy, sent)?];
            Some(Err(DeliveryError::InputAnsweredByProxy(
                response.message.json.clone(),
            )))
        }
    }
}

/// Returns the first input request in an `input_required` result.
fn parse_input_required(response: &ProxyMessage) -> Option<DeliveredInputRequest> {
    let result = response.get_result()?;
    let requests = result.get("inputRequests")?.to_object()?;
    let (key, request) = requests.iter().next()?;
    let form = InputRequestForm::InputRequired {
        key: key.parse_as().ok()?,
        state: result.get("requestState"),
    };
    Some(DeliveredInputRequest {
        form,
        json: request.clone(),
    })
}

/// Returns the index in `MockServers::received` of the response to `sent`, or of the retry that
/// contains the response.
fn find_response_index(proxy: &ProxyInstance, sent: &SentInputRequest) -> Option<usize> {
    let call = &proxy.servers.received[sent.call_received_index];
    let offset = proxy.servers.received[sent.first_message_index..]
        .iter()
        .position(|received| {
            if call.revision.is_modern() {
                received.is_held && received.message.method == call.message.method
            } else {
                received.message.is_response_to(&sent.id)
            }
        })?;
    Some(sent.first_message_index + offset)
}

/// Sends the client's `reply` to the pending input request of a call, and waits until it reaches
/// the server.
pub async fn send_input_response(
    state: &mut CheckState<'_>,
    call_index: usize,
    reply: Reply,
) -> StepResult {
    let call = &mut state.calls[call_index];
    let Some(ReceivedInputRequest { sent, form }) = call.input_request.take() else {
        return Err(SkipReason::blocked(
            "a step responds to an input request that no earlier step sent",
        ));
    };
    let (member_name, payload) = match &reply {
        Ok(result) => ("result", result),
        Err(error) => ("error", &error.0),
    };

    match form {
        InputRequestForm::Request(id) => {
            state
                .proxy
                .clients
                .send_response(call.request.client_index, &id, &reply)
        }
        InputRequestForm::InputRequired {
            key,
            state: request_state,
        } => {
            let mut params = call.params.clone().with(
                "inputResponses",
                RawObject::default().with(&key, payload.clone()),
            );
            if let Some(request_state) = request_state {
                params.set("requestState", request_state);
            }
            call.request = state.proxy.clients.send_request(
                call.request.client_index,
                None,
                call.method,
                params,
            );
        }
    }

    let mut expected = RawObject::default().with(member_name, payload.clone());
    if state.proxy.servers.received[sent.call_received_index]
        .revision
        .is_modern()
    {
        expected.set("requestState", RawJson::from_value(REQUEST_STATE));
    }
    Ok(ForwardedMessage {
        sent: Some(expected.into()),
        received: wait_for_input_response(state, call_index, &sent).await,
    })
}

/// Waits until the server receives the response to `sent`. A retry is converted to
/// `{result, requestState}`, so that a check can use the same paths in both eras.
async fn wait_for_input_response(
    state: &mut CheckState<'_>,
    call_index: usize,
    sent: &SentInputRequest,
) -> Result<RawJson, DeliveryError> {
    let call = &mut state.calls[call_index];
    let find_outcome = |proxy: &ProxyInstance| match find_response_index(proxy, sent) {
        Some(index) => Some(Ok(index)),
        None => proxy
            .clients
            .find_early_end(&call.request, DeliveryError::CallEnded)
            .map(Err),
    };
    let received_index = state.proxy.wait_for_delivery(find_outcome).await?;

    let message = &state.proxy.servers.received[received_index].message;
    let is_retry = message.method.is_some();
    if !is_retry {
        return Ok(message.json.clone());
    }

    // Later steps respond to the retry.
    call.received_index = received_index;
    let params = message.get_params();
    let mut response = RawObject::default();
    if let Some(result) = params
        .get("inputResponses")
        .and_then(|responses| responses.get(INPUT_KEY))
    {
        response.set("result", result);
    }
    if let Some(request_state) = params.get("requestState") {
        response.set("requestState", request_state.clone());
    }
    Ok(response.into())
}

/// Requests the client's roots from the server of a call. The outcome is the response that the
/// server receives. The request does not have to reach the client, because a proxy may respond with
/// roots that it fetched earlier.
pub async fn request_roots(state: &mut CheckState<'_>, call_index: usize) -> StepResult {
    let proxy = &mut *state.proxy;
    let call = &mut state.calls[call_index];
    let sent = send_input_request(
        proxy,
        call.received_index,
        "roots/list",
        RawObject::default(),
    )?;

    let has_progressed = |proxy: &ProxyInstance| {
        proxy.clients.find_response(&call.request).is_some()
            || find_response_index(proxy, &sent).is_some()
    };
    let is_timed_out = !proxy.wait_until(proxy.timeout, has_progressed).await;
    if is_timed_out {
        return Ok(ForwardedMessage::not_delivered(
            proxy.explain_missing_message(DeliveryError::Timeout(proxy.timeout)),
        ));
    }

    // A legacy client responds to `roots/list` automatically. A stateless client has to retry the
    // call.
    if let Some(Ok(response)) = proxy.clients.find_response(&call.request)
        && let Some(DeliveredInputRequest { form, .. }) = parse_input_required(&response)
    {
        call.input_request = Some(ReceivedInputRequest { sent, form });
        return send_input_response(state, call_index, Ok(build_roots_result())).await;
    }
    let expected = RawObject::default().with("result", build_roots_result());
    Ok(ForwardedMessage {
        sent: Some(expected.into()),
        received: wait_for_input_response(state, call_index, &sent).await,
    })
}

/// Sends an error response to each input request that no step has responded to.
pub fn reject_pending_input_requests(state: &mut CheckState<'_>) {
    for call in &state.calls {
        if let Some(ReceivedInputRequest {
            form: InputRequestForm::Request(id),
            ..
        }) = &call.input_request
        {
            let error = RpcError::new(code::INTERNAL_ERROR, "The check has ended");
            state
                .proxy
                .clients
                .send_response(call.request.client_index, id, &Err(error));
        }
    }
}
