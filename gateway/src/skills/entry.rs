//! One skill's entry as clients receive it, and the validation that applies to local and remote
//! skills alike.

use std::collections::HashSet;
use std::sync::{Arc, LazyLock};

use mcproof_wire::support::text::encode_hex;
use mcproof_wire::{RawJson, RawObject};
use regex::Regex;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use unicode_normalization::UnicodeNormalization;

use super::error::{ManifestFileError, SkillError};
use super::limits::{MAX_NAME_CHARACTERS, MAX_SKILL_BYTES, MAX_SKILL_FILES};
use super::uri::{
    ENTRY_FILE, SkillLocation, build_remote_uri, list_enclosing_entry_uris, percent_decode,
};

/// One file in a skill's manifest.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
pub struct ManifestFile {
    pub uri: String,
    pub digest: String,
    pub size: u64,
}

impl ManifestFile {
    pub fn new(uri: String, bytes: &[u8]) -> Self {
        Self {
            uri,
            digest: compute_digest(bytes),
            size: bytes.len() as u64,
        }
    }

    pub fn matches_content(&self, bytes: &[u8]) -> bool {
        self.size == bytes.len() as u64 && self.digest == compute_digest(bytes)
    }
}

fn compute_digest(bytes: &[u8]) -> String {
    format!("sha256:{}", encode_hex(&Sha256::digest(bytes)))
}

fn is_valid_digest(digest: &str) -> bool {
    let Some(hex) = digest.strip_prefix("sha256:") else {
        return false;
    };
    hex.len() == 64
        && hex
            .bytes()
            .all(|digit| matches!(digit, b'0'..=b'9' | b'a'..=b'f'))
}

/// The skills of one server, or the local skills.
#[derive(Default)]
pub struct SourceSkills {
    pub skills: Vec<Arc<Skill>>,
    /// One message for each skill that is omitted.
    pub problems: Vec<String>,
}

/// A valid skill.
#[derive(Debug)]
pub struct Skill {
    /// The URI of its `SKILL.md` at the gateway.
    pub uri: String,
    /// The object that `skills/list` and `skills/get` return.
    pub entry: RawJson,
    /// `None` for a dynamic skill, whose server generates the files when they are read.
    pub manifest: Option<Vec<ManifestFile>>,
}

impl Skill {
    pub fn from_local_files(
        uri: String,
        frontmatter: RawJson,
        manifest: Vec<ManifestFile>,
    ) -> Result<Self, SkillError> {
        let entry = RawObject::default()
            .with("uri", RawJson::from_value(&uri))
            .with("frontmatter", frontmatter);
        Self::new(
            uri,
            entry.with("resources", RawJson::from_value(&manifest)),
            Some(manifest),
        )
    }

    /// Converts a server's entry. Every URI is moved into the namespace of `server`, and nothing
    /// else changes.
    pub fn from_server_entry(server: &str, entry: &RawJson) -> Result<Self, SkillError> {
        let (entry, uri) = rewrite_uri(server, entry)?;
        let resources = entry.get("resources").cloned().unwrap_or(RawJson::NULL);
        if resources.is_string("dynamic") {
            return Self::new(uri, entry, None);
        }

        let mut files = Vec::new();
        for file in resources.to_array().ok_or(SkillError::InvalidResources)? {
            let (file, _) = rewrite_uri(server, &file)?;
            files.push(file.into());
        }
        let files = RawJson::from_items(files);
        let manifest = files
            .parse_as()
            .map_err(|_| SkillError::IncompleteManifestFile)?;
        Self::new(uri, entry.with("resources", files), Some(manifest))
    }

