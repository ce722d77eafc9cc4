//! Runs a host test (`host` in a matrix): a real host against the mock model.

mod gateway;
mod profile;

use std::sync::Arc;

use mcproof_wire::support::redact::Redactor;

use super::host_test_error::HostTestError;
use super::job::Job;
use crate::commands::hosts::live::{HostRelease, InstalledHost};
use crate::hosts::profile::UnknownHost;
use crate::hosts::{Profile, ProfileSet};
use crate::load::host_test::{HostTest, HostTestSubject};
use crate::report::{Report, SanitizedReport};

pub fn find_profile(test: &HostTest) -> Result<Arc<Profile>, UnknownHost> {
    ProfileSet::get_embedded().get(&test.id).cloned()
}

pub async fn install_host(test: &HostTest) -> Result<InstalledHost, HostTestError> {
    let release = if test.is_latest {
        HostRelease::Latest
    } else {
        HostRelease::Pinned
    };
    Ok(InstalledHost::install(&find_profile(test)?, release).await?)
}

pub async fn run_host_test(job: &Job, test: &HostTest) -> Result<SanitizedReport, HostTestError> {
    let host = install_host(test).await?;
    let cell = job.build_empty_cell();
    let executable = &job.matrix.executable;

    let report = match test.subject {
        HostTestSubject::Profile => {
            profile::measure_profile(&host, &find_profile(test)?, executable, cell).await?
        }
        HostTestSubject::Gateway => {
            let results = gateway::test_gateway(&host, executable, &cell).await?;
            Report::from_cell(cell, results)
        }
    };
    Ok(report.sanitize(&Redactor::default()))
}
