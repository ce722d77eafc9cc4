//! Renders the table of servers by hosts, which is meant to be committed.

use std::collections::{BTreeSet, HashMap};
use std::fmt::Write;

use indexmap::IndexMap;

use super::markdown::{format_legend, format_mark};
use crate::hosts::profile::Subject;
use crate::report::model::{HostReport, LiveRun, LiveSubject};
use crate::report::render::markdown_syntax::{escape_markdown, format_table_code};
use crate::report::sanitized_report::SanitizedReport;
use crate::report::summary::grid::get_portable_name;
use crate::report::summary::host_causes::{AppliedRule, CauseGroup, group_by_cause};
use crate::report::summary::host_grid::{HostColumn, HostGrid, Mark, build_host_grids};
use crate::text::summarize_names;

const LOSS_TABLE_HEADER: &str = "| Server | Host | Effect | Evidence | Tools | First location | \
                                 `--live` |\n|---|---|---|---|---|---|---|\n";

/// One server, under the name that the table gives it.
struct Server<'a> {
    name: String,
    grid: HostGrid<'a>,
}

pub fn render(report: &SanitizedReport) -> String {
    let grids = build_host_grids(report).into_iter();
    let mut servers: Vec<_> = grids
        .map(|grid| Server {
            name: format_table_code(&get_server_name(report, grid.target)),
            grid,
        })
        .collect();
    servers.sort_by_cached_key(|server| server.name.to_lowercase());
    let mut hosts = IndexMap::new();
    for column in servers.iter().flat_map(|server| &server.grid.columns) {
        hosts
            .entry(column.host.host.as_str())
            .or_insert(column.host);
    }

    let mut output = String::from("# Hosts\n\nWritten by mcproof, with `--host-table`.\n");
    let unread_targets = report.get_targets().into_iter();
    for target in
        unread_targets.filter(|target| servers.iter().all(|server| server.grid.target != *target))
    {
        let name = format_table_code(&get_server_name(report, target));
        let _ = writeln!(output, "\nThere is no prediction for {name}.");
    }
    if !servers.is_empty() {
        write_overview(&mut output, &servers, &hosts);
        write_losses(&mut output, &servers);
        write_live_runs(&mut output, &servers);
        write_hosts(&mut output, &hosts);
    }
    output
}

/// Returns the name and the version that the server reports, since `target` may contain a path.
fn get_server_name(report: &SanitizedReport, target: &str) -> String {
    let mut cells = report.cells.iter().filter(|cell| cell.target == target);
    match cells.find_map(|cell| cell.server.as_ref()) {
        Some(server) => format!("{} {}", server.name, server.version).trim().into(),
        None => get_portable_name(report, target),
    }
}

