//! The reaper: a child process that removes a run's containers when its stdin closes. The run holds
//! the other end of that pipe, so the containers are removed however the run ends, even by KILL.
//!
//! The reaper itself may be killed too. For that case, a run holds a lock on a temporary file that
//! is named by its id. A later reaper that can take this lock knows that the run has exited, and
//! removes its containers.

use std::collections::{HashMap, HashSet};
use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::Mutex;
use std::time::Duration;

use bollard::Docker;
use bollard::query_parameters::{ListContainersOptionsBuilder, RemoveContainerOptionsBuilder};
use futures_util::future::join_all;
use mcproof_wire::{lock, process};
use tokio::io::AsyncReadExt;
use tokio::time::{Instant, sleep, timeout};

use super::client::connect_to_engine;
use super::error::{ContainerError, EngineError};

/// The container label whose value is the id of the run.
pub const RUN_LABEL: &str = "mcproof.run";
const RUN_ID_PREFIX: &str = "mcproof-run-";
/// How long to poll for containers after an interrupted run, whose last container the engine may
/// still be creating.
const CREATION_GRACE: Duration = Duration::from_secs(2);
const REMOVAL_INTERVAL: Duration = Duration::from_millis(50);
const REMOVAL_TIMEOUT: Duration = Duration::from_secs(60);

#[derive(Debug, thiserror::Error)]
pub enum ReaperError {
    #[error(transparent)]
    Connect(#[from] ContainerError),
    #[error(
        "containers with the label {RUN_LABEL}={run_id} may be left, for the next run to remove"
    )]
    Removal { run_id: String, source: EngineError },
    #[error(
        "containers with the label {RUN_LABEL}={run_id} still existed after {REMOVAL_TIMEOUT:?}; \
         the next run will remove them"
    )]
    Timeout { run_id: String },
}

struct ContainerReaper {
    process: Child,
    run_id: String,
    _lock: File,
}

static REAPER: Mutex<Option<ContainerReaper>> = Mutex::new(None);

/// Starts the reaper of this process, unless it is already running. Returns the id of the run.
pub(super) fn start_reaper(executable: &Path) -> io::Result<String> {
    let mut reaper = lock(&REAPER);
    if let Some(reaper) = &*reaper {
        return Ok(reaper.run_id.clone());
    }

    let lock_file = tempfile::Builder::new()
        .prefix(RUN_ID_PREFIX)
        .rand_bytes(16)
        .tempfile()?;
    lock_file.as_file().lock()?;
    let run_id = lock_file
        .path()
        .file_name()
        .unwrap_or_default()
        .to_string_lossy()
        .into_owned();

    let mut command = Command::new(executable);
    command
        .args(["container-reaper", &run_id])
        .stdin(Stdio::piped())
        .stdout(Stdio::null());
    // The reaper gets its own process group, so that a signal to the run's group does not reach it.
    #[cfg(unix)]
    std::os::unix::process::CommandExt::process_group(&mut command, 0);

    let process = command.spawn()?;
    let (lock_file, _) = lock_file.keep()?;
    *reaper = Some(ContainerReaper {
        process,
        run_id: run_id.clone(),
        _lock: lock_file,
    });
    Ok(run_id)
}

/// Waits until the containers of this process have been removed. Call it after all servers have
/// stopped.
///
/// `is_clean_exit` tells the reaper that no container is still being created, so that it skips
/// [`CREATION_GRACE`].
pub fn wait_for_cleanup(is_clean_exit: bool) {
    let Some(mut reaper) = lock(&REAPER).take() else {
        return;
    };
    if is_clean_exit && let Some(stdin) = &mut reaper.process.stdin {
        let _ = stdin.write_all(b"\n");
    }

    // `wait` closes the reaper's stdin first.
    let _ = reaper.process.wait();
}

