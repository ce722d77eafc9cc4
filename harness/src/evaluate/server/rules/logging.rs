//! Rules about log notifications.

use mcproof_wire::protocol::meta;
use mcproof_wire::protocol::method::{LOG_LEVELS, get_log_severity};
use mcproof_wire::support::pattern::format_value;

use super::RuleTable;
use crate::evaluate::finding_collector::FindingCollector;
use crate::evaluate::server::message_order::exceeds_stream_skew;
use crate::evaluate::traffic_index::TrafficIndex;
use crate::evaluate::traffic_refs::MessageRef;

pub const RULES: RuleTable = &[
    ("logs-only-on-request", check_logs_only_on_request),
    ("logs-respect-level", check_logs_respect_level),
    ("logs-hold-no-secret", check_logs_have_no_credential),
];

const LOG_METHOD: &str = "notifications/message";

/// For the stateless era: returns the lowest severity that any request which `log` could belong to
/// asked for.
fn find_requested_severity(log: MessageRef<'_>) -> Option<usize> {
    let candidates = log.iter_connection_exchanges().filter(|request| {
        log.carrier_exchange
            .is_none_or(|carrier_index| carrier_index == request.index)
            && request.is_in_flight_at(log.line_index)
    });
    let levels = candidates.filter_map(|request| {
        request.get_exchange().get_params()["_meta"][meta::LOG_LEVEL].as_str()
    });
    // A request with an invalid level still asks for logs.
    levels
        .map(|level| get_log_severity(level).unwrap_or(0))
        .min()
}

/// For a legacy revision: returns the severity of the last `logging/setLevel`, if it was in effect
/// for `log`.
fn find_configured_severity(log: MessageRef<'_>) -> Option<usize> {
    let request = log.iter_connection_exchanges().rfind(|request| {
        request.method() == "logging/setLevel" && request.line_index < log.line_index
    })?;
    let response = request
        .get_first_reply()
        .filter(|response| response.value["result"].is_object())?;

    // On a stream that was opened before the level changed, the log may already have been in
    // transit.
    let stream_start_line = log
        .get_carrier()
        .map_or(log.line_index, |carrier| carrier.line_index);
    let is_in_effect =
        response.line_index < stream_start_line || exceeds_stream_skew(log, response);
    if is_in_effect {
        get_log_severity(request.get_params()["level"].as_str()?)
    } else {
        None
    }
}

fn check_logs_only_on_request(traffic: &TrafficIndex<'_>, collector: &mut FindingCollector) {
    collector.add_examined_count(1);
    for log in traffic.iter_messages_with_method(LOG_METHOD) {
        let is_requested = find_requested_severity(log).is_some();
        let expected = "logs only for an unanswered request that set logLevel";
        collector.require(log.get_location(), is_requested, expected, || {
            format_value(Some(log.get_params()))
        });
    }
}

fn check_logs_respect_level(traffic: &TrafficIndex<'_>, collector: &mut FindingCollector) {
    collector.add_examined_count(1);
    for log in traffic.iter_messages_with_method(LOG_METHOD) {
        let min_severity = if traffic.revision.is_modern() {
            find_requested_severity(log)
        } else {
            find_configured_severity(log)
        };
        let Some(min_severity) = min_severity else {
            continue;
        };
        let Some(severity) = log.get_params()["level"]
            .as_str()
            .and_then(get_log_severity)
        else {
            continue;
        };

        let expected = format!("only logs at {} or above", LOG_LEVELS[min_severity]);
        collector.require(
            log.get_location(),
            severity >= min_severity,
            &expected,
            || format!("one at {}", LOG_LEVELS[severity]),
        );
    }
}

fn check_logs_have_no_credential(traffic: &TrafficIndex<'_>, collector: &mut FindingCollector) {
    if traffic.credentials.is_empty() {
        return;
    }

    collector.add_examined_count(1);
    for log in traffic.iter_messages_with_method(LOG_METHOD) {
        let text = log.get_params().to_string();
        let has_credential = traffic.credentials.contains_whole_secret(&text);
        collector.require(
            log.get_location(),
            !has_credential,
            "no credential in a log message",
            || text,
        );
    }
}
