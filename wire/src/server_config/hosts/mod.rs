//! Reads the configuration files of MCP hosts, for `gateway import` and for every `--config`.
//!
//! [`HostFile::load`] parses a file and detects its host. [`HostFile::translate`] then passes each
//! entry to that host's module, which rewrites it as a [`TranslatedServer`]. An entry that fails
//! does not affect the others.

// Shared by all hosts.
mod context;
mod detect;
mod entry_builder;
mod error;
mod fields;
mod host;
mod host_file;
mod oauth;
mod paths;
mod server;
mod tool_filter;
mod variables;

// One module for each host, or family of hosts.
mod claude;
mod codex;
mod copilot;
mod editors;
mod gemini;
mod opencode;
mod zed;

pub use self::detect::{HOSTS, UnknownHostError};
pub use self::error::{EntryError, FileError};
pub use self::host::Host;
pub use self::host_file::{HostFile, ProjectSelection, Translation, infer_transport, read_entries};
pub use self::server::{Timeouts, TranslatedServer};
pub use self::tool_filter::ToolFilter;
