//! The `client` key of a profile, and the `given-server` key of a rule. They describe how a host's
//! MCP client reads a server, which decides what the rules examine.

use mcproof_wire::Transport;
use serde::Deserialize;

use super::json_schema::JsonSchema;

/// The repairs that a client makes before it validates what a server sent.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct ClientRepairs {
    /// If a result has no `structuredContent` and its first block is a JSON object as text, the
    /// client validates that object as the `structuredContent`.
    pub structured_content_from_text: bool,
    pub rereads_without_output_schemas: Option<OutputSchemaFallback>,
}

/// The client reads a page of tools again and ignores its output schemas, if Ajv fails on an
/// unresolved `$ref` in one of them, or if one of them violates `unless_root`.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct OutputSchemaFallback {
    pub unless_root: JsonSchema,
}

/// Selects servers by how a host connects to them. A server must satisfy every key that is present.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct ServerSelector {
    pub era: Option<ServerEra>,
    pub transport: Option<Transport>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum ServerEra {
    /// The server is not known to accept a stateless revision.
    Legacy,
    /// The server accepts a stateless revision, such as 2026-07-28.
    Modern,
}
