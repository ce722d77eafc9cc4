//! `allow`, `allowResources` and `allowPrompts` on every route, and the audit records of reads and
//! denials.

use std::sync::Arc;

use mcproof_wire::protocol::extension::{APP_MIME_TYPE, APPS, SKILLS, TASKS};
use mcproof_wire::{RawJson, Revision, lock};
use serde_json::{Value, json};

use crate::support::*;

const DENIAL: &str = "does not allow";
const PUBLIC_URI: &str = "file:///public/a";
const PRIVATE_URI: &str = "file:///private/a";

/// Starts a server with one public and one private item of each kind. It accepts any name or URI,
/// and echoes `params`.
async fn start_server(revision: Revision) -> Arc<StubServer> {
    let capabilities = json!({
        "tools": {},
        "prompts": {},
        "resources": {},
        "completions": {},
        "extensions": {SKILLS: {}},
    });
    StubServer::start(revision, capabilities, |call| {
        let params = call.params.to_json().to_string();
        let uri = call.params.get_str("uri").unwrap_or_default();
        let create_tool = |name, ui| json!({
            "name": name,
            "inputSchema": {"type": "object"},
            "_meta": {"ui": ui},
        });
        let create_skill = |name: &str| {
            let frontmatter = json!({"name": name, "description": "A skill."});
            json!({
                "uri": format!("skill://{name}/SKILL.md"),
                "frontmatter": frontmatter,
                "resources": "dynamic",
            })
        };
        Some(match &*call.method {
            "tools/list" => json!({"tools": [
                create_tool("public", json!({"resourceUri": "ui://public"})),
                create_tool("private", json!({"resourceUri": "ui://private"})),
                create_tool("callback", json!({"visibility": ["app"]})),
            ]}),
            "prompts/list" => json!({"prompts": [{"name": "public"}, {"name": "private"}]}),
            "resources/list" => {
                let uris = [PUBLIC_URI, PRIVATE_URI, "ui://public", "ui://private"];
                json!({"resources": uris.map(|uri| json!({"uri": uri, "name": uri}))})
            }
            "resources/templates/list" => {
                let templates = ["file:///public/{name}", "file:///private/{name}"];
                json!({"resourceTemplates": templates.map(|uri| json!({"uriTemplate": uri, "name": uri}))})
            }
            "skills/list" => json!({"skills": [create_skill("public"), create_skill("private")]}),
            "skills/get" => json!({"skill": create_skill(uri.split('/').nth(2)?)}),
            "resources/read" => json!({
                "contents": [{"uri": uri, "text": params}],
                "ttlMs": 600_000,
            }),
            "prompts/get" => json!({"messages": []}),
            "completion/complete" => json!({"completion": {"values": [params]}}),
            "tools/call" => json!({"content": []}),
            _ => return None,
        })
    })
    .await
}

fn add_rules(mut entry: Value, rules: Value) -> Value {
    entry
        .as_object_mut()
        .unwrap()
        .extend(rules.as_object().unwrap().clone());
    entry
}

fn create_audited_fixture(servers: Value) -> GatewayFixture {
    GatewayFixture::with_settings(servers, json!({"audit": "audit"}))
}

fn read_records(fixture: &GatewayFixture) -> Vec<Value> {
    let text = std::fs::read_to_string(fixture.get_path("audit/records.jsonl")).unwrap();
    text.lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect()
}

/// Returns the type, outcome and subject of each audit record.
fn summarize_records(fixture: &GatewayFixture) -> Vec<String> {
    let summarize = |record: &Value| {
        let subject = match record["extensions"]["caller-governance"]["sources_touched"].as_str() {
            Some(sources) => serde_json::from_str::<Value>(sources).unwrap()[0].take(),
            None => record["tool_name"].clone(),
        };
        [&record["event_type"], &record["outcome"], &subject]
            .map(|value| value.as_str().unwrap())
            .join(" ")
    };
    read_records(fixture).iter().map(summarize).collect()
}

async fn read_resource(client: &mut TestClient, uri: &str) -> Value {
    client
        .send_request("resources/read", json!({"uri": uri}))
        .await
}

async fn list_names(client: &mut TestClient, method: &str, field: &str) -> Vec<String> {
    let response = client.send_request(method, json!({})).await;
    get_names(&response["result"][field])
        .into_iter()
        .map(String::from)
        .collect()
}

async fn request_completion(client: &mut TestClient, reference: Value, value: &str) -> Value {
    client
        .send_request(
            "completion/complete",
            json!({"ref": reference, "argument": {"name": "name", "value": value}}),
        )
        .await
}

#[track_caller]
fn assert_denied(response: &Value) {
    assert!(get_error_message(response).contains(DENIAL), "{response}");
}

