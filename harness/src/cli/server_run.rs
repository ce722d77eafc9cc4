//! What `check` and `hosts` share: the flags of a run on one server, and the planning of that run.

use std::path::PathBuf;
use std::time::Duration;

use super::catalogue_run::render_timing_flags;
use super::host_arguments::HostArguments;
use super::progress::ProgressReporter;
use super::report_arguments::ReportArguments;
use super::rerun::quote_for_shell;
use super::target::TargetArguments;
use super::timeout::{DEFAULT_TIMEOUT_TEXT, parse_timeout};
use crate::commands::check::ServerConformanceRun;
use crate::load::catalogue::Catalogue;
use crate::load::hints::Hints;
use crate::plan::Selection;
use crate::run::server::{DEFAULT_MAX_CALLS, RunSettings};

#[derive(Debug, clap::Args)]
pub struct ServerRunArguments {
    /// Call this tool once for each revision, even if it is not read-only (repeatable)
    #[arg(long = "call-tool", value_name = "NAME")]
    call_tools: Vec<String>,
    /// Make at most this many tool calls; the remaining tools are reported as not covered
    #[arg(long, value_name = "N", default_value_t = DEFAULT_MAX_CALLS)]
    max_calls: u32,
    /// A file of tool arguments and safe tools that cannot be discovered
    #[arg(long, value_name = "FILE")]
    hints: Option<PathBuf>,
    /// The timeout for each response; startup may take three times as long
    #[arg(long, value_name = "DURATION", default_value = DEFAULT_TIMEOUT_TEXT, value_parser = parse_timeout)]
    timeout: Duration,
    /// The maximum number of concurrent server processes or sessions
    #[arg(long, short, default_value_t = 8, value_parser = clap::value_parser!(u32).range(1..=256))]
    jobs: u32,
    #[command(flatten)]
    pub hosts: HostArguments,
    #[command(flatten)]
    target: TargetArguments,
}

impl ServerRunArguments {
    /// Returns the arguments of a rerun command, apart from the flags that select its check.
    fn render_rerun_arguments(&self) -> String {
        let mut arguments = Vec::new();
        for name in &self.call_tools {
            arguments.push(format!("--call-tool {}", quote_for_shell(name)));
        }
        if let Some(path) = &self.hints {
            arguments.push(format!(
                "--hints {}",
                quote_for_shell(&path.to_string_lossy())
            ));
        }
        if self.max_calls != DEFAULT_MAX_CALLS {
            arguments.push(format!("--max-calls {}", self.max_calls));
        }

        arguments.extend(self.hosts.render_shell_arguments());
        arguments.extend(render_timing_flags(self.timeout, self.jobs));
        arguments.extend(self.target.render_shell_arguments());
        arguments.join(" ")
    }

    /// Returns the settings of the run, and the target's name in reports.
    pub async fn build_settings(&self) -> anyhow::Result<(RunSettings, String)> {
        let hosts = self.hosts.load_settings()?;
        let (endpoint, name) = self.target.resolve_endpoint(self.timeout).await?;
        let hints = match &self.hints {
            Some(path) => crate::load::read_yaml(path)?,
            None => Hints::default(),
        };

        let settings = RunSettings {
            endpoint,
            timeout: self.timeout,
            jobs: self.jobs,
            call_tools: self.call_tools.clone(),
            hints,
            max_calls: Some(self.max_calls),
            is_exhaustive: false,
            hosts,
        };
        Ok((settings, name))
    }

    /// Fails if one of `reports` would overwrite a host profile.
    pub fn validate_files(&self, reports: &ReportArguments) -> anyhow::Result<()> {
        let mut file_plan = reports.create_file_plan();
        self.hosts.add_input_files(&mut file_plan);
        Ok(file_plan.validate()?)
    }

    /// Plans the run of the checks in `selection`, and starts `progress`.
    pub async fn plan_run(
        &self,
        catalogue: &Catalogue,
        selection: Selection,
        progress: &ProgressReporter<'_>,
    ) -> anyhow::Result<ServerConformanceRun> {
        let (settings, name) = self.build_settings().await?;
        let transport = settings.endpoint.get_transport();
        let rerun_arguments = self.render_rerun_arguments();

        let mut run = ServerConformanceRun::new(catalogue, &selection, name, settings)?;
        run.build_rerun_command = Box::new(move |selection_flags| {
            format!("mcproof check {selection_flags} {rerun_arguments}")
        });

        progress.start_cells(
            catalogue,
            &[(transport, selection)],
            &run.target,
            &run.secrets,
        )?;
        Ok(run)
    }
}
