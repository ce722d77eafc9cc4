//! `--shard`: splits the jobs of a matrix between machines. `shard_merge` joins their reports.

use std::cmp::Reverse;
use std::fmt::Write;
use std::str::FromStr;

use super::fingerprints::Fingerprints;
use super::job::{Expectation, Job};
use crate::plan::Plan;
use crate::report::{SanitizedReport, Shard};

const MAX_SHARDS: usize = 1024;
/// The cost of connecting to a server in one revision on one transport, and listing and calling its
/// items. The unit is the cost of one check with steps.
const CELL_COST: usize = 10;
/// How many times slower a cell is through the gateway.
const GATEWAY_COST_FACTOR: usize = 2;
/// The cost multiplier for a server other than the fixture, which usually has to start Node or
/// Python.
const THIRD_PARTY_COST_FACTOR: usize = 8;

#[derive(Debug, thiserror::Error)]
#[error("write it as I/N, such as 1/4, with I from 1 to N and N at most {MAX_SHARDS}")]
pub struct ShardSpecError;

/// The value of `--shard`: shard `index` of `count`, counted from 1.
#[derive(Clone, Copy, Debug)]
pub struct ShardSpec {
    index: usize,
    count: usize,
}

impl FromStr for ShardSpec {
    type Err = ShardSpecError;

    fn from_str(text: &str) -> Result<Self, ShardSpecError> {
        let (index, count) = text.split_once('/').ok_or(ShardSpecError)?;
        match (index.parse(), count.parse()) {
            (Ok(index), Ok(count)) => Self::new(index, count),
            _ => Err(ShardSpecError),
        }
    }
}

impl ShardSpec {
    pub fn new(index: usize, count: usize) -> Result<Self, ShardSpecError> {
        let is_valid = (1..=count).contains(&index) && count <= MAX_SHARDS;
        if is_valid {
            Ok(Self { index, count })
        } else {
            Err(ShardSpecError)
        }
    }

    /// Removes the jobs of other shards from `jobs`. `is_whole_matrix` says whether `jobs` had
    /// every job of the matrix.
    pub fn select_jobs(
        self,
        jobs: &mut Vec<Job>,
        expected_fingerprints: Option<&Fingerprints>,
        is_whole_matrix: bool,
    ) -> ShardAssignment {
        let fingerprints_text = expected_fingerprints.map(Fingerprints::render);
        let shard = Shard {
            index: self.index,
            count: self.count,
            version: env!("CARGO_PKG_VERSION").into(),
            matrix_hash: hash_matrix(jobs, fingerprints_text.as_deref()),
            total_job_count: jobs.len(),
            covers_whole_matrix: is_whole_matrix,
            jobs: Vec::new(),
            expected_fingerprints: fingerprints_text,
        };

        let costs: Vec<_> = jobs.iter().map(estimate_cost).collect();
        let shard_indexes = assign_shards(&costs, self.count);
        let mut job_indexes = Vec::new();
        for (job_index, job) in std::mem::take(jobs).into_iter().enumerate() {
            if shard_indexes[job_index] + 1 == self.index {
                job_indexes.push(job_index);
                jobs.push(job);
            }
        }
        ShardAssignment { job_indexes, shard }
    }
}

/// The jobs that one shard runs.
pub struct ShardAssignment {
    /// The index of each job among the jobs of all shards.
    job_indexes: Vec<usize>,
    shard: Shard,
}

impl ShardAssignment {
    /// Merges `reports`, one for each job, and records the lengths of each job's lists, so that the
    /// merge can be undone.
    pub fn build_report(self, reports: Vec<SanitizedReport>) -> SanitizedReport {
        let jobs = self
            .job_indexes
            .into_iter()
            .zip(reports.iter().map(SanitizedReport::get_list_lengths))
            .collect();
        let mut report = SanitizedReport::from_iter(reports);
        report.set_shard(Shard { jobs, ..self.shard });
        report
    }
}

/// Estimates the cost of `job` from the matrix alone, with no timings, so that every machine
/// computes the same split.
fn estimate_cost(job: &Job) -> usize {
    if matches!(
        job.expectation,
        Expectation::FailsToStart(_) | Expectation::CommandTest | Expectation::HostTest
    ) {
        return CELL_COST;
    }
    let Ok(plan) = Plan::new(&job.catalogue, &job.selection, job.transport) else {
        return CELL_COST;
    };

    let mut cost = 0;
    for &revision in &plan.revisions {
        let checks = plan.iter_checks_to_run(revision, job.transport);
        cost += CELL_COST + checks.filter(|check| !check.steps.is_empty()).count();
    }

    if job.target.get_gateway().is_some() {
        cost *= GATEWAY_COST_FACTOR;
    }
    let uses_fixture =
        job.target.get_fixture_arguments().is_some() || job.target.get_faults().is_some();
    if !uses_fixture {
        cost *= THIRD_PARTY_COST_FACTOR;
    }
    cost
}

/// Returns the shard of each job, counted from 0. In order of decreasing cost, each job goes to the
/// least loaded shard.
fn assign_shards(costs: &[usize], shard_count: usize) -> Vec<usize> {
    let mut job_indexes: Vec<_> = (0..costs.len()).collect();
    job_indexes.sort_by_key(|index| Reverse(costs[*index]));

    let mut loads = vec![0; shard_count];
    let mut shard_indexes = vec![0; costs.len()];
    for job_index in job_indexes {
        let shard_index = (0..shard_count)
            .min_by_key(|index| loads[*index])
            .unwrap_or(0);
        loads[shard_index] += costs[job_index];
        shard_indexes[job_index] = shard_index;
    }
    shard_indexes
}

/// Hashes the inputs that decide the results, so that a merge can reject shards of different
/// matrices. The paths of the matrix and the executable are omitted.
fn hash_matrix(jobs: &[Job], expected_fingerprints: Option<&str>) -> String {
    let mut text = expected_fingerprints.unwrap_or_default().to_owned();
    for Job {
        name,
        transport,
        selection,
        expectation,
        target,
        baseline,
        hints,
        catalogue,
        pin,
        ..
    } in jobs
    {
        let checks = catalogue.entries.keys();
        let _ = writeln!(
            text,
            "{:?}",
            (
                name,
                transport,
                selection,
                expectation,
                target,
                baseline,
                hints,
                checks,
                pin
            )
        );
    }
    crate::hash::compute_sha256(&text)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    proptest! {
        #[test]
        fn shard_load_exceeds_the_minimum_by_at_most_its_smallest_job(
            costs in prop::collection::vec(1..5000_usize, 0..60),
            shard_count in 1..12_usize,
        ) {
            let mut shards = vec![Vec::new(); shard_count];
            for (cost, shard_index) in costs.iter().zip(super::assign_shards(&costs, shard_count)) {
                shards[shard_index].push(*cost);
            }

            let min_load = shards.iter().map(|shard| shard.iter().sum::<usize>()).min().unwrap();
            for shard in shards {
                let smallest_cost = shard.iter().copied().min().unwrap_or(0);
                prop_assert!(shard.iter().sum::<usize>() - min_load <= smallest_cost);
            }
        }
    }
}
