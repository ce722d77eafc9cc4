//! Tests of reconnecting, the session pool, timeouts and attribution, with paused time.

use std::assert_matches;
use std::sync::Arc;
use std::time::Duration;

use mcproof_wire::transport::server::OutboundSender;
use mcproof_wire::{RawJson, RawObject, Revision};
use serde_json::{Value, json};
use tokio::time::{Instant, sleep};

use super::pool::IDLE_TIMEOUT;
use super::server_request::REJECTION_DELAY;
use super::session_state::{MIN_STABLE_DURATION, SessionState};
use super::test_support::*;
use super::{
    Connection, Exchange, ExchangeEvent, OutgoingRequest, RequestFailure, ServerError, StateLoss,
};
use crate::request_context::{ClientCapabilities, RequestContext};
use crate::server_error::CloseReason;

const LEGACY: Revision = Revision::NEWEST_LEGACY;
const SECOND: Duration = Duration::from_secs(1);
const MINUTE: Duration = Duration::from_secs(60);

fn start_call(connection: &Arc<Connection>, caller: &RequestContext) -> Exchange {
    let params = RawObject::default();
    Exchange::start(
        connection,
        OutgoingRequest {
            caller: Some(caller),
            ..OutgoingRequest::new("tools/call", &params)
        },
    )
}

/// Connects `principal`, and makes one call, after which the session may have state.
fn connect_and_call(server: &UnresponsiveServer, principal: &str) -> Arc<Connection> {
    let connection = server.connect(principal, LEGACY);
    start_call(&connection, &create_caller(principal));
    connection
}

fn get_close_reason(connection: &Connection) -> Option<CloseReason> {
    match connection.state_loss.get()? {
        StateLoss::ClosedByGateway(reason) => Some(*reason),
        StateLoss::ProcessExited | StateLoss::HttpSessionEnded => None,
    }
}

fn build_progress(progress: u32) -> Value {
    json!({
        "method": "notifications/progress",
        "params": {"progressToken": 1, "progress": progress},
    })
}

fn build_log_message(level: &str) -> Value {
    json!({"method": "notifications/message", "params": {"level": level, "data": "text"}})
}

#[tokio::test(start_paused = true)]
async fn requests_wait_for_a_short_backoff_and_fail_during_a_long_one() {
    let server = create_server(json!({"command": "mcproof-no-such-program"}));
    let session = server.get_session(&create_caller("a")).unwrap();
    let connect = async || session.get_or_connect().await.err().unwrap().into_cause();

    for expected_delay_ms in [0, 0, 250, 500, 1000] {
        let started_at = Instant::now();
        let cause = connect().await;
        assert!(
            cause
                .to_string()
                .starts_with("cannot start `mcproof-no-such-program`"),
            "{cause}"
        );
        assert_eq!(started_at.elapsed().as_millis(), expected_delay_ms);
    }
    assert_matches!(connect().await, ServerError::BackingOff { delay, .. } if delay == 2 * SECOND);
    assert_eq!(server.metrics.connection_attempts.get(), 5);
    assert_eq!(server.get_health(), "down");

    sleep(2 * SECOND).await;
    connect().await;
    assert_eq!(server.metrics.connection_attempts.get(), 6);
}

#[tokio::test(start_paused = true)]
async fn concurrent_requests_share_one_attempt_to_connect() {
    let server = create_server(json!({"command": "mcproof-no-such-program"}));
    let session = server.get_session(&create_caller("a")).unwrap();

    let (first, second) = tokio::join!(session.get_or_connect(), session.get_or_connect());
    assert!(first.is_err() && second.is_err());
    assert_eq!(server.metrics.connection_attempts.get(), 1);
}

#[tokio::test(start_paused = true)]
async fn only_a_stable_connection_resets_the_backoff() {
    for (lifetime, expected_delay) in [
        (SECOND, SECOND / 2),
        (MIN_STABLE_DURATION + SECOND, Duration::ZERO),
    ] {
        let server = UnresponsiveServer::new(json!({}));
        let mut state = SessionState::new(ClientCapabilities::default());
        state.record_connect_failure(&ServerError::ConnectionEnded);
        state.record_connect_failure(&ServerError::ConnectionEnded);

        let connection = server.connect("a", LEGACY);
        sleep(lifetime).await;
        connection.mark_ended(&ServerError::ConnectionEnded);
        state.connection = Some(connection);
        state.take_ended_connection();
        assert_eq!(state.get_reconnect_delay().unwrap(), expected_delay);
    }
}

