//! Infers what a parameter means from its `format`, name and description.

use std::sync::LazyLock;

use regex::Regex;

use crate::run::server::arguments::learned::Name;

/// How much of a description is searched for the parameter's topic.
const DESCRIPTION_PREFIX_BYTES: usize = 60;
/// The names of parameters that take a host in some tools, and other text in others.
const POSSIBLE_HOST_WORDS: &str = "address target source remote origin destination peer node";
/// A boolean with one of these words is never set to true.
const SIDE_EFFECT_WORDS: &str = "force delete remove overwrite write save confirm purge clear \
    reset apply commit execute send install kill fix prune";
const BLOCKING_WORDS: &str = "wait follow watch block blocking stream tail";

static ADDRESS_NOUN: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"(?i-u)\b(urls?|uris?|host ?names?|hosts?|ip address|domain name|endpoint)\b";
    Regex::new(pattern).expect("the pattern is valid")
});

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Topic {
    Url,
    Host,
    Ipv4,
    Ipv6,
    Email,
    Path,
    Date,
    DateTime,
    Time,
    TimeZone,
    IsoDuration,
    Uuid,
    Base64,
    Regex,
    Json,
    Sql,
    Expression,
    Locale,
    Color,
    Version,
    Identifier,
    /// A time for which the tool may wait.
    Duration,
    /// Like `Duration`, but zero may mean no limit.
    Timeout,
    /// A number that the tool's work may grow with.
    Workload,
    General,
}

/// The last words of the names of string parameters, by topic. The first match applies.
const STRING_TOPICS: [(&str, Topic); 20] = [
    (
        "url uri link endpoint href website webhook proxy",
        Topic::Url,
    ),
    ("host hostname domain server site addr", Topic::Host),
    ("ip ipv4 cidr subnet", Topic::Ipv4),
    ("ipv6", Topic::Ipv6),
    ("email mail recipient cc bcc", Topic::Email),
    ("path dir directory folder cwd root", Topic::Path),
    ("date day birthday dob", Topic::Date),
    (
        "datetime timestamp at since until before after start end",
        Topic::DateTime,
    ),
    ("time", Topic::Time),
    ("timezone zone tz", Topic::TimeZone),
    ("duration interval period delay timeout", Topic::Duration),
    ("uuid guid", Topic::Uuid),
    ("base64 b64 blob", Topic::Base64),
    ("regex regexp pattern glob", Topic::Regex),
    ("json payload body data", Topic::Json),
    ("sql statement", Topic::Sql),
    ("expression expr formula equation", Topic::Expression),
    ("locale language lang currency country", Topic::Locale),
    ("color colour", Topic::Color),
    ("version semver", Topic::Version),
];

/// Phrases in the description of a string parameter whose name has no topic.
const DESCRIPTION_TOPICS: [(&str, Topic); 9] = [
    ("yyyy-mm-dd", Topic::Date),
    ("8601", Topic::DateTime),
    ("3339", Topic::DateTime),
    ("timezone", Topic::TimeZone),
    ("base64", Topic::Base64),
    ("regular expression", Topic::Regex),
    ("regex", Topic::Regex),
    ("json", Topic::Json),
    ("sql", Topic::Sql),
];

impl Topic {
    pub fn from_format(format: &str) -> Option<Self> {
        Some(match format {
            "uri" | "url" | "iri" | "uri-reference" | "iri-reference" => Self::Url,
            "email" | "idn-email" => Self::Email,
            "hostname" | "idn-hostname" => Self::Host,
            "ipv4" => Self::Ipv4,
            "ipv6" => Self::Ipv6,
            "date" => Self::Date,
            "time" => Self::Time,
            "date-time" => Self::DateTime,
            "duration" => Self::IsoDuration,
            "uuid" | "uuid4" => Self::Uuid,
            "byte" | "base64" => Self::Base64,
            "regex" => Self::Regex,
            _ => return None,
        })
    }

    pub fn infer_for_string(name: &Name, description: &str) -> Self {
        let by_name = STRING_TOPICS
            .into_iter()
            .find(|(words, _)| name.ends_with_any(words));
        if let Some((_, topic)) = by_name {
            return topic;
        }
        if name.is_identifier() {
            return Self::Identifier;
        }

        let prefix = &description[..description.floor_char_boundary(DESCRIPTION_PREFIX_BYTES)];
        if !name.ends_with_any("query text message content") && ADDRESS_NOUN.is_match(prefix) {
            return Self::Url;
        }
        let description = description.to_lowercase();
        DESCRIPTION_TOPICS
            .into_iter()
            .find(|(phrase, _)| description.contains(phrase))
            .map_or(Self::General, |(_, topic)| topic)
    }

    pub fn infer_for_number(name: &Name, description: &str) -> Self {
        let description = description.to_lowercase();
        let describes_duration = ["seconds", "sleep", "wait", "delay"]
            .iter()
            .any(|word| description.contains(word));
        let duration_words =
            "duration delay sleep wait interval second sec ms milli millisecond minute";
        let workload_words = "count n num size length step repeat time iteration depth width \
            height row sample round digit byte kb mb";

        if name.contains_any("timeout deadline") {
            Self::Timeout
        } else if name.ends_with_any("id timestamp epoch seed") {
            Self::Identifier
        } else if name.contains_any(duration_words) || describes_duration {
            Self::Duration
        } else if name.contains_any(workload_words) && !name.contains_any("max limit page") {
            Self::Workload
        } else {
            Self::General
        }
    }

    pub fn is_location(self) -> bool {
        self.is_address() || self == Self::Path
    }

    pub fn is_address(self) -> bool {
        matches!(
            self,
            Self::Url | Self::Host | Self::Ipv4 | Self::Ipv6 | Self::Email
        )
    }
}

/// Returns whether a parameter that has no address topic might still be used as a host.
pub fn may_be_host(name: &Name, description: &str) -> bool {
    name.ends_with_any(POSSIBLE_HOST_WORDS) || ADDRESS_NOUN.is_match(description)
}

/// Returns whether another value than the simplest one could reach another service, or act on the
/// server's data: a port, a command line, or a flag such as `force`.
pub fn must_keep_value(name: &Name, type_name: &str) -> bool {
    match type_name {
        "boolean" => name.contains_any(SIDE_EFFECT_WORDS),
        _ => name.ends_with_any("port command cmd argv"),
    }
}

/// Returns whether a flag may make the tool wait for an event.
pub fn is_blocking_flag(name: &Name) -> bool {
    name.contains_any(BLOCKING_WORDS)
}
