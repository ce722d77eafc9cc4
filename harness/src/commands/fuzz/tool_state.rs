//! What a fuzz run knows about one tool: its generator, its counts and response times, and whether
//! it still gets calls.

use std::rc::Rc;
use std::time::Duration;

use serde_json::Value;

use super::calls::{ToolCall, create_plain_case};
use super::context::{FuzzContext, RecordedCall};
use crate::run::server::{CallableTool, Case, CaseGenerator, LearnedValues, is_access_error};
use crate::transcript::file_changes::{WriteTarget, WrittenFile};
use crate::transcript::{Cause, ExchangeStatus};

/// The limits of the *probe timeout*, after which the loop abandons a call and leaves it to be
/// repeated with the full timeout.
const MIN_PROBE_TIMEOUT: Duration = Duration::from_millis(750);
const FIRST_PROBE_TIMEOUT: Duration = Duration::from_secs(2);
/// The probe timeout is the tool's mean response time multiplied by this factor.
const PROBE_TIMEOUT_FACTOR: u32 = 10;
/// A tool gets no more calls after this many timeouts, connection failures, or consecutive
/// authentication or quota errors.
const MAX_TIMEOUTS: u32 = 8;
const MAX_CONNECTION_FAILURES: u32 = 100;
const MAX_ACCESS_ERRORS: u32 = 3;
/// A call is costly if it exceeds one of these limits.
const MAX_CHEAP_DURATION: Duration = Duration::from_millis(250);
const MAX_CHEAP_RESULT_BYTES: usize = 256 << 10;
/// A tool without new cases repeats one after this many cases of other tools.
const REPEAT_INTERVAL_CASES: u64 = 100;
/// How many arguments of successful calls are kept.
const MAX_SUCCESSFUL_ARGUMENTS: usize = 8;

pub struct ToolState<'a> {
    pub tool: &'a CallableTool,
    /// `None` if the tool gets at most one call.
    pub generator: Option<CaseGenerator<'a>>,
    /// Why the tool gets no more calls.
    pub stop_reason: Option<String>,
    /// The tool was stopped because its calls made the server use too much of a resource.
    pub exceeds_usage_limit: bool,
    /// The time of its calls, and of the restarts that they caused.
    pub spent_duration: Duration,
    pub valid_count: u64,
    pub invalid_count: u64,
    pub success_count: u64,
    /// The arguments of the first successful calls.
    pub successful_arguments: Vec<Value>,
    /// The message of the first valid call that returned an error.
    pub first_error: Option<String>,
    /// The first call that wrote files, and those files.
    pub file_write: Option<FileWrite<'a>>,
    /// The number of learned values at which the generator had no new case.
    exhausted_at: Option<usize>,
    /// The run's case count from which a repeat is due.
    next_repeat_at: u64,
    response_count: u32,
    /// It may include an initialization, which recurs after each restart.
    first_response_time: Duration,
    total_response_time: Duration,
    timeout_count: u32,
    connection_failure_count: u32,
    access_error_count: u32,
}

pub struct FileWrite<'a> {
    pub call: ToolCall<'a>,
    pub files: Vec<WrittenFile>,
}

impl<'a> ToolState<'a> {
    pub fn new(context: &FuzzContext<'a>, tool: &'a CallableTool) -> Self {
        let mut generator = None;
        if tool.is_repeatable {
            generator = CaseGenerator::new(
                &context.target.create_argument_generator(),
                &tool.name,
                &tool.descriptor["inputSchema"],
                context.options.seed,
            );
        }
        let stop_reason = if tool.requires_task() {
            Some("it can be called only as a task".into())
        } else if generator.is_none() && tool.arguments.is_none() {
            Some("no valid arguments could be generated; give some in the hints".into())
        } else {
            None
        };

        Self {
            tool,
            generator,
            stop_reason,
            exceeds_usage_limit: false,
            spent_duration: Duration::ZERO,
            valid_count: 0,
            invalid_count: 0,
            success_count: 0,
            successful_arguments: Vec::new(),
            first_error: None,
            file_write: None,
            exhausted_at: None,
            next_repeat_at: 0,
            response_count: 0,
            first_response_time: Duration::ZERO,
            total_response_time: Duration::ZERO,
            timeout_count: 0,
            connection_failure_count: 0,
            access_error_count: 0,
        }
    }

