//! Renders a report as Markdown: a summary for a CI job or a pull request, or only the
//! compatibility table.

use std::collections::BTreeSet;
use std::fmt::Write;

use indexmap::IndexMap;
use mcproof_wire::Revision;
use mcproof_wire::support::text::truncate;

use super::change_text::format_changes;
use super::failure_text::{format_details, format_one_line};
use super::hosts::markdown::list_blocks;
use super::markdown_syntax::{
    escape_markdown, format_code_block, format_code_span, format_table_code,
};
use crate::report::model::{ResultStatus, format_counts};
use crate::report::sanitized_report::SanitizedReport;
use crate::report::summary::failure_groups::{FailureGroup, SdkNames, group_failures};
use crate::report::summary::fuzz_coverage::{COVERAGE_HEADINGS, build_coverage_rows};
use crate::report::summary::grid::{GridCell, GridRow, TargetGroup, build_grid, get_portable_name};
use crate::report::summary::run_summary::RunSummary;
use crate::report::summary::unchecked_groups::group_unchecked_by_root_cause;
use crate::text::summarize_names;

/// The maximum size of each of the eleven sections. It keeps the total under GitHub's limit of 1 MiB
/// for a step summary, and stops a long section from displacing the following ones.
const MAX_SECTION_BYTES: usize = 90 * 1024;
const MAX_REMARK_BYTES: usize = 1024;
const MAX_ITEMS_SHOWN: usize = 50;
/// The width limit of the text after a check's id, in a list of warnings or inherited failures.
const MAX_ONE_LINE_COLUMNS: usize = 200;

const INHERITED_HEADING: &str = "## Inherited failures\n\nThese come from the server's SDK. They are not in your \
    code, and fail the run only under `--strict`.\n\n";
const KNOWN_FAILURES_HEADING: &str = "## Known failures\n\n";
const TABLE_LEGEND: &str = "\nEach number counts checks. A known failure is one that a baseline lists, and a warning \
    is one that does not fail the run. A blocked check could not be run. A server that declines a revision does not \
    support it.\n";

/// Renders the summary for a CI job or a pull request.
pub fn render(report: &SanitizedReport) -> String {
    let has_several_targets = report.get_targets().len() > 1;
    let mut output = format!("# mcproof\n\n{}", format_summary(&RunSummary::new(report)));

    if let Some(error) = &report.startup {
        let details = format_code_block(&format!("{error}\n\n{}", error.stderr));
        let text = format!("{details}\n{}\n", escape_markdown(error.kind.get_fix()));
        write_list(&mut output, "## The server did not start\n\n", [text]);
    }
    if report.is_hosts_run {
        write_hosts(&mut output, report);
    } else if has_several_targets {
        write_grid(&mut output, report);
    }
    if let Some(changes) = format_changes(report, None) {
        write_list(&mut output, "## Changes\n\n", [format_code_block(&changes)]);
    }

    write_failure_groups(&mut output, report, has_several_targets);
    write_list(
        &mut output,
        KNOWN_FAILURES_HEADING,
        list_checks(report, ResultStatus::KnownFailure, str::to_owned),
    );

    let unchecked_items = group_unchecked_by_root_cause(report)
        .into_iter()
        .map(|group| {
            format!(
                "- {}: {}\n",
                format_code_span(&summarize_names(&group.check_ids)),
                escape_markdown(group.reason)
            )
        });
    write_list(&mut output, "## Not checked\n\n", unchecked_items);

    write_fuzz_coverage(&mut output, report);

    let notes = report.get_distinct_notes().into_iter();
    write_list(
        &mut output,
        "## Notes\n\n",
        notes.map(|note| format!("- {}\n", escape_markdown(note.trim_start()))),
    );

    if !report.is_hosts_run {
        write_hosts(&mut output, report);
        if !has_several_targets {
            write_grid(&mut output, report);
        }
    }
    output
}

fn write_fuzz_coverage(output: &mut String, report: &SanitizedReport) {
    let heading = format!(
        "## Coverage\n\n| {} |\n|{}\n",
        COVERAGE_HEADINGS.join(" | "),
        "---|".repeat(COVERAGE_HEADINGS.len())
    );
    let rows = report.fuzz.as_ref().map_or_default(build_coverage_rows);
    let lines = rows.into_iter().map(|row| {
        let cells = row.map(|text| escape_markdown(&text));
        format!("| {} |\n", cells.join(" | "))
    });
    write_list(output, &heading, lines);
}