#[tokio::test(start_paused = true)]
async fn session_is_closed_after_the_idle_timeout_unless_it_is_in_use() {
    let server = UnresponsiveServer::new(json!({}));
    let idle_connection = server.connect("idle", LEGACY);
    let busy_connection = server.connect("busy", LEGACY);
    let recent_connection = server.connect("recent", LEGACY);
    let _busy_session = server.server.get_session(&create_caller("busy")).unwrap();

    sleep(IDLE_TIMEOUT - SECOND).await;
    server.server.get_session(&create_caller("recent")).unwrap();
    server.server.close_idle_sessions();
    assert!(idle_connection.is_open());

    sleep(SECOND).await;
    server.server.close_idle_sessions();
    assert_eq!(get_close_reason(&idle_connection), Some(CloseReason::Idle));
    assert!(busy_connection.is_open() && recent_connection.is_open());
}

#[tokio::test(start_paused = true)]
async fn full_pool_evicts_the_least_recently_used_session() {
    let server = UnresponsiveServer::new(json!({"maxConnections": 2}));
    let first_connection = connect_and_call(&server, "first");
    let second_connection = connect_and_call(&server, "second");
    sleep(SECOND).await;
    server.server.get_session(&create_caller("first")).unwrap();

    server.connect("third", LEGACY);
    assert!(first_connection.is_open());
    assert_eq!(
        get_close_reason(&second_connection),
        Some(CloseReason::Evicted)
    );
}

#[tokio::test(start_paused = true)]
async fn full_pool_evicts_a_session_without_state_before_an_older_one() {
    let server = UnresponsiveServer::new(json!({"maxConnections": 2}));
    let stateful_connection = connect_and_call(&server, "stateful");
    sleep(MINUTE).await;
    let unused_connection = server.connect("unused", LEGACY);

    server.connect("new", LEGACY);
    assert!(stateful_connection.is_open());
    assert_eq!(
        get_close_reason(&unused_connection),
        Some(CloseReason::Evicted)
    );
}

#[tokio::test(start_paused = true)]
async fn full_pool_rejects_a_caller_while_the_only_session_of_another_is_in_use() {
    let server = UnresponsiveServer::new(json!({"maxConnections": 1}));
    let connection = connect_and_call(&server, "busy");
    let _busy_session = server.server.get_session(&create_caller("busy")).unwrap();

    let failure = server
        .server
        .get_session(&create_caller("new"))
        .err()
        .unwrap();
    assert_matches!(
        failure,
        RequestFailure::NotRun(ServerError::PoolFull { max_connections: 1 })
    );
    assert!(connection.is_open());
}

#[tokio::test(start_paused = true)]
async fn progress_extends_the_idle_timeout_by_one_period() {
    let server = UnresponsiveServer::new(json!({}));
    let connection = server.connect("a", LEGACY);
    let mut exchange = start_call(&connection, &create_caller("a"));
    let started_at = Instant::now();

    receive_message(&connection, build_progress(1));
    let failure = exchange.wait_for_response(MINUTE).await.unwrap_err();
    assert_matches!(
        failure,
        RequestFailure::MayHaveRun(ServerError::ResponseTimeout(_))
    );
    assert_eq!(started_at.elapsed(), 2 * MINUTE);
}

#[tokio::test(start_paused = true)]
async fn progress_does_not_extend_a_call_past_its_maximum_duration() {
    let server = UnresponsiveServer::new(json!({"maxCallMs": 90_000}));
    let connection = server.connect("a", LEGACY);
    let mut exchange = start_call(&connection, &create_caller("a"));
    let started_at = Instant::now();

    receive_message(&connection, build_progress(1));
    let failure = exchange.wait_for_response(MINUTE).await.unwrap_err();
    assert_matches!(
        failure,
        RequestFailure::MayHaveRun(ServerError::MaxCallDurationExceeded(_))
    );
    assert_eq!(started_at.elapsed(), 90 * SECOND);
}

