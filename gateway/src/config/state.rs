//! The state directory, which contains the profiles and caches.

use std::path::{Path, PathBuf};

use mcproof_wire::support::state_directory::find_default_directory;

use crate::digest;

const MAX_PROFILE_NAME_BYTES: usize = 64;

#[derive(Debug, thiserror::Error)]
pub enum StateError {
    #[error("there is no home directory to keep state in; pass --state-dir")]
    NoHomeDirectory,
    #[error(
        "`{0}` cannot name a profile: use up to {MAX_PROFILE_NAME_BYTES} letters, digits, `-`, \
         `_` and `.`, with no leading `.`"
    )]
    InvalidProfileName(String),
}

#[derive(Clone, Debug)]
pub struct StateDirectory(PathBuf);

/// A configuration file with a set of servers, and the directory for its data.
#[derive(Clone, Debug)]
pub struct Profile {
    /// The configuration file.
    pub file: PathBuf,
    /// Contains this profile's cached lists, tasks and audit records.
    pub data_directory: PathBuf,
    /// The file is in the state directory. This is false for a file that `--config` names.
    pub is_named: bool,
}

impl StateDirectory {
    /// Uses `explicit_path` if it is given, and otherwise the user's default directory for
    /// application state.
    pub fn locate(explicit_path: Option<PathBuf>) -> Result<Self, StateError> {
        explicit_path
            .or_else(find_default_directory)
            .map(Self)
            .ok_or(StateError::NoHomeDirectory)
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    /// Returns the directory of the registry snapshot, which all profiles share.
    pub fn get_registry_directory(&self) -> PathBuf {
        self.0.join("registry")
    }

    pub fn get_named_profile(&self, name: &str) -> Result<Profile, StateError> {
        let has_valid_characters = name
            .chars()
            .all(|c| c.is_alphanumeric() || "-_.".contains(c));
        if !has_valid_characters
            || name.is_empty()
            || name.len() > MAX_PROFILE_NAME_BYTES
            || name.starts_with('.')
        {
            return Err(StateError::InvalidProfileName(name.into()));
        }

        let file = self.0.join("profiles").join(format!("{name}.json"));
        Ok(Profile {
            file,
            data_directory: self.0.join("data/named").join(name),
            is_named: true,
        })
    }

    /// Returns the profile for a `--config` file. Its canonical path selects the data directory, so
    /// symbolic links to one file share that directory.
    pub fn get_file_profile(&self, file: &Path) -> Profile {
        let canonical = file.canonicalize().unwrap_or_else(|_| file.into());
        let id = digest::hash_parts([canonical.as_os_str().as_encoded_bytes()]);
        Profile {
            file: file.into(),
            data_directory: self.0.join("data/files").join(&id[..32]),
            is_named: false,
        }
    }
}
