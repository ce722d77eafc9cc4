//! The `format` key, which states the version of a file's format.

use mcproof_wire::support::format_version::FormatVersion;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// The value of a `format` key. Every format is at version 1, and deserializing any other version
/// fails.
#[derive(Clone, Copy, Debug, Default)]
pub struct Format;

impl<'de> Deserialize<'de> for Format {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match FormatVersion::deserialize(deserializer)?.0 {
            1 => Ok(Self),
            other => Err(serde::de::Error::custom(format!(
                "this mcproof reads format 1, not {other}; upgrade it"
            ))),
        }
    }
}

impl Serialize for Format {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_u8(1)
    }
}
