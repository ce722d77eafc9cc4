//! Runs each selected host against the user's server, and adds the outcome to the report of `hosts`.

use std::sync::Arc;
use std::time::Duration;

use serde_json::json;

use super::comparison::compare_recording;
use super::error::LiveError;
use super::installed_host::{HostRelease, InstalledHost};
use super::observations::{Observation, list_observations};
use super::recording::{LiveServer, PlannedCall, ServerRecording};
use super::refuted_losses::remove_refuted_losses;
use super::results::LiveResultBuilder;
use super::session::DEFAULT_SESSION_TIMEOUT;
use crate::commands::check::ServerConformanceRun;
use crate::evaluate::hosts::{ObservedCall, ServerObservation};
use crate::hosts::Profile;
use crate::report::{HostReport, LiveRun, Report};
use crate::run::server::RunSettings;
use crate::secrets::tokens::mask_tokens;
use crate::text::{format_error_chain, summarize_names};

/// The limit on the time that the calls add to [`DEFAULT_SESSION_TIMEOUT`].
const MAX_CALLS_TIMEOUT: Duration = Duration::from_mins(30);

/// Which of the selected hosts `--live` runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum LiveScope {
    /// Every host that can be run
    All,
    /// Only the hosts with a predicted loss
    Losses,
}

#[derive(Clone, Copy, Debug)]
pub struct LiveOptions {
    pub scope: LiveScope,
    pub release: HostRelease,
}

/// The live runs that follow one run of the host checks.
pub(crate) struct LiveRuns<'a> {
    pub checks: &'a ServerConformanceRun,
    pub observation: &'a ServerObservation,
    pub options: LiveOptions,
}

/// A session in which the host sent its model a request.
struct CompletedSession {
    version: String,
    recording: ServerRecording,
    refused_requests: Vec<String>,
    host_failure: Option<String>,
}

