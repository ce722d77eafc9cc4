//! Drives one compiled script through the functions of `prelude.js`, and provides the native
//! functions that it calls.

use std::cell::Cell;
use std::io::BufRead;

use mcproof_wire::RawJson;
use mcproof_wire::support::text::truncate;
use rquickjs::{Ctx, Exception, Function, Object, Value};
use serde::Deserialize;

use super::channel::{receive_request, send_event};
use super::error::EngineError;
use crate::code::message::{ScriptOutput, ScriptSpec, WorkerEvent, WorkerRequest};

#[derive(Deserialize)]
pub struct JsException {
    pub message: String,
    pub stack: String,
}

/// The result of the prelude's `getState`.
#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum ScriptState {
    /// Has the delay until the earliest timer, in milliseconds.
    Waiting(Option<u32>),
    Returned(ScriptOutput),
    Threw(JsException),
}

pub enum LoopExit {
    Returned(ScriptOutput),
    Threw(JsException),
    /// The gateway has closed the input.
    Disconnected,
}

/// Calls `body`, and then resumes it once for each request from `input`, until it ends.
pub fn run_event_loop<'js>(
    engine: &Ctx<'js>,
    prelude: &Object<'js>,
    body: Function<'js>,
    spec: &ScriptSpec,
    input: &mut impl BufRead,
) -> Result<LoopExit, EngineError> {
    let get_function = |name: &str| prelude.get::<_, Function>(name);

    let call = Function::new(engine.clone(), send_call)?;
    let log = Function::new(engine.clone(), create_logger(spec.max_output_bytes))?;
    engine
        .store_userdata(get_function("trackRejection")?)
        .map_err(|_| EngineError::InUse)?;
    let servers = RawJson::from_value(&spec.servers);
    get_function("startScript")?.call::<_, Value>((
        body,
        servers.as_text(),
        spec.keeps_media_inline,
        call,
        log,
    ))?;

    let mut reported_queue_length = 0;
    loop {
        engine
            .drain_jobs()
            .map_err(|error| EngineError::JobFailed {
                message: error.to_string(),
            })?;

        let queue_length = get_function("getQueueLength")?.call(())?;
        if queue_length != reported_queue_length {
            send_event(WorkerEvent::Queued(queue_length));
            reported_queue_length = queue_length;
        }

        let state: String = get_function("getState")?.call(())?;
        match serde_json::from_str(&state).map_err(EngineError::InvalidState)? {
            ScriptState::Waiting(wake_in_ms) => send_event(WorkerEvent::Idle { wake_in_ms }),
            ScriptState::Returned(output) => return Ok(LoopExit::Returned(output)),
            ScriptState::Threw(exception) => return Ok(LoopExit::Threw(exception)),
        }

        match receive_request(input)? {
            Some(WorkerRequest::Settle { id, reply }) => {
                let (Ok(json) | Err(json)) = &reply;
                get_function("settleCall")?.call::<_, Value>((id, reply.is_ok(), json.as_text()))?
            }
            Some(WorkerRequest::Wake) => get_function("runNextTimer")?.call(())?,
            Some(WorkerRequest::Start(_)) | None => return Ok(LoopExit::Disconnected),
        };
    }
}

/// The engine's rejection tracker. It calls the prelude's `trackRejection`, which is stored as the
/// engine's user data.
pub fn track_rejection<'js>(
    engine: Ctx<'js>,
    promise: Value<'js>,
    reason: Value<'js>,
    is_handled: bool,
) {
    let Some(tracker) = engine.userdata::<Function>().map(|stored| stored.clone()) else {
        return;
    };

    // The call fails only on a stack overflow. Clear the exception, which loses only a warning.
    let result = tracker.call::<_, Value>((promise, reason, is_handled));
    if result.is_err() {
        engine.catch();
    }
}

/// The native function behind every call that a script makes. `arguments` is JSON text.
fn send_call(
    engine: Ctx<'_>,
    id: u32,
    function: String,
    arguments: String,
) -> rquickjs::Result<()> {
    let throw_type_error =
        |error: serde_json::Error| Exception::throw_type(&engine, &error.to_string());
    let function = RawJson::from_value(&function)
        .parse_as()
        .map_err(throw_type_error)?;
    let arguments = RawJson::parse(&arguments.into()).map_err(throw_type_error)?;

    send_event(WorkerEvent::Call {
        id,
        function,
        arguments,
    });
    Ok(())
}

/// Creates the native function behind `console`. It sends each line immediately, so that the output
/// of a killed script is not lost. Output beyond `max_bytes` is dropped.
fn create_logger(max_bytes: usize) -> impl Fn(String) {
    // `None` once the limit has been exceeded.
    let remaining_bytes = Cell::new(Some(max_bytes));
    move |line| {
        let Some(available_bytes) = remaining_bytes.get() else {
            return;
        };
        remaining_bytes.set(available_bytes.checked_sub(line.len() + 1));

        send_event(WorkerEvent::Log(truncate(&line, available_bytes).into()));
        if remaining_bytes.get().is_none() {
            send_event(WorkerEvent::Log(format!(
                "[The rest is left out: the console has a limit of {max_bytes} bytes]"
            )));
        }
    }
}
