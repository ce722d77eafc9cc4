//! Converts a registry entry to a server's configuration.
//!
//! The gateway chooses the launcher and its options. The publisher's arguments come after the
//! package name, so the launcher passes them to the package.

use mcproof_wire::Transport;
use mcproof_wire::server_config::{ServerEntry, resolve_header};

use super::error::ImportError;
use super::inputs::InputResolver;
use super::launcher::{Launcher, is_allowed_variable};
use super::row::{FullRow, Input, Package, Remote};
use super::sanitize::sanitize_line;
use crate::config::import::is_url;

/// The kinds of remote and package that can be imported, in order of preference. A remote runs no
/// local code.
pub const SOURCE_KINDS: [&str; 6] = ["streamable-http", "sse", "npm", "pypi", "oci", "nuget"];

#[derive(Debug, Default, PartialEq, clap::Args)]
#[command(next_help_heading = "From the registry")]
pub struct ImportOptions {
    /// Which of the entry's remotes or packages to use [default: the first of these that it has]
    #[arg(long, value_parser = SOURCE_KINDS)]
    via: Option<String>,
    /// A value for one of the entry's inputs. NAME alone reads it from the environment (repeatable)
    #[arg(long, value_name = "NAME[=VALUE]")]
    set: Vec<String>,
    /// Pass the publisher's options to the launcher, such as a container's mounts
    #[arg(long)]
    runtime_arguments: bool,
    /// Allow the entry's URL to resolve to a private address
    #[arg(long)]
    allow_private: bool,
}

enum ServerSource<'a> {
    Remote(&'a Remote),
    Package(&'a Package),
}

/// Returns the configuration of the server in `row`, and notes for the user. `name` is its name in
/// the profile.
pub fn build_server_entry(
    row: &FullRow,
    name: &str,
    options: &ImportOptions,
) -> Result<(ServerEntry, Vec<String>), ImportError> {
    let mut inputs = InputResolver::new(name, &options.set);
    let entry = match select_source(row, options.via.as_deref())? {
        ServerSource::Remote(remote) => build_remote_entry(remote, options, &mut inputs)?,
        ServerSource::Package(package) => build_package_entry(package, options, &mut inputs)?,
    };

    let values = entry
        .args
        .iter()
        .chain(&entry.url)
        .chain(entry.env.values())
        .chain(entry.headers.values());
    let notes = inputs.finish(values)?;
    Ok((entry, notes))
}

/// Returns the remote or stdio package of the kind `requested_kind`, or else of the most preferred
/// kind.
fn select_source<'a>(
    row: &'a FullRow,
    requested_kind: Option<&str>,
) -> Result<ServerSource<'a>, ImportError> {
    let kinds: Vec<_> = SOURCE_KINDS
        .into_iter()
        .filter(|kind| requested_kind.is_none_or(|requested| requested == *kind))
        .collect();

    for &kind in &kinds {
        if let Some(remote) = row.server.remotes.iter().find(|remote| remote.kind == kind) {
            return Ok(ServerSource::Remote(remote));
        }
        let is_usable =
            |package: &&Package| package.registry_type == kind && package.transport.kind == "stdio";
        if let Some(package) = row.server.packages.iter().find(is_usable) {
            return Ok(ServerSource::Package(package));
        }
    }
    Err(ImportError::NoUsableSource {
        kinds: kinds.join(", "),
    })
}

