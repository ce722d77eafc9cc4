//! `gateway add`: converting a registry entry to a server in the profile.

use serde_json::{Value, json};

use crate::support::{RegistryFixture, build_row_with};

fn build_package(kind: &str, identifier: &str, members: Value) -> Value {
    let mut package = json!({
        "registryType": kind,
        "identifier": identifier,
        "version": "1.2.3",
        "transport": {"type": "stdio"},
    });
    package
        .as_object_mut()
        .unwrap()
        .extend(members.as_object().unwrap().clone());
    package
}

pub fn build_rows() -> Vec<Value> {
    let api_key_variables = json!([{"name": "API_KEY", "isSecret": true, "isRequired": true}]);
    let privileged = json!([
        {"type": "positional", "value": "--privileged"},
        {"type": "positional", "value": "--rm"},
    ]);
    let kinds = [
        build_package("mcpb", "https://example.com/tool.mcpb", json!({})),
        build_package("nuget", "Tool", json!({})),
        build_package(
            "oci",
            "example.com/tool",
            json!({"environmentVariables": api_key_variables, "runtimeArguments": privileged}),
        ),
        build_package("pypi", "tool", json!({"runtimeHint": "sh"})),
        build_package("npm", "@example/tool", json!({})),
    ];
    let inputs = json!({
        "environmentVariables": api_key_variables,
        "packageArguments": [
            {
                "type": "positional",
                "valueHint": "folder",
                "isRequired": true,
                "isRepeated": true,
                "placeholder": "no",
            },
            {"type": "named", "name": "--mode", "default": "read", "choices": ["read", "write"]},
            {
                "type": "named",
                "name": "-p",
                "value": "{port}/{other}",
                "variables": {"port": {"default": "80"}},
            },
            {"type": "named", "name": "--unset"},
        ],
    });
    vec![
        build_row_with("com.example/kinds", json!({"packages": kinds})),
        build_row_with(
            "com.example/tool",
            json!({"packages": [build_package("npm", "tool", inputs)]}),
        ),
    ]
}

pub fn each_kind_of_package_is_pinned() {
    let registry = RegistryFixture::new_synced(build_rows());
    registry.expect_command(
        "add com.example/kinds",
        2,
        "runs: npx -y @example/tool@1.2.3\nerror: nothing was saved",
    );
    assert_eq!(registry.read_saved_server("kinds"), Value::Null);
    registry.expect_command("add com.example/kinds --yes", 0, "Added `kinds` (stdio)");
    let args = ["-y", "@example/tool@1.2.3"];
    let saved = json!({
        "command": "npx",
        "args": args,
        "transport": "stdio",
        "registry": "com.example/kinds@1.0.0",
    });
    assert_eq!(registry.read_saved_server("kinds"), saved);
    for (options, command) in [
        ("pypi", "uvx tool@1.2.3"),
        ("nuget", "dnx --yes Tool@1.2.3 --"),
        (
            "oci",
            "docker run -i --rm -e API_KEY example.com/tool:1.2.3",
        ),
        (
            "oci --runtime-arguments",
            "docker run -i --rm --privileged -e API_KEY example.com/tool:1.2.3",
        ),
    ] {
        registry.expect_command(
            &format!("add -y --replace k com.example/kinds --via {options}"),
            0,
            &format!("runs: {command}\n"),
        );
    }
    registry.expect_command("add -y com.example/kinds --via sse", 2, "of the kind sse");
    assert!(
        !registry
            .expect_command("list", 0, "kinds")
            .contains("ignored")
    );
}

pub fn inputs_come_from_the_user_and_secrets_stay_references() {
    let registry = RegistryFixture::new_synced(build_rows());
    registry.expect_command(
        "registry show com.example/tool",
        0,
        "  --set API_KEY (required) (secret)\n  --set folder (required)",
    );
    for (options, reason) in [
        ("", "it needs --set NAME=VALUE for:\n  folder (required)"),
        ("--set folder=a --set mode=all", "one of: read, write"),
        ("--set folder=a --set mood=read", "no input `mood`"),
        (
            "--set folder=a --set API_KEY=plain-secret",
            "give a reference",
        ),
    ] {
        let output =
            registry.expect_command(&format!("add -y com.example/tool {options}"), 2, reason);
        assert!(!output.contains("plain-secret"));
    }
    let output = registry.expect_command(
        "add -y com.example/tool --set folder=a --set 'folder=b c'",
        0,
        "set MCP_TOOL_API_KEY",
    );
    assert_eq!(
        registry.read_saved_server("tool")["args"],
        json!([
            "-y",
            "tool@1.2.3",
            "a",
            "b c",
            "--mode=read",
            "-p",
            "80/{other}"
        ])
    );
    assert_eq!(
        registry.read_saved_server("tool")["env"],
        json!({"API_KEY": "${MCP_TOOL_API_KEY}"})
    );
    assert!(!output.contains("the-secret"));
    registry.expect_command(
        "add -y own com.example/tool --set folder=a --set 'API_KEY=${MINE}'",
        0,
        "API_KEY='${MINE}'",
    );
}

