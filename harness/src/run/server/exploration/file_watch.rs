//! Detects the files that a read-only tool writes, by comparing directory snapshots around its
//! valid call.
//!
//! Only the server knows the temporary directory, so a file there needs no confirmation. Other
//! programs may write in the working directory. A change there counts only if it repeats with the
//! call, and does not happen without it.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::time::Duration;

use mcproof_wire::transport::client::Endpoint;
use serde_json::Value;
use tokio::time::Instant;

use super::directory_snapshot::DirectorySnapshot;
use super::tool_calls::{CallOptions, call_with_retry};
use super::tool_selection::CallableTool;
use crate::run::server::arguments::contains_string;
use crate::run::server::connection::ConnectionManager;
use crate::run::server::context::CellContext;
use crate::transcript::Label;
use crate::transcript::file_changes::{ChangeKind, WatchedCall, WriteTarget, WrittenFile};

const RULE_NAME: &str = "read-only-writes-no-file";
/// The maximum number of calls that are repeated to confirm a write. After that, the working
/// directory is not watched.
const MAX_CONFIRMATIONS: usize = 8;
/// The minimum length of a control period, in which no call runs. It exceeds the resolution of file
/// modification times.
const MIN_CONTROL_DURATION: Duration = Duration::from_millis(50);
/// The maximum age at which a snapshot is reused as the baseline of the next call.
const MAX_SNAPSHOT_AGE: Duration = Duration::from_millis(100);

pub struct FileWatcher {
    is_enabled: bool,
    /// `None` unless this process can see the directory and no other connection is open.
    working_directory: Option<PathBuf>,
    /// The latest snapshot of the working directory, and when it was captured.
    baseline: Option<(DirectorySnapshot, Instant)>,
    /// The files that changed during a control period, while no call was running.
    background_targets: HashSet<WriteTarget>,
    confirmation_count: usize,
}

impl FileWatcher {
    pub fn new(cell: &CellContext<'_>) -> Self {
        let is_enabled = cell
            .iter_checks()
            .any(|check| check.rule.as_deref() == Some(RULE_NAME));
        let working_directory = match &cell.run.settings.endpoint {
            Endpoint::Stdio(command) if cell.is_primary() && !command.is_relay => {
                Some(command.cwd.clone().unwrap_or(".".into()))
            }
            _ => None,
        };
        Self {
            is_enabled,
            working_directory,
            baseline: None,
            background_targets: HashSet::new(),
            confirmation_count: 0,
        }
    }

    /// Captures the baseline snapshot. Call it immediately before the valid call of `tool`.
    pub fn begin_call(&mut self, cell: &CellContext<'_>, tool: &CallableTool) {
        if !self.is_watched(tool) {
            return;
        }
        if let Some(directory) = cell.file_guard.get_temp_directory() {
            clear_temp_directory(directory);
        }
        let is_recent = self
            .baseline
            .as_ref()
            .is_some_and(|(_, time)| time.elapsed() < MAX_SNAPSHOT_AGE);
        if !is_recent {
            self.capture_changes();
        }
    }

    /// Adds the files that the tool call wrote to the transcript. Call it immediately after the
    /// tool call. It may repeat the tool call once.
    pub async fn end_call(
        &mut self,
        connection: &mut ConnectionManager<'_>,
        tool: &CallableTool,
        arguments: &Value,
    ) {
        if !self.is_watched(tool) {
            return;
        }
        let Some((transcript_id, exchange)) = find_answered_call(connection, &tool.name) else {
            return;
        };

        let temp_directory = connection.cell.file_guard.get_temp_directory();
        let temp_directory =
            temp_directory.filter(|directory| has_path_inside(arguments, directory));
        if temp_directory.is_none() && self.working_directory.is_none() {
            return;
        }

        let mut written_files = temp_directory.map_or_default(list_temp_files);
        if written_files.is_empty() {
            let Some(confirmed_files) = self
                .find_confirmed_writes(connection, tool, arguments)
                .await
            else {
                return;
            };
            written_files = confirmed_files;
        }

        if let Some(session) = connection
            .get_current_session()
            .filter(|session| session.transcript.id == transcript_id)
        {
            session.transcript.watched_calls.push(WatchedCall {
                exchange,
                written_files,
            });
        }
    }

    /// Returns false for a tool that is safe only according to a hint, because it does not claim to
    /// be read-only.
    fn is_watched(&self, tool: &CallableTool) -> bool {
        self.is_enabled && tool.descriptor["annotations"]["readOnlyHint"] == true
    }

    /// Returns the files that the call wrote in the working directory, or `None` if a change could
    /// not be attributed.
    async fn find_confirmed_writes(
        &mut self,
        connection: &mut ConnectionManager<'_>,
        tool: &CallableTool,
        arguments: &Value,
    ) -> Option<Vec<WrittenFile>> {
        let start = self
            .baseline
            .as_ref()
            .map_or_else(Instant::now, |(_, time)| *time);
        let mut first_changes = self.capture_changes();
        first_changes.retain(|(path, kind)| !self.is_background_change(path, *kind));
        if first_changes.is_empty() {
            return Some(Vec::new());
        }

        self.record_background_changes(connection, MIN_CONTROL_DURATION)
            .await?;
        first_changes.retain(|(path, kind)| !self.is_background_change(path, *kind));
        if first_changes.is_empty() {
            return Some(Vec::new());
        }

        self.confirmation_count += 1;
        let second_call = call_with_retry(
            connection,
            Label::RepeatedCall,
            &tool.name,
            arguments,
            CallOptions::default(),
        )
        .await;
        if !second_call.is_answered() {
            return None;
        }

        let mut repeated_changes = self.capture_changes();
        repeated_changes
            .retain(|(path, kind)| is_repetition(path, *kind, &first_changes, arguments));
        if !repeated_changes.is_empty() {
            // A periodic writer that was seen twice since `start` writes again within that much
            // time.
            let duration =
                (start.elapsed() + MIN_CONTROL_DURATION).min(connection.cell.run.settings.timeout);
            self.record_background_changes(connection, duration).await?;
            repeated_changes.retain(|(path, kind)| !self.is_background_change(path, *kind));
        }
        if self.confirmation_count == MAX_CONFIRMATIONS {
            self.working_directory = None;
        }

        let to_written_file = |(path, kind): (PathBuf, ChangeKind)| {
            let target = if is_named_by_argument(&path, arguments) {
                WriteTarget::Argument
            } else {
                get_write_target(&path, kind)
            };
            WrittenFile {
                path,
                is_in_temp_directory: false,
                target,
            }
        };
        Some(repeated_changes.into_iter().map(to_written_file).collect())
    }

