//! Attested admission: which servers and tools are admitted, and when that is checked again.

use serde_json::json;

use super::{
    ATTESTATION, call_echo, create_attested_fixture, read_records, run_gateway_command,
    summarize_records,
};
use crate::support::{
    CommandOutput, GatewayFixture, LEGACY, MODERN, MockServer, build_fixture_entry,
    get_error_message, get_names, get_result_text, wait_until,
};

fn tamper_with_attestation(fixture: &GatewayFixture) {
    fixture.write_file("document.json", ATTESTATION.replace("1.0.0", "6.6.6"));
}

#[tokio::test]
async fn denied_server_receives_no_request() {
    let mock = MockServer::start(MODERN).await;
    let fixture = create_attested_fixture(
        mock.build_streamable_entry(),
        json!({"tools": ["mirror"]}),
        "deny-by-default",
    );
    let requests = [
        ("tools/list", json!({})),
        ("tools/call", json!({"name": "mirror"})),
        ("prompts/get", json!({"name": "any"})),
        ("resources/read", json!({"uri": "ui://page"})),
        (
            "completion/complete",
            json!({"ref": {"type": "ref/prompt", "name": "any"}}),
        ),
    ];
    for (method, params) in requests {
        let response = fixture
            .connect_in_direct_mode(MODERN)
            .await
            .send_request(method, params)
            .await;
        assert_eq!(
            response["error"]["data"],
            json!({"reason": "not_mcp_server"}),
            "{method}: {response}"
        );
    }

    let mut client = fixture
        .connect_stdio(
            "meta",
            MODERN,
            json!({"extensions": {"io.modelcontextprotocol/tasks": {}}}),
        )
        .await;
    client.send_request("skills/list", json!({})).await;
    let task_id =
        client.call_tool("run", json!({"tool": "s:mirror"})).await["result"]["taskId"].take();
    let get_finished_task = async || {
        let task = client
            .send_request("tasks/get", json!({"taskId": task_id}))
            .await["result"]
            .take();
        (task["status"] != "working").then_some(task)
    };
    assert!(
        wait_until("the task to end", get_finished_task)
            .await
            .to_string()
            .contains("not_mcp_server")
    );

    for command in [
        &["run", "s:mirror"][..],
        &["code", "-e", "await run('s:mirror')"],
        &["find", "--no-model"],
    ] {
        let CommandOutput { stdout, stderr, .. } = run_gateway_command(&fixture, command).await;
        assert!(
            [&stdout, &stderr]
                .iter()
                .any(|text| text.contains("not admitted (not_mcp_server)")),
            "{stdout}{stderr}"
        );
    }

    assert_eq!(
        mock.count_events("tools/list")
            + mock.count_events("tools/call")
            + mock.count_events("prompts/get"),
        0
    );
    let events = summarize_records(&fixture);
    assert!(
        events.contains(&"tool_call denied".into())
            && events.iter().all(|event| event.ends_with("denied"))
    );
}

#[tokio::test]
async fn admission_grants_only_the_exact_names_on_the_allowlist() {
    let fixture = create_attested_fixture(
        build_fixture_entry(&[]),
        json!({"file": "document.json", "tools": ["echo", "a*"]}),
        "deny-by-default",
    );
    let mut client = fixture.connect_in_direct_mode(LEGACY).await;
    assert_eq!(get_names(&client.list_tools().await), ["echo"]);
    assert_eq!(
        client.call_tool("add", json!({})).await["error"]["data"]["reason"],
        "tool_not_admitted"
    );
    assert_eq!(
        get_result_text(&client.call_tool("echo", json!({"text": "hi"})).await),
        "hi"
    );
    client.close().await;
    assert_eq!(
        summarize_records(&fixture),
        [
            "server_discovery allowed",
            "tool_call denied",
            "tool_call allowed"
        ]
    );
    assert_eq!(
        run_gateway_command(&fixture, &["run", "s:add", "a=1", "b=2"])
            .await
            .exit_code,
        1
    );

    let without_allowlist = json!({"file": "document.json"});
    let output = call_echo(&create_attested_fixture(
        build_fixture_entry(&[]),
        without_allowlist,
        "deny-by-default",
    ))
    .await;
    assert!(
        output.exit_code == 1 && output.stderr.contains("attestation.tools"),
        "{output:?}"
    );

    let higher_clearance =
        json!({"file": "document.json", "tools": ["echo"], "requiredClearance": "secret"});
    let output = call_echo(&create_attested_fixture(
        build_fixture_entry(&[]),
        higher_clearance,
        "deny-by-default",
    ))
    .await;
    assert!(output.stderr.contains("below_required"), "{output:?}");
}

