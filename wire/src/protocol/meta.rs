//! The `_meta` keys that the protocol reserves, and the rule for key names.

pub const PROTOCOL_VERSION: &str = "io.modelcontextprotocol/protocolVersion";
pub const CLIENT_CAPABILITIES: &str = "io.modelcontextprotocol/clientCapabilities";
pub const CLIENT_INFO: &str = "io.modelcontextprotocol/clientInfo";
pub const SERVER_INFO: &str = "io.modelcontextprotocol/serverInfo";
pub const LOG_LEVEL: &str = "io.modelcontextprotocol/logLevel";
pub const SUBSCRIPTION_ID: &str = "io.modelcontextprotocol/subscriptionId";
pub const RELATED_TASK: &str = "io.modelcontextprotocol/related-task";
pub const PROGRESS_TOKEN: &str = "progressToken";

/// Returns whether `key` is an optional `label.label/` prefix followed by a well-formed name.
pub fn is_valid_key(key: &str) -> bool {
    match key.split_once('/') {
        Some((prefix, name)) => prefix.split('.').all(is_valid_label) && is_valid_name(name),
        None => is_valid_name(key),
    }
}

fn is_valid_label(label: &str) -> bool {
    label.starts_with(|character: char| character.is_ascii_alphabetic())
        && is_identifier(label, "-")
}

fn is_valid_name(name: &str) -> bool {
    name.is_empty() || is_identifier(name, "-_.")
}

/// Returns whether `text` is alphanumeric, apart from any of `inner_punctuation` between its first
/// and last character.
fn is_identifier(text: &str, inner_punctuation: &str) -> bool {
    let is_alphanumeric = |character: char| character.is_ascii_alphanumeric();
    text.starts_with(is_alphanumeric)
        && text.ends_with(is_alphanumeric)
        && text
            .chars()
            .all(|character| is_alphanumeric(character) || inner_punctuation.contains(character))
}
