//! Renders the catalogue and its requirements for `mcproof list`, `mcproof explain` and
//! `docs/checks.md`.

use std::fmt::Write;

use mcproof_wire::{Revision, Transport};

use super::markdown_syntax::escape_markdown;
use super::text_table::write_table;
use crate::load::catalogue::{Catalogue, CatalogueEntry};
use crate::load::requirements::{Level, Requirement, Role};

/// How many of the requirements of one level have a check in one revision.
#[derive(Clone, Copy, Debug, Default)]
pub struct Coverage {
    pub checked: usize,
    /// Requirements that could be observed, but have no check.
    pub untested: usize,
    pub unobservable: usize,
}

impl Coverage {
    pub fn measure(catalogue: &Catalogue, level: Level, revision: Revision) -> Self {
        let mut coverage = Self::default();
        for requirement in &catalogue.requirements {
            if !requirement.revisions.contains(revision)
                || *requirement.level.get(revision) != level
            {
                continue;
            }
            if requirement
                .checks
                .iter()
                .any(|id| catalogue.entries[id].applies_to_revision(revision))
            {
                coverage.checked += 1;
            } else if requirement.unobservable.is_some() {
                coverage.unobservable += 1;
            } else {
                coverage.untested += 1;
            }
        }
        coverage
    }

    /// Returns the percentage of the observable requirements that are checked.
    pub fn get_percentage(self) -> usize {
        100 * self.checked / self.count_observable().max(1)
    }

    fn count_observable(self) -> usize {
        self.checked + self.untested
    }

    fn format_fraction(self) -> String {
        format!(
            "{} of {} ({}%)",
            self.checked,
            self.count_observable(),
            self.get_percentage()
        )
    }
}

/// Renders the output of `mcproof list`: a line for each of `entries`, and the coverage of the
/// whole catalogue.
pub fn render_list<'a>(
    catalogue: &Catalogue,
    entries: impl Iterator<Item = &'a CatalogueEntry>,
) -> String {
    let mut rows = Vec::new();
    for entry in entries {
        let latest_level = entry.get_level(entry.requirement.revisions.until);
        rows.push(vec![
            entry.check.id.clone(),
            latest_level.to_string(),
            entry.check.title.clone(),
        ]);
    }

    let mut output = String::new();
    write_table(&mut output, &rows);
    let check_count = catalogue.entries.len();
    let requirement_count = catalogue.requirements.len();
    let _ = writeln!(
        output,
        "\nThe catalogue has {check_count} checks for {requirement_count} requirements.\n"
    );
    write_table(&mut output, &build_coverage_rows(catalogue));
    output
}

/// Renders the output of `mcproof explain`.
pub fn render_explanation(catalogue: &Catalogue, entry: &CatalogueEntry) -> String {
    let CatalogueEntry { check, requirement } = entry;
    let newest_revision = Revision::ALL
        .into_iter()
        .rfind(|revision| entry.applies_to_revision(*revision))
        .unwrap_or(Revision::NEWEST);
    let fault = check
        .caught_by
        .first()
        .and_then(|fault| fault.split('@').next());
    let fault_command = fault.map_or_default(|fault| {
        format!(
            "mcproof {} --fault {fault}",
            catalogue.role.get_fixture_command()
        )
    });

    let fields = [
        ("Rule", requirement.rule.clone()),
        ("Level", format_levels(requirement)),
        (
            "Source",
            requirement.get_specification_url(&catalogue.sections, newest_revision),
        ),
        (
            "Revisions",
            format_revision_range(|revision| entry.applies_to_revision(revision)),
        ),
        ("Transports", format_transports(entry)),
        ("Why", requirement.rationale.clone()),
        ("Fix", check.fix.clone()),
        ("See it", fault_command),
    ];
    let mut output = format!("{}: {}\n\n", check.id, check.title);
    write_table(
        &mut output,
        &fields.map(|(name, value)| vec![name.into(), value]),
    );
    output
}

/// Renders the reference page of `catalogue` as Markdown.
pub fn render_page(catalogue: &Catalogue) -> String {
    let role = catalogue.role.as_str();
    let flag = if catalogue.role == Role::Server {
        String::new()
    } else {
        format!(" --side {role}")
    };
    let mut output = format!(
        "# Checks and requirements for a {role}\n\nGenerated from `scenarios/` by `mcproof list \
         --markdown{flag}`.\n"
    );

    output.push_str("\n## Coverage\n\n");
    for (index, row) in build_coverage_rows(catalogue).iter().enumerate() {
        let _ = writeln!(output, "| {} |", row.join(" | "));
        if index == 0 {
            output.push_str("|---|---|---|---|---|\n");
        }
    }

    output.push_str("\n## Checked requirements\n");
    for requirement in catalogue
        .requirements
        .iter()
        .filter(|requirement| !requirement.checks.is_empty())
    {
        write_checked_requirement(&mut output, catalogue, requirement);
    }

    write_unchecked_requirements(
        &mut output,
        catalogue,
        "Observable, and not checked",
        |requirement| requirement.untested.as_deref(),
    );
    write_unchecked_requirements(
        &mut output,
        catalogue,
        "Not observable from outside",
        |requirement| requirement.unobservable.as_deref(),
    );
    output
}

