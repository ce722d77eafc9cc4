//! The key `host` of a matrix target: a test that runs a real host. See `docs/hosts-accuracy.md`.

use serde::Deserialize;

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct HostTest {
    /// The id of a bundled profile.
    pub id: String,
    #[serde(rename = "test")]
    pub subject: HostTestSubject,
    /// Run the host's newest release in place of the pinned one. Failures are then advisory.
    #[serde(default, rename = "latest")]
    pub is_latest: bool,
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum HostTestSubject {
    /// The host's profile, on the seeded corpus.
    Profile,
    /// The bundled gateway, as a server of the host.
    Gateway,
}
