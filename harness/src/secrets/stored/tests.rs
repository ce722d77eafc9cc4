//! Tests of redaction in contracts and snapshots.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::json;

use super::*;
use crate::secrets::results::{add_returned_credentials, redact_result};

const TOKEN: &str = "q7Zk2LmP9wXc4RtB8nVd1HsJ";

fn create_redactor(secrets: &[&str]) -> Redactor {
    let mut redactor = Redactor::default();
    for secret in secrets {
        redactor.add_secret(secret);
    }
    redactor
}

fn redact_as_snapshot(result: &Value, known_secrets: &[&str]) -> Value {
    let mut secrets = create_redactor(known_secrets);
    add_returned_credentials(result, &mut secrets);
    redact_result(result, &secrets)
}

fn build_tool(word: &str, maximum: u64, description: &str) -> Value {
    let parameter = format!("{word}_limit");
    let properties = json!({
        &parameter: {"type": "integer", "maximum": maximum},
        word: {"enum": [word, maximum]},
    });
    let schema = json!({"type": "object", "properties": properties, "required": [parameter, word]});
    json!({"name": format!("{word}_query"), "description": description, "inputSchema": schema})
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(8), cases: 128, ..ProptestConfig::default() })]

    #[test]
    fn only_the_random_token_is_redacted_from_a_declaration(word in "[a-z]{6,11}", maximum in 100_000..10_000_000_u64) {
        let secrets = create_redactor(&[&word, &maximum.to_string(), TOKEN]);
        let describe = |token: &str| format!("Reads {maximum} rows of {word} with {token}.");

        let redacted = redact_declaration(&build_tool(&word, maximum, &describe(TOKEN)), &secrets);
        prop_assert_eq!(redacted, build_tool(&word, maximum, &describe(REDACTION_MARKER)));
    }

    #[test]
    fn no_part_of_a_name_is_removed(name in "[a-z]{3,12}(_[a-z]{3,12}){2,4}[0-9]?", start in 0..5_usize) {
        let secrets = create_redactor(&[&name[start..]]);
        let declaration = json!({
            "name": name,
            "uri": format!("db://{name}/1"),
            "properties": {&name: {}},
        });

        prop_assert_eq!(redact_text(&name, TextKind::Name, &secrets), name.as_str());
        prop_assert_eq!(redact_declaration(&declaration, &secrets), declaration);
    }

    #[test]
    fn a_result_keeps_its_keys_and_numbers(word in "[a-z]{6,20}", number in 100_000..u64::MAX, token in "[a-zA-Z0-9]{1,40}") {
        let build_result = |token: &str| {
            let content = json!({&word: number, "items": [number], "access_token": token});
            json!({"structuredContent": content, "content": [{"text": format!("{content:#}")}]})
        };

        prop_assert_eq!(redact_as_snapshot(&build_result(&token), &[&word, &number.to_string()]), build_result(REDACTION_MARKER));
    }
}

#[test]
fn a_short_word_is_removed_where_it_is_labelled_as_a_credential() {
    let secrets = create_redactor(&["swordfish"]);
    for declaration in [
        json!({"uri": "db://me:swordfish@host/table"}),
        json!({"uri": "db://host/table?api_key=swordfish"}),
        json!({"description": "The password is swordfish."}),
        json!({"properties": {"password": {"default": "swordfish"}}}),
    ] {
        let expected = declaration
            .to_string()
            .replace("swordfish", REDACTION_MARKER);
        assert_eq!(
            redact_declaration(&declaration, &secrets).to_string(),
            expected
        );
    }
}

#[test]
fn keys_that_are_tokens_are_removed_and_their_members_are_kept() {
    let other_token = TOKEN.chars().rev().collect::<String>();
    let redacted = redact_as_snapshot(&json!({TOKEN: 1, &other_token: 2}), &[TOKEN, &other_token]);
    assert_eq!(redacted, json!({"[redacted]": 1, "[redacted] (1)": 2}));
}

#[test]
fn returned_credentials_are_removed_in_each_format() {
    for result in [
        json!({"session": {"refreshToken": TOKEN}, "note": format!("signed in with {TOKEN}")}),
        json!({"text": format!("access_token={TOKEN}&token_type=bearer")}),
        json!({"text": format!("{{'access_token': '{TOKEN}'}}")}),
        json!({"text": format!("Authorization: Bearer {TOKEN}")}),
        json!({"text": json!({"body": json!({"client_secret": TOKEN}).to_string()}).to_string()}),
        json!({"url": format!("postgres://me:{TOKEN}@host/db")}),
    ] {
        let redacted = redact_as_snapshot(&result, &[]);
        assert_eq!(
            redacted.to_string(),
            result.to_string().replace(TOKEN, REDACTION_MARKER)
        );
        assert_eq!(redact_as_snapshot(&redacted, &[]), redacted);
    }
}

#[test]
fn ordinary_data_under_a_secret_like_name_is_kept() {
    let result = json!({
        "key": "550e8400-e29b-41d4-a716-446655440000",
        "nextPageToken": TOKEN,
        "token": "ETH",
        "tokens": ["a", "cat"],
        "token_type": "Bearer",
        "token_endpoint": "https://login.example/v2/token",
        "access_token": "",
        "text": "Unexpected token: identifier",
    });
    assert_eq!(redact_as_snapshot(&result, &[]), result);
}
