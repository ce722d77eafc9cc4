//! The steps for a server's notifications: progress and logs for a call, and changes that the
//! client subscribes to.

use bytes::Bytes;
use mcproof_wire::jsonrpc::frame;
use mcproof_wire::protocol::meta;
use mcproof_wire::protocol::method::ListKind;
use mcproof_wire::transport::server::{ChangeEvent, SubscriptionFilter};
use mcproof_wire::{RawJson, RawObject};
use serde_json::json;

use crate::load::steps::proxy::parse_list_name;
use crate::mock_server::SUBSCRIPTION_ACKNOWLEDGED;
use crate::run::proxy::check_state::{CheckState, PendingNotification, StepResult};
use crate::run::proxy::proxy_instance::ProxyInstance;
use crate::transcript::proxy::{DeliveryError, ForwardedMessage, ProxyMessage};
use crate::transcript::{SkipReason, has_capability};

const PROGRESS_METHOD: &str = "notifications/progress";
const BURST_LENGTH: usize = 20;

/// A list or a resource that can change.
struct Topic {
    /// The change with the server's URI, and with the URI that the proxy exposes.
    server_change: ChangeEvent,
    client_change: ChangeEvent,
    /// The capability that the proxy needs in order to relay the change.
    capability: String,
}

fn expect_notification(
    proxy: &ProxyInstance,
    method: &str,
    client: usize,
    marker: &str,
) -> PendingNotification {
    PendingNotification {
        method: method.into(),
        client_index: client,
        first_message_index: proxy.clients.count_received(),
        marker: marker.into(),
    }
}

/// Returns `None` while the notification has reached no client.
fn find_notification(
    proxy: &ProxyInstance,
    expected: &PendingNotification,
) -> Option<Result<RawJson, DeliveryError>> {
    let mut new_messages = proxy
        .clients
        .iter_received_since(expected.first_message_index);
    let (client, message) = new_messages.find(|(_, message)| {
        message.has_method(&expected.method) && message.json.as_text().contains(&expected.marker)
    })?;
    if *client != expected.client_index {
        return Some(Err(DeliveryError::WrongClient));
    }
    Some(Ok(message.json.clone()))
}

pub async fn wait_for_notification(
    proxy: &mut ProxyInstance,
    expected: &PendingNotification,
) -> Result<RawJson, DeliveryError> {
    let outcome = proxy
        .wait_with_probes(|proxy| find_notification(proxy, expected))
        .await;
    outcome.unwrap_or_else(|| Err(proxy.explain_missing_message(DeliveryError::NothingArrived)))
}

/// Sends a progress or log notification for the call at `received_index`, and returns its text.
/// Fails if the request that the server received did not enable such notifications.
fn send_call_notification(
    proxy: &mut ProxyInstance,
    received_index: usize,
    method: &str,
    mut params: RawObject,
) -> Result<Bytes, DeliveryError> {
    let call = proxy.servers.received[received_index].clone();
    let request_meta = call
        .message
        .get_params()
        .get_object("_meta")
        .unwrap_or_default();
    if method == PROGRESS_METHOD {
        let token = request_meta
            .get(meta::PROGRESS_TOKEN)
            .ok_or(DeliveryError::MissingProgressToken)?;
        params.set(meta::PROGRESS_TOKEN, token.clone());
    } else if call.revision.is_modern() && request_meta.get(meta::LOG_LEVEL).is_none() {
        return Err(DeliveryError::MissingLogLevel);
    }

    let text = frame::encode_notification(method, Some(&params.into()));
    proxy
        .servers
        .send_message(call.server_index, call.reply_to, text.clone());
    Ok(text)
}

/// Sends a notification for a call, and waits until it reaches the client. With `is_deferred`, it
/// waits only briefly, and leaves the notification in `state.deferred_notification`.
pub async fn send_notification(
    state: &mut CheckState<'_>,
    call_index: usize,
    method: &str,
    params: RawObject,
    is_deferred: bool,
) -> StepResult {
    let proxy = &mut *state.proxy;
    let call = &state.calls[call_index];
    let marker = if params.to_json().as_text().contains(&state.marker) {
        &state.marker
    } else {
        ""
    };
    let expected = expect_notification(proxy, method, call.request.client_index, marker);
    let text = match send_call_notification(proxy, call.received_index, method, params) {
        Ok(text) => text,
        Err(error) => return Ok(ForwardedMessage::not_delivered(error)),
    };
    if !is_deferred {
        return Ok(ForwardedMessage::new(
            &text,
            wait_for_notification(proxy, &expected).await,
        ));
    }

    // A proxy may drop a notification that it handles after the response, so delay the next step a
    // little.
    proxy
        .wait_for_value(proxy.timeout / 10, |proxy| {
            find_notification(proxy, &expected)
        })
        .await;
    state.deferred_notification = Some(expected);
    Ok(ForwardedMessage::new(&text, Err(DeliveryError::NotAwaited)))
}

