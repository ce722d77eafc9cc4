//! Loads the embedded profiles and the user's, validates them, and selects hosts by id.

use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};

use super::condition::{Condition, Subject};
use super::definition::Profile;
use super::limits::check_limits;
use super::rule::{Effect, Rule};
use crate::load::catalogue::parse_embedded_files;
use crate::load::{LoadError, create_error_in_file, read_yaml, suggest_name};

const MAX_RULES: usize = 1000;
const MAX_ID_BYTES: usize = 64;

static EMBEDDED_PROFILES: LazyLock<Vec<Arc<Profile>>> = LazyLock::new(|| {
    let mut profiles: Vec<Profile> = parse_embedded_files("hosts/profiles/")
        .unwrap_or_else(|error| panic!("an embedded profile is invalid: {error}"));
    profiles.sort_by_key(Profile::get_evidence);
    profiles.into_iter().map(Arc::new).collect()
});

#[derive(Debug, thiserror::Error)]
enum ProfileError {
    #[error("the id `{id}` must be 1 to {MAX_ID_BYTES} lower-case letters, digits and hyphens")]
    InvalidId { id: String },
    #[error("the profile {} has the id `{id}` too", other_path.display())]
    DuplicateId { id: String, other_path: PathBuf },
    #[error("a profile must have 1 to {MAX_RULES} rules, and this one has {rule_count}")]
    InvalidRuleCount { rule_count: usize },
    #[error("this text must not be empty")]
    EmptyText,
    #[error("the cause `{cause}` is only for rules whose effect is `altered`")]
    CauseWithoutCheck { cause: String },
    #[error("`edit` requires a condition on a tool, and the effect `altered`")]
    MisplacedEdit,
    #[error("`silent` requires `edit`")]
    SilentWithoutEdit,
    #[error("`intended` requires a condition on a tool, and the effect `dropped`")]
    MisplacedIntent,
    #[error("`given-result` requires a condition on a result")]
    MisplacedResultPattern,
    #[error("`given-tool` requires a condition on a tool or a result")]
    MisplacedToolPattern,
    #[error("a condition on a result requires the effect `altered` or `dropped`")]
    InvalidResultEffect,
    #[error("`at` must be a JSON pointer, such as `/description`, and not `{pointer}`")]
    InvalidPointer { pointer: String },
    #[error("`value` requires `keywords` or `keywords-except`")]
    ValueWithoutKeywords,
}

#[derive(Debug, thiserror::Error)]
#[error("there is no host `{id}`{suggestion} (the hosts are {known_ids})")]
pub struct UnknownHost {
    id: String,
    suggestion: String,
    known_ids: String,
}

/// The profiles that a run knows. Embedded ones with stronger evidence come first.
#[derive(Clone, Debug)]
pub struct ProfileSet {
    profiles: Vec<Arc<Profile>>,
}

impl ProfileSet {
    pub fn get_embedded() -> Self {
        Self {
            profiles: EMBEDDED_PROFILES.clone(),
        }
    }

    /// Loads the embedded profiles and those at `paths`. A user's profile replaces the embedded one
    /// that has the same id.
    pub fn load(paths: &[PathBuf]) -> Result<Self, LoadError> {
        let mut set = Self::get_embedded();
        for path in paths {
            set.add_file(path)?;
        }
        Ok(set)
    }

    fn add_file(&mut self, path: &Path) -> Result<(), LoadError> {
        check_limits(&read_yaml(path)?)
            .map_err(|node| create_error_in_file(path, &node.yaml_path, node.limit))?;

        let mut profile: Profile = read_yaml(path)?;
        validate_profile(&profile)
            .map_err(|(yaml_path, error)| create_error_in_file(path, &yaml_path, error))?;
        profile.path = Some(path.into());

        let Some(existing) = self
            .profiles
            .iter_mut()
            .find(|other| other.id == profile.id)
        else {
            self.profiles.push(Arc::new(profile));
            return Ok(());
        };
        if let Some(other_path) = existing.path.clone() {
            let id = profile.id;
            let error = ProfileError::DuplicateId { id, other_path };
            return Err(create_error_in_file(path, "id", error));
        }
        *existing = Arc::new(profile);
        Ok(())
    }

    pub fn iter(&self) -> impl Iterator<Item = &Arc<Profile>> {
        self.profiles.iter()
    }

