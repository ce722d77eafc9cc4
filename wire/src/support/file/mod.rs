//! Writing files. Every file that outlives a command is written through [`PendingFile`], so that a
//! reader sees the old contents or the new ones, and a failed write changes nothing.
//!
//! A command that reads, modifies and writes a file holds an [`UpdateLock`] from the read to the
//! write.

mod directory;
mod identity;
mod lock;
#[cfg(all(test, unix))]
mod tests;

use std::fs::File;
use std::io::{self, Write};
use std::path::Path;

use atomic_write_file::AtomicWriteFile;

use self::directory::create_parent_directory;
pub use self::directory::{Access, create_private_directory};
pub use self::identity::{FileId, is_existing, is_same_file, is_stream, resolve_path};
pub use self::lock::UpdateLock;

/// A temporary file that replaces a regular file atomically. Dropping it without [`Self::commit`]
/// leaves the file unchanged.
#[derive(Debug)]
pub struct PendingFile(AtomicWriteFile);

impl PendingFile {
    /// Starts a write to `path`. It follows symbolic links, even dangling ones, and creates the
    /// missing directories.
    pub fn create(path: &Path, access: Access) -> io::Result<Self> {
        let target = resolve_path(path)?;
        create_parent_directory(&target, access)?;

        let is_existing = target.exists();
        if is_existing && access == Access::Preserved {
            // Fail if the file is read-only. The rename would not fail, because it needs only write
            // access to the directory.
            File::options().write(true).open(&target)?;
        }

        #[cfg_attr(not(unix), allow(unused_mut))]
        let mut options = AtomicWriteFile::options();
        #[cfg(unix)]
        if is_existing || access == Access::Private {
            // The temporary file is private until it gets the mode of the existing file.
            std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
            atomic_write_file::unix::OpenOptionsExt::preserve_mode(
                &mut options,
                access == Access::Preserved,
            );
        }
        options.open(target).map(Self)
    }

    /// Flushes the contents to the disk and replaces the file. On Unix it then flushes the
    /// directory.
    pub fn commit(self) -> io::Result<()> {
        self.0.commit()
    }
}

impl Write for PendingFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}

/// Replaces the file at `path` atomically. If `path` is a [stream](is_stream), `contents` is
/// appended to it.
pub fn write_file(path: &Path, contents: &[u8], access: Access) -> io::Result<()> {
    if is_stream(path) {
        return append_to_file(path, contents);
    }

    let mut file = PendingFile::create(path, access)?;
    file.write_all(contents)?;
    file.commit()
}

/// Appends `contents` to the existing `path`. Use it for streams, and for files that other programs
/// append to.
pub fn append_to_file(path: &Path, contents: &[u8]) -> io::Result<()> {
    let is_regular_file = path.is_file();
    let mut file = File::options()
        .write(true)
        .append(is_regular_file)
        .open(path)?;
    file.write_all(contents)
}
