//! Reads the files of one local skill directory. Every access goes through a handle on that
//! directory, so no path or symbolic link can reach a file outside it.

use std::collections::HashMap;
use std::io::{self, Read};
use std::time::{Duration, SystemTime};

use cap_std::fs::{Dir, Metadata};
use mcproof_wire::RawJson;
use mcproof_wire::support::text::decode_text;

use super::entry::{ManifestFile, check_limits};
use super::error::SkillError;
use super::frontmatter::{self, FrontmatterError};
use super::limits::{MAX_DIRECTORIES, MAX_SKILL_BYTES, MAX_SKILL_FILES};
use super::uri::{ENTRY_FILE, MAX_PATH_SEGMENTS, build_local_uri};

/// The coarsest resolution of modification times among file systems. A file that was modified more
/// recently than this could change again without a change in its modification time.
const MTIME_RESOLUTION: Duration = Duration::from_secs(2);

/// The data that was computed from one file.
#[derive(Clone, PartialEq)]
pub struct CachedFile {
    pub manifest_file: ManifestFile,
    /// `None` unless the file is a `SKILL.md`.
    pub frontmatter: Option<Result<RawJson, FrontmatterError>>,
    /// The file's metadata when it was read, or `None` if that cannot be used to detect a change.
    size_and_mtime: Option<(u64, SystemTime)>,
}

/// The files of one skill directory, by relative path.
pub type CachedFiles = HashMap<String, CachedFile>;

/// Reads every file in the skill directory `name`. A file that is unchanged since `previous_files`
/// is not read again.
pub fn scan_files(
    root: &Dir,
    name: &str,
    previous_files: &CachedFiles,
) -> Result<CachedFiles, SkillError> {
    let directory = root
        .open_dir(name)
        .map_err(|error| to_read_error(name, error))?;

    let mut files = CachedFiles::new();
    for (path, metadata) in list_files(&directory)? {
        let size_and_mtime = get_size_and_mtime(&metadata);
        if size_and_mtime.is_some()
            && let Some(previous_file) = previous_files.get(&path)
            && previous_file.size_and_mtime == size_and_mtime
        {
            files.insert(path, previous_file.clone());
            continue;
        }

        let bytes = read_contents(&directory, &path, &metadata)?;
        let frontmatter = is_entry_file(&path).then(|| frontmatter::parse(&bytes));
        let manifest_file = ManifestFile::new(build_local_uri(name, &path), &bytes);
        files.insert(
            path,
            CachedFile {
                manifest_file,
                frontmatter,
                size_and_mtime,
            },
        );
    }
    Ok(files)
}

/// Lists the relative path and metadata of each file under `directory`, and checks the limits for
/// one skill.
fn list_files(directory: &Dir) -> Result<Vec<(String, Metadata)>, SkillError> {
    let mut files = Vec::new();
    let mut total_bytes = 0u64;
    let mut directory_count = 0;
    // Each prefix is empty or ends in `/`.
    let mut unvisited_prefixes = vec![String::new()];

    while let Some(prefix) = unvisited_prefixes.pop() {
        directory_count += 1;
        // A file's URI has two more segments: the skill directory and the file name.
        let segment_count = prefix.matches('/').count() + 2;
        if directory_count > MAX_DIRECTORIES || segment_count > MAX_PATH_SEGMENTS {
            return Err(SkillError::TooManyDirectories);
        }

        let names = list_names(
            directory,
            &format!("./{prefix}"),
            MAX_SKILL_FILES + MAX_DIRECTORIES + 1,
        )
        .map_err(|error| to_read_error(&prefix, error))?;
        for name in names {
            let path = format!("{prefix}{name}");
            let metadata = directory
                .metadata(&path)
                .map_err(|error| to_read_error(&path, error))?;
            if metadata.is_dir() {
                unvisited_prefixes.push(path + "/");
                continue;
            }

            total_bytes = total_bytes.saturating_add(metadata.len());
            files.push((path, metadata));
            check_limits(files.len(), total_bytes)?;
        }
    }
    Ok(files)
}

/// Returns `None` if the file was modified so recently that another change might not alter its
/// time.
fn get_size_and_mtime(metadata: &Metadata) -> Option<(u64, SystemTime)> {
    let mtime = metadata.modified().ok()?.into_std();
    let age = mtime.elapsed().ok()?;
    (age > MTIME_RESOLUTION).then_some((metadata.len(), mtime))
}

/// Returns whether `name` is excluded from skills, as `.git` and `.env` are.
pub fn is_hidden(name: &str) -> bool {
    name.starts_with('.')
}

pub fn is_entry_file(path: &str) -> bool {
    path.rsplit('/').next() == Some(ENTRY_FILE)
}

/// Returns up to `limit` names from the directory `path`, sorted, without the hidden ones.
pub fn list_names(root: &Dir, path: &str, limit: usize) -> io::Result<Vec<String>> {
    let mut names = Vec::new();
    for entry in root.read_dir(path)? {
        let name = entry?.file_name().to_string_lossy().into_owned();
        if !is_hidden(&name) {
            names.push(name);
        }
        if names.len() == limit {
            break;
        }
    }
    names.sort();
    Ok(names)
}

pub fn to_read_error(path: &str, error: io::Error) -> SkillError {
    // cap-std reports a path that leaves the directory as `PermissionDenied`, without an operating
    // system error code.
    if error.kind() == io::ErrorKind::PermissionDenied && error.raw_os_error().is_none() {
        return SkillError::EscapingLink(path.into());
    }
    SkillError::Read {
        path: path.into(),
        error,
    }
}

/// Reads a file as it is served. A `SKILL.md` in UTF-16 is converted to UTF-8, because no host
/// would parse it.
pub fn read_contents(
    directory: &Dir,
    path: &str,
    metadata: &Metadata,
) -> Result<Vec<u8>, SkillError> {
    // Opening a named pipe would block forever.
    if !metadata.is_file() {
        return Err(SkillError::NotRegularFile(path.into()));
    }

    let mut bytes = Vec::with_capacity(metadata.len().min(MAX_SKILL_BYTES) as usize);
    directory
        .open(path)
        .and_then(|file| file.take(MAX_SKILL_BYTES + 1).read_to_end(&mut bytes))
        .map_err(|error| to_read_error(path, error))?;

    let has_utf16_mark = matches!(bytes[..], [0xff, 0xfe, ..] | [0xfe, 0xff, ..]);
    if has_utf16_mark
        && is_entry_file(path)
        && let Ok(text) = decode_text(&bytes, encoding_rs::UTF_8)
    {
        return Ok(text.as_bytes().to_vec());
    }
    Ok(bytes)
}
