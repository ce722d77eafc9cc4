//! A bounded listing of the files under a directory, with enough metadata to detect a write.

use std::collections::{BTreeMap, VecDeque};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use crate::transcript::file_changes::ChangeKind;

/// The limits of a snapshot. Directories are read breadth first, so the deepest files are the ones
/// omitted.
const MAX_ENTRIES: usize = 1000;
const MAX_DEPTH: usize = 3;

/// The names of directories that are not read. They are compared in lowercase, without leading and
/// trailing dots and underscores.
const SKIPPED_DIRECTORIES: [&str; 11] = [
    "git",
    "hg",
    "svn",
    "jj",
    "node_modules",
    "target",
    "venv",
    "site-packages",
    "idea",
    "log",
    "logs",
];
/// The extensions of logs, locks, databases, caches and editors' swap files.
const SKIPPED_EXTENSIONS: [&str; 15] = [
    "log", "lock", "lck", "pid", "db", "sqlite", "sqlite3", "duckdb", "wal", "journal", "cache",
    "pyc", "swp", "swx", "tmp",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct FileState {
    size: u64,
    modified: Option<SystemTime>,
}

#[derive(Debug, Default)]
pub struct DirectorySnapshot {
    /// Keyed by the path relative to the root.
    files: BTreeMap<PathBuf, FileState>,
    /// The directories that were read to their end.
    complete_directories: Vec<PathBuf>,
    /// The directories that were found, whether or not they were read.
    found_directories: Vec<PathBuf>,
}

impl DirectorySnapshot {
    /// Lists the files under `root`, without following symbolic links.
    pub fn capture(root: &Path) -> Self {
        let mut snapshot = Self::default();
        let mut remaining_entries = MAX_ENTRIES;
        let mut queue = VecDeque::from([PathBuf::new()]);

        while let Some(directory) = queue.pop_front() {
            let Ok(listing) = root.join(&directory).read_dir() else {
                continue;
            };
            for entry in listing.flatten() {
                if remaining_entries == 0 {
                    return snapshot;
                }
                remaining_entries -= 1;

                let name = entry.file_name().to_string_lossy().to_lowercase();
                let path = directory.join(entry.file_name());
                let Ok(metadata) = entry.metadata() else {
                    continue;
                };
                if metadata.is_file() && !is_skipped_file(&name) {
                    snapshot.files.insert(
                        path,
                        FileState {
                            size: metadata.len(),
                            modified: metadata.modified().ok(),
                        },
                    );
                } else if metadata.is_dir()
                    && !is_skipped_directory(&name)
                    && path.iter().count() < MAX_DEPTH
                {
                    snapshot.found_directories.push(path.clone());
                    queue.push_back(path);
                }
            }
            snapshot.complete_directories.push(directory);
        }
        snapshot
    }

    /// Returns the files that were created or modified since the snapshot `earlier`.
    pub fn list_changes_since(&self, earlier: &Self) -> Vec<(PathBuf, ChangeKind)> {
        let mut changes = Vec::new();
        for (path, state) in &self.files {
            let kind = match earlier.files.get(path) {
                None if earlier.proves_absence(path) => ChangeKind::Created,
                Some(earlier_state) if state.size > earlier_state.size => ChangeKind::Extended,
                Some(earlier_state) if state != earlier_state => ChangeKind::Overwritten,
                _ => continue,
            };
            changes.push((path.clone(), kind));
        }
        changes
    }

    /// Returns whether `path`, which is not in the snapshot, did not exist. It may instead have
    /// been beyond the limits.
    fn proves_absence(&self, path: &Path) -> bool {
        let was_found = |directory: &&Path| {
            directory.as_os_str().is_empty()
                || self
                    .found_directories
                    .iter()
                    .any(|found| found == directory)
        };
        let nearest_directory = path.ancestors().skip(1).find(was_found);
        self.complete_directories
            .iter()
            .any(|complete| Some(complete.as_path()) == nearest_directory)
    }
}

fn is_skipped_directory(name: &str) -> bool {
    SKIPPED_DIRECTORIES.contains(&name.trim_matches(['.', '_'])) || name.contains("cache")
}

/// Matches a skipped extension at any position, so it also skips `app.log.1`, `data.db-wal` and
/// `cache.json`.
fn is_skipped_file(name: &str) -> bool {
    let mut extensions = name
        .split('.')
        .skip(1)
        .filter_map(|extension| extension.split('-').next());
    extensions.any(|extension| SKIPPED_EXTENSIONS.contains(&extension)) || name.contains("cache")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn files_beyond_the_entry_limit_are_not_reported_as_created() {
        let root = tempfile::tempdir().unwrap();
        let get_path = |index: usize| root.path().join(format!("{index}.txt"));
        for index in 0..2 * MAX_ENTRIES {
            std::fs::write(get_path(index), "").unwrap();
        }
        let before = DirectorySnapshot::capture(root.path());
        assert_eq!(before.files.len(), MAX_ENTRIES);

        for path in before.files.keys().take(10) {
            std::fs::remove_file(root.path().join(path)).unwrap();
        }
        assert_eq!(
            DirectorySnapshot::capture(root.path()).list_changes_since(&before),
            []
        );
    }
}
