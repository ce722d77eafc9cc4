//! Comparisons of the paths of hosts' files.

use std::path::Path;

/// Returns whether the last component of `path` is one of `names`, in any letter case.
pub fn has_file_name(path: &Path, names: &[&str]) -> bool {
    path.file_name()
        .is_some_and(|actual| names.iter().any(|name| actual.eq_ignore_ascii_case(name)))
}

pub fn is_same_directory(first: &Path, second: &Path) -> bool {
    first == second
        || first
            .canonicalize()
            .is_ok_and(|first| second.canonicalize().is_ok_and(|second| first == second))
}
