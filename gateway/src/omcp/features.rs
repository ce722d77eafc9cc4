//! Applies the omcp settings at startup: loads the trust root, starts the audit writer, and
//! configures each server.

use std::collections::HashMap;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use mcproof_wire::server_config::{ConfigFileError, parse_jsonc};
use mcproof_wire::support::text::read_text;
use serde_json::{Map, Value, json};

use super::admission::{AdmissionController, AdmissionPolicy};
use super::attestation::FEATURE_NAME;
use super::trust_root::{InvalidKeyError, TrustRoot, UnknownLevelError};
use crate::audit::record::CANONICAL_FORM_VERSION;
use crate::audit::writer::AuditWriter;
use crate::config::Config;
use crate::config::mode::{
    CompatibilityMode, FeatureDisabledError, InvalidModeError, MODE_VARIABLE,
};
use crate::config::omcp::{
    AttestationSettings, AuditSetting, Posture, ServerAttestation, resolve_profile_path,
};
use crate::config::state::Profile;

/// The name of the experimental capability. omcp does not define one.
const CAPABILITY_NAME: &str = "mcproof/omcp";
const DEFAULT_RECHECK_INTERVAL: Duration = Duration::from_secs(60 * 60);

#[derive(Debug, thiserror::Error)]
pub enum OmcpSettingsError {
    #[error("{MODE_VARIABLE}: {0}")]
    InvalidModeVariable(InvalidModeError),
    #[error("{} requires attestation, but {conflict}. Set that to `no`, or remove `gateway.attestation`", .file.display())]
    AdmissionDisabled {
        file: PathBuf,
        conflict: FeatureDisabledError,
    },
    #[error("`trustRoot`: {0}")]
    ReadTrustRoot(io::Error),
    #[error(transparent)]
    ParseTrustRoot(ConfigFileError),
    #[error("{}: {error}", .file.display())]
    InvalidTrustRoot {
        file: PathBuf,
        error: InvalidKeyError,
    },
    #[error("cannot start the audit writer thread: {0}")]
    StartAuditWriter(io::Error),
    #[error("{}: server `{server}`: its `attestation` needs a trust root; add `gateway.attestation`", .file.display())]
    MissingTrustRoot { file: PathBuf, server: String },
    #[error("{}: server `{server}`: `requiredClearance`: {error}", .file.display())]
    UnknownClearance {
        file: PathBuf,
        server: String,
        error: UnknownLevelError,
    },
}

/// The omcp features that are enabled.
pub struct OmcpFeatures {
    /// `None` if admission is off.
    posture: Option<Posture>,
    pub audit_writer: Option<AuditWriter>,
    /// By server name.
    controllers: HashMap<String, AdmissionController>,
}

impl OmcpFeatures {
    /// Creates a controller for each enabled server, and adds its tool allowlist to its policy in
    /// `config`. `mode_flag` is the value of `--compatibility-mode`.
    pub fn configure(
        config: &mut Config,
        profile: &Profile,
        mode_flag: Option<CompatibilityMode>,
    ) -> Result<Self, OmcpSettingsError> {
        let settings = &config.settings;
        let explicit_mode = mode_flag.or(settings.compatibility_mode);
        let mode = CompatibilityMode::resolve(explicit_mode, std::env::var_os(MODE_VARIABLE))
            .map_err(OmcpSettingsError::InvalidModeVariable)?;
        let defaults = AdmissionDefaults::load(settings.attestation.as_ref(), mode, profile)?;
        let audit_writer = start_audit_writer(settings.audit.as_ref(), mode, profile)?;

        let mut controllers = HashMap::new();
        for server in config
            .servers
            .iter_mut()
            .filter(|server| !server.options.disabled)
        {
            let attestation = server.options.attestation.take();
            if attestation.is_some() && settings.attestation.is_none() {
                let file = profile.file.clone();
                return Err(OmcpSettingsError::MissingTrustRoot {
                    file,
                    server: server.name.clone(),
                });
            }

            let attestation = attestation.unwrap_or_default();
            let policy = match &defaults {
                Some(defaults) => {
                    Some(defaults.build_policy(&server.name, &attestation, profile)?)
                }
                None => None,
            };

            // The allowlist also applies in compatibility mode, so that an environment variable
            // cannot expose more tools.
            if settings.attestation.is_some() {
                if attestation.tools.is_none() {
                    let location = format!("{}: server `{}`", profile.file.display(), server.name);
                    tracing::warn!(
                        "{location}: no tool is allowed; name them in its `attestation.tools`"
                    );
                }
                server
                    .policy
                    .set_admitted_tools(attestation.tools.unwrap_or_default());
            }

            let controller =
                AdmissionController::new(&server.name, mode, policy, audit_writer.clone());
            controllers.insert(server.name.clone(), controller);
        }

        let posture = defaults.map(|defaults| defaults.settings.posture);
        Ok(Self {
            posture,
            audit_writer,
            controllers,
        })
    }

