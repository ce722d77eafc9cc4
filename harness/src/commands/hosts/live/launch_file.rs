//! Launch files: the YAML that states how to install, configure and start one host.

use std::io;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use indexmap::IndexMap;
use mcproof_wire::support::text::read_bytes;
use serde::Deserialize;
use serde_json::Value;

use super::error::LiveError;
use crate::hosts::Profile;
use crate::hosts::mock_model::ModelApi;
use crate::load::catalogue::read_embedded_file;
use crate::load::pin::Pin;
use crate::load::{Format, LoadError, create_error_in_file, parse_yaml, read_yaml};
use crate::targets::pins::{DependencyTree, PinLock};

/// The directory of the embedded launch files, under `scenarios/`.
const EMBEDDED_DIRECTORY: &str = "hosts/launch";

#[derive(Debug, thiserror::Error)]
enum LaunchFileError {
    #[error("`command` must name a program")]
    EmptyCommand,
    #[error("the path `{path}` must be relative to the home directory, with no `..`")]
    PathOutsideHome { path: String },
    #[error("`lock` and `executables` require a `pin`")]
    MissingPin,
    #[error("the lock has no pin with exactly the packages {packages}; run `mcproof pin`")]
    OutdatedLock { packages: String },
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct LaunchDefinition {
    #[serde(rename = "format")]
    _format: Format,
    pub api: ModelApi,
    /// Without a pin, `command` names a program that is installed already.
    pub pin: Option<Pin>,
    /// A lock file that holds the dependency tree of `pin`.
    lock: Option<PathBuf>,
    /// Paths in the pin's directory. The first that exists is `${executable}`.
    #[serde(default)]
    pub executables: Vec<String>,
    pub command: Vec<String>,
    /// The names of the host's own tools that could be mistaken for a server's.
    #[serde(default)]
    pub own_tools: Vec<String>,
    pub server: ServerTemplate,
    /// The contents of each configuration file, by its path in the home directory.
    #[serde(default)]
    pub files: IndexMap<String, Value>,
    #[serde(default)]
    pub env: IndexMap<String, String>,
}

/// What the host's configuration needs for each server.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ServerTemplate {
    /// The server's member of `${servers}`.
    pub entry: Value,
    /// The namespace in which the model receives the server's tools.
    pub namespace: Option<String>,
    /// Appended to the command.
    #[serde(default)]
    pub arguments: Vec<String>,
}

#[derive(Debug)]
pub struct LaunchFile {
    pub definition: LaunchDefinition,
    /// The path of a user's file. An embedded file has none.
    path: Option<PathBuf>,
}

impl LaunchFile {
    /// Reads and validates the launch file that `profile` names.
    pub fn load(profile: &Profile) -> Result<Self, LiveError> {
        let Some(relative_path) = &profile.launch else {
            let id = profile.id.clone();
            return Err(LiveError::NoLaunchFile { id });
        };

        let Some(profile_path) = &profile.path else {
            let bytes = read_embedded_sibling(relative_path).map_err(LoadError::from)?;
            let definition = parse_yaml(&profile.id, &String::from_utf8_lossy(&bytes))?;
            return Ok(Self {
                definition,
                path: None,
            });
        };

        let path = profile_path.with_file_name("").join(relative_path);
        let definition = read_yaml(&path)?;
        validate_definition(&definition)
            .map_err(|(key, error)| create_error_in_file(&path, key, error))?;
        Ok(Self {
            definition,
            path: Some(std::path::absolute(path).map_err(LoadError::from)?),
        })
    }

    /// Returns the directory of a user's file.
    pub fn get_directory(&self) -> Option<&Path> {
        self.path.as_deref()?.parent()
    }

    /// Returns the name and the contents of each of the `files` of `pin`.
    pub fn read_pin_files(&self, pin: &Pin) -> Result<Vec<(String, Vec<u8>)>, LoadError> {
        let mut files = Vec::new();
        for path in &pin.files {
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            files.push((name.into_owned(), self.read_sibling(path)?));
        }
        Ok(files)
    }

