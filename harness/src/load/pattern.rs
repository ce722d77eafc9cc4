//! A pattern in a YAML file, which is validated as it is deserialized.

use mcproof_wire::support::pattern;
use serde::{Deserialize, Deserializer};
use serde_json::Value;

/// A [`pattern`] whose operators were validated during deserialization.
#[derive(Clone, Debug)]
pub struct Pattern(pub Value);

impl<'de> Deserialize<'de> for Pattern {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let value = Value::deserialize(deserializer)?;
        pattern::validate(&value).map_err(serde::de::Error::custom)?;
        Ok(Self(value))
    }
}
