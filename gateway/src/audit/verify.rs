//! Verifies the hashes and links of an audit chain.

use std::io::{self, BufRead, Read};

use serde::{Serialize, Serializer};
use serde_json::Value;

use super::chain::{MAX_RECORD_BYTES, is_partial_record};
use super::record::{RecordError, compute_event_hash};

/// Why a line does not continue the chain.
#[derive(Debug, thiserror::Error)]
pub enum ChainError {
    #[error("the line is over the limit of {} MiB", MAX_RECORD_BYTES >> 20)]
    TooLong,
    #[error("the line is not one JSON object with distinct keys")]
    NotAnObject,
    #[error(transparent)]
    InvalidRecord(#[from] RecordError),
    #[error("its contents do not match its `event_hash`, so it was changed")]
    HashMismatch,
    #[error(
        "its `previous_hash` is not the hash of the previous record, so records were removed, \
         added or moved"
    )]
    LinkMismatch,
}

impl Serialize for ChainError {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

#[derive(Debug, Serialize)]
pub struct BrokenLink {
    /// The line number, starting at 1.
    #[serde(rename = "line")]
    pub line_number: u64,
    pub problem: ChainError,
}

#[derive(Debug, Default, Serialize)]
pub struct ChainReport {
    /// The number of valid records before the first invalid line.
    #[serde(rename = "records")]
    pub record_count: u64,
    /// The hash of the last valid record.
    pub head: Option<String>,
    #[serde(rename = "broken")]
    pub broken_link: Option<BrokenLink>,
    /// A partially written record follows the last valid record.
    #[serde(rename = "torn")]
    pub has_partial_record: bool,
    /// The line number of the first record that has the expected hash.
    #[serde(rename = "kept_at")]
    pub expected_hash_line: Option<u64>,
}

/// Reads `records` up to the first invalid line, and looks for `expected_hash`. Only one line is in
/// memory at a time.
pub fn verify_chain(
    mut records: impl BufRead,
    expected_hash: Option<&str>,
) -> io::Result<ChainReport> {
    let mut report = ChainReport::default();
    let mut line = Vec::new();

    while records
        .by_ref()
        .take(MAX_RECORD_BYTES)
        .read_until(b'\n', &mut line)?
        > 0
    {
        let hash = match verify_record(&line, report.head.as_deref()) {
            Ok(hash) => hash,
            Err(_) if is_partial_record(&line) => {
                report.has_partial_record = true;
                break;
            }
            Err(problem) => {
                report.broken_link = Some(BrokenLink {
                    line_number: report.record_count + 1,
                    problem,
                });
                break;
            }
        };

        report.record_count += 1;
        if expected_hash == Some(&hash) {
            report.expected_hash_line.get_or_insert(report.record_count);
        }
        report.head = Some(hash);
        line.clear();
    }
    Ok(report)
}

/// Checks one line, and returns its hash.
fn verify_record(line: &[u8], previous_hash: Option<&str>) -> Result<String, ChainError> {
    if line.len() as u64 >= MAX_RECORD_BYTES {
        return Err(ChainError::TooLong);
    }
    let Ok(record @ Value::Object(_)) = mcproof_wire::support::unique_keys::parse(line) else {
        return Err(ChainError::NotAnObject);
    };

    let hash = compute_event_hash(&record)?;
    if record["event_hash"] != hash {
        return Err(ChainError::HashMismatch);
    }
    if record["previous_hash"] != Value::from(previous_hash) {
        return Err(ChainError::LinkMismatch);
    }
    Ok(hash)
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use super::*;
    use crate::audit::chain::{ChainAppender, RECORDS_FILE};
    use crate::audit::event::AuditEvent;

    fn append_records(directory: &Path, count: usize) {
        let records = (0..count).map(|_| AuditEvent::for_gap("é").into_record());
        ChainAppender::open(directory)
            .unwrap()
            .append(records)
            .unwrap();
    }

    fn verify_directory(directory: &Path) -> ChainReport {
        verify_chain(
            &std::fs::read(directory.join(RECORDS_FILE)).unwrap()[..],
            None,
        )
        .unwrap()
    }

    #[test]
    fn truncation_at_any_byte_leaves_a_valid_chain() {
        let temporary_directory = tempfile::tempdir().unwrap();
        let directory = temporary_directory.path();
        let file = directory.join(RECORDS_FILE);
        append_records(directory, 2);
        let contents = std::fs::read(&file).unwrap();

        for length in 0..=contents.len() {
            std::fs::write(&file, &contents[..length]).unwrap();
            let before = verify_directory(directory);
            let appender = ChainAppender::open(directory).unwrap();
            assert!(before.broken_link.is_none(), "{length}");
            assert_eq!(
                appender.repair_description.is_some(),
                before.has_partial_record,
                "{length}"
            );
            assert_eq!(appender.last_hash, before.head, "{length}");

            // Each append syncs the file, which is too slow to do for every length.
            if length % 50 == 0 || length + 2 > contents.len() {
                appender
                    .append([AuditEvent::for_gap("next").into_record()])
                    .unwrap();
                let after = verify_directory(directory);
                assert_eq!(after.record_count, before.record_count + 1, "{length}");
                assert!(
                    !after.has_partial_record && after.broken_link.is_none(),
                    "{length}"
                );
            }
        }
    }

    #[test]
    fn first_broken_link_is_reported() {
        let directory = tempfile::tempdir().unwrap();
        append_records(directory.path(), 4);
        let text = std::fs::read_to_string(directory.path().join(RECORDS_FILE)).unwrap();
        let lines: Vec<_> = text.split_inclusive('\n').collect();

        let edited = lines[1].replace("error", "allowed");
        let with_duplicate_key = lines[1].replacen('{', r#"{"outcome":"x","#, 1);
        let cases = [
            (1, vec![lines[1], lines[2]]),
            (2, vec![lines[0], &edited, lines[2]]),
            (2, vec![lines[0], &with_duplicate_key]),
            (2, vec![lines[0], lines[2], lines[1]]),
            (3, vec![lines[0], lines[1], lines[1]]),
            (3, vec![lines[0], lines[1], "{\n", lines[2]]),
        ];
        for (expected_line, lines) in cases {
            let report = verify_chain(lines.concat().as_bytes(), None).unwrap();
            assert_eq!(report.broken_link.unwrap().line_number, expected_line);
        }
    }

    #[test]
    fn invalid_last_line_is_kept_and_a_new_chain_starts() {
        let directory = tempfile::tempdir().unwrap();
        let file = directory.path().join(RECORDS_FILE);
        std::fs::write(&file, "a note").unwrap();

        append_records(directory.path(), 1);
        let text = std::fs::read_to_string(&file).unwrap();
        assert_eq!(
            verify_chain(text.strip_prefix("a note\n").unwrap().as_bytes(), None)
                .unwrap()
                .record_count,
            1
        );
    }
}
