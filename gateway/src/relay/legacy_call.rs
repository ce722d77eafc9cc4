//! Sends a call to a legacy server, and notifies the caller if its earlier session at that server
//! has ended.

use std::sync::Arc;

use futures_util::FutureExt;

use super::in_flight_call::InFlightCall;
use super::routed_request::RoutedRequest;
use super::state_loss;
use super::suspend::CallSuspender;
use crate::downstream::{self, CallHistory, Connection, DownstreamSession, RequestFailure};
use crate::request_context::cancellation::InFlightGuard;
use crate::translate::result::VersionedResponse;

pub(super) async fn send_to_legacy_server(
    suspender: &CallSuspender,
    session: &Arc<DownstreamSession>,
    connection: &Arc<Connection>,
    request: &RoutedRequest<'_>,
) -> Result<VersionedResponse, RequestFailure> {
    let RoutedRequest {
        call,
        caller,
        server,
        ..
    } = *request;
    if let Some(severity) = caller.log_threshold {
        downstream::lower_log_threshold(connection, severity)
            .boxed()
            .await;
    }
    let Some(mut in_flight_guard) = InFlightGuard::acquire(caller.cancellation_scope.as_ref())
    else {
        return Ok(VersionedResponse::from_cancellation());
    };

    let tracker = &server.state_tracker;
    let history = if request.is_tool_call() {
        server.record_tool_call(caller, connection)
    } else {
        CallHistory::SameConnection
    };
    match history {
        // The loss stays unreported until a result has the notice, because this call may be
        // cancelled.
        CallHistory::Lost(loss) if state_loss::can_report_afterwards(loss, request) => {
            tracker.reset_caller(caller, Some(loss));
        }
        CallHistory::Lost(loss) | CallHistory::LostBeforeCall(loss) => {
            if let CallHistory::Lost(_) = history {
                tracker.mark_reported(caller, loss);
            }
            in_flight_guard.mark_finished();
            return Ok(state_loss::build_not_run_response(loss, &server.name));
        }
        CallHistory::FirstCall | CallHistory::SameConnection => {}
    }

    let mut result = suspender
        .wait_or_suspend(
            InFlightCall::start(session, connection, in_flight_guard, request),
            call,
            caller,
        )
        .await;

    match (history, &mut result) {
        (CallHistory::FirstCall, Err(RequestFailure::NotRun(_))) => {
            tracker.reset_caller(caller, None)
        }
        (CallHistory::Lost(loss), Ok(response)) => {
            let is_reported = state_loss::append_notice(response, loss, &server.name);
            if is_reported {
                server.record_tool_call(caller, connection);
            }
        }
        _ => {}
    }
    result
}
