//! The reasons why a downstream server is unavailable, or did not respond to a request.
//!
//! Each message continues a sentence that names the server, as in "The server `a` is unavailable:
//! ...". So "it" in these messages is the server.

use std::error::Error;
use std::process::ExitStatus;
use std::sync::Arc;
use std::time::Duration;
use std::{fmt, io};

use http::StatusCode;
use humantime::format_duration;
use mcproof_wire::support::text::truncate;
use mcproof_wire::{Revision, RpcError};

use crate::log;

/// Why a request got no response, and whether it is safe to send again.
#[derive(Clone, Debug)]
pub enum RequestFailure {
    /// The server certainly did not run the request, so it may be sent again.
    NotRun(ServerError),
    /// The server may have run the request, so it is never sent again.
    MayHaveRun(ServerError),
}

impl RequestFailure {
    pub fn into_cause(self) -> ServerError {
        let (Self::NotRun(cause) | Self::MayHaveRun(cause)) = self;
        cause
    }

    /// Marks the request as unsafe to send again, for when an earlier step of it has already run.
    pub fn into_may_have_run(self) -> Self {
        Self::MayHaveRun(self.into_cause())
    }
}

/// The cause of a failure. It is `Clone` because all requests that wait for one connection or one
/// list get the same error.
#[derive(Clone, Debug, thiserror::Error)]
pub enum ServerError {
    // Configuration and admission.
    #[error("{0}")]
    InvalidEntry(SharedError),
    #[error(r#"with "isolation": "shared" it would apply one caller's roots to all; list paths in its `roots`"#)]
    ClientRootsOnSharedSession,
    #[error("{0}")]
    NotAdmitted(SharedError),

    // Sessions.
    #[error("{0}")]
    ClosedByGateway(CloseReason),
    #[error("its session was closed while it started; try again")]
    SessionReplaced,
    #[error(
        r#"all {max_connections} connections that callers may have to it are in use; raise its `maxConnections`, or set "isolation": "shared""#
    )]
    PoolFull { max_connections: usize },
    #[error("{cause}. It will be tried again in {} s", .delay.as_secs() + 1)]
    BackingOff { cause: Box<Self>, delay: Duration },
    #[error("{0}. Any state from earlier calls is lost")]
    StateLost(Box<Self>),

    // Starting and the handshake.
    #[error("cannot start `{program}`: {error}")]
    Spawn {
        program: Box<str>,
        error: Arc<io::Error>,
    },
    #[error("it did not start within {}; see `startTimeoutMs`", format_duration(*.0))]
    StartTimeout(Duration),
    #[error(
        "it is still starting, or slow to list; try again, or run `mcproof gateway status`, which \
         waits for it"
    )]
    StillStarting,
    #[error("{cause}{hint}")]
    StartFailed { cause: Box<Self>, hint: StartHint },
    #[error("it does not support {0}, which its `protocolVersion` requires")]
    PinnedRevisionUnsupported(Revision),
    #[error("it supports only {versions}, which this gateway does not")]
    NoCommonRevision { versions: String },
    #[error("it chose the unknown version {version}")]
    UnknownRevision { version: String },

    // The transport.
    #[error("{0}")]
    Io(Arc<io::Error>),
    #[error("{0}")]
    HttpStatus(Box<HttpStatusError>),
    #[error("{0}")]
    ProcessEnded(ProcessEnd),
    #[error("its connection has ended")]
    ConnectionEnded,
    #[error("its event stream has ended")]
    EventStreamEnded,
    #[error("its session has expired")]
    SessionExpired,
    #[error("it has left over {} MiB of its input unread", .max_bytes >> 20)]
    InputQueueFull { max_bytes: usize },
    #[error("it has left {count} HTTP requests unanswered")]
    TooManyOpenStreams { count: usize },

    // One request.
    #[error("it refused {method}: {message}")]
    Rejected {
        method: &'static str,
        message: Box<str>,
    },
    #[error("it refused the request's headers: {message}")]
    HeadersRejected { message: String },
    #[error("its HTTP response ended without a JSON-RPC response")]
    ResponseMissing,
    #[error("it gave no response within {}", format_duration(*.0))]
    ResponseTimeout(Duration),
    #[error("it gave no response within {}, which is its `maxCallMs`", format_duration(*.0))]
    MaxCallDurationExceeded(Duration),
    #[error("it cancelled the request")]
    CancelledByServer,
    #[error("it did not acknowledge the subscription")]
    SubscriptionNotAcknowledged,
    #[error(transparent)]
    InvalidInputRequests(#[from] InputRequestsError),
    #[error("it still asked for input after {round_count} rounds")]
    TooManyRounds { round_count: u32 },

    #[error(transparent)]
    List(#[from] ListError),
    #[error(transparent)]
    Task(#[from] TaskError),
    /// The background task that connected or fetched a list panicked, or was aborted.
    #[error("{0}")]
    BackgroundTask(Arc<tokio::task::JoinError>),
}

impl ServerError {
    pub fn invalid_entry(error: impl Into<Box<dyn Error + Send + Sync>>) -> Self {
        Self::InvalidEntry(SharedError(error.into().into()))
    }

    pub fn not_admitted(error: impl Into<Box<dyn Error + Send + Sync>>) -> Self {
        Self::NotAdmitted(SharedError(error.into().into()))
    }

    /// Wraps the server's error response to `method`. Its message is sanitized and truncated.
    pub fn from_error_response(method: &'static str, error: &RpcError) -> Self {
        Self::Rejected {
            method,
            message: truncate(&log::sanitize_text(&error.message()), 300).into(),
        }
    }
}

/// An error from another module that is not `Clone`. It displays its whole chain of causes.
#[derive(Clone, Debug)]
pub struct SharedError(Arc<dyn Error + Send + Sync>);

impl fmt::Display for SharedError {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}", self.0)?;
        for cause in std::iter::successors(self.0.source(), |cause| (*cause).source()) {
            write!(formatter, ": {cause}")?;
        }
        Ok(())
    }
}

