//! The compatibility grid as data: a row for each target and transport, and a column for each
//! revision.

use std::collections::{HashMap, HashSet};
use std::fmt;
use std::hash::Hash;

use indexmap::{IndexMap, IndexSet};
use mcproof_wire::{Revision, Transport};

use crate::report::model::{CellResults, Counts, Provenance, Report, ResultStatus, StatusCount};

/// The maximum number of targets in a group that are shown individually. A larger group, such as
/// `fault/*`, is collapsed into one row for each transport, unless it has a pinned target.
const MAX_UNCOLLAPSED_TARGETS: usize = 8;

/// The targets whose names have the same prefix.
pub struct TargetGroup<'a> {
    pub name: &'a str,
    pub target_count: usize,
    /// If the group is collapsed, one row for each transport with the totals of all targets.
    /// Otherwise empty.
    pub total_rows: Vec<GridRow>,
    pub target_rows: Vec<GridRow>,
}

impl TargetGroup<'_> {
    pub fn get_visible_rows(&self) -> &[GridRow] {
        if self.total_rows.is_empty() {
            &self.target_rows
        } else {
            &self.total_rows
        }
    }
}

pub struct GridRow {
    /// The name of a target, or `GROUP/*` in a row of totals.
    pub target: String,
    pub transport: Transport,
    /// The server's name and version, if they are the same in every cell that has them.
    pub server: Option<String>,
    pin: Option<Provenance>,
    /// Short notes that qualify the row, such as `advisory`.
    pub remarks: Vec<String>,
    pub cells: [GridCell; Revision::ALL.len()],
}

impl GridRow {
    /// `cells` must not be empty, and must all have the same transport.
    fn new(target: String, cells: &[&CellResults<'_>], mut remarks: Vec<String>) -> Self {
        if cells.iter().any(|entry| entry.cell.advisory) {
            remarks.push("advisory".into());
        }
        Self {
            target,
            transport: cells[0].cell.transport,
            server: find_common_server(cells),
            pin: cells.iter().find_map(|entry| entry.cell.pin.clone()),
            remarks,
            cells: Revision::ALL.map(|revision| GridCell::new(revision, cells)),
        }
    }

    /// Returns whether the row before this one in `rows` has the same target, server, pin and
    /// remarks.
    pub fn repeats_previous_heading(&self, rows: &[Self]) -> bool {
        let Some(previous) = rows
            .element_offset(self)
            .and_then(|index| rows[..index].last())
        else {
            return false;
        };
        previous.target == self.target
            && previous.server == self.server
            && previous.pin == self.pin
            && previous.remarks == self.remarks
    }

    /// Lists the package, SDK and runtime of a pinned server, with the installed version of the
    /// runtime.
    pub fn list_components(&self) -> Vec<String> {
        let mut components = self.list_portable_components();
        if let Some(version) = self
            .pin
            .as_ref()
            .and_then(|pin| pin.runtime_version.as_ref())
            && let Some(runtime) = components.last_mut()
        {
            *runtime = format!("{runtime} ({version})");
        }
        components
    }

    /// Like [`Self::list_components`], but without the version of the runtime, which differs
    /// between machines.
    pub fn list_portable_components(&self) -> Vec<String> {
        let Some(pin) = &self.pin else {
            return Vec::new();
        };
        let mut components = vec![pin.package.clone()];
        if let Some(sdk) = &pin.sdk
            && *sdk != pin.package
        {
            components.push(format!("SDK {sdk}"));
        }
        components.push(pin.runtime.clone());
        components
    }
}

/// The counts of one row in one revision.
pub struct GridCell {
    pub revision: Revision,
    /// The most severe status first, without the checks that do not apply.
    pub counts: Vec<StatusCount>,
    pub has_run: bool,
    is_declined: bool,
}

impl GridCell {
    fn new(revision: Revision, row_cells: &[&CellResults<'_>]) -> Self {
        let cells: Vec<_> = row_cells
            .iter()
            .filter(|entry| entry.cell.revision == revision)
            .collect();
        let results = cells.iter().flat_map(|entry| entry.results.iter().copied());
        Self {
            revision,
            counts: Counts::from_results(results).list_applicable(),
            has_run: !cells.is_empty(),
            is_declined: cells
                .iter()
                .all(|entry| entry.cell.decline_reason.is_some()),
        }
    }

    pub fn get_worst_status(&self) -> ResultStatus {
        self.counts
            .first()
            .map_or(ResultStatus::NotApplicable, |count| count.status)
    }

    /// Returns what to show in place of the counts, if there is nothing to count.
    pub fn get_placeholder(&self) -> Option<Placeholder> {
        if !self.has_run {
            return Some(Placeholder::NotRun);
        }
        match self.get_worst_status() {
            // The built-in checks of `certify` pass in a declined cell, but that says nothing about
            // the revision.
            ResultStatus::Passed | ResultStatus::NotApplicable if self.is_declined => {
                Some(Placeholder::Declined)
            }
            ResultStatus::NotApplicable => Some(Placeholder::NothingApplies),
            _ => None,
        }
    }
}

/// Why a [`GridCell`] shows no counts.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Placeholder {
    NotRun,
    Declined,
    NothingApplies,
}

impl fmt::Display for Placeholder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::NotRun => "not run",
            Self::Declined => "declined",
            Self::NothingApplies => "nothing applies",
        })
    }
}

