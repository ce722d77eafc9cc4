//! Parsing configuration files in JSON with comments and trailing commas. No error quotes a value,
//! which may be a secret.

use std::io;
use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;

use super::snippet::render_masked_line;
use crate::support::unique_keys::UniqueKeys;

#[derive(Debug, thiserror::Error)]
pub enum ConfigFileError {
    /// The cause names the file.
    #[error(transparent)]
    Unreadable(#[from] io::Error),
    #[error("{}: it is empty", path.display())]
    Empty { path: PathBuf },
    /// `message` includes the line and the column. `snippet` shows that line, with its values
    /// masked.
    #[error("{}: {message}\n{snippet}", path.display())]
    InvalidJson {
        path: PathBuf,
        message: String,
        snippet: String,
    },
    #[error("{}: {message} on line {line} column {column}", path.display())]
    InvalidToml {
        path: PathBuf,
        message: String,
        line: usize,
        column: usize,
    },
}

impl ConfigFileError {
    /// Formats the error without its snippet, for use inside another message.
    pub fn format_summary(&self) -> String {
        match self {
            Self::InvalidJson { path, message, .. } => format!("{}: {message}", path.display()),
            _ => self.to_string(),
        }
    }
}

/// Parses `text`, the contents of the file at `path`. A duplicate key is an error.
pub fn parse_jsonc<T: DeserializeOwned>(path: &Path, text: &str) -> Result<T, ConfigFileError> {
    if text.trim().is_empty() {
        return Err(ConfigFileError::Empty { path: path.into() });
    }

    deserialize_text::<UniqueKeys>(path, text)?;
    deserialize_text(path, text)
}

fn deserialize_text<T: DeserializeOwned>(path: &Path, text: &str) -> Result<T, ConfigFileError> {
    jsonc_parser::parse_to_serde_value(text, &Default::default()).map_err(|error| {
        ConfigFileError::InvalidJson {
            path: path.into(),
            message: remove_quoted_value(&error.to_string()),
            snippet: render_masked_line(text, error.range().start),
        }
    })
}

/// Removes the string value that serde quotes in the `message` of a type error.
pub fn remove_quoted_value(message: &str) -> String {
    if let Some((before_value, _)) = message.split_once("string \"")
        && let Some((_, after_value)) = message.rsplit_once("\", expected")
    {
        return format!("{before_value}string, expected{after_value}");
    }
    message.into()
}