    pub fn count_cases(&self) -> u64 {
        self.valid_count + self.invalid_count
    }

    /// Returns whether the tool may have another case, with `learned_count` learned values.
    pub fn is_active(&self, learned_count: usize) -> bool {
        self.stop_reason.is_none() && self.exhausted_at != Some(learned_count)
    }

    /// Returns whether a tool without new cases should repeat an earlier one, now that the run has
    /// sent `run_case_count` cases. Calls of other tools may have changed its result.
    pub fn is_repeat_due(&self, run_case_count: u64) -> bool {
        self.stop_reason.is_none()
            && !self.successful_arguments.is_empty()
            && run_case_count >= self.next_repeat_at
    }

    /// Makes a repeat due at once. A new process may have other ids than the previous one, and a
    /// list without parameters is how they are learned.
    pub fn schedule_repeat(&mut self) {
        self.next_repeat_at = 0;
    }

    pub fn generate_call(
        &mut self,
        tool_index: usize,
        learned: &LearnedValues,
        run_case_count: u64,
    ) -> Option<ToolCall<'a>> {
        let mut case = self.generate_new_case(learned);
        self.exhausted_at = case.is_none().then(|| learned.count_values());
        if case.is_none() && self.is_repeat_due(run_case_count) {
            let index = self.count_cases() as usize % self.successful_arguments.len();
            case = Some(create_plain_case(self.successful_arguments[index].clone()));
        }

