//! A pin with its runtime and dependency tree, and its installation.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use tokio::sync::OnceCell;

use super::error::{PinError, write_file};
use super::installed_pin::InstalledPin;
use super::installer::InstallerError;
use super::runtime::{Interpreter, find_interpreter};
use super::tree::{DependencyTree, HashMismatch};
use super::{cache, npm, pypi};
use crate::hash::compute_sha256;
use crate::load::pin::{Package, Pin, Registry, Runtime};
use crate::report::Provenance;

/// Returns the current dependency tree of `packages` in the user's registry. `matrix_directory` may
/// hold an `.npmrc`.
pub async fn resolve_tree(
    packages: &[Package],
    matrix_directory: &Path,
) -> Result<DependencyTree, PinError> {
    let registry = packages[0].registry;
    let interpreter = find_interpreter(&Runtime::with_any_version(registry), None).await?;
    let directory = crate::temporary::create_temporary_directory()?;

    let tree = match registry {
        Registry::Npm => {
            npm::resolve_tree(&interpreter, directory.path(), matrix_directory, packages).await?
        }
        Registry::Pypi => pypi::resolve_tree(&interpreter, directory.path(), packages).await?,
    };
    tree.validate()?;
    Ok(tree)
}

/// A pin on one runtime. The jobs that share it install it only once.
#[derive(Debug)]
pub struct LockedPin {
    pub name: String,
    pub pin: Pin,
    runtime: Runtime,
    /// `None` for a `latest` pin, whose tree is resolved at installation.
    locked_tree: Option<DependencyTree>,
    /// The name and contents of each of the pin's `files`.
    files: Vec<(String, Vec<u8>)>,
    matrix_directory: PathBuf,
    installed: OnceCell<Result<InstalledPin, Arc<PinError>>>,
}

impl LockedPin {
    pub fn new(
        name: String,
        pin: Pin,
        runtime: Runtime,
        locked_tree: Option<DependencyTree>,
        files: Vec<(String, Vec<u8>)>,
        matrix_directory: PathBuf,
    ) -> Self {
        Self {
            name,
            pin,
            runtime,
            locked_tree,
            files,
            matrix_directory,
            installed: OnceCell::new(),
        }
    }

    /// Returns a copy that installs `tree` instead, such as the tree from before an upgrade.
    pub fn with_tree(&self, tree: DependencyTree) -> Self {
        Self::new(
            self.name.clone(),
            self.pin.clone(),
            self.runtime.clone(),
            Some(tree),
            self.files.clone(),
            self.matrix_directory.clone(),
        )
    }

    /// Installs the pin on the first call. Later calls return the same result.
    pub async fn install(&self) -> Result<&InstalledPin, Arc<PinError>> {
        let result = self
            .installed
            .get_or_init(async || self.install_into_cache().await.map_err(Arc::new))
            .await;
        result.as_ref().map_err(Arc::clone)
    }

    async fn install_into_cache(&self) -> Result<InstalledPin, PinError> {
        let min_version = self
            .locked_tree
            .as_ref()
            .and_then(|tree| tree.oldest_python.as_deref());
        let interpreter = find_interpreter(&self.runtime, min_version).await?;
        let tree = match &self.locked_tree {
            Some(tree) => tree.clone(),
            None => resolve_tree(&self.pin.packages, &self.matrix_directory).await?,
        };

        // Without install scripts, an npm tree is the same for every Node. A Python environment is
        // tied to one interpreter, which is therefore part of the key.
        let python = (tree.registry == Registry::Pypi)
            .then_some((&interpreter.program, &interpreter.version));
        let key = compute_sha256(&serde_json::to_string(&(
            tree.compute_digest(),
            python,
            &self.files,
        ))?);
        let directory = cache::get_or_install(&key, async |directory| {
            self.install_tree(&interpreter, &tree, directory).await
        })
        .await?;

        let sdk = match &self.pin.sdk {
            Some(name) => Some(
                tree.find_package(name)
                    .ok_or_else(|| PinError::MissingSdk { name: name.clone() })?,
            ),
            None => tree.find_official_sdk(),
        };
        let provenance = Provenance {
            package: tree.requested[0].clone(),
            sdk,
            runtime: self.runtime.to_string(),
            runtime_version: Some(interpreter.version.clone()),
            dependency_tree_hash: tree.compute_digest(),
        };
        Ok(InstalledPin {
            directory,
            interpreter,
            tree,
            provenance,
        })
    }

    async fn install_tree(
        &self,
        interpreter: &Interpreter,
        tree: &DependencyTree,
        directory: &Path,
    ) -> Result<(), PinError> {
        for (name, contents) in &self.files {
            write_file(&directory.join(name), contents)?;
        }

        let result = match tree.registry {
            Registry::Npm => {
                npm::install_tree(interpreter, directory, &self.matrix_directory, tree).await
            }
            Registry::Pypi => pypi::install_tree(interpreter, directory, tree).await,
        };

        if let Err(PinError::Installer(InstallerError::Failed { stderr, .. })) = &result
            && let Some(HashMismatch {
                package,
                expected,
                actual,
            }) = tree.find_hash_mismatch(stderr)
        {
            return Err(PinError::HashMismatch {
                package,
                expected,
                actual,
            });
        }
        result
    }
}
