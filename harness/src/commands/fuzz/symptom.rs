//! What an oracle finds wrong with one call, in one form for the oracles of `evaluate::fuzz` and
//! for the checks of the catalogue.

use serde_json::Value;

use crate::evaluate::fuzz::{Defect, FuzzCheck};
use crate::load::requirements::Level;
use crate::transcript::{Cause, Exchange, Transcript};

/// How many of the last lines of the server's stderr a finding shows.
const MAX_STDERR_LINES: usize = 8;

/// The texts that a report shows for a check.
#[derive(Clone)]
pub struct CheckDescription {
    pub id: String,
    pub title: String,
    pub rule: String,
    pub link: String,
    pub fix: String,
}

impl From<&FuzzCheck> for CheckDescription {
    fn from(check: &FuzzCheck) -> Self {
        Self {
            id: check.id.into(),
            title: check.title.into(),
            rule: check.rule.into(),
            link: String::new(),
            fix: check.fix.into(),
        }
    }
}

#[derive(Clone, PartialEq, Eq)]
pub enum SymptomKind {
    /// The response is wrong, or the connection broke.
    Response,
    Exit,
    Timeout,
    /// The check of the catalogue with this id failed.
    Traffic(String),
}

impl SymptomKind {
    pub fn from_exchange(exchange: &Exchange) -> Self {
        match exchange.status.get_reason().map(|reason| reason.cause) {
            Some(Cause::Exit) => Self::Exit,
            Some(Cause::Timeout) => Self::Timeout,
            _ => Self::Response,
        }
    }
}

#[derive(Clone)]
pub struct Symptom {
    pub kind: SymptomKind,
    pub check: CheckDescription,
    pub level: Level,
    /// Distinguishes the causes of one check's failures in one tool.
    pub key: String,
    pub path: String,
    pub expected: String,
    pub observed: String,
    /// The `expect` of the reproducer's last call.
    pub assertion: Value,
    /// The server's SDK is the cause.
    pub is_inherited: bool,
}

impl Symptom {
    pub fn from_defect(defect: Defect, kind: SymptomKind) -> Self {
        Self {
            kind,
            check: defect.check.into(),
            level: defect.level,
            key: defect.key,
            path: defect.path,
            expected: defect.expected,
            observed: defect.observed,
            assertion: defect.assertion,
            is_inherited: false,
        }
    }

    pub fn has_same_cause(&self, other: &Self) -> bool {
        self.check.id == other.check.id && self.key == other.key
    }
}

/// Returns the lines of `exchange`, followed by the end of the server's stderr.
pub fn render_evidence(transcript: &Transcript, exchange: usize) -> Vec<String> {
    let stderr_lines: Vec<_> = transcript
        .stderr
        .lines()
        .filter(|line| !line.trim().is_empty())
        .collect();
    let last_lines = &stderr_lines[stderr_lines.len().saturating_sub(MAX_STDERR_LINES)..];

    let mut lines = transcript.render_exchange(exchange);
    lines.extend(last_lines.iter().map(|line| format!("stderr: {line}")));
    lines
}
