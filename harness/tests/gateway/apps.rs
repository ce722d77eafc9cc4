//! Apps: which clients see which tools, under which names, and which server serves a UI resource.

use std::sync::Arc;

use mcproof_wire::Revision;
use mcproof_wire::protocol::extension::{APP_MIME_TYPE, APPS};
use serde_json::{Value, json};

use crate::support::*;

fn build_apps_capabilities() -> Value {
    json!({"extensions": {APPS: {"mimeTypes": [APP_MIME_TYPE]}}})
}

fn build_tool(name: &str, ui: Value) -> Value {
    let mut tool =
        json!({"name": name, "description": "Draws a chart.", "inputSchema": {"type": "object"}});
    if !ui.is_null() {
        tool["_meta"] = json!({"ui": ui});
    }
    tool
}

fn build_tool_with_ui(name: &str, resource_uri: &str) -> Value {
    build_tool(
        name,
        json!({"resourceUri": resource_uri, "entrypoints": [{"type": "not-yet-known"}]}),
    )
}

fn build_callback_tool(name: &str) -> Value {
    build_tool(name, json!({"visibility": ["app"]}))
}

fn build_ui_resource(server_name: &str, uri: &str) -> Value {
    let ui = json!({
        "csp": {"connectDomains": ["https://api.example"]},
        "permissions": {"camera": {}},
        "new": 1,
    });
    let html = format!("<!DOCTYPE html>\r\n<script>call('refresh')</script>{server_name}");
    json!([{"uri": uri, "mimeType": APP_MIME_TYPE, "text": html, "_meta": {"ui": ui}}])
}

/// Starts a server that serves a UI resource for any URI, and includes `server_name` in every
/// result. The argument of `tools` is whether the client supports Apps.
async fn start_server(
    revision: Revision,
    server_name: &'static str,
    listed_uris: &'static [&str],
    tools: impl Fn(bool) -> Vec<Value> + Send + Sync + 'static,
) -> Arc<StubServer> {
    StubServer::start(
        revision,
        json!({"tools": {}, "resources": {}}),
        move |call| {
            let resources: Vec<_> = listed_uris
                .iter()
                .map(|uri| json!({"uri": uri, "name": "page"}))
                .collect();
            Some(match &*call.method {
                "tools/list" => {
                    json!({
                        "tools": tools(call.declares_extension(APPS)),
                        "ttlMs": 600_000,
                        "cacheScope": "public",
                    })
                }
                "tools/call" => {
                    let text = format!("{} of {server_name}", call.params.get_str("name")?);
                    json!({
                        "content": [{"type": "text", "text": text}],
                        "_meta": {"apps": call.declares_extension(APPS)},
                    })
                }
                "resources/list" => json!({"resources": resources}),
                "resources/templates/list" => json!({"resourceTemplates": []}),
                "resources/read" => json!({
                    "contents": build_ui_resource(server_name, &call.params.get_str("uri")?),
                }),
                _ => return None,
            })
        },
    )
    .await
}

async fn start_charts_server(revision: Revision) -> Arc<StubServer> {
    let tools = |_| {
        vec![
            build_tool_with_ui("chart", "ui://chart"),
            build_callback_tool("refresh"),
            build_tool("sum", Value::Null),
        ]
    };
    start_server(revision, "a", &[], tools).await
}

/// Lists the tools, without `find`, `run` and `code`.
async fn list_server_tools(client: &mut TestClient) -> Value {
    let tools = client.list_tools().await;
    let tools = tools.as_array().unwrap().iter();
    tools
        .filter(|tool| !["find", "run", "code"].contains(&tool["name"].as_str().unwrap()))
        .cloned()
        .collect()
}

async fn read_resource(client: &mut TestClient, uri: &str) -> Value {
    client
        .send_request("resources/read", json!({"uri": uri}))
        .await
}

#[tokio::test]
async fn apps_host_receives_tools_and_unlisted_ui_resources_unchanged() {
    for (client_revision, server_revision) in ERA_PAIRS {
        let other = start_server(server_revision, "b", &["ui://other"], |_| Vec::new()).await;
        let app = start_charts_server(server_revision).await;
        let fixture = GatewayFixture::with_servers(json!({"b": other.entry, "a": app.entry}));

        for exposure in ["meta", "direct"] {
            let mut client = fixture
                .connect_stdio(exposure, client_revision, build_apps_capabilities())
                .await;
            let tools = list_server_tools(&mut client).await;
            assert_eq!(tools[0], build_tool_with_ui("chart", "ui://chart"));
            assert_eq!(tools[1], build_callback_tool("refresh"));
            let expected_ordinary_tools: &[&str] =
                if exposure == "meta" { &[] } else { &["a__sum"] };
            assert_eq!(get_names(&tools)[2..], *expected_ordinary_tools);

            // An App's UI may call its server's ordinary tools as well.
            for name in ["chart", "refresh", "sum"] {
                let response = client.call_tool(name, json!({})).await;
                assert_eq!(get_result_text(&response), format!("{name} of a"));
                assert_eq!(response["result"]["_meta"]["apps"], true);
            }

            let response = read_resource(&mut client, "ui://chart").await;
            assert_eq!(
                response["result"]["contents"],
                build_ui_resource("a", "ui://chart")
            );
            let response = read_resource(&mut client, "ui://unknown").await;
            assert!(get_error_message(&response).contains("`b` or of `a`"));
        }
    }
}

