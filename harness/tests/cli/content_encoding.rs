//! HTTP responses with a `Content-Encoding`, from a minimal server on loopback.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};

use flate2::Compression;
use flate2::write::{GzEncoder, ZlibEncoder};
use serde_json::{Value, json};

use crate::{NEWEST_LEGACY, TestDirectory};

const PING_TEST: &str = "steps: [{request: ping}]";

#[derive(Clone, Copy)]
struct ServerOptions {
    content_encoding: &'static str,
    content_type: &'static str,
    /// How many spaces follow the JSON of the `ping` response.
    padding_bytes: usize,
}

const GZIP_JSON: ServerOptions = ServerOptions {
    content_encoding: "gzip",
    content_type: "application/json",
    padding_bytes: 0,
};

/// Starts a server with `options`, and returns its URL.
fn start_server(options: ServerOptions) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}/mcp", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for stream in listener.incoming().flatten() {
            std::thread::spawn(move || serve_request(stream, options));
        }
    });
    url
}

fn serve_request(mut stream: TcpStream, options: ServerOptions) -> std::io::Result<()> {
    let mut reader = BufReader::new(&stream);
    let head: Vec<_> = reader
        .by_ref()
        .lines()
        .map_while(Result::ok)
        .take_while(|line| !line.is_empty())
        .collect();
    let content_length = head
        .iter()
        .find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
    let mut request_body = vec![0; content_length.unwrap_or(0)];
    reader.read_exact(&mut request_body)?;

    let request: Value = serde_json::from_slice(&request_body).unwrap_or_default();
    let (status, body) = if !head.iter().any(|line| line == "accept-encoding: identity") {
        (400, Vec::new())
    } else if request.is_null() {
        (405, Vec::new())
    } else if request.get("id").is_none() {
        (202, Vec::new())
    } else {
        (
            200,
            encode_body(
                &create_response(&request, options),
                options.content_encoding,
            )?,
        )
    };

    let ServerOptions {
        content_encoding,
        content_type,
        ..
    } = options;
    write!(
        stream,
        "HTTP/1.1 {status} \r\nconnection: close\r\ncontent-length: {}\r\n",
        body.len()
    )?;
    write!(
        stream,
        "content-type: {content_type}\r\ncontent-encoding: {content_encoding}\r\n\r\n"
    )?;
    stream.write_all(&body)
}

fn create_response(request: &Value, options: ServerOptions) -> String {
    let mut response = json!({"jsonrpc": "2.0", "id": request["id"], "result": {}});
    let mut padding = String::new();
    if request["method"] == "initialize" {
        let server_info = json!({"name": "compressing", "version": "1"});
        response["result"] =
            json!({"protocolVersion": "2025-11-25", "capabilities": {}, "serverInfo": server_info});
    } else {
        padding = " ".repeat(options.padding_bytes);
    }

    if options.content_type == "text/event-stream" {
        format!("data: {response}{padding}\n\n")
    } else {
        format!("{response}{padding}")
    }
}

fn encode_body(text: &str, content_encoding: &str) -> std::io::Result<Vec<u8>> {
    if content_encoding == "deflate" {
        let mut encoder = ZlibEncoder::new(Vec::new(), Compression::fast());
        encoder.write_all(text.as_bytes())?;
        return encoder.finish();
    }

    // For an unsupported encoding, the content of the body does not matter.
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(text.as_bytes())?;
    encoder.finish()
}

#[test]
fn gzip_and_deflate_bodies_are_decoded() {
    for content_encoding in ["gzip", "deflate"] {
        for content_type in ["application/json", "text/event-stream"] {
            let url = start_server(ServerOptions {
                content_encoding,
                content_type,
                ..GZIP_JSON
            });
            TestDirectory::new()
                .run_test(PING_TEST, &format!("{NEWEST_LEGACY} {url}"))
                .assert_outcome(0, "1 passed");
        }
    }
}

#[test]
fn an_unsupported_encoding_is_named_as_the_cause() {
    let url = start_server(ServerOptions {
        content_encoding: "br",
        ..GZIP_JSON
    });
    let run = TestDirectory::new()
        .run(&format!("check {NEWEST_LEGACY} {url}"))
        .assert_outcome(3, "`Content-Encoding: br`");

    assert!(!run.text.contains("output-is-utf-8"), "{}", run.text);
}

#[test]
fn the_message_size_limit_applies_to_the_decoded_body() {
    let url = start_server(ServerOptions {
        padding_bytes: mcproof_wire::MAX_MESSAGE_BYTES + 1,
        ..GZIP_JSON
    });
    let run =
        TestDirectory::new().run_test(PING_TEST, &format!("--timeout 30s {NEWEST_LEGACY} {url}"));

    assert!(
        run.exit_code != 0 && run.text.contains("limit of"),
        "{}",
        run.text
    );
}
