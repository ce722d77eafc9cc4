//! A server's lists and instructions on disk, so that they can be searched without starting the
//! server.
//!
//! Each file has a hash of the configuration and credentials with which it was fetched. It is
//! ignored if they change.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock};
use std::time::{Duration, SystemTime};

use mcproof_wire::support::state_directory::write_private_file;
use mcproof_wire::support::text::{self, truncate};
use mcproof_wire::{RawJson, lock};
use serde::{Deserialize, Serialize};

use super::item_list::{ItemList, ServerConfigRef};
use super::list_key::ListKey;
use crate::digest;
use crate::server_error::MAX_LIST_BYTES;

const FORMAT: u32 = 1;
/// A list that was saved this long ago is fetched from its server again when it is next used.
const MAX_AGE: Duration = Duration::from_secs(60 * 60);
/// An unchanged list is saved again after this long, to update the file's modification time.
const RESAVE_INTERVAL: Duration = Duration::from_secs(15 * 60);
const MAX_FILE_BYTES: u64 = 2 * MAX_LIST_BYTES as u64;
const INSTRUCTIONS_FILE: &str = "instructions.json";
/// The length to which saved instructions are truncated. A client never receives this much for one
/// server.
const MAX_INSTRUCTIONS_BYTES: usize = 16 * 1024;

#[derive(Deserialize, Serialize)]
struct InstructionsFile {
    format: u32,
    #[serde(rename = "origin")]
    config_digest: String,
    instructions: Option<String>,
}

#[derive(Deserialize, Serialize)]
struct ListFile {
    format: u32,
    #[serde(rename = "origin")]
    config_digest: String,
    items: Vec<RawJson>,
}

struct SavedList {
    list: Arc<ItemList>,
    saved_at: SystemTime,
}

impl SavedList {
    fn is_newer_than(&self, max_age: Duration) -> bool {
        self.saved_at.elapsed().is_ok_and(|age| age < max_age)
    }
}

/// The default value stores nothing.
#[derive(Default)]
pub struct ListDiskCache {
    directory: Option<PathBuf>,
    /// Each is read from disk on first use.
    lists: [OnceLock<Mutex<Option<SavedList>>>; ListKey::COUNT],
    instructions: OnceLock<Mutex<Option<String>>>,
}

/// Hashes everything that determines which server the entry reaches, and with which credentials.
fn compute_config_digest(server: ServerConfigRef<'_>) -> String {
    let entry = RawJson::from_value(server.entry).to_string();
    let revision = RawJson::from_value(&server.options.protocol_version).to_string();
    let variable_values = server
        .entry
        .resolve_references()
        .into_iter()
        .map(|(_, value)| value.unwrap_or_default());
    digest::hash_parts([entry, revision].into_iter().chain(variable_values))
}

fn write_in_background(
    server: ServerConfigRef<'_>,
    path: PathBuf,
    file: impl Serialize + Send + 'static,
) {
    let server_name = server.name.to_owned();
    tokio::task::spawn_blocking(move || {
        if let Err(error) = write_private_file(&path, RawJson::from_value(&file).as_bytes()) {
            tracing::warn!(
                server = server_name,
                "cannot save {}: {error}",
                path.display()
            );
        }
    });
}

impl ListDiskCache {
    pub fn new(profile_directory: &Path, server_name: &str) -> Self {
        let directory = profile_directory
            .join("catalogue")
            .join(&digest::hash_parts([server_name])[..16]);
        Self {
            directory: Some(directory),
            ..Self::default()
        }
    }

    fn get_list_path(&self, key: ListKey) -> Option<PathBuf> {
        let suffix = if key.supports_apps { ".apps" } else { "" };
        Some(
            self.directory
                .as_ref()?
                .join(format!("{}{suffix}.json", key.kind.field)),
        )
    }

    /// Returns the file's text and its modification time.
    fn read_list_file(&self, key: ListKey) -> Option<(String, SystemTime)> {
        let path = self.get_list_path(key)?;
        let metadata = std::fs::metadata(&path)
            .ok()
            .filter(|metadata| metadata.len() <= MAX_FILE_BYTES)?;
        Some((
            std::fs::read_to_string(&path).ok()?,
            metadata.modified().ok()?,
        ))
    }

    /// Returns `None` if the file is missing, corrupt or too large, or is for another format or
    /// configuration.
    fn read_list(&self, server: ServerConfigRef<'_>, key: ListKey) -> Option<SavedList> {
        let (text, saved_at) = self.read_list_file(key)?;
        let file: ListFile = serde_json::from_str(&text).ok()?;
        if file.format != FORMAT || file.config_digest != compute_config_digest(server) {
            return None;
        }
        Some(SavedList {
            list: Arc::new(ItemList::new(server, key.kind, file.items, false, None)),
            saved_at,
        })
    }

