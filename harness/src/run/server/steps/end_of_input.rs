//! The action `close-input`: closes the server's stdin while a request is in flight.

use std::time::Duration;

use tokio::time::Instant;

use crate::run::server::session::Session;
use crate::run::server::variables::Variables;
use crate::transcript::{Cause, ExchangeStatus, SkipReason};

/// A server should exit promptly at the end of its input. So it may abandon a call that takes
/// longer than this, once it has waited this long.
const MIN_DRAIN_TIME: Duration = Duration::from_secs(1);

/// Closes stdin, and waits until `exchange` is answered or the server exits. Returns `exchange`.
pub async fn close_input(
    session: &mut Session,
    exchange: usize,
    variables: &Variables,
) -> Result<usize, SkipReason> {
    let call_milliseconds = variables
        .get("slowest-call.ms")
        .ok()
        .and_then(|milliseconds| milliseconds.as_u64());
    let call_duration = Duration::from_millis(call_milliseconds.unwrap_or_default());

    let start = Instant::now();
    session
        .close_input_and_wait(exchange, session.timeout + call_duration)
        .await?;

    let status = &mut session.transcript.exchanges[exchange].status;
    if !status.has_cause(Cause::Exit) {
        return Ok(exchange);
    }

    let has_drained = call_duration > MIN_DRAIN_TIME && start.elapsed() > MIN_DRAIN_TIME;

    // The exit was requested, so it is not a crash. The step evaluates only the missing response.
    *status = if has_drained {
        ExchangeStatus::Inconclusive(
            "the server waited for over 1 s before it abandoned a longer call".into(),
        )
    } else {
        ExchangeStatus::Completed
    };
    Ok(exchange)
}
