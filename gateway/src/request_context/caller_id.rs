//! Identifies a caller. Requests with the same id share a session at a legacy server.

use mcproof_wire::transport::server::{Peer, Principal};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum CallerId {
    /// The gateway's only client.
    Stdio,
    /// An HTTP session, by the id of its peer.
    HttpSession(u64),
    /// Stateless HTTP requests with the same bearer token.
    Principal(Principal),
    /// Stateless HTTP requests with the same token and the same roots, whose digest is the string.
    /// Used only for a server that receives the client's roots.
    Project(Principal, String),
}

impl CallerId {
    /// Returns whether `peer` belongs to this caller.
    pub fn matches(&self, peer: &Peer) -> bool {
        match self {
            Self::Stdio => true,
            Self::HttpSession(id) => peer.id() == *id,
            Self::Principal(principal) | Self::Project(principal, _) => {
                peer.handshake().is_none() && peer.principal() == principal
            }
        }
    }
}
