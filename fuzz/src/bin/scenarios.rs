//! The cargo-fuzz target `scenarios`.

#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| mcproof_fuzz::check_scenarios(input));
