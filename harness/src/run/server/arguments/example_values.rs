//! Example strings for a schema's `format`, and for the name of a parameter.

use super::file_guard::FileGuard;
use super::path_parameters::classify_parameter;

pub fn get_format_example(format: &str) -> Option<&'static str> {
    Some(match format {
        "uri" | "url" | "iri" | "uri-reference" => "https://example.com/",
        "email" | "idn-email" => "user@example.com",
        "hostname" | "idn-hostname" => "example.com",
        "ipv4" => "192.0.2.1",
        "ipv6" => "2001:db8::1",
        "date" => "2025-01-15",
        "time" => "12:00:00Z",
        "date-time" => "2025-01-15T12:00:00Z",
        "duration" => "PT1S",
        "uuid" => "00000000-0000-4000-8000-000000000000",
        _ => return None,
    })
}

/// Returns an example for a parameter from the last word of its `name`, because few schemas have a
/// `format`.
pub fn get_name_example(name: &str) -> Option<&'static str> {
    match get_last_word(name).as_str() {
        "url" | "urls" | "uri" | "link" | "endpoint" => get_format_example("uri"),
        "host" | "hostname" | "domain" => get_format_example("hostname"),
        "ip" => get_format_example("ipv4"),
        word @ ("email" | "date" | "uuid") => get_format_example(word),
        "timezone" | "zone" => Some("UTC"),
        "time" => Some("12:00"),
        "path" | "paths" | "dir" | "directory" | "folder" => Some("."),
        "id" => Some("1"),
        _ => None,
    }
}

/// Returns whether the value of the parameter `name` probably contains a host name or an IP
/// address.
pub fn is_host_parameter(name: &str) -> bool {
    get_name_example(name)
        .is_some_and(|example| example.contains("example.com") || example.starts_with("192."))
}

/// Returns a value for a prompt argument or a template variable, which has a name and no schema.
pub fn generate_value_from_name(name: &str, guard: &FileGuard) -> String {
    let is_path = get_name_example(name) == Some(".") || classify_parameter(name, "", "").is_some();
    let word = if is_path {
        "mcproof-example"
    } else {
        get_name_example(name).unwrap_or("example")
    };
    guard.choose_text(word).unwrap_or_default()
}

/// Returns the last word of a name such as `source_timezone` or `imageUrl`, in lowercase.
fn get_last_word(name: &str) -> String {
    let is_separator = |character: char| !character.is_ascii_alphanumeric();
    let is_word_boundary = |&(index, character): &(usize, char)| {
        let follows_lowercase =
            name[..index].ends_with(|previous: char| previous.is_ascii_lowercase());
        is_separator(character) || (character.is_ascii_uppercase() && follows_lowercase)
    };

    let start = name
        .char_indices()
        .rfind(is_word_boundary)
        .map_or(0, |(index, _)| index);
    name[start..]
        .trim_start_matches(is_separator)
        .to_ascii_lowercase()
}
