//! Tests which failures are attributed to an SDK. `matrices/sdks.yaml` runs the real SDKs. These
//! tests use a shell script that sends all or some of the C# SDK's responses.

use std::path::Path;

use mcproof::load::catalogue::Catalogue;
use mcproof::load::matrix::{Matrix, Target};
use mcproof::load::sdks::SdkDatabase;
use mcproof_wire::support::pattern;
use serde_json::{Value, json};

use super::{PROGRAM, TestDirectory};

const BATCH_CHECK: &str = "batch/requests-are-answered";
/// The second check passes on every variant.
const ONLY_BATCH_CHECK: &str = "--only batch/requests-are-answered --only \
                                jsonrpc/params-may-be-empty --revision 2025-03-26 --json \
                                report.json";

/// Usage: `sh server.sh VARIANT`. The variant `sdk` sends every response of the SDK, and ignores
/// batches like the SDK.
const SERVER_SCRIPT: &str = r#"
variant=$1
send_result() { printf '{"jsonrpc":"2.0","id":%s,"result":%s}\n' "$id" "$1"; }
send_error() { printf '{"jsonrpc":"2.0","id":%s,"error":{"code":%s,"message":"%s"}}\n' "$id" "$1" "$2"; }
while IFS= read -r line; do
  printf '%s\n' "$line" >>requests.log
  id=${line#*\"id\":} && id=${id%%[,\}]*}
  method=${line#*\"method\":\"} && method=${method%%\"*}
  case $variant:$line in
    refuses-batches:\[*) id=null && send_error -32600 'No batches' ;;
    exits-on-batch:\[*) exit 1 ;;
    *:\[*) ;;
    *'"method":"notifications/'*) ;;
    *'"method":"initialize"'*) send_result '{"protocolVersion":"2025-03-26","capabilities":{"tools":{}},"serverInfo":{"name":"C# SDK","version":"1"}}' ;;
    *'"method":"ping"'*) send_result '{}' ;;
    copies-name:*no-such-method*) send_error -32601 'Unknown method' ;;
    copies-one-error:*'"cursor":7'*) send_error -32602 'The cursor must be a string' ;;
    *'"cursor":7'* | *'"arguments":7'*) send_error -32603 'An error occurred.' ;;
    *'"method":"tools/list"'*) send_result '{"tools":[]}' ;;
    *) send_error -32601 "Method '$method' is not available." ;;
  esac
done
"#;

fn create_server_directory() -> TestDirectory {
    let directory = TestDirectory::new();
    directory.write("server.sh", SERVER_SCRIPT);
    directory
}

fn read_first_cell(directory: &TestDirectory) -> Value {
    let mut report: Value = serde_json::from_str(&directory.read("report.json")).unwrap();
    report["cells"][0].take()
}

fn read_failure(directory: &TestDirectory, check_id: &str) -> Value {
    directory
        .read_results("failed")
        .into_iter()
        .find(|result| result["check"] == check_id)
        .expect("the check failed")
}

#[test]
fn an_inherited_failure_fails_only_a_strict_run() {
    let directory = create_server_directory();
    directory
        .run(&format!("check {ONLY_BATCH_CHECK} -- sh server.sh sdk"))
        .assert_outcome(0, BATCH_CHECK);

    let result = read_failure(&directory, BATCH_CHECK);
    assert_eq!(read_first_cell(&directory)["sdk"], "C# SDK");
    assert_eq!(result["origin"], "sdk");
    assert!(
        result["failure"]["fix"]
            .as_str()
            .unwrap()
            .contains("comes from C# SDK")
    );
    assert!(
        result["failure"]["rerun"]
            .as_str()
            .unwrap()
            .contains("--strict")
    );

    directory
        .run(&format!(
            "check {ONLY_BATCH_CHECK} --strict -- sh server.sh sdk"
        ))
        .assert_outcome(1, BATCH_CHECK);
}

#[test]
fn a_baseline_that_names_an_inherited_failure_is_not_stale() {
    let directory = create_server_directory();
    directory.write(
        "known.yaml",
        format!("format: 1\nfailures: [{{check: {BATCH_CHECK}}}]"),
    );

    for flag in ["", "--strict"] {
        directory
            .run(&format!(
                "check {ONLY_BATCH_CHECK} --baseline known.yaml {flag} -- sh server.sh sdk"
            ))
            .assert_outcome(0, "");
    }
}

#[test]
fn no_sdk_is_detected_from_a_copied_name_or_one_error_message() {
    for (variant, expected_probe_count) in [("copies-name", 1), ("copies-one-error", 2)] {
        let directory = create_server_directory();
        directory
            .run(&format!(
                "check {ONLY_BATCH_CHECK} -- sh server.sh {variant}"
            ))
            .assert_outcome(1, BATCH_CHECK);
        assert_eq!(read_first_cell(&directory)["sdk"], Value::Null, "{variant}");
        assert_eq!(
            read_failure(&directory, BATCH_CHECK)["origin"],
            "server",
            "{variant}"
        );

        let requests = directory.read("requests.log");
        let is_probe = |line: &&str| {
            ["no-such-method", ":7}"]
                .iter()
                .any(|marker| line.contains(marker))
        };
        assert_eq!(
            requests.lines().filter(is_probe).count(),
            expected_probe_count,
            "{requests}"
        );
    }
}

