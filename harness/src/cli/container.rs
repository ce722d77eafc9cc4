//! The hidden commands that a run with containers starts as child processes.

use std::process::ExitCode;

use crate::targets::container::{reaper, relay};

#[derive(clap::Subcommand)]
pub enum Command {
    #[command(hide = true)]
    ContainerRelay(relay::Arguments),
    #[command(hide = true)]
    ContainerReaper { run_id: String },
}

pub fn run(command: Command) -> anyhow::Result<ExitCode> {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()?;
    let exit_code = match command {
        Command::ContainerRelay(arguments) => Ok(runtime.block_on(relay::run(arguments))),
        Command::ContainerReaper { run_id } => runtime.block_on(reaper::run(&run_id)).map(|()| 0),
    };

    // A thread may still be blocked on stdin, so do not wait for it.
    runtime.shutdown_background();
    Ok(ExitCode::from(exit_code?))
}
