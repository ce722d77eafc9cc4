//! Finds and reads the test files that the paths on a command line name.

use std::collections::HashSet;
use std::fs::DirEntry;
use std::path::{Path, PathBuf};

use mcproof_wire::support::text::read_text;

use super::UserTest;
use super::parser::parse_tests;
use crate::load::{LoadError, require_allowed_path};

const MAX_DIRECTORY_DEPTH: usize = 16;

/// Returns the tests in `paths`, each of which is a file or a directory. A file that is named twice
/// is read once.
pub fn load_tests(paths: &[PathBuf]) -> Result<Vec<UserTest>, LoadError> {
    let mut tests = Vec::new();
    let mut loaded_files = HashSet::new();
    for path in paths {
        // A shell pattern such as `*.yaml` also matches the hints file that `init` writes next to
        // the tests.
        if paths.len() > 1 && path.to_string_lossy().ends_with(".hints.yaml") {
            continue;
        }

        let is_directory = path.is_dir();
        let root = if is_directory {
            path
        } else {
            path.parent().unwrap_or(path)
        };
        let files = if is_directory {
            list_test_files(path, 0)?
        } else {
            vec![path.clone()]
        };
        if files.is_empty() {
            return Err(LoadError::NoTestFiles {
                directory: path.clone(),
            });
        }

        for file in &files {
            let is_new = loaded_files.insert(file.canonicalize().unwrap_or(file.clone()));
            if !is_new {
                continue;
            }
            if is_directory {
                require_allowed_path(file, root)?;
            }
            tests.extend(parse_tests(
                file,
                &get_default_id(file, root),
                read_text(file)?,
            )?);
        }
    }
    Ok(tests)
}

/// Returns the path of `file` relative to `root`, without its extension and with `/` as the
/// separator.
fn get_default_id(file: &Path, root: &Path) -> String {
    let relative_path = file.strip_prefix(root).unwrap_or(file).with_extension("");
    relative_path
        .iter()
        .map(|component| component.to_string_lossy())
        .collect::<Vec<_>>()
        .join("/")
}

/// Returns the test files under `directory`, sorted by name. Hidden entries and `node_modules` are
/// skipped.
fn list_test_files(directory: &Path, depth: usize) -> Result<Vec<PathBuf>, LoadError> {
    if depth >= MAX_DIRECTORY_DEPTH {
        return Err(LoadError::DirectoryTooDeep {
            directory: directory.into(),
            max_depth: MAX_DIRECTORY_DEPTH,
        });
    }
    let entries = directory
        .read_dir()
        .and_then(|entries| entries.collect::<Result<Vec<_>, _>>());
    let mut entries = entries.map_err(|cause| LoadError::UnreadablePath {
        path: directory.into(),
        cause,
    })?;
    entries.sort_by_key(DirEntry::file_name);

    let mut files = Vec::new();
    for entry in entries {
        let name = entry.file_name().to_string_lossy().to_lowercase();
        if name.starts_with('.') || name == "node_modules" {
            continue;
        }
        if entry.file_type()?.is_dir() {
            files.extend(list_test_files(&entry.path(), depth + 1)?);
        } else if is_test_file_name(&name) {
            files.push(entry.path());
        }
    }
    Ok(files)
}

/// Returns whether `name` is the name of a YAML file that is neither a table nor a hints file.
fn is_test_file_name(name: &str) -> bool {
    let stem = name.strip_suffix(".yaml").or(name.strip_suffix(".yml"));
    stem.is_some_and(|stem| !stem.ends_with(".table") && !stem.ends_with(".hints"))
}
