//! `--config`, in the harness and in the gateway, accepts the same files as `gateway import`.

use serde_json::json;

use super::{Workspace, assert_contains, build_entry};

const CHECK: &str = "check --only ping/is-answered --revision 2025-11-25";

#[tokio::test]
async fn unusable_entry_does_not_affect_other_entries() {
    let servers = json!({
        "s": build_entry(json!({"args": ["${workspaceFolder}"]})),
        "unusable": {"type": "ws", "url": "ws://127.0.0.1:1"},
    });
    let codex = "[mcp_servers.s]\ncommand = 'RECORDER'\nargs = \
                 ['ROOT/app']\n[mcp_servers.unusable]\nargs = []";
    let cases = [
        (
            "app/.vscode/mcp.json",
            json!({"servers": servers}).to_string(),
            "unknown transport `ws`",
        ),
        (
            "app/.mcp.json",
            json!({"mcpServers": servers}).to_string(),
            "unknown transport `ws`",
        ),
        (
            "app/.codex/config.toml",
            codex.into(),
            "`command` or a `url`",
        ),
    ];

    for (name, contents, reason) in cases {
        let workspace = Workspace::new(&[]);
        workspace.write_file(name, contents);
        let project = workspace.get_path("app");

        for command in [
            format!("{CHECK} --server s"),
            "gateway run s:echo text=hello".into(),
        ] {
            let output = workspace
                .run_command(&format!("{command} --config {name}"))
                .await;
            assert_eq!(output.exit_code, 0, "{name}: {output:?}");
            let invocation = workspace.read_invocation();
            assert_eq!(
                [&invocation.cwd, &invocation.args[0]],
                [&project; 2],
                "{name}: {command}"
            );
        }

        let refused = workspace
            .run_command(&format!("{CHECK} --server unusable --config {name}"))
            .await;
        assert_eq!(refused.exit_code, 2);
        assert_contains(&refused.stderr, reason);
        assert_contains(
            &workspace
                .run_command(&format!("gateway list --config {name}"))
                .await
                .stderr,
            reason,
        );
    }
}

#[tokio::test]
async fn check_takes_the_current_directory_as_the_workspace_of_a_file_outside_any_project() {
    let workspace = Workspace::new(&[]);
    let entry = build_entry(json!({"args": ["${workspaceFolder}/data"]}));
    workspace.write_file("mcp.json", json!({"mcpServers": {"s": entry}}));

    let output = workspace
        .run_command(&format!("{CHECK} --config mcp.json"))
        .await;

    assert_eq!(output.exit_code, 0, "{output:?}");
    assert_eq!(
        workspace.read_invocation().args,
        [workspace.get_path("data")]
    );
}

#[tokio::test]
async fn check_does_not_run_a_sandboxed_server_without_its_sandbox() {
    let workspace = Workspace::new(&[]);
    workspace.write_file(
        "mcp.json",
        json!({"servers": {"s": build_entry(json!({"sandboxEnabled": true}))}}),
    );

    let output = workspace
        .run_command(&format!("{CHECK} --config mcp.json"))
        .await;

    assert_eq!(output.exit_code, 2);
    assert_contains(&output.stderr, "sandbox");
}

#[tokio::test]
async fn gateway_applies_host_restrictions_and_refuses_a_misplaced_setting() {
    let workspace = Workspace::new(&[]);
    let servers = json!({
        "s": build_entry(json!({"tools": ["echo"]})),
        "off": build_entry(json!({"enabled": false})),
    });
    workspace.write_file("a.json", json!({"mcpServers": servers, "gateway": {}}));
    workspace.write_file("b.json", json!({"mcpServers": servers, "audit": {}}));

    assert_contains(
        &workspace
            .run_command("gateway run s:add --config a.json")
            .await
            .stdout,
        "does not allow",
    );
    assert_contains(
        &workspace
            .run_command("gateway run off:echo --config a.json")
            .await
            .stdout,
        "turned off",
    );
    assert_contains(
        &workspace
            .run_command("gateway list --config b.json")
            .await
            .stderr,
        "`gateway` object",
    );
}

#[tokio::test]
async fn gateway_does_not_start_if_no_entry_is_usable() {
    let workspace = Workspace::new(&[]);
    workspace.write_file(
        "a.json",
        json!({"mcpServers": {"s": {"type": "ws", "url": "ws://127.0.0.1:1"}}}),
    );

    let output = workspace.run_command("gateway serve --config a.json").await;

    assert_eq!(output.exit_code, 2);
    assert_contains(&output.stderr, "unknown transport `ws`");
}

#[tokio::test]
async fn file_in_another_format_is_not_edited() {
    let workspace = Workspace::new(&[]);
    let contents = json!({"context_servers": {"s": {"command": "x"}}}).to_string();
    workspace.write_file("settings.json", &contents);

    let output = workspace
        .run_command("gateway add --config settings.json new -- x")
        .await;

    assert_contains(&output.stderr, "not a list of servers");
    assert_eq!(
        std::fs::read_to_string(workspace.get_path("settings.json")).unwrap(),
        contents
    );
}
