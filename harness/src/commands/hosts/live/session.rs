//! Runs one host once: starts the mock model and the relays, waits for the host, and collects the
//! recording.

use std::collections::{HashSet, VecDeque};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use mcproof_wire::process::{ChildProcess, CommandSpec, extract_error_summary};
use mcproof_wire::support::text::truncate;
use mcproof_wire::{Transport, lock};
use tokio::io::{AsyncRead, AsyncReadExt};
use tokio::sync::watch;
use tokio::task::JoinSet;

use super::conversation::{Conversation, ScriptedServer};
use super::error::LiveError;
use super::invocation::{ConfiguredServer, Installation};
use super::recording::{LiveServer, ServerRecording, SessionRecording};
use super::relay::run_relay;
use super::server_log::{ServerLog, SharedLog};
use super::tool_listing::list_tool_pages;
use crate::hosts::Profile;
use crate::hosts::mock_model::MockModel;
use crate::mock_server::MockTransport;
use crate::template::replace_variable;
use crate::temporary::create_temporary_directory;

pub const DEFAULT_SESSION_TIMEOUT: Duration = Duration::from_secs(180);
const STDOUT_TAIL_BYTES: usize = 8 << 10;
const MAX_QUOTED_CHARACTERS: usize = 300;

pub async fn run_session(
    profile: &Arc<Profile>,
    installation: &Installation,
    servers: &[LiveServer],
    timeout: Duration,
) -> Result<SessionRecording, LiveError> {
    validate_server_names(servers)?;
    let directory = create_temporary_directory()?;
    let forwarder = std::env::current_exe().map_err(LiveError::CurrentExecutable)?;

    let (stop_relays, stop) = watch::channel(());
    let mut relays = JoinSet::new();
    let mut logs = Vec::new();
    let mut configured_servers = Vec::new();
    for server in servers {
        let transport = MockTransport::open(Transport::Stdio, &forwarder).await?;
        configured_servers.push(ConfiguredServer {
            name: &server.name,
            command: transport.build_command(),
        });
        let log = SharedLog::default();
        lock(&log).recording.name = server.name.clone();
        relays.spawn(run_relay(
            transport,
            server.endpoint.clone(),
            log.clone(),
            stop.clone(),
        ));
        logs.push(log);
    }

    let conversation = create_conversation(profile, installation, servers, &logs);
    let model_conversation = conversation.clone();
    let model = MockModel::start(installation.launch.api, move |request| {
        lock(&model_conversation).choose_calls(request)
    });
    let model = model.await.map_err(LiveError::MockModel)?;

    let command =
        installation.prepare_command(directory.path(), &model.get_url(), &configured_servers)?;
    let HostExit { output, error } = run_host(&command, timeout).await?;
    stop_relays.send_replace(());
    relays.join_all().await;

    let refused = model.get_refused_requests();
    let unreadable = refused
        .parse_error
        .map(|parse_error| LiveError::UnreadableRequest { parse_error });
    let host_failure = require_model_request(&lock(&conversation), unreadable.or(error), &output)?;

    let directory_name = directory.path().file_name().unwrap_or_default();
    let mut recordings = Vec::new();
    for (server, log) in servers.iter().zip(&logs) {
        let log = std::mem::take(&mut *lock(log));
        let mut recording = complete_recording(server, log, host_failure.as_deref()).await;
        recording.directory_name = directory_name.to_string_lossy().into_owned();
        recordings.push(recording);
    }
    Ok(SessionRecording {
        servers: recordings,
        refused_requests: refused.proxy_addresses,
        host_output: output,
        host_failure,
    })
}

/// A name appears in each host's flags and permission rules, where other characters have a meaning.
fn validate_server_names(servers: &[LiveServer]) -> Result<(), LiveError> {
    let mut names = HashSet::new();
    for LiveServer { name, .. } in servers {
        let is_name_byte = |byte: u8| byte.is_ascii_alphanumeric() || b"_-".contains(&byte);
        let is_valid = name.starts_with(|first: char| first.is_ascii_alphanumeric())
            && name.bytes().all(is_name_byte);
        let is_unique = names.insert(name);
        if !is_valid || !is_unique {
            return Err(LiveError::InvalidServerName { name: name.clone() });
        }
    }
    Ok(())
}

