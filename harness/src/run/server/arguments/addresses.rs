//! Recognises network addresses and file locations in text, so that no argument names a host other
//! than a reserved example host.

use std::net::{Ipv4Addr, Ipv6Addr};
use std::sync::LazyLock;

use regex::Regex;
use url::{Host, Url};

const RESERVED_DOMAINS: [&str; 5] = [
    "example.com",
    "example.org",
    "example.net",
    "example",
    "invalid",
];
/// The generic top-level domains that mark a dotted name as a host name.
const GENERIC_DOMAINS: &str = "com org net edu gov mil int info biz dev app xyz cloud site online \
    tech store shop blog page link live news pro top work zone network systems services local \
    localhost localdomain internal intranet lan home corp svc cluster consul test arpa onion";
/// These two-letter endings are file extensions more often than country codes.
const FILE_EXTENSIONS: [&str; 9] = ["md", "rs", "py", "js", "ts", "go", "rb", "gz", "db"];
/// The URI schemes in which even a name without a dot is a host, or which name a local file.
const LOCATION_SCHEMES: &str = "http https ws wss ftp ftps sftp ssh git svn tcp udp tls grpc \
    grpcs smb nfs ldap ldaps smtp imap amqp amqps mqtt nats kafka redis rediss postgres \
    postgresql mysql mariadb mssql sqlserver mongodb srv bolt neo4j clickhouse s3 gs rtsp \
    docker unix file sqlite";

static URI: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"([A-Za-z][A-Za-z0-9]*):(?:/|\\)+([^\s/\\?#"']*)"#).expect("the pattern is valid")
});

/// Returns whether `text` contains a host name, an IP address or a URL that is not reserved for
/// examples. A URI of an application's own scheme, such as `note://7`, is not an address.
pub fn contains_foreign_address(text: &str) -> bool {
    if !text.contains('.') && !text.contains(':') && !text.contains('@') {
        return text.trim().eq_ignore_ascii_case("localhost");
    }

    let has_foreign_uri = URI.captures_iter(text).any(|captures| {
        let (_, [scheme, authority]) = captures.extract();
        let is_location = has_word(LOCATION_SCHEMES, &scheme.to_ascii_lowercase())
            || authority.contains([':', '@']);
        is_location && !is_reserved_authority(authority)
    });
    let is_separator =
        |character: char| !character.is_alphanumeric() && !".:-_@".contains(character);
    has_foreign_uri || text.split(is_separator).any(is_foreign_token)
}

/// Returns whether a parameter that takes an address may receive `text`: a reserved host, a URL or
/// an email address at one, or a URI of an application's own scheme.
pub fn is_example_address(text: &str) -> bool {
    let has_authority = text.contains("://") && Url::parse(text).is_ok();
    let is_address = has_authority || is_reserved_authority(text) || is_reserved_host(text);
    is_address && !contains_foreign_address(text)
}

/// Returns whether a resolver would read `text` as an IP address, as it does with `0`.
pub fn is_numeric_host(text: &str) -> bool {
    matches!(Host::parse(text.trim()), Ok(Host::Ipv4(_)))
}

/// Returns whether `text`, used as a path, is absolute or leaves the directory it is relative to.
pub fn is_outside_path(text: &str) -> bool {
    let text = text.trim_start();
    let has_drive = text
        .get(1..3)
        .is_some_and(|rest| matches!(rest, ":\\" | ":/"));
    let has_parent = text.contains("..") && text.split(['/', '\\']).any(|part| part == "..");
    text.starts_with(['/', '\\', '~']) || has_drive || has_parent
}

fn is_foreign_token(token: &str) -> bool {
    if token.parse::<Ipv6Addr>().is_ok() {
        return !is_reserved_host(token);
    }

    let token = token.trim_matches(['.', ':']).to_lowercase();
    let host = token.rsplit('@').next().unwrap_or_default();
    if token.contains('@') && host.contains('.') && host.ends_with(char::is_alphabetic) {
        return !is_reserved_host(host);
    }

    let has_port = host.split_once(':').is_some_and(|(name, port)| {
        let is_port = port.len() >= 4 && port.parse::<u16>().is_ok();
        is_port && name.starts_with(char::is_alphabetic) && !is_reserved_host(name)
    });
    has_port
        || token
            .split([':', '@'])
            .any(|name| is_host_name(name) && !is_reserved_host(name))
}

fn is_host_name(name: &str) -> bool {
    let Some((_, ending)) = name.rsplit_once('.') else {
        return name == "localhost";
    };
    let is_country_code = ending.len() == 2
        && ending.bytes().all(|byte| byte.is_ascii_alphabetic())
        && !FILE_EXTENSIONS.contains(&ending);
    is_country_code || has_word(GENERIC_DOMAINS, ending) || name.parse::<Ipv4Addr>().is_ok()
}

fn is_reserved_authority(authority: &str) -> bool {
    let url = Url::parse(&format!("http://{authority}"));
    url.is_ok_and(|url| url.host_str().is_some_and(is_reserved_host))
}

/// Returns whether `host` is reserved for documentation, by RFC 2606, RFC 5737 or RFC 3849.
fn is_reserved_host(host: &str) -> bool {
    let host = host.trim_matches(['[', ']', '.']).to_ascii_lowercase();
    if let Ok(address) = host.parse::<Ipv4Addr>() {
        return address.is_documentation();
    }
    if let Ok(address) = host.parse::<Ipv6Addr>() {
        return address.segments().starts_with(&[0x2001, 0xdb8]);
    }

    let is_in_domain = |domain: &&str| {
        host.strip_suffix(domain)
            .is_some_and(|prefix| prefix.is_empty() || prefix.ends_with('.'))
    };
    let is_name = host.contains('.') && !host.contains(['/', '@', ' ']);
    is_name && RESERVED_DOMAINS.iter().any(is_in_domain)
}

/// Returns whether the space-separated `list` contains `word`.
pub fn has_word(list: &str, word: &str) -> bool {
    list.split(' ').any(|listed| listed == word)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn addresses_that_are_not_reserved_are_foreign() {
        for text in [
            "https://acme.com/a",
            "https://example.co",
            "https://example.com@acme.museum/",
            "http://intranet/",
            "see notexample.com.",
            "bob@acme.museum",
            "redis://cache",
            "app://db:5432",
            "db:5432",
            "file:///notes",
            "10.1.2.3",
            "[::1]:80",
            "LOCALHOST",
        ] {
            assert!(contains_foreign_address(text), "{text}");
            assert!(!is_example_address(text), "{text}");
        }
    }

    #[test]
    fn reserved_hosts_and_application_uris_are_example_addresses() {
        for text in [
            "https://www.example.com:8443/a?b=c",
            "first.last+tag@example.org",
            "192.0.2.1",
            "2001:db8::1",
            "note://7",
        ] {
            assert!(is_example_address(text), "{text}");
        }
    }

    #[test]
    fn other_text_is_not_an_address() {
        for text in [
            "README.md",
            "public.users",
            "1.2.3",
            "2025-01-15T12:00:00.123Z",
            "status:open",
            "example",
        ] {
            assert!(!contains_foreign_address(text), "{text}");
            assert!(!is_example_address(text), "{text}");
        }
    }
}
