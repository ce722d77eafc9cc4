//! Reads a server from the registry snapshot, for `gateway add` and `gateway registry`.

use std::io::IsTerminal;

use anyhow::{Context, anyhow, ensure};
use mcproof_wire::server_config::ServerEntry;
use mcproof_wire::support::text::escape_control_characters;

use super::output::print_line;
use super::profile::ProfileArguments;
use crate::registry::import::{ImportOptions, build_server_entry};
use crate::registry::row::{FullRow, is_registry_name};
use crate::registry::sanitize_line;
use crate::registry::snapshot::Snapshot;

pub fn open_snapshot(profile_arguments: &ProfileArguments) -> anyhow::Result<Snapshot> {
    let (state, _) = profile_arguments.locate_profile()?;
    let snapshot = Snapshot::open(&state.get_registry_directory())?;
    snapshot.context("there is no snapshot of the registry; run `mcproof gateway registry sync`")
}

pub fn parse_entry(text: &str) -> anyhow::Result<FullRow> {
    serde_json::from_str(text).map_err(|error| {
        anyhow!(
            "the entry is malformed: {}",
            sanitize_line(&error.to_string())
        )
    })
}

/// Returns whether `text` has the form of a registry name, with or without `@VERSION`.
pub fn is_registry_reference(text: &str) -> bool {
    is_registry_name(text.split('@').next().unwrap_or_default())
}

/// A server from the snapshot that has not been saved to a profile yet.
pub struct ProposedServer {
    /// The name in the profile.
    pub name: String,
    /// The name in the registry and the exact version, as `NAME@VERSION`.
    pub source: String,
    pub entry: ServerEntry,
    summary: String,
    notes: Vec<String>,
}

impl ProposedServer {
    /// Looks up `reference`, which is `NAME[@VERSION]`. `name` defaults to the last segment of the
    /// registry name.
    pub fn from_snapshot(
        profile_arguments: &ProfileArguments,
        reference: &str,
        name: Option<&str>,
        options: &ImportOptions,
    ) -> anyhow::Result<Self> {
        let hint =
            "it is read as a name in the registry, because a URL starts with http:// or https://";
        let format_context = || format!("cannot add `{}` ({hint})", sanitize_line(reference));
        let snapshot = open_snapshot(profile_arguments).with_context(format_context)?;
        let (entry_text, _versions) = snapshot
            .find_entry(reference)
            .with_context(format_context)?;
        let row = parse_entry(&entry_text)?;

        let name = name
            .or(row.server.name.rsplit('/').next())
            .unwrap_or_default()
            .to_owned();
        let source = format!("{}@{}", row.server.name, row.server.version);
        let (entry, notes) = build_server_entry(&row, &name, options)
            .with_context(|| format!("cannot add {}", sanitize_line(&source)))?;
        Ok(Self {
            name,
            source,
            entry,
            summary: row.format_line(),
            notes,
        })
    }

    /// Prints every value that the publisher controls, and asks for confirmation unless
    /// `is_confirmed` is set.
    pub fn confirm_saving(&self, is_confirmed: bool) -> anyhow::Result<()> {
        print_line(escape_control_characters(&self.format_details()));
        if is_confirmed {
            return Ok(());
        }

        ensure!(
            std::io::stdin().is_terminal(),
            "nothing was saved; pass --yes to save this"
        );
        eprint!("Save it? [y/N] ");
        let mut answer = String::new();
        std::io::stdin().read_line(&mut answer)?;
        ensure!(
            matches!(answer.trim().to_lowercase().as_str(), "y" | "yes"),
            "nothing was saved"
        );
        Ok(())
    }

    fn format_details(&self) -> String {
        let ServerEntry {
            command,
            args,
            url,
            env,
            headers,
            ..
        } = &self.entry;
        let target: Vec<_> = command
            .iter()
            .chain(args)
            .chain(url)
            .map(|argument| quote_argument(argument))
            .collect();
        let verb = if url.is_some() { "connects to" } else { "runs" };

        let mut lines = vec![
            self.summary.clone(),
            format!("  {verb}: {}", target.join(" ")),
        ];
        lines.extend(
            env.iter()
                .map(|(name, value)| format!("  with: {name}={}", quote_argument(value))),
        );
        lines.extend(
            headers
                .iter()
                .map(|(name, value)| format!("  header: {name}: {value}")),
        );
        lines.extend(self.notes.iter().map(|note| format!("  note: {note}")));
        lines.join("\n")
    }
}

/// Quotes `argument` as for a POSIX shell, to show where it begins and ends. The result is only
/// displayed.
fn quote_argument(argument: &str) -> String {
    shlex::try_quote(argument).map_or_else(|_| format!("{argument:?}"), String::from)
}
