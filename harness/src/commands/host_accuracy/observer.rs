//! Runs a real host on the servers of the corpus, in as few sessions as possible.
//!
//! If a server with several groups loses its list, its groups are divided among more servers and
//! run again, until the loss is attributed to single groups. The servers of a failed session are
//! run again in two sessions.

use std::io;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use mcproof_wire::process::CommandSpec;
use mcproof_wire::support::file::{Access, write_file};
use mcproof_wire::transport::client::Endpoint;
use serde_json::{Value, json};

use super::corpus::{Case, Corpus};
use super::observation::{
    GroupObservation, HostObservations, ResultObservation, ServerBehaviour, ToolObservation,
    UnobservedCase,
};
use super::planned_server::{
    PAGE_SIZE, PlannedServer, build_control_case, format_server_name, plan_servers,
};
use crate::commands::hosts::live::{
    InstalledHost, LiveError, LiveServer, PlannedCall, ServerRecording, SessionRecording,
    compare_recording,
};
use crate::hosts::Profile;
use crate::temporary::{TemporaryDirectoryError, create_temporary_directory};
use crate::text::format_error_chain;

const MAX_SERVERS_PER_SESSION: usize = 48;
/// A server that lost its list is divided into at least this many.
const MIN_SPLIT_COUNT: usize = 6;
/// After this many failed sessions, a failed session is not run again.
const MAX_FAILED_SESSIONS: usize = 8;
const SESSION_TIMEOUT: Duration = Duration::from_secs(300);

