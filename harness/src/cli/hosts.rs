//! `mcproof hosts`.

use anyhow::ensure;

use super::catalogue_run::SelectionArguments;
use super::output;
use super::progress::ProgressReporter;
use super::report_arguments::ReportArguments;
use super::server_run::ServerRunArguments;
use crate::commands::hosts::HostsRun;
use crate::commands::hosts::live::{HostRelease, LiveOptions, LiveScope, validate_launch_files};
use crate::load::catalogue::Catalogue;
use crate::plan::Selection;
use crate::report::render::hosts::profile_list;
use crate::report::{Exit, SanitizedReport};

#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:
  mcproof hosts -- node server.js
  mcproof hosts --host claude-code --host codex --max-tokens 20000 -- node server.js
  mcproof hosts --host codex --diff search -- node server.js
  mcproof hosts --host claude-code --live -- node server.js
  mcproof hosts --list

Without --host, every host is shown and a loss is a warning. With --host, only those hosts are shown.
Exit codes: 0 passed, 1 failed, 2 invalid usage or input, 3 not started or inconclusive, 130 interrupted")]
pub struct Arguments {
    /// List the host profiles, with their versions and evidence, and exit
    #[arg(long, conflicts_with_all = ["url", "command", "config", "image", "diff", "max_tokens", "live"])]
    list: bool,
    /// Show how this tool's definition differs from what the model receives; needs one --host
    #[arg(long, value_name = "TOOL")]
    diff: Option<String>,
    /// Fail if the tool list and the instructions have more tokens than this
    #[arg(long, value_name = "N")]
    max_tokens: Option<usize>,
    /// Also install and run each real host, with a mock model, and compare it with the prediction
    #[arg(long, value_name = "HOSTS", num_args = 0..=1, require_equals = true, default_missing_value = "all")]
    live: Option<LiveScope>,
    /// With --live, run the newest release of each host in place of the pinned one
    #[arg(long, requires = "live")]
    latest: bool,
    #[command(flatten)]
    selection: SelectionArguments,
    #[command(flatten)]
    server: ServerRunArguments,
    #[command(flatten)]
    reports: ReportArguments,
}

impl Arguments {
    async fn run_hosts(
        &self,
        catalogue: &Catalogue,
        progress: &ProgressReporter<'_>,
    ) -> anyhow::Result<SanitizedReport> {
        let mut selection = self.selection.to_selection();
        let has_default_checks = selection.only.is_empty() && selection.skip.is_empty();
        if selection.only.is_empty() {
            selection.only = Selection::from_host_checks(catalogue, Vec::new()).only;
        }

        let mut checks = self.server.plan_run(catalogue, selection, progress).await?;
        checks.strict = self.selection.strict;
        checks.is_check_selection_partial = !has_default_checks;
        checks.settings.hosts.retain_named_hosts();
        checks.settings.hosts.assumes_same_transport = true;

        let needs_prediction = self.live.is_some() || self.diff.is_some();
        ensure!(
            !needs_prediction || checks.plan.reports_host_check(),
            "--live and --diff need a check of what hosts lose, and --only or --skip excludes them all"
        );

        if self.live.is_some() {
            validate_launch_files(&checks.settings.hosts.profiles)?;
        }
        let release = if self.latest {
            HostRelease::Latest
        } else {
            HostRelease::Pinned
        };

        let run = HostsRun {
            live: self.live.map(|scope| LiveOptions { scope, release }),
            checks,
            max_tokens: self.max_tokens,
            diff_tool_name: self.diff.clone(),
        };
        Ok(run.run(|line| progress.report_step(line)).await?)
    }
}

pub async fn run(arguments: Arguments) -> anyhow::Result<Exit> {
    let hosts = &arguments.server.hosts;
    if arguments.list {
        output::print_stdout(&profile_list::render(&hosts.load_profiles()?));
        return Ok(Exit::Passed);
    }

    let host_count = hosts.count_named_hosts();
    ensure!(
        arguments.diff.is_none() || host_count == 1,
        "--diff needs exactly one --host, and got {host_count}; `mcproof hosts --list` shows the ids"
    );
    arguments.server.validate_files(&arguments.reports)?;

    let catalogue = Catalogue::load_for_servers()?;
    arguments
        .selection
        .run_with_baseline(&catalogue, &arguments.reports, async |progress| {
            arguments.run_hosts(&catalogue, progress).await
        })
        .await
}
