//! Resolves the store's address, sealing key and scope from the command line, the environment and
//! the configuration.

use std::time::Duration;

use mcproof_wire::http::guarded_client::install_tls_provider;
use mcproof_wire::server_config::{ScalarString, UnsetVariableError, expand_variables};
use mcproof_wire::support::redact::register_global_secret;
use url::Url;

use crate::config::GatewaySettings;

const KEY_VARIABLE: &str = "MCPROOF_SEALING_KEY";
const MIN_KEY_BYTES: usize = 32;
const MAX_SCOPE_BYTES: usize = 64;
const MIN_LEASE: Duration = Duration::from_millis(500);

#[derive(Debug, thiserror::Error)]
pub enum ReplicaOptionsError {
    #[error("gateway.{setting}: {error}")]
    UnsetVariable {
        setting: &'static str,
        error: UnsetVariableError,
    },
    /// The message omits the address, which may contain a password.
    #[error(
        "the store's address must be redis://[[USER]:PASSWORD@]HOST[:PORT][/DATABASE], or the \
         same with rediss:// for TLS; percent-encode any of `@ : / ? # %` in the password"
    )]
    InvalidAddress,
    #[error(
        "a shared store needs a sealing key of at least {MIN_KEY_BYTES} characters. Make one with \
         `openssl rand -hex 32`, and give every replica the same in {KEY_VARIABLE} or \
         `gateway.sealingKey`"
    )]
    KeyTooShort,
    #[error("gateway.storeScope: use 1 to {MAX_SCOPE_BYTES} letters, digits, `-`, `_` and `.`")]
    InvalidScope,
    #[error("gateway.storeLeaseMs: a lease must last at least {} ms, not {}", MIN_LEASE.as_millis(), .lease.as_millis())]
    LeaseTooShort { lease: Duration },
}

pub struct ReplicaOptions {
    pub client: redis::Client,
    pub sealing_key: String,
    pub scope: String,
    pub lease_duration: Duration,
    pub timeout: Duration,
}

impl ReplicaOptions {
    /// Returns `None` if neither `address` nor `settings` names a store.
    ///
    /// The default scope is `profile_name`. The configuration's path is not used, because it
    /// differs between machines.
    pub fn resolve(
        address: Option<String>,
        settings: &GatewaySettings,
        profile_name: &str,
    ) -> Result<Option<Self>, ReplicaOptionsError> {
        let address = match address {
            Some(address) => Some(address),
            None => expand_setting("store", settings.store.as_ref())?,
        };
        let Some(address) = address else {
            return Ok(None);
        };
        let client = create_client(address.trim())?;
        let key = load_sealing_key(settings)?;

        let scope = expand_setting("storeScope", settings.store_scope.as_ref())?
            .unwrap_or_else(|| profile_name.into());
        let is_valid_character =
            |character: char| character.is_alphanumeric() || "-_.".contains(character);
        if !(1..=MAX_SCOPE_BYTES).contains(&scope.len()) || !scope.chars().all(is_valid_character) {
            return Err(ReplicaOptionsError::InvalidScope);
        }

        let lease = settings.store_lease.0;
        if lease < MIN_LEASE {
            return Err(ReplicaOptionsError::LeaseTooShort { lease });
        }
        Ok(Some(Self {
            client,
            sealing_key: key,
            scope,
            lease_duration: lease,
            timeout: settings.store_timeout.0,
        }))
    }
}

fn expand_setting(
    setting: &'static str,
    value: Option<&ScalarString>,
) -> Result<Option<String>, ReplicaOptionsError> {
    let Some(value) = value else { return Ok(None) };
    expand_variables(&value.0)
        .map(Some)
        .map_err(|error| ReplicaOptionsError::UnsetVariable { setting, error })
}

fn create_client(address: &str) -> Result<redis::Client, ReplicaOptionsError> {
    let url = Url::parse(address).map_err(|_| ReplicaOptionsError::InvalidAddress)?;
    if !matches!(url.scheme(), "redis" | "rediss")
        || url.query().is_some()
        || url.fragment().is_some()
    {
        return Err(ReplicaOptionsError::InvalidAddress);
    }

    if let Some(password) = url.password() {
        register_global_secret(password);
        register_global_secret(&percent_encoding::percent_decode_str(password).decode_utf8_lossy());
    }
    install_tls_provider();
    redis::Client::open(url).map_err(|_| ReplicaOptionsError::InvalidAddress)
}

fn load_sealing_key(settings: &GatewaySettings) -> Result<String, ReplicaOptionsError> {
    let key = match std::env::var(KEY_VARIABLE) {
        Ok(key) if !key.is_empty() => key,
        _ => expand_setting("sealingKey", settings.sealing_key.as_ref())?.unwrap_or_default(),
    };
    let key = key.trim();
    if key.len() < MIN_KEY_BYTES {
        return Err(ReplicaOptionsError::KeyTooShort);
    }

    register_global_secret(key);
    Ok(key.into())
}
