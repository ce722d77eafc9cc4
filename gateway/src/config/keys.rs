//! The keys of a server's entry, and the detection of misspelled keys.

use mcproof_wire::support::text::truncate;

/// The maximum length of a server name. Messages also truncate names and keys to this length.
pub const MAX_NAME_BYTES: usize = 128;

pub const SERVER_KEYS: &[&str] = &[
    "command",
    "args",
    "env",
    "envFile",
    "inheritEnv",
    "cwd",
    "url",
    "transport",
    "type",
    "headers",
    "auth",
    "publicOnly",
    "registry",
    "allow",
    "deny",
    "allowResources",
    "allowPrompts",
    "attestation",
    "disabled",
    "isolation",
    "maxConnections",
    "roots",
    "protocolVersion",
    "startTimeoutMs",
    "callTimeoutMs",
    "maxCallMs",
];

/// Returns the key in [`SERVER_KEYS`] that the unknown `key` was probably meant to be.
pub fn suggest_server_key(key: &str) -> Option<&'static str> {
    let key = normalize_key(key);
    match key.strip_suffix("tools").or(key.strip_suffix("list")) {
        Some("allow" | "allowed" | "include" | "enabled") => Some("allow"),
        Some("deny" | "denied" | "exclude" | "disabled" | "blocked" | "block") => Some("deny"),
        _ if key == "cmd" => Some("command"),
        _ => SERVER_KEYS
            .iter()
            .copied()
            .find(|known_key| is_typo_of(&key, known_key)),
    }
}

/// Returns whether `key` is at most one edit away from `known_key`, ignoring case. The first
/// letters must be equal, because typos there are rare, and `oauth` is not a typo of `auth`.
pub fn is_typo_of(key: &str, known_key: &str) -> bool {
    let key = truncate(key, MAX_NAME_BYTES).to_ascii_lowercase();
    let known_key = known_key.to_ascii_lowercase();
    key.chars().next() == known_key.chars().next()
        && strsim::damerau_levenshtein(&key, &known_key) <= 1
}

/// Converts `key` to lower case, and removes `-` and `_`.
pub fn normalize_key(key: &str) -> String {
    truncate(key, MAX_NAME_BYTES)
        .to_ascii_lowercase()
        .replace(['-', '_'], "")
}