fn write_overview(
    output: &mut String,
    servers: &[Server<'_>],
    hosts: &IndexMap<&str, &HostReport>,
) {
    let host_ids: Vec<_> = hosts.keys().map(|id| escape_markdown(id)).collect();
    let _ = writeln!(
        output,
        "\n## Servers by hosts\n\nA cell has the worst thing that the host does, and the number of \
         tools that it does it to.\n\n| Server | Tools | {} |\n|---|--:|{}",
        host_ids.join(" | "),
        ":-:|".repeat(hosts.len())
    );

    let mut used_marks = BTreeSet::new();
    for Server { name, grid } in servers {
        let _ = write!(output, "| {name} | {} |", grid.tool_names.len());
        for id in hosts.keys() {
            let column = grid.columns.iter().find(|column| column.host.host == *id);
            used_marks.extend(column.map(HostColumn::get_worst_mark));
            let _ = write!(output, " {} |", column.map_or_default(format_cell));
        }
        output.push('\n');
    }
    let _ = writeln!(output, "\n{}", format_legend(used_marks.into_iter().rev()));
}

fn format_cell(column: &HostColumn<'_>) -> String {
    let worst_mark = column.get_worst_mark();
    let tool_count = match worst_mark {
        Mark::NotListed | Mark::Unchanged | Mark::Extended => return format_mark(worst_mark),
        Mark::Dropped => column.count_marks(&[Mark::Dropped, Mark::DroppedWithList]),
        _ => column.count_marks(&[worst_mark]),
    };
    format!("{}&nbsp;{tool_count}", format_mark(worst_mark))
}

fn write_losses(output: &mut String, servers: &[Server<'_>]) {
    let mut groups_by_cause: IndexMap<_, Vec<(&str, CauseGroup<'_>)>> = IndexMap::new();
    for Server { name, grid } in servers {
        for group in group_by_cause(grid)
            .into_iter()
            .filter(|group| group.is_loss)
        {
            groups_by_cause
                .entry(group.cause)
                .or_default()
                .push((name, group));
        }
    }
    groups_by_cause.sort_keys();

    output.push_str("\n## Losses by cause\n");
    if groups_by_cause.is_empty() {
        output.push_str("\nNo host loses a tool or a result.\n");
    }
    for (cause, groups) in groups_by_cause {
        let fix = groups[0]
            .1
            .list_fixes()
            .first()
            .copied()
            .unwrap_or_default();
        let _ = write!(
            output,
            "\n### {}\n\n{}\n\n{LOSS_TABLE_HEADER}",
            escape_markdown(cause),
            escape_markdown(fix)
        );
        for (server_name, group) in &groups {
            for applied in group.iter_rules() {
                let _ = writeln!(output, "| {server_name} | {} |", format_loss_cells(applied));
            }
        }
    }
}

fn format_loss_cells(applied: &AppliedRule<'_>) -> String {
    let first_site = &applied.sites[0];
    let first_path = first_site
        .finding
        .locations
        .first()
        .map_or("", |location| &location.path);
    let location = format!(
        "{} {first_path}",
        first_site.tool_name.unwrap_or("the server")
    );
    let cells = [
        escape_markdown(&applied.host.host),
        applied.describe_effect().into(),
        applied.rule.evidence.as_str().into(),
        applied.sites.len().to_string(),
        format_table_code(location.trim_end()),
        describe_confirmation(applied),
    ];
    cells.join(" | ")
}

/// Says whether the real host had each loss of `applied`.
fn describe_confirmation(applied: &AppliedRule<'_>) -> String {
    let comparisons = match &applied.host.live {
        None => return "not run".into(),
        Some(LiveRun::Blocked { .. }) => return "blocked".into(),
        Some(LiveRun::Observed { comparisons, .. }) => comparisons,
    };
    let subject = match applied.subject {
        Subject::Result => LiveSubject::Result,
        Subject::Tool | Subject::Server => LiveSubject::Definition,
    };
    let mut agreement_by_tool = HashMap::new();
    for comparison in comparisons
        .iter()
        .filter(|comparison| comparison.subject == subject)
    {
        *agreement_by_tool
            .entry(comparison.tool.as_str())
            .or_insert(true) &= comparison.agrees;
    }

    // A loss of the whole server is a loss of each tool.
    let tool_names: Vec<_> = match applied.subject {
        Subject::Server => applied
            .host
            .tools
            .iter()
            .map(|tool| tool.name.as_str())
            .collect(),
        _ => applied
            .sites
            .iter()
            .filter_map(|site| site.tool_name)
            .collect(),
    };
    let agreements: Vec<_> = tool_names
        .iter()
        .filter_map(|name| agreement_by_tool.get(name))
        .collect();
    let refuted_count = agreements.iter().filter(|agrees| !***agrees).count();
    match agreements.len() {
        0 => "not observed".into(),
        _ if refuted_count > 0 => format!("**differs for {refuted_count}**"),
        count if count < tool_names.len() => {
            format!("confirmed for {count}; the rest not observed")
        }
        _ => "confirmed".into(),
    }
}

fn write_live_runs(output: &mut String, servers: &[Server<'_>]) {
    let mut rows = String::new();
    for Server { name, grid } in servers {
        for host in grid.columns.iter().map(|column| column.host) {
            let outcome = match &host.live {
                None => continue,
                Some(LiveRun::Blocked { .. }) => "blocked | ".to_owned(),
                Some(LiveRun::Observed { comparisons, .. }) => {
                    let differences = comparisons.iter().filter(|comparison| !comparison.agrees);
                    let names: Vec<_> = differences.map(|difference| &*difference.tool).collect();
                    let differences = match names[..] {
                        [] => "none".into(),
                        _ => format_table_code(&summarize_names(&names)),
                    };
                    format!("{} | {differences}", comparisons.len())
                }
            };
            let _ = writeln!(
                rows,
                "| {name} | {} | {outcome} |",
                escape_markdown(&host.host)
            );
        }
    }

    if !rows.is_empty() {
        let _ = write!(
            output,
            "\n## Runs of real hosts\n\n| Server | Host | Tools and results compared | Differences \
             from the prediction |\n|---|---|---|---|\n{rows}"
        );
    }
}

fn write_hosts(output: &mut String, hosts: &IndexMap<&str, &HostReport>) {
    output.push_str("\n## Profiles\n\n| Host | Name | Version | Evidence |\n|---|---|---|---|\n");
    for host in hosts.values() {
        let cells = [&host.host, &host.name, &host.version].map(|text| escape_markdown(text));
        let _ = writeln!(
            output,
            "| {} | {} |",
            cells.join(" | "),
            host.evidence.as_str()
        );
    }
}
