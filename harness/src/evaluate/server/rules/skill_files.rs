//! Rules of the Skills extension that compare the files that were read with the entries that
//! describe them.

use std::collections::{BTreeMap, HashMap};

use indexmap::IndexMap;
use mcproof_wire::protocol::method::ListKind;
use mcproof_wire::support::pattern::{format_value, is_equal};
use mcproof_wire::support::text::encode_hex;
use serde_json::Value;
use sha2::{Digest, Sha256};

use super::RuleTable;
use super::skills::{DIRECTORY_MIME_TYPE, iter_listed_skills, iter_skill_entries};
use crate::evaluate::finding_collector::FindingCollector;
use crate::evaluate::traffic_index::TrafficIndex;
use crate::evaluate::traffic_refs::{ExchangeRef, TrafficLocation, decode_contents};
use crate::transcript::extensions::{is_inside_directory, iter_manifest_uris};
use crate::transcript::{Label, get_array_items};

pub const RULES: RuleTable = &[
    ("skill-files-match", check_files_match_manifest),
    ("skill-frontmatter-matches", check_frontmatter_matches),
    (
        "skill-resource-is-described",
        check_resource_matches_frontmatter,
    ),
    ("skill-directory-has-children", check_directory_children),
];

struct SkillFile<'a> {
    location: TrafficLocation<'a>,
    content: Vec<u8>,
}

/// Returns the files that were read, by URI.
fn collect_read_files<'a>(traffic: &TrafficIndex<'a>) -> HashMap<&'a str, SkillFile<'a>> {
    let mut files = HashMap::new();
    for (read, item) in traffic.iter_resource_reads(Label::SkillRead) {
        if let Some(uri) = read.get_exchange().get_params()["uri"].as_str()
            && let Some(content) = decode_contents(item)
        {
            files.insert(
                uri,
                SkillFile {
                    location: read.get_location(),
                    content,
                },
            );
        }
    }
    files
}

fn check_files_match_manifest(traffic: &TrafficIndex<'_>, collector: &mut FindingCollector) {
    let files = collect_read_files(traffic);
    let digests: HashMap<_, _> = files
        .iter()
        .map(|(uri, file)| {
            (
                *uri,
                format!("sha256:{}", encode_hex(&Sha256::digest(&file.content))),
            )
        })
        .collect();

    for entry in
        iter_skill_entries(traffic).flat_map(|(_, skill)| get_array_items(&skill["resources"]))
    {
        let Some(uri) = entry["uri"].as_str() else {
            continue;
        };
        let Some(file) = files.get(uri) else { continue };
        let size = file.content.len();
        let digest = &digests[uri];

        let matches_entry = entry["digest"] == *digest && is_equal(&entry["size"], &size.into());
        let expected = format!(
            "{} bytes with the digest {}, as the manifest says",
            entry["size"], entry["digest"]
        );
        collector.require(file.location, matches_entry, &expected, || {
            format!("{size} with \"{digest}\"")
        });
    }
}

/// Why a file's frontmatter could not be parsed. The error message becomes the observed value of a
/// finding.
#[derive(Debug, thiserror::Error)]
enum FrontmatterError {
    #[error("a file with no frontmatter")]
    Missing,
    #[error("frontmatter that is not YAML: {}", .0.to_string().lines().next().unwrap_or_default())]
    InvalidYaml(Box<serde_saphyr::Error>),
}

fn parse_frontmatter(bytes: &[u8]) -> Result<Value, FrontmatterError> {
    let text = String::from_utf8_lossy(bytes);
    let mut lines = text.trim_start_matches('\u{feff}').lines();
    let is_fence = |line: &str| line.trim_end() == "---";
    let has_opening_fence = lines.next().is_some_and(is_fence);
    let has_closing_fence = lines.clone().any(is_fence);
    if !has_opening_fence || !has_closing_fence {
        return Err(FrontmatterError::Missing);
    }

    let yaml: String = lines
        .take_while(|line| !is_fence(line))
        .flat_map(|line| [line, "\n"])
        .collect();
    let options = serde_saphyr::options! { strict_booleans: true };
    serde_saphyr::from_str_with_options(&yaml, options)
        .map_err(|error| FrontmatterError::InvalidYaml(Box::new(error)))
}

