//! End-to-end tests of OAuth. The official conformance suite has more tests of discovery and
//! registration.

mod provider;

use std::process::Stdio;
use std::time::Duration;

use mcproof_wire::http::guarded_client::GuardedHttpClient;
use mcproof_wire::transport::client::RemoteServer;
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, BufReader};
use url::Url;

use self::provider::{OAuthProvider, SECRET};
use crate::support::{
    GatewayFixture, LEGACY, MCPROOF, TestClient, get_error_message, with_timeout,
};

const LOGIN_ADVICE: &str = "run `mcproof gateway login m --config";

async fn fetch_page(url: Url) -> std::io::Result<Vec<u8>> {
    GuardedHttpClient::with_trusted_url(&url)
        .fetch_body(url, 1000, Duration::from_secs(30))
        .await
}

/// Runs `gateway login`, and acts as the user's browser. The error is the command's stderr.
async fn log_in(fixture: &GatewayFixture, server: &str) -> Result<(), String> {
    let mut command = tokio::process::Command::new(MCPROOF);
    command
        .args([
            "gateway",
            "login",
            server,
            "--config=servers.json",
            "--state-dir=state",
        ])
        .current_dir(fixture.get_path(""));
    let mut login = command
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .kill_on_drop(true)
        .spawn()
        .unwrap();
    let mut lines = BufReader::new(login.stdout.take().unwrap()).lines();
    while let Some(line) = with_timeout("the login", lines.next_line()).await.unwrap() {
        if let Ok(login_url) = Url::parse(&line) {
            // A response with another `state`, as from an old browser tab, must not end the login.
            let (_, redirect_uri) = login_url
                .query_pairs()
                .find(|(name, _)| name == "redirect_uri")
                .unwrap();
            let stale_response = fetch_page(
                format!("{redirect_uri}?state=old&code=old")
                    .parse()
                    .unwrap(),
            )
            .await;
            assert!(stale_response.unwrap_err().to_string().contains("400"));
            fetch_page(login_url).await.unwrap();
        }
    }
    let output = login.wait_with_output().await.unwrap();
    output
        .status
        .success()
        .ok_or_else(|| String::from_utf8(output.stderr).unwrap())
}

async fn start_logged_in() -> (OAuthProvider, GatewayFixture) {
    let provider = OAuthProvider::start().await;
    let fixture = GatewayFixture::with_servers(provider.build_servers(Value::Null));
    log_in(&fixture, "m").await.unwrap();
    (provider, fixture)
}

async fn call_mirror_tool(client: &mut TestClient) -> Value {
    client.call_tool("run", json!({"tool": "m:mirror"})).await
}

fn assert_success(response: &Value) {
    assert!(
        response["result"].is_object() && response["result"]["isError"] != true,
        "{response}"
    );
}

fn find_token_file(fixture: &GatewayFixture) -> std::path::PathBuf {
    let mut files = fixture
        .get_path("state/oauth")
        .read_dir()
        .unwrap()
        .map(|entry| entry.unwrap().path());
    files
        .find(|file| file.extension().unwrap() == "json")
        .unwrap()
}

#[tokio::test]
async fn a_running_gateway_suggests_the_login_command_and_then_uses_the_token() {
    let provider = OAuthProvider::start().await;
    provider.lock_state().protected_methods = vec!["tools/call"];
    let fixture = GatewayFixture::with_servers(provider.build_servers(Value::Null));
    let mut client = fixture.connect_in_meta_mode(LEGACY).await;
    assert!(get_error_message(&call_mirror_tool(&mut client).await).contains(LOGIN_ADVICE));
    assert_eq!(provider.lock_state().registration_count, 0);

    log_in(&fixture, "m").await.unwrap();
    assert_success(&call_mirror_tool(&mut client).await);
    #[cfg(unix)]
    for (path, mode) in [
        (find_token_file(&fixture), 0o600),
        (fixture.get_path("state/oauth"), 0o700),
    ] {
        assert_eq!(
            std::os::unix::fs::MetadataExt::mode(&path.metadata().unwrap()) & 0o777,
            mode
        );
    }

    let logout = fixture
        .run_command(&["gateway", "login", "m", "--config=servers.json", "--forget"])
        .await;
    assert_eq!(logout.stdout, "Deleted the stored tokens.\n");
    assert!(
        get_error_message(&call_mirror_tool(&mut fixture.connect_in_meta_mode(LEGACY).await).await)
            .contains(LOGIN_ADVICE)
    );
}

