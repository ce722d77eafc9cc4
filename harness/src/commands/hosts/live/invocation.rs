//! Turns a launch file into one host's configuration files, command line and environment.
//!
//! Variables are replaced in parsed values, which are serialized afterwards, and no shell runs the
//! command. So no character of a name or a path has a special meaning.

use std::env::consts::{ARCH, EXE_SUFFIX, OS};
use std::path::Path;

use indexmap::IndexMap;
use mcproof_wire::process::CommandSpec;
use mcproof_wire::support::file::{Access, create_private_directory, write_file};
use serde_json::{Value, json};

use super::error::LiveError;
use super::launch_file::LaunchDefinition;
use super::toml_text::render_toml;
use crate::targets::pins::InstalledPin;
use crate::template::{UndefinedVariable, substitute_json, substitute_text};

const HOME_DIRECTORY: &str = "home";
const WORKING_DIRECTORY: &str = "work";
const TEMPORARY_DIRECTORY: &str = "tmp";
const HOME_VARIABLES: [&str; 4] = ["HOME", "USERPROFILE", "APPDATA", "LOCALAPPDATA"];
const TEMPORARY_VARIABLES: [&str; 4] = ["TMPDIR", "TEMP", "TMP", "XDG_RUNTIME_DIR"];
const PROXY_VARIABLES: [&str; 4] = ["HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy"];
const NO_PROXY_VARIABLES: [&str; 2] = ["NO_PROXY", "no_proxy"];

/// A host that is ready to be started.
#[derive(Debug)]
pub struct Installation {
    pub launch: LaunchDefinition,
    pub pin: Option<InstalledPin>,
    /// The variables that are the same in every session.
    pub variables: Value,
}

/// A server as the host sees it.
pub struct ConfiguredServer<'a> {
    pub name: &'a str,
    /// The forwarder's program and arguments.
    pub command: Vec<String>,
}

impl Installation {
    /// Creates the host's directories and configuration files in `directory`, and returns its
    /// command.
    pub fn prepare_command(
        &self,
        directory: &Path,
        model_url: &str,
        servers: &[ConfiguredServer<'_>],
    ) -> Result<CommandSpec, LiveError> {
        for name in [HOME_DIRECTORY, WORKING_DIRECTORY, TEMPORARY_DIRECTORY] {
            let path = directory.join(name);
            create_private_directory(&path).map_err(|source| LiveError::Write { path, source })?;
        }

        let home = directory.join(HOME_DIRECTORY);
        let mut variables = self.variables.clone();
        variables["home"] = json!(home.to_string_lossy());
        variables["model"] = json!({"url": model_url});

        let mut entries = json!({});
        let mut server_arguments = Vec::new();
        for server in servers {
            let mut variables = variables.clone();
            variables["server"] = json!({
                "name": server.name,
                "command": server.command,
                "program": server.command[0],
                "arguments": server.command[1..],
            });
            entries[server.name] = substitute_in_value(&self.launch.server.entry, &variables)?;
            server_arguments.extend(substitute_each(&self.launch.server.arguments, &variables)?);
        }
        variables["servers"] = entries;

        for (path, template) in &self.launch.files {
            write_configuration(
                &home.join(path),
                &substitute_in_value(template, &variables)?,
            )?;
        }

        let mut command = substitute_each(&self.launch.command, &variables)?;
        command.extend(server_arguments);
        if let Some(pin) = &self.pin {
            command = pin.resolve_command(&command);
        }
        Ok(CommandSpec {
            program: command.remove(0),
            args: command,
            env: self.build_environment(directory, model_url, &variables)?,
            cwd: Some(directory.join(WORKING_DIRECTORY)),
            ..CommandSpec::default()
        })
    }

    fn build_environment(
        &self,
        directory: &Path,
        model_url: &str,
        variables: &Value,
    ) -> Result<Vec<(String, String)>, UndefinedVariable> {
        let home = directory.join(HOME_DIRECTORY);
        let mut environment = match &self.pin {
            Some(pin) => pin.build_environment(&home),
            None => IndexMap::new(),
        };

        let mut set_variables = |names: &[&str], value: &str| {
            environment.extend(names.iter().map(|&name| (name.into(), value.into())));
        };
        set_variables(&HOME_VARIABLES, &home.to_string_lossy());
        let temporary = directory.join(TEMPORARY_DIRECTORY);
        set_variables(&TEMPORARY_VARIABLES, &temporary.to_string_lossy());
        set_variables(&PROXY_VARIABLES, model_url);
        set_variables(&NO_PROXY_VARIABLES, "127.0.0.1,localhost");
        // Node's `fetch` ignores the proxy variables without this one.
        set_variables(&["NODE_USE_ENV_PROXY"], "1");

        for (name, template) in &self.launch.env {
            environment.insert(name.clone(), substitute_variables(template, variables)?);
        }
        Ok(environment.into_iter().collect())
    }
}

/// Returns `${os}`, `${arch}` and `${exe}`. The first two have Node's names, as the platform
/// packages on npm do.
pub fn build_platform_variables() -> Value {
    let os = match OS {
        "macos" => "darwin",
        "windows" => "win32",
        other => other,
    };
    let arch = match ARCH {
        "x86_64" => "x64",
        "aarch64" => "arm64",
        other => other,
    };
    json!({"os": os, "arch": arch, "exe": EXE_SUFFIX})
}

fn get_variable<'a>(variables: &'a Value, path: &str) -> Result<&'a Value, UndefinedVariable> {
    let mut keys = path.split('.');
    keys.try_fold(variables, |parent, key| parent.get(key))
        .ok_or_else(|| UndefinedVariable { path: path.into() })
}

pub fn substitute_variables(
    template: &str,
    variables: &Value,
) -> Result<String, UndefinedVariable> {
    substitute_text(template, &|path| get_variable(variables, path))
}

fn substitute_each(
    templates: &[String],
    variables: &Value,
) -> Result<Vec<String>, UndefinedVariable> {
    templates
        .iter()
        .map(|template| substitute_variables(template, variables))
        .collect()
}

fn substitute_in_value(template: &Value, variables: &Value) -> Result<Value, UndefinedVariable> {
    substitute_json(template, &|path| get_variable(variables, path))
}

/// Writes `contents` as TOML if the extension of `path` is `toml`, and otherwise as JSON.
fn write_configuration(path: &Path, contents: &Value) -> Result<(), LiveError> {
    let is_toml = path
        .extension()
        .is_some_and(|extension| extension == "toml");
    let text = match contents.as_object() {
        Some(table) if is_toml => render_toml(table),
        _ => contents.to_string(),
    };

    write_file(path, text.as_bytes(), Access::Private).map_err(|source| LiveError::Write {
        path: path.into(),
        source,
    })
}
