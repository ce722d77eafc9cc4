//! The syntax of a pin in a matrix: its npm or PyPI packages at exact versions, and the runtime
//! that runs them.

use std::fmt;
use std::path::PathBuf;
use std::str::FromStr;
use std::sync::LazyLock;

use regex::Regex;
use serde::{Deserialize, Serialize};

const LATEST: &str = "latest";

#[derive(Debug, thiserror::Error)]
#[error(
    "`{text}` is not a package at an exact version; write it as `{example}`, or with `{LATEST}`"
)]
pub struct InvalidPackageError {
    text: String,
    example: &'static str,
}

#[derive(Debug, thiserror::Error)]
pub enum InvalidPinError {
    #[error("a pin lists its packages under exactly one of `npm` and `pypi`")]
    AmbiguousRegistry,
    #[error(transparent)]
    Package(#[from] InvalidPackageError),
}

#[derive(Debug, thiserror::Error)]
#[error("`{text}` is not a runtime; write it as `node 26` or `python 3.12`")]
pub struct InvalidRuntimeError {
    text: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Registry {
    Npm,
    Pypi,
}

impl Registry {
    /// Returns the text between a package's name and its version.
    pub const fn get_version_separator(self) -> &'static str {
        match self {
            Self::Npm => "@",
            Self::Pypi => "==",
        }
    }

    pub const fn get_runtime_name(self) -> &'static str {
        match self {
            Self::Npm => "node",
            Self::Pypi => "python",
        }
    }
}

/// A package name with an exact version, or with `latest`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Package {
    pub registry: Registry,
    pub name: String,
    pub version: String,
}

impl Package {
    /// Parses `name@version` or `name==version`. An installer cannot mistake an accepted `text` for
    /// a range, a URL, a path or an option.
    pub fn parse(registry: Registry, text: &str) -> Result<Self, InvalidPackageError> {
        static NPM_PACKAGE: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(
                r"(?-u)^((?:@\w[\w.-]*/)?\w[\w.-]*)@(latest|\d+\.\d+\.\d+(?:[-+][\w.+-]+)?)$",
            )
            .expect("the pattern is valid")
        });
        static PYPI_PACKAGE: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r"(?-u)^(\w[\w.-]*(?:\[[\w,.-]+\])?)==(latest|\d[\w.!+-]*)$")
                .expect("the pattern is valid")
        });

        let (pattern, example) = match registry {
            Registry::Npm => (&NPM_PACKAGE, "name@1.2.3"),
            Registry::Pypi => (&PYPI_PACKAGE, "name==1.2.3"),
        };
        let captures = pattern
            .captures(text.trim())
            .ok_or_else(|| InvalidPackageError {
                text: text.into(),
                example,
            })?;
        Ok(Self {
            registry,
            name: captures[1].into(),
            version: captures[2].into(),
        })
    }

    pub fn is_latest(&self) -> bool {
        self.version == LATEST
    }

    /// Returns the leading numbers of the version, by which releases are ordered.
    pub fn get_release_numbers(&self) -> Vec<u64> {
        self.version
            .split(['.', '-', '+'])
            .map_while(|number| number.parse().ok())
            .collect()
    }

    pub fn to_latest(&self) -> Self {
        Self {
            version: LATEST.into(),
            ..self.clone()
        }
    }
}

impl fmt::Display for Package {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            formatter,
            "{}{}{}",
            self.name,
            self.registry.get_version_separator(),
            self.version
        )
    }
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct RawPin {
    npm: Vec<String>,
    pypi: Vec<String>,
    sdk: Option<String>,
    files: Vec<PathBuf>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "RawPin")]
pub struct Pin {
    /// At least one package, all from one registry. Reports name the pin by the first.
    pub packages: Vec<Package>,
    /// The dependency to report as the SDK, if it is not an official SDK.
    pub sdk: Option<String>,
    /// Files to copy beside the packages, so that these files can import the packages.
    pub files: Vec<PathBuf>,
}

impl TryFrom<RawPin> for Pin {
    type Error = InvalidPinError;