#[tokio::test]
async fn requests_and_processes_share_one_refresh() {
    let (provider, fixture) = start_logged_in().await;
    let mut clients = [
        fixture.connect_in_direct_mode(LEGACY).await,
        fixture.connect_in_direct_mode(LEGACY).await,
        fixture.connect_in_direct_mode(LEGACY).await,
    ];
    for client in &mut clients {
        assert_success(&client.call_tool("mirror", json!({})).await);
    }

    provider.lock_state().access_token = None;
    let calls = clients
        .each_mut()
        .map(|client| [(); 8].map(|()| client.start_call("mirror", json!({}))));
    for (client, calls) in clients.iter_mut().zip(calls) {
        for call in calls {
            assert_success(&client.wait_for_response(call).await);
        }
    }
    assert_eq!(
        provider.lock_state().grant_types,
        ["authorization_code", "refresh_token"]
    );
}

#[tokio::test]
async fn an_expired_token_is_renewed_before_it_is_sent() {
    let provider = OAuthProvider::start().await;
    provider.lock_state().lifetime = Some(0);
    let fixture = GatewayFixture::with_servers(provider.build_servers(Value::Null));
    log_in(&fixture, "m").await.unwrap();

    provider.lock_state().lifetime = Some(3600);
    provider.lock_state().authorization_headers.clear();
    assert_success(&call_mirror_tool(&mut fixture.connect_in_meta_mode(LEGACY).await).await);
    assert!(
        !provider
            .lock_state()
            .authorization_headers
            .iter()
            .any(|header| header.ends_with("access-token-1"))
    );
}

#[tokio::test]
async fn a_rejected_refresh_token_is_tried_once_and_then_requires_a_login() {
    let (provider, fixture) = start_logged_in().await;
    provider.lock_state().access_token = None;
    provider.lock_state().refresh_token = None;
    for _ in 0..2 {
        assert!(
            get_error_message(
                &call_mirror_tool(&mut fixture.connect_in_meta_mode(LEGACY).await).await
            )
            .contains(LOGIN_ADVICE)
        );
    }
    assert_eq!(
        provider.lock_state().grant_types,
        ["authorization_code", "refresh_token"]
    );
}

#[tokio::test]
async fn no_secret_is_sent_to_a_changed_issuer() {
    let registered = json!({"type": "oauth", "clientId": "mine", "clientSecret": SECRET});
    for (auth, expected_message) in [
        (Value::Null, "names another issuer"),
        (registered, "`auth.clientId` belongs to"),
    ] {
        let provider = OAuthProvider::start().await;
        let other = OAuthProvider::start().await;
        let fixture = GatewayFixture::with_servers(provider.build_servers(auth));
        log_in(&fixture, "m").await.unwrap();

        provider.lock_state().other_issuer = Some(other.lock_state().origin.clone());
        provider.lock_state().access_token = None;
        let response = call_mirror_tool(&mut fixture.connect_in_meta_mode(LEGACY).await).await;
        assert!(
            get_error_message(&response).contains(expected_message),
            "{response}"
        );
        assert!(other.lock_state().grant_types.is_empty());
    }
}

#[tokio::test]
async fn a_login_obeys_the_address_policy_of_its_server() {
    let provider = OAuthProvider::start().await;
    let fixture = GatewayFixture::empty();
    let mut remote = RemoteServer::new(&provider.url, Default::default()).unwrap();
    assert!(
        remote
            .http_client
            .check_browser_url(&remote.url)
            .await
            .is_ok()
    );

    remote.http_client = GuardedHttpClient::public_only();
    let localhost_url = provider
        .url
        .replace("127.0.0.1", "localhost")
        .parse()
        .unwrap();
    assert!(
        remote
            .http_client
            .check_browser_url(&localhost_url)
            .await
            .is_err()
    );

    let login = remote
        .create_login(Default::default(), &fixture.get_path("state"))
        .unwrap();
    let error = login
        .authorize(Duration::ZERO, |_| panic!("no login page is expected"))
        .await
        .unwrap_err()
        .to_string();
    assert!(
        error.contains("not a public address")
            && provider.lock_state().authorization_headers.is_empty(),
        "{error}"
    );
}

#[tokio::test]
async fn inconsistent_settings_are_rejected() {
    let cases = [
        (
            json!({"type": "oauth", "grant": "clientCredentials", "clientId": "ci"}),
            "a `clientSecret` or a",
        ),
        (
            json!({"type": "oauth", "clientSecret": SECRET}),
            "needs the `clientId`",
        ),
        (
            json!({"type": "oauth", "clientID": "ci"}),
            "unknown field `clientID`",
        ),
    ];
    let provider = OAuthProvider::start().await;
    for (auth, expected_message) in cases {
        let stderr = log_in(
            &GatewayFixture::with_servers(provider.build_servers(auth)),
            "m",
        )
        .await
        .unwrap_err();
        assert!(
            stderr.contains(expected_message) && !stderr.contains(SECRET),
            "{stderr}"
        );
    }
}

