//! Evaluates the steps of a proxy check by comparing each sent message with the received one.

use mcproof_wire::RawJson;
use mcproof_wire::support::pattern::{self, Mismatch};
use mcproof_wire::support::text::truncate;
use serde_json::Value;

use super::compare::{MAX_SHOWN_BYTES, find_difference, get_at_path};
use super::diff_rows;
use crate::evaluate::{Finding, SideBySide};
use crate::load::steps::proxy::Comparison;
use crate::load::steps::{Step, StepKind};
use crate::transcript::SkipReason;
use crate::transcript::proxy::{CheckRecord, ForwardedMessage, ProxyTrafficLine};

const MAX_TRAFFIC_LINES: usize = 8;

/// The parts of a step that evaluation needs. A `front` step acts as the client, and a `back` step
/// as the server.
struct StepAssertions<'a> {
    sender: &'static str,
    receiver: &'static str,
    is_builtin: bool,
    comparisons: &'a [Comparison],
    expect: Option<&'a Value>,
}

/// Returns the finding of the first step that failed, or `None` if all passed. An error means that
/// the check was skipped.
pub fn find_failed_step(
    steps: &[Step],
    record: &CheckRecord,
) -> Result<Option<Finding>, SkipReason> {
    for (step, message) in steps.iter().zip(&record.steps) {
        let Some(assertions) = StepAssertions::from_step(step) else {
            continue;
        };
        if let Some(mismatch) = assertions.evaluate_message(message)? {
            return Ok(Some(assertions.build_finding(
                mismatch,
                message,
                &record.traffic,
            )));
        }
    }

    match &record.skip_reason {
        Some(skip_reason) => Err(skip_reason.clone()),
        None => Ok(None),
    }
}

impl<'a> StepAssertions<'a> {
    fn from_step(step: &'a Step) -> Option<Self> {
        let expect = step.expect.as_ref();
        match &step.kind {
            StepKind::ProxyClient(step) => Some(Self {
                sender: "client",
                receiver: "server",
                is_builtin: step.action.is_builtin(),
                comparisons: &step.comparisons,
                expect,
            }),
            StepKind::ProxyServer(step) => Some(Self {
                sender: "server",
                receiver: "client",
                is_builtin: step.action.is_builtin(),
                comparisons: &step.comparisons,
                expect,
            }),
            _ => None,
        }
    }

    /// Returns the first assertion that `message` violates. A lost message in a setup step blocks
    /// the check instead.
    fn evaluate_message(&self, message: &ForwardedMessage) -> Result<Option<Mismatch>, SkipReason> {
        let error = match &message.received {
            Ok(received) => return Ok(self.find_mismatch(message.sent.as_ref(), received)),
            Err(error) => error,
        };

        let observed = truncate(&error.to_string(), MAX_SHOWN_BYTES).into_owned();
        let is_setup_step = self.expect.is_none() && self.comparisons.is_empty();
        if is_setup_step {
            return Err(SkipReason::blocked(format!(
                "a setup step failed: {observed}"
            )));
        }
        let expected = if self.is_builtin {
            "a response".into()
        } else {
            format!("it to reach the {}", self.receiver)
        };
        Ok(Some(Mismatch {
            path: String::new(),
            expected,
            observed,
        }))
    }

    fn find_mismatch(&self, sent: Option<&RawJson>, received: &RawJson) -> Option<Mismatch> {
        for Comparison { mode, path } in self.comparisons {
            let sent_value = sent.and_then(|sent| get_at_path(sent, path));
            let received_value = get_at_path(received, path);
            if let Some(mismatch) = find_difference(
                *mode,
                &format_path(path),
                sent_value.as_ref(),
                received_value.as_ref(),
            ) {
                return Some(mismatch);
            }
        }

        let expect = self.expect?;
        let received: Value = received.parse_as().unwrap_or_default();
        pattern::check_value(expect, Some(&received)).err()
    }

    fn build_finding(
        &self,
        mismatch: Mismatch,
        message: &ForwardedMessage,
        traffic: &[ProxyTrafficLine],
    ) -> Finding {
        let Mismatch {
            path,
            expected,
            observed,
        } = mismatch;
        let side_by_side = message.sent.as_ref().map(|sent| SideBySide {
            headings: [
                format!("the {} sent", self.sender),
                format!("the {} got", self.receiver),
            ],
            rows: diff_rows::build_rows(sent, message.received.as_ref().ok(), &path),
        });

        // If both messages are shown side by side, the traffic would only repeat them.
        let shows_both_messages = side_by_side.is_some() && message.received.is_ok();
        let traffic = if shows_both_messages {
            Vec::new()
        } else {
            traffic
                .iter()
                .take(MAX_TRAFFIC_LINES)
                .map(format_traffic_line)
                .collect()
        };
        Finding {
            path,
            expected,
            observed,
            traffic,
            side_by_side,
            ..Finding::default()
        }
    }
}

/// Converts a step's path, such as `contents.0.text`, to a finding's path, such as
/// `contents[0].text`.
fn format_path(path: &str) -> String {
    let mut formatted = String::new();
    for key in path.split('.') {
        let segment = if key.parse::<usize>().is_ok() {
            format!("[{key}]")
        } else {
            key.into()
        };
        formatted = pattern::join_path(&formatted, &segment);
    }
    formatted
}

fn format_traffic_line(line: &ProxyTrafficLine) -> String {
    let shown_bytes = &line.text[..line.text.len().min(MAX_SHOWN_BYTES)];
    format!(
        "{} {}",
        line.direction,
        String::from_utf8_lossy(shown_bytes)
    )
}
