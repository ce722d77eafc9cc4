//! Turns the causes of a fuzz run into results, and into the tests that reproduce them.

use std::collections::HashMap;

use indexmap::IndexMap;
use mcproof_wire::support::redact::Redactor;
use mcproof_wire::support::text::truncate;

use super::calls::{ToolCall, find_bindings};
use super::campaign::Campaign;
use super::causes::{Confirmation, FailureCause};
use super::options::RerunCommands;
use super::symptom::{CheckDescription, SymptomKind};
use crate::evaluate::fuzz::FUZZ_CHECKS;
use crate::evaluate::server::rules::describe_output_files;
use crate::generate::reproducers::{CapturedArgument, Reproducer, ReproducerStep, render_file};
use crate::load::requirements::Level;
use crate::report::{CellSummary, CheckResult, Failure, Finding, Origin, Outcome};
use crate::secrets::tokens::mask_tokens;

/// The catalogue's check that a read-only tool writes no file.
const FILE_WRITE_CHECK_ID: &str = "tools/read-only-writes-no-file";
/// The length limit of the arguments in a one-line message.
const MAX_MESSAGE_ARGUMENT_BYTES: usize = 120;
/// How many of the earlier calls of a sequence a finding shows.
const MAX_EARLIER_CALLS_SHOWN: usize = 5;

/// A cause with the names that the report and the test file give it.
struct NamedCause<'a> {
    cause: &'a FailureCause<'a>,
    /// The tool's name, followed by a number from the second cause of a check in that tool on.
    subject: String,
    test_id: String,
}

/// Groups the causes by check id. In each group, the confirmed and more severe causes are first.
fn group_causes<'a>(campaign: &'a Campaign<'a>) -> IndexMap<&'a str, Vec<NamedCause<'a>>> {
    let mut causes: Vec<_> = campaign.causes.causes.iter().collect();
    causes.sort_by_key(|cause| {
        let symptom = &cause.sequence.symptom;
        (cause.is_unconfirmed(), symptom.is_inherited, symptom.level)
    });

    let mut groups: IndexMap<&str, Vec<NamedCause<'_>>> = IndexMap::new();
    let mut counts: HashMap<(&str, &str), usize> = HashMap::new();
    for cause in causes {
        let check_id = cause.sequence.symptom.check.id.as_str();
        let tool_name = cause.sequence.get_last_call().tool.name.as_str();
        let count = counts.entry((check_id, tool_name)).or_default();
        *count += 1;

        let group = groups.entry(check_id).or_default();
        group.push(NamedCause {
            cause,
            subject: match *count {
                1 => tool_name.into(),
                number => format!("{tool_name} #{number}"),
            },
            test_id: format!("{check_id}/{}", group.len() + 1),
        });
    }
    groups
}

/// Returns a result for each oracle, and for each check of the catalogue that failed.
pub fn build_results(
    campaign: &Campaign<'_>,
    cell: &CellSummary,
    commands: &RerunCommands,
) -> Vec<CheckResult> {
    let groups = group_causes(campaign);
    let mut results: Vec<_> = groups
        .values()
        .map(|causes| build_failed_result(cell, causes, commands))
        .collect();
    results.extend(build_file_write_result(campaign, cell, commands));

    for check in FUZZ_CHECKS {
        if groups.contains_key(check.id) {
            continue;
        }
        results.push(match explain_missing_input(campaign, check.id) {
            Some(reason) => {
                cell.build_result(check.id, check.level, Outcome::NotApplicable, reason.into())
            }
            None => cell.build_result(check.id, check.level, Outcome::Passed, String::new()),
        });
    }

    for failure in results.iter_mut().flat_map(|result| &mut result.failure) {
        failure.strict = campaign.context.options.is_strict;
    }
    results
}

