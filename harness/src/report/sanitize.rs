//! Makes the text of a report safe to display: redacts secrets, truncates long text and escapes
//! control characters. No other part of the report does this.

use mcproof_wire::support::redact::Redactor;
use mcproof_wire::support::text::{escape_control_characters, truncate};

use super::model::{
    CellSummary, Change, CheckResult, FuzzSummary, HostReport, LiveRun, PartialSelection,
    Provenance, Report, RuleFinding, TargetCost,
};
use crate::evaluate::Finding;
use crate::secrets::stored::{TextKind, redact_text};

pub const MAX_SHORT_TEXT_BYTES: usize = 400;
const MAX_MESSAGE_BYTES: usize = 2 * MAX_SHORT_TEXT_BYTES;
const MAX_LONG_TEXT_BYTES: usize = 8 * 1024;

/// How much sanitizing can lengthen a text: one byte may become `\u{1b}`, and truncation adds an
/// ellipsis.
const ESCAPE_GROWTH_FACTOR: usize = 7;

/// Sanitizes every text in `report`.
pub fn sanitize_report(report: &mut Report, secrets: &Redactor) {
    Sanitizer {
        secrets,
        limit_factor: 1,
    }
    .sanitize_report(report);
}

/// Sanitizes a report that was sanitized before. The length limits are higher, so that no text is
/// truncated twice.
pub fn resanitize_report(report: &mut Report, secrets: &Redactor) {
    Sanitizer {
        secrets,
        limit_factor: ESCAPE_GROWTH_FACTOR,
    }
    .sanitize_report(report);
}

/// Escapes the control characters in `text`, including line breaks.
pub fn escape_line(text: &str) -> String {
    escape_control_characters(text).replace('\n', "\\n")
}

/// Each text is redacted before it is truncated, so that truncation never leaves part of a secret.
struct Sanitizer<'a> {
    secrets: &'a Redactor,
    /// Multiplies each length limit.
    limit_factor: usize,
}

