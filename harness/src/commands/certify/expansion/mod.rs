//! Expands a matrix into jobs. It reads and validates every input, so that errors come before any
//! server starts.

mod faults;
mod transports;

use std::collections::hash_map::Entry;
use std::collections::{HashMap, HashSet};
use std::path::Path;
use std::sync::Arc;

use mcproof_wire::Transport;

use self::faults::expand_faults;
use self::transports::expand_transports;
use super::container_target::{ContainerTargetError, validate_container_target};
use super::host_test::find_profile;
use super::job::{Expectation, Job, MatrixContext};
use crate::commands::official::RUNNER_PACKAGE;
use crate::evaluate::UnknownRuleError;
use crate::hosts::profile::UnknownHost;
use crate::hosts::{HostSettings, ProfileSet};
use crate::load::baseline::Baseline;
use crate::load::catalogue::Catalogue;
use crate::load::hints::Hints;
use crate::load::matrix::{
    HintsSource, InvalidTargetError, Matrix, ProgramConfig, RawTarget, Target, TargetKind,
};
use crate::load::requirements::Role;
use crate::load::{self, LoadError, user_tests};
use crate::plan::{PlanError, Selection};
use crate::targets::pins::{PinReferenceError, PinResolver};

#[derive(Debug, thiserror::Error)]
pub enum ExpansionError {
    #[error("in the target `{name}`")]
    Target {
        name: String,
        source: Box<TargetExpansionError>,
    },
    #[error("two targets are named `{name}`")]
    DuplicateName { name: String },
    #[error("the matrix has no targets")]
    NoTargets,
    #[error(transparent)]
    Lock(#[from] PinReferenceError),
}

#[derive(Debug, thiserror::Error)]
pub enum TargetExpansionError {
    #[error(transparent)]
    Invalid(#[from] InvalidTargetError),
    #[error(transparent)]
    Container(#[from] ContainerTargetError),
    #[error(transparent)]
    Load(#[from] LoadError),
    #[error(transparent)]
    Pin(#[from] PinReferenceError),
    #[error(transparent)]
    Plan(#[from] PlanError),
    #[error(transparent)]
    UnknownRule(#[from] UnknownRuleError),
    #[error(transparent)]
    UnknownHost(#[from] UnknownHost),
    #[error("`official` needs a `pin` of {RUNNER_PACKAGE}")]
    MissingRunnerPin,
    #[error("`revisions` in `gateway` needs `fixture`")]
    RevisionsWithoutFixture,
    #[error("the stdio server needs a `command`")]
    MissingCommand,
    #[error("the {transport} server needs a `url`")]
    MissingUrl { transport: Transport },
    #[error("there is no server for the transport {transport}")]
    MissingProgram { transport: Transport },
}

/// Returns the jobs of every target of `matrix`. `matrix_path` is the path that the user gave, for
/// rerun commands. `executable` is the `mcproof` program.
pub fn expand_matrix(
    matrix: &Matrix,
    matrix_path: Option<&Path>,
    executable: &Path,
    catalogue: &Catalogue,
) -> Result<Vec<Job>, ExpansionError> {
    let quoted_path = matrix_path
        .and_then(Path::to_str)
        .and_then(|path| shlex::try_quote(path).ok());
    let context = MatrixContext {
        executable: executable.into(),
        directory: matrix.directory.clone(),
        quoted_path: quoted_path.map(String::from),
    };
    let mut expander = TargetExpander {
        matrix,
        context: Arc::new(context),
        catalogues: HashMap::from([(catalogue.role, catalogue.clone())]),
        pin_resolver: PinResolver::new(matrix)?,
    };

    let mut jobs = Vec::new();
    for target in &matrix.targets {
        let target_jobs =
            expander
                .expand_target(target)
                .map_err(|error| ExpansionError::Target {
                    name: target.name.clone(),
                    source: Box::new(error),
                })?;
        jobs.extend(target_jobs);
    }

    validate_jobs(&jobs)?;
    Ok(jobs)
}

fn validate_jobs(jobs: &[Job]) -> Result<(), ExpansionError> {
    if jobs.is_empty() {
        return Err(ExpansionError::NoTargets);
    }

    let mut keys = HashSet::new();
    for job in jobs {
        let is_new = keys.insert((&job.name, job.transport));
        if !is_new {
            return Err(ExpansionError::DuplicateName {
                name: job.name.clone(),
            });
        }
    }
    Ok(())
}

/// Expands one target at a time, and caches the catalogues and pins that targets share.
struct TargetExpander<'a> {
    matrix: &'a Matrix,
    context: Arc<MatrixContext>,
    catalogues: HashMap<Role, Catalogue>,
    pin_resolver: PinResolver<'a>,
}

impl TargetExpander<'_> {
    fn expand_target(&mut self, raw_target: &RawTarget) -> Result<Vec<Job>, TargetExpansionError> {
        let target = Target::try_from(raw_target.clone())?;
        validate_container_target(&target)?;
        let template = self.build_template(target)?;

        if template.target.is_official() {
            return expand_official(template);
        }
        if let Some(test) = template.target.get_host_test() {
            find_profile(test)?;
            return Ok(vec![template]);
        }
        if let Some(cells) = template.target.get_faults() {
            return expand_faults(&template, cells);
        }
        if matches!(
            template.target.kind,
            TargetKind::CommandTest { server: None, .. }
        ) {
            return Ok(vec![template]);
        }
        expand_transports(&template)
    }

    /// Returns a job with everything that the jobs of `target` share. It has no program yet.
    fn build_template(&mut self, target: Target) -> Result<Job, TargetExpansionError> {
        let catalogue = self.load_catalogue(&target)?;
        let options = target.get_server_options();

        let test_paths: Vec<_> = options
            .iter()
            .flat_map(|options| &options.tests)
            .map(|path| self.matrix.resolve_path(path))
            .collect();
        let tests = user_tests::load_tests(&test_paths)?;
        let baseline = match &target.baseline {
            Some(path) => Baseline::read(&self.matrix.resolve_path(path), &catalogue)?,
            None => Baseline::default(),
        };
        let hints = match options.and_then(|options| options.hints.as_ref()) {
            Some(HintsSource::File(path)) => load::read_yaml(&self.matrix.resolve_path(path))?,
            Some(HintsSource::Inline(hints)) => Hints::clone(hints),
            None => Hints::default(),
        };
        let host_ids = options.map_or(&[][..], |options| &options.host_ids);
        let hosts = HostSettings::new(&ProfileSet::get_embedded(), host_ids)?;
        let pin = target
            .pin
            .as_ref()
            .map(|reference| self.pin_resolver.resolve_pin(reference))
            .transpose()?;

        let expectation = match (&target.kind, target.expected_startup_error) {
            (TargetKind::CommandTest { .. }, _) => Expectation::CommandTest,
            (TargetKind::Host(_), _) => Expectation::HostTest,
            (_, Some(kind)) => Expectation::FailsToStart(kind),
            (_, None) => Expectation::Conforms,
        };
        let selection = Selection {
            revisions: target.revisions.clone(),
            only: target.only.clone(),
            skip: target.skip.clone(),
        };

        Ok(Job {
            name: target.name.clone(),
            transport: Transport::Stdio,
            selection,
            expectation,
            target,
            program: ProgramConfig::default(),
            program_transport: Transport::Stdio,
            pin,
            tests,
            catalogue: Arc::new(catalogue),
            baseline,
            hints,
            hosts,
            matrix: self.context.clone(),
        })
    }

    /// Returns the catalogue for the role of `target`, with its `scenarios` added.
    fn load_catalogue(&mut self, target: &Target) -> Result<Catalogue, TargetExpansionError> {
        let role = target.get_role();
        let mut catalogue = match self.catalogues.entry(role) {
            Entry::Occupied(entry) => entry.get().clone(),
            Entry::Vacant(entry) => entry.insert(Catalogue::load_for_role(role)?).clone(),
        };

        for source in &target.scenarios {
            catalogue.add_custom_checks(source, self.matrix.directory.as_deref())?;
        }
        crate::evaluate::validate_rule_names(&catalogue)?;
        Ok(catalogue)
    }
}

/// Returns one job for each revision of an `official` target, named `TARGET/REVISION`.
fn expand_official(template: Job) -> Result<Vec<Job>, TargetExpansionError> {
    let has_runner_pin = template
        .pin
        .as_ref()
        .is_some_and(|locked| locked.pin.packages[0].name == RUNNER_PACKAGE);
    if !has_runner_pin {
        return Err(TargetExpansionError::MissingRunnerPin);
    }

    let base_jobs = match template.target.kind {
        TargetKind::OfficialClient { .. } => vec![Job {
            transport: Transport::StreamableHttp,
            ..template
        }],
        _ => expand_transports(&template)?,
    };

    let mut jobs = Vec::new();
    for base_job in &base_jobs {
        for &revision in &base_job.target.revisions {
            let mut job = Job {
                name: format!("{}/{revision}", base_job.name),
                ..base_job.clone()
            };
            job.selection.revisions = vec![revision];
            jobs.push(job);
        }
    }
    Ok(jobs)
}
