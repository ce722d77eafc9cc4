//! No report shows a secret, and redaction changes no name and no outcome.

use std::path::Path;

use serde_json::json;

use crate::{HttpFixture, NEWEST_LEGACY, PROGRAM, TestDirectory};

const PASSWORD: &str = "Qz7w/Rk4v#9";
const REPORT_FLAGS: &str =
    "--json report.json --junit report.xml --html report.html --markdown report.md";
const FAILING_CHECK: &str = "check --only jsonrpc/unknown-method --revision 2025-11-25";
/// Fails `FAILING_CHECK` only if the text of `expected.txt` is in one of its variables or
/// arguments.
const FAILING_SERVER: &str = r#"if { env; echo "$@"; } | grep -qF "$(cat expected.txt)"; then
  exec mcproof fixture --fault serves-unknown-methods
fi
exec mcproof fixture"#;
const POSTGRES_SETTINGS: [&str; 3] = [
    "DATABASE_URL=postgres://postgres:postgres@localhost/db",
    "DATABASE_URL=postgres://app:postgres@localhost/db",
    "POSTGRES_PASSWORD=postgres",
];

/// Runs `script` in a shell that has `mcproof` on its `PATH`. Returns the exit code and the output.
fn run_shell(directory: &TestDirectory, script: &str) -> (i32, String) {
    let search_path = format!(
        "{}:/usr/bin:/bin",
        Path::new(PROGRAM).parent().unwrap().display()
    );
    let mut command = assert_cmd::Command::new("sh");
    command
        .args(["-c", script])
        .current_dir(directory.path(""))
        .env("PATH", search_path);
    let output = command
        .timeout(std::time::Duration::from_secs(120))
        .output()
        .unwrap();
    (
        output.status.code().unwrap(),
        String::from_utf8([output.stdout, output.stderr].concat()).unwrap(),
    )
}

/// Runs `setup` and a failing check of `target`. Asserts that no output holds the password, and
/// returns the rerun command.
fn get_rerun(directory: &TestDirectory, setup: &str, target: &str) -> String {
    let (exit_code, output) = run_shell(
        directory,
        &format!("{setup}\nmcproof {FAILING_CHECK} {REPORT_FLAGS} {target}"),
    );
    assert_eq!(exit_code, 1, "{output}");

    let reports =
        ["report.json", "report.xml", "report.html", "report.md"].map(|name| directory.read(name));
    for text in reports.iter().chain([&output]) {
        assert!(
            !text.contains("Qz7w") && !text.contains("Rk4v"),
            "{target}: {text}"
        );
    }
    directory.read_results("failed")[0]["failure"]["rerun"]
        .as_str()
        .unwrap()
        .into()
}

fn create_failing_server() -> TestDirectory {
    let directory = TestDirectory::new();
    directory.write("server.sh", FAILING_SERVER);
    directory.write("expected.txt", PASSWORD);
    directory
}

/// Returns a directory in which `sh server.sh` is a server with the tool `postgres_query`.
fn create_postgres_server(maximum: u64) -> TestDirectory {
    let directory = TestDirectory::new();
    write_postgres_server(&directory, maximum);
    directory
}

fn write_postgres_server(directory: &TestDirectory, maximum: u64) {
    let tool = json!({
        "name": "postgres_query",
        "annotations": {"readOnlyHint": true},
        "inputSchema": {
            "type": "object",
            "required": ["postgres_engine"],
            "properties": {
                "postgres_engine": {"enum": ["postgres"]},
                "limit": {"type": "integer", "maximum": maximum},
            },
        },
    });
    let info = json!({"name": "postgres", "version": "1"});
    let handshake =
        json!({"protocolVersion": "2025-11-25", "capabilities": {"tools": {}}, "serverInfo": info});
    let script = format!(
        r#"while read -r line; do
  id=$(printf %s "$line" | sed -nE 's/.*"id":("[^"]*"|[0-9]+).*/\1/p')
  case $line in
    *'"initialize"'*) body='"result":{handshake}' ;;
    *'"tools/list"'*) body='"result":{{"tools":[{tool}]}}' ;;
    *'"tools/call"'*'"postgres"'*) body='"result":{{"content":[]}}' ;;
    *) body='"error":{{"code":-32601,"message":"unknown"}}' ;;
  esac
  [ -z "$id" ] || printf '{{"jsonrpc":"2.0","id":%s,%s}}\n' "$id" "$body"
done"#
    );
    directory.write("server.sh", script);
}