#[tokio::test]
async fn step_up_adds_the_scope_and_is_not_suggested_twice() {
    let (provider, fixture) = start_logged_in().await;
    provider.lock_state().call_scope = Some("write");
    let mut client = fixture.connect_in_meta_mode(LEGACY).await;
    assert!(
        get_error_message(&call_mirror_tool(&mut client).await)
            .contains(&format!("the scope `write`; {LOGIN_ADVICE}"))
    );

    log_in(&fixture, "m").await.unwrap();
    assert_success(&call_mirror_tool(&mut client).await);
    assert_eq!(
        provider.lock_state().login_requests[1]["scope"],
        "read write"
    );

    provider.lock_state().is_call_scope_withheld = true;
    let response = call_mirror_tool(&mut client).await;
    assert!(
        get_error_message(&response).contains("denies access")
            && !get_error_message(&response).contains(LOGIN_ADVICE),
        "{response}"
    );
}

#[tokio::test]
async fn client_credentials_need_no_login_and_their_secret_is_not_stored() {
    let provider = OAuthProvider::start().await;
    provider.lock_state().call_scope = Some("write");
    let auth = json!({
        "type": "oauth",
        "grant": "clientCredentials",
        "clientId": "ci",
        "clientSecret": "${SECRET}",
    });
    let mut fixture = GatewayFixture::with_servers(provider.build_servers(auth));
    fixture.env = vec![("SECRET".into(), "wrong-secret".into())];
    let response = call_mirror_tool(&mut fixture.connect_in_meta_mode(LEGACY).await).await;
    assert!(
        get_error_message(&response).contains("invalid_grant")
            && !get_error_message(&response).contains(LOGIN_ADVICE),
        "{response}"
    );

    fixture.env = vec![("SECRET".into(), SECRET.into())];
    assert_success(&call_mirror_tool(&mut fixture.connect_in_meta_mode(LEGACY).await).await);
    assert!(provider.lock_state().login_requests.is_empty());
    assert!(
        !std::fs::read_to_string(find_token_file(&fixture))
            .unwrap()
            .contains(SECRET)
    );
}

#[tokio::test]
async fn caller_token_does_not_reach_the_server_and_server_token_is_redacted() {
    let (provider, mut fixture) = start_logged_in().await;
    fixture
        .env
        .push(("MCPROOF_GATEWAY_TOKEN".into(), "callers-token".into()));
    let gateway = fixture.start_http().await;
    let mut client = TestClient::connect(
        &gateway.build_endpoint(Some("callers-token")),
        LEGACY,
        json!({}),
    )
    .await;
    assert_success(&client.call_tool("mirror", json!({})).await);
    provider.lock_state().access_token = None;
    let leak = client.call_tool("leak", json!({})).await;
    assert!(
        get_error_message(&leak).contains("I was shown Bearer [redacted]"),
        "{leak}"
    );
    assert!(
        !provider
            .lock_state()
            .authorization_headers
            .iter()
            .any(|header| header.contains("callers-token"))
    );
}

#[tokio::test]
async fn a_login_refuses_an_unsafe_provider_and_stores_nothing() {
    let cases = [
        ("code_challenge_methods_supported", Value::Null, "PKCE"),
        ("issuer", json!("http://127.0.0.1/other"), "issuer mismatch"),
        (
            "authorization_endpoint",
            json!("file:///login"),
            "needs HTTPS",
        ),
        (
            "authorization_response_iss_parameter_supported",
            json!(true),
            "as its issuer",
        ),
        ("registration_endpoint", Value::Null, "`clientId`"),
    ];
    for (key, value, expected_message) in cases {
        let provider = OAuthProvider::start().await;
        provider.lock_state().metadata[key] = value;
        let fixture = GatewayFixture::with_servers(provider.build_servers(Value::Null));
        let stderr = log_in(&fixture, "m").await.unwrap_err();
        assert!(stderr.contains(expected_message), "{stderr}");
        assert!(
            provider.lock_state().grant_types.is_empty()
                && !fixture.get_path("state/oauth").exists()
        );
    }
}

