//! Rules about HTTP streams and sessions that span several responses.

use std::collections::HashSet;

use mcproof_wire::protocol::headers::SESSION_ID;
use mcproof_wire::support::pattern::format_value;

use super::RuleTable;
use crate::evaluate::finding_collector::FindingCollector;
use crate::evaluate::traffic_index::TrafficIndex;
use crate::evaluate::traffic_refs::TrafficLocation;
use crate::transcript::{Label, Message, MessageKind, Transcript};

pub const RULES: RuleTable = &[
    ("event-ids-unique", check_event_ids_unique),
    (
        "each-message-on-one-stream",
        check_each_message_on_one_stream,
    ),
    ("no-response-on-get", check_no_response_on_get),
    ("session-ids-unguessable", check_session_ids_unguessable),
    ("endpoint-event-first", check_endpoint_event_first),
    ("responses-on-the-stream", check_responses_on_event_stream),
    ("messages-are-message-events", check_event_names),
];

/// The minimum length of a session id. Fewer characters cannot hold 64 random bits in hexadecimal.
const MIN_SESSION_ID_CHARS: usize = 16;
/// The minimum number of characters in which two session ids must differ. More similar ids are
/// probably sequential.
const MIN_SESSION_ID_DIFFERENCE: usize = MIN_SESSION_ID_CHARS / 4;
/// The number of preceding messages that are searched for a duplicate. It is small, since equal
/// notifications are common.
const DUPLICATE_WINDOW: usize = 8;
/// The line of an HTTP+SSE transcript that has the first event.
const FIRST_EVENT_LINE: usize = 2;

fn check_event_ids_unique(traffic: &TrafficIndex<'_>, collector: &mut FindingCollector) {
    let mut seen_ids = HashSet::new();
    // A replay repeats ids by design.
    for exchange in traffic
        .iter_exchanges()
        .filter(|exchange| !exchange.is_replay())
    {
        let Some(http) = exchange
            .get_exchange()
            .http
            .as_ref()
            .filter(|http| !http.is_resumed)
        else {
            continue;
        };
        for id in http
            .events
            .iter()
            .filter_map(|event| event.id.as_deref())
            .filter(|id| !id.is_empty())
        {
            let is_new = seen_ids.insert((exchange.transcript.id, id));
            collector.require(
                exchange.get_location().with_subject(None),
                is_new,
                "an event id that is new in the session",
                || format!("{id:?} again"),
            );
        }
    }
}

fn check_each_message_on_one_stream(traffic: &TrafficIndex<'_>, collector: &mut FindingCollector) {
    for transcript in &traffic.transcripts {
        let is_replayed = |message: &Message| {
            message
                .carrier_exchange
                .is_some_and(|index| transcript.exchanges[index].is_replay())
        };
        let server_messages: Vec<_> = transcript
            .messages
            .iter()
            .filter(|message| !message.is_response() && !is_replayed(message))
            .collect();
        collector.add_examined_count(1);

        for (index, message) in server_messages.iter().enumerate() {
            let preceding = &server_messages[index.saturating_sub(DUPLICATE_WINDOW)..index];
            let is_duplicate = preceding
                .iter()
                .any(|earlier| is_broadcast(transcript, earlier, message));
            collector.require(
                TrafficLocation::new(transcript, message.line_index),
                !is_duplicate,
                "each message on one stream",
                || format_value(Some(&message.value)),
            );
        }
    }
}

/// Returns whether `first` and `second` are the same message, sent on a GET stream and on another
/// stream.
fn is_broadcast(transcript: &Transcript, first: &Message, second: &Message) -> bool {
    let is_on_get_stream = |message: &Message| {
        message
            .carrier_exchange
            .is_some_and(|index| transcript.exchanges[index].kind == MessageKind::Http)
    };
    // Equal notifications during different requests are separate messages. Requests with equal ids
    // never are.
    let is_same_occasion =
        first.awaited_exchange == second.awaited_exchange || second.value.get("id").is_some();

    first.carrier_exchange != second.carrier_exchange
        && (is_on_get_stream(first) || is_on_get_stream(second))
        && is_same_occasion
        && first.value == second.value
}

