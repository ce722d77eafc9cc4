//! Loading a host's configuration file, and translating all its entries.

use std::path::{Path, PathBuf};

use indexmap::IndexMap;
use serde_json::Value;

use super::context::{HostContext, read_json_document, read_toml_document};
use super::entry_builder::{EntryBuilder, Inheritance};
use super::error::{EntryError, FileError};
use super::host::Host;
use super::server::TranslatedServer;
use super::{codex, detect, editors};
use crate::Transport;
use crate::server_config::entry::ServerEntry;

pub struct Translation {
    pub host: &'static Host,
    pub servers: IndexMap<String, Result<TranslatedServer, EntryError>>,
    /// Notes that apply to the whole file.
    pub notes: Vec<String>,
}

/// Which project a file is read for.
#[derive(Clone, Copy)]
pub enum ProjectSelection<'a> {
    /// The project that contains the file, if any.
    Containing,
    /// The project that contains the file. If there is none, `${workspaceFolder}` is this
    /// directory.
    ContainingOr(&'a Path),
    Explicit(&'a Path),
}

/// A parsed configuration file.
pub struct HostFile {
    path: PathBuf,
    pub document: Value,
    /// `None` for a plain `mcpServers` file, in which nothing is specific to a host.
    pub host: Option<&'static Host>,
}

impl HostFile {
    /// Parses TOML, or JSON with comments. `host` overrides detection.
    pub fn load(path: &Path, host: Option<&'static Host>) -> Result<Self, FileError> {
        let is_toml = match host {
            Some(host) => host.id == codex::HOST.id,
            None => detect::is_toml(path),
        };
        let document = if is_toml {
            read_toml_document(path)?
        } else {
            read_json_document(path)?
        };
        let host = host.or_else(|| detect::detect_host(path, &document));

        Ok(Self {
            path: path.into(),
            document,
            host,
        })
    }

    /// Returns whether the file has a key that only the gateway's own format has.
    pub fn is_gateway_profile(&self) -> bool {
        detect::is_gateway_profile(&self.document)
    }

    /// Returns whether the file follows no particular host's rules.
    pub fn is_generic(&self) -> bool {
        self.host.is_none_or(|host| host.id == editors::GENERIC.id)
    }

    pub fn translate(&self, project: ProjectSelection) -> Result<Translation, FileError> {
        let host = self.host.unwrap_or(&editors::GENERIC);
        let path = std::path::absolute(&self.path)?;
        let project_directory = match project {
            ProjectSelection::Explicit(directory) => Some(std::path::absolute(directory)?),
            _ => detect::find_project(host, &path),
        };
        let workspace = match project {
            ProjectSelection::ContainingOr(default) if project_directory.is_none() => {
                Some(default.into())
            }
            _ => project_directory.clone(),
        };
        let mut context = HostContext {
            path,
            document: &self.document,
            project: project_directory,
            workspace,
            settings_files: Vec::new(),
            notes: Vec::new(),
        };

        let mut servers = IndexMap::new();
        for (name, entry) in (host.find_entries)(&mut context)? {
            let server = translate_entry(host, &context, &name, entry);
            servers.insert(name, server);
        }

        let mut notes = context.notes;
        if servers
            .values()
            .flatten()
            .any(|server| server.entry.command.is_some())
        {
            notes.extend(describe_inheritance(host));
        }
        if let Some(settings) = host.unread_settings {
            notes.push(format!(
                "{settings} are not read; repeat them with `disabled` or `deny`"
            ));
        }

        Ok(Translation {
            host,
            servers,
            notes,
        })
    }
}

fn translate_entry(
    host: &'static Host,
    context: &HostContext,
    name: &str,
    entry: Value,
) -> Result<TranslatedServer, EntryError> {
    let Value::Object(keys) = entry else {
        return Err(EntryError::NotAnObject);
    };
    let mut builder = EntryBuilder::new(host.inheritance, name, keys, context.project.clone());

    (host.translate_entry)(context, &mut builder)?;
    builder.finish(context)
}

fn describe_inheritance(host: &Host) -> Option<String> {
    match host.inheritance {
        Inheritance::Broad => Some(format!(
            "{} passes its environment to a server. The gateway passes PATH, HOME and what \
             `inheritEnv` names: proxy and CA variables, DISPLAY, SSH_AUTH_SOCK, AWS_PROFILE and \
             the like, where the host passes them. If a server reads another variable, such as a \
             token, add that name to its `inheritEnv`",
            host.title
        )),
        Inheritance::Fixed => None,
        Inheritance::Unknown => Some(
            "the gateway passes PATH, HOME and a few more variables to a server. If one relies on \
             others, add them to its entry, as in \"inheritEnv\": [\"@proxy\", \"@certificates\", \
             \"DISPLAY\", \"SSH_AUTH_SOCK\", \"AWS_PROFILE\"]. @proxy is HTTPS_PROXY and the \
             like, and @certificates is NODE_EXTRA_CA_CERTS and the like"
                .into(),
        ),
    }
}

/// Guesses the transport of `url`. Hosts try Streamable HTTP and fall back to HTTP+SSE, whose paths
/// end in `/sse`.
pub fn infer_transport(url: &str) -> Transport {
    let path = url.split(['?', '#']).next().unwrap_or_default();
    if path.trim_end_matches('/').ends_with("/sse") {
        Transport::Sse
    } else {
        Transport::StreamableHttp
    }
}

/// Reads every entry of a file, for a command that runs one of them. An entry is an error if
/// mcproof cannot start it as its host does. A disabled entry is not an error, because the user
/// selects it by name.
pub fn read_entries(
    path: &Path,
) -> Result<IndexMap<String, Result<ServerEntry, EntryError>>, FileError> {
    let current_directory = std::env::current_dir()?;
    let translation = HostFile::load(path, None)?
        .translate(ProjectSelection::ContainingOr(&current_directory))?;

    let mut entries = IndexMap::new();
    for (name, server) in translation.servers {
        let entry = server.and_then(
            |server| match server.unsupported_reasons.into_iter().next() {
                Some(reason) => Err(EntryError::Unsupported { reason }),
                None => Ok(server.entry),
            },
        );
        entries.insert(name, entry);
    }

    Ok(entries)
}
