//! One server in a configuration file: its keys, their validation, and their resolution to an
//! [`Endpoint`].

use std::path::{Path, PathBuf};
use std::sync::Arc;

use http::HeaderMap;
use indexmap::IndexMap;
use serde::{Deserialize, Deserializer, Serialize};

use super::auth::{AuthConfig, HeaderError, resolve_header};
use super::env_file::{self, EnvFileError};
use super::inherited::{self, InvalidInheritedItemError};
use super::jsonc::{ConfigFileError, parse_jsonc};
use super::variables::{
    UnsetVariableError, expand_path, expand_variables, find_references, resolve_reference,
};
use crate::http::guarded_client::GuardedHttpClient;
use crate::http::oauth::{OAuthLogin, OAuthSettings, OAuthSettingsError};
use crate::process::CommandSpec;
use crate::support::redact::{Redactor, register_global_secret};
use crate::support::scalar_string::ScalarString;
use crate::support::text::read_text;
use crate::transport::client::{Endpoint, InvalidUrlError, RemoteServer};
use crate::{RawJson, Transport};

/// One server as it is written in the file, with its variable references unresolved.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(default)]
pub struct ServerEntry {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub command: Option<String>,
    #[serde(
        skip_serializing_if = "Vec::is_empty",
        deserialize_with = "deserialize_scalar_list"
    )]
    pub args: Vec<String>,
    #[serde(
        skip_serializing_if = "IndexMap::is_empty",
        deserialize_with = "deserialize_scalar_map"
    )]
    pub env: IndexMap<String, String>,
    /// A `.env` file, which is read when the server starts. `env` overrides it.
    #[serde(rename = "envFile", skip_serializing_if = "Option::is_none")]
    pub env_file: Option<PathBuf>,
    /// Variables and [groups](inherited::GROUPS) that the server inherits if they are set.
    /// `envFile` overrides them.
    #[serde(rename = "inheritEnv", skip_serializing_if = "Vec::is_empty")]
    pub inherit_env: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cwd: Option<PathBuf>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub url: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub transport: Option<Transport>,
    /// The key that most hosts use for the transport. [`Self::get_explicit_transport`] reads both
    /// keys.
    #[serde(rename = "type", skip_serializing_if = "Option::is_none")]
    pub kind: Option<Transport>,
    #[serde(
        skip_serializing_if = "IndexMap::is_empty",
        deserialize_with = "deserialize_scalar_map"
    )]
    pub headers: IndexMap<String, String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub auth: Option<AuthConfig>,
    /// Restricts the server to public addresses, because its URL came from an untrusted source such
    /// as a registry.
    #[serde(rename = "publicOnly", skip_serializing_if = "std::ops::Not::not")]
    pub public_only: bool,
}

