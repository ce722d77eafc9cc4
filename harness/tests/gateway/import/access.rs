//! An import never exposes a server or a tool that the host had disabled.

use serde_json::{Value, json};

use super::{Workspace, assert_contains, build_entry};
use crate::support::LEGACY;

/// Builds a file with the servers `off` and `on` under `key`, and the top-level keys of `settings`.
fn build_file(key: &str, off_keys: Value, mut settings: Value) -> String {
    settings[key] = json!({"off": build_entry(off_keys), "on": build_entry(json!({}))});
    settings.to_string()
}

fn build_opencode_file(mut settings: Value) -> String {
    settings["mcp"] = json!({"s": {"type": "local", "command": ["RECORDER"]}});
    settings.to_string()
}

#[tokio::test]
async fn server_that_the_host_would_not_start_is_imported_as_disabled() {
    let with_settings = |settings| build_file("mcpServers", json!({}), settings);
    let build_codex_file =
        |line| format!("[mcp_servers.on]\ncommand = 'x'\n[mcp_servers.off]\ncommand = 'x'\n{line}");
    let cases = [
        (
            "a.json",
            build_file("mcpServers", json!({"enabled": false}), json!({})),
            "`enabled` is false",
        ),
        (
            "a.json",
            build_file("mcpServers", json!({"Enabled": false}), json!({})),
            "`enabled` is false",
        ),
        (
            "a.json",
            with_settings(json!({"projects": {"/p": {"disabledMcpServers": ["off"]}}})),
            "project /p",
        ),
        (
            "a.json",
            with_settings(json!({"mcp": {"excluded": ["OFF"]}})),
            "`mcp.excluded`",
        ),
        (
            "a.json",
            with_settings(json!({"mcp": {"allowed": ["on"]}})),
            "`mcp.allowed`",
        ),
        (
            "a.json",
            build_file("context_servers", json!({"enabled": false}), json!({})),
            "`enabled` is false",
        ),
        (
            "a.json",
            build_file("servers", json!({"sandboxEnabled": true}), json!({})),
            "sandbox",
        ),
        (
            "a.json",
            build_file("servers", json!({"args": ["${command:pick}"]}), json!({})),
            "${command:pick}",
        ),
        (
            "a.toml",
            build_codex_file("enabled = false"),
            "`enabled` is false",
        ),
        (
            "a.toml",
            build_codex_file("environment_id = 'remote'"),
            "`environment_id`",
        ),
    ];

    let workspace = Workspace::new(&[]);
    for (name, contents, reason) in cases {
        workspace.write_file(name, &contents);
        assert_contains(&workspace.import_file(name).await, reason);
        assert_eq!(workspace.read_entry("off")["disabled"], true, "{contents}");
        assert_eq!(
            workspace.read_entry("on")["disabled"],
            Value::Null,
            "{contents}"
        );
    }
}

#[tokio::test]
async fn setting_in_another_host_file_disables_a_server() {
    let cases = [
        (
            "app/.mcp.json",
            "app/.claude/settings.local.json",
            json!({"disabledMcpjsonServers": ["off"]}),
        ),
        (
            "app/.mcp.json",
            "home/.claude.json",
            json!({"projects": {"ROOT/app": {"disabledMcpServers": ["off"]}}}),
        ),
        (
            "app/.mcp.json",
            "home/.claude/settings.json",
            json!({"deniedMcpServers": [{"serverName": "off"}]}),
        ),
        (
            "app/.mcp.json",
            "home/.claude/settings.json",
            json!({"allowedMcpServers": [{"serverName": "on"}]}),
        ),
        (
            "app/.gemini/settings.json",
            "home/.gemini/mcp-server-enablement.json",
            json!({"off": {"enabled": false}}),
        ),
        (
            "home/.copilot/mcp-config.json",
            "home/.copilot/settings.json",
            json!({"disabledMcpServers": ["off"]}),
        ),
    ];

    for (name, settings_name, settings) in cases {
        let workspace = Workspace::new(&[]);
        workspace.write_file(name, build_file("mcpServers", json!({}), json!({})));
        workspace.write_file(settings_name, &settings);
        workspace.import_file(name).await;
        assert_eq!(workspace.read_entry("off")["disabled"], true, "{settings}");
        assert_eq!(
            workspace.read_entry("on")["disabled"],
            Value::Null,
            "{settings}"
        );

        workspace.write_file(settings_name, "{");
        assert_contains(
            &workspace.import_file(name).await,
            "settings that may restrict it cannot be read",
        );
        assert_eq!(
            workspace.read_entry("on")["disabled"],
            true,
            "{settings_name}"
        );
    }
}