fn write_checked_requirement(
    output: &mut String,
    catalogue: &Catalogue,
    requirement: &Requirement,
) {
    let _ = writeln!(output, "\n### {}\n", escape_markdown(&requirement.id));
    let rule = requirement.rule.trim_end_matches('.');
    let _ = writeln!(
        output,
        "{rule} ({}). {}\n",
        format_level_link(catalogue, requirement),
        requirement.rationale
    );

    output.push_str(
        "| Check | Passes when | Revisions | Transports | Fix |\n|---|---|---|---|---|\n",
    );
    for check_id in &requirement.checks {
        let entry = &catalogue.entries[check_id];
        let title = escape_table_cell(&entry.check.title);
        let revisions = format_revision_range(|revision| entry.applies_to_revision(revision));
        let transports = format_transports(entry);
        let fix = escape_table_cell(&entry.check.fix);
        let _ = writeln!(
            output,
            "| `{check_id}` | {title} | {revisions} | {transports} | {fix} |"
        );
    }
}

/// Writes a table of the requirements for which `get_reason` returns why they have no check, if
/// there are any.
fn write_unchecked_requirements(
    output: &mut String,
    catalogue: &Catalogue,
    heading: &str,
    get_reason: fn(&Requirement) -> Option<&str>,
) {
    let mut rows = String::new();
    for requirement in &catalogue.requirements {
        let Some(reason) = get_reason(requirement) else {
            continue;
        };
        let rule = escape_table_cell(&requirement.rule);
        let level = format_level_link(catalogue, requirement);
        let revisions = format_revision_range(|revision| requirement.revisions.contains(revision));
        let _ = writeln!(
            rows,
            "| {rule} | {level} | {revisions} | {} |",
            escape_table_cell(reason)
        );
    }

    if !rows.is_empty() {
        let _ = write!(
            output,
            "\n## {heading}\n\n| Requirement | Level | Revisions | Why \
             |\n|---|---|---|---|\n{rows}"
        );
    }
}

/// The catalogue's text is already Markdown, so only the bars that would end a table cell need
/// escaping.
fn escape_table_cell(text: &str) -> String {
    text.replace('|', "\\|")
}

/// Returns a header row, and a row for each revision.
fn build_coverage_rows(catalogue: &Catalogue) -> Vec<Vec<String>> {
    let header = [
        "Revision",
        "Checks",
        "Observable MUSTs checked",
        "Observable SHOULDs checked",
        "Not observable",
    ];
    let mut rows = vec![header.map(String::from).to_vec()];
    for revision in Revision::ALL {
        let must = Coverage::measure(catalogue, Level::Must, revision);
        let should = Coverage::measure(catalogue, Level::Should, revision);
        let check_count = catalogue
            .entries
            .values()
            .filter(|entry| entry.applies_to_revision(revision))
            .count();
        rows.push(vec![
            revision.to_string(),
            check_count.to_string(),
            must.format_fraction(),
            should.format_fraction(),
            (must.unobservable + should.unobservable).to_string(),
        ]);
    }
    rows
}

fn format_revision_range(is_included: impl Fn(Revision) -> bool) -> String {
    let revisions: Vec<_> = Revision::ALL
        .into_iter()
        .filter(|revision| is_included(*revision))
        .collect();
    if revisions.len() == Revision::ALL.len() {
        return "all".into();
    }
    match revisions[..] {
        [] => String::new(),
        [only] => only.to_string(),
        [first, .., last] => format!("{first} to {last}"),
    }
}

fn format_transports(entry: &CatalogueEntry) -> String {
    let names: Vec<_> = Transport::ALL
        .into_iter()
        .filter(|transport| entry.applies_to_transport(*transport))
        .map(Transport::as_str)
        .collect();
    if names.len() == Transport::ALL.len() {
        "all".into()
    } else {
        names.join(", ")
    }
}

/// Formats the levels of `requirement` as a Markdown link to the specification.
fn format_level_link(catalogue: &Catalogue, requirement: &Requirement) -> String {
    let url = requirement.get_specification_url(&catalogue.sections, Revision::NEWEST);
    format!("[{}]({url})", format_levels(requirement))
}

/// Formats the levels of `requirement`, as in `must` or `should, then must from 2025-06-18`.
fn format_levels(requirement: &Requirement) -> String {
    let mut parts = Vec::new();
    let mut previous_level = None;
    for revision in Revision::ALL
        .into_iter()
        .filter(|revision| requirement.revisions.contains(*revision))
    {
        let level = *requirement.level.get(revision);
        match previous_level {
            None => parts.push(level.to_string()),
            Some(previous) if previous != level => {
                parts.push(format!("then {level} from {revision}"))
            }
            Some(_) => {}
        }
        previous_level = Some(level);
    }
    parts.join(", ")
}
