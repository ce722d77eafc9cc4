//! Finds keys that are at the wrong level of the file, where they would have no effect.
//!
//! Hosts keep their own keys at the top level and in entries, so an unknown key there is not an
//! error. But if a misplaced `tokens` or `allow` were ignored too, the gateway would run without
//! the protection that the file asks for.

use indexmap::IndexMap;
use mcproof_wire::support::text::truncate;
use serde::Deserialize;
use serde::de::IgnoredAny;

use super::keys::{MAX_NAME_BYTES, SERVER_KEYS, is_typo_of, normalize_key, suggest_server_key};

/// The keys of [`super::GatewaySettings`].
const GATEWAY_KEYS: &[&str] = &[
    "discoveryTimeoutMs",
    "inputTimeoutMs",
    "taskTtlMs",
    "maxLiveTasks",
    "maxStoredTasks",
    "store",
    "sealingKey",
    "storeScope",
    "storeLeaseMs",
    "storeTimeoutMs",
    "tokens",
    "allowedOrigins",
    "allowedHosts",
    "code",
    "compatibilityMode",
    "compatibility_mode",
    "attestation",
    "audit",
];

/// Keys that resemble one of the gateway's, and that a host's file may have at its top level for
/// its own use.
const HOST_TOP_LEVEL_KEYS: &[&str] = &[
    "audio",
    "command",
    "args",
    "env",
    "envFile",
    "cwd",
    "url",
    "transport",
    "type",
    "headers",
    "registry",
];
/// Keys that resemble one of the gateway's, and that a host may use in an entry.
const HOST_ENTRY_KEYS: &[&str] = &["audio", "token"];
/// The minimum length of a setting's name for which a typo is detected. Shorter names must match
/// exactly, because too many ordinary words are one edit away from them.
const MIN_FUZZY_MATCH_LENGTH: usize = 5;

/// The keys of a JSON object, without their values.
pub type Keys = IndexMap<String, IgnoredAny>;

/// The keys of the file's `gateway` object.
#[derive(Deserialize)]
#[serde(expecting = "an object with `mcpServers`")]
pub struct GatewayKeys {
    #[serde(default)]
    gateway: Keys,
}

