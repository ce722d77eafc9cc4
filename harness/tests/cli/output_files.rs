//! Which files an output may replace, and what an update of a file keeps.

use std::collections::BTreeMap;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::process::Command;

use crate::{NEWEST_LEGACY, PROGRAM, TestDirectory};

const PASSING_TEST: &str = "steps: [{call: echo, arguments: {text: hi}, snapshot: true}]";
/// A server that records its start, and exits.
const LOGGING_SERVER: &str = "-- sh -c ': > started'";
const QUICK_CHECK: &str = "check --revision 2025-11-25 --only prompts/unknown-name";
const FAULTY_FIXTURE: &str = "FIXTURE --fault unknown-prompt-is-empty";

/// Returns a directory with the test `t.yaml`, its snapshots, and its saved run in `run.json`.
fn create_workspace() -> TestDirectory {
    let test_directory = TestDirectory::new();
    test_directory.write("t.yaml", PASSING_TEST);
    test_directory
        .run("test t.yaml --update-snapshots --json run.json -- FIXTURE")
        .assert_outcome(0, "PASSED");
    test_directory
}

/// Returns the contents of each entry of `test_directory`, with `None` for a subdirectory or a
/// dangling link.
fn read_directory(test_directory: &TestDirectory) -> BTreeMap<String, Option<Vec<u8>>> {
    let entries = test_directory
        .path("")
        .read_dir()
        .unwrap()
        .map(Result::unwrap);
    entries
        .map(|entry| {
            (
                entry.file_name().into_string().unwrap(),
                std::fs::read(entry.path()).ok(),
            )
        })
        .collect()
}

#[track_caller]
fn assert_refused(test_directory: &TestDirectory, line: &str, expected_error: &str) {
    let original = read_directory(test_directory);
    test_directory
        .run(&line.replace("SERVER", LOGGING_SERVER))
        .assert_outcome(2, expected_error);
    assert!(
        read_directory(test_directory) == original,
        "`{line}` changed a file, or started its server"
    );
}

/// Runs `script` in a shell, in which `mcproof` is the program. Returns its exit code, and its
/// stdout and stderr.
fn run_shell(test_directory: &TestDirectory, script: &str) -> (Option<i32>, String) {
    let script = script.replace("mcproof", &format!("'{PROGRAM}'"));
    let output = Command::new("sh")
        .args(["-c", &script])
        .current_dir(test_directory.path(""))
        .output()
        .unwrap();
    (
        output.status.code(),
        String::from_utf8([output.stdout, output.stderr].concat()).unwrap(),
    )
}

/// Returns a server command that first runs `script`, once. So `script` runs after the outer
/// command has read its files.
fn build_interleaving_server(test_directory: &TestDirectory, script: &str, server: &str) -> String {
    let script = script.replace("mcproof", &format!("'{PROGRAM}'"));
    test_directory.write(
        "first.sh",
        format!("if mkdir once 2>/dev/null; then ({script}) </dev/null >&2; fi; exec \"$@\""),
    );
    format!("--timeout 60s -- sh first.sh {server}")
}

#[test]
fn no_output_replaces_a_file_of_another_kind() {
    let test_directory = create_workspace();
    test_directory.write(
        "package-lock.json",
        r#"{"name": "app", "lockfileVersion": 3}"#,
    );
    test_directory.write("README.md", "# mcproof\n\nIt is **good**: really.\n");
    test_directory.write("pom.xml", "<?xml version=\"1.0\"?>\n<project/>");
    test_directory.write("index.html", "<!doctype html>\n<title>Home</title>");
    test_directory.write("Makefile", "all:\n");
    test_directory.write("build.yaml", "steps: [{name: gcr.io/builder}]");
    test_directory.write("new.hints.yaml", "services: {}");
    test_directory.write(
        "fingerprints.json",
        r#"{"format": 1, "targets": [{"name": "a"}]}"#,
    );

    for line in [
        "lock --lock package-lock.json SERVER",
        "lock --lock t.snap.json SERVER",
        "lock --lock run.json SERVER",
        "lock --lock missing/../package-lock.json SERVER",
        "bench --json run.json SERVER",
        "check --json package-lock.json SERVER",
        "check --junit run.json SERVER",
        "check --junit pom.xml SERVER",
        "check --markdown README.md SERVER",
        "check-client --html index.html SERVER",
        "check-proxy --badge Makefile SERVER {server}",
        "test t.yaml --table README.md SERVER",
        "parity t.yaml --against-revision 2025-11-25 --comparison README.md SERVER",
        "report run.json --out .",
        "init --force --out build.yaml SERVER",
        "init --force --out new.yaml SERVER",
        "record --force --out Makefile SERVER",
    ] {
        assert_refused(&test_directory, line, "which is another kind of file");
    }
    assert_refused(
        &test_directory,
        "check --json . SERVER",
        "which is a directory",
    );
    assert_refused(
        &test_directory,
        "check --baseline package-lock.json --update-baseline SERVER",
        "unknown field",
    );
    assert_refused(
        &test_directory,
        "gateway add --state-dir s --config package-lock.json a -- b",
        "not a list of servers",
    );
}

