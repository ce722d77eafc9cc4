//! Predicts what MCP hosts and model APIs do with a server's tools and results.
//!
//! A [`Profile`] lists the rules of one host. [`predict`] applies profiles to a [`ServerSnapshot`],
//! and is a pure function of both. `docs/host-profiles.md` describes the format of a profile.

pub mod cost;
pub mod hidden_text;
mod keywords;
pub mod mock_model;
pub mod predict;
pub mod profile;
mod settings;
mod snapshot;
pub mod tokens;

pub use self::predict::{HostPrediction, predict};
pub use self::profile::{Profile, ProfileSet};
pub use self::settings::HostSettings;
pub use self::snapshot::{DEFAULT_SERVER_NAME, ListedTool, ObservedResult, ServerSnapshot};
