//! Renders a report for a terminal or a log: the failures in detail, then lists with one line for
//! each entry, the summary, and what to fix first.

use std::fmt::Write;

use console::{Style, measure_text_width, truncate_str};
use indexmap::{IndexMap, IndexSet};
use mcproof_wire::Transport;

use super::change_text::format_changes;
use super::failure_text::{format_all_details, format_details, format_one_line};
use super::hosts::terminal::write_hosts;
use super::line_limit::{COLUMNS, Section, count_rows, render_within};
use super::terminal_grid::write_grid;
use super::text_table::write_table;
use crate::report::model::{CheckResult, Counts, Exit, ResultStatus};
use crate::report::sanitized_report::SanitizedReport;
use crate::report::summary::failure_groups::{FailureGroup, group_failures};
use crate::report::summary::fuzz_coverage::{COVERAGE_HEADINGS, build_coverage_rows};
use crate::report::summary::overview::{
    describe_interruption, describe_missing_tool_success, describe_partial_run,
};
use crate::report::summary::run_summary::RunSummary;
use crate::report::summary::unchecked_groups::{group_unchecked, group_unchecked_by_root_cause};
use crate::transcript::{StartupError, StartupErrorKind};

/// The row limit for everything except the failures, if there is one target. Together with a
/// progress line for each revision, a run then prints at most 40 lines.
const MAX_SINGLE_TARGET_ROWS: usize = 32;
/// The row limit of the lists, if there are several targets.
const MAX_MULTI_TARGET_LIST_ROWS: usize = 200;
/// The width limit of a note, or of the reason that checks were blocked.
const MAX_ENTRY_COLUMNS: usize = 4 * COLUMNS;
const MAX_FIRST_FIX_COLUMNS: usize = 2 * COLUMNS;
/// The minimum width of a one-line summary, however long the check's id and the target's name are.
const MIN_SUMMARY_COLUMNS: usize = 40;
const MAX_COVERAGE_ROWS: usize = 20;
const MAX_COVERAGE_CELL_COLUMNS: usize = 40;
const MAX_STDERR_LINES: usize = 15;

const ENVIRONMENT_ADVICE: &str = "The command gets a minimal environment, as under a real host. \
                                  Add a variable with --env NAME[=VALUE], or, outside a \
                                  container, all with --inherit-env.\n";
const IDLE_SHARD_MESSAGE: &str = "EMPTY: the matrix has fewer jobs than shards, so this one ran \
                                  nothing. The merge still needs it.\n";

#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    /// Shows everything in full, with no limit on rows.
    pub is_verbose: bool,
    /// Mentions `--baseline` if a check fails the run.
    pub suggests_baseline: bool,
}

pub fn render(report: &SanitizedReport) -> String {
    render_with(report, Options::default())
}

pub fn render_with(report: &SanitizedReport, options: Options) -> String {
    let mut output = String::new();
    if let Some(error) = &report.startup {
        let is_command = report
            .cells
            .iter()
            .any(|cell| cell.transport == Transport::Stdio);
        write_startup_error(&mut output, error, is_command);
        if let Some(message) = describe_interruption(report) {
            let _ = writeln!(output, "\n{message}");
        }
    } else if report.is_empty_shard() {
        output.push_str(IDLE_SHARD_MESSAGE);
    } else {
        let has_several_targets = report.get_targets().len() > 1;
        let mut failure_groups = group_failures(report);
        if report.is_hosts_run {
            let shown_checks = write_hosts(&mut output, report, options.is_verbose);
            failure_groups.retain(|FailureGroup { result, .. }| {
                !shown_checks.contains(&(&result.target, &result.check))
            });
        }

        let renderer = Renderer {
            report,
            options,
            failure_groups,
            has_several_targets,
        };
        renderer.write_report(&mut output);
    }
    output
}

fn write_startup_error(output: &mut String, error: &StartupError, is_command: bool) {
    let _ = writeln!(
        output,
        "{} {error}",
        Style::new().red().bold().apply_to("error:")
    );

    let stderr_lines: Vec<_> = error.stderr.trim_end().lines().collect();
    if !stderr_lines.is_empty() {
        output.push_str("\nThe end of its stderr:\n");
        for line in &stderr_lines[stderr_lines.len().saturating_sub(MAX_STDERR_LINES)..] {
            let _ = writeln!(output, "  | {line}");
        }
    } else if is_command && error.kind != StartupErrorKind::MissingExecutable {
        output.push_str("\nIt wrote nothing to stderr.\n");
    }

    let _ = writeln!(output, "\n{}", error.kind.get_fix());
    if is_command {
        output.push_str(ENVIRONMENT_ADVICE);
    }
}

struct Renderer<'a> {
    report: &'a SanitizedReport,
    options: Options,
    failure_groups: Vec<FailureGroup<'a>>,
    has_several_targets: bool,
}

