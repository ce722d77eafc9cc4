//! The configuration of one server.

use std::time::Duration;

use mcproof_wire::Revision;
use mcproof_wire::server_config::ServerEntry;
use serde::Deserialize;

use super::duration::Milliseconds;
use super::omcp::ServerAttestation;
use super::roots::RootsSetting;
use crate::access_rules::Policy;

#[derive(Debug)]
pub struct ServerConfig {
    pub name: String,
    /// How to start or connect to the server. These keys are the same as in a host's file.
    pub entry: ServerEntry,
    pub options: ServerOptions,
    pub policy: Policy,
}

/// Whether each caller of a legacy server has a separate session.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Isolation {
    #[default]
    PerCaller,
    /// One connection for all callers, for a server that does not support concurrent instances.
    Shared,
}

/// The keys of a server's entry that only the gateway uses.
#[derive(Debug, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ServerOptions {
    pub allow: Option<Vec<String>>,
    pub deny: Vec<String>,
    pub allow_resources: Option<Vec<String>>,
    pub allow_prompts: Option<Vec<String>>,
    pub attestation: Option<ServerAttestation>,
    pub disabled: bool,
    pub isolation: Isolation,
    pub max_connections: std::num::NonZeroU16,
    pub roots: Option<RootsSetting>,
    /// The revision to request. Setting it skips era detection.
    pub protocol_version: Option<Revision>,
    #[serde(rename = "startTimeoutMs")]
    pub start_timeout: Milliseconds,
    #[serde(rename = "callTimeoutMs")]
    pub call_timeout: Milliseconds,
    #[serde(rename = "maxCallMs")]
    pub max_call_duration: Milliseconds,
}

impl Default for ServerOptions {
    fn default() -> Self {
        Self {
            allow: None,
            deny: Vec::new(),
            allow_resources: None,
            allow_prompts: None,
            attestation: None,
            disabled: false,
            isolation: Isolation::default(),
            max_connections: 16.try_into().expect("not zero"),
            roots: None,
            protocol_version: None,
            start_timeout: Milliseconds(Duration::from_secs(60)),
            call_timeout: Milliseconds(Duration::from_secs(600)),
            max_call_duration: Milliseconds(Duration::from_secs(24 * 60 * 60)),
        }
    }
}
