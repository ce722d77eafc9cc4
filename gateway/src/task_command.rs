//! A task's id, and the commands that one gateway can send another about that task.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use mcproof_wire::RawJson;
use serde::{Deserialize, Serialize};

const EXPIRY_HEX_DIGITS: usize = 12;
const RANDOM_ID_HEX_DIGITS: usize = 32;

/// A client's `tasks/cancel` or `tasks/update`, for a running task.
#[derive(Debug, Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum TaskCommand {
    Cancel,
    /// The validated `inputResponses`.
    #[serde(rename = "answer")]
    ProvideInput(RawJson),
}

pub fn get_unix_millis() -> u64 {
    SystemTime::now()
        .duration_since(UNIX_EPOCH)
        .unwrap_or_default()
        .as_millis() as u64
}

/// Returns 32 hexadecimal digits, with 122 random bits.
pub fn generate_random_id() -> String {
    uuid::Uuid::new_v4().simple().to_string()
}

/// Returns whether `text` has the form that [`generate_random_id`] returns.
pub fn is_random_id(text: &str) -> bool {
    is_lowercase_hex(text, RANDOM_ID_HEX_DIGITS)
}

fn is_lowercase_hex(text: &str, length: usize) -> bool {
    text.len() == length
        && text
            .bytes()
            .all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'))
}

/// `EXPIRY-RANDOM`, in hexadecimal. With the expiry in the id, a store finds expired tasks without
/// reading them.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Deserialize, Serialize)]
pub struct TaskId(String);

impl TaskId {
    pub fn with_expiry(unix_millis: u64) -> Self {
        Self(format!(
            "{unix_millis:0EXPIRY_HEX_DIGITS$x}-{}",
            generate_random_id()
        ))
    }

    /// Accepts only the exact form of an id, so the result is safe to use in a file name.
    pub fn parse(text: &str) -> Option<Self> {
        let (expiry, random_id) = text.split_once('-')?;
        (is_lowercase_hex(expiry, EXPIRY_HEX_DIGITS) && is_random_id(random_id))
            .then(|| Self(text.into()))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// Returns the expiry time in Unix milliseconds.
    pub fn get_expiry(&self) -> u64 {
        self.0
            .get(..EXPIRY_HEX_DIGITS)
            .and_then(|expiry| u64::from_str_radix(expiry, 16).ok())
            .unwrap_or_default()
    }

    pub fn get_remaining_lifetime(&self) -> Duration {
        Duration::from_millis(self.get_expiry().saturating_sub(get_unix_millis()))
    }
}