/// Why the gateway closed a connection or a session.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum CloseReason {
    #[error("the gateway is shutting down")]
    ShuttingDown,
    #[error("the gateway closed it to stay within `maxConnections`")]
    Evicted,
    #[error("the gateway closed it after 30 minutes without use")]
    Idle,
    #[error("the gateway no longer needed it")]
    Unused,
    #[error("the gateway restarted it to give it roots")]
    RootsRequired,
    #[error("the client declared more capabilities")]
    CapabilitiesChanged,
    #[error("the server is no longer stateless; try again")]
    NoLongerStateless,
    #[error("it is no longer admitted")]
    NoLongerAdmitted,
    #[error("it failed to start")]
    HandshakeFailed,
}

/// Advice that is appended to the cause of a failed start.
#[derive(Clone, Debug)]
pub enum StartHint {
    /// The URL failed as HTTP+SSE, but works as Streamable HTTP. `is_sse_explicit` is true if the
    /// entry names `sse`.
    UseStreamableHttp {
        is_sse_explicit: bool,
    },
    /// The server's output names this environment variable, which the gateway has but did not pass
    /// to it.
    PassVariable(Box<str>),
    UseVerbose,
    CheckUrl,
}

impl fmt::Display for StartHint {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::UseStreamableHttp { is_sse_explicit } => {
                let reason = if *is_sse_explicit {
                    "its entry says `sse`"
                } else {
                    "a URL with no `transport` means `sse`"
                };
                write!(
                    formatter,
                    r#". It uses Streamable HTTP, but {reason}: set "transport": "streamableHttp" in its entry"#
                )
            }
            Self::PassVariable(name) => {
                write!(
                    formatter,
                    r#"; to pass on {name}, put "{name}": "${{{name}}}" in its `env`"#
                )
            }
            Self::UseVerbose => write!(formatter, "; --verbose shows all that it writes"),
            Self::CheckUrl => write!(formatter, "; check its `url`, and that it is running"),
        }
    }
}

/// An HTTP response whose status is not 2xx.
#[derive(Clone, Debug)]
pub struct HttpStatusError {
    pub status: StatusCode,
    /// The message of the JSON-RPC error in the body.
    pub detail: Option<String>,
    /// What the user should do, if the status is about an OAuth token.
    pub login_advice: Option<String>,
}

impl fmt::Display for HttpStatusError {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "it answered HTTP {}", self.status)?;
        if let Some(detail) = &self.detail {
            write!(formatter, " ({detail})")?;
        }

        match (&self.login_advice, self.status) {
            (Some(advice), _) => write!(formatter, "; {advice}"),
            (None, StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN) => {
                write!(formatter, "; check its `auth` and `headers`")
            }
            _ => Ok(()),
        }
    }
}

/// What is known about a server process after its stdout has closed.
#[derive(Clone, Debug)]
pub struct ProcessEnd {
    /// `None` if the process is still running.
    pub status: Option<ExitStatus>,
    pub stderr_summary: Option<String>,
}

impl fmt::Display for ProcessEnd {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.status {
            Some(status) => write!(formatter, "it ended with {status}")?,
            None => write!(formatter, "it closed its stdout")?,
        }
        if let Some(summary) = &self.stderr_summary {
            write!(formatter, ", after writing: {}", truncate(summary, 600))?;
        }
        Ok(())
    }
}

pub const MAX_LIST_PAGES: usize = 10_000;
pub const MAX_LIST_ITEMS: usize = 200_000;
pub const MAX_LIST_BYTES: usize = 128 << 20;

/// Why a server's list is unusable.
#[derive(Clone, Debug, thiserror::Error)]
pub enum ListError {
    #[error("its {method} has over {MAX_LIST_PAGES} pages, {MAX_LIST_ITEMS} items or {} MiB", MAX_LIST_BYTES >> 20)]
    TooLong { method: &'static str },
    #[error("its {method} had not ended after {}; see `startTimeoutMs`", format_duration(*.timeout))]
    Timeout {
        method: &'static str,
        timeout: Duration,
    },
    #[error("the `{field}` of its {method} is not an array")]
    NotAnArray {
        method: &'static str,
        field: &'static str,
    },
}

/// Why a task that a server created cannot be tracked to its end.
#[derive(Clone, Debug, thiserror::Error)]
pub enum TaskError {
    #[error("it answered {method} with a task")]
    NotAToolCall { method: String },
    #[error("its task has no `taskId`")]
    MissingId,
    #[error("its task has another `taskId` than was asked for")]
    WrongId,
    #[error("its task has no known `status`")]
    UnknownStatus,
    #[error("its task is {status} with no `{key}`")]
    MissingPayload {
        status: &'static str,
        key: &'static str,
    },
    #[error("its task ended with a result that is not complete")]
    IncompleteResult,
    #[error("its task did not end within {}", format_duration(*.0))]
    Timeout(Duration),
}

/// Why a server's `inputRequests` is invalid.
#[derive(Clone, Debug, thiserror::Error)]
pub enum InputRequestsError {
    #[error("its `inputRequests` is not an object")]
    NotAnObject,
    #[error("it asked for {method}, which is not a request for input")]
    UnsupportedMethod { method: String },
}
