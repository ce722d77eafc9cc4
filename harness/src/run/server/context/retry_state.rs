//! The outcomes of a run's retries, so that a failure which one cell has confirmed is not retried
//! by another.

use std::cell::{Cell, RefCell};
use std::collections::HashSet;

#[derive(Default)]
pub struct RetryState {
    /// Held during each retry, so that other cells wait for its outcome.
    pub lock: tokio::sync::Mutex<()>,
    /// The number of retried tool calls, reads and prompts that timed out again.
    pub unanswered_handler_count: Cell<u32>,
    /// The keys of the requests and checks that also failed when they were retried.
    confirmed_keys: RefCell<HashSet<String>>,
}

impl RetryState {
    pub fn is_confirmed(&self, key: &str) -> bool {
        self.confirmed_keys.borrow().contains(key)
    }

    pub fn confirm_failure(&self, key: String) {
        self.confirmed_keys.borrow_mut().insert(key);
    }
}
