//! An outbound request, and the rules for following its redirects.

use std::io;

use bytes::Bytes;
use http::header::{ACCEPT, LOCATION};
use http::{HeaderMap, Method, StatusCode};
use reqwest::Response;
use url::Url;

#[derive(Clone, Debug)]
pub struct OutboundRequest {
    pub method: Method,
    pub url: Url,
    pub headers: HeaderMap,
    pub body: Bytes,
}

impl OutboundRequest {
    pub fn get(url: Url) -> Self {
        Self {
            method: Method::GET,
            url,
            headers: HeaderMap::new(),
            body: Bytes::new(),
        }
    }
}

/// Which redirects to follow. A redirect that is not followed is returned as the response.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RedirectPolicy {
    None,
    /// Only 307 and 308, which keep the method and the body, and only within the request's origin.
    SameOrigin,
    /// As `SameOrigin`, and also every redirect of a GET. Another origin receives only the `Accept`
    /// header.
    Any,
}

/// Returns the next request, if `response` is a redirect that `policy` follows.
pub fn build_redirect_request(
    mut request: OutboundRequest,
    response: &Response,
    policy: RedirectPolicy,
) -> io::Result<Option<OutboundRequest>> {
    let may_change_origin = policy == RedirectPolicy::Any && request.method == Method::GET;
    let is_followed = match response.status() {
        StatusCode::TEMPORARY_REDIRECT | StatusCode::PERMANENT_REDIRECT => {
            policy != RedirectPolicy::None
        }
        StatusCode::MOVED_PERMANENTLY | StatusCode::FOUND | StatusCode::SEE_OTHER => {
            may_change_origin
        }
        _ => false,
    };
    if !is_followed {
        return Ok(None);
    }

    let Some(location) = response.headers().get(LOCATION) else {
        return Ok(None);
    };
    let Ok(mut next_url) = request
        .url
        .join(&String::from_utf8_lossy(location.as_bytes()))
    else {
        return Ok(None);
    };

    if next_url.origin() == request.url.origin() {
        let _ = next_url.set_username(request.url.username());
        let _ = next_url.set_password(request.url.password());
    } else if !may_change_origin {
        return Ok(None);
    } else if request.url.scheme() == "https" && next_url.scheme() != "https" {
        return Err(io::Error::other("it redirects away from HTTPS"));
    } else {
        // Keep only `Accept`, because any other header may be a credential.
        request.headers = request
            .headers
            .remove(ACCEPT)
            .map(|accept| (ACCEPT, accept))
            .into_iter()
            .collect();
        request.body.clear();
    }
    Ok(Some(OutboundRequest {
        url: next_url,
        ..request
    }))
}
