//! Clients that stall, or send more than is allowed.

use std::process::Stdio;

use serde_json::json;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};

use super::*;

#[tokio::test]
async fn stalled_http_clients_do_not_block_other_clients() {
    let fixture = GatewayFixture::with_servers(
        json!({"s": build_fixture_entry(&["--fault", "returns-16-mib"])}),
    );
    let gateway = fixture.start_http().await;
    let request = build_http_tool_call("media", json!({}));

    // The clients stall in the headers, in the body, and in a response that is larger than any
    // socket buffer.
    let mut stalled_sockets = Vec::new();
    for length in [20, request.len() - 5, request.len()] {
        let mut socket = connect_socket(&gateway).await;
        socket
            .write_all(&request.as_bytes()[..length])
            .await
            .unwrap();
        stalled_sockets.push(socket);
    }

    with_timeout("the response to begin", stalled_sockets[2].readable())
        .await
        .unwrap();
    for era in [LEGACY, MODERN] {
        assert_echoes(&mut gateway.connect(era, json!({})).await, "echo").await;
    }

    let mut remaining_response = Vec::new();
    with_timeout(
        "the rest of the response",
        stalled_sockets[2].read_to_end(&mut remaining_response),
    )
    .await
    .unwrap();
    assert!(remaining_response.len() > 16 << 20 && remaining_response.ends_with(b"}"));
}

#[tokio::test]
async fn unfinished_uploads_share_one_memory_budget() {
    let fixture = GatewayFixture::with_servers(json!({"s": build_fixture_entry(&[])}));
    let gateway = fixture.start_http().await;
    let head = "POST /mcp HTTP/1.1\r\ncontent-length: 60000000\r\n\r\n";
    let partial_body = vec![b' '; 50_000_000];
    let mut stalled_sockets = Vec::new();
    for _ in 0..10 {
        let mut socket = connect_socket(&gateway).await;
        with_timeout(
            "an upload",
            socket.write_all_buf(&mut bytes::Buf::chain(head.as_bytes(), &partial_body[..])),
        )
        .await
        .unwrap();
        stalled_sockets.push(socket);
    }
    assert_eq!(
        with_timeout("the oldest to be closed", stalled_sockets[0].read(&mut [0]))
            .await
            .unwrap_or(0),
        0
    );
    assert_echoes(&mut gateway.connect(MODERN, json!({})).await, "echo").await;
    assert_peak_memory_below(gateway.child.id(), 450);
}

#[tokio::test]
async fn oversized_header_or_body_is_rejected() {
    let fixture = GatewayFixture::with_servers(json!({"s": build_fixture_entry(&[])}));
    let gateway = fixture.start_http().await;
    for (header_start, status) in [
        ("x: ", "431"),
        ("content-length: 9000000000\r\n\r\n", "413"),
    ] {
        let (reader, mut writer) = connect_socket(&gateway).await.into_split();
        tokio::spawn(async move {
            let mut outcome = writer
                .write_all(format!("POST /mcp HTTP/1.1\r\n{header_start}").as_bytes())
                .await;
            while outcome.is_ok() {
                outcome = writer.write_all(&[b'x'; 1 << 16]).await;
            }
        });
        // Closing a socket with unread input resets it, and the reset may arrive before the
        // response.
        if let Ok(Some(line)) =
            with_timeout("a refusal", BufReader::new(reader).lines().next_line()).await
        {
            assert!(line.contains(status), "{line}");
        }
    }
    assert_echoes(&mut gateway.connect(LEGACY, json!({})).await, "echo").await;
    assert_peak_memory_below(gateway.child.id(), 200);
}

fn spawn_gateway(fixture: &GatewayFixture, extra_arguments: &[&str]) -> tokio::process::Child {
    let mut command = tokio::process::Command::new(MCPROOF);
    command
        .args(fixture.build_serve_command(extra_arguments).args)
        .current_dir(fixture.get_path(""))
        .kill_on_drop(true);
    command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap()
}

#[tokio::test]
async fn stdio_client_that_does_not_read_gets_backpressure_and_all_responses() {
    const REQUESTS: usize = 24;
    let fixture = GatewayFixture::with_servers(json!({}));
    let mut gateway = spawn_gateway(&fixture, &[]);
    let mut stdin = gateway.stdin.take().unwrap();
    let mut stdout = BufReader::new(gateway.stdout.take().unwrap());

    // The error response repeats the id, so it is as large as the request.
    let request = format!("{}\n", json!({"jsonrpc": "2.0", "id": "x".repeat(4 << 20)}));
    let (count_sender, mut written_count) = tokio::sync::watch::channel(0);
    tokio::spawn(async move {
        for _ in 0..REQUESTS {
            stdin.write_all(request.as_bytes()).await.unwrap();
            count_sender.send_modify(|count| *count += 1);
        }
        std::future::pending::<()>().await;
    });
    with_timeout(
        "the gateway to read 64 MiB",
        written_count.wait_for(|count| *count >= 17),
    )
    .await
    .unwrap();
    let further_writes = tokio::time::timeout(
        std::time::Duration::from_secs(2),
        written_count.wait_for(|count| *count >= 20),
    )
    .await;
    assert!(further_writes.is_err(), "the gateway kept reading");
    for _ in 0..REQUESTS {
        assert!(
            with_timeout("a response", stdout.read_until(b'\n', &mut Vec::new()))
                .await
                .unwrap()
                > 4 << 20
        );
    }
}

#[cfg(unix)]
#[tokio::test]
async fn unread_stderr_does_not_block_calls() {
    let fixture = GatewayFixture::with_servers(
        json!({"s": build_shell_server_entry("printf '%500s\\n' $(seq 3000) >&2; answer '{}'")}),
    );
    let mut gateway = spawn_gateway(&fixture, &["--verbose", "--expose", "direct"]);
    let request = build_stateless_request("1", "tools/call", json!({"name": "t"})) + "\n";
    gateway
        .stdin
        .as_mut()
        .unwrap()
        .write_all(request.as_bytes())
        .await
        .unwrap();
    let mut lines = BufReader::new(gateway.stdout.take().unwrap()).lines();
    let response: serde_json::Value = serde_json::from_str(
        &with_timeout("the result", lines.next_line())
            .await
            .unwrap()
            .unwrap(),
    )
    .unwrap();
    assert_eq!(response["result"]["resultType"], "complete", "{response}");
    assert!(
        with_timeout("the gateway to end", gateway.wait())
            .await
            .unwrap()
            .success()
    );
}
