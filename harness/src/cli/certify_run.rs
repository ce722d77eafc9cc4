//! One run of a matrix, as `certify` and `pin` start it: its jobs, and the files that it reads and
//! updates.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, ensure};
use mcproof_wire::support::file::{FileId, is_existing};
use mcproof_wire::support::text::read_text;

use super::file_update::{FileVersion, LockedBaseline, lock_for_update};
use super::output;
use super::progress::run_with_reports;
use super::report_arguments::{OUTPUT_DIRECTORY_FILES, ReportArguments};
use super::report_files::DEFAULT_OUTPUT_DIRECTORY;
use super::timeout::parse_timeout;
use crate::commands::certify::baselines::{BaselineUpdate, get_baseline_to_update};
use crate::commands::certify::fingerprints::Fingerprints;
use crate::commands::certify::shard::ShardSpec;
use crate::commands::certify::{self, Job};
use crate::load::catalogue::Catalogue;
use crate::load::matrix::{HintsSource, Matrix};
use crate::report::{Exit, SanitizedReport};

const EMPTY_BASELINE: &str = "format: 1\nfailures: []\n";

// The flags that `certify` and `pin` share.
#[derive(Clone, Debug, clap::Args)]
pub struct CertifyOptions {
    /// The directory for junit.xml, report.json, report.html and fingerprints.json
    #[arg(long, value_name = "DIR", default_value = DEFAULT_OUTPUT_DIRECTORY)]
    out: PathBuf,
    /// Write each target's failures to its baseline
    #[arg(long)]
    pub update_baseline: bool,
    /// Also fail on SHOULD and advice findings, in every target
    #[arg(long)]
    strict: bool,
    /// The timeout for each response, for targets that set none [default: 5s]
    #[arg(long, value_name = "DURATION", value_parser = parse_timeout)]
    timeout: Option<Duration>,
    /// The number of targets to run at once [default: 4 per core, or 1 per core with pins or
    /// images]
    #[arg(long, short, value_parser = clap::value_parser!(u32).range(1..=256))]
    jobs: Option<u32>,
    #[command(flatten)]
    reports: ReportArguments,
}

impl CertifyOptions {
    /// Fails if a report, or a file that `matrix` names, would overwrite another file.
    pub fn validate_files(&self, matrix: &Matrix) -> anyhow::Result<()> {
        let mut plan = self.reports.create_file_plan();
        for (name, kind, _) in OUTPUT_DIRECTORY_FILES {
            plan.add_output(&self.out.join(name), kind);
        }

        // The embedded matrix has no files.
        if matrix.directory.is_some() {
            for (path, name) in [
                (&matrix.fingerprints, "expected fingerprints"),
                (&matrix.lock, "lock of the pins"),
            ] {
                if let Some(path) = path {
                    plan.add_updated_file(&matrix.resolve_path(path), name);
                }
            }
        }
        for target in &matrix.targets {
            if let Some(path) = &target.baseline {
                plan.add_updated_file(&matrix.resolve_path(path), "baseline");
            }
            if let Some(HintsSource::File(path)) = &target.hints {
                plan.add_input(&matrix.resolve_path(path));
            }
        }
        Ok(plan.validate()?)
    }
}

pub struct CertifyRun {
    options: CertifyOptions,
    pub matrix: Matrix,
    pub jobs: Vec<Job>,
    /// Whether [`Self::select_jobs`] has removed no job. Sharding does not change it.
    is_whole_matrix: bool,
    pub shard: Option<ShardSpec>,
    /// Whether to record the fingerprints instead of comparing them.
    pub updates_fingerprints: bool,
    /// The contract changes of upgraded pins, to include in the report.
    pub pin_changes: SanitizedReport,
}

