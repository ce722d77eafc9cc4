//! The errors of reading the snapshot, syncing it and importing an entry. Each message sanitizes
//! any text that comes from a publisher. A write error is a `source` and not part of the message,
//! because a full disk selects another exit code.

use std::io;
use std::path::PathBuf;
use std::time::Duration;

use http::StatusCode;

use super::sanitize::sanitize_line;

#[derive(Debug, thiserror::Error)]
pub enum SnapshotError {
    #[error("cannot read {} (`mcproof gateway registry clear` removes it): {cause}", path.display())]
    Unreadable {
        path: PathBuf,
        cause: SnapshotReadError,
    },
    #[error("cannot write to {}", directory.display())]
    Unwritable {
        directory: PathBuf,
        #[source]
        cause: io::Error,
    },
    #[error("another sync is running; try again when it has ended")]
    Locked,
    #[error("the registry has more than {limit} versions")]
    TooManyVersions { limit: usize },
    #[error("the registry's entries are over {} GiB", limit_bytes >> 30)]
    TooLarge { limit_bytes: u64 },
    #[error(
        "the registry's snapshot has no `{}`; try `mcproof gateway registry search`",
        sanitize_line(name)
    )]
    UnknownServer { name: String },
    #[error("`{name}` has no version `{}`; it has {}", sanitize_line(version), sanitize_line(&available.join(", ")))]
    UnknownVersion {
        name: String,
        version: String,
        available: Vec<String>,
    },
}

/// Why the snapshot file cannot be read.
#[derive(Debug, thiserror::Error)]
pub enum SnapshotReadError {
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error(transparent)]
    Json(#[from] serde_json::Error),
    #[error("the file has format {actual}, and this mcproof reads format {supported}")]
    UnsupportedFormat { actual: String, supported: u32 },
    #[error("the file is truncated")]
    Truncated,
    #[error("a line of the index is invalid")]
    InvalidIndexLine,
}

#[derive(Debug, thiserror::Error)]
pub enum SyncError {
    #[error("the registry's URL must be complete, and start with http:// or https://")]
    InvalidUrl,
    #[error(transparent)]
    Snapshot(#[from] SnapshotError),
    #[error("cannot sync with {origin}, so the snapshot stays as it was")]
    Aborted {
        origin: String,
        #[source]
        cause: Box<UpdateError>,
    },
}

/// Why a sync that had started was aborted.
#[derive(Debug, thiserror::Error)]
pub enum UpdateError {
    #[error("page {page_number}: {cause}")]
    Request {
        page_number: usize,
        cause: RequestError,
    },
    #[error("page {page_number}: {cause}, and another wait of {} s is over the limit; try again later", delay.as_secs())]
    RetryDelayTooLong {
        page_number: usize,
        cause: RequestError,
        delay: Duration,
    },
    #[error("page {page_number} is not a list of servers: {}", sanitize_line(&cause.to_string()))]
    InvalidPage {
        page_number: usize,
        cause: serde_json::Error,
    },
    #[error("page {page_number} repeats an earlier cursor")]
    RepeatedCursor { page_number: usize },
    #[error("the registry has more than {limit} pages")]
    TooManyPages { limit: usize },
    #[error(transparent)]
    Snapshot(#[from] SnapshotError),
}

/// Why one request for a page failed.
#[derive(Debug, thiserror::Error)]
pub enum RequestError {
    #[error("the response was HTTP {status}")]
    Status {
        status: StatusCode,
        retry_after: Option<Duration>,
    },
    #[error(transparent)]
    Io(#[from] io::Error),
}

#[derive(Debug, thiserror::Error)]
pub enum ImportError {
    #[error("the entry has no remote, and no package on stdio, of the kind {kinds}")]
    NoUsableSource { kinds: String },
    #[error("the entry's URL does not start with http:// or https://")]
    InvalidUrl,
    #[error("`{}` is not a valid header name", sanitize_line(name))]
    InvalidHeaderName { name: String },
    #[error("`{}` is not one exact version of a package", sanitize_line(reference))]
    UnpinnedPackage { reference: String },
    #[error("a value in the entry is over {} KiB", limit_bytes >> 10)]
    ValueTooLong { limit_bytes: usize },
    #[error("`{}` takes only one value", sanitize_line(key))]
    RepeatedInput { key: String },
    #[error(
        "`{0}` is secret, so give a reference: --set '{0}=${{VARIABLE}}'",
        sanitize_line(key)
    )]
    LiteralSecret { key: String },
    #[error("`{}` must be one of: {}", sanitize_line(key), sanitize_line(&choices.join(", ")))]
    InvalidChoice { key: String, choices: Vec<String> },
    #[error(
        "the entry has no input `{}` to set; `mcproof gateway registry show` lists its inputs",
        sanitize_line(key)
    )]
    UnknownInput { key: String },
    /// Each of `descriptions` is already sanitized.
    #[error("it needs --set NAME=VALUE for:\n  {}", descriptions.join("\n  "))]
    MissingInputs { descriptions: Vec<String> },
    #[error("the entry contains a `${{...}}`, which would read the gateway's environment")]
    PublisherReference,
    #[error("the entry contains a control character")]
    ControlCharacter,
}
