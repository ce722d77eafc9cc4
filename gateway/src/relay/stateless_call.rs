//! Sends a call to a modern (stateless) server. For a legacy client, the gateway collects the input
//! for each `input_required` result, and resends the request.

use std::sync::Arc;

use futures_util::FutureExt;
use mcproof_wire::protocol::extension::{self, TASKS};
use mcproof_wire::{RawObject, Revision, RpcError, code};

use super::roots;
use super::routed_request::RoutedRequest;
use super::suspend::CallSuspender;
use crate::downstream::{
    Connection, DownstreamSession, Exchange, OutgoingRequest, RequestFailure, ServerError,
    ServerTask, TaskUpdate,
};
use crate::input;
use crate::request_context::cancellation::InFlightGuard;
use crate::server_error::TaskError;
use crate::translate::result::{Payload, VersionedResponse};

/// How many requests one call may take. Each `input_required` result leads to another.
const MAX_ROUNDS: u32 = 100;

/// What to do after an `input_required` result.
enum NextStep {
    /// Send the request again. Its `params` now have the input responses.
    Retry,
    Respond(VersionedResponse),
}

pub(super) async fn send_to_stateless_server(
    suspender: &CallSuspender,
    session: &Arc<DownstreamSession>,
    connection: &Arc<Connection>,
    request: &mut RoutedRequest<'_>,
) -> Result<VersionedResponse, RequestFailure> {
    let revision = connection.get_revision();
    let caller = request.caller;
    if let Some(roots_result) = request.server.get_roots_result()
        && let Err(error) = roots::replace_client_roots(&mut request.params, roots_result)
    {
        return Ok(VersionedResponse::new(caller.revision, Err(error)));
    }

    let mut previous_exchange: Option<Exchange> = None;
    let mut declares_tasks = false;
    for round in 1..=MAX_ROUNDS {
        let Some(mut in_flight_guard) = InFlightGuard::acquire(caller.cancellation_scope.as_ref())
        else {
            return Ok(VersionedResponse::from_cancellation());
        };
        let mut exchange = Exchange::start(
            connection,
            OutgoingRequest {
                declares_tasks,
                ..request.to_outgoing_request()
            },
        );
        if let Some(previous_exchange) = previous_exchange {
            exchange.continue_from(&previous_exchange);
        }

        let call_timeout = request.server.options.call_timeout.0;
        let response = match &caller.cancellation_scope {
            None => Some(exchange.wait_for_response(call_timeout).await),
            Some(scope) => {
                scope
                    .run_until_cancelled(exchange.wait_for_response(call_timeout))
                    .await
            }
        };
        let outcome = match response {
            Some(Ok(reply)) => reply.and_then(|result| Payload::Raw(result).into_members()),
            Some(Err(failure)) => {
                if let RequestFailure::NotRun(_) = failure {
                    in_flight_guard.mark_finished();
                }
                // After the first round, resending the call would repeat the earlier rounds.
                return Err(if round == 1 {
                    failure
                } else {
                    failure.into_may_have_run()
                });
            }
            None => return Ok(VersionedResponse::from_cancellation()),
        };

        let result_type = outcome
            .as_ref()
            .ok()
            .and_then(|result| result.get("resultType"));
        let is_task = result_type.is_some_and(|result_type| result_type.is_string("task"));
        let needs_input =
            result_type.is_some_and(|result_type| result_type.is_string("input_required"));
        if is_task && let Ok(handle) = &outcome {
            return wait_for_task(suspender, handle, session, in_flight_guard, request)
                .boxed()
                .await;
        }

        in_flight_guard.mark_finished();
        match outcome {
            // The tool runs only as a task, and has not started.
            Err(error)
                if request.is_tool_call()
                    && !declares_tasks
                    && requires_tasks_extension(&error) =>
            {
                declares_tasks = true;
            }
            Ok(interim_result) if needs_input => {
                match handle_input_required(suspender, request, interim_result, revision, round)
                    .boxed()
                    .await?
                {
                    NextStep::Retry => {}
                    NextStep::Respond(response) => return Ok(response),
                }
            }
            outcome => {
                return Ok(VersionedResponse {
                    revision,
                    outcome: outcome.map(Payload::Members),
                    depends_on_input: round > 1,
                });
            }
        }
        previous_exchange = Some(exchange);
    }
    Err(RequestFailure::MayHaveRun(ServerError::TooManyRounds {
        round_count: MAX_ROUNDS,
    }))
}

