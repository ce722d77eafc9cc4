//! The values that `run` uses in its requests and that `evaluate` needs to interpret the responses.

use std::time::Duration;

/// The minimum duration of a tool call that can be cancelled without a race with its response.
pub const MIN_LONG_CALL_DURATION: Duration = Duration::from_millis(200);

/// The value of free-text arguments in boundary calls. If a tool echoes it, the echo shows whether
/// the server preserved the encoding.
pub const NON_ASCII_TEXT: &str = "mcproof-é世界";

/// The progress token of a call that is cancelled while it runs.
pub const CANCELLED_CALL_PROGRESS_TOKEN: &str = "cancelled";
