//! Servers in containers. The ignored tests need a container engine, and `MCPROOF_TEST_IMAGE` set
//! to the id of an image that has `mcproof`, `sh` and `sleep`. `.ci/containers` provides both.

use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};

use bollard::models::ContainerInspectResponse;
use bollard::query_parameters::ListContainersOptionsBuilder;
use serde_json::Value;

use crate::processes::{list_processes, list_processes_with_ids, send_signal, wait_until};
use crate::{NEWEST_LEGACY, PROGRAM, TestDirectory};

/// A server that never responds, and ignores both the end of its stdin and TERM.
const UNRESPONSIVE_SCRIPT: &str = "trap \"\" TERM; exec sleep 300";
const HTTP_FLAGS: &str = "--port 8080";
const HTTP_FIXTURE_SCRIPT: &str = "exec mcproof fixture --http 0.0.0.0:8080";
const MAX_LIST_RETRIES: usize = 20;

fn get_test_image() -> String {
    std::env::var("MCPROOF_TEST_IMAGE").expect("MCPROOF_TEST_IMAGE is not set; run .ci/containers")
}

/// Returns the arguments for a container that runs `script`. They include the path of
/// `test_directory`, which distinguishes this test's containers from those of other tests.
fn build_container_target(test_directory: &TestDirectory, flags: &str, script: &str) -> String {
    format!(
        "--image {} {flags} -- sh -c '{script}' {}",
        get_test_image(),
        test_directory.0.path().display()
    )
}

/// Returns the containers that were started with [`build_container_target`] for `test_directory`.
fn list_containers(test_directory: &TestDirectory) -> Vec<ContainerInspectResponse> {
    let workspace_path = test_directory.0.path().to_str().unwrap();
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()
        .unwrap();
    runtime.block_on(async {
        let docker = bollard::Docker::connect_with_defaults().unwrap();
        let options = ListContainersOptionsBuilder::new().all(true).build();

        // Podman fails a listing if another test's container is removed meanwhile.
        let mut listing = docker.list_containers(Some(options.clone())).await;
        for _ in 0..MAX_LIST_RETRIES {
            if listing.is_err() {
                listing = docker.list_containers(Some(options.clone())).await;
            }
        }

        let mut containers = Vec::new();
        for container in listing.unwrap() {
            if container
                .command
                .is_some_and(|command| command.contains(workspace_path))
            {
                containers.extend(docker.inspect_container(&container.id.unwrap(), None).await);
            }
        }
        containers
    })
}

/// Starts a check that would wait for a minute, and returns once its container is running.
fn start_hanging_check(test_directory: &TestDirectory, flags: &str) -> Child {
    let line = format!(
        "check --timeout 60s {}",
        build_container_target(test_directory, flags, UNRESPONSIVE_SCRIPT)
    );
    let harness = Command::new(PROGRAM)
        .args(shlex::split(&line).unwrap())
        .current_dir(test_directory.0.path())
        .env("TMPDIR", test_directory.0.path())
        .stderr(Stdio::null())
        .process_group(0)
        .spawn()
        .unwrap();

    let is_running = |container: &ContainerInspectResponse| {
        container.state.as_ref().unwrap().running == Some(true)
    };
    wait_until(|| list_containers(test_directory).iter().any(is_running));
    harness
}

fn run_without_engine(test_directory: &TestDirectory, line: &str) -> assert_cmd::assert::Assert {
    let missing_socket = format!("unix://{}", test_directory.path("no-engine").display());
    let mut command = assert_cmd::Command::new(PROGRAM);
    command
        .args(line.split(' '))
        .current_dir(test_directory.0.path())
        .env("DOCKER_HOST", missing_socket)
        .assert()
}

#[track_caller]
fn assert_nothing_leaked(test_directory: &TestDirectory) {
    assert_eq!(list_containers(test_directory).len(), 0);
    assert_eq!(list_processes(test_directory), [""; 0]);
}

