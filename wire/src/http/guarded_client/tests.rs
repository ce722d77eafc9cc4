//! Tests of the client against servers on loopback. 127.0.0.2 stands in for a public address.

use std::net::{IpAddr, SocketAddr};
use std::sync::atomic::{AtomicUsize, Ordering};

use http::Method;
use hyper_util::client::proxy::matcher::Matcher;
use tokio::io::{AsyncReadExt, AsyncWriteExt};

use super::*;
use crate::http::address_policy::is_public;

const PRIVATE: &str = "127.0.0.1";
const PUBLIC: &str = "127.0.0.2";

/// Responds to `/STATUS/LOCATION` with that status and location, redirects `/loop` to itself, and
/// responds to other paths with `ok`.
struct TestServer {
    port: u16,
    request_heads: Arc<Mutex<Vec<String>>>,
}

impl TestServer {
    async fn start(address: &str, port: u16) -> Self {
        let listener = tokio::net::TcpListener::bind((address, port))
            .await
            .unwrap();
        let server = Self {
            port: listener.local_addr().unwrap().port(),
            request_heads: Arc::default(),
        };
        let heads = server.request_heads.clone();
        tokio::spawn(async move {
            while let Ok((mut stream, _)) = listener.accept().await {
                let mut head = [0; 4096];
                let length = stream.read(&mut head).await.unwrap();
                let head = String::from_utf8_lossy(&head[..length]).into_owned();
                let path = head.split(' ').nth(1).unwrap();
                let status = match path[1..].split_once('/') {
                    Some((status, location)) => format!("{status} Moved\r\nlocation: {location}"),
                    None if path == "/loop" => "302 Moved\r\nlocation: /loop".into(),
                    None => "200 OK".into(),
                };
                lock(&heads).push(head);
                let reply = format!(
                    "HTTP/1.1 {status}\r\nconnection: close\r\ncontent-length: 2\r\n\r\nok"
                );
                stream.write_all(reply.as_bytes()).await.unwrap();
            }
        });
        server
    }

    fn build_url(&self, host: &str, path: impl std::fmt::Display) -> Url {
        format!("http://{host}:{}/{path}", self.port)
            .parse()
            .unwrap()
    }

    fn count_requests(&self) -> usize {
        lock(&self.request_heads).len()
    }
}

/// `rebinding.test` resolves to a public address at the first lookup, and to a private one
/// afterwards.
fn build_test_network() -> Network {
    let lookup_count = AtomicUsize::new(0);
    let resolve = move |name: String| -> BoxFuture<'static, _> {
        let addresses: &[&str] = match name.as_str() {
            "public.test" => &[PUBLIC],
            "mixed.test" => &[PUBLIC, PRIVATE],
            "rebinding.test" if lookup_count.fetch_add(1, Ordering::Relaxed) == 0 => &[PUBLIC],
            _ => &[PRIVATE],
        };
        Box::pin(async move {
            Ok(addresses
                .iter()
                .map(|text| SocketAddr::new(text.parse().unwrap(), 0))
                .collect())
        })
    };
    let is_public = |address: IpAddr| address.to_string() == PUBLIC;
    Network {
        resolve: Arc::new(resolve),
        is_public,
        proxies: Matcher::builder().build_lossy(),
        trusts_proxy: false,
    }
}

fn build_trusting_client(url: &Url) -> GuardedHttpClient {
    GuardedHttpClient::with_network(build_test_network(), Some(url.clone()))
}

async fn fetch_body(client: &GuardedHttpClient, url: &Url) -> io::Result<Vec<u8>> {
    client
        .fetch_body(url.clone(), 100, Duration::from_secs(60))
        .await
}

async fn assert_refused(client: &GuardedHttpClient, url: &Url) {
    let reason = fetch_body(client, url).await.unwrap_err().to_string();
    assert!(
        reason.contains("is not a public address"),
        "{url}: {reason}"
    );
}

#[tokio::test]
async fn only_a_trusted_url_reaches_loopback_in_any_notation() {
    let server = TestServer::start(PRIVATE, 0).await;
    let client = GuardedHttpClient::with_network(
        Network {
            is_public,
            ..build_test_network()
        },
        None,
    );
    for host in [
        PRIVATE,
        "2130706433",
        "0x7f.1",
        "0177.0.0.1",
        "127.1",
        "[::ffff:7f00:1]",
        "localhost",
        "inner.test",
    ] {
        assert_refused(&client, &server.build_url(host, "")).await;
    }
    assert_eq!(server.count_requests(), 0);

    for url in [PRIVATE, "localhost", "inner.test"].map(|host| server.build_url(host, "")) {
        assert_eq!(
            fetch_body(&build_trusting_client(&url), &url)
                .await
                .unwrap(),
            b"ok"
        );
    }
}

