//! The protocol revisions and transports, and the one table of what differs between revisions.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::code;

/// A published revision of the protocol. Revisions order by date.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String", into = "&'static str")]
pub enum Revision {
    V2024_11_05,
    V2025_03_26,
    V2025_06_18,
    V2025_11_25,
    V2026_07_28,
}

/// The features of a revision. Its methods are in [`super::method`], and its fields are in
/// [`super::shape`].
#[derive(Debug)]
pub struct RevisionFeatures {
    pub date: &'static str,
    /// A connection starts with `initialize`. Otherwise, every request carries its own version and
    /// capabilities.
    pub handshake: bool,
    /// A receiver must accept JSON-RPC batches.
    pub batches: bool,
    /// Tools have annotations, such as `readOnlyHint`.
    pub tool_annotations: bool,
    /// Completion is announced by a capability.
    pub completions_capability: bool,
    /// A schema without `$schema` is JSON Schema 2020-12. Earlier revisions name no default
    /// dialect.
    pub default_dialect: bool,
    /// Results have `structuredContent`, and every kind of content block.
    pub rich_results: bool,
    /// An elicitation form may have titled enum values, and a sampling message may have several
    /// content blocks.
    pub rich_input: bool,
    /// An event stream may open with an empty event. Clients of earlier revisions would parse it as
    /// a message.
    pub priming_events: bool,
    /// The JSON-RPC error code for a resource that does not exist.
    pub resource_not_found: i64,
}

#[rustfmt::skip]
const FEATURE_TABLE: [RevisionFeatures; 5] = [
    RevisionFeatures { date: "2024-11-05", handshake: true,  batches: false, tool_annotations: false, completions_capability: false, default_dialect: false, rich_results: false, rich_input: false, priming_events: false, resource_not_found: code::RESOURCE_NOT_FOUND },
    RevisionFeatures { date: "2025-03-26", handshake: true,  batches: true,  tool_annotations: true,  completions_capability: true,  default_dialect: false, rich_results: false, rich_input: false, priming_events: false, resource_not_found: code::RESOURCE_NOT_FOUND },
    RevisionFeatures { date: "2025-06-18", handshake: true,  batches: false, tool_annotations: true,  completions_capability: true,  default_dialect: false, rich_results: true,  rich_input: false, priming_events: false, resource_not_found: code::RESOURCE_NOT_FOUND },
    RevisionFeatures { date: "2025-11-25", handshake: true,  batches: false, tool_annotations: true,  completions_capability: true,  default_dialect: true,  rich_results: true,  rich_input: true,  priming_events: true,  resource_not_found: code::RESOURCE_NOT_FOUND },
    RevisionFeatures { date: "2026-07-28", handshake: false, batches: false, tool_annotations: true,  completions_capability: true,  default_dialect: true,  rich_results: true,  rich_input: true,  priming_events: true,  resource_not_found: code::INVALID_PARAMS },
];

impl Revision {
    /// Oldest first.
    pub const ALL: [Self; 5] = [
        Self::V2024_11_05,
        Self::V2025_03_26,
        Self::V2025_06_18,
        Self::V2025_11_25,
        Self::V2026_07_28,
    ];
    pub const OLDEST: Self = Self::ALL[0];
    pub const NEWEST: Self = Self::ALL[Self::ALL.len() - 1];
    /// The newest revision with a handshake.
    pub const NEWEST_LEGACY: Self = Self::V2025_11_25;

    pub const fn get_features(self) -> &'static RevisionFeatures {
        &FEATURE_TABLE[self as usize]
    }

    pub const fn as_str(self) -> &'static str {
        self.get_features().date
    }

    /// Returns whether the revision is stateless. The specification calls these revisions "modern",
    /// and the others "legacy".
    pub const fn is_modern(self) -> bool {
        !self.get_features().handshake
    }
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("unknown revision `{text}`; the revisions are {}", Revision::ALL.map(Revision::as_str).join(", "))]
pub struct UnknownRevisionError {
    pub text: String,
}

