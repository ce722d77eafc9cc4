//! The baseline file: known failures that do not fail a run.

use std::path::Path;

use mcproof_wire::support::text::escape_json_control_characters;
use mcproof_wire::{Revision, Transport};
use serde::Deserialize;

use super::catalogue::Catalogue;
use super::matrix::SMOKE_ID_PREFIX;
use super::official::OFFICIAL_ID_PREFIX;
use super::{Format, LoadError, create_error_in_file, read_yaml};

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Baseline {
    pub format: Format,
    #[serde(deserialize_with = "super::hints::deserialize_section")]
    pub failures: Vec<BaselineEntry>,
}

/// One known failure.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct BaselineEntry {
    pub check: String,
    /// The tool, prompt, resource or list that fails. An entry without a subject matches only
    /// failures without one.
    pub subject: Option<String>,
    /// Empty for all revisions.
    #[serde(default)]
    pub revisions: Vec<Revision>,
    /// Empty for all transports.
    #[serde(default)]
    pub transports: Vec<Transport>,
    pub reason: Option<String>,
}

impl BaselineEntry {
    /// Returns whether the entry lists both its revisions and its transports. The check must then
    /// fail in each of those cells (pairs of a revision and a transport). Otherwise it must fail in
    /// at least one cell.
    pub fn names_exact_cells(&self) -> bool {
        !self.revisions.is_empty() && !self.transports.is_empty()
    }

    pub fn covers(&self, check: &str, revision: Revision, transport: Transport) -> bool {
        self.check == check
            && (self.revisions.is_empty() || self.revisions.contains(&revision))
            && (self.transports.is_empty() || self.transports.contains(&transport))
    }

    /// Returns each key of the entry, with its value as YAML. Strings are written as JSON, which is
    /// valid YAML.
    pub fn render_fields(&self) -> Vec<(&'static str, String)> {
        fn render_list<T: ToString>(items: &[T]) -> String {
            format!(
                "[{}]",
                items
                    .iter()
                    .map(T::to_string)
                    .collect::<Vec<_>>()
                    .join(", ")
            )
        }
        let quote =
            |text: &str| escape_json_control_characters(&serde_json::Value::from(text).to_string());

        let is_plain = self
            .check
            .chars()
            .all(|character| character.is_alphanumeric() || "/-_.".contains(character));
        let mut fields = vec![(
            "check",
            if is_plain {
                self.check.clone()
            } else {
                quote(&self.check)
            },
        )];
        if let Some(subject) = &self.subject {
            fields.push(("subject", quote(subject)));
        }
        if !self.revisions.is_empty() {
            fields.push(("revisions", render_list(&self.revisions)));
        }
        if !self.transports.is_empty() {
            fields.push(("transports", render_list(&self.transports)));
        }
        fields.push(("reason", quote(self.reason.as_deref().unwrap_or_default())));
        fields
    }
}

/// The prefix of the ids of the results of `hosts --live`.
pub const LIVE_ID_PREFIX: &str = "host/live/";

/// The prefix of the ids of the results of `fuzz`.
pub const FUZZ_ID_PREFIX: &str = "fuzz/";

/// Returns whether `id` belongs to the official runner, a generated smoke test, a real host or the
/// fuzzer. Such ids are known only after a run.
fn is_dynamic_check_id(id: &str) -> bool {
    let prefixes = [
        OFFICIAL_ID_PREFIX,
        SMOKE_ID_PREFIX,
        LIVE_ID_PREFIX,
        FUZZ_ID_PREFIX,
    ];
    prefixes.iter().any(|prefix| id.starts_with(prefix))
}

impl Baseline {
    /// Returns whether a baseline may list `id`. User tests and the built-in checks of `certify`
    /// cannot be listed.
    pub fn accepts_check_id(id: &str, catalogue: &Catalogue) -> bool {
        is_dynamic_check_id(id) || catalogue.entries.contains_key(id)
    }

    /// Reads the baseline at `path`, and rejects an entry whose check is not in `catalogue`.
    pub fn read(path: &Path, catalogue: &Catalogue) -> Result<Self, LoadError> {
        if !path.exists() {
            return Err(LoadError::MissingBaseline { path: path.into() });
        }

        let baseline: Self = read_yaml(path)?;
        for (index, entry) in baseline.failures.iter().enumerate() {
            if !is_dynamic_check_id(&entry.check)
                && let Err(error) = catalogue.find_check(&entry.check)
            {
                return Err(create_error_in_file(
                    path,
                    &format!("failures[{index}].check"),
                    error,
                ));
            }
        }
        Ok(baseline)
    }
}
