//! Tells sustained growth from a warm-up, a bounded cache and a garbage collector's sawtooth.
//! Everything here is a pure function of a series of samples.
//!
//! A series is divided into windows, and only the minimum of each window counts, which removes
//! garbage. Growth is *sustained* if that minimum rises from each window to the next, and the last
//! sample is higher again. A warm-up and a bounded cache fail that test once they level off.

use super::workload::WorkloadKind;
use crate::run::server::usage::{KIB, MIB, Resource};

/// The first window is ignored, because it holds the warm-up.
const WINDOW_COUNT: u64 = 6;
/// Each rise between windows must be at least the mean rise divided by this.
const MAX_RISE_RATIO: f64 = 4.0;
/// Memory that has grown this far beyond the allowance needs no minimum of iterations.
const MAX_CACHE_BYTES: u64 = 192 * MIB;
/// The lowest rate of a counted resource that is reported: one in 50 iterations.
const MIN_COUNT_RATE: f64 = 0.02;
const MIN_BYTES_PER_REQUEST: u64 = KIB;
/// SDKs may keep a small record of each ended session, to answer its id with 404.
const MIN_BYTES_PER_SESSION: u64 = 16 * KIB;

/// The amount of one resource after `iteration` requests or sessions.
#[derive(Clone, Copy, Debug)]
pub struct Sample {
    pub iteration: u64,
    pub amount: u64,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Trend {
    pub iteration_count: u64,
    /// The growth for each iteration, over all windows but the first.
    pub rate: f64,
    /// The growth for each iteration, over the second half of the series.
    pub recent_rate: f64,
    /// The growth over the whole series that `rate` accounts for.
    pub growth: u64,
    pub is_sustained: bool,
}

/// Returns the trend of `samples`, which start at iteration 0 and are in ascending order. Returns
/// `None` if a window has no sample.
pub fn compute_trend(samples: &[Sample]) -> Option<Trend> {
    let first = samples.first()?;
    let last = samples.last()?;

    let mut minimums = [None::<u64>; WINDOW_COUNT as usize];
    for sample in samples {
        let index = sample.iteration * WINDOW_COUNT / (last.iteration + 1);
        let minimum = &mut minimums[index as usize];
        *minimum = Some(minimum.map_or(sample.amount, |amount| amount.min(sample.amount)));
    }
    let minimums: Vec<u64> = minimums.into_iter().skip(1).collect::<Option<_>>()?;

    let window_length = (last.iteration + 1) as f64 / WINDOW_COUNT as f64;
    let rises: Vec<f64> = minimums
        .windows(2)
        .map(|pair| pair[1] as f64 - pair[0] as f64)
        .collect();
    let mean_rise = compute_mean(&rises);
    let final_rise = (last.amount - minimums.last()?) as f64;
    let is_large_enough = |rise: &f64| *rise > 0.0 && rise * MAX_RISE_RATIO >= mean_rise;

    // A sample seldom falls on the lowest point of a sawtooth, so each minimum can be too high by
    // the rise between two samples. That error can drift upwards from window to window, and the
    // last window can add as much again.
    let sampling_error = samples
        .windows(2)
        .filter(|pair| pair[0].iteration as f64 >= window_length)
        .map(|pair| pair[1].amount.saturating_sub(pair[0].amount))
        .max()?;
    let exceeds_sampling_error = rises.iter().sum::<f64>() > 2.0 * sampling_error as f64;

    let rate = mean_rise / window_length;
    let total_growth = last.amount.saturating_sub(first.amount);
    Some(Trend {
        iteration_count: last.iteration,
        rate,
        recent_rate: compute_mean(&rises[rises.len() / 2..]) / window_length,
        growth: total_growth.min((rate * (last.iteration + 1) as f64) as u64),
        is_sustained: exceeds_sampling_error
            && rises.iter().all(is_large_enough)
            && is_large_enough(&final_rise),
    })
}

fn compute_mean(values: &[f64]) -> f64 {
    values.iter().sum::<f64>() / values.len() as f64
}

/// Returns the lowest growth for each iteration that is reported.
pub fn get_min_rate(resource: Resource, kind: WorkloadKind) -> f64 {
    match resource {
        Resource::Memory if kind.is_session() => MIN_BYTES_PER_SESSION as f64,
        Resource::Memory => MIN_BYTES_PER_REQUEST as f64,
        _ => MIN_COUNT_RATE,
    }
}

/// Returns for how many iterations memory must grow. New arguments fill a cache, which often has
/// about 1000 entries. Repeated arguments can only fill a history.
fn get_min_memory_iterations(kind: WorkloadKind) -> u64 {
    match kind {
        WorkloadKind::UniqueCall => 1500,
        _ if kind.is_session() => 100,
        _ => 600,
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Assessment {
    /// The resource has stopped growing, or grows more slowly than the detection limit.
    Stable,
    /// The resource grows, but a healthy server could grow as much.
    Undecided,
    /// The growth is a leak, unless a longer run shows that it levels off.
    Leak,
    /// The growth has continued for so long that a longer run is not needed.
    ConclusiveLeak,
}

/// What a trend must reach to count as a leak.
#[derive(Clone, Copy, Debug)]
pub struct Criteria {
    min_rate: f64,
    /// The growth that a healthy server does not reach, or `None` if there is no such bound.
    min_growth: Option<u64>,
    conclusive_growth: u64,
    min_iterations: u64,
}

impl Criteria {
    /// `memory_allowance` is how far the memory of a healthy server may grow over its lifetime, and
    /// `earlier_growth` is how far `resource` had grown before the series started.
    pub fn new(
        resource: Resource,
        kind: WorkloadKind,
        memory_allowance: Option<u64>,
        earlier_growth: u64,
    ) -> Self {
        let min_rate = get_min_rate(resource, kind);
        let build_count_criteria = |min_growth, conclusive_growth| Self {
            min_rate,
            min_growth: Some(min_growth),
            conclusive_growth,
            min_iterations: 0,
        };

        match resource {
            Resource::Processes => build_count_criteria(10, 32),
            Resource::Threads => build_count_criteria(48, 128),
            Resource::Descriptors => build_count_criteria(32, 300),
            Resource::Memory => {
                let min_growth = memory_allowance
                    .map(|allowance| allowance.saturating_sub(earlier_growth).max(allowance / 2));
                Self {
                    min_rate,
                    min_growth,
                    conclusive_growth: 2 * min_growth.unwrap_or_default(),
                    min_iterations: get_min_memory_iterations(kind),
                }
            }
        }
    }

    pub fn assess_trend(&self, trend: &Trend) -> Assessment {
        if trend.recent_rate < self.min_rate {
            return Assessment::Stable;
        }
        let Some(min_growth) = self.min_growth else {
            return Assessment::Undecided;
        };
        if !trend.is_sustained || !self.is_reached(trend.growth, trend.iteration_count) {
            return Assessment::Undecided;
        }

        let is_long_run = trend.growth >= self.conclusive_growth
            && trend.iteration_count >= 4 * self.min_iterations;
        let exceeds_any_cache = trend.growth >= min_growth + 2 * MAX_CACHE_BYTES;
        if is_long_run || exceeds_any_cache {
            Assessment::ConclusiveLeak
        } else {
            Assessment::Leak
        }
    }

    /// Returns whether `trend` becomes a leak if it continues for `extra_iterations`.
    pub fn is_reachable(&self, trend: &Trend, extra_iterations: u64) -> bool {
        let extra_growth = (trend.recent_rate * extra_iterations as f64) as u64;
        self.is_reached(
            trend.growth.saturating_add(extra_growth),
            trend.iteration_count.saturating_add(extra_iterations),
        )
    }

    fn is_reached(&self, growth: u64, iteration_count: u64) -> bool {
        self.min_growth.is_some_and(|min_growth| {
            let is_long_enough = iteration_count >= self.min_iterations;
            growth >= min_growth && (is_long_enough || growth >= min_growth + MAX_CACHE_BYTES)
        })
    }
}
