//! A configuration value that is a string, but may be written as a number or a boolean.

use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;

/// Deserializes `"PORT": 3000` as the string `3000`. The value may be a secret, so an error never
/// quotes it.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct ScalarString(pub String);

impl<'de> Deserialize<'de> for ScalarString {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match Value::deserialize(deserializer)? {
            Value::String(text) => Ok(Self(text)),
            scalar @ (Value::Number(_) | Value::Bool(_)) => Ok(Self(scalar.to_string())),
            _ => Err(serde::de::Error::custom("expected a string")),
        }
    }
}
