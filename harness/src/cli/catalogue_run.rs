//! What `check`, `check-client` and `check-proxy` share: selecting checks, and applying a baseline.

use std::path::PathBuf;
use std::time::Duration;

use mcproof_wire::Revision;

use super::file_plan::FilePlan;
use super::file_update::LockedBaseline;
use super::progress::{ProgressReporter, run_with_reports};
use super::report_arguments::ReportArguments;
use super::timeout::render_timeout_flag;
use crate::load::baseline::Baseline;
use crate::load::catalogue::Catalogue;
use crate::plan::Selection;
use crate::report::{Exit, SanitizedReport};

#[derive(Debug, clap::Args)]
pub struct SelectionArguments {
    /// Check this revision, and fail if the target declines it (repeatable)
    /// [default: all that the target accepts]
    #[arg(long = "revision", value_name = "REVISION")]
    revisions: Vec<Revision>,
    /// Report only the checks whose id matches (repeatable)
    #[arg(long, value_name = "GLOB")]
    only: Vec<String>,
    /// Skip the checks whose id matches (repeatable)
    #[arg(long, value_name = "GLOB")]
    skip: Vec<String>,
    /// Also fail on SHOULD and advice findings
    #[arg(long)]
    pub strict: bool,
    #[command(flatten)]
    baseline: BaselineArguments,
}

#[derive(Debug, clap::Args)]
pub struct BaselineArguments {
    /// A file of known failures, which do not fail the run
    #[arg(long, value_name = "FILE")]
    baseline: Option<PathBuf>,
    /// Write this run's failures to the baseline
    #[arg(long, requires = "baseline")]
    update_baseline: bool,
}

impl SelectionArguments {
    pub fn to_selection(&self) -> Selection {
        Selection {
            revisions: self.revisions.clone(),
            only: self.only.clone(),
            skip: self.skip.clone(),
        }
    }

    /// See [`BaselineArguments::run_with_baseline`].
    pub async fn run_with_baseline(
        &self,
        catalogue: &Catalogue,
        reports: &ReportArguments,
        work: impl AsyncFnOnce(&ProgressReporter<'_>) -> anyhow::Result<SanitizedReport>,
    ) -> anyhow::Result<Exit> {
        self.baseline
            .run_with_baseline(catalogue, reports, work)
            .await
    }
}

impl BaselineArguments {
    pub fn add_file(&self, plan: &mut FilePlan) {
        match &self.baseline {
            Some(path) if self.update_baseline => plan.add_updated_file(path, "baseline"),
            Some(path) => plan.add_input(path),
            None => {}
        }
    }

    /// Reads the baseline, runs `work`, applies or updates the baseline, and writes the reports.
    pub async fn run_with_baseline(
        &self,
        catalogue: &Catalogue,
        reports: &ReportArguments,
        work: impl AsyncFnOnce(&ProgressReporter<'_>) -> anyhow::Result<SanitizedReport>,
    ) -> anyhow::Result<Exit> {
        let mut plan = reports.create_file_plan();
        self.add_file(&mut plan);
        plan.validate()?;

        let mut baseline = match &self.baseline {
            Some(path) if path.exists() || !self.update_baseline => {
                Baseline::read(path, catalogue)?
            }
            _ => Baseline::default(),
        };
        let mut run = run_with_reports(reports, work).await?;

        let is_complete =
            !run.is_interrupted && run.report.startup.is_none() && !run.report.is_inconclusive;
        if let Some(path) = &self.baseline
            && self.update_baseline
            && is_complete
        {
            let file = LockedBaseline::open(path)?;
            baseline = run.report.to_baseline(&file.baseline);
            file.save(&baseline)?;
        }

        run.report.apply_baseline(&baseline);
        if run.is_interrupted {
            run.report.clear_stale_entries();
        }
        run.suggests_baseline = self.baseline.is_none();
        run.write_reports()
    }
}

/// Returns the flags that give a rerun the timing of this run.
pub fn render_timing_flags(timeout: Duration, jobs: u32) -> Vec<String> {
    let mut flags = Vec::from_iter(render_timeout_flag(timeout));
    if jobs == 1 {
        flags.push("--jobs 1".into());
    }
    flags
}
