//! Temporary directories. A failure to create one is a failure of the machine, and not a usage
//! error.

use std::io;
use std::path::PathBuf;

use tempfile::TempDir;

#[derive(Debug, thiserror::Error)]
#[error("cannot create a temporary directory in {} ({kind}); set TMPDIR to a writable directory", parent.display())]
pub struct TemporaryDirectoryError {
    parent: PathBuf,
    kind: io::ErrorKind,
}

pub fn create_temporary_directory() -> Result<TempDir, TemporaryDirectoryError> {
    tempfile::tempdir().map_err(|error| TemporaryDirectoryError {
        parent: std::env::temp_dir(),
        kind: error.kind(),
    })
}
