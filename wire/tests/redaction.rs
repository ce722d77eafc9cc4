//! Tests the redactor against encoders, truncation and line wrapping that are implemented
//! independently of it.

use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD, Engine};
use mcproof_wire::support::redact::{REDACTION_MARKER, Redactor};
use mcproof_wire::support::text::{escape_control_characters, truncate};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

/// A secret starts and ends with letters, which no encoder drops. The surrounding text uses other
/// characters.
const SECRET: &str = "[a-z]{4}[!-~ é\u{1f511}\n\t]{4,30}[a-z]{4}";

#[derive(Clone, Copy, Debug)]
enum Encoding {
    Json,
    /// Encodes each character that is not alphanumeric as `\uXXXX`. With `is_all`, it encodes every
    /// character.
    Unicode {
        is_upper: bool,
        is_all: bool,
    },
    Percent {
        is_upper: bool,
        has_plus: bool,
    },
}

impl Encoding {
    fn apply(self, text: &str) -> String {
        let apply_case = |is_upper, digits: String| {
            if is_upper {
                digits.to_uppercase()
            } else {
                digits
            }
        };
        match self {
            Self::Json => {
                let quoted = serde_json::to_string(text).unwrap().replace('/', "\\/");
                quoted[1..quoted.len() - 1].into()
            }
            Self::Unicode { is_upper, is_all } => {
                let unit = |unit: u16| match u8::try_from(unit) {
                    Ok(byte) if byte.is_ascii_alphanumeric() && !is_all => {
                        char::from(byte).to_string()
                    }
                    _ => format!("\\u{}", apply_case(is_upper, format!("{unit:04x}"))),
                };
                text.encode_utf16().map(unit).collect()
            }
            Self::Percent { is_upper, has_plus } => {
                let byte = |byte: u8| match byte {
                    b' ' if has_plus => "+".into(),
                    _ if byte.is_ascii_alphanumeric() => char::from(byte).to_string(),
                    _ => format!("%{}", apply_case(is_upper, format!("{byte:02x}"))),
                };
                text.bytes().map(byte).collect()
            }
        }
    }
}

fn generate_encodings(max_count: usize) -> impl Strategy<Value = Vec<Encoding>> {
    let encoding = prop_oneof![
        Just(Encoding::Json),
        any::<(bool, bool)>().prop_map(|(is_upper, is_all)| Encoding::Unicode { is_upper, is_all }),
        any::<(bool, bool)>()
            .prop_map(|(is_upper, has_plus)| Encoding::Percent { is_upper, has_plus }),
    ];
    prop::collection::vec(encoding, 0..=max_count)
}

fn apply_encodings(text: &str, encodings: &[Encoding]) -> String {
    encodings
        .iter()
        .fold(text.into(), |text, encoding| encoding.apply(&text))
}

fn build_redactor(secret: &str) -> Redactor {
    let mut redactor = Redactor::default();
    redactor.add_secret(secret);
    redactor
}

