//! The whole dependency tree of a pin, with a hash for each package.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use regex::Regex;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::lock_entry::{LockedPackage, normalise_pypi_name, parse_npm_entry, parse_pypi_entry};
use crate::load::pin::{InvalidPackageError, Package, Registry};

const OFFICIAL_SDKS: [&str; 3] = [
    "@modelcontextprotocol/server",
    "@modelcontextprotocol/sdk",
    "mcp",
];

#[derive(Debug, thiserror::Error)]
pub enum InvalidTreeError {
    #[error("`{key}` is not a registry's package with a version and a hash")]
    InvalidEntry { key: String },
    #[error("`wanted` is empty")]
    NoRequestedPackage,
    #[error(transparent)]
    InvalidPackage(#[from] InvalidPackageError),
    #[error("`{name}` is missing from `packages`")]
    MissingPackage { name: String },
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct DependencyTree {
    pub registry: Registry,
    /// The packages that the pin names, each with its exact version.
    #[serde(rename = "wanted")]
    pub requested: Vec<String>,
    /// A PyPI tree is valid for this Python version and newer ones, on any system.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub oldest_python: Option<String>,
    /// For npm, the entries of a `package-lock.json`. For PyPI, each requirement with its hashes.
    pub packages: BTreeMap<String, Value>,
}

/// A downloaded package whose hash differs from the lock.
pub struct HashMismatch {
    pub package: String,
    pub expected: String,
    pub actual: String,
}

/// The hashes of each version of one package.
type HashesByVersion<'a> = BTreeMap<&'a str, BTreeSet<&'a str>>;

impl DependencyTree {
    fn parse_entry<'a>(&self, key: &'a str, entry: &'a Value) -> Option<LockedPackage<'a>> {
        match self.registry {
            Registry::Npm => parse_npm_entry(key, entry),
            Registry::Pypi => parse_pypi_entry(key, entry),
        }
    }

    fn list_packages(&self) -> impl Iterator<Item = LockedPackage<'_>> {
        self.packages
            .iter()
            .filter_map(|(key, entry)| self.parse_entry(key, entry))
    }

    pub fn parse_requested_packages(&self) -> Result<Vec<Package>, InvalidPackageError> {
        self.requested
            .iter()
            .map(|text| Package::parse(self.registry, text))
            .collect()
    }

    /// Fails unless every entry is safe to pass to an installer, and every requested package has an
    /// entry.
    pub fn validate(&self) -> Result<(), InvalidTreeError> {
        for (key, entry) in &self.packages {
            if self.parse_entry(key, entry).is_none() {
                return Err(InvalidTreeError::InvalidEntry { key: key.clone() });
            }
        }

        if self.requested.is_empty() {
            return Err(InvalidTreeError::NoRequestedPackage);
        }
        for Package { name, .. } in self.parse_requested_packages()? {
            if self.find_version(&name).is_none() {
                return Err(InvalidTreeError::MissingPackage { name });
            }
        }
        Ok(())
    }

    pub fn is_resolved_from(&self, packages: &[Package]) -> bool {
        self.requested
            .iter()
            .cloned()
            .eq(packages.iter().map(Package::to_string))
    }

    pub fn compute_digest(&self) -> String {
        crate::hash::compute_sha256(
            &serde_json::to_string(self).expect("a tree has only string keys"),
        )
    }

    /// Returns the version of the first entry for the package `name`.
    pub(super) fn find_version(&self, name: &str) -> Option<&str> {
        let name = if self.registry == Registry::Pypi {
            normalise_pypi_name(name)
        } else {
            name.into()
        };
        self.list_packages()
            .find(|package| package.name == name)
            .map(|package| package.version)
    }

    /// Returns the package `name` with its version, such as `mcp==2.4.1`.
    pub(super) fn find_package(&self, name: &str) -> Option<String> {
        Some(format!(
            "{name}{}{}",
            self.registry.get_version_separator(),
            self.find_version(name)?
        ))
    }

    pub(super) fn find_official_sdk(&self) -> Option<String> {
        OFFICIAL_SDKS
            .into_iter()
            .find_map(|name| self.find_package(name))
    }

    /// Finds a hash mismatch in an installer's `stderr`. npm and pip both print the expected hash,
    /// and later "got" and the actual hash.
    pub(super) fn find_hash_mismatch(&self, stderr: &str) -> Option<HashMismatch> {
        static ACTUAL_HASH: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r"(?i)\bgot\s+(sha\d+-[\w+/=]+|[0-9a-f]{64})").expect("the pattern is valid")
        });

        let actual_hash = ACTUAL_HASH.captures(stderr)?.get(1)?;
        let preceding_text = &stderr[..actual_hash.start()];
        let is_printed = |hash: &&str| preceding_text.contains(hash.trim_start_matches("sha256:"));
        let package = self
            .list_packages()
            .find(|package| package.hashes.iter().any(is_printed))?;

        let expected = match package.hashes.as_slice() {
            [hash] => hash.to_string(),
            [first, second] => format!("{first} or {second}"),
            hashes => format!("one of {} other hashes", hashes.len()),
        };
        let prefix = if self.registry == Registry::Pypi {
            "sha256:"
        } else {
            ""
        };
        let actual = format!("{prefix}{}", actual_hash.as_str());
        Some(HashMismatch {
            package: format!("{} {}", package.name, package.version),
            expected,
            actual,
        })
    }

    /// Returns a line for each package that was added, removed or changed since `previous`.
    pub fn describe_changes_since(&self, previous: &Self) -> Vec<String> {
        let old_packages = previous.group_by_name();
        let new_packages = self.group_by_name();
        let names: BTreeSet<_> = old_packages.keys().chain(new_packages.keys()).collect();

        let mut lines = Vec::new();
        for name in names {
            lines.push(match (old_packages.get(name), new_packages.get(name)) {
                (None, Some(new)) => format!("+ {name} {}", join_versions(new)),
                (Some(old), None) => format!("- {name} {}", join_versions(old)),
                (Some(old), Some(new)) if !old.keys().eq(new.keys()) => {
                    format!("~ {name} {} -> {}", join_versions(old), join_versions(new))
                }
                (Some(old), Some(new)) if old != new => {
                    format!("! {name} {} has other hashes", join_versions(old))
                }
                _ => continue,
            });
        }
        lines
    }

    fn group_by_name(&self) -> BTreeMap<&str, HashesByVersion<'_>> {
        let mut packages: BTreeMap<_, HashesByVersion<'_>> = BTreeMap::new();
        for LockedPackage {
            name,
            version,
            hashes,
        } in self.list_packages()
        {
            packages
                .entry(name)
                .or_default()
                .entry(version)
                .or_default()
                .extend(hashes);
        }
        packages
    }
}

fn join_versions(versions: &HashesByVersion<'_>) -> String {
    versions.keys().copied().collect::<Vec<_>>().join(", ")
}
