//! Estimates how long a tool takes. Checks select tools by duration, so a cold start or a busy
//! machine must not affect it.

use std::time::Duration;

use crate::transcript::MIN_LONG_CALL_DURATION;

/// The maximum number of additional calls of a tool that appears slow.
const MAX_REPEATS: usize = 4;
/// The tolerance over the fastest liveness probe. A slower probe shows that the machine was busy.
const JITTER: Duration = Duration::from_millis(20);
/// The duration from which a call is repeated only once. A busy machine rarely explains two calls
/// that long.
const VERY_LONG_CALL_DURATION: Duration = Duration::from_secs(1);

/// The durations of repeats of one call, and of the liveness probes before and after each repeat.
pub struct CallTimings {
    fastest_call: Duration,
    probe_durations: Vec<Duration>,
}

impl CallTimings {
    pub fn new(first_call: Duration, probe: Duration) -> Self {
        Self {
            fastest_call: first_call,
            probe_durations: vec![probe],
        }
    }

    pub fn add_sample(&mut self, call: Duration, probe: Duration) {
        self.fastest_call = self.fastest_call.min(call);
        self.probe_durations.push(probe);
    }

    /// Returns the time that any request takes on this connection.
    fn get_round_trip_time(&self) -> Duration {
        self.probe_durations
            .iter()
            .copied()
            .min()
            .unwrap_or_default()
    }

    /// Returns the duration of the fastest call without the round trip time.
    pub fn get_tool_time(&self) -> Duration {
        self.fastest_call.saturating_sub(self.get_round_trip_time())
    }

    /// Returns whether more repeats are unnecessary. One fast call shows that a tool is fast. A
    /// tool is slow if two repeats were slow while the probes before and after them were not.
    pub fn is_conclusive(&self) -> bool {
        let max_probe_time = self.get_round_trip_time() + JITTER;
        let is_undisturbed =
            |probes: &&[Duration]| probes.iter().all(|probe| *probe <= max_probe_time);
        let undisturbed_repeat_count = self
            .probe_durations
            .windows(2)
            .filter(is_undisturbed)
            .count();

        let repeat_count = self.probe_durations.len() - 1;
        let max_repeats = if self.get_tool_time() >= VERY_LONG_CALL_DURATION {
            1
        } else {
            MAX_REPEATS
        };
        self.fastest_call < MIN_LONG_CALL_DURATION
            || undisturbed_repeat_count >= 2
            || repeat_count >= max_repeats
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Adds pairs of call and probe durations in milliseconds until the timings are conclusive.
    /// Returns the number of pairs used, and whether the tool is slow.
    fn measure_until_conclusive(rounds: &[(u64, u64)]) -> (usize, bool) {
        let mut rounds = rounds
            .iter()
            .map(|(call, probe)| [*call, *probe].map(Duration::from_millis));
        let [call, probe] = rounds.next().unwrap();
        let mut timings = CallTimings::new(call, probe);
        while !timings.is_conclusive() {
            let [call, probe] = rounds.next().expect("the samples are conclusive");
            timings.add_sample(call, probe);
        }
        (
            timings.probe_durations.len(),
            timings.get_tool_time() >= MIN_LONG_CALL_DURATION,
        )
    }

    #[test]
    fn stalls_do_not_make_a_fast_tool_slow() {
        assert_eq!(measure_until_conclusive(&[(3000, 1), (2, 1)]), (2, false));
        assert_eq!(
            measure_until_conclusive(&[(400, 1), (300, 1), (2, 1)]),
            (3, false)
        );
        assert_eq!(
            measure_until_conclusive(&[(400, 90), (300, 2), (250, 160), (600, 3), (5, 70)]),
            (5, false)
        );
    }

    #[test]
    fn network_latency_does_not_make_a_fast_tool_slow() {
        assert_eq!(
            measure_until_conclusive(&[(260, 250), (255, 252), (270, 249)]),
            (3, false)
        );
    }

    #[test]
    fn a_slow_tool_stays_slow_and_is_called_few_times() {
        assert_eq!(
            measure_until_conclusive(&[(301, 1), (302, 1), (301, 2)]),
            (3, true)
        );
        assert_eq!(
            measure_until_conclusive(&[(310, 280), (305, 150), (420, 2), (302, 90), (350, 1)]),
            (5, true)
        );
        assert_eq!(
            measure_until_conclusive(&[(2000, 1), (2000, 60)]),
            (2, true)
        );
    }
}
