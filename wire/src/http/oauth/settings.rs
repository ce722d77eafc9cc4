//! The settings in `"auth": {"type": "oauth", ...}` of a server's entry.

use serde::{Deserialize, Serialize};

use crate::support::scalar_string::ScalarString;

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct OAuthSettings {
    pub grant: GrantType,
    /// The id of a client that the user registered in advance.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub client_id: Option<ScalarString>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub client_secret: Option<ScalarString>,
    /// A key in PKCS #8 PEM format. It signs the assertion that replaces `client_secret` for client
    /// credentials.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub private_key: Option<ScalarString>,
    /// The URL of the user's client ID metadata document.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub client_metadata_url: Option<ScalarString>,
    /// The only authorization server to accept.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub issuer: Option<ScalarString>,
    /// The scopes to request instead of those that the server suggests.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub scopes: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub redirect_port: Option<u16>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum GrantType {
    #[default]
    #[serde(alias = "authorization_code")]
    AuthorizationCode,
    #[serde(alias = "client_credentials")]
    ClientCredentials,
}

/// A combination of keys in [`OAuthSettings`] that cannot work.
#[derive(Clone, Copy, Debug, thiserror::Error)]
pub enum OAuthSettingsError {
    #[error("its `auth` has both a `clientSecret` and a `privateKey`; keep one")]
    SecretAndKey,
    #[error(r#"its `auth` has a `privateKey`, which requires "grant": "clientCredentials""#)]
    KeyWithoutClientCredentials,
    #[error("its `auth` needs the `clientId` that its secret or key belongs to")]
    MissingClientId,
    #[error("its `auth` needs a `clientId`, and a `clientSecret` or a `privateKey`")]
    MissingCredentials,
}

impl OAuthSettings {
    pub fn needs_browser(&self) -> bool {
        self.grant == GrantType::AuthorizationCode
    }

    pub fn validate(&self) -> Result<(), OAuthSettingsError> {
        let has_secret = self.client_secret.is_some();
        let has_key = self.private_key.is_some();
        let has_credential = has_secret || has_key;

        if has_secret && has_key {
            return Err(OAuthSettingsError::SecretAndKey);
        }
        if has_key && self.needs_browser() {
            return Err(OAuthSettingsError::KeyWithoutClientCredentials);
        }
        if has_credential && self.client_id.is_none() {
            return Err(OAuthSettingsError::MissingClientId);
        }
        if !has_credential && !self.needs_browser() {
            return Err(OAuthSettingsError::MissingCredentials);
        }
        Ok(())
    }
}
