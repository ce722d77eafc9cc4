//! Completes a request that returns `input_required` in a stateless revision, by answering it and
//! retrying.

use mcproof_wire::Transport;
use mcproof_wire::protocol::method::get_subject_parameter;
use serde_json::Value;

use super::Session;
use super::control::send_control_request_after;
use crate::mcp_client::build_retry_params;
use crate::transcript::{ExchangeStatus, Label};

const MAX_INPUT_ROUNDS: usize = 8;

/// Sends a request, and retries it for as long as the server requests input. Returns the index of
/// the last exchange.
pub async fn request_with_input_rounds(
    session: &mut Session,
    label: Label,
    method: &str,
    params: Value,
) -> usize {
    let is_first_call = label == Label::Call;
    let first_exchange = session
        .send_request(label.clone(), method, params.clone())
        .await;
    let last_exchange = answer_input_rounds(session, label, method, &params, first_exchange).await;

    // A tool may respond, and leave a subprocess that reads stdin or terminates the server. The
    // control request keeps that failure from being attributed to the next request.
    let is_completed =
        session.transcript.exchanges[last_exchange].status == ExchangeStatus::Completed;
    if is_first_call && is_completed && session.transport == Transport::Stdio {
        send_control_request_after(session, last_exchange).await;
    }
    last_exchange
}

/// Retries the request of `exchange` for as long as the server requests input. Returns the index of
/// the last exchange.
pub async fn answer_input_rounds(
    session: &mut Session,
    label: Label,
    method: &str,
    params: &Value,
    mut exchange: usize,
) -> usize {
    let can_request_input = session.revision.is_modern() && get_subject_parameter(method).is_some();
    for _ in 0..MAX_INPUT_ROUNDS {
        let result = session.transcript.get_result(exchange);
        if !can_request_input || result["resultType"] != "input_required" {
            break;
        }

        let answer_request =
            |method: &str, params: &Value| session.responder.answer_request(method, params).ok();
        let Some(retry_params) = build_retry_params(params, result, answer_request) else {
            break;
        };
        exchange = session
            .send_request(label.clone(), method, retry_params)
            .await;
    }
    exchange
}
