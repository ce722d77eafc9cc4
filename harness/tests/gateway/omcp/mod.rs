//! The omcp features: attested admission, audit records, and the compatibility mode that disables
//! both. This file holds the helpers that their tests share.

mod admission;
mod audit;
mod compatibility_mode;

use serde_json::{Value, json};

use crate::support::{CommandOutput, GatewayFixture, build_fixture_entry};

const ATTESTATION: &str = include_str!("../../../../fixtures/src/server/attestation.json");
const RELEASE_MATRIX: &str = include_str!("../../../../matrices/release.yaml");

/// Configures one server, `s`. The trust root has the fixture's signer, and `document.json` is the
/// fixture's attestation.
fn create_attested_fixture(mut server: Value, attestation: Value, posture: &str) -> GatewayFixture {
    server["attestation"] = attestation;
    let admission =
        json!({"trustRoot": "trust.json", "requiredClearance": "internal", "posture": posture});
    let fixture = GatewayFixture::with_settings(
        json!({"s": server}),
        json!({"attestation": admission, "audit": "audit"}),
    );

    let key = RELEASE_MATRIX
        .split_once("\"publicKey\": \"")
        .unwrap()
        .1
        .split('"')
        .next()
        .unwrap();
    let levels = json!([{"name": "internal", "rank": 1}, {"name": "secret", "rank": 2}]);
    let keys = json!([{"id": "fixture", "publicKey": key, "approvedClearances": ["internal"]}]);
    fixture.write_file(
        "trust.json",
        json!({"scheme": {"name": "test", "levels": levels}, "keys": keys}).to_string(),
    );
    fixture.write_file("document.json", ATTESTATION);
    fixture
}

fn create_audited_fixture() -> GatewayFixture {
    GatewayFixture::with_settings(
        json!({"s": build_fixture_entry(&[])}),
        json!({"audit": "audit"}),
    )
}

async fn run_gateway_command(fixture: &GatewayFixture, arguments: &[&str]) -> CommandOutput {
    fixture
        .run_command(&[&["gateway", "--config", "servers.json"], arguments].concat())
        .await
}

async fn call_echo(fixture: &GatewayFixture) -> CommandOutput {
    run_gateway_command(fixture, &["run", "s:echo", "text=private-words"]).await
}

fn read_records(fixture: &GatewayFixture) -> String {
    std::fs::read_to_string(fixture.get_path("audit/records.jsonl")).unwrap()
}

/// Returns the type and the outcome of each record.
fn summarize_records(fixture: &GatewayFixture) -> Vec<String> {
    let summarize = |record: Value| {
        ["event_type", "outcome"]
            .map(|key| record[key].as_str().unwrap())
            .join(" ")
    };
    read_records(fixture)
        .lines()
        .map(|line| summarize(serde_json::from_str(line).unwrap()))
        .collect()
}
