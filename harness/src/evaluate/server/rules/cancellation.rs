//! Rules about a tool call that the harness cancels while it runs.

use std::time::Duration;

use mcproof_wire::protocol::meta;
use mcproof_wire::support::pattern::format_value;

use super::RuleTable;
use crate::evaluate::finding_collector::FindingCollector;
use crate::evaluate::server::message_order::STREAM_SKEW;
use crate::evaluate::traffic_index::TrafficIndex;
use crate::evaluate::traffic_refs::{ExchangeRef, get_timestamp, iter_exchanges};
use crate::transcript::{CANCELLED_CALL_PROGRESS_TOKEN, Label, MIN_LONG_CALL_DURATION, Message};

pub const RULES: RuleTable = &[
    ("silent-after-cancel", check_silent_after_cancel),
    ("answers-while-working", check_responds_during_call),
];

/// The minimum duration of a call that is reported for blocking other requests. On a busy machine,
/// even a call that needs little CPU time can block a server for up to this long.
const MIN_BLOCKING_TIME: Duration = Duration::from_secs(1);

struct CancelledCall<'a> {
    call: ExchangeRef<'a>,
    cancellation_line: usize,
    /// The line of the response to the liveness probe that followed the cancellation. By then the
    /// server has read the cancellation.
    probe_response_line: usize,
}

fn iter_cancelled_calls<'a>(traffic: &TrafficIndex<'a>) -> impl Iterator<Item = CancelledCall<'a>> {
    let calls = traffic.iter_exchanges().filter(|call| {
        call.get_params()["_meta"][meta::PROGRESS_TOKEN] == CANCELLED_CALL_PROGRESS_TOKEN
    });
    calls.filter_map(|call| {
        let cancellation_line = call.cancellation_line_index?;
        let probe = iter_exchanges(call.transcript).find(|exchange| {
            exchange.label == Label::LivenessProbe && exchange.line_index > cancellation_line
        })?;
        Some(CancelledCall {
            call,
            cancellation_line,
            probe_response_line: probe.get_first_reply()?.line_index,
        })
    })
}

/// A server that reads no input during a call cannot cancel it, and may return its result. So a
/// result or progress counts only if it arrives after the server has read the cancellation.
fn check_silent_after_cancel(traffic: &TrafficIndex<'_>, collector: &mut FindingCollector) {
    for CancelledCall {
        call,
        cancellation_line,
        probe_response_line,
    } in iter_cancelled_calls(traffic)
    {
        let deadline = get_timestamp(call.transcript, probe_response_line) + STREAM_SKEW / 2;
        let is_late =
            |message: &Message| get_timestamp(call.transcript, message.line_index) > deadline;
        let is_cancellation_error = |reply: &Message| {
            reply.line_index > cancellation_line && reply.value.get("error").is_some()
        };
        let is_progress = |message: &Message| {
            message.value["params"][meta::PROGRESS_TOKEN] == CANCELLED_CALL_PROGRESS_TOKEN
        };

        let response = call
            .get_first_reply()
            .filter(|reply| is_late(reply) || is_cancellation_error(reply));
        let later_messages = call.transcript.get_messages_since(call.index);
        let late_progress = later_messages
            .iter()
            .find(|message| is_progress(message) && is_late(message));
        let unexpected = response.or(late_progress);
        collector.require(
            call.get_location(),
            unexpected.is_none(),
            "nothing more about a cancelled request",
            || format_value(unexpected.map(|message| &message.value)),
        );
    }
}

fn check_responds_during_call(traffic: &TrafficIndex<'_>, collector: &mut FindingCollector) {
    for CancelledCall {
        call,
        cancellation_line,
        probe_response_line,
    } in iter_cancelled_calls(traffic)
    {
        let reply = call.get_first_reply();
        let took_less_than = |limit| {
            call.transcript
                .get_response_time(call.index)
                .is_some_and(|elapsed| elapsed < limit)
        };

        // A call that was fast, or that ended before the cancellation, could not block the liveness
        // probe.
        let ended_before_cancellation =
            reply.is_some_and(|reply| reply.line_index < cancellation_line);
        if call.get_result().is_object()
            && (took_less_than(MIN_LONG_CALL_DURATION) || ended_before_cancellation)
        {
            continue;
        }

        let was_probe_blocked = reply.is_some_and(|reply| {
            reply.line_index < probe_response_line && reply.value.get("result").is_some()
        });
        if was_probe_blocked && took_less_than(MIN_BLOCKING_TIME) {
            continue;
        }
        let expected = "a response to another request while the call ran";
        collector.require(call.get_location(), !was_probe_blocked, expected, || {
            "one only after the call ended".into()
        });
    }
}
