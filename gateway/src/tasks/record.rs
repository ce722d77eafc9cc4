//! The record of one task: its stored form, and its form in protocol messages.

use std::time::{Duration, UNIX_EPOCH};

use mcproof_wire::transport::server::Principal;
use mcproof_wire::{RawJson, RawObject, RpcError};
use serde::{Deserialize, Serialize};

use crate::task_command::{TaskId, get_unix_millis, is_random_id};

/// The version of the stored form.
pub const FORMAT: u32 = 1;
const INTERRUPTED_MESSAGE: &str =
    "The gateway stopped before the task ended. The call may have run, and was not sent again";
/// The start of the year 10000, which RFC 3339 cannot represent.
const MAX_UNIX_MILLIS: u64 = 253_402_300_800_000;
const MIN_POLL_INTERVAL_MS: u64 = 20;
const MAX_POLL_INTERVAL_MS: u64 = 2000;

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum RecordError {
    #[error("it has format {0}, and this mcproof reads format {FORMAT}")]
    UnsupportedFormat(u32),
    /// The message omits serde's error, which could quote the record.
    #[error("it is corrupt at column {column}")]
    InvalidJson { column: usize },
    #[error("it is corrupt: its id, gateway or dates are wrong")]
    InvalidFields,
}

/// The status of a task. Each payload has the exact bytes that the gateway received.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum TaskState {
    Working,
    InputRequired(RawJson),
    Completed(RawJson),
    Failed(RawJson),
    Cancelled,
}

impl TaskState {
    pub fn from_error_message(message: impl AsRef<str>) -> Self {
        Self::Failed(RpcError::internal(message).0)
    }

    pub fn is_final(&self) -> bool {
        !matches!(self, Self::Working | Self::InputRequired(_))
    }

    /// Returns the value of `status`.
    fn as_str(&self) -> &'static str {
        match self {
            Self::Working => "working",
            Self::InputRequired(_) => "input_required",
            Self::Completed(_) => "completed",
            Self::Failed(_) => "failed",
            Self::Cancelled => "cancelled",
        }
    }
}

/// The stored state of a task. It has nothing from the request, so the call can never be repeated
/// from a record. Times are Unix milliseconds.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
pub struct TaskRecord {
    format: u32,
    pub id: TaskId,
    /// The name of the bearer token that created the task.
    owner: Option<String>,
    /// The name of the gateway process that runs the task.
    pub runner: String,
    #[serde(rename = "created")]
    created_at: u64,
    #[serde(rename = "updated")]
    pub updated_at: u64,
    #[serde(rename = "note")]
    pub status_message: Option<String>,
    pub state: TaskState,
}

impl TaskRecord {
    pub fn new(owner: &Principal, runner: &str, lifetime: Duration) -> Self {
        let created_at = get_unix_millis();
        Self {
            format: FORMAT,
            id: TaskId::with_expiry(created_at + lifetime.as_millis() as u64),
            owner: owner.0.as_deref().map(String::from),
            runner: runner.into(),
            created_at,
            updated_at: created_at,
            status_message: None,
            state: TaskState::Working,
        }
    }

    /// Parses the stored form of the task `id`.
    pub fn parse(id: &TaskId, bytes: &[u8]) -> Result<Self, RecordError> {
        #[derive(Deserialize)]
        struct FormatOnly {
            format: u32,
        }

        let record: Self =
            serde_json::from_slice(bytes).map_err(|error| match serde_json::from_slice(bytes) {
                Ok(FormatOnly { format }) if format != FORMAT => {
                    RecordError::UnsupportedFormat(format)
                }
                _ => RecordError::InvalidJson {
                    column: error.column(),
                },
            })?;
        if record.format != FORMAT {
            return Err(RecordError::UnsupportedFormat(record.format));
        }

        let has_valid_dates = record.created_at.max(record.updated_at) < MAX_UNIX_MILLIS;
        if record.id != *id || !is_random_id(&record.runner) || !has_valid_dates {
            return Err(RecordError::InvalidFields);
        }
        Ok(record)
    }

    /// Marks an unfinished task as failed, because its gateway has stopped.
    pub fn into_interrupted(self) -> Self {
        if self.state.is_final() {
            return self;
        }
        Self {
            state: TaskState::from_error_message(INTERRUPTED_MESSAGE),
            status_message: None,
            ..self
        }
    }

    pub fn belongs_to(&self, principal: &Principal) -> bool {
        self.owner.as_deref() == principal.0.as_deref()
    }

    /// Returns the task without its payload, as in a handle.
    pub fn to_summary(&self) -> RawObject {
        let mut task = RawObject::default()
            .with("taskId", RawJson::from_value(&self.id))
            .with("status", RawJson::from_value(self.state.as_str()))
            .with("createdAt", format_date(self.created_at))
            .with("lastUpdatedAt", format_date(self.updated_at))
            .with(
                "ttlMs",
                RawJson::from_value(&self.id.get_expiry().saturating_sub(self.created_at)),
            );

        let status_message = match (&self.status_message, &self.state) {
            (Some(message), _) => Some(RawJson::from_value(message)),
            (None, TaskState::Failed(error)) => error.get("message"),
            (None, _) => None,
        };
        if let Some(message) = status_message {
            task.set("statusMessage", message);
        }

        if !self.state.is_final() {
            // The interval is a quarter of the time since the last update, so polling adds little
            // latency to a short call.
            let elapsed_ms = get_unix_millis().saturating_sub(self.updated_at);
            let interval_ms = (elapsed_ms / 4).clamp(MIN_POLL_INTERVAL_MS, MAX_POLL_INTERVAL_MS);
            task.set("pollIntervalMs", RawJson::from_value(&interval_ms));
        }
        task
    }

    /// Returns the task with its payload, as in `tasks/get` and `notifications/tasks`.
    pub fn to_details(&self) -> RawObject {
        let summary = self.to_summary();
        match &self.state {
            TaskState::Working | TaskState::Cancelled => summary,
            TaskState::InputRequired(requests) => summary.with("inputRequests", requests.clone()),
            TaskState::Completed(result) => summary.with("result", result.clone()),
            TaskState::Failed(error) => summary.with("error", error.clone()),
        }
    }
}

fn format_date(unix_millis: u64) -> RawJson {
    let time = UNIX_EPOCH + Duration::from_millis(unix_millis);
    RawJson::from_value(&humantime::format_rfc3339_millis(time).to_string())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::task_command::generate_random_id;

    #[test]
    fn record_keeps_its_payload_and_truncated_copies_are_rejected() {
        let mut record = TaskRecord::new(
            &Principal::default(),
            &generate_random_id(),
            Duration::from_secs(1),
        );
        record.state = TaskState::Completed(
            RawJson::parse(&r#"{"n": 1.10e400,"s":"\u00e9\ud800"}"#.into()).unwrap(),
        );
        let bytes = serde_json::to_vec(&record).unwrap();

        assert_eq!(TaskRecord::parse(&record.id, &bytes), Ok(record.clone()));
        assert!(
            (0..bytes.len()).all(|length| TaskRecord::parse(&record.id, &bytes[..length]).is_err())
        );
        assert_eq!(
            TaskRecord::parse(&record.id, br#"{"format":2}"#),
            Err(RecordError::UnsupportedFormat(2))
        );
    }
}
