//! Skills from the state directory and from the servers. Each source has its own URI namespace.
//!
//! [`SkillRegistry`] keeps the entries that clients last received, because a file is served only if
//! it matches the manifest in its entry.

mod content;
mod entry;
mod error;
mod files;
mod frontmatter;
mod limits;
mod local;
mod registry;
pub mod uri;

pub use self::content::{FileVerifier, build_content_item};
pub use self::entry::Skill;
pub use self::error::SkillError;
pub use self::registry::{SkillIndex, SkillRegistry};
