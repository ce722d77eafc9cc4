//! The errors of `find`, `run` and `code`.

use std::ops::RangeInclusive;

use mcproof_wire::RpcError;

/// An invalid call. The model receives the message, so that it can correct the call.
#[derive(Debug, thiserror::Error)]
pub enum UsageError {
    #[error("Unknown argument {key}. The arguments are: {}.", .known_keys.join(", "))]
    UnknownArgument {
        key: String,
        known_keys: &'static [&'static str],
    },
    #[error("`{key}` must be {expected}.")]
    WrongType {
        key: &'static str,
        expected: &'static str,
    },
    #[error("`{key}` must be an integer from {} to {}.", .range.start(), .range.end())]
    OutOfRange {
        key: &'static str,
        range: RangeInclusive<usize>,
    },
    #[error("The tool's `parameters` must be an object, with one member for each parameter.")]
    ParametersNotAnObject,
    #[error("Unknown tool `{name}`. {}", format_suggestions(.similar_names))]
    UnknownTool {
        name: String,
        similar_names: Vec<String>,
    },
    #[error("The server `{0}` is turned off, by `disabled` in the gateway's configuration.")]
    ServerDisabled(String),
    /// Policy denies the tool. The message comes from the policy.
    #[error("{message}")]
    Denied { message: String },
    #[error("The script has {byte_count} bytes, over the limit of {max_bytes}.")]
    ScriptTooLarge { byte_count: usize, max_bytes: usize },
    #[error("`timeout` must be a number of milliseconds, from 1 to {max_milliseconds}.")]
    InvalidTimeout { max_milliseconds: u128 },
}

fn format_suggestions(similar_names: &[String]) -> String {
    if similar_names.is_empty() {
        return "Names have the form `server:tool`, and `find` returns them.".into();
    }
    let quoted_names: Vec<_> = similar_names
        .iter()
        .map(|name| format!("`{name}`"))
        .collect();
    format!("Did you mean {}?", quoted_names.join(" or "))
}

pub enum MetaToolError {
    /// Becomes a tool result with `isError`, or an exception in a script.
    Usage(UsageError),
    /// Becomes a JSON-RPC error.
    Rpc(RpcError),
}

impl From<UsageError> for MetaToolError {
    fn from(error: UsageError) -> Self {
        Self::Usage(error)
    }
}

impl From<RpcError> for MetaToolError {
    fn from(error: RpcError) -> Self {
        Self::Rpc(error)
    }
}
