//! Compares `scenarios/sdks.yaml` with the results of a minimal server on one of its SDKs.

use mcproof_wire::support::redact::Redactor;

use super::error::JobError;
use super::job::Job;
use crate::load::sdks::{Defect, Sdk, SdkDatabase};
use crate::report::{BuiltinCheck, CellSummary, CheckResult, Report, SanitizedReport};

const SDK_IS_RECOGNISED: BuiltinCheck = BuiltinCheck {
    id: "certify/sdk-is-recognised",
    title: "A minimal server is recognised as the SDK that it is built on",
    fix: "Correct the `signature` in scenarios/sdks.yaml.",
};
const SDK_DEFECTS_ARE_SEEN: BuiltinCheck = BuiltinCheck {
    id: "certify/sdk-defects-are-seen",
    title: "A minimal server inherits each defect that names it in `seen-in`",
    fix: "Correct or remove the entry in scenarios/sdks.yaml.",
};

/// Adds the results of the comparison with the SDK `sdk_id` to `report`. Removes the failures that
/// are inherited from the SDK, because they are expected, so that a `strict` target fails only on
/// the others.
pub fn compare_with_sdk_data(
    job: &Job,
    sdk_id: &str,
    report: &mut SanitizedReport,
) -> Result<(), JobError> {
    let sdk = SdkDatabase::get_embedded()
        .sdks
        .get(sdk_id)
        .ok_or_else(|| JobError::UnknownSdk { id: sdk_id.into() })?;

    let accepted_cells: Vec<_> = report
        .cells
        .iter()
        .filter(|cell| cell.server.is_some())
        .collect();
    let mut results: Vec<_> = accepted_cells
        .iter()
        .map(|cell| check_recognition(sdk, cell))
        .collect();
    if let Some(cell) = accepted_cells.last() {
        results.push(check_defects(job, sdk, cell, &report.results));
    }

    report.retain_results(|result| !result.is_inherited());
    report.merge(
        Report {
            results,
            ..Report::default()
        }
        .sanitize(&Redactor::default()),
    );
    Ok(())
}

fn check_defects(job: &Job, sdk: &Sdk, cell: &CellSummary, results: &[CheckResult]) -> CheckResult {
    let unseen_checks: Vec<_> = sdk
        .defects
        .iter()
        .filter(|defect| {
            defect.seen_in.contains(&job.name) && defect.transports.contains(&job.transport)
        })
        .filter(|defect| !is_defect_seen(defect, results))
        .map(|defect| defect.check.as_str())
        .collect();

    if unseen_checks.is_empty() {
        return SDK_DEFECTS_ARE_SEEN.build_result(cell, None);
    }
    let expected = format!("an inherited failure of {}", unseen_checks.join(", "));
    SDK_DEFECTS_ARE_SEEN.build_result(cell, Some((expected, "another outcome".into())))
}

fn check_recognition(sdk: &Sdk, cell: &CellSummary) -> CheckResult {
    if cell.sdk.as_ref() == Some(&sdk.name) {
        return SDK_IS_RECOGNISED.build_result(cell, None);
    }
    let observed = cell.sdk.clone().unwrap_or_else(|| "no known SDK".into());
    SDK_IS_RECOGNISED.build_result(cell, Some((sdk.name.clone(), observed)))
}

/// Whether the defect's check gave a verdict in some revision, and each of its verdicts is an
/// inherited failure.
fn is_defect_seen(defect: &Defect, results: &[CheckResult]) -> bool {
    let verdicts: Vec<_> = results
        .iter()
        .filter(|result| {
            result.check == defect.check && defect.applies_to(result.revision, result.transport)
        })
        .filter(|result| result.has_passed_or_failed())
        .collect();
    !verdicts.is_empty() && verdicts.iter().all(|result| result.is_inherited())
}
