//! Collects the secrets in headers, URLs, variables and command lines, and removes them from text.

use std::borrow::Cow;
use std::ops::Range;

use base64::prelude::{BASE64_STANDARD, Engine};
use percent_encoding::percent_decode_str;

use super::connection_strings::{find_credentials, find_path_tokens, find_urls};
use super::search::{MatchMode, merge_ranges};
use super::secret_set::{MIN_SECRET_BYTES, SecretSet, get_global_index, has_global_secrets};
use super::settings::{
    find_assignments, is_auth_scheme, is_password_name, is_quantity, is_secret_name,
    is_secret_setting, read_leading_value, takes_value,
};

pub const REDACTION_MARKER: &str = "[redacted]";

/// The minimum length of a user name that is treated as a token even if there is also a password.
const MIN_TOKEN_USER_NAME_BYTES: usize = 20;

/// Removes the secrets that were added to it, and those of [`super::register_global_secret`].
#[derive(Clone, Default)]
pub struct Redactor {
    secrets: SecretSet,
}

impl std::fmt::Debug for Redactor {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str("Redactor")
    }
}

// Adding secrets.
impl Redactor {
    /// Adds `secret`, unless it is so short that it would match ordinary text.
    pub fn add_secret(&mut self, secret: &str) {
        self.secrets.add_secret(secret);
    }

    /// Adds the secrets of `other`.
    pub fn extend(&mut self, other: &Self) {
        self.secrets.extend(&other.secrets);
    }

    /// Adds a header's `value`, or only the credential after a scheme such as `Bearer`. For
    /// `Basic`, it also adds the decoded password.
    pub fn add_header(&mut self, value: &str) {
        let Some((scheme, credential)) = value.split_once(' ') else {
            return self.add_secret(value);
        };
        self.add_secret(credential.trim());
        if !is_auth_scheme(scheme) || credential.trim().len() < MIN_SECRET_BYTES {
            self.add_secret(value);
        }
        if scheme.eq_ignore_ascii_case("basic")
            && let Ok(pair) = BASE64_STANDARD.decode(credential.trim())
            && let Some((user, password)) = String::from_utf8_lossy(&pair).split_once(':')
        {
            self.add_credentials(user, password);
        }
    }

    /// Adds the value of each header, whatever its name, and that of each cookie.
    pub fn add_headers(&mut self, headers: &http::HeaderMap) {
        for (name, value) in headers {
            let value = String::from_utf8_lossy(value.as_bytes());
            self.add_header(&value);
            if name == http::header::COOKIE {
                for (_, cookie_value) in
                    value.split(';').filter_map(|cookie| cookie.split_once('='))
                {
                    self.add_secret(cookie_value);
                }
            }
        }
    }

    /// Adds `value` if `name` looks secret. If `value` is a URL, also adds its credentials.
    pub fn add_named_value(&mut self, name: &str, value: &str) {
        if is_secret_name(name) && !is_quantity(name, value) {
            self.add_header(value);
        }
        if let Ok(url) = url::Url::parse(value) {
            self.add_url(&url);
        }
    }

    /// Like [`Self::add_named_value`], for a variable or a flag. It also adds the secrets inside
    /// `value`, which may be a script, a connection string or JSON.
    pub fn add_setting(&mut self, name: &str, value: &str) {
        self.add_assignment(name, value);
        self.add_connection_strings(value);

        for (embedded_name, embedded_value) in find_assignments(value) {
            self.add_assignment(embedded_name, embedded_value);
        }
    }

    /// Adds the credentials of each URL and data source name in `text`.
    fn add_connection_strings(&mut self, text: &str) {
        for credentials in find_credentials(text) {
            self.add_password(
                credentials.user,
                credentials.separator,
                &credentials.password,
            );
        }

        for url in find_urls(text) {
            self.add_url(&url);
            for token in find_path_tokens(&url) {
                self.add_secret(&token);
            }
        }
    }

    /// Adds `value` if `name` looks secret. A password shorter than [`MIN_SECRET_BYTES`] is
    /// redacted only where it directly follows `name`.
    fn add_assignment(&mut self, name: &str, value: &str) {
        let is_unresolved_reference =
            read_leading_value(value).starts_with("${") && value.ends_with('}');
        if !is_secret_setting(name, value) || is_unresolved_reference {
            return;
        }

        self.add_header(value);
        let is_switch =
            ["true", "false", "0", "1"].contains(&value) || value.starts_with(['-', '{']);
        if value.len() < MIN_SECRET_BYTES && is_password_name(name) && !is_switch {
            self.secrets
                .add_secret_with_context(&format!("{name}="), value, "");
            if name.starts_with('-') {
                self.secrets.add_secret_with_context(name, value, "");
            }
        }
    }