fn build_remote_entry(
    remote: &Remote,
    options: &ImportOptions,
    inputs: &mut InputResolver,
) -> Result<ServerEntry, ImportError> {
    let url = inputs.expand_template(&remote.url, &remote.variables, true)?;
    if url.as_deref().is_some_and(|url| !is_url(url)) {
        return Err(ImportError::InvalidUrl);
    }

    let transport = if remote.kind == "sse" {
        Transport::Sse
    } else {
        Transport::StreamableHttp
    };
    let mut entry = ServerEntry {
        url,
        transport: Some(transport),
        public_only: !options.allow_private,
        ..ServerEntry::default()
    };
    for header in &remote.headers {
        let Ok((name, _)) = resolve_header(&header.name, "") else {
            return Err(ImportError::InvalidHeaderName {
                name: header.name.clone(),
            });
        };
        if let Some(value) = inputs.resolve_input(header)?.pop() {
            entry.headers.insert(name.to_string(), value);
        }
    }

    if entry.public_only {
        inputs.notes.push(
            "the URL may reach only public addresses; --allow-private removes that restriction"
                .into(),
        );
    }
    Ok(entry)
}

fn build_package_entry(
    package: &Package,
    options: &ImportOptions,
    inputs: &mut InputResolver,
) -> Result<ServerEntry, ImportError> {
    let launcher = Launcher::from_registry_type(&package.registry_type);
    let program = launcher.get_program();
    let mut entry = ServerEntry {
        command: Some(program.into()),
        args: launcher
            .get_options()
            .iter()
            .map(ToString::to_string)
            .collect(),
        transport: Some(Transport::Stdio),
        ..ServerEntry::default()
    };

    for variable in &package.environment_variables {
        if !is_allowed_variable(&variable.name) {
            let name = sanitize_line(&variable.name);
            inputs.notes.push(format!(
                "`{name}` could affect {program}, and is left out; --env sets it"
            ));
        } else if let Some(value) = inputs.resolve_input(variable)?.pop() {
            entry.env.insert(variable.name.clone(), value);
        }
    }

    entry
        .args
        .extend(build_runtime_arguments(package, launcher, options, inputs)?);
    if launcher == Launcher::Docker {
        entry.args.extend(
            entry
                .env
                .keys()
                .flat_map(|name| ["-e".into(), name.clone()]),
        );
    }
    entry.args.push(launcher.get_pinned_reference(package)?);
    if launcher == Launcher::Dnx {
        entry.args.push("--".into());
    }
    for argument in &package.package_arguments {
        entry.args.extend(build_arguments(argument, inputs)?);
    }

    if launcher != Launcher::Docker
        && let Some(registry_url) = &package.registry_base_url
    {
        let registry_url = sanitize_line(registry_url);
        inputs.notes.push(format!(
            "the package is published at {registry_url}, but {program} uses its configured \
             registry"
        ));
    }
    Ok(entry)
}

/// Returns the publisher's options for the launcher if the user allowed them. Otherwise adds a note
/// for each one.
fn build_runtime_arguments(
    package: &Package,
    launcher: Launcher,
    options: &ImportOptions,
    inputs: &mut InputResolver,
) -> Result<Vec<String>, ImportError> {
    let mut arguments = Vec::new();
    for argument in &package.runtime_arguments {
        let label = if argument.name.is_empty() {
            argument.value.as_ref().unwrap_or(&argument.value_hint)
        } else {
            &argument.name
        };
        let is_already_passed = launcher.get_options().contains(&label.as_str());
        if is_already_passed {
            continue;
        }

        if options.runtime_arguments {
            arguments.extend(build_arguments(argument, inputs)?);
        } else {
            let label = sanitize_line(label);
            inputs.notes.push(format!(
                "`{label}` for {} is left out; --runtime-arguments includes it",
                launcher.get_program()
            ));
        }
    }
    Ok(arguments)
}

/// Returns the command-line arguments for all values of `argument`.
fn build_arguments(
    argument: &Input,
    inputs: &mut InputResolver,
) -> Result<Vec<String>, ImportError> {
    let name = &argument.name;
    let mut arguments = Vec::new();
    for value in inputs.resolve_input(argument)? {
        match argument.kind.as_str() {
            "named" if value.is_empty() => arguments.push(name.clone()),
            "named" if name.starts_with("--") => arguments.push(format!("{name}={value}")),
            "named" => arguments.extend([name.clone(), value]),
            _ => arguments.push(value),
        }
    }
    Ok(arguments)
}