        let case = Rc::new(case?);
        self.next_repeat_at = run_case_count + REPEAT_INTERVAL_CASES;
        Some(ToolCall {
            tool_index,
            tool: self.tool,
            case,
            // A server may reject `_meta`, so only half of the calls have a progress token.
            requests_progress: self.count_cases() % 2 == 1,
        })
    }

    fn generate_new_case(&mut self, learned: &LearnedValues) -> Option<Case> {
        if let Some(generator) = &mut self.generator {
            return generator.generate_case(learned);
        }
        self.stop_reason = Some(if self.tool.is_repeatable {
            "its input schema does not compile, so it was called once".into()
        } else {
            "--call-tool allows one call; `safe: true` in the hints allows more".into()
        });
        self.tool.arguments.clone().map(create_plain_case)
    }

    /// Returns whether the tool has shown that it responds well within `timeout`.
    pub fn responds_quickly(&self, timeout: Duration) -> bool {
        self.get_mean_response_time()
            .is_some_and(|mean| mean < timeout / 4)
    }

    fn get_mean_response_time(&self) -> Option<Duration> {
        self.total_response_time.checked_div(self.response_count)
    }

    /// Returns how long the loop waits for a response, which is at most `timeout`.
    pub fn get_probe_timeout(&self, timeout: Duration) -> Duration {
        let probe_timeout = match self.get_mean_response_time() {
            _ if self.generator.is_none() => timeout,
            Some(mean) => (mean * PROBE_TIMEOUT_FACTOR)
                .max(self.first_response_time * 2)
                .max(MIN_PROBE_TIMEOUT),
            None => FIRST_PROBE_TIMEOUT * (1 + self.timeout_count),
        };
        probe_timeout.min(timeout)
    }

    /// Updates the counts, the generator and the call policy with the outcome of a case.
    pub fn record_outcome(&mut self, context: &FuzzContext<'_>, record: &RecordedCall<'_>) {
        let case = &record.call.case;
        let has_succeeded = record.has_succeeded();
        if let Some(generator) = &mut self.generator {
            generator.record_outcome(case, has_succeeded);
        }
        if case.is_valid() {
            self.valid_count += 1;
        } else {
            self.invalid_count += 1;
        }

        let status = record.get_status();
        let is_access_error = status.has_cause(Cause::Unauthorized)
            || is_access_error(record.get_error(), record.get_result());
        if is_access_error {
            self.record_access_error(context);
        } else if has_succeeded && case.is_valid() {
            self.record_success(context, &case.arguments);
        }

        if *status != ExchangeStatus::Completed {
            self.record_missing_response(record);
            return;
        }
        if case.is_valid() {
            self.record_valid_response(record);
        }

        // Larger values than those of a costly call could exhaust the server's memory.
        if case.has_expensive_value
            && is_costly(record)
            && let Some(generator) = &mut self.generator
        {
            generator.record_timeout(case);
        }
    }

    fn record_success(&mut self, context: &FuzzContext<'_>, arguments: &Value) {
        self.success_count += 1;
        self.access_error_count = 0;
        context.target.record_success(&self.tool.name);
        if self.successful_arguments.len() < MAX_SUCCESSFUL_ARGUMENTS {
            self.successful_arguments.push(arguments.clone());
        }
    }

    /// A later error may only quote a generated value such as 429, so one is conclusive only in the
    /// first call.
    fn record_access_error(&mut self, context: &FuzzContext<'_>) {
        self.access_error_count += 1;
        if self.count_cases() == 1 || self.access_error_count >= MAX_ACCESS_ERRORS {
            context.target.record_access_error(&self.tool.name);
            self.stop_reason = Some("it returned an authentication or quota error".into());
        }
    }

    fn record_valid_response(&mut self, record: &RecordedCall<'_>) {
        if let Some(duration) = record.transcript.get_response_time(record.exchange) {
            if self.response_count == 0 {
                self.first_response_time = duration;
            }
            self.response_count = self.response_count.saturating_add(1);
            self.total_response_time += duration;
        }
        if self.first_error.is_none() && !record.has_succeeded() {
            let message = record.get_error()["message"].as_str();
            let text = record.get_result()["content"][0]["text"].as_str();
            self.first_error = message.or(text).map(String::from);
        }
    }

    fn record_missing_response(&mut self, record: &RecordedCall<'_>) {
        let status = record.get_status();
        if status.has_cause(Cause::Timeout) || status.has_cause(Cause::LimitExceeded) {
            self.timeout_count += 1;
            if let Some(generator) = &mut self.generator {
                generator.record_timeout(&record.call.case);
            }
        } else {
            self.connection_failure_count += 1;
        }

        if self.timeout_count >= MAX_TIMEOUTS {
            self.stop_reason = Some(format!(
                "{MAX_TIMEOUTS} calls were too slow or their results too large"
            ));
        } else if self.connection_failure_count >= MAX_CONNECTION_FAILURES {
            self.stop_reason = Some(format!(
                "{MAX_CONNECTION_FAILURES} calls got no readable response"
            ));
        }
    }

    pub fn record_exceeded_usage_limit(&mut self) {
        self.exceeds_usage_limit = true;
        self.stop_reason = Some("the server's resource usage keeps growing with its calls".into());
    }

    /// Records that `call` wrote `files`. Unless it wrote the same file each time, further calls
    /// could fill the disk, so they stop.
    pub fn record_file_write(&mut self, call: ToolCall<'a>, files: Vec<WrittenFile>) {
        let is_fixed_file = |file: &WrittenFile| matches!(file.target, WriteTarget::File(_));
        if !files.iter().all(is_fixed_file) {
            self.stop_reason = Some("its calls create files".into());
        }
        self.file_write = Some(FileWrite { call, files });
    }
}

fn is_costly(record: &RecordedCall<'_>) -> bool {
    let duration = record.transcript.get_response_time(record.exchange);
    duration > Some(MAX_CHEAP_DURATION)
        || record.transcript.get_result_size(record.exchange) > MAX_CHEAP_RESULT_BYTES
}