    /// Adds the secrets in a command line, as in `--token VALUE`, `--api-key=VALUE` or
    /// `Authorization: Bearer VALUE`.
    pub fn add_arguments(&mut self, arguments: impl IntoIterator<Item = impl AsRef<str>>) {
        let mut flag = String::new();
        for argument in arguments {
            let argument = argument.as_ref();
            self.add_setting(&flag, argument);
            if let Some((name, value)) = argument.split_once(['=', ':'])
                && !name.contains(char::is_whitespace)
                && !value.contains("${")
            {
                let is_header = ["-H", "--header", "--against-header"].contains(&flag.as_str());
                if is_header {
                    self.add_header(value.trim())
                } else {
                    self.add_assignment(name, value.trim())
                }
            }
            self.add_command_line(argument);
            flag = if takes_value(argument) {
                argument.into()
            } else {
                String::new()
            };
        }
    }

    /// Adds the values of the secret flags in `line`, which is a whole command line such as the
    /// argument of `sh -c`.
    fn add_command_line(&mut self, line: &str) {
        let words = shlex::split(line)
            .unwrap_or_else(|| line.split_whitespace().map(String::from).collect());
        for [flag, value] in words.array_windows() {
            if takes_value(flag) && !value.starts_with(['$', '-']) {
                self.add_assignment(flag, value.trim_end_matches([';', '&', '|', ')']));
            }
        }
    }

    /// Adds the secrets in each environment variable of this process whose value passes `is_used`.
    pub fn add_environment(&mut self, is_used: impl Fn(&str) -> bool) {
        for (name, value) in std::env::vars_os() {
            let value = value.to_string_lossy();
            if is_used(&value) {
                self.add_setting(&name.to_string_lossy(), &value);
            }
        }
    }

    /// Adds the credentials of `url`, and the value of each query parameter whose name looks
    /// secret.
    pub fn add_url(&mut self, url: &url::Url) {
        let user = url.username();
        let password = url.password().unwrap_or_default();
        self.add_credentials(user, password);
        let [user, password] =
            [user, password].map(|text| percent_decode_str(text).decode_utf8_lossy());
        self.add_credentials(&user, &password);

        for (name, value) in url.query_pairs() {
            if is_secret_name(&name) {
                self.add_secret(&value);
            }
        }
    }

    /// Adds `password`. It also adds `user` if that looks like a token.
    fn add_credentials(&mut self, user: &str, password: &str) {
        self.add_password(user, ":", password);
        if password.is_empty() || user.len() >= MIN_TOKEN_USER_NAME_BYTES {
            self.add_secret(user);
        }
    }

    /// Adds the password in credentials such as `user:password@host`, in which `separator` is the
    /// `:`.
    pub fn add_password(&mut self, user: &str, separator: &str, password: &str) {
        if password.starts_with("${") {
            return;
        }

        self.secrets
            .add_secret_with_context(&format!("{user}{separator}"), password, "@");
        // A default such as `postgres:postgres` is also the user name, and a part of many other
        // names.
        let is_default = password == user && password.bytes().all(|byte| byte.is_ascii_lowercase());
        if !is_default {
            self.add_secret(password);
        }
    }
}

// Finding and removing secrets.
impl Redactor {
    pub fn is_empty(&self) -> bool {
        self.secrets.is_empty() && !has_global_secrets()
    }

    fn find_matches(&self, text: &str, mode: MatchMode) -> Vec<Range<usize>> {
        let mut ranges = Vec::new();
        for index in [get_global_index(), self.secrets.get_index()]
            .into_iter()
            .flatten()
        {
            for range in index.find_secrets(text.as_bytes(), mode) {
                ranges.push(
                    text.floor_char_boundary(range.start)..text.ceil_char_boundary(range.end),
                );
            }
        }
        merge_ranges(ranges)
    }

    /// Returns whether [`Self::redact`] would remove anything from `text`.
    pub fn contains_secret(&self, text: &str) -> bool {
        !self.find_matches(text, MatchMode::WholeOrPart).is_empty()
    }

    /// Returns the byte ranges that [`Self::redact`] would remove, in order.
    pub fn find_ranges(&self, text: &str) -> Vec<Range<usize>> {
        self.find_matches(text, MatchMode::WholeOrPart)
    }

    /// Returns whether `text` contains a complete secret. Use this to report a leak: a partial
    /// match is no proof, because tokens of one kind often share a prefix.
    pub fn contains_whole_secret(&self, text: &str) -> bool {
        !self.find_matches(text, MatchMode::Whole).is_empty()
    }

    /// Replaces each secret in `text`, and each recognizable part of one, with
    /// [`REDACTION_MARKER`].
    pub fn redact<'a>(&self, text: &'a str) -> Cow<'a, str> {
        let mut redacted = String::new();
        let mut offset = 0;
        for range in self.find_matches(text, MatchMode::WholeOrPart) {
            redacted.extend([&text[offset..range.start], REDACTION_MARKER]);
            offset = range.end;
        }

        if offset == 0 {
            Cow::Borrowed(text)
        } else {
            Cow::Owned(redacted + &text[offset..])
        }
    }
}