    pub fn take_controller(&mut self, server_name: &str) -> AdmissionController {
        self.controllers
            .remove(server_name)
            .expect("`configure` creates a controller for each enabled server")
    }

    /// Builds the gateway's `experimental` capability. Returns `None` if no feature is enabled.
    pub fn build_capability(&self) -> Option<Value> {
        let mut features = Map::new();
        if let Some(posture) = self.posture {
            features.insert("admission".into(), json!(posture));
        }
        if self.audit_writer.is_some() {
            features.insert("audit".into(), CANONICAL_FORM_VERSION.into());
        }
        (!features.is_empty()).then(|| json!({CAPABILITY_NAME: features}))
    }
}

/// The admission settings that all servers share.
struct AdmissionDefaults<'a> {
    settings: &'a AttestationSettings,
    trust_root: Arc<TrustRoot>,
}

impl<'a> AdmissionDefaults<'a> {
    /// Reads the trust root. Returns `None` if admission is not configured, or if `mode` turns it
    /// off.
    fn load(
        settings: Option<&'a AttestationSettings>,
        mode: CompatibilityMode,
        profile: &Profile,
    ) -> Result<Option<Self>, OmcpSettingsError> {
        let Some(settings) = settings else {
            return Ok(None);
        };

        if mode == CompatibilityMode::Plain {
            if settings.posture == Posture::DenyByDefault {
                let conflict = FeatureDisabledError(FEATURE_NAME);
                return Err(OmcpSettingsError::AdmissionDisabled {
                    file: profile.file.clone(),
                    conflict,
                });
            }
            tracing::warn!(
                "admission is not applied in compatibility mode, so no server is attested"
            );
            return Ok(None);
        }

        let trust_root = read_trust_root(&resolve_profile_path(profile, &settings.trust_root))?;
        Ok(Some(Self {
            settings,
            trust_root: Arc::new(trust_root),
        }))
    }

    /// Combines these defaults with the `attestation` key of one server.
    fn build_policy(
        &self,
        server_name: &str,
        attestation: &ServerAttestation,
        profile: &Profile,
    ) -> Result<AdmissionPolicy, OmcpSettingsError> {
        let required_clearance = attestation
            .required_clearance
            .as_ref()
            .unwrap_or(&self.settings.required_clearance);
        self.trust_root
            .require_level(required_clearance)
            .map_err(|error| OmcpSettingsError::UnknownClearance {
                file: profile.file.clone(),
                server: server_name.into(),
                error,
            })?;

        let tool_names: Vec<_> = attestation
            .tools
            .iter()
            .flatten()
            .map(String::as_str)
            .collect();
        Ok(AdmissionPolicy {
            trust_root: self.trust_root.clone(),
            posture: self.settings.posture,
            recheck_interval: self
                .settings
                .recheck_interval
                .map_or(DEFAULT_RECHECK_INTERVAL, |interval| interval.0),
            required_clearance: required_clearance.clone(),
            attestation_file: attestation
                .file
                .as_ref()
                .map(|file| resolve_profile_path(profile, file)),
            allowlist_scope: tool_names.join(" "),
        })
    }
}

fn read_trust_root(path: &Path) -> Result<TrustRoot, OmcpSettingsError> {
    let text = read_text(path).map_err(OmcpSettingsError::ReadTrustRoot)?;
    let trust_root: TrustRoot =
        parse_jsonc(path, &text).map_err(OmcpSettingsError::ParseTrustRoot)?;
    trust_root
        .validate()
        .map_err(|error| OmcpSettingsError::InvalidTrustRoot {
            file: path.into(),
            error,
        })?;
    Ok(trust_root)
}

/// Starts the audit writer. Returns `None` if auditing is not configured, or if `mode` turns it
/// off.
fn start_audit_writer(
    setting: Option<&AuditSetting>,
    mode: CompatibilityMode,
    profile: &Profile,
) -> Result<Option<AuditWriter>, OmcpSettingsError> {
    if matches!(setting, None | Some(AuditSetting::Enabled(false))) {
        return Ok(None);
    }
    if mode == CompatibilityMode::Plain {
        tracing::warn!(
            "no audit record is written: {}",
            FeatureDisabledError("`gateway.audit`")
        );
        return Ok(None);
    }

    let directory = AuditSetting::resolve_directory(setting, profile);
    AuditWriter::start(directory)
        .map(Some)
        .map_err(OmcpSettingsError::StartAuditWriter)
}
