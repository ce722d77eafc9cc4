//! The `connection` key of a check or a test.

use serde::Deserialize;

/// The connection on which a check's steps run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum ConnectionKind {
    /// The connection on which mcproof lists and calls the server's items. Its client declares no
    /// capability.
    #[default]
    Shared,
    /// The connection whose client responds to elicitation, sampling and roots requests.
    Capable,
    /// The `Capable` connection after all its other checks, for steps that no correct client would
    /// send.
    Disruptive,
    /// The connection whose client also declares the extensions. It is opened only if the server
    /// has an extension.
    Extended,
    /// A connection on which `initialize` has been answered, and `notifications/initialized` has not
    /// been sent. Its client has the capabilities of `Capable`.
    Initializing,
    /// The `Shared` connection after all its other checks, for steps that close the server's stdin.
    Closing,
    /// A new connection, after its handshake.
    #[serde(rename = "own")]
    Dedicated,
    /// A new connection on which nothing has been sent.
    Fresh,
    /// A new HTTP session for each `client` that the steps name.
    Several,
    /// Like `Several`, after all other checks, for steps that may leave the server unusable.
    SeveralLast,
}

impl ConnectionKind {
    pub const fn has_several_clients(self) -> bool {
        matches!(self, Self::Several | Self::SeveralLast)
    }
}
