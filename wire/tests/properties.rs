//! Property tests of the parsers and encoders, with a fixed seed, and tests of the examples in the
//! specification.

use bytes::Bytes;
use mcproof_wire::http::sse;
use mcproof_wire::jsonrpc::frame;
use mcproof_wire::protocol::era::Era;
use mcproof_wire::protocol::headers::{AnnotationError, HeaderAnnotations};
use mcproof_wire::protocol::{era, headers};
use mcproof_wire::support::{pattern, text};
use mcproof_wire::transport::lines::{Line, LineReader, push_line};
use mcproof_wire::{Frame, Message, RawJson, RawObject, Revision, RpcError, code};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};
use tokio::io::AsyncReadExt;

/// Generates JSON text whose notation would change if it were parsed and serialized again.
fn generate_json_text() -> impl Strategy<Value = String> {
    let unusual_values = [
        "1.10",
        "9007199254740993",
        "-0",
        "1E+2",
        "null",
        r#""\u00e9\/""#,
        r#""\ud800""#,
        "1e999",
    ];
    let leaf = prop_oneof![
        prop::sample::select(unusual_values.to_vec()).prop_map(String::from),
        any::<String>().prop_map(|text| json!(text).to_string())
    ];
    leaf.prop_recursive(4, 24, 4, |inner| {
        let member =
            ("[a-c]", inner.clone()).prop_map(|(key, value)| format!("\"{key}\" :\t{value}"));
        prop_oneof![
            prop::collection::vec(inner, 0..4)
                .prop_map(|items| format!("[{}]", items.join(",\r\n"))),
            prop::collection::vec(member, 0..4)
                .prop_map(|members| format!("{{ {} }}", members.join(" , "))),
        ]
    })
}

