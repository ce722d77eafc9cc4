//! What the gateway caches, for whom and for how long, and how `find` uses the cached lists.

use mcproof_wire::lock;
use mcproof_wire::transport::server::ChangeEvent;
use serde_json::{Value, json};

use crate::support::*;

async fn read_resource(client: &mut TestClient) -> Value {
    client
        .send_request("resources/read", json!({"uri": "mock:a"}))
        .await["result"]["contents"][0]["text"]
        .take()
}

#[tokio::test]
async fn meta_exposure_starts_only_the_server_that_is_needed() {
    let used = MockServer::start(MODERN).await;
    let unused = MockServer::start(MODERN).await;
    let mut client = GatewayFixture::with_servers(
        json!({"used": used.build_streamable_entry(), "unused": unused.build_streamable_entry()}),
    )
    .connect_in_meta_mode(LEGACY)
    .await;

    let tools = client.list_tools().await;
    assert_eq!(get_names(&tools), ["find", "run", "code"]);
    assert_eq!(tools[1]["annotations"]["destructiveHint"], true);
    assert_eq!(used.count_events("server/discover"), 0);

    client
        .call_tool("run", json!({"tool": "used:mirror"}))
        .await;
    assert_eq!(
        (
            used.count_events("server/discover"),
            unused.count_events("server/discover")
        ),
        (1, 0)
    );
}

#[tokio::test]
async fn find_supports_three_depths_and_pagination() {
    let mut client = GatewayFixture::with_servers(json!({"f": build_fixture_entry(&[])}))
        .connect_in_meta_mode(MODERN)
        .await;
    let list_keys = |found: &Value| {
        found["tools"][0]
            .as_object()
            .unwrap()
            .keys()
            .cloned()
            .collect::<Vec<_>>()
            .join(" ")
    };
    let mut find = async |depth: u8| {
        client
            .find_tools(json!({"description": "adds two numbers", "depth": depth}))
            .await
    };
    assert_eq!(list_keys(&find(0).await), "name");
    assert_eq!(list_keys(&find(1).await), "name description");

    let full_result = find(2).await;
    assert_eq!(
        list_keys(&full_result),
        "name description inputSchema outputSchema annotations"
    );
    assert_eq!(
        (&full_result["tools"][0]["name"], &full_result["ranking"]),
        (&json!("f:add"), &json!("lexical"))
    );

    let second = client.find_tools(json!({"limit": 2, "page": 2})).await;
    assert_eq!(
        (get_names(&second["tools"]), &second["total"]),
        (vec!["f:forecast", "f:media"], &json!(14))
    );
    assert_eq!(
        client.call_tool("find", json!({"depth": 3})).await["result"]["isError"],
        true
    );
}

#[tokio::test]
async fn list_is_cached_only_for_its_ttl() {
    for (lifetime, expected_fetch_count) in [(600_000, 1), (0, 3)] {
        let mock = MockServer::start(MODERN).await;
        *lock(&mock.service.tools) = vec![MockServer::build_tool("one", "")];
        *lock(&mock.service.cache_hints) = (lifetime, "public");
        let mut client = GatewayFixture::with_servers(json!({"m": mock.build_streamable_entry()}))
            .connect_in_direct_mode(MODERN)
            .await;

        for _ in 0..3 {
            let list = client.send_request("tools/list", json!({})).await["result"].take();
            assert!(list["ttlMs"].as_u64().unwrap() <= lifetime && list["cacheScope"] == "public");
        }
        assert_eq!(mock.count_events("tools/list"), expected_fetch_count);
    }
}

#[tokio::test]
async fn list_without_change_notifications_is_cached_only_if_long() {
    for (length, expected) in [(3, "new"), (5000, "t0")] {
        let mock = MockServer::start(LEGACY).await;
        *lock(&mock.service.capabilities) = json!({"tools": {}});
        *lock(&mock.service.tools) = (0..length)
            .map(|n| MockServer::build_tool(&format!("t{n}"), ""))
            .collect();
        let mut client = GatewayFixture::with_servers(json!({"m": mock.build_sse_entry()}))
            .connect_in_direct_mode(LEGACY)
            .await;

        client.list_tools().await;
        *lock(&mock.service.tools) = vec![MockServer::build_tool("new", "")];
        assert_eq!(client.list_tools().await[0]["name"], expected);
    }
}

#[tokio::test]
async fn an_announced_change_replaces_definitions_and_removes_tools_from_search() {
    let mock = MockServer::start(LEGACY).await;
    *lock(&mock.service.tools) = vec![
        MockServer::build_tool("kept", "Paints a wall."),
        MockServer::build_tool("gone", "Paints a door."),
    ];
    let mut client = GatewayFixture::with_servers(json!({"m": mock.build_sse_entry()}))
        .connect_in_meta_mode(LEGACY)
        .await;

    assert_eq!(
        client.find_tools(json!({"description": "paint"})).await["total"],
        2
    );
    *lock(&mock.service.tools) = vec![MockServer::build_tool("kept", "Paints a fence.")];
    mock.announce_change(ChangeEvent::Tools);
    client
        .wait_for_message("notifications/tools/list_changed")
        .await;
    let found = client.find_tools(json!({"description": "paint"})).await;
    assert_eq!(
        (
            get_names(&found["tools"]),
            &found["tools"][0]["description"]
        ),
        (vec!["m:kept"], &json!("Paints a fence."))
    );
    assert_eq!(client.inbox, []);
}

