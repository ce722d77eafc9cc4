//! An installed pin: how to run its programs, on this machine or in an image.

use std::path::{Path, PathBuf};

use indexmap::IndexMap;

use super::runtime::Interpreter;
use super::tree::DependencyTree;
use super::{npm, pypi};
use crate::load::pin::Registry;
use crate::report::Provenance;
use crate::targets::container::{ContainerEngine, ContainerError, Image, ImageBuild};

pub const PIN_DIRECTORY_IN_IMAGE: &str = "/pin";

#[derive(Clone, Debug)]
pub struct InstalledPin {
    /// Holds `node_modules` or a Python environment, and the pin's `files`.
    pub directory: PathBuf,
    pub interpreter: Interpreter,
    pub tree: DependencyTree,
    pub provenance: Provenance,
}

impl InstalledPin {
    /// Returns `command` with its program replaced by the installed one, if it is `node`, `python`
    /// or a program of the pin.
    pub fn resolve_command(&self, command: &[String]) -> Vec<String> {
        let Some((program, arguments)) = command.split_first() else {
            return Vec::new();
        };
        let Some(paths) = self.find_program(program) else {
            return command.to_vec();
        };
        paths
            .iter()
            .map(|path| path.display().to_string())
            .chain(arguments.iter().cloned())
            .collect()
    }

    /// Like [`Self::resolve_command`], for the image of [`Self::build_image`]. It uses the base
    /// image's `node` or `python3`.
    pub fn resolve_command_in_image(&self, command: &[String]) -> Vec<String> {
        let Some((program, arguments)) = command.split_first() else {
            return Vec::new();
        };
        let image_interpreter = match self.tree.registry {
            Registry::Npm => "node",
            Registry::Pypi => "python3",
        };

        let local_path = self
            .find_program(program)
            .and_then(|mut paths| paths.pop())
            .unwrap_or(program.into());
        let is_interpreter =
            program == image_interpreter || program == self.tree.registry.get_runtime_name();
        let mut resolved = if is_interpreter {
            vec![image_interpreter.into()]
        } else if let Ok(script) = local_path.strip_prefix(&self.directory) {
            let script_in_image =
                format!("{PIN_DIRECTORY_IN_IMAGE}/{}", script.display()).replace('\\', "/");
            vec![image_interpreter.into(), script_in_image]
        } else {
            vec![program.clone()]
        };
        resolved.extend_from_slice(arguments);
        resolved
    }

    /// Returns the paths that start the program `name`: an executable, or an interpreter and a
    /// script.
    fn find_program(&self, name: &str) -> Option<Vec<PathBuf>> {
        match self.tree.registry {
            Registry::Npm => {
                npm::find_program(&self.interpreter, &self.directory, &self.tree, name)
            }
            Registry::Pypi => {
                pypi::find_program(&self.directory, name).map(|program| vec![program])
            }
        }
    }

    /// Returns the variables for the pin's programs. A separate `home` keeps the user's settings
    /// and the server's files apart.
    pub fn build_environment(&self, home: &Path) -> IndexMap<String, String> {
        let home = home.display().to_string();
        IndexMap::from([
            ("PATH".into(), self.interpreter.build_search_path()),
            ("HOME".into(), home.clone()),
            ("USERPROFILE".into(), home),
        ])
    }

    /// Returns `base` with a copy of this installation, so that the hashes stay valid and the build
    /// needs no network.
    pub async fn build_image(
        &self,
        engine: &ContainerEngine,
        base: &Image,
    ) -> Result<Image, ContainerError> {
        let mut env = vec![("HOME", "/tmp".to_owned())];
        if self.tree.registry == Registry::Pypi {
            let minor_version = self
                .interpreter
                .version
                .split('.')
                .take(2)
                .collect::<Vec<_>>()
                .join(".");
            env.push((
                "PYTHONPATH",
                format!("{PIN_DIRECTORY_IN_IMAGE}/venv/lib/python{minor_version}/site-packages"),
            ));
        }

        // The name of a cache directory is a hash of its contents.
        let content_key = self
            .directory
            .file_name()
            .unwrap_or_default()
            .to_string_lossy();
        let build = ImageBuild {
            base,
            source_directory: &self.directory,
            content_key: &content_key,
            destination: PIN_DIRECTORY_IN_IMAGE,
            env: &env,
        };
        engine.build_image(&build).await
    }
}
