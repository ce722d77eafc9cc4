//! The settings of the omcp features: attested admission and audit records.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::duration::Milliseconds;
use super::state::Profile;

/// Whether a server that fails admission is blocked, or is used with a warning.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Posture {
    #[default]
    DenyByDefault,
    Permissive,
}

/// `gateway.attestation`.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct AttestationSettings {
    pub trust_root: PathBuf,
    pub required_clearance: String,
    #[serde(default)]
    pub posture: Posture,
    #[serde(rename = "recheckMs")]
    pub recheck_interval: Option<Milliseconds>,
}

/// `attestation` in a server's entry.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct ServerAttestation {
    pub tools: Option<BTreeSet<String>>,
    pub file: Option<PathBuf>,
    pub required_clearance: Option<String>,
}

/// `gateway.audit`.
#[derive(Clone, Debug, Deserialize)]
#[serde(
    untagged,
    expecting = "`audit` must be true, false or the path of a directory"
)]
pub enum AuditSetting {
    Enabled(bool),
    Directory(PathBuf),
}

impl AuditSetting {
    /// Returns the directory of the audit records, even if `setting` turns auditing off.
    pub fn resolve_directory(setting: Option<&Self>, profile: &Profile) -> PathBuf {
        match setting {
            Some(Self::Directory(directory)) => resolve_profile_path(profile, directory),
            _ => profile.data_directory.join("audit"),
        }
    }
}

/// Resolves `path` relative to the profile's file, because a host may start the gateway in any
/// working directory.
pub fn resolve_profile_path(profile: &Profile, path: &Path) -> PathBuf {
    profile.file.parent().unwrap_or(Path::new("")).join(path)
}
