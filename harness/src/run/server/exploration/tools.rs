//! The exploration's tool calls: one valid call of each read-only tool, its argument probes, and
//! the repeated calls.

use std::time::Duration;

use serde_json::Value;
use tokio::time::Instant;

use super::file_watch::FileWatcher;
use super::learned_calls::LearnedCallPlanner;
use super::limits::TimeBudget;
use super::timing::CallTimings;
use super::tool_calls::{
    CallOptions, ToolCallResult, call_with_retry, retry_if_unanswered, send_call,
};
use super::tool_selection::CallableTool;
use crate::run::server::connection::ConnectionManager;
use crate::run::server::context::CellContext;
use crate::run::server::session::ClientProfile;
use crate::transcript::{
    ARGUMENT_PROBE_LABELS, Cause, Label, MIN_LONG_CALL_DURATION, VALID_CALL_LABELS,
};

/// If this many valid calls time out before any is answered, the remaining tools are not called.
const MAX_INITIAL_TIMEOUTS: usize = 3;
/// How many rejected calls are repeated without `_meta`, as long as no call has succeeded with it.
const MAX_RETRIES_WITHOUT_META: usize = 3;

/// Returns the tools that can be called without a task, each with its valid arguments.
fn select_callable_tools(tools: &[CallableTool]) -> impl Iterator<Item = (&CallableTool, &Value)> {
    tools
        .iter()
        .filter(|tool| !tool.requires_task())
        .filter_map(|tool| Some((tool, tool.arguments.as_ref()?)))
}

/// Calls each read-only tool with valid, boundary and invalid arguments. Returns the results of the
/// valid calls.
pub async fn explore_tools(
    connection: &mut ConnectionManager<'_>,
    tools: &[CallableTool],
) -> Vec<ToolCallResult> {
    let cell = connection.cell;
    let read_only_tools: Vec<_> = select_callable_tools(tools)
        .filter(|(tool, _)| tool.is_repeatable)
        .collect();
    let mut calls = send_valid_calls(connection, &read_only_tools).await;
    retry_unanswered_calls(connection, &mut calls).await;

    if let Some(first_call) = calls.first()
        && calls.iter().all(|call| call.has_internal_error)
    {
        let example = first_call.error_message.as_deref().unwrap_or_default();
        let message = format!(
            "every valid call returned the error -32603, such as {}: {example}",
            first_call.name
        );
        cell.record_gap(
            VALID_CALL_LABELS,
            Cause::InternalError.with_message(message),
        );
    }

    if cell.sends_argument_probes() {
        send_argument_probes(connection, &read_only_tools, &calls).await;
    } else if !read_only_tools.is_empty() {
        let message =
            "argument probes are sent in one revision only; --exhaustive sends them in each";
        cell.record_gap(
            ARGUMENT_PROBE_LABELS,
            Cause::CoveredElsewhere.with_message(message),
        );
    }
    calls
}

async fn send_valid_calls(
    connection: &mut ConnectionManager<'_>,
    tools: &[(&CallableTool, &Value)],
) -> Vec<ToolCallResult> {
    let cell = connection.cell;
    let policy = &cell.run.call_policy;
    let budget = TimeBudget::new(cell, "tools");
    let mut file_watcher = FileWatcher::new(cell);
    let mut calls: Vec<ToolCallResult> = Vec::new();

    for (tool, arguments) in tools {
        if calls.len() >= MAX_INITIAL_TIMEOUTS
            && calls.iter().all(|call| call.unanswered_request.is_some())
        {
            break;
        }
        if !budget.try_start_item() {
            break;
        }
        if let Some(reason) = policy.find_valid_call_limit(&tool.name) {
            cell.record_gap(VALID_CALL_LABELS, reason);
            continue;
        }

        let call = send_valid_call(connection, &mut file_watcher, tool, arguments, &calls).await;
        calls.push(call);
    }

    let mut planner = LearnedCallPlanner::new(cell, tools);
    while let Some(session) = connection.get_current_session()
        && let Some(planned) = planner.plan_call(&session.transcript, &calls)
    {
        let call = send_valid_call(
            connection,
            &mut file_watcher,
            planned.tool,
            &planned.arguments,
            &calls,
        )
        .await;
        if call.has_succeeded || call.unanswered_request.is_some() {
            calls[planned.call_index] = ToolCallResult {
                has_learned_arguments: true,
                ..call
            };
        }
    }
    calls
}

