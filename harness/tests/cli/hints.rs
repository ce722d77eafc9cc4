//! Hints by parameter name, and the hints file that `init` generates.

use serde_json::json;

use crate::TestDirectory;
use crate::file_safety::{ScriptedServer, create_tool};

/// Creates a server whose tools reject each call that does not name `/repo`.
fn create_git_server() -> ScriptedServer {
    let text = json!({"type": "string"});
    let mut commit = create_tool("commit", json!({"repo_path": text}), &["repo_path"]);
    commit["annotations"] = json!({});
    let tools = [
        create_tool("status", json!({"repo_path": text}), &["repo_path"]),
        create_tool(
            "show",
            json!({"repo_path": text, "revision": text}),
            &["repo_path", "revision"],
        ),
        commit,
    ];
    let handler = r#"case $line in
        *'"/repo"'*) ;;
        *'"tools/call"'*) result='{"isError":true,"content":[{"type":"text","text":"No repository\ntools: 7"}]}' ;;
    esac"#;
    ScriptedServer::new(&tools, handler)
}

#[test]
fn a_failing_tool_is_retried_with_an_id_that_another_tool_returned() {
    let tools = [
        create_tool(
            "get_note",
            json!({"note_id": {"type": "string"}}),
            &["note_id"],
        ),
        create_tool("list_notes", json!({}), &[]),
    ];
    let handler = r#"case $line in
        *'"note_id":"n-17"'*) ;;
        *'"get_note"'*) result='{"isError":true,"content":[{"type":"text","text":"No such note"}]}' ;;
        *'"list_notes"'*) result='{"content":[{"type":"text","text":"Plan (id: n-17)"}]}' ;;
    esac"#;
    let server = ScriptedServer::new(&tools, handler);
    let directory = TestDirectory::new();
    server.run_check(&directory, "").assert_outcome(0, "");

    let calls = server.list_calls("get_note");
    assert_eq!(
        calls[..2],
        [json!({"note_id": "1"}), json!({"note_id": "n-17"})]
    );
}

#[test]
fn a_hinted_parameter_is_used_in_each_tool_whose_schema_accepts_it() {
    let text = json!({"type": "string"});
    let request =
        json!({"type": "object", "properties": {"repo_path": text}, "required": ["repo_path"]});
    let tools = [
        create_tool(
            "required",
            json!({"repo_path": text, "query": text}),
            &["repo_path", "query"],
        ),
        create_tool("optional", json!({"repo_path": text}), &[]),
        create_tool("nested", json!({"request": request}), &["request"]),
        create_tool(
            "mistyped",
            json!({"repo_path": {"type": "integer"}}),
            &["repo_path"],
        ),
        create_tool("overridden", json!({"repo_path": text}), &["repo_path"]),
        create_tool(
            "merged",
            json!({"repo_path": text, "query": text}),
            &["repo_path", "query"],
        ),
    ];
    let server = ScriptedServer::new(&tools, "");
    let directory = TestDirectory::new();
    let hints = "parameters: {repo_path: /repo, qeury: a, request: 7}
tools:
  overridden: {arguments: {repo_path: /other}}
  merged: {arguments: {query: kettle}}";
    directory.write("hints.yaml", hints);
    server
        .run_check(&directory, "--hints hints.yaml")
        .assert_outcome(0, "");

    for (tool_name, expected) in [
        (
            "required",
            json!({"repo_path": "/repo", "query": "example"}),
        ),
        ("optional", json!({"repo_path": "/repo"})),
        ("nested", json!({"request": {"repo_path": "/repo"}})),
        ("mistyped", json!({"repo_path": 1})),
        ("overridden", json!({"repo_path": "/other"})),
        ("merged", json!({"repo_path": "/repo", "query": "kettle"})),
    ] {
        assert_eq!(server.list_calls(tool_name)[0], expected, "{tool_name}");
    }
    let report = directory.read("report.json");
    assert!(
        report.contains("No tool has the hinted parameter `qeury`; did you mean `query`?"),
        "{report}"
    );
    assert!(
        report.contains("No tool's schema accepts the hinted value of `request`"),
        "{report}"
    );
}

#[test]
fn generated_hints_load_and_change_nothing_until_edited() {
    let server = create_git_server();
    let command = server.get_command();
    let directory = TestDirectory::new();
    directory
        .run(&format!("init --out tests/git.yaml {command}"))
        .assert_outcome(0, "Wrote tests/git.hints.yaml");

    let generated = directory.read("tests/git.hints.yaml");
    let expected_lines = [
        "## Required by status, show, commit.\n  # repo_path: \".\"",
        "## The server answered: \"No repository\\ntools: 7\"\n  # status: {arguments: {}}",
        "# show: {arguments: {revision: example}}",
        "# commit: {safe: true}",
    ];
    let positions = expected_lines.map(|line| generated.find(line));
    assert!(
        positions[0].is_some() && positions.is_sorted(),
        "{generated}"
    );

    server
        .run_check(&directory, "--hints tests/git.hints.yaml")
        .assert_outcome(0, "");
    directory
        .run(&format!("test tests {command}"))
        .assert_outcome(0, "");
    directory
        .run(&format!(
            "test tests/git.hints.yaml tests/git.yaml {command}"
        ))
        .assert_outcome(0, "");
    assert!(server.list_calls("commit").is_empty());

    let edited = generated
        .replace("# repo_path: \".\"", "repo_path: /repo")
        .replace("# commit:", "commit:");
    directory.write("tests/git.hints.yaml", &edited);
    let regenerate =
        format!("init --force --out tests/git.yaml --hints tests/git.hints.yaml {command}");
    directory
        .run(&regenerate)
        .assert_outcome(0, " 0 turned off");
    assert_eq!(directory.read("tests/git.hints.yaml"), edited);
    assert_eq!(
        server.list_calls("commit")[0],
        json!({"repo_path": "/repo"})
    );
}

#[test]
fn init_replaces_a_hints_file_only_under_force() {
    let server = create_git_server();
    let directory = TestDirectory::new();
    directory.write("mcp-tests.hints.yaml", "format: 1\n");

    directory
        .run(&format!("init {}", server.get_command()))
        .assert_outcome(0, "Kept mcp-tests.hints.yaml");
    let same_file =
        "init --force --out mcp-tests.hints.yaml --hints mcp-tests.hints.yaml -- FIXTURE";
    directory
        .run(same_file)
        .assert_outcome(2, "would overwrite");
    assert_eq!(directory.read("mcp-tests.hints.yaml"), "format: 1\n");

    directory
        .run(&format!("init --force {}", server.get_command()))
        .assert_outcome(0, "Wrote mcp-tests.hints.yaml");
    assert!(directory.read("mcp-tests.hints.yaml").contains("repo_path"));
}
