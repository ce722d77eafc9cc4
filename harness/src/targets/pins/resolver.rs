//! Resolves a target's `pin` against the matrix's pins and its lock file.

use std::collections::HashMap;
use std::io;
use std::path::PathBuf;
use std::sync::Arc;

use super::lock::{PinLock, PinLockError};
use super::locked_pin::LockedPin;
use super::tree::DependencyTree;
use crate::load::matrix::{Matrix, MissingLockError, PinReference};
use crate::load::pin::{Pin, Runtime};
use crate::load::suggest_name;

#[derive(Debug, thiserror::Error)]
pub enum PinReferenceError {
    #[error(transparent)]
    MissingLock(#[from] MissingLockError),
    #[error(transparent)]
    InvalidLock(#[from] PinLockError),
    #[error("no pin is named `{name}`{suggestion}")]
    UnknownPin { name: String, suggestion: String },
    #[error("the pin `{name}` runs on {expected}, not on {actual}")]
    WrongRuntime {
        name: String,
        expected: &'static str,
        actual: Runtime,
    },
    #[error(
        "the lock has {locked} for the pin `{name}`, which needs {requested}; run `mcproof pin` \
         on this matrix"
    )]
    OutdatedLock {
        name: String,
        locked: String,
        requested: String,
    },
    #[error("`{path}` in the pin's `files` has no file name")]
    MissingFileName { path: PathBuf },
    #[error(transparent)]
    ReadFile(#[from] io::Error),
}

pub struct PinResolver<'a> {
    matrix: &'a Matrix,
    lock: PinLock,
    /// Targets with the same pin name and runtime share one installation.
    resolved_pins: HashMap<(String, Runtime), Arc<LockedPin>>,
}

impl<'a> PinResolver<'a> {
    pub fn new(matrix: &'a Matrix) -> Result<Self, PinReferenceError> {
        let needs_lock = matrix.pins.values().any(|pin| !pin.is_latest());
        let lock = if needs_lock {
            PinLock::read(&matrix.get_lock_path()?)?
        } else {
            PinLock::default()
        };
        Ok(Self {
            matrix,
            lock,
            resolved_pins: HashMap::new(),
        })
    }

    pub fn resolve_pin(
        &mut self,
        reference: &PinReference,
    ) -> Result<Arc<LockedPin>, PinReferenceError> {
        let name = reference.name.clone();
        let Some(pin) = self.matrix.pins.get(&name) else {
            let suggestion = suggest_name(&name, self.matrix.pins.keys().map(String::as_str));
            return Err(PinReferenceError::UnknownPin { name, suggestion });
        };

        let registry = pin.get_registry();
        let runtime = reference
            .runtime
            .clone()
            .unwrap_or(Runtime::with_any_version(registry));
        if runtime.registry != registry {
            let expected = registry.get_runtime_name();
            return Err(PinReferenceError::WrongRuntime {
                name,
                expected,
                actual: runtime,
            });
        }

        let key = (name.clone(), runtime.clone());
        if let Some(locked_pin) = self.resolved_pins.get(&key) {
            return Ok(locked_pin.clone());
        }

        let tree = self.find_locked_tree(&name, pin)?;
        let files = self.read_pin_files(pin)?;
        let matrix_directory = self.matrix.get_base_directory().into();
        let locked_pin = Arc::new(LockedPin::new(
            name,
            pin.clone(),
            runtime,
            tree,
            files,
            matrix_directory,
        ));
        self.resolved_pins.insert(key, locked_pin.clone());
        Ok(locked_pin)
    }

    /// Returns the tree of `pin` in the lock. Only a `latest` pin may have none.
    fn find_locked_tree(
        &self,
        name: &str,
        pin: &Pin,
    ) -> Result<Option<DependencyTree>, PinReferenceError> {
        match self.lock.pins.get(name) {
            Some(tree) if tree.is_resolved_from(&pin.packages) => Ok(Some(tree.clone())),
            _ if pin.is_latest() => Ok(None),
            outdated_tree => Err(PinReferenceError::OutdatedLock {
                name: name.into(),
                locked: outdated_tree.map_or("nothing".into(), |tree| tree.requested.join(", ")),
                requested: pin
                    .packages
                    .iter()
                    .map(ToString::to_string)
                    .collect::<Vec<_>>()
                    .join(", "),
            }),
        }
    }

    /// Returns the name and contents of each of the pin's `files`.
    fn read_pin_files(&self, pin: &Pin) -> Result<Vec<(String, Vec<u8>)>, PinReferenceError> {
        let mut files = Vec::new();
        for path in &pin.files {
            let name = path
                .file_name()
                .ok_or_else(|| PinReferenceError::MissingFileName { path: path.clone() })?;
            let contents =
                mcproof_wire::support::text::read_bytes(&self.matrix.resolve_path(path))?;
            files.push((name.to_string_lossy().into_owned(), contents));
        }
        Ok(files)
    }
}
