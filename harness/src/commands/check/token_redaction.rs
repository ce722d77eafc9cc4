//! Redacts tokens of well-known formats from a cell's report. The run's redactor knows only the
//! secrets that were passed to the server, so it would miss a token that the server got elsewhere.

use mcproof_wire::support::redact::Redactor;

use crate::report::{CheckResult, Report};
use crate::secrets::tokens::find_tokens;
use crate::transcript::ServerCellRecord;

/// The maximum number of tokens that are collected from one message. A report shows only the start
/// of a message.
const MAX_TOKENS_PER_MESSAGE: usize = 32;

/// Redacts, from the notes and results of `report`, the tokens that the server sent in `cell`.
pub fn redact_tokens(mut report: Report, cell: &ServerCellRecord) -> Report {
    let mut redactor = Redactor::default();
    let received_lines = cell
        .transcripts
        .iter()
        .flat_map(|transcript| &transcript.lines)
        .filter(|line| !line.is_sent);
    for line in received_lines {
        for token in find_tokens(&String::from_utf8_lossy(&line.text)).take(MAX_TOKENS_PER_MESSAGE)
        {
            redactor.add_secret(token.text);
        }
    }
    if redactor.is_empty() {
        return report;
    }

    for note in &mut report.notes {
        *note = redactor.redact(note).into_owned();
    }
    for result in &mut report.results {
        redact_result(result, &redactor);
    }
    report
}

/// Redacts the tokens that the findings of `result` quote. Use it if the cell's traffic is gone.
pub fn redact_quoted_tokens(result: &mut CheckResult) {
    let mut redactor = Redactor::default();
    for finding in result.get_findings() {
        for token in find_tokens(&finding.observed) {
            redactor.add_secret(token.text);
        }
    }
    redact_result(result, &redactor);
}

fn redact_result(result: &mut CheckResult, redactor: &Redactor) {
    let redact = |text: &mut String| *text = redactor.redact(text).into_owned();
    redact(&mut result.message);
    for finding in result
        .failure
        .iter_mut()
        .flat_map(|failure| &mut failure.findings)
    {
        redact(&mut finding.expected);
        redact(&mut finding.observed);
        for line in &mut finding.traffic {
            redact(line);
        }
    }
}
