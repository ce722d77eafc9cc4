//! Generated arguments must not harm a user's files, and a read-only tool that writes one is a
//! finding.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use serde_json::{Value, json};

use crate::{NEWEST_LEGACY, PROGRAM, TestDirectory};

const CHECK_ID: &str = "tools/read-only-writes-no-file";
/// These checks send messages that the scripted server does not answer.
pub const SKIPPED_CHECKS: &str = "--skip 'jsonrpc/*' --skip 'stdio/*' --skip 'encoding/*' --skip \
                                  'lifecycle/*' --skip 'tolerance/*'";

/// A stdio server in POSIX shell. It lists `tools.json`, runs `handler.sh` for each request, and
/// logs each one.
const SERVER_SCRIPT: &str = r#"
here=$(dirname "$0")
while IFS= read -r line; do
  printf '%s\n' "$line" >> "$here/requests.log"
  case $line in '{"jsonrpc":"2.0","id":'[0-9]*',"method":'*) ;; *) continue ;; esac
  id=${line#*\"id\":}
  case $line in
    *'"initialize"'*) result='{"protocolVersion":"2025-11-25","capabilities":{"tools":{}},"serverInfo":{"name":"s","version":"1"}}' ;;
    *'"tools/list"'*) result="{\"tools\":$(cat "$here/tools.json")}" ;;
    *'"tools/call"'*) result='{"content":[{"type":"text","text":"Done"}]}' ;;
    *) result='{}' ;;
  esac
  . "$here/handler.sh"
  printf '{"jsonrpc":"2.0","id":%s,"result":%s}\n' "${id%%,*}" "$result"
done
"#;

pub struct ScriptedServer(TestDirectory);

impl ScriptedServer {
    /// `handler` is shell code that sees the request as `$line`, and may set `$result`.
    pub fn new(tools: &[Value], handler: &str) -> Self {
        let directory = TestDirectory::new();
        directory.write("server.sh", SERVER_SCRIPT);
        directory.write("tools.json", json!(tools).to_string());
        directory.write("handler.sh", format!("{handler}\n"));
        Self(directory)
    }

    pub fn get_command(&self) -> String {
        format!("-- sh '{}'", self.0.path("server.sh").display())
    }

    /// Returns the arguments of each call of `tool_name` so far.
    pub fn list_calls(&self, tool_name: &str) -> Vec<Value> {
        let log = self.0.read("requests.log");
        let requests = log
            .lines()
            .filter_map(|line| serde_json::from_str::<Value>(line).ok());
        let calls = requests.filter(|request| request["params"]["name"] == tool_name);
        calls
            .map(|request| request["params"]["arguments"].clone())
            .collect()
    }

    /// Runs only the exploration and the checks that evaluate its tool calls.
    pub fn run_check(&self, directory: &TestDirectory, flags: &str) -> crate::CommandOutput {
        let selection = "--only tools/call-is-answered --only tools/read-only-writes-no-file";
        let flags =
            format!("{NEWEST_LEGACY} {selection} {SKIPPED_CHECKS} --json report.json {flags}");
        directory.run(&format!("check {flags} {}", self.get_command()))
    }
}

pub fn create_tool(name: &str, properties: Value, required: &[&str]) -> Value {
    let schema = json!({"type": "object", "properties": properties, "required": required});
    json!({
        "name": name,
        "description": "A tool.",
        "inputSchema": schema,
        "annotations": {"readOnlyHint": true},
    })
}

/// Returns the subject and the observed text of each finding of `CHECK_ID`.
fn list_findings(directory: &TestDirectory) -> Vec<(String, String)> {
    let failed = directory.read_results("failed");
    let check_results = failed.iter().filter(|result| result["check"] == CHECK_ID);
    let findings =
        check_results.flat_map(|result| result["failure"]["findings"].as_array().unwrap());
    let get_text = |value: &Value| value.as_str().unwrap().to_owned();
    findings
        .map(|finding| {
            (
                get_text(&finding["subject"]),
                get_text(&finding["observed"]),
            )
        })
        .collect()
}

#[track_caller]
fn assert_check_passed(directory: &TestDirectory) {
    assert_eq!(list_findings(directory), []);
    assert!(
        directory
            .read_results("passed")
            .iter()
            .any(|result| result["check"] == CHECK_ID)
    );
}

