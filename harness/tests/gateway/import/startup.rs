//! An imported server starts as it does under its host.

use serde_json::json;

use super::{Workspace, assert_contains, build_entry};

const AMBIENT_VARIABLES: [(&str, &str); 6] = [
    ("DISPLAY", ":9"),
    ("SSH_AUTH_SOCK", "agent-path"),
    ("AWS_PROFILE", "staging"),
    ("HTTPS_PROXY", "http://127.0.0.1:1"),
    ("NODE_EXTRA_CA_CERTS", "company.pem"),
    ("OTHER_TOKEN", "made-up-secret"),
];

#[tokio::test]
async fn server_inherits_the_variables_that_its_host_passes() {
    let servers = json!({"s": build_entry(json!({}))});
    let standard = json!({"mcpServers": servers}).to_string();
    let all = "DISPLAY SSH_AUTH_SOCK AWS_PROFILE HTTPS_PROXY NODE_EXTRA_CA_CERTS";
    let codex =
        "[mcp_servers.s]\ncommand = 'RECORDER'\nenv_vars = ['DISPLAY', {name = 'UNSET_NAME'}]";
    let cases = [
        ("app/.mcp.json", standard.clone(), all),
        ("home/.copilot/mcp-config.json", standard.clone(), all),
        (
            "app/.vscode/mcp.json",
            json!({"servers": servers}).to_string(),
            all,
        ),
        (
            "app/.zed/settings.json",
            json!({"context_servers": servers}).to_string(),
            all,
        ),
        (
            "app/opencode.json",
            json!({"mcp": {"s": {"type": "local", "command": ["RECORDER"]}}}).to_string(),
            all,
        ),
        (
            "home/.gemini/settings.json",
            standard.clone(),
            "DISPLAY AWS_PROFILE HTTPS_PROXY",
        ),
        (
            "home/.codex/config.toml",
            codex.into(),
            "DISPLAY NODE_EXTRA_CA_CERTS",
        ),
        ("home/.cursor/mcp.json", standard, ""),
    ];

    let workspace = Workspace::new(&AMBIENT_VARIABLES);
    for (name, contents, expected) in cases {
        workspace.write_file(name, contents);
        let output = workspace.import_file(name).await;
        let env = workspace.start_server("s").await.env;

        let inherited = AMBIENT_VARIABLES
            .iter()
            .filter(|(name, value)| env.get(*name).is_some_and(|actual| actual == value));
        assert_eq!(
            inherited
                .map(|(name, _)| *name)
                .collect::<Vec<_>>()
                .join(" "),
            expected,
            "{name}"
        );
        assert!(
            name.contains("codex") || output.contains("inheritEnv"),
            "{output}"
        );
    }
}

#[tokio::test]
async fn claude_code_project_server_starts_in_that_project() {
    let workspace = Workspace::new(&[]);
    workspace.write_file("app/README.md", "");
    let project = json!({"mcpServers": {"s": build_entry(json!({"timeout": 900_000}))}});
    let file =
        json!({"mcpServers": {"user": build_entry(json!({}))}, "projects": {"ROOT/app": project}});
    workspace.write_file("home/.claude.json", file);

    workspace
        .import_file("home/.claude.json --project app")
        .await;
    let invocation = workspace.start_server("s").await;

    assert_eq!(invocation.cwd, workspace.get_path("app"));
    assert_eq!(invocation.env["CLAUDE_PROJECT_DIR"], invocation.cwd);
    assert_eq!(workspace.read_entry("s")["callTimeoutMs"], 900_000);
    assert!(workspace.read_entry("user")["cwd"].is_null());
}