    pub fn get(&self, id: &str) -> Result<&Arc<Profile>, UnknownHost> {
        let profile = self.iter().find(|profile| profile.id == id);
        profile.ok_or_else(|| {
            let known_ids: Vec<_> = self.iter().map(|profile| profile.id.as_str()).collect();
            UnknownHost {
                id: id.into(),
                suggestion: suggest_name(id, known_ids.iter().copied()),
                known_ids: known_ids.join(", "),
            }
        })
    }

    /// Returns the profiles with the given `ids`. If `ids` is empty, returns every profile that is
    /// not opt-in.
    pub fn select(&self, ids: &[String]) -> Result<Vec<Arc<Profile>>, UnknownHost> {
        for id in ids {
            self.get(id)?;
        }
        let is_selected = |profile: &&Arc<Profile>| {
            if ids.is_empty() {
                !profile.opt_in
            } else {
                ids.contains(&profile.id)
            }
        };
        Ok(self.iter().filter(is_selected).cloned().collect())
    }
}

/// Returns the YAML path of the first invalid key, with its error.
fn validate_profile(profile: &Profile) -> Result<(), (String, ProfileError)> {
    let is_id_character =
        |byte: u8| byte.is_ascii_lowercase() || byte.is_ascii_digit() || byte == b'-';
    let id = &profile.id;
    if !(1..=MAX_ID_BYTES).contains(&id.len()) || !id.bytes().all(is_id_character) {
        return Err(("id".into(), ProfileError::InvalidId { id: id.clone() }));
    }

    for (key, text) in [("name", &profile.name), ("version", &profile.version)] {
        if text.trim().is_empty() {
            return Err((key.into(), ProfileError::EmptyText));
        }
    }

    let rule_count = profile.rules.len();
    if !(1..=MAX_RULES).contains(&rule_count) {
        return Err((
            "rules".into(),
            ProfileError::InvalidRuleCount { rule_count },
        ));
    }

    for rule in &profile.rules {
        let index = rule.entry_index;
        validate_rule(rule).map_err(|(key, error)| (format!("rules[{index}].{key}"), error))?;
    }
    Ok(())
}

/// Returns the first invalid key of `rule`, with its error.
fn validate_rule(rule: &Rule) -> Result<(), (&'static str, ProfileError)> {
    let subject = rule.when.get_subject();
    if rule.reason.trim().is_empty() {
        return Err(("reason", ProfileError::EmptyText));
    }
    if rule.is_loss() && rule.cause.check.is_none() {
        let cause = rule.cause.id.clone();
        return Err(("cause", ProfileError::CauseWithoutCheck { cause }));
    }
    if rule.edit.is_some() && (subject != Subject::Tool || rule.effect != Effect::Altered) {
        return Err(("edit", ProfileError::MisplacedEdit));
    }
    if rule.silent && rule.edit.is_none() {
        return Err(("silent", ProfileError::SilentWithoutEdit));
    }
    if rule.intended && (subject != Subject::Tool || rule.effect != Effect::Dropped) {
        return Err(("intended", ProfileError::MisplacedIntent));
    }
    if rule.given_result.is_some() && subject != Subject::Result {
        return Err(("given-result", ProfileError::MisplacedResultPattern));
    }
    if rule.given_tool.is_some() && subject == Subject::Server {
        return Err(("given-tool", ProfileError::MisplacedToolPattern));
    }
    if subject == Subject::Result && rule.effect > Effect::Dropped {
        return Err(("effect", ProfileError::InvalidResultEffect));
    }

    match &rule.when {
        Condition::Member { at, .. } if !at.starts_with('/') => {
            let pointer = at.clone();
            Err(("when", ProfileError::InvalidPointer { pointer }))
        }
        Condition::Schema(selector)
            if selector.value.is_some()
                && selector.keywords.is_none()
                && selector.keywords_except.is_none() =>
        {
            Err(("when", ProfileError::ValueWithoutKeywords))
        }
        _ => Ok(()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::hosts::profile::Evidence;

    #[test]
    fn embedded_profiles_are_valid_and_cite_their_sources() {
        for profile in ProfileSet::get_embedded().iter() {
            validate_profile(profile).unwrap_or_else(|error| panic!("{}: {error:?}", profile.id));
            for rule in &profile.rules {
                let is_cited = rule.evidence == Evidence::Run || rule.source.is_some();
                assert!(is_cited, "{}: {}", profile.id, rule.reason);
            }
        }
    }
}
