//! The `roots` key of a server's entry.

use std::path::Path;

use mcproof_wire::RawJson;
use mcproof_wire::server_config::{UnsetVariableError, expand_variables};
use serde::Deserialize;
use serde_json::{Value, json};
use url::Url;

/// The source of the roots that a server receives.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(try_from = "Value")]
pub enum RootsSetting {
    /// `roots/list` is forwarded to the client.
    Client,
    Off,
    /// Fixed paths or `file:` URIs, whose variables are not yet expanded.
    Fixed(Vec<String>),
}

#[derive(Clone, Debug, thiserror::Error)]
pub enum RootsError {
    #[error(r#"`roots` is "client", false, or a list of paths"#)]
    InvalidType,
    #[error("a path in `roots` is empty")]
    EmptyPath,
    #[error("a path in `roots` starts with `~`, which is not expanded; write ${{HOME}}")]
    Tilde,
    #[error("`{0}` in its `roots` is not a path")]
    InvalidPath(String),
    #[error(transparent)]
    UnsetVariable(#[from] UnsetVariableError),
}

impl TryFrom<Value> for RootsSetting {
    type Error = RootsError;

    fn try_from(value: Value) -> Result<Self, Self::Error> {
        match value {
            Value::Bool(false) => Ok(Self::Off),
            Value::String(text) if text.eq_ignore_ascii_case("client") => Ok(Self::Client),
            list => {
                let paths: Vec<String> =
                    serde_json::from_value(list).map_err(|_| RootsError::InvalidType)?;
                if paths.iter().any(|path| path.trim().is_empty()) {
                    return Err(RootsError::EmptyPath);
                }
                if paths.iter().any(|path| path.starts_with('~')) {
                    return Err(RootsError::Tilde);
                }
                Ok(Self::Fixed(paths))
            }
        }
    }
}

impl RootsSetting {
    /// Returns the default setting. It is `Off` on HTTP, where a client's roots may be paths on
    /// another machine.
    pub fn get_default(is_stdio: bool) -> Self {
        if is_stdio { Self::Client } else { Self::Off }
    }

    /// Returns whether to declare the `roots` capability to the server, or `None` to use the
    /// client's capability.
    pub fn get_capability_override(&self) -> Option<bool> {
        match self {
            Self::Client => None,
            Self::Off => Some(false),
            Self::Fixed(_) => Some(true),
        }
    }

    /// Builds the result for `roots/list`, or returns `None` if the request is forwarded to the
    /// client. A relative path is resolved against `working_directory`, like a path in the server's
    /// arguments.
    pub fn build_result(
        &self,
        working_directory: Option<&Path>,
    ) -> Result<Option<RawJson>, RootsError> {
        let paths = match self {
            Self::Client => return Ok(None),
            Self::Off => &[][..],
            Self::Fixed(paths) => paths,
        };

        let working_directory = working_directory.unwrap_or(Path::new("")).to_string_lossy();
        let roots = paths
            .iter()
            .map(|path| build_root(path, &working_directory));
        let roots: Vec<Value> = roots.collect::<Result<_, _>>()?;
        Ok(Some(json!({"roots": roots}).into()))
    }
}

fn build_root(configured_path: &str, working_directory: &str) -> Result<Value, RootsError> {
    let working_directory = expand_variables(working_directory)?;
    let path = expand_variables(configured_path)?;
    if path.starts_with("file://") {
        return Ok(json!({"uri": path}));
    }

    let invalid_path = || RootsError::InvalidPath(configured_path.into());
    // An empty variable must not turn a root into the working directory.
    if path.is_empty() {
        return Err(invalid_path());
    }
    let absolute_path = std::path::absolute(Path::new(&working_directory).join(&path))
        .map_err(|_| invalid_path())?;
    let uri = Url::from_file_path(absolute_path).map_err(|()| invalid_path())?;
    Ok(json!({"uri": uri}))
}
