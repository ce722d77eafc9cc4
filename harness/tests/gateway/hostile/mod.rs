//! Misbehaving servers and clients must not affect the well-behaved ones of the same gateway.
//!
//! The cases with a single peer on stdio are command tests in matrices/drills/gateway.yaml.

mod clients;
mod servers;
mod truncation;

use serde_json::{Value, json};

use crate::support::*;

/// Asserts that the peak resident size of `process_id` is below `megabytes`. Does nothing on
/// systems other than Linux.
fn assert_peak_memory_below(process_id: u32, megabytes: u64) {
    if cfg!(target_os = "linux") {
        let status = std::fs::read_to_string(format!("/proc/{process_id}/status")).unwrap();
        let peak_kilobytes: u64 = status
            .split_once("VmHWM:")
            .unwrap()
            .1
            .split_whitespace()
            .next()
            .unwrap()
            .parse()
            .unwrap();
        assert!(
            peak_kilobytes / 1024 < megabytes,
            "the peak resident size was {} MB",
            peak_kilobytes / 1024
        );
    }
}

/// Returns a server in `sh` with one tool, `t`. It runs `on_call` with the request in `$line`, and
/// its id in `$id`.
#[cfg(unix)]
fn build_shell_server_entry(on_call: &str) -> Value {
    let script = format!(
        r#"answer() {{ printf '{{"jsonrpc":"2.0","id":%s,"result":%s}}\n' "$id" "$1"; }}
        while read -r line; do
            id=$(expr "$line" : '{{"jsonrpc":"2.0","id":\([0-9]*\)')
            case $line in
                *'"initialize"'*) answer '{{"protocolVersion":"2025-11-25","capabilities":{{"tools":{{}}}}}}' ;;
                *'"tools/list"'*) answer '{{"tools":[{{"name":"t"}}]}}' ;;
                *'"tools/call"'*) {on_call} ;;
            esac
        done"#
    );
    json!({"command": "sh", "args": ["-c", script], "protocolVersion": LEGACY})
}

async fn assert_echoes(client: &mut TestClient, tool: &str) {
    assert_eq!(
        get_result_text(&client.call_tool(tool, json!({"text": "still here"})).await),
        "still here"
    );
}

fn build_stateless_request(id: &str, method: &str, mut params: Value) -> String {
    use mcproof_wire::protocol::meta;
    params["_meta"] = json!({meta::PROTOCOL_VERSION: MODERN, meta::CLIENT_CAPABILITIES: {}});
    json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params}).to_string()
}

/// Returns a complete HTTP request that calls `tool`.
fn build_http_tool_call(tool: &str, arguments: Value) -> String {
    let body = build_stateless_request(
        "1",
        "tools/call",
        json!({"name": tool, "arguments": arguments}),
    );
    format!(
        "POST /mcp HTTP/1.1\r\nhost: localhost\r\nconnection: close\r\nmcp-protocol-version: {MODERN}\r\n\
         mcp-method: tools/call\r\nmcp-name: {tool}\r\ncontent-length: {}\r\n\r\n{body}",
        body.len()
    )
}

async fn connect_socket(gateway: &HttpGateway) -> tokio::net::TcpStream {
    tokio::net::TcpStream::connect(gateway.origin.trim_start_matches("http://"))
        .await
        .unwrap()
}
