//! The `mcproof gateway` commands. This file parses the command line and dispatches to one module
//! for each command.

mod add;
mod audit;
mod client;
mod code;
mod find;
mod import;
mod list;
mod login;
mod output;
mod profile;
mod registry;
mod registry_server;
mod remove;
mod run;
mod runtime;
mod serve;
mod signals;
mod status;

use std::process::ExitCode;

use self::profile::ProfileArguments;
use crate::code::worker;
use crate::{log, validation};

// The command line of `mcproof gateway`.
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:
  mcproof gateway import ~/.cursor/mcp.json
  mcproof gateway find list a directory
  mcproof gateway serve")]
pub struct Arguments {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    profile: ProfileArguments,
}

#[derive(Debug, clap::Subcommand)]
#[command(defer = true)]
enum Command {
    /// Serve the servers of a profile as one, on stdio or HTTP
    Serve(serve::ServeArguments),
    /// Add a server to a profile
    Add(Box<add::AddArguments>),
    /// Remove a server from a profile
    #[command(after_help = "Examples:
  mcproof gateway remove files")]
    Remove {
        /// The server's name, as `mcproof gateway list` shows it
        name: String,
    },
    /// Show the servers of a profile, without starting them
    #[command(after_help = "Examples:
  mcproof gateway list
  mcproof gateway list --profile work --json")]
    List {
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Start each server, and show its number of tools or why it does not work
    #[command(after_help = "Examples:
  mcproof gateway status

The exit code is 3 if any server does not work.")]
    Status,
    /// Copy servers from the configuration of a host, such as Claude Code, Codex, Cursor or VS Code
    Import(import::ImportArguments),
    /// Log in to a server with OAuth, for the gateway and for `check` and `test`
    Login(login::LoginArguments),
    /// Keep and search a local snapshot of the MCP registry
    #[command(
        subcommand,
        after_help = "Examples:
  mcproof gateway registry sync
  mcproof gateway registry search weather forecast"
    )]
    Registry(registry::RegistryCommand),
    /// Search the tools of every server
    #[command(alias = "search")]
    Find(find::FindArguments),
    /// Call one tool
    #[command(alias = "call")]
    Run(run::RunArguments),
    /// Run a JavaScript or TypeScript script that calls tools
    Code(code::CodeArguments),
    /// Check the audit records
    #[command(
        subcommand,
        after_help = "Examples:
  mcproof gateway audit verify"
    )]
    Audit(audit::AuditCommand),
    #[command(name = worker::SUBCOMMAND, hide = true)]
    CodeWorker,
    #[command(name = validation::SUBCOMMAND, hide = true)]
    SchemaWorker,
}

/// Runs a command. It creates its own Tokio runtime, so it must not be called from inside one.
pub fn run(Arguments { command, profile }: Arguments) -> anyhow::Result<ExitCode> {
    log::init();
    match command {
        Command::Serve(arguments) => serve::run_serve(&profile, arguments)?,
        Command::Add(arguments) => add::add_server(&profile, *arguments)?,
        Command::Remove { name } => remove::remove_server(&profile, &name)?,
        Command::List { json } => list::list_servers(&profile, json)?,
        Command::Import(arguments) => import::import_servers(&profile, arguments)?,
        Command::Login(arguments) => login::run_login(&profile, arguments)?,
        Command::Registry(command) => registry::run_command(&profile, command)?,
        Command::Status => return status::show_status(&profile),
        Command::Find(arguments) => return find::find_tools(&profile, arguments),
        Command::Run(arguments) => return run::run_tool(&profile, arguments),
        Command::Code(arguments) => return code::run_script(&profile, arguments),
        Command::Audit(audit::AuditCommand::Verify(arguments)) => {
            return audit::verify_records(&profile, arguments);
        }
        Command::CodeWorker => worker::run_worker()?,
        Command::SchemaWorker => validation::run_worker()?,
    }
    Ok(ExitCode::SUCCESS)
}
