//! The wire format of OpenAI's Chat Completions API.

use serde_json::{Value, json};

use super::messages::{
    FINAL_TEXT, MODEL_NAME, ModelCall, ModelReply, ModelRequest, ShownTool, ToolResult,
    build_unnamed_event, get_trailing_messages,
};
use crate::transcript::get_array_items;

pub fn parse_request(body: &Value) -> ModelRequest<'_> {
    let tools = get_array_items(&body["tools"])
        .iter()
        .filter_map(|tool| ShownTool::from_declaration(&tool["function"], "parameters"));

    let messages = get_array_items(&body["messages"]);
    let results = messages.iter().filter_map(|content| {
        let call_id = content["tool_call_id"].as_str()?;
        Some(ToolResult { call_id, content })
    });
    let attachments = get_trailing_messages(messages, "assistant")
        .iter()
        .filter(|message| message["role"] == "user")
        .flat_map(|message| get_array_items(&message["content"]))
        .filter(|part| part["type"] != "text");

    ModelRequest {
        tools: tools.collect(),
        results: results.collect(),
        attachments: attachments.collect(),
    }
}

pub fn build_reply(reply_id: &str, calls: &[ModelCall]) -> ModelReply {
    let mut message = json!({"role": "assistant", "content": FINAL_TEXT});
    let mut finish_reason = "stop";
    if !calls.is_empty() {
        message["content"] = Value::Null;
        message["tool_calls"] = calls.iter().enumerate().map(build_call).collect();
        finish_reason = "tool_calls";
    }

    let build_completion = |object: &str, choice: Value| {
        json!({
            "id": reply_id,
            "object": object,
            "created": 0,
            "model": MODEL_NAME,
            "choices": [choice],
            "usage": {"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2},
        })
    };
    let build_chunk =
        |choice: Value| build_unnamed_event(build_completion("chat.completion.chunk", choice));

    let events = vec![
        build_chunk(json!({"index": 0, "delta": message, "finish_reason": null})),
        build_chunk(json!({"index": 0, "delta": {}, "finish_reason": finish_reason})),
        build_unnamed_event("[DONE]"),
    ];
    let choice = json!({"index": 0, "message": message, "finish_reason": finish_reason});
    ModelReply {
        body: build_completion("chat.completion", choice),
        events,
    }
}

fn build_call((index, call): (usize, &ModelCall)) -> Value {
    json!({
        "index": index,
        "id": call.id,
        "type": "function",
        "function": {"name": call.name, "arguments": call.arguments.to_string()},
    })
}
