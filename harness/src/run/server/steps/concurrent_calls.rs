//! The action `call-concurrently`: sends tool calls one at a time, and then all at once.

use serde_json::Value;

use crate::load::steps::WaitMode;
use crate::run::server::context::is_access_error;
use crate::run::server::session::{Session, wait_for_exchange};
use crate::run::server::variables::Variables;
use crate::transcript::{Cause, Label, SkipReason, find_interferences, get_array_items};

/// The number of rounds if the results differ when the calls overlap. Repetition distinguishes
/// interference from a tool whose result changes by itself. Otherwise there is one round.
const MAX_ROUNDS: usize = 5;

/// Returns the first exchange that got no response, or else the last exchange.
pub async fn call_concurrently(
    session: &mut Session,
    label: Label,
    variables: &Variables,
) -> Result<usize, SkipReason> {
    let calls = get_array_items(variables.get("concurrent-calls")?);
    let mut last_exchange = None;

    for _ in 0..MAX_ROUNDS {
        for params in calls {
            let exchange = session
                .send_request(label.clone(), "tools/call", params.clone())
                .await;
            if let Some(reason) = session.transcript.exchanges[exchange].status.get_reason() {
                let reason = reason.add_context("a call that was sent alone got no response");
                return Err(SkipReason::blocked(reason));
            }
            if has_access_error(session, exchange) {
                let message = "a call returned an authentication or quota error";
                return Err(SkipReason::blocked(Cause::CallBudget.with_message(message)));
            }
        }

        let exchanges = send_overlapping_calls(session, &label, calls).await;
        if let Some(unanswered) = exchanges.iter().find(|call| !is_answered(session, **call)) {
            return Ok(*unanswered);
        }
        last_exchange = exchanges.last().copied();

        let is_limited = exchanges
            .iter()
            .any(|call| has_access_error(session, *call));
        if is_limited || find_interferences(&session.transcript, &label).is_empty() {
            break;
        }
    }
    last_exchange.ok_or(SkipReason::not_applicable("there is no call to send"))
}

async fn send_overlapping_calls(
    session: &mut Session,
    label: &Label,
    calls: &[Value],
) -> Vec<usize> {
    let mut exchanges = Vec::new();
    for params in calls {
        let request = session.build_request(label.clone(), "tools/call", params.clone());
        exchanges.push(session.send(request));
    }

    for exchange in &exchanges {
        wait_for_exchange(session, *exchange, WaitMode::Reply).await;
        // One timeout decides the step, so the other calls are not awaited.
        if !is_answered(session, *exchange) {
            break;
        }
    }
    exchanges
}

fn has_access_error(session: &Session, exchange: usize) -> bool {
    let error = &session.transcript.get_response(exchange)["error"];
    is_access_error(error, session.transcript.get_result(exchange))
}

fn is_answered(session: &Session, exchange: usize) -> bool {
    let status = &session.transcript.exchanges[exchange].status;
    status.get_reason().is_none()
}
