//! Matching URIs against the globs of `allowResources`.
//!
//! The gateway cannot know how a server parses a URI. So a wildcard matches only if the common
//! parsers would all resolve the URI to something that the pattern covers.

use std::collections::HashSet;

use globset::GlobSet;
use percent_encoding::percent_decode_str;
use unicode_normalization::UnicodeNormalization;

use super::compile_globs;

/// How many layers of percent-encoding are inspected. Text with more counts as a traversal.
const MAX_ENCODING_DEPTH: usize = 3;
/// The characters that end a segment of a path or a value in a query, for at least one common
/// parser.
const DELIMITERS: [char; 8] = ['/', '\\', '?', '#', ';', '&', '=', ':'];

/// The three glob sets have one glob for each pattern, at the same index.
#[derive(Debug)]
pub struct UriPatterns {
    /// The patterns as literal text.
    literals: HashSet<String>,
    full_uris: GlobSet,
    without_query: GlobSet,
    origins: GlobSet,
}

impl UriPatterns {
    pub fn new(patterns: &[String]) -> Result<Self, globset::Error> {
        let patterns: Vec<_> = patterns
            .iter()
            .map(|pattern| normalize_uri(pattern))
            .collect();
        Ok(Self {
            full_uris: compile_globs(&patterns)?,
            // A backslash before the delimiter was its escape character.
            without_query: compile_globs(
                patterns
                    .iter()
                    .map(|pattern| strip_query(pattern).trim_suffix('\\')),
            )?,
            origins: compile_globs(
                patterns
                    .iter()
                    .map(|pattern| get_origin(pattern, &['/']).unwrap_or("*")),
            )?,
            literals: patterns.into_iter().collect(),
        })
    }

    pub fn is_match(&self, uri: &str) -> bool {
        let uri = normalize_uri(uri);
        if self.literals.contains(&uri) {
            return true;
        }

        // The path and the origin must also match separately. Otherwise `*.md` would match
        // `key.pem?.md`, and `*.example.com/` would match `a.org/.example.com/`.
        let path_matches = self.without_query.matches(strip_query(&uri));
        let origin_matches = self
            .origins
            .matches(get_origin(&uri, &['/', '\\', '?', '#']).unwrap_or(&uri));

        let mut matches = self.full_uris.matches(&uri).into_iter();
        matches.any(|index| path_matches.contains(&index) && origin_matches.contains(&index))
            && !may_traverse(&uri)
    }
}

/// Lower-cases the scheme and decodes unreserved characters, which RFC 3986 section 6.2.2 defines
/// as equivalent.
fn normalize_uri(uri: &str) -> String {
    let mut pieces = uri.split('%');
    let mut normalized = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        match decode_unreserved(piece) {
            Some(character) => {
                normalized.push(character);
                normalized.push_str(&piece[2..]);
            }
            None => {
                normalized.push('%');
                normalized.push_str(piece);
            }
        }
    }

    let is_scheme_character =
        |character: char| character.is_ascii_alphanumeric() || "+-.".contains(character);
    if let Some((scheme, _)) = normalized.split_once(':')
        && scheme.chars().all(is_scheme_character)
    {
        let scheme_length = scheme.len();
        normalized[..scheme_length].make_ascii_lowercase();
    }
    normalized
}

/// Returns the unreserved character that the first two hexadecimal digits of `text` encode.
fn decode_unreserved(text: &str) -> Option<char> {
    let character = char::from(u8::from_str_radix(text.get(..2)?, 16).ok()?);
    (character.is_ascii_alphanumeric() || "-._~".contains(character)).then_some(character)
}

/// Removes the query and the fragment.
fn strip_query(uri: &str) -> &str {
    uri.split(['?', '#']).next().unwrap_or_default()
}

