//! The hosts' configuration files, as `gateway import` and `--config` read them.

mod access;
mod config_option;
mod startup;

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::support::{CommandOutput, GatewayFixture, MCPROOF};

/// A script that records its working directory, arguments and environment under `$HOME`, and then
/// runs the fixture.
const RECORDER: &str = r#"#!/bin/sh
pwd -P > "$HOME/recorded-cwd"
printf '%s\n' "$@" > "$HOME/recorded-args"
env > "$HOME/recorded-env"
exec 'MCPROOF' fixture
"#;

/// A test directory with a `home` directory, and the recorder at `home/recorder`.
struct Workspace {
    directory: GatewayFixture,
}

/// How the recorder was last started.
#[derive(Debug)]
struct Invocation {
    cwd: String,
    args: Vec<String>,
    env: BTreeMap<String, String>,
}

impl Workspace {
    fn new(variables: &[(&str, &str)]) -> Self {
        use std::os::unix::fs::PermissionsExt;

        let mut workspace = Self {
            directory: GatewayFixture::empty(),
        };
        workspace
            .directory
            .write_file("home/recorder", RECORDER.replace("MCPROOF", MCPROOF));
        std::fs::set_permissions(
            workspace.get_path("home/recorder"),
            PermissionsExt::from_mode(0o755),
        )
        .unwrap();

        let home = workspace.get_path("home");
        let variables = [("HOME", home.as_str())]
            .into_iter()
            .chain(variables.iter().copied());
        workspace.directory.env = variables
            .map(|(name, value)| (name.into(), value.into()))
            .collect();
        workspace
    }

    fn get_path(&self, name: &str) -> String {
        self.directory
            .get_path("")
            .canonicalize()
            .unwrap()
            .join(name)
            .to_str()
            .unwrap()
            .into()
    }

    /// Writes a file, after replacing `RECORDER` with the recorder's path and `ROOT/` with the test
    /// directory.
    fn write_file(&self, name: &str, contents: impl ToString) {
        let contents = contents.to_string().replace("ROOT/", &self.get_path(""));
        self.directory.write_file(
            name,
            contents.replace("RECORDER", &self.get_path("home/recorder")),
        );
    }

    async fn run_command(&self, line: &str) -> CommandOutput {
        self.directory
            .run_command(&line.split(' ').collect::<Vec<_>>())
            .await
    }

    /// Runs `gateway import`, which must succeed, and returns its stdout and stderr.
    async fn import_file(&self, arguments: &str) -> String {
        let output = self
            .run_command(&format!("gateway import --replace {arguments}"))
            .await;
        assert_eq!(output.exit_code, 0, "{output:?}");
        output.stdout + &output.stderr
    }

    fn read_entry(&self, name: &str) -> Value {
        let profile = std::fs::read(self.get_path("state/profiles/default.json")).unwrap();
        serde_json::from_slice::<Value>(&profile).unwrap()["mcpServers"][name].take()
    }

    /// Starts an imported recorder through the gateway.
    async fn start_server(&self, name: &str) -> Invocation {
        let output = self
            .run_command(&format!("gateway run {name}:echo text=hello"))
            .await;
        assert_eq!(output.stdout, "hello\n", "{output:?}");
        self.read_invocation()
    }

    fn read_invocation(&self) -> Invocation {
        let read = |part| {
            std::fs::read_to_string(self.get_path(&format!("home/recorded-{part}"))).unwrap()
        };
        let env = read("env");
        let variables = env.lines().filter_map(|line| line.split_once('='));

        Invocation {
            cwd: read("cwd").trim_end().into(),
            args: read("args").lines().map(String::from).collect(),
            env: variables
                .map(|(name, value)| (name.into(), value.into()))
                .collect(),
        }
    }
}

/// Builds an entry that starts the recorder, with the additional keys in `extra`.
fn build_entry(extra: Value) -> Value {
    let mut entry = json!({"command": "RECORDER"});
    entry
        .as_object_mut()
        .unwrap()
        .extend(extra.as_object().unwrap().clone());
    entry
}

#[track_caller]
fn assert_contains(text: &str, expected: &str) {
    assert!(text.contains(expected), "`{expected}` is not in: {text}");
}
