//! The errors of the gateway's host.

use std::io;

use mcproof_wire::Revision;
use serde_json::Value;

use crate::temporary::TemporaryDirectoryError;
use crate::transcript::StartupError;

#[derive(Debug, thiserror::Error)]
pub enum GatewayHostError {
    #[error("cannot create the gateway's directory")]
    CreateDirectory(#[from] TemporaryDirectoryError),
    #[error("cannot write the gateway's configuration")]
    WriteConfig(#[source] io::Error),
    #[error("MCP_CONFORMANCE_CONTEXT is invalid")]
    InvalidContext(#[source] serde_json::Error),
    #[error("{0}")]
    Startup(Box<StartupError>),
    #[error("the server declined the revision {revision}: {reason}")]
    RevisionDeclined { revision: Revision, reason: String },
    #[error("the response to the handshake is not JSON-RPC")]
    MalformedHandshake,
    #[error("the gateway did not answer {method}")]
    NoResponse { method: String },
    #[error("{method} failed: {error}")]
    InternalError { method: String, error: Value },
    #[error("the gateway could not use the server: {reasons}")]
    ServerUnavailable { reasons: Value },
    #[error("cannot load the login page")]
    LoginPage(#[source] io::Error),
    #[error("`gateway login` failed")]
    LoginFailed,
    #[error("the gateway still asks for a login after {login_count} logins")]
    TooManyLogins { login_count: usize },
    #[error(transparent)]
    Io(#[from] io::Error),
}

impl From<StartupError> for GatewayHostError {
    fn from(error: StartupError) -> Self {
        Self::Startup(Box::new(error))
    }
}
