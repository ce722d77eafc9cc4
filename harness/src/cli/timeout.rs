//! The `--timeout` flag.

use std::time::Duration;

/// [`crate::run::server::DEFAULT_TIMEOUT`], as the help shows it.
pub const DEFAULT_TIMEOUT_TEXT: &str = "5s";
const MAX_TIMEOUT: Duration = Duration::from_secs(3600);

#[derive(Debug, thiserror::Error)]
pub enum TimeoutError {
    #[error("{0}; write it as 5s or 500ms")]
    Syntax(humantime::DurationError),
    #[error("it must be above zero and at most 1h")]
    OutOfRange,
}

/// Parses a duration such as `5s` or `500ms`, or a number of seconds.
pub fn parse_timeout(text: &str) -> Result<Duration, TimeoutError> {
    let timeout = match text.parse().map(Duration::try_from_secs_f64) {
        Ok(Ok(timeout)) => timeout,
        _ => humantime::parse_duration(text).map_err(TimeoutError::Syntax)?,
    };

    if timeout.is_zero() || timeout > MAX_TIMEOUT {
        return Err(TimeoutError::OutOfRange);
    }
    Ok(timeout)
}

/// Returns the flag that repeats `timeout` in a rerun command, unless it is the default.
pub fn render_timeout_flag(timeout: Duration) -> Option<String> {
    (timeout != crate::run::server::DEFAULT_TIMEOUT)
        .then(|| format!("--timeout {}ms", timeout.as_millis()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_default_in_the_help_is_the_default_of_the_library() {
        assert_eq!(
            parse_timeout(DEFAULT_TIMEOUT_TEXT).unwrap(),
            crate::run::server::DEFAULT_TIMEOUT
        );
    }
}
