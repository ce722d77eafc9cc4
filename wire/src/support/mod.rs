//! Utilities that do not depend on MCP.

pub mod background;
pub mod file;
pub mod format_version;
pub mod memory_budget;
pub mod pattern;
pub mod redact;
pub mod scalar_string;
pub mod schema;
pub mod state_directory;
pub mod text;
pub mod unique_keys;
