//! Formats the compatibility grid for a terminal.

use console::Style;
use mcproof_wire::Revision;

use super::text_table::write_table;
use crate::report::model::{CellResults, Counts, Report};
use crate::report::summary::grid::{get_group_name, group_by};

pub fn write_grid(output: &mut String, report: &Report) {
    let rows = if report.get_targets().len() > 1 {
        build_group_rows(report)
    } else {
        build_revision_rows(report)
    };
    write_table(output, &rows);
}

/// Builds the grid of one target: a row for each revision, and a column for each transport.
fn build_revision_rows(report: &Report) -> Vec<Vec<String>> {
    let columns = report.count_by_revision();
    let mut header = vec!["revision".to_owned()];
    header.extend(columns.keys().map(|(_, transport)| transport.to_string()));

    let mut rows = vec![header];
    for revision in Revision::ALL {
        if !columns
            .values()
            .any(|column| column.contains_key(&revision))
        {
            continue;
        }
        let mut row = vec![revision.to_string()];
        for column in columns.values() {
            row.push(match column.get(&revision) {
                Some((text, counts)) => choose_style(counts).apply_to(text).to_string(),
                None => "-".into(),
            });
        }
        rows.push(row);
    }
    rows
}

/// Builds the grid of several targets: a row for each group of targets and transport, and a column
/// for each revision.
fn build_group_rows(report: &Report) -> Vec<Vec<String>> {
    let mut header = vec!["target".to_owned(), "transport".to_owned()];
    header.extend(Revision::ALL.map(|revision| revision.to_string()));

    let mut rows = vec![header];
    let groups = group_by(report.group_by_cell(), |entry| {
        (get_group_name(&entry.cell.target), entry.cell.transport)
    });
    for ((group_name, transport), cells) in groups {
        let mut row = vec![group_name.to_owned(), transport.to_string()];
        row.extend(Revision::ALL.map(|revision| format_group_cell(&cells, revision)));
        rows.push(row);
    }
    rows
}

fn format_group_cell(group_cells: &[CellResults<'_>], revision: Revision) -> String {
    let cells: Vec<_> = group_cells
        .iter()
        .filter(|entry| entry.cell.revision == revision)
        .collect();
    if cells.is_empty() {
        return "-".into();
    }

    let counts = Counts::from_results(cells.iter().flat_map(|entry| entry.results.iter().copied()));
    let is_declined = cells
        .iter()
        .all(|entry| entry.cell.decline_reason.is_some());
    if is_declined && counts.passed + counts.failed == 0 {
        return "declined".into();
    }
    choose_style(&counts)
        .apply_to(counts.to_string())
        .to_string()
}

fn choose_style(counts: &Counts) -> Style {
    if counts.failed + counts.errors > 0 {
        Style::new().red()
    } else if counts.warned + counts.inherited + counts.blocked > 0 {
        Style::new().yellow()
    } else if counts.passed > 0 {
        Style::new().green()
    } else {
        Style::new().dim()
    }
}
