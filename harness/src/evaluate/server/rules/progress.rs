//! Rules about progress notifications.

use std::collections::HashMap;

use mcproof_wire::protocol::meta;
use mcproof_wire::support::pattern::{format_value, is_equal};
use serde_json::Value;

use super::RuleTable;
use crate::evaluate::finding_collector::FindingCollector;
use crate::evaluate::server::message_order::was_sent_after;
use crate::evaluate::traffic_index::TrafficIndex;
use crate::evaluate::traffic_refs::{ExchangeRef, MessageRef, TrafficLocation};
use crate::transcript::{Label, MessageKind};

pub const RULES: RuleTable = &[
    ("progress-token-is-ours", check_progress_token),
    ("progress-increases", check_progress_increases),
    ("progress-stops", check_progress_stops),
    ("progress-on-own-stream", check_progress_stream),
    ("task-progress-is-tagged", check_task_progress_is_tagged),
    ("task-progress-stops", check_task_progress_stops),
    ("progress-within-total", check_progress_within_total),
];

const PROGRESS_METHOD: &str = "notifications/progress";

/// A progress notification, and the request whose token it has.
struct Progress<'a> {
    message: MessageRef<'a>,
    request: ExchangeRef<'a>,
    /// The location of the notification, with the subject of the request.
    location: TrafficLocation<'a>,
}

fn iter_progress<'a>(traffic: &TrafficIndex<'a>) -> impl Iterator<Item = Progress<'a>> {
    traffic
        .iter_messages_with_method(PROGRESS_METHOD)
        .filter_map(|message| {
            let request = find_progress_request(message)?;
            let location = message
                .get_location()
                .with_subject(request.get_location().subject);
            Some(Progress {
                message,
                request,
                location,
            })
        })
}

/// Returns the latest request before `message` that has its progress token.
fn find_progress_request(message: MessageRef<'_>) -> Option<ExchangeRef<'_>> {
    let token = message.get_params().get(meta::PROGRESS_TOKEN)?;
    message.iter_connection_exchanges().rfind(|request| {
        request.line_index < message.line_index
            && get_request_token(*request)
                .is_some_and(|request_token| is_equal(request_token, token))
    })
}

fn get_request_token(request: ExchangeRef<'_>) -> Option<&Value> {
    request.get_exchange().get_params()["_meta"].get(meta::PROGRESS_TOKEN)
}

fn check_progress_token(traffic: &TrafficIndex<'_>, collector: &mut FindingCollector) {
    collector.add_examined_count(traffic.iter_labeled(Label::Call).count());
    for message in traffic.iter_messages_with_method(PROGRESS_METHOD) {
        let Some(token) = message.get_params().get(meta::PROGRESS_TOKEN) else {
            continue;
        };
        let has_request = find_progress_request(message).is_some();
        collector.require(
            message.get_location(),
            has_request,
            "a token exactly as a request sent it",
            || token.to_string(),
        );
    }
}

fn check_progress_increases(traffic: &TrafficIndex<'_>, collector: &mut FindingCollector) {
    let mut latest_values = HashMap::new();
    for Progress {
        message,
        request,
        location,
    } in iter_progress(traffic)
    {
        let Some(value) = message.get_params()["progress"].as_f64() else {
            continue;
        };
        let previous = latest_values.insert(
            (
                message.transcript.id,
                request.index,
                message.carrier_exchange,
            ),
            value,
        );
        let has_increased = previous.is_none_or(|previous| value > previous);
        let expected = format!("progress above {}", previous.unwrap_or_default());
        collector.require(location, has_increased, &expected, || value.to_string());
    }
}

fn check_progress_stops(traffic: &TrafficIndex<'_>, collector: &mut FindingCollector) {
    for Progress {
        message,
        request,
        location,
    } in iter_progress(traffic)
    {
        // A task continues after its response, and another check covers a cancelled request.
        if request.get_result().get("task").is_some() || request.cancellation_line_index.is_some() {
            continue;
        }
        let is_late = request
            .get_first_reply()
            .is_some_and(|reply| was_sent_after(message, reply));
        collector.require(location, !is_late, "no progress after the response", || {
            format_value(Some(message.get_params()))
        });
    }
}

fn check_progress_stream(traffic: &TrafficIndex<'_>, collector: &mut FindingCollector) {
    for Progress {
        message,
        request,
        location,
    } in iter_progress(traffic)
    {
        if request.get_params().get("task").is_some() || request.cancellation_line_index.is_some() {
            continue;
        }
        let is_on_get_stream = message
            .get_carrier()
            .is_some_and(|stream| stream.kind == MessageKind::Http && !stream.is_replay());
        collector.require(
            location,
            !is_on_get_stream,
            "progress on the stream of its request",
            || "it on the GET stream".into(),
        );
    }
}

fn check_progress_within_total(traffic: &TrafficIndex<'_>, collector: &mut FindingCollector) {
    for Progress {
        message, location, ..
    } in iter_progress(traffic)
    {
        let params = message.get_params();
        if let Some(value) = params["progress"].as_f64()
            && let Some(total) = params["total"].as_f64()
        {
            let expected = format!("progress of at most the total, {total}");
            collector.require(location, value <= total, &expected, || value.to_string());
        }
    }
}

fn get_task_id(request: ExchangeRef<'_>) -> Option<&Value> {
    request.get_result()["task"].get("taskId")
}

/// Counts the requests that had a progress token and became a task.
fn count_tasks_with_token(traffic: &TrafficIndex<'_>) -> usize {
    traffic
        .iter_exchanges()
        .filter(|&request| get_task_id(request).is_some() && get_request_token(request).is_some())
        .count()
}

/// Iterates over the progress that arrived after its request had become a task, each with the
/// task's id.
fn iter_task_progress<'a>(
    traffic: &TrafficIndex<'a>,
) -> impl Iterator<Item = (Progress<'a>, &'a Value)> {
    iter_progress(traffic).filter_map(|progress| {
        let task_id = get_task_id(progress.request)?;
        (!progress
            .request
            .is_in_flight_at(progress.message.line_index))
        .then_some((progress, task_id))
    })
}

fn check_task_progress_is_tagged(traffic: &TrafficIndex<'_>, collector: &mut FindingCollector) {
    collector.add_examined_count(count_tasks_with_token(traffic));
    for (progress, task_id) in iter_task_progress(traffic) {
        let params = progress.message.get_params();
        let is_tagged = params["_meta"][meta::RELATED_TASK]["taskId"] == *task_id;
        collector.require(
            progress.location,
            is_tagged,
            "related-task metadata with the task's id",
            || format_value(Some(params)),
        );
    }
}

fn check_task_progress_stops(traffic: &TrafficIndex<'_>, collector: &mut FindingCollector) {
    collector.add_examined_count(count_tasks_with_token(traffic));
    for (progress, task_id) in iter_task_progress(traffic) {
        let message = progress.message;
        let reports_end = |exchange: &ExchangeRef<'_>| {
            let result = exchange.get_result();
            result["taskId"] == *task_id
                && matches!(
                    result["status"].as_str(),
                    Some("completed" | "failed" | "cancelled")
                )
        };
        let final_response = message
            .iter_connection_exchanges()
            .find(reports_end)
            .and_then(ExchangeRef::get_first_reply);
        let is_late = final_response.is_some_and(|response| was_sent_after(message, response));
        collector.require(
            progress.location,
            !is_late,
            "no progress once the task has ended",
            || format_value(Some(message.get_params())),
        );
    }
}
