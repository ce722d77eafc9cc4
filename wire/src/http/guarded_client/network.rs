//! DNS resolution and proxy settings, and the resolver that rejects addresses that are not public.

use std::io;
use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;

use futures_util::future::BoxFuture;
use hyper_util::client::proxy::matcher::Matcher;

use crate::http::address_policy::is_public;

/// Setting this environment variable to 1 declares that the proxy blocks private addresses. mcproof
/// cannot check the address of a proxied request.
const TRUST_PROXY_VARIABLE: &str = "MCPROOF_TRUST_PROXY";

pub type ResolveFunction =
    Arc<dyn Fn(String) -> BoxFuture<'static, io::Result<Vec<SocketAddr>>> + Send + Sync>;

/// The client's dependencies on the system, which tests replace.
pub struct Network {
    pub resolve: ResolveFunction,
    pub is_public: fn(IpAddr) -> bool,
    pub proxies: Matcher,
    pub trusts_proxy: bool,
}

impl Network {
    pub fn from_system() -> Self {
        let resolve = async |name: String| Ok(tokio::net::lookup_host((name, 0)).await?.collect());
        Self {
            resolve: Arc::new(move |name| Box::pin(resolve(name))),
            is_public,
            proxies: Matcher::from_system(),
            trusts_proxy: std::env::var_os(TRUST_PROXY_VARIABLE).is_some_and(|value| value == "1"),
        }
    }
}

pub fn require_public_address(address: IpAddr, is_public: fn(IpAddr) -> bool) -> io::Result<()> {
    if is_public(address) {
        return Ok(());
    }

    let message =
        format!("{address} is not a public address, and its URL came from an untrusted source");
    Err(io::Error::new(io::ErrorKind::NotConnected, message))
}

pub struct Resolver {
    pub resolve: ResolveFunction,
    /// If any resolved address fails this test, the whole lookup fails.
    pub address_filter: Option<fn(IpAddr) -> bool>,
}

impl reqwest::dns::Resolve for Resolver {
    fn resolve(&self, name: reqwest::dns::Name) -> reqwest::dns::Resolving {
        let lookup = (self.resolve)(name.as_str().into());
        let address_filter = self.address_filter;
        Box::pin(async move {
            let addresses = lookup.await?;
            if let Some(is_public) = address_filter {
                for address in &addresses {
                    require_public_address(address.ip(), is_public)?;
                }
            }
            Ok(Box::new(addresses.into_iter()) as reqwest::dns::Addrs)
        })
    }
}