#[test]
fn no_output_replaces_an_input_or_another_output() {
    let test_directory = create_workspace();
    test_directory.write("empty.yaml", "");
    test_directory.write("new.yaml", PASSING_TEST);
    test_directory.write(
        "mcp.json",
        r#"{"mcpServers": {"a": {"type": "stdio", "command": "a"}}}"#,
    );
    test_directory.write(
        "m.yaml",
        "lock: a.json\ntargets: [{name: a, fixture: [], hints: empty.yaml, baseline: b.yaml}]",
    );
    symlink("empty.yaml", test_directory.path("symbolic")).unwrap();
    symlink("later", test_directory.path("dangling")).unwrap();
    std::fs::hard_link(
        test_directory.path("empty.yaml"),
        test_directory.path("hard"),
    )
    .unwrap();

    for line in [
        "check --hints empty.yaml --junit symbolic SERVER",
        "check --hints empty.yaml --junit hard SERVER",
        "check --hints empty.yaml --junit missing/../empty.yaml SERVER",
        "check --hints empty.yaml --baseline empty.yaml --update-baseline SERVER",
        "check --json run.json SERVER run.json",
        "test new.yaml --update-snapshots --json new.snap.json SERVER",
        "certify m.yaml --markdown empty.yaml",
        "init --force --out t.yaml SERVER t.yaml",
        "gateway import mcp.json --replace --state-dir s --config ./mcp.json",
    ] {
        assert_refused(&test_directory, line, "which is an input of this command");
    }
    for line in [
        "check --json run.json --junit ./run.json SERVER",
        "check --html later --badge dangling SERVER",
        "check --baseline later --update-baseline --json later SERVER",
        "lock --json mcp.lock.json SERVER",
        "certify m.yaml --update-baseline --table b.yaml",
        "pin m.yaml --json a.json",
        "report run.json --out gate --html gate/junit.xml",
    ] {
        assert_refused(&test_directory, line, "both are written to");
    }
}

#[test]
fn an_output_replaces_an_empty_file_and_an_earlier_output() {
    let test_directory = create_workspace();
    let names = [
        "r.json",
        "r.xml",
        "r.html",
        "r.md",
        "t.md",
        "c.md",
        "r.svg",
        "l.json",
        "b.json",
        "b.yaml",
        "t.snap.json",
    ];
    for name in names {
        test_directory.write(name, "");
    }

    for _ in 0..2 {
        for line in [
            "report run.json --json r.json --junit r.xml --html r.html --markdown r.md --table \
             t.md --comparison c.md --badge r.svg --out gate",
            "lock --lock l.json -- FIXTURE",
            "bench -n 1 --json b.json -- FIXTURE",
            "test t.yaml --update-snapshots -- FIXTURE",
            &format!("{QUICK_CHECK} --baseline b.yaml --update-baseline -- FIXTURE"),
        ] {
            test_directory.run(line).assert_outcome(0, "");
        }
        assert!(
            names
                .iter()
                .all(|name| !test_directory.read(name).is_empty())
        );
    }

    let conflicted_lock = test_directory
        .read("l.json")
        .replace("\"revisions\": {", "\"revisions\": {\n<<<<<<< HEAD");
    test_directory.write(
        "l.json",
        format!("\u{feff}{}", conflicted_lock.replace('\n', "\r\n")),
    );
    test_directory
        .run("lock --lock l.json -- FIXTURE")
        .assert_outcome(0, "PASSED");
}