#[tokio::test]
async fn gemini_variables_urls_and_timeouts_are_translated() {
    let workspace = Workspace::new(&[("MY_KEY", "made-up-secret")]);
    let local = build_entry(json!({
        "args": ["$MY_KEY", "$1", "$OWN", "${UNSET_NAME:-default}"],
        "env": {"KEY": "a-$MY_KEY", "OWN": "x", "NODE_OPTIONS": "--require=x"},
        "timeout": "30000",
    }));
    let remote = json!({
        "httpUrl": "http://127.0.0.1:1/sse",
        "headers": {"Authorization": "Bearer $UNSET_NAME"},
    });
    workspace.write_file(
        "gemini.json",
        json!({"mcpServers": {"local": local, "remote": remote}}),
    );

    let output = workspace.import_file("gemini.json").await;
    let invocation = workspace.start_server("local").await;

    assert_eq!(invocation.args, ["made-up-secret", "$1", "$OWN", "default"]);
    assert_eq!(invocation.env["KEY"], "a-made-up-secret");
    assert!(!invocation.env.contains_key("NODE_OPTIONS"));
    assert!(
        !workspace
            .read_entry("local")
            .to_string()
            .contains("made-up-secret")
    );
    assert_eq!(workspace.read_entry("local")["startTimeoutMs"], 30_000);
    assert_eq!(
        workspace.read_entry("remote")["transport"],
        "streamableHttp"
    );
    assert_contains(&output, "UNSET_NAME is not set");
}

#[tokio::test]
async fn vs_code_inputs_tildes_and_environment_are_translated() {
    let mut workspace = Workspace::new(&[
        ("PATH", "/usr/bin:/bin"),
        ("DISPLAY", ":9"),
        ("INPUT_KEY", "typed"),
    ]);
    let entry = json!({
        "command": "~/recorder",
        "args": ["${input:path}", "~/notes", "a~", "${input:key}", "${OWN}"],
        "cwd": "~",
        "env": {"PATH": "/extra", "DISPLAY": null, "OWN": 1},
        "envFile": "${workspaceFolder}/.env",
    });
    let inputs = json!([{"id": "path", "default": "${workspaceFolder}/data"}, {"id": "key"}]);
    workspace.write_file(
        "app/.vscode/mcp.json",
        json!({"inputs": inputs, "servers": {"s": entry}}),
    );
    workspace.write_file(
        "app/.env",
        "# Comment\r\nFROM_FILE=a$b\r\nOWN=overridden\r\n",
    );

    assert_contains(
        &workspace.import_file("app/.vscode/mcp.json").await,
        "set the environment variable INPUT_KEY",
    );
    let invocation = workspace.start_server("s").await;

    let expected = [
        &workspace.get_path("app/data"),
        &workspace.get_path("home/notes"),
        "a~",
        "typed",
        "${OWN}",
    ];
    assert_eq!(invocation.args, expected);
    assert_eq!(invocation.cwd, workspace.get_path("home"));
    assert_eq!(
        ["PATH", "FROM_FILE", "OWN"].map(|name| &invocation.env[name]),
        ["/usr/bin:/bin:/extra", "a$b", "1"]
    );
    assert!(!invocation.env.contains_key("DISPLAY"));

    workspace
        .directory
        .env
        .push(("INPUT_PATH".into(), "/other".into()));
    assert_eq!(workspace.start_server("s").await.args[0], "/other");
}

#[tokio::test]
async fn reference_that_the_host_does_not_expand_stays_literal() {
    let entry = build_entry(json!({"args": ["${HOME}"]}));
    let cases = [
        (
            "claude_desktop_config.json",
            json!({"mcpServers": {"s": entry}}).to_string(),
        ),
        (
            "zed.json",
            json!({"context_servers": {"s": entry}}).to_string(),
        ),
        (
            "config.toml",
            "[mcp_servers.s]\ncommand = 'RECORDER'\nargs = ['${HOME}']".into(),
        ),
        (
            "opencode.json",
            json!({"mcp": {"s": {"type": "local", "command": ["RECORDER", "${HOME}"]}}})
                .to_string(),
        ),
    ];

    let workspace = Workspace::new(&[]);
    for (name, contents) in cases {
        workspace.write_file(name, contents);
        workspace.import_file(name).await;
        assert_eq!(
            workspace.start_server("s").await.args,
            ["${HOME}"],
            "{name}"
        );
    }
}

