//! The calls that one script has in progress. Each is a separate request to `run` or `find`, on
//! behalf of the script's caller. A call that needs input from a stateless client waits here, and
//! is later retried individually.

use std::collections::BTreeMap;
use std::sync::Arc;

use mcproof_wire::protocol::meta;
use mcproof_wire::support::text::truncate;
use mcproof_wire::transport::server::ServiceCall;
use mcproof_wire::{RawJson, RawObject, Reply, RpcError};
use tokio::task::{JoinError, JoinSet};

use super::call_report::{CallLabel, CallReport};
use super::host::{INLINE_MEDIA_KEY, ScriptContext, ScriptHost};
use super::message::ScriptFunction;
use crate::input::{self, set_retry_params, wait_before_retry};
use crate::request_context::RequestContext;
use crate::request_context::cancellation::CancellationScope;
use crate::translate::remove_meta;

const MAX_TOOL_NAME_BYTES: usize = 300;

pub struct ScriptCall {
    /// The id that the worker assigned.
    pub id: u32,
    pub function: ScriptFunction,
    pub arguments: RawJson,
}

/// A call, and the result or error of its latest request.
type CallOutcome = (ScriptCall, Result<RawObject, RpcError>);

/// A call whose server has requested input.
struct PendingInputCall {
    call: ScriptCall,
    /// The server's `inputRequests` object, with the server's own keys.
    input_requests: RawObject,
    /// The server's `input_required` result, whose `requestState` the retry must include.
    interim_result: RawObject,
}

impl PendingInputCall {
    /// Returns the key that the client sees for `server_key`. It is unique among the script's
    /// calls.
    fn to_client_key(&self, server_key: &str) -> String {
        format!("call-{}-{server_key}", self.call.id)
    }

    /// Iterates over the input requests, with the keys that the client sees.
    fn list_input_requests(&self) -> impl Iterator<Item = (String, RawJson)> {
        self.input_requests.iter().map(|(key, request)| {
            (
                self.to_client_key(&key.as_str().unwrap_or_default()),
                request.clone(),
            )
        })
    }

    /// Returns the members of `responses` that belong to this call, with the server's keys.
    fn select_responses(&self, responses: &RawObject) -> RawObject {
        let find_response = |key: &RawJson| {
            let server_key = key.as_str().unwrap_or_default().into_owned();
            let response = responses.get(&self.to_client_key(&server_key))?;
            Some((server_key, response.clone()))
        };
        self.input_requests
            .iter()
            .filter_map(|(key, _)| find_response(key))
            .collect()
    }
}

/// Dropping this cancels all its calls.
#[derive(Default)]
pub struct ScriptCalls {
    running: JoinSet<CallOutcome>,
    /// By call id.
    awaiting_input: BTreeMap<u32, PendingInputCall>,
    /// Cancels the calls that are suspended at a server. A script that runs in a task uses the
    /// task's scope instead.
    cancellation: CancellationScope,
    /// The calls that are running or awaiting input, by call id.
    pending_labels: BTreeMap<u32, CallLabel>,
    pub report: CallReport,
    pub started_count: u32,
    /// The total size of the arguments of the pending calls.
    pub argument_bytes: usize,
}

impl Drop for ScriptCalls {
    fn drop(&mut self) {
        self.cancellation.cancel();
    }
}

impl ScriptCalls {
    pub fn is_running(&self) -> bool {
        !self.running.is_empty()
    }

    pub fn is_awaiting_input(&self) -> bool {
        !self.awaiting_input.is_empty()
    }

    /// Cancels the unfinished calls, and returns the report of the unfinished and failed calls.
    pub fn into_report(mut self) -> CallReport {
        while let Some(joined) = self.running.try_join_next() {
            self.settle_call(joined);
        }
        self.report.unfinished_calls = self.pending_labels.values().cloned().collect();
        std::mem::take(&mut self.report)
    }

    pub fn start_call(&mut self, call: ScriptCall, context: ScriptContext<'_>) {
        self.started_count += 1;
        self.pending_labels.insert(
            call.id,
            CallLabel {
                number: self.started_count,
                tool: get_tool_name(&call),
            },
        );
        self.argument_bytes += call.arguments.as_bytes().len();
        self.spawn_call(call, RawObject::default(), context);
    }

