//! The options of a run against a server.

use std::time::Duration;

use mcproof_wire::transport::client::Endpoint;

use crate::hosts::HostSettings;
use crate::load::hints::Hints;

pub const DEFAULT_TIMEOUT: Duration = Duration::from_secs(5);
pub const DEFAULT_MAX_CALLS: u32 = 1000;
/// The startup timeout is the request timeout multiplied by this factor.
pub const STARTUP_TIMEOUT_FACTOR: u32 = 3;

#[derive(Clone, Debug)]
pub struct RunSettings {
    pub endpoint: Endpoint,
    /// The timeout for each response.
    pub timeout: Duration,
    /// The maximum number of open connections.
    pub jobs: u32,
    /// The tools that get one valid call in each cell although they may have side effects.
    pub call_tools: Vec<String>,
    pub hints: Hints,
    /// The limit on `tools/call` requests, or `None` for no limit.
    pub max_calls: Option<u32>,
    /// Send the argument probes in every revision.
    pub is_exhaustive: bool,
    pub hosts: HostSettings,
}

impl RunSettings {
    pub fn new(endpoint: Endpoint) -> Self {
        Self {
            endpoint,
            timeout: DEFAULT_TIMEOUT,
            jobs: 8,
            call_tools: Vec::new(),
            hints: Hints::default(),
            max_calls: None,
            is_exhaustive: false,
            hosts: HostSettings::default(),
        }
    }

    /// Returns the server's executable, or an empty string for an HTTP server.
    pub(super) fn get_program(&self) -> &str {
        if let Endpoint::Stdio(command) = &self.endpoint {
            &command.program
        } else {
            ""
        }
    }
}
