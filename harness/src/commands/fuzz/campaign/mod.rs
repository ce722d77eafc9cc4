//! The loop of a fuzz run: it gives the tools one case each in turn, evaluates each call, and
//! restarts the server when necessary.
//!
//! One call is in flight at a time, so each failure belongs to one call, and the cases depend only
//! on the seed and the responses. `batch` bounds the memory, and `suspects` handles failures.

mod batch;
mod suspects;

use std::hash::{DefaultHasher, Hash};
use std::rc::Rc;
use std::time::Duration;

use serde_json::{Value, json};
use tokio::time::Instant;

use self::batch::CallLog;
use super::calls::ToolCall;
use super::causes::{CauseSet, FailingSequence};
use super::context::{FuzzContext, RecordedCall};
use super::symptom::render_evidence;
use super::tool_state::ToolState;
use super::triage::Suspect;
use crate::evaluate::fuzz::InputHistory;
use crate::run::server::{CallRequest, FuzzConnection, LearnedValues};
use crate::secrets::collect_secrets;
use crate::transcript::{Cause, ExchangeStatus, Reason};

const PROGRESS_INTERVAL: Duration = Duration::from_millis(500);
/// Files are watched in each tool's first call, and in its valid calls among the first
/// `MAX_WATCHED_CASES`, until watching has taken `MAX_FILE_WATCH_DURATION`.
const MAX_WATCHED_CASES: u64 = 200;
const MAX_FILE_WATCH_DURATION: Duration = Duration::from_millis(500);
/// The minimum increase of the time that each tool may use.
const MIN_TIME_SHARE: Duration = Duration::from_millis(50);

pub struct Campaign<'a> {
    pub context: &'a FuzzContext<'a>,
    pub tools: Vec<ToolState<'a>>,
    pub causes: CauseSet<'a>,
    pub learned: LearnedValues,
    pub connection: FuzzConnection<'a>,
    pub case_count: u64,
    /// Hashes the tool and the arguments of each case.
    pub case_hasher: DefaultHasher,
    /// The time of the loop so far, without triage.
    pub elapsed: Duration,
    /// Why the loop ended early.
    pub stop_reason: Option<Reason>,
    max_duration: Option<Duration>,
    input_history: InputHistory,
    log: CallLog<'a>,
    /// The failures that wait for triage. Timeouts wait until the loop has ended.
    suspects: Vec<Suspect<'a>>,
    timeout_suspects: Vec<Suspect<'a>>,
    triage_duration: Duration,
    /// The longest response time of a first call on a connection, which may initialize the server.
    warm_up_duration: Option<Duration>,
    /// The tool whose call ended the last connection.
    restart_tool_index: Option<usize>,
    /// The server allows only one process or session at a time.
    is_exclusive: bool,
}

impl<'a> Campaign<'a> {
    pub fn new(context: &'a FuzzContext<'a>, max_duration: Option<Duration>) -> Self {
        let tools = context.tools.iter();
        Self {
            context,
            tools: tools.map(|tool| ToolState::new(context, tool)).collect(),
            causes: CauseSet::default(),
            learned: learn_from_lists(context),
            connection: FuzzConnection::new(context.target),
            case_count: 0,
            case_hasher: DefaultHasher::new(),
            elapsed: Duration::ZERO,
            stop_reason: None,
            max_duration,
            input_history: InputHistory::default(),
            log: CallLog::default(),
            suspects: Vec::new(),
            timeout_suspects: Vec::new(),
            triage_duration: Duration::ZERO,
            warm_up_duration: None,
            restart_tool_index: None,
            is_exclusive: context.settings.jobs == 1,
        }
    }

