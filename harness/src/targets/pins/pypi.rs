//! Resolves and installs PyPI pins. Resolving uses uv, because pip cannot produce a tree that is
//! valid on every system. Installing needs only pip.

use std::collections::BTreeMap;
use std::env::consts::EXE_SUFFIX;
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::cache;
use super::error::{PinError, write_file};
use super::installer::{Environment, run_program};
use super::pip_config::PipConfig;
use super::runtime::Interpreter;
use super::tree::DependencyTree;
use crate::hash::compute_sha256;
use crate::load::pin::{Package, Registry};
use crate::transcript::get_array_items;

/// The version of uv to install if none is on `PATH`.
const UV_REQUIREMENT: &str = "uv==0.14.1";
/// The flag that excludes source archives, because building one would run its code.
const WHEELS_ONLY: &str = "--only-binary=:all:";
const REQUIREMENTS_FILE: &str = "requirements.txt";

/// Returns the path of the program `name` in the virtual environment under `directory`.
fn get_script_path(directory: &Path, name: &str) -> PathBuf {
    let scripts_directory = if cfg!(windows) { "Scripts" } else { "bin" };
    directory
        .join("venv")
        .join(scripts_directory)
        .join(format!("{name}{EXE_SUFFIX}"))
}

pub fn find_program(directory: &Path, name: &str) -> Option<PathBuf> {
    let path = get_script_path(directory, if name == "python3" { "python" } else { name });
    path.is_file().then_some(path)
}

/// Creates a virtual environment in `directory`, and reads the user's settings with its pip.
async fn create_virtual_environment(
    python: &Interpreter,
    directory: &Path,
) -> Result<PipConfig, PinError> {
    run_program(
        &python.program,
        &["-m", "venv", "venv"],
        Some(directory),
        &Environment::default(),
    )
    .await
    .map_err(PinError::MissingVenv)?;
    PipConfig::read(&get_script_path(directory, "python")).await
}

/// Creates a virtual environment in `directory`, and runs `pip install` there with `arguments`.
async fn run_pip_install(
    python: &Interpreter,
    directory: &Path,
    arguments: &[&str],
) -> Result<(), PinError> {
    let environment = create_virtual_environment(python, directory)
        .await?
        .build_pip_environment();
    let mut pip_arguments = vec![
        "-m",
        "pip",
        "install",
        "--quiet",
        "--no-input",
        "--disable-pip-version-check",
        "--no-deps",
        WHEELS_ONLY,
    ];
    pip_arguments.extend(arguments);

    run_program(
        &get_script_path(directory, "python"),
        &pip_arguments,
        Some(directory),
        &environment,
    )
    .await?;
    Ok(())
}

pub async fn install_tree(
    python: &Interpreter,
    directory: &Path,
    tree: &DependencyTree,
) -> Result<(), PinError> {
    let mut requirements = String::new();
    for (requirement, hashes) in &tree.packages {
        requirements += requirement;
        for hash in get_array_items(hashes).iter().filter_map(Value::as_str) {
            requirements.extend([" --hash=", hash]);
        }
        requirements.push('\n');
    }

    write_file(&directory.join(REQUIREMENTS_FILE), requirements)?;
    run_pip_install(
        python,
        directory,
        &["--require-hashes", "--requirement", REQUIREMENTS_FILE],
    )
    .await
}

async fn find_or_install_uv(python: &Interpreter) -> Result<PathBuf, PinError> {
    if let Ok(uv) = which::which("uv") {
        return Ok(uv);
    }

    let install =
        async |directory: &Path| run_pip_install(python, directory, &[UV_REQUIREMENT]).await;
    let directory = cache::get_or_install(&compute_sha256(UV_REQUIREMENT), install)
        .await
        .map_err(|error| PinError::InstallUv {
            requirement: UV_REQUIREMENT,
            source: Box::new(error),
        })?;
    Ok(get_script_path(&directory, "uv"))
}

pub async fn resolve_tree(
    python: &Interpreter,
    directory: &Path,
    packages: &[Package],
) -> Result<DependencyTree, PinError> {
    let minor_version = python
        .version
        .rsplit_once('.')
        .map_or(python.version.as_str(), |(minor, _patch)| minor);
    let requirements = compile_requirements(python, minor_version, directory, packages).await?;
    let mut tree = DependencyTree {
        registry: Registry::Pypi,
        requested: Vec::new(),
        oldest_python: Some(minor_version.into()),
        packages: parse_requirements(&requirements),
    };

    for package in packages {
        let Some(version) = tree.find_version(&package.name) else {
            return Err(PinError::Unresolved {
                installer: "uv",
                package: package.clone(),
            });
        };
        let exact = if package.is_latest() {
            format!("{}=={version}", package.name)
        } else {
            package.to_string()
        };
        tree.requested.push(exact);
    }
    Ok(tree)
}

/// Returns a requirements file, with hashes, for `packages` and their dependencies on Python
/// `min_version` and newer.
async fn compile_requirements(
    python: &Interpreter,
    min_version: &str,
    directory: &Path,
    packages: &[Package],
) -> Result<String, PinError> {
    let mut input = String::new();
    for package in packages {
        input += &if package.is_latest() {
            package.name.clone()
        } else {
            package.to_string()
        };
        input.push('\n');
    }
    write_file(&directory.join(REQUIREMENTS_FILE), input)?;

    let config = create_virtual_environment(python, directory).await?;
    config.reject_uv_only_index()?;

    let python_path = python.program.display().to_string();
    let mut arguments = vec![
        "pip",
        "compile",
        REQUIREMENTS_FILE,
        "--universal",
        "--generate-hashes",
        WHEELS_ONLY,
    ];
    // With as few versions of each package as possible, every Python version runs the same code.
    arguments.push("--fork-strategy=fewest");
    arguments.extend([
        "--python",
        &python_path,
        "--python-version",
        min_version,
        "--no-python-downloads",
    ]);
    arguments.extend([
        "--no-header",
        "--no-annotate",
        "--no-cache",
        "--color=never",
        "--no-progress",
        "--no-sources",
    ]);
    arguments.extend(["--no-config", "--index-strategy=first-index"]);
    if config.no_index {
        arguments.push("--no-index");
    }

    let uv = find_or_install_uv(python).await?;
    Ok(run_program(
        &uv,
        &arguments,
        Some(directory),
        &config.build_uv_environment(),
    )
    .await?)
}

/// Returns the array of hashes for each requirement in the text of a requirements file.
fn parse_requirements(text: &str) -> BTreeMap<String, Value> {
    let joined_text = text.replace("\r\n", "\n").replace("\\\n", "");

    let mut requirements = BTreeMap::new();
    for line in joined_text.lines() {
        let mut parts = line.split("--hash=").map(str::trim);
        let requirement = parts.next().unwrap_or_default();
        if !requirement.is_empty() {
            requirements.insert(requirement.to_owned(), parts.collect());
        }
    }
    requirements
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::parse_requirements;
    use crate::targets::pins::lock_entry::parse_pypi_entry;

    #[test]
    fn a_requirement_keeps_its_marker_and_its_hashes() {
        let parsed = parse_requirements(
            "a==1.0 ; sys_platform == 'win32' \\\r\n    --hash=sha256:aa \\\r\n    --hash=sha256:bb\r\n",
        );
        assert_eq!(
            json!(parsed),
            json!({"a==1.0 ; sys_platform == 'win32'": ["sha256:aa", "sha256:bb"]})
        );
        assert!(
            parsed
                .iter()
                .all(|(requirement, hashes)| parse_pypi_entry(requirement, hashes).is_some())
        );
    }
}
