//! The parts of `mcproof pin` that handle a version change: editing the matrix's text, and finding
//! the contract drift.

use std::path::Path;
use std::sync::Arc;

use regex::{Captures, Regex};

use super::error::JobError;
use super::job::Job;
use super::running_target::RunningTarget;
use crate::commands::drift::{ContractSnapshot, ReadOptions};
use crate::report::{SanitizedReport, Severity};
use crate::targets::pins::DependencyTree;

#[derive(Debug, thiserror::Error)]
pub enum PinDriftError {
    #[error("the previous version cannot be started")]
    PreviousVersionStart(#[source] JobError),
    #[error("the previous version cannot be read{}", startup_error.as_ref().map_or_default(|error| format!(": {error}")))]
    PreviousVersionUnreadable { startup_error: Option<String> },
    #[error(transparent)]
    CurrentVersionStart(#[from] JobError),
}

/// Returns `text` with each whole occurrence of `old_package`, such as `name@1.0.0`, replaced by
/// `new_package`.
pub fn replace_package_version(text: &str, old_package: &str, new_package: &str) -> String {
    // The pattern also takes the surrounding characters of a longer name or version, which are then
    // kept.
    let pattern = format!(r"[\w@/.-]*{}[\w.!+-]*", regex::escape(old_package));
    let pattern = Regex::new(&pattern).expect("the package is escaped");
    let replace_match = |captures: &Captures<'_>| {
        let package = &captures[0];
        if package == old_package {
            new_package.to_owned()
        } else {
            package.to_owned()
        }
    };
    pattern.replace_all(text, replace_match).into()
}

/// Compares the contract of the job's server with the contract that it has when installed from
/// `previous_tree`.
pub async fn compute_pin_drift(
    job: &Job,
    previous_tree: DependencyTree,
) -> Result<SanitizedReport, PinDriftError> {
    let previous_pin = job
        .pin
        .as_ref()
        .map(|pin| Arc::new(pin.with_tree(previous_tree)));
    let previous_job = Job {
        pin: previous_pin,
        ..job.clone()
    };
    let fetch_previous_contract = async |options: &ReadOptions| {
        fetch_contract(&previous_job, options.clone())
            .await
            .map_err(PinDriftError::PreviousVersionStart)
    };

    let mut options = ReadOptions::default();
    let mut previous_contract = fetch_previous_contract(&options).await?;

    // A legacy server may exit or not respond on `server/discover`. Its other revisions can still
    // be compared.
    options.skipped_revisions = previous_contract.list_unread_revisions();
    options
        .skipped_revisions
        .retain(|revision| revision.is_modern());
    if !options.skipped_revisions.is_empty() {
        previous_contract = fetch_previous_contract(&options).await?;
    }

    let (report, lock) = previous_contract.into_lock(Path::new(""));
    let Some(lock) = lock else {
        let startup_error = report.startup.as_ref().map(ToString::to_string);
        return Err(PinDriftError::PreviousVersionUnreadable { startup_error });
    };

    options.unlocked_revisions = lock.list_missing_revisions();
    Ok(fetch_contract(job, options)
        .await?
        .compare(lock, Severity::Risky, &[]))
}

async fn fetch_contract(job: &Job, options: ReadOptions) -> Result<ContractSnapshot, JobError> {
    let mut target = RunningTarget::new(job);
    let contract = async {
        let settings = job.build_run_settings(target.start().await?);
        Ok(ContractSnapshot::fetch(job.name.clone(), &settings, options, |_| {}).await)
    }
    .await;

    target.stop().await;
    contract
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_the_exact_package_and_version_is_replaced() {
        let text = "[a@1.0.1,a@1.0.1, \"a@1.0.1\", a@1.0.10, @b/a@1.0.1, ba@1.0.1] # kept\r\n";
        let expected = "[a@2.0.0,a@2.0.0, \"a@2.0.0\", a@1.0.10, @b/a@1.0.1, ba@1.0.1] # kept\r\n";
        assert_eq!(
            super::replace_package_version(text, "a@1.0.1", "a@2.0.0"),
            expected
        );
    }
}
