//! Decides whether a member of a message is a credential.
//!
//! `password` always is one. `key`, `sort_key` and `page_token` usually hold ordinary data, so
//! their value decides.

use std::sync::LazyLock;

use mcproof_wire::support::redact::{is_secret_name, split_words};
use regex::Regex;

/// Secret-like words that name ordinary data just as often.
const AMBIGUOUS_WORDS: [&str; 5] = ["key", "sig", "signature", "tokenizer", "secretary"];
/// Words that make `key` a credential, as in `api_key`.
const CREDENTIAL_KEY_QUALIFIERS: [&str; 17] = [
    "access",
    "account",
    "admin",
    "api",
    "app",
    "application",
    "client",
    "encryption",
    "licence",
    "license",
    "master",
    "private",
    "service",
    "session",
    "signing",
    "ssh",
    "subscription",
];
/// Words that make `token` a cursor or a unit of text, as in `page_token` and `max_tokens`.
const DATA_TOKEN_QUALIFIERS: [&str; 11] = [
    "completion",
    "continuation",
    "input",
    "max",
    "next",
    "output",
    "page",
    "pagination",
    "progress",
    "prompt",
    "total",
];
/// Words that make `token` a credential, as in `access_token`.
const CREDENTIAL_TOKEN_QUALIFIERS: [&str; 10] = [
    "access", "api", "auth", "bearer", "bot", "csrf", "id", "oauth", "refresh", "session",
];
/// A name that ends with one of these words denotes a credential, whatever its value is.
const PASSWORD_WORDS: [&str; 6] = [
    "apikey",
    "passphrase",
    "passwd",
    "password",
    "pwd",
    "secret",
];
/// Last words that name an attribute of a credential, as in `token_type` and `secret_name`.
const ATTRIBUTE_WORDS: [&str; 9] = [
    "count", "file", "limit", "method", "mode", "name", "path", "symbol", "type",
];
/// Values that only name a kind of credential, as in `token_type: Bearer` and
/// `auth_method: password`.
const CREDENTIAL_KINDS: [&str; 8] = [
    "api_key", "apikey", "bearer", "cookie", "jwt", "password", "secret", "token",
];

/// Ordinary identifiers such as `order-2024-q3` alternate between letters and digits at most this
/// often.
const MAX_DATA_TRANSITIONS: usize = 4;

/// Formats that are credentials under an ambiguous name.
static CREDENTIAL_FORMAT: LazyLock<Regex> = LazyLock::new(|| {
    let formats = [
        // The prefixes of widely used API keys, a JWT, a PEM block and an `Authorization` value.
        r"^([sprw]k[-_]|gh[pousr]_|github_pat_|glpat-|xox[a-z]-|hf_|npm_|AKIA|ASIA|AIza|eyJ|-----BEGIN)",
        r"(?i)^(bearer|basic) \S+$",
        // A UUID, and a run of characters that is longer than a word or a timestamp.
        r"[[:xdigit:]]{8}(-[[:xdigit:]]{4}){3}-[[:xdigit:]]{12}",
        r"[[:alnum:]]{24}|[[:xdigit:]]{16}",
    ];
    Regex::new(&formats.join("|")).expect("the expression is valid")
});

/// Returns whether `value`, found under the member `name`, must be removed from a recording.
pub fn is_credential(name: &str, value: &str) -> bool {
    if value.is_empty() || !is_secret_name(&split_words(name).join("_")) && !is_secret_name(name) {
        return false;
    }
    is_credential_name(name) || is_credential_value(value)
}

/// Returns whether `name` denotes a credential, whatever its value is.
pub fn is_credential_name(name: &str) -> bool {
    let words = split_words(name);
    if words
        .last()
        .is_some_and(|word| ATTRIBUTE_WORDS.contains(&word.as_str()))
    {
        return false;
    }

    words.iter().enumerate().any(|(index, word)| {
        let qualifier = words[..index].last().map_or("", String::as_str);
        match word.as_str() {
            "key" | "keys" if CREDENTIAL_KEY_QUALIFIERS.contains(&qualifier) => true,
            "token" | "tokens" if DATA_TOKEN_QUALIFIERS.contains(&qualifier) => false,
            "pwd" => index > 0,
            word => is_secret_name(word) && !AMBIGUOUS_WORDS.contains(&word),
        }
    })
}

