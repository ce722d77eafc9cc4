//! The wire format of OpenAI's Responses API.

use serde_json::{Value, json};

use super::messages::{
    FINAL_TEXT, MODEL_NAME, ModelCall, ModelReply, ModelRequest, ShownTool, ToolResult,
    build_typed_event,
};
use crate::transcript::get_array_items;

pub fn parse_request(body: &Value) -> ModelRequest<'_> {
    let mut tools = Vec::new();
    for entry in get_array_items(&body["tools"]) {
        if entry["type"] != "namespace" {
            tools.extend(ShownTool::from_declaration(entry, "parameters"));
            continue;
        }
        for member in get_array_items(&entry["tools"]) {
            if let Some(mut tool) = ShownTool::from_declaration(member, "parameters") {
                tool.namespace = entry["name"].as_str().map(String::from);
                tools.push(tool);
            }
        }
    }

    let results = get_array_items(&body["input"])
        .iter()
        .filter(|item| item["type"] == "function_call_output")
        .filter_map(|content| {
            let call_id = content["call_id"].as_str()?;
            Some(ToolResult { call_id, content })
        });
    ModelRequest {
        tools,
        results: results.collect(),
        attachments: Vec::new(),
    }
}

pub fn build_reply(reply_id: &str, calls: &[ModelCall]) -> ModelReply {
    let mut items: Vec<_> = calls.iter().map(build_call_item).collect();
    if calls.is_empty() {
        items.push(json!({
            "type": "message",
            "id": format!("msg_{reply_id}"),
            "role": "assistant",
            "status": "completed",
            "content": [{"type": "output_text", "text": FINAL_TEXT, "annotations": []}],
        }));
    }

    let mut response = json!({
        "id": reply_id,
        "object": "response",
        "created_at": 0,
        "model": MODEL_NAME,
        "status": "in_progress",
        "output": [],
    });
    let mut events = vec![json!({"type": "response.created", "response": response})];
    for (index, item) in items.iter().enumerate() {
        for event_type in ["response.output_item.added", "response.output_item.done"] {
            events.push(json!({"type": event_type, "output_index": index, "item": item}));
        }
    }

    response["status"] = "completed".into();
    response["output"] = items.into();
    events.push(json!({"type": "response.completed", "response": response}));
    ModelReply {
        body: response,
        events: events.iter().map(build_typed_event).collect(),
    }
}

fn build_call_item(call: &ModelCall) -> Value {
    let mut item = json!({
        "type": "function_call",
        "id": format!("fc_{}", call.id),
        "call_id": call.id,
        "name": call.name,
        "arguments": call.arguments.to_string(),
        "status": "completed",
    });
    if let Some(namespace) = &call.namespace {
        item["namespace"] = namespace.as_str().into();
    }
    item
}
