//! Applies the catalogue's checks of any traffic to the transcripts of a fuzz run.

use std::sync::Arc;

use mcproof_wire::support::redact::Redactor;
use mcproof_wire::transport::client::Endpoint;
use serde_json::json;

use super::symptom::{CheckDescription, Symptom, SymptomKind};
use crate::evaluate::fuzz::SUPERSEDED_CHECKS;
use crate::evaluate::sdk_attribution::{
    describe_inherited_fix, find_inherited_defect, identify_sdk,
};
use crate::evaluate::server::{evaluate_cell, lower_conditional_levels};
use crate::evaluate::{Finding, Outcome, Verdict};
use crate::load::baseline::FUZZ_ID_PREFIX;
use crate::load::catalogue::{Catalogue, CatalogueEntry};
use crate::load::check_definition::CheckDefinition;
use crate::load::requirements::Level;
use crate::load::sdks::{Sdk, SdkDatabase};
use crate::plan::{Plan, PlannedCheck};
use crate::run::server::FuzzTarget;
use crate::secrets::collect_credentials;
use crate::transcript::{ServerCellRecord, Transcript};

/// The id prefixes of the checks that need the start or the end of a connection, which a batch of
/// calls lacks, or whose failures the crash and timeout oracles report.
const CONNECTION_CHECK_PREFIXES: [&str; 6] = [
    "lifecycle/",
    "shutdown/",
    "cancellation/",
    "lists/",
    "sse/endpoint-",
    "tools/some-call-",
];

/// A symptom, and the index of the transcript's line that shows it.
pub struct LocatedSymptom {
    pub symptom: Symptom,
    pub line_index: usize,
}

pub struct TrafficChecks<'a> {
    pub sdk: Option<&'static Sdk>,
    target: &'a FuzzTarget<'a>,
    pub catalogue: &'a Catalogue,
    endpoint: &'a Endpoint,
    credentials: Redactor,
}

impl<'a> TrafficChecks<'a> {
    pub fn new(
        target: &'a FuzzTarget<'a>,
        catalogue: &'a Catalogue,
        endpoint: &'a Endpoint,
    ) -> Self {
        Self {
            sdk: identify_sdk(&target.setup_record.borrow(), SdkDatabase::get_embedded()),
            target,
            catalogue,
            endpoint,
            credentials: collect_credentials(endpoint),
        }
    }

    /// Returns the ids of the MUST checks that the handshake and the lists fail, except inherited
    /// failures.
    pub fn list_setup_failures(&self) -> Vec<String> {
        let record = self.target.setup_record.borrow();
        let plan = self.create_plan(None);

        let mut check_ids = Vec::new();
        for (entry, verdict) in self.find_failures(&record, &plan) {
            let is_must = verdict.level.unwrap_or(entry.get_level(record.revision)) == Level::Must;
            let inherited_fix = self.find_inherited_fix(&record, entry, &verdict.findings);
            if is_must && inherited_fix.is_none() {
                check_ids.push(entry.check.id.clone());
            }
        }
        check_ids
    }

    /// Returns the symptoms in `transcript`, at most one for each check and tool, and the
    /// transcript. `only_check_id` selects one check.
    pub fn evaluate_transcript(
        &self,
        transcript: Transcript,
        only_check_id: Option<&str>,
    ) -> (Vec<LocatedSymptom>, Transcript) {
        // A check keeps the first finding of each subject, so the calls precede the setup traffic,
        // which supplies the tool definitions.
        let mut record = self.target.setup_record.borrow_mut();
        let transcript_id = transcript.id;
        record.transcripts.insert(0, transcript);

        let plan = self.create_plan(only_check_id);
        let mut symptoms = Vec::new();
        for (entry, verdict) in self.find_failures(&record, &plan) {
            for finding in &verdict.findings {
                if let Some(location) = finding.location
                    && location.transcript_id == transcript_id
                {
                    symptoms.push(LocatedSymptom {
                        symptom: self.build_symptom(&record, entry, &verdict, finding),
                        line_index: location.line_index,
                    });
                }
            }
        }
        (symptoms, record.transcripts.remove(0))
    }

    fn create_plan(&self, only_check_id: Option<&str>) -> Plan {
        let plan_check = |entry: &Arc<CatalogueEntry>| {
            let is_selected = only_check_id.is_none_or(|id| id == entry.check.id);
            let should_run = is_selected && applies_to_calls(&entry.check);
            PlannedCheck {
                entry: entry.clone(),
                is_reported: should_run,
                should_run,
            }
        };
        Plan {
            revisions: vec![self.target.get_revision()],
            has_explicit_revisions: false,
            checks: self.catalogue.entries.values().map(plan_check).collect(),
        }
    }

    fn find_failures<'plan>(
        &self,
        record: &ServerCellRecord,
        plan: &'plan Plan,
    ) -> Vec<(&'plan CatalogueEntry, Verdict)> {
        let mut verdicts = evaluate_cell(record, plan, &self.credentials);
        verdicts.retain(|(_, verdict)| verdict.outcome == Outcome::Failed);
        lower_conditional_levels(&mut verdicts, record, self.endpoint);
        verdicts
    }

    fn find_inherited_fix(
        &self,
        record: &ServerCellRecord,
        entry: &CatalogueEntry,
        findings: &[Finding],
    ) -> Option<String> {
        let sdk = self.sdk?;
        let defect = find_inherited_defect(sdk, record, &entry.check.id, findings)?;
        Some(describe_inherited_fix(sdk, defect))
    }

    /// Returns the texts of a check of the catalogue, with its id under `fuzz/`.
    pub fn describe_check(&self, entry: &CatalogueEntry) -> CheckDescription {
        let sections = &self.catalogue.sections;
        let revision = self.target.get_revision();
        CheckDescription {
            id: format!("{FUZZ_ID_PREFIX}{}", entry.check.id),
            title: entry.check.title.clone(),
            rule: entry.requirement.rule.clone(),
            link: entry.requirement.get_specification_url(sections, revision),
            fix: entry.check.fix.clone(),
        }
    }

    fn build_symptom(
        &self,
        record: &ServerCellRecord,
        entry: &CatalogueEntry,
        verdict: &Verdict,
        finding: &Finding,
    ) -> Symptom {
        let check = &entry.check;
        let inherited_fix = self.find_inherited_fix(record, entry, std::slice::from_ref(finding));

        Symptom {
            kind: SymptomKind::Traffic(check.id.clone()),
            is_inherited: inherited_fix.is_some(),
            check: CheckDescription {
                fix: inherited_fix.unwrap_or_else(|| check.fix.clone()),
                ..self.describe_check(entry)
            },
            level: verdict.level.unwrap_or(entry.get_level(record.revision)),
            key: String::new(),
            path: finding.path.clone(),
            expected: finding.expected.clone(),
            observed: finding.observed.clone(),
            // `mcproof test` applies the same check to the traffic of the test.
            assertion: json!({"answered": true}),
        }
    }
}

fn applies_to_calls(check: &CheckDefinition) -> bool {
    let is_about_connection = CONNECTION_CHECK_PREFIXES
        .iter()
        .any(|prefix| check.id.starts_with(prefix));
    check.evaluates_any_traffic()
        && !check.is_host_check()
        && !is_about_connection
        && !SUPERSEDED_CHECKS.contains(&check.id.as_str())
}