impl FromStr for Revision {
    type Err = UnknownRevisionError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let revision = Self::ALL
            .into_iter()
            .find(|revision| revision.as_str() == text);
        revision.ok_or_else(|| UnknownRevisionError { text: text.into() })
    }
}

/// An inclusive range of revisions, written `A..B`, `A..`, `..B`, `A`, `legacy` or `modern`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub struct RevisionRange {
    pub since: Revision,
    pub until: Revision,
}

impl RevisionRange {
    pub const ALL: Self = Self::since(Revision::OLDEST);
    pub const LEGACY: Self = Self {
        since: Revision::OLDEST,
        until: Revision::NEWEST_LEGACY,
    };
    pub const MODERN: Self = Self::since(Revision::V2026_07_28);

    pub const fn since(since: Revision) -> Self {
        Self {
            since,
            until: Revision::NEWEST,
        }
    }

    pub const fn only(revision: Revision) -> Self {
        Self {
            since: revision,
            until: revision,
        }
    }

    pub fn contains(self, revision: Revision) -> bool {
        (self.since..=self.until).contains(&revision)
    }
}

impl Default for RevisionRange {
    fn default() -> Self {
        Self::ALL
    }
}

impl FromStr for RevisionRange {
    type Err = UnknownRevisionError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let parse_bound = |text: &str, default| {
            if text.is_empty() {
                Ok(default)
            } else {
                text.parse()
            }
        };
        match (text, text.split_once("..")) {
            ("legacy", _) => Ok(Self::LEGACY),
            ("modern", _) => Ok(Self::MODERN),
            (_, Some((since, until))) => Ok(Self {
                since: parse_bound(since, Revision::OLDEST)?,
                until: parse_bound(until, Revision::NEWEST)?,
            }),
            (_, None) => text.parse().map(Self::only),
        }
    }
}

impl TryFrom<String> for RevisionRange {
    type Error = UnknownRevisionError;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        text.parse()
    }
}

/// An MCP transport.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String", into = "&'static str")]
pub enum Transport {
    Stdio,
    StreamableHttp,
    /// The HTTP+SSE transport of 2024-11-05.
    Sse,
}

impl Transport {
    pub const ALL: [Self; 3] = [Self::Stdio, Self::StreamableHttp, Self::Sse];

    pub const fn as_str(self) -> &'static str {
        match self {
            Self::Stdio => "stdio",
            Self::StreamableHttp => "streamable-http",
            Self::Sse => "sse",
        }
    }

    /// Returns false only for HTTP+SSE with a stateless revision, because that transport needs a
    /// session.
    pub fn supports_revision(self, revision: Revision) -> bool {
        self != Self::Sse || !revision.is_modern()
    }
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("unknown transport `{text}`; the transports are stdio, streamable-http and sse")]
pub struct UnknownTransportError {
    pub text: String,
}

impl FromStr for Transport {
    type Err = UnknownTransportError;

    /// Accepts every spelling that hosts write in their configuration files.
    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text.to_ascii_lowercase().replace(['-', '_'], "").as_str() {
            "stdio" => Ok(Self::Stdio),
            "streamablehttp" | "http" => Ok(Self::StreamableHttp),
            "sse" => Ok(Self::Sse),
            _ => Err(UnknownTransportError { text: text.into() }),
        }
    }
}

/// Implements `Display` and the serde conversions for types that have `as_str` and `FromStr`.
macro_rules! impl_string_conversions {
    ($($name:ty),*) => {$(
        impl fmt::Display for $name {
            fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
                formatter.pad(self.as_str())
            }
        }

        impl From<$name> for &'static str {
            fn from(value: $name) -> Self {
                value.as_str()
            }
        }

        impl TryFrom<String> for $name {
            type Error = <$name as FromStr>::Err;

            fn try_from(text: String) -> Result<Self, Self::Error> {
                text.parse()
            }
        }
    )*};
}

impl_string_conversions!(Revision, Transport);
