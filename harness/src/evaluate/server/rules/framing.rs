//! Rules about the bytes that carry messages.

use mcproof_wire::support::pattern::{format_value, is_equal};
use mcproof_wire::{Transport, code};
use serde::de::IgnoredAny;

use super::RuleTable;
use crate::evaluate::finding_collector::FindingCollector;
use crate::evaluate::traffic_index::TrafficIndex;
use crate::evaluate::traffic_refs::TrafficLocation;
use crate::transcript::{
    InvalidFrame, InvalidFrameKind, Label, Message, NON_ASCII_TEXT, Transcript,
};

/// The maximum number of unclosed JSON objects that the search for multiline messages parses. Each
/// is parsed to the end of all invalid lines, so this bounds the work.
const MAX_UNCLOSED_OBJECTS: usize = 32;

pub const RULES: RuleTable = &[
    ("only-messages", |traffic, collector| {
        check_invalid_frames(
            traffic,
            collector,
            FramingError::NotAMessage,
            "a JSON-RPC message",
        )
    }),
    ("one-line-each", |traffic, collector| {
        check_invalid_frames(
            traffic,
            collector,
            FramingError::MultilineMessage,
            "each message on one line",
        )
    }),
    ("terminated", |traffic, collector| {
        check_invalid_frames(
            traffic,
            collector,
            FramingError::Truncated,
            "a message that is properly ended",
        )
    }),
    ("utf-8", |traffic, collector| {
        check_invalid_frames(traffic, collector, FramingError::NotUtf8, "valid UTF-8")
    }),
    ("accents-survive", check_non_ascii_echo),
    ("long-line-is-whole", check_long_line),
];

#[derive(Clone, Copy, PartialEq, Eq)]
enum FramingError {
    NotAMessage,
    /// Part of a message that is spread over several lines.
    MultilineMessage,
    Truncated,
    NotUtf8,
}

/// Returns the error of each of the transcript's invalid frames, in order.
fn classify_invalid_frames(transcript: &Transcript, transport: Transport) -> Vec<FramingError> {
    let classify = |frame: &InvalidFrame| match frame.kind {
        InvalidFrameKind::NotUtf8 => FramingError::NotUtf8,
        InvalidFrameKind::NotAMessage => FramingError::NotAMessage,
        InvalidFrameKind::Truncated => FramingError::Truncated,
    };
    let mut errors: Vec<_> = transcript.invalid_frames.iter().map(classify).collect();
    if transport == Transport::Stdio {
        mark_multiline_messages(transcript, &mut errors);
    }
    errors
}

/// Joins the invalid lines, and marks in `errors` each run of lines that then parses as one
/// message.
fn mark_multiline_messages(transcript: &Transcript, errors: &mut [FramingError]) {
    let mut joined_text = Vec::new();
    let mut line_offsets = Vec::new();
    for frame in &transcript.invalid_frames {
        line_offsets.push(joined_text.len());
        joined_text.extend_from_slice(&transcript.lines[frame.line_index].text);
    }

    let mut index = 0;
    let mut unclosed_count = 0;
    while index < line_offsets.len() && unclosed_count < MAX_UNCLOSED_OBJECTS {
        let text = &joined_text[line_offsets[index]..];
        let Some(length) = measure_leading_object(text) else {
            unclosed_count += usize::from(text.starts_with(b"{"));
            index += 1;
            continue;
        };

        let end_index =
            line_offsets.partition_point(|offset| *offset < line_offsets[index] + length);
        let is_message = text[..length]
            .windows(b"jsonrpc".len())
            .any(|window| window == b"jsonrpc");
        if is_message && end_index - index > 1 {
            errors[index..end_index].fill(FramingError::MultilineMessage);
        }
        index = end_index;
    }
}

/// Returns the length of the JSON object at the start of `text`, if there is a complete one.
fn measure_leading_object(text: &[u8]) -> Option<usize> {
    if !text.starts_with(b"{") {
        return None;
    }
    let mut values = serde_json::Deserializer::from_slice(text).into_iter::<IgnoredAny>();
    values.next()?.ok()?;
    Some(values.byte_offset())
}

fn check_invalid_frames(
    traffic: &TrafficIndex<'_>,
    collector: &mut FindingCollector,
    reported_error: FramingError,
    expected: &str,
) {
    for transcript in &traffic.cell.transcripts {
        collector.add_examined_count(transcript.messages.len());
        let errors = classify_invalid_frames(transcript, traffic.cell.transport);
        let frames = transcript
            .invalid_frames
            .iter()
            .zip(errors)
            .filter(|(_, error)| *error == reported_error);

        // Report a non-blank line if there is one, since its text helps to find the code that wrote
        // it.
        let is_blank = |line: &usize| transcript.lines[*line].text.trim_ascii().is_empty();
        let Some(line) = frames
            .map(|(frame, _)| frame.line_index)
            .min_by_key(is_blank)
        else {
            continue;
        };
        let text = String::from_utf8_lossy(&transcript.lines[line].text);
        collector.require(
            TrafficLocation::new(transcript, line),
            false,
            expected,
            || format_value(Some(&text.into())),
        );
    }
}

/// If a tool echoes [`NON_ASCII_TEXT`], the echo must not contain `?`, U+FFFD or `Ã`, which
/// indicate a wrong encoding.
fn check_non_ascii_echo(traffic: &TrafficIndex<'_>, collector: &mut FindingCollector) {
    let ascii_part = NON_ASCII_TEXT.trim_end_matches(|c: char| !c.is_ascii());
    for exchange in traffic.iter_labeled(Label::CallWithBoundaryValues) {
        let text = exchange.get_result().to_string();
        for (start, _) in text.match_indices(ascii_part) {
            let echoed: String = text[start..]
                .chars()
                .take(NON_ASCII_TEXT.chars().count())
                .collect();
            if echoed == NON_ASCII_TEXT || echoed.contains(['?', '\u{fffd}', 'Ã']) {
                collector.require(
                    exchange.get_location(),
                    echoed == NON_ASCII_TEXT,
                    &format!("{NON_ASCII_TEXT:?}, as it was sent"),
                    || format!("{echoed:?}"),
                );
            }
        }
    }
}

/// A server may reject an oversized line with one error. Several parse errors show that it read
/// each part as a line.
fn check_long_line(traffic: &TrafficIndex<'_>, collector: &mut FindingCollector) {
    let requests = traffic.iter_labeled(Label::Check("jsonrpc/answers-large-request".into()));
    for exchange in requests.filter(|exchange| !exchange.response_indexes.is_empty()) {
        let is_parse_error = |message: &&Message| {
            message.awaited_exchange == Some(exchange.index)
                && message.value["error"]["code"] == code::PARSE_ERROR
        };
        let error_count = exchange
            .transcript
            .get_messages_since(exchange.index)
            .iter()
            .filter(is_parse_error)
            .count();
        let is_valid =
            error_count < 2 || is_equal(&exchange.get_response()["id"], &exchange.request["id"]);
        collector.require(
            exchange.get_location(),
            is_valid,
            "one response to one line",
            || "a parse error for each part of it".into(),
        );
    }
}
