//! The HTTP client for every outbound request, with protection against server-side request forgery
//! (SSRF).
//!
//! A URL that the user supplied is trusted. Any other URL may reach a non-public address only as
//! long as no response has come from a public address. Host names are checked inside the client's
//! DNS resolver, so a connection uses exactly the addresses that were checked. `docs/outbound.md`
//! has the rules.

mod network;
mod redirect;
#[cfg(test)]
mod tests;

use std::collections::HashMap;
use std::io;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use futures_util::future::BoxFuture;
use http::header::ACCEPT_ENCODING;
use http::{HeaderMap, HeaderValue};
pub use reqwest::Response;
use url::{Host, Url};

use self::network::{Network, Resolver, require_public_address};
use self::redirect::build_redirect_request;
pub use self::redirect::{OutboundRequest, RedirectPolicy};
pub use super::address_policy::is_loopback;
use crate::lock;

const MAX_REDIRECTS: usize = 5;

/// Sends the requests that originate from one URL. Clones share their connections and their
/// [`ObservedAddresses`].
#[derive(Clone)]
pub struct GuardedHttpClient(Arc<ClientState>);

struct ClientState {
    trusted_url: Option<Url>,
    network: Network,
    observed_addresses: Mutex<ObservedAddresses>,
    /// One client for each route, with and without TLS. Each has its own connection pool, so a
    /// request that needs the address check never reuses a connection that was opened without it.
    clients: Mutex<HashMap<(Route, bool), reqwest::Client>>,
}

/// The kinds of address that responses have come from. No flag is ever cleared, which prevents DNS
/// rebinding attacks.
#[derive(Clone, Copy, Default)]
struct ObservedAddresses {
    trusted_origin_is_private: bool,
    trusted_origin_is_public: bool,
    any_is_public: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Route {
    /// Without a proxy, to any address.
    Direct,
    /// Without a proxy, to public addresses only.
    PublicOnly,
    Proxied,
}

impl GuardedHttpClient {
    /// Creates a client for a `url` that the user supplied, and for the URLs in its responses.
    pub fn with_trusted_url(url: &Url) -> Self {
        Self::with_network(Network::from_system(), Some(url.clone()))
    }

    /// Creates a client for untrusted URLs, which can reach only public addresses.
    pub fn public_only() -> Self {
        Self::with_network(Network::from_system(), None)
    }

    fn with_network(network: Network, trusted_url: Option<Url>) -> Self {
        Self(Arc::new(ClientState {
            trusted_url,
            network,
            observed_addresses: Mutex::default(),
            clients: Mutex::default(),
        }))
    }

    /// Sends `request`, and waits for the response headers without a timeout.
    ///
    /// An error never quotes the URL, which may contain a secret. Its kind is `NotConnected` only
    /// if the request certainly did not reach the server.
    pub fn send(
        &self,
        request: OutboundRequest,
        redirect_policy: RedirectPolicy,
    ) -> BoxFuture<'_, io::Result<Response>> {
        Box::pin(self.send_unboxed(request, redirect_policy))
    }

    /// Like [`Self::send`], without the allocation. Tool calls use this version.
    pub(crate) async fn send_unboxed(
        &self,
        mut request: OutboundRequest,
        redirect_policy: RedirectPolicy,
    ) -> io::Result<Response> {
        let mut is_redirected_by_public = false;
        let mut redirect_count = 0;
        loop {
            let route = self.select_route(&request.url, is_redirected_by_public)?;
            let client = self.get_client(route, request.url.scheme() == "https")?;
            let OutboundRequest {
                method,
                url,
                headers,
                body,
            } = request.clone();
            let response = client
                .request(method, url)
                .headers(headers)
                .body(body)
                .send()
                .await
                .map_err(to_io_error)?;

            // The server's address is unknown behind a proxy, so it counts as public.
            let is_public = route == Route::Proxied
                || response
                    .remote_addr()
                    .is_none_or(|address| (self.0.network.is_public)(address.ip()));
            self.record_response(&request.url, is_public);
            is_redirected_by_public |= is_public;

            let Some(next_request) = build_redirect_request(request, &response, redirect_policy)?
            else {
                return Ok(response);
            };
            request = next_request;
            redirect_count += 1;
            if redirect_count > MAX_REDIRECTS {
                let error = io::Error::other(format!("it redirects over {MAX_REDIRECTS} times"));
                return if redirect_policy == RedirectPolicy::Any {
                    Err(error)
                } else {
                    Ok(response)
                };
            }
        }
    }

