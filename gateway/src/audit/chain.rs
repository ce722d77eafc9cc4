//! The audit directory: its manifest, and appending records to the chain. Several processes can
//! append to one chain.

use std::fs::{File, OpenOptions};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::Path;

use mcproof_wire::support::state_directory::{create_private_directory, write_private_file};
use serde_json::{Value, json};

use super::record::{CANONICAL_FORM_VERSION, compute_event_hash};

pub const RECORDS_FILE: &str = "records.jsonl";
const MANIFEST_FILE: &str = "manifest.json";
/// The lock is a separate file, because on Windows a lock on the records would also block readers.
const LOCK_FILE: &str = "lock";
/// The version of the directory layout, which is stored as `format` in the manifest.
const MANIFEST_FORMAT_VERSION: u32 = 1;
/// The maximum length of a line in the records file. It is several times the longest record that
/// the gateway writes.
pub(super) const MAX_RECORD_BYTES: u64 = 1024 * 1024;

/// Returns whether `directory` has a manifest. Fails if the manifest has an unsupported format.
pub fn has_manifest(directory: &Path) -> io::Result<bool> {
    let path = directory.join(MANIFEST_FILE);
    let manifest: Value = match mcproof_wire::support::text::read_text(&path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(false),
        text => serde_json::from_str(&text?).unwrap_or_default(),
    };

    if manifest["format"] != MANIFEST_FORMAT_VERSION
        || manifest["canonical_form_version"] != CANONICAL_FORM_VERSION
    {
        return Err(io::Error::other(format!(
            "{} is not a manifest of format {MANIFEST_FORMAT_VERSION} with \
             {CANONICAL_FORM_VERSION}, which this mcproof requires",
            path.display()
        )));
    }
    Ok(true)
}

fn write_manifest(directory: &Path) -> io::Result<()> {
    let manifest = json!({
        "format": MANIFEST_FORMAT_VERSION,
        "storage_mechanism": "append-only-file",
        "chain_algorithm": "sha-256",
        "canonical_form_version": CANONICAL_FORM_VERSION,
        "verification_procedure_ref": "mcproof gateway audit verify",
    });
    write_private_file(
        &directory.join(MANIFEST_FILE),
        format!("{manifest:#}\n").as_bytes(),
    )
}

fn open_private(path: &Path) -> io::Result<File> {
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options
        .read(true)
        .write(true)
        .create(true)
        .truncate(false)
        .open(path)
}

/// Exclusive access to the end of the chain. The operating system releases the lock if the process
/// is killed.
pub struct ChainAppender {
    _lock: File,
    file: File,
    /// The hash of the last record.
    pub(super) last_hash: Option<String>,
    /// Describes damage that [`Self::open`] found and handled at the end of the file.
    pub repair_description: Option<&'static str>,
}

impl ChainAppender {
    /// Waits for the lock, creates any missing files, and removes a partial record from the end of
    /// the chain.
    pub fn open(directory: &Path) -> io::Result<Self> {
        create_private_directory(directory)?;
        let lock = open_private(&directory.join(LOCK_FILE))?;
        lock.lock()?;

        let mut file = open_private(&directory.join(RECORDS_FILE))?;
        // Writing the manifest also syncs the directory, which makes the new records file durable.
        if !has_manifest(directory)? {
            write_manifest(directory)?;
        }

        let mut length = file.metadata()?.len();
        let mut last_line = read_last_line(&mut file, length)?;
        let mut repair = None;
        if is_partial_record(&last_line) {
            length -= last_line.len() as u64;
            file.set_len(length)?;
            last_line = read_last_line(&mut file, length)?;
            repair = Some("a half-written record was removed");
        }
        if last_line.last().is_some_and(|byte| *byte != b'\n') {
            file.write_all(b"\n")?;
        }

        let head = parse_event_hash(&last_line);
        if head.is_none() && length > 0 {
            repair = Some("the last line is not a valid record, so a new chain starts after it");
        }
        Ok(Self {
            _lock: lock,
            file,
            last_hash: head,
            repair_description: repair,
        })
    }

    /// Sets the hashes of `records`, writes them, and syncs the file.
    pub fn append(mut self, records: impl IntoIterator<Item = Value>) -> io::Result<()> {
        let mut lines = String::new();
        for mut record in records {
            record["previous_hash"] = self.last_hash.take().into();
            let hash = compute_event_hash(&record).map_err(io::Error::other)?;
            record["event_hash"] = hash.as_str().into();
            self.last_hash = Some(hash);

            lines += &record.to_string();
            lines.push('\n');
        }

        self.file.write_all(lines.as_bytes())?;
        self.file.sync_data()
    }
}

fn parse_event_hash(line: &[u8]) -> Option<String> {
    let record: Value = serde_json::from_slice(line).ok()?;
    let hash = record["event_hash"].as_str()?;
    is_hash(hash).then(|| hash.to_owned())
}

/// Returns whether `text` is a SHA-256 hash in hexadecimal.
pub fn is_hash(text: &str) -> bool {
    text.len() == 64 && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

/// Reads the last line before the offset `end`, including any line break. Leaves the file position
/// at `end`.
fn read_last_line(file: &mut File, end: u64) -> io::Result<Vec<u8>> {
    let mut window_bytes = 4096;
    loop {
        let mut bytes = vec![0; end.min(window_bytes) as usize];
        file.seek(SeekFrom::Start(end - bytes.len() as u64))?;
        file.read_exact(&mut bytes)?;

        let without_last_byte = &bytes[..bytes.len().saturating_sub(1)];
        match without_last_byte.iter().rposition(|byte| *byte == b'\n') {
            Some(index) => return Ok(bytes.split_off(index + 1)),
            None if window_bytes >= end.min(MAX_RECORD_BYTES) => return Ok(bytes),
            None => window_bytes *= 16,
        }
    }
}

/// Returns whether `line` is a truncated record, such as a killed writer leaves.
pub(super) fn is_partial_record(line: &[u8]) -> bool {
    let is_truncated_json =
        || serde_json::from_slice::<serde::de::IgnoredAny>(line).is_err_and(|error| error.is_eof());
    line.starts_with(b"{")
        && !line.ends_with(b"\n")
        && (line.len() as u64) < MAX_RECORD_BYTES
        && is_truncated_json()
}
