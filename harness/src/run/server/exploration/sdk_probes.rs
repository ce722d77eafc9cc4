//! Sends the *SDK probes*: requests whose error responses identify the server's SDK.

use mcproof_wire::protocol::method::ListKind;
use serde_json::Value;

use crate::load::sdks::SdkDatabase;
use crate::run::server::connection::ConnectionManager;
use crate::run::server::session::Session;
use crate::template::replace_variable;
use crate::transcript::{Cause, Label, collect_sdk_probe_outcomes, iter_offered_lists};

const LIST_METHOD_VARIABLE: &str = "list";

/// Sends the probes, and after a timeout retries them once with no other connection open. Otherwise
/// a busy machine would prevent the identification.
pub async fn send_sdk_probes_with_retry(
    connection: &mut ConnectionManager<'_>,
    handshake_result: &Value,
) {
    const RETRY_KEY: &str = "SDK probes";
    let retries = &connection.cell.run.retries;
    let Ok(session) = connection.get_live_session().await else {
        return;
    };
    send_sdk_probes(session, handshake_result).await;
    if !has_probe_timed_out(session) || retries.is_confirmed(RETRY_KEY) {
        return;
    }

    connection.close().await;
    let _guard = retries.lock.lock().await;
    if retries.is_confirmed(RETRY_KEY) {
        return;
    }
    let Ok(session) = connection.reconnect_with_control(true).await else {
        return;
    };
    send_sdk_probes(session, handshake_result).await;
    if has_probe_timed_out(session) {
        retries.confirm_failure(RETRY_KEY.into());
    }
}

fn has_probe_timed_out(session: &Session) -> bool {
    session
        .transcript
        .exchanges
        .iter()
        .any(|exchange| exchange.is_sdk_probe() && exchange.status.has_cause(Cause::Timeout))
}

/// Sends each probe only while the earlier responses match a known SDK, so a server with no such
/// SDK gets one request.
pub async fn send_sdk_probes(session: &mut Session, handshake_result: &Value) {
    let database = SdkDatabase::get_embedded();
    let list = iter_offered_lists(handshake_result)
        .next()
        .unwrap_or(ListKind::TOOLS);
    let previous_timeout_count = session.timeout_count;

    for (probe_id, probe) in &database.probes {
        let responses = collect_sdk_probe_outcomes(&session.transcript);
        if session.failure.is_some() || !database.needs_probe(probe_id, &responses) {
            continue;
        }
        let label = Label::from_sdk_probe_id(probe_id);
        let method = replace_variable(&probe.method, LIST_METHOD_VARIABLE, list.method);
        session
            .send_request(label, &method, probe.params.clone())
            .await;
    }

    // An unanswered probe must not count towards the limit after which a cell's checks are blocked.
    session.timeout_count = previous_timeout_count;
}
