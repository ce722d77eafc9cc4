//! The size limits of skills.

/// The maximum number of files in one skill. The Skills extension does not require a host to load
/// more.
pub const MAX_SKILL_FILES: usize = 512;
/// The maximum total size of one skill's files. The Skills extension does not require a host to
/// load more.
pub const MAX_SKILL_BYTES: u64 = 16 * 1024 * 1024;
pub const MAX_NAME_CHARACTERS: usize = 64;
/// The maximum number of directories in one local skill. It also ends a traversal of symbolic links
/// that form a cycle.
pub const MAX_DIRECTORIES: usize = 4 * MAX_SKILL_FILES;
pub const MAX_LOCAL_SKILLS: usize = 100_000;