/// Returns why no case could have failed the oracle `check_id`, if that is so.
fn explain_missing_input(campaign: &Campaign<'_>, check_id: &str) -> Option<&'static str> {
    let mut tools = campaign.tools.iter();
    match check_id {
        _ if campaign.case_count == 0 => Some("no tool was called"),
        "fuzz/output-schema" | "fuzz/output-format" => {
            let has_input = tools.any(|state| {
                state.success_count > 0 && state.tool.descriptor["outputSchema"].is_object()
            });
            (!has_input).then_some("no tool with an outputSchema succeeded")
        }
        "fuzz/invalid-input-accepted" => {
            let has_input = tools.any(|state| state.invalid_count > 0);
            (!has_input).then_some("no case had invalid arguments")
        }
        _ => None,
    }
}

fn build_failed_result(
    cell: &CellSummary,
    causes: &[NamedCause<'_>],
    commands: &RerunCommands,
) -> CheckResult {
    let first_cause = causes[0].cause;
    let symptom = &first_cause.sequence.symptom;
    let findings: Vec<_> = causes.iter().map(build_finding).collect();

    let rerun = if first_cause.has_reproducer() {
        // `test` only warns about a check of the catalogue that is below the MUST level.
        let is_traffic_warning =
            matches!(symptom.kind, SymptomKind::Traffic(_)) && symptom.level != Level::Must;
        let strict_flag = if is_traffic_warning { " --strict" } else { "" };
        (commands.build_test_command)(&format!("--only '{}/*'{strict_flag}", symptom.check.id))
    } else {
        commands.fuzz_command.clone()
    };

    let mut result = build_result(cell, &symptom.check, symptom.level, findings, rerun);
    if symptom.is_inherited {
        result.origin = Some(Origin::Sdk);
    }
    result
}

fn build_result(
    cell: &CellSummary,
    check: &CheckDescription,
    level: Level,
    findings: Vec<Finding>,
    rerun: String,
) -> CheckResult {
    let first = &findings[0];
    let mut message = format!(
        "{} {}: {}",
        first.subject.as_deref().unwrap_or_default(),
        truncate(&first.path, MAX_MESSAGE_ARGUMENT_BYTES),
        first.observed
    );
    if findings.len() > 1 {
        message += &format!(" (and {} more)", findings.len() - 1);
    }

    let failure = Failure {
        title: check.title.clone(),
        rule: check.rule.clone(),
        link: check.link.clone(),
        fix: check.fix.clone(),
        rerun,
        findings,
        ..Failure::default()
    };
    CheckResult {
        failure: Some(Box::new(failure)),
        ..cell.build_result(&check.id, level, Outcome::Failed, message)
    }
}

fn build_finding(named: &NamedCause<'_>) -> Finding {
    let sequence = &named.cause.sequence;
    let symptom = &sequence.symptom;

    let mut observed = symptom.observed.clone();
    if !symptom.path.is_empty() {
        observed = format!("{observed}, at {}", symptom.path);
    }
    if let Confirmation::Unconfirmed(explanation) = &named.cause.confirmation {
        observed = format!("(unconfirmed: {explanation}) {observed}");
    }

    let earlier_calls = &sequence.calls[..sequence.calls.len() - 1];
    let omitted_count = earlier_calls.len().saturating_sub(MAX_EARLIER_CALLS_SHOWN);
    let mut traffic = Vec::new();
    if omitted_count > 0 {
        traffic.push(format!("after {omitted_count} other calls, and"));
    }
    for call in &earlier_calls[omitted_count..] {
        traffic.push(format!("after {} {}", call.tool.name, call.case.arguments));
    }
    traffic.extend(sequence.evidence.iter().cloned());

    Finding {
        subject: Some(named.subject.clone()),
        path: mask_tokens(&sequence.get_last_call().case.arguments.to_string()),
        expected: symptom.expected.clone(),
        observed: mask_tokens(&observed),
        traffic: traffic.iter().map(|line| mask_tokens(line)).collect(),
        is_unconfirmed: named.cause.is_unconfirmed(),
        ..Finding::default()
    }
}

/// Returns a failed result if a read-only tool wrote a file. A test cannot detect that, so it has
/// no reproducer.
fn build_file_write_result(
    campaign: &Campaign<'_>,
    cell: &CellSummary,
    commands: &RerunCommands,
) -> Option<CheckResult> {
    let called_tools = campaign.tools.iter().filter(|tool| tool.count_cases() > 0);
    let writes: Vec<_> = called_tools.map(|tool| tool.file_write.as_ref()).collect();
    let files_by_tool: Vec<_> = writes
        .iter()
        .map(|write| write.map_or(&[][..], |write| &write.files))
        .collect();

    let mut findings = Vec::new();
    for (write, description) in writes.iter().zip(describe_output_files(&files_by_tool)) {
        if let (Some(write), Some(observed)) = (write, description) {
            findings.push(Finding {
                subject: Some(write.call.tool.name.clone()),
                path: write.call.case.arguments.to_string(),
                expected: "no file write, since readOnlyHint is true".into(),
                observed,
                ..Finding::default()
            });
        }
    }
    if findings.is_empty() {
        return None;
    }

    let checks = &campaign.context.traffic_checks;
    let entry = checks.catalogue.entries.get(FILE_WRITE_CHECK_ID)?;
    let level = entry.get_level(cell.revision);
    let rerun = commands.fuzz_command.clone();
    Some(build_result(
        cell,
        &checks.describe_check(entry),
        level,
        findings,
        rerun,
    ))
}

/// Returns the test file, or `None` if no cause has a reproducer.
pub fn render_test_file(campaign: &Campaign<'_>, secrets: &Redactor) -> Option<String> {
    let mut reproducers = Vec::new();
    for named in group_causes(campaign).into_values().flatten() {
        if !named.cause.has_reproducer() {
            continue;
        }
        let sequence = &named.cause.sequence;
        let symptom = &sequence.symptom;
        reproducers.push(Reproducer {
            id: named.test_id,
            title: format!("{}: {}", named.subject, symptom.check.title),
            fix: symptom.check.fix.clone(),
            steps: build_steps(&sequence.calls),
            assertion: symptom.assertion.clone(),
            needs_control_request: matches!(
                symptom.kind,
                SymptomKind::Exit | SymptomKind::Traffic(_)
            ),
        });
    }
    if reproducers.is_empty() {
        return None;
    }

    let target = campaign.context.target;
    Some(render_file(
        &reproducers,
        target.get_revision(),
        target.get_temp_directory(),
        secrets,
    ))
}

fn build_steps(calls: &[ToolCall<'_>]) -> Vec<ReproducerStep> {
    let mut steps = Vec::new();
    for (call, bindings) in calls.iter().zip(find_bindings(calls)) {
        let captured_arguments = bindings.iter().map(|binding| CapturedArgument {
            argument_pointer: binding.argument.pointer.clone(),
            source_index: binding.source_index,
            outcome_pointer: binding.get_capture_pointer(),
        });
        steps.push(ReproducerStep {
            tool_name: call.tool.name.clone(),
            arguments: call.case.arguments.clone(),
            requests_progress: call.requests_progress,
            captured_arguments: captured_arguments.collect(),
        });
    }
    steps
}
