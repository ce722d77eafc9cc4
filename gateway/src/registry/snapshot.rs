//! Reads and removes the snapshot: one file with the entries, their index and the checkpoint.
//!
//! Its lines are a [`Header`], the rows sorted by name, one index line for each server, and the
//! offset of the index. A search reads only the index and the rows that it returns.

use std::fs::{self, File, TryLockError};
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::{Path, PathBuf};

use mcproof_wire::support::state_directory::create_private_directory;
use serde::{Deserialize, Serialize};

use super::error::{SnapshotError, SnapshotReadError};
use super::index::{find_index_line, parse_row_range};
use super::row::Row;

pub(super) const FORMAT: u32 = 1;
pub(super) const SNAPSHOT_FILE: &str = "snapshot";
pub(super) const MAX_ROW_BYTES: usize = 256 * 1024;
const LOCK_FILE: &str = "lock";
/// The size of the last line: twenty digits and a line feed.
const TRAILER_BYTES: i64 = 21;

#[derive(Deserialize, Serialize)]
pub struct Header {
    pub(super) format: u32,
    pub url: String,
    /// The snapshot contains every change up to this time.
    pub checkpoint: String,
}

pub struct Snapshot {
    pub header: Header,
    path: PathBuf,
    file: File,
    row_range: Range<u64>,
    index_range: Range<u64>,
}

/// A row, with the JSON text that it was parsed from.
pub(super) struct StoredRow {
    pub row: Row,
    pub text: String,
}

impl Snapshot {
    /// Opens the snapshot in `directory`. Returns `None` before the first sync.
    pub fn open(directory: &Path) -> Result<Option<Self>, SnapshotError> {
        let path = directory.join(SNAPSHOT_FILE);
        let snapshot = match File::open(&path) {
            Ok(file) => Self::from_file(file, &path),
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
            Err(error) => Err(error.into()),
        };
        snapshot
            .map(Some)
            .map_err(|cause| SnapshotError::Unreadable { path, cause })
    }

    fn from_file(mut file: File, path: &Path) -> Result<Self, SnapshotReadError> {
        let mut header_line = String::new();
        BufReader::new((&file).take(MAX_ROW_BYTES as u64)).read_line(&mut header_line)?;
        let header: serde_json::Value = serde_json::from_str(&header_line)?;
        if header["format"] != FORMAT {
            return Err(SnapshotReadError::UnsupportedFormat {
                actual: header["format"].to_string(),
                supported: FORMAT,
            });
        }

        let rows_start = header_line.len() as u64;
        let index_end = file.seek(SeekFrom::End(-TRAILER_BYTES))?;
        let trailer = io::read_to_string(&file)?;
        let index_start = match trailer.strip_suffix('\n').map(str::parse) {
            Some(Ok(offset)) if (rows_start..=index_end).contains(&offset) => offset,
            _ => return Err(SnapshotReadError::Truncated),
        };

        Ok(Self {
            header: serde_json::from_value(header)?,
            path: path.into(),
            file,
            row_range: rows_start..index_start,
            index_range: index_start..index_end,
        })
    }

    fn create_read_error(&self, cause: impl Into<SnapshotReadError>) -> SnapshotError {
        SnapshotError::Unreadable {
            path: self.path.clone(),
            cause: cause.into(),
        }
    }

    pub(super) fn read_index(&self) -> Result<Vec<u8>, SnapshotError> {
        read_range(&self.file, self.index_range.clone())
            .map_err(|error| self.create_read_error(error))
    }

    /// Returns the rows of one server, latest version first. `index_line` starts with that server's
    /// line of the index.
    pub(super) fn iter_versions(
        &self,
        index_line: &[u8],
    ) -> Result<impl Iterator<Item = Result<StoredRow, SnapshotError>>, SnapshotError> {
        let range = parse_row_range(index_line)
            .ok_or_else(|| self.create_read_error(SnapshotReadError::InvalidIndexLine))?;
        self.iter_rows(range)
    }

    pub(super) fn iter_all_rows(
        &self,
    ) -> Result<impl Iterator<Item = Result<StoredRow, SnapshotError>>, SnapshotError> {
        self.iter_rows(self.row_range.clone())
    }

    /// The iterator uses the file's cursor, so do not read anything else from the snapshot until it
    /// is dropped.
    fn iter_rows(
        &self,
        range: Range<u64>,
    ) -> Result<impl Iterator<Item = Result<StoredRow, SnapshotError>>, SnapshotError> {
        (&self.file)
            .seek(SeekFrom::Start(range.start))
            .map_err(|error| self.create_read_error(error))?;
        let reader = BufReader::new((&self.file).take(range.end.saturating_sub(range.start)));

        Ok(reader.lines().map(|line| {
            let text = line.map_err(|error| self.create_read_error(error))?;
            let row = serde_json::from_str(&text).map_err(|error| self.create_read_error(error))?;
            Ok(StoredRow { row, text })
        }))
    }

    /// Looks up `reference`, which is `NAME` or `NAME@VERSION`. Returns the JSON text of that row,
    /// and a description of each version of the server.
    pub fn find_entry(&self, reference: &str) -> Result<(String, Vec<String>), SnapshotError> {
        let (name, version) = reference.split_once('@').unwrap_or((reference, "latest"));
        let index = self.read_index()?;
        let Some(line_offset) = find_index_line(&index, name) else {
            return Err(SnapshotError::UnknownServer { name: name.into() });
        };

        let mut matching_text = None;
        let mut versions = Vec::new();
        for stored_row in self.iter_versions(&index[line_offset..])? {
            let StoredRow { row, text } = stored_row?;
            if matching_text.is_none() && (version == "latest" || version == row.server.version) {
                matching_text = Some(text);
            }
            versions.push(row.describe_version());
        }

        match matching_text {
            Some(text) => Ok((text, versions)),
            None => Err(SnapshotError::UnknownVersion {
                name: name.into(),
                version: version.into(),
                available: versions,
            }),
        }
    }
}

pub(super) fn read_range(mut file: &File, range: Range<u64>) -> io::Result<Vec<u8>> {
    let mut bytes = vec![0; (range.end - range.start) as usize];
    file.seek(SeekFrom::Start(range.start))?;
    file.read_exact(&mut bytes)?;
    Ok(bytes)
}

/// Makes this process the only writer of `directory`, until the returned file is closed.
///
/// Removes every snapshot file that is not in `kept_files`, including the temporary files of a
/// killed process.
pub(super) fn lock_directory(directory: &Path, kept_files: &[&str]) -> Result<File, SnapshotError> {
    let create_error = |cause| SnapshotError::Unwritable {
        directory: directory.into(),
        cause,
    };

    create_private_directory(directory).map_err(create_error)?;
    let lock = File::create(directory.join(LOCK_FILE)).map_err(create_error)?;
    match lock.try_lock() {
        Ok(()) => {}
        Err(TryLockError::WouldBlock) => return Err(SnapshotError::Locked),
        Err(TryLockError::Error(cause)) => return Err(create_error(cause)),
    }

    for entry in fs::read_dir(directory).map_err(create_error)?.flatten() {
        let name = entry.file_name().to_string_lossy().into_owned();
        let is_snapshot_file = name.trim_start_matches('.').starts_with(SNAPSHOT_FILE);
        if is_snapshot_file && !kept_files.contains(&name.as_str()) {
            fs::remove_file(entry.path()).map_err(create_error)?;
        }
    }
    Ok(lock)
}

pub fn clear_snapshot(directory: &Path) -> Result<(), SnapshotError> {
    lock_directory(directory, &[]).map(drop)
}
