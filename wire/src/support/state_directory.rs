//! The default location of the state directory, and the writing of private files in it.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

pub use super::file::create_private_directory;
use super::file::{Access, PendingFile};

/// Returns `MCPROOF_STATE_DIR` if it is set, and otherwise `mcproof` in the user's directory for
/// application state.
pub fn find_default_directory() -> Option<PathBuf> {
    read_path_variable("MCPROOF_STATE_DIR")
        .or_else(|| Some(find_user_state_directory()?.join("mcproof")))
}

fn find_user_state_directory() -> Option<PathBuf> {
    if let Some(directory) = read_path_variable("XDG_STATE_HOME") {
        return Some(directory);
    }
    if cfg!(windows)
        && let Some(directory) = read_path_variable("LOCALAPPDATA")
    {
        return Some(directory);
    }
    Some(std::env::home_dir()?.join(".local/state"))
}

fn read_path_variable(name: &str) -> Option<PathBuf> {
    std::env::var_os(name)
        .filter(|value| !value.is_empty())
        .map(PathBuf::from)
}

/// Replaces a file atomically. Only its owner can ever read it. The file is flushed to the disk
/// before the rename, and on Unix its directory is flushed afterwards.
pub fn write_private_file(path: &Path, contents: &[u8]) -> io::Result<()> {
    let mut file = PendingFile::create(path, Access::Private)?;
    file.write_all(contents)?;
    file.commit()
}
