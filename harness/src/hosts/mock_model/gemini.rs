//! The wire format of Google's Gemini API.

use serde_json::{Value, json};

use super::messages::{
    FINAL_TEXT, MODEL_NAME, ModelCall, ModelReply, ModelRequest, ShownTool, ToolResult,
    build_unnamed_event, get_trailing_messages,
};
use crate::transcript::get_array_items;

/// The end of the path of a streaming request.
pub const STREAM: &str = ":streamGenerateContent";
const JSON_SCHEMA_KEY: &str = "parametersJsonSchema";

pub fn parse_request(body: &Value) -> ModelRequest<'_> {
    let tools = get_array_items(&body["tools"])
        .iter()
        .flat_map(|group| get_array_items(&group["functionDeclarations"]))
        .filter_map(parse_declaration);

    let messages = get_array_items(&body["contents"]);
    let results = iter_parts(messages).filter_map(|part| {
        let content = part.get("functionResponse")?;
        let call_id = content["id"].as_str()?;
        Some(ToolResult { call_id, content })
    });
    let attachments = iter_parts(get_trailing_messages(messages, "model"))
        .filter(|part| part["text"].is_null() && part["functionResponse"].is_null());

    ModelRequest {
        tools: tools.collect(),
        results: results.collect(),
        attachments: attachments.collect(),
    }
}

fn parse_declaration(declaration: &Value) -> Option<ShownTool> {
    let schema_key = if declaration[JSON_SCHEMA_KEY].is_null() {
        "parameters"
    } else {
        JSON_SCHEMA_KEY
    };
    ShownTool::from_declaration(declaration, schema_key)
}

fn iter_parts(messages: &[Value]) -> impl Iterator<Item = &Value> {
    messages
        .iter()
        .flat_map(|message| get_array_items(&message["parts"]))
}

pub fn build_reply(reply_id: &str, calls: &[ModelCall]) -> ModelReply {
    let mut parts: Vec<_> = calls.iter().map(build_call_part).collect();
    if calls.is_empty() {
        parts.push(json!({"text": FINAL_TEXT}));
    }

    let content = json!({"role": "model", "parts": parts});
    let body = json!({
        "responseId": reply_id,
        "modelVersion": MODEL_NAME,
        "candidates": [{"index": 0, "content": content, "finishReason": "STOP"}],
        "usageMetadata": {"promptTokenCount": 1, "candidatesTokenCount": 1, "totalTokenCount": 2},
    });
    ModelReply {
        events: vec![build_unnamed_event(&body)],
        body,
    }
}

fn build_call_part(call: &ModelCall) -> Value {
    json!({"functionCall": {"id": call.id, "name": call.name, "args": call.arguments}})
}
