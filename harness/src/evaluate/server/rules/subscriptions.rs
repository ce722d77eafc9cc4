//! Rules about change notifications: `subscriptions/listen` in the stateless era, and
//! `resources/subscribe` before it.

use mcproof_wire::support::pattern::{format_value, is_equal};
use serde_json::Value;

use super::RuleTable;
use crate::evaluate::finding_collector::FindingCollector;
use crate::evaluate::traffic_index::TrafficIndex;
use crate::evaluate::traffic_refs::{ExchangeRef, MessageRef};
use crate::transcript::{MessageKind, get_array_items};

pub const RULES: RuleTable = &[
    ("changes-are-tagged", check_changes_are_tagged),
    (
        "only-what-was-requested",
        check_only_requested_notifications,
    ),
    ("acknowledges-a-subset", check_acknowledges_subset),
    (
        "silent-after-unsubscribing",
        check_silent_after_unsubscribing,
    ),
    (
        "cancels-only-subscriptions",
        check_cancels_only_subscriptions,
    ),
    (
        "cancels-only-own-requests",
        check_cancels_only_server_requests,
    ),
    (
        "updates-only-when-subscribed",
        check_updates_only_when_subscribed,
    ),
];

const LISTEN: &str = "subscriptions/listen";
const ACKNOWLEDGED: &str = "notifications/subscriptions/acknowledged";
const UPDATED: &str = "notifications/resources/updated";

/// Returns the member of a subscription filter that requests notifications with `method`.
fn get_filter_key(method: &str) -> Option<&'static str> {
    match method {
        "notifications/tools/list_changed" => Some("toolsListChanged"),
        "notifications/prompts/list_changed" => Some("promptsListChanged"),
        "notifications/resources/list_changed" => Some("resourcesListChanged"),
        UPDATED => Some("resourceSubscriptions"),
        _ => None,
    }
}

fn find_listen_request<'a>(message: MessageRef<'a>, id: &Value) -> Option<ExchangeRef<'a>> {
    message.iter_connection_exchanges().rfind(|exchange| {
        exchange.method() == LISTEN
            && exchange.line_index < message.line_index
            && is_equal(&exchange.request["id"], id)
    })
}

