//! Chooses new arguments for a tool whose valid call failed, from the results of other calls.

use std::collections::HashMap;
use std::rc::Rc;

use serde_json::Value;

use super::tool_calls::ToolCallResult;
use super::tool_selection::CallableTool;
use crate::run::server::arguments::{CaseGenerator, LearnedValues};
use crate::run::server::context::CellContext;
use crate::secrets::collect_secrets;
use crate::transcript::{Label, Transcript};

/// The limits on the calls with learned values: for one tool, and for all tools of a cell.
pub const MAX_LEARNED_CALLS_PER_TOOL: usize = 2;
const MAX_LEARNED_CALLS: usize = 20;

/// A call that may replace the failed call at `call_index`.
pub struct LearnedCall<'a> {
    pub call_index: usize,
    pub tool: &'a CallableTool,
    pub arguments: Value,
}

struct FailedTool<'a> {
    /// `None` if the tool's schema does not compile.
    generator: Option<CaseGenerator<'a>>,
    call_count: usize,
}

pub struct LearnedCallPlanner<'a> {
    cell: &'a CellContext<'a>,
    tools: &'a [(&'a CallableTool, &'a Value)],
    learned: LearnedValues,
    /// How many exchanges of the transcript have been read.
    read_count: usize,
    failed_tools: HashMap<usize, FailedTool<'a>>,
    call_count: usize,
}

impl<'a> LearnedCallPlanner<'a> {
    pub fn new(cell: &'a CellContext<'a>, tools: &'a [(&'a CallableTool, &'a Value)]) -> Self {
        let secrets = collect_secrets(&cell.run.settings.endpoint);
        let mut learned = LearnedValues::default();
        learned.exclude_secrets(Rc::new(move |text: &str| secrets.contains_secret(text)));

        Self {
            cell,
            tools,
            learned,
            read_count: 0,
            failed_tools: HashMap::new(),
            call_count: 0,
        }
    }

    /// Returns the next call to try. `transcript` has the responses to `calls`.
    pub fn plan_call(
        &mut self,
        transcript: &Transcript,
        calls: &[ToolCallResult],
    ) -> Option<LearnedCall<'a>> {
        if self.call_count >= MAX_LEARNED_CALLS {
            return None;
        }

        for (call_index, call) in calls.iter().enumerate() {
            if !self.may_retry(call) {
                continue;
            }
            self.learn_from_calls(transcript);

            let (tool, _) = *self.tools.iter().find(|(tool, _)| tool.name == call.name)?;
            let argument_generator = self.cell.create_argument_generator();
            let failed_tool = self
                .failed_tools
                .entry(call_index)
                .or_insert_with(|| FailedTool {
                    generator: CaseGenerator::new(
                        &argument_generator,
                        &tool.name,
                        &tool.descriptor["inputSchema"],
                        0,
                    ),
                    call_count: 0,
                });

            if failed_tool.call_count < MAX_LEARNED_CALLS_PER_TOOL
                && let Some(generator) = &mut failed_tool.generator
                && let Some(case) = generator.generate_learned_case(&self.learned)
            {
                failed_tool.call_count += 1;
                self.call_count += 1;
                return Some(LearnedCall {
                    call_index,
                    tool,
                    arguments: case.arguments,
                });
            }
        }
        None
    }

    /// Returns whether the arguments may have caused `call` to fail, and others may be sent.
    fn may_retry(&self, call: &ToolCallResult) -> bool {
        let run = self.cell.run;
        let is_rejected =
            call.is_answered() && call.error_message.is_some() && !call.is_missing_capability;
        // A tool that only a hint marks as safe may not be safe with the id of a real record.
        let is_hinted = run.settings.hints.tools.contains_key(&call.name);
        is_rejected && !is_hinted && run.call_policy.find_valid_call_limit(&call.name).is_none()
    }

    fn learn_from_calls(&mut self, transcript: &Transcript) {
        for (index, exchange) in transcript
            .exchanges
            .iter()
            .enumerate()
            .skip(self.read_count)
        {
            if exchange.label == Label::Call {
                self.learned.learn(
                    "tools/call",
                    exchange.get_params(),
                    transcript.get_response(index),
                );
            }
        }
        self.read_count = transcript.exchanges.len();
    }
}
