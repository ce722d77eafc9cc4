//! Parses one package of a dependency tree. Anyone may have edited the lock, and its entries go to
//! an installer, so an entry is accepted only if it names a registry's package by exact version and
//! hash.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use crate::transcript::get_array_items;

pub const MODULES_PREFIX: &str = "node_modules/";

/// What the entries of npm and PyPI have in common.
pub struct LockedPackage<'a> {
    pub name: &'a str,
    pub version: &'a str,
    pub hashes: Vec<&'a str>,
}

/// Parses the entry at `path` in a `package-lock.json`. The package must come from the registry
/// with a hash, or be bundled in another package.
pub fn parse_npm_entry<'a>(path: &'a str, entry: &'a Value) -> Option<LockedPackage<'a>> {
    let hashes = Vec::from_iter(
        entry["integrity"]
            .as_str()
            .filter(|hash| hash.starts_with("sha")),
    );
    let is_bundled = entry["inBundle"] == true && path.matches(MODULES_PREFIX).count() > 1;
    let is_verified = !hashes.is_empty() || is_bundled;
    let is_inside_modules =
        path.starts_with(MODULES_PREFIX) && !path.split(['/', '\\']).any(|part| part == "..");
    let is_from_registry = entry.get("resolved").is_none() && entry.get("link").is_none();
    if !(is_verified && is_inside_modules && is_from_registry) {
        return None;
    }

    let name = entry["name"]
        .as_str()
        .or(path.rsplit(MODULES_PREFIX).next())?;
    Some(LockedPackage {
        name,
        version: entry["version"].as_str()?,
        hashes,
    })
}

/// Parses a line of a requirements file. It must have an exact version and `hashes`, and no option
/// for pip.
pub fn parse_pypi_entry<'a>(requirement: &'a str, hashes: &'a Value) -> Option<LockedPackage<'a>> {
    static EXACT_REQUIREMENT: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?-u)^(\w[\w.-]*)==([\w.!+-]+)(?: ; [\w.'()<>=!~*, -]+)?$")
            .expect("the pattern is valid")
    });

    let has_option = requirement.contains(" -");
    if has_option {
        return None;
    }
    let (_, [name, version]) = EXACT_REQUIREMENT.captures(requirement)?.extract();

    let hashes: Vec<_> = get_array_items(hashes)
        .iter()
        .map(Value::as_str)
        .collect::<Option<_>>()?;
    if hashes.is_empty() || !hashes.iter().copied().all(is_sha256_hash) {
        return None;
    }
    Some(LockedPackage {
        name,
        version,
        hashes,
    })
}

fn is_sha256_hash(hash: &str) -> bool {
    hash.strip_prefix("sha256:")
        .is_some_and(|hex| hex.bytes().all(|byte| byte.is_ascii_hexdigit()))
}

/// Returns a PyPI package name in the normal form of PEP 503, without extras.
pub fn normalise_pypi_name(name: &str) -> String {
    let (base_name, _extras) = name.split_once('[').unwrap_or((name, ""));
    let parts: Vec<_> = base_name
        .split(['-', '_', '.'])
        .filter(|part| !part.is_empty())
        .collect();
    parts.join("-").to_lowercase()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::parse_pypi_entry;

    #[test]
    fn an_entry_with_an_option_or_without_a_hash_is_rejected() {
        for requirement in [
            "a>=1",
            "-e .",
            "a==1\n--no-binary :all:",
            "a==1 ; os_name == 'x' --config-settings a=b",
        ] {
            assert!(
                parse_pypi_entry(requirement, &json!(["sha256:aa"])).is_none(),
                "{requirement}"
            );
        }
        for hashes in [json!([]), json!(["sha256:aa --pre"])] {
            assert!(parse_pypi_entry("a==1", &hashes).is_none(), "{hashes}");
        }
    }
}
