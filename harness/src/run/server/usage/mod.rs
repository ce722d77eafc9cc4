//! Reads the memory, descriptors, threads and child processes that a server uses.

mod guard;
mod process_tree;
mod resource;

pub use self::guard::UsageGuard;
pub use self::process_tree::{ProcessTree, UnreadableError};
#[cfg(test)]
pub use self::resource::Runtime;
pub use self::resource::{KIB, MIB, Resource, Usage};
