//! The rules of each MCP revision, as tables and pure functions: features, methods, headers and
//! message shapes.

pub mod era;
pub mod extension;
pub mod headers;
pub mod meta;
pub mod method;
pub mod revision;
pub mod shape;
