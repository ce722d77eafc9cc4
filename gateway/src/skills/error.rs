//! Why a skill, or one of its files, is not served.

use std::io;

use mcproof_wire::support::text::truncate;

use super::frontmatter::FrontmatterError;
use super::limits::{MAX_DIRECTORIES, MAX_NAME_CHARACTERS, MAX_SKILL_BYTES, MAX_SKILL_FILES};
use super::uri::MAX_PATH_SEGMENTS;

/// The maximum length of a skill's name that an error message quotes.
const MAX_NAME_BYTES: usize = 100;
/// The maximum length of a skill's URI that an error message quotes.
pub const MAX_URI_BYTES: usize = 200;

#[derive(Debug, thiserror::Error)]
pub enum SkillError {
    #[error(transparent)]
    Frontmatter(#[from] FrontmatterError),
    #[error("its frontmatter needs a `{0}` that is text")]
    MissingField(&'static str),
    #[error(
        "its name `{}` must be up to {MAX_NAME_CHARACTERS} lower-case letters and digits, with single hyphens inside",
        truncate(.0, MAX_NAME_BYTES)
    )]
    InvalidName(String),
    #[error("its name `{name}` must be the name of its directory, `{}`", truncate(.directory, MAX_NAME_BYTES))]
    NameMismatch { name: String, directory: String },
    #[error("it has over {MAX_SKILL_FILES} files or {} MiB, which is the limit for one skill", MAX_SKILL_BYTES >> 20)]
    TooLarge,

    #[error("a `uri` is missing")]
    MissingUri,
    #[error("{} is not a URI with a safe path", truncate(.0, MAX_URI_BYTES))]
    UnsafeUri(String),
    #[error("its URI does not end in /NAME/SKILL.md")]
    InvalidEntryUri,
    #[error("its `resources` is neither a list of files nor \"dynamic\"")]
    InvalidResources,
    #[error("a file in its manifest has no `digest`, or no integer `size`")]
    IncompleteManifestFile,
    #[error("{} {problem}", truncate(.uri, MAX_URI_BYTES))]
    InvalidManifestFile {
        uri: String,
        problem: ManifestFileError,
    },
    #[error("its manifest lacks SKILL.md")]
    EntryFileNotInManifest,
    #[error("an earlier entry has the same URI")]
    DuplicateUri,

    #[error("there is no such local skill")]
    NotFound,
    #[error("it has no file named SKILL.md (the name is case-sensitive)")]
    NoEntryFile,
    #[error(
        "it has over {MAX_DIRECTORIES} directories, or a path of over {MAX_PATH_SEGMENTS} segments"
    )]
    TooManyDirectories,
    #[error("`{0}` is not a regular file")]
    NotRegularFile(String),
    #[error(
        "`{0}` is a link that is absolute or leads out of its directory; put a copy there instead"
    )]
    EscapingLink(String),
    #[error("cannot read `{path}`: {error}")]
    Read { path: String, error: io::Error },

    #[error("it is not a skill URI of this gateway; skills/list returns the valid URIs")]
    UnknownUri,
    #[error("its server has no skills")]
    UnsupportedByServer,
    #[error("its server returned a skill with another URI")]
    WrongSkill,
    /// The server returned an "invalid params" error with this message.
    #[error("{message}")]
    RejectedByServer { message: String },

    #[error("its size or digest is not the one in the manifest")]
    ContentMismatch,
    #[error("its server did not return exactly one file")]
    WrongContentCount,
    #[error("its `blob` is not base64")]
    InvalidBlob,
    #[error("its server returned neither `text` nor `blob`")]
    MissingContent,
}

/// What is wrong with one file of a manifest. The message follows the file's URI.
#[derive(Debug, thiserror::Error)]
pub enum ManifestFileError {
    #[error("is outside the skill")]
    OutsideSkill,
    #[error("has a name that is not safe in a URI")]
    UnsafeName,
    #[error("has no SHA-256 digest")]
    InvalidDigest,
    #[error("is in the manifest twice")]
    Duplicate,
}
