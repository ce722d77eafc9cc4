//! Codex: the `mcp_servers` tables of `config.toml`.

use serde_json::{Map, Value};

use super::context::HostContext;
use super::entry_builder::{EntryBuilder, Inheritance};
use super::error::EntryError;
use super::host::Host;
use super::tool_filter::escape_name;
use super::variables::Syntax;
use super::{fields, oauth};
use crate::Transport;
use crate::server_config::auth::AuthConfig;
use crate::server_config::inherited;
use crate::support::scalar_string::ScalarString;

/// The variables that Codex passes to a server, in addition to those that mcproof always passes.
const INHERITED_VARIABLES: [&str; 3] = [inherited::CERTIFICATES, "LC_ALL", "TZ"];

pub static HOST: Host = Host {
    id: "codex",
    title: "Codex",
    project_directories: &[".codex"],
    project_files: &[],
    inheritance: Inheritance::Fixed,
    unread_settings: Some("Codex's other config.toml files and its requirements.toml"),
    find_entries: |context| context.collect_entries(&["/mcp_servers"]),
    translate_entry,
};

fn translate_entry(context: &HostContext, builder: &mut EntryBuilder) -> Result<(), EntryError> {
    check_unsupported_settings(builder)?;
    read_tool_settings(builder)?;

    let start_milliseconds = builder.take_key::<f64>("startup_timeout_ms")?;
    let start_seconds = builder.take_key::<f64>("startup_timeout_sec")?;
    let call_seconds = builder.take_key::<f64>("tool_timeout_sec")?;
    builder.server.timeouts.start = start_seconds
        .map(|seconds| seconds * 1000.0)
        .or(start_milliseconds);
    builder.set_call_timeout(call_seconds.map(|seconds| seconds * 1000.0));

    builder.rename_key("http_headers", "headers");
    oauth::move_setting(&mut builder.untranslated_keys, "scopes", "scopes");
    builder.read_connection(context, Syntax::Literal)?;

    if builder.server.entry.command.is_some() {
        read_inherited_variables(builder)
    } else {
        read_remote_settings(builder)
    }
}

fn check_unsupported_settings(builder: &mut EntryBuilder) -> Result<(), EntryError> {
    if builder
        .take_key::<String>("environment_id")?
        .is_some_and(|id| id != "local")
    {
        builder.mark_unsupported(
            "Codex runs it in another environment (`environment_id`), not on this machine",
        );
    }
    if builder
        .take_key::<String>("auth")?
        .is_some_and(|method| method != "oauth")
    {
        builder.mark_unsupported(
            "its `auth` uses Codex's own login; give it a credential in `auth` or `headers`",
        );
    }
    if builder.take_key::<String>("http_headers_helper")?.is_some() {
        builder.mark_unsupported(
            "mcproof does not run its `http_headers_helper`; put those headers in `headers`",
        );
    }
    if builder
        .take_key::<Vec<String>>("omit_tools_from")?
        .is_some_and(|surfaces| !surfaces.is_empty())
    {
        builder
            .disable("its `omit_tools_from` hides its tools, and the gateway has no such setting");
    }

    Ok(())
}

fn read_tool_settings(builder: &mut EntryBuilder) -> Result<(), EntryError> {
    if let Some(names) = builder.take_key::<Vec<String>>("enabled_tools")? {
        builder
            .server
            .tools
            .restrict_to(names.iter().map(|name| escape_name(name)));
    }
    let denied = builder
        .take_key::<Vec<String>>("disabled_tools")?
        .unwrap_or_default();
    builder
        .server
        .tools
        .deny
        .extend(denied.iter().map(|name| escape_name(name)));

    let requires_approval = |mode: &str| ["prompt", "writes"].contains(&mode);
    if builder
        .take_key::<String>("default_tools_approval_mode")?
        .is_some_and(|mode| requires_approval(&mode))
    {
        builder.add_approval_note("default_tools_approval_mode");
    }

    // Unlike in other hosts, `tools` is a table of settings for each tool.
    for settings in builder
        .take_key::<Map<String, Value>>("tools")?
        .unwrap_or_default()
        .values()
    {
        if settings["approval_mode"]
            .as_str()
            .is_some_and(requires_approval)
        {
            builder.add_approval_note("approval_mode");
        }
        if settings.get("output_token_limit").is_some() {
            builder.add_note("the `output_token_limit` of its tools was not copied");
        }
    }

    Ok(())
}

fn read_inherited_variables(builder: &mut EntryBuilder) -> Result<(), EntryError> {
    builder
        .server
        .entry
        .inherit_env
        .extend(INHERITED_VARIABLES.map(String::from));

    for variable in builder
        .take_key::<Vec<Value>>("env_vars")?
        .unwrap_or_default()
    {
        if variable["source"] == "remote" {
            builder
                .mark_unsupported("a variable of its `env_vars` comes from a remote environment");
            continue;
        }

        let name = variable.as_str().or(variable["name"].as_str());
        let name = name.ok_or(EntryError::WrongType {
            key: "env_vars".into(),
            expected: "a list of names",
        })?;
        builder.server.entry.inherit_env.push(name.into());
    }

    Ok(())
}

/// Translates the settings that take a bearer token or a header from an environment variable.
fn read_remote_settings(builder: &mut EntryBuilder) -> Result<(), EntryError> {
    builder.server.entry.transport = Some(Transport::StreamableHttp);

    if let Some(variable) = builder.take_key::<String>("bearer_token_env_var")? {
        builder.server.entry.auth = Some(AuthConfig::Bearer {
            token: ScalarString(format!("${{{variable}}}")),
        });
    }

    for (header, variable) in builder
        .take_key::<Map<String, Value>>("env_http_headers")?
        .unwrap_or_default()
    {
        let Some(variable) = fields::convert::<String>("env_http_headers", Some(&variable))? else {
            continue;
        };
        builder.add_note(format!(
            "Codex omits the header {header} if {variable} is not set; the gateway requires it"
        ));

        let headers = &mut builder.server.entry.headers;
        headers.retain(|name, _| !name.eq_ignore_ascii_case(&header));
        headers.insert(header, format!("${{{variable}}}"));
    }

    Ok(())
}
