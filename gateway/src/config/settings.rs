//! The `gateway` object of the configuration file.

use std::time::Duration;

use indexmap::IndexMap;
use mcproof_wire::server_config::ScalarString;
use serde::Deserialize;

use super::duration::Milliseconds;
use super::mode::CompatibilityMode;
use super::omcp::{AttestationSettings, AuditSetting};
use super::scripts::ScriptLimits;

/// The environment variable with a bearer token for the HTTP listener, in addition to those in
/// `tokens`.
pub const TOKEN_VARIABLE: &str = "MCPROOF_GATEWAY_TOKEN";

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct GatewaySettings {
    #[serde(rename = "discoveryTimeoutMs")]
    pub discovery_timeout: Milliseconds,
    #[serde(rename = "inputTimeoutMs")]
    pub input_timeout: Milliseconds,
    #[serde(rename = "taskTtlMs")]
    pub task_ttl: Milliseconds,
    pub max_live_tasks: std::num::NonZeroU16,
    pub max_stored_tasks: std::num::NonZeroUsize,
    /// The URL of the store that replicas share.
    pub store: Option<ScalarString>,
    pub sealing_key: Option<ScalarString>,
    pub store_scope: Option<ScalarString>,
    #[serde(rename = "storeLeaseMs")]
    pub store_lease: Milliseconds,
    #[serde(rename = "storeTimeoutMs")]
    pub store_timeout: Milliseconds,
    /// The bearer tokens of the HTTP listener, by principal name.
    pub tokens: IndexMap<String, ScalarString>,
    pub allowed_origins: Vec<String>,
    pub allowed_hosts: Vec<String>,
    pub code: ScriptLimits,
    #[serde(rename = "compatibility_mode", alias = "compatibilityMode")]
    pub compatibility_mode: Option<CompatibilityMode>,
    pub attestation: Option<AttestationSettings>,
    pub audit: Option<AuditSetting>,
}

impl Default for GatewaySettings {
    fn default() -> Self {
        Self {
            discovery_timeout: Milliseconds(Duration::from_secs(5)),
            input_timeout: Milliseconds(Duration::from_secs(600)),
            task_ttl: Milliseconds(Duration::from_secs(24 * 60 * 60)),
            max_live_tasks: 1000.try_into().expect("not zero"),
            max_stored_tasks: 200_000.try_into().expect("not zero"),
            store: None,
            sealing_key: None,
            store_scope: None,
            store_lease: Milliseconds(Duration::from_secs(15)),
            store_timeout: Milliseconds(Duration::from_secs(5)),
            tokens: IndexMap::new(),
            allowed_origins: Vec::new(),
            allowed_hosts: Vec::new(),
            code: Default::default(),
            compatibility_mode: None,
            attestation: None,
            audit: None,
        }
    }
}