/// Returns whether `value`, found under the member `name` of a result, must be removed from a
/// snapshot.
///
/// This is narrower than [`is_credential`], because a value that is removed from a snapshot is not
/// compared.
pub fn is_returned_credential(name: &str, value: &str) -> bool {
    if value.is_empty() || !is_credential_name(name) {
        return false;
    }

    let words = split_words(name);
    match words.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        [.., last] if PASSWORD_WORDS.contains(&last) => true,
        [.., qualifier, "key"] => {
            CREDENTIAL_KEY_QUALIFIERS.contains(&qualifier) || qualifier == "secret"
        }
        [.., qualifier, "token"] if CREDENTIAL_TOKEN_QUALIFIERS.contains(&qualifier) => true,
        // A bare `token` may be a word of a text, or the symbol or address of a currency.
        [.., last] => {
            is_secret_name(last) && !value.starts_with("0x") && looks_like_credential(value)
        }
        [] => false,
    }
}

/// Returns whether `value` has a known credential format, or is one word of letters and digits.
pub fn looks_like_credential(value: &str) -> bool {
    let has_digit = value.contains(|character: char| character.is_ascii_digit());
    let has_letter = value.contains(|character: char| character.is_ascii_alphabetic());
    let is_one_word = !value.contains(char::is_whitespace);
    is_one_word && (has_digit && has_letter || is_credential_value(value))
        || CREDENTIAL_FORMAT.is_match(value)
}

fn is_credential_value(value: &str) -> bool {
    let is_kind = CREDENTIAL_KINDS.contains(&value.to_lowercase().as_str());
    let mentions_credential = !is_kind && is_credential_name(value);

    CREDENTIAL_FORMAT.is_match(value) || mentions_credential || is_random(value)
}

/// Returns whether letters, digits and letter case alternate more often than they do in words and
/// identifiers.
pub fn is_random(value: &str) -> bool {
    let is_digit_transition = |pair: &&[u8]| {
        pair.iter().all(u8::is_ascii_alphanumeric)
            && pair[0].is_ascii_digit() != pair[1].is_ascii_digit()
    };
    let is_case_transition =
        |pair: &&[u8]| pair[0].is_ascii_lowercase() && pair[1].is_ascii_uppercase();
    let digit_transitions = value
        .as_bytes()
        .windows(2)
        .filter(is_digit_transition)
        .count();
    let case_transitions = value
        .as_bytes()
        .windows(2)
        .filter(is_case_transition)
        .count();

    let has_random_case = case_transitions >= 3 && case_transitions * 5 > value.len();
    let has_random_digits =
        digit_transitions > 0 && digit_transitions + case_transitions > MAX_DATA_TRANSITIONS;
    has_random_case || has_random_digits
}

#[cfg(test)]
mod tests {
    use super::is_credential;

    #[test]
    fn ordinary_data_under_an_ambiguous_name_is_not_a_credential() {
        for (name, value) in [
            ("key", "customer-1"),
            ("key", "reports/2024-q3/summary.pdf"),
            ("key", "user:1042:profile"),
            ("issue_key", "PROJ-1234"),
            ("sortKey", "createdAt"),
            ("key", "ArrowDown"),
            ("signature", "fn add(a: i32, b: i32)"),
            ("nextPageToken", "page-2"),
            ("token_type", "Bearer"),
            ("secret_name", "database"),
            ("tokenizer", "cl100k_base"),
            ("password", ""),
        ] {
            assert!(!is_credential(name, value), "{name}: {value}");
        }
    }

    #[test]
    fn a_credential_is_recognized_by_its_name_or_by_its_value() {
        for (name, value) in [
            ("password", "1234"),
            ("passWord", "plain"),
            ("db_pwd", "plain"),
            ("api_key", "customer-1"),
            ("APIKey", "plain"),
            ("X-Api-Key", "plain"),
            ("subscriptionKey", "plain"),
            ("refreshToken", "plain"),
            ("key", "sk-live-abc"),
            ("key", "my-secret-value"),
            ("key", "550e8400-e29b-41d4-a716-446655440000"),
            ("stripeKey", "x7Kq2mZp9Lw4"),
            ("key", "qWeRtYuIoPaS"),
            ("sig", "0123456789abcdef0123"),
        ] {
            assert!(is_credential(name, value), "{name}: {value}");
        }
    }
}
