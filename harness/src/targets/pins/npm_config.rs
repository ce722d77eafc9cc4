//! Gives npm the configuration that it has in the user's project, although it runs in a separate
//! directory.

use std::io::{self, ErrorKind, Write};
use std::path::Path;

use mcproof_wire::support::redact::Redactor;
use tempfile::NamedTempFile;

use super::error::PinError;
use super::installer::{self, Environment};
use super::runtime::Interpreter;

const CONFIG_FILE: &str = ".npmrc";
/// Variables that name a file. npm would look for a relative one in its own directory, and ignore
/// that it is missing.
const PATH_VARIABLES: [&str; 5] = [
    "NPM_CONFIG_USERCONFIG",
    "NPM_CONFIG_GLOBALCONFIG",
    "NPM_CONFIG_CAFILE",
    "NPM_CONFIG_CACHE",
    "NODE_EXTRA_CA_CERTS",
];

/// Returns the whole environment, because an `.npmrc` may refer to any variable. No package's code
/// runs with it.
pub fn build_environment(node: &Interpreter) -> io::Result<Environment> {
    let mut environment = Environment::inherit(|_| true);
    for (name, value) in &mut environment.variables {
        let is_path = PATH_VARIABLES.contains(&name.to_uppercase().as_str());
        if is_path && !value.is_empty() && !value.starts_with(['~', '$']) {
            *value = std::path::absolute(&value)?.display().to_string();
        }
    }
    environment.set("PATH", node.build_search_path());
    Ok(environment)
}

/// Writes the project's settings to a private `.npmrc` in `directory`, which is deleted when the
/// result is dropped.
///
/// A later file overrides an earlier one: that of the current directory's project, that of the
/// matrix's project, and the one beside the matrix.
pub async fn copy_project_config(
    npm: &Path,
    environment: &mut Environment,
    matrix_directory: &Path,
    directory: &Path,
) -> Result<NamedTempFile, PinError> {
    let current_directory = Path::new(".").canonicalize()?;
    let matrix_directory = Path::new(".").join(matrix_directory).canonicalize()?;
    let mut sources = vec![find_project_root(npm, environment, &current_directory).await?];
    if matrix_directory != current_directory {
        sources.push(find_project_root(npm, environment, &matrix_directory).await?);
    }
    sources.push(&matrix_directory);
    sources.dedup();

    let mut file = tempfile::Builder::new()
        .prefix(CONFIG_FILE)
        .rand_bytes(0)
        .tempfile_in(directory)?;
    for source in sources {
        let settings = match mcproof_wire::support::text::read_text(&source.join(CONFIG_FILE)) {
            Err(error) if error.kind() == ErrorKind::NotFound => continue,
            result => result?,
        };
        add_secrets(&settings, &mut environment.secrets);
        writeln!(file, "{settings}")?;
    }
    Ok(file)
}

fn add_secrets(settings: &str, secrets: &mut Redactor) {
    for line in settings.lines() {
        secrets.add_setting("", line);
    }
}

/// Asks npm which ancestor of the canonical `directory` is the root of its project or workspace.
async fn find_project_root<'a>(
    npm: &Path,
    environment: &Environment,
    directory: &'a Path,
) -> Result<&'a Path, PinError> {
    let output = installer::run_program(
        npm,
        &["prefix", "--no-global", "--no-update-notifier"],
        Some(directory),
        environment,
    )
    .await?;

    // npm masks each UUID in its output, so only the depth of the path can be used.
    let depth = Path::new(output.trim()).components().count();
    let root = directory
        .ancestors()
        .find(|ancestor| ancestor.components().count() == depth);
    root.ok_or_else(|| PinError::UnexpectedNpmPrefix {
        directory: directory.into(),
        output: output.trim().into(),
    })
}
