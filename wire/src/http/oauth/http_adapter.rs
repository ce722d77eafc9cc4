//! Sends rmcp's OAuth requests through the [`GuardedHttpClient`] of the MCP server that they are
//! for.

use std::io;
use std::time::Duration;

use rmcp::transport::auth::{OAuthHttpClient, OAuthHttpClientFuture, OAuthHttpRequest};
use url::Url;

use super::error::{OAuthError, sanitize_message};
use crate::http::address_policy::is_loopback;
use crate::http::guarded_client::{
    GuardedHttpClient, OutboundRequest, RedirectPolicy, read_body, with_timeout,
};
use crate::protocol::headers::{EVENT_STREAM, get_media_type};

const MAX_BODY_BYTES: usize = 1024 * 1024;
const REQUEST_TIMEOUT: Duration = Duration::from_secs(30);

pub struct HttpAdapter(pub GuardedHttpClient);

/// Rejects `url` unless it uses HTTPS, or uses HTTP on loopback.
pub fn require_tls(url: &Url) -> Result<(), OAuthError> {
    match url.scheme() {
        "https" => Ok(()),
        "http" if is_loopback(url) => Ok(()),
        _ => Err(OAuthError::InsecureUrl {
            url: sanitize_message(url.as_str()),
        }),
    }
}

impl HttpAdapter {
    /// Checks that the user's browser may be sent to `page`.
    pub async fn check_login_page(&self, page: &Url) -> Result<(), OAuthError> {
        require_tls(page)?;
        with_timeout(REQUEST_TIMEOUT, self.0.check_browser_url(page))
            .await
            .map_err(OAuthError::LoginPageNotAllowed)
    }

    /// Sends `request` without following redirects. rmcp itself follows same-origin redirects of
    /// metadata documents.
    pub async fn send(
        &self,
        request: http::Request<Vec<u8>>,
    ) -> Result<http::Response<Vec<u8>>, OAuthError> {
        let (head, body) = request.into_parts();
        let url = Url::parse(&head.uri.to_string()).map_err(OAuthError::InvalidUrl)?;
        require_tls(&url)?;

        let request = OutboundRequest {
            method: head.method,
            url,
            headers: head.headers,
            body: body.into(),
        };
        with_timeout(REQUEST_TIMEOUT, self.fetch_response(request))
            .await
            .map_err(OAuthError::Request)
    }

    async fn fetch_response(
        &self,
        request: OutboundRequest,
    ) -> io::Result<http::Response<Vec<u8>>> {
        let response = self.0.send(request, RedirectPolicy::None).await?;
        let mut buffered = http::Response::new(Vec::new());
        *buffered.status_mut() = response.status();
        *buffered.headers_mut() = response.headers().clone();

        // Discovery may send a GET to the MCP endpoint, whose event stream never ends.
        if get_media_type(response.headers()).as_deref() != Some(EVENT_STREAM) {
            *buffered.body_mut() = read_body(response, MAX_BODY_BYTES).await?;
        }
        Ok(buffered)
    }
}

impl OAuthHttpClient for HttpAdapter {
    fn execute(&self, request: OAuthHttpRequest) -> OAuthHttpClientFuture<'_> {
        Box::pin(async move { Ok(self.send(request.request).await?) })
    }
}