/// Compares two values, but ignores what YAML parsers disagree on: the type of a plain scalar such
/// as `yes` or `010`, dates, and the line break that ends a block of text.
fn is_equivalent_yaml(from_file: &Value, from_entry: &Value) -> bool {
    match (from_file, from_entry) {
        (Value::Object(from_file), Value::Object(from_entry)) => {
            from_file.len() == from_entry.len()
                && from_file.iter().all(|(key, value)| {
                    from_entry
                        .get(key)
                        .is_some_and(|from_entry| is_equivalent_yaml(value, from_entry))
                })
        }
        (Value::Array(from_file), Value::Array(from_entry)) => {
            from_file.len() == from_entry.len()
                && from_file
                    .iter()
                    .zip(from_entry)
                    .all(|(file_item, entry_item)| is_equivalent_yaml(file_item, entry_item))
        }
        (Value::Object(_) | Value::Array(_), _) | (_, Value::Object(_) | Value::Array(_)) => false,
        (Value::String(from_file), Value::String(from_entry)) => {
            let parse_date = |text: &str| {
                humantime::parse_rfc3339(&format!("{}T00:00:00Z", text.get(..10)?)).ok()
            };
            from_file.trim_end() == from_entry.trim_end()
                || parse_date(from_file).is_some()
                    && parse_date(from_file) == parse_date(from_entry)
        }
        (Value::String(scalar), _) | (_, Value::String(scalar)) => !scalar.contains(' '),
        _ => is_equal(from_file, from_entry),
    }
}

fn check_frontmatter_matches(traffic: &TrafficIndex<'_>, collector: &mut FindingCollector) {
    let files = collect_read_files(traffic);
    for (_, skill) in
        iter_skill_entries(traffic).filter(|(_, skill)| skill["frontmatter"].is_object())
    {
        let Some(file) = skill["uri"].as_str().and_then(|uri| files.get(uri)) else {
            continue;
        };
        let parsed = parse_frontmatter(&file.content);
        let matches_entry = parsed
            .as_ref()
            .is_ok_and(|frontmatter| is_equivalent_yaml(frontmatter, &skill["frontmatter"]));

        let expected = format!(
            "the frontmatter of its entry, {}",
            format_value(skill.get("frontmatter"))
        );
        collector.require(file.location, matches_entry, &expected, || match parsed {
            Ok(frontmatter) => format_value(Some(&frontmatter)),
            Err(error) => error.to_string(),
        });
    }
}

fn check_resource_matches_frontmatter(
    traffic: &TrafficIndex<'_>,
    collector: &mut FindingCollector,
) {
    let skills: HashMap<_, _> = iter_listed_skills(traffic)
        .map(|(_, skill)| (&skill["uri"], &skill["frontmatter"]))
        .collect();
    for (location, resource) in traffic.iter_list_items(ListKind::RESOURCES) {
        let Some(frontmatter) = skills.get(&resource["uri"]) else {
            continue;
        };
        for field in ["name", "description"] {
            let expected = format!("the {field} of its frontmatter, {}", frontmatter[field]);
            collector.require(
                location,
                is_equivalent_yaml(&frontmatter[field], &resource[field])
                    && resource[field].is_string(),
                &expected,
                || format_value(resource.get(field)),
            );
        }
    }
}