/// Runs the hidden command `container-reaper` for the run `run_id`.
pub async fn run(run_id: &str) -> Result<(), ReaperError> {
    // Installing the signal handlers is enough to keep INT and TERM from ending this process.
    let _interrupt = process::wait_for_interrupt();
    let docker = connect_to_engine().await?;

    let mut stdin = tokio::io::stdin();
    let mut input = Vec::new();
    let _ = tokio::join!(
        timeout(REMOVAL_TIMEOUT, remove_abandoned_containers(&docker)),
        stdin.read_to_end(&mut input)
    );

    let is_clean_exit = !input.is_empty();
    let grace = if is_clean_exit {
        Duration::ZERO
    } else {
        CREATION_GRACE
    };
    match timeout(
        REMOVAL_TIMEOUT,
        remove_run_containers(&docker, run_id, grace),
    )
    .await
    {
        Ok(removal) => removal.map_err(|source| ReaperError::Removal {
            run_id: run_id.into(),
            source,
        }),
        Err(_) => Err(ReaperError::Timeout {
            run_id: run_id.into(),
        }),
    }
}

/// Returns the path of the lock file of `run_id`. Anyone can write a label, so an id that could
/// name another file gives `None`.
fn get_lock_path(run_id: &str) -> Option<PathBuf> {
    let is_valid = run_id
        .strip_prefix(RUN_ID_PREFIX)?
        .bytes()
        .all(|byte| byte.is_ascii_alphanumeric());
    is_valid.then(|| std::env::temp_dir().join(run_id))
}

/// Whether the lock file of `run_id` exists and is unlocked. A run without one belongs to another
/// machine or user.
fn has_run_exited(run_id: &str) -> bool {
    let Some(Ok(lock_file)) = get_lock_path(run_id).map(File::open) else {
        return false;
    };
    lock_file.try_lock().is_ok()
}

async fn remove_abandoned_containers(docker: &Docker) {
    let run_ids: HashSet<_> = list_containers(docker, RUN_LABEL)
        .await
        .unwrap_or_default()
        .into_values()
        .collect();
    for run_id in run_ids {
        if has_run_exited(&run_id) {
            let _ = remove_run_containers(docker, &run_id, Duration::ZERO).await;
        }
    }
}

/// Removes the containers and the lock file of `run_id`. Polls for new containers for at least
/// `grace`.
async fn remove_run_containers(
    docker: &Docker,
    run_id: &str,
    grace: Duration,
) -> Result<(), EngineError> {
    let grace_end = Instant::now() + grace;
    loop {
        let is_grace_over = Instant::now() >= grace_end;
        match list_containers(docker, &format!("{RUN_LABEL}={run_id}")).await {
            Ok(containers) if containers.is_empty() && is_grace_over => break,
            Ok(containers) => {
                join_all(containers.keys().map(|id| remove_container(docker, id))).await;
            }
            // Podman fails a listing if a container is removed meanwhile, so retry while the engine
            // responds.
            Err(error) => {
                if docker.ping().await.is_err() {
                    return Err(error);
                }
            }
        }
        sleep(REMOVAL_INTERVAL).await;
    }

    if let Some(path) = get_lock_path(run_id) {
        let _ = std::fs::remove_file(path);
    }
    Ok(())
}

/// Returns the run id of each container that matches `label_filter`, by container id.
async fn list_containers(
    docker: &Docker,
    label_filter: &str,
) -> Result<HashMap<String, String>, EngineError> {
    let filters = [("label", vec![label_filter])].into();
    let options = ListContainersOptionsBuilder::new()
        .all(true)
        .filters(&filters)
        .build();
    let containers = docker.list_containers(Some(options)).await?;
    Ok(containers
        .into_iter()
        .filter_map(|container| Some((container.id?, container.labels?.remove(RUN_LABEL)?)))
        .collect())
}

/// Kills and removes a container. Errors are ignored, because both requests fail if the engine is
/// already removing it.
pub(super) async fn remove_container(docker: &Docker, id: &str) {
    // Kill it first, because Podman's forced removal sends TERM and waits ten seconds.
    let _ = docker.kill_container(id, None).await;
    let _ = docker
        .remove_container(
            id,
            Some(
                RemoveContainerOptionsBuilder::new()
                    .force(true)
                    .v(true)
                    .build(),
            ),
        )
        .await;
}
