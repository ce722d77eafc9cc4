//! Derives variables from the requests that succeeded in the exploration: the slowest call, a
//! request with a large response, and calls to send concurrently.

use std::cmp::Reverse;
use std::collections::HashSet;
use std::time::Duration;

use indexmap::IndexMap;
use serde_json::{Map, Value, json};

use super::inventory::ServerInventory;
use super::tool_calls::build_call_params;
use crate::run::server::connection::ConnectionManager;
use crate::run::server::context::CellContext;
use crate::run::server::variables::Variables;
use crate::transcript::{Cause, Label, SkipReason, Transcript};

/// The capacity of a pipe on Linux and macOS. A larger response takes more than one write.
const PIPE_CAPACITY_BYTES: usize = 64 * 1024;
/// The maximum number of calls in flight at once.
const MAX_CONCURRENT_CALLS: usize = 10;
/// The limit on the sum of the response times of the concurrent calls.
const MAX_TOTAL_CALL_TIME: Duration = Duration::from_secs(2);

/// A request that succeeded, and may be sent again.
struct RecordedRequest {
    method: String,
    /// The parameters without `_meta`.
    params: Value,
    response_time: Duration,
    result_size: usize,
}

/// Adds the variables from the traffic of `connection` and of the cell's closed connections.
pub fn add_recorded_request_variables(
    variables: &mut Variables,
    connection: &mut ConnectionManager<'_>,
    inventory: &ServerInventory,
) {
    let cell = connection.cell;
    let mut tool_names = inventory.collect_read_only_names();
    tool_names.retain(|name| cell.run.call_policy.find_valid_call_limit(name).is_none());
    // A call that requested input would wait for the client again.
    for call in inventory
        .calls
        .iter()
        .filter(|call| call.has_requested_input)
    {
        tool_names.remove(&call.name);
    }

    let mut requests = Vec::new();
    for transcript in cell.transcripts.borrow().iter() {
        requests.extend(collect_requests(transcript, &tool_names));
    }
    if let Some(session) = connection.get_current_session() {
        requests.extend(collect_requests(&session.transcript, &tool_names));
    }

    variables.set_or_skip(
        "slowest-call",
        find_slowest_call(inventory, &tool_names, cell.run.settings.timeout),
        "no read-only tool gave a result in time",
    );

    let large_request = requests
        .iter()
        .filter(|request| request.result_size > PIPE_CAPACITY_BYTES)
        .max_by_key(|request| request.result_size);
    variables.set_or_skip(
        "large-request",
        large_request.map(|request| json!({"method": request.method, "params": request.params})),
        "no response is larger than 64 KiB",
    );

    add_concurrent_calls(variables, cell, &requests);
}

fn collect_requests(transcript: &Transcript, tool_names: &HashSet<String>) -> Vec<RecordedRequest> {
    let mut requests = Vec::new();
    for (index, exchange) in transcript.exchanges.iter().enumerate() {
        let is_repeatable = match exchange.label {
            Label::List | Label::Read | Label::Prompt => true,
            Label::Call | Label::CallWithAllArguments | Label::CallWithBoundaryValues => exchange
                .subject
                .as_ref()
                .is_some_and(|name| tool_names.contains(name)),
            _ => false,
        };
        let mut params: Map<_, _> = exchange
            .get_params()
            .as_object()
            .cloned()
            .unwrap_or_default();
        params.shift_remove("_meta");
        // These members are valid only for the process that issued them.
        let is_stateful = ["cursor", "requestState", "inputResponses"]
            .iter()
            .any(|key| params.contains_key(*key));

        if is_repeatable && !is_stateful && transcript.has_succeeded(index) {
            requests.push(RecordedRequest {
                method: exchange.method().into(),
                params: params.into(),
                response_time: transcript.get_response_time(index).unwrap_or_default(),
                result_size: transcript.get_result_size(index),
            });
        }
    }
    requests
}

/// Returns the parameters of the slowest call that is shorter than `max_duration`, with its
/// duration as `ms`.
fn find_slowest_call(
    inventory: &ServerInventory,
    tool_names: &HashSet<String>,
    max_duration: Duration,
) -> Option<Value> {
    let call = inventory
        .calls
        .iter()
        .filter(|call| call.has_succeeded && tool_names.contains(&call.name))
        .filter(|call| call.elapsed < Some(max_duration))
        .max_by_key(|call| call.elapsed)?;

    let mut params = build_call_params(&call.name, &call.arguments);
    params["ms"] = json!(call.elapsed?.as_millis() as u64);
    Some(params)
}

fn add_concurrent_calls(
    variables: &mut Variables,
    cell: &CellContext<'_>,
    requests: &[RecordedRequest],
) {
    // Only the argument probes call a tool with a second set of arguments.
    if !cell.sends_argument_probes() {
        let reason = Cause::CoveredElsewhere.with_message(
            "concurrent calls are sent in one revision only; --exhaustive sends them in each",
        );
        variables.set_skip_reason("concurrent-calls", SkipReason::not_applicable(reason));
        return;
    }

    let calls = select_concurrent_calls(requests);
    variables.set_or_skip(
        "concurrent-calls",
        (calls.len() > 1).then(|| calls.into()),
        "fewer than two different calls of read-only tools gave a result",
    );
}

/// Returns the parameters of the calls that are most likely to interfere: two calls of one tool
/// with different arguments, and then the slowest calls.
fn select_concurrent_calls(requests: &[RecordedRequest]) -> Vec<Value> {
    let mut calls_by_tool = IndexMap::<&Value, Vec<&RecordedRequest>>::new();
    for request in requests {
        if request.method != "tools/call" || request.result_size > PIPE_CAPACITY_BYTES {
            continue;
        }
        let calls = calls_by_tool.entry(&request.params["name"]).or_default();
        if calls.iter().all(|call| call.params != request.params) {
            // The first and the last call differ most: the last one has boundary values.
            calls.truncate(1);
            calls.push(request);
        }
    }

    let mut groups: Vec<_> = calls_by_tool.into_values().collect();
    groups.sort_by_key(|calls| Reverse((calls.len(), calls[0].response_time)));

    let mut selected = Vec::new();
    let mut total_time = Duration::ZERO;
    for call in groups.into_iter().flatten() {
        let is_within_limits = selected.len() < MAX_CONCURRENT_CALLS
            && total_time + call.response_time <= MAX_TOTAL_CALL_TIME;
        if is_within_limits {
            total_time += call.response_time;
            selected.push(call.params.clone());
        }
    }
    selected
}
