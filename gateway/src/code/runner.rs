//! Starts scripts, suspends those that need input from a stateless client, and resumes them.

use std::sync::Arc;
use std::time::Duration;

use mcproof_wire::{RawObject, RpcError};
use tokio::sync::Semaphore;

use super::host::{INLINE_MEDIA_KEY, ScriptContext};
use super::message::ScriptSpec;
use super::pool::WorkerPool;
use super::script::{Script, StopReason};
use super::signature::to_identifier;
use crate::config::ScriptLimits;
use crate::input::request_state::RequestStateSigner;
use crate::input::{self, SuspendedCalls};
use crate::request_context::cancellation::wait_for_cancellation;

pub struct ScriptRunner {
    pub limits: ScriptLimits,
    pool: WorkerPool,
    /// Each running or suspended script holds one permit.
    script_permits: Arc<Semaphore>,
    suspended_scripts: Arc<SuspendedCalls<Script>>,
}

impl ScriptRunner {
    /// Creates the runner without starting any process.
    pub fn new(
        limits: ScriptLimits,
        input_timeout: Duration,
        signer: Arc<RequestStateSigner>,
    ) -> Self {
        Self {
            script_permits: Arc::new(Semaphore::new(limits.max_scripts.get().into())),
            limits,
            pool: WorkerPool::new(),
            suspended_scripts: SuspendedCalls::new(signer, input_timeout),
        }
    }

    /// Runs `code` until it ends or needs input from a stateless client. If the request is a retry,
    /// resumes the script that its `requestState` names. Dropping the future kills the script and
    /// cancels its calls.
    pub async fn run_script(
        &self,
        code: &str,
        timeout: Duration,
        context: ScriptContext<'_>,
    ) -> Result<RawObject, RpcError> {
        let ScriptContext { call, caller, .. } = context;
        let mut script = if input::is_retry(&call.params) && caller.is_modern() {
            let (mut script, responses) = self.suspended_scripts.take_for_retry(call)?;
            script.calls.retry_with_responses(&responses, context);
            script
        } else {
            self.start_script(code, timeout, context)?
        };

        match script.run_until_stopped(context).await {
            StopReason::NeedsInput => {
                // Each suspension has a new id, so that an old response cannot be applied to a new
                // input request.
                let call_id = self.suspended_scripts.signer.allocate_call_id();
                let cancelled = wait_for_cancellation(caller.cancellation_scope.clone());
                Ok(self
                    .suspended_scripts
                    .suspend_call(call_id, script, cancelled, call))
            }
            StopReason::Ended {
                outcome,
                is_reusable,
            } => {
                let (result, worker) = script.into_result(outcome);
                if is_reusable {
                    self.pool.release_worker(worker);
                }
                Ok(result)
            }
        }
    }

    fn start_script(
        &self,
        code: &str,
        timeout: Duration,
        context: ScriptContext<'_>,
    ) -> Result<Script, RpcError> {
        let ScriptContext { host, call, .. } = context;
        let Ok(permit) = self.script_permits.clone().try_acquire_owned() else {
            return Err(RpcError::internal(format!(
                "The script was not started: {} are already running or waiting for input. Try \
                 again, or raise `maxScripts`",
                self.limits.max_scripts
            )));
        };
        let worker = self
            .pool
            .acquire_worker(call.peer.principal())
            .map_err(|error| RpcError::internal(format!("The script was not started: {error}")))?;

        let spec = ScriptSpec {
            code: code.into(),
            servers: host
                .list_server_names()
                .into_iter()
                .map(|name| (name.clone(), to_identifier(&name)))
                .collect(),
            max_memory_bytes: self.limits.get_max_memory_bytes(),
            max_output_bytes: self.limits.max_output_bytes.get() as usize,
            keeps_media_inline: call
                .meta
                .get(INLINE_MEDIA_KEY)
                .is_some_and(|flag| flag.as_text() == "true"),
        };
        Ok(Script::start(worker, permit, spec, timeout, self.limits))
    }
}