impl Renderer<'_> {
    fn write_report(&self, output: &mut String) {
        if let Some(changes) = format_changes(self.report, None) {
            let _ = writeln!(output, "{changes}");
        }
        self.write_failures(output);

        self.write_fuzz_coverage(output);

        let summary = self.format_summary();
        let row_limit = if self.options.is_verbose {
            usize::MAX
        } else if self.has_several_targets {
            MAX_MULTI_TARGET_LIST_ROWS
        } else {
            MAX_SINGLE_TARGET_ROWS.saturating_sub(count_rows(&summary))
        };
        output.push_str(&self.format_lists(row_limit));

        if self.needs_grid() {
            write_grid(output, self.report);
            output.push('\n');
        }
        output.push_str(&summary);
    }

    fn write_fuzz_coverage(&self, output: &mut String) {
        let rows = self
            .report
            .fuzz
            .as_ref()
            .map_or_default(build_coverage_rows);
        if rows.is_empty() {
            return;
        }
        let shown_count = if self.options.is_verbose {
            rows.len()
        } else {
            rows.len().min(MAX_COVERAGE_ROWS)
        };

        let mut table = vec![COVERAGE_HEADINGS.map(String::from).to_vec()];
        for row in &rows[..shown_count] {
            let cells = row
                .iter()
                .map(|text| self.truncate_text(text, MAX_COVERAGE_CELL_COLUMNS));
            table.push(cells.collect());
        }
        write_table(output, &table);
        if shown_count < rows.len() {
            let omitted_count = rows.len() - shown_count;
            let _ = writeln!(output, "and {omitted_count} more; --verbose shows them");
        }
        output.push('\n');
    }

    /// Returns whether to show the grid. For one target on one transport, the summary has the same
    /// information.
    fn needs_grid(&self) -> bool {
        let cells = &self.report.cells;
        let has_several_transports = cells
            .iter()
            .any(|cell| cell.transport != cells[0].transport);
        !cells.is_empty()
            && !self.report.is_hosts_run
            && (self.options.is_verbose || self.has_several_targets || has_several_transports)
    }

    fn write_failures(&self, output: &mut String) {
        for group in self.iter_failure_groups(ResultStatus::Failed) {
            let _ = writeln!(output, "{}", self.format_in_detail(group));
        }
        for message in &self.report.stale {
            let label = Style::new().red().bold().apply_to("STALE");
            let fix =
                "If that is expected, edit the baseline, or run again with --update-baseline.";
            let _ = writeln!(output, "{label} {message}\n  {fix}\n");
        }

        if self.options.suggests_baseline
            && self
                .iter_failure_groups(ResultStatus::Failed)
                .next()
                .is_some()
        {
            output.push_str(
                "To let known failures pass, record them with --baseline known.yaml \
                 --update-baseline.\n\n",
            );
        }
    }

    fn format_lists(&self, row_limit: usize) -> String {
        let warnings = self
            .iter_failure_groups(ResultStatus::Warned)
            .map(|group| self.format_entry(group))
            .collect();
        let mut sections = [
            Section::new("warnings", 2, warnings),
            Section::new("inherited failures", 1, self.format_inherited()),
            Section::new("known failures", 1, self.format_known_failures()),
            Section::new("reasons for blocked checks", 1, self.format_unchecked()),
            Section::new("notes", 1, self.format_notes()),
        ];
        render_within(&mut sections, row_limit)
    }

    /// Formats the inherited failures. The first entry of each SDK starts with a line that names
    /// the SDK.
    fn format_inherited(&self) -> Vec<String> {
        let mut entries_by_sdk: IndexMap<_, Vec<_>> = IndexMap::new();
        for group in self.iter_failure_groups(ResultStatus::Inherited) {
            entries_by_sdk
                .entry(group.sdk.unwrap_or_default())
                .or_default()
                .push(self.format_entry(group));
        }

        for (sdk, entries) in &mut entries_by_sdk {
            let caption = format!(
                "Inherited from {sdk}. These are not in your code, and fail the run only under \
                 --strict:\n"
            );
            entries[0].insert_str(0, &caption);
        }
        entries_by_sdk.into_values().flatten().collect()
    }

    /// Formats the known failures, which only `--verbose` lists.
    fn format_known_failures(&self) -> Vec<String> {
        if !self.options.is_verbose {
            return Vec::new();
        }

        let mut lines = IndexSet::new();
        for result in self
            .report
            .results
            .iter()
            .filter(|result| result.is_known_failure())
        {
            let origin = if result.is_inherited() {
                ", inherited from the SDK"
            } else {
                ""
            };
            lines.insert(format!(
                "KNOWN {} ({}){}{origin}",
                result.check,
                result.level,
                self.format_target(result)
            ));
        }
        Vec::from_iter(lines)
    }

    fn format_unchecked(&self) -> Vec<String> {
        let is_verbose = self.options.is_verbose;
        let groups = if is_verbose {
            group_unchecked(self.report)
        } else {
            group_unchecked_by_root_cause(self.report)
        };

        let mut entries = Vec::new();
        for group in groups {
            let label = Style::new()
                .yellow()
                .apply_to(group.outcome.as_str().to_uppercase());
            let check_ids = match group.check_ids.as_slice() {
                [first, _, ..] if !is_verbose => {
                    format!("{first} and {} more", group.check_ids.len() - 1)
                }
                check_ids => check_ids.join(", "),
            };
            entries.push(format!(
                "{label} {check_ids}: {}",
                self.truncate_text(group.reason, MAX_ENTRY_COLUMNS)
            ));
        }
        entries
    }

    fn format_notes(&self) -> Vec<String> {
        let notes = self.report.get_distinct_notes().into_iter();
        notes
            .map(|note| self.truncate_text(&format!("note: {note}"), MAX_ENTRY_COLUMNS))
            .collect()
    }

    /// Formats a failure that does not fail the run: as one line and one for its hosts, or in
    /// detail under `--verbose`.
    fn format_entry(&self, group: &FailureGroup<'_>) -> String {
        if self.options.is_verbose {
            return self.format_in_detail(group);
        }

        let heading = format!("{}: ", self.format_heading(group));
        let max_width = COLUMNS
            .saturating_sub(measure_text_width(&heading))
            .max(MIN_SUMMARY_COLUMNS);
        let entry = heading + &format_one_line(group, max_width);

        let hosts = group.describe_hosts();
        if hosts.is_empty() {
            entry
        } else {
            format!(
                "{entry}\n  {}",
                self.truncate_text(&hosts, MAX_ENTRY_COLUMNS)
            )
        }
    }

    fn format_in_detail(&self, group: &FailureGroup<'_>) -> String {
        let details = if self.options.is_verbose {
            format_all_details(group)
        } else {
            format_details(group)
        };
        format!(
            "{}\n  {}\n{details}",
            self.format_heading(group),
            group.failure.title
        )
    }

    /// Formats a heading such as `FAILED tools/unknown-name (must)`.
    fn format_heading(&self, group: &FailureGroup<'_>) -> String {
        let result = group.result;
        let label = match group.get_status() {
            ResultStatus::Failed => Style::new().red().bold().apply_to("FAILED"),
            ResultStatus::Inherited => Style::new().cyan().apply_to("INHERITED"),
            _ => Style::new().yellow().bold().apply_to("WARNING"),
        };
        let check_id = Style::new().bold().apply_to(&result.check);
        format!(
            "{label} {check_id} ({}){}",
            result.level,
            self.format_target(result)
        )
    }

    /// Returns ` on TARGET` if the report has several targets.
    fn format_target(&self, result: &CheckResult) -> String {
        if self.has_several_targets {
            format!(" on {}", result.target)
        } else {
            String::new()
        }
    }

    fn format_summary(&self) -> String {
        let summary = RunSummary::new(self.report);
        let mut text = String::new();
        for (label, value) in &summary.facts {
            let _ = writeln!(text, "{:<11}{value}", format!("{label}:"));
        }
        if let Some(restrictions) = describe_partial_run(self.report) {
            let _ = writeln!(text, "{restrictions}");
        }
        let _ = writeln!(text, "{}", self.format_run_status(summary.counts));

        if let Some(fix) = &summary.first_fix {
            let line = format!("{} {fix}", Style::new().bold().apply_to("Fix first:"));
            let _ = writeln!(text, "{}", self.truncate_text(&line, MAX_FIRST_FIX_COLUMNS));
        } else if summary.counts.inherited > 0 && self.report.get_exit_code() == Exit::Passed {
            text.push_str("Nothing to fix: inherited failures need no action.\n");
        }
        text
    }

    fn format_run_status(&self, counts: Counts) -> String {
        let report = self.report;
        let red = Style::new().red().bold();
        let status = match (report.get_exit_code(), report.explain_inconclusive()) {
            (Exit::Passed, _) => match describe_missing_tool_success(report) {
                Some(tool_warning) => Style::new()
                    .yellow()
                    .bold()
                    .apply_to(format!("PASSED (but {tool_warning})")),
                None => Style::new().green().bold().apply_to("PASSED".to_owned()),
            },
            (Exit::Interrupted, _) => red.apply_to("INTERRUPTED".to_owned()),
            (Exit::Inconclusive, Some(reason)) => red.apply_to(format!("INCONCLUSIVE ({reason})")),
            _ => red.apply_to("FAILED".to_owned()),
        };

        let stale = if report.stale.is_empty() {
            String::new()
        } else {
            format!("; {} stale", report.stale.len())
        };
        format!("{status}: {counts:#}{stale}")
    }

    fn iter_failure_groups(&self, status: ResultStatus) -> impl Iterator<Item = &FailureGroup<'_>> {
        self.failure_groups
            .iter()
            .filter(move |group| group.get_status() == status)
    }

    /// Truncates `text` to `max_width` columns, except under `--verbose`.
    fn truncate_text(&self, text: &str, max_width: usize) -> String {
        if self.options.is_verbose {
            text.into()
        } else {
            truncate_str(text, max_width, "…").into_owned()
        }
    }
}
