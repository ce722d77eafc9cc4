//! The survey: runs all workloads in turn, and ranks them by the growth during their batches.

use std::cmp::Reverse;
use std::time::Duration;

use indexmap::IndexSet;
use tokio::time::Instant;

use super::analysis::get_min_rate;
use super::driver::{Driver, DriverError, WorkloadProgress};
use super::workload::{Workload, WorkloadKind};
use crate::run::server::usage::{KIB, MIB, Resource, Usage};
use crate::transcript::Reason;

const MAX_BATCH_SIZE: u64 = 32;
/// A workload with fewer iterations has not been measured.
const MIN_ITERATIONS: u64 = 8;
/// A workload leaves the survey when it has used this share of the survey's time, in percent, and
/// has its minimum of iterations. It also leaves if a single batch takes that long.
const MAX_TIME_PERCENT: u32 = 25;

/// What the survey has measured of one workload.
pub struct SurveyEntry {
    pub progress: WorkloadProgress,
    /// The sum of the increases during its batches.
    total_increase: Usage,
    largest_increase: Usage,
    elapsed: Duration,
    is_active: bool,
    /// Why the workload cannot be repeated.
    pub failure: Option<Reason>,
}

impl SurveyEntry {
    fn new(workload: Workload) -> Self {
        Self {
            progress: WorkloadProgress {
                workload,
                iteration_count: 0,
                request_bytes: 0,
            },
            total_increase: Usage::default(),
            largest_increase: Usage::default(),
            elapsed: Duration::ZERO,
            is_active: true,
            failure: None,
        }
    }

    pub fn is_measured(&self) -> bool {
        self.progress.iteration_count >= MIN_ITERATIONS
    }

    /// Returns the increase without its largest step, which may be a one-time initialization.
    fn get_repeated_increase(&self, resource: Resource) -> u64 {
        self.total_increase[resource] - self.largest_increase[resource]
    }

    fn get_rate(&self, resource: Resource) -> f64 {
        self.total_increase[resource] as f64 / self.progress.iteration_count.max(1) as f64
    }

    /// Returns whether this workload is more general than `other`, and grows about as fast. A leak
    /// in every call of a tool, for example, must not be attributed to its invalid arguments.
    fn may_explain(&self, other: &Self, resource: Resource) -> bool {
        let workload = &self.progress.workload;
        let is_same_tool = workload.get_tool_name() == other.progress.workload.get_tool_name();
        let is_more_general = workload.kind == WorkloadKind::Control
            || (workload.kind == WorkloadKind::ValidCall && is_same_tool);
        is_more_general && self.get_rate(resource) >= other.get_rate(resource) / 3.0
    }

    fn record_increase(&mut self, increase: Usage) {
        for resource in Resource::ALL {
            self.total_increase[resource] += increase[resource];
            self.largest_increase[resource] =
                self.largest_increase[resource].max(increase[resource]);

            // More iterations would only use up the limit that its confirmation needs.
            if self.get_repeated_increase(resource) >= get_sufficient_increase(resource) {
                self.is_active = false;
            }
        }
    }
}

/// Returns the increase at which a workload needs no further batches to become a suspect.
fn get_sufficient_increase(resource: Resource) -> u64 {
    match resource {
        Resource::Processes => 3,
        Resource::Threads | Resource::Descriptors => 15,
        Resource::Memory => 32 * MIB,
    }
}

pub struct Survey {
    pub entries: Vec<SurveyEntry>,
    /// The survey ended early because the server's usage approached a limit.
    is_near_limit: bool,
}

impl Survey {
    pub fn new(workloads: Vec<Workload>) -> Self {
        Self {
            entries: workloads.into_iter().map(SurveyEntry::new).collect(),
            is_near_limit: false,
        }
    }

    /// Runs one batch of each workload in each round. The batch size doubles with each round.
    pub async fn run(
        &mut self,
        driver: &mut Driver<'_>,
        round_count: u32,
        deadline: Instant,
    ) -> Result<(), DriverError> {
        let max_elapsed = deadline.duration_since(Instant::now()) * MAX_TIME_PERCENT / 100;

        for round in 0..round_count {
            let batch_size = 2_u64.saturating_pow(round).min(MAX_BATCH_SIZE);
            for entry in self.entries.iter_mut().filter(|entry| entry.is_active) {
                self.is_near_limit = driver.is_near_limit();
                if self.is_near_limit || Instant::now() >= deadline {
                    return Ok(());
                }

                let start = Instant::now();
                run_entry_batch(driver, entry, batch_size).await?;
                entry.elapsed += start.elapsed();

                // The first batch may include a one-time initialization.
                let is_too_slow = round > 0 && start.elapsed() > max_elapsed;
                if is_too_slow || (entry.elapsed > max_elapsed && entry.is_measured()) {
                    entry.is_active = false;
                }
            }
        }
        Ok(())
    }

    /// Returns the indexes of the entries that may leak `resource`, the most likely one first.
    pub fn rank_suspects(&self, resource: Resource) -> Vec<usize> {
        let min_increase = match resource {
            Resource::Memory => 128 * KIB,
            _ => 2,
        };
        let is_suspect = |index: &usize| {
            let entry = &self.entries[*index];
            let workload = &entry.progress.workload;
            let min_rate = get_min_rate(resource, workload.kind);
            let has_grown =
                self.is_near_limit || entry.get_repeated_increase(resource) >= min_increase;
            let is_exempt = resource == Resource::Memory && workload.may_store_data;
            has_grown && !is_exempt && entry.get_rate(resource) >= min_rate / 2.0
        };
        let mut indexes: Vec<usize> = (0..self.entries.len()).filter(is_suspect).collect();

        // A session with a call is last, because a leak of any other workload explains its growth.
        indexes.sort_by_key(|index| {
            let entry = &self.entries[*index];
            (
                entry.progress.workload.kind == WorkloadKind::SessionWithCall,
                Reverse(entry.get_repeated_increase(resource)),
                Reverse(entry.total_increase[resource]),
            )
        });

        let mut ranking = IndexSet::new();
        for &index in &indexes {
            let entry = &self.entries[index];
            let is_more_general =
                |other: &&usize| self.entries[**other].may_explain(entry, resource);
            let mut general_indexes: Vec<usize> =
                indexes.iter().filter(is_more_general).copied().collect();
            // The control is the first entry, and the most general one.
            general_indexes.sort_unstable();
            ranking.extend(general_indexes);
            ranking.insert(index);
        }
        ranking.into_iter().collect()
    }
}

async fn run_entry_batch(
    driver: &mut Driver<'_>,
    entry: &mut SurveyEntry,
    batch_size: u64,
) -> Result<(), DriverError> {
    let previous_usage = driver.usage;
    let reason = match driver.run_batch(&mut entry.progress, batch_size).await {
        Ok(()) => {
            entry.record_increase(driver.usage.compute_increase(previous_usage));
            return Ok(());
        }
        Err(DriverError::WorkloadFailed(reason)) => reason,
        Err(DriverError::Unreadable(error)) => error.to_string().into(),
        Err(error) => return Err(error),
    };

    entry.is_active = false;
    entry.failure = Some(reason);
    if driver.is_connected() && driver.update_usage().is_ok() {
        return Ok(());
    }
    driver.reconnect().await
}
