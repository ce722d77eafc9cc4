//! Snapshots: a step's `snapshot` key, and the `.snap.json` file that stores the snapshots of a
//! test file.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use mcproof_wire::Revision;
use mcproof_wire::support::pattern::is_equal;
use mcproof_wire::support::text::{MAX_STORED_BYTES, read_text_with_limit};
use mcproof_wire::support::unique_keys;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::shorthand::{MapOrShorthand, Shorthand};
use super::{Format, LoadError, require_allowed_path};

pub type Snapshot = MapOrShorthand<SnapshotOptions>;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct SnapshotOptions {
    /// Distinguishes the snapshots of one test.
    pub name: String,
    /// JSON pointers into the outcome, in which `*` matches every member or item.
    pub ignore: Vec<String>,
}

impl Shorthand for SnapshotOptions {
    const EXPECTED_FORMS: &str = "a name, `true`, or a map with `name` and `ignore`";

    fn from_shorthand(value: Value) -> Option<Self> {
        let name = match value {
            Value::String(name) => name,
            Value::Bool(true) => String::new(),
            _ => return None,
        };
        Some(Self {
            name,
            ..Self::default()
        })
    }
}

#[derive(Debug, thiserror::Error)]
#[error("{} would be over the limit of {} MiB", path.display(), MAX_STORED_BYTES >> 20)]
pub struct SnapshotFileTooLarge {
    path: PathBuf,
}

/// The snapshots of one test file. The entry `KEY@REVISION` overrides the entry `KEY` in that
/// revision.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct SnapshotFile {
    #[serde(skip)]
    pub path: PathBuf,
    /// The forms in which a server may write the test's directory, longest first.
    #[serde(skip)]
    directory_forms: Vec<String>,
    /// The keys that this run has set or removed.
    #[serde(skip)]
    changed_keys: BTreeSet<String>,
    format: Format,
    snapshots: BTreeMap<String, Value>,
}

impl SnapshotFile {
    pub fn load_for_test_file(test_file: &Path) -> Result<Self, LoadError> {
        let path = test_file.with_extension("snap.json");
        if path.symlink_metadata().is_ok() {
            require_allowed_path(&path, test_file.parent().unwrap_or(test_file))?;
        }
        Self::read(path)
    }

    /// Reads the file at `path`. A missing or blank file has no snapshots.
    fn read(path: PathBuf) -> Result<Self, LoadError> {
        let text = if path.exists() {
            read_text_with_limit(&path, MAX_STORED_BYTES)?
        } else {
            String::new()
        };
        let stored = if text.trim().is_empty() {
            Self::default()
        } else {
            unique_keys::parse(text.as_bytes()).map_err(|error| {
                LoadError::from_json_error(&path.display().to_string(), &text, error)
            })?
        };

        let directory_forms = list_directory_forms(&std::path::absolute(&path)?);
        Ok(Self {
            path,
            directory_forms,
            ..stored
        })
    }

    /// Reads the file again, since another run may have updated it, and applies this run's changes
    /// to that version.
    pub fn merge_with_file(&self) -> Result<Self, LoadError> {
        let mut merged = Self::read(self.path.clone())?;
        for key in &self.changed_keys {
            match self.snapshots.get(key) {
                Some(value) => merged.snapshots.insert(key.clone(), value.clone()),
                None => merged.snapshots.remove(key),
            };
        }
        Ok(merged)
    }

    /// Replaces the test's directory with `${folder}` in `value`, so that a snapshot is valid in
    /// any checkout.
    pub fn make_portable(&self, value: Value) -> Value {
        let replace = |text: String| {
            self.directory_forms
                .iter()
                .fold(text, |text, directory| replace_directory(text, directory))
        };
        match value {
            Value::String(text) => replace(text).into(),
            Value::Array(items) => items
                .into_iter()
                .map(|item| self.make_portable(item))
                .collect(),
            Value::Object(members) => members
                .into_iter()
                .map(|(key, member)| (replace(key), self.make_portable(member)))
                .collect(),
            other => other,
        }
    }

    pub fn get(&self, key: &str, revision: Revision) -> Option<&Value> {
        self.snapshots
            .get(&format!("{key}@{revision}"))
            .or(self.snapshots.get(key))
    }

    /// Stores `value` for `key` in `revision`.
    ///
    /// `is_first` means that this run has not stored `key` before. The first revision sets the
    /// shared entry, and a later revision gets a separate entry only if its value differs.
    pub fn set(&mut self, key: &str, revision: Revision, value: Value, is_first: bool) {
        let revision_key = format!("{key}@{revision}");
        let had_revision_entry = self.snapshots.remove(&revision_key).is_some();
        self.changed_keys.insert(revision_key.clone());

        let changed_key = match self.snapshots.get(key) {
            Some(shared_value) if is_equal(shared_value, &value) => return,
            Some(_) if had_revision_entry || !is_first => revision_key,
            _ => key.to_owned(),
        };
        self.changed_keys.insert(changed_key.clone());
        self.snapshots.insert(changed_key, value);
    }

    /// Returns the file's text. Fails if the text would be too large to read back.
    pub fn render(&self) -> Result<String, SnapshotFileTooLarge> {
        let text = serde_json::to_string_pretty(self)
            .expect("JSON values with string keys are serializable")
            + "\n";
        if text.len() as u64 > MAX_STORED_BYTES {
            return Err(SnapshotFileTooLarge {
                path: self.path.clone(),
            });
        }
        Ok(text)
    }
}

/// Returns the directory of `file` as a path, as JSON text and as a URL path, with and without
/// symbolic links resolved.
fn list_directory_forms(file: &Path) -> Vec<String> {
    let Some(given_directory) = file.parent() else {
        return Vec::new();
    };

    let mut forms = Vec::new();
    for directory in [
        Some(given_directory.into()),
        given_directory.canonicalize().ok(),
    ]
    .into_iter()
    .flatten()
    {
        let is_root = directory.parent().is_none();
        if is_root {
            continue;
        }
        if let Ok(url) = url::Url::from_file_path(&directory) {
            forms.push(url.path().to_owned());
        }
        let path = directory.display().to_string();
        forms.push(path.replace('\\', "\\\\"));
        forms.push(path);
    }

    forms.sort_by_key(|form| Reverse(form.len()));
    forms.dedup();
    forms
}

/// Replaces `directory` with `${folder}` where it is a whole path or the start of one. So `/app` is
/// not replaced in `/apple` or `/usr/app`.
fn replace_directory(text: String, directory: &str) -> String {
    let is_name_character =
        |character: char| character.is_alphanumeric() || "-_".contains(character);
    let mut replaced = String::new();
    let mut copied_bytes = 0;

    for (start, _) in text.match_indices(directory) {
        let end = start + directory.len();
        // In JSON text, a path may follow an escaped line feed.
        let starts_path =
            !text[..start].ends_with(is_name_character) || text[..start].ends_with("\\n");
        let ends_component = !text[end..]
            .trim_start_matches('.')
            .starts_with(is_name_character);
        if starts_path && ends_component {
            replaced.extend([&text[copied_bytes..start], "${folder}"]);
            copied_bytes = end;
        }
    }

    if copied_bytes == 0 {
        text
    } else {
        replaced + &text[copied_bytes..]
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_directory_is_replaced_only_at_path_boundaries() {
        let text = r"/app, /app/a file:///app/b\n/app. /apple /usr/app /app.old";
        let portable =
            r"${folder}, ${folder}/a file://${folder}/b\n${folder}. /apple /usr/app /app.old";
        assert_eq!(super::replace_directory(text.into(), "/app"), portable);
    }
}
