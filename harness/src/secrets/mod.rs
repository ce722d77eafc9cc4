//! Finds the secrets in a target's configuration and in its results, and removes them from stored
//! data.

pub mod credentials;
pub mod results;
pub mod stored;
pub mod tokens;

use mcproof_wire::process::CommandSpec;
use mcproof_wire::support::redact::Redactor;
use mcproof_wire::transport::client::Endpoint;

/// The minimum length of a value that is certainly a credential. A shorter value may be an ordinary
/// word, such as `example`, that any log or result could contain.
const MIN_CREDENTIAL_BYTES: usize = 12;
/// Words before `key` that make it an identifier or a public value.
const PUBLIC_KEY_WORDS: [&str; 7] = [
    "public",
    "publishable",
    "project",
    "space",
    "partition",
    "primary",
    "cache",
];

/// Returns the secrets to redact for `endpoint`: its headers, the credentials in its URL, and the
/// arguments and variables whose names suggest a secret.
///
/// A secret-like environment variable of this process is included if the endpoint inherits it or
/// contains its value.
pub fn collect_secrets(endpoint: &Endpoint) -> Redactor {
    let mut secrets = Redactor::default();
    match endpoint {
        Endpoint::StreamableHttp(remote) | Endpoint::Sse(remote) => {
            secrets.extend(&remote.secrets);
            secrets.add_setting("", remote.url.as_str());
            secrets.add_headers(&remote.headers);
            let header_values = remote
                .headers
                .values()
                .filter_map(|value| value.to_str().ok());
            let texts: Vec<_> = header_values.chain([remote.url.as_str()]).collect();
            secrets.add_environment(|value| texts.iter().any(|text| text.contains(value)));
        }
        Endpoint::Stdio(command) => {
            for (name, value) in &command.env {
                secrets.add_setting(name, value);
            }
            secrets.add_arguments([&command.program].into_iter().chain(&command.args));
            let texts: Vec<_> = command
                .args
                .iter()
                .chain(command.env.iter().map(|(_, value)| value))
                .collect();
            secrets.add_environment(|value| {
                command.inherit_env || texts.iter().any(|text| text.contains(value))
            });
        }
    }
    secrets
}

/// Returns the secrets of `endpoint` that are certainly credentials.
///
/// A check fails a server for logging or returning only these. [`collect_secrets`] also returns
/// likely secrets.
pub fn collect_credentials(endpoint: &Endpoint) -> Redactor {
    let settings = match endpoint {
        Endpoint::Stdio(command) => list_command_settings(command),
        Endpoint::StreamableHttp(remote) | Endpoint::Sse(remote) => remote
            .headers
            .iter()
            .filter_map(|(name, value)| Some((name.as_str(), value.to_str().ok()?)))
            .collect(),
    };

    let mut credentials = Redactor::default();
    for (name, value) in settings {
        if let Ok(url) = url::Url::parse(value)
            && let Some(password) = url
                .password()
                .filter(|password| password.len() >= MIN_CREDENTIAL_BYTES)
        {
            credentials.add_secret(password);
        } else if is_credential_setting(name, value) {
            credentials.add_header(value);
        }
    }
    credentials
}

/// Returns the name and value of each variable and argument of `command`. A positional argument has
/// an empty name.
fn list_command_settings(command: &CommandSpec) -> Vec<(&str, &str)> {
    let mut settings: Vec<_> = command
        .env
        .iter()
        .map(|(name, value)| (name.as_str(), value.as_str()))
        .collect();
    let mut previous_flag = "";
    for argument in &command.args {
        if argument.starts_with("--") {
            settings.extend(argument.split_once('='));
            previous_flag = argument;
        } else {
            settings.push((previous_flag, argument));
            previous_flag = "";
        }
    }
    settings
}

fn is_credential_setting(name: &str, value: &str) -> bool {
    let name = name.to_ascii_lowercase();
    let has_credential_name = ["authorization", "token", "key", "secret", "password"]
        .iter()
        .any(|word| name.ends_with(word));
    let key_qualifier = name
        .strip_suffix("key")
        .unwrap_or_default()
        .trim_end_matches(['_', '-']);
    let is_public_key = PUBLIC_KEY_WORDS
        .iter()
        .any(|word| key_qualifier.ends_with(word));
    let is_path = ["/", "./", "~/"]
        .iter()
        .any(|prefix| value.starts_with(prefix));
    has_credential_name && !is_public_key && !is_path && value.len() >= MIN_CREDENTIAL_BYTES
}
