//! Updates user-maintained files, such as baselines, without losing a concurrent write by another
//! process.

use std::io;
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use mcproof_wire::support::file::{Access, UpdateLock, is_existing, resolve_path};
use mcproof_wire::support::text::{self, MAX_STORED_BYTES};

use super::output;
use crate::load::baseline::Baseline;
use crate::load::{self, baseline_editor};

/// Locks `path` against other updates. Call it before reading the file, and keep the lock until
/// after the write.
pub fn lock_for_update(path: &Path) -> io::Result<UpdateLock> {
    UpdateLock::acquire(path, Access::Preserved)
}

/// The current version of a baseline, locked for an update.
pub struct LockedBaseline {
    pub baseline: Baseline,
    path: PathBuf,
    text: String,
    _lock: UpdateLock,
}

impl LockedBaseline {
    /// Locks and reads the baseline at `path`. A missing file is an empty baseline.
    pub fn open(path: &Path) -> anyhow::Result<Self> {
        let lock = lock_for_update(path)?;
        let text = if is_existing(path) {
            text::read_text(path)?
        } else {
            String::new()
        };
        let baseline = load::parse_yaml(&path.display().to_string(), &text)?;
        Ok(Self {
            baseline,
            path: path.to_owned(),
            text,
            _lock: lock,
        })
    }

    pub fn save(self, updated: &Baseline) -> anyhow::Result<()> {
        let name = self.path.display();
        let text = baseline_editor::update_text(&self.text, updated)
            .with_context(|| format!("cannot update {name}"))?;
        output::replace_file(&self.path, &text)?;
        output::print_stderr_line(&format!(
            "Wrote {name}. Review its entries, and give each a `reason`."
        ));
        Ok(())
    }
}

/// The contents of a file at one time. It detects a concurrent write during an update that is too
/// slow to hold a lock.
pub struct FileVersion {
    pub path: PathBuf,
    /// `None` for a missing file or a stream.
    contents: Option<Vec<u8>>,
}

impl FileVersion {
    pub fn read(path: &Path) -> io::Result<Self> {
        Ok(Self {
            path: path.to_owned(),
            contents: read_contents(path)?,
        })
    }

    /// Returns the version that represents a missing file.
    pub fn new_missing(path: &Path) -> Self {
        Self {
            path: path.to_owned(),
            contents: None,
        }
    }

    /// Writes `text` if the file still has this version or is missing, and returns whether it did.
    pub fn try_replace(&mut self, text: &str) -> anyhow::Result<bool> {
        if output::is_append_only_destination(&self.path) {
            output::replace_file(&self.path, text)?;
            return Ok(true);
        }

        let _lock = lock_for_update(&self.path)?;
        let is_unchanged = match &self.contents {
            Some(contents) => read_contents(&self.path)?.is_none_or(|current| current == *contents),
            None => !is_existing(&self.path),
        };
        if !is_unchanged {
            return Ok(false);
        }

        output::replace_file(&self.path, text)?;
        self.contents = Some(text.into());
        Ok(true)
    }

    /// Writes `text`, and fails if the file no longer has this version.
    pub fn replace(&mut self, text: &str) -> anyhow::Result<()> {
        let is_replaced = self.try_replace(text)?;
        let name = self.path.display();
        ensure!(
            is_replaced,
            "another process changed {name} during this command, so it was not written; run it \
             again"
        );
        Ok(())
    }
}

fn read_contents(path: &Path) -> io::Result<Option<Vec<u8>>> {
    if output::is_append_only_destination(path) || !is_existing(path) {
        return Ok(None);
    }
    text::read_bytes_with_limit(&resolve_path(path)?, MAX_STORED_BYTES).map(Some)
}