/// Returns the scheme and the authority, if one of `terminators` follows them.
fn get_origin<'a>(uri: &'a str, terminators: &[char]) -> Option<&'a str> {
    let authority_start = uri.find("://")? + "://".len();
    let authority_length = uri[authority_start..].find(terminators)?;
    Some(&uri[..authority_start + authority_length])
}

/// Returns whether a server could read a `..` segment in `text`, or could truncate it at a control
/// character.
pub fn may_traverse(text: &str) -> bool {
    let mut text = text.to_owned();
    for _ in 0..=MAX_ENCODING_DEPTH {
        if text.contains(char::is_control) || text.split(DELIMITERS).any(is_parent_segment) {
            return true;
        }

        // Lenient decoders read the invalid sequence %C0%AE as a dot.
        let Ok(decoded) = percent_decode_str(&text).decode_utf8() else {
            return true;
        };
        let decoded: String = decoded.nfkc().collect();
        if decoded == text {
            return false;
        }
        text = decoded;
    }
    true
}

/// Returns whether `segment` can mean `..`. Windows ignores trailing dots and spaces in a name.
fn is_parent_segment(segment: &str) -> bool {
    segment.contains("..")
        && segment
            .chars()
            .all(|character| character == '.' || character == ' ')
}

#[cfg(test)]
mod tests {
    use super::*;

    fn is_match(pattern: &str, uri: &str) -> bool {
        UriPatterns::new(&[pattern.into()]).unwrap().is_match(uri)
    }

    #[test]
    fn ordinary_and_equivalent_uris_match() {
        let cases = [
            ("memory://*", "memory://knowledge-graph"),
            ("memory://*", "MEMORY://a/b?c=d#e"),
            ("File:///docs/*", "file:///%64ocs/my%20notes/100%.txt"),
            ("file:///%7Eann/*", "file:///~ann/a..b"),
            ("file:///docs/*.{md,txt}", "file:///docs/a/b.md"),
            ("file:///docs/*", "file:///docs/{name}{?revision}"),
            ("docs://*.md", "docs://guide/start.md"),
            ("https://*.example.com/*", "https://a.example.com/b"),
            ("db://rows?table=*", "db://rows?table=users"),
            (r"db://rows\?table=*", "db://rows?table=users"),
            ("db://users/{id}", "db://users/{id}"),
            ("git://repo/../x", "git://repo/../x"),
            ("note:*", "note:1"),
        ];
        for (pattern, uri) in cases {
            assert!(is_match(pattern, uri), "{pattern} {uri}");
        }
    }

    #[test]
    fn no_encoding_of_a_parent_segment_matches_a_wildcard() {
        let paths = [
            "../key",
            "a/..",
            "%2e%2E/key",
            "..%2fkey",
            "..\\key",
            "..%5Ckey",
            "%252e%252e%252fkey",
            "%25252525252e%25252525252e/key",
            ".\t./key",
            ".. /key",
            "..;/key",
            "%c0%ae%c0%ae/key",
            "\u{ff0e}\u{ff0e}/key",
            "a?path=../key",
        ];
        for path in paths {
            assert!(
                !is_match("file:///docs/*", &format!("file:///docs/{path}")),
                "{path}"
            );
        }
    }

    #[test]
    fn a_literal_part_of_a_pattern_must_match_the_same_component() {
        let cases = [
            ("file:///*.md", "file:///key.pem?.md"),
            ("file:///*.md", "file:///key.pem#.md"),
            ("file:///*.md", "file:///key.pem%00.md"),
            ("file:///docs/[!.]*", "file:///docs/%2eenv"),
            ("file:///docs/*", "file:///DOCS/a"),
            (
                "https://*.example.com/*",
                "https://other.org/.example.com/a",
            ),
            (
                "https://*.example.com/*",
                "https://other.org\\.example.com/a",
            ),
            ("db://rows?table=*", "db://rows/table=users"),
        ];
        for (pattern, uri) in cases {
            assert!(!is_match(pattern, uri), "{pattern} {uri}");
        }
    }
}
