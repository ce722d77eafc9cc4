//! The errors of reading a host's file. No message quotes a value, which may be a secret.

use std::path::PathBuf;

use crate::server_config::entry::ServerEntryError;
use crate::server_config::jsonc::ConfigFileError;

/// Why a whole file cannot be used.
#[derive(Debug, thiserror::Error)]
pub enum FileError {
    #[error(transparent)]
    Read(#[from] ConfigFileError),
    /// The current directory, which relative paths start from, is not available.
    #[error(transparent)]
    CurrentDirectory(#[from] std::io::Error),
    #[error("{}: {cause}", path.display())]
    InvalidSetting { path: PathBuf, cause: EntryError },
    #[error("{} has no project {}", path.display(), project.display())]
    UnknownProject { path: PathBuf, project: PathBuf },
}

/// Why one entry cannot be translated.
#[derive(Debug, thiserror::Error)]
pub enum EntryError {
    #[error("it is not an object")]
    NotAnObject,
    #[error("`{key}` must be {expected}")]
    WrongType { key: String, expected: &'static str },
    #[error("`{key}`: {cause}")]
    InvalidValue { key: &'static str, cause: String },
    #[error(transparent)]
    InvalidEntry(#[from] ServerEntryError),
    #[error("it has both `{key}` and `{standard_key}`; keep one")]
    DuplicateKey {
        key: String,
        standard_key: &'static str,
    },
    /// mcproof cannot start the server in the way that its host does.
    #[error("{reason}")]
    Unsupported { reason: String },
    #[error("it is provided by an extension of the host, so the file has no command or URL for it")]
    ProvidedByExtension,
}
