//! Confirms or refutes one suspected leak, by repeating its workload alone.

use std::time::Duration;

use tokio::time::{Instant, sleep};

use super::analysis::{Assessment, Criteria, Sample, Trend, compute_trend};
use super::driver::{Driver, DriverError, WorkloadProgress};
use crate::run::server::usage::Resource;

const MAX_BATCH_SIZE: u64 = 64;
const MAX_ITERATIONS: u64 = 200_000;
/// Each session leaves a closed TCP connection, which occupies a port for a minute.
const MAX_SESSIONS: u64 = 8000;
/// A server may become this much faster than it has been, as its code gets compiled.
const MAX_SPEEDUP: f64 = 1.5;
/// How long the server gets to release resources asynchronously, such as a child that is exiting.
const RELEASE_DELAY: Duration = Duration::from_millis(500);

#[derive(Clone, Copy)]
pub struct ConfirmationTiming {
    /// The run may be abandoned after this time, if it shows no leak.
    pub min_duration: Duration,
    pub deadline: Instant,
}

pub struct Confirmation {
    pub assessment: Assessment,
    pub trend: Option<Trend>,
    /// Why the run ended early.
    pub error: Option<DriverError>,
}

/// Repeats a workload until the growth of `resource` is conclusive, has stopped, or is too slow to
/// be decided before the deadline.
pub async fn confirm_growth(
    driver: &mut Driver<'_>,
    progress: &mut WorkloadProgress,
    resource: Resource,
    timing: ConfirmationTiming,
) -> Confirmation {
    let kind = progress.workload.kind;
    let earlier_growth = driver.get_total_growth()[resource];
    let allowance = driver.get_memory_allowance();
    let criteria = Criteria::new(resource, kind, allowance, earlier_growth);
    let max_iterations = if kind.is_session() {
        MAX_SESSIONS
    } else {
        MAX_ITERATIONS
    };
    // Free space in the heap hides a memory leak at first.
    let min_iterations = match resource {
        Resource::Memory => 3000,
        _ => 256,
    };

    let start = Instant::now();
    let first_iteration = progress.iteration_count;
    let initial_amount = driver.usage[resource];
    let mut samples = vec![Sample {
        iteration: 0,
        amount: initial_amount,
    }];
    let mut confirmation = Confirmation {
        assessment: Assessment::Undecided,
        trend: None,
        error: None,
    };

    let mut iteration = 0;
    while iteration < max_iterations && Instant::now() < timing.deadline {
        let batch_size = (iteration / 32).clamp(1, MAX_BATCH_SIZE);
        if let Err(error) = driver.run_batch(progress, batch_size).await {
            confirmation.error = Some(error);
            break;
        }
        iteration = progress.iteration_count - first_iteration;
        let amount = driver.usage[resource];
        samples.push(Sample { iteration, amount });

        let Some(trend) = compute_trend(&samples) else {
            continue;
        };
        confirmation.trend = Some(trend);
        confirmation.assessment = criteria.assess_trend(&trend);

        let remaining_time = timing.deadline.duration_since(Instant::now());
        let time_ratio = MAX_SPEEDUP * remaining_time.div_duration_f64(start.elapsed());
        let extra_iterations = ((iteration as f64 * time_ratio) as u64).min(max_iterations);
        let may_stop = iteration >= min_iterations || start.elapsed() >= timing.min_duration;
        let is_finished = match confirmation.assessment {
            Assessment::Stable => may_stop,
            Assessment::Undecided => may_stop && !criteria.is_reachable(&trend, extra_iterations),
            Assessment::Leak => false,
            Assessment::ConclusiveLeak => true,
        };
        if is_finished {
            break;
        }
    }

    if confirmation.is_leak() && is_released_when_idle(driver, resource, initial_amount).await {
        confirmation.assessment = Assessment::Stable;
    }
    confirmation
}

impl Confirmation {
    pub fn is_leak(&self) -> bool {
        matches!(
            self.assessment,
            Assessment::Leak | Assessment::ConclusiveLeak
        )
    }
}

/// Returns whether the idle server releases over a quarter of its growth above `initial_amount`.
async fn is_released_when_idle(
    driver: &mut Driver<'_>,
    resource: Resource,
    initial_amount: u64,
) -> bool {
    let growth = driver.usage[resource].saturating_sub(initial_amount);
    sleep(RELEASE_DELAY).await;

    let is_running = driver.update_usage().is_ok();
    is_running && driver.usage[resource] < initial_amount + growth / 4 * 3
}