fn parse_events(chunks: &[&[u8]]) -> Vec<sse::Event> {
    let mut parser = sse::Parser::default();
    let mut events = Vec::new();
    for chunk in chunks {
        parser.feed(chunk).unwrap();
        events.extend(std::iter::from_fn(|| parser.next_event()));
    }
    events
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_payload_round_trips_through_a_frame_byte_for_byte(payload in generate_json_text()) {
        let result = RawJson::parse(&payload.clone().into()).unwrap();
        let parsed = Frame::parse(&frame::encode_response(Some(&RawJson::from_value(&7)), &Ok(result)));
        let Ok(Frame::Single(Message::Response { reply: Ok(result), .. })) = parsed else { panic!("{parsed:?}") };
        prop_assert_eq!(result.as_text(), payload);
    }

    #[test]
    fn setting_a_member_preserves_the_other_members(first in generate_json_text(), last in generate_json_text()) {
        let object = RawObject::parse(&format!(r#"{{"a":{first},"id":1,"z":{last}}}"#).into()).unwrap();
        prop_assert_eq!(RawJson::from(object.with("id", json!(2))).to_string(), format!(r#"{{"a":{first},"id":2,"z":{last}}}"#));
    }

    #[test]
    fn a_malformed_frame_gets_parse_error_or_invalid_request(bytes in prop::collection::vec(prop::sample::select(&br#"{}[]":,01a\ "#[..]), 0..24)) {
        if let Err(malformed) = Frame::parse(&bytes.clone().into()) {
            let is_json = serde_json::from_slice::<serde::de::IgnoredAny>(&bytes).is_ok();
            prop_assert_eq!(malformed.error.code(), Some(if is_json { code::INVALID_REQUEST } else { code::PARSE_ERROR }));
        }
    }

    #[test]
    fn lines_round_trip_when_split_at_any_byte(messages in prop::collection::vec(generate_json_text(), 1..4), split: prop::sample::Index) {
        let mut stream = Vec::new();
        for message in &messages {
            push_line(&mut stream, message.as_bytes());
        }
        let (head, tail) = stream.split_at(split.index(stream.len()));
        let mut reader = LineReader::new(head.chain(tail));
        let runtime = tokio::runtime::Builder::new_current_thread().build().unwrap();
        for message in messages {
            let expected = Line::Complete(message.replace(['\r', '\n'], " ").into());
            prop_assert_eq!(runtime.block_on(reader.next_line()).unwrap(), Some(expected));
        }
        prop_assert_eq!(runtime.block_on(reader.next_line()).unwrap(), None);
    }

    #[test]
    fn an_event_round_trips(data in "[^\r]*", id in "[a-z0-9]{1,8}") {
        let event = sse::Event { id: Some(id), retry: Some(5), ..sse::Event::with_name("message", data) };
        prop_assert_eq!(parse_events(&[&event.encode()]), [event]);
    }

    #[test]
    fn any_text_round_trips_through_a_header(text in prop_oneof![any::<String>(), "( |=\\?base64\\?|a|\\?=){0,4}"]) {
        prop_assert_eq!(headers::decode_value(&headers::encode_value(&text)), Some(text));
    }

    #[test]
    fn escaped_text_has_no_control_character(text in "[\\x00-\\x9f\u{202e}\u{2066}\u{fffe}]*") {
        prop_assert!(text::escape_control_characters(&text).chars().all(|character| matches!(character, ' '..='~' | '\n' | '\t')));
    }
}

#[test]
fn an_event_stream_parses_the_same_when_split_at_any_byte() {
    let stream = "\u{feff}event: a\r\ndata: é\r\ndata:2\r\n\r\n: comment\n\nid: 7\rdata\r\rretry: x\ndata:  3\n\n"
        .as_bytes();
    let expected = [
        sse::Event::with_name("a", "é\n2"),
        sse::Event {
            id: Some("7".into()),
            data: Some(Bytes::new()),
            ..Default::default()
        },
        sse::Event {
            data: Some(" 3".into()),
            ..Default::default()
        },
    ];
    for split in 0..stream.len() {
        assert_eq!(
            parse_events(&[&stream[..split], &stream[split..]]),
            expected,
            "split at {split}"
        );
    }
}

#[test]
fn an_event_with_no_blank_line_is_unfinished() {
    let mut parser = sse::Parser::default();
    parser.feed(b"data: {}").unwrap();
    assert_eq!(
        (parser.next_event(), parser.into_unfinished_data()),
        (None, Some("{}".into()))
    );
}

#[test]
fn header_values_are_encoded_as_the_specification_shows() {
    assert_eq!(headers::encode_value("us-west1"), "us-west1");
    assert_eq!(headers::encode_value(" padded "), "=?base64?IHBhZGRlZCA=?=");
    assert_eq!(
        headers::encode_value("=?base64?literal?="),
        "=?base64?PT9iYXNlNjQ/bGl0ZXJhbD89?="
    );
}

#[test]
fn nested_parameters_are_copied_to_headers_and_verified() {
    let inner = json!({"properties": {"days": {"type": "integer", "x-mcp-header": "Days"}}});
    let tool = HeaderAnnotations::from_schema(
        &json!({"properties": {"trip": inner, "list": {"items": inner}}}),
    );
    assert_eq!(
        tool.errors,
        [(AnnotationError::Unreachable, "\"Days\"".into())]
    );
    let params = RawJson::from(json!({"name": "plan", "arguments": {"trip": {"days": 42}}}))
        .to_object()
        .unwrap();
    let mut request_headers = headers::build_request_headers("tools/call", &params, &tool.headers);
    assert_eq!(
        [
            &request_headers["mcp-method"],
            &request_headers["mcp-name"],
            &request_headers["mcp-param-days"]
        ],
        ["tools/call", "plan", "42"]
    );
    for (value, is_accepted) in [("42.0", true), ("43", false)] {
        request_headers.insert("mcp-param-days", value.parse().unwrap());
        assert_eq!(
            headers::verify_param_headers(&request_headers, &params, &tool.headers).is_ok(),
            is_accepted
        );
    }
}

#[test]
fn a_server_is_detected_as_stateless_only_from_a_recognized_response() {
    let detect = |reply: Result<Value, Value>| {
        era::detect_era(
            Revision::V2026_07_28,
            Some(
                &reply
                    .map(RawJson::from)
                    .map_err(|error| RpcError(error.into())),
            ),
        )
    };
    assert_eq!(
        detect(Ok(json!({"supportedVersions": ["2026-07-28"]}))),
        Era::Modern
    );
    assert_eq!(
        detect(Err(
            json!({"code": -32022, "data": {"supported": ["2030-01-01"]}})
        )),
        Era::OtherVersions(vec!["2030-01-01".into()])
    );
    for other in [
        Ok(json!({})),
        Err(json!({"code": -32601})),
        Err(json!({"code": -32000})),
    ] {
        assert_eq!(detect(other), Era::Legacy);
    }
    assert_eq!(era::detect_era(Revision::V2026_07_28, None), Era::Legacy);
}

#[test]
fn a_mismatch_names_its_path() {
    let expected = json!({"tools": {"$each": {"name": {"$type": "string"}}}});
    let mismatch = pattern::check_value(
        &expected,
        Some(&json!({"tools": [{"name": "a"}, {"name": 7}]})),
    )
    .unwrap_err();
    assert_eq!(
        mismatch.to_string(),
        "tools[1].name: expected type string, got 7"
    );
    assert!(
        pattern::validate(&json!({"$typ": "string"}))
            .unwrap_err()
            .to_string()
            .contains("unknown operator")
    );
}
