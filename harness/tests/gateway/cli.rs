//! The commands `add`, `remove`, `list`, `import`, `find` and `run`, and errors in a configuration
//! file.

use serde_json::{Value, json};

use crate::support::*;

const PROFILE: &str = "state/profiles/default.json";

/// Runs `mcproof gateway` with `arguments`, which are split as by a shell. `MCPROOF` is replaced by
/// the binary's path.
async fn run_gateway_command(fixture: &GatewayFixture, arguments: &str) -> CommandOutput {
    let arguments = shlex::split(&format!("gateway {arguments}")).unwrap();
    let arguments: Vec<_> = arguments
        .iter()
        .map(|argument| {
            if argument == "MCPROOF" {
                MCPROOF
            } else {
                argument
            }
        })
        .collect();
    fixture.run_command(&arguments).await
}

fn read_servers(fixture: &GatewayFixture) -> Value {
    serde_json::from_slice::<Value>(&std::fs::read(fixture.get_path(PROFILE)).unwrap()).unwrap()
        ["mcpServers"]
        .take()
}

#[tokio::test]
async fn server_is_added_searched_run_and_removed() {
    let fixture = GatewayFixture::empty();
    assert_eq!(
        run_gateway_command(&fixture, "add f --deny save-note -- MCPROOF fixture")
            .await
            .exit_code,
        0
    );
    assert!(
        run_gateway_command(&fixture, "add f -- other")
            .await
            .stderr
            .contains("--replace")
    );
    assert!(
        run_gateway_command(&fixture, "find --no-model --depth 0 add numbers")
            .await
            .stdout
            .contains("- `f:add`")
    );

    let cases = [
        ("run f:add a=1.5 b=2", 0, r#"{"sum":3.5}"#),
        (r#"run f:echo '{"text": "a=b"}'"#, 0, "a=b"),
        (
            "run f:echo text=plain --json",
            0,
            r#"{"content":[{"type":"text","text":"plain"}]}"#,
        ),
        ("run f:fail", 1, "The tool failed"),
        (
            "run f:save-note text=x",
            1,
            "The gateway's configuration does not allow",
        ),
        ("run f:echo oops", 2, ""),
    ];
    for (arguments, exit_code, expected_prefix) in cases {
        let output = run_gateway_command(&fixture, arguments).await;
        assert!(
            output.exit_code == exit_code && output.stdout.starts_with(expected_prefix),
            "{arguments}: {output:?}"
        );
    }

    run_gateway_command(&fixture, "add dead -- mcproof-no-such-program").await;
    assert_eq!(
        run_gateway_command(&fixture, "run dead:x").await.exit_code,
        3
    );

    assert_eq!(run_gateway_command(&fixture, "remove f").await.exit_code, 0);
    assert_eq!(run_gateway_command(&fixture, "remove f").await.exit_code, 2);
    assert_eq!(
        run_gateway_command(&fixture, "list").await.stdout,
        "dead  stdio            mcproof-no-such-program\n"
    );
}

#[tokio::test]
async fn profile_is_private_keeps_its_comments_and_is_listed_without_secrets() {
    let fixture = GatewayFixture::empty();
    fixture.write_file(
        "state/profiles/work.json",
        "{\n  // Ours.\n  \"mcpServers\": {},\n}\n",
    );
    run_gateway_command(
        &fixture,
        "add --profile work web 'http://localhost:1/mcp?api_key=url-secret' --bearer header-secret",
    )
    .await;
    run_gateway_command(
        &fixture,
        "add --profile work local --env HOME -- server --token flag-secret",
    )
    .await;

    let profile_text =
        std::fs::read_to_string(fixture.get_path("state/profiles/work.json")).unwrap();
    for expected in [
        "// Ours.",
        r#""transport": "streamableHttp""#,
        r#""HOME": "${HOME}""#,
    ] {
        assert!(profile_text.contains(expected), "{profile_text}");
    }
    #[cfg(unix)]
    {
        use std::os::unix::fs::PermissionsExt;
        assert_eq!(
            fixture
                .get_path("state/profiles/work.json")
                .metadata()
                .unwrap()
                .permissions()
                .mode()
                & 0o777,
            0o600
        );
    }

    for arguments in ["list --profile work", "list --profile work --json"] {
        let listed = run_gateway_command(&fixture, arguments).await.stdout;
        assert!(
            listed.contains("server --token [redacted]") && !listed.contains("secret"),
            "{listed}"
        );
    }
    assert_eq!(
        run_gateway_command(&fixture, "list --profile ../work")
            .await
            .exit_code,
        2
    );
}

#[tokio::test]
async fn concurrent_commands_lose_no_change() {
    let fixture = GatewayFixture::empty();
    futures_util::future::join_all((0..8).map(async |index| {
        run_gateway_command(&fixture, &format!("add s{index} -- server")).await
    }))
    .await;
    assert_eq!(read_servers(&fixture).as_object().unwrap().len(), 8);
}

#[tokio::test]
async fn each_host_file_is_imported_with_explicit_transports() {
    let fixture = GatewayFixture::empty();
    let desktop = r#"{"globalShortcut": "", "mcpServers": {"files": {"command": "npx", "args": ["-y", "files"], "autoApprove": []}}}"#;
    let utf16: Vec<u8> = format!("\u{feff}{desktop}")
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    fixture.write_file("claude_desktop_config.json", utf16);
    fixture.write_file(
        "cursor.json",
        r#"{"mcpServers": {"bare": {"url": "https://a.example/mcp"}, "old": {"url": "https://a.example/sse?k=1"}}}"#,
    );
    fixture.write_file(
        "app/.vscode/mcp.json",
        "{\r\n // Asked for on start.\r\n \"inputs\": [{\"id\": \"api-key\"}],\r\n \"servers\": {\r\n\
         \"code\": {\"type\": \"stdio\", \"command\": \"${workspaceFolder}/run\", \"env\": {\"K\": \"${input:api-key}\", \"E\": \"${env:E}\"},},\r\n\
         \"socket\": {\"type\": \"ws\", \"url\": \"ws://a.example\"}, /* not supported */ }}",
    );
    let claude = json!({
        "mcpServers": {
            "user": {"type": "http", "url": "https://b.example/sse", "headers": {"A": "${T}"}},
        },
        "projects": {
            "/p": {"mcpServers": {"own": {"type": "sse", "url": "https://b.example/x"}}},
            "/q": {"mcpServers": {"not": {"command": "x"}}},
        },
    });
    fixture.write_file(".claude.json", claude.to_string());

    assert!(
        run_gateway_command(&fixture, "import cursor.json --dry-run")
            .await
            .stdout
            .contains("Would import `bare`")
    );
    assert!(!fixture.get_path(PROFILE).exists());

    let mut messages = String::new();
    for file in [
        "claude_desktop_config.json",
        "cursor.json",
        "app/.vscode/mcp.json",
        ".claude.json --project /p",
    ] {
        let output = run_gateway_command(&fixture, &format!("import {file}")).await;
        assert_eq!(output.exit_code, 0, "{output:?}");
        messages += &(output.stdout + &output.stderr);
    }
    for note in [
        "`autoApprove` was not copied",
        "set the environment variable API_KEY",
        "`socket` is left out",
        "project /q",
    ] {
        assert!(messages.contains(note), "{note} is not in {messages}");
    }

    let mut imported = read_servers(&fixture);
    let directory = imported["code"]
        .as_object_mut()
        .unwrap()
        .shift_remove("cwd")
        .unwrap();
    assert!(directory.as_str().unwrap().ends_with("app"));
    assert!(
        imported["code"]
            .as_object_mut()
            .unwrap()
            .shift_remove("inheritEnv")
            .is_some()
    );
    let expected = json!({
        "files": {"command": "npx", "args": ["-y", "files"]},
        "bare": {"url": "https://a.example/mcp", "transport": "streamableHttp"},
        "old": {"url": "https://a.example/sse?k=1", "transport": "sse"},
        "code": {
            "command": format!("{}/run", directory.as_str().unwrap()),
            "env": {"K": "${API_KEY}", "E": "${env:E}"},
        },
        "user": {
            "url": "https://b.example/sse",
            "headers": {"A": "${T}"},
            "transport": "streamableHttp",
        },
        "own": {"url": "https://b.example/x", "transport": "sse"},
    });
    assert_eq!(imported, expected);
    assert!(
        run_gateway_command(&fixture, "import cursor.json --only old")
            .await
            .stdout
            .starts_with("Kept `old`")
    );
}

#[tokio::test]
async fn invalid_config_is_rejected_with_location_and_reason() {
    let cases = [
        (r#"{"mcpServers": {"a": {"command": "x"}"#, "line 1"),
        (
            "{\"mcpServers\": {\n\"a\": {\"command\": \"x\", \"args\": \"--key=secret\"}}}",
            "line 2",
        ),
        (
            r#"{"mcpServers": {"a": {"command": "x"}, "a": {"command": "y"}}}"#,
            "`a` appears twice",
        ),
        (
            r#"{"mcpServers": {"a": {"command": "x", "denny": []}}}"#,
            "server `a`: unknown key `denny`; write `deny`",
        ),
        (
            r#"{"mcpServers": {"a": {"command": "x", "disabledTools": []}}}"#,
            "write `deny`",
        ),
        (
            r#"{"mcpServers": {"a": {"command": "x", "url": "http://localhost"}}}"#,
            "keep one",
        ),
        (
            r#"{"mcpServers": {"a": {"url": "http://localhost", "transport": "ws"}}}"#,
            "unknown transport `ws`",
        ),
        (
            r#"{"mcpServers": {"a": {"url": "http://localhost", "auth": "Bearer secret"}}}"#,
            "line 1",
        ),
        (
            r#"{"mcpServers": {"a": {"command": "x", "deny": ["["]}}}"#,
            "server `a`: error parsing glob",
        ),
        (
            r#"{"mcpServers": {"a": {"command": "x", "callTimeoutMs": 0}}}"#,
            "from 1 to",
        ),
        (
            r#"{"mcpServers": {"a:b": {"command": "x"}}}"#,
            "without `:`",
        ),
        (r#"{"gatway": {}, "mcpServers": {}}"#, "write `gateway`"),
        (r#"{"format": 2, "mcpServers": {}}"#, "format 2"),
        (r#"{"mcpservers": {}}"#, "missing field `mcpServers`"),
    ];

    let fixture = GatewayFixture::empty();
    for (text, expected) in cases {
        fixture.write_file("bad.json", text);
        let CommandOutput {
            exit_code,
            stdout,
            stderr,
        } = run_gateway_command(&fixture, "serve --config bad.json").await;
        assert!(exit_code == 2 && stdout.is_empty(), "{text}");
        assert!(
            stderr.contains("bad.json") && stderr.contains(expected) && !stderr.contains("secret"),
            "{text}: {stderr}"
        );
    }
}

#[tokio::test]
async fn status_reports_each_server_and_usage_errors_suggest_a_fix() {
    let fixture = GatewayFixture::with_servers(json!({
        "f": {"command": MCPROOF, "args": ["fixture"], "deny": ["save-*", "fial"]},
        "off": {"command": MCPROOF, "disabled": true},
        "gone": {"command": "mcproof-no-such-program"},
        "keyless": {"command": MCPROOF, "env": {"KEY": "${MCPROOF_NO_SUCH_VARIABLE}"}},
    }));

    let cases = [
        (
            "status",
            3,
            "f        up    13 tools, 2026-07-28\ngone     down  cannot start",
        ),
        (
            "status",
            3,
            "`fial` in its `deny` matches none of its tools",
        ),
        ("list", 0, "(deny: save-* fial)"),
        ("list", 0, "server `keyless` cannot start"),
        ("find --no-model --server f numbers", 0, "f.add("),
        ("find --no-model --server gone", 3, "not on PATH"),
        ("run f:echo text=123 --json", 0, r#""text":"123""#),
        ("run f:echo text=1 text=two", 0, "two"),
        ("run f:media", 0, "[image/png, which --json gives]"),
        ("run f:ech", 1, "Did you mean `f:echo`"),
        ("run f echo", 2, "`server:tool`"),
        ("run off:echo", 1, "is turned off"),
        (
            "code --eval 'return g.echo()'",
            1,
            "g is not defined. The servers are f, gone, keyless",
        ),
        (
            "code --eval 'const f = await f.echo()'",
            1,
            "hides that server",
        ),
        ("code --eval 1", 0, "with `return`"),
        ("code 'return 1'", 2, "--eval"),
    ];
    for (arguments, exit_code, expected) in cases {
        let output =
            run_gateway_command(&fixture, &format!("--config servers.json {arguments}")).await;
        assert!(
            output.exit_code == exit_code
                && (output.stdout.clone() + &output.stderr).contains(expected),
            "{arguments}: {output:?}"
        );
    }

    let messages = run_gateway_command(&fixture, "--config servers.json run keyless:echo")
        .await
        .stderr;
    assert_eq!(messages.lines().count(), 1, "{messages}");
}

#[tokio::test]
async fn secret_in_a_command_line_is_never_shown() {
    let fixture = GatewayFixture::with_servers(json!({
        "variable": {"command": "API_TOKEN=made-up-one", "args": ["node"]},
        "line": {"command": "no-such-server --token made-up-two"},
        "shell": {"command": "no-such-shell", "args": ["-c", "server --api-key 'made-up-three'"]},
    }));
    for arguments in ["list", "status", "run variable:echo", "run line:echo"] {
        let CommandOutput { stdout, stderr, .. } =
            run_gateway_command(&fixture, &format!("--config servers.json {arguments}")).await;
        let messages = stdout + &stderr;
        assert!(
            messages.contains("[redacted]") && !messages.contains("made-up"),
            "{arguments}: {messages}"
        );
    }
}

#[tokio::test]
async fn denied_tool_is_rejected_before_its_server_starts() {
    let fixture = GatewayFixture::with_servers(
        json!({"gone": {"command": "mcproof-no-such-program", "deny": ["drop"]}}),
    );
    let output = run_gateway_command(&fixture, "--config servers.json run gone:drop n=1").await;
    assert!(
        output.exit_code == 1 && output.stdout.contains("does not allow"),
        "{output:?}"
    );
}

#[tokio::test]
async fn cwd_keeps_its_variable_reference_and_requires_a_command() {
    let fixture = GatewayFixture::empty();
    assert_eq!(
        run_gateway_command(&fixture, "add f --cwd '${HOME}/work' -- MCPROOF fixture")
            .await
            .exit_code,
        0
    );
    assert_eq!(read_servers(&fixture)["f"]["cwd"], "${HOME}/work");
    assert_eq!(
        run_gateway_command(&fixture, "add u http://127.0.0.1:1/mcp --cwd work")
            .await
            .exit_code,
        2
    );
}
