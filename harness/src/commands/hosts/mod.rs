//! Shows what each host does with a server.
//!
//! The run is that of `check`, with only the host checks. This module adds what `check` omits: the
//! context cost, the diff of one definition, and the runs of real hosts.

mod definition_diff;
pub mod live;

use self::definition_diff::{diff_definition, diff_recorded_definition};
use self::live::{LiveOptions, LiveRuns, ServerRecording};
use super::check::{ServerConformanceRun, ServerRunOutput};
use crate::evaluate::hosts::ServerObservation;
use crate::hosts::cost::measure_context_cost;
use crate::load::suggest_name;
use crate::report::{Report, SanitizedReport, TargetCost, build_max_tokens_result};
use crate::text::summarize_names;

#[derive(Debug, thiserror::Error)]
#[error("--diff: the server lists no tool `{name}`{suggestion} (its tools are: {known_names})")]
pub struct UnknownTool {
    name: String,
    suggestion: String,
    known_names: String,
}

/// One run of `mcproof hosts`.
pub struct HostsRun {
    pub checks: ServerConformanceRun,
    /// The run fails if the tool list and the instructions have more tokens than this.
    pub max_tokens: Option<usize>,
    /// The tool whose definition is compared with the one that the first host gives the model.
    pub diff_tool_name: Option<String>,
    /// Present if the real hosts run too.
    pub live: Option<LiveOptions>,
}

impl HostsRun {
    /// Runs the host checks, and calls `on_step` with a line of progress for each step.
    pub async fn run(&self, on_step: impl Fn(&str)) -> Result<SanitizedReport, UnknownTool> {
        let on_cell_report = |cell_report: &SanitizedReport| {
            for cell in &cell_report.cells {
                let outcome = if cell.server.is_some() {
                    "accepted"
                } else {
                    "not accepted"
                };
                on_step(&format!("{} {}: {outcome}", cell.revision, cell.transport));
            }
        };
        let ServerRunOutput {
            mut report,
            observation,
        } = self.checks.run_and_observe(on_cell_report).await;

        report.is_hosts_run = true;
        self.add_cost(&mut report, &observation);
        if let Some(tool_name) = &self.diff_tool_name {
            self.add_diff(&mut report, &observation, tool_name)?;
        }
        if let Some(options) = self.live {
            let live_runs = LiveRuns {
                checks: &self.checks,
                observation: &observation,
                options,
            };
            let recording = Box::pin(live_runs.run_hosts(&mut report, &on_step)).await;
            self.replace_diff(&mut report, recording.as_ref());
        }
        report.update_behavior_fingerprints();
        Ok(report.sanitize(&self.checks.secrets))
    }

    fn add_cost(&self, report: &mut Report, observation: &ServerObservation) {
        let Some(primary_cell) = observation.get_primary_cell() else {
            return;
        };
        // The cost of an incomplete list would be too low, so it must not pass `--max-tokens`.
        if primary_cell.list_error.is_some() {
            report.incomplete = true;
            return;
        }

        let server_name = &self.checks.settings.hosts.server_name;
        let cost = measure_context_cost(&observation.build_snapshot(primary_cell, server_name));
        let mut cells = report.cells.iter();
        if let Some(max_tokens) = self.max_tokens
            && let Some(cell) = cells.find(|cell| cell.revision == primary_cell.revision)
        {
            report
                .results
                .push(build_max_tokens_result(cell, &cost, max_tokens));
        }
        report.costs.push(TargetCost {
            target: self.checks.target.clone(),
            cost,
        });
    }

    /// Replaces the predicted diff with the one in the first host's `recording`, if it has the tool.
    fn replace_diff(&self, report: &mut Report, recording: Option<&ServerRecording>) {
        let recorded_tools = recording.map_or(&[][..], |recording| &recording.tools);
        let tools = report.hosts.iter_mut().flat_map(|host| &mut host.tools);
        for tool in tools.filter(|tool| tool.diff.is_some()) {
            if let Some(recorded) = recorded_tools
                .iter()
                .find(|recorded| recorded.get_name() == tool.name)
            {
                tool.diff = Some(diff_recorded_definition(recorded, &self.checks.secrets));
                tool.is_diff_recorded = true;
            }
        }
    }

    /// Adds nothing if the run has no prediction, since its report then explains why.
    fn add_diff(
        &self,
        report: &mut Report,
        observation: &ServerObservation,
        tool_name: &str,
    ) -> Result<(), UnknownTool> {
        let settings = &self.checks.settings.hosts;
        let (Some(profile), Some(host)) = (settings.profiles.first(), report.hosts.first_mut())
        else {
            return Ok(());
        };
        let Some(snapshot) = observation.build_host_snapshot(profile, settings) else {
            return Ok(());
        };

        let names: Vec<_> = snapshot.tools.iter().map(|tool| tool.get_name()).collect();
        let Some(index) = names.iter().position(|name| *name == tool_name) else {
            let redact = |text: &str| self.checks.secrets.redact(text).into_owned();
            return Err(UnknownTool {
                name: tool_name.into(),
                suggestion: redact(&suggest_name(tool_name, names.iter().copied())),
                known_names: redact(&summarize_names(&names)),
            });
        };

        let definition = snapshot.tools[index].definition;
        let lines = diff_definition(profile, snapshot.name, definition, &self.checks.secrets);
        host.tools[index].diff = Some(lines);
        Ok(())
    }
}
