//! The delay before the gateway retries a connection, a subscription or a request about a task.

use std::time::Duration;

const INITIAL_DELAY: Duration = Duration::from_millis(250);
const MAX_DELAY: Duration = Duration::from_secs(30);

/// Returns the delay after `failure_count` consecutive failures: zero after the first, then 250 ms,
/// doubling up to 30 s.
pub fn compute_backoff(failure_count: u32) -> Duration {
    let Some(doubling_count) = failure_count.checked_sub(2) else {
        return Duration::ZERO;
    };
    INITIAL_DELAY
        .saturating_mul(2_u32.saturating_pow(doubling_count))
        .min(MAX_DELAY)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn delay_doubles_from_the_second_failure_up_to_the_maximum() {
        let delays = [0, 1, 2, 3, 8, 9, u32::MAX]
            .map(|failure_count| compute_backoff(failure_count).as_millis());
        assert_eq!(delays, [0, 0, 250, 500, 16_000, 30_000, 30_000]);
    }
}