#[test]
fn streams_are_written_once_and_never_replaced() {
    let test_directory = create_workspace();
    let script = "mkfifo pipe; echo earlier | tee log > summary; cat pipe > copy &
        GITHUB_STEP_SUMMARY=summary mcproof report run.json --junit pipe --html /dev/null --badge /dev/null \
            --markdown summary --table /dev/fd/3 3>> log && wait && test -p pipe";
    let (code, output) = run_shell(&test_directory, script);
    assert_eq!(code, Some(0), "{output}");
    assert!(test_directory.read("copy").contains("<testcase"));
    assert!(
        test_directory
            .read("log")
            .starts_with("earlier\n# Compatibility")
    );
    assert!(
        test_directory
            .read("summary")
            .starts_with("earlier\n# mcproof")
    );

    let (code, output) = run_shell(
        &test_directory,
        "mcproof lock --lock - -- mcproof fixture > l.json",
    );
    assert_eq!(code, Some(0), "{output}");
    test_directory
        .run("drift --lock l.json -- FIXTURE")
        .assert_outcome(0, "PASSED");
}

#[test]
fn an_update_follows_a_symbolic_link_and_keeps_the_mode() {
    let test_directory = TestDirectory::new();
    test_directory.write("t.yaml", PASSING_TEST);
    let baseline_update =
        format!("{QUICK_CHECK} --baseline known.yaml --update-baseline -- {FAULTY_FIXTURE}");

    for (link, line, expected_text) in [
        (
            "known.yaml",
            baseline_update.as_str(),
            "prompts/unknown-name",
        ),
        ("mcp.lock.json", "lock -- FIXTURE", "\"declares\""),
        (
            "t.snap.json",
            "test t.yaml --update-snapshots -- FIXTURE",
            "\"snapshots\"",
        ),
        ("r.xml", "test t.yaml --junit r.xml -- FIXTURE", "<testcase"),
        (
            "mcp.json",
            "gateway add --state-dir s --config mcp.json --replace a -- b",
            "mcpServers",
        ),
    ] {
        let target = test_directory.path(&format!("targets/{link}"));
        symlink(format!("targets/{link}"), test_directory.path(link)).unwrap();
        test_directory.run(line).assert_outcome(0, "");

        std::fs::set_permissions(&target, std::fs::Permissions::from_mode(0o640)).unwrap();
        test_directory.run(line).assert_outcome(0, "");
        assert!(
            test_directory.path(link).is_symlink()
                && test_directory.read(link).contains(expected_text),
            "{line}"
        );
        assert_eq!(
            target.metadata().unwrap().permissions().mode() & 0o777,
            0o640,
            "{line}"
        );
    }
    assert_eq!(
        test_directory.path("targets").read_dir().unwrap().count(),
        5
    );

    test_directory
        .run(
            "gateway add --state-dir s --config mcp.json c http://localhost/ --bearer \
             header-secret",
        )
        .assert_outcome(0, "");
    assert_eq!(
        test_directory
            .path("mcp.json")
            .metadata()
            .unwrap()
            .permissions()
            .mode()
            & 0o777,
        0o600
    );
}

#[test]
fn updates_keep_comments() {
    let test_directory = TestDirectory::new();
    let baseline = "# Top\nfailures:\n  # Ticket 1\n  - check: prompts/unknown-name # Agreed\n    # Why\n    \
                    revisions: [2025-06-18] # Cells\n    transports: [stdio]\n    reason: later\n# End\n";
    let new_entry = "  - check: prompts/unknown-name\n    revisions: [2025-11-25]\n    \
                     transports: [stdio]\n    reason: \"later\"\n";
    let expected = baseline.replace("# End", &format!("{new_entry}# End"));
    let target = "{name: a, fixture: [--fault, unknown-prompt-is-empty], baseline: known.yaml, \
                  revisions: [2025-11-25], transports: [stdio], only: [prompts/unknown-name]}";
    test_directory.write("m.yaml", format!("targets: [{target}]"));

    for line in [
        &format!("{QUICK_CHECK} --baseline known.yaml --update-baseline -- {FAULTY_FIXTURE}"),
        "certify m.yaml --update-baseline",
    ] {
        test_directory.write("known.yaml", baseline);
        test_directory.run(line).assert_outcome(0, "Wrote");
        assert_eq!(test_directory.read("known.yaml"), expected, "{line}");
    }

    let profile = r#"{
  "mcpServers": {
    // Ours
    "a": {
      // Pinned
      "command": "old", // Program
      "args": [
        "--one", // First
        "--two",
        // Last
        "--three"
      ]
    }
  }
}"#;
    test_directory.write("mcp.json", profile);
    test_directory
        .run("gateway add --state-dir s --config mcp.json --replace a -- new --one --new --three")
        .assert_outcome(0, "Added");
    assert_eq!(
        test_directory.read("mcp.json"),
        profile.replace("old", "new").replace("--two", "--new")
    );
}

