//! Decides the order of two messages that may have arrived on different HTTP streams.

use std::time::Duration;

use crate::evaluate::traffic_refs::{MessageRef, get_timestamp};
use crate::transcript::Message;

/// The assumed maximum difference in latency between two HTTP streams, which are not ordered
/// relative to each other. A message that arrives more than this long after another one is treated
/// as sent later.
pub const STREAM_SKEW: Duration = Duration::from_millis(100);

/// Returns whether the server certainly sent `message` after `earlier`.
pub fn was_sent_after(message: MessageRef<'_>, earlier: &Message) -> bool {
    let is_same_stream = earlier.carrier_exchange == message.carrier_exchange;
    earlier.line_index < message.line_index
        && (is_same_stream || exceeds_stream_skew(message, earlier))
}

/// Returns whether `message` arrived more than [`STREAM_SKEW`] after `earlier`.
pub fn exceeds_stream_skew(message: MessageRef<'_>, earlier: &Message) -> bool {
    get_timestamp(message.transcript, message.line_index)
        > get_timestamp(message.transcript, earlier.line_index) + STREAM_SKEW
}
