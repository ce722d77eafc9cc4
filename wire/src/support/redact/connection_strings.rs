//! Finds the credentials in connection strings. Many of them are not valid URLs, so they are parsed
//! as text.

use std::borrow::Cow;
use std::sync::LazyLock;

use percent_encoding::percent_decode_str;
use regex::Regex;
use url::Url;

/// The minimum length of a URL path segment that is treated as a token.
const MIN_PATH_TOKEN_BYTES: usize = 12;
/// How many of a URL's `@` characters are tried as the end of its password.
const MAX_PASSWORD_CANDIDATES: usize = 8;

/// Captures the scheme, and all that follows `://`.
static URL: LazyLock<Regex> =
    LazyLock::new(|| compile_regex(r#"([A-Za-z][A-Za-z0-9+.-]*)://([^\s"]+)"#));

/// The patterns for credentials in a string without `://`. Each captures the user name, the
/// separator and the password.
static SCHEMELESS_CREDENTIAL_PATTERNS: LazyLock<[Regex; 2]> = LazyLock::new(|| {
    // Go's `user:password@tcp(host)/db`, and `user:password@host:3306`, but not `npm:name@1.0.0` or
    // an image's digest.
    let go = r#"(?:^|[\s="'])([A-Za-z0-9_.-]+)(:)(\S+)@(?:[a-z0-9-]+\(|/|[A-Za-z][A-Za-z0-9_.-]*(?:/|:[0-9]{1,5}(?-u:\b)))"#;
    let oracle = r"jdbc:oracle:[a-z]+:([A-Za-z0-9_.-]+)(/)(\S+)@";
    [compile_regex(go), compile_regex(oracle)]
});

/// A part of an ordinary name: a word in lower or camel case with an optional version, a number, or
/// an abbreviation.
static ORDINARY_WORD: LazyLock<Regex> = LazyLock::new(|| {
    compile_regex(
        r"^(?:[A-Z]?[a-z]{1,16}(?:[A-Z][a-z]{2,16})*[0-9]{0,2}|[0-9]{1,8}|[A-Z]{1,8}|v[0-9]+[a-z]+[0-9]*|.{0,3})$",
    )
});

fn compile_regex(pattern: &str) -> Regex {
    Regex::new(pattern).expect("the pattern is valid")
}

/// Returns whether `text`, which is between a `:` and an `@`, is a port and the start of a path or
/// query.
fn is_port_and_path(text: &str) -> bool {
    let path = text.trim_start_matches(|character: char| character.is_ascii_digit());
    let has_port = path.len() < text.len() && path.starts_with(['/', '?', ',']);
    has_port && (path.ends_with('/') || path.contains('='))
}

/// Returns whether a segment of a URL's path looks generated, as opposed to a name that a person
/// chose.
fn is_path_token(segment: &str) -> bool {
    let is_ordinary = segment
        .split(['-', '_', '.', '@', ':'])
        .all(|word| ORDINARY_WORD.is_match(word));
    segment.len() >= MIN_PATH_TOKEN_BYTES && !is_ordinary && !segment.contains(['$', '{'])
}

/// The user name and password in a connection string such as `user:password@host`.
pub struct Credentials<'a> {
    pub user: &'a str,
    pub separator: &'a str,
    pub password: Cow<'a, str>,
}

/// Returns the possible credentials of each URL and data source name in `text`.
pub fn find_credentials(text: &str) -> Vec<Credentials<'_>> {
    let mut candidates = Vec::new();

    for captures in URL.captures_iter(text) {
        let (_, [_, after_scheme]) = captures.extract();
        candidates.extend(find_url_credentials(after_scheme));
    }

    for captures in SCHEMELESS_CREDENTIAL_PATTERNS
        .iter()
        .flat_map(|pattern| pattern.captures_iter(text))
    {
        let (_, [user, separator, password]) = captures.extract();
        let is_scheme = user == "jdbc" || password.starts_with("//");
        if !is_scheme {
            candidates.push(Credentials {
                user,
                separator,
                password: password.into(),
            });
        }
    }
    candidates
}

/// Returns the possible credentials in the text after `://`, each as written and percent-decoded.
/// There may be several, because a password may contain an unescaped `/`, `#`, `?` or `@`.
fn find_url_credentials(after_scheme: &str) -> Vec<Credentials<'_>> {
    let mut candidates = Vec::new();

    for (index, _) in after_scheme
        .match_indices('@')
        .take(MAX_PASSWORD_CANDIDATES)
    {
        let Some((user, password)) = after_scheme[..index].split_once(':') else {
            continue;
        };
        let is_in_query = password.contains('@') && password.contains('=');
        if user.contains(['/', '[']) || is_in_query || is_port_and_path(password) {
            continue;
        }

        candidates.push(Credentials {
            user,
            separator: ":",
            password: password.into(),
        });
        candidates.push(Credentials {
            user,
            separator: ":",
            password: percent_decode_str(password).decode_utf8_lossy(),
        });
    }
    candidates
}

/// Returns each valid URL in `text`. A single quote ends a URL.
pub fn find_urls(text: &str) -> impl Iterator<Item = Url> {
    URL.captures_iter(text).filter_map(|captures| {
        let (_, [scheme, after_scheme]) = captures.extract();
        let address = after_scheme.split('\'').next().unwrap_or_default();
        Url::parse(&format!("{scheme}://{address}")).ok()
    })
}

/// Returns the path segments of `url` that look like tokens. Many hosted servers and webhooks put
/// their token there.
pub fn find_path_tokens(url: &Url) -> Vec<Cow<'_, str>> {
    if !matches!(url.scheme(), "http" | "https" | "ws" | "wss") {
        return Vec::new();
    }

    let segments = url
        .path()
        .split('/')
        .map(|segment| percent_decode_str(segment).decode_utf8_lossy());
    segments.filter(|segment| is_path_token(segment)).collect()
}
