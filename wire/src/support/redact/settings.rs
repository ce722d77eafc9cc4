//! Parses `NAME=VALUE` settings and flags, and decides from a setting's name whether its value is
//! secret.

use std::sync::LazyLock;

use regex::Regex;

const QUOTES: [char; 2] = ['"', '\''];
/// Words that make a number a quantity, as in `MAX_TOKENS` and `TOKEN_TTL`.
const QUANTITY_WORDS: [&str; 10] = [
    "budget", "count", "length", "limit", "max", "min", "size", "timeout", "tokens", "ttl",
];
/// Endings of the names whose value is secret however short it is.
const PASSWORD_SUFFIXES: [&str; 7] = [
    "password",
    "passwd",
    "passphrase",
    "pwd",
    "secret",
    "accountkey",
    "subscriptionkey",
];

/// Returns whether the name of a variable, flag or parameter suggests that its value is secret.
pub fn is_secret_name(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    let substrings = [
        "secret",
        "token",
        "password",
        "passwd",
        "passphrase",
        "credential",
        "cookie",
        "_pwd",
    ];
    let key_substrings = ["apikey", "api_key", "accesskey", "privatekey", "signingkey"];
    let words = [
        "key",
        "auth",
        "authorization",
        "pass",
        "pat",
        "dsn",
        "sig",
        "signature",
        "bearer",
        "jwt",
        "creds",
    ];
    substrings
        .iter()
        .chain(&key_substrings)
        .any(|part| name.contains(part))
        || name
            .split(|character: char| !character.is_ascii_alphanumeric())
            .any(|word| words.contains(&word))
}

/// Returns the lowercase words of a name in snake case, kebab case or camel case.
pub fn split_words(name: &str) -> Vec<String> {
    static WORD_BOUNDARY: LazyLock<Regex> =
        LazyLock::new(|| Regex::new("([a-z0-9])([A-Z])").expect("the expression is valid"));

    let separated = WORD_BOUNDARY.replace_all(name, "$1 $2");
    let words = separated.split(|character: char| !character.is_ascii_alphanumeric());
    words
        .filter(|word| !word.is_empty())
        .map(str::to_lowercase)
        .collect()
}

/// Returns whether the setting is a count or a limit, such as `MAX_TOKENS=100000`.
pub fn is_quantity(name: &str, value: &str) -> bool {
    let is_number = value.bytes().all(|byte| byte.is_ascii_digit());
    is_number
        && split_words(name)
            .iter()
            .any(|word| QUANTITY_WORDS.contains(&word.as_str()))
}

pub fn is_password_name(name: &str) -> bool {
    let name = split_words(name).concat();
    PASSWORD_SUFFIXES
        .iter()
        .any(|suffix| name.ends_with(suffix))
}

/// Returns whether a variable, a flag or a key of a connection string holds a secret.
/// `subscriptionKey` counts as two words.
pub fn is_secret_setting(name: &str, value: &str) -> bool {
    let is_working_directory =
        ["PWD", "OLDPWD"].contains(&name) && std::path::Path::new(value).is_absolute();
    let has_secret_name = is_secret_name(name)
        || is_secret_name(&split_words(name).join("_"))
        || is_password_name(name);
    has_secret_name && !is_working_directory && !is_quantity(name, value)
}

/// Returns the value that `text` starts with, in the syntax of ODBC and ADO.NET: the text in
/// braces, or the text before a `;`.
fn read_connection_value(text: &str) -> &str {
    match text.strip_prefix('{').and_then(|rest| rest.split_once('}')) {
        Some((value, _)) => value,
        None => text.split([';', '"']).next().unwrap_or_default(),
    }
}

/// Returns whether `word` is an HTTP authentication scheme.
pub fn is_auth_scheme(word: &str) -> bool {
    ["bearer", "basic", "token"]
        .iter()
        .any(|scheme| word.eq_ignore_ascii_case(scheme))
}

/// Returns the value that `text` starts with: a quoted string, or else the first word after any
/// scheme such as `Bearer`.
pub fn read_leading_value(text: &str) -> &str {
    let text = text.trim_start();
    if let Some(quote) = text.chars().next().filter(|first| QUOTES.contains(first)) {
        return text[1..].split(quote).next().unwrap_or_default();
    }
    let mut words =
        text.split(|character: char| character.is_whitespace() || ",;&}\"'".contains(character));
    words.find(|word| !is_auth_scheme(word)).unwrap_or_default()
}

/// Returns whether `argument` is a flag whose value may be the next argument.
pub fn takes_value(argument: &str) -> bool {
    argument.starts_with('-') && !argument.starts_with("--no-") && !argument.contains('=')
}

/// Returns the name and value of each `NAME=VALUE` or `NAME: VALUE` in `text`, except for variable
/// references. A name is returned twice if the end of its value is ambiguous.
pub fn find_assignments(text: &str) -> Vec<(&str, &str)> {
    let mut assignments = Vec::new();

    for (index, _) in text.match_indices([':', '=']) {
        let before = text[..index].trim_end().trim_end_matches(QUOTES);
        let after = &text[index + 1..];
        let name = before
            .rsplit(|character: char| {
                !character.is_ascii_alphanumeric() && !"_-".contains(character)
            })
            .next()
            .unwrap_or_default();
        let before_name = &before[..before.len() - name.len()];

        let is_reference =
            before_name.ends_with("${") || read_leading_value(after).starts_with('$');
        if is_reference || text[index..].starts_with("://") {
            continue;
        }

        assignments.push((name, read_leading_value(after)));
        let is_in_connection_string =
            before_name.ends_with(';') || is_password_name(name) && after.starts_with('{');
        if is_in_connection_string {
            assignments.push((name, read_connection_value(after)));
        }
    }
    assignments
}
