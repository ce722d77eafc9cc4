//! The catalogue: the embedded checks, each linked to the requirement that it verifies.

use std::borrow::Cow;
use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use indexmap::IndexMap;
use mcproof_wire::support::pattern::join_path;
use mcproof_wire::{Revision, Transport};
use serde::de::DeserializeOwned;

use super::applicability::{validate_capability, validate_watch};
use super::check_definition::{CheckDefinition, RawCheck};
use super::error::{Cause, LoadError};
use super::requirements::{ByRevision, Level, Requirement, Role, SpecificationSections};
use super::{create_error_in_file, parse_yaml, read_yaml, suggest_name};

#[derive(rust_embed::Embed)]
#[folder = "scenarios"]
struct EmbeddedFiles;

#[derive(Debug, thiserror::Error)]
pub enum CatalogueError {
    #[error("no check has the id `{id}`{suggestion}")]
    UnknownCheck { id: String, suggestion: String },
    #[error("in the check `{id}`: {cause}")]
    InvalidCheck { id: String, cause: Cause },
    #[error("the check `{id}` needs `{dependency}`, which must be defined before it")]
    UndefinedDependency { id: String, dependency: String },
    #[error("two checks have the id `{id}`")]
    DuplicateId { id: String },
    #[error("no requirement lists the check `{id}`")]
    CheckWithoutRequirement { id: String },
    #[error("a requirement lists `{id}`, which is not a check")]
    RequirementWithoutCheck { id: String },
    #[error("this is neither a file nor among the bundled scenarios")]
    UnknownSource,
}

/// A check and the requirement that it verifies.
#[derive(Debug)]
pub struct CatalogueEntry {
    pub check: CheckDefinition,
    pub requirement: Arc<Requirement>,
}

/// The requirements and checks for one role.
#[derive(Clone, Debug)]
pub struct Catalogue {
    pub role: Role,
    pub sections: Arc<SpecificationSections>,
    pub requirements: Vec<Arc<Requirement>>,
    /// The checks by id, in file order. A check comes after the checks that it needs.
    pub entries: IndexMap<String, Arc<CatalogueEntry>>,
}

/// The first invalid key of a check.
struct InvalidKey {
    /// The YAML path of the key, relative to the check.
    path: String,
    cause: Cause,
}

/// Returns the contents of the file at `path` under `scenarios/`.
pub(crate) fn read_embedded_file(path: &str) -> Option<Vec<u8>> {
    Some(EmbeddedFiles::get(path)?.data.into_owned())
}

/// Parses each file under `scenarios/` whose path starts with `prefix`, in the order of the paths.
pub(crate) fn parse_embedded_files<T: DeserializeOwned>(prefix: &str) -> Result<Vec<T>, LoadError> {
    let paths = list_embedded_paths(prefix);
    paths.iter().map(|path| parse_embedded_file(path)).collect()
}

/// Returns the sorted paths, relative to `scenarios/`, that start with `prefix`.
pub(crate) fn list_embedded_paths(prefix: &str) -> Vec<Cow<'static, str>> {
    let mut paths: Vec<_> = EmbeddedFiles::iter()
        .filter(|path| path.starts_with(prefix))
        .collect();
    paths.sort();
    paths
}

pub(crate) fn parse_embedded_file<T: DeserializeOwned>(path: &str) -> Result<T, LoadError> {
    let name = format!("scenarios/{path}");
    // A debug build reads these files from disk, so one can be deleted after it was listed.
    let file = EmbeddedFiles::get(path)
        .ok_or_else(|| LoadError::in_file(&name, CatalogueError::UnknownSource))?;
    let text = str::from_utf8(&file.data).map_err(|error| LoadError::in_file(&name, error))?;
    parse_yaml(&name, text)
}

/// Returns the concatenated lists of the embedded files whose path starts with `prefix`.
fn parse_embedded_lists<T: DeserializeOwned>(prefix: &str) -> Result<Vec<T>, LoadError> {
    Ok(parse_embedded_files::<Vec<T>>(prefix)?
        .into_iter()
        .flatten()
        .collect())
}

