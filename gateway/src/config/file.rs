//! Parses and validates a configuration file in the gateway's format.

use std::path::{Path, PathBuf};

use indexmap::IndexMap;
use mcproof_wire::server_config::{
    ConfigFileError, ServerEntry, ServerEntryError, expand_variables, parse_jsonc,
};
use mcproof_wire::support::format_version::FormatVersion;
use mcproof_wire::support::redact::Redactor;
use mcproof_wire::support::text::truncate;
use serde::Deserialize;

use super::keys::{MAX_NAME_BYTES, SERVER_KEYS, is_typo_of, suggest_server_key};
use super::placement::{self, Keys, PlacementError};
use super::server::{ServerConfig, ServerOptions};
use super::settings::{GatewaySettings, TOKEN_VARIABLE};
use crate::access_rules::{PatternError, Patterns, Policy};

/// The version of the file format, which is also the default for a file without `format`.
pub const FORMAT: u32 = 1;
const MAX_SERVERS: usize = 1000;

#[derive(Debug, thiserror::Error)]
pub enum ConfigError {
    #[error(transparent)]
    Parse(#[from] ConfigFileError),
    #[error("{}: it has format {format}, and this mcproof reads format {FORMAT}", .file.display())]
    UnsupportedFormat { file: PathBuf, format: u32 },
    #[error("{}: unknown key `{key}`; write `gateway`", .file.display())]
    MisspelledGatewayKey { file: PathBuf, key: String },
    #[error("{}: {error}", .file.display())]
    MisplacedAtTopLevel {
        file: PathBuf,
        error: PlacementError,
    },
    #[error("{}: in `gateway`: {error}", .file.display())]
    MisplacedInGateway {
        file: PathBuf,
        error: PlacementError,
    },
    #[error("{}: it names more than {MAX_SERVERS} servers", .file.display())]
    TooManyServers { file: PathBuf },
    #[error("{}: {error}", format_location(.file, .name))]
    InvalidServer {
        file: PathBuf,
        name: String,
        error: Box<ServerConfigError>,
    },
}

impl ConfigError {
    /// Formats the error without a source snippet. Use it for generated text, which the user has
    /// not written.
    pub fn format_summary(&self) -> String {
        match self {
            Self::Parse(error) => error.format_summary(),
            _ => self.to_string(),
        }
    }
}

#[derive(Debug, thiserror::Error)]
pub enum ServerConfigError {
    #[error(transparent)]
    MisplacedKey(#[from] PlacementError),
    #[error("unknown key `{key}`; write `{suggestion}`")]
    MisspelledKey {
        key: String,
        suggestion: &'static str,
    },
    #[error(
        "a server name must be 1 to {MAX_NAME_BYTES} bytes long, without `:` or control characters"
    )]
    InvalidName,
    #[error(transparent)]
    InvalidEntry(#[from] ServerEntryError),
    #[error(transparent)]
    InvalidPattern(#[from] PatternError),
}

#[derive(Debug, Default)]
pub struct Config {
    pub servers: Vec<ServerConfig>,
    pub settings: GatewaySettings,
    /// One message for each key or server in the file that was ignored.
    pub warnings: Vec<String>,
}

/// The file, with each server's entry deserialized as `E`. It is parsed once for each such type,
/// because `#[serde(flatten)]` would lose the line and column in errors.
#[derive(Deserialize)]
#[serde(expecting = "an object with `mcpServers`")]
struct ConfigFile<E> {
    format: Option<FormatVersion>,
    #[serde(rename = "mcpServers", alias = "servers")]
    servers: IndexMap<String, E>,
    #[serde(default)]
    gateway: GatewaySettings,
}

impl Config {
    /// Parses `text`. `path` is used only in messages.
    pub fn parse(path: &Path, text: &str) -> Result<Self, ConfigError> {
        placement::check_gateway_keys(&parse_jsonc(path, text)?).map_err(|error| {
            ConfigError::MisplacedInGateway {
                file: path.into(),
                error,
            }
        })?;

        let keys: ConfigFile<Keys> = parse_jsonc(path, text)?;
        if let Some(FormatVersion(format)) = keys.format
            && format != FORMAT
        {
            return Err(ConfigError::UnsupportedFormat {
                file: path.into(),
                format,
            });
        }
        let mut warnings = check_top_level(path, text)?;
        if keys.servers.len() > MAX_SERVERS {
            return Err(ConfigError::TooManyServers { file: path.into() });
        }

        let entries: ConfigFile<ServerEntry> = parse_jsonc(path, text)?;
        let options: ConfigFile<ServerOptions> = parse_jsonc(path, text)?;
        let entries_and_options = entries
            .servers
            .into_values()
            .zip(options.servers.into_values());

        let mut servers = Vec::new();
        for ((name, entry_keys), (entry, options)) in
            keys.servers.into_iter().zip(entries_and_options)
        {
            let to_config_error = |error| ConfigError::InvalidServer {
                file: path.into(),
                name: name.clone(),
                error: Box::new(error),
            };

            for key in find_ignored_keys(&entry_keys).map_err(to_config_error)? {
                let location = format_location(path, &name);
                warnings.push(format!(
                    "{location}: the key `{}` is ignored",
                    truncate(key, MAX_NAME_BYTES)
                ));
            }
            let policy = validate_server(&name, &entry, &options).map_err(to_config_error)?;
            servers.push(ServerConfig {
                name,
                entry,
                options,
                policy,
            });
        }
        Ok(Self {
            servers,
            settings: keys.gateway,
            warnings,
        })
    }

    /// Returns a warning for each unset variable that an enabled server needs.
    pub fn list_unset_variable_warnings(&self) -> impl Iterator<Item = String> {
        self.servers
            .iter()
            .filter(|server| !server.options.disabled)
            .flat_map(|server| {
                let errors = server
                    .entry
                    .resolve_references()
                    .into_iter()
                    .filter_map(|(_, value)| value.err());
                errors.map(|error| format!("server `{}` cannot start: {error}", server.name))
            })
    }

    /// Makes the log and error messages redact the secrets in this configuration.
    pub fn register_secrets(&self) {
        let entries: Vec<_> = self
            .servers
            .iter()
            .map(|server| server.entry.clone())
            .collect();
        let tokens = self.settings.tokens.clone();

        crate::log::set_redactor(move || {
            let mut redactor = Redactor::default();
            for entry in &entries {
                entry.register_secrets(&mut redactor);
            }
            for token in tokens.values().flat_map(|token| expand_variables(&token.0)) {
                redactor.add_secret(&token);
            }
            redactor.add_secret(&std::env::var(TOKEN_VARIABLE).unwrap_or_default());
            redactor
        });
    }
}

/// Formats the prefix of a message about one server.
pub fn format_location(file: &Path, server_name: &str) -> String {
    format!(
        "{}: server `{}`",
        file.display(),
        truncate(server_name, MAX_NAME_BYTES)
    )
}

/// Checks the keys at the top level of the file, and returns the warnings.
fn check_top_level(path: &Path, text: &str) -> Result<Vec<String>, ConfigError> {
    // Unknown keys are allowed here, because hosts have their own. A misspelled `gateway` is an
    // error, because ignoring it would also ignore `gateway.tokens`, and so disable authentication.
    let keys: Keys = parse_jsonc(path, text)?;
    if let Some(key) = keys
        .keys()
        .find(|key| *key != "gateway" && is_typo_of(key, "gateway"))
    {
        return Err(ConfigError::MisspelledGatewayKey {
            file: path.into(),
            key: key.clone(),
        });
    }

    let warnings = placement::check_top_level_keys(&keys).map_err(|error| {
        ConfigError::MisplacedAtTopLevel {
            file: path.into(),
            error,
        }
    })?;
    Ok(warnings
        .iter()
        .map(|warning| format!("{}: {warning}", path.display()))
        .collect())
}

/// Returns the unknown keys of an entry. Hosts have their own keys, so those are not errors, unless
/// they look like a misplaced security setting or a typo of a known key such as `deny`.
fn find_ignored_keys(entry_keys: &Keys) -> Result<Vec<&str>, ServerConfigError> {
    let mut ignored_keys = Vec::new();
    for key in entry_keys
        .keys()
        .filter(|key| !SERVER_KEYS.contains(&key.as_str()))
    {
        if let Err(error) = placement::check_entry_key(key)
            && error.is_security_relevant()
        {
            return Err(error.into());
        }
        if let Some(suggestion) = suggest_server_key(key) {
            return Err(ServerConfigError::MisspelledKey {
                key: key.clone(),
                suggestion,
            });
        }
        ignored_keys.push(key.as_str());
    }
    Ok(ignored_keys)
}

/// Validates one server, and compiles its policy.
fn validate_server(
    name: &str,
    entry: &ServerEntry,
    options: &ServerOptions,
) -> Result<Policy, ServerConfigError> {
    // `:` separates the server name from the tool name in `server:tool`.
    if name.is_empty()
        || name.len() > MAX_NAME_BYTES
        || name.contains(|c: char| c == ':' || c.is_control())
    {
        return Err(ServerConfigError::InvalidName);
    }
    entry.validate()?;

    let patterns = Patterns {
        allow: options.allow.as_deref(),
        deny: &options.deny,
        allow_prompts: options.allow_prompts.as_deref(),
        allow_resources: options.allow_resources.as_deref(),
    };
    Ok(Policy::new(patterns)?)
}