#[tokio::test]
async fn credentials_are_not_sent_to_another_origin_after_a_redirect() {
    let origin_server = TestServer::start(PRIVATE, 0).await;
    let other_server = TestServer::start(PRIVATE, 0).await;
    let headers: HeaderMap = [("x-api-key".parse().unwrap(), "secret".parse().unwrap())]
        .into_iter()
        .collect();
    let send = async |method, target: Url, redirects| {
        let url = origin_server.build_url("ann:pass@inner.test", format!("307/{target}"));
        let request = OutboundRequest {
            method,
            headers: headers.clone(),
            ..OutboundRequest::get(url.clone())
        };
        build_trusting_client(&url)
            .send(request, redirects)
            .await
            .unwrap()
            .status()
    };

    let same_origin_url = origin_server.build_url("inner.test", "end");
    assert_eq!(
        send(Method::GET, same_origin_url.clone(), RedirectPolicy::None).await,
        307
    );
    assert_eq!(
        send(Method::POST, same_origin_url, RedirectPolicy::SameOrigin).await,
        200
    );
    assert!(
        lock(&origin_server.request_heads)
            .iter()
            .all(|head| head.contains("secret") && head.contains("authorization"))
    );

    let other_origin_url = other_server.build_url("inner.test", "end");
    assert_eq!(
        send(
            Method::GET,
            other_origin_url.clone(),
            RedirectPolicy::SameOrigin
        )
        .await,
        307
    );
    assert_eq!(
        send(Method::POST, other_origin_url.clone(), RedirectPolicy::Any).await,
        307
    );
    assert_eq!(
        send(Method::GET, other_origin_url, RedirectPolicy::Any).await,
        200
    );
    let heads = lock(&other_server.request_heads);
    assert!(
        heads.len() == 1
            && !["secret", "authorization", "referer"]
                .iter()
                .any(|text| heads[0].contains(text))
    );
}

#[tokio::test]
async fn redirects_schemes_and_sizes_have_limits() {
    let server = TestServer::start(PRIVATE, 0).await;
    let client = build_trusting_client(&server.build_url(PRIVATE, ""));

    let error = fetch_body(&client, &server.build_url(PRIVATE, "loop"))
        .await
        .unwrap_err();
    assert_eq!(error.to_string(), "it redirects over 5 times");

    let error = fetch_body(&client, &server.build_url(PRIVATE, "302/file:///a"))
        .await
        .unwrap_err();
    assert!(error.to_string().contains("only http"));

    let error = client
        .fetch_body(server.build_url(PRIVATE, ""), 1, Duration::from_secs(60))
        .await
        .unwrap_err();
    assert_eq!(error.kind(), io::ErrorKind::FileTooLarge);
}

#[tokio::test]
#[cfg_attr(
    not(target_os = "linux"),
    ignore = "it needs a second loopback address"
)]
async fn a_public_origin_redirects_only_to_public_addresses() {
    let private_server = TestServer::start(PRIVATE, 0).await;
    let public_server = TestServer::start(PUBLIC, private_server.port).await;
    let build_redirect_to = |url: Url| public_server.build_url("public.test", format!("302/{url}"));
    for host in [PRIVATE, "inner.test", "mixed.test"] {
        let url = build_redirect_to(private_server.build_url(host, ""));
        let client = build_trusting_client(&url);
        assert_refused(&client, &url).await;
        assert_refused(&client, &private_server.build_url(host, "metadata")).await;
    }

    let url = public_server.build_url(
        "rebinding.test",
        format!("302/{}", private_server.build_url("rebinding.test", "")),
    );
    assert_refused(&build_trusting_client(&url), &url).await;

    // The address check and the connection share one lookup.
    let public_client = GuardedHttpClient::with_network(build_test_network(), None);
    assert_eq!(
        fetch_body(
            &public_client,
            &public_server.build_url("rebinding.test", "")
        )
        .await
        .unwrap(),
        b"ok"
    );

    let url = build_redirect_to(public_server.build_url(PUBLIC, ""));
    assert_eq!(
        fetch_body(&build_trusting_client(&url), &url)
            .await
            .unwrap(),
        b"ok"
    );
    assert_eq!(private_server.count_requests(), 0);

    // A private origin may redirect to a public one, but that one may not redirect back.
    let url = private_server.build_url(
        "inner.test",
        format!(
            "302/{}",
            build_redirect_to(private_server.build_url("inner.test", ""))
        ),
    );
    let client = build_trusting_client(&url);
    assert_refused(&client, &url).await;
    assert_eq!(private_server.count_requests(), 1);
    assert_eq!(
        fetch_body(&client, &private_server.build_url("inner.test", ""))
            .await
            .unwrap(),
        b"ok"
    );
}

#[test]
fn an_untrusted_url_uses_the_proxy_only_if_the_proxy_is_trusted() {
    let select_route = |trusts_proxy, url: &str| {
        let network = Network {
            proxies: Matcher::builder().all("http://proxy.test").build_lossy(),
            trusts_proxy,
            ..build_test_network()
        };
        GuardedHttpClient::with_network(network, "https://home.test/mcp".parse().ok())
            .select_route(&url.parse().unwrap(), false)
            .ok()
    };
    assert_eq!(
        select_route(false, "https://home.test/other"),
        Some(Route::Proxied)
    );
    assert_eq!(
        select_route(false, "https://far.test/"),
        Some(Route::PublicOnly)
    );
    assert_eq!(
        select_route(true, "https://far.test/"),
        Some(Route::Proxied)
    );
    assert_eq!(
        select_route(true, "https://localhost/"),
        Some(Route::PublicOnly)
    );
    assert_eq!(select_route(true, "https://10.0.0.1/"), None);
}
