//! Starts a proxy with its mock servers, connects the first client, and fetches the initial lists.

use std::time::Duration;

use mcproof_wire::process::{ChildProcess, CommandSpec};
use mcproof_wire::protocol::method::ListKind;
use mcproof_wire::transport::client::Endpoint;
use mcproof_wire::{Revision, RevisionRange};
use tokio::net::TcpStream;
use tokio::time::Instant;

use super::handshake::{build_spawn_error, connect_client};
use super::mock_items::MOCK_ITEMS;
use super::mock_server::MockServer;
use super::mock_servers::MockServers;
use super::proxy_instance::ProxyInstance;
use super::target::{ProxyRunError, ProxyTarget};
use super::test_clients::TestClients;
use super::traffic_limiter::TrafficLimiter;
use crate::mock_server::{MockTransport, reserve_free_port, write_config};
use crate::run::server::RunMemory;
use crate::temporary::create_temporary_directory;
use crate::transcript::{HandshakeOutcome, StartupError, StartupErrorKind, has_capability};

/// The bounds of the interval between attempts to connect to a starting HTTP proxy.
const MIN_POLL_INTERVAL: Duration = Duration::from_millis(5);
const MAX_POLL_INTERVAL: Duration = Duration::from_millis(50);

/// Starts the proxy with mock servers that support `server_revisions`, and connects a client that
/// uses `revision`.
pub async fn start_proxy(
    target: &ProxyTarget,
    revision: Revision,
    server_revisions: RevisionRange,
    memory: &RunMemory,
) -> Result<(ProxyInstance, HandshakeOutcome), ProxyRunError> {
    let placeholder = target.find_server_placeholder()?;
    let mut servers = Vec::new();
    for items in &MOCK_ITEMS[..placeholder.server_count] {
        let transport =
            MockTransport::open(placeholder.transport, &target.mcproof_executable).await?;
        servers.push(MockServer::new(transport, items.clone()));
    }

    let config_directory = create_temporary_directory()?;
    let named_servers = servers
        .iter()
        .map(|server| (server.items.server_name.as_str(), &server.router.transport));
    let config_path = write_config(config_directory.path(), named_servers)?;
    let port = if target.uses_dynamic_port() {
        reserve_free_port().await?
    } else {
        0
    };
    let command = target.expand_command(&servers[0].router.transport, &config_path, port);

    let endpoint = target.build_endpoint(&command, port)?;
    let clients = TestClients::new(
        endpoint,
        revision,
        memory.inbound.clone(),
        TrafficLimiter::new(&memory.retained),
    );
    let servers = MockServers::new(
        servers,
        server_revisions,
        TrafficLimiter::new(&memory.retained),
    );
    let mut proxy = ProxyInstance::new(clients, servers, target.timeout, config_directory);

    let handshake = match start_http_process(&mut proxy, &command).await {
        Ok(()) => connect_client(&mut proxy).await,
        Err(error) => HandshakeOutcome::Failed(error),
    };
    if let HandshakeOutcome::Accepted(result) = &handshake {
        proxy.clients.transcript.handshake_result = result.clone();
        for list in ListKind::ALL {
            if list == ListKind::TOOLS || has_capability(result, list.capability) {
                let list_result = proxy.fetch_list(0, list, proxy.get_startup_timeout()).await;
                proxy.initial_lists.insert(list, list_result);
            }
        }
    }
    Ok((proxy, handshake))
}

/// Starts an HTTP proxy, and waits until it listens. A stdio proxy is started later, by its
/// client's transport.
async fn start_http_process(
    proxy: &mut ProxyInstance,
    command: &CommandSpec,
) -> Result<(), StartupError> {
    let (Endpoint::StreamableHttp(remote) | Endpoint::Sse(remote)) = &proxy.clients.endpoint else {
        return Ok(());
    };
    let addresses = remote.url.socket_addrs(|| None);
    let addresses = addresses
        .map_err(|error| StartupError::new(StartupErrorKind::ClosedPort, error.to_string()))?;
    if TcpStream::connect(&*addresses).await.is_ok() {
        let detail =
            "another program already listens at --url; use {port} in --url and in the command";
        return Err(StartupError::new(StartupErrorKind::ClosedPort, detail));
    }

    let (child, stdin, mut stdout) =
        ChildProcess::spawn(command).map_err(|error| build_spawn_error(command, &error))?;
    child.on_shutdown(move || drop(stdin));
    tokio::spawn(async move { tokio::io::copy(&mut stdout, &mut tokio::io::sink()).await });
    proxy.child = Some(child);

    let timeout = proxy.get_startup_timeout();
    let started_at = Instant::now();
    while TcpStream::connect(&*addresses).await.is_err() {
        // Keep serving, because some proxies listen only after their servers have responded.
        proxy
            .serve_for((started_at.elapsed() / 10).clamp(MIN_POLL_INTERVAL, MAX_POLL_INTERVAL))
            .await;
        if let Some(stop_reason) = &proxy.stop_reason {
            return Err(StartupError::new(
                StartupErrorKind::ExitBeforeInitialization,
                stop_reason.to_string(),
            ));
        }
        if started_at.elapsed() > timeout {
            let detail = format!(
                "nothing listened at --url within {}",
                humantime::format_duration(timeout)
            );
            return Err(StartupError::new(StartupErrorKind::ClosedPort, detail));
        }
    }
    Ok(())
}