/// For each target with a partial selection, its remarks, such as `only 4 of 131 checks`.
type SelectionRemarks<'a> = HashMap<&'a str, IndexSet<String>>;

pub fn build_grid(report: &Report) -> Vec<TargetGroup<'_>> {
    let mut selection_remarks = SelectionRemarks::new();
    for selection in &report.partial_selections {
        if let Some(target) = &selection.target {
            selection_remarks
                .entry(target)
                .or_default()
                .insert(format!("only {}", selection.covered_subset));
        }
    }

    let cells_by_group = group_by(report.group_by_cell(), |entry| {
        get_group_name(&entry.cell.target)
    });
    cells_by_group
        .into_iter()
        .map(|(name, cells)| build_group(name, &cells, &selection_remarks))
        .collect()
}

fn build_group<'a>(
    name: &'a str,
    cells: &[CellResults<'_>],
    selection_remarks: &SelectionRemarks<'_>,
) -> TargetGroup<'a> {
    let mut target_rows = Vec::new();
    for ((target, _), row_cells) in group_by(cells, |entry| {
        (entry.cell.target.as_str(), entry.cell.transport)
    }) {
        let remarks = selection_remarks
            .get(target)
            .into_iter()
            .flatten()
            .cloned()
            .collect();
        target_rows.push(GridRow::new(target.into(), &row_cells, remarks));
    }

    let target_count = count_targets(cells);
    let is_collapsed = target_count > MAX_UNCOLLAPSED_TARGETS
        && cells.iter().all(|entry| entry.cell.pin.is_none());
    let mut total_rows = Vec::new();
    if is_collapsed {
        for row_cells in group_by(cells, |entry| entry.cell.transport).into_values() {
            total_rows.push(build_total_row(name, &row_cells, selection_remarks));
        }
    }
    TargetGroup {
        name,
        target_count,
        total_rows,
        target_rows,
    }
}

fn build_total_row(
    group_name: &str,
    cells: &[&CellResults<'_>],
    selection_remarks: &SelectionRemarks<'_>,
) -> GridRow {
    let target_count = count_targets(cells.iter().copied());
    let noun = if target_count == 1 {
        "target"
    } else {
        "targets"
    };
    let mut remarks = vec![format!("{target_count} {noun}")];
    if cells
        .iter()
        .any(|entry| selection_remarks.contains_key(entry.cell.target.as_str()))
    {
        remarks.push("some are partial".into());
    }
    GridRow::new(format!("{group_name}/*"), cells, remarks)
}

fn count_targets<'a>(cells: impl IntoIterator<Item = &'a CellResults<'a>>) -> usize {
    cells
        .into_iter()
        .map(|entry| &entry.cell.target)
        .collect::<HashSet<_>>()
        .len()
}

fn find_common_server(cells: &[&CellResults<'_>]) -> Option<String> {
    let servers = cells.iter().filter_map(|entry| entry.cell.server.as_ref());
    let names: IndexSet<_> = servers
        .map(|server| format!("{} {}", server.name, server.version))
        .collect();
    let name = names.first()?.trim();
    (names.len() == 1 && !name.is_empty()).then(|| name.to_owned())
}

/// Returns the part of `target` before its first slash. A URL or a command is its own group.
pub fn get_group_name(target: &str) -> &str {
    if is_url_or_path(target) {
        target
    } else {
        target.split('/').next().unwrap_or(target)
    }
}

/// Returns whether `target` is a URL or a command with a path, and not a name.
fn is_url_or_path(target: &str) -> bool {
    target.starts_with(['/', '.'])
        || target.contains(['/', '\\']) && target.contains([' ', ':', '\\'])
}

/// Groups `items` by key, in the order of each key's first occurrence.
pub fn group_by<T, Key: Hash + Eq>(
    items: impl IntoIterator<Item = T>,
    get_key: impl Fn(&T) -> Key,
) -> IndexMap<Key, Vec<T>> {
    let mut groups: IndexMap<_, Vec<_>> = IndexMap::new();
    for item in items {
        groups.entry(get_key(&item)).or_default().push(item);
    }
    groups
}

/// Returns `target`, or `server N` if `target` is a URL or a path, which may differ between
/// machines.
pub fn get_portable_name(report: &Report, target: &str) -> String {
    if is_url_or_path(target)
        && let Some(index) = report.get_targets().get_index_of(target)
    {
        return format!("server {}", index + 1);
    }
    target.into()
}
