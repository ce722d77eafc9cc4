//! `fingerprints.json`: the server's identity and the hashes of its contract and behaviour, for
//! each cell (one target in one revision on one transport).

use std::collections::{BTreeMap, HashMap};

use mcproof_wire::support::redact::Redactor;
use mcproof_wire::support::text::truncate;
use mcproof_wire::{Revision, Transport};
use serde::{Deserialize, Serialize};

use crate::load::Format;
use crate::report::{BuiltinCheck, CellSummary, Provenance, Report, SanitizedReport};
use crate::transcript::ImplementationInfo;

/// How many characters of a hash a finding shows.
const SHOWN_HASH_LENGTH: usize = 16;

const FINGERPRINTS_UNCHANGED: BuiltinCheck = BuiltinCheck {
    id: "certify/fingerprints-unchanged",
    title: "The fingerprints match the recorded ones",
    fix: "If the change is intended, run the same command with --update-fingerprints. `mcproof \
          pin` and `mcproof drift` show what has changed in a contract.",
};

#[derive(Clone, Debug, PartialEq, Eq, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
struct Fingerprint {
    target: String,
    transport: Transport,
    revision: Revision,
    server: Option<ImplementationInfo>,
    contract: Option<String>,
    behaviour: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pin: Option<Provenance>,
}

/// Whether `cell` has a fingerprint. A target that did not start has no behaviour hash, and has
/// already been reported. An advisory target (one with a `latest` pin) is allowed to change.
fn is_comparable(cell: &CellSummary) -> bool {
    !cell.advisory && !cell.behaviour_fingerprint.is_empty()
}

impl Fingerprint {
    fn get_key(&self) -> CellKey {
        (self.target.clone(), self.transport, self.revision)
    }