fn wrap_lines(text: &str, width: usize) -> String {
    text.chars()
        .collect::<Vec<_>>()
        .chunks(width)
        .map(String::from_iter)
        .collect::<Vec<_>>()
        .join("\r\n  ")
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(4), ..ProptestConfig::default() })]

    #[test]
    fn only_the_secret_is_redacted_under_any_encodings(secret in SECRET, layers in generate_encodings(3), around in "[(-*é]{0,5}") {
        let around = apply_encodings(&around, &layers);
        let text = format!("{around}{0}{around};{0}", apply_encodings(&secret, &layers));
        prop_assert_eq!(build_redactor(&secret).redact(&text), format!("{around}{REDACTION_MARKER}{around};{REDACTION_MARKER}"));
    }

    #[test]
    fn base64_is_redacted_at_any_alignment(
        secret in SECRET, before in 0..6_usize, is_url: bool, width in 4..80_usize, layers in generate_encodings(2),
    ) {
        let data = format!("{}{secret}\0\0\0", "\0".repeat(before));
        let text = if is_url { BASE64_URL_SAFE_NO_PAD.encode(&data) } else { BASE64_STANDARD.encode(&data) };
        let redacted = build_redactor(&secret).redact(&apply_encodings(&wrap_lines(&text, width), &layers)).into_owned();
        // Zero bytes encode as `A`. One character at each end also depends on them, and a `+` next
        // to it may remain.
        let wrapped = wrap_lines(&text, width);
        let remainder = build_redactor(&secret).redact(&wrapped).replace(REDACTION_MARKER, "").replace(['A', '=', '+', '\r', '\n', ' '], "");
        prop_assert!(remainder.len() <= 2 && redacted.matches(REDACTION_MARKER).count() == 1, "{remainder} {redacted}");
    }

    #[test]
    fn truncation_reveals_at_most_three_bytes(secret in "[a-z]{4}[a-z0-9/=é]{4,30}", layers in generate_encodings(2), limit in 0..400_usize) {
        let text = apply_encodings(&secret, &layers);
        let truncated = truncate(&text, limit % text.len());
        let start = apply_encodings(&secret[..4], &layers);
        prop_assert!(!build_redactor(&secret).redact(&truncated).starts_with(&start), "{truncated}");
    }

    #[test]
    fn a_long_fragment_is_redacted_without_a_truncation_marker(secret in "[a-z0-9]{40}", start in 0..=24_usize) {
        let text = format!("<{}>", &secret[start..start + 16]);
        let redactor = build_redactor(&secret);
        prop_assert_eq!(redactor.redact(&text), format!("<{REDACTION_MARKER}>"));
        prop_assert!(!redactor.contains_whole_secret(&text) && redactor.contains_whole_secret(&secret));
    }

    #[test]
    fn other_text_is_unchanged(text in "([\\\\%u{}x0-9a-fA-F\"+ é…]|\\\\ud83d){0,60}") {
        prop_assert_eq!(build_redactor("made-up-secret").redact(&text), text.as_str());
    }
}

#[test]
fn a_secret_is_found_under_shell_and_terminal_quoting() {
    let secret = "it's $a\u{1b}\"key";
    for text in [
        "'it'\\''s $a\u{1b}\"key'",
        &escape_control_characters(secret),
        &format!("{secret:?}"),
    ] {
        assert_eq!(
            build_redactor(secret)
                .redact(text)
                .trim_matches(['\'', '"']),
            REDACTION_MARKER,
            "{text}"
        );
    }
}

#[test]
fn a_prefix_of_a_secret_path_is_not_redacted() {
    let redactor = build_redactor("/home/someone/project/key.json");
    assert_eq!(
        redactor.redact("/home/someone/project/main.js"),
        "/home/someone/project/main.js"
    );
}

#[test]
fn secrets_are_found_inside_settings() {
    let mut redactor = Redactor::default();
    redactor.add_setting(
        "HEADERS",
        r#"{"Authorization": "Bearer first-1", "Accept": "plain-1"}"#,
    );
    redactor.add_setting("DATABASE", "Server=plain-2;Password=second-2;");
    redactor.add_arguments([
        "-c",
        "API_KEY=third-3 plain-3 jdbc:pg://plain-4:fourth-4@db",
        "--token",
        "fifth-5",
        "plain-5",
    ]);
    redactor.add_setting("SCRIPT", "echo ${TOKEN:+plain-6}");
    let headers = [
        ("cookie", "a=sixth-6; b=seventh-7"),
        ("authorization", "Basic bWU6ZWlnaHRoLTg="),
    ];
    redactor.add_headers(
        &headers
            .map(|(name, value)| (name.parse().unwrap(), value.parse().unwrap()))
            .into_iter()
            .collect(),
    );
    for secret in [
        "first-1",
        "second-2",
        "third-3",
        "fourth-4",
        "fifth-5",
        "sixth-6",
        "seventh-7",
        "eighth-8",
    ] {
        assert_eq!(redactor.redact(secret), REDACTION_MARKER, "{secret}");
    }
    assert!(!redactor.contains_secret("plain-1 plain-2 plain-3 plain-4 plain-5 plain-6"));
}

#[test]
fn only_secrets_are_redacted_from_a_command_line_in_one_argument() {
    let line = "a --token  first-1; b --api-key 'second two-2' --password\tthird-3 --no-auth \
                plain-1 --token \"$KEPT_NAME\"; c";
    let mut redactor = Redactor::default();
    redactor.add_arguments(["-c", line]);
    let redacted = redactor.redact(line);
    assert!(
        ["first-1", "two-2", "third-3"]
            .iter()
            .all(|secret| !redacted.contains(secret)),
        "{redacted}"
    );
    assert!(
        redacted.contains("]; b") && redacted.ends_with(r#"plain-1 --token "$KEPT_NAME"; c"#),
        "{redacted}"
    );
}
