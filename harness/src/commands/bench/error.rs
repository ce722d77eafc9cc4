//! Why a benchmark could not start, and why one request got no response.

use std::io;
use std::time::Duration;

use http::StatusCode;
use mcproof_wire::Revision;

/// Why the target could not be measured at all.
#[derive(Debug, thiserror::Error)]
pub enum BenchError {
    #[error("the target cannot be started: {0}")]
    Start(io::Error),
    #[error("the target refused {method}: {message}")]
    Refused {
        method: &'static str,
        message: String,
    },
    #[error("the target chose an unknown revision")]
    UnknownRevision,
    #[error("the target declined {requested}, and offered {offered}")]
    RevisionDeclined {
        requested: Revision,
        offered: Revision,
    },
    #[error("the target did not list its tools within {0:?}")]
    StartupTimeout(Duration),
    #[error(transparent)]
    Request(#[from] RequestError),
    #[error("{error}\nIts stderr ends:\n{stderr}")]
    WithStderr { error: Box<Self>, stderr: String },
}

/// Why a request got no JSON-RPC response.
#[derive(Debug, thiserror::Error)]
pub enum RequestError {
    #[error("no response within {0:?}")]
    Timeout(Duration),
    #[error("the connection has ended")]
    ConnectionClosed,
    #[error(transparent)]
    StreamEnded(StreamEnd),
    #[error("HTTP {0}; give the URL that it redirects to")]
    Redirect(StatusCode),
    #[error("HTTP {0} with no JSON-RPC response")]
    NoResponseInBody(StatusCode),
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error(transparent)]
    HttpConnection(#[from] hyper::Error),
    #[error(transparent)]
    InvalidHttpRequest(#[from] http::Error),
}

/// How a stream ended. Each request that was pending on the stream gets a copy.
#[derive(Clone, Debug, thiserror::Error)]
pub enum StreamEnd {
    #[error("HTTP {0}")]
    HttpError(StatusCode),
    #[error(transparent)]
    Io(std::sync::Arc<io::Error>),
    #[error("the stream ended without a response")]
    Closed,
}
