//! Streams that are truncated at every byte offset, in both directions.

use mcproof_wire::transport::client::ClientTransport;
use serde_json::{Value, json};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};

use super::*;

const RESULT: &str = r#"{"content":[{"type":"text","text":"é"}]}"#;

/// Calls `t` with an increasing `cut` offset, until the complete result arrives. Returns how many
/// calls failed.
async fn truncate_at_each_offset(client: &mut TestClient, mut arguments: Value) -> usize {
    for offset in 0..1000 {
        // A successful call resets the backoff after the previous failure.
        assert_eq!(
            get_result_text(&client.call_tool("t", json!({"cut": 9999})).await),
            "é"
        );
        arguments["cut"] = offset.into();
        let response = client.call_tool("t", arguments.clone()).await;

        if response.get("result").is_some() {
            assert_eq!(get_result_text(&response), "é");
            return offset;
        }
        assert_eq!(response["error"]["code"], -32603, "at {offset}");
        assert!(
            get_error_message(&response)
                .ends_with("The request may have run, and was not sent again"),
            "{response}"
        );
    }
    panic!("no offset below 1000 produced a complete result")
}

/// Answers one request as a stateless server, and truncates the response at the offset in the
/// argument `cut`.
async fn send_truncated_response(mut socket: TcpStream) -> Option<()> {
    let mut received = Vec::new();
    let request: Value = loop {
        socket
            .read_buf(&mut received)
            .await
            .ok()
            .filter(|length| *length > 0)?;
        let body = std::str::from_utf8(&received).ok()?.split_once("\r\n\r\n");
        if let Some(request) = body.and_then(|(_, body)| serde_json::from_str(body).ok()) {
            break request;
        }
    };
    let result = match request["method"].as_str()? {
        "server/discover" => {
            json!({"supportedVersions": [MODERN], "capabilities": {"tools": {}}}).to_string()
        }
        "tools/list" => json!({"tools": [{"name": "t"}]}).to_string(),
        _ => RESULT.into(),
    };
    let arguments = &request["params"]["arguments"];
    let body = format!(
        r#"{{"jsonrpc":"2.0","id":{},"result":{result}}}"#,
        request["id"]
    );
    let rest = if arguments["events"] == true {
        format!("content-type: text/event-stream\r\n\r\ndata: {body}\n\n")
    } else {
        format!("content-length: {}\r\n\r\n{body}", body.len())
    };
    let full_response = format!("HTTP/1.1 200 OK\r\nconnection: close\r\n{rest}");
    let offset = arguments["cut"]
        .as_u64()
        .map_or(full_response.len(), |offset| {
            full_response.len().min(offset as usize)
        });
    socket
        .write_all(&full_response.as_bytes()[..offset])
        .await
        .ok()
}

#[tokio::test]
async fn truncated_http_response_is_an_error() {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let entry = json!({
        "url": format!("http://{}/mcp", listener.local_addr().unwrap()),
        "transport": "streamableHttp",
    });
    tokio::spawn(async move {
        while let Ok((socket, _)) = listener.accept().await {
            tokio::spawn(send_truncated_response(socket));
        }
    });
    let mut client = GatewayFixture::with_servers(json!({"s": entry}))
        .connect_in_direct_mode(LEGACY)
        .await;
    for events in [false, true] {
        assert!(truncate_at_each_offset(&mut client, json!({"events": events})).await > 130);
    }
}

#[cfg(unix)]
#[tokio::test]
async fn truncated_stdio_response_is_an_error() {
    let on_call = format!(
        r#"cut=$(expr "$line" : '.*"cut":\([0-9]*\)'); answer '{RESULT}' | dd bs=1 count="$cut" 2>/dev/null
        [ "$cut" = 9999 ] || exit"#
    );
    let fixture = GatewayFixture::with_servers(json!({"s": build_shell_server_entry(&on_call)}));
    assert!(
        truncate_at_each_offset(&mut fixture.connect_in_direct_mode(LEGACY).await, json!({})).await
            > 70
    );
}

#[tokio::test]
async fn truncated_request_is_not_run() {
    let mock = MockServer::start(MODERN).await;
    let fixture = GatewayFixture::with_servers(json!({"m": mock.build_streamable_entry()}));
    let gateway = fixture.start_http().await;
    let request = build_http_tool_call("mirror", json!({"text": "é"}));

    for offset in 0..request.len() {
        let mut socket = connect_socket(&gateway).await;
        socket
            .write_all(&request.as_bytes()[..offset])
            .await
            .unwrap();
        socket.shutdown().await.unwrap();
        let mut response = String::new();
        with_timeout(
            "the connection to end",
            socket.read_to_string(&mut response),
        )
        .await
        .unwrap();
        assert!(
            response.is_empty() || response.starts_with("HTTP/1.1 400"),
            "at {offset}: {response}"
        );
    }
    let mut socket = connect_socket(&gateway).await;
    socket.write_all(request.as_bytes()).await.unwrap();
    with_timeout("the response", socket.read_to_end(&mut Vec::new()))
        .await
        .unwrap();
    assert_eq!(mock.count_events("tools/call"), 1);

    let mut client = fixture.connect_in_direct_mode(MODERN).await;
    let line = build_stateless_request(
        "1",
        "tools/call",
        json!({"name": "mirror", "arguments": {"text": "é"}}),
    );
    let ClientTransport::Stdio(stdio) = &client.transport else {
        unreachable!()
    };

    for offset in 1..line.len() {
        stdio.send(line.as_bytes()[..offset].to_vec().into());
    }
    client.call_tool("mirror", json!({})).await;
    let parse_error_count = client
        .inbox
        .iter()
        .filter(|message| message.as_text().contains("-32700"))
        .count();
    assert_eq!(
        (parse_error_count, mock.count_events("tools/call")),
        (line.len() - 1, 2)
    );
}
