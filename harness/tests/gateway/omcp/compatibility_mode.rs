//! The compatibility mode: its settings, and the release checks that verify it.

use serde_json::{Value, json};

use super::{RELEASE_MATRIX, create_attested_fixture, create_audited_fixture, run_gateway_command};
use crate::support::{GatewayFixture, build_fixture_entry};

const MODE_VARIABLE: &str = "OMCP_COMPATIBILITY_MODE";

#[tokio::test]
async fn compatibility_mode_precedence_is_flag_then_file_then_variable() {
    let cases = [
        (None, json!(null), " ON ", false),
        (None, json!(null), "", true),
        (None, json!(false), "yes", true),
        (Some(" Yes"), json!("no"), "0", false),
    ];
    for (flag, setting, variable, is_recorded) in cases {
        let mut fixture = GatewayFixture::with_settings(
            json!({"s": build_fixture_entry(&[])}),
            json!({"audit": "audit", "compatibility_mode": setting}),
        );
        fixture.env.push((MODE_VARIABLE.into(), variable.into()));
        let mut arguments = Vec::new();
        if let Some(value) = flag {
            arguments.extend(["--compatibility-mode", value]);
        }
        arguments.extend(["run", "s:echo", "text=x"]);

        assert_eq!(run_gateway_command(&fixture, &arguments).await.exit_code, 0);
        assert_eq!(
            fixture.get_path("audit").exists(),
            is_recorded,
            "{setting} {variable}"
        );
    }
}

#[tokio::test]
async fn invalid_settings_prevent_startup() {
    let assert_startup_fails = async |fixture: GatewayFixture, flags: &[&str], expected: &str| {
        let output = run_gateway_command(&fixture, &[&["serve"], flags].concat()).await;
        assert!(
            output.exit_code == 2 && output.stderr.contains(expected),
            "{output:?}"
        );
    };
    let with_mode_variable = |mut fixture: GatewayFixture, value: &str| {
        fixture.env.push((MODE_VARIABLE.into(), value.into()));
        fixture
    };
    let create_enforcing_fixture = |attestation| {
        create_attested_fixture(build_fixture_entry(&[]), attestation, "deny-by-default")
    };

    assert_startup_fails(
        with_mode_variable(create_audited_fixture(), "maybe"),
        &[],
        MODE_VARIABLE,
    )
    .await;
    assert_startup_fails(
        create_audited_fixture(),
        &["--compatibility-mode", ""],
        "compatibility_mode",
    )
    .await;
    let invalid_mode = GatewayFixture::with_settings(json!({}), json!({"compatibility_mode": 2}));
    assert_startup_fails(invalid_mode, &[], "compatibility_mode").await;

    assert_startup_fails(
        with_mode_variable(create_enforcing_fixture(json!({})), "yes"),
        &[],
        "requires attestation",
    )
    .await;
    let unknown_clearance = create_enforcing_fixture(json!({"requiredClearance": "top"}));
    assert_startup_fails(unknown_clearance, &[], "`top` is not a level").await;
    let no_trust_root =
        GatewayFixture::with_servers(json!({"s": {"command": "x", "attestation": {}}}));
    assert_startup_fails(no_trust_root, &[], "needs a trust root").await;
}

/// Applies `edit` to the omcp targets of the release matrix, runs them, and returns the checks that
/// fail.
async fn list_failed_checks(edit: impl Fn(String) -> String) -> Vec<String> {
    let targets = &RELEASE_MATRIX[RELEASE_MATRIX.find("  - name: gateway-omcp/").unwrap()
        ..RELEASE_MATRIX.find("  - name: broken-start/").unwrap()];
    let fixture = GatewayFixture::empty();
    fixture.write_file(
        "matrix.yaml",
        edit(format!(
            "format: 1\ntargets:\n{}",
            targets.replace("[2025-11-25, 2026-07-28]", "[2025-11-25]")
        )),
    );
    let output = fixture
        .run_command(&["certify", "matrix.yaml", "--out", "out"])
        .await;
    assert_eq!(output.exit_code, 1, "{output:?}");

    let report: Value =
        serde_json::from_slice(&std::fs::read(fixture.get_path("out/report.json")).unwrap())
            .unwrap();
    let failed = report["results"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|result| result["outcome"] == "failed");
    failed
        .map(|result| format!("{} {}", result["target"], result["check"]))
        .collect()
}

#[tokio::test]
async fn each_omcp_release_check_can_fail() {
    let swapped = list_failed_checks(|text| {
        text.replace("\"yes\"", "off")
            .replace("\"no\"", "\"on\"")
            .replace("MODE: off", "MODE: \"off\"")
    })
    .await;
    let refused =
        list_failed_checks(|text| text.replace("--with, omcp", "--fault, refuses-omcp")).await;
    let dropped =
        list_failed_checks(|text| text.replace("--with, omcp", "--fault, drops-omcp")).await;

    let expected = [
        (
            &swapped,
            "compatibility-yes",
            &[
                "off-fetches-nothing",
                "off-advertises-nothing",
                "off-adds-no-field",
                "written-files",
            ][..],
        ),
        (
            &swapped,
            "compatibility-no",
            &[
                "on-fetches",
                "on-advertises",
                "on-gives-reason",
                "written-files",
            ],
        ),
        (
            &swapped,
            "required-in-compatibility",
            &["start-is-classified"],
        ),
        (&refused, "compatibility-yes", &["tolerated-from-client"]),
        (&dropped, "compatibility-yes", &["tolerated-from-server"]),
    ];
    for (failed, target, checks) in expected {
        for check in checks {
            assert!(
                failed
                    .iter()
                    .any(|line| line.contains(target) && line.contains(check)),
                "{check}: {failed:#?}"
            );
        }
    }

    let fixture_target = "  - {name: bare, fixture: [--fault, refuses-omcp], transports: [stdio], \
                          revisions: [2025-11-25], scenarios: [gateway/omcp-tolerated], only: \
                          [gateway/*]}";
    let failed = list_failed_checks(|_| format!("format: 1\ntargets:\n{fixture_target}\n")).await;
    assert!(
        failed.concat().contains("tolerated-in-handshake"),
        "{failed:#?}"
    );
}
