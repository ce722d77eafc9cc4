//! Recognises credentials by their well-known formats.
//!
//! Formats that are also published on purpose are omitted: JWTs and AWS key ids appear in signed
//! URLs, and Google API keys in web pages.

use std::collections::HashSet;
use std::sync::LazyLock;

use mcproof_wire::support::redact::REDACTION_MARKER;
use regex::Regex;

/// The description and the regular expression of each format. The only capture group is the token's
/// random part.
const FORMATS: [(&str, &str); 10] = [
    (
        "a GitHub token",
        r"(?:gh[pousr]_|github_pat_[A-Za-z0-9]{22}_)([A-Za-z0-9]{36,255})",
    ),
    ("a GitLab token", r"glpat-([A-Za-z0-9_-]{20,255})"),
    (
        "a Slack token",
        r"xox[bp]-(?:[0-9]{10,13}-){2,3}([A-Za-z0-9]{24,64})",
    ),
    (
        "an Anthropic API key",
        r"sk-ant-(?:api|admin)[0-9]{2}-([A-Za-z0-9_-]{80,255})",
    ),
    (
        "an OpenAI API key",
        r"sk-(?:proj|svcacct|admin)-([A-Za-z0-9_-]{48,255})",
    ),
    ("a Stripe live key", r"[sr]k_live_([A-Za-z0-9]{24,255})"),
    ("an npm token", r"npm_([A-Za-z0-9]{36})"),
    ("a Grafana token", r"glsa_([A-Za-z0-9]{32})_[0-9a-f]{8}"),
    ("a Notion token", r"ntn_[0-9]{11}([A-Za-z0-9]{35})"),
    (
        "a private key",
        r"-----BEGIN [A-Z ]{0,12}PRIVATE KEY-----(?:\\+[rn]|\s)+((?:[A-Za-z0-9+/=]{40,}(?:\\+[rn]|\s)*)+)",
    ),
];
const PLACEHOLDER_WORDS: [&str; 7] = [
    "example",
    "xxxxx",
    "your",
    "abcdef",
    "123456",
    "redacted",
    "placeholder",
];
const MIN_DISTINCT_CHARACTERS: usize = 12;

static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(&FORMATS.map(|(_, pattern)| pattern).join("|")).expect("the patterns are valid")
});

pub struct Token<'a> {
    /// The kind of token, such as "a GitHub token".
    pub description: &'static str,
    pub text: &'a str,
}

/// Returns the tokens in `text`, except placeholders such as those in documentation.
pub fn find_tokens(text: &str) -> impl Iterator<Item = Token<'_>> {
    TOKEN.captures_iter(text).filter_map(|captures| {
        let mut groups = captures.iter().skip(1).zip(FORMATS);
        let (random_part, description) =
            groups.find_map(|(group, (description, _))| Some((group?, description)))?;
        let token = Token {
            description,
            text: captures.get_match().as_str(),
        };
        looks_random(random_part.as_str()).then_some(token)
    })
}

pub fn mask_tokens(text: &str) -> String {
    let mut masked = text.to_owned();
    for token in find_tokens(text) {
        masked = masked.replace(token.text, REDACTION_MARKER);
    }
    masked
}

/// Returns whether `text` could be a real token, which mixes letter cases and digits and is not
/// only hexadecimal.
fn looks_random(text: &str) -> bool {
    let lowercase = text.to_lowercase();
    let has_placeholder_word = PLACEHOLDER_WORDS
        .iter()
        .any(|word| lowercase.contains(word));
    let is_hexadecimal = text.bytes().all(|byte| byte.is_ascii_hexdigit());
    let has_mixed_classes = [
        u8::is_ascii_uppercase,
        u8::is_ascii_lowercase,
        u8::is_ascii_digit,
    ]
    .iter()
    .all(|is_in_class| text.as_bytes().iter().any(is_in_class));
    let distinct_count = text.bytes().collect::<HashSet<_>>().len();
    has_mixed_classes
        && distinct_count >= MIN_DISTINCT_CHARACTERS
        && !is_hexadecimal
        && !has_placeholder_word
}

#[cfg(test)]
mod tests {
    use super::*;

    const RANDOM_PART: &str = "q7Zk2LmP9wXc4RtB8nVd1HsJ6yGf3KaU5eTo";

    #[test]
    fn tokens_are_found_and_placeholders_are_not() {
        let private_key =
            format!(r"-----BEGIN RSA PRIVATE KEY-----\n{RANDOM_PART}{RANDOM_PART}\n-----END");
        for (text, expected) in [
            (
                format!(r#"{{"token":"ghp_{RANDOM_PART}"}}"#),
                Some("a GitHub token"),
            ),
            (
                format!("key=sk_live_{RANDOM_PART}"),
                Some("a Stripe live key"),
            ),
            (private_key, Some("a private key")),
            (format!("ghp_{}", "x".repeat(36)), None),
            (format!("ghp_{}", "0123456789abcdefABCDEF".repeat(2)), None),
            ("ghp_YourTokenGoesHere0000000000000000000000".into(), None),
            (format!("sk_test_{RANDOM_PART}"), None),
            (
                r"-----BEGIN PRIVATE KEY-----\n...\n-----END PRIVATE KEY-----".into(),
                None,
            ),
        ] {
            assert_eq!(
                find_tokens(&text).next().map(|token| token.description),
                expected,
                "{text}"
            );
        }
    }
}