#[tokio::test]
async fn callback_tool_is_hidden_from_the_model() {
    for client_revision in [LEGACY, MODERN] {
        let app = start_charts_server(MODERN).await;
        let other = start_server(MODERN, "b", &[], |_| Vec::new()).await;
        let fixture = GatewayFixture::with_servers(json!({"a": app.entry, "b": other.entry}));

        let mut meta = fixture
            .connect_stdio("meta", client_revision, build_apps_capabilities())
            .await;
        let search_result = meta.find_tools(json!({})).await;
        assert_eq!(get_names(&search_result["tools"]), ["a:chart", "a:sum"]);
        assert_eq!(search_result["total"], 2);

        let response = meta.call_tool("run", json!({"tool": "a:refresh"})).await;
        let text = get_result_text(&response);
        assert!(
            text.starts_with("Unknown tool") && !text.contains("mean `a:refresh`"),
            "{text}"
        );
        let response = meta
            .call_tool("code", json!({"code": "await a.refresh({})"}))
            .await;
        assert!(
            get_result_text(&response).contains("Unknown tool"),
            "{response}"
        );
        assert_eq!(
            meta.list_tools().await[1]["_meta"]["ui"]["visibility"],
            json!(["model"])
        );

        let mut direct = fixture
            .connect_stdio("direct", client_revision, build_apps_capabilities())
            .await;
        assert!(direct.call_tool("a__refresh", json!({})).await["error"].is_object());
        drop(direct);

        let other_mime_type = json!({"extensions": {APPS: {"mimeTypes": ["text/uri-list"]}}});
        for fixture in [
            fixture,
            GatewayFixture::with_servers(json!({"a": app.entry})),
        ] {
            for (exposure, capabilities) in [
                ("meta", json!({})),
                ("direct", json!({})),
                ("direct", other_mime_type.clone()),
            ] {
                let mut client = fixture
                    .connect_stdio(exposure, client_revision, capabilities)
                    .await;
                assert!(
                    get_error_message(&client.call_tool("refresh", json!({})).await)
                        .starts_with("Unknown tool")
                );
                let tools = list_server_tools(&mut client).await;
                assert!(
                    get_names(&tools).contains(&"chart") && !tools.to_string().contains("refresh"),
                    "{tools}"
                );
            }
        }
        assert_eq!(app.count_requests("tools/call"), 0);
    }
}

#[tokio::test]
async fn listing_tools_starts_no_server_for_a_host_without_apps() {
    let app = start_charts_server(MODERN).await;
    let fixture = GatewayFixture::with_servers(json!({"a": app.entry}));
    let mut client = fixture.connect_in_meta_mode(LEGACY).await;
    assert_eq!(list_server_tools(&mut client).await, json!([]));
    assert_eq!(app.count_requests("server/discover"), 0);

    client.find_tools(json!({})).await;

    client
        .wait_for_message("notifications/tools/list_changed")
        .await;
    assert_eq!(get_names(&list_server_tools(&mut client).await), ["chart"]);
    client.close().await;

    // A second gateway finds the App in the disk cache.
    let mut client = fixture.connect_in_meta_mode(LEGACY).await;
    assert_eq!(get_names(&list_server_tools(&mut client).await), ["chart"]);
    assert_eq!(app.count_requests("server/discover"), 1);
}

#[tokio::test]
async fn server_receives_the_apps_capability_of_each_host() {
    for (client_revision, server_revision) in ERA_PAIRS {
        let tools = |supports_apps| {
            vec![if supports_apps {
                build_tool_with_ui("chart", "ui://chart")
            } else {
                build_tool("table", Value::Null)
            }]
        };
        let app = start_server(server_revision, "a", &[], tools).await;
        let fixture = GatewayFixture::with_tokens(json!({"a": app.entry}));
        let gateway = fixture.start_http().await;
        let mut plain_client = gateway.connect_as("a", client_revision, json!({})).await;
        let mut apps_client = gateway
            .connect_as("b", client_revision, build_apps_capabilities())
            .await;

        for _ in 0..2 {
            assert_eq!(get_names(&plain_client.list_tools().await), ["table"]);
            assert_eq!(get_names(&apps_client.list_tools().await), ["chart"]);
        }
        assert_eq!(
            app.count_requests("initialize"),
            if server_revision.is_modern() { 0 } else { 2 }
        );
    }
}

