//! Renders several targets side by side as Markdown: a column for each target and transport, and a
//! row for each check that they do not all pass. The output is meant to be committed, so it has no
//! message, time, path or port.

use std::collections::BTreeSet;
use std::fmt::Write;

use indexmap::{IndexMap, IndexSet};

use super::markdown_syntax::{escape_markdown, format_table_code};
use crate::evaluate::Outcome;
use crate::load::requirements::Level;
use crate::report::model::CheckResult;
use crate::report::sanitized_report::SanitizedReport;
use crate::report::summary::failure_groups::SdkNames;
use crate::report::summary::grid::get_portable_name;
use crate::report::summary::grid::{GridRow, Placeholder, build_grid, group_by};
use crate::report::summary::overview::{
    describe_missing_tool_success, describe_partial_run, join_revisions,
};

const INTRODUCTION: &str = "# Comparison\n\nWritten by mcproof, with `--comparison`. Each column is one program, at \
    one version and in one configuration, on one transport. It says nothing about other settings, speed, or behaviour \
    that no check covers. The checks and their levels are mcproof's own.\n";
const TOTALS_LEGEND: &str = "\nA check counts once in each column, with its worst outcome in any revision. Known \
    failures count as failures. One defect may fail several checks, or block others. A check of a feature that a \
    target does not offer is not applicable, so few failures may also mean few features.\n";
const CHECKS_LEGEND: &str = "\nThe table omits the checks that every column passes, and those that apply to none. If \
    the outcome of a check differs between revisions, the dates are the revisions that have the shown outcome.\n";

/// The worst outcome of a check on one target, over all revisions. Ordered from the most severe to
/// the least.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum CheckStatus {
    Failed(Level),
    Unchecked,
    Passed,
    NotApplicable,
    NotRun,
}

impl CheckStatus {
    const ALL: [Self; 7] = [
        Self::Failed(Level::Must),
        Self::Failed(Level::Should),
        Self::Failed(Level::Advice),
        Self::Unchecked,
        Self::Passed,
        Self::NotApplicable,
        Self::NotRun,
    ];

    /// A known failure counts as a failure.
    fn from_result(result: &CheckResult) -> Self {
        match result.outcome {
            Outcome::Failed => Self::Failed(result.level),
            Outcome::Blocked | Outcome::Error => Self::Unchecked,
            Outcome::Passed => Self::Passed,
            Outcome::NotApplicable => Self::NotApplicable,
        }
    }

    const fn get_symbol(self) -> &'static str {
        match self {
            Self::Failed(Level::Must) => "❌",
            Self::Failed(Level::Should) => "🔶",
            Self::Failed(Level::Advice) => "🔹",
            Self::Unchecked => "❔",
            Self::Passed => "✅",
            Self::NotApplicable => "➖",
            Self::NotRun => "⬜",
        }
    }

    const fn get_label(self) -> &'static str {
        match self {
            Self::Failed(Level::Must) => "Failed a must",
            Self::Failed(Level::Should) => "Failed a should",
            Self::Failed(Level::Advice) => "Went against advice",
            Self::Unchecked => "Could not be checked",
            Self::Passed => "Passed",
            Self::NotApplicable => "Not applicable",
            Self::NotRun => "Not run",
        }
    }
}

/// One target on one transport.
struct Column<'a> {
    grid_row: &'a GridRow,
    results_by_check: IndexMap<&'a str, Vec<&'a CheckResult>>,
}

