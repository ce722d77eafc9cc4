//! Rules of the Skills extension about an entry: its URI, its name and its manifest.

use std::collections::{BTreeSet, HashMap, HashSet};

use mcproof_wire::protocol::method::ListKind;
use mcproof_wire::support::pattern::format_value;
use percent_encoding::percent_decode_str;
use serde_json::Value;

use super::RuleTable;
use crate::evaluate::finding_collector::FindingCollector;
use crate::evaluate::traffic_index::TrafficIndex;
use crate::evaluate::traffic_refs::TrafficLocation;
use crate::transcript::extensions::{get_skill_directory, is_inside_directory, iter_manifest_uris};
use crate::transcript::{Label, get_array_items};

pub const RULES: RuleTable = &[
    ("skill-get-gives-it", check_get_returns_skill),
    ("skill-uri-ends-in-name", check_uri_ends_in_name),
    ("skill-name-is-valid", check_name_is_valid),
    ("skill-description-is-valid", check_description_is_valid),
    ("skill-names-unique", check_names_unique),
    ("skill-manifest-is-its-own", check_manifest_files_are_inside),
    ("skill-manifest-is-complete", check_manifest_is_complete),
    ("skill-digests-are-well-formed", check_digest_format),
    ("skill-is-within-limits", check_size_limits),
];

const MAX_NAME_LENGTH: usize = 64;
const MAX_DESCRIPTION_LENGTH: usize = 1024;
const MAX_FILES: usize = 512;
const MAX_BYTES: u64 = 16 * 1024 * 1024;
pub const DIRECTORY_MIME_TYPE: &str = "inode/directory";

pub fn iter_listed_skills<'a>(
    traffic: &TrafficIndex<'a>,
) -> impl Iterator<Item = (TrafficLocation<'a>, &'a Value)> {
    traffic.iter_labeled_list_items(&[Label::SkillList], ListKind::SKILLS)
}

/// Iterates over the skill entries from `skills/list` and from `skills/get`.
pub fn iter_skill_entries<'a>(
    traffic: &TrafficIndex<'a>,
) -> impl Iterator<Item = (TrafficLocation<'a>, &'a Value)> {
    let fetched = traffic
        .iter_labeled(Label::SkillGet)
        .map(|exchange| (exchange.get_location(), &exchange.get_result()["skill"]));
    iter_listed_skills(traffic).chain(fetched.filter(|(_, skill)| skill.is_object()))
}

/// Iterates over the entries that have a manifest, each with the URI of its directory.
fn iter_skills_with_manifest<'a>(
    traffic: &TrafficIndex<'a>,
) -> impl Iterator<Item = (TrafficLocation<'a>, &'a Value, &'a str)> {
    let skills = iter_skill_entries(traffic).filter(|(_, skill)| skill["resources"].is_array());
    skills.filter_map(|(location, skill)| Some((location, skill, get_skill_directory(skill)?)))
}

/// Iterates over the entries whose frontmatter has the string `field`, each with its value.
fn iter_frontmatter_field<'a>(
    traffic: &TrafficIndex<'a>,
    field: &'static str,
) -> impl Iterator<Item = (TrafficLocation<'a>, &'a Value, &'a str)> {
    iter_skill_entries(traffic).filter_map(move |(location, skill)| {
        Some((location, skill, skill["frontmatter"][field].as_str()?))
    })
}

fn check_get_returns_skill(traffic: &TrafficIndex<'_>, collector: &mut FindingCollector) {
    for exchange in traffic.iter_labeled(Label::SkillGet) {
        collector.require_response(
            exchange,
            exchange.get_result()["skill"]["uri"] == exchange.get_params()["uri"],
            "the entry of that skill",
        );
    }
}

fn check_uri_ends_in_name(traffic: &TrafficIndex<'_>, collector: &mut FindingCollector) {
    for (location, skill, name) in iter_frontmatter_field(traffic, "name") {
        let directory_name =
            get_skill_directory(skill).and_then(|directory| directory.rsplit('/').next());
        let is_valid = directory_name.is_some_and(|directory_name| {
            percent_decode_str(directory_name).decode_utf8_lossy() == name
        });
        collector.require(
            location,
            is_valid,
            &format!("a uri that ends in /{name}/SKILL.md"),
            || format_value(skill.get("uri")),
        );
    }
}

/// Among non-ASCII characters only upper case and whitespace are invalid, since validators differ
/// on the rest.
fn is_valid_name(name: &str) -> bool {
    let is_allowed = |character: char| {
        !character.is_uppercase()
            && !character.is_whitespace()
            && (character.is_alphanumeric() || !character.is_ascii())
    };
    name.chars().count() <= MAX_NAME_LENGTH
        && name
            .split('-')
            .all(|word| !word.is_empty() && word.chars().all(is_allowed))
}

fn check_name_is_valid(traffic: &TrafficIndex<'_>, collector: &mut FindingCollector) {
    let expected = format!(
        "up to {MAX_NAME_LENGTH} lower-case letters and digits, with single hyphens inside"
    );
    for (location, _, name) in iter_frontmatter_field(traffic, "name") {
        collector.require(location, is_valid_name(name), &expected, || {
            format!("{name:?}")
        });
    }
}

fn check_description_is_valid(traffic: &TrafficIndex<'_>, collector: &mut FindingCollector) {
    let expected = format!("a description of 1 to {MAX_DESCRIPTION_LENGTH} characters");
    for (location, _, description) in iter_frontmatter_field(traffic, "description") {
        let length = description.trim().chars().count();
        collector.require(
            location,
            (1..=MAX_DESCRIPTION_LENGTH).contains(&length),
            &expected,
            || format!("one of {length}"),
        );
    }
}