impl Catalogue {
    pub fn load_for_servers() -> Result<Self, LoadError> {
        Self::load_for_role(Role::Server)
    }

    pub fn load_for_role(role: Role) -> Result<Self, LoadError> {
        let directory = if role == Role::Server {
            String::new()
        } else {
            format!("{}/", role.as_str())
        };
        let sections = parse_embedded_files("sections.yaml")?
            .pop()
            .unwrap_or_default();
        let requirements = parse_embedded_lists(&format!("{directory}ledger/"))?;
        let checks = parse_embedded_lists(&format!("{directory}checks/"))?;

        let mut catalogue = Self {
            role,
            sections: Arc::new(sections),
            requirements,
            entries: IndexMap::new(),
        };
        catalogue
            .add_listed_checks(checks)
            .map_err(|error| LoadError::in_file(format!("scenarios/{directory}"), error))?;
        Ok(catalogue)
    }

    /// Adds `checks`, which must be exactly the checks that the requirements list.
    fn add_listed_checks(&mut self, checks: Vec<RawCheck>) -> Result<(), CatalogueError> {
        let mut requirements_by_check = HashMap::new();
        for requirement in &self.requirements {
            for id in &requirement.checks {
                requirements_by_check.insert(id.clone(), requirement.clone());
            }
        }

        for check in checks {
            let Some(requirement) = requirements_by_check.remove(&check.id) else {
                return Err(CatalogueError::CheckWithoutRequirement { id: check.id });
            };
            let id = check.id.clone();
            let check =
                CheckDefinition::try_from(check).map_err(|error| CatalogueError::InvalidCheck {
                    id,
                    cause: error.into(),
                })?;
            self.add_check(check, requirement)?;
        }

        match requirements_by_check.into_keys().next() {
            Some(id) => Err(CatalogueError::RequirementWithoutCheck { id }),
            None => Ok(()),
        }
    }

    /// Adds checks that no requirement lists. Each one gets a MUST requirement of its own.
    ///
    /// `source` is a file under `directory`. If there is no such file, it is a path prefix of the
    /// embedded scenarios.
    pub fn add_custom_checks(
        &mut self,
        source: &str,
        directory: Option<&Path>,
    ) -> Result<(), LoadError> {
        let file = directory
            .map(|directory| directory.join(source))
            .filter(|path| path.is_file());
        let check_lists: Vec<Vec<RawCheck>> = match &file {
            Some(file) => vec![read_yaml(file)?],
            None => parse_embedded_files(source)?,
        };
        if check_lists.is_empty() {
            return Err(LoadError::in_file(source, CatalogueError::UnknownSource));
        }

        for (index, check) in check_lists.into_iter().flatten().enumerate() {
            let create_error = |key_path: &str, error: CatalogueError| match &file {
                Some(file) => {
                    create_error_in_file(file, &join_path(&format!("[{index}]"), key_path), error)
                }
                None => LoadError::in_file(source, error),
            };
            if let Some(InvalidKey { path, cause }) = self.find_invalid_key(&check) {
                return Err(create_error(
                    &path,
                    CatalogueError::InvalidCheck {
                        id: check.id,
                        cause,
                    },
                ));
            }

            let id = check.id.clone();
            let check = CheckDefinition::try_from(check).map_err(|error| {
                create_error(
                    &error.get_path(),
                    CatalogueError::InvalidCheck {
                        id,
                        cause: error.into(),
                    },
                )
            })?;

            let requirement = Arc::new(Requirement::from_check(&check));
            self.add_check(check, requirement)
                .map_err(|error| create_error("", error))?;
        }
        Ok(())
    }