#[derive(Debug, thiserror::Error)]
pub enum ObserverError {
    #[error(transparent)]
    Host(#[from] LiveError),
    #[error("cannot store the cases")]
    TemporaryDirectory(#[from] TemporaryDirectoryError),
    #[error("cannot store the cases")]
    Io(#[from] io::Error),
}

/// Runs `host` on `corpus`. `profile` decides only which cases share a server. `executable` is the
/// `mcproof` program. Fails if the host cannot run even one server.
pub async fn observe_host(
    host: &InstalledHost,
    profile: &Arc<Profile>,
    corpus: &Corpus,
    executable: &Path,
) -> Result<HostObservations, ObserverError> {
    let directory = create_temporary_directory()?;
    let mut observer = Observer {
        host,
        profile,
        executable,
        directory: directory.path(),
        failed_session_count: 0,
        lost_servers: Vec::new(),
        observations: HostObservations {
            host: profile.id.clone(),
            version: host.version.clone(),
            seed: corpus.seed,
            groups: Vec::new(),
            unobserved_cases: Vec::new(),
        },
    };

    let mut servers = plan_servers(profile, &corpus.cases);
    while !servers.is_empty() {
        observer.run_sessions(servers).await?;
        servers = observer.split_lost_servers();
    }
    Ok(observer.observations)
}

struct Observer<'a> {
    host: &'a InstalledHost,
    profile: &'a Arc<Profile>,
    executable: &'a Path,
    /// Holds the file of cases of each server.
    directory: &'a Path,
    failed_session_count: usize,
    /// The servers with several groups that lost their lists.
    lost_servers: Vec<PlannedServer>,
    observations: HostObservations,
}

struct SessionFailure {
    /// The servers of the session that have no complete recording.
    servers: Vec<PlannedServer>,
    cause: String,
}

impl Observer<'_> {
    async fn run_sessions(&mut self, servers: Vec<PlannedServer>) -> Result<(), ObserverError> {
        let session_count = servers.len().div_ceil(MAX_SERVERS_PER_SESSION);
        let mut sessions = distribute_servers(servers, session_count);

        while let Some(servers) = sessions.pop() {
            let live_servers = servers
                .iter()
                .enumerate()
                .map(|(index, server)| self.prepare_server(index, server))
                .collect::<io::Result<Vec<_>>>()?;

            let failure = match self.host.run_session(&live_servers, SESSION_TIMEOUT).await {
                Ok(session) => self.add_session(servers, &session),
                Err(error) if servers.len() == 1 && self.observations.groups.is_empty() => {
                    return Err(error.into());
                }
                Err(error) => Some(SessionFailure {
                    servers,
                    cause: format_error_chain(&error),
                }),
            };
            if let Some(failure) = failure {
                sessions.extend(self.plan_retries(failure));
            }
        }
        Ok(())
    }

    /// Adds the observations of each server that finished, and returns the other servers.
    fn add_session(
        &mut self,
        servers: Vec<PlannedServer>,
        session: &SessionRecording,
    ) -> Option<SessionFailure> {
        let mut failed_servers = Vec::new();
        let mut last_cause = None;
        for (server, recording) in servers.into_iter().zip(&session.servers) {
            let mut cause = recording.blocked_cause.as_ref();
            if !has_finished_calls(recording) {
                cause = cause.or(session.host_failure.as_ref());
            }

            if cause.is_some() {
                last_cause = cause;
                failed_servers.push(server);
            } else {
                self.add_recording(server, recording);
            }
        }
        Some(SessionFailure {
            servers: failed_servers,
            cause: last_cause?.clone(),
        })
    }

    /// Returns the sessions that run the failed servers again, or records their cases as not run.
    fn plan_retries(&mut self, failure: SessionFailure) -> Vec<Vec<PlannedServer>> {
        self.failed_session_count += 1;
        let SessionFailure { servers, cause } = failure;
        if self.failed_session_count < MAX_FAILED_SESSIONS {
            let session_count = servers.len().min(2);
            return distribute_servers(servers, session_count);
        }

        let cases = servers.iter().flat_map(|server| &server.groups).flatten();
        let unobserved_cases = cases.map(|case| UnobservedCase {
            id: case.id.clone(),
            cause: cause.clone(),
        });
        self.observations.unobserved_cases.extend(unobserved_cases);
        Vec::new()
    }

    fn prepare_server(&self, index: usize, server: &PlannedServer) -> io::Result<LiveServer> {
        let name = format_server_name(index);
        let cases = || server.groups.iter().flatten();

        let control_case = build_control_case(&name);
        let listed_cases: Vec<_> = std::iter::once(&control_case).chain(cases()).collect();
        let path = self.directory.join(format!("{name}.json"));
        let text = json!(listed_cases).to_string();
        write_file(&path, text.as_bytes(), Access::Private)?;

        let mut args = vec![
            "fixture-corpus".into(),
            "serve".into(),
            path.display().to_string(),
        ];
        match server.behaviour {
            ServerBehaviour::Ordinary => {}
            ServerBehaviour::Paginates => args.push(format!("--page-size={PAGE_SIZE}")),
            ServerBehaviour::ExitsOnDiscover => args.push("--exit-on-discover".into()),
        }

        let calls = cases().filter_map(|case| {
            Some(PlannedCall {
                tool: case.tool["name"].as_str()?.to_owned(),
                arguments: case.arguments.clone(),
            })
        });
        Ok(LiveServer {
            name,
            endpoint: Endpoint::Stdio(CommandSpec {
                program: self.executable.display().to_string(),
                args,
                ..CommandSpec::default()
            }),
            calls: calls.collect(),
        })
    }

    fn add_recording(&mut self, server: PlannedServer, recording: &ServerRecording) {
        let control_tool = recording.tools.first();
        let is_list_lost = control_tool.is_none_or(|tool| tool.shown.is_none());
        if is_list_lost && server.groups.len() > 1 {
            self.lost_servers.push(server);
            return;
        }

        let mut results = observe_results(self.profile, recording);
        let mut tool_index = 0;
        let mut observe_tool = |case: Case| {
            tool_index += 1;
            let tool = recording.tools.get(tool_index);
            let shown_tool = tool.and_then(|tool| tool.shown.as_ref());
            // A server answers a call of a duplicate name with the result of the first such tool.
            let result = results
                .extract_if(.., |call| call.tool_index == tool_index)
                .find(|call| *call.server_result == case.result);
            ToolObservation {
                shown_name: shown_tool.map(|tool| tool.name.clone()),
                result: result.map(|call| call.observation),
                case,
            }
        };

        for (index, group) in server.groups.into_iter().enumerate() {
            self.observations.groups.push(GroupObservation {
                behaviour: server.behaviour,
                shares_server: index > 0,
                is_list_lost,
                tools: group.into_iter().map(&mut observe_tool).collect(),
            });
        }
    }

    fn split_lost_servers(&mut self) -> Vec<PlannedServer> {
        let servers = std::mem::take(&mut self.lost_servers);
        let fitting_count = MAX_SERVERS_PER_SESSION / servers.len().max(1);
        let split_count = fitting_count.max(MIN_SPLIT_COUNT);
        servers
            .iter()
            .flat_map(|server| server.split(split_count))
            .collect()
    }
}

/// Whether the model has received a result for each tool that it was shown, apart from the control.
fn has_finished_calls(recording: &ServerRecording) -> bool {
    let shown_tools = recording
        .tools
        .iter()
        .skip(1)
        .filter(|tool| tool.shown.is_some());
    let finished_calls = recording
        .calls
        .iter()
        .filter(|call| call.model_result.is_some());
    finished_calls.count() >= shown_tools.count()
}

/// Assigns `servers` to `session_count` sessions in rotation, which balances their calls.
fn distribute_servers(
    servers: Vec<PlannedServer>,
    session_count: usize,
) -> Vec<Vec<PlannedServer>> {
    let mut sessions: Vec<_> = (0..session_count).map(|_| Vec::new()).collect();
    for (index, server) in servers.into_iter().enumerate() {
        sessions[index % session_count].push(server);
    }
    sessions
}

struct ObservedCall<'a> {
    tool_index: usize,
    server_result: &'a Value,
    observation: ResultObservation,
}

/// Returns each call that the server answered. It keeps only the observed half of the comparison.
fn observe_results<'a>(
    profile: &Arc<Profile>,
    recording: &'a ServerRecording,
) -> Vec<ObservedCall<'a>> {
    let comparisons = compare_recording(profile, recording).results;
    let calls = comparisons.iter().filter_map(|comparison| {
        let call = &recording.calls[comparison.call_index];
        let parts = comparison
            .parts
            .iter()
            .map(|part| (part.part.to_pointer(), part.observed));
        Some(ObservedCall {
            tool_index: comparison.tool_index,
            server_result: call.result.as_ref()?,
            observation: ResultObservation {
                model_result: call.model_result.clone(),
                parts: parts.collect(),
            },
        })
    });
    calls.collect()
}
