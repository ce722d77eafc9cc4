//! The cargo-fuzz target `frames`.

#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| mcproof_fuzz::check_frames(input));
