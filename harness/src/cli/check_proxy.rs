//! `mcproof check-proxy`.

use std::time::Duration;

use mcproof_wire::Transport;
use mcproof_wire::process::CommandSpec;

use super::catalogue_run::{SelectionArguments, render_timing_flags};
use super::report_arguments::ReportArguments;
use super::rerun::{join_for_shell, render_arguments};
use super::target::TargetArguments;
use super::timeout::{DEFAULT_TIMEOUT_TEXT, parse_timeout};
use crate::commands::check::ProxyConformanceRun;
use crate::load::catalogue::Catalogue;
use crate::load::requirements::Role;
use crate::report::Exit;
use crate::run::proxy::ProxyTarget;

#[derive(Debug, clap::Args)]
#[command(after_help = "COMMAND names the server behind the proxy with one of:
  {server}       the command that starts it on stdio (inside a longer argument: one quoted string)
  {config}       an `mcpServers` file with two stdio servers
  {url}          its URL on Streamable HTTP
  {http-config}  an `mcpServers` file with two such URLs
  {sse-url}      its URL on HTTP+SSE

Examples:
  mcproof check-proxy -- my-gateway --config {config}
  mcproof check-proxy --url 'http://127.0.0.1:{port}/mcp' -- my-bridge --port {port} -- {server}

Exit codes: 0 passed, 1 failed, 2 invalid usage or input, 3 not started or inconclusive, 130 interrupted")]
pub struct Arguments {
    #[command(flatten)]
    selection: SelectionArguments,
    /// The timeout for each message; startup may take three times as long
    #[arg(long, value_name = "DURATION", default_value = DEFAULT_TIMEOUT_TEXT, value_parser = parse_timeout)]
    timeout: Duration,
    /// The maximum number of concurrent proxy processes
    #[arg(long, short, default_value_t = 5, value_parser = clap::value_parser!(u32).range(1..=256))]
    jobs: u32,
    /// The URL that the proxy serves, if it does not use stdio; {port} here and in COMMAND is a
    /// free port
    #[arg(long, help_heading = "Proxy")]
    url: Option<String>,
    /// The transport of the URL: `streamable-http` or `sse` [default: streamable-http]
    #[arg(long, requires = "url", help_heading = "Proxy")]
    transport: Option<Transport>,
    /// A header for every request, such as 'Authorization: Bearer ${TOKEN}' (repeatable)
    #[arg(
        long = "header",
        short = 'H',
        value_name = "NAME: VALUE",
        help_heading = "Proxy"
    )]
    headers: Vec<String>,
    /// An environment variable for the command; without a value, it is copied from this environment
    /// (repeatable)
    #[arg(long, value_name = "NAME[=VALUE]", help_heading = "Proxy")]
    env: Vec<String>,
    /// Give the command the whole environment instead of a minimal one
    #[arg(long, help_heading = "Proxy")]
    inherit_env: bool,
    /// The command that starts the proxy
    #[arg(last = true, required = true, value_name = "COMMAND")]
    command: Vec<String>,
    #[command(flatten)]
    reports: ReportArguments,
}

impl Arguments {
    fn to_target_arguments(&self) -> TargetArguments {
        TargetArguments::from_command(
            self.command.clone(),
            self.transport,
            self.headers.clone(),
            self.env.clone(),
            self.inherit_env,
        )
    }

    fn build_proxy_target(&self) -> anyhow::Result<ProxyTarget> {
        let target = self.to_target_arguments();
        let (program, args) = self
            .command
            .split_first()
            .expect("the parser requires a command");
        let command = CommandSpec {
            program: program.clone(),
            args: args.to_vec(),
            env: target.resolve_variables()?,
            inherit_env: self.inherit_env,
            ..CommandSpec::default()
        };

        let default_transport = if self.url.is_some() {
            Transport::StreamableHttp
        } else {
            Transport::Stdio
        };
        Ok(ProxyTarget {
            launch: command,
            transport: self.transport.unwrap_or(default_transport),
            url: self.url.clone(),
            headers: target.parse_headers()?,
            mcproof_executable: std::env::current_exe()?,
            timeout: self.timeout,
            jobs: self.jobs as usize,
        })
    }

    /// Returns the arguments of a rerun command, apart from the flags that select its check.
    fn render_rerun_arguments(&self) -> String {
        let mut arguments = Vec::new();
        for url in render_arguments(self.url.as_slice(), "URL_SECRET") {
            arguments.push(format!("--url {url}"));
        }
        arguments.extend(render_timing_flags(self.timeout, self.jobs));
        arguments.extend(self.to_target_arguments().render_shell_arguments());
        arguments.join(" ")
    }
}

pub async fn run(arguments: Arguments) -> anyhow::Result<Exit> {
    let catalogue = Catalogue::load_for_role(Role::Proxy)?;
    let proxy = arguments.build_proxy_target()?;
    let transport = proxy.transport;
    let selection = arguments.selection.to_selection();
    let rerun_arguments = arguments.render_rerun_arguments();

    let mut run = ProxyConformanceRun::new(
        &catalogue,
        &selection,
        join_for_shell(&arguments.command),
        proxy,
    )?;
    run.strict = arguments.selection.strict;
    run.build_rerun_command = Box::new(move |selection_flags| {
        format!("mcproof check-proxy {selection_flags} {rerun_arguments}")
    });

    arguments
        .selection
        .run_with_baseline(&catalogue, &arguments.reports, async |progress| {
            progress.start_cells(
                &catalogue,
                &[(transport, selection)],
                &run.target,
                &run.secrets,
            )?;
            Ok(run.run(|cell| progress.report_cell(cell)).await?)
        })
        .await
}
