//! Reads the user's pip configuration (package indexes, certificates and proxy), and passes it to
//! uv and to the pip of a new virtual environment. uv reads none of it by itself, and that pip
//! reads only a part.
//!
//! They are passed in environment variables, since an index URL may hold a password and other users
//! can read a command line.

use std::path::Path;

use serde::Deserialize;

use super::error::PinError;
use super::installer::{self, Environment};
use super::runtime::find_interpreter;
use crate::load::pin::{Registry, Runtime};

const SCRIPT: &str = include_str!("pip_config.py");
/// With this as `PIP_CONFIG_FILE`, pip reads no configuration file.
const NULL_DEVICE: &str = if cfg!(windows) { "nul" } else { "/dev/null" };
/// The prefixes of the variables that pip and uv do not inherit. They could change the index, or
/// where and what is installed.
const REMOVED_PREFIXES: [&str; 4] = ["PIP_", "UV_", "PYTHON", "VIRTUAL_ENV"];
/// The exceptions to [`REMOVED_PREFIXES`].
const KEPT_VARIABLES: [&str; 3] = ["UV_HTTP_TIMEOUT", "UV_NATIVE_TLS", "UV_SYSTEM_CERTS"];
const UV_INDEX_VARIABLES: [&str; 4] = [
    "UV_DEFAULT_INDEX",
    "UV_INDEX",
    "UV_INDEX_URL",
    "UV_EXTRA_INDEX_URL",
];

/// What [`SCRIPT`] prints.
#[derive(Deserialize)]
pub struct PipConfig {
    index_url: String,
    default_index_url: String,
    extra_index_urls: Vec<String>,
    pub no_index: bool,
    find_links: Vec<String>,
    trusted_hosts: Vec<String>,
    certificate: Option<String>,
    client_certificate: Option<String>,
    proxy: Option<String>,
    timeout_seconds: f64,
    retries: u32,
    is_keyring_enabled: bool,
}

impl PipConfig {
    /// Reads the pip configuration of the first Python on `PATH`. That interpreter may lack pip, so
    /// `pip_python` is one that has it.
    pub async fn read(pip_python: &Path) -> Result<Self, PinError> {
        let user_python =
            find_interpreter(&Runtime::with_any_version(Registry::Pypi), None).await?;
        let environment = Environment::inherit(|_| true);
        let arguments = ["-I", "-X", "utf8", "-c", "import sys; print(sys.prefix)"];
        let prefix =
            installer::run_program(&user_python.program, &arguments, None, &environment).await?;

        let output = installer::run_program(
            pip_python,
            &["-I", "-c", SCRIPT, prefix.trim()],
            None,
            &environment,
        )
        .await;
        Ok(serde_json::from_str(&output.map_err(PinError::PipConfig)?)?)
    }

    /// Fails if only uv is configured with an index. The name of a private package would then be
    /// resolved in the public index.
    pub fn reject_uv_only_index(&self) -> Result<(), PinError> {
        let has_custom_index =
            self.index_url != self.default_index_url || !self.extra_index_urls.is_empty();
        if has_custom_index || self.no_index {
            return Ok(());
        }

        for variable in UV_INDEX_VARIABLES {
            if std::env::var_os(variable).is_some_and(|value| !value.is_empty()) {
                return Err(PinError::UvOnlyIndex { variable });
            }
        }
        Ok(())
    }

    pub fn build_pip_environment(&self) -> Environment {
        let mut environment = self.build_common_environment();
        environment.set("PIP_CONFIG_FILE", NULL_DEVICE);
        environment.set("PIP_INDEX_URL", &self.index_url);
        environment.set("PIP_EXTRA_INDEX_URL", self.extra_index_urls.join(" "));
        environment.set("PIP_NO_INDEX", self.no_index.to_string());
        environment.set("PIP_FIND_LINKS", self.list_find_links().join(" "));
        environment.set("PIP_TRUSTED_HOST", self.trusted_hosts.join(" "));
        environment.set("PIP_CERT", self.certificate.as_deref().unwrap_or_default());
        environment.set(
            "PIP_CLIENT_CERT",
            self.client_certificate.as_deref().unwrap_or_default(),
        );
        environment.set("PIP_TIMEOUT", self.timeout_seconds.to_string());
        environment.set("PIP_RETRIES", self.retries.to_string());
        environment.set("PIP_KEYRING_PROVIDER", self.get_keyring_provider());
        environment
    }

    pub fn build_uv_environment(&self) -> Environment {
        // uv takes a package only from the first index that has its name, so the public index comes
        // last.
        let mut indexes: Vec<_> = [&self.index_url]
            .into_iter()
            .chain(&self.extra_index_urls)
            .cloned()
            .collect();
        indexes.sort_by_key(|url| url.trim_end_matches('/') == self.default_index_url);
        let last_index = indexes
            .pop()
            .expect("`indexes` always contains `index_url`");

        let mut environment = self.build_common_environment();
        environment.set("UV_EXTRA_INDEX_URL", indexes.join(" "));
        environment.set("UV_INDEX_URL", last_index);
        environment.set("UV_FIND_LINKS", self.list_find_links().join(","));
        environment.set("UV_INSECURE_HOST", self.trusted_hosts.join(" "));
        environment.set(
            "SSL_CERT_FILE",
            self.certificate.as_deref().unwrap_or_default(),
        );
        environment.set(
            "SSL_CLIENT_CERT",
            self.client_certificate.as_deref().unwrap_or_default(),
        );
        environment.set("UV_KEYRING_PROVIDER", self.get_keyring_provider());
        environment
    }

    /// Inherits most variables, because proxies, `.netrc` and keyring backends use variables that
    /// cannot be listed.
    fn build_common_environment(&self) -> Environment {
        let mut environment = Environment::inherit(|name| {
            KEPT_VARIABLES.contains(&name)
                || !REMOVED_PREFIXES
                    .iter()
                    .any(|prefix| name.starts_with(prefix))
        });
        for name in ["HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy"] {
            environment.set(name, self.proxy.as_deref().unwrap_or_default());
        }
        environment
    }

    /// Returns the `find-links` locations as URLs, because a path may contain the list separator.
    fn list_find_links(&self) -> Vec<String> {
        let to_url = |location: &String| {
            url::Url::from_file_path(location).map_or(location.clone(), String::from)
        };
        self.find_links.iter().map(to_url).collect()
    }

    /// Returns the `keyring-provider` setting. A new virtual environment cannot import the user's
    /// `keyring` package, but can run its program.
    fn get_keyring_provider(&self) -> &'static str {
        if self.is_keyring_enabled && which::which("keyring").is_ok() {
            "subprocess"
        } else {
            "disabled"
        }
    }
}
