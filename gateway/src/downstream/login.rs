//! The gateway's use of a server's stored OAuth tokens. The gateway never opens a browser. Its
//! error messages name the `gateway login` command to run.

use std::path::PathBuf;

use http::{HeaderMap, StatusCode};
use mcproof_wire::Transport;
use mcproof_wire::http::oauth::AuthFailure;
use mcproof_wire::server_config::ServerEntry;
use mcproof_wire::transport::client::{Endpoint, RemoteServer};

use crate::server_error::ServerError;

#[derive(Clone, Debug)]
pub struct LoginSettings {
    pub state_directory: PathBuf,
    /// The arguments that `gateway login` needs after the server's name.
    pub flags: Vec<String>,
}

impl LoginSettings {
    /// Resolves `entry` to an endpoint with the server's stored login. A caller's token is never
    /// passed to a server.
    pub(super) fn build_endpoint(&self, entry: &ServerEntry) -> Result<Endpoint, ServerError> {
        let mut endpoint = entry
            .resolve_endpoint(Transport::Sse)
            .map_err(ServerError::invalid_entry)?;
        if let Endpoint::StreamableHttp(remote) | Endpoint::Sse(remote) = &mut endpoint {
            remote.login = entry
                .create_login(remote, &self.state_directory)
                .map_err(ServerError::invalid_entry)?;
        }
        Ok(endpoint)
    }

    /// Returns what the user should do about an HTTP response, if it demands an OAuth token.
    pub(super) fn build_advice(
        &self,
        server_name: &str,
        entry: &ServerEntry,
        remote: &RemoteServer,
        status: StatusCode,
        headers: &HeaderMap,
    ) -> Option<String> {
        match remote.login.as_ref()?.classify_failure(status, headers)? {
            AuthFailure::AccessDenied(cause) => Some(cause),
            AuthFailure::LoginRequired(cause) => {
                let flags = self.flags.iter().map(String::as_str);
                let arguments = shlex::try_join(std::iter::once(server_name).chain(flags)).ok()?;
                let alternative = if entry.headers.is_empty() {
                    ""
                } else {
                    ", or check its `headers`"
                };
                Some(format!(
                    "{cause}; run `mcproof gateway login {arguments}`{alternative}"
                ))
            }
        }
    }
}
