//! Runs the growth phase after the loop, on the tools that the loop has found safe to repeat.

mod results;

use std::time::Duration;

use serde_json::Value;

use self::results::build_growth_results;
use super::campaign::Campaign;
use super::options::{FuzzOptions, RerunCommands};
use super::tool_state::ToolState;
use crate::report::Report;
use crate::run::server::{GrowthOptions, GrowthRecord, SuccessfulCall, measure_growth};
use crate::text::summarize_names;

/// The phase gets `--time` divided by this.
const TIME_DIVISOR: u32 = 3;
/// The time of the phase in a run without `--time`.
const DEFAULT_DURATION: Duration = Duration::from_secs(2);

/// Returns the part of `--time` that is left for the loop.
pub fn get_loop_duration(options: &FuzzOptions) -> Option<Duration> {
    options.duration.map(|total| total - total / TIME_DIVISOR)
}

/// Call it after the campaign has closed its connections.
pub async fn run_growth_phase(campaign: &Campaign<'_>) -> GrowthRecord {
    if let Some(reason) = &campaign.stop_reason {
        return GrowthRecord::from_stop_reason(&reason.message);
    }

    let tools: Vec<_> = campaign.tools.iter().filter(may_repeat_tool).collect();
    let mut successful_calls = Vec::new();
    for state in &tools {
        let create_call = |arguments: &Value| SuccessfulCall {
            tool_name: state.tool.name.clone(),
            arguments: arguments.clone(),
        };
        successful_calls.extend(state.successful_arguments.iter().map(create_call));
    }

    let fuzz_options = campaign.context.options;
    let options = GrowthOptions {
        duration: fuzz_options
            .duration
            .map_or(DEFAULT_DURATION, |total| total / TIME_DIVISOR),
        is_short: fuzz_options.max_cases.is_some(),
        seed: fuzz_options.seed,
        is_tool_selected: &|name| tools.iter().any(|state| state.tool.name == name),
        successful_calls: &successful_calls,
    };
    Box::pin(measure_growth(campaign.context.target, &options)).await
}

/// Only the loop detects that a tool writes files, so a tool that it never called is left out.
fn may_repeat_tool(state: &&ToolState<'_>) -> bool {
    let is_stopped = state.stop_reason.is_some() && !state.exceeds_usage_limit;
    state.count_cases() > 0 && state.file_write.is_none() && !is_stopped
}

/// Adds the results of the phase to `report`, which has one cell.
pub fn add_growth_results(
    report: &mut Report,
    record: &GrowthRecord,
    options: &FuzzOptions,
    commands: &RerunCommands,
) {
    let build_rerun_command = |tool_name: Option<&str>| match tool_name {
        Some(name) if options.tool_globs.is_empty() => (commands.build_tool_command)(name),
        _ => commands.fuzz_command.clone(),
    };
    let mut results = build_growth_results(record, &report.cells[0], &build_rerun_command);
    for failure in results.iter_mut().flat_map(|result| &mut result.failure) {
        failure.strict = options.is_strict;
    }
    report.results.extend(results);
    report.update_behavior_fingerprints();

    let subjects: Vec<&str> = record
        .unmeasured_subjects
        .iter()
        .map(String::as_str)
        .collect();
    if !subjects.is_empty() {
        report.notes.push(format!(
            "These failed or were too slow to be checked for leaks: {}.",
            summarize_names(&subjects)
        ));
    }
}
