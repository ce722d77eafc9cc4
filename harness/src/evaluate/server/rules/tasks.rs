//! Rules of the Tasks extension that compare several messages about one task.

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use mcproof_wire::code;
use mcproof_wire::protocol::extension::TASKS;
use mcproof_wire::support::pattern::format_value;
use serde_json::Value;

use super::RuleTable;
use super::subscriptions::find_subscription;
use crate::evaluate::finding_collector::FindingCollector;
use crate::evaluate::traffic_index::TrafficIndex;
use crate::evaluate::traffic_refs::{ExchangeRef, TrafficLocation, get_timestamp, iter_exchanges};
use crate::transcript::{Label, get_array_items};

pub const RULES: RuleTable = &[
    ("task-exists-at-once", check_task_exists_immediately),
    ("task-is-kept", check_task_is_retained),
    ("task-ids-differ", check_task_ids_unique),
    ("task-keys-are-not-reused", check_input_keys_not_reused),
    ("task-tool-error-completes", check_tool_error_completes_task),
    ("task-only-tool-says-so", check_task_only_tool_error),
    (
        "task-notices-are-requested",
        check_notifications_are_requested,
    ),
];

/// A task that the exploration created.
struct ObservedTask<'a> {
    call: ExchangeRef<'a>,
    id: &'a Value,
    /// The `tasks/get` requests that were sent before any cancellation.
    polls: Vec<ExchangeRef<'a>>,
}

impl<'a> ObservedTask<'a> {
    fn iter_all(traffic: &TrafficIndex<'a>) -> impl Iterator<Item = Self> {
        traffic
            .iter_labeled(Label::CallWithExtensions)
            .filter_map(Self::from_call)
    }

    /// Returns `None` if `call` did not return a task.
    fn from_call(call: ExchangeRef<'a>) -> Option<Self> {
        let result = call.get_result();
        let id = &result["taskId"];
        if result["resultType"] != "task" || !id.is_string() {
            return None;
        }

        let later_exchanges =
            iter_exchanges(call.transcript).skip_while(|exchange| exchange.index < call.index);
        let polls = later_exchanges.filter(|exchange| {
            exchange.label == Label::TaskGet && exchange.get_params()["taskId"] == *id
        });
        Some(Self {
            call,
            id,
            polls: polls.collect(),
        })
    }

    /// Returns the location of `exchange`. Its subject is the tool, since the task's id differs in
    /// each run.
    fn get_location(&self, exchange: ExchangeRef<'a>) -> TrafficLocation<'a> {
        exchange
            .get_location()
            .with_subject(self.call.get_location().subject)
    }

    fn get_last_state(&self) -> &'a Value {
        self.polls
            .last()
            .map_or(&Value::Null, |poll| poll.get_result())
    }

    /// Returns the last calls of the same tool by the clients without and with capabilities,
    /// neither of which declares the extension.
    fn find_calls_without_extension(
        &self,
        traffic: &TrafficIndex<'a>,
    ) -> Option<[ExchangeRef<'a>; 2]> {
        let find_last_call = |label| {
            traffic
                .iter_labeled(label)
                .filter(|exchange| exchange.subject == self.call.subject)
                .last()
        };
        Some([
            find_last_call(Label::Call)?,
            find_last_call(Label::CallWithClientCapabilities)?,
        ])
    }
}

fn check_task_exists_immediately(traffic: &TrafficIndex<'_>, collector: &mut FindingCollector) {
    for task in ObservedTask::iter_all(traffic) {
        if let Some(poll) = task.polls.first() {
            collector.require_response(
                *poll,
                poll.get_result()["taskId"] == *task.id,
                "the task that the handle names",
            );
        }
    }
}

fn check_task_is_retained(traffic: &TrafficIndex<'_>, collector: &mut FindingCollector) {
    for task in ObservedTask::iter_all(traffic) {
        let transcript = task.call.transcript;
        for (previous_poll, poll) in task.polls.iter().zip(task.polls.iter().skip(1)) {
            // An upper bound on the task's age: the time from the `tools/call` request to the
            // `tasks/get` response.
            let age = get_timestamp(transcript, poll.get_location().line_index)
                - get_timestamp(transcript, task.call.line_index);
            let has_expired = previous_poll.get_result()["ttlMs"]
                .as_u64()
                .is_some_and(|ttl| age >= Duration::from_millis(ttl));
            let is_valid =
                has_expired || poll.get_response()["error"]["code"] != code::INVALID_PARAMS;
            collector.require(
                task.get_location(*poll),
                is_valid,
                "the task, whose ttlMs has not passed",
                || format_value(Some(poll.get_response())),
            );
        }
    }
}