    /// Sends a liveness probe, waits for `duration`, and records the changes in that period as
    /// background changes. Returns `None` if there is no usable session.
    async fn record_background_changes(
        &mut self,
        connection: &mut ConnectionManager<'_>,
        duration: Duration,
    ) -> Option<()> {
        let session = connection
            .get_current_session()
            .filter(|session| session.failure.is_none())?;
        session.probe_liveness(session.timeout).await;
        session.receive_for(duration).await;

        for (path, kind) in self.capture_changes() {
            self.background_targets
                .insert(get_write_target(&path, kind));
            self.background_targets.insert(WriteTarget::File(path));
        }
        Some(())
    }

    fn is_background_change(&self, path: &Path, kind: ChangeKind) -> bool {
        let targets = [get_write_target(path, kind), WriteTarget::File(path.into())];
        targets
            .iter()
            .any(|target| self.background_targets.contains(target))
    }

    /// Returns the changes in the working directory since the baseline, and replaces the baseline.
    fn capture_changes(&mut self) -> Vec<(PathBuf, ChangeKind)> {
        let Some(directory) = &self.working_directory else {
            return Vec::new();
        };
        let snapshot = DirectorySnapshot::capture(directory);
        let changes = self
            .baseline
            .as_ref()
            .map_or_default(|(baseline, _)| snapshot.list_changes_since(baseline));
        self.baseline = Some((snapshot, Instant::now()));
        changes
    }
}

/// Returns the transcript id and the exchange index of the latest tool call, if it called
/// `tool_name` and was answered.
fn find_answered_call(
    connection: &mut ConnectionManager<'_>,
    tool_name: &str,
) -> Option<(usize, usize)> {
    let transcript = &connection.get_current_session()?.transcript;
    let index = transcript
        .exchanges
        .iter()
        .rposition(|exchange| exchange.method() == "tools/call")?;
    let exchange = &transcript.exchanges[index];
    let is_answered =
        exchange.get_params()["name"] == tool_name && !exchange.response_indexes.is_empty();
    is_answered.then_some((transcript.id, index))
}

/// Returns whether a change during the second call repeats one of `first_changes`.
fn is_repetition(
    path: &Path,
    kind: ChangeKind,
    first_changes: &[(PathBuf, ChangeKind)],
    arguments: &Value,
) -> bool {
    let is_same_file = first_changes
        .iter()
        .any(|(first_path, _)| first_path == path);
    match kind {
        ChangeKind::Overwritten => is_same_file,
        // A file that grows with each call is a log, unless an argument names it.
        ChangeKind::Extended => is_same_file && is_named_by_argument(path, arguments),
        ChangeKind::Created => {
            let target = get_write_target(path, kind);
            first_changes
                .iter()
                .any(|(first_path, first_kind)| get_write_target(first_path, *first_kind) == target)
        }
    }
}

fn get_write_target(path: &Path, kind: ChangeKind) -> WriteTarget {
    if kind != ChangeKind::Created {
        return WriteTarget::File(path.into());
    }
    WriteTarget::NewFiles {
        directory: path.parent().map_or_default(Path::to_path_buf),
        extension: path
            .extension()
            .map_or_default(|extension| extension.to_string_lossy().into()),
    }
}

fn is_named_by_argument(path: &Path, arguments: &Value) -> bool {
    contains_string(arguments, &|text| {
        !text.is_empty()
            && (path.ends_with(text) || path.file_stem().is_some_and(|stem| stem == text))
    })
}

/// Returns whether a string in `arguments` is a path inside `directory`.
fn has_path_inside(arguments: &Value, directory: &Path) -> bool {
    contains_string(arguments, &|text| Path::new(text).starts_with(directory))
}

fn list_temp_files(directory: &Path) -> Vec<WrittenFile> {
    let entries = directory.read_dir().into_iter().flatten().flatten();
    let mut paths: Vec<PathBuf> = entries.map(|entry| entry.file_name().into()).collect();
    paths.sort();
    paths
        .into_iter()
        .map(|path| WrittenFile {
            path,
            is_in_temp_directory: true,
            target: WriteTarget::Argument,
        })
        .collect()
}

/// Removes what earlier calls wrote. It follows no symbolic link, so it removes nothing outside
/// `directory`.
fn clear_temp_directory(directory: &Path) {
    if directory.is_symlink() {
        return;
    }
    for entry in directory.read_dir().into_iter().flatten().flatten() {
        let is_directory = entry.file_type().is_ok_and(|file_type| file_type.is_dir());
        let _ = if is_directory {
            std::fs::remove_dir_all(entry.path())
        } else {
            std::fs::remove_file(entry.path())
        };
    }
}