/// Runs `check` with `arguments`, and returns the id, revision and outcome of each check that
/// applied.
fn collect_outcomes(
    test_directory: &TestDirectory,
    expected_exit_code: i32,
    arguments: &str,
) -> Vec<String> {
    test_directory
        .run(&format!("check --json report.json --strict {arguments}"))
        .assert_outcome(expected_exit_code, "");
    ["passed", "failed", "blocked"]
        .into_iter()
        .flat_map(|outcome| test_directory.read_results(outcome))
        .map(|result: Value| {
            format!(
                "{} {} {}",
                result["check"], result["revision"], result["outcome"]
            )
        })
        .collect()
}

#[test]
fn a_missing_engine_is_inconclusive() {
    let test_directory = TestDirectory::new();
    let stderr = run_without_engine(&test_directory, "check --image server")
        .code(3)
        .get_output()
        .stderr
        .clone();
    assert!(
        String::from_utf8(stderr)
            .unwrap()
            .contains("cannot connect to a container engine")
    );
}

#[test]
fn invalid_flags_are_rejected_before_connecting_to_an_engine() {
    let test_directory = TestDirectory::new();
    test_directory
        .run("check --image 'My Server'")
        .assert_outcome(2, "does not name an image");
    test_directory
        .run("check --image server --transport sse")
        .assert_outcome(2, "HTTP with --port");
    test_directory
        .run("check --image server --port 80 --transport stdio")
        .assert_outcome(2, "stdio without it");
    test_directory
        .run("check --image server --port 80 --path mcp")
        .assert_outcome(2, "must start with /");
    test_directory
        .run("check --image server --header 'A: b'")
        .assert_outcome(2, "--header requires --port");
    test_directory
        .run("check --image server --inherit-env")
        .assert_outcome(2, "cannot be used with");
    test_directory
        .run("check --port 80")
        .assert_outcome(2, "--image");
}

#[test]
#[ignore = "needs a container engine"]
fn a_stdio_server_has_the_same_outcomes_in_a_container() {
    let test_directory = TestDirectory::new();
    let cases = [
        // The files that a server writes in a container cannot be observed.
        (0, "--skip tools/read-only-writes-no-file", ""),
        (
            1,
            "--only shutdown/* --timeout 2s",
            "--fault outlives-its-input",
        ),
        (1, "--only shutdown/* --timeout 2s", "--fault ignores-term"),
        (
            1,
            "--only lifecycle/initialize-is-answered",
            "--fault exits-on-capable-client",
        ),
    ];
    for (exit_code, flags, fault) in cases {
        let run_on = |target: &str| {
            collect_outcomes(
                &test_directory,
                exit_code,
                &format!("{NEWEST_LEGACY} {flags} {target}"),
            )
        };
        let direct_outcomes = run_on(&format!("-- FIXTURE {fault}"));
        let container_outcomes = run_on(&build_container_target(
            &test_directory,
            "",
            &format!("exec mcproof fixture {fault}"),
        ));
        assert_eq!(direct_outcomes, container_outcomes, "{fault}");
        assert_nothing_leaked(&test_directory);
    }
}

#[test]
#[ignore = "needs a container engine"]
fn an_http_server_is_checked_and_removed() {
    let test_directory = TestDirectory::new();
    for (flags, exit_code, expected_text) in [
        ("", 0, "passed"),
        ("--transport sse", 0, "passed"),
        ("--path /no", 3, "not an MCP"),
    ] {
        let target = build_container_target(
            &test_directory,
            &format!("{HTTP_FLAGS} {flags}"),
            HTTP_FIXTURE_SCRIPT,
        );
        test_directory
            .run(&format!("check {NEWEST_LEGACY} --only 'tools/*' {target}"))
            .assert_outcome(exit_code, expected_text);
        assert_nothing_leaked(&test_directory);
    }
}

