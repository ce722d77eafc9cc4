//! Routing between several servers: names, pagination, resources and policy.

use mcproof_wire::{code, lock};
use serde_json::json;

use crate::support::*;

#[tokio::test]
async fn every_listed_name_is_short_and_routes_to_its_tool() {
    let first = MockServer::start(LEGACY).await;
    let second = MockServer::start(MODERN).await;
    let long_name = "a_tool_whose_name_is_nearly_as_long_as_model_apis_allow_them";
    let app = json!({
        "name": "chart",
        "inputSchema": {"type": "object"},
        "_meta": {"ui": {"resourceUri": "ui://c"}},
    });
    *lock(&first.service.tools) = vec![
        MockServer::build_tool("search", ""),
        MockServer::build_tool(long_name, ""),
        app.into(),
    ];
    *lock(&second.service.tools) = vec![MockServer::build_tool("search", "")];
    let fixture = GatewayFixture::with_servers(json!({
        "acme/files": first.build_streamable_entry(),
        "web": second.build_streamable_entry(),
    }));

    let tools = fixture
        .connect_in_direct_mode(LEGACY)
        .await
        .list_tools()
        .await;
    let names = get_names(&tools);
    assert_eq!(
        [names[0], names[2], names[3]],
        ["acme_files__search", "chart", "web__search"]
    );
    assert_eq!(names[1].len(), 64);

    for (name, original_name) in names.iter().zip(["search", long_name, "chart", "search"]) {
        // Use a new gateway for each call, because a client may call a name that an earlier gateway
        // listed.
        let response = fixture
            .connect_in_direct_mode(MODERN)
            .await
            .call_tool(name, json!({}))
            .await;
        assert_eq!(
            get_result_text(&response),
            format!("{original_name} was called")
        );
    }
    assert_eq!(
        (
            first.count_events("tools/call"),
            second.count_events("tools/call")
        ),
        (3, 1)
    );
}

#[tokio::test]
async fn long_list_is_fetched_completely_and_paginated() {
    let mock = MockServer::start(MODERN).await;
    *lock(&mock.service.tools) = (0..2345)
        .map(|index| MockServer::build_tool(&format!("t{index}"), ""))
        .collect();
    let mut client = GatewayFixture::with_servers(json!({"m": mock.build_streamable_entry()}))
        .connect_in_direct_mode(MODERN)
        .await;

    let mut listed = Vec::new();
    let mut params = json!({});
    loop {
        let page = client.send_request("tools/list", params).await["result"].take();
        listed.extend(get_names(&page["tools"]).into_iter().map(String::from));
        let Some(cursor) = page.get("nextCursor") else {
            break;
        };
        params = json!({"cursor": cursor});
    }

    assert_eq!(
        listed,
        (0..2345)
            .map(|index| format!("t{index}"))
            .collect::<Vec<_>>()
    );
    let response = client
        .send_request("tools/list", json!({"cursor": "from-9000"}))
        .await;
    assert_eq!(response["error"]["code"], code::INVALID_PARAMS);
}

#[tokio::test]
async fn listed_templated_and_linked_uris_route_to_their_server() {
    let mock = MockServer::start(LEGACY).await;
    let mut client = GatewayFixture::with_servers(
        json!({"m": mock.build_streamable_entry(), "f": build_fixture_entry(&[])}),
    )
    .connect_in_direct_mode(LEGACY)
    .await;

    let mut read = async |uri: &str| {
        client
            .send_request("resources/read", json!({"uri": uri}))
            .await
    };
    assert_eq!(
        read("fixture://note").await["result"]["contents"][0]["text"],
        "Nothing yet."
    );
    assert_eq!(
        read("fixture://users/7").await["result"]["contents"][0]["text"],
        "The record at fixture://users/7"
    );
    assert_eq!(mock.count_events("resources/read"), 0);
    assert_eq!(
        read("mock:linked").await["result"]["contents"][0]["text"],
        "read 1"
    );
    assert_eq!(
        read("other:none").await["error"]["code"],
        code::RESOURCE_NOT_FOUND
    );
}

#[tokio::test]
async fn completion_goes_to_the_owner_of_the_prompt_or_template() {
    let mock = MockServer::start(LEGACY).await;
    let mut client = GatewayFixture::with_servers(
        json!({"m": mock.build_streamable_entry(), "f": build_fixture_entry(&[])}),
    )
    .connect_in_direct_mode(MODERN)
    .await;

    let cases = [
        (
            json!({"type": "ref/prompt", "name": "f__review"}),
            "language",
            "r",
            json!(["rust", "ruby"]),
        ),
        (
            json!({"type": "ref/resource", "uri": "fixture://users/{id}"}),
            "id",
            "1",
            json!(["1", "10"]),
        ),
        (
            json!({"type": "ref/prompt", "name": "m__hold"}),
            "any",
            "",
            json!([]),
        ),
    ];
    for (reference, name, value, expected) in cases {
        let response = client
            .send_request(
                "completion/complete",
                json!({"ref": reference, "argument": {"name": name, "value": value}}),
            )
            .await;
        assert_eq!(response["result"]["completion"]["values"], expected);
    }
}

