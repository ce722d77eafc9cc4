//! The `code` tool: what a script can and cannot do, how it fails, and its limits.

use serde_json::{Value, json};

use crate::support::*;

async fn run_script(client: &mut TestClient, code: &str) -> Value {
    client.call_tool("code", json!({"code": code})).await
}

/// Runs a script that must succeed, and returns its value.
async fn evaluate_script(client: &mut TestClient, code: &str) -> Value {
    let mut response = run_script(client, code).await;
    assert_eq!(response["result"]["isError"], Value::Null, "{response}");
    response["result"]["structuredContent"]["result"].take()
}

async fn start_with_mock(settings: Value) -> (MockServer, GatewayFixture, TestClient) {
    let mock = MockServer::start(MODERN).await;
    let fixture = GatewayFixture::with_settings(
        json!({"m": mock.build_streamable_entry()}),
        json!({"code": settings}),
    );
    let client = fixture.connect_in_meta_mode(LEGACY).await;
    (mock, fixture, client)
}

#[tokio::test]
async fn script_calls_tools_and_returns_its_value_and_console_output() {
    for (client_revision, server_revision) in ERA_PAIRS {
        let fixture = GatewayFixture::with_servers(
            json!({"f": build_fixture_entry(&["--revision", server_revision.as_str()])}),
        );
        let mut client = fixture.connect_in_meta_mode(client_revision).await;
        let code = "const { structuredContent: { sum } } = await f.add({ a: 1, b: 2 });
            await new Promise((resolve) => setTimeout(resolve, 1));
            console.log('sum', sum, new Set([1]));
            const found = (await find('adds two numbers')).structuredContent.tools[0].name;
            return [found, await run('f:echo', { text: 'hi' }), (await f.fail()).isError];";

        let response = run_script(&mut client, code).await;

        let value = json!(["f:add", {"content": [{"type": "text", "text": "hi"}]}, true]);
        let failed_calls =
            json!([{"call": 4, "tool": "f:fail", "message": "The tool failed, as it always does"}]);
        let expected = json!({
            "result": value,
            "logs": ["sum 3 [1]"],
            "calls": 4,
            "failedCalls": failed_calls,
            "failedCallCount": 1,
        });
        assert_eq!(response["result"]["structuredContent"], expected);
        assert_eq!(get_result_text(&response), value.to_string());
        client.close().await;
    }
}

#[tokio::test]
async fn typescript_runs_and_errors_have_the_original_line_number() {
    let (_mock, _fixture, mut client) = start_with_mock(json!({})).await;
    let code_with_types =
        "interface P { n: number }\nconst id = <T,>(x: T): T => x;\nreturn id<P>({ n: 1 } as P).n;";
    assert_eq!(evaluate_script(&mut client, code_with_types).await, 1);

    let code_with_enums = "enum E { A = 2, B }\nnamespace N { export const c = 4 }\nclass K { constructor(public k: number) {} }
        return [E.B, E[2], N.c, new K(5).k];";
    assert_eq!(
        evaluate_script(&mut client, code_with_enums).await,
        json!([3, "A", 4, 5])
    );

    for (code, line, message) in [
        ("missing()", 1, "ReferenceError: missing is not defined"),
        ("let a: any;\r\nawait 1;\r\na.b.c;", 3, "TypeError"),
        (
            "enum E {\n A }\n\n\nfunction f() { throw new RangeError('no') }\nf()",
            5,
            "RangeError: no",
        ),
        ("const a = 1;\nconst b = ;\nreturn a", 2, "SyntaxError"),
        ("let a;\n\nlet a;", 3, "SyntaxError"),
        ("if (true) {\nreturn 1", 2, "SyntaxError"),
        (
            "\nawait m.mirrror();\nreturn 1",
            2,
            "Did you mean `m:mirror`",
        ),
        (
            "\n\nawait m.reply({ error: '{\"code\":7,\"message\":\"own\"}' })",
            3,
            "Error: own",
        ),
        (
            "setTimeout(() => {\nthrow new Error('late') });\nawait new Promise(() => {})",
            2,
            "Error: late",
        ),
        ("\nconst f = () => 1 + f();\nf()", 2, "RangeError"),
        ("\nimport fs from 'fs'", 2, "SyntaxError"),
    ] {
        let response = run_script(&mut client, code).await;
        assert_eq!(
            response["result"]["structuredContent"]["error"]["line"], line,
            "{code}: {response}"
        );
        let text = get_result_text(&response);
        assert!(
            text.contains(message) && text.contains(&format!("at line {line}:")),
            "{response}"
        );
    }
}