#[test]
#[ignore = "needs a container engine"]
fn a_failed_start_shows_the_code_and_the_output_but_no_secret() {
    let test_directory = TestDirectory::new();
    for (flags, expected_text) in [("", "exit status: 7"), (HTTP_FLAGS, "exited with code 7")] {
        let target = build_container_target(
            &test_directory,
            flags,
            "echo saw $MODE $TOKEN $PATH >&2; exit 7",
        );
        let run = test_directory.run(&format!(
            "check {NEWEST_LEGACY} --env MODE=test --env TOKEN --env PATH=/bin:/x {target}"
        ));
        run.assert_outcome(3, expected_text)
            .assert_outcome(3, "| saw test [redacted] /bin:/x");
        assert_nothing_leaked(&test_directory);
    }
    test_directory
        .run(&format!("check --image sha256:{}", "0".repeat(64)))
        .assert_outcome(3, "the engine has no image");
}

#[test]
#[ignore = "needs a container engine"]
fn a_server_has_no_network_and_no_privileges() {
    let test_directory = TestDirectory::new();
    let script = "while read -r key value; do case $key in CapBnd:|NoNewPrivs:) printf \"%s \" \
                  $value;; esac; done </proc/self/status >&2; echo /sys/class/net/* . >&2";
    let line = format!(
        "check {NEWEST_LEGACY} {}",
        build_container_target(&test_directory, "", script)
    );
    let run = test_directory
        .run(&line)
        .assert_outcome(3, "| 0000000000000000 1 ")
        .assert_outcome(3, "/sys/class/net/lo ");
    assert!(
        !["net/eth", "net/tap"]
            .iter()
            .any(|interface| run.text.contains(interface)),
        "{}",
        run.text
    );
}

#[test]
#[ignore = "needs a container engine"]
fn a_timeout_leaks_no_container_or_process() {
    let test_directory = TestDirectory::new();
    for (flags, expected_text) in [("", "timed out"), (HTTP_FLAGS, "must listen on 0.0.0.0")] {
        test_directory
            .run(&format!(
                "check {NEWEST_LEGACY} --timeout 100ms {}",
                build_container_target(&test_directory, flags, UNRESPONSIVE_SCRIPT)
            ))
            .assert_outcome(3, expected_text);
        assert_nothing_leaked(&test_directory);
    }
}

#[test]
#[ignore = "needs a container engine"]
fn a_container_has_resource_limits_and_is_removed_after_a_signal() {
    for (signal, flags) in [
        ("INT", ""),
        ("TERM", ""),
        ("INT", HTTP_FLAGS),
        ("TERM", HTTP_FLAGS),
    ] {
        let test_directory = TestDirectory::new();
        let mut harness = start_hanging_check(&test_directory, flags);
        let container = list_containers(&test_directory).remove(0);
        send_signal(signal, harness.id().into());
        assert_eq!(harness.wait().unwrap().code(), Some(130));
        assert_nothing_leaked(&test_directory);

        let host = container.host_config.unwrap();
        assert_eq!((host.pids_limit, host.memory), (Some(512), Some(2 << 30)));
        let ports = container
            .network_settings
            .unwrap()
            .ports
            .unwrap_or_default();
        let addresses: Vec<_> = ports
            .into_values()
            .flatten()
            .flatten()
            .map(|port| port.host_ip.unwrap())
            .collect();
        assert_eq!(
            addresses,
            if flags == HTTP_FLAGS {
                vec!["127.0.0.1"]
            } else {
                vec![]
            }
        );
    }
}

#[test]
#[ignore = "needs a container engine"]
fn killing_the_process_group_leaks_no_container_or_process() {
    for flags in ["", HTTP_FLAGS] {
        let test_directory = TestDirectory::new();
        let mut harness = start_hanging_check(&test_directory, flags);
        send_signal("KILL", -i64::from(harness.id()));
        harness.wait().unwrap();
        wait_until(|| list_processes(&test_directory).is_empty());
        assert_nothing_leaked(&test_directory);
    }
}

