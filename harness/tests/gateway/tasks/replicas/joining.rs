//! Joining a store: invalid settings, secrets, and what replicas share afterwards.

use super::*;

async fn get_startup_error(fixture: &GatewayFixture, extra_arguments: &[&str]) -> String {
    let output = fixture
        .run_command(
            &[
                &["gateway", "serve", "--config", "servers.json", "--no-model"],
                extra_arguments,
            ]
            .concat(),
        )
        .await;
    assert!(
        output.exit_code == 2 && !output.stderr.contains("of-the-store"),
        "{output:?}"
    );
    output.stderr
}

#[tokio::test]
async fn invalid_key_address_scope_or_lease_is_rejected_without_printing_the_password() {
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("redis://:of-the-store@{}", listener.local_addr().unwrap());
    for (settings, url, expected_text) in [
        (json!({}), url.clone(), "openssl rand -hex 32"),
        (
            json!({"sealingKey": "of-the-store"}),
            url.clone(),
            "at least 32 characters",
        ),
        (
            json!({"sealingKey": "${MCPROOF_UNSET}"}),
            url.clone(),
            "MCPROOF_UNSET is not set",
        ),
        (
            json!({"sealingKey": SEALING_KEY}),
            url.replace("redis", "http"),
            "must be redis://",
        ),
        (
            json!({"sealingKey": SEALING_KEY}),
            url.replace("of-", "a/of-"),
            "percent-encode",
        ),
        (
            json!({"sealingKey": SEALING_KEY}),
            format!("{url}/first"),
            "must be redis://",
        ),
        (
            json!({"sealingKey": SEALING_KEY, "storeScope": "a}b"}),
            url.clone(),
            "storeScope",
        ),
        (
            json!({"sealingKey": SEALING_KEY, "storeLeaseMs": 15}),
            url.clone(),
            "at least 500 ms",
        ),
    ] {
        let stderr = get_startup_error(
            &GatewayFixture::with_settings(json!({}), settings),
            &["--store", &url],
        )
        .await;
        assert!(stderr.contains(expected_text), "{stderr}");
    }
    let help = configure_replica(&url, &json!({}), &json!({}))
        .run_command(&["gateway", "serve", "--help"])
        .await
        .stdout;
    assert!(
        help.contains("MCPROOF_STORE") && !help.contains("of-the-store"),
        "{help}"
    );
}

#[tokio::test]
#[ignore = "needs valkey-server; run .ci/replicas"]
async fn wrong_password_or_sealing_key_prevents_startup() {
    let valkey = Valkey::start().await;
    let empty_object = json!({});
    for url in [
        valkey.build_url().replace("word", "ward"),
        format!("redis://127.0.0.1:{}", valkey.port),
    ] {
        let stderr =
            get_startup_error(&configure_replica(&url, &empty_object, &empty_object), &[]).await;
        assert!(stderr.contains("rejected the credentials"), "{stderr}");
    }

    let [_first] = Replica::start_many(&valkey, json!({}), json!({})).await;
    let with_other_key = |settings| {
        let mut fixture = configure_replica(&valkey.build_url(), &empty_object, &settings);
        fixture.env[1].1.push('!');
        fixture
    };
    assert!(
        get_startup_error(&with_other_key(json!({})), &[])
            .await
            .contains("another sealing key")
    );
    Replica::start(with_other_key(json!({"storeScope": "other"})))
        .await
        .wait_for_log("joined", 1)
        .await;
}

#[tokio::test]
#[ignore = "needs valkey-server; run .ci/replicas"]
async fn task_is_private_to_its_principal_on_every_replica_and_stored_encrypted() {
    let valkey = Valkey::start().await;
    let task_server = TaskServer::start(MODERN).await;
    let tokens = json!({"tokens": {"ann": "token-a", "bob": "token-b"}});
    let replicas: [_; 3] =
        Replica::start_many(&valkey, json!({"s": task_server.entry}), tokens).await;
    let connect_to_replica = async |index: usize, token| {
        TestClient::connect(
            &replicas[index].gateway.build_endpoint(Some(token)),
            MODERN,
            declare_tasks(),
        )
        .await
    };
    let mut first = connect_to_replica(0, "token-a").await;
    let mut second = connect_to_replica(1, "token-a").await;
    let mut third = connect_to_replica(2, "token-a").await;

    let task = first.run_as_task("s:job", json!({"asks": 1})).await;
    let key = second.wait_for_input_key(&task).await;
    let mut bob = connect_to_replica(1, "token-b").await;

    for method in ["tasks/get", "tasks/update", "tasks/cancel"] {
        let params = json!({
            "taskId": task["taskId"],
            "inputResponses": {&key: build_accept_response("his")},
        });
        assert_eq!(
            get_error_message(&bob.send_request(method, params).await),
            "There is no such task, or it has expired"
        );
    }
    third
        .update_task(&task, json!({key: build_accept_response("confidential")}))
        .await;
    assert_eq!(
        get_result_text(&second.wait_for_task_end(&task).await),
        r#"["confidential"]"#
    );

    let files = std::fs::read_dir(valkey.fixture.get_path("appendonlydir")).unwrap();
    let stored: Vec<u8> = files
        .flat_map(|file| std::fs::read(file.unwrap().path()).unwrap())
        .collect();
    let stored = String::from_utf8_lossy(&stored);
    assert!(stored.contains(task["taskId"].as_str().unwrap()));
    for secret in [
        "confidential",
        "Which word?",
        "token-a",
        SEALING_KEY,
        PASSWORD,
        "of-the-store",
    ] {
        assert!(!stored.contains(secret), "{secret}");
        assert!(
            replicas.iter().all(|replica| !replica
                .gateway
                .child
                .get_stderr_tail()
                .contains(secret)),
            "{secret}"
        );
    }
}

#[tokio::test]
#[ignore = "needs valkey-server and openssl; run .ci/replicas"]
async fn tls_reaches_only_a_store_whose_certificate_is_trusted() {
    let fixture = GatewayFixture::empty();
    let mock = MockServer::start(MODERN).await;
    for name in ["own", "other"] {
        let arguments = format!(
            "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -noenc -subj /CN={name} \
             -keyout {name}.key -out {name}.pem -addext subjectAltName=IP:127.0.0.1 -addext \
             basicConstraints=CA:false"
        );
        let output = std::process::Command::new("openssl")
            .args(arguments.split(' '))
            .current_dir(fixture.get_path(""))
            .output();
        assert!(output.as_ref().unwrap().status.success(), "{output:?}");
    }

    let tls = "--port 0 --tls-port PORT --tls-cert-file own.pem --tls-key-file own.key \
               --tls-auth-clients no";
    let valkey = Valkey::start_in(fixture, &tls.split(' ').collect::<Vec<_>>()).await;
    let call_with_trusted_certificate = async |certificate| {
        let mut fixture = configure_replica(
            &valkey.build_url().replace("redis:", "rediss:"),
            &json!({"s": mock.build_streamable_entry()}),
            &json!({}),
        );
        fixture.env.push((
            "SSL_CERT_FILE".into(),
            valkey.fixture.get_path(certificate).display().to_string(),
        ));
        connect_with_tasks(&fixture)
            .await
            .call_tool("run", json!({"tool": "s:mirror"}))
            .await
    };

    get_task_params(&call_with_trusted_certificate("own.pem").await);
    assert!(
        get_error_message(&call_with_trusted_certificate("other.pem").await)
            .contains("certificate")
    );
}