#[tokio::test]
async fn unhandled_rejection_is_a_warning() {
    let (_mock, _fixture, mut client) = start_with_mock(json!({})).await;
    let code = "Promise.reject('lost'); const later = Promise.reject('seen'); await m.mirror(); \
                await later.catch(() => {})";
    let logs = run_script(&mut client, code).await["result"]["structuredContent"]["logs"].take();
    assert_eq!(logs, json!(["warning: nothing awaited this failure: lost"]));
}

#[tokio::test]
async fn non_identifier_names_are_callable_and_policy_applies() {
    let mock = MockServer::start(MODERN).await;
    let names = ["save-note", "drop_all", "drop-all", "then"];
    mcproof_wire::lock(&mock.service.tools)
        .extend(names.map(|name| MockServer::build_tool(name, "For tests.")));
    let mut entry = mock.build_streamable_entry();
    entry["deny"] = json!(["drop_all"]);
    let fixture = GatewayFixture::with_servers(
        json!({"my-notes": entry, "console": mock.build_streamable_entry()}),
    );
    let mut client = fixture.connect_in_meta_mode(MODERN).await;

    let code = "const all = [servers['my-notes']['save-note'](), my_notes.save_note(), servers.console['save-note']()];
        console.log('still the console');
        return (await Promise.all([...all, run('console:then')])).map((result) => result.content[0].text);";
    let saved_text = "save-note was called";
    assert_eq!(
        evaluate_script(&mut client, code).await,
        json!([saved_text, saved_text, saved_text, "then was called"])
    );

    for code in [
        "await my_notes.drop_all()",
        "await run({ tool: 'my-notes:drop_all' })",
    ] {
        assert!(
            get_result_text(&run_script(&mut client, code).await)
                .contains("does not allow the tool `drop_all`")
        );
    }
    assert_eq!(mock.count_events("tools/call"), 4);

    let found = client
        .find_tools(json!({"description": "my-notes:save-note", "depth": 0, "signatures": true}))
        .await;
    let signature =
        r#"servers["my-notes"]["save-note"](args?: Record<string, unknown>): Promise<ToolResult>"#;
    assert_eq!(found["tools"][0]["signature"], signature);
}

#[tokio::test]
async fn big_integers_keep_their_digits() {
    let (_mock, _fixture, mut client) = start_with_mock(json!({})).await;
    let code = r#"const given = await m.reply({ result: '{"content":[],"structuredContent":{"id":9007199254740993}}' });
        const sent = JSON.parse((await m.mirror(given.structuredContent)).content[0].text);
        return [sent.arguments.id + 2n, 9007199254740991, 0.5];"#;
    assert_eq!(
        get_result_text(&run_script(&mut client, code).await),
        "[9007199254740995,9007199254740991,0.5]"
    );
}

#[tokio::test]
async fn script_is_isolated_from_the_system_and_from_later_scripts() {
    let (_mock, fixture, mut client) = start_with_mock(json!({})).await;
    fixture.write_file("module.js", "export default 1");
    let code = "const seen = [globalThis.left, [].left, ...['process', 'require', 'fetch', 'std', 'os'].map((name) => globalThis[name])];
        globalThis.left = Array.prototype.left = 1;
        setTimeout(() => m.mirror(), 0);
        const imports = await Promise.allSettled(['os', 'qjs:std', './module.js'].map((name) => import(name)));
        return [seen.filter(Boolean).length, imports.filter((one) => one.status === 'rejected').length];";
    // Run more scripts than there are workers, so that a worker is reused.
    for _ in 0..4 {
        assert_eq!(evaluate_script(&mut client, code).await, json!([0, 3]));
    }
}