/// Sends one valid call, after the valid `calls` of other tools.
async fn send_valid_call(
    connection: &mut ConnectionManager<'_>,
    file_watcher: &mut FileWatcher,
    tool: &CallableTool,
    arguments: &Value,
    calls: &[ToolCallResult],
) -> ToolCallResult {
    let cell = connection.cell;
    let policy = &cell.run.call_policy;
    let options = CallOptions {
        progress_token: Some(format!("progress-{}", calls.len()).into()),
        log_level: Some("debug"),
    };
    file_watcher.begin_call(cell, tool);
    let mut call = send_call(connection, Label::Call, &tool.name, arguments, options).await;

    let is_meta_untested = calls.len() < MAX_RETRIES_WITHOUT_META
        && calls.iter().all(|earlier| !earlier.has_succeeded);
    let is_unexplained_refusal =
        call.is_refused && !call.is_access_error && !call.is_missing_capability;
    if is_meta_untested && is_unexplained_refusal {
        call = retry_without_meta(connection, call).await;
    }
    policy.record_valid_call(&tool.name, call.is_access_error, call.has_succeeded);

    if call.unanswered_request.is_some() {
        // The tool may still block the server's only thread, or have a subprocess that reads
        // the server's stdin.
        connection.close().await;
    } else if let Some(elapsed) = call.elapsed {
        file_watcher.end_call(connection, tool, arguments).await;
        if elapsed >= MIN_LONG_CALL_DURATION && !call.is_access_error {
            call.elapsed = Some(measure_tool_time(connection, &call, elapsed).await);
        }
    }
    call
}

/// Repeats a rejected call without `_meta`. If that succeeds, later calls omit it. The `tolerance/`
/// checks report the defect.
async fn retry_without_meta(
    connection: &mut ConnectionManager<'_>,
    refused_call: ToolCallResult,
) -> ToolCallResult {
    let call = send_call(
        connection,
        Label::Call,
        &refused_call.name,
        &refused_call.arguments,
        CallOptions::default(),
    )
    .await;
    if !call.has_succeeded {
        return refused_call;
    }
    connection.cell.run.call_policy.omits_meta.set(true);
    call
}

/// Retries each call that timed out, with no other connection open and with a longer timeout. If no
/// call gets a response, the cause is more likely the server's environment than a tool, so the
/// calls are left unchecked.
async fn retry_unanswered_calls(
    connection: &mut ConnectionManager<'_>,
    calls: &mut [ToolCallResult],
) {
    let cell = connection.cell;
    let mut has_any_response = calls.iter().any(ToolCallResult::is_answered);
    let mut has_retried = false;

    for call in calls
        .iter_mut()
        .filter(|call| call.unanswered_request.is_some())
    {
        if has_any_response || !has_retried {
            retry_if_unanswered(connection, call, has_any_response).await;
        }
        has_retried = true;
        has_any_response |= call.is_answered();
        if has_any_response {
            disable_if_slow(cell, call);
        }
    }

    if has_retried && !has_any_response {
        let reason = Cause::Timeout
            .with_message("no valid call got a response; raise --timeout if the tools are slow");
        cell.run.call_policy.disable_all_tools(reason.clone());
        cell.record_gap(VALID_CALL_LABELS, reason);
    }
}

/// Prevents further calls of a tool that exceeded the timeout, unless the run is exhaustive.
fn disable_if_slow(cell: &CellContext<'_>, call: &ToolCallResult) {
    let is_slow = call
        .elapsed
        .is_none_or(|elapsed| elapsed > cell.run.settings.timeout);
    if is_slow && !cell.run.is_exhaustive() {
        let reason = Cause::CoveredElsewhere
            .with_message("it took longer than --timeout, so it is called only once");
        cell.run.call_policy.disable_tool(&call.name, reason);
    }
}

