//! The steps that test process handling: server restarts, recovery, and leaked server processes.

use http::StatusCode;
use mcproof_wire::Transport;
use mcproof_wire::process::ShutdownStep;
use mcproof_wire::protocol::method::ListKind;
use serde_json::json;

use crate::run::proxy::check_state::{CheckState, StepResult};
use crate::run::proxy::handshake::{connect_client, disconnect_client};
use crate::run::proxy::proxy_instance::ProxyInstance;
use crate::run::proxy::test_clients::RequestHandle;
use crate::transcript::proxy::{DeliveryError, ForwardedMessage};
use crate::transcript::{HandshakeOutcome, SkipReason};

/// How many clients [`cycle_clients`] connects. The proxy leaks processes if each of them leaves
/// one running.
const CYCLED_CLIENT_COUNT: usize = 3;
/// The delay before each retry in [`call_until_answered`] is the timeout divided by the next of
/// these values.
const RETRY_DELAY_DIVISORS: [u32; 3] = [100, 20, 5];

fn require_server_transport(proxy: &ProxyInstance, transport: Transport) -> Result<(), SkipReason> {
    if proxy.servers.get_transport() != transport {
        return Err(SkipReason::not_applicable(format!(
            "the server behind the proxy is not on {transport}"
        )));
    }
    Ok(())
}

/// Skips the check if the proxy has closed its client's connection, which is a valid way to report
/// a lost server.
fn require_client_connection(
    proxy: &ProxyInstance,
    request: &RequestHandle,
) -> Result<(), SkipReason> {
    let status = proxy
        .clients
        .get_exchange(request.client_index, request.stream)
        .and_then(|exchange| exchange.status);
    if proxy.stop_reason.is_some() || status == Some(StatusCode::NOT_FOUND) {
        return Err(SkipReason::not_applicable(
            "the proxy closes its client's connection when it loses its server",
        ));
    }
    Ok(())
}

/// Ends the first server's processes and sessions. The check applies only if the server uses
/// `transport`.
pub async fn restart_server(state: &mut CheckState<'_>, transport: Transport) -> StepResult {
    require_server_transport(state.proxy, transport)?;
    state.needs_health_check = true;

    let server = &mut state.proxy.servers.instances[0];
    let old_processes = server.processes.clone();
    server.restart();
    let have_exited = |proxy: &ProxyInstance| {
        proxy.servers.instances[0]
            .processes
            .is_disjoint(&old_processes)
    };
    state
        .proxy
        .wait_until(state.proxy.timeout, have_exited)
        .await;
    Ok(ForwardedMessage::from_observation(json!({})))
}

/// Exits the stdio server while a call is pending. The outcome is the response that the client
/// receives.
pub async fn exit_during_call(state: &mut CheckState<'_>, call_index: usize) -> StepResult {
    restart_server(state, Transport::Stdio).await?;
    state.calls[call_index].is_open = false;

    let request = &state.calls[call_index].request;
    match state
        .proxy
        .wait_with_probes(|proxy| proxy.clients.find_response(request))
        .await
    {
        Some(Ok(response)) => Ok(ForwardedMessage {
            sent: None,
            received: Ok(response.json),
        }),
        Some(Err(_)) => Err(SkipReason::not_applicable(
            "the proxy ends the call's stream when its server exits",
        )),
        None => {
            require_client_connection(state.proxy, request)?;
            Ok(ForwardedMessage::not_delivered(
                DeliveryError::CallNeverAnswered,
            ))
        }
    }
}

/// Calls the probe tool until a call succeeds, two calls get no response, or the retries are used
/// up. The first calls may fail while the proxy detects the lost server and backs off. The outcome
/// is the last response.
pub async fn call_until_answered(proxy: &mut ProxyInstance) -> StepResult {
    let mut delay_divisors = RETRY_DELAY_DIVISORS.into_iter();
    let mut unanswered_count = 0;
    loop {
        let Some(request) = proxy.send_probe(0) else {
            return Ok(ForwardedMessage::not_delivered(
                DeliveryError::ToolsNotListed,
            ));
        };
        // Send more probes, because a shell pipeline detects that its server has exited only at a
        // later write.
        proxy
            .wait_with_probes(|proxy| proxy.clients.find_response(&request))
            .await;
        let response = proxy.wait_for_response(&request, proxy.timeout / 2).await;
        require_client_connection(proxy, &request)?;

        if proxy.clients.find_response(&request).is_none() {
            unanswered_count += 1;
        }
        let has_succeeded = response
            .as_ref()
            .is_ok_and(|response| response.is_successful_call());
        match delay_divisors.next() {
            Some(divisor) if !has_succeeded && unanswered_count < 2 => {
                proxy.serve_for(proxy.timeout / divisor).await
            }
            _ => {
                return Ok(ForwardedMessage {
                    sent: None,
                    received: response.map(|response| response.json),
                });
            }
        }
    }
}

/// Connects, uses and disconnects several clients. The outcome compares the server process counts
/// before and after.
pub async fn cycle_clients(proxy: &mut ProxyInstance) -> StepResult {
    require_server_transport(proxy, Transport::Stdio)?;
    let count_processes = |proxy: &ProxyInstance| proxy.servers.instances[0].processes.len();
    let initial_count = count_processes(proxy);

    for _ in 0..CYCLED_CLIENT_COUNT {
        let client = proxy.clients.connections.len();
        let HandshakeOutcome::Accepted(_) = connect_client(proxy).await else {
            return Err(SkipReason::not_applicable(
                "the proxy accepts no second client",
            ));
        };
        proxy
            .fetch_list(client, ListKind::TOOLS, proxy.timeout)
            .await;
        proxy.probe_liveness(client).await;
        disconnect_client(proxy, client).await;
    }

    let find_cleanup = |proxy: &ProxyInstance| {
        (count_processes(proxy) < initial_count + CYCLED_CLIENT_COUNT).then_some(())
    };
    let leaks_processes = proxy.wait_with_probes(find_cleanup).await.is_none();
    Ok(ForwardedMessage::from_observation(json!({
        "piles-up": leaks_processes,
        "before": initial_count,
        "after": count_processes(proxy),
    })))
}

/// Shuts the proxy down while its servers ignore the end of their stdin. The outcome lists the
/// leaked processes.
pub async fn shut_down_proxy(proxy: &mut ProxyInstance) -> StepResult {
    require_server_transport(proxy, Transport::Stdio)?;
    // A proxy that starts servers lazily has one to stop only after a call.
    proxy.probe_liveness(0).await;
    proxy.servers.ignores_closed_stdin = true;

    match proxy.shut_down(proxy.timeout / 2).await {
        Some(report)
            if report.shutdown_step != ShutdownStep::Killed
                || report.leaked_processes.is_empty() =>
        {
            Ok(ForwardedMessage::from_observation(
                json!({"left": report.leaked_processes}),
            ))
        }
        _ => Err(SkipReason::blocked(
            "the proxy had to be killed before it had stopped its servers",
        )),
    }
}