fn write_hosts(output: &mut String, report: &SanitizedReport) {
    write_list(output, "## Hosts\n", list_blocks(report));
}

/// Renders the compatibility table, which is meant to be committed. It has no message, time, path
/// or port, so it changes only if an outcome or a server does.
pub fn render_table(report: &SanitizedReport) -> String {
    let status = format_run_status(&RunSummary::new(report));
    let mut output = format!(
        "# Compatibility\n\nWritten by mcproof, with `--table`.\n\n{status}\n{}",
        format_grid_header()
    );

    let get_name = |target: &str| get_portable_name(report, target);
    for row in build_grid(report)
        .iter()
        .flat_map(TargetGroup::get_visible_rows)
    {
        output.push_str(&format_grid_row(
            &get_name(&row.target),
            row,
            &row.list_portable_components(),
        ));
    }
    output.push_str(TABLE_LEGEND);

    let sections = [
        (INHERITED_HEADING, ResultStatus::Inherited),
        (KNOWN_FAILURES_HEADING, ResultStatus::KnownFailure),
    ];
    for (heading, status) in sections {
        let items = list_checks(report, status, get_name);
        if !items.is_empty() {
            let _ = write!(output, "\n{heading}{}", items.concat());
        }
    }
    output
}

const fn get_symbol(status: ResultStatus) -> &'static str {
    match status {
        ResultStatus::Failed | ResultStatus::Error => "❌",
        ResultStatus::Warned
        | ResultStatus::Inherited
        | ResultStatus::Blocked
        | ResultStatus::KnownFailure => "⚠️",
        ResultStatus::Passed => "✅",
        ResultStatus::NotApplicable => "➖",
    }
}

fn format_run_status(summary: &RunSummary) -> String {
    let status_counts = summary.counts.list_nonzero();
    let counts = if status_counts.is_empty() {
        "no results".into()
    } else {
        format_counts(&status_counts)
    };
    let symbol = get_symbol(summary.status.get_display_status());

    let mut text = format!("{symbol} **{}**: {counts}.\n", summary.status.get_label());
    for remark in &summary.remarks {
        let _ = writeln!(
            text,
            "\n{}",
            escape_markdown(&truncate(remark, MAX_REMARK_BYTES))
        );
    }
    text
}

fn format_summary(summary: &RunSummary) -> String {
    let mut text = format_run_status(summary);
    if !summary.facts.is_empty() {
        text.push('\n');
    }
    for (label, value) in &summary.facts {
        let _ = writeln!(text, "- {label}: {}", escape_markdown(value));
    }

    if let Some(fix) = &summary.first_fix {
        let _ = writeln!(
            text,
            "\n**Fix first:** {}",
            escape_markdown(&truncate(fix, MAX_REMARK_BYTES))
        );
    }
    text
}

fn write_list(
    output: &mut String,
    heading: &str,
    items: impl IntoIterator<Item = String, IntoIter: ExactSizeIterator>,
) {
    write_section(output, heading, MAX_ITEMS_SHOWN, items.into_iter());
}

/// Writes `heading`, as many `items` as fit in `max_items` and [`MAX_SECTION_BYTES`], and the
/// number of omitted items. Writes nothing if there are no items.
fn write_section(
    output: &mut String,
    heading: &str,
    max_items: usize,
    items: impl ExactSizeIterator<Item = String>,
) {
    let mut remaining_count = items.len();
    if remaining_count == 0 {
        return;
    }

    let max_output_length = output.len() + MAX_SECTION_BYTES;
    let _ = write!(output, "\n{heading}");
    for item in items.take(max_items) {
        if output.len() + item.len() > max_output_length {
            break;
        }
        output.push_str(&item);
        remaining_count -= 1;
    }

    if remaining_count > 0 {
        let _ = writeln!(
            output,
            "\n{remaining_count} more are in the JSON and HTML reports."
        );
    }
}

fn write_failure_groups(output: &mut String, report: &SanitizedReport, has_several_targets: bool) {
    let groups = group_failures(report);
    let select_groups = |status: ResultStatus| {
        groups
            .iter()
            .filter(|group| group.get_status() == status)
            .collect::<Vec<_>>()
            .into_iter()
    };
    let format_item = |group: &FailureGroup<'_>| format_list_item(group, has_several_targets);
    let stale_items = report
        .stale
        .iter()
        .map(|message| format!("- {}\n", format_code_span(message)));

    write_list(
        output,
        "## Failures\n",
        select_groups(ResultStatus::Failed).map(format_failure),
    );
    write_list(output, "## Stale baseline entries\n\n", stale_items);
    write_list(
        output,
        "## Warnings\n\n",
        select_groups(ResultStatus::Warned).map(format_item),
    );
    write_list(
        output,
        INHERITED_HEADING,
        select_groups(ResultStatus::Inherited).map(format_item),
    );
}