    fn try_from(
        RawPin {
            npm,
            pypi,
            sdk,
            files,
        }: RawPin,
    ) -> Result<Self, InvalidPinError> {
        let (registry, package_texts) = match (npm.is_empty(), pypi.is_empty()) {
            (false, true) => (Registry::Npm, npm),
            (true, false) => (Registry::Pypi, pypi),
            _ => return Err(InvalidPinError::AmbiguousRegistry),
        };
        let packages = package_texts
            .iter()
            .map(|text| Package::parse(registry, text))
            .collect::<Result<_, _>>()?;
        Ok(Self {
            packages,
            sdk,
            files,
        })
    }
}

impl Pin {
    pub fn get_registry(&self) -> Registry {
        self.packages[0].registry
    }

    /// Whether any package has the version `latest`. Such a pin is never locked, and its failures
    /// are only warnings.
    pub fn is_latest(&self) -> bool {
        self.packages.iter().any(Package::is_latest)
    }
}

/// An interpreter and an optional version, such as `node`, `node 26` or `python 3.12`.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Deserialize)]
#[serde(try_from = "String")]
pub struct Runtime {
    /// The registry whose packages it runs.
    pub registry: Registry,
    /// A prefix of the version's numbers. Empty matches any version.
    pub version: Vec<u32>,
}

impl Runtime {
    pub fn with_any_version(registry: Registry) -> Self {
        Self {
            registry,
            version: Vec::new(),
        }
    }
}

/// Returns the numbers of a version such as `22` or `3.11.7`.
pub fn parse_version_numbers(version: &str) -> Option<Vec<u32>> {
    version
        .split('.')
        .map(|number| number.parse().ok())
        .collect()
}

impl FromStr for Runtime {
    type Err = InvalidRuntimeError;

    fn from_str(text: &str) -> Result<Self, InvalidRuntimeError> {
        let lowercase = text.trim().to_lowercase();
        for registry in [Registry::Npm, Registry::Pypi] {
            let Some(version_text) = lowercase.strip_prefix(registry.get_runtime_name()) else {
                continue;
            };
            if version_text.is_empty() {
                return Ok(Self::with_any_version(registry));
            }
            if let Some(version) = parse_version_numbers(version_text.trim()) {
                return Ok(Self { registry, version });
            }
        }
        Err(InvalidRuntimeError { text: text.into() })
    }
}

impl TryFrom<String> for Runtime {
    type Error = InvalidRuntimeError;

    fn try_from(text: String) -> Result<Self, InvalidRuntimeError> {
        text.parse()
    }
}

impl fmt::Display for Runtime {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let version: Vec<_> = self.version.iter().map(u32::to_string).collect();
        formatter.write_str(
            format!("{} {}", self.registry.get_runtime_name(), version.join(".")).trim_end(),
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_package_without_an_exact_version_is_rejected() {
        for exact in ["a@1.2.3", "@scope/a-b@0.2.0-alpha.12", "a@latest"] {
            assert_eq!(
                Package::parse(Registry::Npm, exact).unwrap().to_string(),
                exact
            );
        }
        for inexact in [
            "a",
            "a@1",
            "a@^1.2.3",
            "a@1.2.x",
            "a@next",
            "--global@1.0.0",
            "../a@1.0.0",
            "a@github:b/c",
        ] {
            assert!(Package::parse(Registry::Npm, inexact).is_err(), "{inexact}");
        }
        assert_eq!(
            Package::parse(Registry::Pypi, "mcp[cli]==2.4.1")
                .unwrap()
                .name,
            "mcp[cli]"
        );
        for inexact in [
            "a",
            "a>=1",
            "a==1.*",
            "-e==1",
            "a==1\n--pre",
            "a @ file:///a",
        ] {
            assert!(
                Package::parse(Registry::Pypi, inexact).is_err(),
                "{inexact}"
            );
        }
    }

    #[test]
    fn a_runtime_is_parsed_regardless_of_case_and_spacing() {
        for (text, expected) in [
            ("node", "node"),
            ("Node 26", "node 26"),
            ("python3.12", "python 3.12"),
        ] {
            assert_eq!(text.parse::<Runtime>().unwrap().to_string(), expected);
        }
        assert!("node >=26".parse::<Runtime>().is_err());
    }
}
