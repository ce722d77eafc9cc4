//! Limits the traffic that one connection accepts from a server.

use mcproof_wire::transport::client::StreamEvent;

use super::memory::MAX_RETAINED_BYTES;
use crate::transcript::{Cause, ExchangeStatus, MessageKind, Reason, Transcript};

/// The limits on what a server may send between two messages from the harness, not counting the
/// harness's responses.
const MAX_CONSECUTIVE_EVENTS: usize = 10_000;
const MAX_CONSECUTIVE_REQUESTS: usize = 200;
/// The memory that the record of an event takes in addition to its text.
const EVENT_OVERHEAD_BYTES: usize = 256;

#[derive(Default)]
pub struct InboundLimiter {
    consecutive_events: usize,
    consecutive_requests: usize,
    /// Once this is set, the connection accepts nothing more.
    stop_reason: Option<Reason>,
    /// How many times the server has exceeded a limit.
    pub violation_count: u32,
    /// The description of the limit that was last exceeded.
    pub last_violation: Option<String>,
    /// The server exceeded a memory budget, which other connections use too.
    pub exceeded_memory_budget: bool,
}

impl InboundLimiter {
    pub(super) fn get_stop_reason(&self) -> Option<&Reason> {
        self.stop_reason.as_ref()
    }

    pub(super) fn reset_consecutive_counts(&mut self) {
        self.consecutive_events = 0;
        self.consecutive_requests = 0;
    }

    pub(super) fn record_violation(&mut self, description: &str) {
        self.violation_count += 1;
        self.last_violation = Some(description.into());
    }

    /// Counts `event` against the limits, and returns whether it may be recorded.
    pub(super) fn accept_event(
        &mut self,
        transcript: &mut Transcript,
        event: &StreamEvent,
    ) -> bool {
        self.consecutive_events += 1;
        if self.consecutive_events > MAX_CONSECUTIVE_EVENTS {
            self.stop(
                transcript,
                format!("the server sent over {MAX_CONSECUTIVE_EVENTS} messages in a row"),
            );
        }
        self.reserve_memory(
            transcript,
            EVENT_OVERHEAD_BYTES + estimate_event_bytes(event),
        )
    }

    /// Counts a request from the server, and returns whether to answer it. Each response takes
    /// memory or a socket, and the server may never read it.
    pub(super) fn accept_request(&mut self, transcript: &mut Transcript) -> bool {
        self.consecutive_requests += 1;
        if self.consecutive_requests > MAX_CONSECUTIVE_REQUESTS {
            self.stop(
                transcript,
                format!("the server sent over {MAX_CONSECUTIVE_REQUESTS} requests in a row"),
            );
        }
        self.stop_reason.is_none()
    }

    /// Reserves `byte_count` bytes for `transcript`. Returns false if the connection has exceeded a
    /// limit.
    pub(super) fn reserve_memory(
        &mut self,
        transcript: &mut Transcript,
        byte_count: usize,
    ) -> bool {
        if self.stop_reason.is_some() {
            return false;
        }

        let is_reserved = transcript.reservation.try_grow(byte_count);
        if !is_reserved {
            self.exceeded_memory_budget = true;
            let limit = MAX_RETAINED_BYTES >> 20;
            self.stop(
                transcript,
                format!("the server sent more than the {limit} MiB that a run keeps"),
            );
        }
        is_reserved
    }

    /// Stops accepting events. The limit is mcproof's and not the protocol's, so pending exchanges
    /// become inconclusive.
    fn stop(&mut self, transcript: &mut Transcript, description: String) {
        if self.stop_reason.is_some() {
            return;
        }

        let reason = Cause::LimitExceeded.with_message(&description);
        for exchange in &mut transcript.exchanges {
            if exchange.status == ExchangeStatus::Pending
                && exchange.kind != MessageKind::Notification
            {
                exchange.status = ExchangeStatus::Inconclusive(reason.clone());
            }
        }
        self.record_violation(&description);
        self.stop_reason = Some(reason);
    }
}

/// Estimates the memory for `event` without its JSON-RPC frame, which is counted when it is parsed.
fn estimate_event_bytes(event: &StreamEvent) -> usize {
    match event {
        StreamEvent::Head { headers, .. } => headers
            .values()
            .map(|value| value.len() + EVENT_OVERHEAD_BYTES)
            .sum(),
        StreamEvent::Sse(event) => {
            let id_bytes = event.id.as_ref().map_or(0, String::len);
            let name_bytes = event.name.as_ref().map_or(0, String::len);
            let data_bytes = match &event.data {
                Some(data) if event.get_message().is_none() => data.len(),
                _ => 0,
            };
            // The name and the data are stored both in the event and in its line.
            id_bytes + 2 * (name_bytes + data_bytes)
        }
        StreamEvent::Unfinished(bytes) => bytes.len(),
        StreamEvent::Body(_) | StreamEvent::End { .. } => 0,
    }
}
