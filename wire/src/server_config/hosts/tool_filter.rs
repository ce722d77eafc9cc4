//! Converts hosts' tool lists and permission rules to the gateway's `allow` and `deny` globs.
//!
//! A *wildcard pattern* has a host's syntax, in which only `*` and `?` are special. A *glob* has
//! the gateway's syntax.

/// Matches each character that hosts replace with `_` in a tool's name, and `_` itself.
const REPLACED_CHARACTER: &str = "[!a-zA-Z0-9-]";

/// Globs over a server's tool names. A tool must match `allow`, if that is given, and must not
/// match `deny`.
#[derive(Debug, Default)]
pub struct ToolFilter {
    pub allow: Option<Vec<String>>,
    pub deny: Vec<String>,
}

impl ToolFilter {
    /// Sets `allow` to its intersection with `globs`. A list that contains `*` restricts nothing.
    pub fn restrict_to(&mut self, globs: impl IntoIterator<Item = String>) {
        let globs: Vec<_> = globs.into_iter().collect();
        let matches_all = |globs: &[String]| globs.iter().any(|glob| glob == "*");

        if matches_all(&globs) {
            return;
        }

        match &mut self.allow {
            Some(allowed) if !matches_all(allowed) => allowed.retain(|glob| globs.contains(glob)),
            _ => self.allow = Some(globs),
        }
    }
}

/// Returns the glob that matches only `name`.
pub fn escape_name(name: &str) -> String {
    escape_characters(name, &['*', '?', '[', ']', '{', '}', '\\'])
}

/// Converts a wildcard `pattern` to the equivalent glob.
pub fn convert_pattern(pattern: &str) -> String {
    escape_characters(pattern, &['[', ']', '{', '}', '\\'])
}

/// Extends `glob` to the names that match it only after a host has normalized them, so that `a_b`
/// also matches `a.b`.
pub fn include_unnormalized_names(glob: &str) -> String {
    glob.replace('_', REPLACED_CHARACTER)
}

fn escape_characters(text: &str, special: &[char]) -> String {
    let mut glob = String::new();
    for character in text.chars() {
        if special.contains(&character) {
            glob.push('\\');
        }
        glob.push(character);
    }

    glob
}

/// Replaces each character other than an ASCII letter, a digit or one of `kept` with `_`.
pub fn normalize_name(name: &str, kept: &[char]) -> String {
    name.replace(
        |character: char| !character.is_ascii_alphanumeric() && !kept.contains(&character),
        "_",
    )
}

/// Converts a wildcard `pattern` that matches `prefix` plus a tool's name into patterns that match
/// only the tool's name. For example, `g?t_push*` with the prefix `git_` becomes `push*`.
pub fn strip_prefix<'a>(pattern: &'a str, prefix: &str) -> Vec<&'a str> {
    let mut remainders = consume_text(pattern, prefix);
    remainders.retain(|remainder| !remainder.is_empty());

    if remainders
        .iter()
        .any(|remainder| is_only_asterisks(remainder))
    {
        vec!["*"]
    } else {
        remainders
    }
}

/// Returns whether the wildcard pattern `pattern` matches all of `text`.
pub fn is_match(pattern: &str, text: &str) -> bool {
    consume_text(pattern, text)
        .into_iter()
        .any(is_only_asterisks)
}

fn is_only_asterisks(pattern: &str) -> bool {
    pattern.chars().all(|character| character == '*')
}

/// Returns each suffix of `pattern` that can remain after it has matched `text`.
fn consume_text<'a>(pattern: &'a str, text: &str) -> Vec<&'a str> {
    let mut remainders = vec![pattern];
    for character in text.chars() {
        let mut next = Vec::new();
        for remainder in remainders {
            if remainder.starts_with('*') {
                next.push(remainder);
            }
            next.extend(
                remainder
                    .trim_start_matches('*')
                    .strip_prefix([character, '?']),
            );
        }

        next.sort_by_key(|remainder| remainder.len());
        next.dedup();
        remainders = next;
    }

    remainders
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pattern_over_qualified_names_becomes_patterns_over_tool_names() {
        let cases: [(&str, &[&str]); 7] = [
            ("git_push", &["push"]),
            ("git_*", &["*"]),
            ("g*", &["*"]),
            ("g?t_push*", &["push*"]),
            ("*_push", &["push", "*_push"]),
            ("github_*", &[]),
            ("git_", &[]),
        ];
        for (pattern, expected) in cases {
            assert_eq!(strip_prefix(pattern, "git_"), expected, "{pattern}");
        }
    }

    #[test]
    fn allow_lists_are_intersected() {
        let mut filter = ToolFilter::default();
        for globs in [&["*"][..], &["a", "b"], &["*"], &["b", "c"]] {
            filter.restrict_to(globs.iter().map(ToString::to_string));
        }
        assert_eq!(filter.allow, Some(vec!["b".into()]));
    }
}
