//! Replays the fuzzer's seeds, which include every input with which it has found a bug.

#[path = "../../fuzz/src/lib.rs"]
mod properties;

use std::path::Path;

fn replay_seeds(target: &str, property: fn(&[u8])) {
    let directory = Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("fuzz/seeds")
        .join(target);
    let seeds: Vec<_> = directory
        .read_dir()
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .collect();
    assert!(!seeds.is_empty());
    for seed in seeds {
        println!("{}", seed.display());
        property(&std::fs::read(seed).unwrap());
    }
}

#[test]
fn frame_seeds_pass() {
    replay_seeds("frames", properties::check_frames);
}

#[test]
fn event_seeds_pass() {
    replay_seeds("events", properties::check_events);
}

#[test]
fn scenario_seeds_pass() {
    replay_seeds("scenarios", properties::check_scenarios);
}

#[test]
fn schema_seeds_pass() {
    replay_seeds("schemas", properties::check_schemas);
}