/// Sends many progress notifications at once. A proxy may drop some, so the outcome reports only
/// their order.
pub async fn send_progress_burst(state: &mut CheckState<'_>, call_index: usize) -> StepResult {
    let proxy = &mut *state.proxy;
    let first_message_index = proxy.clients.count_received();
    for progress in 1..=BURST_LENGTH {
        let params = RawObject::default().with("progress", RawJson::from_value(&progress));
        let outcome = send_call_notification(
            proxy,
            state.calls[call_index].received_index,
            PROGRESS_METHOD,
            params,
        );
        outcome.map_err(|error| SkipReason::blocked(error.to_string()))?;
    }

    let find_whole_burst = |proxy: &ProxyInstance| {
        (list_progress_values(proxy, first_message_index).len() >= BURST_LENGTH).then_some(())
    };
    proxy.wait_with_probes(find_whole_burst).await;
    let values = list_progress_values(proxy, first_message_index);
    if values.len() < 2 {
        return Err(SkipReason::blocked(
            "fewer than two progress notifications arrived, so their order cannot be checked",
        ));
    }
    let is_increasing = values.is_sorted_by(|previous, next| previous < next);
    Ok(ForwardedMessage::from_observation(
        json!({"increases": is_increasing, "values": values}),
    ))
}

fn list_progress_values(proxy: &ProxyInstance, first_message_index: usize) -> Vec<f64> {
    let notifications = proxy
        .clients
        .iter_received_since(first_message_index)
        .filter(|(_, message)| message.has_method(PROGRESS_METHOD));
    notifications
        .filter_map(|(_, message)| message.get_params().get("progress")?.parse_as().ok())
        .collect()
}

/// Resolves `subject`, which is `tools`, `prompts`, `resources` or the name of a resource.
fn resolve_topic(proxy: &ProxyInstance, subject: &str) -> Result<Topic, SkipReason> {
    let change = match subject {
        "tools" => ChangeEvent::Tools,
        "prompts" => ChangeEvent::Prompts,
        "resources" => ChangeEvent::Resources,
        name => {
            return resolve_resource_topic(proxy, name)
                .ok_or_else(|| proxy.explain_unlisted_item(ListKind::RESOURCES, name));
        }
    };
    Ok(Topic {
        server_change: change.clone(),
        client_change: change,
        capability: format!("{subject}.listChanged"),
    })
}

fn resolve_resource_topic(proxy: &ProxyInstance, name: &str) -> Option<Topic> {
    let server_uri = proxy.servers.instances[0]
        .items
        .find_item(ListKind::RESOURCES, name)?
        .key
        .clone();
    let exposed_uri = proxy
        .get_exposed_name(0, ListKind::RESOURCES, name)?
        .parse_as()
        .ok()?;
    Some(Topic {
        server_change: ChangeEvent::Resource(server_uri),
        client_change: ChangeEvent::Resource(exposed_uri),
        capability: "resources.subscribe".into(),
    })
}

fn require_capability(proxy: &ProxyInstance, capability: &str) -> Result<(), SkipReason> {
    if !has_capability(&proxy.clients.transcript.handshake_result, capability) {
        return Err(SkipReason::not_applicable(format!(
            "the proxy does not offer `{capability}`"
        )));
    }
    Ok(())
}

/// Subscribes the first client to changes of `subject`, in the way of its era.
pub async fn subscribe_to_changes(state: &mut CheckState<'_>, subject: &str) -> StepResult {
    let proxy = &mut *state.proxy;
    let topic = resolve_topic(proxy, subject)?;
    if proxy.clients.revision.is_modern() {
        return open_subscription(state, &topic).await;
    }

    let ChangeEvent::Resource(uri) = &topic.client_change else {
        // A legacy client receives list changes without subscribing.
        return Ok(ForwardedMessage::from_observation(json!({})));
    };
    let params = RawObject::default().with("uri", RawJson::from_value(uri));
    let request = proxy
        .clients
        .send_request(0, None, "resources/subscribe", params);
    let response = proxy.wait_for_response(&request, proxy.timeout).await;
    Ok(ForwardedMessage::new(
        &request.text,
        response.and_then(ProxyMessage::require_result),
    ))
}

