//! The lock file of a matrix, which holds the dependency tree of each pin.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};

use mcproof_wire::RawJson;
use mcproof_wire::support::{text, unique_keys};
use serde::Deserialize;

use super::tree::{DependencyTree, InvalidTreeError};
use crate::load::Format;

#[derive(Debug, thiserror::Error)]
#[error("the lock {path} cannot be used; restore it, or delete it and run `mcproof pin`")]
pub struct PinLockError {
    path: PathBuf,
    source: LockContentsError,
}

#[derive(Debug, thiserror::Error)]
pub enum LockContentsError {
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error(transparent)]
    Json(#[from] serde_json::Error),
    #[error("in the pin `{name}`")]
    InvalidTree {
        name: String,
        source: InvalidTreeError,
    },
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PinLock {
    #[serde(rename = "format")]
    _format: Format,
    pub pins: BTreeMap<String, DependencyTree>,
    /// The tree that each changed pin had before. It is kept until a run of `pin` has shown the
    /// drift and passed.
    #[serde(default)]
    pub previous: BTreeMap<String, DependencyTree>,
}

impl PinLock {
    /// Reads and validates the lock at `path`. A missing file is an empty lock.
    pub fn read(path: &Path) -> Result<Self, PinLockError> {
        if !path.exists() {
            return Ok(Self::default());
        }
        Self::read_existing(path).map_err(|source| PinLockError {
            path: path.into(),
            source,
        })
    }

    fn read_existing(path: &Path) -> Result<Self, LockContentsError> {
        Self::parse(text::read_text(path)?.as_bytes())
    }

    /// Parses and validates the `contents` of a lock file.
    pub fn parse(contents: &[u8]) -> Result<Self, LockContentsError> {
        let lock: Self = unique_keys::parse(contents)?;
        for (name, tree) in lock.pins.iter().chain(&lock.previous) {
            tree.validate()
                .map_err(|source| LockContentsError::InvalidTree {
                    name: name.clone(),
                    source,
                })?;
        }
        Ok(lock)
    }

    /// Returns the lock as JSON with one line for each package, so that an upgrade gives a readable
    /// diff.
    pub fn render(&self) -> String {
        let mut text = format!(
            "{{\"format\": 1, \"pins\": {{\n{}\n}}",
            render_trees(&self.pins)
        );
        if !self.previous.is_empty() {
            text += &format!(", \"previous\": {{\n{}\n}}", render_trees(&self.previous));
        }
        text + "}\n"
    }
}

fn render_trees(trees: &BTreeMap<String, DependencyTree>) -> String {
    let members: Vec<_> = trees
        .iter()
        .map(|(name, tree)| render_tree(name, tree))
        .collect();
    members.join(",\n")
}

fn render_tree(name: &str, tree: &DependencyTree) -> String {
    // `packages` is the last field, so the text of a tree without any ends in `{}}`. The packages
    // go between those braces.
    let empty_tree = RawJson::from_value(&DependencyTree {
        packages: BTreeMap::new(),
        ..tree.clone()
    });
    let header = empty_tree.as_text().trim_end_matches('}');

    let package_lines: Vec<_> = tree
        .packages
        .iter()
        .map(|(key, entry)| format!("  {}: {entry}", RawJson::from_value(key).as_text()))
        .collect();
    format!(
        "{}: {header}\n{}\n}}}}",
        RawJson::from_value(&name).as_text(),
        package_lines.join(",\n")
    )
}
