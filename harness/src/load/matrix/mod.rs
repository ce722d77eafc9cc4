//! The matrix file: the targets that `mcproof certify` runs, and their pins. See `docs/certify.md`.
//!
//! A target is deserialized as a [`RawTarget`], which accepts any combination of keys, and then
//! converted into a [`Target`], which can hold only the valid ones.

mod raw_target;
mod target;

use std::collections::HashSet;
use std::io;
use std::path::{Component, Path, PathBuf};

use indexmap::IndexMap;
use mcproof_wire::support::{file, text};
use serde::Deserialize;

pub use self::raw_target::{InvalidTargetError, RawTarget};
pub use self::target::{
    FaultRevisions, GatewayConfig, HintsSource, PinReference, ProgramConfig, ProgramMap,
    ServerOptions, ServerSource, Target, TargetKind,
};
use super::pin::Pin;
use super::{Format, LoadError};

/// The prefix of the ids of generated smoke tests.
pub const SMOKE_ID_PREFIX: &str = "smoke/";

const RELEASE_MATRIX: &str = include_str!("../../../../matrices/release.yaml");
const RELEASE_MATRIX_PATH: &str = "matrices/release.yaml";
const RELEASE_FINGERPRINTS: &str = include_str!("../../../../reports/fingerprints.json");

/// The files that the release matrix includes.
#[derive(rust_embed::Embed)]
#[folder = "matrices/drills"]
#[prefix = "drills/"]
struct EmbeddedIncludes;

#[derive(Debug, thiserror::Error)]
enum IncludeError {
    #[error("`{path}` is not embedded")]
    NotEmbedded { path: PathBuf },
    #[error("`{path}` is outside the matrix's directory")]
    OutsideDirectory { path: PathBuf },
    #[error("`{path}` is included twice")]
    Duplicate { path: PathBuf },
    #[error("an included file is a list of targets")]
    InvalidContents(#[source] LoadError),
    #[error(transparent)]
    Load(#[from] LoadError),
    #[error(transparent)]
    Io(#[from] io::Error),
}

#[derive(Debug, thiserror::Error)]
#[error("a matrix with `pins` needs a `lock`, such as `lock: pins.lock.json`")]
pub struct MissingLockError;

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Matrix {
    pub format: Format,
    /// The file of expected fingerprints. Without it, fingerprints are reported but not compared.
    pub fingerprints: Option<PathBuf>,
    pub pins: IndexMap<String, Pin>,
    /// The file that holds the dependency tree of each pin.
    pub lock: Option<PathBuf>,
    pub targets: Vec<RawTarget>,
    /// Files with more targets. Each holds only a list of targets, so includes cannot nest.
    pub include: Vec<PathBuf>,
    /// The directory that the matrix's paths are relative to. It is `None` for the embedded matrix.
    #[serde(skip)]
    pub directory: Option<PathBuf>,
}

impl Matrix {
    pub fn read(path: &Path) -> Result<Self, LoadError> {
        let directory = std::path::absolute(path)?.parent().map(Path::to_path_buf);
        Self {
            directory,
            ..super::read_yaml(path)?
        }
        .load_includes(path)
    }

    /// Returns the embedded release matrix. In a checkout that has the same matrix file, reads that
    /// file instead, so that its fingerprints can be updated.
    pub fn read_release() -> Result<Self, LoadError> {
        let path = Path::new(RELEASE_MATRIX_PATH);
        match text::read_text(path) {
            Ok(text) if text == RELEASE_MATRIX => Self::read(path),
            _ => {
                super::parse_yaml::<Self>(RELEASE_MATRIX_PATH, RELEASE_MATRIX)?.load_includes(path)
            }
        }
    }

    /// Appends the targets of the included files. `matrix_path` is used only for error locations.
    fn load_includes(mut self, matrix_path: &Path) -> Result<Self, LoadError> {
        let mut included_files = HashSet::new();
        for (index, path) in self.include.iter().enumerate() {
            let targets = self
                .read_included_targets(path, &mut included_files)
                .map_err(|error| {
                    super::create_error_in_file(matrix_path, &format!("include[{index}]"), error)
                })?;
            self.targets.extend(targets);
        }
        Ok(self)
    }

    fn read_included_targets(
        &self,
        path: &Path,
        included_files: &mut HashSet<PathBuf>,
    ) -> Result<Vec<RawTarget>, IncludeError> {
        let name = path.to_string_lossy();
        let Some(directory) = &self.directory else {
            let file = EmbeddedIncludes::get(&name)
                .ok_or_else(|| IncludeError::NotEmbedded { path: path.into() })?;
            return Ok(super::parse_yaml(
                &name,
                &String::from_utf8_lossy(&file.data),
            )?);
        };

        let full_path = self.resolve_path(path);
        let is_relative = path
            .components()
            .all(|part| matches!(part, Component::Normal(_) | Component::CurDir));
        if !is_relative || !super::is_inside_directory(&full_path, directory)? {
            return Err(IncludeError::OutsideDirectory { path: path.into() });
        }

        let is_new = included_files.insert(file::resolve_path(&full_path)?);
        if !is_new {
            return Err(IncludeError::Duplicate { path: path.into() });
        }

        super::parse_yaml(&name, &text::read_text(&full_path)?)
            .map_err(IncludeError::InvalidContents)
    }

    /// Returns the matrix's directory, or an empty path for the embedded matrix.
    pub fn get_base_directory(&self) -> &Path {
        self.directory.as_deref().unwrap_or(Path::new(""))
    }

    pub fn resolve_path(&self, path: &Path) -> PathBuf {
        self.get_base_directory().join(path)
    }

    pub fn get_lock_path(&self) -> Result<PathBuf, MissingLockError> {
        let path = self.lock.as_ref().ok_or(MissingLockError)?;
        Ok(self.resolve_path(path))
    }

    /// Returns the text of the expected fingerprints, or `None` if the matrix has no `fingerprints`
    /// key.
    pub fn read_expected_fingerprints(&self) -> io::Result<Option<String>> {
        let Some(path) = &self.fingerprints else {
            return Ok(None);
        };
        if self.directory.is_none() {
            return Ok(Some(RELEASE_FINGERPRINTS.into()));
        }
        text::read_text(&self.resolve_path(path)).map(Some)
    }
}
