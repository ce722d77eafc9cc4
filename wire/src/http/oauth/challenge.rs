//! The `WWW-Authenticate` challenge with which a server asks for a token, or for a token with more
//! scopes.

use http::header::WWW_AUTHENTICATE;
use http::{HeaderMap, StatusCode};
use rmcp::transport::auth::WWWAuthenticateParams;
use url::Url;

use super::store::Grant;

#[derive(Clone)]
pub struct Challenge {
    pub header: String,
    pub scopes: Vec<String>,
    /// Whether the error is `insufficient_scope`, which requests a step-up: a new token with more
    /// scopes.
    pub is_step_up: bool,
}

impl Challenge {
    pub fn from_response(status: StatusCode, headers: &HeaderMap, resource: &Url) -> Option<Self> {
        if !matches!(status, StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN) {
            return None;
        }

        let values: Vec<_> = headers
            .get_all(WWW_AUTHENTICATE)
            .iter()
            .filter_map(|value| value.to_str().ok())
            .collect();
        let header = values.join(", ");
        let parameters = WWWAuthenticateParams::parse(&header, resource);
        let is_step_up = parameters.is_insufficient_scope();
        let scopes = parameters
            .scope
            .unwrap_or_default()
            .split_whitespace()
            .map(String::from)
            .collect();

        (is_step_up || status == StatusCode::UNAUTHORIZED).then_some(Self {
            header,
            scopes,
            is_step_up,
        })
    }

    /// Returns whether this is a step-up to scopes that `grant` already requested. Requesting them
    /// again would loop.
    pub fn is_already_requested_by(&self, grant: &Grant) -> bool {
        self.is_step_up && self.scopes.iter().all(|scope| grant.scopes.contains(scope))
    }
}

/// Returns whether a response from `url` asks for a token, or for a token with more scopes.
pub fn is_challenge(status: StatusCode, headers: &HeaderMap, url: &Url) -> bool {
    Challenge::from_response(status, headers, url).is_some()
}
