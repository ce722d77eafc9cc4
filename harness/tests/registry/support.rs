//! A mock registry on loopback, and a fixture that runs the binary against it with a temporary
//! state directory.

use std::collections::{HashMap, VecDeque};
use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::process::{Command, Stdio};
use std::sync::{Arc, Mutex, MutexGuard};

use mcproof_wire::lock;
use serde_json::{Value, json};
use url::Url;

pub const MCPROOF: &str = env!("CARGO_BIN_EXE_mcproof");
pub const OFFICIAL_META_KEY: &str = "io.modelcontextprotocol.registry/official";
pub const PAGE_ROWS: usize = 2;
/// The mock's `Date` header is always 2021-01-01. `EARLIER` is before that time, and `LATER` is
/// after it.
pub const EARLIER: &str = "2020-06-01T00:00:00Z";
pub const LATER: &str = "2021-06-01T00:00:00Z";

pub fn build_row(name: &str, version: &str, status: &str, time: &str) -> Value {
    json!({
        "server": {"name": name, "version": version, "description": "Does a thing"},
        "_meta": {
            OFFICIAL_META_KEY: {
                "status": status,
                "publishedAt": time,
                "updatedAt": time,
                "isLatest": true,
            },
        },
    })
}

/// Returns an active row whose `server` also has `members`.
pub fn build_row_with(name: &str, members: Value) -> Value {
    let mut row = build_row(name, "1.0.0", "active", EARLIER);
    row["server"]
        .as_object_mut()
        .unwrap()
        .extend(members.as_object().unwrap().clone());
    row
}

/// How the mock responds to one request.
#[derive(Clone, Copy)]
pub enum MockResponse {
    Page,
    /// Half of the page, and then the connection closes.
    TruncatedPage,
    /// The status with any additional header lines, and the body.
    Fixed(&'static str, &'static str),
}

#[derive(Default)]
pub struct MockRegistry {
    pub rows: Vec<Value>,
    /// The responses to the next requests. The last one is repeated for all later requests.
    pub responses: VecDeque<MockResponse>,
    pub requests: Vec<Url>,
    pub pages: Vec<Value>,
}

impl MockRegistry {
    fn build_page(&self, url: &Url) -> Value {
        let query: HashMap<_, _> = url.query_pairs().collect();
        let since = query.get("updated_since").map(|since| &**since);
        let is_listed = |row: &&Value| match (since, &row["_meta"][OFFICIAL_META_KEY]) {
            (Some(since), official) => official["updatedAt"].as_str() > Some(since),
            (None, official) => official["status"] != "deleted",
        };
        let rows: Vec<_> = self.rows.iter().filter(is_listed).collect();

        // The cursor has reserved characters, so it arrives intact only if the client encodes it.
        let start = query.get("cursor").map_or(0, |cursor| {
            cursor.strip_prefix("a/b+&#é=").unwrap().parse().unwrap()
        });
        let end = rows.len().min(start + PAGE_ROWS);
        let mut page = json!({"servers": rows[start..end], "metadata": {"count": end - start}});
        if end < rows.len() {
            page["metadata"]["nextCursor"] = format!("a/b+&#é={end}").into();
        }
        page
    }

    fn build_response(&mut self, url: Url) -> Vec<u8> {
        let response = if self.responses.len() > 1 {
            self.responses.pop_front()
        } else {
            self.responses.front().copied()
        };
        let (status, body) = match response {
            Some(MockResponse::Fixed(status, body)) => (status, body.into()),
            _ if url.path() != "/v0.1/servers" => ("404 Not Found", String::new()),
            _ => {
                self.pages.push(self.build_page(&url));
                ("200 OK", format!("{:#}", self.build_page(&url)))
            }
        };
        self.requests.push(url);
        let head = format!(
            "HTTP/1.1 {status}\r\ndate: Fri, 01 Jan 2021 00:00:00 GMT\r\nconnection: close"
        );
        let mut bytes =
            format!("{head}\r\ncontent-length: {}\r\n\r\n{body}", body.len()).into_bytes();
        if matches!(response, Some(MockResponse::TruncatedPage)) {
            bytes.truncate(bytes.len() - body.len() / 2);
        }
        bytes
    }
}

pub struct RegistryFixture {
    pub url: Url,
    pub directory: tempfile::TempDir,
    state: Arc<Mutex<MockRegistry>>,
}

impl RegistryFixture {
    pub fn new(rows: Vec<Value>) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url: Url = format!("http://{}", listener.local_addr().unwrap())
            .parse()
            .unwrap();
        let state = Arc::new(Mutex::new(MockRegistry {
            rows,
            ..MockRegistry::default()
        }));
        let fixture = Self {
            url: url.clone(),
            directory: tempfile::tempdir().unwrap(),
            state: state.clone(),
        };
        std::thread::spawn(move || {
            for mut stream in listener.incoming().flatten() {
                let lines = BufReader::new(&stream).lines().map_while(Result::ok);
                let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
                let Some(target) = head.first().and_then(|line| line.split(' ').nth(1)) else {
                    continue;
                };
                let response = lock(&state).build_response(url.join(target).unwrap());
                let _ = stream.write_all(&response);
            }
        });
        fixture
    }

    pub fn new_synced(rows: Vec<Value>) -> Self {
        let fixture = Self::new(rows);
        fixture.expect_command("registry sync", 0, "Synced");
        fixture
    }

    pub fn lock_mock(&self) -> MutexGuard<'_, MockRegistry> {
        lock(&self.state)
    }

    /// Runs `mcproof gateway` with `arguments`, and with the fixture's directory first in `PATH`.
    ///
    /// Asserts the exit code and a part of the output. Returns stdout followed by stderr.
    #[track_caller]
    pub fn expect_command(
        &self,
        arguments: &str,
        expected_code: i32,
        expected_text: &str,
    ) -> String {
        let inherited_path = std::env::var_os("PATH").unwrap_or_default();
        let path = std::iter::once(self.directory.path().into())
            .chain(std::env::split_paths(&inherited_path));
        let output = Command::new(MCPROOF)
            .arg("gateway")
            .args(shlex::split(arguments).unwrap())
            .current_dir(self.directory.path())
            .env("PATH", std::env::join_paths(path).unwrap())
            .env("MCPROOF_STATE_DIR", self.directory.path())
            .env("MCPROOF_REGISTRY_URL", self.url.as_str())
            .env("MCP_TOOL_API_KEY", "the-secret")
            .stdin(Stdio::null())
            .output()
            .unwrap();
        let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        assert!(
            output.status.code() == Some(expected_code) && text.contains(expected_text),
            "`{arguments}`: {}\n{text}",
            output.status
        );
        text
    }

    pub fn read_file(&self, file: &str) -> String {
        std::fs::read_to_string(self.directory.path().join(file)).unwrap_or_default()
    }

    pub fn read_saved_server(&self, server: &str) -> Value {
        let mut profile: Value =
            serde_json::from_str(&self.read_file("profiles/default.json")).unwrap_or_default();
        profile["mcpServers"][server].take()
    }
}
