//! Summarizes a fuzz run for its report: the cell, the coverage, and notes on what was not tested.

use std::hash::Hasher;

use mcproof_wire::support::text::truncate;

use super::campaign::Campaign;
use super::options::RerunCommands;
use super::tool_state::ToolState;
use crate::report::{
    Cause, CellSummary, FuzzSummary, FuzzedKeyword, FuzzedParameter, FuzzedTool, ToolCoverage,
};
use crate::run::server::{KeywordCoverage, ParameterCoverage};
use crate::secrets::tokens::mask_tokens;
use crate::text::summarize_names;

const MAX_ERROR_BYTES: usize = 300;

pub fn build_cell(campaign: &Campaign<'_>, target_name: &str) -> CellSummary {
    let context = campaign.context;
    let record = context.target.setup_record.borrow();
    let connection_count = record.transcripts.len() + campaign.connection.connection_count;
    let mut cell = CellSummary::empty(target_name.into(), record.revision, record.transport)
        .with_handshake(&record.handshake, connection_count);

    let count_tools =
        |is_counted: fn(&&ToolState<'_>) -> bool| campaign.tools.iter().filter(is_counted).count();
    cell.tool_coverage = Some(ToolCoverage {
        listed: context.target.listed_tool_names.len(),
        called: count_tools(|tool| tool.count_cases() > 0),
        succeeded: count_tools(|tool| tool.success_count > 0),
    });
    cell.sdk = context.traffic_checks.sdk.map(|sdk| sdk.name.clone());

    // The cases are a sample, so a run that misses a known failure does not make its baseline entry
    // stale.
    cell.gap_causes.push(Cause::CallBudget);
    match campaign.stop_reason.as_ref().map(|reason| reason.cause) {
        None | Some(Cause::CallBudget) => {}
        Some(Cause::RateLimited) => cell.gap_causes.push(Cause::RateLimited),
        Some(_) => cell.gap_causes.push(Cause::ControlFailed),
    }
    cell
}

pub fn build_summary(campaign: &Campaign<'_>, commands: &RerunCommands) -> FuzzSummary {
    let mut causes = campaign.causes.causes.iter();
    let has_reproducers = causes.any(|cause| cause.has_reproducer());

    FuzzSummary {
        seed: campaign.context.options.seed,
        case_count: campaign.case_count,
        duration_ms: campaign.elapsed.as_millis() as u64,
        case_hash: format!("{:016x}", campaign.case_hasher.finish()),
        learned_value_count: campaign.learned.count_values(),
        test_file: has_reproducers.then(|| commands.test_file.clone()),
        tools: campaign.tools.iter().map(summarize_tool).collect(),
    }
}

fn summarize_tool(state: &ToolState<'_>) -> FuzzedTool {
    let generator = state.generator.as_ref();
    let parameters = generator.map_or_default(|generator| generator.get_coverage().parameters);
    FuzzedTool {
        name: state.tool.name.clone(),
        valid_cases: state.valid_count,
        invalid_cases: state.invalid_count,
        successful_cases: state.success_count,
        stop_reason: state.stop_reason.clone(),
        parameters: parameters.into_iter().map(summarize_parameter).collect(),
    }
}

fn summarize_parameter(coverage: ParameterCoverage) -> FuzzedParameter {
    let summarize_keyword = |keyword: KeywordCoverage| FuzzedKeyword {
        keyword: keyword.keyword,
        is_satisfied: keyword.is_satisfied,
        is_violated: keyword.is_violated,
    };
    FuzzedParameter {
        name: coverage.name,
        valid_cases: coverage.valid_cases,
        invalid_cases: coverage.invalid_cases,
        successful_cases: coverage.successful_cases,
        keywords: coverage
            .keywords
            .into_iter()
            .map(summarize_keyword)
            .collect(),
    }
}

pub fn collect_notes(campaign: &Campaign<'_>) -> Vec<String> {
    let mut notes = Vec::new();
    if let Some(reason) = &campaign.stop_reason {
        notes.push(format!("Fuzzing stopped early: {reason}."));
    }
    notes.extend(describe_uncalled_tools(campaign));
    notes.extend(describe_failing_tools(campaign));

    let mut names_by_reason = indexmap::IndexMap::<_, Vec<_>>::new();
    for state in &campaign.tools {
        if let Some(reason) = &state.stop_reason {
            let names = names_by_reason.entry(reason).or_default();
            names.push(state.tool.name.as_str());
        }
    }
    for (reason, names) in names_by_reason {
        let names = summarize_names(&names);
        notes.push(format!("Not fully fuzzed: {names} ({reason})."));
    }

    let setup_failure_ids = &campaign.context.setup_failure_ids;
    if !setup_failure_ids.is_empty() {
        notes.push(format!(
            "These checks fail without any tool call, and `mcproof check` reports them: {}.",
            summarize_names(setup_failure_ids)
        ));
    }
    if campaign.causes.has_omitted_causes {
        notes.push("Some checks have more failures than are shown. Fix these, and rerun.".into());
    }
    notes
}

fn describe_uncalled_tools(campaign: &Campaign<'_>) -> Option<String> {
    let context = campaign.context;
    let mut names = context.target.listed_tool_names.clone();
    names.retain(|name| {
        let is_callable = context.tools.iter().any(|tool| tool.name == *name);
        let hint = context.settings.hints.tools.get(name);
        let is_disabled = hint.is_some_and(|hint| hint.safe == Some(false));
        context.options.is_tool_selected(name) && !is_callable && !is_disabled
    });

    (!names.is_empty()).then(|| {
        format!(
            "These tools are not marked read-only, so they were not called: {}. To fuzz one, set \
             `tools: {{NAME: {{safe: true}}}}` in a --hints file, and use disposable data.",
            summarize_names(&names)
        )
    })
}

fn describe_failing_tools(campaign: &Campaign<'_>) -> Option<String> {
    let is_failing = |state: &&ToolState<'_>| state.valid_count > 0 && state.success_count == 0;
    let failing_tools: Vec<_> = campaign.tools.iter().filter(is_failing).collect();
    let names: Vec<_> = failing_tools
        .iter()
        .map(|state| state.tool.name.as_str())
        .collect();
    let example = failing_tools.iter().find_map(|state| {
        let message = mask_tokens(state.first_error.as_ref()?);
        Some(format!(" {} returned: \"{message}\".", state.tool.name))
    });

    (!names.is_empty()).then(|| {
        format!(
            "No valid call of these tools succeeded: {}. If the arguments were the cause, give \
             working ones in a --hints file.{}",
            summarize_names(&names),
            truncate(&example.unwrap_or_default(), MAX_ERROR_BYTES)
        )
    })
}
