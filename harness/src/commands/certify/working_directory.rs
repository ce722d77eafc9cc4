//! The temporary directory of a gateway or a command test: its input files, and the files that the
//! process creates.

use std::collections::BTreeSet;
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use indexmap::IndexMap;
use mcproof_wire::server_config::ServerEntry;
use mcproof_wire::support::pattern;
use serde_json::{Value, json};

use crate::load::matrix::GatewayConfig;

const CONFIG_FILE: &str = "servers.json";
const STATE_DIRECTORY: &str = "state";
const DEFAULT_SERVER_NAME: &str = "server";
const WRITE_TIMEOUT: Duration = Duration::from_secs(5);
const POLL_INTERVAL: Duration = Duration::from_millis(20);
/// The default `discoveryTimeoutMs` of a gateway in a matrix. It is long because, when discovery
/// times out, the gateway declares every capability, which would change the fingerprint.
const DISCOVERY_TIMEOUT_MS: u64 = 60_000;

pub struct WorkingDirectory {
    directory: tempfile::TempDir,
    input_files: BTreeSet<PathBuf>,
}

impl WorkingDirectory {
    /// Creates a directory with the configuration, skills and files of a gateway in front of
    /// `server`.
    pub fn create_for_gateway(gateway: &GatewayConfig, server: &ServerEntry) -> io::Result<Self> {
        let mut entry = json!(server);
        for (key, value) in &gateway.entry {
            entry[key] = value.clone();
        }

        let mut servers: IndexMap<_, _> = gateway
            .names
            .iter()
            .map(|name| (name.as_str(), &entry))
            .collect();
        if servers.is_empty() {
            servers.insert(DEFAULT_SERVER_NAME, &entry);
        }
        let mut settings = gateway.settings.clone();
        settings
            .entry("discoveryTimeoutMs")
            .or_insert(DISCOVERY_TIMEOUT_MS.into());
        let config = json!({"mcpServers": servers, "gateway": settings}).to_string();

        let skills_directory = Path::new(STATE_DIRECTORY).join("skills");
        let skills = gateway
            .skills
            .iter()
            .map(|(path, text)| (skills_directory.join(path), text));
        let files = gateway
            .files
            .iter()
            .map(|(path, text)| (path.clone(), text));
        Self::with_files(skills.chain(files).chain([(CONFIG_FILE.into(), &config)]))
    }

    /// Creates a directory with `files`, each of which is a relative path and its contents.
    pub fn with_files(
        files: impl IntoIterator<Item = (PathBuf, impl AsRef<[u8]>)>,
    ) -> io::Result<Self> {
        let directory = tempfile::tempdir()?;
        let mut input_files = BTreeSet::new();
        for (relative_path, contents) in files {
            let path = directory.path().join(relative_path);
            if let Some(parent) = path.parent() {
                std::fs::create_dir_all(parent)?;
            }
            std::fs::write(&path, contents)?;
            input_files.insert(path);
        }
        Ok(Self {
            directory,
            input_files,
        })
    }

    pub fn path(&self) -> &Path {
        self.directory.path()
    }

    pub fn get_config_path(&self) -> PathBuf {
        self.path().join(CONFIG_FILE)
    }

    pub fn get_state_directory(&self) -> PathBuf {
        self.path().join(STATE_DIRECTORY)
    }

    /// Waits up to [`WRITE_TIMEOUT`] for the new files to match the pattern `expected`. Call it
    /// before stopping the gateway, whose shutdown may be too short for a slow disk.
    pub async fn wait_for_files(&self, expected: &Value) {
        let deadline = Instant::now() + WRITE_TIMEOUT;
        while self.find_mismatch(expected).is_some() && Instant::now() < deadline {
            tokio::time::sleep(POLL_INTERVAL).await;
        }
    }

    /// Returns a description of the expected and of the observed new files, unless they match the
    /// pattern `expected`.
    pub fn find_mismatch(&self, expected: &Value) -> Option<(String, String)> {
        let observed = match self.read_new_files() {
            Ok(files) if pattern::matches(expected, &json!(files)) => return None,
            Ok(files) => format!(
                "the files {}",
                Value::from_iter(files.iter().map(|file| file["path"].clone()))
            ),
            Err(error) => format!("a directory that cannot be read: {error}"),
        };
        Some((format!("new files that match {expected}"), observed))
    }

    /// Returns each file that is not an input file as `{path, text}`, sorted by path.
    pub fn read_new_files(&self) -> io::Result<Vec<Value>> {
        let mut files = Vec::new();
        let mut pending_paths = BTreeSet::from([self.path().to_path_buf()]);
        while let Some(path) = pending_paths.pop_first() {
            if path.symlink_metadata()?.is_dir() {
                for entry in path.read_dir()? {
                    pending_paths.insert(entry?.path());
                }
            } else if !self.input_files.contains(&path) {
                let name = path
                    .strip_prefix(self.path())
                    .unwrap_or(&path)
                    .to_string_lossy()
                    .replace('\\', "/");
                files.push(
                    json!({"path": name, "text": String::from_utf8_lossy(&std::fs::read(&path)?)}),
                );
            }
        }
        Ok(files)
    }
}