impl CertifyRun {
    /// Returns a run of every job of the matrix at `matrix_path`, or of the embedded matrix.
    pub fn prepare(options: CertifyOptions, matrix_path: Option<&Path>) -> anyhow::Result<Self> {
        let matrix = match matrix_path {
            Some(path) => Matrix::read(path)?,
            None => Matrix::read_release()?,
        };
        options.validate_files(&matrix)?;
        if options.update_baseline {
            create_missing_baselines(&matrix)?;
        }

        let executable = std::env::current_exe()?;
        let mut jobs = certify::expand_matrix(
            &matrix,
            matrix_path,
            &executable,
            &Catalogue::load_for_servers()?,
        )?;
        for job in &mut jobs {
            job.target.strict |= options.strict;
            job.target.timeout = job.target.timeout.or(options.timeout);
        }

        Ok(Self {
            options,
            matrix,
            jobs,
            is_whole_matrix: true,
            shard: None,
            updates_fingerprints: false,
            pin_changes: SanitizedReport::default(),
        })
    }

    /// Keeps the jobs that pass `is_selected`. With `--update-baseline`, also keeps those that
    /// share a baseline with one of them, because the update would otherwise drop their entries.
    pub fn select_jobs(&mut self, is_selected: impl Fn(&Job) -> bool) {
        let get_baseline_id =
            |job: &Job| get_baseline_to_update(job, &self.matrix).map(|path| FileId::new(&path));
        let mut updated_baselines = HashSet::new();
        if self.options.update_baseline {
            updated_baselines.extend(
                self.jobs
                    .iter()
                    .filter(|job| is_selected(job))
                    .filter_map(get_baseline_id),
            );
        }

        let job_count = self.jobs.len();
        self.jobs.retain(|job| {
            is_selected(job)
                || get_baseline_id(job).is_some_and(|id| updated_baselines.contains(&id))
        });
        self.is_whole_matrix &= self.jobs.len() == job_count;
    }

    /// Returns the path of the expected fingerprints. The embedded matrix has none.
    pub fn get_fingerprints_path(&self) -> Option<PathBuf> {
        Some(
            self.matrix
                .directory
                .as_ref()?
                .join(self.matrix.fingerprints.as_ref()?),
        )
    }

    /// Returns `None` if the matrix names no fingerprints, or if this run is to record the first
    /// ones.
    pub fn read_expected_fingerprints(&self) -> anyhow::Result<Option<Fingerprints>> {
        if self.updates_fingerprints
            && let Some(path) = self.get_fingerprints_path()
            && !has_text(&path)?
        {
            return Ok(None);
        }

        let text = self
            .matrix
            .read_expected_fingerprints()
            .context("to create the file, run with --update-fingerprints")?;
        let Some(text) = text else { return Ok(None) };
        Ok(Some(
            Fingerprints::parse(&text).context("the expected fingerprints cannot be read")?,
        ))
    }

    /// Runs the jobs, updates or compares the baselines and fingerprints, and writes the reports.
    pub async fn execute(mut self) -> anyhow::Result<Exit> {
        // Every job needs a temporary directory. Fail now if none can be created, or each job would
        // blame its target.
        crate::temporary::create_temporary_directory()?;
        self.options.reports.output_directory = Some(self.options.out.clone());

        let expected_fingerprints = self.read_expected_fingerprints()?;
        let assignment = self.shard.map(|shard| {
            shard.select_jobs(
                &mut self.jobs,
                expected_fingerprints.as_ref(),
                self.is_whole_matrix,
            )
        });
        let baseline_updates = self.take_baseline_updates()?;

        let mut job_reports: Vec<_> = self
            .jobs
            .iter()
            .map(certify::build_interrupted_report)
            .collect();
        let mut run = run_with_reports(&self.options.reports, async |progress| {
            progress.start_steps(self.jobs.len())?;
            certify::run_jobs(&self.jobs, self.get_concurrency(), |index, report| {
                let job = &self.jobs[index];
                progress.report_step(&format!(
                    "{} {}: {}",
                    job.name,
                    job.transport,
                    report.count_results()
                ));
                job_reports[index] = report;
            })
            .await;

            // The report is built below from `job_reports`, which also holds the results of an
            // interrupted run.
            Ok(SanitizedReport::default())
        })
        .await?;

        for update in &baseline_updates {
            self.update_baseline(update, &mut job_reports, run.is_interrupted)?;
        }

        run.report = match assignment {
            Some(assignment) => assignment.build_report(job_reports),
            None => SanitizedReport::from_iter(job_reports),
        };
        run.report.merge(self.pin_changes.clone());
        if !run.is_interrupted {
            self.record_or_compare_fingerprints(expected_fingerprints, &mut run.report)?;
        }
        if !self.is_whole_matrix {
            run.report.mark_partial(certify::PARTIAL_MATRIX_SCOPE);
        }

        let exit = run.write_reports()?;
        output::print_stderr_line(&format!(
            "The reports are in {}",
            self.options.out.display()
        ));
        Ok(exit)
    }

