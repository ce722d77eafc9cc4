//! A local snapshot of the MCP registry, and the conversion of its entries to server
//! configurations.
//!
//! Only [`sync`] uses the network. Every value in an entry comes from its publisher, and is
//! untrusted.

mod builder;
mod error;
pub mod import;
mod index;
mod inputs;
mod launcher;
pub mod row;
mod sanitize;
pub mod search;
pub mod snapshot;
pub mod sync;

pub use self::sanitize::sanitize_line;
