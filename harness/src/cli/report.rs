//! `mcproof report`.

use std::path::PathBuf;

use super::file_update::lock_for_update;
use super::report_arguments::ReportArguments;
use crate::commands::certify::shard_merge::merge_runs;
use crate::report::{Exit, SanitizedReport};

#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:
  mcproof report run.json --html report.html
  mcproof report shard-*/report.json --out reports/out

The exit code is that of the run, or 2 if a file cannot be read or a shard is missing.")]
pub struct Arguments {
    /// The JSON reports to merge: every shard of a matrix, or separate runs
    #[arg(value_name = "RUN.json", required = true)]
    runs: Vec<PathBuf>,
    /// The directory for junit.xml, report.json, report.html and fingerprints.json
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    #[command(flatten)]
    reports: ReportArguments,
}

pub fn run(
    Arguments {
        runs,
        out,
        mut reports,
    }: Arguments,
) -> anyhow::Result<Exit> {
    reports.output_directory = out;
    reports.create_file_plan().validate()?;

    // A merge into one of the runs is an update of that file.
    let updated_run = runs.iter().find(|run| reports.would_overwrite(run));
    let _lock = updated_run.map(|run| lock_for_update(run)).transpose()?;

    let display = reports.prepare_outputs(runs.len(), &runs)?;
    let mut saved_runs = Vec::new();
    for path in &runs {
        saved_runs.push((
            path.display().to_string(),
            SanitizedReport::read_json(path)?,
        ));
    }

    let report = merge_runs(saved_runs)?;
    reports.write_reports(display, &report, false)?;
    Ok(report.get_exit_code())
}
