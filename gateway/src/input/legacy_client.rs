//! Sends input requests to a legacy client, and builds the errors for a server whose request cannot
//! be delivered.

use std::fmt::Display;
use std::time::Duration;

use futures_util::future::try_join_all;
use mcproof_wire::transport::server::{OutboundSender, Peer};
use mcproof_wire::{RawObject, Reply, Revision, RpcError, code};

use super::pending_input::PendingInputGuard;
use crate::request_context::{ClientCapabilities, RequestContext};
use crate::translate;

const UNDECLARED_REASON: &str = "the client has not declared the capability for it";

pub fn build_undeliverable_error(method: &str, reason: impl Display) -> RpcError {
    RpcError::internal(format!("The gateway cannot deliver {method}: {reason}"))
}

/// Builds the error for a request that needs an undeclared capability, with the code that a client
/// would use.
pub fn build_undeclared_error(method: &str) -> RpcError {
    let code = if method == "roots/list" {
        code::METHOD_NOT_FOUND
    } else {
        code::INVALID_PARAMS
    };
    RpcError::new(
        code,
        build_undeliverable_error(method, UNDECLARED_REASON).message(),
    )
}

/// Returns true if `peer` is a legacy client whose handshake lacks a capability that this request
/// needs.
pub fn is_capability_undeclared(peer: &Peer, method: &str, params: &RawObject) -> bool {
    let Some(handshake) = peer.handshake() else {
        return false;
    };
    ClientCapabilities::parse(&handshake.capabilities, handshake.revision)
        .find_missing(method, params)
        .is_some()
}

/// Sends one input request to a legacy client, and waits up to `timeout`. `params` is written in
/// `server_revision`.
pub async fn request_input(
    peer: &Peer,
    outbound: &OutboundSender,
    method: &str,
    params: RawObject,
    server_revision: Revision,
    timeout: Duration,
) -> Reply {
    let handshake = peer
        .handshake()
        .ok_or_else(|| build_undeliverable_error(method, "the client has no session"))?;
    if is_capability_undeclared(peer, method, &params) {
        return Err(build_undeliverable_error(method, UNDECLARED_REASON));
    }
    let params =
        translate::input::translate_params(method, params, server_revision, handshake.revision)
            .map_err(|error| build_undeliverable_error(method, error))?;

    let _pending_input = PendingInputGuard::new(peer);
    match tokio::time::timeout(timeout, peer.send_request(outbound, method, Some(&params))).await {
        Ok(reply) => reply,
        Err(_) => {
            let reason = format!(
                "the client did not answer within {}",
                humantime::format_duration(timeout)
            );
            Err(build_undeliverable_error(method, reason))
        }
    }
}

/// Sends all `input_requests` to a legacy client concurrently. Returns the responses under the same
/// keys.
pub async fn request_all_inputs(
    input_requests: &RawObject,
    caller: &RequestContext,
    server_revision: Revision,
    timeout: Duration,
) -> Result<RawObject, RpcError> {
    let pending_responses = input_requests.iter().map(|(key, request)| async move {
        let request = request.to_object().unwrap_or_default();
        let method = request.get_str("method").unwrap_or_default();
        let params = request.get_object("params").unwrap_or_default();
        let response = request_input(
            &caller.peer,
            &caller.outbound,
            &method,
            params,
            server_revision,
            timeout,
        )
        .await?;
        Ok::<_, RpcError>((key.as_str().unwrap_or_default(), response))
    });
    Ok(try_join_all(pending_responses).await?.into_iter().collect())
}
