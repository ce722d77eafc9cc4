//! The list of commands, and the entry point that runs one.

use std::net::SocketAddr;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::process::ExitCode;

use clap::error::ErrorKind;
use clap::{CommandFactory, Parser, Subcommand};

use super::errors::{report_command_error, report_usage_error};
use super::report_files::NamedFiles;
use super::supervise::{run_interruptible, run_with_cleanup, run_with_graceful_shutdown};
use super::{
    bench, catalogue, certify, check, check_client, check_proxy, completions, container, drift,
    fuzz, generate, host_accuracy, hosts, parity, pin, report, test,
};
use crate::mock_server::stdio_forwarder;
use crate::report::Exit;
use crate::targets::gateway_host::{self, GatewayHostError};

#[derive(Parser)]
#[command(name = "mcproof", version, about)]
#[command(after_help = "Examples:
  mcproof check -- node server.js
  mcproof hosts -- node server.js
  mcproof gateway import ~/.cursor/mcp.json
  mcproof help check

Exit codes: 0 passed, 1 failed, 2 invalid usage or input, 3 not started or inconclusive, 130 interrupted
Colour is used only on a terminal, and never if NO_COLOR is set.")]
pub(super) struct Cli {
    #[command(subcommand)]
    command: Command,
}

// `defer` builds only the selected command's arguments. A doc comment on their struct would then
// replace the summary here, so those structs have plain comments.
#[derive(Subcommand)]
#[command(defer = true)]
enum Command {
    /// Check that a server conforms to the protocol
    Check(Box<check::Arguments>),
    /// Show what each MCP host and model API does with a server's tools and results
    Hosts(Box<hosts::Arguments>),
    /// Call a server's tools with generated arguments, and write a test for each failure
    Fuzz(Box<fuzz::Arguments>),
    /// Check that a proxy or gateway forwards every message unchanged
    CheckProxy(Box<check_proxy::Arguments>),
    /// Check that a client conforms to the protocol
    CheckClient(Box<check_client::Arguments>),
    /// Record a server's capabilities, tools, prompts and resources in a lock file
    Lock(Box<drift::Arguments>),
    /// Compare a server with its lock file, and classify each change
    Drift(Box<drift::DriftArguments>),
    /// Run your own tests against a server
    Test(Box<test::Arguments>),
    /// Generate a first suite of tests from a server
    Init(Box<generate::InitArguments>),
    /// Record the traffic between a host and a stdio server as a test
    Record(generate::RecordArguments),
    /// Run the same tests on two targets, transports or revisions, and show where the results
    /// differ
    Parity(Box<parity::Arguments>),
    /// Run every target of a matrix, as a release gate
    Certify(certify::Arguments),
    /// Merge saved runs or shards, and write their reports
    Report(report::Arguments),
    /// Lock the third-party packages of a matrix, and show what has changed
    Pin(pin::Arguments),
    /// List the checks, and how much of the specification they cover
    List(catalogue::ListArguments),
    /// Show a check's rule, why it matters, and how to fix a failure
    #[command(after_help = "Examples:
  mcproof explain tools/unknown-name")]
    Explain {
        /// The id of a check, such as `tools/unknown-name`
        id: String,
    },
    /// Measure the latency, throughput and errors of a server or gateway
    Bench(Box<bench::Arguments>),
    /// Serve many MCP servers as one, and manage them
    Gateway(Box<mcproof_gateway::Arguments>),
    /// Print a script that completes commands and flags in a shell
    #[command(after_help = "Examples:
  mcproof completions bash > ~/.local/share/bash-completion/completions/mcproof
  mcproof completions zsh > ~/.zfunc/_mcproof
  mcproof completions fish > ~/.config/fish/completions/mcproof.fish")]
    Completions { shell: clap_complete::Shell },
    /// Run the bundled test server, correct or with a named fault
    #[command(after_help = "Examples:
  mcproof check -- mcproof fixture --fault exits-on-unknown-method
  mcproof fixture --http 127.0.0.1:3000")]
    Fixture(mcproof_fixtures::Arguments),
    /// Run the bundled test client, correct or with a named fault
    #[command(after_help = "Examples:
  mcproof check-client -- mcproof fixture-client --fault trims-the-cursor")]
    FixtureClient(mcproof_fixtures::ClientArguments),
    /// Run the bundled test proxy, correct or with a named fault
    #[command(after_help = "Examples:
  mcproof check-proxy -- mcproof fixture-proxy -- {server}")]
    FixtureProxy(mcproof_fixtures::ProxyArguments),
    /// Generate or serve the seeded tools that measure the host profiles
    #[command(hide = true)]
    FixtureCorpus(mcproof_fixtures::CorpusArguments),
    /// Measure host profiles against the real hosts, on seeded tools
    #[command(hide = true)]
    HostAccuracy(host_accuracy::Arguments),
    /// Act as the gateway's host for `check-client`
    #[command(hide = true)]
    GatewayDriver(gateway_host::driver::Arguments),
    /// Act as the gateway's host in a client scenario of the official runner
    #[command(hide = true)]
    OfficialHost(gateway_host::official::Arguments),
    /// Forward stdio to a mock server; this is the command that `{server}` expands to
    #[command(hide = true, name = stdio_forwarder::COMMAND)]
    StdioForwarder { address: SocketAddr },
    #[command(flatten)]
    Container(container::Command),
}