#[tokio::test]
async fn codex_remote_servers_keep_their_credentials_and_timeouts() {
    let workspace = Workspace::new(&[]);
    let file = "\u{feff}model = 'm'\r
[mcp_servers.token]\r
url = 'http://127.0.0.1:1/sse'\r
bearer_token_env_var = 'MY_TOKEN'\r
http_headers = {Region = 'eu'}\r
env_http_headers = {Team = 'MY_TEAM'}\r
startup_timeout_sec = 1.5\r
tool_timeout_sec = 900\r
[mcp_servers.login]\r
url = 'http://127.0.0.1:1/mcp'\r
scopes = ['read']\r
oauth = {client_id = 'id', callback_port = 8123}\r
";
    workspace.write_file("Config.TOML", file);

    workspace.import_file("Config.TOML").await;

    let expected = json!({
        "url": "http://127.0.0.1:1/sse",
        "transport": "streamableHttp",
        "headers": {"Region": "eu", "Team": "${MY_TEAM}"},
        "auth": {"type": "bearer", "token": "${MY_TOKEN}"},
        "startTimeoutMs": 1500,
        "callTimeoutMs": 900_000,
        "maxCallMs": 900_000,
    });
    assert_eq!(workspace.read_entry("token"), expected);
    let auth = workspace.read_entry("login")["auth"].take();
    assert_eq!(
        json!([auth["clientId"], auth["scopes"], auth["redirectPort"]]),
        json!(["id", ["read"], 8123])
    );
}

#[tokio::test]
async fn both_opencode_formats_are_translated() {
    let workspace = Workspace::new(&[("MY_KEY", "value"), ("FILE_KEY_TXT", "content")]);
    workspace.write_file("app/sub/README.md", "");
    let build_server = |timeout| {
        let environment = json!({"A": "{env:MY_KEY}", "B": "{file:./key.txt}"});
        json!({
            "s": {
                "type": "local",
                "command": ["RECORDER"],
                "cwd": "sub",
                "environment": environment,
                "timeout": timeout,
            },
        })
    };

    for mcp in [
        build_server(json!(20_000)),
        json!({"servers": build_server(json!({"startup": 20_000}))}),
    ] {
        workspace.write_file("app/opencode.jsonc", json!({"mcp": mcp}));
        assert_contains(
            &workspace.import_file("app/opencode.jsonc").await,
            "FILE_KEY_TXT to the content of the file",
        );
        let invocation = workspace.start_server("s").await;

        assert_eq!(
            ["A", "B"].map(|name| &invocation.env[name]),
            ["value", "content"]
        );
        assert_eq!(invocation.cwd, workspace.get_path("app/sub"));
        assert_eq!(workspace.read_entry("s")["startTimeoutMs"], 20_000);
    }
}

#[tokio::test]
async fn zed_nested_command_is_read_and_its_extensions_are_omitted() {
    let workspace = Workspace::new(&[]);
    let servers = json!({
        "s": {"command": {"path": "RECORDER", "args": ["a"]}},
        "extension": {"settings": {}},
    });
    workspace.write_file(
        "settings.json",
        json!({"context_servers": servers, "context_server_timeout": 120}),
    );

    assert_contains(
        &workspace.import_file("settings.json").await,
        "provided by an extension",
    );

    assert_eq!(workspace.start_server("s").await.args, ["a"]);
    assert_eq!(workspace.read_entry("s")["callTimeoutMs"], 120_000);
}

#[tokio::test]
async fn host_option_selects_the_variable_syntax() {
    let workspace = Workspace::new(&[("MY_KEY", "value")]);
    let entry = build_entry(json!({"env": {"A": "$MY_KEY", "B": "MY_KEY", "C": "UNSET_NAME"}}));
    workspace.write_file("a.json", json!({"mcpServers": {"s": entry}}));

    assert_contains(
        &workspace.import_file("a.json").await,
        "$NAME stays literal",
    );
    assert_eq!(workspace.start_server("s").await.env["A"], "$MY_KEY");

    workspace.import_file("a.json --host copilot-cli").await;
    let env = workspace.start_server("s").await.env;
    assert_eq!(
        ["A", "B", "C"].map(|name| &env[name]),
        ["value", "value", "UNSET_NAME"]
    );
}