impl<'a> Column<'a> {
    fn iter_results(&self, check_id: &str) -> impl Iterator<Item = &'a CheckResult> {
        self.results_by_check
            .get(check_id)
            .into_iter()
            .flatten()
            .copied()
    }

    fn get_status(&self, check_id: &str) -> CheckStatus {
        self.iter_results(check_id)
            .map(CheckStatus::from_result)
            .min()
            .unwrap_or(CheckStatus::NotRun)
    }

    /// Returns whether the check failed, and every failure at its worst level is inherited from the
    /// SDK.
    fn is_inherited(&self, check_id: &str) -> bool {
        let status = self.get_status(check_id);
        let mut worst_results = self
            .iter_results(check_id)
            .filter(|result| CheckStatus::from_result(result) == status);
        matches!(status, CheckStatus::Failed(_)) && worst_results.all(CheckResult::is_inherited)
    }

    /// Formats the symbol of the check's status. If other revisions have a different status, adds
    /// the revisions that have this one.
    fn format_status(&self, check_id: &str) -> String {
        let status = self.get_status(check_id);
        let origin = if self.is_inherited(check_id) {
            " (SDK)"
        } else {
            ""
        };
        let symbol = format!("{}{origin}", status.get_symbol());

        let applicable_results = self
            .iter_results(check_id)
            .filter(|result| result.outcome != Outcome::NotApplicable);
        let (worst_results, other_results): (Vec<_>, Vec<_>) =
            applicable_results.partition(|result| CheckStatus::from_result(result) == status);
        if other_results.is_empty() {
            return symbol;
        }
        let revisions: BTreeSet<_> = worst_results.iter().map(|result| result.revision).collect();
        format!("{symbol} {}", join_revisions(revisions))
    }

    /// Lists the revisions whose grid cell has `placeholder`. `None` selects the revisions that
    /// have results.
    fn format_revisions(&self, placeholder: Option<Placeholder>) -> String {
        let cells = self
            .grid_row
            .cells
            .iter()
            .filter(|cell| cell.get_placeholder() == placeholder);
        join_revisions(cells.map(|cell| cell.revision))
    }

    /// Formats the pinned package, or else the server's reported name. The package is preferred,
    /// since a proxy may report the name of its downstream server.
    fn format_version(&self) -> String {
        match (
            self.grid_row.list_portable_components().first(),
            &self.grid_row.server,
        ) {
            (Some(package), _) => format_table_code(package),
            (None, Some(name)) => format!("answers as {}", format_table_code(name)),
            (None, None) => String::new(),
        }
    }
}

/// Writes the tables of the comparison, which all have the same columns.
struct ComparisonWriter<'a> {
    report: &'a SanitizedReport,
    columns: Vec<Column<'a>>,
}

impl<'a> ComparisonWriter<'a> {
    fn get_worst_status(&self, check_id: &str) -> Option<CheckStatus> {
        self.columns
            .iter()
            .map(|column| column.get_status(check_id))
            .min()
    }

    fn is_failed_or_unchecked(&self, check_id: &str) -> bool {
        self.get_worst_status(check_id) < Some(CheckStatus::Passed)
    }