fn check_task_ids_unique(traffic: &TrafficIndex<'_>, collector: &mut FindingCollector) {
    // A repeated call of the same tool may return the same task.
    let mut tools_by_task_id = HashMap::new();
    for task in ObservedTask::iter_all(traffic) {
        let tool = task.call.get_location().subject;
        let is_unique = *tools_by_task_id.entry(task.id).or_insert(tool) == tool;
        collector.require(
            task.call.get_location(),
            is_unique,
            "an id that no other task has",
            || task.id.to_string(),
        );
    }
}

/// Requires a new key for each input request of a task. A key that stays in `inputRequests` with
/// the same request is not a reuse, since the server may take time to apply the client's response.
fn check_input_keys_not_reused(traffic: &TrafficIndex<'_>, collector: &mut FindingCollector) {
    for task in ObservedTask::iter_all(traffic) {
        let mut first_requests = HashMap::new();
        let mut closed_keys = HashSet::new();
        for poll in task
            .polls
            .iter()
            .filter(|poll| poll.get_result().is_object())
        {
            let open_requests = &poll.get_result()["inputRequests"];
            for (key, request) in open_requests.as_object().into_iter().flatten() {
                let first_request = *first_requests.entry(key).or_insert(request);
                let is_reused = first_request != request || closed_keys.contains(key);
                collector.require(
                    task.get_location(*poll),
                    !is_reused,
                    "a new key for each request",
                    || format!("`{key}` again"),
                );
            }
            closed_keys.extend(
                first_requests
                    .keys()
                    .copied()
                    .filter(|key| open_requests.get(key).is_none()),
            );
        }
    }
}

/// Returns the text of the result of `call`, if it is an `isError` result.
fn get_tool_error_text(call: ExchangeRef<'_>) -> Option<&str> {
    let result = call.get_result();
    let text = result["content"][0]["text"].as_str()?;
    (result["isError"] == true && !text.is_empty()).then_some(text)
}

/// Requires that a tool error does not give its task the status `failed`. A task's error counts as
/// a tool error if the same call without a task returns that message with `isError`.
fn check_tool_error_completes_task(traffic: &TrafficIndex<'_>, collector: &mut FindingCollector) {
    for task in ObservedTask::iter_all(traffic) {
        let Some(poll) = task.polls.last() else {
            continue;
        };
        let state = task.get_last_state();
        let tool_error = task
            .find_calls_without_extension(traffic)
            .and_then(|[_, capable_call]| get_tool_error_text(capable_call));

        let has_tool_error_message =
            tool_error.is_some_and(|text| state["error"]["message"] == text);
        if has_tool_error_message || state["result"]["isError"] == true {
            let expected = "`completed`, with the tool's error as its result";
            collector.require(
                task.get_location(*poll),
                state["status"] != "failed",
                expected,
                || format_value(Some(state)),
            );
        }
    }
}

/// If a tool succeeds as a task, and fails for both clients without the extension, it requires the
/// extension.
fn check_task_only_tool_error(traffic: &TrafficIndex<'_>, collector: &mut FindingCollector) {
    let has_failed = |exchange: &ExchangeRef<'_>| {
        exchange.get_response()["error"].is_object() || exchange.get_result()["isError"] == true
    };
    for task in ObservedTask::iter_all(traffic) {
        let Some([bare_call, capable_call]) = task.find_calls_without_extension(traffic) else {
            continue;
        };
        let state = task.get_last_state();
        let has_task_succeeded =
            state["status"] == "completed" && state["result"]["isError"] != true;
        if !has_task_succeeded || !has_failed(&bare_call) || !has_failed(&capable_call) {
            continue;
        }

        let error = &capable_call.get_response()["error"];
        let names_extension =
            error["data"]["requiredCapabilities"]["extensions"][TASKS].is_object();
        let is_valid = error["code"] == code::MISSING_CAPABILITY && names_extension;
        collector.require_response(
            capable_call,
            is_valid,
            "the error -32021, which names the extension",
        );
    }
}

fn check_notifications_are_requested(traffic: &TrafficIndex<'_>, collector: &mut FindingCollector) {
    collector.add_examined_count(traffic.iter_labeled(Label::TaskListen).count());
    for message in traffic.iter_messages_with_method("notifications/tasks") {
        let id = &message.get_params()["taskId"];
        let requests_task = |listen: ExchangeRef<'_>| {
            get_array_items(&listen.get_params()["notifications"]["taskIds"]).contains(id)
        };
        let expected = "a task that its subscriptions/listen request names";
        collector.require(
            message.get_location(),
            find_subscription(message).is_some_and(requests_task),
            expected,
            || format_value(Some(message.get_params())),
        );
    }
}