#[tokio::test]
async fn colliding_apps_are_omitted_and_their_servers_stay_usable() {
    let cases: [(_, &[_], _); 4] = [
        (
            vec![build_tool_with_ui("chart", "ui://own")],
            &[],
            "the tool `chart`",
        ),
        (
            vec![
                build_tool_with_ui("map", "ui://own"),
                build_callback_tool("refresh"),
            ],
            &[],
            "the tool `refresh`",
        ),
        (
            vec![build_tool_with_ui("map", "ui://chart")],
            &[],
            "the page `ui://chart`",
        ),
        (vec![], &["ui://chart"], "the page `ui://chart`"),
    ];
    for (tools, listed_uris, shared_item) in cases {
        let app = start_charts_server(MODERN).await;
        let colliding_server = start_server(LEGACY, "b", listed_uris, move |_| tools.clone()).await;
        let unrelated_server = start_server(MODERN, "c", &["ui://clock"], |_| {
            vec![build_tool_with_ui("clock", "ui://clock")]
        })
        .await;
        let fixture = GatewayFixture::with_servers(
            json!({"a": app.entry, "b": colliding_server.entry, "c": unrelated_server.entry}),
        );

        let reason = format!("is left out, because the server `b` also has {shared_item}");

        let mut meta = fixture
            .connect_stdio("meta", MODERN, build_apps_capabilities())
            .await;
        assert_eq!(get_names(&list_server_tools(&mut meta).await), ["clock"]);
        let listed = meta.send_request("resources/list", json!({})).await;
        assert_eq!(
            listed["result"]["resources"],
            json!([{"uri": "ui://clock", "name": "page"}])
        );
        assert!(get_error_message(&meta.call_tool("chart", json!({})).await).contains(&reason));
        assert!(read_resource(&mut meta, "ui://chart").await["error"].is_object());
        assert!(get_names(&meta.find_tools(json!({})).await["tools"]).contains(&"a:chart"));
        assert_eq!(
            get_result_text(&meta.call_tool("run", json!({"tool": "a:chart"})).await),
            "chart of a"
        );
        assert_eq!(
            meta.close()
                .await
                .matches(&format!("server `a`: its App {reason}"))
                .count(),
            1
        );

        let mut direct = fixture
            .connect_stdio("direct", LEGACY, build_apps_capabilities())
            .await;
        let tools = direct.list_tools().await;
        assert_eq!(
            [&tools[0], &tools[1]],
            [
                &build_tool("a__chart", Value::Null),
                &build_tool("a__sum", Value::Null)
            ]
        );
        assert_eq!(
            get_result_text(&direct.call_tool("a__chart", json!({})).await),
            "chart of a"
        );
        assert!(direct.call_tool("refresh", json!({})).await["error"].is_object());
        assert_eq!(
            app.count_requests("resources/read")
                + colliding_server.count_requests("resources/read"),
            0
        );
    }
}

#[tokio::test]
async fn app_cannot_take_the_name_of_another_tool() {
    for (exposure, name) in [
        ("meta", "find"),
        ("meta", "run"),
        ("meta", "code"),
        ("direct", "a__sum"),
    ] {
        let tools = move |_| {
            vec![
                build_tool_with_ui("map", "ui://map"),
                build_callback_tool(name),
            ]
        };
        let app = start_charts_server(MODERN).await;
        let colliding_server = start_server(MODERN, "b", &[], tools).await;
        let fixture =
            GatewayFixture::with_servers(json!({"b": colliding_server.entry, "a": app.entry}));
        let mut client = fixture
            .connect_stdio(exposure, MODERN, build_apps_capabilities())
            .await;

        let tools = client.list_tools().await;
        assert!(get_names(&tools).contains(&"chart") && !get_names(&tools).contains(&"map"));
        client.call_tool(name, json!({})).await;
        assert_eq!(colliding_server.count_requests("tools/call"), 0);
        assert!(
            client
                .close()
                .await
                .contains(&format!("also has the tool `{name}`"))
        );
    }
}

#[tokio::test]
async fn denied_tool_is_excluded_from_its_app() {
    let app = start_charts_server(MODERN).await;
    let mut entry = app.entry.clone();
    entry["deny"] = json!(["refresh"]);
    let fixture = GatewayFixture::with_servers(json!({"a": entry}));
    let mut client = fixture
        .connect_stdio("meta", MODERN, build_apps_capabilities())
        .await;

    assert_eq!(get_names(&list_server_tools(&mut client).await), ["chart"]);
    assert!(client.call_tool("refresh", json!({})).await["error"].is_object());
    assert_eq!(app.count_requests("tools/call"), 0);
}