#[test]
fn no_generated_value_names_an_existing_file() {
    let properties = json!({
        "title": {"type": "string"},
        "id": {"type": "string"},
        "date": {"type": "string"},
        "settings": {"type": "string", "default": "settings.json"},
        "sources": {"type": "array", "items": {"type": "string"}, "examples": [["docs/a.txt"]]},
        "page": {"type": "string", "enum": ["README", "index", "LICENSE"]},
        "path": {"type": "string"},
    });
    let server = ScriptedServer::new(
        &[create_tool(
            "look",
            properties,
            &["title", "id", "page", "path"],
        )],
        "",
    );
    let directory = TestDirectory::new();
    std::fs::create_dir_all(directory.path("project/docs")).unwrap();
    let file_names = [
        "example.png",
        "1",
        "2025-01-15.md",
        "settings.json",
        "docs/a.txt",
        "README",
        "LICENSE",
    ];
    for name in file_names.into_iter().chain(["mcproof-not-a-choice"]) {
        directory.write(&format!("project/{name}"), "precious");
    }

    server
        .run_check(&directory, "--cwd project")
        .assert_outcome(0, "");
    directory
        .run(&format!("init --cwd project {}", server.get_command()))
        .assert_outcome(0, "Wrote");

    let calls = server.list_calls("look");
    assert_eq!(
        calls[0],
        json!({"title": "mcproof-example", "id": "2", "page": "index", "path": "."})
    );
    assert!(
        calls
            .iter()
            .any(|arguments| arguments["date"] == "2025-01-11"),
        "{calls:?}"
    );
    let traffic = json!(calls).to_string();
    for value in file_names
        .into_iter()
        .chain(["example", "2025-01-15", "mcproof-not-a-choice"])
    {
        assert!(
            !traffic.contains(&format!("\"{value}\"")),
            "{value} in {traffic}"
        );
    }
}

#[test]
fn prompt_arguments_template_variables_and_form_answers_name_no_existing_file() {
    let directory = TestDirectory::new();
    directory.write("example", "precious");
    let server = format!("sh -c \"tee -a requests.log | '{PROGRAM}' fixture\"");
    directory
        .run(&format!(
            "check {NEWEST_LEGACY} --only tools/call-is-answered -- {server}"
        ))
        .assert_outcome(0, "");

    let traffic =
        String::from_utf8_lossy_owned(std::fs::read(directory.path("requests.log")).unwrap());
    assert!(
        !traffic.contains("\"example\"") && !traffic.contains("/example\""),
        "{traffic}"
    );
    for marker in ["prompts/get", "\"accept\""] {
        assert!(
            traffic
                .lines()
                .any(|line| line.contains(marker) && line.contains("mcproof-example")),
            "{marker}"
        );
    }
}

#[test]
fn optional_output_paths_are_omitted_and_required_ones_are_temporary() {
    let properties = json!({
        "report": {
            "type": "string",
            "description": "Where to save the report",
            "pattern": "\\.pdf$",
        },
        "filename": {"type": "string", "default": "out.png"},
        "output": {
            "type": "object",
            "properties": {"path": {"type": "string"}, "width": {"type": "integer"}},
        },
    });
    let server = ScriptedServer::new(&[create_tool("render", properties, &["report"])], "");
    let directory = TestDirectory::new();
    server.run_check(&directory, "").assert_outcome(0, "");

    let calls = server.list_calls("render");
    assert!(
        calls
            .iter()
            .any(|arguments| arguments["output"] == json!({"width": 1})),
        "{calls:?}"
    );
    for arguments in calls.iter().filter(|arguments| arguments.is_object()) {
        let path = std::path::Path::new(arguments["report"].as_str().unwrap());
        assert!(
            path.starts_with(std::env::temp_dir()) && path.ends_with("mcproof-report.pdf"),
            "{arguments}"
        );
        assert!(
            !path.parent().unwrap().exists(),
            "the temporary directory was not removed"
        );
        assert!(
            arguments.get("filename").is_none() && arguments["output"].get("path").is_none(),
            "{arguments}"
        );
    }
}

#[test]
fn a_generated_test_names_the_temporary_directory_by_a_variable() {
    let directory = TestDirectory::new();
    let target = "-- FIXTURE --fault read-only-tool-writes-a-file";
    directory
        .run(&format!("init {target}"))
        .assert_outcome(0, "Wrote");
    let generated = directory.read("mcp-tests.yaml");
    assert!(
        generated.contains("\"${temp_directory}/mcproof-output_path\""),
        "{generated}"
    );
    assert!(!generated.contains("needs-arguments/echo"), "{generated}");
    directory
        .run(&format!("test mcp-tests.yaml --only call/echo {target}"))
        .assert_outcome(0, "1 passed");

    let test_with_user_variable = "variables: {temp_directory: mine}
steps: [{call: echo, arguments: {text: '${temp_directory}'}, expect: {text: mine}}]";
    directory
        .run_test(test_with_user_variable, "-- FIXTURE")
        .assert_outcome(0, "1 passed");
}

#[test]
fn a_write_to_the_given_path_is_a_finding_in_each_revision() {
    let directory = TestDirectory::new();
    let flags = format!(
        "--strict --only {CHECK_ID} --revision 2025-06-18 --revision 2026-07-28 --json report.json"
    );
    directory
        .run(&format!(
            "check {flags} -- FIXTURE --fault read-only-tool-writes-a-file"
        ))
        .assert_outcome(1, CHECK_ID);
    let observed =
        "the tool wrote `mcproof-output_path` in the temporary directory that it was given";
    assert_eq!(
        list_findings(&directory),
        vec![("echo".to_owned(), observed.to_owned()); 2]
    );
}

