//! A duration in a YAML file, such as `500ms`.

use std::time::Duration;

use serde::Deserialize;

const MAX_DURATION: Duration = Duration::from_secs(3600);

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct Timeout(pub Duration);

#[derive(Debug, thiserror::Error)]
#[error("`{text}` is not a duration above 0 and at most 1h, such as 500ms or 5s")]
pub struct InvalidTimeout {
    text: String,
}

impl TryFrom<String> for Timeout {
    type Error = InvalidTimeout;

    fn try_from(text: String) -> Result<Self, InvalidTimeout> {
        match humantime::parse_duration(&text) {
            Ok(duration) if !duration.is_zero() && duration <= MAX_DURATION => Ok(Self(duration)),
            _ => Err(InvalidTimeout { text }),
        }
    }
}
