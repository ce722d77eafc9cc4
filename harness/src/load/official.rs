//! The `official` key of a target, and the selection of scenarios from the official runner's
//! requirement sets.
//!
//! A requirement set lists the scenarios of one revision. Only its scored scenarios count towards
//! conformance.

use std::collections::BTreeMap;
use std::path::Path;

use globset::GlobMatcher;
use mcproof_wire::Revision;
use serde::Deserialize;

use super::{GlobError, LoadError};

/// The prefix of the ids `official/SCENARIO/CHECK`.
pub const OFFICIAL_ID_PREFIX: &str = "official/";

#[derive(Debug, thiserror::Error)]
pub enum ScenarioSelectionError {
    #[error(transparent)]
    Load(#[from] LoadError),
    #[error(transparent)]
    Glob(#[from] GlobError),
    #[error(
        "this version of the runner has no requirement set for {revision}; name its `scenarios`"
    )]
    NoRequirementSet { revision: Revision },
    #[error("`{pattern}` matches no {} scenario of the runner{suggestion}", role.as_str())]
    UnmatchedPattern {
        pattern: String,
        role: OfficialRole,
        suggestion: String,
    },
    #[error("`skip` leaves no scenario to run")]
    AllSkipped,
}

/// The role that the runner tests. The runner itself takes the other role.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum OfficialRole {
    Server,
    Client,
}

impl OfficialRole {
    pub const fn as_str(self) -> &'static str {
        match self {
            Self::Server => "server",
            Self::Client => "client",
        }
    }
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct OfficialConfig {
    pub side: OfficialRole,
    /// The scenarios to run instead of the revision's requirement set.
    #[serde(default)]
    pub scenarios: Vec<String>,
    /// Globs for unscored scenarios of the requirement set to run as well.
    #[serde(default)]
    #[serde(rename = "also")]
    pub additional_scenario_globs: Vec<String>,
    /// Globs for scenarios of the requirement set to skip.
    #[serde(default)]
    pub skip: Vec<String>,
    /// With `side: client`, the revision that the gateway's host uses. The default is the
    /// scenario's.
    #[serde(rename = "host")]
    pub host_revision: Option<Revision>,
}

#[derive(Debug, Default, PartialEq, Eq)]
pub struct ScenarioSelection {
    pub selected: Vec<String>,
    /// The scenarios that the runner scores and the matrix skips.
    pub skipped: Vec<String>,
}

#[derive(Deserialize)]
struct RequirementSet {
    server: Vec<String>,
    client: Vec<String>,
    #[serde(default)]
    not_scored: Vec<UnscoredScenario>,
}

#[derive(Deserialize)]
struct UnscoredScenario {
    scenario: String,
    #[serde(rename = "leg")]
    role: OfficialRole,
}

impl RequirementSet {
    /// Returns the name of each scenario for `role`, and whether it is scored.
    fn list_scenarios(&self, role: OfficialRole) -> impl Iterator<Item = (&String, bool)> {
        let scored = if role == OfficialRole::Server {
            &self.server
        } else {
            &self.client
        };
        let unscored = self
            .not_scored
            .iter()
            .filter(move |entry| entry.role == role);
        scored
            .iter()
            .map(|name| (name, true))
            .chain(unscored.map(|entry| (&entry.scenario, false)))
    }
}

fn read_requirement_sets(
    package_directory: &Path,
) -> Result<BTreeMap<Revision, RequirementSet>, LoadError> {
    let mut sets = BTreeMap::new();
    for revision in Revision::ALL {
        let path = package_directory.join(format!("requirements/{revision}.yaml"));
        if path.exists() {
            sets.insert(revision, super::read_yaml(&path)?);
        }
    }
    Ok(sets)
}

impl OfficialConfig {
    pub fn uses_requirement_set(&self) -> bool {
        self.scenarios.is_empty()
    }