fn check_directory_children(traffic: &TrafficIndex<'_>, collector: &mut FindingCollector) {
    let mut pages_by_directory: IndexMap<&str, Vec<ExchangeRef<'_>>> = IndexMap::new();
    for page in traffic.iter_labeled(Label::SkillDirectory) {
        let directory = page.get_exchange().get_params()["uri"]
            .as_str()
            .unwrap_or_default();
        pages_by_directory.entry(directory).or_default().push(page);
    }

    for (directory, pages) in pages_by_directory {
        let last_page = pages[pages.len() - 1];
        let has_children = last_page.get_result()["resources"].is_array();
        collector.require_response(last_page, has_children, "the children of the directory");

        let is_complete = has_children && !last_page.get_result()["nextCursor"].is_string();
        if is_complete {
            check_directory_listing(traffic, collector, directory, &pages);
        }
    }
}

/// Requires that `pages` list exactly the direct children of `directory`, as far as the manifests
/// show them.
fn check_directory_listing(
    traffic: &TrafficIndex<'_>,
    collector: &mut FindingCollector,
    directory: &str,
    pages: &[ExchangeRef<'_>],
) {
    let location = pages[pages.len() - 1].get_location();
    let children = pages
        .iter()
        .flat_map(|page| get_array_items(&page.get_result()["resources"]));
    let is_directory_by_uri: BTreeMap<_, _> = children
        .filter_map(|child| {
            Some((
                child["uri"].as_str()?,
                child["mimeType"] == DIRECTORY_MIME_TYPE,
            ))
        })
        .collect();

    for &uri in is_directory_by_uri.keys() {
        let is_direct_child =
            is_inside_directory(directory, uri) && find_subdirectory(directory, uri).is_none();
        collector.require(
            location,
            is_direct_child,
            "only direct children, with no slash at the end",
            || uri.into(),
        );
    }

    let manifest_uris =
        iter_listed_skills(traffic).flat_map(|(_, skill)| iter_manifest_uris(skill));
    for file_uri in manifest_uris.filter(|uri| is_inside_directory(directory, uri)) {
        let subdirectory = find_subdirectory(directory, file_uri);
        let child_uri = subdirectory.unwrap_or(file_uri);
        let is_directory = subdirectory.is_some();
        let is_listed_as_directory = is_directory_by_uri.get(child_uri).copied();

        let expected = format!(
            "{child_uri} as a {}",
            if is_directory {
                DIRECTORY_MIME_TYPE
            } else {
                "file"
            }
        );
        let observed = if is_listed_as_directory.is_some() {
            "it with another type"
        } else {
            "a listing without it"
        };
        collector.require(
            location,
            is_listed_as_directory == Some(is_directory),
            &expected,
            || observed.into(),
        );
    }
}

/// Returns the URI of the direct subdirectory of `directory` that contains `uri`, or `None` if
/// `uri` is a direct child. `uri` must be inside `directory`.
fn find_subdirectory<'a>(directory: &str, uri: &'a str) -> Option<&'a str> {
    let name_start = directory.len() + 1;
    let name_length = uri[name_start..].find('/')?;
    Some(&uri[..name_start + name_length])
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn matches_frontmatter(file: &str, entry: Value) -> bool {
        parse_frontmatter(file.as_bytes()).is_ok_and(|parsed| is_equivalent_yaml(&parsed, &entry))
    }

    #[test]
    fn differences_between_yaml_parsers_are_ignored() {
        assert!(matches_frontmatter(
            "\u{feff}---\r\na: yes\r\nb: 1.0\r\n---",
            json!({"a": true, "b": 1})
        ));
        assert!(matches_frontmatter(
            "---\na: 2026-01-02\nb: |\n  x\n---\n",
            json!({"a": "2026-01-02T00:00:00.000Z", "b": "x"})
        ));
    }

    #[test]
    fn different_values_or_fields_do_not_match() {
        for entry in [
            json!({"a": "y"}),
            json!({}),
            json!({"a": "x", "b": 1}),
            json!({"a": ["x"]}),
        ] {
            assert!(!matches_frontmatter("---\na: x\n---\n", entry));
        }
        assert!(
            !matches_frontmatter("a: x\n", json!({"a": "x"}))
                && !matches_frontmatter("---\na: x\n", json!({"a": "x"}))
        );
    }
}