#[test]
fn different_behavior_in_the_same_check_is_not_inherited() {
    let mut fingerprints = Vec::new();
    for (variant, exit_code) in [("sdk", 0), ("refuses-batches", 1), ("exits-on-batch", 1)] {
        let directory = create_server_directory();
        directory
            .run(&format!(
                "check {ONLY_BATCH_CHECK} -- sh server.sh {variant}"
            ))
            .assert_outcome(exit_code, BATCH_CHECK);

        let cell = read_first_cell(&directory);
        assert_eq!(cell["sdk"], "C# SDK", "{variant}");
        fingerprints.push(cell["behaviour"].clone());
    }
    assert_ne!(
        fingerprints[0], fingerprints[1],
        "the origin is part of the fingerprint"
    );
}

#[test]
fn no_sdk_is_detected_for_the_fixture() {
    let directory = TestDirectory::new();
    directory
        .run(&format!(
            "check {ONLY_BATCH_CHECK} -- FIXTURE --fault refuses-batches"
        ))
        .assert_outcome(1, BATCH_CHECK);
    assert_eq!(read_first_cell(&directory)["sdk"], Value::Null);
    assert_eq!(read_failure(&directory, BATCH_CHECK)["origin"], "server");
}

#[test]
fn no_sdk_is_detected_for_the_gateway_in_front_of_an_sdk_server() {
    let directory = create_server_directory();
    let server = json!({"command": "sh", "args": ["server.sh", "sdk"], "cwd": directory.path("")});
    directory.write(
        "servers.json",
        json!({"mcpServers": {"server": server}}).to_string(),
    );

    let gateway = format!(
        "'{PROGRAM}' gateway serve --config servers.json --state-dir state --expose direct"
    );
    directory
        .run(&format!("check {ONLY_BATCH_CHECK} -- {gateway}"))
        .assert_outcome(0, "");
    assert!(directory.read("requests.log").contains("initialize"));
    assert_eq!(read_first_cell(&directory)["sdk"], Value::Null);
}

#[test]
fn an_exit_on_an_sdk_probe_fails_no_other_check() {
    let directory = TestDirectory::new();
    let selection = "--skip 'jsonrpc/unknown-method*' --skip jsonrpc/error-keeps-string-id \
                     --revision 2025-11-25";
    directory
        .run(&format!(
            "check {selection} --only 'jsonrpc/*' --strict -- FIXTURE --fault \
             exits-on-unknown-method"
        ))
        .assert_outcome(0, "");
}

#[test]
fn a_test_run_recognises_the_sdk() {
    let directory = create_server_directory();
    directory.write("tests.yaml", "title: ping\nsteps: [{request: ping}]");
    directory
        .run("test tests.yaml --revision 2025-03-26 --json report.json -- sh server.sh sdk")
        .assert_outcome(0, "");
    assert_eq!(read_first_cell(&directory)["sdk"], "C# SDK");
}

#[test]
fn certify_fails_if_the_server_does_not_match_the_sdk_database() {
    let directory = create_server_directory();
    let run_matrix = |sdk_id: &str, variant: &str| {
        let target = json!({
            "name": "python-1-low-level",
            "sdk": sdk_id,
            "servers": {"stdio": {"command": ["sh", "server.sh", variant]}},
            "revisions": ["2025-03-26"],
            "only": [BATCH_CHECK, "jsonrpc/params-may-be-empty"],
            "strict": true,
        });
        directory.write(
            "matrix.yaml",
            json!({"format": 1, "targets": [target]}).to_string(),
        );
        directory.run("certify matrix.yaml --out out")
    };

    run_matrix("csharp", "sdk").assert_outcome(0, "");
    run_matrix("csharp", "refuses-batches").assert_outcome(1, BATCH_CHECK);
    run_matrix("python-1", "sdk")
        .assert_outcome(1, "certify/sdk-is-recognised")
        .assert_outcome(1, "certify/sdk-defects-are-seen");
}

#[test]
fn each_defect_names_a_check_and_targets_that_cover_its_transports() {
    let catalogue = Catalogue::load_for_servers().unwrap();
    let matrix =
        Matrix::read(&Path::new(env!("CARGO_MANIFEST_DIR")).join("matrices/sdks.yaml")).unwrap();
    let targets: Vec<_> = matrix
        .targets
        .into_iter()
        .map(|raw| Target::try_from(raw).unwrap())
        .collect();
    let runs_on = |target_name: &String, transport| {
        targets
            .iter()
            .filter(|target| target.name == *target_name)
            .any(|target| {
                let is_selected =
                    target.transports.is_empty() || target.transports.contains(transport);
                is_selected
                    && target
                        .get_programs()
                        .is_some_and(|programs| programs.contains_key(transport))
            })
    };

    for (sdk_id, sdk) in &SdkDatabase::get_embedded().sdks {
        let is_in_matrix = targets
            .iter()
            .filter_map(Target::get_server_options)
            .any(|options| options.sdk.as_ref() == Some(sdk_id));
        for defect in &sdk.defects {
            let context = format!("{sdk_id}: {}", defect.check);
            assert!(catalogue.find_check(&defect.check).is_ok(), "{context}");
            assert!(pattern::validate(&defect.behaviour.0).is_ok(), "{context}");

            if is_in_matrix && !defect.timing_dependent {
                for transport in &defect.transports {
                    assert!(
                        defect.seen_in.iter().any(|name| runs_on(name, transport)),
                        "{context} on {transport}"
                    );
                }
            }
            for target_name in &defect.seen_in {
                let is_run = defect
                    .transports
                    .iter()
                    .any(|transport| runs_on(target_name, transport));
                assert!(is_run, "{context} in {target_name}");
            }
        }
    }
}
