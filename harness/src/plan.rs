//! Decides what a run does: which checks it reports, which checks it must run for them, and in
//! which revisions.

use std::collections::HashSet;
use std::sync::Arc;

use globset::GlobMatcher;
use mcproof_wire::{Revision, Transport};

use crate::load::catalogue::{Catalogue, CatalogueEntry};
use crate::load::check_definition::CheckDefinition;
use crate::load::{GlobError, compile_glob};

/// The user's choice of revisions and checks.
#[derive(Clone, Debug, Default)]
pub struct Selection {
    /// An empty list selects each revision that the server accepts.
    pub revisions: Vec<Revision>,
    /// Globs over check ids. An empty list selects every check.
    pub only: Vec<String>,
    /// Globs over check ids.
    pub skip: Vec<String>,
}

impl Selection {
    /// Selects the host checks of `catalogue` in `revisions`.
    pub fn from_host_checks(catalogue: &Catalogue, revisions: Vec<Revision>) -> Self {
        let checks = catalogue.entries.values().map(|entry| &entry.check);
        let host_checks = checks.filter(|check| check.is_in_host_suite());
        Self {
            revisions,
            only: host_checks.map(|check| check.id.clone()).collect(),
            skip: Vec::new(),
        }
    }
}

#[derive(Debug, thiserror::Error)]
pub enum PlanError {
    #[error("the revision {revision} does not exist on the transport {transport}")]
    UnsupportedRevision {
        revision: Revision,
        transport: Transport,
    },
    #[error(transparent)]
    InvalidGlob(#[from] GlobError),
    #[error("`{pattern}` matches no check (`mcproof list` shows them){suggestion}")]
    UnmatchedGlob { pattern: String, suggestion: String },
    #[error("nothing is selected: --skip removes every check")]
    EmptySelection,
}

#[derive(Debug)]
pub struct PlannedCheck {
    pub entry: Arc<CatalogueEntry>,
    /// The check has a result in the report.
    pub is_reported: bool,
    /// The check is run and evaluated, either because it is reported or because a reported check
    /// depends on it.
    pub should_run: bool,
}

#[derive(Debug)]
pub struct Plan {
    pub revisions: Vec<Revision>,
    /// The user named the revisions, so it is a failure if the server declines one.
    pub has_explicit_revisions: bool,
    /// Every check of the catalogue, in the catalogue's order.
    pub checks: Vec<PlannedCheck>,
}

impl Plan {
    pub fn new(
        catalogue: &Catalogue,
        selection: &Selection,
        transport: Transport,
    ) -> Result<Self, PlanError> {
        let revisions = select_revisions(&selection.revisions, transport)?;
        let only_globs = compile_globs(&selection.only, catalogue)?;
        let skip_globs = compile_globs(&selection.skip, catalogue)?;
        let is_skipped = |id: &str| skip_globs.iter().any(|glob| glob.is_match(id));
        let is_selected =
            |id: &str| only_globs.is_empty() || only_globs.iter().any(|glob| glob.is_match(id));

        let reported_ids: HashSet<_> = catalogue
            .entries
            .keys()
            .filter(|id| is_selected(id) && !is_skipped(id))
            .collect();
        if reported_ids.is_empty() {
            return Err(PlanError::EmptySelection);
        }
        let required_ids = collect_required_ids(catalogue, &reported_ids);

        let mut checks = Vec::new();
        for (id, entry) in &catalogue.entries {
            checks.push(PlannedCheck {
                entry: entry.clone(),
                is_reported: reported_ids.contains(id),
                should_run: required_ids.contains(id) && !is_skipped(id),
            });
        }
        Ok(Self {
            revisions,
            has_explicit_revisions: !selection.revisions.is_empty(),
            checks,
        })
    }

    pub fn iter_reported_entries(&self) -> impl Iterator<Item = &CatalogueEntry> {
        self.checks
            .iter()
            .filter(|planned| planned.is_reported)
            .map(|planned| &*planned.entry)
    }

    pub fn reports_host_check(&self) -> bool {
        let mut entries = self.iter_reported_entries();
        entries.any(|entry| entry.check.is_host_check())
    }

    /// Returns whether the run needs only the tools and the results of their valid calls.
    pub fn has_only_host_checks(&self) -> bool {
        let mut entries = self.iter_reported_entries().peekable();
        entries.peek().is_some() && entries.all(|entry| entry.check.is_in_host_suite())
    }

    /// Returns the checks that run in the cell of `revision` and `transport`.
    pub fn iter_checks_to_run(
        &self,
        revision: Revision,
        transport: Transport,
    ) -> impl Iterator<Item = &CheckDefinition> {
        self.checks
            .iter()
            .filter(move |planned| {
                planned.should_run && planned.entry.applies_to_cell(revision, transport)
            })
            .map(|planned| &planned.entry.check)
    }
}

/// Returns the `requested` revisions from oldest to newest, or every revision of `transport` if
/// none is requested.
fn select_revisions(
    requested: &[Revision],
    transport: Transport,
) -> Result<Vec<Revision>, PlanError> {
    if let Some(&revision) = requested
        .iter()
        .find(|revision| !transport.supports_revision(**revision))
    {
        return Err(PlanError::UnsupportedRevision {
            revision,
            transport,
        });
    }
    let is_requested = |revision: &Revision| requested.is_empty() || requested.contains(revision);
    Ok(Revision::ALL
        .into_iter()
        .filter(|revision| is_requested(revision) && transport.supports_revision(*revision))
        .collect())
}

/// Compiles `patterns`, each of which must match at least one check.
fn compile_globs(
    patterns: &[String],
    catalogue: &Catalogue,
) -> Result<Vec<GlobMatcher>, PlanError> {
    let mut globs = Vec::new();
    for pattern in patterns {
        let glob = compile_glob(pattern)?;
        if !catalogue.entries.keys().any(|id| glob.is_match(id)) {
            return Err(PlanError::UnmatchedGlob {
                pattern: pattern.clone(),
                suggestion: catalogue.suggest_check_id(pattern),
            });
        }
        globs.push(glob);
    }
    Ok(globs)
}

/// Returns `reported_ids`, and the ids of all checks whose outcome or traffic those checks depend
/// on.
fn collect_required_ids<'a>(
    catalogue: &'a Catalogue,
    reported_ids: &HashSet<&'a String>,
) -> HashSet<&'a String> {
    // A check that evaluates all traffic must see the same traffic as in a full run. Otherwise a
    // rerun could hide its failure.
    let evaluates_all_traffic = |check: &CheckDefinition| {
        check.steps.is_empty()
            && !check.is_in_host_suite()
            && check.iter_traffic_source_check_ids().next().is_none()
    };
    if reported_ids
        .iter()
        .any(|id| evaluates_all_traffic(&catalogue.entries[*id].check))
    {
        return catalogue.entries.keys().collect();
    }

    // A check comes after its dependencies in the catalogue, so one pass in reverse order finds the
    // indirect ones too.
    let mut required_ids = reported_ids.clone();
    for (id, entry) in catalogue.entries.iter().rev() {
        if required_ids.contains(id) {
            required_ids.extend(
                entry
                    .check
                    .dependency_ids
                    .iter()
                    .chain(entry.check.iter_traffic_source_check_ids()),
            );
        }
    }
    required_ids
}
