//! The programs that run a package, and the package references and variables that are safe to pass
//! to them.

use regex::Regex;

use super::error::ImportError;
use super::row::Package;

/// The variables that affect the launcher or the packages that it installs, and not only the
/// server.
const LAUNCHER_VARIABLES: &str = "(?i)^(PATH|PATHEXT|HOME|USERPROFILE|(LOCAL)?\
     APPDATA|SHELL|COMSPEC|ENV|BASH_ENV|TMPDIR|PREFIX|NODE_(OPTIONS|PATH|EXTRA_CA_CERTS|TLS_.*\
     )|(HTTPS?|ALL|NO)_PROXY|SSL_CERT_.*|PYTHON.*\
     |(LD|DYLD|NPM_CONFIG|UV|PIP|DOCKER|DOTNET|NUGET|XDG)_.*)$";
const VARIABLE_NAME: &str = "^[A-Za-z_][A-Za-z0-9_]*$";
/// One component of a package name. It cannot start with `-` or `.`.
const NAME: &str = "[A-Za-z0-9][A-Za-z0-9._-]*";
const SEMANTIC_VERSION: &str = r"[0-9]+\.[0-9]+\.[0-9]+([-+][A-Za-z0-9.+-]+)?";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Launcher {
    Npx,
    Uvx,
    Docker,
    Dnx,
}

impl Launcher {
    /// `registry_type` is `npm`, `pypi`, `oci` or `nuget`.
    pub fn from_registry_type(registry_type: &str) -> Self {
        match registry_type {
            "npm" => Self::Npx,
            "pypi" => Self::Uvx,
            "oci" => Self::Docker,
            _ => Self::Dnx,
        }
    }

    pub fn get_program(self) -> &'static str {
        match self {
            Self::Npx => "npx",
            Self::Uvx => "uvx",
            Self::Docker => "docker",
            Self::Dnx => "dnx",
        }
    }

    /// Returns the arguments that the gateway always passes first.
    pub fn get_options(self) -> &'static [&'static str] {
        match self {
            Self::Npx => &["-y"],
            Self::Uvx => &[],
            Self::Docker => &["run", "-i", "--rm"],
            Self::Dnx => &["--yes"],
        }
    }

    /// Returns `package` at one exact version, in a form that the launcher cannot parse as an
    /// option, a path or a URL.
    pub fn get_pinned_reference(self, package: &Package) -> Result<String, ImportError> {
        let identifier = &package.identifier;
        let version = package.version.as_deref().unwrap_or_default();
        let has_image_tag = identifier
            .rsplit('/')
            .next()
            .is_some_and(|image| image.contains(':'));
        let reference = match self {
            Self::Docker if has_image_tag => identifier.clone(),
            Self::Docker => format!("{identifier}:{version}"),
            Self::Npx | Self::Uvx | Self::Dnx => format!("{identifier}@{version}"),
        };

        if !matches_regex(&self.get_reference_pattern(), &reference)
            || reference.ends_with(":latest")
        {
            return Err(ImportError::UnpinnedPackage { reference });
        }
        Ok(reference)
    }

    fn get_reference_pattern(self) -> String {
        match self {
            Self::Npx => format!("^(@{NAME}/)?{NAME}@{SEMANTIC_VERSION}$"),
            Self::Docker => {
                let image = format!("({NAME}:[0-9]+/)?{NAME}(/{NAME})*");
                format!("^{image}(:{NAME}|(:{NAME})?@sha256:[0-9a-f]{{64}})$")
            }
            Self::Uvx | Self::Dnx => format!("^{NAME}@[0-9][A-Za-z0-9.!+-]*$"),
        }
    }
}

/// Returns whether a publisher may set the environment variable `name`.
pub fn is_allowed_variable(name: &str) -> bool {
    matches_regex(VARIABLE_NAME, name) && !matches_regex(LAUNCHER_VARIABLES, name)
}

fn matches_regex(pattern: &str, text: &str) -> bool {
    Regex::new(pattern)
        .expect("the patterns are constants")
        .is_match(text)
}