impl Sanitizer<'_> {
    fn sanitize_report(&self, report: &mut Report) {
        for text in report.stale.iter_mut().chain(&mut report.notes) {
            self.sanitize_line(text, MAX_LONG_TEXT_BYTES);
        }
        if let Some(shard) = &mut report.shard {
            self.sanitize_identifier(&mut shard.version);
        }
        if let Some(startup) = &mut report.startup {
            self.sanitize_line(&mut startup.detail, MAX_SHORT_TEXT_BYTES);
            self.sanitize_multiline_text(&mut startup.stderr);
        }

        for PartialSelection {
            target,
            covered_subset: only,
        } in &mut report.partial_selections
        {
            if let Some(target) = target {
                self.sanitize_target(target);
            }
            self.sanitize_line(only, MAX_SHORT_TEXT_BYTES);
        }
        for Change {
            subject,
            path,
            reason,
            ..
        } in &mut report.changes
        {
            self.sanitize_name(subject);
            self.sanitize_name(path);
            self.sanitize_line(reason, MAX_LONG_TEXT_BYTES);
        }
        for cell in &mut report.cells {
            self.sanitize_cell(cell);
        }
        for result in &mut report.results {
            self.sanitize_result(result);
        }
        for host in &mut report.hosts {
            self.sanitize_host(host);
        }
        if let Some(summary) = &mut report.fuzz {
            self.sanitize_fuzz_summary(summary);
        }
        for TargetCost { target, cost } in &mut report.costs {
            self.sanitize_target(target);
            self.sanitize_identifier(&mut cost.encoding);
            for text in cost.iter_texts_mut() {
                self.sanitize_name(text);
            }
        }
    }

    fn sanitize_fuzz_summary(&self, summary: &mut FuzzSummary) {
        self.sanitize_identifier(&mut summary.case_hash);
        if let Some(path) = &mut summary.test_file {
            self.sanitize_name(path);
        }

        for tool in &mut summary.tools {
            self.sanitize_name(&mut tool.name);
            if let Some(reason) = &mut tool.stop_reason {
                self.sanitize_line(reason, MAX_SHORT_TEXT_BYTES);
            }
            for parameter in &mut tool.parameters {
                self.sanitize_name(&mut parameter.name);
                for keyword in &mut parameter.keywords {
                    self.sanitize_name(&mut keyword.keyword);
                }
            }
        }
    }

    fn sanitize_host(&self, host: &mut HostReport) {
        self.sanitize_target(&mut host.target);
        self.sanitize_name(&mut host.prefix);
        for text in [&mut host.host, &mut host.version, &mut host.name] {
            self.sanitize_identifier(text);
        }

        // A rule's texts come from a profile, so they cannot contain a secret of the run.
        for rule in &mut host.rules {
            let texts = [&mut rule.cause, &mut rule.reason, &mut rule.fix];
            for text in texts
                .into_iter()
                .chain(&mut rule.check)
                .chain(&mut rule.source)
            {
                self.sanitize_identifier(text);
            }
        }
        self.sanitize_rule_findings(&mut host.server);

        for tool in &mut host.tools {
            self.sanitize_name(&mut tool.name);
            if let Some(shown_name) = &mut tool.shown_name {
                self.sanitize_name(shown_name);
            }
            for reason in &mut tool.reasons {
                self.sanitize_line(reason, MAX_MESSAGE_BYTES);
            }
            for line in tool.diff.iter_mut().flatten() {
                self.sanitize_line(line, MAX_MESSAGE_BYTES);
            }
            self.sanitize_rule_findings(&mut tool.findings);
            if let Some(result) = &mut tool.result {
                self.sanitize_rule_findings(&mut result.findings);
            }
        }

        if let Some(live) = &mut host.live {
            self.sanitize_live_run(live);
        }
    }

    fn sanitize_rule_findings(&self, findings: &mut [RuleFinding]) {
        for location in findings
            .iter_mut()
            .flat_map(|finding| &mut finding.locations)
        {
            self.sanitize_name(&mut location.path);
            if let Some(detail) = &mut location.detail {
                self.sanitize_line(detail, MAX_SHORT_TEXT_BYTES);
            }
        }
    }

    fn sanitize_live_run(&self, live: &mut LiveRun) {
        match live {
            LiveRun::Blocked { cause } => self.sanitize_line(cause, MAX_MESSAGE_BYTES),
            LiveRun::Observed {
                version,
                comparisons,
            } => {
                self.sanitize_identifier(version);
                for comparison in comparisons {
                    self.sanitize_name(&mut comparison.tool);
                    self.sanitize_line(&mut comparison.predicted, MAX_SHORT_TEXT_BYTES);
                    self.sanitize_line(&mut comparison.observed, MAX_SHORT_TEXT_BYTES);
                    if let Some(received) = &mut comparison.received {
                        self.sanitize_line(received, MAX_MESSAGE_BYTES);
                    }
                }
            }
        }
    }

    fn sanitize_cell(&self, cell: &mut CellSummary) {
        self.sanitize_target(&mut cell.target);
        self.sanitize_identifier(&mut cell.behaviour_fingerprint);
        if let Some(contract) = &mut cell.contract_fingerprint {
            self.sanitize_identifier(contract);
        }

        if let Some(Provenance {
            package,
            sdk,
            runtime,
            runtime_version,
            dependency_tree_hash: tree,
        }) = &mut cell.pin
        {
            for name in [package, runtime, tree]
                .into_iter()
                .chain(sdk)
                .chain(runtime_version)
            {
                self.sanitize_name(name);
            }
        }
        if let Some(sdk) = &mut cell.sdk {
            self.sanitize_name(sdk);
        }
        if let Some(server) = &mut cell.server {
            self.sanitize_stored_text(
                &mut server.name,
                TextKind::Declaration,
                MAX_SHORT_TEXT_BYTES,
            );
            self.sanitize_stored_text(
                &mut server.version,
                TextKind::Declaration,
                MAX_SHORT_TEXT_BYTES,
            );
        }
        for text in cell
            .decline_reason
            .iter_mut()
            .chain(&mut cell.leaked_processes)
        {
            self.sanitize_line(text, MAX_SHORT_TEXT_BYTES);
        }
    }

    fn sanitize_result(&self, result: &mut CheckResult) {
        self.sanitize_target(&mut result.target);
        self.sanitize_identifier(&mut result.check);
        self.sanitize_line(&mut result.message, MAX_MESSAGE_BYTES);

        let Some(failure) = &mut result.failure else {
            return;
        };
        self.sanitize_identifier(&mut failure.link);
        for text in [&mut failure.title, &mut failure.rule, &mut failure.fix] {
            self.sanitize_line(text, MAX_LONG_TEXT_BYTES);
        }
        self.sanitize_stored_text(
            &mut failure.rerun,
            TextKind::Declaration,
            MAX_LONG_TEXT_BYTES,
        );
        for finding in &mut failure.findings {
            self.sanitize_finding(finding);
        }
    }

    fn sanitize_finding(&self, finding: &mut Finding) {
        if let Some(subject) = &mut finding.subject {
            self.sanitize_name(subject);
        }
        self.sanitize_name(&mut finding.path);
        for affected in &mut finding.hosts {
            self.sanitize_identifier(&mut affected.host);
        }
        for text in [&mut finding.expected, &mut finding.observed]
            .into_iter()
            .chain(&mut finding.traffic)
        {
            self.sanitize_line(text, MAX_SHORT_TEXT_BYTES);
        }

        if let Some(side_by_side) = &mut finding.side_by_side {
            let row_texts = side_by_side
                .rows
                .iter_mut()
                .flat_map(|row| [&mut row.left, &mut row.right]);
            for text in side_by_side.headings.iter_mut().chain(row_texts) {
                self.sanitize_line(text, MAX_SHORT_TEXT_BYTES);
            }
        }
    }

    fn sanitize_target(&self, target: &mut String) {
        let is_command_or_url = target.contains(' ') || target.contains("://");
        if is_command_or_url {
            self.sanitize_line(target, MAX_SHORT_TEXT_BYTES);
        } else {
            self.sanitize_name(target);
        }
    }

    /// Sanitizes text that is only displayed. Every occurrence of a secret is redacted.
    fn sanitize_line(&self, text: &mut String, max_bytes: usize) {
        if !text.is_empty() {
            *text = self.truncate_and_escape(&self.secrets.redact(text), max_bytes);
        }
    }

    /// Like [`Self::sanitize_line`], but keeps the line breaks.
    fn sanitize_multiline_text(&self, text: &mut String) {
        let max_bytes = MAX_LONG_TEXT_BYTES * self.limit_factor;
        *text = escape_control_characters(&truncate(&self.secrets.redact(text), max_bytes))
            .into_owned();
    }

    /// Sanitizes a check id, a link or a hash. Nothing is redacted, because a secret that is an
    /// ordinary word must not change these values.
    fn sanitize_identifier(&self, text: &mut String) {
        *text = self.truncate_and_escape(text, MAX_LONG_TEXT_BYTES);
    }

    fn sanitize_name(&self, name: &mut String) {
        self.sanitize_stored_text(name, TextKind::Name, MAX_SHORT_TEXT_BYTES);
    }

    /// Sanitizes text that baselines or fingerprints compare, or that a shell runs. A secret is
    /// redacted if it is a long random token or is labelled as a credential. Otherwise `kind`
    /// decides; see [`TextKind`].
    fn sanitize_stored_text(&self, text: &mut String, kind: TextKind, max_bytes: usize) {
        *text = self.truncate_and_escape(&redact_text(text, kind, self.secrets), max_bytes);
    }

    fn truncate_and_escape(&self, text: &str, max_bytes: usize) -> String {
        escape_line(&truncate(text, max_bytes * self.limit_factor))
    }
}
