//! The errors of a login or a token renewal.

use std::io;
use std::path::PathBuf;
use std::time::Duration;

use http::StatusCode;

use crate::support::redact::Redactor;
use crate::support::text;

const MAX_MESSAGE_BYTES: usize = 500;

/// Each message is complete without `source`. Text that came from a peer is stored
/// [sanitized](sanitize_message).
#[derive(Debug, thiserror::Error)]
pub enum OAuthError {
    #[error("OAuth needs HTTPS except on this machine, but the URL is {url}")]
    InsecureUrl { url: String },
    #[error("the login page is not allowed: {0}")]
    LoginPageNotAllowed(io::Error),
    #[error("{0}")]
    Request(io::Error),
    #[error("{0}")]
    InvalidUrl(url::ParseError),
    /// An error of rmcp, which implements discovery, registration and the token exchange.
    #[error("{message}")]
    Protocol { message: String },

    #[error("the server publishes no OAuth metadata; it may need a fixed token in a header")]
    MissingMetadata,
    #[error(
        "`auth.clientId` belongs to {stored_issuer}, but the server now names {current_issuer}; if \
         that is correct, set `issuer`"
    )]
    ClientOfOtherIssuer {
        stored_issuer: String,
        current_issuer: String,
    },
    #[error("the server now names another issuer, {issuer}")]
    IssuerChanged { issuer: String },
    #[error("the authorization server does not offer PKCE with S256, which a login requires")]
    MissingPkce,
    #[error(
        "the authorization server does not support dynamic registration; give the entry's `auth` a `clientId`{}",
        if *supports_metadata_documents { ", or a `clientMetadataUrl`" } else { "" }
    )]
    RegistrationUnsupported { supports_metadata_documents: bool },

    #[error("cannot listen for the browser on 127.0.0.1:{port}: {cause}")]
    CallbackListener { port: u16, cause: io::Error },
    #[error("the browser did not complete the login within {timeout:?}; see --timeout")]
    BrowserTimeout { timeout: Duration },
    #[error("the authorization response does not name {issuer} as its issuer")]
    ResponseIssuerMismatch { issuer: String },
    #[error("the login was refused: {reason}")]
    LoginRefused { reason: String },

    #[error("`auth.privateKey` must be a P-256 or RSA key in PKCS #8 PEM format")]
    InvalidPrivateKey,
    #[error("the token endpoint returned HTTP {status} with {error_code}")]
    TokenRequestFailed {
        status: StatusCode,
        error_code: String,
    },
    #[error("the authorization server's token is not a valid header value")]
    InvalidAccessToken,

    /// The cause names the file.
    #[error("{0}")]
    ReadStore(io::Error),
    #[error("{} is not a login of format {expected_format}; delete it, and log in again", path.display())]
    InvalidStore { path: PathBuf, expected_format: u32 },
    #[error("cannot lock {}: {cause}", path.display())]
    LockStore { path: PathBuf, cause: io::Error },
    #[error("cannot lock {}: another process has held the lock for {timeout:?}", path.display())]
    LockTimeout { path: PathBuf, timeout: Duration },
    #[error("cannot write {}: {cause}", path.display())]
    WriteStore { path: PathBuf, cause: io::Error },
    #[error("cannot delete {}: {cause}", path.display())]
    DeleteStore { path: PathBuf, cause: io::Error },
}

impl OAuthError {
    /// Joins the messages of `error` and its causes, without repetitions.
    pub(super) fn from_library_error(error: impl std::error::Error) -> Self {
        let mut message = error.to_string();
        for cause in std::iter::successors(error.source(), |cause| cause.source()) {
            let cause = cause.to_string();
            if !message.contains(&cause) {
                message = format!("{message}: {cause}");
            }
        }

        Self::Protocol {
            message: sanitize_message(&message),
        }
    }
}

/// Redacts secrets in text from a peer, truncates it, and escapes its control characters.
pub fn sanitize_message(message: &str) -> String {
    let redacted = Redactor::default().redact(message);
    text::escape_control_characters(&text::truncate(&redacted, MAX_MESSAGE_BYTES)).into_owned()
}
