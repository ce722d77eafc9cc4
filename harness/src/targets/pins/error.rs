//! The errors of resolving and installing a pin.

use std::io;
use std::path::{Path, PathBuf};

use super::installer::InstallerError;
use super::tree::InvalidTreeError;
use crate::load::pin::{InvalidPackageError, Package, Runtime};
use crate::temporary::TemporaryDirectoryError;

#[derive(Debug, thiserror::Error)]
pub enum PinError {
    #[error("{}", describe_missing_runtime(runtime, min_version.as_deref(), found_versions))]
    MissingRuntime {
        runtime: Runtime,
        min_version: Option<String>,
        found_versions: Vec<String>,
    },
    #[error("npm is not on PATH; it comes with Node")]
    MissingNpm,
    #[error("Python cannot create a virtual environment; on Debian it needs python3-venv")]
    MissingVenv(#[source] InstallerError),
    #[error("{package} has the hash {actual}, but the lock has {expected}")]
    HashMismatch {
        package: String,
        expected: String,
        actual: String,
    },
    #[error(transparent)]
    Installer(#[from] InstallerError),
    #[error("uv is not on PATH, and pip cannot install {requirement} from your index")]
    InstallUv {
        requirement: &'static str,
        source: Box<Self>,
    },
    #[error("cannot read pip's configuration; `pip config debug` lists its files")]
    PipConfig(#[source] InstallerError),
    #[error(
        "{variable} is set, but pins use pip's index, which is the default; set PIP_INDEX_URL, or \
         unset {variable}"
    )]
    UvOnlyIndex { variable: &'static str },
    #[error("`npm prefix` in {directory} printed `{output}`")]
    UnexpectedNpmPrefix { directory: PathBuf, output: String },
    #[error("{installer} did not resolve {package}")]
    Unresolved {
        installer: &'static str,
        package: Package,
    },
    #[error("the pin's `sdk`, {name}, is not in its dependency tree")]
    MissingSdk { name: String },
    #[error(transparent)]
    InvalidTree(#[from] InvalidTreeError),
    #[error(transparent)]
    InvalidPackage(#[from] InvalidPackageError),
    #[error("there is no cache directory; set MCPROOF_CACHE_DIR")]
    NoCacheDirectory,
    #[error("cannot write to {path}; set MCPROOF_CACHE_DIR to another directory")]
    CacheNotWritable { path: PathBuf, source: io::Error },
    #[error("cannot create the installer's directory")]
    CreateDirectory(#[from] TemporaryDirectoryError),
    #[error("cannot write {path}")]
    Write { path: PathBuf, source: io::Error },
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error(transparent)]
    Json(#[from] serde_json::Error),
}

impl PinError {
    /// Whether this machine lacks a program that the pin needs. Such an error says nothing about
    /// the pin.
    pub fn is_missing_prerequisite(&self) -> bool {
        match self {
            Self::MissingRuntime { .. } | Self::MissingNpm | Self::MissingVenv(_) => true,
            Self::InstallUv { source, .. } => source.is_missing_prerequisite(),
            _ => false,
        }
    }
}

/// Writes a file for an installer, and names it in the error.
pub fn write_file(path: &Path, contents: impl AsRef<[u8]>) -> Result<(), PinError> {
    std::fs::write(path, contents).map_err(|source| PinError::Write {
        path: path.into(),
        source,
    })
}

fn describe_missing_runtime(
    runtime: &Runtime,
    min_version: Option<&str>,
    found_versions: &[String],
) -> String {
    let mut message = runtime.to_string();
    if let Some(version) = min_version {
        message += &format!(" ({version} or newer)");
    }

    message += " is not on PATH";
    if !found_versions.is_empty() {
        message += &format!(
            ", which has {} {}",
            runtime.registry.get_runtime_name(),
            found_versions.join(" and ")
        );
    }
    message + "; install it, and add its directory anywhere on PATH"
}
