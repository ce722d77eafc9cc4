//! The names (aliases) that tools and prompts have when several servers are listed together:
//! `server__tool`.
//!
//! Prefixes are distinct, never contain `__`, and never end in `_`. So an alias identifies one
//! server.

use crate::digest;

/// The longest tool name that model APIs accept.
const MAX_NAME_BYTES: usize = 64;
const SEPARATOR: &str = "__";
/// An alias that is too long keeps this much of its prefix, and ends with a hash of this length.
const SHORT_PREFIX_BYTES: usize = 16;
const HASH_LENGTH: usize = 8;
/// The length of the hash that distinguishes two servers whose names are equal after sanitizing.
const PREFIX_HASH_LENGTH: usize = 6;

/// The prefix of one server's names. `None` if the gateway has only one server.
#[derive(Clone, Debug, Default)]
pub struct NamePrefix(Option<String>);

impl NamePrefix {
    /// Returns one prefix for each of `server_names`, in the same order.
    pub fn for_servers(server_names: &[&str]) -> Vec<Self> {
        if server_names.len() == 1 {
            return vec![Self(None)];
        }

        let sanitized_names: Vec<_> = server_names
            .iter()
            .map(|name| sanitize_name(name))
            .collect();
        let mut prefixes = Vec::new();
        for (name, sanitized_name) in server_names.iter().zip(&sanitized_names) {
            let is_duplicate = sanitized_names
                .iter()
                .filter(|other| *other == sanitized_name)
                .count()
                > 1;
            let prefix = if is_duplicate && sanitized_name != name {
                format!(
                    "{sanitized_name}-{}",
                    &digest::hash_parts([name])[..PREFIX_HASH_LENGTH]
                )
            } else {
                sanitized_name.clone()
            };
            prefixes.push(Self(Some(prefix)));
        }
        prefixes
    }

    /// Returns `name` with the prefix, shortened if necessary. Returns `None` if there is no
    /// prefix.
    pub fn build_alias(&self, name: &str) -> Option<String> {
        let prefix = self.0.as_ref()?;
        let full_alias = format!("{prefix}{SEPARATOR}{name}");
        if full_alias.len() <= MAX_NAME_BYTES {
            return Some(full_alias);
        }

        let short_alias = format!("{}{SEPARATOR}{name}", shorten_prefix(prefix));
        let kept_length = short_alias.floor_char_boundary(MAX_NAME_BYTES - HASH_LENGTH - 1);
        let hash = &digest::hash_parts([&full_alias])[..HASH_LENGTH];
        Some(format!("{}_{hash}", &short_alias[..kept_length]))
    }

    /// Returns the server's own name for an `alias` that was not shortened.
    pub fn strip_from<'a>(&self, alias: &'a str) -> Option<&'a str> {
        let Some(prefix) = &self.0 else {
            return Some(alias);
        };
        alias.strip_prefix(prefix)?.strip_prefix(SEPARATOR)
    }

    /// Returns whether `alias` ends like a shortened alias, from which [`Self::strip_from`] cannot
    /// recover the name.
    pub fn may_be_shortened(&self, alias: &str) -> bool {
        let is_hash = |suffix: &str| {
            suffix.len() == HASH_LENGTH && suffix.bytes().all(|byte| byte.is_ascii_hexdigit())
        };
        self.0.is_some()
            && alias
                .rsplit_once('_')
                .is_some_and(|(_, suffix)| is_hash(suffix))
    }

    /// Returns whether `alias`, shortened or not, can belong to this server.
    pub fn may_own(&self, alias: &str) -> bool {
        let Some(prefix) = &self.0 else { return true };
        let has_prefix = |prefix| {
            alias
                .strip_prefix(prefix)
                .is_some_and(|rest: &str| rest.starts_with(SEPARATOR))
        };
        has_prefix(prefix.as_str()) || has_prefix(shorten_prefix(prefix))
    }
}

fn shorten_prefix(prefix: &str) -> &str {
    prefix[..prefix.len().min(SHORT_PREFIX_BYTES)].trim_end_matches('_')
}

/// Converts a server's name to the characters that every model API accepts.
fn sanitize_name(name: &str) -> String {
    let is_separator = |character: char| !character.is_ascii_alphanumeric() && character != '-';
    let parts: Vec<_> = name
        .split(is_separator)
        .filter(|part| !part.is_empty())
        .collect();
    if parts.is_empty() {
        "server".into()
    } else {
        parts.join("_")
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn names_are_prefixed_only_with_several_servers() {
        assert_eq!(
            NamePrefix::for_servers(&["files"])[0].build_alias("read"),
            None
        );
        let prefixes = NamePrefix::for_servers(&["files", "acme/git hub"]);
        assert_eq!(prefixes[0].build_alias("read").unwrap(), "files__read");
        assert_eq!(
            prefixes[1].build_alias("read").unwrap(),
            "acme_git_hub__read"
        );
    }

    proptest! {
        #[test]
        fn aliases_are_short_and_distinct(
            servers in prop::collection::hash_set("[a_./é]{1,4}|a{15,70}", 2..5),
            tools in prop::collection::hash_set("[ab_]{1,4}|a{50,90}", 1..6),
        ) {
            let servers: Vec<_> = servers.iter().map(String::as_str).collect();
            let mut aliases = std::collections::HashSet::new();
            for prefix in NamePrefix::for_servers(&servers) {
                for tool in &tools {
                    let alias = prefix.build_alias(tool).unwrap();
                    prop_assert!(alias.len() <= MAX_NAME_BYTES && alias.is_ascii() && prefix.may_own(&alias));
                    prop_assert!(aliases.insert(alias));
                }
            }
        }
    }
}