#[tokio::test]
async fn empty_allow_list_denies_and_audits_a_read() {
    for (client_revision, server_revision) in ERA_PAIRS {
        for (exposure, has_second_server) in [("meta", false), ("direct", true)] {
            let server = start_server(server_revision).await;
            let other = MockServer::start(server_revision).await;
            let mut servers = json!({"s": add_rules(server.entry.clone(), json!({"allow": []}))});
            if has_second_server {
                servers["other"] = other.build_streamable_entry();
            }
            let fixture = create_audited_fixture(servers);
            let mut client = fixture
                .connect_stdio(exposure, client_revision, json!({}))
                .await;

            let response = read_resource(&mut client, PUBLIC_URI).await;
            assert_denied(&response);
            assert_eq!(
                response["error"]["code"],
                client_revision.get_features().resource_not_found
            );
            assert!(
                list_names(&mut client, "resources/list", "resources")
                    .await
                    .is_empty()
            );
            assert!(
                list_names(&mut client, "resources/templates/list", "resourceTemplates")
                    .await
                    .is_empty()
            );
            assert!(
                !list_names(&mut client, "prompts/list", "prompts")
                    .await
                    .concat()
                    .contains("public")
            );

            client.close().await;
            assert_eq!(
                server.count_requests("resources/read") + other.count_events("resources/read"),
                0
            );
            assert_eq!(
                summarize_records(&fixture),
                [format!("resource_read denied {PUBLIC_URI}")]
            );
        }
    }
}

#[tokio::test]
async fn allow_resources_applies_to_lists_reads_cached_reads_and_completion() {
    let server = start_server(MODERN).await;
    let rules = json!({"allow": [], "allowResources": ["file:///public/*"]});
    let fixture = create_audited_fixture(json!({"s": add_rules(server.entry.clone(), rules)}));
    let mut client = fixture.connect_in_direct_mode(MODERN).await;

    assert_eq!(
        list_names(&mut client, "resources/list", "resources").await,
        [PUBLIC_URI]
    );
    let templates = list_names(&mut client, "resources/templates/list", "resourceTemplates").await;
    assert_eq!(templates, ["file:///public/{name}"]);

    for _ in 0..2 {
        assert!(read_resource(&mut client, PUBLIC_URI).await["result"].is_object());
    }
    assert_denied(&read_resource(&mut client, "file:///public/%2e%2e/private/a").await);
    assert_eq!(server.count_requests("resources/read"), 1);

    let create_reference =
        |directory| json!({"type": "ref/resource", "uri": format!("file:///{directory}/{{name}}")});
    assert!(
        request_completion(&mut client, create_reference("public"), "a").await["result"]
            .is_object()
    );
    assert_denied(
        &request_completion(&mut client, create_reference("public"), "../private/").await,
    );
    assert_denied(&request_completion(&mut client, create_reference("private"), "a").await);
    assert_eq!(server.count_requests("completion/complete"), 1);

    client.close().await;
    let expected = [
        "resource_read allowed file:///public/a",
        "resource_read allowed file:///public/a",
        "resource_read denied file:///public/%2e%2e/private/a",
        "completion denied file:///public/{name}",
        "completion denied file:///private/{name}",
    ];
    assert_eq!(summarize_records(&fixture), expected);
}

#[tokio::test]
async fn allow_prompts_applies_to_list_get_and_completion() {
    let server = start_server(LEGACY).await;
    let fixture = create_audited_fixture(
        json!({"s": add_rules(server.entry.clone(), json!({"allowPrompts": ["pub*"]}))}),
    );
    let mut client = fixture.connect_in_meta_mode(LEGACY).await;

    assert_eq!(
        list_names(&mut client, "prompts/list", "prompts").await,
        ["public"]
    );
    assert!(
        client
            .send_request("prompts/get", json!({"name": "public"}))
            .await["result"]
            .is_object()
    );
    assert_denied(
        &client
            .send_request("prompts/get", json!({"name": "private"}))
            .await,
    );
    assert!(
        client
            .send_request("prompts/get", json!({"name": "public/../private"}))
            .await["error"]
            .is_object()
    );
    assert_denied(
        &request_completion(
            &mut client,
            json!({"type": "ref/prompt", "name": "private"}),
            "",
        )
        .await,
    );

    client.close().await;
    assert_eq!(
        (
            server.count_requests("prompts/get"),
            server.count_requests("completion/complete")
        ),
        (1, 0)
    );
    let expected = [
        "prompt_get allowed public",
        "prompt_get denied private",
        "prompt_get denied public/../private",
        "completion denied private",
    ];
    assert_eq!(summarize_records(&fixture), expected);
}