fn check_names_unique(traffic: &TrafficIndex<'_>, collector: &mut FindingCollector) {
    let mut first_uris = HashMap::new();
    for (location, skill) in iter_listed_skills(traffic) {
        let Some(name) = skill["frontmatter"]["name"].as_str() else {
            continue;
        };
        let first_uri = *first_uris.entry(name).or_insert(&skill["uri"]);
        collector.require(
            location,
            *first_uri == skill["uri"],
            "a name of its own",
            || format!("that of {first_uri}"),
        );
    }
}

fn check_manifest_files_are_inside(traffic: &TrafficIndex<'_>, collector: &mut FindingCollector) {
    for (location, skill, directory) in iter_skills_with_manifest(traffic) {
        let mut seen_uris = HashSet::new();
        for uri in iter_manifest_uris(skill) {
            collector.require(
                location,
                is_inside_directory(directory, uri),
                &format!("only files below {directory}"),
                || uri.into(),
            );
            let is_new = seen_uris.insert(uri);
            collector.require(location, is_new, "each file once", || {
                format!("{uri} twice")
            });
        }
    }
}

/// A manifest must list the skill's `SKILL.md`, and every file in its directory that another
/// manifest or a directory listing shows.
fn check_manifest_is_complete(traffic: &TrafficIndex<'_>, collector: &mut FindingCollector) {
    let known_files = collect_known_files(traffic);
    for (location, skill, directory) in iter_skills_with_manifest(traffic) {
        let manifest_uris: HashSet<_> = iter_manifest_uris(skill).collect();
        // Another check reports a directory that is listed with the type of a file.
        let is_file_of_skill = |uri: &&str| {
            is_inside_directory(directory, uri)
                && !manifest_uris
                    .iter()
                    .any(|file| is_inside_directory(uri, file))
        };

        let candidates = known_files
            .range(directory..)
            .copied()
            .take_while(|uri| uri.starts_with(directory));
        let mut unlisted_files = candidates.filter(|uri| !manifest_uris.contains(uri));
        let unlisted_skill_file = skill["uri"]
            .as_str()
            .filter(|uri| !manifest_uris.contains(uri));
        let missing_uri = unlisted_skill_file.or_else(|| unlisted_files.find(is_file_of_skill));
        collector.require(
            location,
            missing_uri.is_none(),
            "a manifest with every file",
            || format!("one without {}", missing_uri.unwrap_or_default()),
        );
    }
}

/// Returns the URIs of the files that any directory listing or manifest shows.
fn collect_known_files<'a>(traffic: &TrafficIndex<'a>) -> BTreeSet<&'a str> {
    let mut uris: BTreeSet<_> = iter_listed_skills(traffic)
        .flat_map(|(_, skill)| iter_manifest_uris(skill))
        .collect();
    for page in traffic.iter_labeled(Label::SkillDirectory) {
        for child in get_array_items(&page.get_result()["resources"]) {
            if child["mimeType"].is_string() && child["mimeType"] != DIRECTORY_MIME_TYPE {
                uris.extend(child["uri"].as_str());
            }
        }
    }
    uris
}

fn check_digest_format(traffic: &TrafficIndex<'_>, collector: &mut FindingCollector) {
    let is_hex = |hex: &str| {
        hex.len() == 64
            && hex
                .bytes()
                .all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'))
    };
    for (location, skill, _) in iter_skills_with_manifest(traffic) {
        for digest in get_array_items(&skill["resources"])
            .iter()
            .filter_map(|file| file["digest"].as_str())
        {
            let is_valid = digest.strip_prefix("sha256:").is_some_and(is_hex);
            collector.require(
                location,
                is_valid,
                "`sha256:` and 64 lower-case hexadecimal digits",
                || format!("{digest:?}"),
            );
        }
    }
}

fn check_size_limits(traffic: &TrafficIndex<'_>, collector: &mut FindingCollector) {
    let expected = format!("at most {MAX_FILES} files and {MAX_BYTES} bytes");
    for (location, skill, _) in iter_skills_with_manifest(traffic) {
        let files = get_array_items(&skill["resources"]);
        let total_bytes = files
            .iter()
            .filter_map(|file| file["size"].as_u64())
            .fold(0, u64::saturating_add);
        let is_valid = files.len() <= MAX_FILES && total_bytes <= MAX_BYTES;
        collector.require(location, is_valid, &expected, || {
            format!("{} files and {total_bytes} bytes", files.len())
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_lower_case_words_with_single_hyphens() {
        assert!(
            ["a", "pdf-2", "café", "技能", &"a".repeat(64)]
                .into_iter()
                .all(is_valid_name)
        );
        assert!(
            ![
                "",
                "-a",
                "a-",
                "a--b",
                "Pdf",
                "É",
                "a_b",
                "a b",
                &"a".repeat(65)
            ]
            .into_iter()
            .any(is_valid_name)
        );
    }

    #[test]
    fn path_with_parent_segment_is_not_inside_directory() {
        let inside = |uri| is_inside_directory("skill://a", uri);
        assert!(["skill://a/b", "skill://a/..b/c"].into_iter().all(inside));
        assert!(
            ![
                "skill://a",
                "skill://a/",
                "skill://ab/c",
                "skill://a/../b",
                "skill://a/%2E./b"
            ]
            .into_iter()
            .any(inside)
        );
    }
}
