//! The parameters of the conditions on a tool's result.

use serde::Deserialize;

/// How a host validates `structuredContent` against a tool's `outputSchema`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum OutputValidator {
    /// Ajv 8 as the TypeScript SDK 1.x configures it: draft-07 whatever `$schema` says, with the
    /// formats of `ajv-formats`.
    Ajv,
    /// Like `Ajv`, but for 2020-12.
    #[serde(rename = "ajv-2020")]
    Ajv2020,
    /// Python's `jsonschema`: the dialect that `$schema` names, or else 2020-12, without formats.
    PythonJsonschema,
    /// A validator that conforms to draft-07, without formats.
    #[serde(rename = "draft-07")]
    Draft07,
    /// A validator that conforms to 2020-12, without formats.
    #[serde(rename = "2020-12")]
    Draft202012,
}

/// Selects the output schemas that `validator` cannot compile.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct CompilationFailure {
    pub validator: OutputValidator,
    /// The kind of the first error. If it is `None`, every kind is selected.
    pub error: Option<CompilationErrorKind>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum CompilationErrorKind {
    /// A keyword has an invalid value.
    Keyword,
    /// A regular expression is invalid.
    Pattern,
    /// A `$ref` does not resolve.
    Reference,
}

/// A limit on the text of a result that the model receives.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct ResultSize {
    pub max: usize,
    pub unit: SizeUnit,
    pub overflow: Overflow,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum SizeUnit {
    Bytes,
    Characters,
    Lines,
    Tokens,
    /// UTF-16 code units, which is the length of a string in JavaScript.
    #[serde(rename = "utf-16")]
    Utf16,
}

impl SizeUnit {
    pub const fn as_str(self) -> &'static str {
        match self {
            Self::Bytes => "bytes",
            Self::Characters | Self::Utf16 => "characters",
            Self::Lines => "lines",
            Self::Tokens => "tokens",
        }
    }
}

/// What happens to a text that exceeds a [`ResultSize`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Overflow {
    /// The excess is discarded.
    Truncated,
    /// The model gets a preview and the path of a file, which it can read with another tool.
    SavedToFile,
}
