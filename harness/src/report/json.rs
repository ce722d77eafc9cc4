//! Writes a report as JSON, and reads it back.

use std::collections::HashSet;
use std::io;
use std::path::{Path, PathBuf};

use mcproof_wire::support::redact::Redactor;
use mcproof_wire::support::text::{decode_text, read_bytes_with_limit, truncate};
use mcproof_wire::support::unique_keys;

use super::model::{CellSummary, Failure, Report};
use super::sanitize::{MAX_SHORT_TEXT_BYTES, resanitize_report};
use crate::evaluate::Outcome;

/// The maximum size of a report file, which is enough for several million results.
const MAX_REPORT_BYTES: u64 = 1024 * 1024 * 1024;

#[derive(Debug, thiserror::Error)]
pub enum ReadReportError {
    /// The message of the I/O error names the file.
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error("cannot read {}", path.display())]
    Invalid {
        path: PathBuf,
        source: InvalidReportError,
    },
}

/// Why the content of a file is not a report.
#[derive(Debug, thiserror::Error)]
pub enum InvalidReportError {
    #[error("it is truncated at line {line}, or is not UTF-8 or UTF-16 text")]
    Encoding { line: usize },
    #[error("it is empty, so its run did not finish; run that again")]
    Empty,
    #[error("it is truncated at line {line}; copy it again, or repeat its run")]
    Truncated { line: usize },
    #[error(
        "{}; a saved run is what --json writes, or the report.json of certify",
        truncate(&.0.to_string(), MAX_SHORT_TEXT_BYTES)
    )]
    Json(serde_json::Error),
    #[error("results[{result_index}] is in a cell that `cells` does not list")]
    UnknownCell { result_index: usize },
    #[error("hosts[{host_index}] has a finding whose `rule` is not an index of its `rules`")]
    UnknownRule { host_index: usize },
}

/// Serializes `report` as indented JSON, except that each host and each result is on a single line.
pub fn serialize_report(report: &Report) -> String {
    let without_long_lists = Report {
        hosts: Vec::new(),
        results: Vec::new(),
        cells: report.cells.clone(),
        startup: report.startup.clone(),
        stale: report.stale.clone(),
        notes: report.notes.clone(),
        changes: report.changes.clone(),
        partial_selections: report.partial_selections.clone(),
        costs: report.costs.clone(),
        fuzz: report.fuzz.clone(),
        shard: report.shard.clone(),
        ..*report
    };
    let mut json =
        serde_json::to_string_pretty(&without_long_lists).expect("a report has only string keys");
    json.truncate(
        json.rfind("\"results\"")
            .expect("`results` is the last field"),
    );

    if !report.hosts.is_empty() {
        json += &format!("\"hosts\": {},\n  ", serialize_lines(&report.hosts));
    }
    json + &format!("\"results\": {}\n}}\n", serialize_lines(&report.results))
}

/// Serializes a list that is a member of the report, with one line for each item.
fn serialize_lines(items: &[impl serde::Serialize]) -> String {
    let serialize_item = |item| serde_json::to_string(item).expect("an item has only string keys");
    let lines: Vec<_> = items.iter().map(serialize_item).collect();
    format!("[\n    {}\n  ]", lines.join(",\n    "))
}

/// Reads and sanitizes the report at `path`.
pub fn read_report(path: &Path) -> Result<Report, ReadReportError> {
    let add_path = |source| ReadReportError::Invalid {
        path: path.into(),
        source,
    };

    let bytes = read_bytes_with_limit(path, MAX_REPORT_BYTES)?;
    let text = decode_text(&bytes, encoding_rs::UTF_8)
        .map_err(|line| add_path(InvalidReportError::Encoding { line }))?;
    parse_report(&text).map_err(add_path)
}

fn parse_report(text: &str) -> Result<Report, InvalidReportError> {
    if text.trim().is_empty() {
        return Err(InvalidReportError::Empty);
    }
    let mut report: Report = match unique_keys::parse(text.as_bytes()) {
        Ok(report) => report,
        Err(error) if error.is_eof() => {
            return Err(InvalidReportError::Truncated { line: error.line() });
        }
        Err(error) => return Err(InvalidReportError::Json(error)),
    };

    let cell_keys: HashSet<_> = report.cells.iter().map(CellSummary::get_key).collect();
    for (result_index, result) in report.results.iter_mut().enumerate() {
        if !cell_keys.contains(&result.get_cell_key()) {
            return Err(InvalidReportError::UnknownCell { result_index });
        }
        // The exit code is derived from `failure`, so every failed result must have one.
        if result.outcome == Outcome::Failed && result.failure.is_none() {
            result.failure = Some(Box::new(Failure {
                title: result.message.clone(),
                ..Failure::default()
            }));
        }
    }

    let mut hosts = report.hosts.iter();
    if let Some(host_index) = hosts.position(|host| !host.has_valid_rule_indexes()) {
        return Err(InvalidReportError::UnknownRule { host_index });
    }

    resanitize_report(&mut report, &Redactor::default());
    Ok(report)
}

#[cfg(test)]
mod tests {
    use mcproof_wire::{Revision, Transport};
    use proptest::prelude::*;

    use super::*;
    use crate::load::requirements::Level;

    proptest! {
        #[test]
        fn report_round_trips_through_json(
            fragment in "[\\x00-\\x1f\"\\\\a\u{e9}\u{202e}]{1,8}",
            repeat_count in 0..2000_usize,
        ) {
            let text = fragment.repeat(repeat_count);
            let cell = CellSummary::empty(text.clone(), Revision::NEWEST_LEGACY, Transport::Stdio);
            let results = vec![cell.build_result(&text, Level::Must, Outcome::Blocked, text.clone())];
            let report = Report { cells: vec![cell], results, notes: vec![text], ..Report::default() };

            let json = report.sanitize(&Redactor::default()).to_json();
            prop_assert_eq!(serialize_report(&parse_report(&json).unwrap()), json);
        }
    }
}