#[tokio::test]
async fn only_the_settings_of_the_selected_project_apply() {
    let workspace = Workspace::new(&[]);
    let projects =
        json!({"/p": {"disabledMcpServers": ["off"]}, "/q": {"disabledMcpServers": ["on"]}});
    workspace.write_file(
        "home/.claude.json",
        build_file("mcpServers", json!({}), json!({"projects": projects})),
    );

    workspace
        .import_file("home/.claude.json --project /p")
        .await;

    assert_eq!(workspace.read_entry("off")["disabled"], true);
    assert_eq!(workspace.read_entry("on")["disabled"], Value::Null);
}

#[tokio::test]
async fn tool_rules_of_each_host_permit_one_tool_and_refuse_another() {
    let with_keys = |keys| json!({"mcpServers": {"s": build_entry(keys)}}).to_string();
    let with_settings = |key: &str, mut settings: Value| {
        settings[key] = json!({"s": build_entry(json!({}))});
        settings.to_string()
    };
    let build_zed_file = |agent| with_settings("context_servers", json!({"agent": agent}));
    let zed_tools = |tools| json!({"context_servers": {"s": {"tools": tools}}});
    let build_codex_file = |line| format!("[mcp_servers.s]\ncommand = 'RECORDER'\n{line}");
    let cases = [
        ("a.json", with_keys(json!({"tools": ["echo", "a*"]}))),
        ("a.json", with_keys(json!({"disabledTools": ["add"]}))),
        (
            "a.json",
            with_keys(json!({"tools": ["echo", "add"], "allow": ["echo", "fail"]})),
        ),
        (
            "a.json",
            with_keys(json!({"includeTools": ["echo(text)", "add"], "excludeTools": ["add"]})),
        ),
        (
            "a.json",
            with_settings(
                "mcpServers",
                json!({"tools": {"exclude": ["mcp_s_add", "mcp_t_echo"]}}),
            ),
        ),
        (
            "a.json",
            with_settings(
                "mcpServers",
                json!({"tools": {"core": ["glob", "mcp_s_echo"]}}),
            ),
        ),
        (
            ".claude.json",
            with_settings(
                "mcpServers",
                json!({"permissions": {"deny": ["mcp__*__a*", "mcp__t"]}}),
            ),
        ),
        ("a.toml", build_codex_file("enabled_tools = ['echo', '*']")),
        ("a.toml", build_codex_file("disabled_tools = ['add', 'e*']")),
        (
            "a.json",
            build_zed_file(json!({"profiles": {"write": zed_tools(json!({"add": false}))}})),
        ),
        (
            "a.json",
            build_zed_file(json!({
                "default_profile": "p",
                "profiles": {"p": zed_tools(json!({"echo": true}))},
            })),
        ),
        (
            "a.json",
            build_zed_file(
                json!({"tool_permissions": {"tools": {"mcp:s:add": {"default": "deny"}}}}),
            ),
        ),
        (
            "a.json",
            build_opencode_file(json!({"tools": {"s*": false, "s_echo": true}})),
        ),
        (
            "a.json",
            build_opencode_file(json!({"permission": {"*_add": "deny", "t_*": "deny"}})),
        ),
        (
            "a.json",
            build_opencode_file(json!({"agent": {"build": {"tools": {"s_add": false}}}})),
        ),
        (
            "a.json",
            build_opencode_file(json!({"permissions": [{"action": "s_a*", "effect": "deny"}]})),
        ),
    ];

    let workspace = Workspace::new(&[]);
    for (name, contents) in cases {
        workspace.write_file(name, &contents);
        workspace.import_file(name).await;

        let permitted = workspace.run_command("gateway run s:echo text=hello").await;
        assert_eq!(permitted.stdout, "hello\n", "{contents}: {permitted:?}");
        let refused = workspace.run_command("gateway run s:add a=1 b=2").await;
        assert!(
            refused.stdout.contains("does not allow"),
            "{contents}: {refused:?}"
        );
    }
}

