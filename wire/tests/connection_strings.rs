//! Tests that the redactor finds the credentials in arguments, URLs and connection strings.

use mcproof_wire::support::redact::{REDACTION_MARKER, Redactor};

/// Redacts the command `line` with a redactor that knows only the secrets in that line.
fn redact_line(line: &str) -> String {
    let mut redactor = Redactor::default();
    redactor.add_arguments(line.split(' '));
    redactor.redact(line).into_owned()
}

#[test]
fn the_password_is_redacted_in_each_syntax() {
    // `PW` is the placeholder for the password.
    let user_password_forms = [
        "mongodb://u:PW@h1:1,h2:2/db",
        "--uri=redis://:PW@host:6379",
        "https://user:PW@host/mcp",
        "u:PW@tcp(h)/db",
        "--database user:PW@host:3306",
        "jdbc:oracle:thin:scott/PW@//host/db",
    ];
    let assignments = [
        "AccountName=a;AccountKey=PW;Suffix=b",
        "Server=h;Pwd=PW",
        "Pwd=PW;Port=1",
        "--subscriptionKey PW",
        "--pwd PW",
    ];

    for password in [
        "hunter2",
        "Qz7w/Rk4v",
        "Qz7w#Rk4v",
        "12/Rk4vQz",
        "Qz7w?Rk4v",
        "Qz7w@Rk4v",
        "Qz7w+Rk4v==",
        "x9",
    ] {
        for form in user_password_forms.into_iter().chain(assignments) {
            let redacted = redact_line(&form.replace("PW", password));
            let (before_password, _) = form.split_once("PW").unwrap();
            let expected_prefix = format!("{before_password}{REDACTION_MARKER}");
            assert!(
                redacted.starts_with(&expected_prefix),
                "{form} with {password}: {redacted}"
            );
            assert!(
                !redacted.contains("Rk4v"),
                "{form} with {password}: {redacted}"
            );
        }
    }
}

#[test]
fn a_connection_value_ends_at_its_semicolon_or_brace() {
    for (setting, expected) in [
        (
            "Server=h;Password=two words&more;Port=1",
            "Server=h;Password=[redacted];Port=1",
        ),
        (
            "Driver=d;PWD={semi;colon};Port=1",
            "Driver=d;PWD=[redacted]};Port=1",
        ),
    ] {
        let mut redactor = Redactor::default();
        redactor.add_setting("DATABASE", setting);
        assert!(!redactor.redact(setting).contains("colon"));
        assert_eq!(redactor.redact(setting).replace('{', ""), expected);
    }
}

#[test]
fn a_token_in_a_url_path_is_redacted() {
    for token in [
        "q7Zk2LmP9wXc4RtB",
        "550e8400-e29b-41d4-a716-446655440000",
        "bot123456:AAE4x9Qz",
        "s3cr3tpathtoken",
    ] {
        assert_eq!(
            redact_line(&format!("https://host/s/{token}/mcp")),
            "https://host/s/[redacted]/mcp"
        );
    }
}

#[test]
fn arguments_without_secrets_are_unchanged() {
    for line in [
        "https://host:8443/@scope/server-filesystem/v1beta1/2025-11-25/streamableHttp",
        "postgres://host:5432/db?user=me@example.org",
        "npx npm:server@1.2.3 node:22@sha256:0123abcd git@host:team/server.git",
        "--max-tokens 100000 MAX_TOKENS=100000 --auth none PWD=/home/someone --token \
         ${UNSET_TOKEN}",
    ] {
        assert_eq!(redact_line(line), line);
    }
}

#[test]
fn a_default_password_is_redacted_only_from_its_url() {
    let mut redactor = Redactor::default();
    redactor.add_setting("DATABASE_URL", "postgres://postgres:postgres@host/db");
    let redacted = redactor.redact("postgres_query on postgres://postgres:postgres@host/db");
    assert_eq!(
        redacted,
        "postgres_query on postgres://postgres:[redacted]@host/db"
    );
}