/// Why an entry is invalid or cannot be resolved. The caller adds the server's name, which "it"
/// refers to.
#[derive(Debug, thiserror::Error)]
pub enum ServerEntryError {
    #[error("it needs a `command` or a `url`")]
    MissingTarget,
    #[error("its `command` or `url` is empty")]
    EmptyTarget,
    #[error("it has both a `command` and a `url`; keep one")]
    CommandAndUrl,
    #[error("its `transport` and `type` differ")]
    ConflictingTransports,
    #[error(
        "its transport does not match: `stdio` requires a `command`, and the other transports \
         require a `url`"
    )]
    TransportMismatch,
    #[error("`auth` requires a `url`; pass secrets to a command in `env`")]
    AuthWithCommand,
    #[error(transparent)]
    InheritedItem(#[from] InvalidInheritedItemError),
    #[error(transparent)]
    OAuthSettings(#[from] OAuthSettingsError),
    #[error(transparent)]
    UnsetVariable(#[from] UnsetVariableError),
    #[error(transparent)]
    Header(#[from] HeaderError),
    #[error(transparent)]
    EnvFile(#[from] EnvFileError),
    #[error(transparent)]
    InvalidUrl(#[from] InvalidUrlError),
}

impl ServerEntry {
    /// Returns the transport that `transport` or `type` names.
    pub fn get_explicit_transport(&self) -> Option<Transport> {
        self.transport.or(self.kind)
    }

    /// Checks that the keys are consistent, without resolving any variable reference.
    pub fn validate(&self) -> Result<(), ServerEntryError> {
        inherited::validate_items(&self.inherit_env)?;

        let target = match (&self.command, &self.url) {
            (None, None) => return Err(ServerEntryError::MissingTarget),
            (Some(_), Some(_)) => return Err(ServerEntryError::CommandAndUrl),
            (Some(target), None) | (None, Some(target)) => target,
        };
        if target.trim().is_empty() {
            return Err(ServerEntryError::EmptyTarget);
        }

        let has_command = self.command.is_some();
        if self
            .transport
            .zip(self.kind)
            .is_some_and(|(transport, kind)| transport != kind)
        {
            return Err(ServerEntryError::ConflictingTransports);
        }
        if self
            .get_explicit_transport()
            .is_some_and(|transport| (transport == Transport::Stdio) != has_command)
        {
            return Err(ServerEntryError::TransportMismatch);
        }

        match &self.auth {
            Some(_) if has_command => Err(ServerEntryError::AuthWithCommand),
            Some(AuthConfig::OAuth(settings)) => Ok(settings.validate()?),
            _ => Ok(()),
        }
    }

    /// Validates the entry and resolves its variable references. A URL with no transport gets
    /// `default_transport`.
    pub fn resolve_endpoint(
        &self,
        default_transport: Transport,
    ) -> Result<Endpoint, ServerEntryError> {
        self.validate()?;
        if let Some(command) = &self.command {
            return Ok(Endpoint::Stdio(self.resolve_command(command)?));
        }

        let url = expand_variables(self.url.as_deref().unwrap_or_default())?;
        let mut remote = RemoteServer::new(&url, self.resolve_headers()?)?;
        if self.public_only {
            remote.http_client = GuardedHttpClient::public_only();
        }
        Ok(Endpoint::from_remote(
            self.get_explicit_transport().unwrap_or(default_transport),
            remote,
        ))
    }

    fn resolve_command(&self, command: &str) -> Result<CommandSpec, ServerEntryError> {
        let mut env = IndexMap::<_, _>::from_iter(self.read_external_variables()?);
        for (name, value) in &self.env {
            env.insert(name.clone(), expand_variables(value)?);
        }

        Ok(CommandSpec {
            program: expand_variables(command)?,
            args: self
                .args
                .iter()
                .map(|argument| expand_variables(argument))
                .collect::<Result<_, _>>()?,
            env: env.into_iter().collect(),
            cwd: self.cwd.as_deref().map(expand_path).transpose()?,
            ..CommandSpec::default()
        })
    }

    /// Returns the variables of `inheritEnv`, followed by those of `envFile`, whose path is
    /// relative to `cwd`.
    fn read_external_variables(&self) -> Result<Vec<(String, String)>, ServerEntryError> {
        let mut variables = inherited::read_values(&self.inherit_env);
        if let Some(file) = &self.env_file {
            let directory = self
                .cwd
                .as_deref()
                .map(expand_path)
                .transpose()?
                .unwrap_or_default();
            variables.extend(env_file::read_variables(
                &directory.join(expand_path(file)?),
            )?);
        }

        Ok(variables)
    }

    /// Returns `headers` and the header of `auth`, with their variable references resolved.
    fn resolve_headers(&self) -> Result<HeaderMap, HeaderError> {
        let mut headers = HeaderMap::new();
        for (name, value) in &self.headers {
            let (name, value) = resolve_header(name, value)?;
            headers.append(name, value);
        }

        if let Some(auth) = &self.auth
            && let Some((name, value)) = auth.build_header()?
        {
            headers.insert(name, value);
        }
        Ok(headers)
    }

    /// Creates the OAuth login for `remote`, with its tokens in `state_directory`.
    /// Returns `None` if the server has a fixed credential.
    pub fn create_login(
        &self,
        remote: &RemoteServer,
        state_directory: &Path,
    ) -> Result<Option<Arc<OAuthLogin>>, UnsetVariableError> {
        let settings = match &self.auth {
            Some(AuthConfig::OAuth(settings)) => resolve_oauth_settings(settings)?,
            Some(_) => return Ok(None),
            None => OAuthSettings::default(),
        };
        Ok(remote.create_login(settings, state_directory))
    }

    /// Adds the secrets of this entry to `redactor`. A value whose references cannot be resolved is
    /// added as written.
    pub fn register_secrets(&self, redactor: &mut Redactor) {
        let expand_or_keep =
            |text: &String| expand_variables(text).unwrap_or_else(|_| text.clone());

        for (name, value) in &self.env {
            redactor.add_setting(name, &expand_or_keep(value));
        }
        for (name, value) in self.read_external_variables().unwrap_or_default() {
            redactor.add_setting(&name, &value);
        }

        redactor.add_arguments(
            self.url
                .iter()
                .chain(&self.command)
                .chain(&self.args)
                .map(expand_or_keep),
        );
        redactor.add_headers(&self.resolve_headers().unwrap_or_default());
        if let Some(AuthConfig::Basic { password, .. }) = &self.auth {
            redactor.add_secret(&expand_or_keep(&password.0));
        }

        // A referenced variable whose name looks secret is a secret wherever the entry uses it.
        for (reference, value) in self.resolve_references() {
            redactor.add_named_value(&reference, &value.unwrap_or_default());
        }
    }

    /// Returns the text inside each `${...}` of the entry, with its value.
    pub fn resolve_references(&self) -> Vec<(String, Result<String, UnsetVariableError>)> {
        let json = RawJson::from_value(self);
        find_references(json.as_text())
            .map(|reference| (reference.into(), resolve_reference(reference)))
            .collect()
    }
}

/// Expands the variable references in `settings`, and registers its secret or key with every
/// redactor.
fn resolve_oauth_settings(settings: &OAuthSettings) -> Result<OAuthSettings, UnsetVariableError> {
    let mut resolved = settings.clone();
    let OAuthSettings {
        client_id,
        client_secret,
        private_key,
        client_metadata_url,
        issuer,
        ..
    } = &mut resolved;
    for value in [
        client_id,
        client_secret,
        private_key,
        client_metadata_url,
        issuer,
    ]
    .into_iter()
    .flatten()
    {
        value.0 = expand_variables(&value.0)?;
    }

    for secret in [&resolved.client_secret, &resolved.private_key]
        .into_iter()
        .flatten()
    {
        register_global_secret(&secret.0);
    }
    Ok(resolved)
}

fn deserialize_scalar_list<'de, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<Vec<String>, D::Error> {
    let values = Option::<Vec<ScalarString>>::deserialize(deserializer)?.unwrap_or_default();
    Ok(values.into_iter().map(|value| value.0).collect())
}

fn deserialize_scalar_map<'de, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<IndexMap<String, String>, D::Error> {
    let values =
        Option::<IndexMap<String, ScalarString>>::deserialize(deserializer)?.unwrap_or_default();
    Ok(values
        .into_iter()
        .map(|(name, value)| (name, value.0))
        .collect())
}

#[derive(Deserialize)]
struct ServerFile {
    #[serde(rename = "mcpServers", alias = "servers")]
    servers: IndexMap<String, ServerEntry>,
}

/// Reads the servers of a plain `mcpServers` file, without any host's dialect.
pub fn read_servers(path: &Path) -> Result<IndexMap<String, ServerEntry>, ConfigFileError> {
    let text = read_text(path)?;
    Ok(parse_jsonc::<ServerFile>(path, &text)?.servers)
}
