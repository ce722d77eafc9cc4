//! `mcproof host-accuracy`, a hidden command for the authors of host profiles.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Context;
use mcproof_wire::support::text::read_text;

use super::output;
use crate::commands::host_accuracy::{
    DEFAULT_CASE_COUNT, DEFAULT_SEED, HostObservations, generate_corpus, observe_host,
    render_mismatches, render_table, score_profile,
};
use crate::commands::hosts::live::{HostRelease, InstalledHost};
use crate::hosts::{Profile, ProfileSet};
use crate::report::Exit;

#[derive(Debug, clap::Args)]
pub struct Arguments {
    /// The ids of the hosts to measure
    #[arg(value_name = "HOST", required = true)]
    host_ids: Vec<String>,
    /// Load a profile from this file, in place of a bundled one with the same id (repeatable)
    #[arg(long = "host-profile", value_name = "FILE")]
    profile_paths: Vec<PathBuf>,
    /// The seed of the corpus
    #[arg(long, value_name = "N", default_value_t = DEFAULT_SEED)]
    seed: u64,
    /// The number of tools in the corpus
    #[arg(long, value_name = "N", default_value_t = DEFAULT_CASE_COUNT)]
    count: u16,
    /// Save the observations of each host as DIR/HOST.json
    #[arg(long, value_name = "DIR")]
    save: Option<PathBuf>,
    /// Score the observations that --save wrote, and run no host
    #[arg(long, value_name = "DIR", conflicts_with_all = ["seed", "count", "save"])]
    load: Option<PathBuf>,
}

pub async fn run(arguments: Arguments) -> anyhow::Result<Exit> {
    let profile_set = ProfileSet::load(&arguments.profile_paths)?;
    let profiles = arguments
        .host_ids
        .iter()
        .map(|id| profile_set.get(id))
        .collect::<Result<Vec<_>, _>>()?;

    let mut measurements = Vec::new();
    for profile in profiles {
        let observations = match &arguments.load {
            Some(directory) => read_observations(&get_observations_path(directory, profile))?,
            None => run_host(&arguments, profile).await?,
        };
        measurements.push((profile, observations));
    }

    let scores: Vec<_> = measurements
        .iter()
        .map(|(profile, observations)| score_profile(profile, observations))
        .collect();
    let mismatch_lines = scores.iter().flat_map(render_mismatches);
    for line in mismatch_lines.chain(render_table(&scores)) {
        output::print_sanitized_line(&line);
    }

    if scores.iter().all(|score| score.is_passing()) {
        Ok(Exit::Passed)
    } else {
        Ok(Exit::Failed)
    }
}

async fn run_host(
    arguments: &Arguments,
    profile: &Arc<Profile>,
) -> anyhow::Result<HostObservations> {
    output::print_stderr_line(&format!("Running {}", profile.id));
    let executable = std::env::current_exe()?;
    let corpus = generate_corpus(&executable, arguments.seed, arguments.count).await?;
    let host = InstalledHost::install(profile, HostRelease::Pinned).await?;
    let observations = observe_host(&host, profile, &corpus, &executable).await?;

    if let Some(directory) = &arguments.save {
        let path = get_observations_path(directory, profile);
        output::write_report(&path, &serde_json::to_string(&observations)?)?;
    }
    Ok(observations)
}

fn get_observations_path(directory: &Path, profile: &Profile) -> PathBuf {
    directory.join(format!("{}.json", profile.id))
}

fn read_observations(path: &Path) -> anyhow::Result<HostObservations> {
    serde_json::from_str(&read_text(path)?)
        .with_context(|| format!("{} is not a file that --save wrote", path.display()))
}
