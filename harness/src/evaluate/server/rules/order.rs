//! Rules about the order of messages: early notifications, overlapping calls, and the exit.

use mcproof_wire::process::ShutdownStep;
use mcproof_wire::support::pattern::format_value;

use super::RuleTable;
use crate::evaluate::finding_collector::FindingCollector;
use crate::evaluate::traffic_index::TrafficIndex;
use crate::evaluate::traffic_refs::{ExchangeRef, TrafficLocation};
use crate::transcript::{InterferenceKind, Label, find_interferences};

pub const RULES: RuleTable = &[
    ("silent-before-response", check_silent_before_response),
    ("no-early-list-change", check_no_early_list_change),
    ("own-results", check_own_results),
    ("concurrent-calls-succeed", check_concurrent_calls_succeed),
    ("clean-exit", check_clean_exit),
];

/// The check whose step sends the concurrent calls.
const CONCURRENT_CALLS_CHECK: &str = "tools/concurrent-calls-are-answered";
/// An interference is a finding only if it occurs in this many rounds.
const MIN_OCCURRENCE_COUNT: usize = 2;

/// Requires no notification but a log before the response to `initialize`. Another rule reports
/// early requests.
fn check_silent_before_response(traffic: &TrafficIndex<'_>, collector: &mut FindingCollector) {
    for handshake in traffic.iter_labeled(Label::Handshake) {
        let Some(response) = handshake.get_first_reply() else {
            continue;
        };

        let transcript = handshake.transcript;
        let earlier_messages = transcript
            .messages
            .iter()
            .take_while(|message| message.line_index <= response.line_index);
        for message in earlier_messages {
            let is_early = message.get_method().is_some_and(|method| {
                method.starts_with("notifications/") && method != "notifications/message"
            });
            collector.require(
                TrafficLocation::new(transcript, message.line_index),
                !is_early,
                "no notification but a log before the response to initialize",
                || message.value["method"].to_string(),
            );
        }
    }
}

fn check_no_early_list_change(traffic: &TrafficIndex<'_>, collector: &mut FindingCollector) {
    for handshake in traffic.iter_labeled(Label::Handshake) {
        let transcript = handshake.transcript;
        for message in transcript.iter_messages_during_handshake() {
            let is_list_change = message
                .get_method()
                .is_some_and(|method| method.ends_with("/list_changed"));
            collector.require(
                TrafficLocation::new(transcript, message.line_index),
                !is_list_change,
                "no list change before notifications/initialized",
                || message.value["method"].to_string(),
            );
        }
    }
}

/// Returns each call with a repeated interference, and counts all concurrent calls as examined.
fn collect_interferences<'a>(
    traffic: &TrafficIndex<'a>,
    collector: &mut FindingCollector,
) -> Vec<(ExchangeRef<'a>, InterferenceKind)> {
    let label = Label::Check(CONCURRENT_CALLS_CHECK.into());
    let Some(record) = traffic.cell.check_records.get(CONCURRENT_CALLS_CHECK) else {
        return Vec::new();
    };

    let mut interferences = Vec::new();
    for step in &record.steps {
        let Some(last_call) = traffic.find_exchange(step.transcript_id, step.exchange) else {
            continue;
        };
        if let Some(reason) = last_call.status.get_reason() {
            collector.mark_blocked(None, reason.clone());
            continue;
        }
        collector.add_examined_count(1);

        let transcript = last_call.transcript;
        for interference in find_interferences(transcript, &label) {
            if interference.occurrence_count >= MIN_OCCURRENCE_COUNT {
                let index = interference.exchange;
                interferences.push((ExchangeRef { transcript, index }, interference.kind));
            }
        }
    }
    interferences
}

fn check_own_results(traffic: &TrafficIndex<'_>, collector: &mut FindingCollector) {
    for (call, kind) in collect_interferences(traffic, collector) {
        let InterferenceKind::ForeignResult { other_exchange } = kind else {
            continue;
        };

        let other_params = call.transcript.exchanges[other_exchange].get_params();
        let observed = format!(
            "the result of a concurrent call of {} with the arguments {}",
            other_params["name"],
            format_value(other_params.get("arguments"))
        );
        let expected = "the result that the call gets when it is sent alone";
        collector.require(call.get_location(), false, expected, || observed);
    }
}

fn check_concurrent_calls_succeed(traffic: &TrafficIndex<'_>, collector: &mut FindingCollector) {
    for (call, kind) in collect_interferences(traffic, collector) {
        if kind == InterferenceKind::Failure {
            // Timing decides which of the calls fail, so the finding names no tool.
            collector.require(
                call.get_location().with_subject(None),
                false,
                "a successful result, as when the call is sent alone",
                || format_value(Some(call.get_response())),
            );
        }
    }
}

/// Requires the status 0 from an idle server that exited when its stdin was closed.
fn check_clean_exit(traffic: &TrafficIndex<'_>, collector: &mut FindingCollector) {
    for transcript in &traffic.transcripts {
        if let Some(exit_report) = &transcript.exit_report
            && let Some(status) = exit_report.status
            && exit_report.shutdown_step == ShutdownStep::StdinClosed
            && transcript.had_full_exit_timeout
        {
            collector.require(
                TrafficLocation::past_end(transcript),
                status.success(),
                "the exit status 0 once stdin is closed",
                || status.to_string(),
            );
        }
    }
}
