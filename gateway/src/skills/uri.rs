//! Maps the files of skills to the URIs that clients see. The URI's authority identifies the
//! source:
//!
//! | Source                 | Location at the source | URI at the gateway                       |
//! |------------------------|------------------------|------------------------------------------|
//! | The `skills` directory | `pdf/SKILL.md`         | `skill://local/pdf/SKILL.md`             |
//! | The server `docs`      | `skill://pdf/SKILL.md` | `skill://server.docs/skill/pdf/SKILL.md` |

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

const LOCAL_PREFIX: &str = "skill://local/";
const REMOTE_PREFIX: &str = "skill://server.";
const PERCENT_ENCODED_CHARACTERS: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'-')
    .remove(b'.')
    .remove(b'_')
    .remove(b'~');
/// The maximum number of segments in the path of a skill's file.
pub const MAX_PATH_SEGMENTS: usize = 32;
pub const ENTRY_FILE: &str = "SKILL.md";

#[derive(Debug, PartialEq, Eq)]
pub enum SkillLocation {
    /// A directory in `skills`, and a relative path in that directory.
    Local { directory: String, path: String },
    /// A server's name, and the URI at that server.
    Remote { server: String, uri: String },
}

impl SkillLocation {
    /// Returns `None` if `uri` is not a skill URI of the gateway, or if its path is not safe.
    pub fn parse(uri: &str) -> Option<Self> {
        if let Some(full_path) = uri.strip_prefix(LOCAL_PREFIX) {
            if !is_safe_path(full_path) {
                return None;
            }
            let (directory, path) = full_path.split_once('/')?;
            return Some(Self::Local {
                directory: percent_decode(directory)?,
                path: percent_decode(path)?,
            });
        }

        let (encoded_server, scheme_and_path) = uri.strip_prefix(REMOTE_PREFIX)?.split_once('/')?;
        let (scheme, path) = scheme_and_path.split_once('/')?;
        let server = percent_decode(encoded_server)?;
        let server_uri = format!("{scheme}://{path}");

        // Accept only the spelling that the gateway itself produces.
        let is_canonical = build_remote_uri(&server, &server_uri)? == uri;
        is_canonical.then_some(Self::Remote {
            server,
            uri: server_uri,
        })
    }
}

/// Returns whether `uri` is in a namespace that the gateway reserves, so that no server can
/// impersonate another source.
pub fn is_gateway_skill_uri(uri: &str) -> bool {
    uri.starts_with(LOCAL_PREFIX) || uri.starts_with(REMOTE_PREFIX)
}

pub fn build_local_uri(directory: &str, path: &str) -> String {
    let segments = std::iter::once(directory).chain(path.split('/'));
    let segments: Vec<_> = segments
        .map(|segment| utf8_percent_encode(segment, PERCENT_ENCODED_CHARACTERS).to_string())
        .collect();
    format!("{LOCAL_PREFIX}{}", segments.join("/"))
}

/// Maps `uri` at `server` to the gateway's URI. Returns `None` if a client could resolve the result
/// to a URI outside that server's namespace.
pub fn build_remote_uri(server: &str, uri: &str) -> Option<String> {
    let (scheme, path) = uri.split_once("://")?;
    let is_valid_scheme = scheme.starts_with(|c: char| c.is_ascii_alphabetic())
        && scheme
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || "+-.".contains(c));
    // The only segment that may be empty is the authority, as in `file:///`.
    if !is_valid_scheme || !is_safe_path(path.trim_prefix('/')) {
        return None;
    }

    let encoded_server = utf8_percent_encode(server, PERCENT_ENCODED_CHARACTERS);
    Some(format!("{REMOTE_PREFIX}{encoded_server}/{scheme}/{path}"))
}

/// Returns the URI of a `SKILL.md` in each directory that contains `uri`, innermost first.
pub fn list_enclosing_entry_uris(uri: &str) -> impl Iterator<Item = String> {
    // The shortest skill directories are `skill://local/NAME/` and
    // `skill://server.SERVER/SCHEME/NAME/`.
    let min_slash_count = if uri.starts_with(LOCAL_PREFIX) { 4 } else { 5 };
    uri.rmatch_indices('/')
        .map(|(index, _)| &uri[..=index])
        .filter(move |directory| directory.matches('/').count() >= min_slash_count)
        .map(|directory| format!("{directory}{ENTRY_FILE}"))
}

pub fn percent_decode(text: &str) -> Option<String> {
    percent_decode_str(text)
        .decode_utf8()
        .ok()
        .map(String::from)
}

/// Returns whether each segment of `path` names a direct child of the previous segment, also after
/// percent-decoding.
fn is_safe_path(path: &str) -> bool {
    let is_name = |name: String| {
        !matches!(&*name, "" | "." | "..")
            && !name.contains(|c: char| c.is_control() || c == '/' || c == '\\')
    };
    !path.contains(['?', '#'])
        && path.split('/').count() <= MAX_PATH_SEGMENTS
        && path
            .split('/')
            .all(|segment| percent_decode(segment).is_some_and(is_name))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn unsafe_paths_are_rejected() {
        for path in [
            "a/../b",
            "a/%2e%2E/b",
            "a/..%2Fb",
            "a/b%5Cc",
            "a//b",
            "a/./b",
            "a/b%00",
            "a/b?c",
            "a/",
            "a/%ff",
        ] {
            assert_eq!(
                SkillLocation::parse(&format!("skill://local/{path}")),
                None,
                "{path}"
            );
            assert_eq!(
                SkillLocation::parse(&format!("skill://server.s/skill/{path}")),
                None,
                "{path}"
            );
        }
    }

    proptest! {
        #[test]
        fn built_uri_parses_to_its_source(
            server in "[a./ %é]{1,5}", directory in "[a%é?]{1,4}", path in "[a#% ]{1,3}(/[aé]{1,3}){0,2}",
        ) {
            let uri = build_local_uri(&directory, &path);
            prop_assert_eq!(SkillLocation::parse(&uri), Some(SkillLocation::Local { directory, path }));
            // The server may itself be a gateway, so its URIs may have this form too.
            let wrapped = build_remote_uri(&server, &uri).unwrap();
            prop_assert_eq!(SkillLocation::parse(&wrapped), Some(SkillLocation::Remote { server, uri }));
        }
    }
}
