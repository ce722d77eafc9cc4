//! Connects to a request's server, chooses the code path for its era, and resends the request when
//! that is safe.

use std::sync::Arc;
use std::time::{Duration, Instant};

use futures_util::FutureExt;
use mcproof_wire::protocol::method::ListKind;
use mcproof_wire::transport::server::Peer;
use mcproof_wire::{RawJson, RpcError, code};

use super::routed_request::RoutedRequest;
use super::suspend::CallSuspender;
use super::{legacy_call, roots, stateless_call};
use crate::cache::ListKey;
use crate::downstream::{self, RequestFailure, ServerError};
use crate::input::remove_retry_params;
use crate::input::request_state::{self, RequestStateSigner};
use crate::request_context::RequestContext;
use crate::translate::result::VersionedResponse;

pub struct Forwarder {
    suspender: CallSuspender,
}

impl Forwarder {
    pub fn new(input_timeout: Duration, signer: Arc<RequestStateSigner>) -> Self {
        Self {
            suspender: CallSuspender::new(input_timeout, signer),
        }
    }

    /// Sends `request` to its server, and returns the response. Fails only if the server did not
    /// respond, or if the client's roots are invalid. An error from the server is inside the
    /// response.
    pub async fn forward_request(
        &self,
        request: RoutedRequest<'_>,
    ) -> Result<VersionedResponse, RpcError> {
        let started_at = Instant::now();
        let project_caller;
        // Rebinding shortens the lifetime, so that the request can borrow `project_caller`.
        let mut request = request;
        let can_ask_for_roots = roots::can_ask_for_roots(&request);
        let client_roots = if can_ask_for_roots {
            roots::read_client_roots(request.call)?
        } else {
            None
        };

        // One token can be used with different roots, and a legacy server keeps its roots. So each
        // set of roots (a project) has its own session.
        if can_ask_for_roots
            && !request.caller.is_single_client
            && has_legacy_server(&request).boxed().await?
        {
            let Some(roots) = client_roots.clone() else {
                return Ok(roots::build_roots_required_response());
            };
            project_caller = RequestContext {
                roots: Some(roots),
                ..request.caller.clone()
            };
            request.caller = &project_caller;
        }

        // The gateway offers no 2025-11-25 tasks, and only a stateless client may send a retry.
        request.params.remove("task");
        if !request.caller.is_modern() {
            remove_retry_params(&mut request.params);
        }

        let result = self.send_request(&mut request, client_roots.as_ref()).await;
        request
            .server
            .metrics
            .call_durations
            .observe(started_at.elapsed().as_secs_f64());
        result.map_err(|failure| report_failure(&request, failure))
    }

    /// Sends `request`. Sends it once more if the server certainly did not run it, and a second
    /// attempt can succeed.
    async fn send_request(
        &self,
        request: &mut RoutedRequest<'_>,
        client_roots: Option<&RawJson>,
    ) -> Result<VersionedResponse, RequestFailure> {
        let mut has_gateway_state = false;
        if request.caller.is_modern() {
            request.params.update_member("requestState", |state| {
                has_gateway_state = request_state::is_gateway_state(state);
                request_state::unescape_server_state(state)
            });
        }

        let mut may_resend = true;
        loop {
            let (session, mut connection) = request.server.connect(request.caller).await?;
            let is_modern_server = connection.is_modern();

            // A legacy server has no retries, so a retry is for a call that is suspended in the
            // gateway.
            if request.caller.is_modern() && (has_gateway_state || !is_modern_server) {
                let is_retry = remove_retry_params(&mut request.params);
                if is_retry {
                    drop(session);
                    match self
                        .suspender
                        .resume_call(request.call, request.caller)
                        .boxed()
                        .await
                    {
                        Some(result) => return result,
                        None => continue,
                    }
                }
            }

            let result = if is_modern_server {
                stateless_call::send_to_stateless_server(
                    &self.suspender,
                    &session,
                    &connection,
                    request,
                )
                .await
            } else {
                if connection.roots.is_request_expected() {
                    downstream::wait_for_roots_request(&session, &connection)
                        .boxed()
                        .await;
                }
                if client_roots.is_none()
                    && roots::must_ask_for_roots(request, &session, &connection)
                {
                    return Ok(roots::build_roots_required_response());
                }
                if client_roots.is_some() || connection.roots.are_unapplied() {
                    connection = downstream::wait_for_roots(&session, client_roots)
                        .boxed()
                        .await?;
                }
                legacy_call::send_to_legacy_server(&self.suspender, &session, &connection, request)
                    .await
            };
            session.reset_idle_time();

            match result {
                Err(RequestFailure::NotRun(_)) if may_resend && !connection.is_open() => {}
                Ok(VersionedResponse {
                    outcome: Err(error),
                    revision,
                    ..
                }) if revision.is_modern() && error.code() == Some(code::HEADER_MISMATCH) => {
                    // The gateway wrote the headers, so the client cannot fix this error. The tool
                    // may have changed.
                    if !may_resend || !request.is_tool_call() {
                        return Err(RequestFailure::NotRun(ServerError::HeadersRejected {
                            message: error.message(),
                        }));
                    }
                    refetch_tool(request).boxed().await?;
                }
                result => return result,
            }
            may_resend = false;
        }
    }

    /// Cancels the suspended call that last returned `input_required` for `request_id`. A client
    /// may send its cancellation before it receives that result, and then never retries.
    pub fn cancel_suspended_call(&self, peer: &Peer, request_id: &RawJson) {
        self.suspender.cancel_call(peer, request_id);
    }
}

async fn has_legacy_server(request: &RoutedRequest<'_>) -> Result<bool, RpcError> {
    let server = request.server;
    let (_session, connection) = server
        .connect(request.caller)
        .await
        .map_err(|failure| server.build_error(failure))?;
    Ok(!connection.is_modern())
}

/// Replaces `request.tool` with the server's current definition.
async fn refetch_tool(request: &mut RoutedRequest<'_>) -> Result<(), RequestFailure> {
    let session = request.server.get_session(request.caller)?;
    let tools = session
        .fetch_list(ListKey::new(ListKind::TOOLS, request.caller))
        .wait()
        .await;
    request.tool = tools.ok().and_then(|tools| {
        tools
            .get_permitted(&request.params.get_str("name")?)
            .cloned()
    });
    Ok(())
}

/// Counts `failure`, and builds the client's error. If the session has ended, the error also
/// reports the lost state.
fn report_failure(request: &RoutedRequest<'_>, failure: RequestFailure) -> RpcError {
    let server = request.server;
    server.metrics.failures.inc();

    let failure = match failure {
        RequestFailure::MayHaveRun(cause) if request.is_tool_call() => {
            match server.state_tracker.take_loss(request.caller) {
                Some(_) => RequestFailure::MayHaveRun(ServerError::StateLost(Box::new(cause))),
                None => RequestFailure::MayHaveRun(cause),
            }
        }
        failure => failure,
    };
    server.build_error(failure)
}
