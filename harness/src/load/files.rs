//! Reads a user's YAML file, and restricts the other paths that such a file may refer to.

use std::path::Path;

use mcproof_wire::support::file::resolve_path;
use mcproof_wire::support::text::read_text;
use serde::de::DeserializeOwned;

use super::error::{Cause, LoadError};
use super::source_map::SourceMap;
use super::yaml::parse_yaml;

pub fn read_yaml<T: DeserializeOwned>(path: &Path) -> Result<T, LoadError> {
    parse_yaml(&path.display().to_string(), &read_text(path)?)
}

/// Creates an error at the node of `file` that `yaml_path`, such as `include[0]`, refers to.
///
/// It reads the file again, so callers need no [`SourceMap`] unless there is an error.
pub fn create_error_in_file(file: &Path, yaml_path: &str, cause: impl Into<Cause>) -> LoadError {
    let name = file.display().to_string();
    let source_map = read_text(file)
        .map_err(LoadError::from)
        .and_then(|text| SourceMap::new(&name, text));
    match source_map {
        Ok(source_map) => source_map.create_error(yaml_path, cause),
        Err(_) => LoadError::in_file(name, cause),
    }
}

/// Returns whether `path` is inside `directory`, after resolving the symbolic links of both.
pub(super) fn is_inside_directory(path: &Path, directory: &Path) -> Result<bool, LoadError> {
    let resolved_path = resolve_path(path).map_err(|cause| LoadError::UnreadablePath {
        path: path.into(),
        cause,
    })?;
    let resolved_directory = Path::new(".").join(directory).canonicalize();
    Ok(resolved_directory.is_ok_and(|directory| resolved_path.starts_with(directory)))
}

/// Rejects `path` unless it is inside `test_directory` or the current directory.
///
/// Test files are untrusted, so this applies to each file that the user did not name on the command
/// line.
pub(super) fn require_allowed_path(path: &Path, test_directory: &Path) -> Result<(), LoadError> {
    if is_inside_directory(path, test_directory)? || is_inside_directory(path, Path::new("."))? {
        return Ok(());
    }
    Err(LoadError::PathNotAllowed { path: path.into() })
}