fn check_no_response_on_get(traffic: &TrafficIndex<'_>, collector: &mut FindingCollector) {
    collector.add_examined_count(
        traffic
            .iter_labeled(Label::GetStream)
            .filter(|stream| stream.get_http_status() == Some(200))
            .count(),
    );

    for message in traffic
        .iter_messages()
        .filter(|message| message.is_response() && !message.is_in_http_error)
    {
        let is_on_get = message.get_carrier().is_some_and(|stream| {
            matches!(stream.label, Label::GetStream | Label::SecondGetStream)
                && stream
                    .http
                    .as_ref()
                    .is_some_and(|http| http.body.is_empty())
        });
        if is_on_get {
            collector.require(
                message.get_location().with_subject(None),
                false,
                "no response on the GET stream",
                || format_value(Some(&message.value)),
            );
        }
    }
}

fn check_session_ids_unguessable(traffic: &TrafficIndex<'_>, collector: &mut FindingCollector) {
    let mut earlier_ids: Vec<&[u8]> = Vec::new();
    for handshake in traffic.iter_labeled(Label::Handshake) {
        let Some(response) = &handshake.get_exchange().http else {
            continue;
        };
        let Some(id) = response.headers.get(SESSION_ID).map(|id| id.as_bytes()) else {
            continue;
        };

        let is_similar = |other_id: &&[u8]| {
            let difference_count = other_id
                .iter()
                .zip(id)
                .filter(|(first, second)| first != second)
                .count();
            other_id.len() == id.len() && difference_count < MIN_SESSION_ID_DIFFERENCE
        };
        let is_valid = id.len() >= MIN_SESSION_ID_CHARS && !earlier_ids.iter().any(is_similar);
        collector.require(
            handshake.get_location(),
            is_valid,
            "a long random session id",
            || {
                format!(
                    "{:?}, which is short or similar to another session's",
                    String::from_utf8_lossy(id)
                )
            },
        );
        earlier_ids.push(id);
    }
}

fn check_endpoint_event_first(traffic: &TrafficIndex<'_>, collector: &mut FindingCollector) {
    for transcript in &traffic.transcripts {
        if let Some(stream) = transcript
            .event_stream
            .as_ref()
            .filter(|stream| !stream.events.is_empty())
        {
            let location = TrafficLocation::new(transcript, FIRST_EVENT_LINE);
            let invalid_event = stream.describe_invalid_endpoint_event();
            collector.require(
                location,
                invalid_event.is_none(),
                "first an `endpoint` event that contains a URI",
                || invalid_event.unwrap_or_default(),
            );
        }
    }
}

/// On HTTP+SSE, the response to a POST only acknowledges it.
fn check_responses_on_event_stream(traffic: &TrafficIndex<'_>, collector: &mut FindingCollector) {
    for exchange in traffic.iter_exchanges() {
        let is_accepted_request = exchange.kind == MessageKind::Request
            && exchange.get_http_status().is_none_or(|status| status < 300);
        if !is_accepted_request {
            continue;
        }
        let Some(reply) = exchange.get_first_reply() else {
            continue;
        };

        let is_copy_on_stream =
            |message: &Message| message.carrier_exchange.is_none() && message.value == reply.value;
        let is_on_stream = reply.carrier_exchange.is_none()
            || exchange
                .transcript
                .get_messages_since(exchange.index)
                .iter()
                .any(is_copy_on_stream);
        let location = exchange.get_location().with_subject(None);
        collector.require(
            location,
            is_on_stream,
            "the response on the event stream",
            || "it in the body of the POST".into(),
        );
    }
}

fn check_event_names(traffic: &TrafficIndex<'_>, collector: &mut FindingCollector) {
    for transcript in &traffic.transcripts {
        let responses = transcript
            .exchanges
            .iter()
            .filter_map(|exchange| exchange.http.as_ref());
        let events = transcript
            .event_stream
            .iter()
            .chain(responses)
            .flat_map(|response| &response.events);
        for event in events.filter(|event| event.data.as_deref().is_some_and(looks_like_json_rpc)) {
            let location = TrafficLocation::past_end(transcript);
            collector.require(
                location,
                event.get_message().is_some(),
                "JSON-RPC in `message` events",
                || format!("a `{}` event", event.name.as_deref().unwrap_or_default()),
            );
        }
    }
}

fn looks_like_json_rpc(data: &[u8]) -> bool {
    const KEY: &[u8] = b"\"jsonrpc\"";
    data.starts_with(b"{") && data.windows(KEY.len()).any(|window| window == KEY)
}
