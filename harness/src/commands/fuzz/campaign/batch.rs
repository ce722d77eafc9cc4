//! Evaluates and discards the loop's traffic in batches, and remembers only the latest calls. The
//! memory of a run therefore does not grow with its length.

use super::Campaign;
use crate::commands::fuzz::calls::ToolCall;
use crate::commands::fuzz::causes::FailingSequence;
use crate::commands::fuzz::symptom::render_evidence;
use crate::commands::fuzz::traffic_checks::LocatedSymptom;
use crate::commands::fuzz::triage::Suspect;
use crate::transcript::{ExchangeStatus, Transcript};

const MAX_BATCH_CALLS: usize = 1000;
/// The limit on the text of a batch's requests and results.
const MAX_BATCH_BYTES: usize = 4 << 20;
/// The limit on the number of messages in a batch, which includes notifications.
const MAX_BATCH_MESSAGES: usize = 20_000;
/// The limits on the earlier calls that are kept for reproducing a failure.
const MAX_HISTORY_CALLS: usize = 2000;
const MAX_HISTORY_BYTES: usize = 8 << 20;

struct LoggedCall<'a> {
    call: ToolCall<'a>,
    /// The index of its exchange in the transcript of its batch.
    exchange: usize,
    request_bytes: usize,
}

/// The latest calls on the current connection.
#[derive(Default)]
pub struct CallLog<'a> {
    calls: Vec<LoggedCall<'a>>,
    /// The index in `calls` of the first call of the current batch.
    batch_start: usize,
    batch_bytes: usize,
    /// How many lines of the current transcript `batch_bytes` includes.
    counted_line_count: usize,
}

impl<'a> CallLog<'a> {
    pub fn count_calls(&self) -> usize {
        self.calls.len()
    }

    pub fn add_call(&mut self, call: ToolCall<'a>, transcript: &Transcript, exchange: usize) {
        let new_lines = transcript.lines.iter().skip(self.counted_line_count);
        let mut request_bytes = 0;
        for line in new_lines {
            self.batch_bytes += line.text.len();
            if line.is_sent {
                request_bytes += line.text.len();
            }
        }
        self.counted_line_count = transcript.lines.len();

        // A line has only the start of a large result.
        let messages = transcript.get_messages_since(exchange).iter();
        let large_results = messages.filter_map(|message| message.large_result.as_ref());
        self.batch_bytes += large_results.map(|result| result.text_size).sum::<usize>();

        self.calls.push(LoggedCall {
            call,
            exchange,
            request_bytes,
        });
    }

    /// Returns the calls before the one at `index`, except those that must not be repeated.
    pub fn copy_history(&self, index: usize) -> Vec<ToolCall<'a>> {
        let earlier_calls = &self.calls[index.saturating_sub(MAX_HISTORY_CALLS)..index];
        let calls = earlier_calls.iter().map(|logged| &logged.call);
        calls
            .filter(|call| call.tool.is_repeatable)
            .cloned()
            .collect()
    }

    /// Returns the index of the last call of the batch that was sent at or before `line_index`.
    fn find_call_at(&self, transcript: &Transcript, line_index: usize) -> Option<usize> {
        (self.batch_start..self.calls.len()).rfind(|index| {
            let exchange = transcript.exchanges.get(self.calls[*index].exchange);
            exchange.is_some_and(|exchange| exchange.line_index <= line_index)
        })
    }

    /// Starts the next batch, and forgets the calls beyond the limits of the history.
    fn start_batch(&mut self) {
        let mut total_bytes = 0;
        let newest_calls = self.calls.iter().rev().take(MAX_HISTORY_CALLS);
        let kept_count = newest_calls
            .take_while(|logged| {
                total_bytes += logged.request_bytes;
                total_bytes <= MAX_HISTORY_BYTES
            })
            .count();
        self.calls.drain(..self.calls.len() - kept_count);

        self.batch_start = self.calls.len();
        self.batch_bytes = 0;
        self.counted_line_count = 0;
    }
}

impl Campaign<'_> {
    pub(super) fn is_batch_full(&mut self) -> bool {
        let transcript = self.connection.get_transcript();
        let message_count = transcript.map_or(0, |transcript| transcript.messages.len());
        self.log.calls.len() - self.log.batch_start >= MAX_BATCH_CALLS
            || self.log.batch_bytes >= MAX_BATCH_BYTES
            || message_count >= MAX_BATCH_MESSAGES
    }

    /// Applies the checks of the catalogue to the traffic since the last batch, and discards it.
    pub(super) async fn finish_batch(&mut self, closes_connection: bool) {
        let transcript = if closes_connection {
            self.connection.close().await
        } else {
            self.connection.take_transcript().await
        };

        if !transcript.exchanges.is_empty() {
            let checks = &self.context.traffic_checks;
            let (symptoms, transcript) = checks.evaluate_transcript(transcript, None);
            for symptom in symptoms {
                self.add_traffic_suspect(&transcript, symptom);
            }
        }

        if self.connection.is_live() {
            self.log.start_batch();
        } else {
            self.log = CallLog::default();
        }
    }

    fn add_traffic_suspect(&mut self, transcript: &Transcript, located: LocatedSymptom) {
        let Some(index) = self.log.find_call_at(transcript, located.line_index) else {
            return;
        };
        let LoggedCall { call, exchange, .. } = &self.log.calls[index];

        // The tool's oracle reports a call without a readable response.
        let is_completed = transcript.exchanges[*exchange].status == ExchangeStatus::Completed;
        if !is_completed
            || !self
                .causes
                .accept_symptom(call.tool_index, &located.symptom)
        {
            return;
        }

        let sequence = FailingSequence {
            calls: vec![call.clone()],
            symptom: located.symptom,
            evidence: render_evidence(transcript, *exchange),
        };
        let history = self.log.copy_history(index);
        self.add_suspect(Suspect { sequence, history });
    }
}
