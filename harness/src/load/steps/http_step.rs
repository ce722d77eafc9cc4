//! The step keys that only HTTP has: which client sends a step, and how its request is written.

use serde::Deserialize;

/// The `client` key: one of the clients of a check with several clients.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum ClientName {
    #[default]
    First,
    Second,
    Third,
}

impl ClientName {
    pub const fn as_str(self) -> &'static str {
        match self {
            Self::First => "first",
            Self::Second => "second",
            Self::Third => "third",
        }
    }
}

/// The `via` key: a form of HTTP request that the ordinary transport does not send.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum HttpDelivery {
    /// The body has three chunks. If it has a multi-byte character, a chunk ends inside that.
    ChunkedBody,
    /// The connection closes after the first chunk of the body.
    InterruptedBody,
    /// The header names are capitalized, as in `Content-Type`.
    TitleCaseHeaders,
    /// The request offers an upgrade to HTTP/2 without TLS.
    UpgradeOffer,
    /// The request accepts gzip, and the recorded response keeps its `Content-Encoding`.
    Gzip,
    /// A redirect is recorded as the response.
    NoRedirect,
    /// All steps of a session with this value share one TCP connection, while the server keeps it.
    ReusedConnection,
}

impl HttpDelivery {
    /// Returns the text that shows this delivery in a transcript.
    pub const fn describe(self) -> &'static str {
        match self {
            Self::ChunkedBody => "transfer-encoding: chunked",
            Self::InterruptedBody => "(disconnected after the first chunk)",
            Self::TitleCaseHeaders => "(header names in Title-Case)",
            Self::UpgradeOffer => "upgrade: h2c",
            Self::Gzip => "accept-encoding: gzip",
            Self::NoRedirect => "(no redirect is followed)",
            Self::ReusedConnection => "(on one TCP connection)",
        }
    }
}