/// Sends `subscriptions/listen`, and waits for the acknowledgement.
async fn open_subscription(state: &mut CheckState<'_>, topic: &Topic) -> StepResult {
    let proxy = &mut *state.proxy;
    require_capability(proxy, &topic.capability)?;
    let mut filter = SubscriptionFilter::default();
    match &topic.client_change {
        ChangeEvent::Resource(uri) => filter.resource_subscriptions.push(uri.clone()),
        ChangeEvent::Tools => filter.tools_list_changed = true,
        ChangeEvent::Prompts => filter.prompts_list_changed = true,
        ChangeEvent::Resources => filter.resources_list_changed = true,
    }

    let expected = expect_notification(proxy, SUBSCRIPTION_ACKNOWLEDGED, 0, "");
    let params = RawObject::default().with("notifications", RawJson::from_value(&filter));
    let request = proxy
        .clients
        .send_request(0, None, "subscriptions/listen", params);
    state.subscriptions.push(request.clone());
    let find_outcome = |proxy: &ProxyInstance| {
        find_notification(proxy, &expected).or_else(|| {
            proxy
                .clients
                .find_early_end(&request, DeliveryError::UnexpectedResponse)
                .map(Err)
        })
    };
    let outcome = proxy.wait_for_delivery(find_outcome).await;

    if let Ok(acknowledgement) = &outcome {
        let granted_filter = parse_granted_filter(acknowledgement).unwrap_or_default();
        if !granted_filter.matches_change(&topic.client_change) {
            return Err(SkipReason::not_applicable(
                "the proxy did not grant the subscription",
            ));
        }
    }
    Ok(ForwardedMessage::new(&request.text, outcome))
}

fn parse_granted_filter(acknowledgement: &RawJson) -> Option<SubscriptionFilter> {
    acknowledgement
        .get("params")?
        .get("notifications")?
        .parse_as()
        .ok()
}

/// Changes `subject` at the first server, and waits until the notification reaches the first
/// client.
///
/// The change is made even if the proxy lacks the capability, so that a rule can check that it then
/// relays nothing.
pub async fn announce_change(proxy: &mut ProxyInstance, subject: &str) -> StepResult {
    let topic = resolve_topic(proxy, subject)?;
    // A proxy that starts servers lazily connects only for a call.
    proxy.probe_liveness(0).await;
    let capability_result = require_capability(proxy, &topic.capability);
    if capability_result.is_ok() {
        proxy
            .wait_with_probes(|proxy| {
                proxy.servers.instances[0]
                    .list_subscribers(&topic.server_change)
                    .pop()
            })
            .await;
    }

    if !matches!(topic.server_change, ChangeEvent::Resource(_))
        && let Ok(list) = parse_list_name(subject)
    {
        proxy.servers.instances[0].items.add_generated_item(list);
    }
    let first_message_index = proxy.clients.count_received();
    let sent_text = notify_subscribers(proxy, &topic.server_change);
    proxy.probe_liveness(0).await;

    capability_result?;
    let Some(sent_text) = sent_text else {
        return Ok(ForwardedMessage::not_delivered(
            DeliveryError::NotSubscribed {
                capability: topic.capability,
            },
        ));
    };
    Ok(ForwardedMessage::new(
        &sent_text,
        wait_for_change(proxy, &topic.client_change, first_message_index).await,
    ))
}

/// Sends `change` to each subscriber of the first server, and returns the last text that was sent.
fn notify_subscribers(proxy: &mut ProxyInstance, change: &ChangeEvent) -> Option<Bytes> {
    let mut last_text = None;
    for subscriber in proxy.servers.instances[0].list_subscribers(change) {
        let mut params = RawObject::default();
        if let ChangeEvent::Resource(uri) = change {
            params.set("uri", RawJson::from_value(uri));
        }
        if let Some(id) = subscriber.subscription_id {
            params.set_meta(meta::SUBSCRIPTION_ID, id);
        }

        let text = frame::encode_notification(change.get_method(), Some(&params.into()));
        proxy
            .servers
            .send_message(0, subscriber.address, text.clone());
        last_text = Some(text);
    }
    last_text
}

async fn wait_for_change(
    proxy: &mut ProxyInstance,
    change: &ChangeEvent,
    first_message_index: usize,
) -> Result<RawJson, DeliveryError> {
    // Any client may be notified of a change, so only the first client's messages are considered.
    let find_change = |proxy: &ProxyInstance| {
        let mut new_messages = proxy.clients.iter_received_since(first_message_index);
        let (_, message) = new_messages
            .find(|(client, message)| *client == 0 && message.has_method(change.get_method()))?;
        Some(message.clone())
    };
    let Some(message) = proxy.wait_with_probes(find_change).await else {
        return Err(proxy.explain_missing_message(DeliveryError::NothingArrived));
    };

    if let ChangeEvent::Resource(expected_uri) = change
        && message.get_params().get_str("uri").as_deref() != Some(expected_uri)
    {
        return Err(DeliveryError::WrongUri(message.json));
    }
    Ok(message.json)
}
