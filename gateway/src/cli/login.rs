//! `gateway login`: the interactive step of OAuth, in which the user authorizes the gateway in a
//! browser.

use std::io::IsTerminal;
use std::process::{Command, Stdio};
use std::time::Duration;

use anyhow::{Context, anyhow, bail};
use mcproof_wire::Transport;
use mcproof_wire::server_config::ServerEntry;
use mcproof_wire::transport::client::Endpoint;

use super::output::print_line;
use super::profile::ProfileArguments;
use super::runtime::create_runtime;
use crate::log;

#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:
  mcproof gateway login tracker
  mcproof gateway login https://tracker.example/mcp --no-browser")]
pub struct LoginArguments {
    /// A server of the profile, or the URL of any server
    #[arg(value_name = "NAME|URL")]
    server: String,
    /// Print the URL to visit, and do not open a browser
    #[arg(long)]
    no_browser: bool,
    /// How long to wait for the browser
    #[arg(long, default_value = "5m", value_parser = humantime::parse_duration)]
    timeout: Duration,
    /// Delete the stored tokens, and do not log in
    #[arg(long, conflicts_with_all = ["no_browser", "timeout"])]
    forget: bool,
}

pub fn run_login(
    profile_arguments: &ProfileArguments,
    arguments: LoginArguments,
) -> anyhow::Result<()> {
    let LoginArguments {
        server,
        no_browser,
        timeout,
        forget,
    } = arguments;
    let (state, profile) = profile_arguments.locate_profile()?;
    let entry = if server.contains("://") {
        ServerEntry {
            url: Some(server),
            ..ServerEntry::default()
        }
    } else {
        let config = profile_arguments.read_config(&profile)?;
        let server_config = config
            .servers
            .into_iter()
            .find(|server_config| server_config.name == server);
        server_config
            .with_context(|| format!("{} has no server `{server}`", profile.file.display()))?
            .entry
    };

    let endpoint = entry.resolve_endpoint(Transport::StreamableHttp)?;
    let (Endpoint::StreamableHttp(remote) | Endpoint::Sse(remote)) = &endpoint else {
        bail!("only a server with a `url` can have a login; a command takes its secrets in `env`")
    };
    let login = entry.create_login(remote, state.path())?;
    let login = login
        .context("the server is given a fixed credential; remove that to log in with OAuth")?;

    let runtime = create_runtime()?;
    if forget {
        let had_tokens = runtime
            .block_on(login.delete_tokens())
            .map_err(anyhow::Error::msg)?;
        print_line(if had_tokens {
            "Deleted the stored tokens."
        } else {
            "No tokens were stored."
        });
        return Ok(());
    }

    let authorization = login.authorize(timeout, |url| {
        print_line(format!(
            "To log in, visit this page in a browser on this machine:\n{url}"
        ));
        if !no_browser && std::io::stdout().is_terminal() {
            open_browser(url.as_str());
        }
    });
    let issuer = runtime
        .block_on(authorization)
        .map_err(|error| anyhow!("cannot log in: {}", log::sanitize_text(&error.to_string())))?;
    print_line(log::sanitize_text(&format!("Logged in with {issuer}.")));
    Ok(())
}

/// Opens `url`, which is passed as one argument, without a shell. A failure is ignored, because
/// `url` has been printed.
fn open_browser(url: &str) {
    let (program, flag) = match std::env::consts::OS {
        "macos" => ("open", None),
        "windows" => ("rundll32", Some("url.dll,FileProtocolHandler")),
        _ => ("xdg-open", None),
    };
    let mut command = Command::new(program);
    let _ = command
        .args(flag)
        .arg(url)
        .stdin(Stdio::null())
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn();
}