    /// Sends cases until a limit is reached or no tool has a new case, and triages the failures.
    pub async fn run(&mut self, report_progress: &dyn Fn(&Campaign<'_>)) {
        report_progress(self);
        let mut progress_time = Instant::now();
        let mut time_allowance = Duration::ZERO;
        let mut has_repeated_tools = false;

        while !self.is_finished() {
            match self.compute_time_allowance(time_allowance) {
                Some(allowance) => time_allowance = allowance,
                None if has_repeated_tools => break,
                // The last new cases may have changed the results of the other tools.
                None => {
                    has_repeated_tools = true;
                    time_allowance = Duration::MAX;
                    self.schedule_repeats();
                }
            }

            for index in 0..self.tools.len() {
                let tool = &self.tools[index];
                let has_case = tool.is_active(self.learned.count_values())
                    || tool.is_repeat_due(self.case_count);
                if has_case && tool.spent_duration < time_allowance && !self.is_finished() {
                    Box::pin(self.run_turn(index)).await;
                }

                let has_suspects = !self.suspects.is_empty();
                if has_suspects {
                    Box::pin(self.triage_suspects()).await;
                }
                if has_suspects || progress_time.elapsed() > PROGRESS_INTERVAL {
                    report_progress(self);
                    progress_time = Instant::now();
                }
            }
        }

        self.finish_batch(true).await;
        Box::pin(self.triage_suspects()).await;
        report_progress(self);
        Box::pin(self.triage_timeouts()).await;
        report_progress(self);
    }

    fn schedule_repeats(&mut self) {
        for tool in &mut self.tools {
            tool.schedule_repeat();
        }
    }

    fn is_finished(&self) -> bool {
        let max_cases = self.context.options.max_cases;
        self.stop_reason.is_some()
            || max_cases.is_some_and(|limit| self.case_count >= limit)
            || self.max_duration.is_some_and(|limit| self.elapsed >= limit)
    }

    /// Returns the total time that a tool may have used and still get a turn. It stays at
    /// `current_allowance` until every active tool has used that much, and then the remaining time
    /// is divided among them. Returns `None` if no tool is active.
    fn compute_time_allowance(&self, current_allowance: Duration) -> Option<Duration> {
        let learned_count = self.learned.count_values();
        let active_tools = self
            .tools
            .iter()
            .filter(|tool| tool.is_active(learned_count));
        let min_spent = active_tools.clone().map(|tool| tool.spent_duration).min()?;
        let Some(max_duration) = self.max_duration else {
            return Some(Duration::MAX);
        };
        if min_spent < current_allowance {
            return Some(current_allowance);
        }

        let share = max_duration.saturating_sub(self.elapsed) / active_tools.count() as u32;
        Some(min_spent + share.max(MIN_TIME_SHARE))
    }

    /// Sends the next case of one tool, on a new connection if necessary.
    async fn run_turn(&mut self, tool_index: usize) {
        let tool = &mut self.tools[tool_index];
        if let Some(reason) = self.context.target.find_call_limit(&tool.tool.name) {
            self.stop_reason = Some(reason);
            return;
        }
        if !self.connection.is_live() && !self.reconnect().await {
            return;
        }

        let start_time = Instant::now();
        let tool = &mut self.tools[tool_index];
        if let Some(call) = tool.generate_call(tool_index, &self.learned, self.case_count) {
            self.run_case(call).await;
        }
        self.tools[tool_index].spent_duration += start_time.elapsed();

        if self.is_batch_full() {
            self.finish_batch(false).await;
        }
        self.elapsed += start_time.elapsed();
    }

    /// Opens a new connection, and returns whether that succeeded.
    async fn reconnect(&mut self) -> bool {
        let start_time = Instant::now();
        self.finish_batch(true).await;
        if let Err(reason) = self.connection.open().await {
            self.stop_reason = Some(reason);
            return false;
        }
        if !self.context.is_remote() {
            self.input_history = InputHistory::default();
            self.schedule_repeats();
        }

        if let Some(index) = self.restart_tool_index.take() {
            self.tools[index].spent_duration += start_time.elapsed();
            self.elapsed += start_time.elapsed();
        }
        true
    }

    async fn run_case(&mut self, call: ToolCall<'a>) {
        let state = &self.tools[call.tool_index];
        let has_watch_budget = state.count_cases() < MAX_WATCHED_CASES
            && self.connection.file_watch_duration < MAX_FILE_WATCH_DURATION;
        let is_watched = call.tool.is_repeatable
            && call.case.is_valid()
            && state.file_write.is_none()
            && (state.count_cases() == 0 || has_watch_budget);
        if is_watched {
            self.connection.start_file_watch(call.tool);
        }

        let exchange = self.send_call(&call).await;
        self.case_count += 1;
        (&call.tool.name, &call.case.arguments).hash(&mut self.case_hasher);
        self.evaluate_case(&call, exchange);

        let is_completed = self.finish_call(exchange).await;
        if is_completed && self.connection.exceeds_usage_limit(&call.tool.name) {
            self.tools[call.tool_index].record_exceeded_usage_limit();
        }
        if !is_completed {
            self.restart_tool_index = Some(call.tool_index);
        } else if is_watched {
            let arguments = &call.case.arguments;
            let files = self
                .connection
                .finish_file_watch(call.tool, arguments)
                .await;
            if !files.is_empty() {
                self.tools[call.tool_index].record_file_write(call, files);
            }
        }
    }

    /// Sends `call`, logs it, and learns from its response. Returns the index of its exchange.
    async fn send_call(&mut self, call: &ToolCall<'a>) -> usize {
        let full_timeout = self.context.settings.timeout;
        let mut timeout = self.tools[call.tool_index].get_probe_timeout(full_timeout);
        let is_first_call = self.log.count_calls() == 0;
        if is_first_call {
            let warm_up_timeout = self.warm_up_duration.map_or(full_timeout, |time| time * 2);
            timeout = timeout.max(warm_up_timeout).min(full_timeout);
        }

        let request = CallRequest {
            tool: call.tool,
            arguments: &call.case.arguments,
            is_valid: call.case.is_valid(),
            requests_progress: call.requests_progress,
            timeout,
        };
        let exchange = self.connection.call_tool(&request).await;

        if let Some(transcript) = self.connection.get_transcript() {
            if is_first_call {
                let response_time = transcript.get_response_time(exchange);
                self.warm_up_duration = self.warm_up_duration.max(response_time);
            }
            self.log.add_call(call.clone(), transcript, exchange);
            let params = json!({"name": call.tool.name, "arguments": call.case.arguments});
            let response = transcript.clone_full_response(exchange);
            self.learned.learn("tools/call", &params, &response);
        }
        exchange
    }

    fn evaluate_case(&mut self, call: &ToolCall<'a>, exchange: usize) {
        let Some(transcript) = self.connection.get_transcript() else {
            return;
        };
        let record = RecordedCall {
            call,
            transcript,
            exchange,
        };
        self.tools[call.tool_index].record_outcome(self.context, &record);
        if let Some(reason) = record.get_status().get_reason()
            && reason.cause == Cause::RateLimited
        {
            self.stop_reason = Some(reason.clone());
        }

        let mut sequences = Vec::new();
        for symptom in self.context.find_symptoms(&record, &self.input_history) {
            if self.causes.accept_symptom(call.tool_index, &symptom) {
                sequences.push(FailingSequence {
                    calls: vec![call.clone()],
                    symptom,
                    evidence: render_evidence(transcript, exchange),
                });
            }
        }
        self.input_history.record(&call.case.arguments);

        for sequence in sequences {
            let history = self.log.copy_history(self.log.count_calls() - 1);
            self.add_suspect(Suspect { sequence, history });
        }
    }

    /// Returns whether `exchange` got a response. If not, the server may still be working on it, so
    /// the connection is closed.
    async fn finish_call(&mut self, exchange: usize) -> bool {
        let is_completed = self.connection.get_transcript().is_some_and(|transcript| {
            transcript.exchanges[exchange].status == ExchangeStatus::Completed
        });
        if !is_completed {
            self.finish_batch(true).await;
        }
        is_completed
    }
}

/// Returns the values in the server's list of resources. The run's secrets are never learned.
fn learn_from_lists(context: &FuzzContext<'_>) -> LearnedValues {
    let secrets = collect_secrets(&context.settings.endpoint);
    let mut learned = LearnedValues::default();
    learned.exclude_secrets(Rc::new(move |text: &str| secrets.redact(text) != text));

    let record = context.target.setup_record.borrow();
    for transcript in &record.transcripts {
        for (index, exchange) in transcript.exchanges.iter().enumerate() {
            if exchange.method() == "resources/list" {
                let response = transcript.clone_full_response(index);
                learned.learn(exchange.method(), &Value::Null, &response);
            }
        }
    }
    learned
}