    /// Sends a GET to `url`, follows any redirects, and returns the body of a successful response.
    pub async fn fetch_body(
        &self,
        url: Url,
        max_bytes: usize,
        timeout: Duration,
    ) -> io::Result<Vec<u8>> {
        with_timeout(timeout, async {
            let response = self
                .send(OutboundRequest::get(url), RedirectPolicy::Any)
                .await?;
            if !response.status().is_success() {
                return Err(io::Error::other(format!(
                    "the response was HTTP {}",
                    response.status()
                )));
            }
            read_body(response, max_bytes).await
        })
        .await
    }

    /// Checks the addresses of a `url` that a browser will open. A host name that this machine
    /// cannot resolve is accepted.
    pub async fn check_browser_url(&self, url: &Url) -> io::Result<()> {
        let (Route::PublicOnly, Some(name)) = (self.select_route(url, false)?, url.domain()) else {
            return Ok(());
        };
        let addresses = (self.0.network.resolve)(name.into())
            .await
            .unwrap_or_default();
        addresses
            .iter()
            .try_for_each(|address| require_public_address(address.ip(), self.0.network.is_public))
    }

    fn is_trusted_origin(&self, url: &Url) -> bool {
        self.0.trusted_url.as_ref().is_some_and(|trusted| {
            trusted.scheme() == url.scheme()
                && trusted.host() == url.host()
                && trusted.port() == url.port()
        })
    }

    fn record_response(&self, url: &Url, is_public: bool) {
        let is_trusted_origin = self.is_trusted_origin(url);
        let mut observed = lock(&self.0.observed_addresses);
        observed.trusted_origin_is_private |= is_trusted_origin && !is_public;
        observed.trusted_origin_is_public |= is_trusted_origin && is_public;
        observed.any_is_public |= is_public;
    }

    /// Returns whether `url` is exempt from the address check.
    fn may_reach_any_address(
        &self,
        url: &Url,
        has_proxy: bool,
        is_redirected_by_public: bool,
    ) -> bool {
        let observed = *lock(&self.0.observed_addresses);
        let trusted_url = self.0.trusted_url.as_ref();
        if !self.is_trusted_origin(url) {
            return !observed.any_is_public
                && (observed.trusted_origin_is_private || trusted_url.is_some_and(is_loopback));
        }
        if has_proxy {
            return true;
        }

        // Once the trusted origin has responded from a public address, DNS rebinding could point
        // its name at a private one. From then on, only the exact trusted URL is exempt.
        !is_redirected_by_public && (!observed.trusted_origin_is_public || trusted_url == Some(url))
    }

    fn select_route(&self, url: &Url, is_redirected_by_public: bool) -> io::Result<Route> {
        if !matches!(url.scheme(), "http" | "https") {
            return Err(io::Error::new(
                io::ErrorKind::NotConnected,
                "only http and https URLs can be fetched",
            ));
        }

        let network = &self.0.network;
        let has_proxy = !is_loopback(url)
            && url
                .origin()
                .ascii_serialization()
                .parse()
                .is_ok_and(|uri| network.proxies.intercept(&uri).is_some());
        if self.may_reach_any_address(url, has_proxy, is_redirected_by_public) {
            return Ok(if has_proxy {
                Route::Proxied
            } else {
                Route::Direct
            });
        }

        // An IP address in the URL bypasses the resolver, so check it here. The URL parser has
        // normalized its notation.
        match url.host() {
            Some(Host::Ipv4(address)) => require_public_address(address.into(), network.is_public)?,
            Some(Host::Ipv6(address)) => require_public_address(address.into(), network.is_public)?,
            _ => {}
        }

        // Bypass an untrusted proxy, because it would resolve the name again, possibly to an
        // unchecked address.
        Ok(if has_proxy && network.trusts_proxy {
            Route::Proxied
        } else {
            Route::PublicOnly
        })
    }

