//! The requests and replies of a model API, independent of its wire format.

use mcproof_wire::http::sse;
use serde_json::{Value, json};

/// The name of the model in replies.
pub(super) const MODEL_NAME: &str = "mock";
/// The text of a reply that has no tool call.
pub(super) const FINAL_TEXT: &str = "Done";
const NAMESPACE_SEPARATOR: &str = "__";

/// A tool as the model receives it.
#[derive(Clone, Debug, PartialEq)]
pub struct ShownTool {
    pub name: String,
    /// The group of tools that contains it. Only the Responses API has groups.
    pub namespace: Option<String>,
    pub description: Option<String>,
    pub schema: Value,
}

impl ShownTool {
    /// Reads the `name`, the `description` and the member `schema_key` of `declaration`.
    pub(super) fn from_declaration(declaration: &Value, schema_key: &str) -> Option<Self> {
        Some(Self {
            name: declaration["name"].as_str()?.into(),
            namespace: None,
            description: declaration["description"].as_str().map(String::from),
            schema: declaration[schema_key].clone(),
        })
    }

    /// Returns the name, after the namespace and `__` if the tool has a namespace.
    pub fn get_qualified_name(&self) -> String {
        match &self.namespace {
            Some(namespace) => [namespace, NAMESPACE_SEPARATOR, &self.name].concat(),
            None => self.name.clone(),
        }
    }

    /// Returns the tool in the form of an MCP definition.
    pub fn to_definition(&self) -> Value {
        let mut definition = json!({"name": self.name});
        if let Some(description) = &self.description {
            definition["description"] = description.as_str().into();
        }
        definition["inputSchema"] = self.schema.clone();
        definition
    }
}

/// What one request gives the model.
#[derive(Debug, Default)]
pub struct ModelRequest<'a> {
    pub tools: Vec<ShownTool>,
    /// Every tool result of the conversation so far.
    pub results: Vec<ToolResult<'a>>,
    /// The parts after the model's last turn that are neither text nor a result. A host sends an
    /// image in this way if the API allows only text in a result.
    pub attachments: Vec<&'a Value>,
}

#[derive(Clone, Copy, Debug)]
pub struct ToolResult<'a> {
    pub call_id: &'a str,
    /// The block, item or message that holds the result, exactly as the host sent it.
    pub content: &'a Value,
}

/// A tool call that the model asks the host to make.
#[derive(Clone, Debug)]
pub struct ModelCall {
    pub id: String,
    pub name: String,
    pub namespace: Option<String>,
    pub arguments: Value,
}

/// One reply in both of its forms.
pub(super) struct ModelReply {
    pub body: Value,
    pub events: Vec<sse::Event>,
}

/// Returns the messages after the last one whose `role` is `model_role`.
pub(super) fn get_trailing_messages<'a>(messages: &'a [Value], model_role: &str) -> &'a [Value] {
    let mut groups = messages.rsplit(|message| message["role"] == model_role);
    groups.next().unwrap_or_default()
}

/// Builds an event whose name is the `type` of `data`.
pub(super) fn build_typed_event(data: &Value) -> sse::Event {
    sse::Event::with_name(data["type"].as_str().unwrap_or_default(), data.to_string())
}

pub(super) fn build_unnamed_event(data: impl ToString) -> sse::Event {
    sse::Event {
        data: Some(data.to_string().into()),
        ..sse::Event::default()
    }
}
