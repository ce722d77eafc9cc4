//! Encrypts and authenticates what replicas put in the store, so that access to the store alone
//! cannot read a result or forge a caller.
//!
//! A value is one version byte, a random salt, and the ChaCha20-Poly1305 ciphertext with its tag.
//! Its key is derived from the *sealing key*, the secret that all replicas share
//! (`gateway.sealingKey`).

use ring::aead::{Aad, CHACHA20_POLY1305, LessSafeKey, Nonce, UnboundKey};
use ring::hkdf;

/// The version of everything in the store: this encoding, the keys in `store.lua`, and the
/// messages.
const FORMAT: u8 = 1;
const SALT_BYTES: usize = 16;
const HEADER_BYTES: usize = 1 + SALT_BYTES;

#[derive(Debug, thiserror::Error)]
pub enum DecryptError {
    #[error("it is corrupt, or was sealed with another key")]
    Corrupt,
    #[error("it has format {0}, and this mcproof reads format {FORMAT}")]
    UnsupportedFormat(u8),
}

pub struct Cipher(hkdf::Prk);

/// Returns a constant nonce. That is safe, because each value is encrypted with a different key,
/// derived from its salt.
fn create_nonce() -> Nonce {
    Nonce::assume_unique_for_key([0; 12])
}

impl Cipher {
    pub fn new(sealing_key: &str, scope: &str) -> Self {
        Self(hkdf::Salt::new(hkdf::HKDF_SHA256, scope.as_bytes()).extract(sealing_key.as_bytes()))
    }

    /// Derives a key that reveals nothing about the sealing key, or about a key for another
    /// `purpose`.
    pub fn derive_key(&self, purpose: &[&[u8]]) -> [u8; 32] {
        let mut key = [0; 32];
        let key_material = self.0.expand(purpose, hkdf::HKDF_SHA256);
        key_material
            .and_then(|material| material.fill(&mut key))
            .expect("the key has the length of one SHA-256 digest");
        key
    }

    fn derive_value_key(&self, salt: &[u8]) -> LessSafeKey {
        let key = UnboundKey::new(&CHACHA20_POLY1305, &self.derive_key(&[b"value", salt]));
        LessSafeKey::new(key.expect("ChaCha20 takes a 32-byte key"))
    }

    /// Encrypts `plaintext`. It can be decrypted only with the same `context`: a task's id or a
    /// replica's name.
    pub fn encrypt(&self, context: &str, plaintext: &[u8]) -> Vec<u8> {
        let salt = uuid::Uuid::new_v4().into_bytes();
        let mut value =
            Vec::with_capacity(HEADER_BYTES + plaintext.len() + CHACHA20_POLY1305.tag_len());
        value.push(FORMAT);
        value.extend_from_slice(&salt);
        value.extend_from_slice(plaintext);

        let key = self.derive_value_key(&salt);
        let tag = key.seal_in_place_separate_tag(
            create_nonce(),
            Aad::from(context),
            &mut value[HEADER_BYTES..],
        );
        value.extend_from_slice(
            tag.expect("the plaintext is below the limit of 256 GiB")
                .as_ref(),
        );
        value
    }

    /// Decrypts `value` in place, and returns the plaintext.
    pub fn decrypt<'a>(
        &self,
        context: &str,
        value: &'a mut [u8],
    ) -> Result<&'a [u8], DecryptError> {
        let (header, ciphertext) = value
            .split_at_mut_checked(HEADER_BYTES)
            .ok_or(DecryptError::Corrupt)?;
        if header[0] != FORMAT {
            return Err(DecryptError::UnsupportedFormat(header[0]));
        }

        let key = self.derive_value_key(&header[1..]);
        let plaintext = key.open_in_place(create_nonce(), Aad::from(context), ciphertext);
        Ok(plaintext.map_err(|_| DecryptError::Corrupt)?)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn decryption_needs_intact_value_and_same_context_key_and_scope() {
        let cipher = Cipher::new("key", "scope");
        let value = cipher.encrypt("task-1", b"result");
        assert_eq!(
            cipher.decrypt("task-1", &mut value.clone()).unwrap(),
            b"result"
        );
        assert!(!value.windows(6).any(|window| window == b"result"));
        assert_ne!(value, cipher.encrypt("task-1", b"result"));

        assert!(cipher.decrypt("task-2", &mut value.clone()).is_err());
        for other_cipher in [Cipher::new("other", "scope"), Cipher::new("key", "other")] {
            assert!(other_cipher.decrypt("task-1", &mut value.clone()).is_err());
        }

        for index in 0..value.len() {
            assert!(
                cipher
                    .decrypt("task-1", &mut value.clone()[..index])
                    .is_err()
            );

            let mut altered_value = value.clone();
            altered_value[index] ^= 2;
            let error = cipher
                .decrypt("task-1", &mut altered_value)
                .unwrap_err()
                .to_string();
            assert!(error.contains(if index == 0 {
                "has format 3"
            } else {
                "corrupt"
            }));
        }
    }
}
