//! A duration that is written as a number of milliseconds.

use std::time::Duration;

use serde::Deserialize;

/// The maximum duration: one day.
pub const MAX_MILLISECONDS: f64 = 86_400_000.0;

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(try_from = "serde_json::Value")]
pub struct Milliseconds(pub Duration);

#[derive(Debug, thiserror::Error)]
#[error("a timeout is a number of milliseconds, from 1 to {MAX_MILLISECONDS}")]
pub struct InvalidDurationError;

impl TryFrom<serde_json::Value> for Milliseconds {
    type Error = InvalidDurationError;

    fn try_from(value: serde_json::Value) -> Result<Self, Self::Error> {
        match value.as_f64() {
            Some(count) if (1.0..=MAX_MILLISECONDS).contains(&count) => {
                Ok(Self(Duration::from_millis(count as u64)))
            }
            _ => Err(InvalidDurationError),
        }
    }
}
