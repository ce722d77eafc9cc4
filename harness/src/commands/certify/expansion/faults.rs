//! Expands a `faults` target into one job for each fault that its selected checks name. A fault is
//! a deliberate defect of a fixture, which those checks must detect.

use indexmap::IndexMap;
use mcproof_wire::{Revision, RevisionRange, Transport};

use super::transports::build_fixture_program;
use crate::commands::certify::expansion::TargetExpansionError;
use crate::commands::certify::job::{Expectation, Job};
use crate::load::catalogue::CatalogueEntry;
use crate::load::matrix::FaultRevisions;
use crate::load::requirements::Role;
use crate::plan::{Plan, Selection};

/// The header that the fixture requires when a fault turns on its authorization.
const FIXTURE_AUTHORIZATION: &str = "Bearer fixture-access-token";

/// The qualifier of a fault whose job names no revision, and must fail in at least one.
const ANY_REVISION: &str = "any";

pub fn expand_faults(
    template: &Job,
    cells: FaultRevisions,
) -> Result<Vec<Job>, TargetExpansionError> {
    let plan = Plan::new(&template.catalogue, &template.selection, template.transport)?;

    let mut checks_by_fault: IndexMap<&String, Vec<&CatalogueEntry>> = IndexMap::new();
    for entry in plan.iter_reported_entries() {
        for fault in &entry.check.caught_by {
            checks_by_fault.entry(fault).or_default().push(entry);
        }
    }
    for fault in mcproof_fixtures::list_undetectable_faults() {
        checks_by_fault.shift_remove(&fault);
    }

    Ok(checks_by_fault
        .iter()
        .filter_map(|(fault, entries)| build_fault_job(template, fault, entries, cells))
        .collect())
}

/// Returns the job in which `fault` must fail the checks in `entries`.
///
/// `fault` is `NAME`, `NAME@TRANSPORT`, `NAME@REVISIONS` or `NAME@any`. The default transport is the
/// first on which the first check applies. Returns `None` if there is no such transport.
fn build_fault_job(
    template: &Job,
    fault: &str,
    entries: &[&CatalogueEntry],
    cells: FaultRevisions,
) -> Option<Job> {
    let (fault_name, qualifier) = match fault.split_once('@') {
        Some((name, qualifier)) => (name, Some(qualifier)),
        None => (fault, None),
    };
    let transport = match qualifier.and_then(|text| text.parse().ok()) {
        Some(transport) => transport,
        None => Transport::ALL
            .into_iter()
            .find(|transport| entries[0].applies_to_transport(*transport))?,
    };

    let range = qualifier
        .and_then(|text| text.parse::<RevisionRange>().ok())
        .unwrap_or_default();
    let mut revisions: Vec<_> = Revision::ALL
        .into_iter()
        .filter(|revision| range.contains(*revision))
        .filter(|revision| {
            entries
                .iter()
                .all(|entry| entry.applies_to_cell(*revision, transport))
        })
        .collect();
    if qualifier == Some(ANY_REVISION) {
        revisions.clear();
    } else if cells == FaultRevisions::One {
        revisions = Vec::from_iter(revisions.pop());
    }

    let mut target = template.target.clone();
    let mut program = if target.get_role() == Role::Server {
        target
            .headers
            .insert("Authorization".into(), FIXTURE_AUTHORIZATION.into());
        build_fixture_program(vec!["--fault".into(), fault_name.into()], transport)
    } else {
        target
            .get_programs()
            .and_then(|programs| programs.get(&transport))
            .cloned()
            .unwrap_or_default()
    };
    program.fill_placeholder("{fault}", fault_name);

    let check_ids: Vec<_> = entries.iter().map(|entry| entry.check.id.clone()).collect();
    Some(Job {
        name: format!("{}/{fault}", template.name),
        transport,
        target,
        program,
        program_transport: transport,
        selection: Selection {
            revisions,
            only: check_ids.clone(),
            skip: Vec::new(),
        },
        expectation: Expectation::FailsChecks(check_ids),
        ..template.clone()
    })
}