    /// Sends a request for `call`. `params` is empty for the first request, and has the retry
    /// parameters otherwise.
    fn spawn_call(&mut self, call: ScriptCall, mut params: RawObject, context: ScriptContext<'_>) {
        let mut request_meta = context.call.meta.clone();
        let mut caller = context.caller.clone();
        request_meta.remove(INLINE_MEDIA_KEY);
        // Progress must increase monotonically, which the combined progress of several calls would
        // not.
        request_meta.remove(meta::PROGRESS_TOKEN);
        caller.progress_token = None;
        caller.is_script = true;
        if caller.is_modern() {
            caller
                .cancellation_scope
                .get_or_insert_with(|| self.cancellation.clone());
        }

        params.set("arguments", call.arguments.clone());
        if !request_meta.is_empty() {
            params.set("_meta", request_meta.clone());
        }
        let request = ServiceCall {
            params,
            meta: request_meta,
            headers: None,
            ..context.call.clone()
        };

        let host = context.host.clone();
        self.running.spawn(async move {
            let outcome = call_with_polling(&host, call.function, request, &caller).await;
            (call, outcome)
        });
    }

    /// Waits for the next response. Returns the call's id and reply, or `None` if the call now
    /// awaits input. This future is cancel safe.
    pub async fn wait_for_next(&mut self) -> Option<(u32, Reply)> {
        let joined = self.running.join_next().await?;
        self.settle_call(joined)
    }

    fn settle_call(&mut self, joined: Result<CallOutcome, JoinError>) -> Option<(u32, Reply)> {
        let (call, outcome) =
            joined.unwrap_or_else(|error| std::panic::resume_unwind(error.into_panic()));
        if let Ok(result) = &outcome
            && let Some(input_requests) = get_input_requests(result)
        {
            self.awaiting_input.insert(
                call.id,
                PendingInputCall {
                    call,
                    input_requests,
                    interim_result: result.clone(),
                },
            );
            return None;
        }

        self.argument_bytes -= call.arguments.as_bytes().len();
        if let Some(label) = self.pending_labels.remove(&call.id) {
            self.report.record_outcome(label, &outcome);
        }
        Some((call.id, outcome.map(remove_era_members)))
    }

    /// Combines the input requests of all calls into one `inputRequests` object.
    pub fn collect_input_requests(&self) -> RawObject {
        self.awaiting_input
            .values()
            .flat_map(PendingInputCall::list_input_requests)
            .collect()
    }

    /// Retries each call for which `responses` has a member. The other calls keep waiting.
    pub fn retry_with_responses(&mut self, responses: &RawObject, context: ScriptContext<'_>) {
        for (id, pending_call) in std::mem::take(&mut self.awaiting_input) {
            let call_responses = pending_call.select_responses(responses);
            if call_responses.is_empty() {
                self.awaiting_input.insert(id, pending_call);
                continue;
            }

            let mut retry_params = RawObject::default();
            set_retry_params(
                &mut retry_params,
                &pending_call.interim_result,
                call_responses,
            );
            self.spawn_call(pending_call.call, retry_params, context);
        }
    }
}

/// Removes the members that only a modern server sends, so that a script sees the same result in
/// both eras.
fn remove_era_members(mut result: RawObject) -> RawJson {
    result.remove("resultType");
    remove_meta(&mut result, &[meta::SERVER_INFO]);
    result.into()
}

fn get_tool_name(call: &ScriptCall) -> String {
    if call.function == ScriptFunction::Find {
        return "find".into();
    }
    let tool = call
        .arguments
        .get("tool")
        .and_then(|tool| tool.parse_as::<String>().ok());
    truncate(tool.as_deref().unwrap_or("run"), MAX_TOOL_NAME_BYTES).into_owned()
}

/// Returns the input requests of an `input_required` result, or `None` for a final result.
fn get_input_requests(result: &RawObject) -> Option<RawObject> {
    input::is_input_required(result).then(|| result.get_object("inputRequests").unwrap_or_default())
}

/// Sends `call`, and retries it while the server returns `input_required` without any input
/// request, which means "poll again". The script's timeout limits this loop.
async fn call_with_polling(
    host: &Arc<dyn ScriptHost>,
    function: ScriptFunction,
    mut call: ServiceCall,
    caller: &RequestContext,
) -> Result<RawObject, RpcError> {
    let mut round = 0;
    loop {
        let result = host.clone().call_function(function, &call, caller).await?;
        let should_poll = get_input_requests(&result).is_some_and(|requests| requests.is_empty());
        if !should_poll {
            return Ok(result);
        }

        // Without `requestState`, a retry would run the same call a second time.
        if result.get("requestState").is_none() {
            return Err(RpcError::internal(
                "The server requires input, but does not say which",
            ));
        }
        set_retry_params(&mut call.params, &result, RawObject::default());
        round += 1;
        wait_before_retry(round).await;
    }
}
