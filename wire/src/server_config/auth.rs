//! The `auth` and `headers` of a server's entry, and their conversion to HTTP headers.

use base64::prelude::{BASE64_STANDARD, Engine};
use http::{HeaderName, HeaderValue};
use serde::{Deserialize, Serialize};

use super::variables::{UnsetVariableError, expand_variables};
use crate::http::oauth::OAuthSettings;
use crate::support::scalar_string::ScalarString;

/// A fixed credential, which becomes one header, or the settings for obtaining an OAuth token.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
#[serde(
    tag = "type",
    rename_all = "camelCase",
    deny_unknown_fields,
    expecting = "an object with a `type`"
)]
pub enum AuthConfig {
    Bearer {
        token: ScalarString,
    },
    #[serde(alias = "api-key", alias = "api_key", alias = "apikey")]
    ApiKey {
        #[serde(alias = "key", alias = "apiKey", alias = "value")]
        token: ScalarString,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        header: Option<String>,
    },
    Basic {
        username: ScalarString,
        password: ScalarString,
    },
    #[serde(rename = "oauth")]
    OAuth(OAuthSettings),
}

/// No message quotes the header's value, which may be a secret.
#[derive(Clone, Debug, thiserror::Error)]
pub enum HeaderError {
    #[error("`{name}` is not a valid header name")]
    InvalidName { name: String },
    #[error("the value of the header `{name}` contains a line break or a control character")]
    InvalidValue { name: String },
    #[error(transparent)]
    UnsetVariable(#[from] UnsetVariableError),
}

impl AuthConfig {
    /// Returns the header of a fixed credential, or `None` for OAuth.
    pub(super) fn build_header(&self) -> Result<Option<(HeaderName, HeaderValue)>, HeaderError> {
        let header = match self {
            Self::OAuth(_) => return Ok(None),
            Self::Bearer { token } => build_literal_header(
                "Authorization",
                &format!("Bearer {}", expand_variables(&token.0)?),
            )?,
            Self::ApiKey {
                token,
                header: name,
            } => resolve_header(name.as_deref().unwrap_or("X-API-Key"), &token.0)?,
            Self::Basic { username, password } => {
                let credentials = format!(
                    "{}:{}",
                    expand_variables(&username.0)?,
                    expand_variables(&password.0)?
                );
                build_literal_header(
                    "Authorization",
                    &format!("Basic {}", BASE64_STANDARD.encode(credentials)),
                )?
            }
        };
        Ok(Some(header))
    }
}

/// Expands the variable references in `value`, and builds a header that is marked as sensitive.
pub fn resolve_header(name: &str, value: &str) -> Result<(HeaderName, HeaderValue), HeaderError> {
    build_literal_header(name, &expand_variables(value)?)
}

fn build_literal_header(name: &str, value: &str) -> Result<(HeaderName, HeaderValue), HeaderError> {
    let header_name = HeaderName::try_from(name.trim())
        .map_err(|_| HeaderError::InvalidName { name: name.into() })?;
    let mut header_value = HeaderValue::try_from(value.trim())
        .map_err(|_| HeaderError::InvalidValue { name: name.into() })?;
    header_value.set_sensitive(true);
    Ok((header_name, header_value))
}
