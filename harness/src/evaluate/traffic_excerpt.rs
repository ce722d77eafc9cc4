//! Selects the traffic that a finding shows. It must be enough to reproduce the failure after an
//! ordinary handshake.

use super::traffic_refs::TrafficLocation;
use crate::transcript::{Exchange, Label, MessageKind, Transcript};

/// The maximum number of lines shown for one exchange. A longer one is shown as its first two lines
/// and its last ones.
const MAX_LINES_PER_EXCHANGE: usize = 6;
/// The limit on the setup requests that are shown before the failing one.
const MAX_EARLIER_EXCHANGES: usize = 4;
/// The number of preceding lines that are shown for a line that belongs to no exchange.
const CONTEXT_LINE_COUNT: usize = 2;

/// Returns the rendered lines that lead up to `location`.
pub fn select_traffic(location: TrafficLocation<'_>) -> Vec<String> {
    let transcript = location.transcript;
    let Some(line) = transcript.lines.get(location.line_index) else {
        return Vec::new();
    };

    // A notification or request from the server is shown with the request that caused it.
    let message = transcript
        .messages
        .iter()
        .find(|message| message.line_index == location.line_index);
    let causing_exchange = message.and_then(|message| message.awaited_exchange);

    let mut line_indexes = Vec::new();
    if let Some(exchange_index) = line.exchange.or(causing_exchange) {
        for prerequisite in find_prerequisites(transcript, exchange_index) {
            line_indexes.extend(select_lines(transcript, prerequisite, location.line_index));
        }
        line_indexes.extend(select_lines(
            transcript,
            exchange_index,
            if line.is_sent {
                usize::MAX
            } else {
                location.line_index
            },
        ));
    }
    if line.exchange.is_none() {
        line_indexes
            .extend(location.line_index.saturating_sub(CONTEXT_LINE_COUNT)..=location.line_index);
    }

    line_indexes.sort_unstable();
    line_indexes.dedup();
    line_indexes
        .into_iter()
        .map(|index| transcript.lines[index].render())
        .collect()
}

/// Returns the indexes of the earlier exchanges that may affect the outcome of the exchange at
/// `index`.
fn find_prerequisites(transcript: &Transcript, index: usize) -> Vec<usize> {
    let failing = &transcript.exchanges[index];
    let earlier_exchanges = &transcript.exchanges[..index];
    let find_latest =
        |is_match: &dyn Fn(&Exchange) -> bool| earlier_exchanges.iter().rposition(is_match);

    if [Label::Test, Label::IrregularTest].contains(&failing.label) {
        return Vec::new();
    }

    if !failing.is_from_exploration() {
        let steps = (0..index).rev().filter(|earlier_index| {
            earlier_exchanges[*earlier_index].label == failing.label
                && earlier_exchanges[*earlier_index].kind != MessageKind::Response
        });
        return steps.take(MAX_EARLIER_EXCHANGES).collect();
    }

    let prerequisite = match failing.label {
        // In a legacy revision the client's capabilities are in its handshake.
        Label::CallWithClientCapabilities
        | Label::CallWithDeclinedInput
        | Label::ListWithClientCapabilities => {
            find_latest(&|exchange| exchange.method() == "initialize")
        }
        Label::CallAtHighLogLevel => {
            find_latest(&|exchange| exchange.label == Label::SetHighestLogLevel)
        }
        Label::Unsubscribe => find_latest(&|exchange| exchange.label == Label::Subscribe),
        Label::EraProbe => find_latest(&|exchange| exchange.label == Label::Handshake),
        _ => None,
    };
    Vec::from_iter(prerequisite)
}

/// Returns the indexes of the lines of the exchange at `exchange_index`, up to `last_line`.
fn select_lines(transcript: &Transcript, exchange_index: usize, last_line: usize) -> Vec<usize> {
    let candidates = transcript.exchanges[exchange_index].line_index
        ..transcript.lines.len().min(last_line.saturating_add(1));
    let mut indexes: Vec<_> = candidates
        .filter(|index| transcript.lines[*index].exchange == Some(exchange_index))
        .collect();
    if indexes.len() > MAX_LINES_PER_EXCHANGE {
        indexes.drain(2..indexes.len() - (MAX_LINES_PER_EXCHANGE - 2));
    }
    indexes
}
