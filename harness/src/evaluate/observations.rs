//! Extracts the normalized outcome of each step of a user's test, for snapshots and for comparing
//! two servers.

use std::borrow::Cow;

use mcproof_wire::support::pattern::LazyObject;
use mcproof_wire::support::redact::{Redactor, is_secret_name};
use serde_json::Value;

use crate::load::check_definition::Step;
use crate::load::user_tests::TestCase;
use crate::secrets::results::{add_returned_credentials, redact_result};
use crate::transcript::{ExchangeView, Reason, ServerCellRecord, StepRecord, outcome};

/// The normalized outcome of one step.
#[derive(Debug)]
pub struct Observation {
    /// The index of the step in its test.
    pub step_index: usize,
    /// The outcome, or why there was none.
    pub value: Result<Value, Reason>,
    /// Whether the outcome matches the step's `given` and `expect` patterns.
    pub is_as_expected: bool,
}

/// Returns an observation for each step of `case` that ran. Secrets are redacted only if
/// `for_snapshots` is true.
pub fn collect_observations(
    cell: &ServerCellRecord,
    case_id: &str,
    case: &TestCase,
    for_snapshots: bool,
) -> Vec<Observation> {
    let secrets = for_snapshots.then(|| collect_all_secrets(cell, case_id, case));

    let mut observations = Vec::new();
    for record in get_step_records(cell, case_id) {
        let Some(transcript) = cell.find_transcript(record.transcript_id) else {
            continue;
        };
        let view = ExchangeView::for_test_step(transcript, record);
        let value = match outcome::find_missing_outcome_reason(transcript, record) {
            Some(reason) => Err(reason),
            None => Ok(normalize_value(
                case,
                &case.test.steps[record.index],
                extract_payload(&view),
                secrets.as_deref(),
            )),
        };
        let is_as_expected = record
            .given
            .iter()
            .chain(&record.expect)
            .all(|pattern| view.matches_pattern(pattern));
        observations.push(Observation {
            step_index: record.index,
            value,
            is_as_expected,
        });
    }
    observations
}

/// Returns the values of `case` whose names suggest a secret: cells of its table row, captures, and
/// credentials in its results.
pub fn collect_captured_secrets(
    cell: &ServerCellRecord,
    case_id: &str,
    case: &TestCase,
) -> Redactor {
    let mut secrets = Redactor::default();
    for (name, text) in case
        .row
        .iter()
        .flat_map(|(table, row)| table.iter_cell_texts(*row))
    {
        secrets.add_named_value(name, &text);
    }

    for record in get_step_records(cell, case_id) {
        let Some(transcript) = cell.find_transcript(record.transcript_id) else {
            continue;
        };
        let view = ExchangeView::for_test_step(transcript, record);
        for (name, pointer) in &case.test.steps[record.index].capture {
            if is_secret_name(name) {
                secrets.add_header(
                    view.pointer(pointer)
                        .and_then(Value::as_str)
                        .unwrap_or_default(),
                );
            }
        }
        add_returned_credentials(&extract_payload(&view), &mut secrets);
    }
    secrets
}

/// Returns the captured secrets of `case` together with those that it was given.
pub(super) fn collect_all_secrets<'a>(
    cell: &ServerCellRecord,
    case_id: &str,
    case: &'a TestCase,
) -> Cow<'a, Redactor> {
    let mut secrets = collect_captured_secrets(cell, case_id, case);
    if secrets.is_empty() {
        return Cow::Borrowed(&case.secrets);
    }
    secrets.extend(&case.secrets);
    Cow::Owned(secrets)
}

pub(super) fn extract_payload(view: &ExchangeView<'_>) -> Value {
    outcome::normalize_payload(|key| view.get_member(key))
}

/// Redacts `secrets` in `value`, removes the JSON pointers that `step` ignores, and replaces
/// machine-specific file paths.
pub(super) fn normalize_value(
    case: &TestCase,
    step: &Step,
    mut value: Value,
    secrets: Option<&Redactor>,
) -> Value {
    if let Some(secrets) = secrets {
        value = redact_result(&value, secrets);
    }
    if let Some(snapshot) = &step.snapshot {
        for pointer in &snapshot.ignore {
            outcome::remove_ignored_value(&mut value, pointer);
        }
    }
    case.test.file.snapshots.make_portable(value)
}

fn get_step_records<'a>(cell: &'a ServerCellRecord, case_id: &str) -> &'a [StepRecord] {
    cell.check_records
        .get(case_id)
        .map_or(&[], |record| &record.steps)
}