/// Returns the `subscriptions/listen` request whose stream carried `message`, or else whose id
/// `message` is tagged with.
pub fn find_subscription(message: MessageRef<'_>) -> Option<ExchangeRef<'_>> {
    message
        .get_carrier()
        .filter(|exchange| exchange.method() == LISTEN)
        .or_else(|| find_listen_request(message, message.get_subscription_id()?))
}

fn check_changes_are_tagged(traffic: &TrafficIndex<'_>, collector: &mut FindingCollector) {
    for message in traffic.iter_messages() {
        let needs_tag = message
            .get_method()
            .is_some_and(|method| method == ACKNOWLEDGED || get_filter_key(method).is_some());
        if !needs_tag {
            continue;
        }

        let tagged_request = message
            .get_subscription_id()
            .and_then(|id| find_listen_request(message, id));
        let is_valid = tagged_request.is_some_and(|request| {
            message
                .carrier_exchange
                .is_none_or(|carrier_index| carrier_index == request.index)
        });
        collector.require(
            message.get_location(),
            is_valid,
            "the id of its subscriptions/listen request as subscriptionId",
            || format_value(message.get_subscription_id()),
        );
    }
}

/// Returns whether a subscription to `subscribed` covers `updated`, which may be a part of that
/// resource.
fn covers_uri(subscribed: &Value, updated: &Value) -> bool {
    subscribed
        .as_str()
        .zip(updated.as_str())
        .is_none_or(|(subscribed, updated)| updated.starts_with(subscribed))
}

fn check_only_requested_notifications(
    traffic: &TrafficIndex<'_>,
    collector: &mut FindingCollector,
) {
    for message in traffic.iter_messages() {
        let Some(method) = message.message.get_method() else {
            continue;
        };
        let Some(listen) = find_subscription(message) else {
            continue;
        };
        let filter = &listen.get_exchange().get_params()["notifications"];
        let is_requested = match get_filter_key(method) {
            Some(key) if method == UPDATED => get_array_items(&filter[key])
                .iter()
                .any(|uri| covers_uri(uri, &message.get_params()["uri"])),
            Some(key) => filter[key] == true,
            None => !matches!(method, "notifications/message" | "notifications/progress"),
        };
        collector.require(
            message.get_location(),
            is_requested,
            &format!("only what the filter {filter} asks for"),
            || method.into(),
        );
    }
}

fn check_acknowledges_subset(traffic: &TrafficIndex<'_>, collector: &mut FindingCollector) {
    for message in traffic.iter_messages_with_method(ACKNOWLEDGED) {
        let Some(listen) = find_subscription(message) else {
            continue;
        };
        let requested = &listen.get_exchange().get_params()["notifications"];
        let granted = &message.get_params()["notifications"];

        let is_requested = |(key, value): (&String, &Value)| match value {
            Value::Array(uris) => uris
                .iter()
                .all(|uri| get_array_items(&requested[key]).contains(uri)),
            flag => *flag != true || requested[key] == true,
        };
        collector.require(
            message.get_location(),
            granted.as_object().into_iter().flatten().all(is_requested),
            &format!("a subset of {requested}"),
            || granted.to_string(),
        );
    }
}

/// Requires no change notification after the server has read a subscription's cancellation. The
/// first response to a later request shows that it has.
fn check_silent_after_unsubscribing(traffic: &TrafficIndex<'_>, collector: &mut FindingCollector) {
    collector.add_examined_count(
        traffic
            .iter_exchanges()
            .filter(|exchange| {
                exchange.method() == LISTEN && exchange.cancellation_line_index.is_some()
            })
            .count(),
    );

    for message in traffic.iter_messages() {
        let Some(listen) = find_subscription(message) else {
            continue;
        };
        let response_after_cancellation =
            listen
                .cancellation_line_index
                .and_then(|cancellation_line| {
                    let mut later_exchanges = message
                        .iter_connection_exchanges()
                        .filter(|exchange| exchange.line_index > cancellation_line);
                    later_exchanges.find_map(ExchangeRef::get_first_reply)
                });

        let is_change = message.get_method().and_then(get_filter_key).is_some();
        let is_late = is_change
            && response_after_cancellation
                .is_some_and(|response| response.line_index < message.line_index);
        collector.require(
            message.get_location(),
            !is_late,
            "nothing on a cancelled subscription",
            || format_value(Some(&message.value)),
        );
    }
}

fn check_cancels_only_subscriptions(traffic: &TrafficIndex<'_>, collector: &mut FindingCollector) {
    collector.add_examined_count(1);
    for message in traffic.iter_messages_with_method("notifications/cancelled") {
        let id = &message.get_params()["requestId"];
        collector.require(
            message.get_location(),
            find_listen_request(message, id).is_some(),
            "the id of a subscriptions/listen request",
            || id.to_string(),
        );
    }
}

fn check_cancels_only_server_requests(
    traffic: &TrafficIndex<'_>,
    collector: &mut FindingCollector,
) {
    collector.add_examined_count(1);
    for message in traffic.iter_messages_with_method("notifications/cancelled") {
        let Some(id) = message.get_params().get("requestId") else {
            continue;
        };
        let is_server_request = message
            .transcript
            .messages
            .iter()
            .any(|other| !other.is_response() && other.value["id"] == *id);
        collector.require(
            message.get_location(),
            is_server_request,
            "the id of a request that the server sent",
            || id.to_string(),
        );
    }
}

fn check_updates_only_when_subscribed(
    traffic: &TrafficIndex<'_>,
    collector: &mut FindingCollector,
) {
    collector.add_examined_count(1);
    for update in traffic.iter_messages_with_method(UPDATED) {
        let uri = &update.get_params()["uri"];
        collector.require(
            update.get_location(),
            is_subscribed(update),
            "updates only while subscribed",
            || format!("one for {uri}"),
        );
    }
}

/// Returns whether the client may still have been subscribed to the resource when the server sent
/// `update`.
fn is_subscribed(update: MessageRef<'_>) -> bool {
    let is_earlier_request = |request: &ExchangeRef<'_>, method: &str| {
        request.method() == method
            && request.line_index < update.line_index
            && covers_uri(&request.get_params()["uri"], &update.get_params()["uri"])
    };
    let mut requests = update.iter_connection_exchanges();
    let Some(subscription) =
        requests.rfind(|request| is_earlier_request(request, "resources/subscribe"))
    else {
        return false;
    };

    // On a separate stream, the update may already have been in transit when the subscription
    // ended.
    let is_on_separate_stream = update
        .get_carrier()
        .is_some_and(|carrier| carrier.kind != MessageKind::Request);
    let ends_subscription = |request: ExchangeRef<'_>| {
        is_earlier_request(&request, "resources/unsubscribe")
            && request.line_index > subscription.line_index
            && request.get_result().is_object()
            && !request.is_in_flight_at(update.line_index)
    };
    is_on_separate_stream || !update.iter_connection_exchanges().any(ends_subscription)
}
