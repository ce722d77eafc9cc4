//! Evaluates a user's test. Each finding points at a line of the test's YAML.
//!
//! A slow tool, a crash or a failed setup step only blocks a check of the catalogue. It fails a
//! user's test, because the test's author needs to know about it.

use mcproof_wire::support::pattern::{self, LazyObject, Mismatch, format_value, join_path};

use super::finding_collector::{FindingCollector, describe_exchange_failure};
use super::observations::{collect_all_secrets, extract_payload, normalize_value};
use super::traffic_index::TrafficIndex;
use super::traffic_refs::{ExchangeRef, TrafficLocation, get_timestamp};
use super::verdict::{Outcome, Verdict};
use crate::load::check_definition::Step;
use crate::load::user_tests::TestCase;
use crate::secrets::results::add_returned_credentials;
use crate::transcript::{
    Cause, ExchangeView, INTERRUPTED_MESSAGE, SkipReason, StepRecord, Transcript, outcome,
};

/// An expectation of a step that its outcome does not meet.
struct UnmetExpectation {
    /// The path of the YAML key that states the expectation, relative to the step.
    key: String,
    mismatch: Mismatch,
}

pub fn evaluate_user_test(case_id: &str, case: &TestCase, traffic: &TrafficIndex<'_>) -> Verdict {
    let Some(test_record) = traffic.cell.check_records.get(case_id) else {
        return Verdict::new(Outcome::Blocked, INTERRUPTED_MESSAGE);
    };

    let mut collector = FindingCollector::default();
    let mut not_applicable_reason = None;
    for record in &test_record.steps {
        let step = &case.test.steps[record.index];
        let Some(exchange) = traffic.find_exchange(record.transcript_id, record.exchange) else {
            continue;
        };
        let location = locate_step(record, exchange);
        collector.add_examined_count(1);

        if let Some(reason) = outcome::find_missing_outcome_reason(exchange.transcript, record) {
            if reason.cause == Cause::RateLimited && !collector.has_failed() {
                return Verdict::from_reason(Outcome::Blocked, reason);
            }
            let expected = step.kind.get_awaited_method().unwrap_or("a response");
            let mismatch = build_mismatch(expected, describe_exchange_failure(exchange, &reason));
            record_finding(&mut collector, case, location, &step.source_path, mismatch);
            continue;
        }

        let view = ExchangeView::for_test_step(exchange.transcript, record);
        if let Some(given) = &record.given
            && let Err(mismatch) = view.check_pattern(given)
        {
            let is_cleanup_step = record.index >= case.test.cleanup_start;
            if !is_cleanup_step {
                not_applicable_reason.get_or_insert_with(|| mismatch.to_string());
            }
            continue;
        }

        let mut unmet = find_unmet_expectations(step, record, exchange, &view);
        if unmet.is_empty() && case.compares_snapshots {
            unmet = compare_with_snapshot(case_id, case, step, &view, traffic);
        }
        for UnmetExpectation { key, mismatch } in unmet {
            record_finding(
                &mut collector,
                case,
                location,
                &join_path(&step.source_path, &key),
                mismatch,
            );
        }
    }

    if collector.has_failed() {
        return collector.into_verdict(None);
    }
    if let Some(reason) = not_applicable_reason {
        return Verdict::new(Outcome::NotApplicable, reason);
    }
    match &test_record.skip_reason {
        Some(SkipReason::Blocked(reason))
            if !matches!(reason.cause, Cause::RateLimited | Cause::Timeout) =>
        {
            let empty_transcript = Transcript::default();
            let location = TrafficLocation::past_end(&empty_transcript);
            let mismatch = build_mismatch("a test that runs to its end", &reason.message);
            record_finding(
                &mut collector,
                case,
                location,
                &case.test.yaml_path,
                mismatch,
            );
            collector.into_verdict(None)
        }
        Some(skip_reason) => skip_reason.clone().into(),
        None => collector.into_verdict(Some("none of its steps ran")),
    }
}

/// Returns the location of the message that an `await` step received, or else of the step's
/// response.
fn locate_step<'a>(record: &StepRecord, exchange: ExchangeRef<'a>) -> TrafficLocation<'a> {
    let mut location = exchange.get_location();
    if let Some(Ok(message_index)) = &record.awaited_message {
        location.line_index = exchange.transcript.messages[*message_index].line_index;
    }
    location
}

