//! One listed tool, prompt, resource, template or skill: its descriptor as received, and what
//! routing needs from it.

use mcproof_wire::protocol::headers::{HeaderAnnotations, ParamHeader};
use mcproof_wire::protocol::method::ListKind;
use mcproof_wire::{RawJson, RawObject};

use super::name_prefix::NamePrefix;

/// The maximum size of one descriptor. Parsing it, as for a search, can take forty times its size
/// in memory.
const MAX_ITEM_BYTES: usize = 4 << 20;

/// Why an item is omitted from its list.
#[derive(Debug, thiserror::Error)]
pub(super) enum InvalidItem {
    #[error("an item with no `{field}`")]
    MissingKey { field: &'static str },
    #[error("`{key}`, which is over {} MiB", MAX_ITEM_BYTES >> 20)]
    TooLarge { key: String },
    #[error("`{key}`, whose x-mcp-header {header} is invalid")]
    InvalidHeader { key: String, header: String },
}

/// How a tool is used by an App. An App's UI calls tools by their unprefixed names.
#[derive(Debug)]
pub struct AppRole {
    /// The URI of the UI resource that displays the tool's result.
    ui_resource_uri: Option<String>,
    is_model_visible: bool,
}

impl AppRole {
    /// Returns `None` if a tool with this `_meta` is not part of an App.
    fn from_meta(metadata: &RawObject) -> Option<Self> {
        let ui = metadata.get_object("ui").unwrap_or_default();
        let page_uri = ui
            .get_str("resourceUri")
            .or_else(|| metadata.get_str("ui/resourceUri"))
            .map(String::from);

        let visibility = ui.get("visibility").and_then(RawJson::to_array);
        let lists_audience = |audience| {
            visibility
                .iter()
                .flatten()
                .any(|value| value.is_string(audience))
        };
        let is_for_model = visibility.is_none() || lists_audience("model");

        let is_app_tool = page_uri.is_some() || !is_for_model || lists_audience("app");
        is_app_tool.then_some(Self {
            ui_resource_uri: page_uri,
            is_model_visible: is_for_model,
        })
    }
}

#[derive(Debug)]
pub struct ListItem {
    /// The name, URI or URI template at the server.
    pub key: String,
    /// `key` as the server wrote it, with the same escapes.
    pub raw_key: RawJson,
    /// The name with the server's prefix, if the gateway has several servers.
    pub alias: Option<String>,
    pub descriptor: RawJson,
    pub param_headers: Vec<ParamHeader>,
    /// The tool can be called only as a 2025-11-25 task.
    pub is_task_only: bool,
    pub app_role: Option<AppRole>,
    /// The output schema allows values other than objects, which legacy revisions do not support.
    pub has_non_object_output: bool,
}

impl ListItem {
    /// Parses `descriptor`. An invalid `x-mcp-header` is an error only if `sends_param_headers` is
    /// true.
    pub(super) fn parse(
        descriptor: &RawJson,
        kind: ListKind,
        name_prefix: &NamePrefix,
        sends_param_headers: bool,
    ) -> Result<Self, InvalidItem> {
        let members = descriptor.to_object().unwrap_or_default();
        let key = members
            .get_str(kind.key)
            .ok_or(InvalidItem::MissingKey { field: kind.key })?
            .into_owned();
        if descriptor.as_bytes().len() > MAX_ITEM_BYTES {
            return Err(InvalidItem::TooLarge { key });
        }

        let annotations = parse_header_annotations(&members).unwrap_or_default();
        if sends_param_headers && let Some((_, header)) = annotations.errors.first() {
            return Err(InvalidItem::InvalidHeader {
                key,
                header: header.to_string(),
            });
        }

        let alias = if kind.key == "name" {
            name_prefix.build_alias(&key)
        } else {
            None
        };
        let metadata = members.get_object("_meta").unwrap_or_default();
        let app = if kind == ListKind::TOOLS {
            AppRole::from_meta(&metadata)
        } else {
            None
        };
        let execution = members.get_object("execution").unwrap_or_default();
        let output_schema = members.get_object("outputSchema");
        Ok(Self {
            key,
            raw_key: members.get(kind.key).cloned().unwrap_or(RawJson::NULL),
            alias,
            descriptor: descriptor.clone(),
            param_headers: annotations.headers,
            is_task_only: execution.get_str("taskSupport").as_deref() == Some("required"),
            app_role: app,
            has_non_object_output: output_schema
                .is_some_and(|schema| schema.get_str("type").as_deref() != Some("object")),
        })
    }

    pub fn get_ui_resource_uri(&self) -> Option<&str> {
        self.app_role.as_ref()?.ui_resource_uri.as_deref()
    }

    /// Returns true for a callback tool: one that only an App's UI may call, and that is hidden
    /// from the model.
    pub fn is_callback(&self) -> bool {
        self.app_role
            .as_ref()
            .is_some_and(|role| !role.is_model_visible)
    }
}

fn parse_header_annotations(tool: &RawObject) -> Option<HeaderAnnotations> {
    // The text search avoids parsing the schemas of most tools.
    let schema = tool
        .get("inputSchema")
        .filter(|schema| schema.as_text().contains("x-mcp-header"))?;
    Some(HeaderAnnotations::from_schema(&schema.parse_as().ok()?))
}
