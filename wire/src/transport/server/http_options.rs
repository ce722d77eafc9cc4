//! The options of an HTTP server, and the `Origin` and `Host` checks that they configure.

use http::header::{HOST, ORIGIN};
use http::{HeaderMap, StatusCode};
use url::Url;

use super::http_error::HttpError;
use crate::http::address_policy::is_loopback;

#[derive(Clone, Debug, Default)]
pub struct HttpServerOptions {
    /// Respond with an event stream even when the response is the only message.
    pub always_stream: bool,
    /// The allowed values of `Origin`, in addition to loopback origins.
    pub allowed_origins: Vec<String>,
    /// Accept any `Host`. A server that is not bound to loopback needs this, or `allowed_hosts`.
    pub allow_any_host: bool,
    /// The allowed names in `Host`, with any port, in addition to loopback names.
    pub allowed_hosts: Vec<String>,
}

impl HttpServerOptions {
    /// Rejects requests from web pages: those with a foreign `Origin`, or with a foreign `Host`
    /// after DNS rebinding.
    pub(super) fn check_origin_and_host(&self, headers: &HeaderMap) -> Result<(), HttpError> {
        let get_header = |name| {
            headers
                .get(name)
                .map(|value| value.to_str().unwrap_or_default())
        };

        if get_header(ORIGIN).is_some_and(|origin| !self.is_allowed_origin(origin)) {
            return Err(HttpError::new(
                StatusCode::FORBIDDEN,
                "This Origin is not allowed",
            ));
        }
        if !self.allow_any_host && get_header(HOST).is_some_and(|host| !self.is_allowed_host(host))
        {
            return Err(HttpError::new(
                StatusCode::FORBIDDEN,
                "This Host is not allowed",
            ));
        }
        Ok(())
    }

    fn is_allowed_origin(&self, origin: &str) -> bool {
        is_loopback_url(origin) || self.allowed_origins.iter().any(|allowed| allowed == origin)
    }

    fn is_allowed_host(&self, host: &str) -> bool {
        let name = match host.rsplit_once(':') {
            Some((name, port)) if port.parse::<u16>().is_ok() => name,
            _ => host,
        };

        // The common loopback names are checked first, to avoid parsing a URL for each request.
        matches!(name, "127.0.0.1" | "localhost" | "[::1]")
            || self
                .allowed_hosts
                .iter()
                .any(|allowed| allowed.eq_ignore_ascii_case(name))
            || is_loopback_url(&format!("http://{host}"))
    }
}

fn is_loopback_url(url: &str) -> bool {
    Url::parse(url).is_ok_and(|url| is_loopback(&url))
}
