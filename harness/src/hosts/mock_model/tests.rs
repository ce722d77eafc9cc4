//! Tests each wire format of the mock model.

use serde_json::{Value, json};

use super::{ModelApi, ModelCall, parse_lossy_json};

/// Returns, for each API, a request with the tool `find`, a result for `call_1`, and an image.
fn list_requests() -> [(ModelApi, Value); 4] {
    let schema = json!({"type": "object"});
    let declaration = json!({"name": "find", "description": "Finds.", "parameters": schema});
    let anthropic = json!({
        "tools": [{"name": "find", "description": "Finds.", "input_schema": schema}],
        "messages": [
            {"role": "user", "content": "Go"},
            {"role": "assistant", "content": [{"type": "tool_use", "id": "call_1"}]},
            {"role": "user", "content": [
                {"type": "tool_result", "tool_use_id": "call_1", "content": "found"},
                {"type": "text", "text": "A reminder"},
                {"type": "image"},
            ]},
        ],
    });
    let responses = json!({
        "tools": [{"type": "web_search"}, {"type": "namespace", "name": "mcp__s", "tools": [declaration]}],
        "input": [
            {"type": "function_call", "call_id": "call_1"},
            {"type": "function_call_output", "call_id": "call_1", "output": "found"},
        ],
    });
    let chat = json!({
        "tools": [{"type": "function", "function": declaration}],
        "messages": [
            {"role": "assistant"},
            {"role": "tool", "tool_call_id": "call_1", "content": "found"},
            {"role": "user", "content": [{"type": "text"}, {"type": "image_url"}]},
        ],
    });
    let gemini = json!({
        "tools": [{"functionDeclarations": [{"name": "find", "description": "Finds.", "parametersJsonSchema": schema}]}],
        "contents": [
            {"role": "model", "parts": [{"functionCall": {"id": "call_1"}}]},
            {"role": "user", "parts": [{"functionResponse": {"id": "call_1", "response": "found"}}, {"inlineData": {}}]},
        ],
    });
    [
        (ModelApi::AnthropicMessages, anthropic),
        (ModelApi::OpenaiResponses, responses),
        (ModelApi::ChatCompletions, chat),
        (ModelApi::Gemini, gemini),
    ]
}

#[test]
fn each_api_is_normalized_to_the_same_tool_and_result() {
    let expected =
        json!({"name": "find", "description": "Finds.", "inputSchema": {"type": "object"}});
    for (api, body) in list_requests() {
        let request = api.parse_request(&body);
        let definitions: Vec<_> = request
            .tools
            .iter()
            .map(|tool| tool.to_definition())
            .collect();
        assert_eq!(definitions, std::slice::from_ref(&expected), "{api:?}");

        let [result] = request.results.as_slice() else {
            panic!("{api:?}: {:?}", request.results);
        };
        assert_eq!(result.call_id, "call_1");
        assert!(result.content.to_string().contains("found"));

        let is_responses = api == ModelApi::OpenaiResponses;
        assert_eq!(request.tools[0].namespace.is_some(), is_responses);
        assert_eq!(request.attachments.len(), usize::from(!is_responses));
    }
}

#[test]
fn a_reply_has_its_call_or_the_final_text_in_both_forms() {
    let calls = [ModelCall {
        id: "call_7".into(),
        name: "find".into(),
        namespace: None,
        arguments: json!({"query": "kettle"}),
    }];
    for (api, _) in list_requests() {
        for (calls, expected_texts) in [
            (&calls[..], &["call_7", "find", "kettle"][..]),
            (&[], &["Done"]),
        ] {
            let reply = api.build_reply("reply_1", calls);
            let stream: Vec<_> = reply
                .events
                .iter()
                .flat_map(|event| event.encode())
                .collect();
            for text in [reply.body.to_string(), String::from_utf8(stream).unwrap()] {
                let is_complete = expected_texts
                    .iter()
                    .all(|expected| text.contains(expected));
                assert!(is_complete, "{api:?}: {text}");
            }
        }
    }
}

#[test]
fn only_an_unpaired_surrogate_is_replaced() {
    let parsed = parse_lossy_json(br#"["\ud83d\ude00", "a\ud83d", "\ude00", "\\ud83d"]"#).unwrap();
    assert_eq!(parsed, json!(["😀", "a\u{fffd}", "\u{fffd}", "\\ud83d"]));
    assert!(parse_lossy_json(b"{").is_err());
}
