//! `gateway serve`: serves clients on stdio or HTTP.

use std::net::{Ipv4Addr, SocketAddr, ToSocketAddrs};

use anyhow::{Context, anyhow};

use super::profile::{ModelArguments, ProfileArguments};
use super::runtime::run_with_gateway;
use super::signals::wait_for_signal;
use crate::listener::http::ListenerConfig;
use crate::replica::{Replica, ReplicaOptions};
use crate::route::Exposure;
use crate::{listener, log};

#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:
  mcproof gateway serve
  mcproof gateway serve --config servers.json --expose direct
  mcproof gateway serve --profile work --http 8080")]
pub struct ServeArguments {
    /// Serve Streamable HTTP at /mcp instead of stdio. A port alone means 127.0.0.1
    #[arg(long, value_name = "ADDR", value_parser = parse_address)]
    http: Option<SocketAddr>,
    /// Which tools to list
    #[arg(long, default_value = "meta")]
    expose: Exposure,
    /// Run as one of several replicas that share this Redis or Valkey store. It needs
    /// MCPROOF_SEALING_KEY
    #[arg(
        long,
        value_name = "URL",
        env = "MCPROOF_STORE",
        hide_env_values = true
    )]
    store: Option<String>,
    #[command(flatten)]
    model: ModelArguments,
}

/// Parses `PORT` or `HOST:PORT`. If the host has several addresses, an IPv4 address is preferred.
fn parse_address(text: &str) -> anyhow::Result<SocketAddr> {
    if let Ok(port) = text.trim_start_matches(':').parse() {
        return Ok((Ipv4Addr::LOCALHOST, port).into());
    }

    let addresses: Vec<_> = text
        .to_socket_addrs()
        .map_err(|_| anyhow!("expected PORT or HOST:PORT"))?
        .collect();
    let ipv4_address = addresses.iter().find(|address| address.is_ipv4());
    ipv4_address
        .or(addresses.first())
        .copied()
        .context("the host has no address")
}

pub fn run_serve(
    profile_arguments: &ProfileArguments,
    arguments: ServeArguments,
) -> anyhow::Result<()> {
    let ServeArguments {
        http,
        expose,
        store,
        model,
    } = arguments;
    let _log_writer = log::LogWriterGuard::start();

    let is_single_client = http.is_none();
    let mut options = profile_arguments.build_gateway_options(model, expose, is_single_client)?;
    for warning in options.config.list_unset_variable_warnings() {
        tracing::warn!("{warning}");
    }

    let settings = &options.config.settings;
    options.replica =
        ReplicaOptions::resolve(store, settings, profile_arguments.get_profile_name())?
            .map(Replica::new);
    let listener_config = http
        .map(|address| ListenerConfig::new(address, settings))
        .transpose()?;

    run_with_gateway(options, async |gateway| {
        match listener_config {
            Some(config) => listener::http::serve(gateway, config, wait_for_signal()).await?,
            None => listener::serve_stdio(gateway, wait_for_signal()).await?,
        }
        Ok(())
    })
}