/// Repeats a slow call until it is clear how much of `first_duration` the tool itself takes, and
/// returns that time.
async fn measure_tool_time(
    connection: &mut ConnectionManager<'_>,
    call: &ToolCallResult,
    first_duration: Duration,
) -> Duration {
    let policy = &connection.cell.run.call_policy;
    let Some(probe_duration) = measure_liveness_probe(connection).await else {
        return first_duration;
    };
    let mut timings = CallTimings::new(first_duration, probe_duration);

    while !timings.is_conclusive() && policy.find_valid_call_limit(&call.name).is_none() {
        let repeat = send_call(
            connection,
            Label::RepeatedCall,
            &call.name,
            &call.arguments,
            CallOptions::default(),
        )
        .await;
        if let Some(unanswered) = repeat.unanswered_request {
            // The first call was answered, so this timeout only shows that the duration varies.
            unanswered.discard(connection).await;
            break;
        }
        // A different outcome, such as a rate limit error, does not show how long the tool's work
        // takes.
        if repeat.has_succeeded != call.has_succeeded {
            break;
        }

        let Some(call_duration) = repeat.elapsed else {
            break;
        };
        let Some(probe_duration) = measure_liveness_probe(connection).await else {
            break;
        };
        timings.add_sample(call_duration, probe_duration);
    }
    timings.get_tool_time()
}

/// Returns the response time of a liveness probe, or `None` if it fails.
async fn measure_liveness_probe(connection: &mut ConnectionManager<'_>) -> Option<Duration> {
    let session = connection.get_live_session().await.ok()?;
    let start = Instant::now();
    let failure = session.probe_liveness(session.timeout).await;
    failure.is_none().then(|| start.elapsed())
}

async fn send_argument_probes(
    connection: &mut ConnectionManager<'_>,
    tools: &[(&CallableTool, &Value)],
    valid_calls: &[ToolCallResult],
) {
    let has_only_timeouts =
        !valid_calls.is_empty() && !valid_calls.iter().any(ToolCallResult::is_answered);
    if has_only_timeouts {
        return;
    }

    let cell = connection.cell;
    let budget = TimeBudget::new(cell, "argument probes");
    for (tool, arguments) in tools {
        let valid_call = valid_calls.iter().find(|call| call.name == tool.name);
        // A tool that hangs or crashes already has a finding.
        if valid_call.is_some_and(|call| !call.is_answered()) {
            continue;
        }
        if !budget.try_start_item() {
            return;
        }

        let elapsed = valid_call.and_then(|call| call.elapsed);
        let is_slow = elapsed.is_some_and(|elapsed| elapsed >= cell.run.settings.timeout / 5);
        send_tool_argument_probes(connection, tool, arguments, is_slow).await;
    }
}

async fn send_tool_argument_probes(
    connection: &mut ConnectionManager<'_>,
    tool: &CallableTool,
    valid_arguments: &Value,
    is_slow: bool,
) {
    let cell = connection.cell;
    let policy = &cell.run.call_policy;
    for probe in tool.generate_probes(cell, valid_arguments) {
        // A slow tool gets only the probes that it should reject without doing its work.
        if is_slow
            && !matches!(
                probe.label,
                Label::CallWithMissingArgument | Label::CallWithWrongType
            )
        {
            continue;
        }
        let limit = if probe.is_valid() {
            policy.find_valid_call_limit(&tool.name)
        } else {
            policy.find_invalid_call_limit()
        };
        if let Some(reason) = limit {
            cell.record_gap(ARGUMENT_PROBE_LABELS, reason);
            continue;
        }

        let mut call = send_call(
            connection,
            probe.label,
            &tool.name,
            &probe.arguments,
            CallOptions::default(),
        )
        .await;
        if is_slow && let Some(unanswered) = call.unanswered_request.take() {
            // This timeout cannot be distinguished from a slow tool that accepted the arguments.
            unanswered.discard(connection).await;
            return;
        }

        retry_if_unanswered(connection, &mut call, true).await;
        if call.is_access_error {
            policy.record_probe_access_error();
        }
        if call.is_access_error || !call.is_answered() {
            return;
        }
    }
}

/// Repeats the calls that sent notifications, without requesting progress or log messages.
pub async fn repeat_notifying_calls(
    connection: &mut ConnectionManager<'_>,
    calls: &[ToolCallResult],
) {
    let cell = connection.cell;
    let max_duration = cell.run.settings.timeout / 2;
    // The calls with no level come first, because a stateless server might wrongly keep the level
    // of an earlier call.
    let log_levels = if cell.revision.is_modern() {
        &[None, Some("emergency")][..]
    } else {
        &[None]
    };

    for &log_level in log_levels {
        for call in calls {
            let is_fast = call.elapsed.is_some_and(|elapsed| elapsed < max_duration);
            if call.has_notifications
                && is_fast
                && cell
                    .run
                    .call_policy
                    .find_valid_call_limit(&call.name)
                    .is_none()
            {
                let options = CallOptions {
                    log_level,
                    ..CallOptions::default()
                };
                call_with_retry(
                    connection,
                    Label::CallAtHighLogLevel,
                    &call.name,
                    &call.arguments,
                    options,
                )
                .await;
            }
        }
    }
}