#[tokio::test]
async fn a_denied_or_timed_out_login_reports_the_cause() {
    let provider = OAuthProvider::start().await;
    let fixture = GatewayFixture::with_servers(provider.build_servers(Value::Null));
    provider.lock_state().denial_query = Some("error=access_denied");
    assert!(
        log_in(&fixture, "m")
            .await
            .unwrap_err()
            .contains("refused: access_denied")
    );

    provider.lock_state().denial_query = Some("error=access_denied&iss=other");
    assert!(
        !log_in(&fixture, "m")
            .await
            .unwrap_err()
            .contains("access_denied")
    );

    let timed_out = fixture
        .run_command(&["gateway", "login", &provider.url, "--timeout=1ms"])
        .await;
    assert!(
        timed_out.exit_code == 2 && timed_out.stderr.contains("did not complete the login"),
        "{timed_out:?}"
    );
}

#[tokio::test]
async fn a_token_file_of_another_format_is_reported_and_unchanged() {
    let (_provider, fixture) = start_logged_in().await;
    std::fs::write(find_token_file(&fixture), r#"{"format": 2}"#).unwrap();
    assert!(
        get_error_message(&call_mirror_tool(&mut fixture.connect_in_meta_mode(LEGACY).await).await)
            .contains("is not a login of format 1")
    );
    assert_eq!(
        std::fs::read_to_string(find_token_file(&fixture)).unwrap(),
        r#"{"format": 2}"#
    );
}

#[tokio::test]
async fn check_and_test_suggest_a_login_after_any_401() {
    for protected_methods in [vec![], vec!["tools/list"]] {
        let provider = OAuthProvider::start().await;
        let fixture = GatewayFixture::empty();
        provider.lock_state().protected_methods = protected_methods;
        fixture.write_file("t.yaml", "id: t\nsteps:\n  - call: mirror\n");
        for command in [&["check"][..], &["test", "t.yaml"]] {
            let arguments = [
                command,
                &["--revision=2025-11-25", "--json=report.json", &provider.url],
            ]
            .concat();
            let response = fixture.run_command(&arguments).await;
            assert!(
                response.exit_code == 3 && response.stderr.contains("mcproof gateway login URL"),
                "{response:?}"
            );
            assert!(
                read_outcomes(&fixture)
                    .iter()
                    .all(|(_, outcome)| outcome != "failed")
            );
        }
    }
}

fn read_outcomes(fixture: &GatewayFixture) -> Vec<(String, String)> {
    let report: Value =
        serde_json::from_slice(&std::fs::read(fixture.get_path("report.json")).unwrap()).unwrap();
    let get_string = |value: &Value| value.as_str().unwrap().to_owned();
    report["results"]
        .as_array()
        .unwrap()
        .iter()
        .map(|result| (get_string(&result["check"]), get_string(&result["outcome"])))
        .collect()
}

#[tokio::test]
async fn check_does_not_fail_a_call_that_needs_a_login() {
    let provider = OAuthProvider::start().await;
    let fixture = GatewayFixture::empty();
    provider.lock_state().protected_methods = vec!["tools/call"];
    fixture
        .run_command(&[
            "check",
            "--revision=2025-11-25",
            "--only=tools/*",
            "--json=report.json",
            &provider.url,
        ])
        .await;
    let report = std::fs::read_to_string(fixture.get_path("report.json")).unwrap();
    assert!(report.contains("mcproof gateway login URL"), "{report}");
    assert!(
        !read_outcomes(&fixture)
            .iter()
            .any(|(id, outcome)| id.contains("call") && outcome == "failed"),
        "{report}"
    );
}

#[tokio::test]
async fn check_and_test_use_the_stored_token_except_in_missing_and_invalid_token_checks() {
    let provider = OAuthProvider::start().await;
    let fixture = GatewayFixture::empty();
    log_in(&fixture, &provider.url).await.unwrap();
    provider.lock_state().access_token = None;

    fixture
        .run_command(&[
            "check",
            "--revision=2025-11-25",
            "--only=authorization/*",
            "--json=report.json",
            &provider.url,
        ])
        .await;
    for id in ["authorization/missing-token", "authorization/invalid-token"] {
        assert!(
            read_outcomes(&fixture).contains(&(id.into(), "passed".into())),
            "{id}: {:?}",
            read_outcomes(&fixture)
        );
    }
    assert_eq!(provider.lock_state().grant_types.len(), 2);

    provider.lock_state().access_token = None;
    fixture.write_file(
        "t.yaml",
        "id: t\nsteps:\n  - request: tools/call\n    params: {name: leak}\n    expect: {result: \
         {}}\n",
    );
    let failed = fixture
        .run_command(&["test", "t.yaml", "--revision=2025-11-25", &provider.url])
        .await;
    assert!(
        failed.stdout.contains("shown Bearer [redacted]")
            && !failed.stdout.contains("access-token"),
        "{failed:?}"
    );
}