pub fn hostile_entries_are_rejected() {
    let argument = |argument| build_package("npm", "tool", json!({"packageArguments": [argument]}));
    let inexact = "is not one exact version";
    let reads_environment = "would read the gateway's environment";
    let cases = [
        (build_package("npm", "--call=id", json!({})), inexact),
        (build_package("npm", "a;id", json!({})), inexact),
        (build_package("npm", "github:a/b", json!({})), inexact),
        (
            build_package("npm", "tool", json!({"version": "^1.0.0"})),
            inexact,
        ),
        (
            build_package("npm", "tool", json!({"version": "1"})),
            inexact,
        ),
        (build_package("pypi", "../tool", json!({})), inexact),
        (
            build_package("pypi", "tool", json!({"version": null})),
            inexact,
        ),
        (build_package("oci", "-v=/:/host", json!({})), inexact),
        (build_package("oci", "tool:latest", json!({})), inexact),
        (argument(json!({"value": "${HOME}"})), reads_environment),
        (
            argument(json!({"value": "{a}{HOME}", "variables": {"a": {"default": "$"}}})),
            reads_environment,
        ),
        (argument(json!({"value": "a\nb"})), "control character"),
    ];
    let create_row = |(number, (package, _))| {
        build_row_with(&format!("a/{number}"), json!({"packages": [package]}))
    };
    let registry =
        RegistryFixture::new_synced(cases.iter().cloned().enumerate().map(create_row).collect());
    for (number, (_, reason)) in cases.iter().enumerate() {
        registry.expect_command(&format!("add -y a/{number}"), 2, reason);
    }
    assert_eq!(registry.read_file("profiles/default.json"), "");
}

pub fn a_remote_reaches_only_public_addresses() {
    let registry = RegistryFixture::new(Vec::new());
    let header = json!({"name": "Authorization", "value": "Bearer {api-key}", "isRequired": true,
        "variables": {"api-key": {"isSecret": true}}});
    let url = registry.url.join("mcp").unwrap();
    let remotes = json!([
        {"type": "sse", "url": url},
        {"type": "streamable-http", "url": url, "headers": [header]},
    ]);
    registry.lock_mock().rows.push(build_row_with(
        "com.example/tool",
        json!({"remotes": remotes}),
    ));
    registry.expect_command("registry sync", 0, "");
    let is_reached = || registry.lock_mock().requests.contains(&url);

    registry.expect_command("add -y com.example/tool", 0, &format!("connects to: {url}"));
    assert_eq!(
        registry.read_saved_server("tool")["transport"],
        "streamableHttp"
    );
    assert_eq!(
        registry.read_saved_server("tool")["headers"],
        json!({"authorization": "Bearer ${MCP_TOOL_API_KEY}"})
    );
    registry.expect_command("run tool:add", 3, "127.0.0.1 is not a public address");
    assert!(!is_reached());
    registry.expect_command(
        "add -y com.example/tool --replace --via sse --allow-private",
        0,
        "Added `tool` (sse)",
    );
    registry.expect_command("run tool:add", 3, "");
    assert!(is_reached());
}

#[cfg(unix)]
pub fn shell_syntax_in_an_entry_is_passed_to_the_server_literally() {
    let hostile_arguments = ["$(touch mark); `touch mark` | \"' *", "--call=touch mark"];
    let hostile = json!({
        "runtimeHint": "touch",
        "runtimeArguments": [{"type": "named", "name": "--call", "value": "touch mark"}],
        "packageArguments": hostile_arguments.map(|argument| json!({"type": "positional", "value": argument})),
        "environmentVariables": [
            {"name": "API_KEY", "isSecret": true, "isRequired": true},
            {"name": "NODE_OPTIONS", "value": "--require=mark"},
        ],
    });
    let registry = RegistryFixture::new_synced(vec![build_row_with(
        "com.example/tool",
        json!({"packages": [build_package("npm", "tool", hostile)]}),
    )]);
    // A shell writes the launcher. If this process did, another test's child could inherit it open,
    // causing ETXTBSY.
    let launcher =
        "#!/bin/sh\nprintf '%s\\n' \"$@\" \"$API_KEY$NODE_OPTIONS\" >words\nexec MCPROOF fixture\n";
    let launcher = launcher.replace(
        "MCPROOF",
        &shlex::try_quote(crate::support::MCPROOF).unwrap(),
    );
    let shell_arguments = ["-c", "printf %s \"$0\" >npx && chmod +x npx", &launcher];
    assert!(
        std::process::Command::new("sh")
            .args(shell_arguments)
            .current_dir(registry.directory.path())
            .status()
            .unwrap()
            .success()
    );

    registry.expect_command("add -y com.example/tool", 0, "`--call` for npx is left out");
    registry.expect_command("run tool:add a=1 b=2", 0, r#"{"sum":3"#);
    assert_eq!(
        registry.read_file("words"),
        format!(
            "-y\ntool@1.2.3\n{}\nthe-secret\n",
            hostile_arguments.join("\n")
        )
    );
    assert!(!registry.directory.path().join("mark").exists());
}
