//! The HTTP listener's address, bearer tokens, and allowed origins and hosts.

use std::net::SocketAddr;

use http::HeaderMap;
use http::header::AUTHORIZATION;
use mcproof_wire::server_config::{UnsetVariableError, expand_variables};
use mcproof_wire::transport::server::Principal;
use mcproof_wire::transport::server::http::HttpServerOptions;
use subtle::ConstantTimeEq;

use crate::config::{GatewaySettings, TOKEN_VARIABLE};

#[derive(Debug, thiserror::Error)]
pub enum ListenerConfigError {
    #[error("gateway.tokens.{token_name}: {error}")]
    UnsetVariable {
        token_name: String,
        error: UnsetVariableError,
    },
    #[error("gateway.tokens.{token_name}: the token is empty")]
    EmptyToken { token_name: String },
    #[error(
        "{address} can be reached from other machines, so it needs a bearer token: set \
         {TOKEN_VARIABLE}, or `gateway.tokens` in the configuration"
    )]
    TokenRequired { address: SocketAddr },
}

struct BearerToken {
    principal: Principal,
    secret: String,
}

impl BearerToken {
    fn new(name: &str, secret: &str) -> Self {
        Self {
            principal: Principal(Some(name.into())),
            secret: secret.trim().to_owned(),
        }
    }
}

pub struct ListenerConfig {
    pub(super) address: SocketAddr,
    pub(super) options: HttpServerOptions,
    tokens: Vec<BearerToken>,
}

impl ListenerConfig {
    pub fn new(
        address: SocketAddr,
        settings: &GatewaySettings,
    ) -> Result<Self, ListenerConfigError> {
        let tokens = load_tokens(settings)?;
        let is_loopback = address.ip().is_loopback();
        if !is_loopback && tokens.is_empty() {
            return Err(ListenerConfigError::TokenRequired { address });
        }

        let options = HttpServerOptions {
            allowed_origins: settings.allowed_origins.clone(),
            allowed_hosts: settings.allowed_hosts.clone(),
            // The machine's public host names are unknown. The required token already stops DNS
            // rebinding.
            allow_any_host: !is_loopback && settings.allowed_hosts.is_empty(),
            ..HttpServerOptions::default()
        };
        Ok(Self {
            address,
            options,
            tokens,
        })
    }

    /// Returns the principal of the request's bearer token. If no token is configured, every
    /// request is accepted.
    pub(super) fn authenticate(&self, headers: &HeaderMap) -> Option<Principal> {
        if self.tokens.is_empty() {
            return Some(Principal::default());
        }

        let (scheme, credentials) = headers.get(AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
        let credentials = credentials.trim().as_bytes();
        let token = self
            .tokens
            .iter()
            .find(|token| token.secret.as_bytes().ct_eq(credentials).into())?;
        scheme
            .eq_ignore_ascii_case("bearer")
            .then(|| token.principal.clone())
    }
}

/// Reads the tokens in `settings`, and the one in the environment.
fn load_tokens(settings: &GatewaySettings) -> Result<Vec<BearerToken>, ListenerConfigError> {
    let mut tokens = Vec::new();
    for (name, value) in &settings.tokens {
        let secret =
            expand_variables(&value.0).map_err(|error| ListenerConfigError::UnsetVariable {
                token_name: name.clone(),
                error,
            })?;
        if secret.trim().is_empty() {
            return Err(ListenerConfigError::EmptyToken {
                token_name: name.clone(),
            });
        }
        tokens.push(BearerToken::new(name, &secret));
    }

    if let Ok(secret) = std::env::var(TOKEN_VARIABLE)
        && !secret.trim().is_empty()
    {
        tokens.push(BearerToken::new(TOKEN_VARIABLE, &secret));
    }
    Ok(tokens)
}