#[test]
fn concurrent_updates_of_snapshots_and_baselines_are_merged() {
    let test_directory = TestDirectory::new();
    test_directory.write(
        "t.yaml",
        format!("- {{id: first, {PASSING_TEST}}}\n- {{id: second, {PASSING_TEST}}}"),
    );
    let server = build_interleaving_server(
        &test_directory,
        "mcproof test t.yaml --only second --update -- mcproof fixture",
        "FIXTURE",
    );
    test_directory
        .run(&format!(
            "test t.yaml {NEWEST_LEGACY} --only first --update {server}"
        ))
        .assert_outcome(0, "PASSED");
    test_directory
        .run("test t.yaml -- FIXTURE")
        .assert_outcome(0, "2 passed");

    let test_directory = TestDirectory::new();
    let server = build_interleaving_server(
        &test_directory,
        "echo 'failures: [{check: ping/is-answered}]' > known.yaml",
        FAULTY_FIXTURE,
    );
    test_directory
        .run(&format!(
            "{QUICK_CHECK} --baseline known.yaml --update-baseline {server}"
        ))
        .assert_outcome(0, "Wrote");
    let baseline = test_directory.read("known.yaml");
    assert!(
        baseline.contains("ping/is-answered") && baseline.contains("prompts/unknown-name"),
        "{baseline}"
    );
}

#[test]
fn record_and_init_never_replace_a_file_that_was_written_concurrently() {
    for flags in ["", "--force"] {
        let test_directory = TestDirectory::new();
        test_directory.write(
            "outer.yaml",
            "steps: [{call: echo, arguments: {text: outer}}]",
        );
        test_directory.write(
            "inner.yaml",
            "steps: [{call: echo, arguments: {text: inner}}]",
        );
        let inner_run = format!(
            "mcproof test inner.yaml {NEWEST_LEGACY} -- mcproof record {flags} -- mcproof fixture"
        );
        let server = build_interleaving_server(&test_directory, &inner_run, "FIXTURE");
        let server = server.replace("-- sh", &format!("-- '{PROGRAM}' record {flags} -- sh"));

        test_directory
            .run(&format!("test outer.yaml {NEWEST_LEGACY} {server}"))
            .assert_outcome(0, "PASSED");
        assert!(
            test_directory.read("recorded.yaml").contains("inner")
                && test_directory.read("recorded-2.yaml").contains("outer")
        );
    }

    let test_directory = TestDirectory::new();
    let server =
        build_interleaving_server(&test_directory, "echo edited > mcp-tests.yaml", "FIXTURE");
    test_directory
        .run(&format!("init {server}"))
        .assert_outcome(2, "another process changed mcp-tests.yaml");
    assert_eq!(test_directory.read("mcp-tests.yaml"), "edited\n");
}

#[test]
fn a_write_that_runs_out_of_space_changes_no_file() {
    let test_directory = create_workspace();
    test_directory.write("other.json", test_directory.read("run.json"));
    test_directory
        .run("lock -- FIXTURE")
        .assert_outcome(0, "PASSED");
    let original = read_directory(&test_directory);

    for command in [
        "report run.json other.json --json run.json",
        "lock -- mcproof fixture",
        "test t.yaml --update-snapshots -- mcproof fixture",
    ] {
        let (code, output) = run_shell(
            &test_directory,
            &format!("trap '' XFSZ; ulimit -f 0; exec mcproof {command}"),
        );
        assert!(
            code == Some(3) && output.contains("cannot write"),
            "{command}: {code:?} {output}"
        );
        assert!(read_directory(&test_directory) == original, "{command}");
    }

    let command = "mcproof gateway add --config servers.json notes -- mcproof fixture";
    let (code, output) = run_shell(
        &test_directory,
        &format!("trap '' XFSZ; ulimit -f 0; exec {command}"),
    );
    assert!(
        code == Some(3) && output.contains("cannot write"),
        "{command}: {code:?} {output}"
    );
}
