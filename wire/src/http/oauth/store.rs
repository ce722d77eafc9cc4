//! Tokens on disk: one private file for each resource and client, with one grant for each issuer.

use std::collections::BTreeMap;
use std::fs::{File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};

use http::HeaderValue;
use rmcp::transport::auth::OAuthTokenResponse;
use serde::{Deserialize, Serialize};
use serde_json::json;
use url::Url;

use super::error::OAuthError;
use super::settings::OAuthSettings;
use crate::RawJson;
use crate::support::file::create_private_directory;
use crate::support::redact::register_global_secret;
use crate::support::state_directory::write_private_file;
use crate::support::text;

const FORMAT_VERSION: u32 = 1;
/// How long to wait for another process to finish its renewal.
const LOCK_TIMEOUT: Duration = Duration::from_secs(90);
const LOCK_RETRY_INTERVAL: Duration = Duration::from_millis(20);
/// A token is renewed this long before it expires, or at half of its lifetime if that is later.
const RENEWAL_MARGIN_SECONDS: u64 = 30;

/// The contents of a token file.
#[derive(Default, Deserialize, Serialize)]
#[serde(default)]
pub struct TokenRecord {
    format: u32,
    /// The resource's last `WWW-Authenticate` header, which has its metadata URL and its required
    /// scopes.
    pub challenge: Option<String>,
    /// The issuer that the resource named most recently.
    pub issuer: Option<String>,
    /// The key is the issuer's name.
    pub grants: BTreeMap<String, Grant>,
}

impl TokenRecord {
    pub fn get_current_grant(&self) -> Option<&Grant> {
        self.grants.get(self.issuer.as_ref()?)
    }
}

/// The tokens that one issuer gave to one client.
#[derive(Clone, Default, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Grant {
    pub resource: String,
    pub client_id: String,
    /// Present if the client was registered dynamically. A configured secret is never stored.
    pub registration: Option<Registration>,
    /// The scopes that were requested, whether or not they were granted.
    pub scopes: Vec<String>,
    pub access_token: String,
    pub refresh_token: Option<String>,
    /// A Unix time in seconds, shortly before the access token expires.
    pub renew_at: Option<u64>,
}

#[derive(Clone, Deserialize, Serialize)]
pub struct Registration {
    pub secret: Option<String>,
    /// The port of the registered redirect URI.
    pub port: u16,
}

impl Grant {
    pub fn needs_renewal(&self) -> bool {
        self.renew_at
            .is_some_and(|renewal_time| renewal_time <= get_unix_seconds())
    }

    /// Returns the value of the `Authorization` header.
    pub fn to_header(&self) -> Option<HeaderValue> {
        let mut value = HeaderValue::try_from(format!("Bearer {}", self.access_token)).ok()?;
        value.set_sensitive(true);
        Some(value)
    }

    /// Replaces the tokens with those of `response`.
    pub fn apply_token_response(
        &mut self,
        response: &OAuthTokenResponse,
    ) -> Result<(), OAuthError> {
        let response = json!(response);
        self.access_token = response["access_token"].as_str().unwrap_or_default().into();
        self.refresh_token = response["refresh_token"].as_str().map(String::from);
        self.renew_at = response["expires_in"].as_u64().map(|lifetime| {
            let margin = RENEWAL_MARGIN_SECONDS.min(lifetime / 2);
            get_unix_seconds().saturating_add(lifetime - margin)
        });
        self.register_secrets();

        if self.access_token.is_empty() || self.to_header().is_none() {
            return Err(OAuthError::InvalidAccessToken);
        }
        Ok(())
    }

    /// Makes every redactor of this process remove the tokens and the registered client secret.
    pub fn register_secrets(&self) {
        let client_secret = self
            .registration
            .as_ref()
            .and_then(|registration| registration.secret.as_ref());
        for secret in [
            client_secret,
            self.refresh_token.as_ref(),
            Some(&self.access_token),
        ]
        .into_iter()
        .flatten()
        {
            register_global_secret(secret);
        }
    }
}

