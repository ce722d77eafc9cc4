//! The requirements in `scenarios/`: each rule for a server, a client or a proxy, with its level
//! and its source.

use std::collections::BTreeMap;
use std::fmt;

use mcproof_wire::{Revision, RevisionRange, Transport};
use serde::{Deserialize, Serialize};

/// The kind of program under test. Each role has its own requirements and checks.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, clap::ValueEnum)]
pub enum Role {
    #[default]
    Server,
    Client,
    Proxy,
}

impl Role {
    pub const ALL: [Self; 3] = [Self::Server, Self::Client, Self::Proxy];

    pub const fn as_str(self) -> &'static str {
        match self {
            Self::Server => "server",
            Self::Client => "client",
            Self::Proxy => "proxy",
        }
    }

    /// Returns the role whose catalogue would contain `id`, which is a check id or a glob such as
    /// `client-lifecycle/*`.
    pub fn from_check_id(id: &str) -> Self {
        let is_id_prefix = |role: &Self| {
            id.strip_prefix(role.as_str())
                .is_some_and(|suffix| suffix.starts_with(['-', '*']))
        };
        [Self::Client, Self::Proxy]
            .into_iter()
            .find(is_id_prefix)
            .unwrap_or_default()
    }

    /// Returns the subcommand that runs the fixture of this role.
    pub fn get_fixture_command(self) -> String {
        if self == Self::Server {
            "fixture".into()
        } else {
            format!("fixture-{}", self.as_str())
        }
    }
}

#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Deserialize, Serialize,
)]
#[serde(rename_all = "kebab-case")]
pub enum Level {
    #[default]
    Must,
    Should,
    /// The specification has no testable rule, but the behaviour is known to break real hosts.
    Advice,
}

impl Level {
    pub const fn as_str(self) -> &'static str {
        match self {
            Self::Must => "must",
            Self::Should => "should",
            Self::Advice => "advice",
        }
    }
}

impl fmt::Display for Level {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(self.as_str())
    }
}

/// The condition under which the specification makes a requirement a MUST.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum RequirementCondition {
    /// The transport is Streamable HTTP.
    Http,
    /// The URL has a loopback host, and the run sends no credential.
    UnauthenticatedLoopback,
    /// The server publishes protected resource metadata, or names it in a challenge.
    Oauth,
}

/// A value that is the same in all revisions, or a map from revisions to the value that applies
/// from then on.
#[derive(Debug, Deserialize)]
#[serde(untagged)]
pub enum ByRevision<T> {
    Always(T),
    From(BTreeMap<Revision, T>),
}

impl<T> ByRevision<T> {
    pub fn get(&self, revision: Revision) -> &T {
        match self {
            Self::Always(value) => value,
            Self::From(values) => {
                let current = values
                    .range(..=revision)
                    .next_back()
                    .or(values.first_key_value());
                current
                    .expect("the catalogue's tests rule out an empty map")
                    .1
            }
        }
    }
}

/// The location of each topic in the specification: a path under the revision's URL, or a complete
/// URL.
pub type SpecificationSections = BTreeMap<String, ByRevision<String>>;

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Requirement {
    pub id: String,
    pub level: ByRevision<Level>,
    /// For a target where this condition is false, the level `must` becomes `should`.
    pub should_unless: Option<RequirementCondition>,
    #[serde(default)]
    pub revisions: RevisionRange,
    /// An empty list means every transport.
    #[serde(default)]
    pub transports: Vec<Transport>,
    /// A key of `sections.yaml`.
    pub section: String,
    pub rule: String,
    #[serde(default, rename = "why")]
    pub rationale: String,
    #[serde(default)]
    pub checks: Vec<String>,
    /// The reason why a black-box test cannot observe the requirement.
    pub unobservable: Option<String>,
    /// The reason why the requirement has no check, though it is observable.
    pub untested: Option<String>,
}

impl Requirement {
    pub fn get_specification_url(
        &self,
        sections: &SpecificationSections,
        revision: Revision,
    ) -> String {
        let revision = revision.clamp(self.revisions.since, self.revisions.until);
        match sections
            .get(&self.section)
            .map_or_default(|paths| paths.get(revision).as_str())
        {
            url if url.is_empty() || url.starts_with("https://") => url.into(),
            path => format!("https://modelcontextprotocol.io/specification/{revision}/{path}"),
        }
    }
}
