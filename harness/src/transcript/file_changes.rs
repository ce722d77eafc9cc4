//! The files that changed during the calls of read-only tools.

use std::path::PathBuf;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ChangeKind {
    Created,
    /// The file grew.
    Extended,
    Overwritten,
}

/// Identifies a write, so that the same write can be recognised in another call.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum WriteTarget {
    /// A file that one of the call's arguments names.
    Argument,
    /// The same file each time.
    File(PathBuf),
    /// A new file each time, as with a timestamp in the name.
    NewFiles {
        directory: PathBuf,
        extension: String,
    },
}

#[derive(Clone, Debug)]
pub struct WrittenFile {
    /// Relative to the directory that was watched.
    pub path: PathBuf,
    pub is_in_temp_directory: bool,
    pub target: WriteTarget,
}

/// One call during which the file system was watched.
#[derive(Debug)]
pub struct WatchedCall {
    /// An index into the transcript's exchanges.
    pub exchange: usize,
    /// The files that the call is confirmed to have written.
    pub written_files: Vec<WrittenFile>,
}
