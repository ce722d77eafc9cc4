//! The task store in a directory, which the gateways of one machine can share.
//!
//! | File                          | Content                                                    |
//! |-------------------------------|------------------------------------------------------------|
//! | `records/ID.json`             | A task. Only the gateway that runs it writes this file     |
//! | `gateways/RUNNER.lock`        | Empty. The gateway RUNNER holds a lock on it while it runs |
//! | `gateways/RUNNER.TIME-ID.msg` | A command for the gateway RUNNER, from another gateway     |

use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use mcproof_wire::lock;
use mcproof_wire::support::state_directory::{create_private_directory, write_private_file};
use serde::{Deserialize, Serialize};

use super::interface::{StoreFuture, TaskStore, TaskStoreError};
use crate::task_command::{TaskCommand, TaskId, generate_random_id, get_unix_millis};
use crate::tasks::record::{FORMAT, TaskRecord};

/// A gateway's files are kept at least this long, so that a gateway that is starting has time to
/// lock its file.
const STARTUP_GRACE_PERIOD: Duration = Duration::from_secs(60);
/// How often a gateway with running tasks checks for commands from other gateways.
const COMMAND_POLL_INTERVAL: Duration = Duration::from_millis(100);

#[derive(Deserialize, Serialize)]
struct CommandFile {
    format: u32,
    id: TaskId,
    #[serde(rename = "wish")]
    command: TaskCommand,
}

pub struct FileStore {
    records_directory: PathBuf,
    gateways_directory: PathBuf,
    runner: String,
    max_records: usize,
    /// The locked file that shows that this process is alive. It is created with the first task.
    liveness_lock: Mutex<Option<File>>,
    /// The number of records at the last cleanup, plus those that this process has added since.
    record_count: Mutex<usize>,
}

/// Returns the name and the entry of each file in `directory`. Ignores errors.
fn list_directory(directory: &Path) -> impl Iterator<Item = (String, fs::DirEntry)> {
    let entries = fs::read_dir(directory).into_iter().flatten().flatten();
    entries.filter_map(|entry| Some((entry.file_name().into_string().ok()?, entry)))
}

/// Returns the task id or the runner that `file_name` starts with. An interrupted write leaves
/// `.NAME.XXXXXX`.
fn get_file_owner(file_name: &str) -> &str {
    file_name
        .trim_start_matches('.')
        .split('.')
        .next()
        .unwrap_or_default()
}

impl FileStore {
    /// Does no I/O.
    pub fn new(directory: &Path, max_records: usize) -> Self {
        Self {
            records_directory: directory.join("records"),
            gateways_directory: directory.join("gateways"),
            runner: generate_random_id(),
            max_records,
            liveness_lock: Mutex::default(),
            record_count: Mutex::default(),
        }
    }

    fn get_record_path(&self, id: &TaskId) -> PathBuf {
        self.records_directory.join(format!("{}.json", id.as_str()))
    }

    fn get_lock_path(&self, runner: &str) -> PathBuf {
        self.gateways_directory.join(format!("{runner}.lock"))
    }

    fn acquire_liveness_lock(&self) -> io::Result<()> {
        let mut liveness_lock = lock(&self.liveness_lock);
        if liveness_lock.is_some() {
            return Ok(());
        }

        create_private_directory(&self.records_directory)?;
        let path = self.get_lock_path(&self.runner);
        write_private_file(&path, b"")?;
        let file = File::open(&path)?;
        file.lock()?;
        *liveness_lock = Some(file);
        Ok(())
    }

    /// Removes the files of expired tasks, including temporary ones. Returns how many records
    /// remain.
    fn remove_expired_records(&self) -> usize {
        let now = get_unix_millis();
        let mut record_count = 0;
        for (file_name, entry) in list_directory(&self.records_directory) {
            let Some(id) = TaskId::parse(get_file_owner(&file_name)) else {
                continue;
            };
            if id.get_expiry() <= now {
                let _ = fs::remove_file(entry.path());
            } else if !file_name.starts_with('.') {
                record_count += 1;
            }
        }
        record_count
    }

    /// Counts one more record, or fails if the store is full even without its expired records.
    fn reserve_record(&self) -> Result<(), TaskStoreError> {
        let mut record_count = lock(&self.record_count);
        let count = if *record_count < self.max_records {
            *record_count
        } else {
            self.remove_expired_records()
        };
        if count >= self.max_records {
            return Err(TaskStoreError::Full { count });
        }
        *record_count = count + 1;
        Ok(())
    }

    fn write_record(&self, record: &TaskRecord) -> Result<(), TaskStoreError> {
        Ok(write_private_file(
            &self.get_record_path(&record.id),
            &serde_json::to_vec(record)?,
        )?)
    }

    fn load_record(&self, id: &TaskId) -> Result<Option<TaskRecord>, TaskStoreError> {
        match fs::read(self.get_record_path(id)) {
            Ok(bytes) => Ok(Some(TaskRecord::parse(id, &bytes)?)),
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            Err(error) => Err(error.into()),
        }
    }