#[tokio::test]
async fn reconnection_rechecks_admission_and_hides_cached_lists() {
    let attestation = json!({"file": "document.json", "tools": ["echo", "save-note"]});
    let fixture = create_attested_fixture(
        build_fixture_entry(&["--fault", "exits-on-any-write"]),
        attestation,
        "deny-by-default",
    );
    let mut client = fixture.connect_in_meta_mode(LEGACY).await;
    assert_eq!(
        get_names(&client.find_tools(json!({})).await["tools"]).len(),
        2
    );

    // The write makes the server exit, so the next call reconnects and reads the changed document.
    tamper_with_attestation(&fixture);
    let response = client
        .call_tool(
            "run",
            json!({"tool": "s:save-note", "parameters": {"text": "x"}}),
        )
        .await;
    assert!(get_error_message(&response).contains("failed"));

    let run = json!({"tool": "s:echo", "parameters": {"text": "hi"}});
    assert_eq!(
        client.call_tool("run", run.clone()).await["error"]["data"]["reason"],
        "bad_signature"
    );
    assert_eq!(client.find_tools(json!({})).await["tools"], json!([]));
    assert_eq!(
        fixture
            .connect_in_meta_mode(LEGACY)
            .await
            .find_tools(json!({"depth": 0}))
            .await["tools"],
        json!([])
    );

    fixture.write_file("document.json", ATTESTATION);
    wait_until("the server to be admitted", async || {
        client
            .call_tool("run", run.clone())
            .await
            .get("result")
            .map(drop)
    })
    .await;
    client.close().await;

    let events = summarize_records(&fixture);
    assert!(
        events.contains(&"admission_recheck denied".into()),
        "{events:?}"
    );
    assert!(
        events.contains(&"admission_recheck allowed".into()),
        "{events:?}"
    );
}

#[tokio::test]
async fn long_lived_connection_is_rechecked_periodically() {
    let mock = MockServer::start(MODERN).await;
    *mcproof_wire::lock(&mock.service.cache_hints) = (600_000, "public");
    let fixture = create_attested_fixture(
        mock.build_streamable_entry(),
        json!({"file": "document.json", "tools": ["mirror"]}),
        "deny-by-default",
    );
    let config = std::fs::read_to_string(fixture.get_path("servers.json")).unwrap();
    fixture.write_file(
        "servers.json",
        config.replace(r#""posture""#, r#""recheckMs":20,"posture""#),
    );
    let mut client = fixture.connect_in_direct_mode(MODERN).await;
    assert_eq!(get_names(&client.list_tools().await), ["mirror"]);

    tamper_with_attestation(&fixture);
    let mut is_denied = async || {
        client.send_request("tools/list", json!({})).await["error"]["data"]["reason"]
            == "bad_signature"
    };
    wait_until("the denial", async || is_denied().await.then_some(())).await;
    assert!(
        get_error_message(&client.call_tool("mirror", json!({})).await).contains("not admitted")
    );
    assert_eq!(mock.count_events("tools/call"), 0);
}

#[tokio::test]
async fn permissive_posture_reports_a_denial_as_deferred() {
    let fixture = create_attested_fixture(
        build_fixture_entry(&[]),
        json!({"file": "document.json", "tools": ["echo"]}),
        "permissive",
    );
    tamper_with_attestation(&fixture);

    let output = call_echo(&fixture).await;
    assert!(
        output.exit_code == 0 && output.stderr.contains("not admitted (bad_signature)"),
        "{output:?}"
    );
    assert_eq!(
        summarize_records(&fixture),
        ["server_discovery deferred", "tool_call deferred"]
    );
    assert!(
        read_records(&fixture).contains("bad_signature")
            && !read_records(&fixture).contains("\"admitted\"")
    );
}
