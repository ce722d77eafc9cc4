//! A memory limit that many connections share. A limit for each connection would grow with the
//! number of connections.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use crate::MAX_MESSAGE_BYTES;

/// How many bytes of each incoming message are exempt from the budget, so that a large message
/// cannot block small ones.
const UNCOUNTED_MESSAGE_BYTES: usize = 256 * 1024;

/// After a line of more than this length, a parser moves its remaining input to a new buffer, to
/// release the large one.
pub(crate) const LONG_LINE_BYTES: usize = 4 << 20;

/// A limit on memory, and a counter of the reserved bytes. Clones share the counter. The default
/// budget is unlimited.
#[derive(Clone, Debug, Default)]
pub struct MemoryBudget(Counter);

#[derive(Clone, Debug, Default)]
enum Counter {
    #[default]
    Unlimited,
    Shared(Arc<Usage>),
    Static(&'static Usage),
}

#[derive(Debug)]
struct Usage {
    used_bytes: AtomicUsize,
    limit_bytes: usize,
}

impl MemoryBudget {
    pub fn new(limit_bytes: usize) -> Self {
        Self(Counter::Shared(Arc::new(Usage {
            used_bytes: AtomicUsize::new(0),
            limit_bytes,
        })))
    }

    /// Creates a budget for a `static`. It is never freed, so its reservations need no reference
    /// count.
    pub fn new_static(limit_bytes: usize) -> Self {
        Self(Counter::Static(Box::leak(Box::new(Usage {
            used_bytes: AtomicUsize::new(0),
            limit_bytes,
        }))))
    }

    fn get_usage(&self) -> Option<&Usage> {
        match &self.0 {
            Counter::Unlimited => None,
            Counter::Shared(usage) => Some(usage),
            Counter::Static(usage) => Some(usage),
        }
    }

    pub fn get_used_bytes(&self) -> usize {
        self.get_usage()
            .map_or(0, |usage| usage.used_bytes.load(Ordering::Relaxed))
    }

    /// Returns the limit for use in a message, or 0 if there is none.
    pub fn get_limit_mebibytes(&self) -> usize {
        self.get_usage().map_or(0, |usage| usage.limit_bytes >> 20)
    }

    /// Returns whether `bytes` more would stay within the limit.
    pub fn has_capacity(&self, bytes: usize) -> bool {
        self.get_usage().is_none_or(|usage| {
            usage.used_bytes.load(Ordering::Relaxed) + bytes <= usage.limit_bytes
        })
    }

    /// Creates a reservation of 0 bytes.
    pub fn create_reservation(&self) -> Reservation {
        Reservation {
            budget: self.clone(),
            bytes: 0,
        }
    }

    /// Reserves `bytes` even if that exceeds the limit. The caller decides with
    /// [`Self::has_capacity`].
    pub fn reserve_unchecked(&self, bytes: usize) -> Reservation {
        if let Some(usage) = self.get_usage() {
            usage.used_bytes.fetch_add(bytes, Ordering::Relaxed);
        }
        Reservation {
            budget: self.clone(),
            bytes,
        }
    }
}

/// Bytes of a [`MemoryBudget`], which are released when this is dropped.
#[derive(Debug, Default)]
pub struct Reservation {
    budget: MemoryBudget,
    bytes: usize,
}

impl Reservation {
    pub fn bytes(&self) -> usize {
        self.bytes
    }

    /// Reserves `additional_bytes` more. Returns false, and reserves nothing, if that would exceed
    /// the limit.
    #[must_use]
    pub fn try_grow(&mut self, additional_bytes: usize) -> bool {
        let Some(usage) = self.budget.get_usage() else {
            return true;
        };

        let add_within_limit = |used_bytes: usize| {
            used_bytes
                .checked_add(additional_bytes)
                .filter(|total| *total <= usage.limit_bytes)
        };
        let is_reserved = usage
            .used_bytes
            .try_update(Ordering::Relaxed, Ordering::Relaxed, add_within_limit)
            .is_ok();
        if is_reserved {
            self.bytes += additional_bytes;
        }
        is_reserved
    }

    fn shrink_to(&mut self, bytes: usize) {
        if bytes < self.bytes
            && let Some(usage) = self.budget.get_usage()
        {
            usage
                .used_bytes
                .fetch_sub(self.bytes - bytes, Ordering::Relaxed);
            self.bytes = bytes;
        }
    }

    /// Resizes the reservation for an incoming message of which `length` bytes are buffered.
    ///
    /// The error's kind is `FileTooLarge` above [`MAX_MESSAGE_BYTES`], and `OutOfMemory` if the
    /// budget is exhausted.
    pub fn track_message(&mut self, length: usize) -> io::Result<()> {
        if length > MAX_MESSAGE_BYTES {
            let message = format!(
                "a message is over the limit of {} MiB",
                MAX_MESSAGE_BYTES >> 20
            );
            return Err(io::Error::new(io::ErrorKind::FileTooLarge, message));
        }

        let counted_bytes = length.saturating_sub(UNCOUNTED_MESSAGE_BYTES);
        if counted_bytes <= self.bytes {
            self.shrink_to(counted_bytes);
            return Ok(());
        }

        let is_reserved = self.try_grow(counted_bytes - self.bytes);
        if !is_reserved {
            let limit = self.budget.get_limit_mebibytes();
            let message =
                format!("the messages that arrive at once are over the limit of {limit} MiB");
            return Err(io::Error::new(io::ErrorKind::OutOfMemory, message));
        }
        Ok(())
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        self.shrink_to(0);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reservations_share_the_limit_and_release_on_drop() {
        let budget = MemoryBudget::new(4 << 20);
        let mut first = budget.create_reservation();
        let mut second = budget.create_reservation();

        assert!(first.try_grow(4 << 20));
        assert!(!second.try_grow(1));
        assert!(second.track_message(UNCOUNTED_MESSAGE_BYTES).is_ok());
        assert_eq!(
            second.track_message(1 << 20).unwrap_err().kind(),
            io::ErrorKind::OutOfMemory
        );

        drop(first);
        assert!(second.track_message(4 << 20).is_ok());
        assert!(second.track_message(0).is_ok());
        assert_eq!(budget.get_used_bytes(), 0);
    }

    #[test]
    fn an_unchecked_reservation_may_exceed_the_limit() {
        let budget = MemoryBudget::new_static(100);
        let reservation = budget.reserve_unchecked(150);
        assert!(!budget.has_capacity(0));

        drop(reservation);
        assert!(budget.has_capacity(100));
    }
}
