//! The parts of a condition that select schemas and subschemas.

use jsonschema::Draft;
use serde::Deserialize;

use crate::hosts::keywords::KeywordList;
use crate::load::check_definition::Pattern;

/// Selects subschemas of a tool. A subschema must satisfy every key that is present.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct SchemaSelector {
    #[serde(default)]
    pub of: SchemaMember,
    #[serde(default)]
    pub scope: Scope,
    /// The host reads only the subschemas that it reaches through these keywords.
    pub through: Option<KeywordList>,
    /// Selects only the subschemas that are the value of one of these keywords, or an entry of it.
    pub under: Option<KeywordList>,
    /// Selects only the subschemas that have at least this many ancestors.
    #[serde(default)]
    pub min_depth: usize,
    /// The host ignores each definition that no `$ref` leads to.
    #[serde(default)]
    pub skip_unused_definitions: bool,
    /// Selects each of these keywords, in place of the subschema that has it.
    pub keywords: Option<KeywordList>,
    /// Selects each keyword that is not one of these, in place of the subschema that has it.
    pub keywords_except: Option<KeywordList>,
    /// A pattern for the value of a selected keyword.
    pub value: Option<Pattern>,
    /// The value of a selected keyword is written with a fraction or an exponent, as `1.0` is. A
    /// pattern cannot distinguish that from `1`.
    #[serde(default)]
    pub float_value: bool,
    /// A pattern for the subschema.
    pub matches: Option<Pattern>,
}

/// The member of a tool's definition that holds a schema.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum SchemaMember {
    #[default]
    InputSchema,
    OutputSchema,
}

impl SchemaMember {
    pub const fn as_str(self) -> &'static str {
        match self {
            Self::InputSchema => "inputSchema",
            Self::OutputSchema => "outputSchema",
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Scope {
    /// The schema and all its subschemas.
    #[default]
    Any,
    Root,
    /// The schemas in the root's `properties`.
    TopLevel,
    /// Every subschema, but not the root.
    Nested,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
pub enum Dialect {
    #[serde(rename = "draft-07")]
    Draft07,
    #[serde(rename = "2020-12")]
    Draft202012,
}

impl Dialect {
    /// Returns the value of `$schema` that names the dialect, without an empty fragment.
    pub const fn get_uri(self) -> &'static str {
        match self {
            Self::Draft07 => "http://json-schema.org/draft-07/schema",
            Self::Draft202012 => "https://json-schema.org/draft/2020-12/schema",
        }
    }
}

impl From<Dialect> for Draft {
    fn from(dialect: Dialect) -> Self {
        match dialect {
            Dialect::Draft07 => Self::Draft7,
            Dialect::Draft202012 => Self::Draft202012,
        }
    }
}
