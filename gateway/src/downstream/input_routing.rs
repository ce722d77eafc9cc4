//! Routes a legacy server's request for input to the right client.
//!
//! A request belongs to the caller that owns the session, and any of that caller's calls in flight
//! can deliver it. On a shared session, the caller is inferred from the calls in flight. If that is
//! ambiguous, the request is rejected.

use std::sync::Arc;
use std::time::Duration;

use mcproof_wire::jsonrpc::frame;
use mcproof_wire::protocol::method::get_input_capability;
use mcproof_wire::support::background;
use mcproof_wire::transport::client::StreamId;
use mcproof_wire::transport::server::{OutboundSender, Peer};
use mcproof_wire::{RawJson, Reply, Revision, RpcError};
use tokio::time::{Instant, timeout};

use super::connection::Connection;
use super::connection_state::{Attribution, CallRef, ExchangeEvent};
use super::roots_state::RootsState;
use super::server_request::{Reassignment, ServerRequest};
use crate::config::RootsSetting;
use crate::input;
use crate::request_context::RequestContext;

/// How many requests a server may have open on one connection.
const MAX_OPEN_SERVER_REQUESTS: usize = 256;
/// How long a request outside any call waits for the client to open its standalone stream.
const CLIENT_STREAM_TIMEOUT: Duration = Duration::from_secs(10);
const NO_CALL_REASON: &str = "no call is in flight, so there is no client to ask";
const SEVERAL_CALLERS_REASON: &str =
    "several callers share this connection, and it does not say which one it is for";

/// The calls that can have caused a request, when they all have the same caller.
struct CandidateCalls {
    /// The context of the most likely call.
    caller: RequestContext,
    /// Most likely first. Never empty.
    call_ids: Vec<u64>,
}

pub(super) fn handle_server_request(
    connection: &Arc<Connection>,
    stream: StreamId,
    id: RawJson,
    method: String,
    params: Option<RawJson>,
) {
    let respond = |reply: Reply| connection.send_message(frame::encode_response(Some(&id), &reply));
    let revision = connection
        .handshake
        .get()
        .map_or(Revision::NEWEST_LEGACY, |handshake| handshake.revision);
    // A stateless server must not send requests, and must not receive responses.
    if revision.is_modern() {
        return;
    }
    if let Some(reply) = build_immediate_reply(connection, &method) {
        return respond(reply);
    }

    let mut state = connection.lock_state();
    let key = frame::normalize_id(&id);
    if state.server_requests.len() >= MAX_OPEN_SERVER_REQUESTS
        || state.server_requests.contains_key(&key)
    {
        let reason =
            format!("its id is in use, or more than {MAX_OPEN_SERVER_REQUESTS} requests are open");
        connection.log_rejection(&method, &reason);
        return respond(Err(input::build_undeliverable_error(&method, &reason)));
    }
    state.server_requests.insert(key, None);

    let mut calls: Vec<_> = state.iter_candidates(stream, |_| true).collect();
    calls.sort_by_key(CallRef::get_rank);
    let attribution = state.attribute_message(stream, calls.iter().copied());
    let candidates = (attribution == Attribution::OneCaller).then(|| CandidateCalls {
        caller: calls[0].caller.clone(),
        call_ids: calls.iter().map(|call| call.id).collect(),
    });
    drop(state);

    let params = params
        .and_then(|params| params.to_object())
        .unwrap_or_default();
    let origin = Arc::<Connection>::downgrade(connection);
    let request = ServerRequest {
        method,
        params,
        revision,
        id,
        origin,
        reassignment: None,
    };
    route_request(
        connection,
        request,
        attribution == Attribution::NoCall,
        candidates,
    );
}

/// Returns the reply to a request that needs no client.
fn build_immediate_reply(connection: &Connection, method: &str) -> Option<Reply> {
    match method {
        "ping" => Some(Ok(RawJson::EMPTY_OBJECT)),
        "roots/list" if connection.server.roots == RootsSetting::Off => {
            Some(Err(input::build_undeclared_error(method)))
        }
        _ if get_input_capability(method).is_none() => {
            Some(Err(RpcError::method_not_found(method)))
        }
        _ => None,
    }
}

/// Sends `request` to a client, or answers it. `candidates` is `None` if no call is in flight
/// (`is_outside_call`), or if the calls in flight belong to several callers.
fn route_request(
    connection: &Connection,
    request: ServerRequest,
    is_outside_call: bool,
    candidates: Option<CandidateCalls>,
) {
    let is_for_roots = request.method == "roots/list";
    // A server that requests roots outside any call keeps them for later calls.
    let server_keeps_roots = is_for_roots && is_outside_call;
    if is_for_roots && let Some(roots) = find_known_roots(connection) {
        if server_keeps_roots || connection.roots.are_unapplied() {
            connection.roots.set_state(RootsState::Sent(Instant::now()));
        }
        return request.respond(&Ok(roots));
    }

    if let Some(candidates) = candidates {
        route_to_caller(connection, request, candidates);
    } else if !is_outside_call {
        reject_request(connection, request, SEVERAL_CALLERS_REASON);
    } else if let Some(peer) = connection.get_client() {
        spawn_forwarding_task(connection, request, peer, None, server_keeps_roots);
    } else if server_keeps_roots {
        // The gateway asks the stateless client before its next call, and then makes the server
        // request roots again.
        connection.roots.set_state(RootsState::Missing);
        request.respond(&Err(input::build_undeliverable_error(
            "roots/list",
            NO_CALL_REASON,
        )));
    } else {
        reject_request(connection, request, NO_CALL_REASON);
    }
}

