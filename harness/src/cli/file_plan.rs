//! The files that a command reads and writes. They are compared before any server starts, so that
//! no output replaces an input, another output, or a file of another kind.

use std::collections::{HashMap, HashSet};
use std::io;
use std::path::{Path, PathBuf};

use mcproof_wire::support::file::{FileId, resolve_path};

use super::file_kind::{Contents, FileKind};
use super::output::is_append_only_destination;
use super::report_files::NamedFiles;

#[derive(Debug, thiserror::Error)]
pub enum FileConflict {
    #[error(
        "the {output} would overwrite {path}, which is an input of this command; choose another \
         path"
    )]
    Input { output: String, path: PathBuf },
    #[error(
        "the {output} would overwrite the {other_output}: both are written to {path}; choose \
         another path"
    )]
    Output {
        output: String,
        other_output: String,
        path: PathBuf,
    },
    #[error(
        "the {kind} would overwrite {path}, which is another kind of file; choose another path, \
         or delete it"
    )]
    OtherKind { kind: FileKind, path: PathBuf },
    #[error("the {kind} cannot be written to {path}, which is a directory; name a file")]
    Directory { kind: FileKind, path: PathBuf },
    #[error("the {kind} would overwrite {path}, which cannot be read")]
    Unreadable {
        kind: FileKind,
        path: PathBuf,
        source: io::Error,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Output {
    /// The command discards what the file holds.
    Replaced(FileKind),
    /// The command parses the file first, which rejects any other kind. The string is its name in
    /// errors.
    Updated(&'static str),
}

impl Output {
    fn get_name(self) -> String {
        match self {
            Self::Replaced(kind) => kind.to_string(),
            Self::Updated(name) => name.to_owned(),
        }
    }
}

#[derive(Debug, Default)]
pub struct FilePlan {
    inputs: Vec<PathBuf>,
    outputs: Vec<(PathBuf, Output)>,
}

impl FilePlan {
    /// Adds an input, which need not exist. Each existing file on the command line is an input
    /// without this call.
    pub fn add_input(&mut self, path: &Path) {
        self.inputs.push(path.to_owned());
    }

    pub fn add_output(&mut self, path: &Path, kind: FileKind) {
        self.outputs.push((path.to_owned(), Output::Replaced(kind)));
    }

    /// Adds a file that the command parses, and may write back. `name` is its kind, such as
    /// "baseline".
    pub fn add_updated_file(&mut self, path: &Path, name: &'static str) {
        self.outputs.push((path.to_owned(), Output::Updated(name)));
    }

    pub fn validate(&self) -> Result<(), FileConflict> {
        let command_line = NamedFiles::read_command_line();
        let input_paths = self.inputs.iter().chain(command_line.list_input_files());
        let inputs: HashSet<_> = input_paths.map(|path| FileId::new(path)).collect();
        let mut outputs = HashMap::new();

        for (path, output) in self
            .outputs
            .iter()
            .filter(|(path, _)| !is_append_only_destination(path))
        {
            let id = FileId::new(path);

            let is_merge =
                command_line.is_report_command && *output == Output::Replaced(FileKind::SavedRun);
            if inputs.contains(&id) && !is_merge {
                return Err(FileConflict::Input {
                    output: output.get_name(),
                    path: path.clone(),
                });
            }

            // Outputs of one kind may share a file, as the targets of a matrix share a baseline.
            let first_output = *outputs.entry(id).or_insert(*output);
            if first_output != *output {
                let other_output = output.get_name();
                return Err(FileConflict::Output {
                    output: first_output.get_name(),
                    other_output,
                    path: path.clone(),
                });
            }
        }

        for (path, output) in self
            .outputs
            .iter()
            .filter(|(path, _)| !is_append_only_destination(path))
        {
            if let Output::Replaced(kind) = output {
                require_replaceable(path, *kind)?;
            }
        }
        Ok(())
    }
}

fn require_replaceable(path: &Path, kind: FileKind) -> Result<(), FileConflict> {
    // If `path` cannot be resolved, the later write fails too, and reports the cause.
    let Ok(target) = resolve_path(path) else {
        return Ok(());
    };

    let path = path.to_owned();
    if target.is_dir() || path.to_string_lossy().ends_with(std::path::is_separator) {
        return Err(FileConflict::Directory { kind, path });
    }

    match kind.classify_file(&target) {
        Ok(Contents::Empty | Contents::SameKind) => Ok(()),
        Ok(Contents::OtherKind) => Err(FileConflict::OtherKind { kind, path }),
        Err(_) if !target.exists() => Ok(()),
        Err(source) => Err(FileConflict::Unreadable { kind, path, source }),
    }
}
