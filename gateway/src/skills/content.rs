//! Verifies the content of a skill's file against its manifest, and formats it for
//! `resources/read`.

use std::sync::Arc;

use base64::Engine;
use base64::engine::general_purpose::{STANDARD, STANDARD_PAD_INDIFFERENT};
use mcproof_wire::{RawJson, RawObject};

use super::entry::{ManifestFile, Skill};
use super::error::SkillError;

/// Checks the content of one file.
pub struct FileVerifier {
    /// The file's entry in each manifest that lists it. It is empty for a file of a dynamic skill.
    manifest_files: Vec<ManifestFile>,
}

impl FileVerifier {
    /// Returns `None` if `uri` is not a file of any of `skills`. A dynamic skill may have any file.
    pub fn new(uri: &str, skills: &[Arc<Skill>]) -> Option<Self> {
        let all_files = skills
            .iter()
            .flat_map(|skill| skill.manifest.iter().flatten());
        let manifest_files: Vec<_> = all_files.filter(|file| file.uri == uri).cloned().collect();

        let has_dynamic_skill = skills.iter().any(|skill| skill.manifest.is_none());
        (has_dynamic_skill || !manifest_files.is_empty()).then_some(Self { manifest_files })
    }

    pub fn verify_bytes(&self, bytes: &[u8]) -> Result<(), SkillError> {
        let is_dynamic = self.manifest_files.is_empty();
        if is_dynamic
            || self
                .manifest_files
                .iter()
                .any(|file| file.matches_content(bytes))
        {
            Ok(())
        } else {
            Err(SkillError::ContentMismatch)
        }
    }

    /// Verifies a server's result for `resources/read`, and returns its only content item. If the
    /// item has both `text` and `blob`, both must match.
    pub fn verify_read_result(&self, result: &RawObject) -> Result<RawObject, SkillError> {
        let items = result
            .get("contents")
            .and_then(RawJson::to_array)
            .unwrap_or_default();
        let [item] = &items[..] else {
            return Err(SkillError::WrongContentCount);
        };
        let item = item.to_object().ok_or(SkillError::WrongContentCount)?;

        let text = item.get_str("text");
        let blob = item.get_str("blob");
        if text.is_none() && blob.is_none() {
            return Err(SkillError::MissingContent);
        }
        if let Some(text) = text {
            self.verify_bytes(text.as_bytes())?;
        }
        if let Some(blob) = blob {
            let bytes = STANDARD_PAD_INDIFFERENT
                .decode(&*blob)
                .map_err(|_| SkillError::InvalidBlob)?;
            self.verify_bytes(&bytes)?;
        }
        Ok(item)
    }
}

/// Builds the item of `contents` for the local file `path`, without its `uri`.
pub fn build_content_item(path: &str, bytes: &[u8]) -> RawObject {
    let text = str::from_utf8(bytes)
        .ok()
        .filter(|text| !text.contains('\0'));
    let extension = path
        .rsplit('.')
        .next()
        .unwrap_or_default()
        .to_ascii_lowercase();
    let mime_type = match extension.as_str() {
        "md" => "text/markdown",
        "html" => "text/html",
        "csv" => "text/csv",
        "json" => "application/json",
        "pdf" => "application/pdf",
        "svg" => "image/svg+xml",
        "png" => "image/png",
        "jpg" | "jpeg" => "image/jpeg",
        _ if text.is_some() => "text/plain",
        _ => "application/octet-stream",
    };

    let item = RawObject::default().with("mimeType", RawJson::from_value(mime_type));
    match text {
        Some(text) => item.with("text", RawJson::from_value(text)),
        None => item.with("blob", RawJson::from_value(&STANDARD.encode(bytes))),
    }
}