    fn new(
        uri: String,
        entry: RawObject,
        manifest: Option<Vec<ManifestFile>>,
    ) -> Result<Self, SkillError> {
        let directory_uri = uri
            .strip_suffix(ENTRY_FILE)
            .ok_or(SkillError::InvalidEntryUri)?;
        if list_enclosing_entry_uris(&uri).next().as_ref() != Some(&uri) {
            return Err(SkillError::InvalidEntryUri);
        }

        check_frontmatter(
            &entry.get_object("frontmatter").unwrap_or_default(),
            directory_uri,
        )?;
        if let Some(files) = &manifest {
            check_manifest(files, &uri, directory_uri)?;
        }
        Ok(Self {
            uri,
            entry: entry.into(),
            manifest,
        })
    }
}

/// Returns `object` with its `uri` moved into the namespace of `server`, and that new URI.
fn rewrite_uri(server: &str, object: &RawJson) -> Result<(RawObject, String), SkillError> {
    let members = object.to_object().unwrap_or_default();
    let server_uri = members.get_str("uri").ok_or(SkillError::MissingUri)?;
    let uri = build_remote_uri(server, &server_uri)
        .ok_or_else(|| SkillError::UnsafeUri(server_uri.to_string()))?;
    Ok((members.with("uri", RawJson::from_value(&uri)), uri))
}

/// Checks `name` and `description`. `directory_uri` ends in `/`.
fn check_frontmatter(frontmatter: &RawObject, directory_uri: &str) -> Result<(), SkillError> {
    static NAME_PATTERN: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"^[\p{Ll}\p{Lm}\p{Lo}\p{N}]+(-[\p{Ll}\p{Lm}\p{Lo}\p{N}]+)*$")
            .expect("the pattern is valid")
    });
    let require_text = |key| {
        frontmatter
            .get_str(key)
            .filter(|text| !text.trim().is_empty())
            .ok_or(SkillError::MissingField(key))
    };

    let name: String = require_text("name")?.nfkc().collect();
    require_text("description")?;
    if name.chars().count() > MAX_NAME_CHARACTERS || !NAME_PATTERN.is_match(&name) {
        return Err(SkillError::InvalidName(name));
    }

    let directory = directory_uri
        .rsplit('/')
        .nth(1)
        .and_then(percent_decode)
        .unwrap_or_default();
    if !directory.nfkc().eq(name.chars()) {
        return Err(SkillError::NameMismatch { name, directory });
    }
    Ok(())
}

fn check_manifest(
    files: &[ManifestFile],
    entry_uri: &str,
    directory_uri: &str,
) -> Result<(), SkillError> {
    let total_bytes = files
        .iter()
        .fold(0, |total, file| file.size.saturating_add(total));
    check_limits(files.len(), total_bytes)?;

    let mut seen_paths = HashSet::new();
    for file in files {
        check_manifest_file(file, directory_uri, &mut seen_paths).map_err(|problem| {
            SkillError::InvalidManifestFile {
                uri: file.uri.clone(),
                problem,
            }
        })?;
    }

    if !files.iter().any(|file| file.uri == entry_uri) {
        return Err(SkillError::EntryFileNotInManifest);
    }
    Ok(())
}

/// Checks `file`, and adds its path to `seen_paths`.
fn check_manifest_file(
    file: &ManifestFile,
    directory_uri: &str,
    seen_paths: &mut HashSet<String>,
) -> Result<(), ManifestFileError> {
    let path = file
        .uri
        .strip_prefix(directory_uri)
        .and_then(percent_decode)
        .ok_or(ManifestFileError::OutsideSkill)?;
    if SkillLocation::parse(&file.uri).is_none() {
        return Err(ManifestFileError::UnsafeName);
    }
    if !is_valid_digest(&file.digest) {
        return Err(ManifestFileError::InvalidDigest);
    }

    let is_new = seen_paths.insert(path);
    if is_new {
        Ok(())
    } else {
        Err(ManifestFileError::Duplicate)
    }
}

pub fn check_limits(file_count: usize, total_bytes: u64) -> Result<(), SkillError> {
    if file_count > MAX_SKILL_FILES || total_bytes > MAX_SKILL_BYTES {
        return Err(SkillError::TooLarge);
    }
    Ok(())
}
