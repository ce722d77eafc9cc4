//! Embeddings on disk: one file for each model and server, replaced atomically.
//!
//! A file contains the format line, then records of a 32-byte key and a vector of little-endian
//! `f32`, then the SHA-256 of everything before it. An invalid file is treated as empty, so it is
//! rebuilt.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::{fs, io};

use mcproof_wire::support::file::{Access, write_file};
use mcproof_wire::support::text::encode_hex;
use ndarray::Array1;
use sha2::{Digest, Sha256};

use super::bert::decode_floats;

const FORMAT: &[u8] = b"mcproof embeddings 1\n";
/// The number of unused vectors that a file keeps. Another profile may have a different server with
/// the same name.
const MAX_UNUSED_VECTORS: usize = 512;

pub type CacheKey = [u8; 32];

pub struct VectorCache {
    path: PathBuf,
    vectors: HashMap<CacheKey, Array1<f32>>,
    /// The keys in the file, most recently used first.
    stored_keys: Vec<CacheKey>,
}

impl VectorCache {
    pub fn open(directory: &Path, model_id: &[u8; 32], server: &str, hidden_size: usize) -> Self {
        let name = Sha256::new()
            .chain_update(model_id)
            .chain_update(server)
            .finalize();
        let path = directory.join(encode_hex(&name[..16]));
        let records = fs::read(&path)
            .ok()
            .and_then(|bytes| decode_records(&bytes, hidden_size))
            .unwrap_or_default();
        Self {
            path,
            stored_keys: records.iter().map(|(key, _)| *key).collect(),
            vectors: records.into_iter().collect(),
        }
    }

    pub fn get(&self, key: &CacheKey) -> Option<&Array1<f32>> {
        self.vectors.get(key)
    }

    pub fn insert(&mut self, key: CacheKey, vector: Array1<f32>) {
        self.vectors.insert(key, vector);
    }

    /// Writes the vectors of the keys `in_use`, and the most recently used of the other vectors.
    pub fn save(&self, in_use: &[CacheKey]) -> io::Result<()> {
        let used_keys: HashSet<&CacheKey> = in_use.iter().collect();
        let unused_keys = self
            .stored_keys
            .iter()
            .filter(|key| !used_keys.contains(key))
            .take(MAX_UNUSED_VECTORS);

        let mut bytes = FORMAT.to_vec();
        for (key, vector) in in_use
            .iter()
            .chain(unused_keys)
            .filter_map(|key| self.vectors.get_key_value(key))
        {
            bytes.extend(key);
            bytes.extend(vector.iter().flat_map(|number| number.to_le_bytes()));
        }
        bytes.extend(Sha256::digest(&bytes));

        write_file(&self.path, &bytes, Access::Preserved)
    }
}

fn decode_records(bytes: &[u8], hidden_size: usize) -> Option<Vec<(CacheKey, Array1<f32>)>> {
    let (body, checksum) = bytes.split_last_chunk::<32>()?;
    let records = body
        .strip_prefix(FORMAT)?
        .chunks_exact(size_of::<CacheKey>() + hidden_size * size_of::<f32>());
    if Sha256::digest(body)[..] != checksum[..] || !records.remainder().is_empty() {
        return None;
    }

    records
        .map(|record| {
            record
                .split_first_chunk()
                .map(|(key, vector)| (*key, decode_floats(vector).into()))
        })
        .collect()
}

#[cfg(test)]
mod tests {
    use ndarray::array;

    use super::*;

    const MODEL: [u8; 32] = [1; 32];

    fn create_key(number: usize) -> CacheKey {
        Sha256::digest(number.to_le_bytes()).into()
    }

    fn store_vectors(directory: &Path, numbers: impl IntoIterator<Item = usize>) -> PathBuf {
        let mut cache = VectorCache::open(directory, &MODEL, "../files", 2);
        let mut keys = Vec::new();
        for number in numbers {
            cache.insert(create_key(number), array![number as f32, -0.5]);
            keys.push(create_key(number));
        }
        cache.save(&keys).unwrap();
        cache.path
    }

    #[test]
    fn vectors_are_returned_only_for_the_same_model_and_server() {
        let directory = tempfile::tempdir().unwrap();
        assert_eq!(
            store_vectors(directory.path(), [7]).parent(),
            Some(directory.path())
        );
        let read_vector = |model, server| {
            VectorCache::open(directory.path(), model, server, 2)
                .get(&create_key(7))
                .cloned()
        };
        assert_eq!(read_vector(&MODEL, "../files"), Some(array![7.0, -0.5]));
        assert_eq!(read_vector(&[2; 32], "../files"), None);
        assert_eq!(read_vector(&MODEL, "mail"), None);
    }

    #[test]
    fn any_truncation_or_flipped_bit_is_detected() {
        let directory = tempfile::tempdir().unwrap();
        let bytes = fs::read(store_vectors(directory.path(), [1, 2])).unwrap();
        assert_eq!(decode_records(&bytes, 2).unwrap().len(), 2);
        assert_eq!(decode_records(&bytes, 3), None);
        for offset in 0..bytes.len() {
            let mut flipped = bytes.clone();
            flipped[offset] ^= 1;
            assert_eq!(
                decode_records(&bytes[..offset], 2),
                None,
                "truncated at byte {offset}"
            );
            assert_eq!(
                decode_records(&flipped, 2),
                None,
                "flipped at byte {offset}"
            );
        }
    }

    #[test]
    fn the_oldest_unused_vectors_are_dropped() {
        let directory = tempfile::tempdir().unwrap();
        store_vectors(directory.path(), [0]);
        store_vectors(directory.path(), 1..=MAX_UNUSED_VECTORS);
        store_vectors(directory.path(), [9_999]);
        let cache = VectorCache::open(directory.path(), &MODEL, "../files", 2);
        assert_eq!(cache.vectors.len(), MAX_UNUSED_VECTORS + 1);
        assert!(cache.get(&create_key(0)).is_none() && cache.get(&create_key(9_999)).is_some());
    }
}
