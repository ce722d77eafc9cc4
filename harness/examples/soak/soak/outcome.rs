//! The counts and samples of a soak test, and the conditions for passing it.

use std::fmt;
use std::time::Duration;

use super::Sizes;

/// The allowed growth of the gateway's memory between the second and the last quarter of the run.
/// Over a million calls, a leak of 5 bytes per call exceeds it.
const MAX_GROWTH_KILOBYTES: u64 = 2048;
/// The allowed growth of the descriptor count. A client may hold a second socket, and a starting
/// server holds extra pipes.
const DESCRIPTOR_TOLERANCE: u64 = 8;
const MAX_SHOWN_FAILURES: usize = 10;

/// The outcome of one call.
#[derive(Debug, PartialEq, Eq)]
pub enum CallOutcome {
    Echoed,
    /// An error that names the called server. This is the expected outcome after a kill.
    ServerFailed,
    Unanswered(String),
    AnsweredTwice(String),
    Misdelivered(String),
    /// An error that was not caused by killing a server.
    Failed(String),
}

#[derive(Clone, Copy)]
pub struct Sample {
    pub resident_kilobytes: u64,
    pub descriptor_count: u64,
}

pub struct Outcome {
    sizes: Sizes,
    echoed_count: u64,
    server_failure_count: u64,
    failures: Vec<CallOutcome>,
    pub unmatched_message_count: u64,
    pub kill_count: u64,
    /// The gateway's resource usage, sampled at equal intervals of the call count.
    pub samples: Vec<Sample>,
    /// The gateway's descriptor count before the first client connects, and after the last one
    /// disconnects.
    pub idle_descriptor_counts: [u64; 2],
    pub elapsed: Duration,
}

impl Outcome {
    pub fn new(sizes: Sizes) -> Self {
        Self {
            sizes,
            echoed_count: 0,
            server_failure_count: 0,
            failures: Vec::new(),
            unmatched_message_count: 0,
            kill_count: 0,
            samples: Vec::new(),
            idle_descriptor_counts: [0, 0],
            elapsed: Duration::ZERO,
        }
    }

    pub fn record(&mut self, outcome: CallOutcome) {
        match outcome {
            CallOutcome::Echoed => self.echoed_count += 1,
            CallOutcome::ServerFailed => self.server_failure_count += 1,
            failure => self.failures.push(failure),
        }
    }

    /// Returns the median of `measure` in each quarter of the run.
    fn compute_quarter_medians(&self, measure: fn(&Sample) -> u64) -> [u64; 4] {
        [0, 1, 2, 3].map(|quarter| {
            let part = &self.samples
                [self.samples.len() * quarter / 4..self.samples.len() * (quarter + 1) / 4];
            let mut values: Vec<_> = part.iter().map(measure).collect();
            values.sort_unstable();
            values[values.len() / 2]
        })
    }

    /// Returns the conditions that the gateway violated. The first quarter is a warm-up, and is not
    /// compared.
    pub fn list_violations(&self) -> Vec<String> {
        let memory = self.compute_quarter_medians(|sample| sample.resident_kilobytes);
        let descriptors = self.compute_quarter_medians(|sample| sample.descriptor_count);

        let rules = [
            (
                self.echoed_count + self.server_failure_count == self.sizes.calls,
                "not every call got its own answer, once",
            ),
            (
                self.unmatched_message_count == 0,
                "a client got a message that was not for it",
            ),
            (self.kill_count > 0, "no server was killed"),
            (
                self.server_failure_count <= self.kill_count * self.sizes.clients,
                "a kill cost more calls than were in flight",
            ),
            (
                memory[3] <= memory[1] + MAX_GROWTH_KILOBYTES,
                "the gateway's memory grew",
            ),
            (
                descriptors[3] <= descriptors[1] + DESCRIPTOR_TOLERANCE + self.sizes.clients / 10,
                "its descriptors grew",
            ),
            (
                self.idle_descriptor_counts[1] <= self.idle_descriptor_counts[0],
                "it kept descriptors after its clients had gone",
            ),
        ];

        let violated = rules
            .into_iter()
            .filter(|(holds, _)| !holds)
            .map(|(_, violation)| violation.into());
        violated
            .chain(
                self.failures
                    .iter()
                    .take(MAX_SHOWN_FAILURES)
                    .map(|failure| format!("{failure:?}")),
            )
            .collect()
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Sizes {
            calls,
            clients,
            servers,
            ..
        } = self.sizes;
        let count_failures = |is_kind: fn(&CallOutcome) -> bool| {
            self.failures
                .iter()
                .filter(|failure| is_kind(failure))
                .count() as u64
        };
        let megabytes = self
            .compute_quarter_medians(|sample| sample.resident_kilobytes)
            .map(|kilobytes| format!("{:.1}", kilobytes as f64 / 1024.0));
        let [before, after] = self.idle_descriptor_counts;

        let rows = [
            (
                "Calls, clients, servers",
                format!("{calls}, {clients}, {servers}"),
            ),
            ("Time", format!("{:.0} s", self.elapsed.as_secs_f64())),
            ("Servers killed", self.kill_count.to_string()),
            (
                "Answered with the call's own text",
                self.echoed_count.to_string(),
            ),
            (
                "Answered with an error that names the killed server",
                self.server_failure_count.to_string(),
            ),
            (
                "Answered with another error",
                count_failures(|failure| matches!(failure, CallOutcome::Failed(_))).to_string(),
            ),
            (
                "Not answered",
                count_failures(|failure| matches!(failure, CallOutcome::Unanswered(_))).to_string(),
            ),
            (
                "Answered twice",
                count_failures(|failure| matches!(failure, CallOutcome::AnsweredTwice(_)))
                    .to_string(),
            ),
            (
                "Misdelivered",
                (count_failures(|failure| matches!(failure, CallOutcome::Misdelivered(_)))
                    + self.unmatched_message_count)
                    .to_string(),
            ),
            ("Resident MB, median of each quarter", megabytes.join(", ")),
            (
                "Descriptors, likewise",
                self.compute_quarter_medians(|sample| sample.descriptor_count)
                    .map(|descriptor_count| descriptor_count.to_string())
                    .join(", "),
            ),
            (
                "Descriptors at rest, before and after",
                format!("{before}, {after}"),
            ),
        ];

        write!(f, "| What | Measured |\n|---|---|")?;
        rows.iter()
            .try_for_each(|(quantity, measured)| write!(f, "\n| {quantity} | {measured} |"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn resource_growth_and_a_duplicate_response_each_fail() {
        let mut outcome = Outcome::new(Sizes {
            calls: 1,
            clients: 1,
            servers: 1,
            kill_every: Duration::ZERO,
        });
        outcome.kill_count = 1;
        outcome.idle_descriptor_counts = [10, 11];
        outcome.samples.extend((0..100).map(|step| Sample {
            resident_kilobytes: step * 100,
            descriptor_count: step,
        }));
        outcome.record(CallOutcome::AnsweredTwice(String::new()));
        let violations = outcome.list_violations().join("; ");
        for violation in [
            "not every call",
            "memory grew",
            "descriptors grew",
            "kept descriptors",
            "AnsweredTwice",
        ] {
            assert!(violations.contains(violation), "{violations}");
        }
    }
}
