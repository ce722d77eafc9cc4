//! Payloads are forwarded byte for byte, except for content that an older revision does not
//! support.

use mcproof_wire::{RawJson, Revision, lock};
use serde_json::{Value, json};

use crate::support::*;

/// The members of a tool result. They have numbers, escapes and a member order that parsing would
/// change, and fields and blocks that no revision defines.
const CONTENT: &str = r#""content":[{"type":"hologram","z":1,"a":2},{"type":"text","text":"\u00e9\/é\ud83d\ude00"},{"type":"audio","data":"AA==","mimeType":"audio/wav"}],"structuredContent":{"b":1.10,"a":9007199254740993,"e":1E+2,"n":-0},"isError":true,"x-vendor":[ 1.0 ]"#;
const META: &str = r#""ui":{"resourceUri":"ui://x"},"com.example/n":1.50"#;

fn parse_json(text: &str) -> RawJson {
    RawJson::parse(&text.to_owned().into()).unwrap()
}

#[tokio::test]
async fn results_keep_their_bytes_between_any_eras_in_direct_and_meta_mode() {
    let result = format!(r#"{{{CONTENT},"_meta":{{{META}}}}}"#);
    for (client_era, server_era) in ERA_PAIRS {
        let mock = MockServer::start(server_era).await;
        let fixture = GatewayFixture::with_servers(json!({"m": mock.build_streamable_entry()}));
        let run = json!({"tool": "m:reply", "parameters": {"result": result}});
        for (mut client, tool, arguments) in [
            (
                fixture.connect_in_direct_mode(client_era).await,
                "reply",
                &run["parameters"],
            ),
            (fixture.connect_in_meta_mode(client_era).await, "run", &run),
        ] {
            let id = client.start_call(tool, arguments.clone());
            let received = client
                .wait_for_raw_response(id)
                .await
                .get("result")
                .unwrap()
                .to_string();
            if client_era.is_modern() {
                assert!(
                    received.starts_with(&format!(r#"{{{CONTENT},"_meta":{{{META},"#)),
                    "{received}"
                );
            } else {
                assert_eq!(received, result);
            }
        }
    }
}

#[tokio::test]
async fn arguments_and_request_metadata_keep_their_bytes() {
    let arguments = r#"{"z":1.10,"a":18446744073709551617,"s":"\u00e9"}"#;
    for (client_era, server_era) in ERA_PAIRS {
        let mock = MockServer::start(server_era).await;
        let fixture = GatewayFixture::with_servers(json!({"m": mock.build_streamable_entry()}));
        let direct = format!(r#""name":"mirror","arguments":{arguments}"#);
        let run =
            format!(r#""name":"run","arguments":{{"tool":"m:mirror","parameters":{arguments}}}"#);
        for (mut client, call) in [
            (fixture.connect_in_direct_mode(client_era).await, &direct),
            (fixture.connect_in_meta_mode(client_era).await, &run),
        ] {
            let id = client.start_request(
                "tools/call",
                parse_json(&format!(r#"{{{call},"x-extra":2.0,"_meta":{{{META}}}}}"#)),
            );
            let response = client.wait_for_response(id).await;
            let received_params = get_result_text(&response);
            assert!(
                received_params
                    .starts_with(&format!(r#"{{{direct},"x-extra":2.0,"_meta":{{{META}"#)),
                "{received_params}"
            );
            assert_eq!(
                received_params.contains("protocolVersion"),
                server_era.is_modern()
            );
        }
    }
}

#[tokio::test]
async fn large_message_of_multibyte_characters_is_forwarded_intact_on_stdio() {
    let mut client = GatewayFixture::with_servers(json!({"f": build_fixture_entry(&[])}))
        .connect_in_direct_mode(LEGACY)
        .await;
    let long_text = "é世😀".repeat(2 * 1024 * 1024);
    assert!(
        get_result_text(&client.call_tool("echo", json!({"text": long_text})).await) == long_text
    );
}

#[tokio::test]
async fn line_breaks_between_tokens_become_spaces_on_stdio() {
    let mock = MockServer::start(LEGACY).await;
    let mut client = GatewayFixture::with_servers(json!({"m": mock.build_streamable_entry()}))
        .connect_in_direct_mode(LEGACY)
        .await;
    let id = client.start_call("reply", json!({"result": "{\r\n\"content\":[]\n}"}));
    assert_eq!(
        client
            .wait_for_raw_response(id)
            .await
            .get("result")
            .unwrap()
            .as_text(),
        r#"{  "content":[] }"#
    );
}

#[tokio::test]
async fn descriptors_keep_their_bytes_through_the_list_and_through_find() {
    let other_members = r#""inputSchema":{"type":"object","maximum":1.10},"outputSchema":{"type":"object"},"annotations":{"z":1,"a":2},"x-vendor":9007199254740993,"_meta":{"ui":{"visibility":["model"]}}}"#;
    let mock = MockServer::start(MODERN).await;
    *lock(&mock.service.tools) = vec![parse_json(&format!(r#"{{"name":"odd",{other_members}"#))];
    let fixture = GatewayFixture::with_servers(json!({"m": mock.build_streamable_entry()}));
    let mut direct = fixture.connect_in_direct_mode(LEGACY).await;

    let id = direct.start_request("tools/list", json!({}));
    assert!(
        direct
            .wait_for_raw_response(id)
            .await
            .as_text()
            .contains(&format!(r#"[{{"name":"odd",{other_members}]"#))
    );

    // The second gateway starts from the first one's cache.
    for _ in 0..2 {
        let mut meta = fixture.connect_in_meta_mode(MODERN).await;
        let id = meta.start_call("find", json!({"description": "odd"}));
        let found = meta.wait_for_raw_response(id).await;
        assert!(
            found
                .as_text()
                .contains(&format!(r#"[{{"name":"m:odd",{other_members}]"#)),
            "{found}"
        );
        assert!(
            found.parse_as::<Value>().unwrap()["result"]["_meta"]["ncp"]["uiHints"].is_object()
        );
        meta.close().await;
    }
}

#[tokio::test]
async fn newer_content_is_downgraded_for_a_client_of_the_oldest_revision() {
    let mock = MockServer::start(MODERN).await;
    let mut client = GatewayFixture::with_servers(json!({"m": mock.build_streamable_entry()}))
        .connect_in_direct_mode(Revision::OLDEST)
        .await;
    let link = json!({"type": "resource_link", "uri": "mock:a", "name": "a"});
    let blocks = json!([
        {"type": "audio", "data": "AA==", "mimeType": "audio/wav"},
        link,
        {"type": "hologram"},
    ]);
    let response = client
        .call_tool(
            "reply",
            json!({"result": json!({"content": blocks}).to_string()}),
        )
        .await;
    let content = &response["result"]["content"];
    assert_eq!(
        (&content[0]["type"], &content[0]["resource"]["blob"]),
        (&json!("resource"), &json!("AA=="))
    );
    assert_eq!(
        content[1],
        json!({"type": "text", "text": link.to_string()})
    );
    assert_eq!(content[2], json!({"type": "hologram"}));

    let structured = client
        .call_tool(
            "reply",
            json!({"result": r#"{"content":[],"structuredContent":{"n":1.10}}"#}),
        )
        .await;
    assert_eq!(get_result_text(&structured), r#"{"n":1.10}"#);
}

#[tokio::test]
async fn non_object_output_is_wrapped_along_with_its_schema() {
    let mock = MockServer::start(MODERN).await;
    let schema = json!({
        "type": "array",
        "items": {"$ref": "#/$defs/n"},
        "$defs": {"n": {"type": "integer"}},
    });
    let input = json!({"type": "object", "properties": {"result": true}});
    *lock(&mock.service.tools) =
        vec![json!({"name": "reply", "inputSchema": input, "outputSchema": schema}).into()];
    let mut client = GatewayFixture::with_servers(json!({"m": mock.build_streamable_entry()}))
        .connect_in_direct_mode(LEGACY)
        .await;

    let tool = client.list_tools().await[0].take();
    assert_eq!(tool["inputSchema"]["properties"], json!({"result": {}}));
    let response = client
        .call_tool(
            "reply",
            json!({"result": r#"{"content":[],"structuredContent":[1,2]}"#}),
        )
        .await;
    assert_eq!(
        response["result"]["structuredContent"],
        json!({"result": [1, 2]})
    );
    assert!(jsonschema::is_valid(
        &tool["outputSchema"],
        &response["result"]["structuredContent"]
    ));
    assert!(!jsonschema::is_valid(
        &tool["outputSchema"],
        &json!({"result": ["1"]})
    ));
}

#[tokio::test]
async fn errors_keep_their_data_and_take_the_codes_of_the_clients_era() {
    for (client_era, server_era) in ERA_PAIRS {
        let mock = MockServer::start(server_era).await;
        let mut client = GatewayFixture::with_servers(json!({"m": mock.build_streamable_entry()}))
            .connect_in_direct_mode(client_era)
            .await;
        let error = r#"{"code":7,"message":"No","data":{"n":1.10}}"#;
        let id = client.start_call("reply", json!({"error": error}));
        assert_eq!(
            client
                .wait_for_raw_response(id)
                .await
                .get("error")
                .unwrap()
                .as_text(),
            error
        );

        let missing = client
            .send_request("resources/read", json!({"uri": "other:none"}))
            .await;
        assert_eq!(
            missing["error"]["code"],
            client_era.get_features().resource_not_found
        );
    }
}
