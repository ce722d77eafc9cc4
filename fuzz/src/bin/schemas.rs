//! The cargo-fuzz target `schemas`.

#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| mcproof_fuzz::check_schemas(input));
