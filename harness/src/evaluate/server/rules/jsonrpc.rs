//! Rules that match responses with requests.

use std::collections::HashSet;

use mcproof_wire::protocol::method::{MessageSender, Method};
use mcproof_wire::support::pattern::{format_value, is_equal};
use serde_json::Value;

use super::RuleTable;
use crate::evaluate::finding_collector::FindingCollector;
use crate::evaluate::traffic_index::TrafficIndex;
use crate::evaluate::traffic_refs::MessageRef;
use crate::transcript::MessageKind;

pub const RULES: RuleTable = &[
    ("id-echoed", check_id_echoed),
    ("one-response", |traffic, collector| {
        check_unmatched_responses(
            traffic,
            collector,
            UnmatchedKind::Duplicate,
            "one response to each request",
        )
    }),
    ("solicited", |traffic, collector| {
        check_unmatched_responses(
            traffic,
            collector,
            UnmatchedKind::Unsolicited,
            "responses only to requests",
        )
    }),
    ("array-only-for-batch", check_array_only_for_batch),
    ("request-ids-unique", check_request_ids_unique),
    ("method-in-revision", check_method_in_revision),
];

fn check_id_echoed(traffic: &TrafficIndex<'_>, collector: &mut FindingCollector) {
    // Only exploration requests are examined: a check that sends an unusual id evaluates that id
    // itself. An HTTP error response is skipped, since it need not have an id.
    for exchange in traffic
        .iter_exchanges()
        .filter(|exchange| exchange.kind == MessageKind::Request && exchange.is_from_exploration())
    {
        if let Some(reply) = exchange
            .get_first_reply()
            .filter(|reply| !reply.is_in_http_error)
        {
            let request_id = &exchange.request["id"];
            let response_id = reply.value.get("id");
            let is_echoed = response_id.is_some_and(|id| is_equal(id, request_id));
            collector.require(
                exchange.get_location().with_subject(None),
                is_echoed,
                &format!("the id {request_id}"),
                || format_value(response_id),
            );
        }
    }
}

/// The kind of a response that belongs to no exchange.
#[derive(Clone, Copy, PartialEq, Eq)]
enum UnmatchedKind {
    /// Its id is that of a request that was sent.
    Duplicate,
    Unsolicited,
}

fn check_unmatched_responses(
    traffic: &TrafficIndex<'_>,
    collector: &mut FindingCollector,
    reported_kind: UnmatchedKind,
    expected: &str,
) {
    let mut late_refusals = LateRefusals::default();
    for message in traffic
        .iter_messages()
        .filter(|message| message.is_response() && !message.is_in_http_error)
    {
        let is_valid =
            classify_unmatched_response(message, &mut late_refusals) != Some(reported_kind);
        collector.require(message.get_location(), is_valid, expected, || {
            format_value(Some(&message.value))
        });
    }
}

/// Returns `None` if `response` belongs to an exchange, has no result or error, or is a late
/// refusal.
fn classify_unmatched_response(
    response: MessageRef<'_>,
    late_refusals: &mut LateRefusals,
) -> Option<UnmatchedKind> {
    let has_outcome =
        response.value.get("result").is_some() || response.value.get("error").is_some();
    if response.answered_exchange.is_some() || !has_outcome {
        return None;
    }

    let id = &response.value["id"];
    if id.is_null() {
        let is_late_refusal =
            response.value["error"].is_object() && late_refusals.try_assign(response);
        return if is_late_refusal {
            None
        } else {
            Some(UnmatchedKind::Unsolicited)
        };
    }
    let is_duplicate = response
        .iter_connection_exchanges()
        .any(|exchange| exchange.request["id"] == *id);
    Some(if is_duplicate {
        UnmatchedKind::Duplicate
    } else {
        UnmatchedKind::Unsolicited
    })
}

/// A concurrent server may reject a malformed message after it has answered many later ones. So
/// each unanswered malformed message accounts for one error with a null id.
#[derive(Default)]
struct LateRefusals {
    /// The transcript id and the exchange index of each malformed message that has been assigned an
    /// error.
    assigned: HashSet<(usize, usize)>,
}

impl LateRefusals {
    /// Assigns `error` to an earlier malformed message that has no response yet. Returns whether
    /// there was one.
    fn try_assign(&mut self, error: MessageRef<'_>) -> bool {
        for exchange in error.iter_connection_exchanges() {
            let key = (error.transcript.id, exchange.index);
            let is_unanswered =
                exchange.kind == MessageKind::Irregular && exchange.response_indexes.is_empty();
            if is_unanswered
                && exchange.line_index < error.line_index
                && !self.assigned.contains(&key)
            {
                self.assigned.insert(key);
                return true;
            }
        }
        false
    }
}

fn check_array_only_for_batch(traffic: &TrafficIndex<'_>, collector: &mut FindingCollector) {
    for message in traffic.iter_messages() {
        let answers_batch = message
            .get_request()
            .is_some_and(|exchange| exchange.request.is_array());
        let may_batch = traffic.revision.get_features().batches && !message.is_response();
        let is_valid = !message.is_in_batch || answers_batch || may_batch;
        collector.require(
            message.get_location().with_subject(None),
            is_valid,
            "a single JSON object",
            || "an array around it".into(),
        );
    }
}

fn check_request_ids_unique(traffic: &TrafficIndex<'_>, collector: &mut FindingCollector) {
    collector.add_examined_count(1);
    let mut seen_ids = HashSet::new();
    for message in traffic
        .iter_messages()
        .filter(|message| !message.is_response())
    {
        if let Some(id) = message.value.get("id").filter(|id| !id.is_null()) {
            let is_new = seen_ids.insert((message.transcript.id, id.to_string()));
            collector.require(
                message.get_location(),
                is_new,
                "an id that is new in this session",
                || format!("{id} again"),
            );
        }
    }
}

/// A method that no revision defines belongs to an extension, and is not checked.
fn check_method_in_revision(traffic: &TrafficIndex<'_>, collector: &mut FindingCollector) {
    collector.add_examined_count(1);
    // In the stateless era, another check reports every request from the server.
    let is_checked = |message: &MessageRef<'_>| {
        !traffic.revision.is_modern() || message.value.get("id").is_none_or(Value::is_null)
    };
    for message in traffic.iter_messages().filter(is_checked) {
        if let Some(method) = message.get_method().and_then(Method::find_by_name) {
            let expected = format!("only what a server may send in {}", traffic.revision);
            collector.require(
                message.get_location(),
                method.is_sent_by(MessageSender::Server, traffic.revision),
                &expected,
                || method.name.into(),
            );
        }
    }
}