    fn get_concurrency(&self) -> usize {
        match self.options.jobs {
            Some(count) => count as usize,
            None => certify::get_default_concurrency(&self.jobs),
        }
    }

    fn take_baseline_updates(&mut self) -> anyhow::Result<Vec<BaselineUpdate>> {
        if !self.options.update_baseline {
            return Ok(Vec::new());
        }

        let updates = BaselineUpdate::take_from_jobs(&self.matrix, &mut self.jobs);
        ensure!(
            !updates.is_empty(),
            "no target names a baseline to update; give each one a key such as `baseline: \
             known.yaml`"
        );
        Ok(updates)
    }

    /// Applies the updated baseline to `job_reports`, and saves it unless the run was interrupted.
    fn update_baseline(
        &self,
        update: &BaselineUpdate,
        job_reports: &mut [SanitizedReport],
        is_interrupted: bool,
    ) -> anyhow::Result<()> {
        let file = LockedBaseline::open(&update.path)?;
        let result = update.compute_baseline(&file.baseline, &self.jobs, job_reports);
        if is_interrupted {
            return Ok(());
        }

        match result {
            Ok(baseline) => file.save(&baseline)?,
            Err(error) => {
                let message = format!("{} was not updated: {error}.", update.path.display());
                output::print_stderr_line(&output::sanitize_error(&message));
            }
        }
        Ok(())
    }

    fn record_or_compare_fingerprints(
        &self,
        expected: Option<Fingerprints>,
        report: &mut SanitizedReport,
    ) -> anyhow::Result<()> {
        if self.updates_fingerprints
            && let Some(path) = self.get_fingerprints_path()
        {
            if report.get_exit_code() == Exit::Passed {
                record_fingerprints(&path, report, self.is_whole_matrix)?;
            }
        } else if let Some(expected) = expected {
            expected.compare(report, self.is_whole_matrix && self.shard.is_none());
        }
        Ok(())
    }
}

fn create_missing_baselines(matrix: &Matrix) -> anyhow::Result<()> {
    for relative_path in matrix.targets.iter().flat_map(|target| &target.baseline) {
        let path = matrix.resolve_path(relative_path);
        if !path.exists() {
            FileVersion::new_missing(&path).try_replace(EMPTY_BASELINE)?;
        }
    }
    Ok(())
}

/// Adds the fingerprints of `report` to the file at `path`. It reads the file again, since another
/// run may have updated it.
fn record_fingerprints(
    path: &Path,
    report: &SanitizedReport,
    is_whole_matrix: bool,
) -> anyhow::Result<()> {
    let _lock = lock_for_update(path)?;
    let mut fingerprints = if has_text(path)? {
        Fingerprints::parse(&read_text(path)?)
            .with_context(|| format!("cannot read {}", path.display()))?
    } else {
        Fingerprints::default()
    };

    fingerprints.update(report, is_whole_matrix);
    output::replace_file(path, &fingerprints.render())
}

/// Whether `path` exists, and is not blank.
fn has_text(path: &Path) -> std::io::Result<bool> {
    Ok(is_existing(path) && !read_text(path)?.trim().is_empty())
}