#[tokio::test]
async fn server_receives_only_the_subject_that_was_authorized() {
    let server = start_server(LEGACY).await;
    let rules = json!({"allowResources": ["file:///public/*"], "allowPrompts": ["public"]});
    let mut client =
        GatewayFixture::with_servers(json!({"s": add_rules(server.entry.clone(), rules)}))
            .connect_in_direct_mode(LEGACY)
            .await;

    let response = client
        .send_request(
            "resources/read",
            json!({"uri": PUBLIC_URI, "URI": PRIVATE_URI}),
        )
        .await;
    assert!(get_error_message(&response).contains("`uri` twice"));

    let duplicate_keys = format!(r#"{{"uri":"{PRIVATE_URI}","uri":"{PUBLIC_URI}"}}"#);
    let id = client.start_request(
        "resources/read",
        RawJson::parse(&duplicate_keys.into()).unwrap(),
    );
    let response = client.wait_for_response(id).await;
    assert_eq!(
        response["result"]["contents"][0]["text"],
        json!({"uri": PUBLIC_URI}).to_string()
    );

    let reference =
        json!({"type": "ref/prompt", "name": "public", "Name": "private", "uri": PRIVATE_URI});
    let received = request_completion(&mut client, reference, "").await["result"].to_string();
    assert!(
        received.contains("public") && !received.contains("private"),
        "{received}"
    );
}

#[tokio::test]
async fn allow_exposes_the_ui_resources_of_allowed_apps_only() {
    for exposure in ["meta", "direct"] {
        let server = start_server(LEGACY).await;
        let fixture = create_audited_fixture(
            json!({"s": add_rules(server.entry.clone(), json!({"allow": ["public"]}))}),
        );
        let capabilities = json!({"extensions": {APPS: {"mimeTypes": [APP_MIME_TYPE]}}});
        let mut client = fixture.connect_stdio(exposure, MODERN, capabilities).await;

        assert!(read_resource(&mut client, "ui://public").await["result"].is_object());
        assert_denied(&read_resource(&mut client, "ui://private").await);
        assert_denied(&client.call_tool("callback", json!({})).await);
        assert_eq!(
            list_names(&mut client, "resources/list", "resources").await,
            ["ui://public"]
        );

        client.close().await;
        let expected = [
            "resource_read allowed ui://public",
            "resource_read denied ui://private",
            "tool_call denied callback",
        ];
        assert_eq!(summarize_records(&fixture), expected);
    }
}

#[tokio::test]
async fn resource_policy_applies_to_server_skills() {
    let server = start_server(MODERN).await;
    let rules = json!({"allow": [], "allowResources": ["skill://public/*"]});
    let fixture = create_audited_fixture(json!({"s": add_rules(server.entry.clone(), rules)}));
    fixture.write_file(
        "state/skills/own/SKILL.md",
        "---\nname: own\ndescription: A skill.\n---\n",
    );
    let mut client = fixture.connect_in_meta_mode(MODERN).await;
    let public_uri = "skill://server.s/skill/public/SKILL.md";
    let private_uri = "skill://server.s/skill/private/SKILL.md";
    let local_uri = "skill://local/own/SKILL.md";

    let listed = client.send_request("skills/list", json!({})).await;
    let uris: Vec<_> = listed["result"]["skills"]
        .as_array()
        .unwrap()
        .iter()
        .map(|skill| &skill["uri"])
        .collect();
    assert_eq!(uris, [local_uri, public_uri]);
    for method in ["skills/get", "resources/read"] {
        assert!(
            client
                .send_request(method, json!({"uri": public_uri}))
                .await["result"]
                .is_object()
        );
        assert!(client.send_request(method, json!({"uri": local_uri})).await["result"].is_object());
        assert_denied(
            &client
                .send_request(method, json!({"uri": private_uri}))
                .await,
        );
    }

    client.close().await;
    let expected = [
        "resource_read allowed skill://public/SKILL.md",
        "resource_read allowed skill://local/own/SKILL.md",
        "resource_read denied skill://private/SKILL.md",
    ];
    assert_eq!(summarize_records(&fixture), expected.repeat(2));
}

#[tokio::test]
async fn subscriptions_and_updates_are_limited_to_allowed_uris() {
    for (client_revision, server_revision) in ERA_PAIRS {
        let server = MockServer::start(server_revision).await;
        let rules = json!({"allowResources": ["mock:root", "mock:root/public"]});
        let fixture =
            create_audited_fixture(json!({"s": add_rules(server.build_streamable_entry(), rules)}));
        let mut client = fixture.connect_in_direct_mode(client_revision).await;

        if client_revision.is_modern() {
            client.start_request(
                "subscriptions/listen",
                json!({"notifications": {"resourceSubscriptions": ["mock:other"]}}),
            );
            let acknowledgement = client
                .wait_for_message("notifications/subscriptions/acknowledged")
                .await;
            assert_eq!(acknowledgement["params"]["notifications"], json!({}));
        } else {
            assert_denied(
                &client
                    .send_request("resources/subscribe", json!({"uri": "mock:other"}))
                    .await,
            );
        }

        client.subscribe("mock:root").await;
        server.announce_update("mock:root", "mock:root/private");
        server.announce_update("mock:root", "mock:root/public");
        assert_eq!(
            client
                .wait_for_message("notifications/resources/updated")
                .await["params"]["uri"],
            "mock:root/public"
        );

        client.close().await;
        let expected = [
            "resource_subscribe denied mock:other",
            "resource_subscribe allowed mock:root",
        ];
        assert_eq!(summarize_records(&fixture), expected);
    }
}

#[tokio::test]
async fn denied_tool_is_audited_from_a_script_and_from_a_task() {
    let server = MockServer::start(MODERN).await;
    lock(&server.service.tools).push(MockServer::build_tool("drop-all", ""));
    let fixture = create_audited_fixture(
        json!({"s": add_rules(server.build_streamable_entry(), json!({"deny": ["drop-all"]}))}),
    );

    let mut client = fixture.connect_in_meta_mode(MODERN).await;
    assert!(
        get_result_text(
            &client
                .call_tool("code", json!({"code": "await s.drop_all()"}))
                .await
        )
        .contains(DENIAL)
    );
    client.close().await;

    let mut client = fixture
        .connect_stdio("meta", MODERN, json!({"extensions": {TASKS: {}}}))
        .await;
    let task_id =
        client.call_tool("run", json!({"tool": "s:drop-all"})).await["result"]["taskId"].take();
    let is_denied = async || {
        let task = client
            .send_request("tasks/get", json!({"taskId": task_id}))
            .await;
        task.to_string().contains(DENIAL).then_some(())
    };
    wait_until("the denial", is_denied).await;
    client.close().await;

    assert_eq!(server.count_events("tools/call"), 0);
    assert_eq!(
        summarize_records(&fixture),
        ["tool_call denied drop-all"; 2]
    );
}

#[tokio::test]
async fn shortened_alias_is_authorized_by_the_original_name() {
    let server = MockServer::start(MODERN).await;
    let other = MockServer::start(MODERN).await;
    let [allowed, denied] =
        ["allowed", "denied"].map(|suffix| format!("{}_{suffix}", "x".repeat(60)));
    *lock(&server.service.tools) = vec![
        MockServer::build_tool(&allowed, ""),
        MockServer::build_tool(&denied, ""),
    ];
    let unrestricted = GatewayFixture::with_servers(
        json!({"s": server.build_streamable_entry(), "other": other.build_streamable_entry()}),
    );
    let tools = unrestricted
        .connect_in_direct_mode(MODERN)
        .await
        .list_tools()
        .await;
    let aliases = get_names(&tools);

    let entry = add_rules(server.build_streamable_entry(), json!({"allow": [allowed]}));
    let fixture =
        create_audited_fixture(json!({"s": entry, "other": other.build_streamable_entry()}));
    let mut client = fixture.connect_in_direct_mode(MODERN).await;
    assert_eq!(
        get_result_text(&client.call_tool(aliases[0], json!({})).await),
        format!("{allowed} was called")
    );
    assert_denied(&client.call_tool(aliases[1], json!({})).await);

    client.close().await;
    assert_eq!(
        summarize_records(&fixture),
        [
            format!("tool_call allowed {allowed}"),
            format!("tool_call denied {denied}")
        ]
    );
}

#[tokio::test]
async fn chain_written_by_version_0_1_0_is_extended_and_verifies() {
    let server = start_server(LEGACY).await;
    let settings = json!({"audit": "audit", "tokens": {"ann": "token-of-ann"}});
    let fixture = GatewayFixture::with_settings(
        json!({"s": add_rules(server.entry.clone(), json!({"allow": []}))}),
        settings,
    );
    fixture.write_file(
        "audit/records.jsonl",
        include_str!("data/audit-0.1.0.jsonl"),
    );
    let gateway = fixture.start_http().await;
    let mut client = TestClient::connect(
        &gateway.build_endpoint(Some("token-of-ann")),
        MODERN,
        json!({}),
    )
    .await;

    assert_denied(
        &read_resource(
            &mut client,
            &format!("x:token-of-ann{}", "\"\0\u{85}\n".repeat(1000)),
        )
        .await,
    );
    let verify_chain = async || {
        let output = fixture
            .run_command(&["gateway", "audit", "verify", "audit"])
            .await;
        output.stdout.contains("intact up to line 3").then_some(())
    };
    wait_until("the third record", verify_chain).await;

    assert_eq!(read_records(&fixture)[2]["principal_id"], "ann");
    assert!(summarize_records(&fixture)[2].starts_with("resource_read denied x:[redacted]"));
}