#[tokio::test(start_paused = true)]
async fn only_increasing_progress_is_forwarded_with_the_token_of_the_caller() {
    let server = UnresponsiveServer::new(json!({}));
    let connection = server.connect("a", LEGACY);
    let (outbound, mut notifications) = OutboundSender::new();
    let caller = RequestContext {
        outbound,
        progress_token: Some(RawJson::from_value("token")),
        ..create_caller("a")
    };
    let _exchange = start_call(&connection, &caller);

    for progress in [2, 1, 2, 3] {
        receive_message(&connection, build_progress(progress));
    }
    for expected_progress in [2, 3] {
        let notification: Value =
            serde_json::from_slice(&notifications.try_recv().unwrap().bytes).unwrap();
        assert_eq!(
            notification["params"],
            json!({"progressToken": "token", "progress": expected_progress})
        );
    }
    assert!(notifications.try_recv().is_err());
}

#[tokio::test(start_paused = true)]
async fn closing_fails_a_call_in_flight_as_possibly_run_and_a_later_one_as_not_run() {
    let server = UnresponsiveServer::new(json!({}));
    let connection = server.connect("a", LEGACY);
    let mut earlier_call = start_call(&connection, &create_caller("a"));
    connection.close_in_background(CloseReason::Evicted);
    let mut later_call = start_call(&connection, &create_caller("a"));

    assert_matches!(
        earlier_call.wait_for_response(MINUTE).await,
        Err(RequestFailure::MayHaveRun(_))
    );
    assert_matches!(
        later_call.wait_for_response(MINUTE).await,
        Err(RequestFailure::NotRun(_))
    );
}

#[tokio::test(start_paused = true)]
async fn log_message_reaches_a_call_whose_level_includes_it_until_another_caller_uses_the_connection()
 {
    let server = UnresponsiveServer::new(json!({}));
    let connection = server.connect("a", LEGACY);
    let (outbound, mut notifications) = OutboundSender::new();
    let log_threshold = mcproof_wire::protocol::method::get_log_severity("warning");
    let _call_with_level = start_call(
        &connection,
        &RequestContext {
            outbound,
            log_threshold,
            ..create_caller("a")
        },
    );
    let _newer_call_without_level = start_call(&connection, &create_caller("a"));

    receive_message(&connection, build_log_message("info"));
    assert!(notifications.try_recv().is_err());
    receive_message(&connection, build_log_message("error"));
    assert!(notifications.try_recv().is_ok());

    let _other_call = start_call(&connection, &create_caller("b"));
    receive_message(&connection, build_log_message("error"));
    assert!(notifications.try_recv().is_err());
}

#[tokio::test(start_paused = true)]
async fn input_request_moves_to_another_call_and_is_rejected_after_the_last_one() {
    let server = UnresponsiveServer::new(json!({}));
    let connection = server.connect("a", LEGACY);
    let mut older_call = start_call(&connection, &create_caller("a"));
    let newer_call = start_call(&connection, &create_caller("a"));

    receive_message(&connection, build_elicitation_request());
    assert!(older_call.try_next_event().is_none());

    drop(newer_call);
    let Some(ExchangeEvent::InputRequested(request)) = older_call.try_next_event() else {
        panic!("the request did not move to the older call");
    };
    assert_eq!(request.method, "elicitation/create");

    drop(older_call);
    drop(request);
    sleep(REJECTION_DELAY / 2).await;
    assert_eq!(count_server_requests(&connection), 1);
    sleep(REJECTION_DELAY).await;
    assert_eq!(count_server_requests(&connection), 0);
}

#[tokio::test(start_paused = true)]
async fn input_request_is_rejected_while_two_callers_have_calls() {
    let server = UnresponsiveServer::new(json!({}));
    let connection = server.connect("a", LEGACY);
    let mut calls = ["a", "b"].map(|principal| start_call(&connection, &create_caller(principal)));

    receive_message(&connection, build_elicitation_request());
    assert_eq!(count_server_requests(&connection), 0);
    assert!(calls.iter_mut().all(|call| call.try_next_event().is_none()));
}
