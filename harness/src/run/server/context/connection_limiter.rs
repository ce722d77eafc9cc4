//! Limits the number of connections that are open to one target.

use std::cell::Cell;

use tokio::sync::{Semaphore, SemaphorePermit};

pub type ConnectionPermit<'a> = SemaphorePermit<'a>;

pub struct ConnectionLimiter {
    permits: Semaphore,
    max_connections: u32,
    /// Every connection is exclusive, because of `--jobs 1` or because instances of the server
    /// conflict.
    is_exclusive: Cell<bool>,
    /// The server did not start while another instance was running.
    has_startup_conflict: Cell<bool>,
}

impl ConnectionLimiter {
    pub fn new(max_connections: u32) -> Self {
        Self {
            permits: Semaphore::new(max_connections as usize),
            max_connections,
            is_exclusive: Cell::new(max_connections == 1),
            has_startup_conflict: Cell::new(false),
        }
    }

    /// Waits for a permit to open a connection. While an exclusive permit is held, no other
    /// connection is open.
    pub async fn acquire(&self, is_exclusive: bool) -> ConnectionPermit<'_> {
        loop {
            let takes_all_permits = is_exclusive || self.is_exclusive.get();
            let permit_count = if takes_all_permits {
                self.max_connections
            } else {
                1
            };
            let permit = self
                .permits
                .acquire_many(permit_count)
                .await
                .expect("the semaphore is never closed");

            // The limiter may have become exclusive during the wait.
            if takes_all_permits || !self.is_exclusive.get() {
                return permit;
            }
        }
    }

    /// Records a conflict at startup, and makes every later connection exclusive.
    pub fn make_exclusive(&self) {
        self.has_startup_conflict.set(true);
        self.serialize_connections();
    }

    /// Makes every later connection exclusive.
    pub fn serialize_connections(&self) {
        self.is_exclusive.set(true);
    }

    pub fn has_detected_conflict(&self) -> bool {
        self.has_startup_conflict.get() && self.max_connections > 1
    }
}