#[test]
#[ignore = "needs a container engine"]
fn a_later_run_removes_only_the_containers_of_dead_runs() {
    let test_directory = TestDirectory::new();
    let mut harness = start_hanging_check(&test_directory, "");
    let run_another = || {
        let mut command = assert_cmd::Command::new(PROGRAM);
        command
            .args([
                "check",
                NEWEST_LEGACY,
                "--image",
                &get_test_image(),
                "--",
                "sleep",
                "0",
            ])
            .env("TMPDIR", test_directory.0.path());
        command.assert().code(3);
    };

    run_another();
    assert_eq!(list_containers(&test_directory).len(), 1);

    let (reaper_id, _) = list_processes_with_ids(&test_directory)
        .into_iter()
        .find(|(_, line)| line.contains("reaper"))
        .unwrap();
    send_signal("KILL", reaper_id);
    harness.kill().and_then(|()| harness.wait()).unwrap();
    wait_until(|| list_processes(&test_directory).is_empty());
    assert_eq!(list_containers(&test_directory).len(), 1);
    run_another();
    assert_nothing_leaked(&test_directory);
}

fn build_matrix(target: &str) -> String {
    format!(
        "format: 1\ntargets:\n  - {{name: boxed, revisions: [2025-11-25], only: ['tools/*'], \
         {target}}}\n"
    )
}

#[test]
fn a_matrix_rejects_an_image_tag_and_an_invalid_container_url() {
    let test_directory = TestDirectory::new();
    test_directory.write(
        "m.yaml",
        build_matrix("image: 'server:1.2', servers: {stdio: {}}"),
    );
    test_directory
        .run("certify m.yaml")
        .assert_outcome(2, "`server:1.2` is a tag, which can move");
    test_directory.write(
        "m.yaml",
        build_matrix("image: '${UNSET:-server}', servers: {stdio: {}}"),
    );
    test_directory
        .run("certify m.yaml")
        .assert_outcome(2, "`server` is a tag");
    test_directory.write(
        "m.yaml",
        build_matrix("image: '${UNSET}', servers: {sse: {url: /sse}}"),
    );
    test_directory
        .run("certify m.yaml")
        .assert_outcome(2, "http://127.0.0.1:PORT/PATH");
}

#[test]
fn a_missing_engine_blocks_a_target_and_fails_a_required_one() {
    let test_directory = TestDirectory::new();
    for (required, exit_code) in [(true, 1), (false, 0)] {
        let image = format!(
            "image: 'server@sha256:{}', required: {required}",
            "0".repeat(64)
        );
        let fixture_target =
            "  - {name: plain, fixture: [], revisions: [2025-11-25], transports: [stdio]}\n";
        test_directory.write(
            "m.yaml",
            build_matrix(&format!("{image}, servers: {{stdio: {{}}}}")) + fixture_target,
        );
        run_without_engine(&test_directory, "certify m.yaml --out .").code(exit_code);

        let blocked = test_directory.read_results("blocked");
        assert!(
            blocked[0]["message"]
                .as_str()
                .unwrap()
                .contains("cannot connect to a container engine"),
            "{blocked:?}"
        );
        let failed: Vec<_> = test_directory
            .read_results("failed")
            .iter()
            .map(|result| result["check"].clone())
            .collect();
        assert_eq!(
            failed,
            Vec::from_iter(required.then_some("certify/required-target-runs"))
        );
    }
}

#[test]
#[ignore = "needs a container engine"]
fn a_matrix_runs_an_image_directly_and_behind_the_gateway() {
    let test_directory = TestDirectory::new();
    let build_command = |script| {
        format!(
            "command: [sh, -c, '{script}', {}]",
            test_directory.0.path().display()
        )
    };
    let stdio = build_command("exec mcproof fixture");
    let http = build_command(HTTP_FIXTURE_SCRIPT);
    let servers = format!(
        "stdio: {{{stdio}}}, streamable-http: {{{http}, url: 'http://127.0.0.1:8080/mcp'}}"
    );

    for gateway_keys in ["", "gateway: {}, transports: [streamable-http],"] {
        test_directory.write(
            "m.yaml",
            build_matrix(&format!(
                "image: '{}', {gateway_keys} servers: {{{servers}}}",
                get_test_image()
            )),
        );
        test_directory
            .run("certify m.yaml --out .")
            .assert_outcome(0, "PASSED");
        assert_eq!(
            test_directory
                .read("fingerprints.json")
                .matches(&get_test_image())
                .count(),
            2
        );
        assert_nothing_leaked(&test_directory);
    }
}
