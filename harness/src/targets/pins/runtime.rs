//! Finds a Node or Python interpreter of the requested version on `PATH`.

use std::path::{Path, PathBuf};

use super::error::PinError;
use super::installer::{Environment, run_program};
use crate::load::pin::{Registry, Runtime, parse_version_numbers};

#[derive(Clone, Debug)]
pub struct Interpreter {
    /// The real executable. A version manager's shim would need the user's home directory, which
    /// servers do not get.
    pub program: PathBuf,
    pub version: String,
}

impl Interpreter {
    /// Returns `PATH` with this interpreter's directory first.
    pub fn build_search_path(&self) -> String {
        let current_path = std::env::var_os("PATH").unwrap_or_default();
        let interpreter_directory = self.program.parent().map(Path::to_path_buf);
        let directories = interpreter_directory
            .into_iter()
            .chain(std::env::split_paths(&current_path));
        std::env::join_paths(directories)
            .unwrap_or(current_path.clone())
            .to_string_lossy()
            .into_owned()
    }
}

/// Returns the first interpreter on `PATH` that matches `runtime`, and is not older than
/// `min_version`.
pub async fn find_interpreter(
    runtime: &Runtime,
    min_version: Option<&str>,
) -> Result<Interpreter, PinError> {
    let min_numbers = min_version
        .and_then(parse_version_numbers)
        .unwrap_or_default();

    let mut found_versions = Vec::new();
    for candidate in list_candidates(runtime) {
        let Some(interpreter) = probe_interpreter(&candidate, runtime.registry).await else {
            continue;
        };
        let numbers = parse_version_numbers(&interpreter.version).unwrap_or_default();
        if numbers.starts_with(&runtime.version) && numbers >= min_numbers {
            return Ok(interpreter);
        }
        if !found_versions.contains(&interpreter.version) {
            found_versions.push(interpreter.version);
        }
    }
    Err(PinError::MissingRuntime {
        runtime: runtime.clone(),
        min_version: min_version.map(Into::into),
        found_versions,
    })
}

/// Returns the programs on `PATH` that may be `runtime`, such as each `python3.12`, then `python3`,
/// then `python`.
fn list_candidates(runtime: &Runtime) -> Vec<PathBuf> {
    let mut names = Vec::new();
    if !runtime.version.is_empty() {
        names.push(runtime.to_string().replace(' ', ""));
    }
    if runtime.registry == Registry::Pypi {
        names.push("python3".into());
    }
    names.push(runtime.registry.get_runtime_name().into());

    names
        .into_iter()
        .flat_map(|name| which::which_all(name).into_iter().flatten())
        .collect()
}

/// Runs `program` to get its version and real path.
async fn probe_interpreter(program: &Path, registry: Registry) -> Option<Interpreter> {
    let arguments = match registry {
        Registry::Npm => ["-p", "process.versions.node + ' ' + process.execPath"],
        Registry::Pypi => [
            "-c",
            "import sys; print('%d.%d.%d' % sys.version_info[:3], sys.executable)",
        ],
    };
    let output = run_program(program, &arguments, None, &Environment::default())
        .await
        .ok()?;
    let (version, program) = output.trim().split_once(' ')?;
    Some(Interpreter {
        program: program.into(),
        version: version.into(),
    })
}
