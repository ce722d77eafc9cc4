//! The server for the gateway benchmark. It does minimal work, so that the benchmark measures the
//! proxy in front of it.
//!
//! `echo {text}` returns `text`, and `fill {bytes}` returns a text of that length. With the
//! argument `--stateless` the server uses revision 2026-07-28, and otherwise any legacy revision.

use std::collections::HashMap;
use std::io::{self, BufRead, BufReader, BufWriter, Write};

use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

const MAX_FILL_BYTES: usize = 32 * 1024 * 1024;

#[derive(Deserialize)]
struct Request<'a> {
    #[serde(borrow)]
    id: Option<&'a RawValue>,
    method: &'a str,
    #[serde(default, borrow)]
    params: Params<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Params<'a> {
    protocol_version: &'a str,
    #[serde(borrow)]
    arguments: Arguments<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Arguments<'a> {
    #[serde(borrow)]
    text: Option<&'a RawValue>,
    bytes: usize,
}

fn build_tool(name: &str, description: &str, parameter: &str, parameter_type: &str) -> Value {
    let schema = json!({
        "type": "object",
        "properties": {parameter: {"type": parameter_type}},
        "required": [parameter],
    });
    json!({
        "name": name,
        "description": description,
        "inputSchema": schema,
        "annotations": {"readOnlyHint": true},
    })
}

/// Builds the result for any request except a tool call. Returns `None` for an unknown method.
fn build_result(request: &Request<'_>, is_stateless: bool) -> Option<Value> {
    let capabilities = json!({"tools": {}});
    let mut result = match (request.method, is_stateless) {
        ("server/discover", true) => {
            json!({"supportedVersions": ["2026-07-28"], "capabilities": capabilities})
        }
        ("initialize", false) => json!({
            "protocolVersion": request.params.protocol_version.min("2025-11-25"),
            "capabilities": capabilities,
            "serverInfo": {"name": "echo", "version": "1.0.0"},
        }),
        ("ping", false) => json!({}),
        ("tools/list", _) => json!({"tools": [
            build_tool("echo", "Returns its text.", "text", "string"),
            build_tool("fill", "Returns so many bytes of text.", "bytes", "integer"),
        ]}),
        _ => return None,
    };
    if is_stateless {
        result["resultType"] = "complete".into();
        result["ttlMs"] = 0.into();
        result["cacheScope"] = "public".into();
    }
    Some(result)
}

fn main() -> io::Result<()> {
    let is_stateless = std::env::args().any(|argument| argument == "--stateless");
    let era_field = if is_stateless {
        r#","resultType":"complete""#
    } else {
        ""
    };
    let mut input = BufReader::with_capacity(64 * 1024, io::stdin().lock());
    let mut output = BufWriter::with_capacity(64 * 1024, io::stdout().lock());
    let mut line = String::new();
    // The JSON text that `fill` returns, by length.
    let mut fill_cache = HashMap::new();

    while input.read_line(&mut line)? > 0 {
        if let Ok(request @ Request { id: Some(id), .. }) = serde_json::from_str(&line) {
            write!(output, r#"{{"jsonrpc":"2.0","id":{id},"#)?;
            if request.method == "tools/call" {
                let Arguments { text, bytes } = request.params.arguments;
                let build_fill = || json!("x".repeat(bytes.min(MAX_FILL_BYTES))).to_string();
                let text = text.map_or_else(
                    || fill_cache.entry(bytes).or_insert_with(build_fill).as_str(),
                    RawValue::get,
                );
                writeln!(
                    output,
                    r#""result":{{"content":[{{"type":"text","text":{text}}}]{era_field}}}}}"#
                )?;
            } else if let Some(result) = build_result(&request, is_stateless) {
                writeln!(output, r#""result":{result}}}"#)?;
            } else {
                writeln!(
                    output,
                    r#""error":{{"code":-32601,"message":"Method not found"}}}}"#
                )?;
            }
        }

        // Flush only when no further request is waiting, so that pipelined responses share one
        // write.
        if input.buffer().is_empty() {
            output.flush()?;
        }
        line.clear();
    }
    output.flush()
}