    /// Returns the dependency tree of `pin`, or `None` if the launch file names no lock.
    pub fn read_locked_tree(&self, pin: &Pin) -> Result<Option<DependencyTree>, LoadError> {
        let Some(lock_path) = &self.definition.lock else {
            return Ok(None);
        };
        let lock_name = lock_path.display().to_string();
        let lock = PinLock::parse(&self.read_sibling(lock_path)?)
            .map_err(|error| LoadError::in_file(&lock_name, error))?;

        let mut trees = lock.pins.into_values();
        if let Some(tree) = trees.find(|tree| tree.is_resolved_from(&pin.packages)) {
            return Ok(Some(tree));
        }
        let packages: Vec<_> = pin.packages.iter().map(ToString::to_string).collect();
        let packages = packages.join(", ");
        let error = LaunchFileError::OutdatedLock { packages };
        Err(LoadError::in_file(lock_name, error))
    }

    /// Reads the file at `path`, which is relative to the launch file.
    fn read_sibling(&self, path: &Path) -> io::Result<Vec<u8>> {
        match self.get_directory() {
            Some(directory) => read_bytes(&directory.join(path)),
            None => read_embedded_sibling(path),
        }
    }
}

/// Fails if the launch file of one of the user's `profiles` is missing or invalid.
pub fn validate_launch_files(profiles: &[Arc<Profile>]) -> Result<(), LoadError> {
    for profile in profiles.iter().filter(|profile| profile.path.is_some()) {
        if let Err(LiveError::InvalidLaunchFile(error)) = LaunchFile::load(profile) {
            return Err(error);
        }
    }
    Ok(())
}

/// Reads the embedded file that has the file name of `path`.
fn read_embedded_sibling(path: &Path) -> io::Result<Vec<u8>> {
    let file_name = path.file_name().unwrap_or_default().to_string_lossy();
    let embedded_path = format!("{EMBEDDED_DIRECTORY}/{file_name}");
    read_embedded_file(&embedded_path).ok_or_else(|| {
        let message = format!("scenarios/{embedded_path} is not embedded");
        io::Error::new(io::ErrorKind::NotFound, message)
    })
}

/// Returns the first invalid key of `definition`, with its error.
fn validate_definition(
    definition: &LaunchDefinition,
) -> Result<(), (&'static str, LaunchFileError)> {
    if definition.command.is_empty() {
        return Err(("command", LaunchFileError::EmptyCommand));
    }
    if definition.pin.is_none() && definition.lock.is_some() {
        return Err(("lock", LaunchFileError::MissingPin));
    }
    if definition.pin.is_none() && !definition.executables.is_empty() {
        return Err(("executables", LaunchFileError::MissingPin));
    }

    for path in definition.files.keys() {
        let mut components = Path::new(path).components();
        let is_inside_home = components.all(|part| matches!(part, Component::Normal(_)));
        if path.is_empty() || !is_inside_home {
            let path = path.clone();
            return Err(("files", LaunchFileError::PathOutsideHome { path }));
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::hosts::ProfileSet;

    #[test]
    fn embedded_launch_files_are_valid_and_locked_at_the_version_of_their_profile() {
        let profiles = ProfileSet::get_embedded();
        let runnable: Vec<_> = profiles
            .iter()
            .filter(|profile| profile.launch.is_some())
            .collect();
        assert!(!runnable.is_empty());

        for profile in runnable {
            let launch = LaunchFile::load(profile).unwrap();
            validate_definition(&launch.definition).unwrap();

            let pin = launch.definition.pin.as_ref().unwrap();
            assert!(launch.read_locked_tree(pin).unwrap().is_some());
            assert_eq!(launch.read_pin_files(pin).unwrap().len(), pin.files.len());
            let version = &pin.packages[0].version;
            assert!(
                profile.version.contains(version),
                "{}: {version}",
                profile.id
            );
        }
    }
}
