//! Runs the release matrix as named tests: one for each target and transport.
//!
//! Here each fault runs against the whole catalogue, so the run also measures its spread: the
//! number of checks that one defect fails.

use std::collections::HashSet;
use std::path::Path;
use std::process::ExitCode;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use libtest_mimic::{Arguments, Failed, Trial};
use mcproof::commands::certify::{self, Expectation, Job};
use mcproof::load::catalogue::Catalogue;
use mcproof::load::matrix::Matrix;
use mcproof::load::requirements::Role;
use mcproof::report::render::terminal;
use mcproof::report::{Exit, Outcome};
use mcproof_wire::lock;

const MAX_MEDIAN_FAILED_CHECKS: usize = 2;
/// An unoptimised build on a busy machine needs longer than the release matrix allows.
const FAULT_TIMEOUT: Duration = Duration::from_secs(4);
const PRINTED_FAULT_COUNT: usize = 8;

/// The number of failed checks and the job name, for each fault that has run.
type Spreads = Arc<Mutex<Vec<(usize, String)>>>;

fn block_on<T>(work: impl Future<Output = T>) -> Result<T, Failed> {
    Ok(tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()?
        .block_on(work))
}

fn require_passing_job(job: &Job) -> Result<(), Failed> {
    let report = block_on(certify::run_job(job))?;
    if report.get_exit_code() != Exit::Passed {
        return Err(terminal::render(&report).into());
    }
    Ok(())
}

/// Runs the whole catalogue on the fault of `job`, and returns how many checks fail. They must
/// include `expected_checks`.
fn count_failed_checks(job: &Job, expected_checks: &[String]) -> Result<usize, Failed> {
    let mut job = job.clone();
    job.selection.only.clear();
    job.target.timeout = Some(FAULT_TIMEOUT);
    let report = block_on(certify::run_checks(&job))?.report?;

    let failed_checks: HashSet<_> = report
        .results
        .iter()
        .filter(|result| result.outcome == Outcome::Failed)
        .map(|result| &result.check)
        .collect();

    // With the whole catalogue, a host check yields to a check that reports the same defect.
    let catalogue = Catalogue::load_for_servers()?;
    let is_reported = |check_id: &String| {
        let entry = catalogue.entries.get(check_id);
        let host_check = entry.and_then(|entry| entry.check.host_check.as_ref());
        let mut overlapping_ids = host_check.iter().flat_map(|check| &check.overlapping_ids);
        failed_checks.contains(check_id) || overlapping_ids.any(|id| failed_checks.contains(id))
    };
    match expected_checks.iter().find(|check| !is_reported(check)) {
        Some(check) => Err(format!("{check} did not fail\n{}", terminal::render(&report)).into()),
        None => Ok(failed_checks.len()),
    }
}

/// Whether `job` runs the whole catalogue. A proxy's fault does not, because many checks would wait
/// seconds for a message that the fault drops.
fn measures_spread(job: &Job) -> bool {
    matches!(job.expectation, Expectation::FailsChecks(_)) && job.target.get_role() != Role::Proxy
}

fn create_trial(job: Job, spreads: Spreads) -> Trial {
    Trial::test(
        format!("{} {}", job.name, job.transport),
        move || match &job.expectation {
            Expectation::FailsChecks(checks) if measures_spread(&job) => {
                let failed_count = count_failed_checks(&job, checks)?;
                lock(&spreads).push((failed_count, job.name.clone()));
                Ok(())
            }
            _ => require_passing_job(&job),
        },
    )
}

fn check_median_spread(spreads: &mut [(usize, String)]) -> anyhow::Result<()> {
    spreads.sort_unstable();
    let fault_count = spreads.len();
    let (median, _) = spreads[fault_count / 2];
    let (percentile_90, _) = spreads[fault_count * 9 / 10];

    println!(
        "checks failed by each of {fault_count} faults: median {median}, 90th percentile \
         {percentile_90}"
    );
    println!(
        "the widest: {:?}",
        &spreads[fault_count - PRINTED_FAULT_COUNT..]
    );
    anyhow::ensure!(
        median <= MAX_MEDIAN_FAILED_CHECKS,
        "the median fault fails {median} checks, and the limit is {MAX_MEDIAN_FAILED_CHECKS}"
    );
    Ok(())
}

fn main() -> anyhow::Result<ExitCode> {
    let matrix =
        Matrix::read(&Path::new(env!("CARGO_MANIFEST_DIR")).join("matrices/release.yaml"))?;
    let executable = Path::new(env!("CARGO_BIN_EXE_mcproof"));
    let jobs = certify::expand_matrix(&matrix, None, executable, &Catalogue::load_for_servers()?)?;
    let fault_count = jobs.iter().filter(|job| measures_spread(job)).count();

    let mut arguments = Arguments::from_args();
    // A test spends most of its time waiting, so two can share a core.
    arguments
        .test_threads
        .get_or_insert(2 * std::thread::available_parallelism()?.get());

    let spreads = Spreads::default();
    let trials = jobs
        .into_iter()
        .map(|job| create_trial(job, spreads.clone()))
        .collect();
    let conclusion = libtest_mimic::run(&arguments, trials);

    // The median is meaningful only if no fault was filtered out or failed.
    let mut spreads = lock(&spreads);
    if spreads.len() == fault_count {
        check_median_spread(&mut spreads)?;
    }
    Ok(conclusion.exit_code())
}
