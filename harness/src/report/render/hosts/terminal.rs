//! Formats the body of the terminal report of `hosts`: the verdict, the grid, the losses, the
//! alterations, the live runs and the context cost.

use std::fmt::Write;

use console::Style;

use super::cause_text::{format_brief_alteration, format_cause_details, format_cause_heading};
use super::terminal_diff::write_tool_diff;
use super::terminal_grid::{choose_style, write_grid};
use super::wrapped_text::write_wrapped;
use super::{format_cost, format_live_runs};
use crate::report::model::{Report, ResultStatus};
use crate::report::summary::host_causes::{CauseGroup, group_by_cause};
use crate::report::summary::host_grid::{HostGrid, build_host_grids};

const EVIDENCE_LEGEND: &str = "The evidence of each rule is in brackets: a run of the host, its \
                               source, its docs, or users' reports.";

/// Writes what each host does with each server. Returns the targets and ids of the checks whose
/// findings it showed.
pub fn write_hosts<'a>(
    output: &mut String,
    report: &'a Report,
    is_verbose: bool,
) -> Vec<(&'a str, &'a str)> {
    let mut shown_checks = Vec::new();
    let grids = build_host_grids(report);
    for grid in &grids {
        if grids.len() > 1 {
            let _ = writeln!(output, "{}", Style::new().bold().apply_to(grid.target));
        }

        let host = grid.columns[0].host;
        if let Some(tool) = host.tools.iter().find(|tool| tool.diff.is_some()) {
            write_tool_diff(output, host, tool, is_verbose);
        } else {
            let groups = group_by_cause(grid);
            let (losses, alterations) =
                groups.split_at(groups.partition_point(|group| group.is_loss));
            write_verdict(output, grid);
            if !grid.tool_names.is_empty() {
                write_grid(output, grid, is_verbose);
            }
            write_losses(output, report, grid.target, losses, is_verbose);
            write_alterations(output, alterations, is_verbose);
            write_section(
                output,
                "Context cost",
                format_cost(report, grid.target, is_verbose),
            );

            let check_ids = losses.iter().filter_map(CauseGroup::get_check_id);
            shown_checks.extend(check_ids.map(|check_id| (grid.target, check_id)));
        }
        write_section(output, "Real hosts", format_live_runs(grid, is_verbose));
    }
    shown_checks
}

fn write_verdict(output: &mut String, grid: &HostGrid<'_>) {
    let style = match grid.get_worst_mark() {
        mark if mark.is_loss() => choose_style(mark),
        _ => Style::new().green().bold(),
    };
    let verdict = style.apply_to(grid.describe_losses());
    let _ = writeln!(output, "{verdict}\n{}\n", grid.describe_coverage());
}

fn write_section(output: &mut String, heading: &str, text: Option<String>) {
    if let Some(text) = text {
        let _ = writeln!(output, "{}\n{text}", Style::new().bold().apply_to(heading));
    }
}

fn write_losses(
    output: &mut String,
    report: &Report,
    target: &str,
    losses: &[CauseGroup<'_>],
    is_verbose: bool,
) {
    let mut losses: Vec<_> = losses
        .iter()
        .map(|group| (find_status(report, target, group), group))
        .collect();
    losses.sort_by_key(|(status, _)| *status != ResultStatus::Failed);

    for (status, group) in &losses {
        let label = match status {
            ResultStatus::Failed => Style::new().red().bold().apply_to("FAILED"),
            ResultStatus::KnownFailure => Style::new().magenta().apply_to("KNOWN"),
            _ => Style::new().yellow().bold().apply_to("WARNING"),
        };
        let heading = Style::new().bold().apply_to(format_cause_heading(group));
        let check_id = group.get_check_id().unwrap_or_default();
        let details = format_cause_details(group, is_verbose);
        let _ = writeln!(output, "{label} {heading} ({check_id})\n{details}");
    }
    if !losses.is_empty() {
        write_wrapped(output, "", "", EVIDENCE_LEGEND);
        output.push('\n');
    }
}

/// Returns the most severe status of the check that reports the losses of `group`.
fn find_status(report: &Report, target: &str, group: &CauseGroup<'_>) -> ResultStatus {
    let results = report.results.iter().filter(|result| {
        result.target == target && Some(result.check.as_str()) == group.get_check_id()
    });
    let statuses = results.map(ResultStatus::from_result);
    statuses.min().unwrap_or(ResultStatus::Warned)
}

fn write_alterations(output: &mut String, alterations: &[CauseGroup<'_>], is_verbose: bool) {
    let format_alteration = |group: &CauseGroup<'_>| {
        if is_verbose {
            format!(
                "{}\n{}",
                format_cause_heading(group),
                format_cause_details(group, true)
            )
        } else {
            format_brief_alteration(group)
        }
    };
    let text =
        (!alterations.is_empty()).then(|| alterations.iter().map(format_alteration).collect());
    write_section(
        output,
        "Alterations, which never fail a run (--host ID --diff TOOL shows them)",
        text,
    );
}