#[derive(Debug, thiserror::Error)]
pub enum PlacementError {
    #[error("`{key}` has no effect there; move it into the `gateway` object{}", describe_spelling(.key, .setting))]
    BelongsInGateway { key: String, setting: &'static str },
    #[error("`{key}` has no effect there; move it into the entry of a server{}", describe_spelling(.key, .setting))]
    BelongsInEntry { key: String, setting: &'static str },
    #[error("`{key}` has no effect there; write one `gateway` object at the top level of the file")]
    MisplacedGateway { key: String },
    #[error(
        "unknown key `{key}`; list the globs to allow in `{setting}`, in the entry of a server"
    )]
    UnknownFilter { key: String, setting: &'static str },
    #[error("the key `{key}` is ignored; use `allow` or `deny` in the entry of a server")]
    HostFilter { key: String },
}

impl PlacementError {
    /// Returns whether this error must stop the gateway. A misplaced timeout, limit or
    /// `protocolVersion` does not, because ignoring it grants no additional access.
    pub fn is_security_relevant(&self) -> bool {
        match self {
            Self::BelongsInGateway { setting, .. } | Self::BelongsInEntry { setting, .. } => {
                !(setting.ends_with("Ms")
                    || setting.starts_with("max")
                    || *setting == "protocolVersion")
            }
            Self::MisplacedGateway { .. } | Self::UnknownFilter { .. } => true,
            // The file may be a host's file, where this key is valid.
            Self::HostFilter { .. } => false,
        }
    }
}

fn describe_spelling(key: &str, setting: &str) -> String {
    if key == setting {
        String::new()
    } else {
        format!(", as `{setting}`")
    }
}

/// Checks the keys at the top level, and returns the misplaced ones that cause only a warning.
pub fn check_top_level_keys(keys: &Keys) -> Result<Vec<PlacementError>, PlacementError> {
    let mut warnings = Vec::new();
    for error in keys.keys().filter_map(|key| check_top_level_key(key).err()) {
        if error.is_security_relevant() {
            return Err(error);
        }
        warnings.push(error);
    }
    Ok(warnings)
}

fn check_top_level_key(key: &str) -> Result<(), PlacementError> {
    if HOST_TOP_LEVEL_KEYS.contains(&key) {
        return Ok(());
    }

    let key = truncate(key, MAX_NAME_BYTES).into_owned();
    if key.starts_with("gateway.") {
        return Err(PlacementError::MisplacedGateway { key });
    }
    if let Some(setting) = find_setting(&key, GATEWAY_KEYS) {
        return Err(PlacementError::BelongsInGateway { key, setting });
    }
    if let Some(setting) = find_setting(&key, SERVER_KEYS) {
        return Err(PlacementError::BelongsInEntry { key, setting });
    }
    if let Some(setting) = find_intended_allowlist(&key) {
        return Err(PlacementError::UnknownFilter { key, setting });
    }
    if is_tool_filter(&key) {
        return Err(PlacementError::HostFilter { key });
    }
    Ok(())
}

/// Returns whether `key` is a host's name for `allow` or `deny`, such as `excludeTools`.
fn is_tool_filter(key: &str) -> bool {
    matches!(suggest_server_key(key), Some("allow" | "deny"))
}

/// Rejects the keys of an entry in the `gateway` object. Deserializing [`super::GatewaySettings`]
/// rejects other keys.
pub fn check_gateway_keys(GatewayKeys { gateway }: &GatewayKeys) -> Result<(), PlacementError> {
    for key in gateway
        .keys()
        .filter(|key| find_setting(key, GATEWAY_KEYS).is_none())
    {
        if let Some(setting) = find_setting(key, SERVER_KEYS) {
            return Err(PlacementError::BelongsInEntry {
                key: key.clone(),
                setting,
            });
        }
    }
    Ok(())
}

/// Checks a key of an entry that is not in [`SERVER_KEYS`].
pub fn check_entry_key(key: &str) -> Result<(), PlacementError> {
    if HOST_ENTRY_KEYS.contains(&key) || suggest_server_key(key).is_some() {
        return Ok(());
    }

    let key = truncate(key, MAX_NAME_BYTES).into_owned();
    if key == "gateway" || key.starts_with("gateway.") {
        return Err(PlacementError::MisplacedGateway { key });
    }
    if let Some(setting) = find_setting(&key, GATEWAY_KEYS) {
        return Err(PlacementError::BelongsInGateway { key, setting });
    }
    match find_intended_allowlist(&key) {
        Some(setting) => Err(PlacementError::UnknownFilter { key, setting }),
        None => Ok(()),
    }
}

/// Returns the setting that matches `key`, ignoring letter case, `-`, `_`, and one typo.
fn find_setting(key: &str, settings: &[&'static str]) -> Option<&'static str> {
    let key = normalize_key(key);
    settings.iter().copied().find(|setting| {
        let setting = normalize_key(setting);
        key == setting || (setting.len() >= MIN_FUZZY_MATCH_LENGTH && is_typo_of(&key, &setting))
    })
}

/// Returns the allowlist to use instead of a key such as `allowedResources` or `denyPrompts`.
fn find_intended_allowlist(key: &str) -> Option<&'static str> {
    let key = normalize_key(key);
    let (verb, setting) = match key.strip_suffix("resources") {
        Some(verb) => (verb, "allowResources"),
        None => (key.strip_suffix("prompts")?, "allowPrompts"),
    };
    is_tool_filter(&format!("{verb}Tools")).then_some(setting)
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use serde_json::json;

    use super::*;
    use crate::config::GatewaySettings;

    #[test]
    fn gateway_keys_are_the_fields_of_settings() {
        // The error quotes the unknown field, and then each expected one.
        let error = serde_json::from_value::<GatewaySettings>(json!({"unknown": 1}))
            .unwrap_err()
            .to_string();
        let fields: BTreeSet<_> = error.split('`').skip(3).step_by(2).collect();
        assert_eq!(fields, GATEWAY_KEYS.iter().copied().collect());
    }
}
