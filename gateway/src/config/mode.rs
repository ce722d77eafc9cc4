//! The `compatibility_mode` setting, which turns off all omcp features regardless of the other
//! settings.

use std::ffi::OsString;
use std::str::FromStr;

use mcproof_wire::server_config::ScalarString;
use serde::Deserialize;

pub const MODE_VARIABLE: &str = "OMCP_COMPATIBILITY_MODE";

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(try_from = "serde_json::Value")]
pub enum CompatibilityMode {
    /// `yes`: plain MCP, without any omcp feature.
    Plain,
    /// `no`: the configured omcp features are enabled.
    #[default]
    Extended,
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("`compatibility_mode` must be one of yes, true, 1, on, or of no, false, 0, off")]
pub struct InvalidModeError;

impl FromStr for CompatibilityMode {
    type Err = InvalidModeError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match &*text.trim().to_ascii_lowercase() {
            "yes" | "true" | "1" | "on" => Ok(Self::Plain),
            "no" | "false" | "0" | "off" => Ok(Self::Extended),
            _ => Err(InvalidModeError),
        }
    }
}

impl TryFrom<serde_json::Value> for CompatibilityMode {
    type Error = InvalidModeError;

    fn try_from(value: serde_json::Value) -> Result<Self, Self::Error> {
        ScalarString::deserialize(value)
            .map_or_default(|scalar| scalar.0)
            .parse()
    }
}

impl CompatibilityMode {
    /// Returns `explicit_mode` if it is set, and otherwise parses `variable`. A blank variable
    /// counts as unset.
    pub(crate) fn resolve(
        explicit_mode: Option<Self>,
        variable: Option<OsString>,
    ) -> Result<Self, InvalidModeError> {
        if let Some(mode) = explicit_mode {
            return Ok(mode);
        }
        match variable.unwrap_or_default().to_string_lossy().trim() {
            "" => Ok(Self::default()),
            text => text.parse(),
        }
    }
}

/// The named omcp feature was requested in compatibility mode.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0} is an omcp feature, which `compatibility_mode` ({MODE_VARIABLE}) has disabled")]
pub struct FeatureDisabledError(pub(crate) &'static str);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn setting_overrides_the_variable_and_only_eight_values_are_valid() {
        let resolve_variable = |text: &str| CompatibilityMode::resolve(None, Some(text.into()));
        for text in ["yes", " TRUE ", "1", "\tOn\n"] {
            assert_eq!(
                resolve_variable(text),
                Ok(CompatibilityMode::Plain),
                "{text:?}"
            );
        }
        for text in ["No", "false ", "0", "OFF", "", "  "] {
            assert_eq!(
                resolve_variable(text),
                Ok(CompatibilityMode::Extended),
                "{text:?}"
            );
        }
        for text in ["y", "2", "yes please", "01"] {
            assert_eq!(resolve_variable(text), Err(InvalidModeError), "{text:?}");
        }

        assert_eq!(
            CompatibilityMode::resolve(None, None),
            Ok(CompatibilityMode::Extended)
        );
        assert_eq!(
            CompatibilityMode::resolve(Some(CompatibilityMode::Extended), Some("yes".into())),
            Ok(CompatibilityMode::Extended)
        );
    }
}
