//! The result of evaluating one check in one cell (one revision on one transport).

use std::fmt;

use serde::{Deserialize, Serialize};

use super::affected_host::{AffectedHost, describe_affected_hosts};
use crate::load::requirements::Level;
use crate::transcript::{Cause, INTERRUPTED_MESSAGE, Reason, SkipReason};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Deserialize, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Outcome {
    Passed,
    Failed,
    /// The revision was declined, or the feature is not offered.
    NotApplicable,
    /// The check could not be run.
    Blocked,
    /// mcproof itself failed.
    Error,
}

impl Outcome {
    pub const fn as_str(self) -> &'static str {
        match self {
            Self::Passed => "passed",
            Self::Failed => "failed",
            Self::NotApplicable => "not-applicable",
            Self::Blocked => "blocked",
            Self::Error => "error",
        }
    }
}

#[derive(Clone, Debug)]
pub struct Verdict {
    pub outcome: Outcome,
    pub message: String,
    pub findings: Vec<Finding>,
    /// The level in this cell, if it differs from the requirement's. For example, a server that
    /// exits breaks a MUST regardless of the check, since its other requests get no response.
    pub level: Option<Level>,
    /// Why the check was blocked or did not apply, if the reason has a [`Cause`].
    pub cause: Option<Cause>,
    /// The fix of the step that failed, if it overrides the check's.
    pub fix: Option<String>,
}

impl Verdict {
    pub(crate) fn new(outcome: Outcome, message: impl Into<String>) -> Self {
        Self {
            outcome,
            message: message.into(),
            findings: Vec::new(),
            level: None,
            cause: None,
            fix: None,
        }
    }

    pub(crate) fn from_reason(outcome: Outcome, reason: Reason) -> Self {
        let cause = (reason.cause != Cause::Other).then_some(reason.cause);
        Self {
            cause,
            ..Self::new(outcome, reason.message)
        }
    }

    /// Returns the verdict of a check that is blocked because the check `failed_id` failed.
    /// `parse_failed_dependency` in `report` parses this message.
    pub(super) fn from_failed_dependency(failed_id: &str) -> Self {
        let reason =
            Cause::Dependency.with_message(format!("it depends on {failed_id}, which failed"));
        Self::from_reason(Outcome::Blocked, reason)
    }

    /// Returns the verdict that a host check has until the last cell has finished. It is reported
    /// only if the run is interrupted.
    pub(super) fn pending() -> Self {
        let reason = Cause::Interrupted.with_message(INTERRUPTED_MESSAGE);
        Self::from_reason(Outcome::Blocked, reason)
    }

    pub(super) fn never_run() -> Self {
        Self::new(Outcome::Error, "its steps were never run; please report it")
    }
}

impl From<SkipReason> for Verdict {
    fn from(skip_reason: SkipReason) -> Self {
        match skip_reason {
            SkipReason::NotApplicable(reason) => Self::from_reason(Outcome::NotApplicable, reason),
            SkipReason::Blocked(reason) => Self::from_reason(Outcome::Blocked, reason),
        }
    }
}

/// One difference between the expected and the observed behaviour.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
pub struct Finding {
    /// The tool, prompt, resource or list that the finding is about. Baselines match on it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub subject: Option<String>,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub path: String,
    pub expected: String,
    pub observed: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub traffic: Vec<String>,
    /// The message that was sent to a proxy, and the message that it forwarded.
    #[serde(rename = "pair", default, skip_serializing_if = "Option::is_none")]
    pub side_by_side: Option<SideBySide>,
    /// The baseline lists this finding.
    #[serde(
        rename = "excused",
        default,
        skip_serializing_if = "std::ops::Not::not"
    )]
    pub is_known_failure: bool,
    /// The hosts that use the cell's revision, and lose a tool or a result because of this finding.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub hosts: Vec<AffectedHost>,
    /// The finding belongs to a host check, and not to a requirement of the specification.
    #[serde(
        rename = "host_loss",
        default,
        skip_serializing_if = "std::ops::Not::not"
    )]
    pub is_host_loss: bool,
    /// The finding rests only on users' reports, so it never fails the run.
    #[serde(
        rename = "unconfirmed",
        default,
        skip_serializing_if = "std::ops::Not::not"
    )]
    pub is_unconfirmed: bool,
    /// The finding is a measured duration, so the speed of the machine can cause it.
    #[serde(skip)]
    pub is_timing_dependent: bool,
    /// Where in the cell's transcripts the finding was observed.
    #[serde(skip)]
    pub location: Option<FindingLocation>,
}

impl Finding {
    pub(crate) fn add_host(&mut self, host: &AffectedHost) {
        if !self.hosts.contains(host) {
            self.hosts.push(host.clone());
        }
    }

    /// Returns whether a host that `--host` names has a confirmed loss because of this finding.
    pub fn fails_named_host(&self) -> bool {
        self.hosts.iter().any(AffectedHost::fails_run)
    }
}

#[derive(Clone, Copy, Debug)]
pub struct FindingLocation {
    pub transcript_id: usize,
    pub line_index: usize,
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for part in self
            .subject
            .iter()
            .chain([&self.path])
            .filter(|part| !part.is_empty())
        {
            write!(f, "{part}: ")?;
        }
        write!(f, "expected {}, got {}", self.expected, self.observed)?;

        if !self.hosts.is_empty() {
            write!(f, "; {}", describe_affected_hosts(&self.hosts))?;
        }
        Ok(())
    }
}

/// Two messages side by side.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct SideBySide {
    /// Such as `the server sent` and `the client got`.
    #[serde(rename = "heads")]
    pub headings: [String; 2],
    pub rows: Vec<SideBySideRow>,
}

/// One member of both messages. A side is empty if its message lacks the member.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct SideBySideRow {
    pub left: String,
    pub right: String,
    /// The finding is about this member.
    #[serde(default, rename = "marked", skip_serializing_if = "std::ops::Not::not")]
    pub is_marked: bool,
}
