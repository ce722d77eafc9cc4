//! Applies each oracle to one call of a tool.

use std::collections::HashSet;

use mcproof_wire::Revision;
use serde_json::Value;

use super::accepted_input::find_accepted_violation;
use super::error_text::find_accidental_error;
use super::input::CallInput;
use super::model::{AnsweredCall, CallOutcome, Defect, FuzzCall, InputViolation};
use super::output_schema::OutputOracle;
use super::portability::{find_frame_defects, find_invalid_unicode, find_json_text_defects};
use super::result_size::find_oversized_result;
use super::text_damage::{find_corruption, find_placeholder};
use super::tool_traits::ToolTraits;
use super::unanswered::{find_http_failure, report_crash, report_hang, report_unreadable_response};
use crate::evaluate::server::rules::find_hidden_failure;
use crate::hosts::HostSettings;

/// The oracles for the calls of one tool. It keeps the compiled outputSchema between calls.
pub struct ToolOracle<'a> {
    tool: &'a Value,
    hosts: &'a HostSettings,
    traits: ToolTraits,
    output: Option<OutputOracle<'a>>,
}

impl<'a> ToolOracle<'a> {
    pub fn new(tool: &'a Value, revision: Revision, hosts: &'a HostSettings) -> Self {
        Self {
            tool,
            hosts,
            traits: ToolTraits::from_definition(tool),
            output: OutputOracle::new(tool, revision),
        }
    }

    /// Returns the defects that `call` shows, with at most one for each check.
    pub fn find_defects(&self, call: &FuzzCall<'_>) -> Vec<Defect> {
        let stderr = call.stderr;
        match call.outcome {
            CallOutcome::Exit { description } | CallOutcome::Disconnect { description } => {
                vec![report_crash(description, stderr)]
            }
            CallOutcome::Timeout { duration } => vec![report_hang(duration, stderr)],
            CallOutcome::Unreadable { raw } => vec![report_unreadable_response(raw)],
            CallOutcome::HttpError { status, body } => {
                Vec::from_iter(find_http_failure(status, body, stderr))
            }
            CallOutcome::Response { result, error, raw } => {
                let answered = AnsweredCall {
                    input: CallInput::new(call.arguments, call.history),
                    is_valid: call.violation.is_none(),
                    result,
                    error,
                    raw,
                    stderr,
                };
                self.find_response_defects(&answered, call.violation)
            }
        }
    }

    fn get_tool_name(&self) -> &str {
        self.tool["name"].as_str().unwrap_or_default()
    }

    fn find_response_defects(
        &self,
        call: &AnsweredCall<'_>,
        violation: Option<InputViolation<'_>>,
    ) -> Vec<Defect> {
        // The text of such a response has been repaired, so other findings would repeat this one.
        if let Some(defect) = find_invalid_unicode(call.raw) {
            return vec![defect];
        }
        if let Some(defect) = find_accidental_error(self.get_tool_name(), &self.traits, call) {
            return vec![defect];
        }
        match violation {
            Some(violation) => Vec::from_iter(self.find_missing_validation(call, violation)),
            None => self.find_result_defects(call),
        }
    }

    fn find_missing_validation(
        &self,
        call: &AnsweredCall<'_>,
        violation: InputViolation<'_>,
    ) -> Option<Defect> {
        // `tools/failure-sets-is-error` reports a rejection without `isError`.
        let arguments = call.input.arguments;
        let is_rejected = !call.has_succeeded()
            || find_hidden_failure(self.get_tool_name(), arguments, call.result).is_some();
        if is_rejected {
            return None;
        }
        find_accepted_violation(&self.tool["inputSchema"], arguments, violation)
    }

    fn find_result_defects(&self, call: &AnsweredCall<'_>) -> Vec<Defect> {
        let mut defects = find_frame_defects(call);
        if let Some(output) = &self.output {
            defects.extend(output.find_defect(call));
        }
        defects.extend(find_oversized_result(self.tool, self.hosts, call));

        for text in call.iter_texts() {
            let json_defects = find_json_text_defects(call, text);
            // A bare NaN in JSON text would count as a placeholder too.
            if json_defects.is_empty() {
                defects.extend(find_placeholder(&self.traits, call, text));
            }
            defects.extend(json_defects);
            defects.extend(find_corruption(&self.traits, call, text));
        }

        let mut check_ids = HashSet::new();
        defects.retain(|defect| check_ids.insert(defect.check.id));
        defects
    }
}
