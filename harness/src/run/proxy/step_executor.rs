//! Runs the steps of one proxy check in order, and cleans up after them.

use mcproof_wire::{Reply, RpcError, Transport};

use super::check_state::{CheckState, StepResult};
use super::payload::{render_object, render_payload};
use super::proxy_instance::ProxyInstance;
use super::steps::{calls, input, lists, notifications, processes};
use crate::load::check_definition::CheckDefinition;
use crate::load::steps::proxy::{ClientSideAction, ResponseTemplate, ServerSideAction};
use crate::load::steps::{Step, StepKind, WaitMode};
use crate::transcript::SkipReason;
use crate::transcript::proxy::CheckRecord;

pub struct CheckExecution {
    pub record: CheckRecord,
    /// Whether the next check can use the same proxy process.
    pub is_proxy_usable: bool,
}

/// Runs the steps of `check`, until one of them loses its message or skips the check.
pub async fn run_check(proxy: &mut ProxyInstance, check: &CheckDefinition) -> CheckExecution {
    proxy.clients.log.clear();
    proxy.servers.log.clear();
    let first_received_index = proxy.servers.received.len();
    let mut state = CheckState::new(proxy, check);
    let mut record = CheckRecord::default();
    let mut deferred_notifications = Vec::new();

    for (step_index, step) in check.steps.iter().enumerate() {
        let message = match run_step(&mut state, step).await {
            Ok(message) => message,
            Err(skip_reason) => {
                record.skip_reason = Some(skip_reason);
                break;
            }
        };
        let is_delivered = message.received.is_ok();
        record.steps.push(message);

        if let Some(notification) = state.deferred_notification.take() {
            deferred_notifications.push((step_index, notification));
        } else if !is_delivered {
            state.needs_health_check = true;
            break;
        }
    }
    for (step_index, notification) in deferred_notifications {
        record.steps[step_index].received =
            notifications::wait_for_notification(state.proxy, &notification).await;
    }

    record.traffic.append(&mut state.proxy.clients.log);
    record.traffic.append(&mut state.proxy.servers.log);
    record.traffic.sort_by_key(|line| line.timestamp);

    clean_up(&mut state, first_received_index);
    CheckExecution {
        record,
        is_proxy_usable: check_proxy_health(state).await,
    }
}

async fn run_step(state: &mut CheckState<'_>, step: &Step) -> StepResult {
    match &step.kind {
        StepKind::ProxyClient(client_step) => run_client_action(state, &client_step.action).await,
        StepKind::ProxyServer(server_step) => {
            run_server_action(
                state,
                &server_step.action,
                step.wait == Some(WaitMode::Deferred),
            )
            .await
        }
        _ => Err(SkipReason::blocked("a step has neither `front` nor `back`")),
    }
}

async fn run_client_action(state: &mut CheckState<'_>, action: &ClientSideAction) -> StepResult {
    match action {
        ClientSideAction::Request(request) => calls::send_request(state, request).await,
        ClientSideAction::List(list) => lists::compare_list(state.proxy, *list).await,
        ClientSideAction::Subscribe(subject) => {
            notifications::subscribe_to_changes(state, subject).await
        }
        ClientSideAction::Respond { call, response } => {
            input::send_input_response(
                state,
                state.find_call(call)?,
                render_response(response, &state.marker),
            )
            .await
        }
        ClientSideAction::Cancel(call) => calls::cancel_call(state, state.find_call(call)?).await,
        ClientSideAction::CallUntilAnswered => processes::call_until_answered(state.proxy).await,
        ClientSideAction::CycleClients => processes::cycle_clients(state.proxy).await,
        ClientSideAction::ShutDown => processes::shut_down_proxy(state.proxy).await,
    }
}

/// `is_deferred` is whether the step has `wait: later`.
async fn run_server_action(
    state: &mut CheckState<'_>,
    action: &ServerSideAction,
    is_deferred: bool,
) -> StepResult {
    match action {
        ServerSideAction::Respond {
            call,
            response,
            is_split,
        } => {
            let reply = render_response(response, &state.marker);
            calls::send_response(state, state.find_call(call)?, reply, *is_split).await
        }
        ServerSideAction::Notify {
            call,
            method,
            params,
        } => {
            let params = render_object(params.as_ref(), &state.marker);
            notifications::send_notification(
                state,
                state.find_call(call)?,
                method,
                params,
                is_deferred,
            )
            .await
        }
        ServerSideAction::RequestInput {
            call,
            method,
            params,
        } => {
            let params = render_object(params.as_ref(), &state.marker);
            input::request_input(state, state.find_call(call)?, method, params).await
        }
        ServerSideAction::Change(subject) => {
            notifications::announce_change(state.proxy, subject).await
        }
        ServerSideAction::CompareDescriptor { list, name } => {
            lists::compare_descriptor(state.proxy, *list, name)
        }
        ServerSideAction::CountArrivals(call) => {
            calls::count_arrivals(state, state.find_call(call)?).await
        }
        ServerSideAction::SendProgressBurst(call) => {
            notifications::send_progress_burst(state, state.find_call(call)?).await
        }
        ServerSideAction::RequestRoots(call) => {
            input::request_roots(state, state.find_call(call)?).await
        }
        ServerSideAction::Exit => processes::restart_server(state, Transport::Stdio).await,
        ServerSideAction::ExitDuringCall(call) => {
            processes::exit_during_call(state, state.find_call(call)?).await
        }
        ServerSideAction::ExpireSessions => {
            processes::restart_server(state, Transport::StreamableHttp).await
        }
    }
}

fn render_response(response: &ResponseTemplate, marker: &str) -> Reply {
    match response {
        ResponseTemplate::Result(result) => Ok(render_payload(result, marker)),
        ResponseTemplate::Error(error) => Err(RpcError(render_payload(error, marker))),
    }
}

/// Ends the subscriptions and requests that the steps left open. The check's messages start at
/// `first_received_index`.
fn clean_up(state: &mut CheckState<'_>, first_received_index: usize) {
    for subscription in &state.subscriptions {
        state.proxy.clients.cancel_request(subscription);
    }
    input::reject_pending_input_requests(state);

    let servers = &mut state.proxy.servers;
    servers.held_methods.clear();
    for index in first_received_index..servers.received.len() {
        if servers.received[index].is_held && !servers.is_cancelled(index) {
            servers.send_default_response(index);
        }
    }
}

/// Returns whether the proxy still works. A probe is sent only if a step had a problem or a call is
/// still pending.
async fn check_proxy_health(state: CheckState<'_>) -> bool {
    let CheckState {
        proxy,
        calls,
        mut needs_health_check,
        ..
    } = state;
    if !needs_health_check {
        let open_calls: Vec<_> = calls
            .iter()
            .filter(|call| call.is_open && call.input_request.is_none())
            .collect();
        let have_all_ended = |proxy: &ProxyInstance| {
            open_calls
                .iter()
                .all(|call| proxy.clients.find_response(&call.request).is_some())
        };
        needs_health_check = !proxy.wait_until(proxy.timeout / 10, have_all_ended).await;
    }

    if proxy.stop_reason.is_some() {
        return false;
    }
    if needs_health_check {
        proxy.probe_liveness(0).await
    } else {
        true
    }
}