fn format_failure(group: &FailureGroup<'_>) -> String {
    let symbol = get_symbol(group.get_status());
    let check_id = format_code_span(&group.result.check);
    let target = format_code_span(&group.result.target);
    let title = escape_markdown(&group.failure.title);
    let details = format_code_block(&format_details(group));
    format!(
        "\n### {symbol} {check_id} ({})\n\nOn {target}: {title}\n\n{details}",
        group.result.level
    )
}

fn format_list_item(group: &FailureGroup<'_>, has_several_targets: bool) -> String {
    let result = group.result;
    let target = if has_several_targets {
        format!(" on {}", format_code_span(&result.target))
    } else {
        String::new()
    };
    let origin = format_origin(group.sdk);
    let mut summary = escape_markdown(&format_one_line(group, MAX_ONE_LINE_COLUMNS));
    let hosts = group.describe_hosts();
    if !hosts.is_empty() {
        summary += &format!("; {}", escape_markdown(&hosts));
    }
    format!(
        "- {} ({}){target}{origin}: {summary}\n",
        format_code_span(&result.check),
        result.level
    )
}

fn format_origin(sdk: Option<&str>) -> String {
    sdk.map_or_default(|sdk| format!(", from {}", escape_markdown(sdk)))
}

/// Returns a list item for each target that has checks with `status`. An item of inherited failures
/// names the SDK.
fn list_checks(
    report: &SanitizedReport,
    status: ResultStatus,
    get_name: impl Fn(&str) -> String,
) -> Vec<String> {
    let sdk_names = SdkNames::new(report);
    let mut ids_by_target: IndexMap<_, BTreeSet<_>> = IndexMap::new();
    for result in report
        .results
        .iter()
        .filter(|result| ResultStatus::from_result(result) == status)
    {
        let check_ids = ids_by_target
            .entry((&result.target, sdk_names.get_originating_sdk(result)))
            .or_default();
        check_ids.insert(format_code_span(&result.check));
    }

    let mut items = Vec::new();
    for ((target, sdk), check_ids) in ids_by_target {
        let name = format_code_span(&get_name(target));
        items.push(format!(
            "- {name}{}: {}\n",
            format_origin(sdk),
            Vec::from_iter(check_ids).join(", ")
        ));
    }
    items
}

fn write_grid(output: &mut String, report: &SanitizedReport) {
    let grid = build_grid(report);
    let rows: Vec<_> = grid
        .iter()
        .flat_map(TargetGroup::get_visible_rows)
        .collect();
    let lines = rows
        .into_iter()
        .map(|row| format_grid_row(&row.target, row, &row.list_components()));
    write_section(
        output,
        &format!("## Compatibility\n\n{}", format_grid_header()),
        usize::MAX,
        lines,
    );
}

fn format_grid_header() -> String {
    let revisions = Revision::ALL.map(Revision::as_str);
    format!(
        "| Target | Server | Transport | {} |\n|{}\n",
        revisions.join(" | "),
        "---|".repeat(revisions.len() + 3)
    )
}

fn format_grid_row(target_name: &str, row: &GridRow, components: &[String]) -> String {
    let target = format_table_code(target_name);
    let remarks: String = row
        .remarks
        .iter()
        .map(|remark| format!("<br>{}", escape_markdown(remark)))
        .collect();
    let server_lines: Vec<_> = row
        .server
        .iter()
        .chain(components)
        .map(|text| format_table_code(text))
        .collect();
    let server = if server_lines.is_empty() {
        "-".into()
    } else {
        server_lines.join("<br>")
    };
    let cells = row.cells.each_ref().map(format_grid_cell).join(" | ");
    format!(
        "| {target}{remarks} | {server} | {} | {cells} |\n",
        row.transport
    )
}

fn format_grid_cell(cell: &GridCell) -> String {
    match cell.get_placeholder() {
        Some(placeholder) => placeholder.to_string(),
        None => format!(
            "{} {}",
            get_symbol(cell.get_worst_status()),
            format_counts(&cell.counts)
        ),
    }
}