    /// Returns the ids of the checks in any column, the most severe status first.
    fn collect_check_ids(&self) -> IndexSet<&'a str> {
        let mut check_ids: IndexSet<_> = self
            .columns
            .iter()
            .flat_map(|column| column.results_by_check.keys().copied())
            .collect();
        // A built-in check of `certify` matters only if it explains why a column has few results.
        check_ids.retain(|id| !id.starts_with("certify/") || self.is_failed_or_unchecked(id));
        check_ids.sort_by_cached_key(|id| self.get_worst_status(id));
        check_ids
    }

    fn write_header(&self, output: &mut String, title: &str, first_heading: &str) {
        let _ = write!(output, "\n## {title}\n\n");
        self.write_row(output, first_heading, |Column { grid_row, .. }| {
            let name = get_portable_name(self.report, &grid_row.target);
            format!("{}<br>{}", format_table_code(&name), grid_row.transport)
        });
        self.write_row(output, "---", |_| "---".into());
    }

    /// Writes one row, unless it would be empty in every column.
    fn write_row(
        &self,
        output: &mut String,
        label: &str,
        format_cell: impl Fn(&Column<'a>) -> String,
    ) {
        let cells: Vec<_> = self.columns.iter().map(format_cell).collect();
        if cells.iter().any(|cell| !cell.is_empty()) {
            let _ = writeln!(output, "| {label} | {} |", cells.join(" | "));
        }
    }

    /// Writes one row of counts, unless it would be zero in every column.
    fn write_count_row(
        &self,
        output: &mut String,
        label: &str,
        count_checks: impl Fn(&Column<'a>) -> usize,
    ) {
        if self.columns.iter().any(|column| count_checks(column) > 0) {
            self.write_row(output, label, |column| count_checks(column).to_string());
        }
    }

    fn write_targets(&self, output: &mut String) {
        let sdk_names = SdkNames::new(self.report);
        self.write_header(output, "What was tested", "Target");
        self.write_row(output, "Version", Column::format_version);
        self.write_row(output, "SDK", |column| {
            sdk_names
                .get_name(&column.grid_row.target)
                .map_or_default(escape_markdown)
        });
        self.write_row(output, "Revisions checked", |column| {
            column.format_revisions(None)
        });
        self.write_row(output, "Revisions declined", |column| {
            column.format_revisions(Some(Placeholder::Declined))
        });
        self.write_row(output, "Limits", |column| {
            escape_markdown(&column.grid_row.remarks.join("; "))
        });
    }

    fn write_totals(&self, output: &mut String, check_ids: &IndexSet<&str>) {
        self.write_header(output, "Totals", &format!("Of {} checks", check_ids.len()));
        for status in CheckStatus::ALL {
            let label = format!("{} {}", status.get_symbol(), status.get_label());
            self.write_count_row(output, &label, |column| {
                check_ids
                    .iter()
                    .filter(|id| column.get_status(id) == status)
                    .count()
            });
        }
        self.write_count_row(
            output,
            "Of the failures, inherited from the SDK and marked (SDK)",
            |column| {
                check_ids
                    .iter()
                    .filter(|id| column.is_inherited(id))
                    .count()
            },
        );
        output.push_str(TOTALS_LEGEND);
    }

    fn write_checks(&self, output: &mut String, mut check_ids: IndexSet<&str>) {
        check_ids.retain(|id| {
            let worst_status = self.get_worst_status(id);
            let do_columns_differ = self
                .columns
                .iter()
                .any(|column| Some(column.get_status(id)) != worst_status);
            do_columns_differ || self.is_failed_or_unchecked(id)
        });
        if check_ids.is_empty() {
            return;
        }

        self.write_header(output, "Checks", "Check");
        for check_id in check_ids {
            let mut label = format_table_code(check_id);
            let mut results = self
                .columns
                .iter()
                .flat_map(|column| column.iter_results(check_id));
            if let Some(failure) = results.find_map(|result| result.failure.as_ref()) {
                let _ = write!(
                    label,
                    "<br>{}",
                    escape_markdown(&failure.title.replace('`', ""))
                );
            }
            self.write_row(output, &label, |column| column.format_status(check_id));
        }
        output.push_str(CHECKS_LEGEND);
    }
}

pub fn render(report: &SanitizedReport) -> String {
    let grid = build_grid(report);
    let mut results_by_row = group_by(&report.results, |result| (&result.target, result.transport));
    let mut columns = Vec::new();
    for grid_row in grid.iter().flat_map(|group| &group.target_rows) {
        let results = results_by_row
            .swap_remove(&(&grid_row.target, grid_row.transport))
            .unwrap_or_default();
        columns.push(Column {
            grid_row,
            results_by_check: group_by(results, |result| result.check.as_str()),
        });
    }

    let mut output = String::from(INTRODUCTION);
    if let Some(restrictions) = describe_partial_run(report) {
        let _ = writeln!(output, "\n{}", escape_markdown(&restrictions));
    }
    if let Some(tool_warning) = describe_missing_tool_success(report) {
        let _ = writeln!(output, "\nTool results are unchecked: {tool_warning}.");
    }

    let writer = ComparisonWriter { report, columns };
    let check_ids = writer.collect_check_ids();
    writer.write_targets(&mut output);
    writer.write_totals(&mut output, &check_ids);
    writer.write_checks(&mut output, check_ids);
    output
}
