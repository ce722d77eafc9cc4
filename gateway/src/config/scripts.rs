//! The `gateway.code` object of the configuration: the resource limits for scripts.

use std::num::{NonZeroU16, NonZeroU32};
use std::time::Duration;

use serde::Deserialize;

use super::duration::Milliseconds;

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct ScriptLimits {
    /// The timeout for a call without a `timeout` argument.
    #[serde(rename = "timeoutMs")]
    pub timeout: Milliseconds,
    #[serde(rename = "maxTimeoutMs")]
    max_timeout: Milliseconds,
    #[serde(rename = "maxMemoryMiB")]
    pub max_memory_mib: NonZeroU16,
    pub max_output_bytes: NonZeroU32,
    pub max_script_bytes: NonZeroU32,
    pub max_calls: u32,
    pub max_scripts: NonZeroU16,
}

impl Default for ScriptLimits {
    fn default() -> Self {
        let mebibyte = (1 << 20).try_into().expect("not zero");
        Self {
            timeout: Milliseconds(Duration::from_secs(30)),
            max_timeout: Milliseconds(Duration::from_secs(600)),
            max_memory_mib: 128.try_into().expect("not zero"),
            max_output_bytes: mebibyte,
            max_script_bytes: mebibyte,
            max_calls: 1000,
            max_scripts: 64.try_into().expect("not zero"),
        }
    }
}

impl ScriptLimits {
    pub fn get_max_memory_bytes(&self) -> usize {
        usize::from(self.max_memory_mib.get()).saturating_mul(1 << 20)
    }

    /// Returns the largest valid `timeout` argument.
    pub fn get_max_timeout(&self) -> Duration {
        self.max_timeout.0.max(self.timeout.0)
    }
}
