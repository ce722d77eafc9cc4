//! Combines the local skills with the servers' skills, and keeps the entries that clients last
//! received.

use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use lru::LruCache;
use mcproof_wire::lock;
use mcproof_wire::support::text::truncate;

use super::entry::{Skill, SourceSkills};
use super::error::{MAX_URI_BYTES, SkillError};
use super::local::LocalSkills;
use super::uri::list_enclosing_entry_uris;
use crate::cache::ItemList;
use crate::log;

/// How many results of `skills/get` are kept.
const MAX_FETCHED_SKILLS: usize = 4096;

/// A snapshot of the skills of every source.
#[derive(Default)]
pub struct SkillIndex {
    /// By URI.
    pub skills: BTreeMap<String, Arc<Skill>>,
    /// One message for each skill or source that is omitted.
    pub problems: Vec<String>,
}

/// The converted skills of one server.
struct ServerSkills {
    /// The digest of the list that `skills` was converted from.
    list_digest: String,
    skills: Arc<SourceSkills>,
}

pub struct SkillRegistry {
    pub local: LocalSkills,
    /// By server name.
    server_skills: Mutex<HashMap<String, ServerSkills>>,
    last_index: Mutex<Option<Arc<SkillIndex>>>,
    /// The results of `skills/get` that are newer than `last_index`, by URI.
    fetched_skills: Mutex<LruCache<String, Arc<Skill>>>,
}

impl SkillRegistry {
    /// Creates the registry without accessing `directory`.
    pub fn new(directory: PathBuf) -> Self {
        Self {
            local: LocalSkills::new(directory),
            server_skills: Mutex::default(),
            last_index: Mutex::default(),
            fetched_skills: Mutex::new(LruCache::unbounded()),
        }
    }

    /// Reads the local skills, and combines them with `server_lists`, which has each server's name
    /// and list. `problems` has a message for each server that is unavailable.
    pub fn build_index(
        &self,
        server_lists: &[(String, Arc<ItemList>)],
        problems: Vec<String>,
    ) -> Arc<SkillIndex> {
        let mut sources = vec![Arc::new(self.local.list_skills())];
        sources.extend(
            server_lists
                .iter()
                .map(|(server_name, list)| self.get_server_skills(server_name, list)),
        );

        let mut index = SkillIndex {
            problems,
            ..SkillIndex::default()
        };
        for source in sources {
            index.skills.extend(
                source
                    .skills
                    .iter()
                    .map(|skill| (skill.uri.clone(), skill.clone())),
            );
            for problem in &source.problems {
                log::warn_once(problem);
                index.problems.push(problem.clone());
            }
        }

        let mut fetched = lock(&self.fetched_skills);
        for uri in index.skills.keys() {
            fetched.pop(uri);
        }
        drop(fetched);

        let index = Arc::new(index);
        *lock(&self.last_index) = Some(index.clone());
        index
    }

    /// Converts `list`, or returns the previous conversion if the list has not changed.
    fn get_server_skills(&self, server_name: &str, list: &ItemList) -> Arc<SourceSkills> {
        let mut remote = lock(&self.server_skills);
        if let Some(previous) = remote.get(server_name)
            && previous.list_digest == list.digest()
        {
            return previous.skills.clone();
        }

        let skills = Arc::new(convert_server_list(server_name, list));
        remote.insert(
            server_name.into(),
            ServerSkills {
                list_digest: list.digest().into(),
                skills: skills.clone(),
            },
        );
        skills
    }

    pub fn get_last_index(&self) -> Option<Arc<SkillIndex>> {
        lock(&self.last_index).clone()
    }

    /// Records that `skills/get` has returned `skill`.
    pub fn record_fetched_skill(&self, skill: Arc<Skill>) {
        let mut fetched = lock(&self.fetched_skills);
        fetched.put(skill.uri.clone(), skill);
        if fetched.len() > MAX_FETCHED_SKILLS {
            fetched.pop_lru();
        }
    }

    /// Returns the skills whose directories contain `file_uri`, as clients last received them.
    pub fn find_served_skills(&self, file_uri: &str) -> Vec<Arc<Skill>> {
        let index = self.get_last_index();
        let fetched = lock(&self.fetched_skills);
        let find_skill = |uri: String| {
            fetched
                .peek(&uri)
                .or_else(|| index.as_ref()?.skills.get(&uri))
                .cloned()
        };
        list_enclosing_entry_uris(file_uri)
            .filter_map(find_skill)
            .collect()
    }
}

fn convert_server_list(server_name: &str, list: &ItemList) -> SourceSkills {
    let mut source = SourceSkills::default();
    for item in list.model_visible_items() {
        let is_first_with_uri = list
            .get(&item.key)
            .is_some_and(|first| Arc::ptr_eq(first, item));
        let result = if is_first_with_uri {
            Skill::from_server_entry(server_name, &item.descriptor)
        } else {
            Err(SkillError::DuplicateUri)
        };

        match result {
            Ok(skill) => source.skills.push(Arc::new(skill)),
            Err(error) => {
                let uri = truncate(&item.key, MAX_URI_BYTES);
                source.problems.push(format!(
                    "the skill {uri} of the server `{server_name}` is left out: {error}"
                ));
            }
        }
    }
    source
}
