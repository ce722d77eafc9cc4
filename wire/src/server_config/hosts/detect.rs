//! The list of hosts, and the detection of which host and project a file belongs to.

use std::path::{Path, PathBuf};
use std::str::FromStr;

use serde_json::Value;

use super::host::Host;
use super::paths::{has_file_name, is_same_directory};
use super::{claude, codex, copilot, editors, gemini, opencode, zed};

pub static HOSTS: [&Host; 10] = [
    &claude::CODE,
    &claude::DESKTOP,
    &codex::HOST,
    &copilot::HOST,
    &editors::CURSOR,
    &gemini::HOST,
    &opencode::HOST,
    &editors::VS_CODE,
    &zed::HOST,
    &editors::GENERIC,
];

#[derive(Clone, Copy, Debug, thiserror::Error)]
#[error("the hosts are {}", HOSTS.map(|host| host.id).join(", "))]
pub struct UnknownHostError;

impl FromStr for &'static Host {
    type Err = UnknownHostError;

    fn from_str(id: &str) -> Result<Self, Self::Err> {
        HOSTS
            .into_iter()
            .find(|host| host.id.eq_ignore_ascii_case(id))
            .ok_or(UnknownHostError)
    }
}

pub fn is_toml(path: &Path) -> bool {
    path.extension()
        .is_some_and(|extension| extension.eq_ignore_ascii_case("toml"))
}

pub fn is_gateway_profile(document: &Value) -> bool {
    document.get("format").is_some() || document.get("gateway").is_some()
}

/// Detects the host from the `path` of a file, and then from its keys. Returns `None` if neither is
/// specific to a host.
pub fn detect_host(path: &Path, document: &Value) -> Option<&'static Host> {
    if is_toml(path) {
        return Some(&codex::HOST);
    }

    // A gateway profile is never read with a host's variable syntax or environment, wherever it is
    // stored.
    if !is_gateway_profile(document) {
        let path = std::path::absolute(path).ok()?;
        if let Some(host) =
            detect_by_path(&path, document).or_else(|| detect_by_keys(&path, document))
        {
            return Some(host);
        }
    }

    let has_host_keys =
        document.get("disabledMcpServers").is_some() || has_entry(document, has_common_host_key);
    has_host_keys.then_some(&editors::GENERIC)
}

fn detect_by_path(path: &Path, document: &Value) -> Option<&'static Host> {
    if has_file_name(path, &[".mcp.json"]) {
        // Several hosts read this file. Only Copilot CLI accepts servers at the top level, or the
        // type `local`.
        let has_top_level_servers = document.get("mcpServers").is_none();
        let is_copilot =
            has_top_level_servers || has_entry(document, |entry| entry["type"] == "local");
        return match document.get("servers") {
            Some(_) => Some(&editors::VS_CODE),
            None if is_copilot => Some(&copilot::HOST),
            None => Some(&claude::CODE),
        };
    }

    let user_files: [(&str, &Host); 3] = [
        (".claude.json", &claude::CODE),
        ("claude_desktop_config.json", &claude::DESKTOP),
        ("mcp-config.json", &copilot::HOST),
    ];
    if let Some((_, host)) = user_files
        .into_iter()
        .find(|(name, _)| has_file_name(path, &[name]))
    {
        return Some(host);
    }

    // The directory alone is not enough, because it may also contain other files, such as a gateway
    // profile.
    let directory = path.parent()?;
    let has_standard_name = has_file_name(path, &["mcp.json", "settings.json"]);
    HOSTS.into_iter().find(|host| {
        has_file_name(path, host.project_files)
            || has_standard_name && has_file_name(directory, host.project_directories)
    })
}

fn detect_by_keys(path: &Path, document: &Value) -> Option<&'static Host> {
    let has_any = |pointers: &[&str]| {
        pointers
            .iter()
            .any(|pointer| document.pointer(pointer).is_some())
    };
    let has_key = |entry: &Value, keys: &[&str]| keys.iter().any(|key| entry.get(key).is_some());

    if has_any(&["/context_servers"]) {
        return Some(&zed::HOST);
    }
    if opencode::has_entries(document) {
        return Some(&opencode::HOST);
    }
    if has_any(&editors::VS_CODE_SERVER_POINTERS) {
        return Some(&editors::VS_CODE);
    }
    if document["projects"].is_object() || has_any(&["/permissions/deny"]) {
        return Some(&claude::CODE);
    }

    let is_gemini = has_any(&[
        "/mcp/allowed",
        "/mcp/excluded",
        "/tools/exclude",
        "/tools/core",
    ]) || has_any(&["/allowMCPServers", "/excludeMCPServers", "/excludeTools"])
        || has_any(&["/mcpServers"]) && has_file_name(path, &["settings.json"])
        || has_entry(document, |entry| {
            has_key(entry, &["httpUrl", "trust", "includeTools", "excludeTools"])
        });
    if is_gemini {
        return Some(&gemini::HOST);
    }

    has_entry(document, |entry| entry["type"] == "local").then_some(&copilot::HOST)
}

/// Returns whether any entry under `mcpServers` or `servers` satisfies `predicate`.
fn has_entry(document: &Value, predicate: impl Fn(&Value) -> bool) -> bool {
    let objects = ["mcpServers", "servers"]
        .into_iter()
        .filter_map(|key| document[key].as_object());
    objects.flat_map(|entries| entries.values()).any(predicate)
}

/// Returns whether `entry` has a key, a value or a variable that several hosts accept and the
/// gateway's format does not.
fn has_common_host_key(entry: &Value) -> bool {
    let has_key = ["enabled", "tools", "serverUrl"]
        .iter()
        .any(|key| entry.get(key).is_some());
    let has_null_variable = entry["env"]
        .as_object()
        .is_some_and(|env| env.values().any(Value::is_null));
    let text = entry.to_string();
    let has_editor_variable = ["${workspace", "${userHome}", "${input:"]
        .iter()
        .any(|start| text.contains(start));

    has_key || has_null_variable || has_editor_variable || entry["type"] == "ws"
}

/// Returns the project that contains the file at the absolute `path`. The home directory is not a
/// project.
pub fn find_project(host: &Host, path: &Path) -> Option<PathBuf> {
    let directory = path.parent()?;
    let project = if has_file_name(directory, host.project_directories) {
        directory.parent()?
    } else if has_file_name(path, host.project_files) {
        directory
    } else {
        return None;
    };

    let is_home = std::env::home_dir().is_some_and(|home| is_same_directory(&home, project));
    let is_user_configuration = project
        .parent()
        .is_some_and(|parent| has_file_name(parent, &[".config"]));
    (!is_home && !is_user_configuration).then(|| project.into())
}
