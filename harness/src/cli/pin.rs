//! `mcproof pin`: locks the pins of a matrix, shows what has changed, and records the new
//! fingerprints.

use std::path::PathBuf;

use super::certify_run::{CertifyOptions, CertifyRun};
use super::output::print_sanitized_line;
use super::pin_lock_update::{ChangedPins, LockUpdate, clear_previous_trees};
use super::supervise::run_until_interrupted;
use crate::commands::certify::Job;
use crate::commands::certify::repin::compute_pin_drift;
use crate::report::{Exit, SanitizedReport};
use crate::targets::pins::DependencyTree;

#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:
  mcproof pin servers.yaml                    # lock the new and edited pins of the matrix
  mcproof pin servers.yaml --upgrade memory   # upgrade the pin `memory` to its newest release")]
pub struct Arguments {
    /// The matrix whose pins to lock
    matrix: PathBuf,
    /// The pins to resolve and run again [default: those missing from the lock; with --upgrade,
    /// all]
    names: Vec<String>,
    /// Upgrade the pins to their newest releases, and edit the matrix
    #[arg(long)]
    upgrade: bool,
    /// Write the lock file, and start no server
    #[arg(long)]
    lock_only: bool,
    #[command(flatten)]
    options: CertifyOptions,
}

pub async fn run(arguments: Arguments) -> anyhow::Result<Exit> {
    let Some(prepared) = run_until_interrupted(prepare_pin_run(&arguments), || false).await else {
        return Ok(Exit::Interrupted);
    };
    let Some(run) = prepared? else {
        return Ok(Exit::Passed);
    };

    let lock_path = run.matrix.get_lock_path()?;
    let exit = run.execute().await?;
    if exit == Exit::Passed {
        clear_previous_trees(&lock_path)?;
    } else {
        print_sanitized_line(
            "The lock was written, but the fingerprints were not. Fix what failed and run this \
             again, or accept the failures with --update-baseline.",
        );
    }
    Ok(exit)
}

/// Updates the lock, and shows how the pins have changed. Returns the run that records their
/// fingerprints, unless no target needs to run.
async fn prepare_pin_run(arguments: &Arguments) -> anyhow::Result<Option<CertifyRun>> {
    let update = LockUpdate {
        matrix_path: &arguments.matrix,
        pin_names: &arguments.names,
        should_upgrade: arguments.upgrade,
    };
    let changed_pins = update.apply(&arguments.options).await?;
    if arguments.lock_only {
        return Ok(None);
    }

    let mut run = CertifyRun::prepare(arguments.options.clone(), Some(&arguments.matrix))?;
    run.updates_fingerprints = run.matrix.fingerprints.is_some();
    select_pin_jobs(&mut run, arguments, &changed_pins)?;
    if run.jobs.is_empty() {
        print_sanitized_line(
            "No pin has changed, so no target was run. `mcproof certify` runs them.",
        );
        clear_previous_trees(&run.matrix.get_lock_path()?)?;
        return Ok(None);
    }

    for (name, previous_tree) in changed_pins {
        let job = run.jobs.iter().find(|job| runs_pin_directly(job, &name));
        if let (Some(job), Some(previous_tree)) = (job, previous_tree)
            && let Some(changes) = report_pin_drift(job, &name, previous_tree).await
        {
            run.pin_changes.merge(changes);
        }
    }
    print_sanitized_line("");
    Ok(Some(run))
}

/// Keeps the jobs whose pin has changed, has outdated fingerprints, or is requested on the command
/// line.
fn select_pin_jobs(
    run: &mut CertifyRun,
    arguments: &Arguments,
    changed_pins: &ChangedPins,
) -> anyhow::Result<()> {
    let fingerprints = run.read_expected_fingerprints()?.unwrap_or_default();
    let has_fingerprints_file = run.updates_fingerprints;
    let pins = run.matrix.pins.clone();

    run.select_jobs(|job| {
        let Some((name, pin)) = job.get_pin_name().and_then(|name| pins.get_key_value(name)) else {
            return false;
        };

        // After a failed run, the lock has the new version and the fingerprints still have the old
        // one.
        let package = pin.packages[0].to_string();
        let is_outdated =
            has_fingerprints_file && !fingerprints.has_target_with_package(&job.name, &package);
        let is_requested = arguments.names.contains(name) || arguments.options.update_baseline;
        !pin.is_latest() && (changed_pins.contains_key(name) || is_outdated || is_requested)
    });
    Ok(())
}

/// Whether `job` connects to the program of `pin_name`, with no gateway or official runner
/// involved.
fn runs_pin_directly(job: &Job, pin_name: &str) -> bool {
    job.get_pin_name() == Some(pin_name)
        && job.target.get_gateway().is_none()
        && !job.target.is_official()
}

/// Prints whether the contract of the pin `name` has changed since `previous_tree`, and returns any
/// changes.
async fn report_pin_drift(
    job: &Job,
    name: &str,
    previous_tree: DependencyTree,
) -> Option<SanitizedReport> {
    let print_status = |status: &str| print_sanitized_line(&format!("\n{name} {status}"));
    let drift = match compute_pin_drift(job, previous_tree).await {
        Ok(drift) => drift,
        Err(error) => {
            print_status(&format!(
                "cannot be compared: {:#}",
                anyhow::Error::from(error)
            ));
            return None;
        }
    };

    if drift.startup.is_some() {
        print_status("no longer starts.");
    } else if !drift.changes.is_empty() {
        print_status("has a different contract. The changes come first in the report.");
        return Some(drift.into_named_changes(name));
    } else if drift.incomplete {
        print_status("cannot be compared: part of its contract could not be read.");
    } else {
        print_status("has the same contract as before.");
    }
    None
}