impl LiveRuns<'_> {
    /// Runs the hosts of `report` in turn, and calls `on_step` with each line of progress. Returns
    /// the recording of the first host, if it ran.
    pub async fn run_hosts(
        &self,
        report: &mut Report,
        on_step: &impl Fn(&str),
    ) -> Option<ServerRecording> {
        let settings = &self.checks.settings.hosts;
        let mut first_recording = None;
        for host_index in 0..report.hosts.len() {
            let host = &report.hosts[host_index];
            let Some(profile) = settings
                .profiles
                .iter()
                .find(|profile| profile.id == host.host)
            else {
                continue;
            };
            let is_runnable = profile.launch.is_some() || settings.is_named(profile);
            let is_in_scope = self.options.scope == LiveScope::All || has_predicted_loss(host);
            if !is_runnable || !is_in_scope {
                continue;
            }

            match self.run_session(profile, on_step).await {
                Ok(session) => {
                    self.add_session(report, host_index, profile, &session);
                    if host_index == 0 {
                        first_recording = Some(session.recording);
                    }
                }
                Err(BlockedCause(cause)) => {
                    self.add_blocked_host(report, host_index, profile, &cause)
                }
            }
        }
        first_recording
    }

    async fn run_session(
        &self,
        profile: &Arc<Profile>,
        on_step: &impl Fn(&str),
    ) -> Result<CompletedSession, BlockedCause> {
        let settings = &self.checks.settings;
        let cell = self.observation.find_host_cell(profile, &settings.hosts);
        let calls: Vec<_> = cell
            .iter()
            .flat_map(|cell| &cell.calls)
            .filter(|call| may_repeat_call(settings, &call.tool_name))
            .map(plan_call)
            .collect();
        let call_count = u32::try_from(calls.len()).unwrap_or(u32::MAX);
        let calls_timeout = settings
            .timeout
            .saturating_mul(call_count)
            .min(MAX_CALLS_TIMEOUT);
        let server = LiveServer {
            name: settings.hosts.server_name.clone(),
            endpoint: settings.endpoint.clone(),
            calls,
        };

        on_step(&format!("{}: installing, unless it is cached", profile.id));
        let host = InstalledHost::install(profile, self.options.release).await?;
        on_step(&format!("{}: running {}", profile.id, host.version));
        let mut session = host
            .run_session(&[server], DEFAULT_SESSION_TIMEOUT + calls_timeout)
            .await?;

        let recording = session.servers.remove(0);
        if let Some(cause) = recording.blocked_cause {
            return Err(BlockedCause(cause));
        }
        Ok(CompletedSession {
            version: host.version,
            recording,
            refused_requests: session.refused_requests,
            host_failure: session.host_failure,
        })
    }

    fn add_session(
        &self,
        report: &mut Report,
        host_index: usize,
        profile: &Arc<Profile>,
        session: &CompletedSession,
    ) {
        let recording = &session.recording;
        let comparison = compare_recording(profile, recording);
        let observations = list_observations(
            &report.hosts[host_index],
            recording,
            &comparison,
            &self.checks.secrets,
        );
        remove_refuted_losses(&mut report.results, &profile.id, &observations);

        if let Some(builder) = self.create_result_builder(report, host_index, profile) {
            let results = builder.build_results(&observations, session.host_failure.as_deref());
            report.results.extend(results);
        }
        for (subject, names) in [
            ("requests to", &session.refused_requests),
            (
                "calls that the mock model did not ask for, of",
                &recording.refused_calls,
            ),
        ] {
            if !names.is_empty() {
                let names: Vec<_> = names.iter().map(String::as_str).collect();
                let names = summarize_names(&names);
                report
                    .notes
                    .push(format!("{} was refused {subject}: {names}", profile.id));
            }
        }

        let comparisons = observations
            .into_iter()
            .filter_map(Observation::into_comparison);
        report.hosts[host_index].live = Some(LiveRun::Observed {
            version: session.version.clone(),
            comparisons: comparisons.collect(),
        });
    }

    fn add_blocked_host(
        &self,
        report: &mut Report,
        host_index: usize,
        profile: &Profile,
        cause: &str,
    ) {
        let cause = mask_tokens(cause);
        if let Some(builder) = self.create_result_builder(report, host_index, profile) {
            let result = builder.build_blocked_result(&cause);
            report.results.push(result);
        }
        report.hosts[host_index].live = Some(LiveRun::Blocked { cause });
    }

    fn create_result_builder<'r>(
        &self,
        report: &'r Report,
        host_index: usize,
        profile: &'r Profile,
    ) -> Option<LiveResultBuilder<'r>> {
        let revision = report.hosts[host_index].revision;
        let is_named = self.checks.settings.hosts.is_named(profile);
        let mut flags = String::from("--live");
        if self.options.release == HostRelease::Latest {
            flags += " --latest";
        }
        if !is_named {
            flags += &format!(" --host {}", profile.id);
        }

        let check_command = (self.checks.build_rerun_command)(&flags);

        Some(LiveResultBuilder {
            cell: report.cells.iter().find(|cell| cell.revision == revision)?,
            profile,
            is_named,
            is_strict: self.checks.strict,
            rerun: check_command.replacen("mcproof check", "mcproof hosts", 1),
        })
    }
}

/// The text that the report gives for a host that did not run.
struct BlockedCause(String);

impl From<LiveError> for BlockedCause {
    fn from(error: LiveError) -> Self {
        Self(format_error_chain(&error))
    }
}

/// Returns false for a tool that `--call-tool` names, unless a hint marks it safe. That flag allows
/// one call in each revision, and each host would add another.
fn may_repeat_call(settings: &RunSettings, tool_name: &str) -> bool {
    let hint = settings.hints.tools.get(tool_name);
    let is_marked_safe = hint.is_some_and(|hint| hint.safe == Some(true));
    is_marked_safe || !settings.call_tools.iter().any(|name| name == tool_name)
}

/// Plans a call that the host checks have made, so the same rules of safety allowed it.
fn plan_call(call: &ObservedCall) -> PlannedCall {
    let arguments = if call.arguments.is_null() {
        json!({})
    } else {
        call.arguments.clone()
    };
    PlannedCall {
        tool: call.tool_name.clone(),
        arguments,
    }
}

fn has_predicted_loss(host: &HostReport) -> bool {
    let tool_findings = host
        .tools
        .iter()
        .flat_map(|tool| tool.findings.iter().chain(tool.get_result_findings()));
    host.server
        .iter()
        .chain(tool_findings)
        .any(|finding| finding.is_loss)
}
