//! `mcproof check`.

use mcproof_wire::support::text::escape_for_log;

use super::catalogue_run::SelectionArguments;
use super::output;
use super::progress::ProgressReporter;
use super::report_arguments::ReportArguments;
use super::server_run::ServerRunArguments;
use super::supervise::run_until_interrupted;
use crate::load::catalogue::Catalogue;
use crate::plan::Plan;
use crate::report::{Exit, SanitizedReport};
use crate::run::server::ServerRunner;
use crate::secrets::collect_secrets;

#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:
  mcproof check -- node server.js
  mcproof check http://localhost:3000/mcp --header 'Authorization: Bearer ${TOKEN}'
  mcproof check --only 'tools/*' --junit junit.xml -- python server.py

Exit codes: 0 passed, 1 failed, 2 invalid usage or input, 3 not started or inconclusive, 130 interrupted")]
pub struct Arguments {
    #[command(flatten)]
    selection: SelectionArguments,
    /// Run the argument probes, and the checks that need their own process, in every revision
    /// instead of one
    #[arg(long)]
    exhaustive: bool,
    /// Read the server's lists and show what would be called, without calling anything
    #[arg(long, conflicts_with = "update_baseline")]
    dry_run: bool,
    #[command(flatten)]
    server: ServerRunArguments,
    #[command(flatten)]
    reports: ReportArguments,
}

impl Arguments {
    async fn print_dry_run(&self, catalogue: &Catalogue) -> anyhow::Result<Exit> {
        let (mut settings, _) = self.server.build_settings().await?;
        settings.is_exhaustive = self.exhaustive;
        let plan = Plan::new(
            catalogue,
            &self.selection.to_selection(),
            settings.endpoint.get_transport(),
        )?;
        let secrets = collect_secrets(&settings.endpoint);
        let sanitize = |text: &str| escape_for_log(&secrets.redact(text));

        match ServerRunner::new(&settings, &plan).describe_calls().await {
            Ok(description) => {
                output::print_stdout(&sanitize(&description));
                Ok(Exit::Passed)
            }
            Err(error) => {
                let message = format!("error: {error}\n{}\n{}", error.stderr, error.kind.get_fix());
                output::print_stderr_line(&sanitize(&message));
                Ok(Exit::Inconclusive)
            }
        }
    }

    async fn run_checks(
        &self,
        catalogue: &Catalogue,
        progress: &ProgressReporter<'_>,
    ) -> anyhow::Result<SanitizedReport> {
        let selection = self.selection.to_selection();
        let mut run = self.server.plan_run(catalogue, selection, progress).await?;
        run.strict = self.selection.strict;
        run.settings.is_exhaustive = self.exhaustive;
        Ok(run.run(|cell| progress.report_cell(cell)).await)
    }
}

pub async fn run(arguments: Arguments) -> anyhow::Result<Exit> {
    let catalogue = Catalogue::load_for_servers()?;
    if arguments.dry_run {
        let outcome = run_until_interrupted(arguments.print_dry_run(&catalogue), || false).await;
        return outcome.unwrap_or(Ok(Exit::Interrupted));
    }

    arguments.server.validate_files(&arguments.reports)?;
    arguments
        .selection
        .run_with_baseline(&catalogue, &arguments.reports, async |progress| {
            arguments.run_checks(&catalogue, progress).await
        })
        .await
}
