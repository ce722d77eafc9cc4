//! A server that is reached over HTTP, and the sending of one request to it, with OAuth and
//! backoff.

use std::io;
use std::path::Path;
use std::sync::Arc;

use http::header::AUTHORIZATION;
use http::{HeaderMap, HeaderValue, StatusCode};
use url::Url;

use super::backoff::{Backoff, RejectionCount};
use crate::http::guarded_client::{GuardedHttpClient, OutboundRequest, RedirectPolicy, Response};
use crate::http::oauth::{OAuthLogin, OAuthSettings};
use crate::support::redact::Redactor;

/// A server's URL, the user's headers for it, and a connection pool that clones share.
#[derive(Clone, Debug)]
pub struct RemoteServer {
    pub url: Url,
    pub headers: HeaderMap,
    /// If mcproof started the server: the secrets that it was started with, which it could leak.
    pub secrets: Redactor,
    /// Sends the requests to the server, and to every URL that the server names.
    pub http_client: GuardedHttpClient,
    /// The OAuth login. Its token is added to each request, unless the caller has overridden
    /// `Authorization`.
    pub login: Option<Arc<OAuthLogin>>,
    /// If set, a request that gets HTTP 429 is retried after the pause that the server asks for.
    pub backoff: Option<Arc<Backoff>>,
}

#[derive(Clone, Copy, Debug, thiserror::Error)]
#[error("the URL must be complete, and start with http:// or https://")]
pub struct InvalidUrlError;

impl RemoteServer {
    /// Creates a server from a `url` that the user supplied, and which may therefore reach any
    /// address.
    pub fn new(url: &str, headers: HeaderMap) -> Result<Self, InvalidUrlError> {
        let url = Url::parse(url).map_err(|_| InvalidUrlError)?;
        if !matches!(url.scheme(), "http" | "https") {
            return Err(InvalidUrlError);
        }

        Ok(Self {
            http_client: GuardedHttpClient::with_trusted_url(&url),
            url,
            headers,
            secrets: Default::default(),
            login: None,
            backoff: None,
        })
    }

    /// Creates the OAuth login for this server. Returns `None` if its headers or its URL have
    /// another credential.
    pub fn create_login(
        &self,
        settings: OAuthSettings,
        state_directory: &Path,
    ) -> Option<Arc<OAuthLogin>> {
        if self.headers.contains_key(AUTHORIZATION) || !self.url.username().is_empty() {
            return None;
        }
        Some(Arc::new(OAuthLogin::new(
            &self.url,
            self.http_client.clone(),
            settings,
            state_directory,
        )))
    }

    /// Sends `request`, and retries it after each HTTP 429 until `backoff` is exhausted.
    pub(super) async fn send_with_backoff(
        &self,
        request: OutboundRequest,
        backoff: &Backoff,
    ) -> io::Result<Response> {
        let mut rejections = RejectionCount::default();
        loop {
            backoff.wait_until_resumed().await;
            let response = self.send(request.clone()).await?;
            if response.status() != StatusCode::TOO_MANY_REQUESTS {
                backoff.record_acceptance();
                return Ok(response);
            }

            let should_retry = backoff.record_rejection(response.headers(), &mut rejections);
            if !should_retry {
                return Ok(response);
            }
        }
    }

    /// Sends `request`. If the server rejects its OAuth token, the request has not run, so it is
    /// retried once with a renewed token.
    pub(super) async fn send(&self, mut request: OutboundRequest) -> io::Result<Response> {
        let login = match &self.login {
            Some(login) if self.should_add_token(&request) => login,
            _ => {
                return self
                    .http_client
                    .send_unboxed(request, RedirectPolicy::SameOrigin)
                    .await;
            }
        };

        let authorization = login.get_authorization_header().await;
        request.headers.remove(AUTHORIZATION);
        let send_with_authorization = |authorization: Option<HeaderValue>| {
            let mut request = request.clone();
            if let Some(authorization) = authorization {
                request.headers.insert(AUTHORIZATION, authorization);
            }
            self.http_client
                .send_unboxed(request, RedirectPolicy::SameOrigin)
        };

        let response = send_with_authorization(authorization.clone()).await?;
        match login
            .renew_after_rejection(authorization, response.status(), response.headers())
            .await
        {
            Some(renewed) => send_with_authorization(Some(renewed)).await,
            None => Ok(response),
        }
    }

    /// Returns false if `request` goes to another origin, or if a check has set its `Authorization`
    /// header deliberately.
    fn should_add_token(&self, request: &OutboundRequest) -> bool {
        request.headers.get(AUTHORIZATION) == self.headers.get(AUTHORIZATION)
            && request.url.origin() == self.url.origin()
    }
}