#[test]
fn a_write_in_the_working_directory_is_a_finding_and_is_not_deleted() {
    let tools = ["export", "read", "capture", "list"].map(|name| create_tool(name, json!({}), &[]));
    let handler = r#"case $line in
        *'"export"'*) echo data > export.csv ;;
        *'"capture"'*) mkdir -p .images; echo data > ".images/$$-${id%%,*}.png" ;;
    esac"#;
    let directory = TestDirectory::new();
    ScriptedServer::new(&tools, handler)
        .run_check(&directory, "--strict")
        .assert_outcome(1, CHECK_ID);

    let findings = list_findings(&directory);
    assert_eq!(findings.len(), 2, "{findings:?}");
    assert_eq!(
        findings[0],
        (
            "export".into(),
            "the tool wrote `export.csv` in its working directory".into()
        )
    );
    assert!(
        findings[1].0 == "capture" && findings[1].1.contains("`.images/"),
        "{findings:?}"
    );
    assert_eq!(directory.read("export.csv"), "data\n");
}

#[test]
fn the_servers_own_files_are_not_findings() {
    let tools = ["first", "second"].map(|name| create_tool(name, json!({}), &[]));
    for handler in [
        "echo request > last-request.txt",
        r#"case $line in *'"first"'*) echo call >> audit.jsonl ;; esac"#,
        r#"case $line in *'"first"'*) [ -e index.json ] || echo index > index.json ;; esac"#,
        r#"case $line in *'"first"'*) echo page > data.db-wal; mkdir -p .cache; echo page > .cache/a ;; esac"#,
        r#"case $line in *'"tools/call"'*) echo call > usage.json; echo call > "trace-$$-${id%%,*}.json" ;; esac"#,
    ] {
        let directory = TestDirectory::new();
        ScriptedServer::new(&tools, handler)
            .run_check(&directory, "--strict")
            .assert_outcome(0, "");
        assert_check_passed(&directory);
    }
}

#[test]
fn a_write_is_not_a_finding_if_the_tool_is_safe_by_hint_and_not_read_only() {
    let mut writer = create_tool("save", json!({}), &[]);
    writer["annotations"] = json!({});
    let handler = r#"case $line in *'"save"'*) echo data > saved.txt ;; esac"#;
    let server = ScriptedServer::new(&[writer, create_tool("read", json!({}), &[])], handler);
    let directory = TestDirectory::new();
    directory.write("hints.yaml", "tools: {save: {safe: true}}");

    server
        .run_check(&directory, "--strict --hints hints.yaml")
        .assert_outcome(0, "");
    assert_check_passed(&directory);
    assert!(directory.path("saved.txt").exists());
}

#[test]
fn another_programs_writes_are_not_findings() {
    let handler = r#"case $line in *'"slow"'*) sleep 0.15 ;; esac"#;
    let server = ScriptedServer::new(&[create_tool("slow", json!({}), &[])], handler);
    let directory = TestDirectory::new();
    let is_finished = AtomicBool::new(false);

    let run = std::thread::scope(|scope| {
        scope.spawn(|| {
            while !is_finished.load(Ordering::Relaxed) {
                directory.write("notes.txt", "saved by an editor");
                std::thread::sleep(Duration::from_millis(120));
            }
        });
        let run = server.run_check(&directory, "--strict");
        is_finished.store(true, Ordering::Relaxed);
        run
    });
    run.assert_outcome(0, "");
    assert_check_passed(&directory);
}

#[test]
fn cwd_sets_the_directory_of_the_command() {
    let directory = TestDirectory::new();
    std::fs::create_dir(directory.path("project")).unwrap();
    std::os::unix::fs::symlink(PROGRAM, directory.path("project/server")).unwrap();
    let flags = format!(
        "{NEWEST_LEGACY} --strict --only prompts/unknown-name --json report.json --cwd project"
    );

    directory
        .run(&format!(
            "check {flags} -- ./server fixture --fault unknown-prompt-is-empty"
        ))
        .assert_outcome(1, "");
    let rerun = directory.read_results("failed")[0]["failure"]["rerun"].to_string();
    assert!(rerun.contains("--cwd project -- ./server"), "{rerun}");
    directory
        .run("lock --cwd project -- ./server fixture")
        .assert_outcome(0, "");
    directory
        .run("drift --cwd project -- ./server fixture")
        .assert_outcome(0, "");

    directory
        .run("check --cwd project -- project/server fixture")
        .assert_outcome(2, "does not exist in --cwd project");
    directory
        .run("check --cwd missing -- FIXTURE")
        .assert_outcome(2, "--cwd missing");
    directory
        .run("check --cwd report.json -- FIXTURE")
        .assert_outcome(2, "not a directory");
    let server = crate::HttpFixture::start("");
    directory
        .run(&format!("check --cwd project {}", server.url))
        .assert_outcome(2, "--cwd goes with a command");
}
