//! Why a request has no response, or why a check has no verdict. Code branches on the [`Cause`],
//! never on the message.

use std::fmt;

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Deserialize, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Cause {
    /// The request timed out once. A busy machine can cause that, so it is never a failure.
    Timeout,
    /// The timeout repeated on a new connection, with no other connection open.
    Unresponsive,
    /// The server's process ended, or closed its stdout.
    Exit,
    /// An HTTP connection or session ended before the response.
    Disconnect,
    /// The target sent more than a limit of mcproof allows.
    LimitExceeded,
    /// The server kept responding with HTTP 429 beyond the run's limit on backoff.
    RateLimited,
    /// The server responded that it does not support the revision.
    Declined,
    /// The server requires a credential.
    Unauthorized,
    /// A control request, which is known to be valid, failed too. The request under test is
    /// therefore not the cause.
    ControlFailed,
    /// Every valid tool call returned the error -32603.
    InternalError,
    /// A check that this one depends on failed.
    Dependency,
    /// `--max-calls` was reached, or calls stopped after authentication errors.
    CallBudget,
    /// To save time, the run sends the requests only once, usually in another revision.
    CoveredElsewhere,
    Interrupted,
    Other,
}

impl Cause {
    /// Returns an explanation if this cause makes a run inconclusive when it leaves a MUST
    /// requirement unchecked.
    pub const fn explain_inconclusive_run(self) -> Option<&'static str> {
        match self {
            Self::Timeout => Some("a timeout left MUSTs unchecked"),
            Self::LimitExceeded => {
                Some("the target exceeded a size limit, which left MUSTs unchecked")
            }
            Self::RateLimited => Some("the server's rate limit left MUSTs unchecked"),
            Self::ControlFailed => {
                Some("the server stopped serving plain requests, which left MUSTs unchecked")
            }
            Self::InternalError => Some("every valid tool call returned an internal error"),
            _ => None,
        }
    }

    /// Returns whether the run chose not to send the requests.
    pub const fn is_intentional(self) -> bool {
        matches!(self, Self::CallBudget | Self::CoveredElsewhere)
    }

    pub fn with_message(self, message: impl Into<String>) -> Reason {
        Reason {
            cause: self,
            message: message.into(),
        }
    }
}

/// A [`Cause`] with its message for the user.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Reason {
    pub cause: Cause,
    pub message: String,
}

impl Reason {
    /// Returns the same cause, with `context` before its message.
    pub fn add_context(&self, context: &str) -> Self {
        self.cause.with_message(format!("{context}: {self}"))
    }
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl From<String> for Reason {
    fn from(message: String) -> Self {
        Cause::Other.with_message(message)
    }
}

impl From<&str> for Reason {
    fn from(message: &str) -> Self {
        Cause::Other.with_message(message)
    }
}
