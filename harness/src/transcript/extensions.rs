//! Reads the URIs that a tool's app and a skill's manifest refer to. `run` fetches them, and
//! `evaluate` checks them.

use serde_json::Value;

use super::common::get_array_items;

/// Returns the URI of the App's UI resource that `tool` names, under the nested or the flat `_meta`
/// key.
pub fn get_app_uri(tool: &Value) -> Option<&Value> {
    tool["_meta"]["ui"]
        .get("resourceUri")
        .or(tool["_meta"].get("ui/resourceUri"))
}

/// Returns the URI of the directory that contains the skill's `SKILL.md`.
pub fn get_skill_directory(skill: &Value) -> Option<&str> {
    skill["uri"].as_str()?.strip_suffix("/SKILL.md")
}

/// Returns whether `uri` is below `directory`, and has no `..` segment there.
pub fn is_inside_directory(directory: &str, uri: &str) -> bool {
    let Some(path) = uri
        .strip_prefix(directory)
        .and_then(|remainder| remainder.strip_prefix('/'))
    else {
        return false;
    };
    let is_parent_segment =
        |segment: &str| segment.to_ascii_lowercase().replace("%2e", ".") == "..";
    !path.is_empty() && !path.split('/').any(is_parent_segment)
}

pub fn iter_manifest_uris(skill: &Value) -> impl Iterator<Item = &str> {
    get_array_items(&skill["resources"])
        .iter()
        .filter_map(|file| file["uri"].as_str())
}