#[tokio::test]
async fn denial_covers_the_names_that_the_host_normalizes_to_it() {
    let workspace = Workspace::new(&[]);
    workspace.write_file(
        "opencode.json",
        build_opencode_file(json!({"tools": {"s_drop_table": false}})),
    );
    workspace.import_file("opencode.json").await;

    for tool in ["drop_table", "drop.table"] {
        assert_contains(
            &workspace
                .run_command(&format!("gateway run s:{tool}"))
                .await
                .stdout,
            "does not allow",
        );
    }
}

#[tokio::test]
async fn host_tool_list_hides_no_resource_or_prompt() {
    let workspace = Workspace::new(&[]);
    workspace.write_file(
        "a.json",
        json!({"mcpServers": {"s": build_entry(json!({"tools": ["echo"]}))}}),
    );

    assert_contains(
        &workspace.import_file("a.json --config servers.json").await,
        "hides no resource or prompt",
    );

    let mut client = workspace.directory.connect_in_direct_mode(LEGACY).await;
    for kind in ["tools", "resources", "prompts"] {
        let response = client
            .send_request(&format!("{kind}/list"), json!({}))
            .await;
        let item_count = response["result"][kind].as_array().unwrap().len();
        assert!(
            if kind == "tools" {
                item_count == 1
            } else {
                item_count > 0
            },
            "{response}"
        );
    }
}

#[tokio::test]
async fn credential_that_claude_code_withholds_from_a_url_is_not_sent() {
    let workspace = Workspace::new(&[]);
    let entry = json!({
        "type": "http",
        "url": "http://127.0.0.1:1/mcp",
        "headers": {"X": "${ANTHROPIC_API_KEY}"},
    });
    workspace.write_file("app/.mcp.json", json!({"mcpServers": {"s": entry}}));

    assert_contains(
        &workspace.import_file("app/.mcp.json").await,
        "never sends ${ANTHROPIC_API_KEY}",
    );
    assert_eq!(workspace.read_entry("s")["disabled"], true);
}

#[tokio::test]
async fn malformed_entry_is_omitted_and_the_error_names_the_key_but_not_the_value() {
    let cases = [
        (
            json!({"tools": "made-up-secret"}),
            "`tools` must be a list of strings",
        ),
        (json!({"enabled": "no"}), "`enabled` must be true or false"),
        (
            json!({"args": "made-up-secret"}),
            "`args`: invalid type: string",
        ),
        (json!({"denyResources": ["*"]}), "`allowResources`"),
        (json!({"deny": ["["]}), "error parsing glob"),
        (json!({"inheritEnv": ["@unknown"]}), "@proxy"),
        (
            json!({"command": "mcproof", "args": ["gateway", "--profile", "p", "serve"]}),
            "it is this gateway",
        ),
    ];

    let workspace = Workspace::new(&[]);
    for (keys, reason) in cases {
        workspace.write_file("a.json", build_file("mcpServers", keys, json!({})));
        let output = workspace.import_file("a.json").await;

        assert_contains(&output, reason);
        assert!(!output.contains("made-up-secret"), "{output}");
        assert!(workspace.read_entry("off").is_null() && workspace.read_entry("on").is_object());
        assert_contains(
            &workspace
                .run_command("gateway import a.json --only off")
                .await
                .stderr,
            reason,
        );
    }
}

#[tokio::test]
async fn toml_error_reports_its_position_without_quoting_the_line() {
    let workspace = Workspace::new(&[]);
    workspace.write_file("config.toml", "[mcp_servers.s]\ncommand = made-up-secret\n");

    let output = workspace.run_command("gateway import config.toml").await;

    assert_contains(&output.stderr, "line 2 column 11");
    assert!(
        output.exit_code == 2 && !output.stderr.contains("made-up-secret"),
        "{output:?}"
    );
}
