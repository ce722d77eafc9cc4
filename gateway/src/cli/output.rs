//! Prints to stdout, and formats values that several commands show.

use std::io::Write;

use mcproof_wire::Transport;
use mcproof_wire::server_config::ServerEntry;
use mcproof_wire::support::redact::Redactor;
use mcproof_wire::support::text::{escape_control_characters, escape_json_control_characters};

/// Prints to stdout. A closed pipe, as after `| head`, is not an error.
pub fn print_line(text: impl AsRef<str>) {
    let _ = std::io::stdout().write_all(format!("{}\n", text.as_ref()).as_bytes());
}

/// Prints JSON text, with its control characters escaped.
pub fn print_json(json: &str) {
    print_line(escape_json_control_characters(json));
}

/// Converts an error whose message may contain control characters from a file.
pub fn to_escaped_error(error: impl std::error::Error) -> anyhow::Error {
    anyhow::Error::msg(escape_control_characters(&error.to_string()).into_owned())
}

/// Returns the transport that the gateway uses for `entry`.
pub fn get_transport(entry: &ServerEntry) -> Transport {
    entry
        .get_explicit_transport()
        .unwrap_or(if entry.url.is_some() {
            Transport::Sse
        } else {
            Transport::Stdio
        })
}

/// Formats the command or URL of `entry`, with its secrets redacted.
pub fn format_target(entry: &ServerEntry) -> String {
    let parts: Vec<_> = entry
        .url
        .iter()
        .chain(&entry.command)
        .chain(&entry.args)
        .map(String::as_str)
        .collect();
    let mut redactor = Redactor::default();
    entry.register_secrets(&mut redactor);
    escape_control_characters(&redactor.redact(&parts.join(" "))).into_owned()
}
