//! A difference between a server's current contract and the one recorded in its lock file.

use std::fmt;

use mcproof_wire::Revision;
use serde::{Deserialize, Serialize};

/// Ordered from the most severe to the least.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Deserialize, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Severity {
    Breaking,
    Risky,
    Safe,
}

impl fmt::Display for Severity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Breaking => "breaking",
            Self::Risky => "risky",
            Self::Safe => "safe",
        })
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Deserialize, Serialize)]
pub struct Change {
    pub severity: Severity,
    /// Such as `tool read_file` or `server`.
    pub subject: String,
    /// Such as `inputSchema.edits[].oldText`. Empty for the subject as a whole.
    pub path: String,
    pub reason: String,
    pub revisions: Vec<Revision>,
}

impl fmt::Display for Change {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let separator = if self.path.is_empty() { "" } else { ": " };
        write!(
            f,
            "{}{separator}{}: {}",
            self.subject, self.path, self.reason
        )
    }
}
