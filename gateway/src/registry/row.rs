//! A row: one version of one server, in the format of the registry's API and of the snapshot.

use indexmap::IndexMap;
use serde::de::IgnoredAny;
use serde::{Deserialize, Deserializer};
use serde_json::{Value, json};

use super::sanitize::sanitize_line;

const MAX_NAME_BYTES: usize = 200;
const MAX_DATE_BYTES: usize = 64;

/// `P` and `R` are the types of the package and remote lists. Only an import parses them, with
/// [`FullRow`].
#[derive(Deserialize)]
#[serde(bound = "P: Deserialize<'de> + Default, R: Deserialize<'de> + Default")]
pub struct Row<P = IgnoredAny, R = IgnoredAny> {
    pub server: Server<P, R>,
    #[serde(rename = "_meta", default, deserialize_with = "deserialize_or_default")]
    meta: Meta,
}

pub type FullRow = Row<Vec<Package>, Vec<Remote>>;

#[derive(Deserialize)]
#[serde(bound = "P: Deserialize<'de> + Default, R: Deserialize<'de> + Default")]
pub struct Server<P, R> {
    pub name: String,
    pub version: String,
    #[serde(default, deserialize_with = "deserialize_or_default")]
    pub title: String,
    #[serde(default, deserialize_with = "deserialize_or_default")]
    pub description: String,
    #[serde(default, deserialize_with = "deserialize_or_default")]
    pub packages: P,
    #[serde(default, deserialize_with = "deserialize_or_default")]
    pub remotes: R,
}

#[derive(Default, Deserialize)]
struct Meta {
    #[serde(
        rename = "io.modelcontextprotocol.registry/official",
        default,
        deserialize_with = "deserialize_or_default"
    )]
    official: OfficialMetadata,
}

/// The metadata that the registry adds to a version. The publisher cannot change it.
#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct OfficialMetadata {
    status: Option<String>,
    status_message: Option<String>,
    published_at: Option<String>,
    is_latest: Option<bool>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Package {
    pub registry_type: String,
    pub registry_base_url: Option<String>,
    pub identifier: String,
    pub version: Option<String>,
    pub transport: Remote,
    #[serde(default, deserialize_with = "deserialize_or_default")]
    pub runtime_arguments: Vec<Input>,
    #[serde(default, deserialize_with = "deserialize_or_default")]
    pub package_arguments: Vec<Input>,
    #[serde(default, deserialize_with = "deserialize_or_default")]
    pub environment_variables: Vec<Input>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Remote {
    #[serde(rename = "type")]
    pub kind: String,
    pub url: String,
    #[serde(deserialize_with = "deserialize_or_default")]
    pub headers: Vec<Input>,
    #[serde(deserialize_with = "deserialize_or_default")]
    pub variables: IndexMap<String, Input>,
}

/// An argument, a header, an environment variable, or a variable inside one of those.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Input {
    #[serde(rename = "type")]
    pub kind: String,
    pub name: String,
    pub value_hint: String,
    pub description: String,
    pub value: Option<String>,
    pub default: Option<String>,
    pub is_required: bool,
    pub is_secret: bool,
    pub is_repeated: bool,
    #[serde(deserialize_with = "deserialize_or_default")]
    pub choices: Vec<String>,
    #[serde(deserialize_with = "deserialize_or_default")]
    pub variables: IndexMap<String, Input>,
}

impl Input {
    /// Returns the input's name in `--set`.
    pub fn get_key(&self) -> &str {
        if self.name.is_empty() {
            &self.value_hint
        } else {
            self.name.trim_start_matches('-')
        }
    }

    /// Returns a sanitized line such as `API_KEY (required) (secret): The key`.
    pub fn describe(&self, key: &str) -> String {
        let required = if self.is_required { " (required)" } else { "" };
        let secret = if self.is_secret { " (secret)" } else { "" };
        let separator = if self.description.is_empty() {
            ""
        } else {
            ": "
        };
        sanitize_line(&format!(
            "{key}{required}{secret}{separator}{}",
            self.description
        ))
    }
}

/// Orders the versions of a server. The greatest is the latest.
///
/// An incremental sync need not resend a version that lost its `isLatest` flag, so the date breaks
/// ties.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Recency {
    is_latest: bool,
    published_at: Box<str>,
}

/// Deserializes `null` as the default value, because registries write an empty list as `null`.
pub fn deserialize_or_default<'de, D: Deserializer<'de>, T: Deserialize<'de> + Default>(
    deserializer: D,
) -> Result<T, D::Error> {
    Option::deserialize(deserializer).map(Option::unwrap_or_default)
}

/// Returns whether `text` is a valid server name in a registry, such as `com.example/weather`.
pub fn is_registry_name(text: &str) -> bool {
    let is_valid_part = |part: &str| {
        !part.is_empty()
            && part
                .bytes()
                .all(|byte| byte.is_ascii_alphanumeric() || b".-_".contains(&byte))
    };
    let has_valid_parts = text
        .split_once('/')
        .is_some_and(|(owner, name)| is_valid_part(owner) && is_valid_part(name));
    has_valid_parts && text.len() <= MAX_NAME_BYTES && !text.starts_with('-')
}

impl<P, R> Row<P, R> {
    pub fn get_status(&self) -> &str {
        self.meta.official.status.as_deref().unwrap_or("active")
    }

    pub fn get_recency(&self) -> Recency {
        let OfficialMetadata {
            is_latest,
            published_at,
            ..
        } = &self.meta.official;
        let published_at = published_at
            .as_deref()
            .filter(|date| date.len() <= MAX_DATE_BYTES)
            .unwrap_or_default();
        Recency {
            is_latest: *is_latest == Some(true),
            published_at: published_at.into(),
        }
    }

    /// Returns the version, followed by its status unless the status is `active`.
    pub fn describe_version(&self) -> String {
        sanitize_line(
            &match (self.get_status(), &self.meta.official.status_message) {
                ("active", _) => self.server.version.clone(),
                (status, None) => format!("{} ({status})", self.server.version),
                (status, Some(message)) => format!("{} ({status}: {message})", self.server.version),
            },
        )
    }

    pub fn format_line(&self) -> String {
        format!(
            "{} {}: {}",
            self.server.name,
            self.describe_version(),
            sanitize_line(&self.server.description)
        )
    }

    pub fn to_summary(&self) -> Value {
        let Server {
            name,
            version,
            description,
            ..
        } = &self.server;
        let [version, status, description] =
            [version, self.get_status(), description].map(sanitize_line);
        json!({"name": name, "version": version, "status": status, "description": description})
    }
}