#[tokio::test]
async fn calls_run_concurrently_and_end_with_their_script() {
    let (mock, _fixture, mut client) = start_with_mock(json!({})).await;
    let code = "return (await Promise.all(Array.from({ length: 40 }, () => m.hold()))).length";
    let id = client.start_call("code", json!({"code": code}));
    mock.wait_for_events("held", 32).await;
    mock.release_calls(40);
    assert_eq!(get_result_text(&client.wait_for_response(id).await), "40");

    let id = client.start_call(
        "code",
        json!({"code": "m.hold(); for (;;) {}", "timeout": 600_000}),
    );
    mock.wait_for_events("held", 41).await;
    client.cancel_request(id);
    mock.wait_for_events("dropped", 1).await;

    let response = run_script(&mut client, "m.hold(); return 1").await;
    assert!(
        response["result"]["content"][1]["text"]
            .as_str()
            .unwrap()
            .contains("cancelled unfinished: 1"),
        "{response}"
    );
}

#[tokio::test]
async fn scripts_over_a_limit_are_stopped_without_blocking_other_calls() {
    let (mock, _fixture, mut client) =
        start_with_mock(json!({"maxMemoryMiB": 16, "maxCalls": 40})).await;
    let timeout_message = "its timeout of 300 ms";
    let memory_message = "16 MiB of memory";
    for (code, timeout, expected) in [
        ("for (;;) {}", 300, timeout_message),
        ("for (;;) await 1", 300, timeout_message),
        ("new Array(2 ** 32 - 1).join('')", 300, timeout_message),
        ("/(a+)+$/.test('a'.repeat(64) + '!')", 300, timeout_message),
        (
            "await new Promise(() => setInterval(() => {}, 1))",
            300,
            timeout_message,
        ),
        ("await m.hold()", 300, timeout_message),
        ("await new Promise(() => {})", 600_000, "nothing can settle"),
        (
            "const all = []; for (;;) try { all.push(new Array(1e5).fill(1)) } catch {}",
            600_000,
            memory_message,
        ),
        ("new ArrayBuffer(2 ** 30)", 600_000, memory_message),
        (
            "const text = 'x'.repeat(2 ** 20); for (;;) m.hold({ text })",
            600_000,
            memory_message,
        ),
        (
            "for (;;) await m.mirror().catch(() => {})",
            600_000,
            "limit of 40 calls",
        ),
    ] {
        let id = client.start_call("code", json!({"code": code, "timeout": timeout}));
        assert_eq!(
            evaluate_script(&mut client, "return (await m.mirror()).content.length").await,
            1
        );
        let response = client.wait_for_response(id).await;
        assert!(
            response["result"]["isError"] == true && get_result_text(&response).contains(expected),
            "{code}: {response}"
        );
    }

    mock.wait_for_events("dropped", 1).await;
    client.close().await;
}

