//! The wire format of Anthropic's Messages API.

use serde_json::{Value, json};

use super::messages::{
    FINAL_TEXT, MODEL_NAME, ModelCall, ModelReply, ModelRequest, ShownTool, ToolResult,
    build_typed_event, get_trailing_messages,
};
use crate::transcript::get_array_items;

pub fn parse_request(body: &Value) -> ModelRequest<'_> {
    let tools = get_array_items(&body["tools"])
        .iter()
        .filter_map(|tool| ShownTool::from_declaration(tool, "input_schema"));

    let messages = get_array_items(&body["messages"]);
    let results = iter_blocks(messages).filter_map(|content| {
        let call_id = content["tool_use_id"].as_str()?;
        Some(ToolResult { call_id, content })
    });
    let attachments = iter_blocks(get_trailing_messages(messages, "assistant"))
        .filter(|block| block["type"] != "text" && block["type"] != "tool_result");

    ModelRequest {
        tools: tools.collect(),
        results: results.collect(),
        attachments: attachments.collect(),
    }
}

fn iter_blocks(messages: &[Value]) -> impl Iterator<Item = &Value> {
    messages
        .iter()
        .flat_map(|message| get_array_items(&message["content"]))
}

pub fn build_reply(reply_id: &str, calls: &[ModelCall]) -> ModelReply {
    let mut blocks: Vec<_> = calls.iter().map(build_call_block).collect();
    let mut stop_reason = "tool_use";
    if calls.is_empty() {
        blocks.push(json!({"type": "text", "text": FINAL_TEXT}));
        stop_reason = "end_turn";
    }

    let usage = json!({"input_tokens": 1, "output_tokens": 1});
    let mut message = json!({
        "id": reply_id,
        "type": "message",
        "role": "assistant",
        "model": MODEL_NAME,
        "content": [],
        "usage": usage,
    });

    let mut events = vec![json!({"type": "message_start", "message": message})];
    for (index, block) in blocks.iter().enumerate() {
        events.extend(build_block_events(index, block));
    }
    let delta = json!({"stop_reason": stop_reason});
    events.push(json!({"type": "message_delta", "delta": delta, "usage": usage}));
    events.push(json!({"type": "message_stop"}));

    message["content"] = blocks.into();
    message["stop_reason"] = stop_reason.into();
    ModelReply {
        body: message,
        events: events.iter().map(build_typed_event).collect(),
    }
}

fn build_call_block(call: &ModelCall) -> Value {
    json!({"type": "tool_use", "id": call.id, "name": call.name, "input": call.arguments})
}

/// Builds the events that stream `block`: it starts empty, and one delta has its whole content.
fn build_block_events(index: usize, block: &Value) -> [Value; 3] {
    let mut empty_block = block.clone();
    let delta = if block["type"] == "text" {
        empty_block["text"] = "".into();
        json!({"type": "text_delta", "text": block["text"]})
    } else {
        empty_block["input"] = json!({});
        json!({"type": "input_json_delta", "partial_json": block["input"].to_string()})
    };
    [
        json!({"type": "content_block_start", "index": index, "content_block": empty_block}),
        json!({"type": "content_block_delta", "index": index, "delta": delta}),
        json!({"type": "content_block_stop", "index": index}),
    ]
}
