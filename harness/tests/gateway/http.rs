//! The HTTP listener: authentication, origin checks, health and metrics.

use http::{HeaderName, Method};
use mcproof_wire::transport::client::{ClientTransport, StreamEvent};
use serde_json::json;

use crate::support::*;

/// Sends one HTTP request without an MCP client, and returns the status and the body.
pub async fn send_http_request(
    gateway: &HttpGateway,
    method: Method,
    path: &str,
    headers: &[(&'static str, &str)],
) -> (u16, String) {
    let (transport, mut events) = ClientTransport::open(&gateway.build_endpoint(None)).unwrap();
    let http = transport.as_http().unwrap();
    let mut request = http.build_post(
        r#"{"jsonrpc":"2.0","id":1,"method":"ping"}"#.into(),
        Default::default(),
    );
    request.method = method;
    request.url = Some(format!("{}{path}", gateway.origin).parse().unwrap());
    request.headers.extend(
        headers
            .iter()
            .map(|(name, value)| (HeaderName::from_static(name), value.parse().unwrap())),
    );
    http.start_request(request);

    let mut status_code = 0;
    let mut body = String::new();
    loop {
        let (_stream, event) = with_timeout("a response", events.recv()).await.unwrap();
        match event {
            StreamEvent::Head { status, .. } => status_code = status.as_u16(),
            StreamEvent::Body(bytes) => body = String::from_utf8_lossy(&bytes).into(),
            _ => return (status_code, body),
        }
    }
}

#[tokio::test]
async fn a_foreign_origin_or_host_is_refused_on_every_path() {
    let settings =
        json!({"allowedOrigins": ["https://app.example"], "allowedHosts": ["mcp.example"]});
    let fixture = GatewayFixture::with_settings(json!({}), settings);
    let gateway = fixture.start_http().await;
    assert!(gateway.origin.starts_with("http://127.0.0.1:"));
    for path in ["/mcp", "/health", "/metrics"] {
        let get_status = async |name, value| {
            send_http_request(&gateway, Method::GET, path, &[(name, value)])
                .await
                .0
        };
        assert_eq!(
            [
                get_status("origin", "https://other.example").await,
                get_status("host", "other.example").await
            ],
            [403, 403]
        );
        assert!(
            ![
                get_status("origin", "https://app.example").await,
                get_status("host", "mcp.example:8443").await
            ]
            .contains(&403)
        );
    }
}

#[tokio::test]
async fn non_loopback_address_is_rejected_without_a_token() {
    let output = GatewayFixture::with_servers(json!({}))
        .run_command(&[
            "gateway",
            "serve",
            "--config",
            "servers.json",
            "--http",
            "0.0.0.0:0",
        ])
        .await;
    assert!(
        output.exit_code == 2 && output.stderr.contains("set MCPROOF_GATEWAY_TOKEN"),
        "{output:?}"
    );
}

#[tokio::test]
async fn token_is_required_for_mcp_and_metrics_and_must_match_the_session() {
    let mock = MockServer::start(LEGACY).await;
    let mut fixture = GatewayFixture::with_settings(
        json!({"m": mock.build_streamable_entry()}),
        json!({"tokens": {"bob": "bob-token"}}),
    );
    fixture
        .env
        .push(("MCPROOF_GATEWAY_TOKEN".into(), "ann-token".into()));
    let gateway = fixture.start_http().await;

    for headers in [
        &[][..],
        &[("authorization", "Bearer ann-toke")],
        &[("authorization", "Basic ann-token")],
    ] {
        assert_eq!(
            send_http_request(&gateway, Method::POST, "/mcp", headers)
                .await
                .0,
            401
        );
        assert_eq!(
            send_http_request(&gateway, Method::GET, "/metrics", headers)
                .await
                .0,
            401
        );
        assert_eq!(
            send_http_request(&gateway, Method::GET, "/health", headers).await,
            (200, r#"{"status":"ok"}"#.into())
        );
    }
    let mut ann = TestClient::connect(
        &gateway.build_endpoint(Some("ann-token")),
        LEGACY,
        json!({}),
    )
    .await;
    assert!(ann.call_tool("mirror", json!({})).await["result"].is_object());
    assert!(!mcproof_wire::lock(&mock.service.last_headers).contains_key("authorization"));

    let session = ann.transport.as_http().unwrap().build_get().headers["mcp-session-id"]
        .to_str()
        .unwrap()
        .to_owned();
    let ping = async |token| {
        send_http_request(
            &gateway,
            Method::POST,
            "/mcp",
            &[("authorization", token), ("mcp-session-id", &session)],
        )
        .await
        .0
    };
    assert_eq!(
        [
            ping("Bearer ann-token").await,
            ping("Bearer bob-token").await
        ],
        [200, 404]
    );
}

#[tokio::test]
async fn health_and_metrics_reflect_server_state() {
    let fixture = GatewayFixture::with_servers(json!({
        "good": build_fixture_entry(&[]),
        "missing": {"command": "mcproof-no-such-program"},
    }));
    let gateway = fixture.start_http().await;
    let get_body = async |path| send_http_request(&gateway, Method::GET, path, &[]).await.1;
    assert_eq!(
        get_body("/health").await,
        r#"{"status":"ok","servers":{"good":"idle","missing":"idle"}}"#
    );

    gateway
        .connect(MODERN, json!({}))
        .await
        .call_tool("good__echo", json!({"text": ""}))
        .await;
    assert_eq!(
        get_body("/health").await,
        r#"{"status":"ok","servers":{"good":"up","missing":"down"}}"#
    );
    let metrics = get_body("/metrics").await;
    for line in [
        r#"call_duration_seconds_count{server="good"} 1"#,
        r#"connections{server="good"} 1"#,
        r#"connects_total{server="missing"} 1"#,
    ] {
        assert!(
            metrics.contains(&format!("\nmcproof_gateway_{line}\n")),
            "{line} is not in {metrics}"
        );
    }
}
