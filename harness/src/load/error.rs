//! The errors of loading a file, and how an error at a position in a file is displayed.

use std::error::Error;
use std::io;
use std::path::PathBuf;

use super::location::SourceLocation;

/// The reason why a file is invalid. Each file format defines its own error enum for it.
pub type Cause = Box<dyn Error + Send + Sync>;

/// An error in loading a file. The message includes every cause, so it is complete without
/// [`Error::source`].
#[derive(Debug, thiserror::Error)]
pub enum LoadError {
    /// The file cannot be read as text. The message of the I/O error names the file.
    #[error(transparent)]
    Read(#[from] io::Error),

    #[error("cannot read {}: {cause}", path.display())]
    UnreadablePath { path: PathBuf, cause: io::Error },

    /// The content is invalid at `location`. The message ends with the source line and a caret.
    #[error("{}", format_located_error(location, cause, help.as_deref()))]
    Invalid {
        location: Box<SourceLocation>,
        cause: Cause,
        help: Option<String>,
    },

    /// The content is invalid, and no single line is responsible.
    #[error("{file}: {}", format_cause_chain(cause))]
    InvalidFile { file: String, cause: Cause },

    #[error(
        "{} is outside the test's directory and the current directory; copy it into one of them, or run mcproof \
         from a directory that contains it",
        path.display()
    )]
    PathNotAllowed { path: PathBuf },

    #[error("there is no baseline {}; --update-baseline writes it", path.display())]
    MissingBaseline { path: PathBuf },

    #[error("{} contains no .yaml or .yml file", directory.display())]
    NoTestFiles { directory: PathBuf },

    #[error("{} is nested more than {max_depth} directories deep", directory.display())]
    DirectoryTooDeep {
        directory: PathBuf,
        max_depth: usize,
    },
}

impl LoadError {
    /// Creates an error at `location`. For a node of a YAML file, use
    /// [`super::source_map::SourceMap::create_error`].
    pub fn at(location: SourceLocation, cause: impl Into<Cause>) -> Self {
        Self::Invalid {
            location: Box::new(location),
            cause: cause.into(),
            help: None,
        }
    }

    /// Creates an error about `file` as a whole.
    pub fn in_file(file: impl Into<String>, cause: impl Into<Cause>) -> Self {
        Self::InvalidFile {
            file: file.into(),
            cause: cause.into(),
        }
    }

    /// Creates an error at the position where parsing `text`, the content of `file`, failed with
    /// `error`.
    pub fn from_json_error(file: &str, text: &str, error: serde_json::Error) -> Self {
        let is_position_known = error.line() > 0;
        if !is_position_known {
            return Self::in_file(file, error);
        }
        Self::at(
            SourceLocation::from_line(file, text, error.line(), Some(error.column().max(1))),
            error,
        )
    }
}

fn iter_causes(cause: &Cause) -> impl Iterator<Item = &(dyn Error + 'static)> {
    let outermost: &(dyn Error + 'static) = cause.as_ref();
    std::iter::successors(Some(outermost), |&error| error.source())
}

fn format_cause_chain(cause: &Cause) -> String {
    iter_causes(cause)
        .map(ToString::to_string)
        .collect::<Vec<_>>()
        .join(": ")
}

fn format_located_error(location: &SourceLocation, cause: &Cause, help: Option<&str>) -> String {
    let message = format_cause_chain(cause);

    // For an error in an included file or a table, only the innermost source line is shown.
    let has_inner_location = iter_causes(cause)
        .any(|error| matches!(error.downcast_ref(), Some(LoadError::Invalid { .. })));
    if has_inner_location {
        return format!("{location}: {message}");
    }

    let rendered = location.render_error(&message);
    match help {
        Some(help) => format!("{rendered}\nhelp: {help}"),
        None => rendered,
    }
}
