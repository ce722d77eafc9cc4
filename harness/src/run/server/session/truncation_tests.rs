//! Truncates a response at every byte offset, on each transport. The session must detect each
//! truncation without a timeout, and must never accept a truncated response.

use std::time::Duration;

use mcproof_wire::transport::client::{Endpoint, RemoteServer};
use mcproof_wire::{Revision, Transport};
use serde_json::{Value, json};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};

use super::{ClientProfile, Session};
use crate::transcript::{ExchangeStatus, Label};

const NOTIFICATION: &str = r#"{"jsonrpc":"2.0","method":"notifications/x"}"#;
const RESPONSE: &str = r#"{"jsonrpc":"2.0","id":1001,"result":{"a":"é世\n"}}"#;
const SEED: u64 = 0x9e37_79b9_7f4a_7c15;

/// Sends a ping, and returns whether its response arrived. `offset` is used in assertion messages.
async fn is_answered(endpoint: &Endpoint, offset: usize) -> bool {
    let timeout = Duration::from_secs(60);
    let mut session = Session::open(
        endpoint,
        Revision::NEWEST_LEGACY,
        ClientProfile::NoCapabilities,
        timeout,
    )
    .unwrap();
    let exchange = session.send_request(Label::Ping, "ping", Value::Null).await;
    assert_eq!(session.timeout_count, 0, "at {offset}");

    let transcript = session.close(false).await;
    match &transcript.exchanges[exchange].status {
        ExchangeStatus::Completed if !transcript.get_response(exchange).is_null() => {
            assert_eq!(
                *transcript.get_result(exchange),
                json!({"a": "é世\n"}),
                "at {offset}"
            );
            true
        }
        ExchangeStatus::Failed(_) | ExchangeStatus::Malformed => false,
        status => panic!("at {offset} the request ended as {status:?}"),
    }
}

/// Reads one HTTP request, writes `bytes` in chunks of pseudo-random length, and closes the socket.
async fn serve_in_chunks(
    mut socket: TcpStream,
    bytes: Vec<u8>,
    transport: Transport,
) -> std::io::Result<()> {
    let is_complete = |request: &[u8]| {
        request.ends_with(b"}") || (request.starts_with(b"GET") && request.ends_with(b"\r\n\r\n"))
    };
    let mut request = Vec::new();
    while !is_complete(&request) {
        if socket.read_buf(&mut request).await? == 0 {
            return Ok(());
        }
    }
    if transport == Transport::Sse && request.starts_with(b"POST") {
        return socket
            .write_all(b"HTTP/1.1 202 Accepted\r\ncontent-length: 0\r\n\r\n")
            .await;
    }

    socket.set_nodelay(true)?;
    let mut remaining = &bytes[..];
    let mut random = SEED ^ bytes.len() as u64;
    while !remaining.is_empty() {
        random = random.wrapping_mul(SEED).wrapping_add(1);
        let chunk_length = remaining.len().min(1 + (random >> 58) as usize);
        socket.write_all(&remaining[..chunk_length]).await?;
        remaining = &remaining[chunk_length..];
        tokio::task::yield_now().await;
    }
    Ok(())
}

/// Serves each prefix of `http_response`. The JSON-RPC response is complete without the last
/// `optional_byte_count` bytes.
async fn assert_http_truncations(
    transport: Transport,
    http_response: &str,
    optional_byte_count: usize,
) {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}/", listener.local_addr().unwrap());
    let endpoint = Endpoint::from_remote(
        transport,
        RemoteServer::new(&url, Default::default()).unwrap(),
    );
    let bytes = http_response.as_bytes();

    for offset in 0..=bytes.len() {
        let accept_connections = async {
            loop {
                let (socket, _) = listener.accept().await.unwrap();
                tokio::spawn(serve_in_chunks(socket, bytes[..offset].into(), transport));
            }
        };
        tokio::select! {
            is_answered = is_answered(&endpoint, offset) => {
                assert_eq!(is_answered, offset >= bytes.len() - optional_byte_count, "at {offset} of {http_response:?}");
            }
            () = accept_connections => {}
        }
    }
}

fn build_http_head(media_type: &str, framing_header: &str) -> String {
    format!(
        "HTTP/1.1 200 OK\r\ncontent-type: {media_type}\r\nconnection: close\r\n{framing_header}\r\n"
    )
}

#[tokio::test]
async fn truncated_json_body_is_detected_at_every_offset() {
    for framing_header in [
        format!("content-length: {}\r\n", RESPONSE.len()),
        String::new(),
    ] {
        let http_response = build_http_head("application/json", &framing_header) + RESPONSE;
        assert_http_truncations(Transport::StreamableHttp, &http_response, 0).await;
    }
}

#[tokio::test]
async fn truncated_chunked_event_stream_is_detected_at_every_offset() {
    let head = build_http_head("text/event-stream", "transfer-encoding: chunked\r\n");
    let events = format!("data: {NOTIFICATION}\n\n: alive\n\ndata: {RESPONSE}\n\n");
    let terminator = "\r\n0\r\n\r\n";
    let http_response = format!("{head}{:x}\r\n{events}{terminator}", events.len());
    assert_http_truncations(Transport::StreamableHttp, &http_response, terminator.len()).await;
}

#[tokio::test]
async fn truncated_http_sse_stream_is_detected_at_every_offset() {
    let events = format!(
        "event: endpoint\r\ndata: /post\r\n\r\ndata: {NOTIFICATION}\r\n\r\ndata: {RESPONSE}\r\n\r\n"
    );
    // The last line feed is optional, because a carriage return alone ends a line.
    assert_http_truncations(
        Transport::Sse,
        &(build_http_head("text/event-stream", "") + &events),
        1,
    )
    .await;
}

#[cfg(unix)]
#[tokio::test]
async fn truncated_stdout_is_detected_at_every_offset() {
    let output = format!("{NOTIFICATION}\n{RESPONSE}\n");
    let file = tempfile::NamedTempFile::new().unwrap();
    for offset in 0..=output.len() {
        std::fs::write(&file, &output.as_bytes()[..offset]).unwrap();
        let args = vec![file.path().to_string_lossy().into()];
        let command = mcproof_wire::process::CommandSpec {
            program: "cat".into(),
            args,
            ..Default::default()
        };
        assert_eq!(
            is_answered(&Endpoint::Stdio(command), offset).await,
            offset == output.len(),
            "at {offset}"
        );
    }
}
