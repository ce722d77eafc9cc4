//! Audit records: their hash chain, their verification, and failures to write them.

use futures_util::future::join_all;
use serde_json::{Value, json};

use super::{
    call_echo, create_audited_fixture, read_records, run_gateway_command, summarize_records,
};
use crate::support::{LEGACY, get_result_text, wait_until};

#[tokio::test]
async fn concurrent_processes_write_one_chain_with_any_tool_names() {
    let fixture = create_audited_fixture();
    let run_session = async |_| {
        let mut client = fixture.connect_in_direct_mode(LEGACY).await;
        for _ in 0..25 {
            client
                .call_tool("echo", json!({"text": "private-words"}))
                .await;
        }
        client
            .call_tool(&"\0\n\u{1b}\u{85}e\u{301}😀".repeat(9000), json!({}))
            .await;
        client.close().await;
    };
    join_all((0..4).map(run_session)).await;

    let report: Value = serde_json::from_str(
        &run_gateway_command(&fixture, &["audit", "verify", "--json"])
            .await
            .stdout,
    )
    .unwrap();
    assert_eq!(
        (&report["intact"], &report["records"]),
        (&json!(true), &json!(104))
    );
    let records = read_records(&fixture);
    assert!(!records.contains("private-words") && !records.contains("admission-control"));
    #[cfg(unix)]
    for name in ["audit", "audit/records.jsonl", "audit/manifest.json"] {
        assert_eq!(
            std::os::unix::fs::MetadataExt::mode(&fixture.get_path(name).metadata().unwrap())
                & 0o077,
            0
        );
    }

    let head = report["head"].as_str().unwrap();
    let verify = async |flags: &[&str]| {
        fixture
            .run_command(&[&["gateway", "audit", "verify", "audit"], flags].concat())
            .await
    };
    assert_eq!(verify(&["--head", head]).await.exit_code, 0);

    fixture.write_file(
        "audit/records.jsonl",
        format!("{records}{{\"event_id\":\"cut"),
    );
    assert!(call_echo(&fixture).await.stderr.contains("half-written"));
    assert_eq!(
        (
            verify(&["--head", head]).await.exit_code,
            verify(&["--contains", head]).await.exit_code
        ),
        (1, 0)
    );

    fixture.write_file(
        "audit/records.jsonl",
        records.split_inclusive('\n').take(50).collect::<String>(),
    );
    assert_eq!(
        (
            verify(&[]).await.exit_code,
            verify(&["--contains", head]).await.exit_code
        ),
        (0, 1)
    );

    fixture.write_file(
        "audit/records.jsonl",
        records.replacen("allowed", "denied", 1),
    );
    let broken = verify(&[]).await;
    assert!(
        broken.exit_code == 1 && broken.stdout.contains("broken at line 1:"),
        "{broken:?}"
    );

    fixture.write_file("audit/manifest.json", r#"{"format": 2}"#);
    assert_eq!(verify(&[]).await.exit_code, 2);
}

#[tokio::test]
async fn failed_audit_write_fails_no_call_and_is_recorded_as_a_gap() {
    let fixture = create_audited_fixture();
    fixture.write_file("audit", "not a directory");
    let mut client = fixture.connect_in_direct_mode(LEGACY).await;

    assert_eq!(
        get_result_text(&client.call_tool("echo", json!({"text": "hi"})).await),
        "hi"
    );
    let mcproof_wire::transport::client::ClientTransport::Stdio(transport) = &client.transport
    else {
        unreachable!()
    };
    wait_until("the error in the log", async || {
        transport
            .child()
            .get_stderr_tail()
            .contains("cannot write audit records")
            .then_some(())
    })
    .await;

    std::fs::remove_file(fixture.get_path("audit")).unwrap();
    client.call_tool("echo", json!({"text": "hi"})).await;
    assert!(client.close().await.contains("records lost: 1"));
    assert_eq!(
        summarize_records(&fixture),
        ["audit_gap error", "tool_call allowed"]
    );
}
