//! The result of translating one entry of a host's file.

use indexmap::IndexSet;
use serde_json::{Map, Value};

use super::tool_filter::ToolFilter;
use crate::server_config::entry::ServerEntry;

/// Timeouts in milliseconds. `None` keeps the default.
#[derive(Debug, Default)]
pub struct Timeouts {
    pub start: Option<f64>,
    /// The timeout of a call since its last progress notification.
    pub idle_call: Option<f64>,
    /// The timeout of a whole call, regardless of progress.
    pub total_call: Option<f64>,
}

/// One server of a host's file, translated to mcproof's format.
#[derive(Debug, Default)]
pub struct TranslatedServer {
    /// Its transport is `None` if the host detects the transport of the URL automatically.
    pub entry: ServerEntry,
    pub tools: ToolFilter,
    pub timeouts: Timeouts,
    /// Why the host would not use this server.
    pub disabled_reasons: IndexSet<String>,
    /// Why mcproof cannot start this server as the host does.
    pub unsupported_reasons: IndexSet<String>,
    /// What changed in translation, and what the user has to add.
    pub notes: IndexSet<String>,
    /// The keys that were not translated, such as those of the gateway's own format.
    pub other_keys: Map<String, Value>,
}

impl TranslatedServer {
    pub(super) fn add_note(&mut self, note: impl Into<String>) {
        self.notes.insert(note.into());
    }

    pub(super) fn mark_unsupported(&mut self, reason: impl Into<String>) {
        self.unsupported_reasons.insert(reason.into());
    }
}
