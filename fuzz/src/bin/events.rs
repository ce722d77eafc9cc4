//! The cargo-fuzz target `events`.

#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| mcproof_fuzz::check_events(input));
