//! Formats the section on hosts in the Markdown summary.

use std::fmt::Write;

use super::cause_text::{format_brief_alteration, format_cause_details, format_cause_heading};
use super::{format_cost, format_live_runs};
use crate::report::model::Report;
use crate::report::render::markdown_syntax::{
    escape_markdown, format_code_block, format_code_span, format_table_code,
};
use crate::report::summary::host_causes::group_by_cause;
use crate::report::summary::host_grid::{HostGrid, Mark, build_host_grids};
use crate::text::{format_count, summarize_names};

const MAX_ROWS_SHOWN: usize = 30;

/// Returns the blocks of the section: the grid of each server, and for a run of `hosts` the
/// findings by cause.
pub fn list_blocks(report: &Report) -> Vec<String> {
    let grids = build_host_grids(report);
    let mut blocks = Vec::new();
    for grid in &grids {
        let mut block = String::new();
        if grids.len() > 1 {
            let _ = write!(block, "\n### {}\n", format_code_span(grid.target));
        }
        let verdict = escape_markdown(&grid.describe_losses());
        let _ = write!(block, "\n**{verdict}** {}\n", grid.describe_coverage());
        if !grid.tool_names.is_empty() {
            block += &format_grid(grid);
        }
        blocks.push(block);

        if report.is_hosts_run {
            blocks.extend(list_detail_blocks(report, grid));
        }
    }
    blocks
}

fn list_detail_blocks(report: &Report, grid: &HostGrid<'_>) -> Vec<String> {
    let format_block = |heading: &str, text: &str| {
        format!(
            "\n#### {}\n\n{}",
            escape_markdown(heading),
            format_code_block(text)
        )
    };

    let mut blocks = Vec::new();
    let mut alterations = String::new();
    for group in group_by_cause(grid) {
        if group.is_loss {
            let heading = format!("Lost for {}", format_cause_heading(&group));
            blocks.push(format_block(&heading, &format_cause_details(&group, false)));
        } else {
            alterations += &format_brief_alteration(&group);
        }
    }

    if !alterations.is_empty() {
        blocks.push(format_block("Alterations", &alterations));
    }
    let cost = format_cost(report, grid.target, false);
    blocks.extend(cost.map(|text| format_block("Context cost", &text)));
    let live_runs = format_live_runs(grid, false);
    blocks.extend(live_runs.map(|text| format_block("Real hosts", &text)));
    blocks
}

fn format_grid(grid: &HostGrid<'_>) -> String {
    let mut text = String::from("\n| Tool |");
    for column in &grid.columns {
        let _ = write!(text, " {} |", escape_markdown(&column.host.host));
    }
    let _ = writeln!(text, "\n|---|{}", ":-:|".repeat(grid.columns.len()));

    let rows = grid.build_rows();
    for row in rows.iter().take(MAX_ROWS_SHOWN) {
        let names = format_table_code(&summarize_names(&row.tool_names));
        let cells: Vec<_> = row.marks.iter().copied().map(format_mark).collect();
        let _ = writeln!(text, "| {names} | {} |", cells.join(" | "));
    }

    let _ = writeln!(text, "\n{}", format_legend(grid.list_used_marks()));
    let omitted_rows = rows.iter().skip(MAX_ROWS_SHOWN);
    let omitted_count: usize = omitted_rows.map(|row| row.tool_names.len()).sum();
    if omitted_count > 0 {
        let tools = format_count(omitted_count, "more tool");
        let _ = writeln!(text, "\nThe JSON report has {tools}, none worse.");
    }
    text
}

pub(super) fn format_mark(mark: Mark) -> String {
    if mark.is_loss() {
        format!("**`{}`**", mark.get_symbol())
    } else {
        escape_markdown(mark.get_symbol())
    }
}

pub(super) fn format_legend(marks: impl IntoIterator<Item = Mark>) -> String {
    let entries = marks.into_iter();
    let entries = entries.map(|mark| format!("`{}` {}", mark.get_symbol(), mark.get_label()));
    format!("Legend: {}.", entries.collect::<Vec<_>>().join("; "))
}