#[tokio::test]
async fn sizes_and_counts_have_limits() {
    let settings = json!({
        "maxOutputBytes": 100,
        "maxScriptBytes": 200,
        "maxScripts": 1,
        "maxTimeoutMs": 60_000,
    });
    let (mock, _fixture, mut client) = start_with_mock(settings).await;

    let response = run_script(&mut client, "return 'x'.repeat(100)").await;
    assert!(get_result_text(&response).contains("102 bytes, over the limit of 100"));
    let response = run_script(&mut client, &" ".repeat(201)).await;
    assert!(get_result_text(&response).contains("201 bytes, over the limit of 200"));
    let response = client
        .call_tool("code", json!({"code": "", "timeout": 60_001}))
        .await;
    assert!(get_result_text(&response).contains("from 1 to 60000"));

    let response = run_script(
        &mut client,
        "for (let i = 0; i < 1000; i++) console.log('x'.repeat(39)); return 1",
    )
    .await;
    let logs = response["result"]["structuredContent"]["logs"]
        .as_array()
        .unwrap();
    assert_eq!(get_result_text(&response), "1");
    assert!(
        logs.len() == 4 && logs[3].to_string().contains("left out"),
        "{response}"
    );

    client.start_call("code", json!({"code": "await m.hold()"}));
    mock.wait_for_events("held", 1).await;
    assert!(get_error_message(&run_script(&mut client, "return 1").await).contains("maxScripts"));
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn busy_script_is_killed_on_cancellation_and_on_gateway_exit() {
    let read_process_file = |pid: &str, name: &str| {
        std::fs::read_to_string(format!("/proc/{pid}/{name}")).unwrap_or_default()
    };
    let is_alive = |pid: &String| !read_process_file(pid, "cmdline").is_empty();

    // The server `reporter` writes the process id of its parent, the gateway, to a file.
    let mock = MockServer::start(MODERN).await;
    let reporter = json!({"command": "sh", "args": ["-c", "echo $PPID > gateway"]});
    let fixture = GatewayFixture::with_servers(
        json!({"m": mock.build_streamable_entry(), "reporter": reporter}),
    );
    let mut client = fixture.connect_in_meta_mode(LEGACY).await;
    client
        .call_tool("run", json!({"tool": "reporter:any"}))
        .await;
    let gateway_pid = std::fs::read_to_string(fixture.get_path("gateway"))
        .unwrap()
        .trim()
        .to_owned();

    let list_workers = || -> Vec<String> {
        let pids = std::fs::read_dir("/proc")
            .unwrap()
            .flatten()
            .filter_map(|entry| entry.file_name().into_string().ok());
        pids.filter(|pid| {
            read_process_file(pid, "status").contains(&format!("PPid:\t{gateway_pid}\n"))
        })
        .filter(|pid| read_process_file(pid, "cmdline").contains("code-worker"))
        .collect()
    };
    let busy_script = json!({"code": "m.hold(); for (;;) {}", "timeout": 600_000});

    let id = client.start_call("code", busy_script.clone());
    mock.wait_for_events("held", 1).await;
    wait_until("a busy worker and an idle one", async || {
        (list_workers().len() == 2).then_some(())
    })
    .await;
    client.cancel_request(id);
    wait_until("only the idle worker", async || {
        (list_workers().len() == 1).then_some(())
    })
    .await;

    client.start_call("code", busy_script);
    mock.wait_for_events("held", 2).await;
    let workers = wait_until("a new idle worker", async || {
        Some(list_workers()).filter(|workers| workers.len() == 2)
    })
    .await;
    assert!(crate::processes::send_signal("KILL", &gateway_pid));
    wait_until("the workers to end", async || {
        (!workers.iter().any(is_alive)).then_some(())
    })
    .await;
}

#[tokio::test]
async fn script_runs_from_the_command_line() {
    let fixture = GatewayFixture::with_servers(json!({"f": build_fixture_entry(&[])}));
    fixture.write_file(
        "sum.ts",
        "\u{feff}const b: number = 2;\r\nreturn (await f.add({ a: 1, b })).structuredContent;",
    );
    let output = fixture
        .run_command(&["gateway", "code", "sum.ts", "--config", "servers.json"])
        .await;
    assert_eq!(
        (output.exit_code, &*output.stdout),
        (0, "{\"sum\":3}\n"),
        "{output:?}"
    );
    let output = fixture
        .run_command(&[
            "gateway",
            "code",
            "-e",
            "throw 'no'",
            "--config",
            "servers.json",
        ])
        .await;
    assert_eq!((output.exit_code, &*output.stdout), (1, "Uncaught no\n"));
}