    /// Returns the name and display value of each part.
    fn list_parts(&self) -> [(&'static str, Option<String>); 7] {
        let pin = self.pin.as_ref();
        let shorten = |hash: &String| truncate(hash, SHOWN_HASH_LENGTH).into_owned();
        [
            (
                "server",
                self.server
                    .as_ref()
                    .map(|server| format!("{} {}", server.name, server.version)),
            ),
            ("package", pin.map(|pin| pin.package.clone())),
            ("SDK", pin.and_then(|pin| pin.sdk.clone())),
            ("runtime", pin.map(|pin| pin.runtime.clone())),
            ("tree", pin.map(|pin| shorten(&pin.dependency_tree_hash))),
            ("contract", self.contract.as_ref().map(shorten)),
            ("behaviour", Some(shorten(&self.behaviour))),
        ]
    }

    /// Returns this fingerprint's value for each part that differs from `other`.
    fn describe_differences(&self, other: &Self) -> String {
        let mut differences = Vec::new();
        for ((name, value), (_, other_value)) in
            self.list_parts().into_iter().zip(other.list_parts())
        {
            if value != other_value {
                differences.push(format!("{name} {}", value.as_deref().unwrap_or("none")));
            }
        }
        differences.join(", ")
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct FingerprintFile {
    #[serde(rename = "format")]
    _format: Format,
    targets: Vec<Fingerprint>,
}

/// The target name, transport and revision of a cell.
type CellKey = (String, Transport, Revision);

/// The fingerprints of a run. They are sorted, so that the file does not depend on the order of the
/// matrix or the run.
#[derive(Clone, Debug, Default)]
pub struct Fingerprints(BTreeMap<CellKey, Fingerprint>);

impl FromIterator<Fingerprint> for Fingerprints {
    fn from_iter<I: IntoIterator<Item = Fingerprint>>(fingerprints: I) -> Self {
        Self(
            fingerprints
                .into_iter()
                .map(|fingerprint| (fingerprint.get_key(), fingerprint))
                .collect(),
        )
    }
}

impl From<&CellSummary> for Fingerprint {
    fn from(cell: &CellSummary) -> Self {
        let CellSummary {
            target,
            revision,
            transport,
            server,
            contract_fingerprint: contract,
            behaviour_fingerprint: behaviour,
            pin,
            ..
        } = cell.clone();
        let pin = pin.map(|pin| Provenance {
            runtime_version: None,
            ..pin
        });
        Self {
            target,
            transport,
            revision,
            server,
            contract,
            behaviour,
            pin,
        }
    }
}

impl Fingerprints {
    pub fn from_report(report: &SanitizedReport) -> Self {
        report
            .cells
            .iter()
            .filter(|cell| is_comparable(cell))
            .map(Fingerprint::from)
            .collect()
    }

    pub fn parse(text: &str) -> serde_json::Result<Self> {
        let file: FingerprintFile = mcproof_wire::support::unique_keys::parse(text.as_bytes())?;
        Ok(file.targets.into_iter().collect())
    }

    /// Whether `target` has a fingerprint that was recorded with `package`, such as `name@1.0.0`.
    pub fn has_target_with_package(&self, target: &str, package: &str) -> bool {
        self.0.values().any(|fingerprint| {
            fingerprint.target == target
                && fingerprint
                    .pin
                    .as_ref()
                    .is_some_and(|pin| pin.package == package)
        })
    }

    /// Returns the file's text, with one line for each cell, so that a change is one line of a
    /// diff.
    pub fn render(&self) -> String {
        let to_json = |fingerprint| {
            serde_json::to_string(fingerprint).expect("a fingerprint has only string keys")
        };
        let lines: Vec<_> = self.0.values().map(to_json).collect();
        format!(
            "{{\"format\": 1, \"targets\": [\n{}\n]}}\n",
            lines.join(",\n")
        )
    }

    /// Replaces the fingerprints of the jobs that ran in `report`. A job that could not start keeps
    /// its old ones. With `is_whole_matrix`, also removes those of jobs that are no longer in the
    /// matrix.
    pub fn update(&mut self, report: &SanitizedReport, is_whole_matrix: bool) {
        let has_behaviour_by_job: HashMap<_, _> = report
            .cells
            .iter()
            .map(|cell| {
                (
                    (cell.target.as_str(), cell.transport),
                    !cell.behaviour_fingerprint.is_empty(),
                )
            })
            .collect();
        self.0.retain(|(target, transport, _), _| {
            match has_behaviour_by_job.get(&(target, *transport)) {
                Some(has_behaviour) => !has_behaviour,
                None => !is_whole_matrix,
            }
        });
        self.0.extend(Self::from_report(report).0);
    }

    /// Adds a result to `report` for each of its cells. With `is_whole_matrix`, also adds a failure
    /// for each recorded cell that did not run.
    pub fn compare(&self, report: &mut SanitizedReport, is_whole_matrix: bool) {
        let mut unmatched = self.0.clone();
        for cell in report.cells.iter().filter(|cell| !is_comparable(cell)) {
            unmatched.retain(|(target, transport, _), _| {
                *target != cell.target || *transport != cell.transport
            });
        }

        let mut comparison = Report::default();
        for cell in report.cells.iter().filter(|cell| is_comparable(cell)) {
            let actual = Fingerprint::from(cell);
            let mismatch = match unmatched.remove(&actual.get_key()) {
                Some(expected) if expected == actual => None,
                Some(expected) => Some((
                    expected.describe_differences(&actual),
                    actual.describe_differences(&expected),
                )),
                None => Some(("a record of this cell".into(), "none".into())),
            };
            comparison
                .results
                .push(FINGERPRINTS_UNCHANGED.build_result(cell, mismatch));
        }

        if is_whole_matrix {
            // These faults do not run on this operating system, so their cells are not missing.
            for fault in mcproof_fixtures::list_undetectable_faults() {
                unmatched.retain(|(target, ..), _| !target.ends_with(&format!("/{fault}")));
            }

            for (target, transport, revision) in unmatched.into_keys() {
                let cell = CellSummary::empty(target, revision, transport);
                let mismatch = (
                    "this recorded cell to run".into(),
                    "no such cell in the matrix".into(),
                );
                comparison
                    .results
                    .push(FINGERPRINTS_UNCHANGED.build_result(&cell, Some(mismatch)));
                comparison.cells.push(cell);
            }
        }
        report.merge(comparison.sanitize(&Redactor::default()));
    }
}
