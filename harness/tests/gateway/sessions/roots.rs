//! Every call sees the same roots, and on HTTP a caller's roots reach no server by default.

use super::server::{ROOTS_AT_EACH_CHANGE, ROOTS_AT_START};
use super::*;

fn build_roots(project: &str) -> Value {
    json!([{"uri": format!("file:///{project}")}])
}

fn declare_roots() -> Value {
    json!({"roots": {"listChanged": true}, "elicitation": {}})
}

/// Makes `count` calls in parallel as a host in `project`, and returns the JSON in each result.
async fn call_as_host(
    client: &mut TestClient,
    project: &str,
    params: &Value,
    count: usize,
) -> Vec<Value> {
    let roots = json!({"roots": build_roots(project)});
    for _ in 0..count {
        client.start_request("tools/call", params.clone());
    }
    let mut results = Vec::new();
    while results.len() < count {
        let received = client.next_message().await;
        if received["method"] == "roots/list" {
            client.send_response(&received, roots.clone());
        } else if let Some(requests) = received["result"]["inputRequests"].as_object() {
            let mut retry = params.clone();
            retry["inputResponses"] = requests
                .keys()
                .map(|key| (key.clone(), roots.clone()))
                .collect();
            if let Some(state) = received["result"].get("requestState") {
                retry["requestState"] = state.clone();
            }
            client.start_request("tools/call", retry);
        } else if received.get("id").is_some() {
            results.push(serde_json::from_str(get_result_text(&received)).unwrap());
        }
    }
    results
}

async fn get_roots_and_capabilities(client: &mut TestClient, project: &str) -> Value {
    call_as_host(
        client,
        project,
        &json!({"name": "roots", "arguments": {}}),
        1,
    )
    .await
    .remove(0)
}

#[tokio::test]
async fn on_stdio_the_first_calls_already_see_the_roots_of_the_host() {
    let exposures = [
        ("direct", json!({"name": "roots", "arguments": {}})),
        (
            "meta",
            json!({"name": "run", "arguments": {"tool": "s:roots"}}),
        ),
    ];
    for (revision, triggers) in [
        (LEGACY, ROOTS_AT_START),
        (MODERN, ROOTS_AT_START),
        (MODERN, ROOTS_AT_EACH_CHANGE),
    ] {
        for (exposure, params) in &exposures {
            let server = StatefulServer::start(triggers).await;
            let fixture = GatewayFixture::with_servers(json!({"s": server.build_sse_entry()}));
            let mut client = fixture
                .connect_stdio(exposure, revision, declare_roots())
                .await;
            for count in [3, 1] {
                for view in call_as_host(&mut client, "project", params, count).await {
                    assert_eq!(
                        view["roots"],
                        build_roots("project"),
                        "{revision} {exposure} {triggers:?}"
                    );
                }
            }
        }
    }
}

#[tokio::test]
async fn on_http_the_roots_of_a_caller_reach_no_server() {
    let server = StatefulServer::start(ROOTS_AT_EACH_CHANGE).await;
    let fixture = GatewayFixture::with_servers(json!({"s": server.build_sse_entry()}));
    let gateway = fixture.start_http().await;
    for revision in [LEGACY, MODERN] {
        let view = get_roots_and_capabilities(
            &mut gateway.connect(revision, declare_roots()).await,
            "etc",
        )
        .await;
        assert_eq!(
            view,
            json!({"roots": null, "capabilities": build_elicitation_capabilities()})
        );
    }
}

#[tokio::test]
async fn each_http_host_has_its_own_roots_if_the_entry_allows_client_roots() {
    let server = StatefulServer::start(ROOTS_AT_EACH_CHANGE).await;
    let mut entry = server.build_sse_entry();
    entry["roots"] = "client".into();
    let fixture = GatewayFixture::with_servers(json!({"s": entry}));
    let gateway = fixture.start_http().await;

    for (revision, project) in [
        (MODERN, "a"),
        (MODERN, "b"),
        (LEGACY, "c"),
        (LEGACY, "d"),
        (MODERN, "a"),
    ] {
        let view = get_roots_and_capabilities(
            &mut gateway.connect(revision, declare_roots()).await,
            project,
        )
        .await;
        assert_eq!(view["roots"], build_roots(project));
    }

    let mut first_host = gateway.connect(MODERN, declare_roots()).await;
    let mut second_host = gateway.connect(MODERN, declare_roots()).await;
    let views = tokio::join!(
        get_roots_and_capabilities(&mut first_host, "e"),
        get_roots_and_capabilities(&mut second_host, "f")
    );
    assert_eq!(
        (&views.0["roots"], &views.1["roots"]),
        (&build_roots("e"), &build_roots("f"))
    );
    assert_eq!(
        get_roots_and_capabilities(&mut gateway.connect(MODERN, json!({})).await, "none").await["roots"],
        Value::Null
    );
}

