//! The format of `scenarios/sdks.yaml`: how each SDK is recognised from its responses, and the
//! defects that every server built on it inherits. `docs/sdks.md` describes it for users.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::sync::LazyLock;

use indexmap::IndexMap;
use mcproof_wire::support::pattern;
use mcproof_wire::{Revision, RevisionRange, Transport};
use serde::Deserialize;
use serde_json::Value;

use super::LoadError;
use super::catalogue::parse_embedded_files;
use super::check_definition::Pattern;

const DATA_FILE: &str = "sdks.yaml";
/// The minimum number of [`Probe`]s in an SDK's signature. A single matching response may be a
/// coincidence, or a copied error message.
const MIN_SIGNATURE_PROBES: usize = 3;

/// The outcome of each probe that was sent, by probe id. It has the same form as the outcome of a
/// check's step.
pub type ProbeResponses<'a> = HashMap<&'a str, Value>;

#[derive(Debug, thiserror::Error)]
enum SdkDatabaseError {
    #[error("the file is missing")]
    MissingFile,
    #[error("the signature of `{sdk_id}` has fewer than {MIN_SIGNATURE_PROBES} probes")]
    SignatureTooShort { sdk_id: String },
    #[error("`{sdk_id}` names the unknown probe `{probe_id}`")]
    UnknownProbe { sdk_id: String, probe_id: String },
    #[error("`{base_id}` must be defined before the SDKs that extend it")]
    UndefinedBase { base_id: String },
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SdkDatabase {
    /// The probes by id, in the order in which they are sent.
    pub probes: IndexMap<String, Probe>,
    /// The SDKs by id. An SDK comes after the SDK that it extends.
    pub sdks: IndexMap<String, Sdk>,
}

/// A request with a valid envelope, whose error response depends on the SDK and not on the server's
/// own code.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Probe {
    /// `${list}` is replaced by the first list method that the server supports.
    pub method: String,
    #[serde(default)]
    pub params: Value,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Sdk {
    /// The display name.
    pub name: String,
    /// The id of the SDK that this one is built on. Loading adds that SDK's signature and defects
    /// to this one's.
    pub extends: Option<String>,
    /// For each probe id, a pattern that the response must match.
    pub signature: IndexMap<String, Pattern>,
    /// The checks whose defects are not inherited from the base SDK, because an option of this SDK
    /// fixes them.
    #[serde(default)]
    pub fixed_by_option: Vec<String>,
    pub defects: Vec<Defect>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Defect {
    pub check: String,
    pub transports: Vec<Transport>,
    #[serde(default)]
    pub revisions: RevisionRange,
    /// A pattern for the outcome of the failing exchange, and for the failing `message`.
    pub behaviour: Pattern,
    /// Whether the server process exits.
    #[serde(default)]
    pub exits: bool,
    /// The defect shows only with a slow handler, so no minimal server has to show it.
    #[serde(default)]
    pub timing_dependent: bool,
    /// A release of the SDK that does not have the defect.
    pub fixed_in: Option<String>,
    /// The targets of `matrices/sdks.yaml` that must show the defect.
    #[serde(default)]
    pub seen_in: Vec<String>,
    /// What the SDK does, and where that was observed or read if `seen_in` is empty.
    pub evidence: String,
}

impl SdkDatabase {
    /// # Panics
    /// If the embedded file is invalid, which the tests rule out.
    pub fn get_embedded() -> &'static Self {
        static DATABASE: LazyLock<SdkDatabase> =
            LazyLock::new(|| SdkDatabase::load_embedded().expect("scenarios/sdks.yaml is valid"));
        &DATABASE
    }

    fn load_embedded() -> Result<Self, LoadError> {
        let create_error = |cause| LoadError::in_file(DATA_FILE, cause);

        let mut database: Self = parse_embedded_files(DATA_FILE)?
            .pop()
            .ok_or_else(|| create_error(SdkDatabaseError::MissingFile))?;
        for index in 0..database.sdks.len() {
            database.merge_base_sdk(index).map_err(create_error)?;
        }
        database.validate_signatures().map_err(create_error)?;
        Ok(database)
    }

    fn validate_signatures(&self) -> Result<(), SdkDatabaseError> {
        for (sdk_id, sdk) in &self.sdks {
            if sdk.signature.len() < MIN_SIGNATURE_PROBES {
                return Err(SdkDatabaseError::SignatureTooShort {
                    sdk_id: sdk_id.clone(),
                });
            }
            if let Some(probe_id) = sdk
                .signature
                .keys()
                .find(|probe_id| !self.probes.contains_key(*probe_id))
            {
                return Err(SdkDatabaseError::UnknownProbe {
                    sdk_id: sdk_id.clone(),
                    probe_id: probe_id.clone(),
                });
            }
        }
        Ok(())
    }

    /// Adds the signature and the defects of its base SDK to the SDK at `index`.
    fn merge_base_sdk(&mut self, index: usize) -> Result<(), SdkDatabaseError> {
        let Some(base_id) = &self.sdks[index].extends else {
            return Ok(());
        };
        let Some((_, base)) = self.sdks[..index].iter().find(|(id, _)| *id == base_id) else {
            return Err(SdkDatabaseError::UndefinedBase {
                base_id: base_id.clone(),
            });
        };
        let base_signature = base.signature.clone();
        let base_defects = base.defects.clone();

        let sdk = &mut self.sdks[index];
        sdk.signature.extend(base_signature);
        sdk.defects.extend(
            base_defects
                .into_iter()
                .filter(|defect| !sdk.fixed_by_option.contains(&defect.check)),
        );
        Ok(())
    }

    /// Returns whether the response to `probe_id` could still help to recognise an SDK, given the
    /// `responses` so far.
    pub fn needs_probe(&self, probe_id: &str, responses: &ProbeResponses<'_>) -> bool {
        self.sdks
            .values()
            .any(|sdk| sdk.signature.contains_key(probe_id) && sdk.is_consistent_with(responses))
    }

    /// Returns the SDK whose whole signature matches `responses`. If several match, returns the one
    /// with the longest signature, and among those the first in the file.
    pub fn find_sdk(&self, responses: &ProbeResponses<'_>) -> Option<&Sdk> {
        let matching_sdks = self.sdks.values().filter(|sdk| {
            let has_every_response = sdk
                .signature
                .keys()
                .all(|probe_id| responses.contains_key(probe_id.as_str()));
            has_every_response && sdk.is_consistent_with(responses)
        });
        matching_sdks.min_by_key(|sdk| Reverse(sdk.signature.len()))
    }
}

impl Sdk {
    fn is_consistent_with(&self, responses: &ProbeResponses<'_>) -> bool {
        self.signature.iter().all(|(probe_id, expected)| {
            responses
                .get(probe_id.as_str())
                .is_none_or(|response| pattern::matches(&expected.0, response))
        })
    }
}

impl Defect {
    pub fn applies_to(&self, revision: Revision, transport: Transport) -> bool {
        self.revisions.contains(revision) && self.transports.contains(&transport)
    }
}
