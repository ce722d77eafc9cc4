//! `mcproof bench`: its request counts and exit codes.

use serde_json::Value;

use crate::support::*;

#[tokio::test]
async fn bench_sends_the_exact_request_count_on_every_transport_and_era() {
    for (revision, path, transport) in [
        (LEGACY, "mcp", "streamable-http"),
        (MODERN, "mcp", "streamable-http"),
        (LEGACY, "sse", "sse"),
    ] {
        let mock = MockServer::start(revision).await;
        let url = format!("{}/{path}", mock.origin);
        let output = GatewayFixture::empty()
            .run_command(&[
                "bench",
                &url,
                "--transport",
                transport,
                "--tool",
                "mirror",
                "-n50",
                "-c4",
                "--json",
                "-",
            ])
            .await;

        let report: Value =
            serde_json::from_str(&output.stdout).unwrap_or_else(|_| panic!("{output:?}"));
        assert_eq!(output.exit_code, 0);
        assert_eq!(report["requests"], 50);
        assert_eq!(report["errors"], 0);
        assert_eq!(report["revision"], revision.as_str());
        assert_eq!(mock.count_events("tools/call"), 50);
        assert!(
            report["latencyUs"]["p50"].as_f64().unwrap()
                <= report["latencyUs"]["max"].as_f64().unwrap()
        );
    }
}

#[tokio::test]
async fn bench_calls_no_tool_unless_one_is_named() {
    let mock = MockServer::start(MODERN).await;
    let output = GatewayFixture::empty()
        .run_command(&["bench", &format!("{}/mcp", mock.origin), "-n5"])
        .await;

    assert_eq!(output.exit_code, 0);
    assert_eq!(mock.count_events("tools/list"), 6);
    assert_eq!(mock.count_events("tools/call"), 0);
}

#[tokio::test]
async fn failed_calls_are_counted_by_cause_and_fail_the_run() {
    let output = GatewayFixture::empty()
        .run_command(&["bench", "--tool", "fail", "-n7", "--", MCPROOF, "fixture"])
        .await;
    assert!(
        output.exit_code == 1
            && output
                .stdout
                .contains("7  the tool failed: The tool failed"),
        "{output:?}"
    );
    assert!(!output.stdout.contains("latency"));
}

#[tokio::test]
async fn target_that_does_not_start_is_inconclusive() {
    for command in [
        &["mcproof-no-such-program"][..],
        &[MCPROOF, "fixture", "--fault", "exits-at-start"],
    ] {
        let output = GatewayFixture::empty()
            .run_command(&[&["bench", "--"], command].concat())
            .await;
        assert!(
            output.exit_code == 3
                && output.stdout.is_empty()
                && output.stderr.starts_with("cannot measure"),
            "{output:?}"
        );
    }
}
