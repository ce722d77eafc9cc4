//! The hash functions for fingerprints, cache keys, image tags and the names that hosts derive.

use mcproof_wire::support::text::encode_hex;
use sha1::Sha1;
use sha2::{Digest, Sha256};

/// Returns the SHA-256 digest of `text` in hexadecimal.
pub fn compute_sha256(text: &str) -> String {
    encode_hex(&Sha256::digest(text))
}

/// Returns the SHA-1 digest of `text` in hexadecimal. Use it only to reproduce another program.
pub fn compute_sha1(text: &str) -> String {
    encode_hex(&Sha1::digest(text))
}
