//! The files and directories that a host's module reads while it translates entries.

use std::path::{Path, PathBuf};

use serde_json::{Map, Value};

use super::error::FileError;
use super::fields;
use crate::server_config::jsonc::{ConfigFileError, parse_jsonc};
use crate::support::text;

pub struct HostContext<'a> {
    /// The absolute path of the host's file.
    pub path: PathBuf,
    pub document: &'a Value,
    /// The absolute directory in which the host would start the servers.
    pub project: Option<PathBuf>,
    /// The value of `${workspaceFolder}`.
    pub workspace: Option<PathBuf>,
    /// Other files in which the host restricts these servers.
    pub settings_files: Vec<SettingsFile>,
    pub notes: Vec<String>,
}

pub struct SettingsFile {
    pub path: PathBuf,
    pub document: Result<Value, ConfigFileError>,
}

impl HostContext<'_> {
    /// Returns the directory of the host's user settings: `name` in the home directory if there is
    /// a project, and otherwise the directory of the host's file.
    pub fn find_user_directory(&self, name: &str) -> Option<PathBuf> {
        match &self.project {
            Some(_) => std::env::home_dir().map(|home| home.join(name)),
            None => self.path.parent().map(Into::into),
        }
    }

    /// Merges the objects at the JSON pointers `pointers`. A later entry replaces an earlier one.
    pub fn collect_entries(&self, pointers: &[&str]) -> Result<Map<String, Value>, FileError> {
        let mut entries = Map::new();
        for pointer in pointers {
            let object =
                fields::get::<Map<String, Value>>(self.document, pointer).map_err(|cause| {
                    FileError::InvalidSetting {
                        path: self.path.clone(),
                        cause,
                    }
                })?;
            entries.extend(object.unwrap_or_default());
        }

        Ok(entries)
    }

    /// Loads a JSON file of settings, if it exists.
    pub fn load_settings(&mut self, path: PathBuf) {
        if path.exists() {
            let document = read_json_document(&path);
            self.settings_files.push(SettingsFile { path, document });
        }
    }
}

pub fn read_json_document(path: &Path) -> Result<Value, ConfigFileError> {
    // The larger limit applies because a host may keep its history in the same file.
    let text = text::read_text_with_limit(path, text::MAX_STORED_BYTES)?;
    parse_jsonc(path, &text)
}

pub fn read_toml_document(path: &Path) -> Result<Value, ConfigFileError> {
    let text = text::read_text_with_limit(path, text::MAX_STORED_BYTES)?;

    // The error's `Display` quotes the line, so only its message and position are used.
    toml::from_str(&text).map_err(|error: toml::de::Error| {
        let offset = error.span().map_or(0, |span| span.start);
        let before = &text[..text.floor_char_boundary(offset)];
        let line = before.matches('\n').count() + 1;
        let column = before
            .chars()
            .rev()
            .take_while(|character| *character != '\n')
            .count()
            + 1;
        ConfigFileError::InvalidToml {
            path: path.into(),
            message: error.message().into(),
            line,
            column,
        }
    })
}
