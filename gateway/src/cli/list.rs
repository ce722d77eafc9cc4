//! `gateway list`: shows the servers of a profile, without starting them.

use mcproof_wire::support::text::escape_control_characters;
use serde_json::{Value, json};

use super::output::{format_target, get_transport, print_json, print_line};
use super::profile::ProfileArguments;
use crate::config::{Config, ServerConfig, ServerOptions};
use crate::log;

pub fn list_servers(profile_arguments: &ProfileArguments, as_json: bool) -> anyhow::Result<()> {
    let (_, profile) = profile_arguments.locate_profile()?;
    // The default profile counts as empty until it is created. Any other missing profile is an
    // error.
    let config = if profile_arguments.is_default_profile() && !profile.file.exists() {
        Config::default()
    } else {
        profile_arguments.read_config(&profile)?
    };
    for warning in config.list_unset_variable_warnings() {
        tracing::warn!("{warning}");
    }

    if as_json {
        let servers: Value = config.servers.iter().map(build_json_row).collect();
        print_json(&json!({"format": 1, "servers": servers}).to_string());
        return Ok(());
    }

    if config.servers.is_empty() {
        log::print_message(format!(
            "{} names no server; add one with `mcproof gateway add`",
            profile.file.display()
        ));
    }
    let name_width = config
        .servers
        .iter()
        .map(|server| server.name.chars().count())
        .max()
        .unwrap_or_default();
    for ServerConfig {
        name,
        entry,
        options,
        ..
    } in &config.servers
    {
        let name = escape_control_characters(name);
        let transport = get_transport(entry);
        print_line(format!(
            "{name:name_width$}  {transport:15}  {}{}",
            format_target(entry),
            format_options(options)
        ));
    }
    Ok(())
}

fn build_json_row(server: &ServerConfig) -> Value {
    json!({
        "name": server.name,
        "transport": get_transport(&server.entry),
        "target": format_target(&server.entry),
        "disabled": server.options.disabled,
    })
}

fn format_options(options: &ServerOptions) -> String {
    let mut text = String::new();
    if let Some(patterns) = &options.allow {
        text += &format!(
            "  (allow: {})",
            escape_control_characters(&patterns.join(" "))
        );
    }
    if !options.deny.is_empty() {
        text += &format!(
            "  (deny: {})",
            escape_control_characters(&options.deny.join(" "))
        );
    }
    if options.disabled {
        text += "  (disabled)";
    }
    text
}