/// Calls each tool once as a client that accepts input requests. This includes the tools that
/// `--call-tool` names. For a tool that is skipped, the returned list has its result from
/// `earlier_calls`.
pub async fn explore_tools_with_input(
    connection: &mut ConnectionManager<'_>,
    tools: &[CallableTool],
    earlier_calls: &[ToolCallResult],
) -> Vec<ToolCallResult> {
    let cell = connection.cell;
    let budget = TimeBudget::new(cell, "tools");
    let mut calls = Vec::new();

    for (tool, arguments) in select_callable_tools(tools) {
        let earlier_call = earlier_calls.iter().find(|call| call.name == tool.name);
        if tool.is_repeatable && !try_start_second_call(cell, &budget, tool, earlier_call) {
            calls.extend(earlier_call.cloned());
            continue;
        }

        let learned_call = earlier_call.filter(|call| call.has_learned_arguments);
        let arguments = learned_call.map_or(arguments, |call| &call.arguments);
        let options = CallOptions {
            progress_token: Some(calls.len().into()),
            log_level: (!tool.is_repeatable).then_some("debug"),
        };
        let call = if tool.is_repeatable {
            call_with_retry(
                connection,
                Label::CallWithClientCapabilities,
                &tool.name,
                arguments,
                options,
            )
            .await
        } else {
            // Waiting for a connection while holding the lock could deadlock, so the connection is
            // opened first.
            let _ = connection.get_live_session().await;
            let _guard = cell.run.side_effect_lock.lock().await;
            send_call(
                connection,
                Label::CallWithClientCapabilities,
                &tool.name,
                arguments,
                options,
            )
            .await
        };
        cell.run.call_policy.record_valid_call(
            &tool.name,
            call.is_access_error,
            call.has_succeeded,
        );
        calls.push(ToolCallResult {
            is_repeatable: tool.is_repeatable,
            ..call
        });
    }
    calls
}

/// Returns whether to call a read-only tool again after `earlier_call`. If not, it records any
/// resulting coverage gap.
fn try_start_second_call(
    cell: &CellContext<'_>,
    budget: &TimeBudget<'_>,
    tool: &CallableTool,
    earlier_call: Option<&ToolCallResult>,
) -> bool {
    if let Some(reason) = cell.run.call_policy.find_valid_call_limit(&tool.name) {
        cell.record_gap(&[Label::CallWithClientCapabilities], reason);
        return false;
    }

    // In a stateless revision, the checks of input requests need this call even if the tool works
    // without input.
    let works_without_input =
        earlier_call.is_some_and(|call| call.has_succeeded && !call.has_requested_input);
    if works_without_input && !cell.sends_argument_probes() && !cell.revision.is_modern() {
        let reason =
            Cause::CoveredElsewhere.with_message("these calls are made in another revision");
        cell.record_gap(&[Label::CallWithClientCapabilities], reason);
        return false;
    }

    let max_duration = cell.run.settings.timeout / 2;
    let is_slow =
        earlier_call.is_some_and(|call| call.elapsed.is_none_or(|elapsed| elapsed > max_duration));
    !is_slow && budget.try_start_item()
}

/// Repeats the read-only `calls` that needed input, as a client that declines every input request.
pub async fn repeat_calls_and_decline_input(cell: &CellContext<'_>, calls: &[ToolCallResult]) {
    let mut connection =
        ConnectionManager::new(cell, ClientProfile::DeclinesInput).with_get_stream();
    for call in calls {
        if call.is_repeatable && (call.has_requested_input || call.is_missing_capability) {
            call_with_retry(
                &mut connection,
                Label::CallWithDeclinedInput,
                &call.name,
                &call.arguments,
                CallOptions::default(),
            )
            .await;
        }
    }
    connection.close().await;
}
