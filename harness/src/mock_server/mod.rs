//! The mock MCP server that a client or a proxy under test connects to.
//!
//! A [`MockTransport`] moves bytes and keeps no protocol state, so a check can make it misbehave. A
//! [`SessionRouter`] adds the sessions and streams of a correct transport. [`DefaultResponses`]
//! builds the results that no check overrides.

mod channel;
mod default_responses;
mod error;
mod http;
mod session_router;
pub mod stdio_forwarder;
mod transport;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use mcproof_wire::lock;
use serde_json::{Value, json};
use tokio::net::TcpListener;

pub use self::channel::{ChannelId, TransportEvent};
pub use self::default_responses::{
    DefaultResponses, SUBSCRIPTION_ACKNOWLEDGED, build_subscription_params,
    build_unsupported_version_error,
};
pub use self::error::MockServerError;
pub use self::session_router::{IncomingFrame, ReplyAddress, SessionRouter};
pub use self::transport::MockTransport;

const MAX_PORT_ATTEMPTS: usize = 100;

/// Writes an `mcpServers` file for the named `servers` into `directory`, and returns its path, the
/// value of `{config}`.
pub fn write_config<'a>(
    directory: &Path,
    servers: impl IntoIterator<Item = (&'a str, &'a MockTransport)>,
) -> Result<PathBuf, MockServerError> {
    let entries: Value = servers
        .into_iter()
        .map(|(name, transport)| (name, transport.build_config_entry()))
        .collect();
    let path = directory.join("servers.json");
    std::fs::write(&path, json!({"mcpServers": entries}).to_string())
        .map_err(MockServerError::WriteConfig)?;
    Ok(path)
}

/// Returns a loopback port that is free now, and that this function has not returned before.
pub async fn reserve_free_port() -> Result<u16, MockServerError> {
    static RESERVED_PORTS: Mutex<BTreeSet<u16>> = Mutex::new(BTreeSet::new());

    for _ in 0..MAX_PORT_ATTEMPTS {
        let listener = TcpListener::bind("127.0.0.1:0")
            .await
            .map_err(MockServerError::Listen)?;
        let port = listener
            .local_addr()
            .map_err(MockServerError::Listen)?
            .port();
        let is_new = lock(&RESERVED_PORTS).insert(port);
        if is_new {
            return Ok(port);
        }
    }
    Err(MockServerError::NoFreePort)
}