    /// Returns the first key of `check` that is invalid for this catalogue's role.
    fn find_invalid_key(&self, check: &RawCheck) -> Option<InvalidKey> {
        if let Err(error) = validate_capability(&check.applies, self.role) {
            return Some(InvalidKey {
                path: "applies.capability".into(),
                cause: error.into(),
            });
        }
        if let Some(watch) = &check.watch
            && let Err(error) = validate_watch(watch.scope, self.role)
        {
            return Some(InvalidKey {
                path: "watch.each".into(),
                cause: error.into(),
            });
        }

        None
    }

    fn add_check(
        &mut self,
        check: CheckDefinition,
        requirement: Arc<Requirement>,
    ) -> Result<(), CatalogueError> {
        let id = check.id.clone();

        let is_undefined = |dependency: &&String| !self.entries.contains_key(*dependency);
        if let Some(dependency) = check
            .dependency_ids
            .iter()
            .chain(check.iter_traffic_source_check_ids())
            .chain(
                check
                    .host_check
                    .iter()
                    .flat_map(|host_check| &host_check.overlapping_ids),
            )
            .find(is_undefined)
        {
            return Err(CatalogueError::UndefinedDependency {
                id,
                dependency: dependency.clone(),
            });
        }
        if self.entries.contains_key(&id) {
            return Err(CatalogueError::DuplicateId { id });
        }

        self.entries
            .insert(id, Arc::new(CatalogueEntry { check, requirement }));
        Ok(())
    }

    pub fn find_check(&self, id: &str) -> Result<&Arc<CatalogueEntry>, CatalogueError> {
        let create_error = || CatalogueError::UnknownCheck {
            id: id.into(),
            suggestion: self.suggest_check_id(id),
        };
        self.entries.get(id).ok_or_else(create_error)
    }

    /// Returns a clause that suggests a replacement for `unknown_id`, or an empty string.
    pub fn suggest_check_id(&self, unknown_id: &str) -> String {
        let prefix = format!("{}/", unknown_id.trim_end_matches('/'));
        if self.entries.keys().any(|id| id.starts_with(&prefix)) {
            return format!(
                "; that family is `{prefix}*`, and `mcproof list '{prefix}*'` shows it"
            );
        }
        suggest_name(unknown_id, self.entries.keys().map(String::as_str))
    }
}

impl Requirement {
    /// Creates the MUST requirement of a check that no embedded requirement lists.
    pub fn from_check(check: &CheckDefinition) -> Self {
        Self {
            id: check.id.clone(),
            level: ByRevision::Always(Level::Must),
            should_unless: None,
            revisions: check.applies.revisions,
            transports: Vec::new(),
            section: String::new(),
            rule: check.title.clone(),
            rationale: String::new(),
            checks: vec![check.id.clone()],
            unobservable: None,
            untested: None,
        }
    }
}

impl CatalogueEntry {
    pub fn get_level(&self, revision: Revision) -> Level {
        *self.requirement.level.get(revision)
    }

    pub fn applies_to_revision(&self, revision: Revision) -> bool {
        self.requirement.revisions.contains(revision)
            && self.check.applies.revisions.contains(revision)
    }

    pub fn applies_to_transport(&self, transport: Transport) -> bool {
        let includes_transport =
            |transports: &[Transport]| transports.is_empty() || transports.contains(&transport);
        includes_transport(&self.requirement.transports)
            && includes_transport(&self.check.applies.transports)
    }

    /// Returns why the check does not apply to `revision` on `transport`, or `None` if it applies.
    pub fn get_exclusion_reason(
        &self,
        revision: Revision,
        transport: Transport,
    ) -> Option<&'static str> {
        if !self.applies_to_revision(revision) {
            Some("the rule is not part of this revision")
        } else if !self.applies_to_transport(transport) {
            Some("the rule is not part of this transport")
        } else {
            None
        }
    }

    pub fn applies_to_cell(&self, revision: Revision, transport: Transport) -> bool {
        self.applies_to_revision(revision)
            && self.applies_to_transport(transport)
            && transport.supports_revision(revision)
    }
}