#[tokio::test]
async fn list_from_disk_is_searched_and_is_refetched_before_schemas_are_returned() {
    let mock = MockServer::start(MODERN).await;
    let other = MockServer::start(MODERN).await;
    *lock(&mock.service.cache_hints) = (600_000, "public");
    *lock(&mock.service.tools) = vec![
        MockServer::build_tool("kept", "Paints a wall."),
        MockServer::build_tool("gone", "Paints a door."),
    ];
    let fixture = GatewayFixture::with_servers(
        json!({"m": mock.build_streamable_entry(), "other": other.build_streamable_entry()}),
    );
    let mut first = fixture.connect_in_meta_mode(LEGACY).await;

    first.find_tools(json!({})).await;
    first.close().await;

    *lock(&mock.service.tools) = vec![MockServer::build_tool("kept", "Paints a fence.")];
    let mut second = fixture.connect_in_meta_mode(LEGACY).await;
    assert_eq!(
        second
            .find_tools(json!({"description": "paint", "depth": 1}))
            .await["total"],
        2
    );
    assert_eq!(mock.count_events("server/discover"), 1);

    let found = second.find_tools(json!({"description": "paint"})).await;
    assert_eq!(
        (
            get_names(&found["tools"]),
            &found["tools"][0]["description"]
        ),
        (vec!["m:kept"], &json!("Paints a fence."))
    );
    assert_eq!(
        (
            mock.count_events("server/discover"),
            other.count_events("server/discover")
        ),
        (2, 1)
    );
}

#[tokio::test]
async fn a_list_on_disk_is_not_used_under_another_credential() {
    let mock = MockServer::start(MODERN).await;
    let mut entry = mock.build_streamable_entry();
    entry["auth"] = json!({"type": "bearer", "token": "${KEY}"});
    let mut fixture = GatewayFixture::with_servers(json!({"m": entry}));
    for (key, tool_name) in [("anns-secret", "anns"), ("bobs-secret", "bobs")] {
        *lock(&mock.service.tools) = vec![MockServer::build_tool(tool_name, "")];
        fixture.env = vec![("KEY".into(), key.into())];
        let mut client = fixture.connect_in_meta_mode(LEGACY).await;
        assert_eq!(
            get_names(&client.find_tools(json!({"depth": 0})).await["tools"]),
            [format!("m:{tool_name}")]
        );
        client.close().await;
    }
}

#[tokio::test]
async fn cached_lists_and_reads_survive_a_reconnect() {
    let mock = MockServer::start(MODERN).await;
    *lock(&mock.service.cache_hints) = (600_000, "private");
    let mut client = GatewayFixture::with_servers(json!({"m": mock.build_streamable_entry()}))
        .connect_in_direct_mode(LEGACY)
        .await;

    let before = (
        client.list_tools().await,
        read_resource(&mut client).await,
        mock.count_events("tools/list"),
    );
    *lock(&mock.service.next_error_status) = Some(http::StatusCode::NOT_FOUND);
    assert!(client.call_tool("mirror", json!({})).await["result"].is_object());
    assert_eq!(mock.count_events("server/discover"), 2);
    assert_eq!(
        (
            client.list_tools().await,
            read_resource(&mut client).await,
            mock.count_events("tools/list")
        ),
        before
    );
}

#[tokio::test]
async fn resource_is_cached_by_its_hints_and_invalidated_by_an_update() {
    let cases = [
        (600_000, "public", [1, 1, 1]),
        (600_000, "private", [1, 1, 2]),
        (0, "public", [1, 2, 3]),
    ];
    for (ttl_ms, scope, expected) in cases {
        let mock = MockServer::start(MODERN).await;
        *lock(&mock.service.cache_hints) = (ttl_ms, scope);
        let fixture = GatewayFixture::with_settings(
            json!({"m": mock.build_streamable_entry()}),
            json!({"tokens": {"ann": "ann-token", "bob": "bob-token"}}),
        );
        let gateway = fixture.start_http().await;
        let mut ann = TestClient::connect(
            &gateway.build_endpoint(Some("ann-token")),
            MODERN,
            json!({}),
        )
        .await;
        let mut bob = TestClient::connect(
            &gateway.build_endpoint(Some("bob-token")),
            LEGACY,
            json!({}),
        )
        .await;
        assert_eq!(
            [
                read_resource(&mut ann).await,
                read_resource(&mut ann).await,
                read_resource(&mut bob).await
            ],
            expected.map(|n| format!("read {n}"))
        );

        ann.subscribe("mock:a").await;
        mock.announce_change(ChangeEvent::Resource("mock:a".into()));
        ann.wait_for_message("notifications/resources/updated")
            .await;
        assert_eq!(
            read_resource(&mut ann).await,
            format!("read {}", expected[2] + 1)
        );
    }
}
