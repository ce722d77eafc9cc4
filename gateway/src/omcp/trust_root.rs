//! The trust root: the clearance levels, and the keys that may sign attestations for each level.

use std::time::{Duration, SystemTime};

use base64::prelude::{BASE64_STANDARD, Engine};
use ring::signature::{ED25519, UnparsedPublicKey};
use serde::Deserialize;

const ED25519_KEY_BYTES: usize = 32;

/// The contents of the `trustRoot` file.
#[derive(Debug, Deserialize)]
pub struct TrustRoot {
    scheme: ClearanceScheme,
    keys: Vec<SignerKey>,
}

#[derive(Debug, Deserialize)]
struct ClearanceScheme {
    name: String,
    levels: Vec<ClearanceLevel>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct ClearanceLevel {
    pub name: String,
    pub rank: f64,
    #[serde(default)]
    aliases: Vec<String>,
}

// Unknown fields are rejected, because a misspelled `notAfter` would give a key that never expires.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub(super) struct SignerKey {
    pub id: String,
    public_key: String,
    not_after: Option<String>,
    pub approved_clearances: Vec<String>,
}

#[derive(Debug, thiserror::Error)]
pub enum InvalidKeyError {
    #[error("key `{key_id}`: an earlier key has the same `id`")]
    DuplicateId { key_id: String },
    #[error("key `{key_id}`: `publicKey` must be the 32 bytes of an Ed25519 key, in base64")]
    PublicKey { key_id: String },
    #[error("key `{key_id}`: `notAfter` must be a time such as 2030-01-01T00:00:00Z")]
    NotAfter { key_id: String },
    #[error("key `{key_id}`: `approvedClearances` must contain level names, not aliases")]
    ApprovedClearances { key_id: String },
}

#[derive(Debug, thiserror::Error)]
#[error("`{name}` is not a level of the trust root, which has {}", .known_levels.join(", "))]
pub struct UnknownLevelError {
    name: String,
    known_levels: Vec<String>,
}

impl TrustRoot {
    pub(super) fn get_scheme_name(&self) -> &str {
        &self.scheme.name
    }

    pub(super) fn find_key(&self, key_id: &str) -> Option<&SignerKey> {
        self.keys.iter().find(|key| key.id == key_id)
    }

    /// Returns the level that has `name` as its name or as an alias.
    pub(super) fn find_level(&self, name: &str) -> Option<&ClearanceLevel> {
        self.scheme
            .levels
            .iter()
            .find(|level| level.name == name || level.aliases.iter().any(|alias| alias == name))
    }

    pub(super) fn require_level(&self, name: &str) -> Result<(), UnknownLevelError> {
        if self.find_level(name).is_some() {
            return Ok(());
        }
        let known_levels = self
            .scheme
            .levels
            .iter()
            .map(|level| level.name.clone())
            .collect();
        Err(UnknownLevelError {
            name: name.into(),
            known_levels,
        })
    }

    /// Checks the keys. Without this check, the only symptom of a typo would be that every server
    /// is denied.
    pub(super) fn validate(&self) -> Result<(), InvalidKeyError> {
        let is_level_name =
            |name: &String| self.scheme.levels.iter().any(|level| level.name == *name);

        for (index, key) in self.keys.iter().enumerate() {
            let key_id = key.id.clone();
            if self.keys[..index]
                .iter()
                .any(|earlier| earlier.id == key.id)
            {
                return Err(InvalidKeyError::DuplicateId { key_id });
            }
            if !BASE64_STANDARD
                .decode(&key.public_key)
                .is_ok_and(|bytes| bytes.len() == ED25519_KEY_BYTES)
            {
                return Err(InvalidKeyError::PublicKey { key_id });
            }
            if key
                .not_after
                .as_deref()
                .is_some_and(|text| parse_timestamp(text).is_none())
            {
                return Err(InvalidKeyError::NotAfter { key_id });
            }
            if !key.approved_clearances.iter().all(is_level_name) {
                return Err(InvalidKeyError::ApprovedClearances { key_id });
            }
        }
        Ok(())
    }
}

impl SignerKey {
    /// Returns whether the key has expired at `now`. A `notAfter` that cannot be parsed counts as
    /// expired.
    pub fn is_expired(&self, now: SystemTime) -> bool {
        let Some(not_after) = &self.not_after else {
            return false;
        };
        parse_timestamp(not_after).is_none_or(|expires_at| now >= expires_at)
    }

    /// Returns whether `signature`, in base64, is this key's signature of `text`.
    pub fn is_valid_signature(&self, text: &str, signature: &str) -> bool {
        let Ok(public_key) = BASE64_STANDARD.decode(&self.public_key) else {
            return false;
        };
        let Ok(signature) = BASE64_STANDARD.decode(signature) else {
            return false;
        };
        UnparsedPublicKey::new(&ED25519, public_key)
            .verify(text.as_bytes(), &signature)
            .is_ok()
    }
}

/// Parses an ISO 8601 date, or a date and time that ends in `Z` or a UTC offset.
fn parse_timestamp(text: &str) -> Option<SystemTime> {
    parse_with_offset(text)
        .or_else(|| parse_utc(text))
        .or_else(|| parse_utc(&format!("{text}T00:00:00Z")))
}

fn parse_utc(text: &str) -> Option<SystemTime> {
    humantime::parse_rfc3339(text).ok()
}

/// Parses a date and time that ends in `+HH:MM` or `-HH:MM`.
fn parse_with_offset(text: &str) -> Option<SystemTime> {
    let offset_start = text.len().checked_sub("+00:00".len())?;
    let (local_text, offset_text) = text.split_at_checked(offset_start)?;

    let (hours, minutes) = offset_text.get(1..)?.split_once(':')?;
    let offset_minutes = 60 * hours.parse::<u64>().ok()? + minutes.parse::<u64>().ok()?;
    let offset = Duration::from_secs(60 * offset_minutes);

    let local_time = parse_utc(&format!("{local_text}Z"))?;
    match offset_text.as_bytes()[0] {
        b'+' => local_time.checked_sub(offset),
        b'-' => local_time.checked_add(offset),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn timestamp_may_have_an_offset_or_no_time() {
        let midnight = parse_timestamp("2030-01-01T00:00:00Z").unwrap();
        let spellings = [
            "2030-01-01",
            "2030-01-01T05:30:00+05:30",
            "2029-12-31T23:00:00.000-01:00",
        ];
        assert_eq!(spellings.map(parse_timestamp), [Some(midnight); 3]);
        assert_eq!(
            ["", "soon", "é0:00é", "2030-13-01"].map(parse_timestamp),
            [None; 4]
        );
    }
}
