//! Limits the traffic that is recorded from a proxy, so that a flood cannot exhaust memory.

use mcproof_wire::jsonrpc::raw_json::estimate_parsed_bytes;
use mcproof_wire::support::memory_budget::{MemoryBudget, Reservation};

/// The maximum number of frames on one side of a proxy. The message of
/// `ProxyStopReason::TrafficLimit` repeats this value.
const MAX_FRAMES: usize = 20_000;

/// Counts the traffic on one side of one proxy process.
pub struct TrafficLimiter {
    frame_count: usize,
    /// This side's part of the memory budget that all proxy processes share.
    pub reservation: Reservation,
    is_exceeded: bool,
}

impl TrafficLimiter {
    pub fn new(budget: &MemoryBudget) -> Self {
        Self {
            frame_count: 0,
            reservation: budget.create_reservation(),
            is_exceeded: false,
        }
    }

    /// Counts `frame`, and returns whether it is within the limits. It counts with its parsed size,
    /// because evaluation may parse it.
    pub fn accept_frame(&mut self, frame: &[u8]) -> bool {
        self.frame_count += 1;
        self.is_exceeded |= self.frame_count > MAX_FRAMES;
        if !self.is_exceeded {
            self.reserve_memory(estimate_parsed_bytes(frame));
        }
        !self.is_exceeded
    }

    pub fn reserve_memory(&mut self, byte_count: usize) {
        if !self.is_exceeded {
            self.is_exceeded = !self.reservation.try_grow(byte_count);
        }
    }

    pub fn is_exceeded(&self) -> bool {
        self.is_exceeded
    }
}
