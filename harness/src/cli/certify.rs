//! `mcproof certify`.

use std::path::PathBuf;

use anyhow::ensure;
use globset::{Glob, GlobMatcher};

use super::certify_run::{CertifyOptions, CertifyRun};
use crate::commands::certify::shard::ShardSpec;
use crate::commands::certify::{Job, install_hosts, install_pins};
use crate::load::suggest_name;
use crate::report::Exit;

#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:
  mcproof certify
  mcproof certify servers.yaml --out reports
  mcproof certify servers.yaml --target 'memory*'
  mcproof certify servers.yaml --shard 1/4 --out shard-1")]
pub struct Arguments {
    /// The matrix to run [default: the embedded release matrix]
    matrix: Option<PathBuf>,
    /// Run only the targets whose name matches (repeatable)
    #[arg(long = "target", value_name = "GLOB")]
    targets: Vec<globset::Glob>,
    /// Run shard I of N; `mcproof report` merges the shards
    #[arg(long, value_name = "I/N", conflicts_with_all = ["update_fingerprints", "update_baseline"])]
    shard: Option<ShardSpec>,
    /// Record this run's fingerprints as the expected ones, if nothing else fails
    #[arg(long)]
    update_fingerprints: bool,
    /// Install the targets' pins and run nothing, so that a later run needs no network
    #[arg(long, conflicts_with_all = ["shard", "update_fingerprints", "update_baseline"])]
    install_only: bool,
    #[command(flatten)]
    options: CertifyOptions,
}

pub async fn run(arguments: Arguments) -> anyhow::Result<Exit> {
    let mut run = CertifyRun::prepare(arguments.options, arguments.matrix.as_deref())?;
    run.shard = arguments.shard;
    run.updates_fingerprints = arguments.update_fingerprints;
    ensure!(
        !arguments.update_fingerprints || run.get_fingerprints_path().is_some(),
        "--update-fingerprints needs a matrix file with a `fingerprints` key"
    );

    let matchers: Vec<_> = arguments
        .targets
        .iter()
        .map(Glob::compile_matcher)
        .collect();
    for matcher in &matchers {
        require_matching_job(matcher, &run.jobs)?;
    }
    run.select_jobs(|job| {
        matchers.is_empty() || matchers.iter().any(|matcher| matcher.is_match(&job.name))
    });

    if arguments.install_only {
        install_pins(&run.jobs).await?;
        install_hosts(&run.jobs).await?;
        return Ok(Exit::Passed);
    }
    run.execute().await
}

fn require_matching_job(matcher: &GlobMatcher, jobs: &[Job]) -> anyhow::Result<()> {
    let pattern = matcher.glob().glob();
    ensure!(
        jobs.iter().any(|job| matcher.is_match(&job.name)),
        "`{pattern}` matches no target of the matrix{}",
        suggest_name(pattern, jobs.iter().map(|job| job.name.as_str()))
    );
    Ok(())
}