fn find_known_roots(connection: &Connection) -> Option<RawJson> {
    match connection.server.get_roots_result() {
        Some(roots) => Some(roots.clone()),
        None => connection.get_owner()?.get_client_roots(),
    }
}

fn reject_request(connection: &Connection, request: ServerRequest, reason: &str) {
    connection.log_rejection(&request.method, reason);
    let error = input::build_undeliverable_error(&request.method, reason);
    request.respond(&Err(error));
}

fn route_to_caller(connection: &Connection, request: ServerRequest, candidates: CandidateCalls) {
    if candidates.caller.is_modern() {
        return attach_to_call(connection, request, &candidates);
    }

    // With several calls, the chosen one may be unrelated, and its stream may end before the client
    // reads the request.
    let RequestContext {
        peer, mut outbound, ..
    } = candidates.caller;
    if candidates.call_ids.len() > 1
        && let Some(standalone_stream) = peer.get_standalone_stream()
    {
        outbound = standalone_stream;
    }
    spawn_forwarding_task(connection, request, peer, Some(outbound), false);
}

/// Queues `request` on one of a stateless caller's calls, which returns it in an `input_required`
/// result.
fn attach_to_call(
    connection: &Connection,
    mut request: ServerRequest,
    candidates: &CandidateCalls,
) {
    let mut state = connection.lock_state();
    let all_ids = &candidates.call_ids[..];

    // A suspended call already waits for input, so it is the less likely cause, and its client may
    // never retry.
    let is_active = |id: &&u64| {
        state
            .pending_requests
            .get(id)
            .is_some_and(|call| !call.is_suspended)
    };
    let active_count = all_ids.iter().take_while(is_active).count();
    let preferred_ids = if active_count == 0 {
        all_ids
    } else {
        &all_ids[..active_count]
    };

    // If there is only one preferred call, it gets the request even if its client lacks the
    // capability. The call's error can then name that capability.
    let is_eligible = |id: &&u64| {
        state
            .pending_requests
            .get(id)
            .is_some_and(|call| preferred_ids.len() == 1 || call.can_deliver(&request))
    };
    let call_id = preferred_ids.iter().find(is_eligible);

    if let Some(call) = call_id.and_then(|id| state.pending_requests.get_mut(id))
        && !call.is_finished
    {
        if all_ids.len() > 1 {
            let deadline = Instant::now() + connection.server.shared.input_timeout;
            request.reassignment = Some(Reassignment {
                caller_id: candidates.caller.to_caller_id(),
                deadline,
            });
        }
        return call.push_event(ExchangeEvent::InputRequested(request));
    }

    drop(state);
    let error = input::build_undeclared_error(&request.method);
    request.respond(&Err(error));
}

/// Forwards `request` to a legacy client in the background. With `server_keeps_roots`, calls wait
/// for the response.
fn spawn_forwarding_task(
    connection: &Connection,
    request: ServerRequest,
    peer: Arc<Peer>,
    outbound: Option<OutboundSender>,
    server_keeps_roots: bool,
) {
    let key = frame::normalize_id(&request.id);
    let input_timeout = connection.server.shared.input_timeout;
    let roots = server_keeps_roots.then(|| connection.roots.clone());
    if let Some(roots) = &roots {
        roots.set_state(RootsState::AwaitingClient);
    }

    let forwarding_task = background::spawn(async move {
        let reply = request_from_legacy_client(&peer, outbound, &request, input_timeout).await;
        request.respond(&reply);
        if let Some(roots) = roots {
            roots.set_state(RootsState::Sent(Instant::now()));
        }
    });
    if let Some(task) = connection.lock_state().server_requests.get_mut(&key) {
        *task = Some(forwarding_task);
    }
}

/// Sends `request` on `outbound`, or if that is `None` on the client's standalone stream. Returns
/// the client's reply.
async fn request_from_legacy_client(
    peer: &Peer,
    outbound: Option<OutboundSender>,
    request: &ServerRequest,
    input_timeout: Duration,
) -> Reply {
    let ServerRequest {
        method,
        params,
        revision,
        ..
    } = request;
    if input::is_capability_undeclared(peer, method, params) {
        return Err(input::build_undeclared_error(method));
    }

    let outbound = match outbound {
        Some(outbound) => outbound,
        None => timeout(CLIENT_STREAM_TIMEOUT, peer.wait_for_standalone_stream())
            .await
            .map_err(|_| {
                input::build_undeliverable_error(method, "the client has no stream open")
            })?,
    };
    input::request_input(
        peer,
        &outbound,
        method,
        params.clone(),
        *revision,
        input_timeout,
    )
    .await
}
