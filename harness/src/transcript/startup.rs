//! Why a target did not start, and how the user can fix that.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::cause::{Cause, Reason};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum StartupErrorKind {
    MissingExecutable,
    ExitBeforeInitialization,
    InitializationTimeout,
    InitializationError,
    ClosedPort,
    Unauthorized,
    NotAnEndpoint,
    /// The target exceeded a limit on its traffic.
    #[serde(rename = "past-limits")]
    LimitExceeded,
    /// The target kept responding with HTTP 429 beyond the run's limit on backoff.
    RateLimited,
    /// The target is a client, and it never reached the server.
    NoClient,
}

#[derive(Clone, Debug, PartialEq, Eq, Deserialize, Serialize)]
pub struct StartupError {
    pub kind: StartupErrorKind,
    pub detail: String,
    /// The end of the server's stderr.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub stderr: String,
}

impl StartupError {
    pub fn new(kind: StartupErrorKind, detail: impl Into<String>) -> Self {
        Self {
            kind,
            detail: detail.into(),
            stderr: String::new(),
        }
    }

    pub fn to_reason(&self) -> Reason {
        let cause = match self.kind {
            StartupErrorKind::InitializationTimeout => Cause::Timeout,
            StartupErrorKind::ExitBeforeInitialization => Cause::Exit,
            StartupErrorKind::ClosedPort => Cause::Disconnect,
            StartupErrorKind::Unauthorized => Cause::Unauthorized,
            StartupErrorKind::LimitExceeded => Cause::LimitExceeded,
            StartupErrorKind::RateLimited => Cause::RateLimited,
            StartupErrorKind::MissingExecutable
            | StartupErrorKind::InitializationError
            | StartupErrorKind::NotAnEndpoint
            | StartupErrorKind::NoClient => Cause::Other,
        };
        cause.with_message(self.to_string())
    }
}

impl fmt::Display for StartupError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.kind.summary(), self.detail)
    }
}

impl StartupErrorKind {
    /// Returns whether a handshake in any other revision would fail in the same way.
    pub fn is_independent_of_revision(self) -> bool {
        matches!(
            self,
            Self::MissingExecutable
                | Self::ClosedPort
                | Self::Unauthorized
                | Self::LimitExceeded
                | Self::RateLimited
        )
    }

    /// Returns a one-line description. Rewording it changes the fingerprints of `certify`, which
    /// hash this text.
    pub fn summary(self) -> &'static str {
        match self {
            Self::MissingExecutable => "the command could not be started",
            Self::ExitBeforeInitialization => "the server exited before initialization",
            Self::InitializationTimeout => "initialization timed out",
            Self::InitializationError => "the server answered initialization with an error",
            Self::ClosedPort => "the server could not be reached",
            Self::Unauthorized => "the server requires authentication",
            Self::NotAnEndpoint => "the URL is not an MCP endpoint",
            Self::LimitExceeded => "the target went past a limit of mcproof before it answered",
            Self::RateLimited => "the server's rate limit refused initialization",
            Self::NoClient => "the client never connected",
        }
    }

    /// Returns advice on how to fix the error.
    pub fn get_fix(self) -> &'static str {
        match self {
            Self::MissingExecutable => {
                "Check the spelling, and that the program is on PATH and executable."
            }
            Self::ExitBeforeInitialization => "Run the command by itself to see why it exits.",
            Self::InitializationTimeout => {
                "If the server is slow to start, raise --timeout. If not, check that it supports \
                 this transport, reads one JSON message per line, and flushes its output. For an \
                 HTTP server, pass its URL."
            }
            Self::InitializationError => {
                "Fix the cause that the error names. If the target is a URL, check its path; a \
                 server on the old HTTP+SSE transport needs --transport sse."
            }
            Self::NoClient => {
                "The command gets the server's URL as its last argument. For stdio, put {server} \
                 or {config} in it. If the client is slow to start, raise --timeout."
            }
            Self::LimitExceeded => "Run the target by itself to see why it sends so much output.",
            Self::RateLimited => {
                "Run it again later, or raise the server's rate limit for this client."
            }
            Self::ClosedPort => {
                "Check that the server is running, and the scheme, host and port in the URL."
            }
            Self::Unauthorized => {
                "Log in with `mcproof gateway login URL` (for an entry of a file: `mcproof gateway \
                 login NAME --config FILE`), or pass a credential: --header 'Authorization: Bearer \
                 ${TOKEN}'."
            }
            Self::NotAnEndpoint => {
                "Check the path, which is often /mcp. A server on the old HTTP+SSE transport needs \
                 --transport sse, and other servers must not use that flag."
            }
        }
    }
}
