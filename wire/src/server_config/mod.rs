//! The `mcpServers` files in which hosts list their servers.
//!
//! A [`ServerEntry`] is one server as written in the file, and [`ServerEntry::resolve_endpoint`]
//! converts it to an endpoint that a client transport can open. [`hosts`] translates each host's
//! file format into such entries.

mod auth;
mod entry;
mod env_file;
pub mod hosts;
pub mod inherited;
mod jsonc;
mod snippet;
mod variables;

pub use self::auth::{AuthConfig, HeaderError, resolve_header};
pub use self::entry::{ServerEntry, ServerEntryError, read_servers};
pub use self::env_file::EnvFileError;
pub use self::jsonc::{ConfigFileError, parse_jsonc};
pub use self::variables::{UnsetVariableError, expand_variables, find_references};
pub use crate::support::scalar_string::ScalarString;
