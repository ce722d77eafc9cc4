//! The cache of installed pins. Each directory is named by a hash of its contents, and concurrent
//! runs can share it.

use std::fs::{self, File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::error::PinError;

const CACHE_VARIABLE: &str = "MCPROOF_CACHE_DIR";
/// The file that is written last, to mark an installation as complete. An atomic rename cannot be
/// used instead, because a Python environment cannot be moved.
const COMPLETE_MARKER: &str = ".complete";
/// How many characters of a key name its directory.
const DIRECTORY_NAME_LENGTH: usize = 24;
const LOCK_POLL_INTERVAL: Duration = Duration::from_millis(100);

/// Returns the cache directory for `key`, a hash. Unless it is complete, empties it and calls
/// `install` on it first.
pub async fn get_or_install(
    key: &str,
    install: impl AsyncFnOnce(&Path) -> Result<(), PinError>,
) -> Result<PathBuf, PinError> {
    let pins_directory = std::path::absolute(find_cache_directory()?)?.join("pins");
    let directory = pins_directory.join(&key[..DIRECTORY_NAME_LENGTH]);
    let marker = directory.join(COMPLETE_MARKER);
    if marker.exists() {
        return Ok(directory);
    }

    let lock_file = fs::create_dir_all(&pins_directory)
        .and_then(|()| File::create(directory.with_extension("lock")))
        .map_err(|source| PinError::CacheNotWritable {
            path: pins_directory,
            source,
        })?;
    wait_for_lock(&lock_file).await?;

    // Another run may have installed it while this one waited for the lock.
    if marker.exists() {
        return Ok(directory);
    }

    if directory.exists() {
        fs::remove_dir_all(&directory)?;
    }
    fs::create_dir(&directory)?;
    if let Err(error) = install(&directory).await {
        let _ = fs::remove_dir_all(&directory);
        return Err(error);
    }
    File::create(marker)?;
    Ok(directory)
}

fn find_cache_directory() -> Result<PathBuf, PinError> {
    match std::env::var_os(CACHE_VARIABLE) {
        Some(directory) if !directory.is_empty() => Ok(directory.into()),
        _ => Ok(dirs::cache_dir()
            .ok_or(PinError::NoCacheDirectory)?
            .join("mcproof")),
    }
}

/// Locks `file`. It needs no timeout, because the installers of the current holder have one.
async fn wait_for_lock(file: &File) -> io::Result<()> {
    loop {
        match file.try_lock() {
            Ok(()) => return Ok(()),
            Err(TryLockError::WouldBlock) => tokio::time::sleep(LOCK_POLL_INTERVAL).await,
            Err(TryLockError::Error(error)) => return Err(error),
        }
    }
}