fn create_conversation(
    profile: &Arc<Profile>,
    installation: &Installation,
    servers: &[LiveServer],
    logs: &[SharedLog],
) -> Arc<Mutex<Conversation>> {
    let namespace_template = installation.launch.server.namespace.as_deref();
    let scripted_servers = servers
        .iter()
        .zip(logs)
        .map(|(server, log)| ScriptedServer {
            log: log.clone(),
            namespace: namespace_template
                .map(|template| replace_variable(template, "server.name", &server.name)),
            remaining_calls: server.calls.clone().into(),
        });
    let own_tools = installation.launch.own_tools.clone();
    let conversation = Conversation::new(profile.clone(), own_tools, scripted_servers.collect());
    Arc::new(Mutex::new(conversation))
}

struct HostExit {
    output: String,
    /// Present unless the host exited with code 0 in time.
    error: Option<LiveError>,
}

/// Runs `command` with an empty stdin, and then ends every process that it has started.
async fn run_host(command: &CommandSpec, timeout: Duration) -> Result<HostExit, LiveError> {
    let (child, stdin, stdout) =
        ChildProcess::spawn(command).map_err(|source| LiveError::Spawn {
            program: command.program.clone(),
            source,
        })?;
    drop(stdin);

    let mut stdout_tail = VecDeque::new();
    let read_stdout = async {
        read_tail(stdout, &mut stdout_tail).await;
        // A descendant can keep the pipe open, so only the exit ends the wait.
        std::future::pending::<!>().await
    };
    let exit = tokio::select! {
        biased;
        never = read_stdout => never,
        exit = tokio::time::timeout(timeout, child.wait_for_exit()) => exit,
    };
    child.shutdown(Duration::ZERO).await;

    let stdout_text = String::from_utf8_lossy_owned(stdout_tail.into());
    let output = [stdout_text, child.get_stderr_tail()].join("\n");
    let last_output = quote_last_output(&output);
    let error = match exit {
        Ok(Some(status)) if status.success() => None,
        Ok(status) => {
            let status = status.map_or("unknown status".into(), |status| status.to_string());
            Some(LiveError::HostFailed {
                status,
                last_output,
            })
        }
        Err(_) => Some(LiveError::Timeout {
            timeout,
            last_output,
        }),
    };
    Ok(HostExit { output, error })
}

async fn read_tail(mut reader: impl AsyncRead + Unpin, tail: &mut VecDeque<u8>) {
    let mut buffer = vec![0; STDOUT_TAIL_BYTES];
    while let Ok(byte_count @ 1..) = reader.read(&mut buffer).await {
        tail.extend(&buffer[..byte_count]);
        tail.drain(..tail.len().saturating_sub(STDOUT_TAIL_BYTES));
    }
}

/// Returns `: ` and the line of `output` that best explains a failure, or an empty string.
fn quote_last_output(output: &str) -> String {
    let last_line = output.trim_end().lines().last().map(String::from);
    match extract_error_summary(output).or(last_line) {
        Some(line) => format!(": {}", truncate(line.trim(), MAX_QUOTED_CHARACTERS)),
        None => String::new(),
    }
}

/// Fails unless the model's requests show what the host does with a list of tools. Returns the
/// message of an `error` that came after such a request.
fn require_model_request(
    conversation: &Conversation,
    error: Option<LiveError>,
    output: &str,
) -> Result<Option<String>, LiveError> {
    match error {
        Some(error) if conversation.has_request_with_tools => Ok(Some(error.to_string())),
        Some(error) => Err(error),
        None if conversation.has_request => Ok(None),
        None => {
            let last_output = quote_last_output(output);
            Err(LiveError::NoModelRequest { last_output })
        }
    }
}

/// Adds the pages that the host did not read, or the reason why the recording cannot be used.
async fn complete_recording(
    server: &LiveServer,
    mut log: ServerLog,
    host_failure: Option<&str>,
) -> ServerRecording {
    let missing_step = match host_failure {
        Some(failure) if !log.is_list_frozen => Some(failure.into()),
        _ if log.connection_count == 0 => Some("the host did not start the server".into()),
        _ => None,
    };
    log.recording.blocked_cause = log.recording.blocked_cause.or(missing_step);
    if log.recording.blocked_cause.is_some() || log.is_list_complete {
        return log.recording;
    }

    match list_tool_pages(&server.endpoint, log.recording.revision).await {
        Ok(pages) => {
            for page in pages.iter().skip(log.count_pages()) {
                log.append_page(page);
            }
        }
        Err(error) => log.recording.blocked_cause = Some(error.to_string()),
    }
    log.recording
}