/// Records `mismatch` with the position of `yaml_path` in the test's file as its subject.
fn record_finding(
    collector: &mut FindingCollector,
    case: &TestCase,
    location: TrafficLocation<'_>,
    yaml_path: &str,
    mismatch: Mismatch,
) {
    let subject = case.test.format_subject(yaml_path, &mismatch.path);
    collector.record_result(
        location.with_subject(Some(&subject)),
        Err(Mismatch {
            path: String::new(),
            ..mismatch
        }),
    );
}

fn build_mismatch(expected: impl Into<String>, observed: impl Into<String>) -> Mismatch {
    Mismatch {
        path: String::new(),
        expected: expected.into(),
        observed: observed.into(),
    }
}

/// Checks the step's `expect`, and if that is met, its `capture` and `within`.
fn find_unmet_expectations(
    step: &Step,
    record: &StepRecord,
    exchange: ExchangeRef<'_>,
    view: &ExchangeView<'_>,
) -> Vec<UnmetExpectation> {
    let mut unmet = compare_with_expected(record, exchange, view);
    if !unmet.is_empty() {
        return unmet;
    }

    for (name, pointer) in &step.capture {
        if view.pointer(pointer).is_none() {
            let observed = format!(
                "nothing there, in {}",
                format_value(Some(&extract_payload(view)))
            );
            let mismatch = build_mismatch(format!("a value at {pointer}"), observed);
            unmet.push(UnmetExpectation {
                key: join_path("capture", name),
                mismatch,
            });
        }
    }

    if let Some(limit) = step.max_response_time
        && let Some(reply) = exchange.get_first_reply()
    {
        let transcript = exchange.transcript;
        let start_time = get_timestamp(
            transcript,
            transcript.exchanges[record.first_exchange].line_index,
        );
        let elapsed = get_timestamp(transcript, reply.line_index).saturating_sub(start_time);
        if elapsed > limit.0 {
            let expected = format!("a response within {}", humantime::format_duration(limit.0));
            let mismatch = build_mismatch(expected, format!("one after {elapsed:.1?}"));
            unmet.push(UnmetExpectation {
                key: "within".into(),
                mismatch,
            });
        }
    }
    unmet
}

fn compare_with_expected(
    record: &StepRecord,
    exchange: ExchangeRef<'_>,
    view: &ExchangeView<'_>,
) -> Vec<UnmetExpectation> {
    let Some(expected) = &record.expect else {
        return Vec::new();
    };
    if view.matches_pattern(expected) {
        return Vec::new();
    }

    // If the request succeeded but should have failed, or the reverse, all other differences follow
    // from that.
    let mut mismatches = pattern::find_differences(expected, Some(&view.to_value()));
    if let Some(index) = mismatches
        .iter()
        .position(|mismatch| matches!(mismatch.path.as_str(), "succeeded" | "refused"))
    {
        mismatches = vec![mismatches.swap_remove(index)];
    }

    let mut unmet = Vec::new();
    for mismatch in mismatches {
        let key = join_path("expect", &mismatch.path);
        let mismatch = if record.awaited_message.is_some() {
            mismatch
        } else {
            exchange.explain_mismatch(mismatch)
        };
        unmet.push(UnmetExpectation { key, mismatch });
    }
    unmet
}

fn compare_with_snapshot(
    case_id: &str,
    case: &TestCase,
    step: &Step,
    view: &ExchangeView<'_>,
    traffic: &TrafficIndex<'_>,
) -> Vec<UnmetExpectation> {
    let Some(snapshot) = &step.snapshot else {
        return Vec::new();
    };
    let build_unmet = |mismatch| UnmetExpectation {
        key: "snapshot".into(),
        mismatch,
    };

    let snapshots = &case.test.file.snapshots;
    let Some(stored_value) =
        snapshots.get(&case.get_snapshot_key(&snapshot.name), traffic.revision)
    else {
        let expected = format!("a snapshot in {}", snapshots.path.display());
        return vec![build_unmet(build_mismatch(
            expected,
            "none; --update-snapshots takes it",
        ))];
    };

    let mut secrets = collect_all_secrets(traffic.cell, case_id, case);
    let actual_value = normalize_value(case, step, extract_payload(view), Some(&secrets));
    if pattern::is_equal(stored_value, &actual_value) {
        return Vec::new();
    }

    // Normalize the stored value again: since it was stored, a path may have been ignored or a
    // secret become known.
    add_returned_credentials(stored_value, secrets.to_mut());
    let expected_value = normalize_value(case, step, stored_value.clone(), Some(&secrets));
    pattern::find_exact_differences(Some(&expected_value), Some(&actual_value))
        .into_iter()
        .map(build_unmet)
        .collect()
}
