//! The kinds of condition that a rule can have in its `when` key.

use mcproof_wire::{Revision, Transport};
use serde::Deserialize;

use super::json_schema::JsonSchema;
use super::naming::NameChange;
use super::regular_expression::RegularExpression;
use super::result_conditions::{CompilationFailure, OutputValidator, ResultSize};
use super::schema_conditions::{Dialect, SchemaMember, SchemaSelector, Scope};
use crate::load::check_definition::Pattern;
use crate::load::timeout::Timeout;

/// Each variant states when the condition holds. A *shown name* is the name that the model sees.
#[derive(Clone, Debug, Deserialize)]
#[serde(
    deny_unknown_fields,
    rename_all = "kebab-case",
    rename_all_fields = "kebab-case"
)]
pub enum Condition {
    /// The server takes longer than this to answer the handshake.
    StartupOver(Timeout),
    /// The server exits if its first request is `server/discover`.
    ExitsOnDiscover,
    /// The server accepts none of these revisions.
    RevisionNotIn(Vec<Revision>),
    /// The server uses none of these transports.
    TransportNotIn(Vec<Transport>),
    /// The server's `instructions` have more characters than this.
    InstructionsOver(usize),

    /// The tool comes after this many pages of the list.
    PagesOver(usize),
    /// The tool comes after this many tools that the host keeps.
    ToolsOver(usize),
    /// Another tool has the same shown name, and the host keeps that one.
    NameCollision { keeps: KeptTool },

    /// The shown name differs from the tool's name by more than the prefix.
    Renamed,
    /// The shown name differs from the tool's name for this reason.
    RenamedBy(NameChange),
    /// The shown name does not start with `names.prefix` and the server's name as they are written.
    PrefixChanged,
    /// The shown name has more characters than this.
    NameOver(usize),
    /// The shown name does not match this regular expression.
    NameNotMatching(RegularExpression),
    /// The member at the JSON pointer `at` in the tool's definition matches a pattern.
    Member { at: String, matches: Pattern },
    /// The selector finds a subschema or a keyword.
    Schema(Box<SchemaSelector>),
    /// The name of a property in the `inputSchema` does not match `regex`.
    PropertyNameNotMatching {
        #[serde(default)]
        scope: Scope,
        regex: RegularExpression,
    },
    /// The schema violates the meta-schema of `dialect`.
    InvalidSchema {
        #[serde(default)]
        of: SchemaMember,
        dialect: Dialect,
        /// A schema whose `$schema` names any other dialect is not validated.
        #[serde(default)]
        skip_other_dialects: bool,
    },
    /// JavaScript cannot compile a regular expression of the selected subschemas in Unicode mode.
    InvalidPattern(Box<SchemaSelector>),
    /// The `$ref` of a selected subschema does not lead to a part of the same schema.
    UnresolvedReference(Box<SchemaSelector>),
    /// A property in the `inputSchema` is not in the `required` of its object.
    OptionalProperty,
    /// A subschema of the `inputSchema` contains itself through `$ref`.
    RecursiveSchema,
    /// A selected subschema requires a name that is not in its `properties`.
    UndeclaredRequired(Box<SchemaSelector>),
    /// No `$ref` leads into a definition at the root of the `inputSchema`.
    UnusedDefinition,
    /// A string or a key in the tool's definition has a character that is not ASCII.
    NonAsciiText,
    /// After the edits of the earlier rules, the `inputSchema` has more bytes of JSON than this.
    SchemaBytesOver(usize),
    /// The tool's definition violates this JSON Schema.
    DefinitionViolates(JsonSchema),
    /// The validator cannot compile the tool's `outputSchema`.
    UncompilableOutputSchema(CompilationFailure),
    /// The `inputSchema` has an `x-mcp-header` annotation that the specification does not allow.
    InvalidHeaderAnnotation,

    /// The result matches this pattern.
    Result(Pattern),
    /// The `structuredContent` violates the tool's `outputSchema`.
    InvalidOutput(OutputValidator),
    /// The validator cannot compile the `outputSchema` of the tool that was called.
    UnusableOutputSchema(OutputValidator),
    /// The result violates this JSON Schema.
    ResultViolates(JsonSchema),
    /// The result has no `structuredContent`, and its first block is JSON text that matches this
    /// pattern.
    JsonText(Pattern),
    /// The call takes longer than this.
    CallOver(Timeout),
    /// The text that remains after the earlier rules exceeds a limit.
    ResultOver(ResultSize),
    /// A content block matches this pattern.
    Block(Pattern),
    /// The result has `structuredContent`.
    StructuredContent,
}

/// Which of several tools with the same shown name a host keeps.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum KeptTool {
    First,
    Last,
    /// The one whose own name is last in byte order, and the last of those.
    LastByName,
    /// Like `LastByName`, but of equal names, the one whose definition is last in byte order as
    /// JSON with sorted keys.
    LastByNameAndJson,
}

/// What a condition examines.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Subject {
    Server,
    Tool,
    Result,
}

impl Condition {
    pub fn get_subject(&self) -> Subject {
        match self {
            Self::StartupOver(_)
            | Self::ExitsOnDiscover
            | Self::RevisionNotIn(_)
            | Self::TransportNotIn(_)
            | Self::InstructionsOver(_) => Subject::Server,
            Self::Result(_)
            | Self::InvalidOutput(_)
            | Self::UnusableOutputSchema(_)
            | Self::ResultViolates(_)
            | Self::JsonText(_)
            | Self::CallOver(_)
            | Self::ResultOver(_)
            | Self::Block(_)
            | Self::StructuredContent => Subject::Result,
            Self::PagesOver(_)
            | Self::ToolsOver(_)
            | Self::NameCollision { .. }
            | Self::Renamed
            | Self::RenamedBy(_)
            | Self::PrefixChanged
            | Self::UnusedDefinition
            | Self::NonAsciiText
            | Self::NameOver(_)
            | Self::NameNotMatching(_)
            | Self::Member { .. }
            | Self::DefinitionViolates(_)
            | Self::UncompilableOutputSchema(_)
            | Self::InvalidHeaderAnnotation
            | Self::Schema(_)
            | Self::PropertyNameNotMatching { .. }
            | Self::InvalidSchema { .. }
            | Self::InvalidPattern(_)
            | Self::UnresolvedReference(_)
            | Self::OptionalProperty
            | Self::RecursiveSchema
            | Self::UndeclaredRequired(_)
            | Self::SchemaBytesOver(_) => Subject::Tool,
        }
    }
}
