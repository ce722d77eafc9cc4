//! Why a client invocation ended.

use std::fmt;
use std::process::ExitStatus;
use std::time::Duration;

use humantime::format_duration;
use mcproof_wire::process::extract_error_summary;

use crate::transcript::Cause;

pub enum StopReason {
    Exited(Option<ExitStatus>),
    /// The client sent nothing for this duration.
    Idle(Duration),
    /// The invocation exceeded this total duration.
    TimeLimit(Duration),
    TrafficLimit,
}

impl StopReason {
    /// Returns the exit code if the client exited normally, and not because of a signal.
    pub fn get_exit_code(&self) -> Option<i32> {
        match self {
            Self::Exited(Some(status)) => status.code(),
            _ => None,
        }
    }

    pub fn is_crash(&self) -> bool {
        matches!(self, Self::Exited(_)) && self.get_exit_code() != Some(0)
    }

    /// Returns the cause with which to block unfinished checks, if one of mcproof's limits stopped
    /// the client.
    pub fn get_limit_cause(&self) -> Option<Cause> {
        match self {
            Self::TimeLimit(_) => Some(Cause::Timeout),
            Self::TrafficLimit => Some(Cause::LimitExceeded),
            Self::Exited(_) | Self::Idle(_) => None,
        }
    }
}

impl fmt::Display for StopReason {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Exited(Some(status)) => write!(formatter, "the client ended with {status}"),
            Self::Exited(None) => formatter.write_str("the client ended"),
            Self::Idle(duration) => write!(
                formatter,
                "the client sent nothing for {}",
                format_duration(*duration)
            ),
            Self::TimeLimit(limit) => {
                write!(
                    formatter,
                    "the client ran for longer than the limit of {}",
                    format_duration(*limit)
                )
            }
            Self::TrafficLimit => formatter.write_str(
                "the client sent over 10,000 requests, lines and messages, or more than the 320 \
                 MiB that a run keeps",
            ),
        }
    }
}

/// Returns the error in the client's `stderr` as a suffix for a stop reason, or an empty string.
pub fn summarize_stderr(stderr: &str) -> String {
    // A client written for the official conformance runner prints "unknown scenario", and then the
    // scenarios that it supports.
    let summary = match stderr
        .lines()
        .rfind(|line| line.to_lowercase().contains("unknown scenario"))
    {
        Some(line) => Some(line.trim().to_owned()),
        None => extract_error_summary(stderr),
    };
    summary.map_or_default(|summary| format!(", saying: {summary}"))
}
