//! `maxConnections` is shared fairly between principals, and a caller whose session is evicted is
//! notified.

use super::*;

fn configure_limit(server: &StatefulServer, max_connections: usize) -> GatewayFixture {
    let mut entry = server.build_sse_entry();
    entry["maxConnections"] = max_connections.into();
    configure_with_tokens(entry)
}

#[tokio::test]
async fn idle_sessions_of_one_token_do_not_block_another_token() {
    let server = StatefulServer::start(&[]).await;
    let fixture = configure_with_tokens(server.build_sse_entry());
    let gateway = fixture.start_http().await;
    let mut clients = Vec::new();
    for _ in 0..16 {
        clients.push(connect_as(&gateway, "a", LEGACY).await);
        add_name(clients.last_mut().unwrap(), "old").await;
    }

    let mut new_client = connect_as(&gateway, "b", LEGACY).await;
    assert_eq!(add_name(&mut new_client, "b").await, "b");
    assert_eq!(add_name(&mut clients[1], "new").await, "new old");

    // The least recently used session was closed. Its caller learns of the loss when a connection
    // becomes available.
    assert!(
        get_error_message(&clients[0].call_tool("add", json!({"name": "new"})).await)
            .contains("`maxConnections`")
    );
    clients.pop();
    let response = wait_until("a connection", async || {
        Some(clients[0].call_tool("add", json!({"name": "new"})).await)
            .filter(|response| response["result"].is_object())
    })
    .await;
    assert!(
        get_result_text(&response)
            .contains("`maxConnections`. Any state from earlier calls is lost"),
        "{response}"
    );
    assert_eq!(add_name(&mut clients[0], "new").await, "new");
    assert_eq!(add_name(&mut new_client, "c").await, "b c");
}

#[tokio::test]
async fn busy_sessions_of_one_token_do_not_block_another_token() {
    let server = StatefulServer::start(&[]).await;
    let fixture = configure_limit(&server, 2);
    let gateway = fixture.start_http().await;
    let mut clients = Vec::new();
    for name in ["first", "second"] {
        let mut client = connect_as(&gateway, "a", LEGACY).await;
        let call = client.start_call("hold", json!({"name": name}));
        server.wait_for_event("held", name).await;
        clients.push((client, call));
    }
    assert_eq!(
        add_name(&mut connect_as(&gateway, "b", MODERN).await, "b").await,
        "b"
    );

    let [(first, first_call), (second, second_call)] = &mut clients[..] else {
        unreachable!()
    };
    assert!(
        get_error_message(&first.wait_for_response(*first_call).await)
            .contains("state from earlier calls is lost")
    );
    server.release_call("second");
    assert_eq!(
        get_result_text(&second.wait_for_response(*second_call).await),
        "second"
    );
}

#[tokio::test]
async fn token_with_a_session_cannot_evict_the_only_session_of_another_token() {
    let server = StatefulServer::start(&[]).await;
    let fixture = configure_limit(&server, 2);
    let gateway = fixture.start_http().await;
    let mut stateless_client = connect_as(&gateway, "b", MODERN).await;

    add_name(&mut stateless_client, "first").await;
    let mut session = connect_as(&gateway, "a", LEGACY).await;
    add_name(&mut session, "a").await;

    let response = connect_as(&gateway, "a", LEGACY)
        .await
        .call_tool("add", json!({"name": "a"}))
        .await;
    assert!(get_error_message(&response).contains("`maxConnections`"));
    assert_eq!(
        add_name(&mut stateless_client, "second").await,
        "first second"
    );
}

#[tokio::test]
async fn session_without_calls_is_evicted_first_and_reports_no_state_loss() {
    let server = StatefulServer::start(&[]).await;
    let fixture = configure_limit(&server, 2);
    let gateway = fixture.start_http().await;
    let mut stateful_client = connect_as(&gateway, "a", MODERN).await;

    add_name(&mut stateful_client, "first").await;
    let mut listing_clients = [
        connect_as(&gateway, "b", LEGACY).await,
        connect_as(&gateway, "c", LEGACY).await,
    ];
    for client in &mut listing_clients {
        assert_eq!(client.list_tools().await.as_array().unwrap().len(), 4);
    }
    assert_eq!(add_name(&mut listing_clients[0], "b").await, "b");
    assert_eq!(
        add_name(&mut stateful_client, "second").await,
        "first second"
    );
}