#[test]
fn the_rerun_names_exported_variables_and_works_in_the_same_shell() {
    let directory = create_failing_server();
    let setup =
        format!("export UNKNOWN='odd~{PASSWORD}' DATABASE='mongodb://u:{PASSWORD}@h1:1,h2:2/db'");
    for (target, expected) in [
        (
            r#"--env UNKNOWN="$UNKNOWN" -- sh server.sh"#,
            "--env UNKNOWN -- sh server.sh",
        ),
        (
            r#"--env OTHER="$UNKNOWN" -- sh server.sh"#,
            r#"--env OTHER="$UNKNOWN" -- sh server.sh"#,
        ),
        (
            r#"-- sh server.sh "$DATABASE""#,
            r#"-- sh server.sh "$DATABASE""#,
        ),
        (
            r#"-- sh server.sh --uri="$DATABASE""#,
            r#"-- sh server.sh '--uri='"$DATABASE""#,
        ),
    ] {
        let rerun = get_rerun(&directory, &setup, target);
        assert!(rerun.ends_with(expected), "{rerun}");
        assert_eq!(
            run_shell(&directory, &format!("{setup}\n{rerun}")).0,
            1,
            "{rerun}"
        );
    }
}

#[test]
fn a_rerun_without_its_value_names_the_variable_to_set() {
    let directory = create_failing_server();
    for (target, variable) in [
        (
            format!("--env 'UNKNOWN={PASSWORD}' -- sh server.sh"),
            "UNKNOWN",
        ),
        (
            format!("--env 'TAKEN={PASSWORD}' -- sh server.sh"),
            "TAKEN_2",
        ),
        (
            format!("-- sh server.sh 'u:{PASSWORD}@tcp(h)/db'"),
            "SECRET",
        ),
        (
            format!("-- sh server.sh 'a=b;AccountKey={PASSWORD}' 'a=b;Pwd={PASSWORD}'"),
            "SECRET",
        ),
        (
            format!("-- sh server.sh --subscriptionKey '{PASSWORD}'"),
            "SECRET",
        ),
    ] {
        let rerun = get_rerun(&directory, "export TAKEN=other", &target);

        let (_, output) = run_shell(&directory, &format!("export TAKEN=other\n{rerun}"));
        assert!(
            output.contains(&format!("{variable}: ")) && !output.contains("PASSED"),
            "{rerun}: {output}"
        );
        let (exit_code, output) = run_shell(
            &directory,
            &format!("export {variable}='{PASSWORD}'\n{rerun}"),
        );
        assert_eq!(exit_code, 1, "{rerun}: {output}");
    }
}

#[test]
fn the_rerun_of_a_url_holds_no_header_value_and_no_token() {
    let directory = TestDirectory::new();
    let http_server = HttpFixture::start("--fault serves-unknown-methods");
    let setup = "export CREDENTIAL=Qz7w-first";
    let headers = r#"-H "X-One: Bearer $CREDENTIAL" -H 'X-Two: ${CREDENTIAL}; b=Rk4v' -H 'X-Three: ${UNSET:-Rk4v}'"#;

    let rerun = get_rerun(
        &directory,
        setup,
        &format!("{headers} '{}?api_key=Rk4v-second'", http_server.url),
    );
    for expected in [
        "X-One: Bearer ${CREDENTIAL}",
        "X-Two: ${X_TWO}",
        "X-Three: ${X_THREE}",
        "${URL_SECRET?}",
    ] {
        assert!(rerun.contains(expected), "{rerun}");
    }
}

