//! The worker process. It runs one script at a time, each in a new JavaScript engine.
//!
//! The engine has no module loader, and no native function except the two that `prelude.js` wraps.
//! The gateway enforces the timeout by killing the process, because nothing else can interrupt a
//! native built-in function.

mod channel;
mod error;
mod event_loop;
mod memory;
mod source;

use std::io::BufRead;
use std::ops::ControlFlow;

use mcproof_wire::support::text::truncate;
use rquickjs::context::EvalOptions;
use rquickjs::{Context, Ctx, FromJs, Function, Object, Runtime};

use self::channel::{receive_request, send_event};
use self::error::EngineError;
use self::event_loop::{JsException, LoopExit, run_event_loop, track_rejection};
use self::source::{SCRIPT_FILE_NAME, ScriptSource};
use super::message::{ScriptError, ScriptOutput, ScriptSpec, WorkerEvent, WorkerRequest};

/// The hidden subcommand of `mcproof gateway` that runs a worker.
pub const SUBCOMMAND: &str = "code-worker";

const SCRIPT_STACK_BYTES: usize = 4 << 20;
/// The TypeScript parser has no recursion limit, so the thread needs a large stack.
const THREAD_STACK_BYTES: usize = 64 << 20;
/// A worker that has used more memory than this is not reused, so that the memory returns to the
/// system.
const MAX_REUSABLE_PEAK_BYTES: usize = 32 << 20;
const MAX_ERROR_BYTES: usize = 8 << 10;
/// The maximum total size of image and audio blocks. They are exempt from `maxOutputBytes`, because
/// one screenshot can exceed it.
const MAX_MEDIA_BYTES: usize = 16 << 20;
const MAX_MEDIA_BLOCKS: usize = 100;

/// Runs scripts for the gateway on stdin and stdout, until stdin is closed.
pub fn run_worker() -> Result<(), EngineError> {
    #[cfg(unix)]
    crate::subprocess::exit_with_parent();

    let thread = std::thread::Builder::new()
        .stack_size(THREAD_STACK_BYTES)
        .spawn(run_scripts)?;
    thread.join().map_err(|_| EngineError::Panicked)?
}

fn run_scripts() -> Result<(), EngineError> {
    let mut input = std::io::stdin().lock();
    loop {
        let runtime = Runtime::new_with_alloc(memory::LimitedAllocator::new())?;
        runtime.set_max_stack_size(SCRIPT_STACK_BYTES);
        runtime.set_host_promise_rejection_tracker(Some(Box::new(track_rejection)));

        let flow = Context::full(&runtime)?.with(|engine| run_next_script(&engine, &mut input))?;
        if flow.is_break() {
            return Ok(());
        }
    }
}

/// Waits for a script, runs it, and reports its outcome. Returns `Break` if the gateway has closed
/// `input`.
fn run_next_script(
    engine: &Ctx<'_>,
    input: &mut impl BufRead,
) -> Result<ControlFlow<()>, EngineError> {
    // The prelude is evaluated before the script arrives, so that an idle worker is ready.
    let prelude: Object = evaluate_code(engine, include_str!("prelude.js"), "<prelude>")?;
    let Some(spec) = wait_for_script(input)? else {
        return Ok(ControlFlow::Break(()));
    };
    memory::set_limit(spec.max_memory_bytes);

    let mut outcome = match compile_script(engine, &spec.code) {
        Ok((source, body)) => match run_event_loop(engine, &prelude, body, &spec, input) {
            Ok(LoopExit::Disconnected) => return Ok(ControlFlow::Break(())),
            Ok(LoopExit::Returned(output)) => {
                check_output_size(&output, spec.max_output_bytes).map(|()| output)
            }
            Ok(LoopExit::Threw(exception)) => {
                Err(source.locate_error(&exception.message, &exception.stack))
            }
            Err(error) => {
                let message = take_exception(engine, &error).message;
                Err(ScriptError::new(format!(
                    "The script corrupted its runtime environment: {message}"
                )))
            }
        },
        Err(error) => Err(error),
    };
    if let Err(error) = &mut outcome {
        error.message = truncate(&error.message, MAX_ERROR_BYTES).into_owned();
    }

    send_event(WorkerEvent::Ended {
        outcome,
        is_reusable: memory::get_peak_bytes() <= MAX_REUSABLE_PEAK_BYTES,
    });
    Ok(ControlFlow::Continue(()))
}

/// Reads up to the next `Start` request. Any other request was meant for the previous script, and
/// is ignored.
fn wait_for_script(input: &mut impl BufRead) -> Result<Option<ScriptSpec>, EngineError> {
    while let Some(request) = receive_request(input)? {
        if let WorkerRequest::Start(spec) = request {
            return Ok(Some(spec));
        }
    }
    Ok(None)
}

fn check_output_size(output: &ScriptOutput, max_value_bytes: usize) -> Result<(), ScriptError> {
    let value_bytes = output.value.as_bytes().len();
    if value_bytes > max_value_bytes {
        let message = format!(
            "The script's value has {value_bytes} bytes, over the limit of {max_value_bytes}. \
             Return less"
        );
        return Err(ScriptError::new(message));
    }

    let block_count = output.media.len();
    let media_bytes: usize = output
        .media
        .iter()
        .map(|block| block.as_bytes().len())
        .sum();
    if block_count > MAX_MEDIA_BLOCKS || media_bytes > MAX_MEDIA_BYTES {
        let message = format!(
            "The script's value has {block_count} image or audio blocks with {media_bytes} bytes, \
             over the limit of {MAX_MEDIA_BLOCKS} blocks or {MAX_MEDIA_BYTES} bytes. Return fewer"
        );
        return Err(ScriptError::new(message));
    }
    Ok(())
}

fn evaluate_code<'js, T: FromJs<'js>>(
    engine: &Ctx<'js>,
    code: &str,
    file_name: &str,
) -> rquickjs::Result<T> {
    let mut options = EvalOptions::default();
    options.strict = false;
    options.filename = Some(file_name.into());
    engine.eval_with_options(code, options)
}

/// Takes the engine's pending exception. If there is none, uses the message of `error`.
fn take_exception(engine: &Ctx<'_>, error: &dyn std::error::Error) -> JsException {
    match engine.catch().into_exception() {
        Some(exception) => JsException {
            message: exception.message().unwrap_or_default(),
            stack: exception.stack().unwrap_or_default(),
        },
        None => JsException {
            message: error.to_string(),
            stack: String::new(),
        },
    }
}

/// Compiles `code` into an async function. TypeScript is tried first, because `f<T>(x)` is also
/// valid JavaScript, with a different meaning. If both fail, the TypeScript error is returned.
fn compile_script<'js>(
    engine: &Ctx<'js>,
    code: &str,
) -> Result<(ScriptSource, Function<'js>), ScriptError> {
    let (source, typescript_error) = match ScriptSource::from_typescript(code) {
        Ok(source) => (source, None),
        Err(error) => (ScriptSource::from_javascript(code), Some(error)),
    };

    match evaluate_code(engine, &source.text, SCRIPT_FILE_NAME) {
        Ok(body) => Ok((source, body)),
        Err(error) => {
            let JsException { message, stack } = take_exception(engine, &error);
            Err(typescript_error
                .unwrap_or_else(|| source.locate_error(&format!("SyntaxError: {message}"), &stack)))
        }
    }
}
