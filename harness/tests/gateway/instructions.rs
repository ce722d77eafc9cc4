//! The servers' instructions with `--expose meta`.

use std::sync::Arc;

use mcproof_wire::lock;
use serde_json::{Value, json};

use crate::support::*;

async fn start_server(tool: &'static str, instructions: &str) -> Arc<StubServer> {
    let tools = json!({"tools": [{"name": tool, "inputSchema": {"type": "object"}}]});
    let server =
        StubServer::start(LEGACY, json!({"tools": {}}), move |_| Some(tools.clone())).await;
    *lock(&server.instructions) = Some(instructions.into());
    server
}

#[tokio::test]
async fn find_and_later_handshakes_include_server_instructions() {
    let weather = start_server("forecast", "Use metric units.").await;
    let notes = start_server("memo", "Never delete.").await;
    let fixture =
        GatewayFixture::with_servers(json!({"weather": weather.entry, "notes": notes.entry}));

    let mut client = fixture.connect_in_meta_mode(MODERN).await;
    assert_eq!(weather.count_requests("initialize"), 0);
    let response = client
        .call_tool("find", json!({"description": "forecast", "limit": 1}))
        .await;
    assert_eq!(
        response["result"]["structuredContent"]["instructions"],
        json!({"weather": "Use metric units."})
    );
    assert!(get_result_text(&response).contains("Use metric units."));
    assert_eq!(
        client
            .find_tools(json!({"depth": 0}))
            .await
            .get("instructions"),
        None
    );
    client.close().await;

    let mut client = fixture.connect_in_meta_mode(LEGACY).await;
    let instructions = client.handshake_result["instructions"].as_str().unwrap();
    assert!(
        instructions.ends_with("# weather\n\nUse metric units.\n\n# notes\n\nNever delete."),
        "{instructions}"
    );
    let search_result = client
        .find_tools(json!({"description": "memo", "limit": 1, "depth": 1}))
        .await;
    assert_eq!(
        search_result["instructions"],
        json!({"notes": "Never delete."})
    );
    assert_eq!(
        (
            weather.count_requests("initialize"),
            notes.count_requests("initialize")
        ),
        (1, 1)
    );
}

#[tokio::test]
async fn long_instructions_are_truncated_and_short_ones_are_kept() {
    let verbose = start_server("verbose", &"é".repeat(50_000)).await;
    let brief = start_server("brief", "Short.").await;
    let fixture = GatewayFixture::with_servers(
        json!({"a": verbose.entry, "b": verbose.entry, "c": verbose.entry, "d": brief.entry}),
    );

    let mut client = fixture.connect_in_meta_mode(LEGACY).await;
    let search_result = client.find_tools(json!({})).await;
    let texts: Vec<_> = search_result["instructions"]
        .as_object()
        .unwrap()
        .values()
        .filter_map(Value::as_str)
        .collect();
    assert_eq!(
        texts
            .iter()
            .filter(|text| text.len() > 2000 && text.ends_with('…'))
            .count(),
        3
    );
    assert!(texts.contains(&"Short.") && texts.concat().len() <= 8192);
    client.close().await;

    let client = fixture.connect_in_meta_mode(LEGACY).await;
    let instructions = client.handshake_result["instructions"].as_str().unwrap();
    assert!(
        (4000..=4096).contains(&instructions.len()) && instructions.ends_with("Short."),
        "{instructions}"
    );
}
