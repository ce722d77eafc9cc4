//! Resolves and installs npm pins. A dependency tree is a `package-lock.json` that names no
//! registry.

use std::path::{Path, PathBuf};

use serde_json::{Map, Value, json};

use super::error::{PinError, write_file};
use super::lock_entry::MODULES_PREFIX;
use super::runtime::Interpreter;
use super::tree::DependencyTree;
use super::{installer, npm_config};
use crate::load::pin::{Package, Registry};

const LOCK_FILE: &str = "package-lock.json";
/// The keys of a lock entry that installation does not read.
const UNUSED_ENTRY_KEYS: [&str; 3] = ["funding", "license", "deprecated"];
/// The flags for resolving and installing. They override any user setting that would change the
/// tree or run a package's code.
const NPM_FLAGS: [&str; 15] = [
    "--ignore-scripts",
    "--allow-git=none",
    "--no-global",
    "--no-dry-run",
    "--include=optional",
    "--include=peer",
    "--install-strategy=hoisted",
    "--no-audit",
    "--no-fund",
    "--no-update-notifier",
    "--no-legacy-peer-deps",
    "--package-lock",
    "--lockfile-version=3",
    "--omit-lockfile-registry-resolved",
    "--loglevel=error",
];

/// Runs npm in `directory` with the user's configuration, which selects the registry.
async fn run_npm(
    node: &Interpreter,
    directory: &Path,
    matrix_directory: &Path,
    arguments: &[&str],
) -> Result<(), PinError> {
    let npm = which::which_in("npm", Some(node.build_search_path()), directory)
        .map_err(|_| PinError::MissingNpm)?;
    let mut environment = npm_config::build_environment(node)?;
    let _config_file =
        npm_config::copy_project_config(&npm, &mut environment, matrix_directory, directory)
            .await?;

    installer::run_program(
        &npm,
        &[arguments, &NPM_FLAGS].concat(),
        Some(directory),
        &environment,
    )
    .await?;
    Ok(())
}

/// Writes a `package.json` that depends on `packages`, and returns its `dependencies`.
fn write_manifest(directory: &Path, packages: &[Package]) -> Result<Value, PinError> {
    let dependencies: Value = packages
        .iter()
        .map(|package| (&package.name, package.version.as_str()))
        .collect();
    let manifest = json!({"private": true, "type": "module", "dependencies": dependencies});
    write_file(&directory.join("package.json"), manifest.to_string())?;
    Ok(dependencies)
}

pub async fn resolve_tree(
    node: &Interpreter,
    directory: &Path,
    matrix_directory: &Path,
    packages: &[Package],
) -> Result<DependencyTree, PinError> {
    write_manifest(directory, packages)?;
    run_npm(
        node,
        directory,
        matrix_directory,
        &["install", "--package-lock-only", "--prefer-online"],
    )
    .await?;

    let mut lock: Value = serde_json::from_str(&mcproof_wire::support::text::read_text(
        &directory.join(LOCK_FILE),
    )?)?;
    let mut entries: Map<_, _> = serde_json::from_value(lock["packages"].take())?;
    // The entry with the empty path is the root project.
    entries.remove("");
    for entry in entries.values_mut().filter_map(Value::as_object_mut) {
        entry.retain(|key, _| !UNUSED_ENTRY_KEYS.contains(&key.as_str()));
    }

    let mut requested = Vec::new();
    for package in packages {
        let entry = entries.get(&format!("{MODULES_PREFIX}{}", package.name));
        let Some(version) = entry.and_then(|entry| entry["version"].as_str()) else {
            return Err(PinError::Unresolved {
                installer: "npm",
                package: package.clone(),
            });
        };
        requested.push(format!("{}@{version}", package.name));
    }
    Ok(DependencyTree {
        registry: Registry::Npm,
        requested,
        oldest_python: None,
        packages: entries.into_iter().collect(),
    })
}

pub async fn install_tree(
    node: &Interpreter,
    directory: &Path,
    matrix_directory: &Path,
    tree: &DependencyTree,
) -> Result<(), PinError> {
    let dependencies = write_manifest(directory, &tree.parse_requested_packages()?)?;
    let mut entries = json!(tree.packages);
    entries[""] = json!({"dependencies": dependencies});
    write_file(
        &directory.join(LOCK_FILE),
        json!({"lockfileVersion": 3, "packages": entries}).to_string(),
    )?;

    run_npm(node, directory, matrix_directory, &["ci"]).await
}

/// Returns the paths that start the program `name`. A package's program is a script, which is
/// passed to `node` directly, so that no platform-specific wrapper script is needed.
pub fn find_program(
    node: &Interpreter,
    directory: &Path,
    tree: &DependencyTree,
    name: &str,
) -> Option<Vec<PathBuf>> {
    for (path, entry) in &tree.packages {
        let is_top_level = path.matches(MODULES_PREFIX).count() == 1;
        if is_top_level && let Some(script) = entry["bin"][name].as_str() {
            return Some(vec![
                node.program.clone(),
                directory.join(path).join(script),
            ]);
        }
    }
    (name == "node").then(|| vec![node.program.clone()])
}
