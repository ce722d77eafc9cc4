//! The options that select a profile and a search model, and the [`GatewayOptions`] that result
//! from them.

use std::path::{Path, PathBuf};

use anyhow::{anyhow, bail};

use super::output::to_escaped_error;
use crate::config::edit::{EditError, ProfileEditor};
use crate::config::state::{Profile, StateDirectory};
use crate::config::{Config, read_config};
use crate::downstream::LoginSettings;
use crate::log;
use crate::omcp::{CompatibilityMode, OmcpFeatures};
use crate::route::{Exposure, GatewayOptions};
use crate::search::{ModelSource, SearchOptions};

const DEFAULT_PROFILE: &str = "default";

// The options that every command has. A doc comment here would replace the command's help text.
#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Servers")]
pub struct ProfileArguments {
    /// An `mcpServers` file to use instead of a named profile
    #[arg(long, global = true, value_name = "FILE", conflicts_with = "profile")]
    config: Option<PathBuf>,
    /// A profile in the state directory [default: default]
    #[arg(long, global = true, value_name = "NAME")]
    profile: Option<String>,
    /// Where profiles and caches are kept [default: ~/.local/state/mcproof]
    #[arg(long, global = true, value_name = "DIR", env = "MCPROOF_STATE_DIR")]
    state_dir: Option<PathBuf>,
    /// Copy what the servers write to stderr into the log
    #[arg(long, short, global = true)]
    pub verbose: bool,
    /// With `yes`, use plain MCP and turn off all omcp features [default: the configuration's, then
    /// OMCP_COMPATIBILITY_MODE, then no]
    #[arg(long, global = true, value_name = "yes|no")]
    compatibility_mode: Option<CompatibilityMode>,
}

impl ProfileArguments {
    pub fn get_profile_name(&self) -> &str {
        self.profile.as_deref().unwrap_or(DEFAULT_PROFILE)
    }

    /// Returns whether neither `--config` nor `--profile` was given.
    pub fn is_default_profile(&self) -> bool {
        self.config.is_none() && self.profile.is_none()
    }

    pub fn locate_profile(&self) -> anyhow::Result<(StateDirectory, Profile)> {
        let state = StateDirectory::locate(self.state_dir.clone())?;
        let profile = match &self.config {
            Some(file) => state.get_file_profile(file),
            None => state.get_named_profile(self.get_profile_name())?,
        };
        Ok((state, profile))
    }

    /// Reads the configuration of `profile`, registers its secrets for redaction, and logs its
    /// warnings.
    pub fn read_config(&self, profile: &Profile) -> anyhow::Result<Config> {
        if profile.is_named && !profile.file.exists() {
            bail!(
                "there is no profile `{}` ({}); create it with `mcproof gateway add` or `import`, \
                 or pass --config",
                self.get_profile_name(),
                profile.file.display()
            );
        }

        let config = read_config(&profile.file).map_err(to_escaped_error)?;
        config.register_secrets();
        for warning in &config.warnings {
            tracing::warn!("{warning}");
        }
        Ok(config)
    }

    pub fn build_gateway_options(
        &self,
        model: ModelArguments,
        exposure: Exposure,
        is_single_client: bool,
    ) -> anyhow::Result<GatewayOptions> {
        let (state, profile) = self.locate_profile()?;
        let search = SearchOptions {
            model: model.into_source()?,
            cache_dir: state.path().join("search"),
        };
        let mut config = self.read_config(&profile)?;
        let omcp_features = OmcpFeatures::configure(&mut config, &profile, self.compatibility_mode)
            .map_err(|error| anyhow!(log::sanitize_text(&error.to_string())))?;

        Ok(GatewayOptions {
            omcp_features,
            config,
            profile,
            login_settings: LoginSettings {
                state_directory: state.path().into(),
                flags: self.format_flags(),
            },
            search,
            skills_directory: state.path().join("skills"),
            registry_directory: state.get_registry_directory(),
            exposure,
            is_single_client,
            replica: None,
            logs_server_stderr: self.verbose,
        })
    }

    /// Formats the flags that select this profile from any working directory, for the
    /// `gateway login` command that error messages suggest.
    fn format_flags(&self) -> Vec<String> {
        let format_path = |path: &Path| {
            std::path::absolute(path)
                .unwrap_or(path.into())
                .display()
                .to_string()
        };

        let mut flags = Vec::new();
        if let Some(file) = &self.config {
            flags.extend(["--config".into(), format_path(file)]);
        }
        if let Some(name) = &self.profile {
            flags.extend(["--profile".into(), name.clone()]);
        }
        if let Some(directory) = &self.state_dir {
            flags.extend(["--state-dir".into(), format_path(directory)]);
        }
        flags
    }
}

/// Opens `profile` for editing. An I/O error is returned unwrapped, so that `main` can detect a
/// full disk and exit with 3.
pub fn open_editor(profile: &Profile) -> anyhow::Result<ProfileEditor> {
    ProfileEditor::open(profile).map_err(|error| match error {
        EditError::Open(io_error) => io_error.into(),
        error => error.into(),
    })
}

#[derive(Debug, Default, clap::Args)]
pub struct ModelArguments {
    /// Rank with the embedding model in this directory, and do not download one
    #[arg(long, value_name = "DIR", env = "MCPROOF_MODEL_DIR")]
    model_dir: Option<PathBuf>,
    /// Rank by keywords only
    #[arg(long)]
    no_model: bool,
}

impl ModelArguments {
    fn into_source(self) -> anyhow::Result<ModelSource> {
        if self.no_model {
            return Ok(ModelSource::Disabled);
        }
        match self.model_dir {
            Some(directory) if directory.is_dir() => Ok(ModelSource::Directory(directory)),
            Some(path) => bail!("--model-dir: {} is not a directory", path.display()),
            None => Ok(ModelSource::from_env()),
        }
    }
}