    fn lock_saved_list(
        &self,
        server: ServerConfigRef<'_>,
        key: ListKey,
    ) -> MutexGuard<'_, Option<SavedList>> {
        lock(self.lists[key.to_index()].get_or_init(|| Mutex::new(self.read_list(server, key))))
    }

    /// Returns the saved list, and whether it is recent enough to use without asking the server.
    pub fn load_list(
        &self,
        server: ServerConfigRef<'_>,
        key: ListKey,
    ) -> Option<(Arc<ItemList>, bool)> {
        let saved = self.lock_saved_list(server, key);
        saved
            .as_ref()
            .map(|saved| (saved.list.clone(), saved.is_newer_than(MAX_AGE)))
    }

    /// Returns the saved list, unless a text search shows that it has no App. That avoids parsing
    /// most lists.
    pub fn load_list_with_apps(
        &self,
        server: ServerConfigRef<'_>,
        key: ListKey,
    ) -> Option<Arc<ItemList>> {
        let is_loaded = self.lists[key.to_index()].get().is_some();
        if !is_loaded
            && !self
                .read_list_file(key)
                .is_some_and(|(text, _)| text.contains("\"ui"))
        {
            return None;
        }
        self.load_list(server, key).map(|(list, _is_recent)| list)
    }

    /// Saves `list` in the background. Returns whether its App tools differ from the previously
    /// saved ones, which clients may already have received.
    pub fn save_list(&self, server: ServerConfigRef<'_>, key: ListKey, list: &ItemList) -> bool {
        let Some(path) = self.get_list_path(key) else {
            return false;
        };
        let mut saved = self.lock_saved_list(server, key);
        if saved.as_ref().is_some_and(|saved| {
            saved.list.digest() == list.digest() && saved.is_newer_than(RESAVE_INTERVAL)
        }) {
            return false;
        }

        let old_app_tools = saved
            .iter()
            .flat_map(|saved| saved.list.app_tools())
            .map(|tool| &tool.descriptor);
        let are_apps_changed =
            old_app_tools.ne(list.app_tools().iter().map(|tool| &tool.descriptor));

        let items = list.descriptors().to_vec();
        let unconfirmed_list = Arc::new(ItemList::new(
            server,
            key.kind,
            items.clone(),
            false,
            Some(list),
        ));
        *saved = Some(SavedList {
            list: unconfirmed_list,
            saved_at: SystemTime::now(),
        });
        let file = ListFile {
            format: FORMAT,
            config_digest: compute_config_digest(server),
            items,
        };
        write_in_background(server, path, file);
        are_apps_changed
    }

    fn read_instructions(&self, server: ServerConfigRef<'_>) -> Option<String> {
        let text = text::read_text(&self.directory.as_ref()?.join(INSTRUCTIONS_FILE)).ok()?;
        let file: InstructionsFile = serde_json::from_str(&text).ok()?;
        let is_current =
            file.format == FORMAT && file.config_digest == compute_config_digest(server);
        if is_current { file.instructions } else { None }
    }

    fn lock_instructions(&self, server: ServerConfigRef<'_>) -> MutexGuard<'_, Option<String>> {
        lock(
            self.instructions
                .get_or_init(|| Mutex::new(self.read_instructions(server))),
        )
    }

    pub fn load_instructions(&self, server: ServerConfigRef<'_>) -> Option<String> {
        self.lock_instructions(server).clone()
    }

    /// Saves `instructions` in the background, if they differ from the saved ones.
    pub fn save_instructions(&self, server: ServerConfigRef<'_>, instructions: Option<&str>) {
        let Some(directory) = &self.directory else {
            return;
        };
        let instructions =
            instructions.map(|text| truncate(text, MAX_INSTRUCTIONS_BYTES).into_owned());
        let mut saved = self.lock_instructions(server);
        if *saved == instructions {
            return;
        }

        saved.clone_from(&instructions);
        let file = InstructionsFile {
            format: FORMAT,
            config_digest: compute_config_digest(server),
            instructions,
        };
        write_in_background(server, directory.join(INSTRUCTIONS_FILE), file);
    }

    pub fn delete_files(&self) {
        if let Some(directory) = &self.directory {
            let _ = std::fs::remove_dir_all(directory);
        }
    }
}
