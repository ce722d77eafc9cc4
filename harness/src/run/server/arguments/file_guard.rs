//! Keeps generated values from naming a user's files, and owns the temporary directory for output
//! paths.
//!
//! A server may use any string as a path, whatever its parameter is called. So each generated
//! string is resolved against the directories in which the server is likely to resolve it.

use std::cell::OnceCell;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use mcproof_wire::transport::client::Endpoint;
use serde_json::Value;
use tempfile::TempDir;

/// How many entries of each base directory are read for [`FileGuard::may_name_file`].
const MAX_LISTED_ENTRIES: usize = 10_000;
const MAX_BASE_DIRECTORIES: usize = 16;

#[derive(Debug, Default)]
pub struct FileGuard {
    /// The server's working directory. An empty path is the current directory.
    working_directory: PathBuf,
    /// The arguments and variable values of the server's command. Some of them may name
    /// directories.
    command_values: Vec<String>,
    home_directory: Option<PathBuf>,
    base_directories: OnceCell<Vec<PathBuf>>,
    /// The lowercase names of the files in the base directories.
    file_names: OnceCell<BTreeSet<String>>,
    /// Created on first use and removed on drop. `None` if it could not be created.
    temp_directory: OnceCell<Option<TempDir>>,
}

impl FileGuard {
    /// Creates the guard for the server at `endpoint`. The working directory of an HTTP server is
    /// unknown, so the current directory is assumed.
    pub fn new(endpoint: &Endpoint) -> Self {
        let mut guard = Self {
            home_directory: std::env::home_dir(),
            ..Self::default()
        };
        let Endpoint::Stdio(command) = endpoint else {
            return guard;
        };

        guard.working_directory = command.cwd.clone().unwrap_or_default();
        for argument in &command.args {
            let value = argument
                .split_once('=')
                .map_or(argument.as_str(), |(_, value)| value);
            guard.command_values.push(value.into());
        }
        for (name, value) in &command.env {
            guard.command_values.push(value.clone());
            if name == "HOME" {
                guard.home_directory = Some(value.into());
            }
        }
        guard
    }

    /// Returns whether `text` is the path of an existing file. A broken link counts as a file, and
    /// a directory does not.
    pub fn is_existing_file(&self, text: &str) -> bool {
        let is_file = |path: PathBuf| path.symlink_metadata().is_ok() && !path.is_dir();
        if let (Some(relative), Some(home)) = (text.strip_prefix("~/"), &self.home_directory) {
            return is_file(home.join(relative));
        }
        self.get_base_directories()
            .iter()
            .any(|directory| is_file(directory.join(text)))
    }

    /// Returns whether `text` names an existing file, either unchanged or after the server appends
    /// an extension to it.
    pub fn may_name_file(&self, text: &str) -> bool {
        if text.is_empty() {
            return false;
        }
        let prefix = format!("{}.", text.to_lowercase());
        let next_name = self.get_file_names().range(prefix.clone()..).next();
        next_name.is_some_and(|name| name.starts_with(&prefix)) || self.is_existing_file(text)
    }

    /// Returns `text`, or a similar value of the same format if `text` may name a file.
    pub fn choose_text(&self, text: &str) -> Option<String> {
        list_alternatives(text)
            .into_iter()
            .find(|candidate| !self.may_name_file(candidate))
    }

    /// Returns the temporary directory, and creates it on first use.
    pub fn create_temp_directory(&self) -> Option<&Path> {
        let create = || {
            tempfile::Builder::new()
                .prefix("mcproof-output-")
                .tempdir()
                .ok()
        };
        self.temp_directory
            .get_or_init(create)
            .as_ref()
            .map(TempDir::path)
    }

    /// Returns the temporary directory if it has already been created.
    pub fn get_temp_directory(&self) -> Option<&Path> {
        self.temp_directory.get()?.as_ref().map(TempDir::path)
    }

    fn get_base_directories(&self) -> &[PathBuf] {
        self.base_directories.get_or_init(|| {
            let working_directory = Path::new(".").join(&self.working_directory);
            let named_paths = self
                .command_values
                .iter()
                .map(|value| working_directory.join(value));
            let mut directories: Vec<_> = named_paths
                .filter(|path| path.is_dir())
                .take(MAX_BASE_DIRECTORIES)
                .collect();
            directories.push(working_directory);
            directories
        })
    }

    fn get_file_names(&self) -> &BTreeSet<String> {
        self.file_names.get_or_init(|| {
            let listings = self
                .get_base_directories()
                .iter()
                .filter_map(|directory| directory.read_dir().ok());
            let entries = listings.flat_map(|listing| listing.take(MAX_LISTED_ENTRIES).flatten());
            let files = entries
                .filter(|entry| entry.file_type().is_ok_and(|file_type| !file_type.is_dir()));
            files
                .map(|entry| entry.file_name().to_string_lossy().to_lowercase())
                .collect()
        })
    }
}

/// Returns `text`, followed by replacements with the same format: another date for a date, and a
/// reserved host for a host.
pub fn list_alternatives(text: &str) -> Vec<String> {
    let mut alternatives = vec![text.to_owned()];
    if text.contains("example.com") {
        alternatives
            .extend(["example.org", "example.net"].map(|host| text.replace("example.com", host)));
    } else if let Some(index) = text.rfind(|character: char| character.is_ascii_digit()) {
        alternatives.extend(
            (1..=9).map(|digit| format!("{}{digit}{}", &text[..index], &text[index + 1..])),
        );
    } else {
        alternatives.push(format!("mcproof-{text}"));
        alternatives.extend((2..=9).map(|digit| format!("{digit}-mcproof-{text}")));
    }
    alternatives
}

/// Returns whether any string inside `value` satisfies `predicate`.
pub fn contains_string(value: &Value, predicate: &dyn Fn(&str) -> bool) -> bool {
    match value {
        Value::String(text) => predicate(text),
        Value::Array(items) => items.iter().any(|item| contains_string(item, predicate)),
        Value::Object(members) => members
            .values()
            .any(|member| contains_string(member, predicate)),
        _ => false,
    }
}
