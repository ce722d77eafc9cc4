//! Installs a host, and runs sessions with it.

use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value, json};

use super::error::LiveError;
use super::invocation::{Installation, build_platform_variables, substitute_variables};
use super::launch_file::LaunchFile;
use super::recording::{LiveServer, SessionRecording};
use super::session;
use crate::hosts::Profile;
use crate::load::pin::{Package, Pin, Runtime};
use crate::targets::pins::{InstalledPin, LockedPin};
use crate::temporary::create_temporary_directory;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum HostRelease {
    /// The release that the launch file names.
    #[default]
    Pinned,
    /// The newest release in the user's registry.
    Latest,
}

#[derive(Debug)]
pub struct InstalledHost {
    /// The version of the pin's first package, or the profile's if there is no pin.
    pub version: String,
    profile: Arc<Profile>,
    installation: Installation,
}

impl InstalledHost {
    /// Installs the host of `profile` into the cache of pins, unless it is there already.
    pub async fn install(profile: &Arc<Profile>, release: HostRelease) -> Result<Self, LiveError> {
        let launch = LaunchFile::load(profile)?;
        let mut variables = build_platform_variables();
        if let Some(directory) = launch.get_directory() {
            variables["launch"] = json!(directory.to_string_lossy());
        }

        let mut version = profile.version.clone();
        let mut installed_pin = None;
        if let Some(pin) = &launch.definition.pin {
            let installed = install_pin(&launch, pin, release).await?;
            variables["pin"] = json!(installed.directory.to_string_lossy());
            let candidates = &launch.definition.executables;
            if !candidates.is_empty() {
                variables["executable"] = find_executable(&installed, candidates, &variables)?;
            }
            if let Ok(package) = Package::parse(pin.get_registry(), &installed.provenance.package) {
                version = package.version;
            }
            installed_pin = Some(installed);
        }

        Ok(Self {
            version,
            profile: profile.clone(),
            installation: Installation {
                launch: launch.definition,
                pin: installed_pin,
                variables,
            },
        })
    }

    /// Runs the host once with all `servers` in its configuration, for at most `timeout`.
    pub async fn run_session(
        &self,
        servers: &[LiveServer],
        timeout: Duration,
    ) -> Result<SessionRecording, LiveError> {
        let session = session::run_session(&self.profile, &self.installation, servers, timeout);
        Box::pin(session).await
    }
}

async fn install_pin(
    launch: &LaunchFile,
    pin: &Pin,
    release: HostRelease,
) -> Result<InstalledPin, LiveError> {
    let mut pin = pin.clone();
    if release == HostRelease::Latest {
        pin.packages = pin.packages.iter().map(Package::to_latest).collect();
    }
    let tree = if pin.is_latest() {
        None
    } else {
        launch.read_locked_tree(&pin)?
    };
    let files = launch.read_pin_files(&pin)?;

    // npm reads an `.npmrc` beside a user's launch file. An embedded file has no such directory.
    let empty_directory = create_temporary_directory()?;
    let config_directory = launch.get_directory().unwrap_or(empty_directory.path());

    let name = pin.packages[0].name.clone();
    let runtime = Runtime::with_any_version(pin.get_registry());
    let locked_pin = LockedPin::new(name, pin, runtime, tree, files, config_directory.into());
    let installed = Box::pin(locked_pin.install()).await;
    installed.cloned().map_err(LiveError::Install)
}

/// Returns the path of the first of `candidates` that is a file in the directory of `pin`.
fn find_executable(
    pin: &InstalledPin,
    candidates: &[String],
    variables: &Value,
) -> Result<Value, LiveError> {
    let mut missing = Vec::new();
    for candidate in candidates {
        let relative_path = substitute_variables(candidate, variables)?;
        let path = pin.directory.join(&relative_path);
        if path.is_file() {
            return Ok(json!(path.to_string_lossy()));
        }
        missing.push(relative_path);
    }
    let candidates = missing.join(", ");
    Err(LiveError::MissingExecutable { candidates })
}
