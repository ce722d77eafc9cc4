//! Settings at the wrong level of the configuration, and settings or signals whose effect must be
//! logged.

use serde_json::{Value, json};

use crate::support::*;

/// Starts the gateway on a file that has `key` added to the object at `pointer`.
async fn serve_with_key(pointer: &str, key: &str, value: Value) -> CommandOutput {
    let mut file = json!({"mcpServers": {"s": build_fixture_entry(&[])}, "gateway": {}});
    file.pointer_mut(pointer).unwrap()[key] = value;
    let fixture = GatewayFixture::empty();
    fixture.write_file("servers.json", file.to_string());
    fixture
        .run_command(&["gateway", "serve", "--config", "servers.json", "--no-model"])
        .await
}

#[tokio::test]
async fn misplaced_security_setting_prevents_startup() {
    let gateway_keys = [
        "tokens",
        "allowedHosts",
        "allowed_origins",
        "AllowedHost",
        "audit",
        "sealingKey",
        "compatibilityMode",
    ];
    let entry_keys = [
        "allow",
        "Deny",
        "allowResources",
        "allow_prompts",
        "isolation",
        "disabled",
        "auth",
    ];
    let cases: [(&str, &[&str], &str); 8] = [
        ("", &gateway_keys, "move it into the `gateway` object"),
        (
            "/mcpServers/s",
            &gateway_keys,
            "move it into the `gateway` object",
        ),
        ("", &entry_keys, "move it into the entry of a server"),
        (
            "/gateway",
            &entry_keys,
            "move it into the entry of a server",
        ),
        ("", &["gateway.tokens"], "write one `gateway` object"),
        ("/mcpServers/s", &["gateway"], "write one `gateway` object"),
        (
            "",
            &["allowedPrompts"],
            "list the globs to allow in `allowPrompts`",
        ),
        (
            "/mcpServers/s",
            &["allowedResources", "denyResources"],
            "list the globs to allow in `allowResources`",
        ),
    ];
    for (pointer, keys, expected) in cases {
        for key in keys {
            let CommandOutput {
                exit_code, stderr, ..
            } = serve_with_key(pointer, key, json!(["made-up-value"])).await;
            assert_eq!(exit_code, 2, "{pointer} {key}: {stderr}");
            assert!(
                stderr.contains(&format!("`{key}`")) && stderr.contains(expected),
                "{pointer} {key}: {stderr}"
            );
            assert!(!stderr.contains("made-up-value"), "{stderr}");
        }
    }
}

#[tokio::test]
async fn host_specific_keys_do_not_prevent_startup() {
    let top_level_keys = [
        "$schema",
        "inputs",
        "sandbox",
        "globalShortcut",
        "preferences",
        "projects",
        "oauthAccount",
        "env",
        "permissions",
        "security",
        "tools",
        "allowMCPServers",
        "excludeTools",
        "audio",
        "inputTimeoutMs",
    ];
    let entry_keys = [
        "autoApprove",
        "alwaysAllow",
        "description",
        "timeout",
        "trust",
        "token",
    ];
    let mut file = Value::from_iter(top_level_keys.map(|key| (key, json!({}))));
    file["format"] = json!(1);
    file["mcpServers"] = json!({"s": build_fixture_entry(&[])});
    for key in entry_keys {
        file["mcpServers"]["s"][key] = json!([]);
    }
    let fixture = GatewayFixture::empty();
    fixture.write_file("servers.json", file.to_string());

    let stderr = fixture.connect_in_meta_mode(LEGACY).await.close().await;
    assert!(
        stderr.contains("the key `excludeTools` is ignored"),
        "{stderr}"
    );
    assert!(
        stderr.contains("`inputTimeoutMs` has no effect there"),
        "{stderr}"
    );
}

#[tokio::test]
async fn compatibility_mode_logs_that_it_disables_the_audit() {
    for (mode, expects_warning) in [("yes", true), ("no", false)] {
        let mut fixture = GatewayFixture::with_settings(json!({}), json!({"audit": true}));
        fixture
            .env
            .push(("OMCP_COMPATIBILITY_MODE".into(), mode.into()));
        let stderr = fixture.connect_in_meta_mode(LEGACY).await.close().await;
        assert_eq!(
            stderr.contains("no audit record is written"),
            expects_warning,
            "{stderr}"
        );
    }
}

#[cfg(unix)]
#[tokio::test]
async fn termination_signal_is_logged() {
    for (signal, expected) in [
        ("HUP", "stopping on SIGHUP"),
        ("TERM", "stopping on a termination signal"),
    ] {
        let fixture = GatewayFixture::with_servers(
            json!({"s": {"command": "sh", "args": ["-c", "echo $PPID >> pid"]}}),
        );
        let gateway = fixture.start_http().await;
        gateway.connect(MODERN, json!({})).await;
        let process_ids = std::fs::read_to_string(fixture.get_path("pid")).unwrap();

        assert!(crate::processes::send_signal(
            signal,
            process_ids.lines().next().unwrap()
        ));
        wait_until("the log line", async || {
            gateway
                .child
                .get_stderr_tail()
                .contains(expected)
                .then_some(())
        })
        .await;
    }
}