    /// Returns an unfinished task of a stopped gateway as interrupted. Its file is not changed, so
    /// recovery needs no scan at startup and no free disk space.
    fn load_with_recovery(&self, id: &TaskId) -> Result<Option<TaskRecord>, TaskStoreError> {
        let Some(record) = self.load_record(id)? else {
            return Ok(None);
        };
        if record.state.is_final() || self.is_alive(&record.runner)? {
            return Ok(Some(record));
        }
        // Read the file again, because the gateway may have finished the task just before it
        // stopped.
        Ok(self.load_record(id)?.map(TaskRecord::into_interrupted))
    }

    /// Returns whether the gateway `runner` holds its file lock. For the runner of a stored record,
    /// false is permanent.
    fn is_alive(&self, runner: &str) -> io::Result<bool> {
        let file = match File::open(self.get_lock_path(runner)) {
            Ok(file) => file,
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(false),
            Err(error) => return Err(error),
        };
        match file.try_lock_shared() {
            Ok(()) => Ok(false),
            Err(TryLockError::WouldBlock) => Ok(true),
            Err(TryLockError::Error(error)) => Err(error),
        }
    }

    fn write_command(
        &self,
        record: &TaskRecord,
        command: TaskCommand,
    ) -> Result<(), TaskStoreError> {
        // The time in the name makes the files sort in the order in which they were written.
        let file_name = format!(
            "{}.{:012x}-{}.msg",
            record.runner,
            get_unix_millis(),
            generate_random_id()
        );
        let contents = serde_json::to_vec(&CommandFile {
            format: FORMAT,
            id: record.id.clone(),
            command,
        })?;
        Ok(write_private_file(
            &self.gateways_directory.join(file_name),
            &contents,
        )?)
    }

    fn take_commands(&self) -> Vec<(TaskId, TaskCommand)> {
        let mut paths: Vec<_> = list_directory(&self.gateways_directory)
            .filter(|(file_name, _)| {
                file_name.starts_with(&self.runner) && file_name.ends_with(".msg")
            })
            .map(|(_, entry)| entry.path())
            .collect();
        paths.sort();

        let mut commands = Vec::new();
        for path in paths {
            let Ok(bytes) = fs::read(&path) else { continue };
            let _ = fs::remove_file(path);
            if let Ok(CommandFile {
                format: FORMAT,
                id,
                command,
            }) = serde_json::from_slice(&bytes)
            {
                commands.push((id, command));
            }
        }
        commands
    }

    fn remove_stale_files(&self) {
        let record_count = self.remove_expired_records();
        *lock(&self.record_count) = record_count;

        for (file_name, entry) in list_directory(&self.gateways_directory) {
            let modified_at = entry.metadata().and_then(|metadata| metadata.modified());
            let is_old = modified_at
                .is_ok_and(|time| time.elapsed().is_ok_and(|age| age > STARTUP_GRACE_PERIOD));
            if is_old && matches!(self.is_alive(get_file_owner(&file_name)), Ok(false)) {
                let _ = fs::remove_file(entry.path());
            }
        }
    }
}

/// Runs `operation` on another thread, so that disk I/O does not block calls.
fn run_blocking<T: Send + 'static>(
    store: &Arc<FileStore>,
    operation: impl FnOnce(&FileStore) -> Result<T, TaskStoreError> + Send + 'static,
) -> StoreFuture<'static, T> {
    let store = store.clone();
    // Boxing avoids one instance of `spawn_blocking` for each closure type.
    let operation: Box<dyn FnOnce() -> _ + Send> = Box::new(move || operation(&store));
    Box::pin(async move {
        tokio::task::spawn_blocking(operation)
            .await
            .map_err(io::Error::from)?
    })
}

impl TaskStore for Arc<FileStore> {
    fn runner(&self) -> &str {
        &self.runner
    }

    fn is_leased(&self) -> bool {
        false
    }

    fn create(&self, record: TaskRecord) -> StoreFuture<'_, ()> {
        run_blocking(self, move |store| {
            store.acquire_liveness_lock()?;
            store.reserve_record()?;
            store.write_record(&record)
        })
    }

    fn replace(&self, record: TaskRecord) -> StoreFuture<'_, ()> {
        run_blocking(self, move |store| store.write_record(&record))
    }

    fn read(&self, id: TaskId) -> StoreFuture<'_, Option<TaskRecord>> {
        run_blocking(self, move |store| store.load_with_recovery(&id))
    }

    fn send_command(&self, record: TaskRecord, command: TaskCommand) -> StoreFuture<'_, ()> {
        run_blocking(self, move |store| store.write_command(&record, command))
    }

    fn receive_commands(&self) -> StoreFuture<'_, Vec<(TaskId, TaskCommand)>> {
        Box::pin(async {
            tokio::time::sleep(COMMAND_POLL_INTERVAL).await;
            run_blocking(self, |store| Ok(store.take_commands())).await
        })
    }

    fn clean_up(&self) -> StoreFuture<'_, ()> {
        run_blocking(self, |store| {
            store.remove_stale_files();
            Ok(())
        })
    }
}
