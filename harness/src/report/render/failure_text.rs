//! Formats a failure group as plain text, either in detail or as one line.

use std::fmt::Write;
use std::sync::LazyLock;

use console::{measure_text_width, truncate_str};
use regex::Regex;

use super::side_by_side::format_side_by_side;
use crate::evaluate::Finding;
use crate::load::baseline::FUZZ_ID_PREFIX;
use crate::report::model::Failure;
use crate::report::summary::failure_groups::FailureGroup;
use crate::text::summarize_names;

/// The number of findings that [`format_details`] shows. It lists only the subjects of the others.
const MAX_FINDINGS_SHOWN: usize = 3;
const MAX_FUZZ_FINDINGS_SHOWN: usize = 10;
/// The length limit of the subject in a one-line summary.
const MAX_SUBJECT_BYTES: usize = 32;
/// A title that starts with one of these, such as "That error has the code -32602", makes sense
/// only after the title of another check. Saved runs and custom checks can have such titles.
const BACK_REFERENCES: [&str; 5] = ["That ", "Those ", "It ", "Its ", "Their "];

/// Matches the start of a JSON-RPC response. A finding's text may be truncated, so it cannot be
/// parsed as JSON.
static RESPONSE_START: LazyLock<Regex> = LazyLock::new(|| {
    let pattern =
        r#"^\{(?:"(?:jsonrpc|id)":[^,]+,)*"(?:result":|error":\{"code":(?<code>-?[0-9]+))"#;
    Regex::new(pattern).expect("the pattern is valid")
});

/// Formats the rule, the first findings, the traffic of the first finding, the fix and the rerun
/// command.
pub fn format_details(group: &FailureGroup<'_>) -> String {
    if is_fuzz_failure(group) {
        // Each finding of the fuzzer has another cause.
        format_limited_details(group, MAX_FUZZ_FINDINGS_SHOWN, MAX_FUZZ_FINDINGS_SHOWN)
    } else {
        format_limited_details(group, MAX_FINDINGS_SHOWN, 1)
    }
}

fn is_fuzz_failure(group: &FailureGroup<'_>) -> bool {
    group.result.check.starts_with(FUZZ_ID_PREFIX)
}

/// Like [`format_details`], but with every finding and all traffic.
pub fn format_all_details(group: &FailureGroup<'_>) -> String {
    format_limited_details(group, usize::MAX, usize::MAX)
}

fn format_limited_details(
    group: &FailureGroup<'_>,
    max_findings: usize,
    max_findings_with_traffic: usize,
) -> String {
    let mut text = String::new();
    write_field(&mut text, "rule", &group.failure.rule);
    write_field(&mut text, "", &group.failure.link);
    write_field(&mut text, "cells", &group.describe_cells());
    if let Some(sdk) = group.sdk {
        write_field(&mut text, "origin", &format!("sdk: inherited from {sdk}"));
    }

    for (index, finding) in group.findings.iter().take(max_findings).enumerate() {
        write_finding(&mut text, finding);
        write_field(&mut text, "hosts", &group.describe_hosts_of(finding));
        if index < max_findings_with_traffic {
            write_lines(&mut text, "traffic", &finding.traffic);
        }
    }
    let omitted_findings = group.findings.iter().skip(max_findings);
    let omitted_subjects: Vec<_> = omitted_findings
        .filter_map(|finding| finding.subject.as_deref())
        .collect();
    write_field(&mut text, "also", &summarize_names(&omitted_subjects));

    write_field(&mut text, "fix", &group.failure.fix);
    write_field(&mut text, "rerun", &group.failure.rerun);
    text
}

fn write_finding(text: &mut String, finding: &Finding) {
    let location = finding
        .subject
        .iter()
        .chain([&finding.path])
        .filter(|part| !part.is_empty());
    write_field(
        text,
        "at",
        &location.cloned().collect::<Vec<_>>().join(": "),
    );
    write_field(text, "expected", &finding.expected);
    write_field(text, "observed", &finding.observed);
    if let Some(side_by_side) = &finding.side_by_side {
        write_lines(text, "compare", &format_side_by_side(side_by_side));
    }
}

fn write_field(text: &mut String, name: &str, value: &str) {
    if !value.is_empty() {
        let _ = writeln!(text, "  {name:<9}{value}");
    }
}

fn write_lines(text: &mut String, name: &str, lines: &[String]) {
    for (index, line) in lines.iter().enumerate() {
        write_field(text, if index == 0 { name } else { "" }, line);
    }
}

/// Formats the text that follows the check's id in a one-line entry, in at most `max_width`
/// columns.
pub fn format_one_line(group: &FailureGroup<'_>, max_width: usize) -> String {
    let text = match group.findings.first() {
        Some(finding) if !group.failure.rule.is_empty() && !is_fuzz_failure(group) => {
            let subjects = group
                .summarize_subjects(MAX_SUBJECT_BYTES)
                .map_or_default(|subjects| subjects + ": ");
            let detail_width = max_width.saturating_sub(measure_text_width(&subjects));
            if finding.is_host_loss {
                subjects + &describe_loss_location(finding, detail_width)
            } else {
                subjects + &choose_detail(group, finding, detail_width)
            }
        }
        // The message of a user's test, a built-in check or the fuzzer is understandable without
        // context.
        _ => group.result.message.clone(),
    };
    truncate_str(&text, max_width, "…").into_owned()
}

/// Returns the path of a host's loss, with the observed value if both fit in `max_width`.
fn describe_loss_location(finding: &Finding, max_width: usize) -> String {
    if finding.path.is_empty() {
        return finding.observed.clone();
    }
    let location = format!("{}: {}", finding.path, finding.observed);
    if measure_text_width(&location) <= max_width {
        location
    } else {
        finding.path.clone()
    }
}

/// Returns the mismatch if it fits in `max_width` and is not raw JSON. Otherwise returns the first
/// sentence of the fix, or the symptom if the failure is inherited.
fn choose_detail(group: &FailureGroup<'_>, finding: &Finding, max_width: usize) -> String {
    let observed =
        abbreviate_response(&finding.observed).unwrap_or_else(|| finding.observed.clone());
    let mismatch = format!("expected {}, got {observed}", finding.expected);
    let is_json = observed.starts_with(['{', '[']);
    if !is_json && measure_text_width(&mismatch) <= max_width {
        return mismatch;
    }

    let Failure { fix, title, .. } = group.failure;
    if group.sdk.is_none()
        && let Some(first_sentence) = fix.split_inclusive(". ").next()
    {
        return first_sentence.trim_end().into();
    }

    let refers_to_other_title = BACK_REFERENCES
        .iter()
        .any(|prefix| title.starts_with(prefix));
    if !is_json {
        // The server's last stderr line follows its exit status. Omit it, since it would be
        // truncated.
        let symptom = observed.split(", after writing").next().unwrap_or_default();
        if symptom.starts_with("the server ") {
            symptom.into()
        } else {
            format!("got {symptom}")
        }
    } else if refers_to_other_title {
        mismatch
    } else {
        let (initial, rest) = title.split_at(title.ceil_char_boundary(1));
        format!("expected that {}{rest}", initial.to_lowercase())
    }
}

/// Returns `a result` or `the error CODE` if `observed` is a JSON-RPC response.
fn abbreviate_response(observed: &str) -> Option<String> {
    let code = RESPONSE_START.captures(observed)?.name("code");
    Some(code.map_or_else(
        || "a result".into(),
        |code| format!("the error {}", code.as_str()),
    ))
}