/// Handles the `interim_result` of `round`, which is written in the server's `revision`.
async fn handle_input_required(
    suspender: &CallSuspender,
    request: &mut RoutedRequest<'_>,
    mut interim_result: RawObject,
    revision: Revision,
    round: u32,
) -> Result<NextStep, RequestFailure> {
    let mut input_requests = interim_result
        .get_object("inputRequests")
        .unwrap_or_default();
    let roots_responses = request.server.answer_roots_requests(&mut input_requests);
    if input_requests.is_empty() && !roots_responses.is_empty() {
        input::set_retry_params(&mut request.params, &interim_result, roots_responses);
        return Ok(NextStep::Retry);
    }

    // A stateless client sends the retry itself.
    if request.caller.is_modern() {
        if !roots_responses.is_empty() {
            roots::hide_roots_requests(&mut interim_result, input_requests, &roots_responses);
        }
        let is_local_server = request.server.entry.command.is_some();
        interim_result.update_member("requestState", |state| {
            suspender
                .get_signer()
                .escape_server_state(state, is_local_server)
        });
        let outcome = Ok(Payload::Members(interim_result));
        return Ok(NextStep::Respond(VersionedResponse {
            revision,
            outcome,
            depends_on_input: round > 1,
        }));
    }

    input::parse_input_requests(&interim_result)
        .map_err(|error| RequestFailure::MayHaveRun(error.into()))?;
    let responses = match input::request_all_inputs(
        &input_requests,
        request.caller,
        revision,
        suspender.input_timeout,
    )
    .await
    {
        Ok(client_responses) => input::merge_responses(client_responses, &roots_responses),
        Err(error) => {
            return Ok(NextStep::Respond(VersionedResponse::new(
                request.call.revision,
                Err(error),
            )));
        }
    };
    if responses.is_empty() {
        input::wait_before_retry(round).await;
    }
    input::set_retry_params(&mut request.params, &interim_result, responses);
    Ok(NextStep::Retry)
}

/// Waits for the task in `handle`, which the server returned instead of a result.
async fn wait_for_task(
    suspender: &CallSuspender,
    handle: &RawObject,
    session: &Arc<DownstreamSession>,
    in_flight_guard: InFlightGuard,
    request: &RoutedRequest<'_>,
) -> Result<VersionedResponse, RequestFailure> {
    let RoutedRequest { call, caller, .. } = *request;
    if !request.is_tool_call() {
        return Err(RequestFailure::MayHaveRun(
            TaskError::NotAToolCall {
                method: call.method.clone(),
            }
            .into(),
        ));
    }
    let mut task = ServerTask::new(handle, session.clone(), in_flight_guard, caller)?;
    if caller.is_modern() {
        return suspender.wait_for_task_or_suspend(task, call, caller).await;
    }

    loop {
        let input_requests = match task.next_update().await? {
            TaskUpdate::Finished(reply) => {
                return Ok(VersionedResponse::new(
                    Revision::NEWEST,
                    reply.map(Payload::Raw),
                ));
            }
            TaskUpdate::InputRequired(input_requests) => input_requests,
        };
        match input::request_all_inputs(
            &input_requests,
            caller,
            Revision::NEWEST,
            suspender.input_timeout,
        )
        .await
        {
            Ok(responses) => task.queue_responses(responses),
            Err(error) => return Ok(VersionedResponse::new(call.revision, Err(error))),
        }
    }
}

fn requires_tasks_extension(error: &RpcError) -> bool {
    if error.code() != Some(code::MISSING_CAPABILITY) {
        return false;
    }
    let required_capabilities = error
        .0
        .get("data")
        .and_then(|data| data.get("requiredCapabilities"));
    required_capabilities.is_some_and(|capabilities| extension::is_declared(&capabilities, TASKS))
}
