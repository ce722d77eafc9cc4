//! The top-level keys of a profile.

use std::path::PathBuf;

use mcproof_wire::Revision;
use serde::{Deserialize, Serialize};

use super::client::ClientRepairs;
use super::naming::Naming;
use super::rule::{Evidence, Rule};
use crate::load::Format;

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Profile {
    pub format: Format,
    /// The value of `--host`.
    pub id: String,
    /// The display name.
    pub name: String,
    /// The release that the rules describe, or the date on which they were read.
    pub version: String,
    #[serde(default)]
    pub kind: ProfileKind,
    /// The profile describes a mode that few users enable, so only `--host` selects it.
    #[serde(default)]
    pub opt_in: bool,
    /// The newest revision that the host can use. A model API has none.
    pub revision: Option<Revision>,
    /// The file that tells `--live` how to install and start the host, relative to the profile.
    pub launch: Option<PathBuf>,
    #[serde(default)]
    pub names: Naming,
    #[serde(default)]
    pub client: ClientRepairs,
    /// In the order in which the host applies them.
    #[serde(deserialize_with = "super::rule_list::deserialize_rules")]
    pub rules: Vec<Rule>,
    /// The file of a user's profile. An embedded profile has none.
    #[serde(skip)]
    pub path: Option<PathBuf>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum ProfileKind {
    #[default]
    Host,
    ModelApi,
}

impl Profile {
    /// Returns the strongest evidence of any rule.
    pub fn get_evidence(&self) -> Evidence {
        let evidence = self.rules.iter().map(|rule| rule.evidence);
        evidence.min().unwrap_or(Evidence::Reports)
    }
}
