//! Deserializes the `format` key, which holds the format version of a file that a user writes.

use std::fmt;

use serde::de::{Deserialize, Deserializer, Error, Unexpected, Visitor};

/// A format version. `1`, `1.0` and `"1"` are equivalent, because editors and templates may quote a
/// number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FormatVersion(pub u32);

impl<'de> Deserialize<'de> for FormatVersion {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(VersionVisitor)
    }
}

struct VersionVisitor;

impl VersionVisitor {
    /// Parses `text` as an integer with an optional `.0`. The error quotes `original_value`.
    fn parse_version<E: Error>(
        self,
        text: &str,
        original_value: Unexpected<'_>,
    ) -> Result<FormatVersion, E> {
        let digits = text.trim().trim_suffix(".0");
        digits
            .parse()
            .map(FormatVersion)
            .map_err(|_| E::invalid_value(original_value, &self))
    }
}

impl Visitor<'_> for VersionVisitor {
    type Value = FormatVersion;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("a format version, such as 1")
    }

    fn visit_u64<E: Error>(self, number: u64) -> Result<FormatVersion, E> {
        self.parse_version(&number.to_string(), Unexpected::Unsigned(number))
    }

    fn visit_i64<E: Error>(self, number: i64) -> Result<FormatVersion, E> {
        self.parse_version(&number.to_string(), Unexpected::Signed(number))
    }

    fn visit_f64<E: Error>(self, number: f64) -> Result<FormatVersion, E> {
        self.parse_version(&number.to_string(), Unexpected::Float(number))
    }

    fn visit_str<E: Error>(self, text: &str) -> Result<FormatVersion, E> {
        self.parse_version(text, Unexpected::Str(text))
    }
}
