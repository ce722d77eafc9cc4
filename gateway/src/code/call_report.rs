//! The calls of a script that did not succeed. A script can ignore failures, so its result always
//! lists them.

use std::fmt::Write;

use mcproof_wire::support::text::truncate;
use mcproof_wire::{RawJson, RawObject, RpcError};
use serde::Serialize;

const MAX_LISTED_FAILURES: usize = 20;
const MAX_MESSAGE_BYTES: usize = 500;

/// One call of a script.
#[derive(Clone, Serialize)]
pub struct CallLabel {
    /// The position among the script's calls, starting at 1.
    #[serde(rename = "call")]
    pub number: u32,
    /// `server:tool`, or `find`.
    pub tool: String,
}

#[derive(Serialize)]
struct FailedCall {
    #[serde(flatten)]
    label: CallLabel,
    message: String,
}

#[derive(Default)]
pub struct CallReport {
    /// The first [`MAX_LISTED_FAILURES`] failed calls.
    failed_calls: Vec<FailedCall>,
    failed_count: usize,
    /// The calls that were cancelled when the script ended. They may have run.
    pub unfinished_calls: Vec<CallLabel>,
    /// The number of calls that were still queued when the script ended. They did not run.
    pub unsent_count: usize,
}

impl CallReport {
    pub fn record_outcome(&mut self, label: CallLabel, outcome: &Result<RawObject, RpcError>) {
        let message = match outcome {
            Ok(result)
                if result
                    .get("isError")
                    .is_some_and(|flag| flag.as_text() == "true") =>
            {
                get_error_text(result)
            }
            Ok(_) => return,
            Err(error) => error.message(),
        };

        self.failed_count += 1;
        if self.failed_calls.len() < MAX_LISTED_FAILURES {
            self.failed_calls.push(FailedCall {
                label,
                message: truncate(&message, MAX_MESSAGE_BYTES).into_owned(),
            });
        }
    }

    pub fn is_empty(&self) -> bool {
        self.failed_count == 0 && self.unfinished_calls.is_empty() && self.unsent_count == 0
    }

    /// Adds the non-empty parts of this report to `structured`, a result's `structuredContent`.
    pub fn add_members(&self, structured: &mut RawObject) {
        if self.failed_count > 0 {
            structured.set("failedCalls", RawJson::from_value(&self.failed_calls));
            structured.set("failedCallCount", RawJson::from_value(&self.failed_count));
        }
        if !self.unfinished_calls.is_empty() {
            structured.set(
                "unfinishedCalls",
                RawJson::from_value(&self.unfinished_calls),
            );
        }
        if self.unsent_count > 0 {
            structured.set("unsentCallCount", RawJson::from_value(&self.unsent_count));
        }
    }

    /// Formats this report, or returns `None` if it is empty. `call_count` is the number of calls
    /// that were started.
    pub fn format_text(&self, call_count: u32) -> Option<String> {
        let mut text = String::new();
        if self.failed_count > 0 {
            let _ = writeln!(text, "Calls that failed: {}.", self.failed_count);
            for FailedCall { label, message } in &self.failed_calls {
                let _ = writeln!(
                    text,
                    "- call {}, `{}`: {}",
                    label.number,
                    label.tool,
                    message.replace('\n', "\n  ")
                );
            }
        }
        if !self.unfinished_calls.is_empty() {
            let count = self.unfinished_calls.len();
            let _ = writeln!(
                text,
                "Calls made: {call_count}. Of those, cancelled unfinished: {count}. They may have \
                 run."
            );
            for label in &self.unfinished_calls {
                let _ = writeln!(text, "- call {}, `{}`", label.number, label.tool);
            }
        }
        if self.unsent_count > 0 {
            let _ = writeln!(
                text,
                "Calls that were queued and never sent: {}.",
                self.unsent_count
            );
        }
        (!text.is_empty()).then(|| text.trim_end().to_owned())
    }
}

/// Returns the first text block of a result with `isError`, or else its structured content.
fn get_error_text(result: &RawObject) -> String {
    let blocks = result
        .get("content")
        .and_then(RawJson::to_array)
        .unwrap_or_default();
    let text = blocks
        .iter()
        .find_map(|block| block.get("text")?.parse_as::<String>().ok());
    let text = text.or_else(|| result.get("structuredContent").map(RawJson::to_string));
    text.unwrap_or_else(|| "The result has `isError` and no text.".into())
}