#[tokio::test]
async fn denied_tool_is_hidden_and_cannot_be_called() {
    let mock = MockServer::start(LEGACY).await;
    let mut entry = mock.build_streamable_entry();
    entry["allow"] = json!(["m*", "re*"]);
    entry["deny"] = json!(["reply"]);
    let fixture = GatewayFixture::with_servers(json!({"m": entry}));
    let mut direct = fixture.connect_in_direct_mode(LEGACY).await;
    let mut meta = fixture.connect_in_meta_mode(LEGACY).await;

    assert_eq!(get_names(&direct.list_tools().await), ["mirror"]);
    assert_eq!(
        get_names(&meta.find_tools(json!({})).await["tools"]),
        ["m:mirror"]
    );

    for tool in ["reply", "ask", "rePLY", "reply "] {
        assert_eq!(
            direct.call_tool(tool, json!({})).await["error"]["code"],
            code::INVALID_PARAMS
        );
        assert_eq!(
            meta.call_tool("run", json!({"tool": format!("m:{tool}")}))
                .await["result"]["isError"],
            true
        );
    }
    assert!(
        direct
            .send_request("tools/call", json!({"name": "mirror", "Name": "reply"}))
            .await["error"]
            .is_object()
    );
    assert_eq!(mock.count_events("tools/call"), 0);

    let duplicate_keys =
        mcproof_wire::RawJson::parse(&r#"{"name":"reply","name":"mirror"}"#.into()).unwrap();
    let id = direct.start_request("tools/call", duplicate_keys);
    assert_eq!(
        get_result_text(&direct.wait_for_response(id).await),
        r#"{"name":"mirror"}"#
    );
}

#[tokio::test]
async fn tool_with_an_invalid_header_annotation_is_omitted_only_on_http() {
    let schema =
        json!({"type": "object", "properties": {"n": {"type": "number", "x-mcp-header": "N"}}});
    for (server_revision, expected) in [(MODERN, &["valid"][..]), (LEGACY, &["invalid", "valid"])] {
        let mock = MockServer::start(server_revision).await;
        *lock(&mock.service.tools) = vec![
            json!({"name": "invalid", "inputSchema": schema}).into(),
            MockServer::build_tool("valid", ""),
        ];
        let fixture = GatewayFixture::with_servers(json!({"m": mock.build_streamable_entry()}));

        let tools = fixture
            .connect_in_direct_mode(LEGACY)
            .await
            .list_tools()
            .await;
        assert_eq!(get_names(&tools), expected);
    }
}

#[tokio::test]
async fn run_explains_invalid_arguments_and_a_dry_run_calls_nothing() {
    let mut client = GatewayFixture::with_servers(json!({"f": build_fixture_entry(&[])}))
        .connect_in_meta_mode(LEGACY)
        .await;
    let build_save_call = |flag: &str, parameters| {
        json!({
            "tool": "f:save-note",
            "parameters": parameters,
            flag: true,
        })
    };
    let cases = [
        (json!({"tool": "f:ecko"}), true, "Did you mean `f:echo`"),
        (json!({"tool": "echo"}), true, "Did you mean `f:echo`"),
        (
            json!({"tool": "f:echo", "parameters": "text"}),
            true,
            "`parameters` must be an object",
        ),
        (
            build_save_call("dryRun", json!({"text": "x"})),
            true,
            "Unknown argument \"dryRun\"",
        ),
        (
            build_save_call("dry_run", json!({"text": 1})),
            true,
            "parameters/text: 1 is not of type \"string\"",
        ),
        (
            build_save_call("dry_run", json!({"text": "x"})),
            false,
            "Nothing was called",
        ),
    ];
    for (arguments, is_error, expected) in cases {
        let response = client.call_tool("run", arguments).await;
        assert!(
            response["result"]["isError"] == is_error
                && get_result_text(&response).contains(expected),
            "{response}"
        );
    }
    let note = client
        .send_request("resources/read", json!({"uri": "fixture://note"}))
        .await;
    assert_eq!(note["result"]["contents"][0]["text"], "Nothing yet.");
}
