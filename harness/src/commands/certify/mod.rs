//! `mcproof certify`: runs every target of a matrix, and merges the results into one report.
//!
//! [`expand_matrix`] turns the targets into [`Job`]s, and [`run_jobs`] runs them. For each job,
//! `job_runner` starts the target and runs its checks, and `builtin_checks` compares the results
//! with the job's [`Expectation`].

pub mod baselines;
mod builtin_checks;
mod command_test;
mod container_target;
mod error;
mod expansion;
pub mod fingerprints;
mod host_test;
mod host_test_error;
mod job;
mod job_runner;
mod official;
pub mod repin;
mod running_target;
mod sdk_data;
pub mod shard;
pub mod shard_merge;
mod user_tests;
mod working_directory;

use std::sync::Arc;

use futures_util::{StreamExt, stream};
use indexmap::IndexMap;

pub use self::builtin_checks::build_interrupted_report;
pub use self::error::JobError;
pub use self::expansion::{ExpansionError, expand_matrix};
pub use self::job::{Expectation, Job};
pub use self::job_runner::{JobOutput, run_checks, run_job};
use crate::report::SanitizedReport;
use crate::targets::pins::PinError;
use crate::text::format_error_chain;

const MAX_CONCURRENT_INSTALLS: usize = 3;
/// The default number of concurrent jobs per core if none has a pin or an image. A job on the
/// fixture mostly waits, but a third-party server can use a whole core just to start.
const FIXTURE_JOBS_PER_CORE: usize = 4;

/// How a report describes a run that `--target` has limited.
pub const PARTIAL_MATRIX_SCOPE: &str = "some targets of the matrix";

/// A pin could not be installed. The cause is part of the message and not a source, so that it does
/// not select the exit code.
#[derive(Debug, thiserror::Error)]
#[error("cannot install the pin `{name}`: {}", format_error_chain(&**cause))]
pub struct InstallError {
    name: String,
    cause: Arc<PinError>,
}

/// Returns the default of `--jobs`.
pub fn get_default_concurrency(jobs: &[Job]) -> usize {
    // A host uses more than one core, and drops a server that is slow to start.
    if jobs.iter().any(|job| job.target.get_host_test().is_some()) {
        return 1;
    }

    let has_third_party_job = jobs
        .iter()
        .any(|job| job.pin.is_some() || job.target.get_image().is_some());
    let jobs_per_core = if has_third_party_job {
        1
    } else {
        FIXTURE_JOBS_PER_CORE
    };
    jobs_per_core * std::thread::available_parallelism().map_or(1, usize::from)
}

/// Installs every pin of `jobs`, even if some fail, and then returns the first error.
pub async fn install_pins(jobs: &[Job]) -> Result<(), InstallError> {
    let pins: IndexMap<_, _> = jobs
        .iter()
        .flat_map(|job| &job.pin)
        .map(|pin| (Arc::as_ptr(pin), pin))
        .collect();
    stream::iter(pins.values())
        .for_each_concurrent(MAX_CONCURRENT_INSTALLS, async |pin| {
            drop(pin.install().await)
        })
        .await;

    // Each pin has cached its result, so this installs nothing.
    for pin in pins.values() {
        pin.install().await.map_err(|cause| InstallError {
            name: pin.name.clone(),
            cause,
        })?;
    }
    Ok(())
}

/// Installs the host of each job that has one.
pub async fn install_hosts(jobs: &[Job]) -> Result<(), JobError> {
    for test in jobs.iter().filter_map(|job| job.target.get_host_test()) {
        host_test::install_host(test).await?;
    }
    Ok(())
}

/// Runs `jobs`, at most `concurrency` at a time. Calls `on_report` with the index and report of
/// each as it finishes.
pub async fn run_jobs(
    jobs: &[Job],
    concurrency: usize,
    mut on_report: impl FnMut(usize, SanitizedReport),
) {
    // Installing during the checks would slow the servers, and could make them time out.
    // The error is ignored here, because each job of a failed pin reports it.
    drop(install_pins(jobs).await);

    let mut reports = stream::iter(jobs.iter().enumerate())
        .map(|(index, job)| async move { (index, run_job(job).await) })
        .buffer_unordered(concurrency);
    while let Some((index, report)) = reports.next().await {
        on_report(index, report);
    }
}
