//! The description of one host. Each host's module defines a [`Host`].

use serde_json::{Map, Value};

use super::context::HostContext;
use super::entry_builder::{EntryBuilder, Inheritance};
use super::error::{EntryError, FileError};

/// Where a host keeps its configuration, and how to translate it.
pub struct Host {
    /// The value of `--host`.
    pub id: &'static str,
    pub title: &'static str,
    /// Directories in a project's root that contain the host's file.
    pub(super) project_directories: &'static [&'static str],
    /// Names of the host's file directly in a project's root.
    pub(super) project_files: &'static [&'static str],
    pub(super) inheritance: Inheritance,
    /// Describes the restrictions that the host stores in locations that mcproof does not read.
    pub(super) unread_settings: Option<&'static str>,
    pub(super) find_entries: fn(&mut HostContext) -> Result<Map<String, Value>, FileError>,
    pub(super) translate_entry: fn(&HostContext, &mut EntryBuilder) -> Result<(), EntryError>,
}

impl std::fmt::Debug for Host {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str(self.id)
    }
}
