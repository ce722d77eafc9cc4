//! Loads and validates YAML: the embedded requirements and checks, and the files that users write.
//!
//! Every loader returns a [`LoadError`]. Each file format has its own error enum for the reasons
//! why a file is invalid. To report one at a node of a file, with the source line and a caret, call
//! [`source_map::SourceMap::create_error`] or [`create_error_in_file`].

mod applicability;
pub mod baseline;
pub mod baseline_editor;
pub mod catalogue;
pub mod check_definition;
pub(crate) mod client_scenarios;
pub mod command_test;
mod connection_kind;
mod error;
pub(crate) mod expectation;
mod files;
mod format;
mod glob;
pub mod hints;
pub mod host_test;
mod location;
pub mod matrix;
pub mod official;
mod pattern;
pub mod pin;
pub mod requirements;
pub mod sdks;
pub mod shorthand;
pub mod snapshots;
pub mod source_map;
pub mod steps;
mod suggestion;
pub mod timeout;
pub mod user_tests;
mod yaml;

pub use self::error::{Cause, LoadError};
pub use self::files::{create_error_in_file, read_yaml};
use self::files::{is_inside_directory, require_allowed_path};
pub use self::format::Format;
pub use self::glob::{GlobError, compile_glob};
pub use self::location::SourceLocation;
pub use self::suggestion::suggest_name;
pub use self::yaml::parse_yaml;
