//! Tests the analysis on synthetic series, and on series that were recorded from healthy servers.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde::Deserialize;

use super::analysis::{Assessment, Criteria, Sample, compute_trend};
use super::workload::WorkloadKind;
use crate::run::server::usage::{KIB, MIB, Resource, Runtime};

const SAMPLE_COUNT: u64 = 120;
const BASELINE_BYTES: u64 = 40 * MIB;

fn build_series(iteration_count: u64, get_amount: impl Fn(u64) -> u64) -> Vec<Sample> {
    let build_sample = |index| {
        let iteration = index * iteration_count / SAMPLE_COUNT;
        let amount = BASELINE_BYTES + get_amount(iteration);
        Sample { iteration, amount }
    };
    (0..=SAMPLE_COUNT).map(build_sample).collect()
}

fn assess_memory(samples: &[Sample], runtime: Runtime, is_session: bool) -> Assessment {
    let allowance = runtime.get_memory_allowance(samples[0].amount);
    let kind = if is_session {
        WorkloadKind::Session
    } else {
        WorkloadKind::ValidCall
    };
    let criteria = Criteria::new(Resource::Memory, kind, allowance, 0);
    compute_trend(samples).map_or(Assessment::Undecided, |trend| criteria.assess_trend(&trend))
}

fn is_leak(assessment: Assessment) -> bool {
    matches!(assessment, Assessment::Leak | Assessment::ConclusiveLeak)
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn a_leak_is_found_under_a_warm_up_and_a_sawtooth(
        rate in 32 * KIB..512 * KIB,
        warm_up_bytes in 0..100 * MIB,
        period in 2..300_u64,
        garbage_bytes in 0..8 * MIB,
    ) {
        let samples = build_series(12_000, |iteration| {
            let warm_up = warm_up_bytes * iteration.min(1000) / 1000;
            rate * iteration + warm_up + garbage_bytes * (iteration % period) / period
        });
        prop_assert!(is_leak(assess_memory(&samples, Runtime::JavaScript, false)));

        let relative_rate = compute_trend(&samples).unwrap().rate / rate as f64;
        prop_assert!((0.9..1.1).contains(&relative_rate), "{relative_rate}");
    }

    #[test]
    fn a_cache_that_has_filled_is_no_leak(entry_bytes in KIB..MIB, entry_count in 1..4000_u64) {
        let samples = build_series(5000, |iteration| entry_bytes * iteration.min(entry_count));
        prop_assert!(!is_leak(assess_memory(&samples, Runtime::Python, false)));
    }

    #[test]
    fn a_sawtooth_is_no_leak(garbage_bytes in KIB..MIB, period in 2..3000_u64) {
        let samples = build_series(6000, |iteration| garbage_bytes * (iteration % period));
        prop_assert!(!is_leak(assess_memory(&samples, Runtime::Python, false)));
    }

    #[test]
    fn a_single_step_is_no_leak(step_bytes in MIB..900 * MIB, step_iteration in 0..6000_u64) {
        let samples = build_series(6000, |iteration| step_bytes * u64::from(iteration > step_iteration));
        prop_assert!(!is_leak(assess_memory(&samples, Runtime::Python, false)));
    }

    #[test]
    fn growth_never_exceeds_the_difference_of_the_last_and_first_samples(
        amounts in prop::collection::vec(0..1_u64 << 40, 1..60),
    ) {
        let samples: Vec<Sample> = (0..)
            .zip(&amounts)
            .map(|(iteration, &amount)| Sample { iteration, amount })
            .collect();
        let growth = compute_trend(&samples).map_or(0, |trend| trend.growth);
        prop_assert!(growth <= amounts[amounts.len() - 1].saturating_sub(amounts[0]));
    }
}

#[test]
fn growth_within_the_allowance_of_the_runtime_is_undecided() {
    let samples = build_series(4000, |iteration| 25 * KIB * iteration);
    let assess = |runtime| assess_memory(&samples, runtime, false);

    assert!(is_leak(assess(Runtime::Python)));
    assert_eq!(assess(Runtime::JavaScript), Assessment::Undecided);
    assert_eq!(assess(Runtime::JvmOrDotnet), Assessment::Undecided);
}

/// The resident memory of a server on the TypeScript SDK 1.32 and Node.js 26, at equal intervals.
#[derive(Deserialize)]
struct RecordedSeries {
    name: String,
    is_session: bool,
    iteration_count: u64,
    mebibytes: Vec<u64>,
}

#[test]
fn no_prefix_of_a_series_from_a_healthy_node_server_is_a_leak() {
    let recordings: Vec<RecordedSeries> =
        serde_json::from_str(include_str!("healthy_node_series.json")).unwrap();
    assert!(!recordings.is_empty());

    for series in recordings {
        let interval = series.iteration_count / (series.mebibytes.len() as u64 - 1);
        let samples: Vec<Sample> = (0..)
            .zip(&series.mebibytes)
            .map(|(index, mebibytes)| Sample {
                iteration: index * interval,
                amount: mebibytes * MIB,
            })
            .collect();

        for length in 1..=samples.len() {
            let prefix = &samples[..length];
            let assessment = assess_memory(prefix, Runtime::JavaScript, series.is_session);
            assert!(!is_leak(assessment), "{}, {length} samples", series.name);
        }
    }
}
