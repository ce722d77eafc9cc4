//! The access mode of written files, and the creation of their directories.

use std::path::Path;
use std::{fs, io};

/// Who may read a file after it is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    /// An existing file keeps its mode. A new file gets its mode from the umask.
    Preserved,
    /// Only the owner may read the file, or a directory that is created for it.
    Private,
}

pub fn create_parent_directory(path: &Path, access: Access) -> io::Result<()> {
    match (path.parent(), access) {
        (None, _) => Ok(()),
        (Some(directory), Access::Preserved) => fs::create_dir_all(directory),
        (Some(directory), Access::Private) => create_private_directory(directory),
    }
}

/// Creates `directory` and its missing parents with owner-only access, and flushes the new entries
/// to the disk.
pub fn create_private_directory(directory: &Path) -> io::Result<()> {
    #[cfg(unix)]
    let missing_count = directory
        .ancestors()
        .take_while(|ancestor| !ancestor.is_empty() && !ancestor.exists())
        .count();

    let mut builder = fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(directory)?;

    #[cfg(unix)]
    for parent in directory.ancestors().skip(1).take(missing_count) {
        // The outermost parent already existed, and may not be readable.
        if let Ok(parent) = fs::File::open(parent.join(".")) {
            parent.sync_all()?;
        }
    }
    Ok(())
}
