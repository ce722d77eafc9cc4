//! The HTTP status and the response's id decide whether a rejected call is sent again. The error's
//! text does not.

use http::StatusCode;
use mcproof_wire::lock;

use super::*;

async fn connect_to_mock() -> (MockServer, TestClient) {
    let mock = MockServer::start(LEGACY).await;
    let mut client = GatewayFixture::with_servers(json!({"m": mock.build_streamable_entry()}))
        .connect_in_direct_mode(LEGACY)
        .await;
    client.list_tools().await;
    (mock, client)
}

/// Answers the next `count` POSTs with `status`, and an error that has their id.
fn fail_requests(mock: &MockServer, status: StatusCode, count: usize, message: &str) {
    *lock(&mock.service.queued_responses) = vec![
        (
            status,
            json!({"error": {"code": -32000, "message": message}})
        );
        count
    ];
}

#[tokio::test]
async fn error_with_the_request_id_is_relayed() {
    for status in [StatusCode::BAD_REQUEST, StatusCode::NOT_FOUND] {
        let (mock, mut client) = connect_to_mock().await;
        fail_requests(&mock, status, 1, "Unknown browser session");
        assert_eq!(
            get_error_message(&client.call_tool("mirror", json!({})).await),
            "Unknown browser session"
        );
        assert_eq!(mock.count_events("tools/call"), 0);

        assert!(client.call_tool("mirror", json!({})).await["result"].is_object());
        assert_eq!(mock.count_events("initialize"), 1);
    }
}

#[tokio::test]
async fn session_is_replaced_if_ping_gets_the_same_error() {
    let (mock, mut client) = connect_to_mock().await;
    fail_requests(&mock, StatusCode::NOT_FOUND, 2, "Gone");
    assert!(client.call_tool("mirror", json!({})).await["result"].is_object());
    assert_eq!(
        (
            mock.count_events("initialize"),
            mock.count_events("tools/call")
        ),
        (2, 1)
    );

    // With 400 the call may have run, so only the next one uses a new session.
    client.list_tools().await;
    fail_requests(&mock, StatusCode::BAD_REQUEST, 2, "Gone");
    assert_eq!(
        get_error_message(&client.call_tool("mirror", json!({})).await),
        "Gone"
    );
    assert!(client.call_tool("mirror", json!({})).await["result"].is_object());
    assert_eq!(
        (
            mock.count_events("initialize"),
            mock.count_events("tools/call")
        ),
        (3, 2)
    );
}

#[tokio::test]
async fn result_with_the_request_id_is_relayed_for_any_http_status() {
    let (mock, mut client) = connect_to_mock().await;
    let result = json!({"content": [{"type": "text", "text": "No such row"}], "isError": true});
    lock(&mock.service.queued_responses).push((StatusCode::NOT_FOUND, json!({"result": result})));
    assert_eq!(
        client.call_tool("mirror", json!({})).await["result"],
        result
    );
    assert_eq!(
        (
            mock.count_events("initialize"),
            mock.count_events("tools/call")
        ),
        (1, 0)
    );
}
