//! The hosts that a run judges, and those whose losses fail it.

use std::sync::Arc;

use mcproof_wire::Revision;

use super::profile::{Profile, ProfileSet, UnknownHost};
use super::snapshot::DEFAULT_SERVER_NAME;

#[derive(Clone, Debug)]
pub struct HostSettings {
    /// The hosts and model APIs to judge.
    pub profiles: Vec<Arc<Profile>>,
    /// The ids that `--host` names. A loss in one of these hosts fails the run.
    pub named_ids: Vec<String>,
    /// The server's name in a host's configuration.
    pub server_name: String,
    /// Whether every host is assumed to connect on the run's transport. Otherwise only the named
    /// hosts are, since the server may offer other transports too.
    pub assumes_same_transport: bool,
}

impl HostSettings {
    /// Selects each profile of `set` that is not opt-in, and each one in `named_ids`.
    pub fn new(set: &ProfileSet, named_ids: &[String]) -> Result<Self, UnknownHost> {
        for id in named_ids {
            set.get(id)?;
        }

        let is_selected =
            |profile: &&Arc<Profile>| !profile.opt_in || named_ids.contains(&profile.id);
        Ok(Self {
            profiles: set.iter().filter(is_selected).cloned().collect(),
            named_ids: named_ids.into(),
            server_name: DEFAULT_SERVER_NAME.into(),
            assumes_same_transport: false,
        })
    }

    /// Removes the hosts that are not named, unless none is named.
    pub fn retain_named_hosts(&mut self) {
        if !self.named_ids.is_empty() {
            self.profiles
                .retain(|profile| self.named_ids.contains(&profile.id));
        }
    }

    pub fn is_named(&self, profile: &Profile) -> bool {
        self.named_ids.contains(&profile.id)
    }

    /// Returns the newest revision that each host can use. A model API has none.
    pub fn iter_newest_revisions(&self) -> impl Iterator<Item = Revision> {
        self.profiles.iter().filter_map(|profile| profile.revision)
    }
}

impl Default for HostSettings {
    fn default() -> Self {
        Self::new(&ProfileSet::get_embedded(), &[]).expect("no host is named")
    }
}
