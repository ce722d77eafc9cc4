//! Reads a server's attestation document, from a file or from the well-known URL at the server's
//! origin.

use std::io;
use std::path::Path;
use std::time::Duration;

use mcproof_wire::http::guarded_client::{GuardedHttpClient, is_loopback};
use mcproof_wire::transport::client::RemoteServer;
use serde_json::Value;
use url::Url;

const WELL_KNOWN_PATH: &str = "/.well-known/mcp-attestation";
const MAX_DOCUMENT_BYTES: usize = 64 * 1024;
const FETCH_TIMEOUT: Duration = Duration::from_secs(10);

/// Why there is no attestation document.
#[derive(Debug, thiserror::Error)]
pub(super) enum SourceError {
    #[error(transparent)]
    ReadFile(io::Error),
    #[error(
        "an attestation is not fetched without TLS; use https, or save a copy and name it in \
         `attestation.file`"
    )]
    TlsRequired,
    #[error("{url}: {error}")]
    Fetch { url: Url, error: io::Error },
    #[error("a stdio server needs `attestation.file` in its entry")]
    NoSource,
    #[error("{location} is not JSON: {error}")]
    InvalidJson {
        location: String,
        error: serde_json::Error,
    },
}

pub(super) enum AttestationSource<'a> {
    File(&'a Path),
    /// The URL omits the endpoint's user name, password and query. The client enforces the
    /// endpoint's address policy.
    WellKnown(Url, &'a GuardedHttpClient),
    Missing,
}

impl<'a> AttestationSource<'a> {
    /// Selects `file` if it is given, and otherwise the well-known URL of `remote`.
    pub fn new(file: Option<&'a Path>, remote: Option<&'a RemoteServer>) -> Self {
        if let Some(path) = file {
            return Self::File(path);
        }
        let Some(remote) = remote else {
            return Self::Missing;
        };

        let origin = remote.url.origin().ascii_serialization();
        match Url::parse(&format!("{origin}{WELL_KNOWN_PATH}")) {
            Ok(url) => Self::WellKnown(url, &remote.http_client),
            Err(_) => Self::Missing,
        }
    }

    /// Returns the path or URL of the document.
    pub fn get_location(&self) -> Option<String> {
        match self {
            Self::File(path) => Some(path.display().to_string()),
            Self::WellKnown(url, _) => Some(url.to_string()),
            Self::Missing => None,
        }
    }

    pub async fn read_document(&self) -> Result<Value, SourceError> {
        let bytes = match self {
            Self::File(path) => read_file(path).await.map_err(SourceError::ReadFile)?,
            Self::WellKnown(url, _) if url.scheme() != "https" && !is_loopback(url) => {
                return Err(SourceError::TlsRequired);
            }
            Self::WellKnown(url, http_client) => {
                let body = http_client
                    .fetch_body(url.clone(), MAX_DOCUMENT_BYTES, FETCH_TIMEOUT)
                    .await;
                body.map_err(|error| SourceError::Fetch {
                    url: url.clone(),
                    error,
                })?
            }
            Self::Missing => return Err(SourceError::NoSource),
        };

        mcproof_wire::support::unique_keys::parse(&bytes).map_err(|error| {
            SourceError::InvalidJson {
                location: self.get_location().unwrap_or_default(),
                error,
            }
        })
    }
}

async fn read_file(path: &Path) -> io::Result<Vec<u8>> {
    let path = path.to_path_buf();
    let text = tokio::task::spawn_blocking(move || mcproof_wire::support::text::read_text(&path))
        .await??;
    Ok(text.into_bytes())
}
