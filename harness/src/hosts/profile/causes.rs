//! The causes in `scenarios/hosts/causes/`. A cause groups the rules of all hosts that one
//! rewrite of the server avoids.

use std::sync::LazyLock;

use serde::{Deserialize, Deserializer};

use crate::load::catalogue::{Catalogue, parse_embedded_files};
use crate::load::suggest_name;

const DEFAULT_CAUSE_ID: &str = "other";

static CAUSES: LazyLock<Vec<Cause>> = LazyLock::new(|| {
    let files: Vec<Vec<Cause>> = parse_embedded_files("hosts/causes")
        .expect("the files in scenarios/hosts/causes are valid");
    files.into_iter().flatten().collect()
});

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Cause {
    pub id: String,
    /// The check that reports a loss with this cause. A cause of only alterations has none.
    pub check: Option<String>,
    /// The rewrite, if it is not the `fix` of `check`.
    fix: Option<String>,
}

impl Cause {
    /// Returns the rewrite that avoids this cause in every host.
    pub fn get_fix<'a>(&'a self, catalogue: &'a Catalogue) -> Option<&'a str> {
        if let Some(fix) = &self.fix {
            return Some(fix);
        }
        let entry = catalogue.entries.get(self.check.as_deref()?)?;
        Some(&entry.check.fix)
    }
}

pub fn iter_causes() -> impl Iterator<Item = &'static Cause> {
    CAUSES.iter()
}

fn find_cause(id: &str) -> Option<&'static Cause> {
    iter_causes().find(|cause| cause.id == id)
}

pub(super) fn get_default_cause() -> &'static Cause {
    find_cause(DEFAULT_CAUSE_ID).expect("the default cause is defined")
}

pub(super) fn deserialize_cause<'de, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<&'static Cause, D::Error> {
    let id = String::deserialize(deserializer)?;
    find_cause(&id).ok_or_else(|| {
        let suggestion = suggest_name(&id, iter_causes().map(|cause| cause.id.as_str()));
        serde::de::Error::custom(format!("there is no cause `{id}`{suggestion}"))
    })
}
