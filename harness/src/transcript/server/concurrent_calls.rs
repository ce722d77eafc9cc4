//! Compares the results of tool calls that overlapped with the results of the same calls alone.
//!
//! The run uses the comparison to decide whether to repeat the calls, and the evaluation to decide
//! the verdict.

use serde_json::Value;

use super::connection::Transcript;
use crate::transcript::label::Label;

/// A result that differs when its call overlaps others.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Interference {
    /// The first exchange that has the differing result.
    pub exchange: usize,
    pub kind: InterferenceKind,
    /// The number of overlapping calls with these parameters that differ in this way.
    pub occurrence_count: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum InterferenceKind {
    /// The call got the result that the call of `other_exchange` gets alone.
    ForeignResult { other_exchange: usize },
    /// The call failed, although it always succeeds alone.
    Failure,
}

/// The answered exchanges that have the same tool name and arguments.
#[derive(Default)]
struct CallGroup {
    isolated: Vec<usize>,
    overlapping: Vec<usize>,
}

impl CallGroup {
    fn succeeds_alone(&self, transcript: &Transcript) -> bool {
        let has_succeeded = |exchange: &usize| transcript.has_succeeded(*exchange);
        !self.isolated.is_empty() && self.isolated.iter().all(has_succeeded)
    }

    /// Returns an isolated exchange, if all of them have the same successful result.
    fn find_stable_exchange(&self, transcript: &Transcript) -> Option<usize> {
        let first = *self.isolated.first()?;
        let is_stable = self
            .isolated
            .iter()
            .all(|exchange| have_same_content(transcript, first, *exchange));
        (is_stable && self.succeeds_alone(transcript)).then_some(first)
    }
}

/// Returns the interferences among the tool calls that have `label`, at most one of each kind for
/// each set of parameters.
pub fn find_interferences(transcript: &Transcript, label: &Label) -> Vec<Interference> {
    let groups = group_calls(transcript, label);
    let stable_exchanges: Vec<_> = groups
        .iter()
        .filter_map(|group| group.find_stable_exchange(transcript))
        .collect();

    let mut interferences = Vec::new();
    for group in &groups {
        interferences.extend(find_foreign_result(transcript, group, &stable_exchanges));
        interferences.extend(find_failure(transcript, group));
    }
    interferences
}

fn find_foreign_result(
    transcript: &Transcript,
    group: &CallGroup,
    stable_exchanges: &[usize],
) -> Option<Interference> {
    let own_exchange = group.find_stable_exchange(transcript)?;
    let mut occurrences = group.overlapping.iter().filter_map(|exchange| {
        if have_same_content(transcript, *exchange, own_exchange) {
            return None;
        }
        let other_exchange = *stable_exchanges
            .iter()
            .find(|other| have_same_content(transcript, *exchange, **other))?;
        Some(Interference {
            exchange: *exchange,
            kind: InterferenceKind::ForeignResult { other_exchange },
            occurrence_count: 1,
        })
    });

    let mut first = occurrences.next()?;
    first.occurrence_count += occurrences.count();
    Some(first)
}

fn find_failure(transcript: &Transcript, group: &CallGroup) -> Option<Interference> {
    if !group.succeeds_alone(transcript) {
        return None;
    }
    let mut failures = group
        .overlapping
        .iter()
        .filter(|exchange| !transcript.has_succeeded(**exchange));
    Some(Interference {
        exchange: *failures.next()?,
        kind: InterferenceKind::Failure,
        occurrence_count: 1 + failures.count(),
    })
}

fn group_calls(transcript: &Transcript, label: &Label) -> Vec<CallGroup> {
    let calls: Vec<_> = (0..transcript.exchanges.len())
        .filter(|index| {
            let exchange = &transcript.exchanges[*index];
            exchange.label == *label
                && exchange.method() == "tools/call"
                && exchange.status.get_reason().is_none()
                && !exchange.response_indexes.is_empty()
        })
        .collect();
    let was_sent_before_response = |call: usize, other: usize| {
        let response = &transcript.messages[transcript.exchanges[other].response_indexes[0]];
        transcript.exchanges[call].line_index < response.line_index
    };

    let mut groups = indexmap::IndexMap::<&Value, CallGroup>::new();
    for &call in &calls {
        let overlaps = calls.iter().any(|&other| {
            other != call
                && was_sent_before_response(call, other)
                && was_sent_before_response(other, call)
        });
        let params = transcript.exchanges[call].get_params();
        let group = groups.entry(params).or_default();
        if overlaps {
            group.overlapping.push(call);
        } else {
            group.isolated.push(call);
        }
    }
    groups.into_values().collect()
}

fn have_same_content(transcript: &Transcript, first: usize, second: usize) -> bool {
    ["content", "structuredContent"]
        .into_iter()
        .all(|key| transcript.get_result(first)[key] == transcript.get_result(second)[key])
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::transcript::{Exchange, ExchangeStatus, Message, MessageKind};

    /// Builds the transcript of `batches`. The calls of one batch overlap. Each call is its tool's
    /// name and the text of its result, which is an error if the text is `error`.
    fn build_transcript(batches: &[&[[&str; 2]]]) -> Transcript {
        let mut transcript = Transcript::default();
        for (batch_index, batch) in batches.iter().enumerate() {
            for [name, text] in *batch {
                transcript.exchanges.push(Exchange {
                    label: Label::Call,
                    subject: None,
                    kind: MessageKind::Request,
                    request: json!({"params": {"name": name}}),
                    method: "tools/call".into(),
                    has_revision_in_meta: false,
                    line_index: batch_index * 2,
                    response_indexes: vec![transcript.messages.len()],
                    status: ExchangeStatus::Completed,
                    cancellation_line_index: None,
                    http: None,
                });
                transcript.messages.push(Message {
                    value: json!({"result": {"content": [text], "isError": *text == "error"}}),
                    large_result: None,
                    has_method: false,
                    line_index: batch_index * 2 + 1,
                    carrier_exchange: None,
                    awaited_exchange: None,
                    answered_exchange: None,
                    is_in_batch: false,
                    is_in_http_error: false,
                });
            }
        }
        transcript
    }

    fn list_kinds(batches: &[&[[&str; 2]]]) -> Vec<InterferenceKind> {
        let interferences = find_interferences(&build_transcript(batches), &Label::Call);
        interferences.iter().map(|found| found.kind).collect()
    }

    #[test]
    fn finds_the_result_of_another_call() {
        let kinds = list_kinds(&[&[["a", "1"]], &[["b", "2"]], &[["a", "2"], ["b", "2"]]]);
        assert_eq!(
            kinds,
            [InterferenceKind::ForeignResult { other_exchange: 1 }]
        );
    }

    #[test]
    fn ignores_a_result_that_also_changes_in_isolated_calls() {
        let kinds = list_kinds(&[
            &[["a", "1"]],
            &[["b", "2"]],
            &[["a", "2"], ["b", "2"]],
            &[["a", "3"]],
        ]);
        assert_eq!(kinds, []);
    }

    #[test]
    fn finds_a_failure_only_if_each_isolated_call_succeeds() {
        let overlapping: &[_] = &[["a", "error"], ["b", "2"]];
        assert_eq!(
            list_kinds(&[&[["a", "1"]], overlapping]),
            [InterferenceKind::Failure]
        );
        assert_eq!(
            list_kinds(&[&[["a", "1"]], overlapping, &[["a", "error"]]]),
            []
        );
    }
}
