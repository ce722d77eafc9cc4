//! `mcproof check-client`.

use std::time::Duration;

use anyhow::{bail, ensure};
use mcproof_wire::Transport;
use mcproof_wire::transport::client::Endpoint;

use super::catalogue_run::{SelectionArguments, render_timing_flags};
use super::progress::ProgressReporter;
use super::report_arguments::ReportArguments;
use super::target::TargetArguments;
use super::timeout::{DEFAULT_TIMEOUT_TEXT, parse_timeout};
use crate::commands::check::ClientConformanceRun;
use crate::load::catalogue::Catalogue;
use crate::load::requirements::Role;
use crate::plan::Selection;
use crate::report::{Exit, SanitizedReport};
use crate::run::client::ClientTarget;
use crate::secrets::collect_secrets;

#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:
  mcproof check-client -- node client.js
  mcproof check-client -- python client.py {server}
  mcproof check-client --transport stdio --transport sse -- ./host --config {config}

Exit codes: 0 passed, 1 failed, 2 invalid usage or input, 3 not started or inconclusive, 130 interrupted")]
pub struct Arguments {
    #[command(flatten)]
    selection: SelectionArguments,
    /// `stdio`, `streamable-http` or `sse` (repeatable) [default: stdio with {server} or {config},
    /// else streamable-http]
    #[arg(long = "transport", value_name = "TRANSPORT")]
    transports: Vec<Transport>,
    /// The timeout for each message; startup may take three times as long
    #[arg(long, value_name = "DURATION", default_value = DEFAULT_TIMEOUT_TEXT, value_parser = parse_timeout)]
    timeout: Duration,
    /// The maximum number of concurrent client processes
    #[arg(long, short, default_value_t = 8, value_parser = clap::value_parser!(u32).range(1..=256))]
    jobs: u32,
    /// An environment variable for the command; without a value, it is copied from this environment
    /// (repeatable)
    #[arg(long, value_name = "NAME[=VALUE]")]
    env: Vec<String>,
    /// Give the command the whole environment instead of a minimal one
    #[arg(long)]
    inherit_env: bool,
    /// The command that starts the client. {server} is the stdio server's command, {url} is the
    /// server's URL, and {config} is an `mcpServers` file that names it. Without a placeholder, the
    /// command or the URL is appended
    #[arg(last = true, required = true, value_name = "COMMAND")]
    command: Vec<String>,
    #[command(flatten)]
    reports: ReportArguments,
}

impl Arguments {
    fn has_placeholder(&self, placeholder: &str) -> bool {
        self.command
            .iter()
            .any(|argument| argument.contains(placeholder))
    }

    /// Returns the transports to check, in their standard order.
    fn list_transports(&self) -> Vec<Transport> {
        if !self.transports.is_empty() {
            return Transport::ALL
                .into_iter()
                .filter(|transport| self.transports.contains(transport))
                .collect();
        }

        let starts_server = self.has_placeholder("{server}") || self.has_placeholder("{config}");
        vec![if starts_server {
            Transport::Stdio
        } else {
            Transport::StreamableHttp
        }]
    }

    /// Returns each transport to check, with a selection of the requested revisions that it
    /// supports.
    fn select_transports(&self) -> anyhow::Result<Vec<(Transport, Selection)>> {
        let requested = self.selection.to_selection();

        let mut selections = Vec::new();
        for transport in self.list_transports() {
            let invalid_placeholder = if transport == Transport::Stdio {
                "{url}"
            } else {
                "{server}"
            };
            ensure!(
                !self.has_placeholder(invalid_placeholder),
                "{invalid_placeholder} has no meaning on {transport}; choose another --transport, \
                 or leave it out"
            );

            let mut selection = requested.clone();
            selection
                .revisions
                .retain(|revision| transport.supports_revision(*revision));
            if requested.revisions.is_empty() || !selection.revisions.is_empty() {
                selections.push((transport, selection));
            }
        }

        for revision in &requested.revisions {
            let is_selected = selections
                .iter()
                .any(|(_, selection)| selection.revisions.contains(revision));
            ensure!(
                is_selected,
                "the revision {revision} does not exist on the transport {}",
                Transport::Sse
            );
        }
        Ok(selections)
    }

    async fn run_checks(
        &self,
        catalogue: &Catalogue,
        progress: &ProgressReporter<'_>,
    ) -> anyhow::Result<SanitizedReport> {
        let target = TargetArguments::from_command(
            self.command.clone(),
            None,
            Vec::new(),
            self.env.clone(),
            self.inherit_env,
        );
        let (endpoint, name) = target.resolve_endpoint(self.timeout).await?;
        let Endpoint::Stdio(command) = &endpoint else {
            bail!("name a command")
        };
        let selections = self.select_transports()?;
        let rerun_arguments = [
            render_timing_flags(self.timeout, self.jobs),
            target.render_shell_arguments(),
        ]
        .concat()
        .join(" ");

        let mut runs = Vec::new();
        for (transport, selection) in selections.clone() {
            let client = ClientTarget {
                launch: command.clone(),
                transport,
                mcproof_executable: std::env::current_exe()?,
                timeout: self.timeout,
                jobs: self.jobs,
            };
            let mut run = ClientConformanceRun::new(catalogue, &selection, name.clone(), client)?;
            run.strict = self.selection.strict;
            let rerun_arguments = rerun_arguments.clone();
            run.build_rerun_command = Box::new(move |selection_flags| {
                format!(
                    "mcproof check-client {selection_flags} --transport {transport} \
                     {rerun_arguments}"
                )
            });
            runs.push((transport, run));
        }

        progress.start_cells(catalogue, &selections, &name, &collect_secrets(&endpoint))?;
        let mut reports = Vec::new();
        for (transport, run) in &runs {
            let report = run.run(|cell| progress.report_cell(cell)).await?;
            reports.push((format!("the run on {transport}"), report));
        }
        Ok(SanitizedReport::join_runs(reports)?)
    }
}

pub async fn run(arguments: Arguments) -> anyhow::Result<Exit> {
    let catalogue = Catalogue::load_for_role(Role::Client)?;
    arguments
        .selection
        .run_with_baseline(&catalogue, &arguments.reports, async |progress| {
            arguments.run_checks(&catalogue, progress).await
        })
        .await
}