pub struct TokenStore {
    path: PathBuf,
}

impl TokenStore {
    /// Derives the file's name from `url`, the grant type, the client id and the issuer.
    pub fn new(state_directory: &Path, url: &Url, settings: &OAuthSettings) -> Self {
        let key =
            RawJson::from_value(&(url, settings.grant, &settings.client_id, &settings.issuer));
        let digest = ring::digest::digest(&ring::digest::SHA256, key.as_text().as_bytes());
        let file_stem = text::encode_hex(&digest.as_ref()[..16]);
        Self {
            path: state_directory
                .join("oauth")
                .join(file_stem)
                .with_extension("json"),
        }
    }

    /// Returns an empty record if the file does not exist. Reading needs no lock, because writes
    /// are atomic.
    pub fn read_record(&self) -> Result<TokenRecord, OAuthError> {
        let bytes = match text::read_bytes(&self.path) {
            Ok(bytes) => bytes,
            Err(error) if error.kind() == io::ErrorKind::NotFound => {
                return Ok(TokenRecord {
                    format: FORMAT_VERSION,
                    ..TokenRecord::default()
                });
            }
            Err(error) => return Err(OAuthError::ReadStore(error)),
        };

        // The parser's error is discarded, because it could quote a token.
        let record = match serde_json::from_slice::<TokenRecord>(&bytes) {
            Ok(record) if record.format == FORMAT_VERSION => record,
            _ => {
                return Err(OAuthError::InvalidStore {
                    path: self.path.clone(),
                    expected_format: FORMAT_VERSION,
                });
            }
        };

        for grant in record.grants.values() {
            grant.register_secrets();
        }
        Ok(record)
    }

    pub async fn acquire_lock(&self) -> Result<StoreLock<'_>, OAuthError> {
        let path = self.path.with_extension("lock");
        let file = create_lock_file(&path).map_err(|cause| OAuthError::LockStore {
            path: path.clone(),
            cause,
        })?;

        let start_time = Instant::now();
        loop {
            match file.try_lock() {
                Ok(()) => {
                    return Ok(StoreLock {
                        store: self,
                        _file: file,
                    });
                }
                Err(TryLockError::WouldBlock) if start_time.elapsed() < LOCK_TIMEOUT => {
                    tokio::time::sleep(LOCK_RETRY_INTERVAL).await;
                }
                Err(TryLockError::WouldBlock) => {
                    return Err(OAuthError::LockTimeout {
                        path,
                        timeout: LOCK_TIMEOUT,
                    });
                }
                Err(TryLockError::Error(cause)) => {
                    return Err(OAuthError::LockStore { path, cause });
                }
            }
        }
    }
}

fn create_lock_file(path: &Path) -> io::Result<File> {
    if let Some(directory) = path.parent() {
        create_private_directory(directory)?;
    }
    File::create(path)
}

/// Exclusive write access to a token file, among all processes.
pub struct StoreLock<'a> {
    store: &'a TokenStore,
    _file: File,
}

impl StoreLock<'_> {
    pub fn write_record(&self, record: &TokenRecord) -> Result<(), OAuthError> {
        let path = &self.store.path;
        write_private_file(path, RawJson::from_value(record).as_bytes()).map_err(|cause| {
            OAuthError::WriteStore {
                path: path.clone(),
                cause,
            }
        })
    }

    /// Deletes the file, and returns whether it had tokens. An unreadable file counts as having
    /// them.
    pub fn delete_record(&self) -> Result<bool, OAuthError> {
        let had_tokens = !self
            .store
            .read_record()
            .is_ok_and(|record| record.grants.is_empty());
        match std::fs::remove_file(&self.store.path) {
            Err(cause) if cause.kind() != io::ErrorKind::NotFound => Err(OAuthError::DeleteStore {
                path: self.store.path.clone(),
                cause,
            }),
            _ => Ok(had_tokens),
        }
    }
}

pub fn get_unix_seconds() -> u64 {
    SystemTime::UNIX_EPOCH
        .elapsed()
        .unwrap_or_default()
        .as_secs()
}
