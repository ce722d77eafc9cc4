//! The gateway's soak test: many clients and servers, with a server killed every few seconds.
//! It reads /proc, so it runs on Linux only.

mod soak;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Context;
use clap::Parser;

use self::soak::{Plan, Sizes};

/// Runs the `mcproof` and the `echo_server` that were built beside it. Exits 1 if the gateway
/// fails.
#[derive(Parser)]
struct Arguments {
    #[command(flatten)]
    sizes: Sizes,
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> anyhow::Result<ExitCode> {
    let Arguments { sizes } = Arguments::parse();
    let executable_path = std::env::current_exe()?;
    let find_sibling = |name: &str| -> anyhow::Result<PathBuf> {
        let path = executable_path.with_file_name(name);
        path.canonicalize().with_context(|| {
            format!(
                "{} is missing; build with `--bins --examples`",
                path.display()
            )
        })
    };
    let echo = find_sibling("echo_server")?.to_string_lossy().into_owned();
    let servers = [vec![echo.clone()], vec![echo, "--stateless".into()]];
    let outcome = soak::run(&Plan {
        sizes,
        mcproof: find_sibling("../mcproof")?,
        servers,
    })
    .await?;
    let violations = outcome.list_violations();
    println!("{outcome}");
    for violation in &violations {
        println!("FAILED: {violation}");
    }
    Ok(ExitCode::from(u8::from(!violations.is_empty())))
}
