//! The flags that select hosts and their profiles, which `check` and `hosts` share.

use std::collections::HashSet;
use std::path::PathBuf;

use super::file_plan::FilePlan;
use super::rerun::quote_for_shell;
use crate::hosts::{DEFAULT_SERVER_NAME, HostSettings, ProfileSet};

const MAX_SERVER_NAME_CHARACTERS: usize = 128;

#[derive(Debug, clap::Args)]
pub struct HostArguments {
    /// Fail if this host or model API loses a tool or a result (repeatable)
    #[arg(long = "host", value_name = "ID")]
    host_ids: Vec<String>,
    /// Add a host's profile, or replace the built-in one that has its id (repeatable)
    #[arg(long = "host-profile", value_name = "FILE")]
    profile_paths: Vec<PathBuf>,
    /// The server's name in a host's configuration, which most hosts put before each tool's name
    #[arg(long, value_name = "NAME", default_value = DEFAULT_SERVER_NAME, value_parser = parse_server_name)]
    server_name: String,
}

impl HostArguments {
    /// Loads the built-in profiles and the user's.
    pub fn load_profiles(&self) -> anyhow::Result<ProfileSet> {
        Ok(ProfileSet::load(&self.profile_paths)?)
    }

    pub fn count_named_hosts(&self) -> usize {
        HashSet::<_>::from_iter(&self.host_ids).len()
    }

    /// Reads the user's profiles. Fails if one is invalid, or if `--host` names no profile.
    pub fn load_settings(&self) -> anyhow::Result<HostSettings> {
        let profiles = self.load_profiles()?;
        Ok(HostSettings {
            server_name: self.server_name.clone(),
            ..HostSettings::new(&profiles, &self.host_ids)?
        })
    }

    /// Adds the user's profiles to `plan`, so that no report overwrites one.
    pub fn add_input_files(&self, plan: &mut FilePlan) {
        for path in &self.profile_paths {
            plan.add_input(path);
        }
    }

    /// Returns these flags as they appear in a rerun command.
    pub fn render_shell_arguments(&self) -> Vec<String> {
        let mut arguments = Vec::new();
        for id in &self.host_ids {
            arguments.push(format!("--host {}", quote_for_shell(id)));
        }
        for path in &self.profile_paths {
            let quoted_path = quote_for_shell(&path.to_string_lossy());
            arguments.push(format!("--host-profile {quoted_path}"));
        }
        if self.server_name != DEFAULT_SERVER_NAME {
            let quoted_name = quote_for_shell(&self.server_name);
            arguments.push(format!("--server-name={quoted_name}"));
        }
        arguments
    }
}

fn parse_server_name(name: &str) -> anyhow::Result<String> {
    let has_valid_length = (1..=MAX_SERVER_NAME_CHARACTERS).contains(&name.chars().count());
    anyhow::ensure!(
        has_valid_length && !name.contains(char::is_control),
        "the name must have 1 to {MAX_SERVER_NAME_CHARACTERS} characters, and no control character"
    );
    Ok(name.into())
}
