//! The hash that identifies a configuration, a request or a list.

use mcproof_wire::support::text::encode_hex;
use sha2::{Digest, Sha256};

/// Returns the SHA-256 of `parts` in hexadecimal. Each part is prefixed with its length, so
/// `["ab", "c"]` and `["a", "bc"]` have different hashes.
pub fn hash_parts<P: AsRef<[u8]>>(parts: impl IntoIterator<Item = P>) -> String {
    let mut hasher = Sha256::new();
    for part in parts {
        hasher.update((part.as_ref().len() as u64).to_le_bytes());
        hasher.update(part);
    }
    encode_hex(&hasher.finalize())
}