fn run_command(command: Command) -> anyhow::Result<ExitCode> {
    let exit = match command {
        Command::Check(arguments) => run_with_cleanup(check::run(*arguments))?,
        Command::Hosts(arguments) => run_with_cleanup(hosts::run(*arguments))?,
        Command::Fuzz(arguments) => run_with_cleanup(fuzz::run(*arguments))?,
        Command::CheckProxy(arguments) => run_with_cleanup(check_proxy::run(*arguments))?,
        Command::CheckClient(arguments) => run_with_cleanup(check_client::run(*arguments))?,
        Command::Lock(arguments) => run_with_cleanup(drift::run_lock(*arguments))?,
        Command::Drift(arguments) => run_with_cleanup(drift::run_drift(*arguments))?,
        Command::Test(arguments) => run_with_cleanup(test::run(*arguments))?,
        Command::Init(arguments) => run_interruptible(generate::run_init(*arguments))?,
        Command::Record(arguments) => run_with_graceful_shutdown(generate::run_record(arguments))?,
        Command::Parity(arguments) => run_with_cleanup(parity::run(*arguments))?,
        Command::Certify(arguments) => run_with_cleanup(certify::run(arguments))?,
        Command::Report(arguments) => report::run(arguments)?,
        Command::Pin(arguments) => run_with_cleanup(pin::run(arguments))?,
        Command::List(arguments) => catalogue::run_list(arguments)?,
        Command::Explain { id } => catalogue::run_explain(&id)?,
        Command::Bench(arguments) => run_interruptible(bench::run(*arguments))?,
        Command::Completions { shell } => completions::run(shell, Cli::command()),
        Command::Fixture(arguments) => mcproof_fixtures::run(arguments).map(|()| Exit::Passed)?,
        Command::FixtureClient(arguments) => {
            mcproof_fixtures::run_client(arguments).map(|()| Exit::Passed)?
        }
        Command::FixtureProxy(arguments) => {
            mcproof_fixtures::run_proxy(arguments).map(|()| Exit::Passed)?
        }
        Command::FixtureCorpus(arguments) => {
            mcproof_fixtures::run_corpus(arguments).map(|()| Exit::Passed)?
        }
        Command::HostAccuracy(arguments) => run_interruptible(host_accuracy::run(arguments))?,
        Command::GatewayDriver(arguments) => {
            run_gateway_host(gateway_host::driver::run(arguments))?
        }
        Command::OfficialHost(arguments) => {
            run_gateway_host(gateway_host::official::run(arguments))?
        }

        // These have their own exit codes.
        Command::Gateway(arguments) => return mcproof_gateway::run(*arguments),
        Command::StdioForwarder { address } => {
            return Ok(ExitCode::from(stdio_forwarder::run(address)?));
        }
        Command::Container(command) => return container::run(command),
    };
    Ok(ExitCode::from(exit as u8))
}

fn run_gateway_host(
    host: impl Future<Output = Result<(), GatewayHostError>>,
) -> anyhow::Result<Exit> {
    run_interruptible(async {
        host.await?;
        Ok(Exit::Passed)
    })
}

fn is_gateway_subcommand(name: &str) -> bool {
    Cli::try_parse_from(["mcproof", "gateway", name, "--help"])
        .is_err_and(|error| error.kind() == ErrorKind::DisplayHelp)
}

/// Runs the command that this process was started with.
pub fn main() -> ExitCode {
    let command = match Cli::try_parse() {
        Ok(cli) => cli.command,
        Err(error) => return ExitCode::from(report_usage_error(error, is_gateway_subcommand) as u8),
    };

    match catch_unwind(AssertUnwindSafe(|| run_command(command))) {
        Ok(Ok(exit_code)) => exit_code,
        Ok(Err(error)) => ExitCode::from(report_command_error(&error) as u8),
        // A panic is a bug in mcproof, and says nothing about the target. Its message has already
        // been printed.
        Err(_) => {
            NamedFiles::read_command_line().clear_stale_reports();
            ExitCode::from(Exit::Inconclusive as u8)
        }
    }
}