#[test]
fn the_target_name_and_the_gateway_show_no_connection_string() {
    let directory = TestDirectory::new();
    let http_server = HttpFixture::start("");
    let url = format!("{}/Qz7wRk4v9x2LmP", http_server.url);
    let arguments = [
        format!("mongodb://u:{PASSWORD}@h1:1,h2:2/db"),
        "a=b;Pwd=Rk4v-other".into(),
        url.clone(),
    ];
    let script = ["-c", r#"echo "$@" >&2"#, "sh"].map(String::from);
    let servers = json!({
        "local": {"command": "sh", "args": ([&script[..], &arguments].concat())},
        "remote": {"url": url},
        "unresolved": {"url": "https://u:Qz7w-third@${UNSET_HOST}/mcp"},
    });
    directory.write("servers.json", json!({"mcpServers": servers}).to_string());

    for command in [
        &format!("check {NEWEST_LEGACY} --only 'ping/*' --json - {url}"),
        "gateway list --config servers.json --state-dir state",
        "gateway run local:any --verbose --config servers.json --state-dir state",
    ] {
        let output = directory.run(command).text;
        assert!(output.contains("[redacted]"), "{command}: {output}");
        assert!(
            !output.contains("Qz7w") && !output.contains("Rk4v"),
            "{command}: {output}"
        );
    }
}

#[test]
fn a_password_that_is_part_of_a_name_changes_no_lock_or_generated_test() {
    let directory = create_postgres_server(100);
    let write_files = |flags: &str| {
        let target = format!("{flags} -- sh server.sh");
        directory
            .run(&format!("lock {target}"))
            .assert_outcome(0, "recorded");
        directory
            .run(&format!("init --force {target}"))
            .assert_outcome(0, "0 turned off");
        ["mcp.lock.json", "mcp-tests.yaml"].map(|name| directory.read(name))
    };

    let expected = write_files("");
    assert!(
        expected.iter().all(|text| text.contains("postgres_query")),
        "{expected:?}"
    );
    for setting in POSTGRES_SETTINGS {
        assert_eq!(
            write_files(&format!("--env {setting}")),
            expected,
            "{setting}"
        );
    }
}

#[test]
fn a_password_that_is_part_of_a_name_changes_no_baseline() {
    let directory = TestDirectory::new();
    let check =
        format!("check {NEWEST_LEGACY} --only 'tools/*name*' --strict --baseline known.yaml");
    let server = "-- FIXTURE --fault name-is-long";

    directory
        .run(&format!(
            "{check} --update-baseline --env PASSWORD=longer {server}"
        ))
        .assert_outcome(0, "1 known failure");
    assert!(
        directory
            .read("known.yaml")
            .contains("until_it_is_longer_than")
    );
    directory
        .run(&format!("{check} --env PASSWORD=other-value {server}"))
        .assert_outcome(0, "1 known failure");
}

#[test]
fn a_recording_keeps_names_and_numbers_that_equal_a_secret() {
    let directory = create_postgres_server(100);
    let steps =
        "steps: [{call: postgres_query, arguments: {postgres_engine: postgres, limit: 100000}}]";
    let settings = "--env POSTGRES_PASSWORD=postgres --env PIN_SECRET=100000";
    directory
        .run_test(
            steps,
            &format!("{NEWEST_LEGACY} {settings} -- '{PROGRAM}' record -- sh server.sh"),
        )
        .assert_outcome(0, "");

    let recording = directory.read("recorded.yaml");
    for expected in ["call: postgres_query", "postgres_engine: ", "limit: 100000"] {
        assert!(recording.contains(expected), "{recording}");
    }
}

#[test]
fn a_number_that_equals_a_secret_hides_no_drift() {
    for name in ["MAX_TOKENS", "PIN_SECRET"] {
        let directory = create_postgres_server(1_000_000);
        let target = format!("--env {name}=100000 -- sh server.sh");
        directory
            .run(&format!("lock {target}"))
            .assert_outcome(0, "recorded");
        directory
            .run(&format!("drift {target}"))
            .assert_outcome(0, "PASSED");

        write_postgres_server(&directory, 100_000);
        directory
            .run(&format!("drift {target}"))
            .assert_outcome(1, "breaking  tool postgres_query");
    }
}

#[test]
fn a_lock_with_redacted_names_passes_until_the_server_changes() {
    let directory = create_postgres_server(1_000_000);
    directory
        .run("lock -- sh server.sh")
        .assert_outcome(0, "recorded");
    let lock = directory.read("mcp.lock.json");
    directory.write(
        "mcp.lock.json",
        lock.replace("postgres", "[redacted]")
            .replace("1000000", r#""[redacted]""#),
    );

    directory
        .run("drift --fail-on any -- sh server.sh")
        .assert_outcome(0, "PASSED");
    write_postgres_server(&directory, 100_000);
    directory
        .run("drift -- sh server.sh")
        .assert_outcome(1, "breaking");
}

fn build_login_test(token: &str, user: &str) -> String {
    let login = json!({"access_token": token, "user": user}).to_string();
    let steps = [
        ("login", login),
        ("greeting", format!("signed in with {token}")),
    ]
    .map(|(name, text)| json!({"call": "echo", "arguments": {"text": text}, "snapshot": name}));
    json!({"steps": steps}).to_string()
}

#[test]
fn a_returned_token_is_redacted_from_snapshots_and_other_values_are_compared() {
    let directory = TestDirectory::new();
    directory
        .run_test(
            &build_login_test("Qz7w-first", "Ada"),
            "--update-snapshots -- FIXTURE",
        )
        .assert_outcome(0, "1 passed");
    let snapshots = directory.read("t.snap.json");
    assert!(
        !snapshots.contains("Qz7w") && snapshots.contains("Ada"),
        "{snapshots}"
    );

    directory
        .run_test(&build_login_test("Qz7w-second", "Ada"), "-- FIXTURE")
        .assert_outcome(0, "1 passed");
    let run = directory
        .run_test(&build_login_test("Qz7w-second", "Bob"), "-- FIXTURE")
        .assert_outcome(1, "Bob");
    assert!(!run.text.contains("Qz7w"), "{}", run.text);

    // Version 0.1.0 stored the token.
    directory.write("t.snap.json", snapshots.replace("[redacted]", "Qz7w-first"));
    directory
        .run_test(&build_login_test("Qz7w-first", "Ada"), "-- FIXTURE")
        .assert_outcome(0, "1 passed");
}

#[test]
fn a_secret_of_one_side_causes_no_parity_failure() {
    let directory = TestDirectory::new();
    directory.write(
        "t.yaml",
        "steps: [{call: echo, arguments: {text: swordfish}}]",
    );
    let http_server = HttpFixture::start("");
    directory
        .run(&format!(
            "parity t.yaml --env PASSWORD=swordfish --against {} -- FIXTURE",
            http_server.url
        ))
        .assert_outcome(0, "1 passed");
}
