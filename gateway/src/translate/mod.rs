//! The rewrites that let a client and a server of different revisions understand each other.
//!
//! Everything else in a payload is forwarded byte for byte. docs/gateway-behaviour.md lists each
//! rewrite.

mod content;
mod edit;
pub mod input;
pub mod request;
pub mod result;
pub mod tool;

pub use self::content::build_text_block;
pub use self::edit::remove_meta;
