//! Identifies the file that a path names, whether or not that file exists yet.

use std::io;
use std::path::{Component, Path, PathBuf, Prefix};

/// The same limit as in Linux. It also stops the resolution of a cycle of dangling links.
const MAX_SYMBOLIC_LINKS: usize = 40;

/// The identity of a file. It is equal for all paths to the same file.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum FileId {
    /// An existing file on Unix. Its hard links have the same values.
    Inode { device: u64, inode: u64 },
    /// The result of [`resolve_path`], or the path itself if it cannot be resolved.
    Path(PathBuf),
}

impl FileId {
    pub fn new(path: &Path) -> Self {
        let resolved = resolve_path(path).unwrap_or_else(|_| path.to_owned());

        #[cfg(unix)]
        if let Ok(metadata) = resolved.metadata() {
            use std::os::unix::fs::MetadataExt;
            return Self::Inode {
                device: metadata.dev(),
                inode: metadata.ino(),
            };
        }
        Self::Path(resolved)
    }
}

pub fn is_same_file(first: &Path, second: &Path) -> bool {
    FileId::new(first) == FileId::new(second)
}

/// Returns whether a write to `path` would change an existing file. Unlike [`Path::exists`], it is
/// true for `missing/../file`.
pub fn is_existing(path: &Path) -> bool {
    resolve_path(path).is_ok_and(|resolved| resolved.exists())
}

/// Returns the absolute path, without symbolic links, of the file that a write to `path` changes or
/// creates.
pub fn resolve_path(path: &Path) -> io::Result<PathBuf> {
    resolve_absolute_path(&std::path::absolute(path)?, &mut 0)
}

/// Like [`Path::canonicalize`], but also for a file that does not exist. `link_count` counts the
/// links followed so far.
fn resolve_absolute_path(path: &Path, link_count: &mut usize) -> io::Result<PathBuf> {
    let not_found_error = match path.canonicalize() {
        Err(error) if error.kind() == io::ErrorKind::NotFound => error,
        result => return result,
    };

    // The ancestors are resolved in a loop, so only links add to the depth of the recursion.
    let mut resolved = PathBuf::new();
    for component in path.components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir => {
                resolved.pop();
            }
            Component::Prefix(_) | Component::RootDir => resolved.push(component),
            Component::Normal(name) => {
                resolved = resolve_entry(&resolved, name.as_ref(), link_count)?
            }
        }
    }
    if resolved.file_name().is_none() {
        Err(not_found_error)
    } else {
        Ok(resolved)
    }
}

/// Returns the path of `name` in the resolved `directory`, or the path of its target if it is a
/// symbolic link.
fn resolve_entry(directory: &Path, name: &Path, link_count: &mut usize) -> io::Result<PathBuf> {
    let path = directory.join(name);
    let Ok(target) = path.read_link() else {
        // An existing entry may differ from `name` in letter case.
        return Ok(path.canonicalize().unwrap_or(path));
    };

    *link_count += 1;
    if *link_count > MAX_SYMBOLIC_LINKS {
        return Err(io::Error::other(format!(
            "it leads through more than {MAX_SYMBOLIC_LINKS} symbolic links"
        )));
    }
    resolve_absolute_path(&directory.join(target), link_count)
}

/// Returns whether `path` is a pipe, a device or an open descriptor such as `/dev/stderr`. These
/// are never replaced.
pub fn is_stream(path: &Path) -> bool {
    let Ok(absolute) = std::path::absolute(path) else {
        return false;
    };
    let follow_link = |link: &PathBuf| Some(link.parent()?.join(link.read_link().ok()?));
    let mut links = std::iter::successors(Some(absolute), follow_link).take(MAX_SYMBOLIC_LINKS);
    if links.any(|link| is_descriptor(&link) || is_windows_device(&link)) {
        return true;
    }

    let metadata = resolve_path(path).and_then(|resolved| resolved.metadata());
    metadata.is_ok_and(|metadata| !metadata.is_file() && !metadata.is_dir())
}

/// Returns whether `path` names an open descriptor. That may be a regular file that the shell has
/// opened, as in `2>> log`.
fn is_descriptor(path: &Path) -> bool {
    let Some(directory) = path.parent() else {
        return false;
    };
    directory == "/dev/fd" || directory.starts_with("/proc") && directory.ends_with("fd")
}

/// Returns whether `path` is a device path, such as `\\.\NUL` and `\\.\pipe\name`.
fn is_windows_device(path: &Path) -> bool {
    matches!(path.components().next(), Some(Component::Prefix(prefix)) if matches!(prefix.kind(), Prefix::DeviceNS(_)))
}