    /// Returns the scenarios to run in `revision`. `package_directory` is where the runner is
    /// installed.
    pub fn select_scenarios(
        &self,
        package_directory: &Path,
        revision: Revision,
    ) -> Result<ScenarioSelection, ScenarioSelectionError> {
        if !self.uses_requirement_set() {
            return Ok(ScenarioSelection {
                selected: self.scenarios.clone(),
                skipped: Vec::new(),
            });
        }

        let sets = read_requirement_sets(package_directory)?;
        let set = sets
            .get(&revision)
            .ok_or(ScenarioSelectionError::NoRequirementSet { revision })?;
        let known_names: Vec<_> = sets
            .values()
            .flat_map(|set| set.list_scenarios(self.side))
            .map(|(name, _)| name.as_str())
            .collect();
        let also_matchers = self.compile_patterns(&self.additional_scenario_globs, &known_names)?;
        let skip_matchers = self.compile_patterns(&self.skip, &known_names)?;

        let mut selection = ScenarioSelection::default();
        for (name, is_scored) in set.list_scenarios(self.side) {
            if skip_matchers.iter().any(|matcher| matcher.is_match(name)) {
                if is_scored {
                    selection.skipped.push(name.clone());
                }
            } else if is_scored || also_matchers.iter().any(|matcher| matcher.is_match(name)) {
                selection.selected.push(name.clone());
            }
        }

        if selection.selected.is_empty() {
            return Err(ScenarioSelectionError::AllSkipped);
        }
        Ok(selection)
    }

    /// Compiles `patterns`, each of which must match one of `known_names`.
    fn compile_patterns(
        &self,
        patterns: &[String],
        known_names: &[&str],
    ) -> Result<Vec<GlobMatcher>, ScenarioSelectionError> {
        let mut matchers = Vec::new();
        for pattern in patterns {
            let matcher = super::compile_glob(pattern)?;
            if !known_names.iter().any(|name| matcher.is_match(name)) {
                let suggestion = super::suggest_name(pattern, known_names.iter().copied());
                let pattern = pattern.clone();
                return Err(ScenarioSelectionError::UnmatchedPattern {
                    pattern,
                    role: self.side,
                    suggestion,
                });
            }
            matchers.push(matcher);
        }
        Ok(matchers)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const REQUIREMENT_SET: &str = "server: [a]\nclient: [plain, auth/one]\nnot_scored:\n\
        - {scenario: auth/extra, leg: client}\n- {scenario: late, leg: client}\n- {scenario: later, leg: server}\n";

    fn describe_selection(
        keys: &str,
        revision: Revision,
    ) -> Result<String, ScenarioSelectionError> {
        let package = tempfile::tempdir().unwrap();
        std::fs::create_dir(package.path().join("requirements")).unwrap();
        std::fs::write(
            package
                .path()
                .join(format!("requirements/{}.yaml", Revision::NEWEST)),
            REQUIREMENT_SET,
        )
        .unwrap();
        let config: OfficialConfig =
            crate::load::parse_yaml("test", &format!("{{side: client, {keys}}}")).unwrap();
        let selection = config.select_scenarios(package.path(), revision)?;
        Ok(format!(
            "{} / {}",
            selection.selected.join(" "),
            selection.skipped.join(" ")
        ))
    }

    #[test]
    fn also_and_skip_globs_add_and_remove_scenarios() {
        assert_eq!(
            describe_selection("", Revision::NEWEST).unwrap(),
            "plain auth/one / "
        );
        assert_eq!(
            describe_selection("also: ['*'], skip: [auth/*]", Revision::NEWEST).unwrap(),
            "plain late / auth/one"
        );
        assert_eq!(
            describe_selection("scenarios: [any]", Revision::NEWEST_LEGACY).unwrap(),
            "any / "
        );
    }

    #[test]
    fn an_impossible_selection_is_rejected() {
        for (keys, revision, expected_error) in [
            (
                "skip: [plian]",
                Revision::NEWEST,
                "matches no client scenario",
            ),
            ("skip: ['*']", Revision::NEWEST, "leaves no scenario"),
            (
                "",
                Revision::NEWEST_LEGACY,
                "no requirement set for 2025-11-25",
            ),
        ] {
            let error = describe_selection(keys, revision).unwrap_err().to_string();
            assert!(error.contains(expected_error), "{error}");
        }
    }
}
