//! Reads the file that `--config` or a profile names, in the gateway's format or in a host's.

use std::io;
use std::path::{Path, PathBuf};

use mcproof_wire::Transport;
use mcproof_wire::server_config::hosts::{FileError, HostFile, ProjectSelection};
use mcproof_wire::support::text::read_text;
use serde_json::{Map, Value};

use super::file::{Config, ConfigError, format_location};
use super::import::convert_file;

#[derive(Debug, thiserror::Error)]
pub enum LoadError {
    #[error(transparent)]
    Read(#[from] io::Error),
    #[error(transparent)]
    HostFile(#[from] FileError),
    #[error(transparent)]
    Invalid(#[from] ConfigError),
    #[error("{}", .0.format_summary())]
    InvalidTranslation(ConfigError),
    /// `warnings` says why each server was omitted.
    #[error("{}{} has no usable server in the format of {host_title}", format_lines(.warnings), .file.display())]
    NoUsableServer {
        file: PathBuf,
        host_title: &'static str,
        warnings: Vec<String>,
    },
}

fn format_lines(lines: &[String]) -> String {
    lines.iter().map(|line| format!("{line}\n")).collect()
}

pub fn read_config(path: &Path) -> Result<Config, LoadError> {
    match read_host_config(path)? {
        Some(config) => Ok(config),
        None => Ok(Config::parse(path, &read_text(path)?)?),
    }
}

/// Reads a host's file as `gateway import` would translate it. Returns `None` for a file in the
/// gateway's format.
fn read_host_config(path: &Path) -> Result<Option<Config>, LoadError> {
    let file = HostFile::load(path, None)?;
    if file.host.is_none() {
        return Ok(None);
    }

    let default_transport = file.is_generic().then_some(Transport::Sse);
    let import = convert_file(&file, ProjectSelection::Containing, default_transport)?;

    let mut entries = Map::new();
    let mut warnings = Vec::new();
    for (name, server) in import.servers {
        let location = format_location(path, &name);
        match server {
            Ok(server) => {
                warnings.extend(
                    server
                        .notes
                        .iter()
                        .map(|note| format!("{location}: {note}")),
                );
                entries.insert(server.name, server.entry_json);
            }
            Err(reason) => warnings.push(format!("{location} is left out: {reason}")),
        }
    }

    if entries.is_empty() {
        return Err(LoadError::NoUsableServer {
            file: path.into(),
            host_title: import.host.title,
            warnings,
        });
    }

    // Keep the other top-level keys, so that any gateway settings among them are applied or
    // rejected.
    let Value::Object(mut document) = file.document else {
        return Ok(None);
    };
    document.shift_remove("servers");
    if import.host.id == "gemini-cli" {
        // The translation has applied this key, so it must not be reported as ignored.
        document.shift_remove("excludeTools");
    }
    document.insert("mcpServers".into(), entries.into());

    let mut config = Config::parse(path, &Value::Object(document).to_string())
        .map_err(LoadError::InvalidTranslation)?;
    config.warnings.extend(warnings);
    Ok(Some(config))
}