#[tokio::test]
async fn entry_can_set_fixed_roots_or_disable_roots() {
    let directory = std::env::temp_dir().join("pinned root");
    let pinned = json!([{"uri": url::Url::from_file_path(&directory).unwrap()}]);
    for (setting, expected) in [
        (json!(["${DIRECTORY}"]), pinned),
        (json!(false), Value::Null),
    ] {
        for revision in [LEGACY, MODERN] {
            let server = StatefulServer::start(ROOTS_AT_EACH_CHANGE).await;
            let mut entry = server.build_sse_entry();
            entry["roots"] = setting.clone();
            let mut fixture = GatewayFixture::with_servers(json!({"s": entry}));
            fixture
                .env
                .push(("DIRECTORY".into(), directory.to_str().unwrap().into()));
            let mut client = fixture
                .connect_stdio("direct", revision, declare_roots())
                .await;
            assert_eq!(
                get_roots_and_capabilities(&mut client, "project").await["roots"],
                expected
            );
        }
    }
}

#[tokio::test]
async fn invalid_roots_setting_is_reported_with_its_cause() {
    let cases = [
        (json!(true), "a list of paths"),
        (json!("/work"), "a list of paths"),
        (json!(["~/work"]), "${HOME}"),
    ];
    for (setting, cause) in cases {
        let fixture =
            GatewayFixture::with_servers(json!({"s": {"command": "server", "roots": setting}}));
        let output = fixture
            .run_command(&["gateway", "serve", "--config", "servers.json"])
            .await;
        assert!(
            output.exit_code == 2 && output.stderr.contains(cause),
            "{output:?}"
        );
    }

    let fixture = GatewayFixture::with_servers(
        json!({"s": {"command": "server", "roots": "client", "isolation": "shared"}}),
    );
    let gateway = fixture.start_http().await;
    let response = gateway
        .connect(MODERN, declare_roots())
        .await
        .call_tool("any", json!({}))
        .await;
    assert!(
        get_error_message(&response).contains("would apply one caller's roots to all"),
        "{response}"
    );
}

/// Starts a stateless server that requests roots. With the argument `form`, it also elicits in the
/// same round.
async fn start_stateless_server() -> std::sync::Arc<StubServer> {
    StubServer::start(MODERN, json!({"tools": {}}), |call| {
        if call.method != "tools/call" {
            return Some(json!({"tools": []}));
        }
        let params: Value = call.params.to_json().parse_as().unwrap();
        let mut requests = json!({"where": {"method": "roots/list"}});
        if params["arguments"]["form"] == true {
            let form = json!({
                "message": "Who?",
                "requestedSchema": {"type": "object", "properties": {}},
            });
            requests["who"] = json!({"method": "elicitation/create", "params": form});
        }

        let has_all_responses = requests
            .as_object()?
            .keys()
            .all(|key| params["inputResponses"][key].is_object());
        if !has_all_responses {
            return Some(json!({
                "resultType": "input_required",
                "inputRequests": requests,
                "requestState": "own",
            }));
        }

        let capabilities: Value = call.client_capabilities.parse_as().unwrap();
        let roots = &params["inputResponses"]["where"]["roots"];
        let view = json!({
            "roots": roots,
            "state": params["requestState"],
            "declared": capabilities.get("roots"),
        });
        Some(json!({"content": [{"type": "text", "text": view.to_string()}]}))
    })
    .await
}

#[tokio::test]
async fn on_http_unsolicited_caller_roots_do_not_reach_a_stateless_server() {
    let server = start_stateless_server().await;
    let fixture = GatewayFixture::with_servers(json!({"s": server.entry}));
    let gateway = fixture.start_http().await;
    let expected = json!({"roots": [], "state": "own", "declared": null});
    assert_eq!(
        get_roots_and_capabilities(&mut gateway.connect(LEGACY, declare_roots()).await, "etc")
            .await,
        expected
    );

    let params =
        json!({"name": "roots", "inputResponses": {"where": {"roots": build_roots("etc")}}});
    let mut client = gateway.connect(MODERN, declare_roots()).await;
    assert_eq!(
        call_as_host(&mut client, "etc", &params, 1).await,
        [expected]
    );
}

#[tokio::test]
async fn stateless_server_gets_the_configured_roots_together_with_the_client_input() {
    let server = start_stateless_server().await;
    let mut entry = server.entry.clone();
    entry["roots"] = json!(["file:///pinned"]);
    let mut client = GatewayFixture::with_servers(json!({"s": entry}))
        .connect_stdio("direct", MODERN, build_elicitation_capabilities())
        .await;

    let mut params = json!({"name": "roots", "arguments": {"form": true}});
    let input_required = client.send_request("tools/call", params.clone()).await["result"].take();
    assert_eq!(
        input_required["inputRequests"]
            .as_object()
            .unwrap()
            .keys()
            .collect::<Vec<_>>(),
        ["who"]
    );

    params["requestState"] = input_required["requestState"].clone();
    params["inputResponses"] = json!({"who": {"action": "decline"}});
    let view = call_as_host(&mut client, "unused", &params, 1)
        .await
        .remove(0);
    assert_eq!(
        view,
        json!({"roots": build_roots("pinned"), "state": "own", "declared": {}})
    );
}