    fn get_client(&self, route: Route, has_tls: bool) -> io::Result<reqwest::Client> {
        let mut clients = lock(&self.0.clients);
        if let Some(client) = clients.get(&(route, has_tls)) {
            return Ok(client.clone());
        }

        let client = self.build_client(route, has_tls)?;
        clients.insert((route, has_tls), client.clone());
        Ok(client)
    }

    fn build_client(&self, route: Route, has_tls: bool) -> io::Result<reqwest::Client> {
        install_tls_provider();

        let Network {
            resolve, is_public, ..
        } = &self.0.network;
        let resolver = Resolver {
            resolve: resolve.clone(),
            address_filter: (route == Route::PublicOnly).then_some(*is_public),
        };
        let mut builder = reqwest::Client::builder()
            .dns_resolver(resolver)
            .redirect(reqwest::redirect::Policy::none())
            .retry(reqwest::retry::never())
            // Shorter than the keep-alive timeout of most servers, so that a request rarely gets a
            // closing socket.
            .pool_idle_timeout(Duration::from_secs(2))
            // Compression would delay event streams. If a server sends gzip or deflate anyway, it
            // is decoded.
            .default_headers(HeaderMap::from_iter([(
                ACCEPT_ENCODING,
                HeaderValue::from_static("identity"),
            )]))
            .user_agent(concat!("mcproof/", env!("CARGO_PKG_VERSION")));
        if route != Route::Proxied {
            builder = builder.no_proxy();
            if !has_tls {
                // Loading the system's certificates takes longer than a whole run against a local
                // server.
                builder = builder.tls_certs_only([]);
            }
        }

        let build_setup_error = |error| {
            io::Error::new(
                io::ErrorKind::NotConnected,
                format!("cannot set up HTTP: {error}"),
            )
        };
        builder
            .build()
            .map_err(to_io_error)
            .map_err(build_setup_error)
    }
}

impl std::fmt::Debug for GuardedHttpClient {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter
            .debug_struct("GuardedHttpClient")
            .finish_non_exhaustive()
    }
}

/// Reads the whole body of `response`. If it exceeds `max_bytes`, the error's kind is
/// `FileTooLarge`.
pub async fn read_body(mut response: Response, max_bytes: usize) -> io::Result<Vec<u8>> {
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await.map_err(to_io_error)? {
        if body.len() + chunk.len() > max_bytes {
            let message = format!("the response is over the limit of {max_bytes} bytes");
            return Err(io::Error::new(io::ErrorKind::FileTooLarge, message));
        }
        body.extend_from_slice(&chunk);
    }
    Ok(body)
}

/// Awaits `future`, and fails with the kind `TimedOut` if it takes longer than `timeout`.
pub async fn with_timeout<T>(
    timeout: Duration,
    future: impl Future<Output = io::Result<T>>,
) -> io::Result<T> {
    let build_timeout_error = |_| {
        io::Error::new(
            io::ErrorKind::TimedOut,
            format!("it timed out after {timeout:.0?}"),
        )
    };
    tokio::time::timeout(timeout, future)
        .await
        .map_err(build_timeout_error)?
}

/// Converts `error` to its innermost cause, which is the most specific. The outer error would quote
/// the URL's credentials.
pub fn to_io_error(error: reqwest::Error) -> io::Error {
    let kind = if error.is_connect() {
        io::ErrorKind::NotConnected
    } else {
        io::ErrorKind::Other
    };
    let error = error.without_url();
    let causes = std::iter::successors(Some(&error as &dyn std::error::Error), |error| {
        error.source()
    });
    io::Error::new(kind, causes.last().map_or_default(ToString::to_string))
}

/// Installs rustls's crypto provider, unless the program has installed one. Call it before building
/// a reqwest client.
#[allow(
    deprecated,
    reason = "ring lacks post-quantum key exchange, but builds in seconds with only a C compiler"
)]
pub fn install_tls_provider() {
    let _ = rustls::crypto::ring::default_provider().install_default();
}
