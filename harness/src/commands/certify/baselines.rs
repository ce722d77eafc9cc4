//! `--update-baseline`: computes each baseline file from the reports of the jobs that use it.

use std::path::PathBuf;

use indexmap::IndexMap;
use mcproof_wire::support::file::FileId;

use super::builtin_checks::TARGET_STARTS;
use super::job::{Expectation, Job};
use crate::load::baseline::Baseline;
use crate::load::matrix::Matrix;
use crate::report::{Outcome, SanitizedReport};

/// Why a baseline file cannot be updated.
#[derive(Debug, thiserror::Error)]
pub enum BaselineUpdateError {
    #[error("`{job_name}` could not be checked")]
    JobNotChecked { job_name: String },
    #[error(
        "the targets that share it disagree. For `{job_name}`, {stale_entry}; give that one a \
         baseline of its own"
    )]
    ConflictingJobs {
        job_name: String,
        stale_entry: String,
    },
}

/// A baseline file to update, with the indexes of the jobs that use it.
pub struct BaselineUpdate {
    pub path: PathBuf,
    job_indexes: Vec<usize>,
}

/// Returns the baseline file that receives the failures of `job`. A job that is expected to fail
/// has none, and neither has a job with a `latest` pin, whose failures are only warnings.
pub fn get_baseline_to_update(job: &Job, matrix: &Matrix) -> Option<PathBuf> {
    let is_advisory = job
        .pin
        .as_ref()
        .is_some_and(|locked| locked.pin.is_latest());
    if is_advisory || !matches!(job.expectation, Expectation::Conforms) {
        return None;
    }
    Some(matrix.resolve_path(job.target.baseline.as_ref()?))
}

impl BaselineUpdate {
    /// Removes the baselines from `jobs`, so that they report every failure. Returns one update for
    /// each file.
    pub fn take_from_jobs(matrix: &Matrix, jobs: &mut [Job]) -> Vec<Self> {
        let mut updates = IndexMap::new();
        for (index, job) in jobs.iter_mut().enumerate() {
            if let Some(path) = get_baseline_to_update(job, matrix) {
                job.baseline = Baseline::default();
                let update = updates.entry(FileId::new(&path)).or_insert(Self {
                    path,
                    job_indexes: Vec::new(),
                });
                update.job_indexes.push(index);
            }
        }
        updates.into_values().collect()
    }

    /// Returns the new baseline, and applies it to the `reports` of its jobs. On an error, applies
    /// `current` instead.
    pub fn compute_baseline(
        &self,
        current: &Baseline,
        jobs: &[Job],
        reports: &mut [SanitizedReport],
    ) -> Result<Baseline, BaselineUpdateError> {
        let runs: Vec<_> = self
            .job_indexes
            .iter()
            .map(|index| (&jobs[*index], &reports[*index]))
            .collect();
        let updated = compute_shared_baseline(current, &runs);

        for &index in &self.job_indexes {
            reports[index].apply_baseline(updated.as_ref().unwrap_or(current));
            reports[index].attribute_stale_entries(&jobs[index].target.name);
        }
        updated
    }
}

/// Returns a baseline that lists the failures of all `runs`, and has no stale entry in any of them.
fn compute_shared_baseline(
    current: &Baseline,
    runs: &[(&Job, &SanitizedReport)],
) -> Result<Baseline, BaselineUpdateError> {
    if let Some((job, _)) = runs.iter().find(|(_, report)| !has_started(report)) {
        return Err(BaselineUpdateError::JobNotChecked {
            job_name: job.name.clone(),
        });
    }

    let (first_job, _) = runs[0];
    let mut merged: SanitizedReport = runs
        .iter()
        .map(|(_, report)| SanitizedReport::clone(report))
        .collect();
    merged.retain_results(|result| Baseline::accepts_check_id(&result.check, &first_job.catalogue));

    let baseline = merged.to_baseline(current);
    if require_no_stale_entry(&baseline, runs).is_ok() {
        return Ok(baseline);
    }

    // An entry without `transports` must fail on every transport, so try again with the exact cells
    // of each failure.
    let exact_baseline = merged.to_exact_baseline(current);
    require_no_stale_entry(&exact_baseline, runs)?;
    Ok(exact_baseline)
}

fn has_started(report: &SanitizedReport) -> bool {
    report
        .results
        .iter()
        .any(|result| result.check == TARGET_STARTS.id && result.outcome == Outcome::Passed)
}

fn require_no_stale_entry(
    baseline: &Baseline,
    runs: &[(&Job, &SanitizedReport)],
) -> Result<(), BaselineUpdateError> {
    for (job, report) in runs {
        let mut report = SanitizedReport::clone(report);
        report.apply_baseline(baseline);
        if let Some(entry) = report.stale.first() {
            let job_name = job.name.clone();
            return Err(BaselineUpdateError::ConflictingJobs {
                job_name,
                stale_entry: entry.to_string(),
            });
        }
    }
    Ok(())
}
