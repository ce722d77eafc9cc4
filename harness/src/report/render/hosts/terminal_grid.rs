//! Formats the grid of tools by hosts for a terminal.
//!
//! A column is one character wide, so each host's name has its own line above the grid.

use std::fmt::Write;

use console::{Alignment, Style, measure_text_width, pad_str, truncate_str};

use super::wrapped_text::COLUMNS;
use crate::report::model::ResultStatus;
use crate::report::summary::host_grid::{HostColumn, HostGrid, Mark};
use crate::text::format_count;

/// With more hosts than this, the grid is split so that it still fits in [`COLUMNS`].
const MAX_HOSTS_IN_SECTION: usize = 22;
const MAX_ROWS_SHOWN: usize = 20;
/// The width limit of a host's id with its version.
const MAX_HOST_COLUMNS: usize = 34;

pub fn choose_style(mark: Mark) -> Style {
    match mark.get_display_status() {
        ResultStatus::Failed => Style::new().red().bold(),
        ResultStatus::Warned => Style::new().yellow().bold(),
        ResultStatus::NotApplicable => Style::new().dim(),
        _ => Style::new().cyan(),
    }
}

/// Writes the grid and its legend. If `is_verbose`, each tool has its own row.
pub fn write_grid(output: &mut String, grid: &HostGrid<'_>, is_verbose: bool) {
    let rows = if is_verbose {
        grid.build_row_for_each_tool()
    } else {
        grid.build_rows()
    };
    let max_rows = if is_verbose {
        usize::MAX
    } else {
        MAX_ROWS_SHOWN
    };
    let (shown_rows, omitted_rows) = rows.split_at(rows.len().min(max_rows));

    for (section_index, columns) in grid.columns.chunks(MAX_HOSTS_IN_SECTION).enumerate() {
        write_header(output, columns);
        for row in shown_rows {
            let marks = &row.marks[section_index * MAX_HOSTS_IN_SECTION..][..columns.len()];
            let cells: String = marks.iter().map(|mark| format_mark(*mark) + " ").collect();
            let label_width = COLUMNS - measure_text_width(&cells) - 1;
            let label = match row.tool_names[..] {
                [name] if is_verbose => name.into(),
                _ => format_tool_names(&row.tool_names, label_width),
            };
            let _ = writeln!(output, "{cells} {label}");
        }

        let omitted_count: usize = omitted_rows.iter().map(|row| row.tool_names.len()).sum();
        if omitted_count > 0 {
            let tools = format_count(omitted_count, "more tool");
            let _ = writeln!(output, "... and {tools}, none worse. --verbose shows all.");
        }
        output.push('\n');
    }
    write_legend(output, grid);
}

fn format_mark(mark: Mark) -> String {
    choose_style(mark).apply_to(mark.get_symbol()).to_string()
}

fn write_header(output: &mut String, columns: &[HostColumn<'_>]) {
    let dim = Style::new().dim();
    let mut headings = Vec::new();
    for (index, HostColumn { host, .. }) in columns.iter().enumerate() {
        let lines = dim.apply_to("│ ".repeat(index) + "┌");
        let name = format!("{} {}", host.host, dim.apply_to(&host.version));
        headings.push(format!(
            "{lines} {}",
            truncate_str(&name, MAX_HOST_COLUMNS, "…")
        ));
    }

    let widths = headings.iter().map(|heading| measure_text_width(heading));
    let width = widths.max().unwrap_or_default();
    for (heading, column) in headings.iter().zip(columns) {
        let heading = pad_str(heading, width, Alignment::Left, None);
        let summary = choose_style(column.get_worst_mark()).apply_to(column.summarize());
        let _ = writeln!(output, "{heading}  {summary}");
    }
}

/// Formats one name, or the number of `names` and as many of them as fit in `max_width`.
fn format_tool_names(names: &[&str], max_width: usize) -> String {
    let text = match names {
        [name] => (*name).to_owned(),
        _ => {
            let first_names = &names[..names.len().min(max_width)];
            format!("{} tools: {}", names.len(), first_names.join(", "))
        }
    };
    truncate_str(&text, max_width, "…").into_owned()
}

fn write_legend(output: &mut String, grid: &HostGrid<'_>) {
    let mut line = String::new();
    for mark in grid.list_used_marks() {
        let entry = format!("{} {}", format_mark(mark), mark.get_label());
        if measure_text_width(&line) + measure_text_width(&entry) > COLUMNS {
            let _ = writeln!(output, "{}", line.trim_end());
            line.clear();
        }
        line += &format!("{entry}   ");
    }
    let _ = writeln!(output, "{}\n", line.trim_end());
}
