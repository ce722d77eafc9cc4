//! Builds the next snapshot, and replaces the current one atomically.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};

use mcproof_wire::support::file::{Access, PendingFile};

use super::error::SnapshotError;
use super::index::format_index_line;
use super::row::{Recency, Row, is_registry_name};
use super::snapshot::{
    FORMAT, Header, MAX_ROW_BYTES, SNAPSHOT_FILE, Snapshot, StoredRow, lock_directory, read_range,
};

const MAX_VERSION_BYTES: usize = 255;
const MAX_VERSIONS: usize = 1_000_000;
const MAX_TOTAL_BYTES: u64 = 4 << 30;

/// Rows are appended to a temporary spool file, and only their locations are kept in memory.
pub struct SnapshotBuilder {
    directory: PathBuf,
    spool: BufWriter<File>,
    spooled_bytes: u64,
    rows: BTreeMap<RowKey, RowLocation>,
    _lock: File,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct RowKey {
    name: Box<str>,
    version: Box<str>,
}

struct RowLocation {
    /// The row's bytes in the spool file, including its line feed.
    range: Range<u64>,
    recency: Recency,
}

pub struct SnapshotCounts {
    pub server_count: usize,
    pub version_count: usize,
}

impl From<Row> for RowKey {
    fn from(row: Row) -> Self {
        Self {
            name: row.server.name.into(),
            version: row.server.version.into(),
        }
    }
}

impl SnapshotBuilder {
    pub fn new(directory: &Path) -> Result<Self, SnapshotError> {
        let lock = lock_directory(directory, &[SNAPSHOT_FILE])?;

        let spool_path = directory.join(format!("{SNAPSHOT_FILE}.spool"));
        let spool = File::options()
            .read(true)
            .write(true)
            .create_new(true)
            .open(&spool_path);
        let spool = spool.map_err(|cause| SnapshotError::Unwritable {
            directory: directory.into(),
            cause,
        })?;
        // The file stays open, and the system frees it when this process exits for any reason.
        let _ = fs::remove_file(spool_path);

        Ok(Self {
            directory: directory.into(),
            spool: BufWriter::new(spool),
            spooled_bytes: 0,
            rows: BTreeMap::new(),
            _lock: lock,
        })
    }

    pub fn copy_rows(&mut self, snapshot: &Snapshot) -> Result<(), SnapshotError> {
        for stored_row in snapshot.iter_all_rows()? {
            let StoredRow { row, text } = stored_row?;
            self.store_row(row, &text)?;
        }
        Ok(())
    }

    /// Adds, replaces or removes the version that the JSON `text` describes. Returns `false` if the
    /// row is malformed or too large, and was skipped.
    pub fn apply_row(&mut self, text: &str) -> Result<bool, SnapshotError> {
        let Ok(row) = serde_json::from_str::<Row>(text) else {
            return Ok(false);
        };
        if row.get_status() == "deleted" {
            self.rows.remove(&RowKey::from(row));
            return Ok(true);
        }

        let is_too_large =
            row.server.version.len() > MAX_VERSION_BYTES || text.len() > MAX_ROW_BYTES;
        if is_too_large || !is_registry_name(&row.server.name) {
            return Ok(false);
        }

        // In valid JSON, a literal line break can only be whitespace.
        self.store_row(row, &text.replace(['\n', '\r'], " "))?;
        Ok(true)
    }

    fn store_row(&mut self, row: Row, text: &str) -> Result<(), SnapshotError> {
        writeln!(self.spool, "{text}").map_err(|cause| self.create_write_error(cause))?;
        let range = self.spooled_bytes..self.spooled_bytes + text.len() as u64 + 1;
        self.spooled_bytes = range.end;

        let location = RowLocation {
            range,
            recency: row.get_recency(),
        };
        self.rows.insert(RowKey::from(row), location);

        if self.rows.len() > MAX_VERSIONS {
            return Err(SnapshotError::TooManyVersions {
                limit: MAX_VERSIONS,
            });
        }
        if self.spooled_bytes > MAX_TOTAL_BYTES {
            return Err(SnapshotError::TooLarge {
                limit_bytes: MAX_TOTAL_BYTES,
            });
        }
        Ok(())
    }

    /// Replaces the snapshot with the rows of this builder.
    pub fn commit(
        mut self,
        url: String,
        checkpoint: String,
    ) -> Result<SnapshotCounts, SnapshotError> {
        let header = Header {
            format: FORMAT,
            url,
            checkpoint,
        };
        self.write_snapshot(&header)
            .map_err(|cause| self.create_write_error(cause))
    }

    fn write_snapshot(&mut self, header: &Header) -> io::Result<SnapshotCounts> {
        self.spool.flush()?;
        let mut file = BufWriter::new(PendingFile::create(
            &self.directory.join(SNAPSHOT_FILE),
            Access::Preserved,
        )?);
        let header_line = serde_json::to_string(header)? + "\n";
        file.write_all(header_line.as_bytes())?;

        let mut offset = header_line.len() as u64;
        let mut index = String::new();
        let mut server_count = 0;
        let mut rows: Vec<_> = self.rows.iter().collect();
        for versions in rows.chunk_by_mut(|(left, _), (right, _)| left.name == right.name) {
            versions.sort_by(|(_, left), (_, right)| left.recency.cmp(&right.recency));
            versions.reverse();

            let server_bytes: u64 = versions
                .iter()
                .map(|(_, location)| location.range.end - location.range.start)
                .sum();
            for (version_index, (_, location)) in versions.iter().enumerate() {
                let text = read_range(self.spool.get_ref(), location.range.clone())?;
                let is_latest = version_index == 0;
                if is_latest {
                    index += &format_index_line(
                        &serde_json::from_slice(&text)?,
                        offset..offset + server_bytes,
                    );
                }
                file.write_all(&text)?;
            }
            offset += server_bytes;
            server_count += 1;
        }

        writeln!(file, "{index}{offset:020}")?;
        file.into_inner()
            .map_err(io::IntoInnerError::into_error)?
            .commit()?;
        Ok(SnapshotCounts {
            server_count,
            version_count: self.rows.len(),
        })
    }

    fn create_write_error(&self, cause: io::Error) -> SnapshotError {
        SnapshotError::Unwritable {
            directory: self.directory.clone(),
            cause,
        }
    }
}
