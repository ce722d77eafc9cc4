//! Mutual exclusion between the processes that read, modify and write one file.

use std::fs::{File, TryLockError};
use std::io;
use std::path::Path;
use std::time::{Duration, Instant};

use super::directory::{Access, create_parent_directory};
use super::identity::resolve_path;

const LOCK_TIMEOUT: Duration = Duration::from_secs(30);
const RETRY_INTERVAL: Duration = Duration::from_millis(10);

/// Blocks other updates of a file until this lock is dropped or its process exits.
///
/// It covers the file's whole directory, and is not reentrant: hold one at a time.
#[derive(Debug)]
#[must_use]
pub struct UpdateLock {
    _handle: File,
}

impl UpdateLock {
    /// Creates the missing directories of `path` with `access`, and waits up to 30 seconds for the
    /// lock.
    pub fn acquire(path: &Path, access: Access) -> io::Result<Self> {
        let handle = open_locked_handle(path, access).map_err(|error| {
            io::Error::new(
                error.kind(),
                format!("cannot lock {} for an update: {error}", path.display()),
            )
        })?;
        Ok(Self { _handle: handle })
    }
}

fn open_locked_handle(path: &Path, access: Access) -> io::Result<File> {
    let target = resolve_path(path)?;
    create_parent_directory(&target, access)?;

    let handle = open_lock_target(&target)?;
    wait_for_lock(&handle)?;
    Ok(handle)
}

/// Opens the directory of `target`. A lock on the file itself would be lost, because each write
/// replaces its inode.
#[cfg(unix)]
fn open_lock_target(target: &Path) -> io::Result<File> {
    File::open(target.parent().unwrap_or(target))
}

/// Opens a lock file in the user's temporary directory, which all updates share, because Windows
/// cannot lock a directory.
#[cfg(not(unix))]
fn open_lock_target(_target: &Path) -> io::Result<File> {
    File::options()
        .create(true)
        .write(true)
        .truncate(false)
        .open(std::env::temp_dir().join("mcproof-update.lock"))
}

fn wait_for_lock(handle: &File) -> io::Result<()> {
    let deadline = Instant::now() + LOCK_TIMEOUT;
    loop {
        match handle.try_lock() {
            Ok(()) => return Ok(()),
            Err(TryLockError::Error(error)) => return Err(error),
            Err(TryLockError::WouldBlock) if Instant::now() < deadline => {
                std::thread::sleep(RETRY_INTERVAL)
            }
            Err(TryLockError::WouldBlock) => {
                let message = format!(
                    "another process has held the lock for {} seconds",
                    LOCK_TIMEOUT.as_secs()
                );
                return Err(io::Error::new(io::ErrorKind::TimedOut, message));
            }
        }
    }
}
